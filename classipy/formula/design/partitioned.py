"""A design for data that comes in parts, learnt from a few rows that show every level."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, check_choice
from classipy.formula.design.blueprint import Design
from classipy.formula.design.example_rows import ExampleRows, stack
from classipy.formula.design.formula import Formula, read_formula
from classipy.formula.design.model_frame import ModelFrame, without
from classipy.formula.design.preparation import Selection, check_wanted, gap_error, prepare_parsed
from classipy.formula.design.response import ClassCounts, ResponseKind, Shares
from classipy.formula.design.row_arguments import read_subset, read_weights
from classipy.formula.design.screening import DistinctColumns, unnamed_columns
from classipy.formula.design.trimming import trimmed
from classipy.formula.frames.columns import factorise
from classipy.formula.frames.table import InputTable, as_table
from classipy.formula.functions.environment import Environment, Replay, TrainingState
from classipy.formula.functions.evaluate import arguments_of, check_names, evaluate_variables
from classipy.formula.functions.factors import READS_LEVELS
from classipy.formula.language.parser import parse_condition, parse_formula
from classipy.formula.language.syntax import Call, Expression, deparse, names_in
from classipy.formula.values import ALL, Factor, MatrixVariable, is_missing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample, Statistic

T = TypeVar("T")


class Total(Protocol):
    def __call__(self, work: Callable[[pd.DataFrame], Statistic], columns: list[str]) -> Statistic:
        """Add up `work(part)` over the parts, cut down to some columns."""


class _PartEnvironment(Environment):
    """Evaluation on one part, where nothing that depends on the other rows can be learnt."""

    def __init__(self, table: InputTable, training_rows: Any = None) -> None:
        super().__init__(table, training_rows, quiet=True)
        self.n_undefined: dict[Expression, int] = {}

    def learn(self, compute: Callable[[], T], *, from_rows: bool = True) -> T:
        if from_rows:
            raise ClassipyError(
                f"{deparse(self.call)} learns from all the rows at once, which a Dask frame "
                "cannot give. Put in the numbers that it would learn, as in poly(x, 2, raw=TRUE), "
                "scale(x, 50, 10), ns(x, knots=c(40, 60), Boundary.knots=c(0, 100)) or "
                "cut(x, c(0, 50, 100)), or compute the column with Dask first."
            )
        return super().learn(compute, from_rows=False)

    def undefined(self, call: Expression, count: int) -> None:
        self.n_undefined[call] = count


class _ExampleEnvironment(Environment):
    """Evaluation on the example rows. The tally has counted undefined values on all the rows."""

    def undefined(self, call: Expression, count: int) -> None:
        pass


@dataclass(frozen=True, eq=False)
class _Tally:
    """What one pass over the parts adds up."""

    examples: ExampleRows
    n_rows: Ints
    """All the rows, those with weight, in the subset, with both, and those used."""
    gaps: Counter[str]
    undefined: Counter[Expression]
    distinct: DistinctColumns

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True, eq=False)
class _Request:
    """What is asked of every part."""

    parsed: Formula
    subset: str | None
    weights: str | None
    response: ResponseKind

    def expressions(self) -> Iterator[Expression]:
        yield self.parsed.left
        yield from (*self.parsed.terms.variables, *self.parsed.terms.offsets)
        if self.subset is not None:
            yield parse_condition(self.subset)

    def level_rows(self, part: pd.DataFrame) -> ExampleRows:
        """A row for each level that goes into a call, since `relevel` and `labels=` need all."""
        env = _PartEnvironment(as_table(part))
        names = {name for each in self.expressions() for name in names_in(each)}
        factors: dict[Expression, Factor] = {
            name: column
            for name in env.table.arrays
            if name in names and isinstance(column := env.column(name), Factor)
        }
        for argument in arguments_of(READS_LEVELS, self.expressions()):
            # Constants fail here and are skipped. A true error is raised in the next pass.
            with suppress(ClassipyError):
                (values,) = evaluate_variables((argument,), env)
                if not isinstance(values, MatrixVariable):
                    factors[argument] = factorise(values)
        return ExampleRows.of_levels(part, factors, np.ones(len(part), dtype=bool))

    def tally(self, level_rows: pd.DataFrame | None, part: pd.DataFrame) -> _Tally:
        """Count a part's rows, and find its examples. The `level_rows` are not counted."""
        n_own, distinct = len(part), DistinctColumns.of(as_table(part), self.parsed.swept())
        part = part if level_rows is None else stack([part, level_rows])
        table, left = as_table(part), self.parsed.left
        weights, own = read_weights(self.weights, table), np.arange(len(part)) < n_own
        outer = _PartEnvironment(table, own)
        selection = Selection(left, outer, self.subset, outer, weights, self.response)
        env = _PartEnvironment(table, without(selection.decided, ~own))
        frame = ModelFrame(self.parsed.terms, env)
        complete = without(selection.outcome.known(selection.decided), frame.incomplete())
        used = np.zeros(len(part), dtype=bool)
        used[ALL if complete is None else complete] = True

        variables, response = self.parsed.terms.variables, selection.outcome.response
        factors = {variables[i]: factor for i, factor in frame.factors.items()}
        factors |= {name: env.column(name) for name in env.state.factors}  # type: ignore[misc]
        if isinstance(response, ClassCounts):  # each class needs a row that has a case of it
            for name, counts in zip(response.names, response.counts, strict=True):
                factors[Call("(", (left, name))] = Factor((counts > 0) * 1, ("none", "some"))
        else:
            factors[left] = _outcomes(response, weights)
        if (uncountable := selection.outcome.uncountable()) is not None:
            # One such row decides the kind of the weights. No column can have this key.
            factors[Call("(", (left,))] = Factor(uncountable * 1, ("counts", "other"))
        weighted = None if weights is None else np.flatnonzero(weights > 0)
        stages = (None, weighted, selection.chosen, selection.wanted, complete)
        return _Tally(
            ExampleRows.of_levels(part, factors, used),
            np.array([frame.count(without(rows, ~own)) for rows in stages]),
            Counter(selection.gaps(frame, ~own)),
            Counter(outer.n_undefined | env.n_undefined),
            distinct,
        )


def _outcomes(response: Factor | Shares | Floats, weights: Floats | None) -> Factor:
    """The response as the levels that need an example row. Numbers count as one level.

    Grouped rows are all failures, mixed, all successes, or not a whole number of successes.
    """
    if isinstance(response, Factor):
        return response
    if not isinstance(response, Shares):
        return Factor(np.where(np.isnan(response), -1, 0), ("number",))
    share = response.share
    kinds = np.where(response.fractional(weights), 3, (share > 0) * 1 + (share == 1))
    return Factor(np.where(np.isnan(share), -1, kinds), (0, 0.5, 1, "fractional"))


def _dot_examples(part: pd.DataFrame) -> ExampleRows:
    """A row with a value for each column that has one."""
    table = as_table(part)
    rows = {name: np.flatnonzero(~is_missing(table.read(name)))[:1] for name in table.arrays}
    shown_by: Any = {(name, "present", True): row for name in rows for row in rows[name].tolist()}
    return ExampleRows(part, shown_by).trimmed()


def _read_formula(formula: str, table: InputTable, total: Total) -> Formula:
    """Whether `.` skips a blank column depends on all the parts."""
    suspects = unnamed_columns(table.arrays)
    if suspects and check_names((parse_formula(formula)[1],), table):
        shown = as_table(total(_dot_examples, suspects).rows)
        table = InputTable(table.arrays | shown.arrays, shown.index)
    return read_formula(formula, table)


@dataclass(frozen=True, eq=False)
class PartDesign:
    """A design, and the choice and weights of rows, which turn any part into a sample."""

    design: Design
    columns: list[str]
    """Those that it reads."""
    subset: str | None
    subset_state: TrainingState
    weights: str | None
    n_used: int
    n_dropped: int
    n_sampled: int
    """The rows that have some weight, used or not."""
    trimmed_design: Design
    """The design as a pickle holds it, with no trace of the rows and columns left out."""

    def _sample(self, part: pd.DataFrame) -> tuple[Sample, Ints | None]:
        table = as_table(part)
        env = Replay(table, self.subset_state, training=True)
        chosen, undecided = read_subset(self.subset, env)
        if chosen is None:
            return self.design.sample(table, self.weights)
        # The rows left out may hold levels that the design does not know.
        decided = chosen if undecided is None else chosen[~undecided[chosen]]
        sample, rows = self.design.sample(part.take(decided), self.weights)
        return sample, decided if rows is None else decided[rows]

    def total(self, statistic: Callable[[Sample], Statistic], part: pd.DataFrame) -> Statistic:
        return self._sample(part)[0].total(statistic)

    def used(self, part: pd.DataFrame) -> pd.DataFrame:
        """The rows of a part that the fit uses."""
        rows = self._sample(part)[1]
        return part if rows is None else part.take(rows)


def design_over_parts(formula: str, blank: InputTable, total: Total, **options: Any) -> PartDesign:
    """The design that `prepare` would learn from all the parts together, with these options.

    `blank` has all the columns, and no rows.
    """
    subset, weights = options.get("subset"), options.get("weights")
    na_action, response = options.pop("na_action", "omit"), options.get("response", "classes")
    check_choice("na_action", na_action, ("omit", "fail"))
    for name, value, form in (("subset", subset, "a condition"), ("weights", weights, "a name")):
        if not isinstance(value, str | None):
            raise ClassipyError(
                f"On a Dask frame {name} must be {form} in quotes, such as "
                'subset="Year < 2005" or weights="w".'
            )
    request = _Request(_read_formula(formula, blank, total), subset, weights, response)
    check_names(request.expressions(), blank)
    if weights is not None and weights not in blank.arrays:
        raise blank.no_column(weights)
    read = {weights, *(name for each in request.expressions() for name in names_in(each))}
    columns = [name for name in request.parsed.columns if name in read]

    level_rows = None
    if not all(isinstance(each, str) for each in request.expressions()):
        level_rows = total(request.level_rows, columns).rows
    tally = total(partial(request.tally, level_rows), columns)
    tally.distinct.refuse_row_numbers(request.parsed.has_pca)
    n_rows, n_sampled, n_chosen, n_wanted, n_used = tally.n_rows.tolist()
    check_wanted(n_rows, n_chosen, n_wanted)
    for call, count in tally.undefined.items():
        Environment(blank).undefined(call, count)
    n_dropped = n_wanted - n_used
    if n_used == 0 or (n_dropped and na_action == "fail"):
        raise gap_error(tally.gaps, n_wanted, n_used)

    rows = tally.examples.rows
    table = as_table(rows if level_rows is None else stack([level_rows, rows]))
    prepared = prepare_parsed(request.parsed, table, _ExampleEnvironment, n_used, **options)
    env = _PartEnvironment(table)
    read_subset(subset, env)
    design, stored = prepared.design, trimmed(prepared, weights)[0].design
    return PartDesign(
        design, columns, subset, env.state, weights, n_used, n_dropped, n_sampled, stored
    )
