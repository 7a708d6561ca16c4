"""A reference grid: every combination of chosen values of the predictors, and its mean design."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing
from classipy.formula.design.classes import Classes
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.model_frame import ModelFrame
from classipy.formula.design.nested_factors import nesting
from classipy.formula.frames.columns import factorise
from classipy.formula.frames.table import InputTable, as_table
from classipy.formula.functions.environment import Replay
from classipy.formula.functions.evaluate import arguments_of, evaluate_variables
from classipy.formula.functions.factors import LEVEL_PER_VALUE
from classipy.formula.language.syntax import Expression, names_in
from classipy.formula.values import Column, Factor, is_missing, numbers
from classipy.numerics.arrays import Floats, Ints

MAX_GRID_CELLS = 30_000_000
"""Combinations times columns that are held at once."""


@dataclass(frozen=True, eq=False)
class Axis:
    """The values that one predictor takes in the grid."""

    values: Column
    labels: pd.Index
    is_factor: bool
    """Whether the model knows no values but these."""

    @classmethod
    def of(cls, values: Column, *, is_factor: bool) -> "Axis":
        if isinstance(values, Factor):
            # Under addNA, the missing code -1 is a level too.
            levels = (*values.levels, "NA") if is_missing(values).any() else values.levels
            return cls(values, Classes(levels).labels.take(values.codes), is_factor)
        return cls(values, pd.Index(values), is_factor)

    def __len__(self) -> int:
        return len(self.values)


def combinations(sizes: Sequence[int]) -> Ints:
    """Axes by combinations: the position on each axis, with the first varying fastest."""
    count, strides = prod(sizes), np.cumprod([1, *sizes])[:-1, None]
    return np.arange(count) // strides % np.array(sizes, dtype=np.intp)[:, None]


class ReferenceGrid:
    """As in R's emmeans, a factor takes all its levels, and a number its mean or its two values."""

    def __init__(self, data: ModelData, at: Mapping[str, list[Any]], *, is_aliased: bool) -> None:
        """Only a design that `is_aliased` can hold factors that are nested in the data."""
        self.design = design = data.design
        terms, columns = design.parsed.terms, data.predictors.arrays
        self.reads = [design.state.columns_in([each]) for each in terms.variables]
        """The predictors of each variable."""
        as_levels = set(arguments_of(LEVEL_PER_VALUE, terms.variables))
        cuts = self._cuts()
        self.axes: dict[str, Axis] = {}
        for name, column in columns.items():
            if isinstance(column, Factor) or name in as_levels:
                self.axes[name] = Axis.of(column[_first_rows(factorise(column))], is_factor=True)
            elif name in cuts:
                self.axes[name] = self._bands(column, cuts[name], data.predictors)
            else:
                self.axes[name] = Axis.of(_mean_or_both(numbers(column)), is_factor=False)
        self.columns = columns
        grouping = [
            name
            for name in self.varying(list(self.axes))
            if (self.axes[name].is_factor or not (name in cuts or name in at))
            and not is_missing(self.axes[name].values).any()
        ]
        observed = {name: self._observed(name) for name in grouping if is_aliased}
        self.nests = nesting(grouping, list(map(self._read_by, terms.terms)), observed)
        """For each nested factor, those that it lies within."""
        for name, values in at.items():
            self.axes[name] = self._chosen(name, list(dict.fromkeys(values)))

    def _observed(self, name: str) -> Factor:
        """The training rows' positions on an axis."""
        axis = factorise(self.axes[name].values)
        return factorise(self.columns[name]).onto(tuple(axis.levels[code] for code in axis.codes))

    def _cuts(self) -> dict[str, Expression]:
        """The numbers that the model sees only through one factor, such as `cut(x, 3)`."""
        terms = self.design.parsed.terms
        uses = defaultdict(list)
        for expression in terms.variables + terms.offsets:
            for name in set(names_in(expression)):
                uses[name].append(expression)
        return {
            self.reads[i][0]: terms.variables[i]
            for i, levels in self.design.coding.levels.items()
            if len(self.reads[i]) == len(uses[self.reads[i][0]]) == 1
            and not isinstance(levels[0], bool)
        }

    def _bands(self, column: Column, variable: Expression, table: InputTable) -> Axis:
        """One observed value stands for each level that `variable` makes of a column."""
        (bands,) = evaluate_variables((variable,), Replay(table, self.design.state, strict=False))
        assert isinstance(bands, Factor)
        rows = _first_rows(bands)
        return replace(Axis.of(bands[rows], is_factor=False), values=column[rows])

    def _chosen(self, name: str, given: list[Any]) -> Axis:
        env, axis = Replay(as_table({name: given}), self.design.state), self.axes[name]
        column = env.column(name)
        if axis.is_factor:
            unseen = is_missing(factorise(column).onto(factorise(axis.values).levels_in()))
            if unseen.any():
                raise ClassipyError(
                    f"at gives {name} a level that the model was not fitted on: "
                    f"{listing(list(compress(given, unseen)))}. It knows {listing(axis.labels)}."
                )
        elif not np.isfinite(numbers(column)).all():
            raise ClassipyError(f"at needs finite values for {name}.")
        chosen = Axis.of(column, is_factor=axis.is_factor)
        return replace(chosen, labels=pd.Index(given)) if name in env.state.times else chosen

    def varying(self, names: Sequence[str]) -> list[str]:
        """Those that take several values."""
        return [name for name in names if len(self.axes[name]) > 1]

    def others(self, kept: Sequence[str]) -> list[str]:
        """What is averaged over, in R's order: that of the terms, with the outer factors last."""
        terms = self.design.parsed.terms.terms
        in_order = [*(name for term in terms for i in term for name in self.reads[i]), *self.axes]
        names = self.varying([name for name in dict.fromkeys(in_order) if name not in kept])
        return sorted(names, key=lambda name: sum(name in outer for outer in self.nests.values()))

    def sizes(self, names: Sequence[str]) -> list[int]:
        return [len(self.axes[name]) for name in names]

    def check_size(self, names: Sequence[str], width: int) -> None:
        if (count := prod(self.sizes(names))) * width > MAX_GRID_CELLS:
            raise ClassipyError(
                f"The values of {listing(self.varying(names))} make {count:,} combinations, and "
                f"the limit for this model is {MAX_GRID_CELLS // width:,}. Hold some of them at "
                "one value with at=."
            )

    def with_outer(self, names: Sequence[str]) -> list[str]:
        """Each of `names`, followed by any others that it is nested in."""
        found = list(names)
        for name in found:
            added = [outer for outer in self.nests.get(name, ()) if outer not in found]
            found[found.index(name) + 1 : found.index(name) + 1] = added
        return found

    def shares(self, names: Sequence[str]) -> Floats:
        """The weight of each combination: a nested factor's levels share that of their nest."""
        positions = dict(zip(names, combinations(self.sizes(names)), strict=True))
        shares = np.ones(prod(self.sizes(names)))
        for inner in filter(self.nests.__contains__, names):
            nest = [inner, *self.nests[inner]]
            codes = np.array([self._observed(name).codes for name in nest])
            held = np.zeros(self.sizes(nest))
            held[tuple(codes[:, (codes >= 0).all(axis=0)])] = 1
            shares *= (held / np.maximum(held.sum(axis=0), 1))[tuple(map(positions.get, nest))]
        return shares

    def interacts(self, names: Sequence[str]) -> bool:
        """Whether a term crosses some of these predictors with others."""
        crossed = [self._read_by(term) for term in self.design.parsed.terms.terms if len(term) > 1]
        return any(read & set(names) and read - set(names) for read in crossed)

    def _read_by(self, term: Sequence[int]) -> set[str]:
        return {name for i in term for name in self.reads[i]}

    def averaged(self, kept: Sequence[str]) -> Floats:
        """For each combination of `kept`, the design and the offset, averaged over the rest.

        Each term is averaged over only the predictors that it reads, so the whole grid is never
        formed. A term is NaN where it has no value.
        """
        design, width = self.design, len(self.design.assign) + 1
        self.check_size(kept, width)
        terms, offsets = design.parsed.terms.terms, design.parsed.terms.offsets
        reads = [*map(self._read_by, terms), set(design.state.columns_in(offsets))]
        groups = defaultdict(list)
        for term, read in enumerate(reads):
            groups[tuple(self.with_outer(self.varying(sorted(read))))].append(term)
        wanted = dict(zip(kept, combinations(self.sizes(kept)), strict=True))
        means = np.empty((prod(self.sizes(kept)), width))
        assign = np.append(design.assign, len(terms))
        for names, own in groups.items():
            self.check_size(names, width)
            columns = np.isin(assign, own)
            variables = {i for term in own if term < len(terms) for i in terms[term]}
            shares, sizes = self.shares(names)[:, None], self.sizes(names)
            rows = np.where(shares > 0, self._rows(names, variables)[:, columns], 0)
            over = tuple(axis for axis, name in enumerate(names) if name not in wanted)
            with np.errstate(invalid="ignore"):
                totals = (
                    np.hstack([rows * shares, shares]).reshape([*sizes, -1], order="F").sum(over)
                )
                cube = totals[..., :-1] / totals[..., -1:]
            means[:, columns] = cube[tuple(wanted[name] for name in names if name in wanted)]
        return np.where(np.isfinite(means), means, np.nan)

    def _rows(self, names: Sequence[str], needed: set[int]) -> Floats:
        """The design and the offset for each combination of `names`."""
        positions = dict(zip(names, combinations(self.sizes(names)), strict=True))
        first = np.zeros(prod(self.sizes(names)), dtype=np.intp)
        columns = {
            name: axis.values[positions.get(name, first)] for name, axis in self.axes.items()
        }
        env = Replay(
            InputTable(columns, pd.RangeIndex(len(first))), self.design.state, strict=False
        )
        frame = ModelFrame(self.design.parsed.terms, env)
        frame.conform(self.design.coding.levels)
        x, offset = frame.matrix(self.design.coding, None, finite=False)
        rows = np.column_stack([x[:], 0.0 * first if offset is None else offset])
        for i in needed:
            rows[is_missing(frame.variables[i])] = np.nan
        return rows


def _first_rows(factor: Factor) -> Ints:
    """A row for each level that is held, in the levels' order."""
    codes, rows = np.unique(factor.codes, return_index=True)
    return rows[np.argsort(codes.astype(np.int64) % (len(factor.levels) + 1))]


def _mean_or_both(values: Floats) -> Floats:
    seen = values[np.isfinite(values)]
    ends = np.unique([seen.min(), seen.max()]) if len(seen) else np.array([np.nan])
    return ends if np.isin(seen, ends).all() else seen.mean(keepdims=True)
