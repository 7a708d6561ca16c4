"""A design for data that comes in parts, learnt from a few rows that show every level."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, check_choice, listing
from classipy.formula.columns import factorise
from classipy.formula.design import Design, Outcome
from classipy.formula.evaluate import evaluate_variables, function_name
from classipy.formula.factors import LEVEL_PER_VALUE
from classipy.formula.formula import Formula, read_formula
from classipy.formula.model_frame import ModelFrame, without
from classipy.formula.parser import parse_condition
from classipy.formula.preparation import prepare
from classipy.formula.response import Shares, read_response
from classipy.formula.rows import read_subset, read_weights
from classipy.formula.scope import Memory, Replay, Scope
from classipy.formula.screening import check_not_identifier
from classipy.formula.syntax import Call, Constant, Expression, deparse, names_in, walk
from classipy.formula.table import Table, as_table
from classipy.formula.values import Factor, is_missing, level_key
from classipy.numerics.arrays import Bools
from classipy.numerics.sample import Sample

T = TypeVar("T")

MAX_LEVELS = 10_000
"""Of one factor. A row of each is gathered, so an identifier would gather the whole data set."""

Join = Callable[[Sequence[pd.DataFrame]], pd.DataFrame]


class _FixedScope(Scope):
    """Evaluation on one part, where nothing that depends on the other rows can be learnt."""

    def learn(self, compute: Callable[[], T], *, from_rows: bool = True) -> T:
        if from_rows:
            raise ClassipyError(
                f"{deparse(self.call)} learns from all the rows at once, which a Dask frame "
                "cannot give. Put in the numbers that it would learn, as in poly(x, 2, raw=TRUE), "
                "scale(x, 50, 10), ns(x, knots=c(40, 60), Boundary.knots=c(0, 100)) or "
                "cut(x, c(0, 50, 100)), or compute the column with Dask first."
            )
        return super().learn(compute, from_rows=False)


@dataclass(frozen=True, eq=False)
class Survey:
    """A few rows that show each level of each factor, and counts of all the rows."""

    rows: pd.DataFrame
    shown_by: dict[tuple[Expression, Any, bool], int]
    """For a factor, its level, and whether the fit uses the row: a position in `rows`."""
    join: Join
    n_used: int = 0
    n_dropped: int = 0
    incomplete: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, part: pd.DataFrame, factors: dict[Expression, Factor], used: Bools, join: Join
    ) -> "Survey":
        shown_by = {}
        for name, factor in factors.items():
            cells, firsts = np.unique(2 * factor.codes.astype(int) + used, return_index=True)
            _check_level_count(name, len(np.unique(cells // 2)))
            for cell, first in zip(cells.tolist(), firsts.tolist(), strict=True):
                if cell >= 0:
                    shown_by[name, level_key(factor.levels[cell // 2]), bool(cell % 2)] = first
        return cls(part, shown_by, join)._trimmed()

    def _trimmed(self) -> "Survey":
        needed, positions = np.unique(list(self.shown_by.values()), return_inverse=True)
        shown_by = dict(zip(self.shown_by, positions.tolist(), strict=True))
        return replace(self, rows=self.rows.take(needed.astype(int)), shown_by=shown_by)

    def __add__(self, other: "Survey") -> "Survey":
        later = {key: len(self.rows) + position for key, position in other.shown_by.items()}
        both = Survey(
            self.join([self.rows, other.rows]),
            later | self.shown_by,
            self.join,
            self.n_used + other.n_used,
            self.n_dropped + other.n_dropped,
            self.incomplete | other.incomplete,
        )
        levels = {key[:2] for key in both.shown_by}
        for name in {name for name, _ in levels}:
            _check_level_count(name, sum(owner == name for owner, _ in levels))
        return both._trimmed()


def _check_level_count(name: Expression, count: int) -> None:
    if count > MAX_LEVELS:
        raise ClassipyError(
            f"{deparse(name)} has more than {MAX_LEVELS:,} different values, the limit for a "
            "factor or a response on Dask. Leave an identifier out, as in y ~ . - id, and "
            "convert numbers that were read as text."
        )


@dataclass(frozen=True, eq=False)
class _Request:
    """What is asked of every part."""

    parsed: Formula
    subset: str | None
    weights: str | None
    proportions: bool
    join: Join

    def expressions(self) -> Iterator[Expression]:
        assert self.parsed.response is not None
        yield from (self.parsed.response, *self.parsed.terms.variables, *self.parsed.terms.offsets)
        if self.subset is not None:
            yield parse_condition(self.subset)

    def survey_inputs(self, part: pd.DataFrame) -> Survey:
        """Survey what goes into the calls: `relevel` and `labels=` need all levels at hand."""
        scope = _FixedScope(as_table(part), quiet=True)
        inputs = {name for each in self.expressions() for name in names_in(each)} & {*part}
        factors: dict[Expression, Factor] = {
            name: column for name in inputs if isinstance(column := scope.column(name), Factor)
        }
        for each in self.expressions():
            for call in walk(each):
                if isinstance(call, Call) and function_name(call) in LEVEL_PER_VALUE:
                    for argument in filter(_is_plain_column, call.arguments):
                        (values,) = evaluate_variables((argument,), scope)
                        factors[argument] = factorise(values)  # type: ignore[arg-type]
        return Survey.of(part, factors, np.ones(len(part), dtype=bool), self.join)

    def survey(self, part: pd.DataFrame, seeds: pd.DataFrame | None) -> Survey:
        """Survey the model frame. `seeds` are rows of other parts, which are not counted."""
        n_seeds = 0 if seeds is None else len(seeds)
        part = part if seeds is None else self.join([seeds, part])
        table, left = as_table(part), self.parsed.response
        assert left is not None
        scope = _FixedScope(table, quiet=True)
        (variable,) = evaluate_variables((left,), scope)
        response = read_response(
            variable, left, weighted=self.weights is not None, proportions=self.proportions
        )
        outcome = Outcome(response, read_weights(self.weights, table))
        frame = ModelFrame(self.parsed.terms, scope)
        named = [(deparse(left), variable), *frame.named_variables()]
        if outcome.weights is not None:
            named.append(("weights", outcome.weights))
        wanted, gaps = np.ones(len(part), dtype=bool), {n: is_missing(v) for n, v in named}
        if self.subset is not None:
            evaluate_variables((parse_condition(self.subset),), scope)  # refuses mean(x) and such
            chosen, undecided = read_subset(self.subset, table)
            assert chosen is not None and undecided is not None
            wanted, gaps["subset"] = np.bincount(chosen, minlength=len(part)) > 0, undecided
        if (weightless := outcome.weightless()) is not None:
            wanted &= ~weightless
        used = wanted & ~np.logical_or.reduce(list(gaps.values()))

        factors: dict[Expression, Factor] = {
            self.parsed.terms.variables[i]: factor for i, factor in frame.factors.items()
        }
        factors |= {name: scope.column(name) for name in scope.memory.factors}  # type: ignore[misc]
        factors[left] = _outcomes(response) if isinstance(response, Shares) else response
        wanted[:n_seeds] = False
        return replace(
            Survey.of(part, factors, used, self.join),
            n_used=int(used[n_seeds:].sum()),
            n_dropped=int((wanted & ~used).sum()),
            incomplete=frozenset(name for name, gap in gaps.items() if (gap & wanted).any()),
        )


def _is_plain_column(argument: Expression) -> bool:
    """Whether an argument gives a value a row, and needs no level that a part may lack."""
    calls = [function_name(part) for part in walk(argument) if isinstance(part, Call)]
    return (
        not isinstance(argument, Constant)
        and bool(list(names_in(argument)))
        and {"relevel", *LEVEL_PER_VALUE}.isdisjoint(calls)
        and argument not in ("T", "F")
    )


def _outcomes(response: Shares) -> Factor:
    """Grouped rows as all failures, mixed or all successes."""
    share = response.share
    return Factor(np.where(np.isnan(share), -1, (share > 0) * 1 + (share == 1)), (0, 0.5, 1))


@dataclass(frozen=True, eq=False)
class PartDesign:
    """A design, and the choice and weights of rows, which turn any part into a sample."""

    design: Design
    columns: list[str]
    """Those that it reads."""
    subset: str | None
    subset_memory: Memory
    weights: str | None
    n_used: int
    n_dropped: int

    def chosen(self, part: pd.DataFrame) -> pd.DataFrame:
        if self.subset is None:
            return part
        scope = Replay(as_table(part), self.subset_memory)
        (condition,) = evaluate_variables((parse_condition(self.subset),), scope)
        assert isinstance(condition, Factor)
        return part[condition.codes == 1]

    def used(self, part: pd.DataFrame) -> pd.DataFrame:
        """The rows of a part that the fit uses."""
        part, left = self.chosen(part), self.design.response
        table = as_table(part)
        (variable,) = evaluate_variables((left,), Replay(table, self.design.response_memory))
        response = read_response(variable, left, weighted=True, proportions=self.design.grouped)
        outcome = Outcome(response, read_weights(self.weights, table))
        rows = outcome.known(without(None, outcome.weightless()))
        part = part if rows is None else part.take(rows)
        return part[self.design.encode(part).complete]

    def sample(self, part: pd.DataFrame) -> Sample:
        return self.design.sample(self.chosen(part), self.weights)[0]


class Parts(Protocol):
    def head(self) -> pd.DataFrame:
        """Some rows with all the columns; possibly none."""

    def total(self, work: Callable[[pd.DataFrame], Survey], columns: list[str]) -> Survey:
        """Add up `work(part)` over the parts, cut down to some columns."""

    @staticmethod
    def join(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """Stack rows of several parts."""


def design_over_parts(
    formula: str,
    parts: Parts,
    *,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
    weights: Any = None,
    factors_as_codes: bool = False,
    proportions: bool = False,
) -> PartDesign:
    """The design that `prepare` would learn from all the parts together."""
    check_choice("na_action", na_action, ("omit", "fail"))
    for name, value, form in (("subset", subset, "a condition"), ("weights", weights, "a name")):
        if not isinstance(value, str | None):
            raise ClassipyError(
                f"On a Dask frame {name} must be {form} in quotes, such as "
                'subset="Year < 2005" or weights="w".'
            )
    head = parts.head()
    table: Table = as_table(head)
    parsed = read_formula(formula, table)
    options = {"subset": subset, "weights": weights, "ref": ref, "proportions": proportions}
    if parsed.response is None:
        prepare(formula, {name: [0] for name in head})  # refuses it
    read_weights(weights, table)
    request = _Request(parsed, subset, weights, proportions, parts.join)
    read = {weights, *(name for each in request.expressions() for name in names_in(each))}
    columns = [name for name in table.arrays if name in read]

    seeds = None
    if not all(isinstance(each, str) for each in request.expressions()):
        seeds = parts.total(request.survey_inputs, columns).rows
    survey = parts.total(lambda part: request.survey(part, seeds), columns)
    if survey.n_dropped and (na_action == "fail" or not survey.n_used):
        raise ClassipyError(
            f"Values are missing in {survey.n_dropped:,} rows, in "
            f"{listing(sorted(survey.incomplete))}. Fill them in, leave those variables out, or "
            'use na_action="omit" to drop the rows.'
        )
    if not survey.n_used:
        raise ClassipyError("No rows are left to fit: check the data, subset and weights.")

    rows = survey.rows if seeds is None else parts.join([seeds, survey.rows])
    # Thrice over, since a level for nearly every row is taken for an identifier.
    rows = parts.join([rows] * 3)
    # A column that the formula names only to remove it must still be there to be named.
    named = read.union(names_in(parsed.right))
    rows = rows.rename(columns=str).reindex(columns=[n for n in table.arrays if n in named])
    design = prepare(formula, rows, factors_as_codes=factors_as_codes, **options).design
    for i, levels in design.coding.levels.items():
        variable = design.parsed.terms.variables[i]
        if isinstance(variable, str):
            swept = variable in parsed.swept()
            if swept or design.memory.factors[variable][1] == "text":
                check_not_identifier(variable, levels, survey.n_used, swept=swept)
    scope = Scope(as_table(rows))
    if subset is not None:
        evaluate_variables((parse_condition(subset),), scope)
    design = replace(design, parsed=replace(design.parsed, columns=parsed.columns))
    return PartDesign(
        design, columns, subset, scope.memory, weights, survey.n_used, survey.n_dropped
    )
