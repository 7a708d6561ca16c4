"""The training rows' design as it would be with one predictor changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from classipy.caching import cached_property
from classipy.display import format_label
from classipy.errors import ClassipyError
from classipy.formula.design.blueprint import Design
from classipy.formula.design.coding import Coding, Piece
from classipy.formula.design.matrix import build
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.model_frame import ModelFrame
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.environment import Replay
from classipy.formula.functions.evaluate import evaluate_variables
from classipy.formula.functions.pca import column_slopes
from classipy.formula.functions.variables import Variables
from classipy.formula.language.column_lists import is_pca
from classipy.formula.language.syntax import Expression, deparse, names_in
from classipy.formula.values import (
    Column,
    Factor,
    Levels,
    MatrixVariable,
    Variable,
    is_missing,
    numbers,
)
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix

NUDGE = 1e-5

Terms: TypeAlias = Sequence[tuple[Piece, ...]]


@dataclass(frozen=True, eq=False)
class Predictor:
    """Something that moves: along its slope, or from its first level to each other one."""

    name: str
    column: str | None
    """The column of the data, or None for a factor that the formula makes from numbers."""
    reads: Sequence[str]
    """The data's columns behind it."""
    levels: Levels
    spread: float
    variables: Sequence[int]
    """The formula's variables that move with it."""
    places: Ints
    """The design's columns that move with it."""
    terms: Terms
    """Those that make these columns."""
    in_offset: bool
    is_alone: bool
    """Whether its variables depend on nothing else, and the offset does not depend on it."""

    @property
    def labels(self) -> list[str]:
        """Of its effects."""
        return [self.name + format_label(level) for level in self.levels[1:]] or [self.name]


class Part(NamedTuple):
    """A predictor's columns of the design, and the offset."""

    matrix: DesignMatrix
    offset: Floats | float


class Factorised(NamedTuple):
    """A factor's columns: each is a value for the level, times a value for the row."""

    by_level: Floats
    """Levels by columns."""
    by_row: DesignMatrix
    """What the factor interacts with."""
    partners: Ints
    """For each column, its place in `by_row`, counted from 1; or 0 in a main effect."""


def predictors_of(data: ModelData) -> list[Predictor]:
    """In the formula's order."""
    design, columns = data.design, data.predictors.arrays
    terms, coding = design.parsed.terms, design.coding
    reads = [[name for name in names_in(each) if name in columns] for each in terms.variables]
    moving: dict[str | int, list[int]] = defaultdict(list)
    for i, names in enumerate(reads):
        factors = [name for name in names if isinstance(columns[name], Factor)]
        numeric = [name for name in names if name not in factors]
        # A step in a number is a change of level, and no part of that number's slope.
        for target in [*factors, *([i] if numeric and i in coding.levels else numeric)]:
            moving[target] += [] if i in moving[target] else [i]
    pieces = dict(coding.products)
    pieces |= {at + j: (Piece(i, ("",)),) for at, run in coding.copies for j, i in enumerate(run)}
    terms_with: dict[int, list[int]] = defaultdict(list)
    for start, term in pieces.items():
        for piece in term:
            terms_with[piece.variable].append(start)
    in_offsets = design.state.columns_in(terms.offsets)

    def predictor(target: str | int, variables: list[int]) -> Predictor:
        starts = sorted({start for i in variables for start in terms_with[i]})
        places = np.flatnonzero(np.isin(coding.assign, coding.assign[starts]))
        own = [pieces[start] for start in starts]
        if isinstance(target, int):
            name, levels = deparse(terms.variables[target]), coding.levels[target]
            parts = variables, places, own
            return Predictor(name, None, reads[target], levels, 0, *parts, False, True)
        column, in_offset = columns[target], target in in_offsets
        levels = column.levels_in() if isinstance(column, Factor) else ()
        spread = 0 if levels else float(np.std(numbers(column))) or 1.0
        alone = not in_offset and all(name == target for i in variables for name in reads[i])
        parts = variables, places, own
        return Predictor(
            deparse(target), target, [target], levels, spread, *parts, in_offset, alone
        )

    found = (predictor(target, variables) for target, variables in moving.items())
    return [each for each in found if len(each.levels) != 1]


class Counterfactuals:
    """Some rows, given as the columns that the formula reads."""

    def __init__(self, design: Design, columns: Mapping[str, Column], *, are_new: bool) -> None:
        """Rows that `are_new` have values which the user chose, and the formula may refuse."""
        self._design, self._columns, self._terms = design, dict(columns), design.parsed.terms
        if are_new and not design.encode(_table(self._columns)).complete.all():
            raise ClassipyError("The formula has no value at the values in at. Choose others.")
        self._frame = ModelFrame(self._terms, self._replay(self._columns))
        self._frame.conform(design.coding.levels)
        self._own_offset = 0.0 if self._frame.offset is None else self._frame.offset

    def whole(self) -> Part:
        """The design as the rows stand."""
        matrix, _ = self._frame.matrix(self._design.coding, None, finite=False)
        return Part(matrix, self._own_offset)

    def factorised(self, predictor: Predictor) -> Factorised:
        """The columns of a factor that `is_alone`."""
        codes, owners, partners, count = np.arange(len(predictor.levels)), [], [], 0
        by_level, by_row = [], []
        for pieces in predictor.terms:
            is_own = np.array([piece.variable in predictor.variables for piece in pieces])
            widths = np.array([len(piece.suffixes) for piece in pieces])
            positions = np.indices(widths[::-1].tolist())[::-1].reshape(len(pieces), -1)
            by_level.append(tuple(compress(pieces, is_own)))
            owners.append(_column(positions[is_own], widths[is_own]))
            partners.append(np.full(widths.prod(), 0))
            if not is_own.all():
                by_row.append(tuple(compress(pieces, ~is_own)))
                partners[-1] += 1 + count + _column(positions[~is_own], widths[~is_own])
                count += widths[~is_own].prod()
        moved = self._at_codes(predictor, codes)
        tables = [self._built(predictor, moved, len(codes), [term])[:] for term in by_level]
        table = np.hstack([each[:, own] for each, own in zip(tables, owners, strict=True)])
        rest = _product(self._design.coding, by_row, self._frame.variables, self._frame.n_rows)
        return Factorised(table, rest, np.concatenate(partners))

    def at_levels(self, predictor: Predictor) -> Iterator[Part]:
        """With every row at each of a factor's levels in turn."""
        for code in range(len(predictor.levels)):
            same, offset = np.full(self._frame.n_rows, code), self._own_offset
            if predictor.in_offset:
                offset = self._offset(self._levelled(predictor, same))
            yield Part(self._built(predictor, self._at_codes(predictor, same), len(same)), offset)

    def slope(self, predictor: Predictor) -> tuple[Part, Floats] | None:
        """The change that a small nudge to a number makes, and each row's nudge.

        It is small beside the value, so that log(x) is followed near zero. None stands for a slope
        that is infinite in some row.
        """
        name, spread = predictor.reads[0], predictor.spread
        x = np.asarray(self._columns[name], dtype=float)
        nudge = NUDGE * np.where(x == 0, spread, np.clip(np.abs(x), 1e-4 * spread, spread))
        nudge = (x + np.maximum(nudge, 4 * np.spacing(np.abs(x)))) - x
        sides = [
            self._nudged_components(i, name, nudge)
            or self._nudged(self._terms.variables[i], name, x, nudge)
            for i in predictor.variables
        ]
        if predictor.in_offset:
            sides += [self._nudged(call, name, x, nudge) for call in self._terms.offsets]
        if not all(sides):
            return None
        count, ends = len(predictor.variables), list(zip(*filter(None, sides), strict=True))
        before, after = (self._built(predictor, end[:count], len(x)) for end in ends)
        below, above = (sum(map(numbers, end[count:]), np.zeros(len(x))) for end in ends)
        return Part(_half_difference(after, before), (above - below) / 2), nudge

    def _nudged(
        self, call: Expression, name: str, x: Floats, nudge: Floats
    ) -> tuple[Variable, Variable] | None:
        """One variable to each side of `x`."""
        if isinstance(call, str):
            return x - nudge, x + nudge

        def at(step: float) -> Floats:
            (value,) = self._evaluated([call], self._columns | {name: x + step * nudge})
            return _as_columns(value)

        # At a jump, or the edge of a function's domain, only the other side has a slope.
        before, middle, after = at(-1), at(0), at(1)
        if (edge := np.isnan(before) | np.isnan(after)).any():
            whole = np.fmax(np.abs(before - middle), np.abs(after - middle))
            half = np.fmax(np.abs(at(-0.5) - middle), np.abs(at(0.5) - middle))
            if (half > 0.55 * whole)[edge].any():  # as sqrt at zero, whose slope is infinite
                return None
        before, after = _smooth_side(before, middle, after), _smooth_side(after, middle, before)
        return _as_variable(before), _as_variable(after)

    def _nudged_components(
        self, i: int, name: str, nudge: Floats
    ) -> tuple[Variable, Variable] | None:
        """`_nudged` for a `pca()`, which is too slow to evaluate once for each of its columns."""
        if name not in (slopes := self._component_slopes.get(i, {})):
            return None
        scores, change = _as_columns(self._frame.variables[i]), np.outer(slopes[name], nudge)
        return _as_variable(scores - change), _as_variable(scores + change)

    @cached_property
    def _component_slopes(self) -> dict[int, dict[str, Floats]]:
        calls, learnt = enumerate(self._terms.variables), self._design.state.learnt
        return {i: column_slopes(call, learnt[call]) for i, call in calls if is_pca(call)}

    def _replay(self, columns: dict[str, Column]) -> Replay:
        return Replay(_table(columns), self._design.state, strict=False)

    def _evaluated(self, calls: Sequence[Expression], columns: dict[str, Column]) -> list[Variable]:
        return evaluate_variables(tuple(calls), self._replay(columns), exact=False)

    def _offset(self, columns: dict[str, Column]) -> Floats:
        return np.sum([numbers(v) for v in self._evaluated(self._terms.offsets, columns)], axis=0)

    def _levelled(self, predictor: Predictor, codes: Ints) -> dict[str, Column]:
        """The data's columns with a factor's codes replaced. Fewer codes than rows stand alone."""
        name = predictor.reads[0]
        moved = {name: Factor(codes, predictor.levels, self._design.state.factors[name][1])}
        return (self._columns if len(codes) == self._frame.n_rows else {}) | moved

    def _at_codes(self, predictor: Predictor, codes: Ints) -> list[Variable]:
        if predictor.column is None:
            return [Factor(codes, predictor.levels)]
        calls = [self._terms.variables[i] for i in predictor.variables]
        variables = self._evaluated(calls, self._levelled(predictor, codes))
        for k, (i, variable) in enumerate(zip(predictor.variables, variables, strict=True)):
            if isinstance(variable, Factor):
                variables[k] = variable = variable.onto(self._design.coding.levels[i])
            if is_missing(variable).any():
                raise ClassipyError(
                    f"Moving every row to each level of {predictor.name} gives combinations that "
                    "the model cannot predict. Cross the factors with * in the formula."
                )
        return variables

    def _built(
        self,
        predictor: Predictor,
        moved: Sequence[Variable],
        count: int,
        terms: Terms | None = None,
    ) -> DesignMatrix:
        """The predictor's terms, or some others, with its variables replaced."""
        variables = self._frame.variables.copy()
        for i, variable in zip(predictor.variables, moved, strict=True):
            variables[i] = variable
        return _product(self._design.coding, terms or predictor.terms, variables, count)


def _as_columns(variable: Variable) -> Floats:
    return variable.columns if isinstance(variable, MatrixVariable) else numbers(variable)[None]


def _as_variable(columns: Floats) -> Variable:
    return columns[0] if len(columns) == 1 else MatrixVariable(columns, ())


def _product(coding: Coding, terms: Terms, variables: Variables, count: int) -> DesignMatrix:
    """The columns of some terms, side by side."""
    starts = np.cumsum([0, *(prod(len(piece.suffixes) for piece in term) for term in terms)])
    products = tuple(zip(starts.tolist(), terms, strict=False))
    part = replace(coding, names=("",) * starts[-1], copies=(), products=products)
    built = build(part, variables, count, None, None)
    assert built is not None
    return built.matrix


def _column(positions: Ints, widths: Ints) -> Ints:
    """Of a product of pieces, given the position in each. The first piece varies fastest."""
    return np.ravel_multi_index(tuple(positions), widths.tolist(), order="F")


def _table(columns: dict[str, Column]) -> InputTable:
    return InputTable(columns, pd.RangeIndex(len(next(iter(columns.values())))))


def _half_difference(a: DesignMatrix, b: DesignMatrix) -> DesignMatrix:
    if isinstance(a, CodedMatrix) and isinstance(b, CodedMatrix):
        return CodedMatrix((a.plain - b.plain) / 2, (a.coded - b.coded) / 2, a.is_coded)
    return (a[:] - b[:]) / 2


def _smooth_side(side: Floats, middle: Floats, other: Floats) -> Floats:
    """One side of a difference or, where it is undefined or jumps, the other side's mirror."""
    change = np.abs(side - middle)
    large = change > 100 * NUDGE * np.ptp(middle, axis=1, keepdims=True)
    jumps = large & (change > 1e3 * np.abs(other - middle))
    return np.where(jumps | np.isnan(change), 2 * middle - other, side)
