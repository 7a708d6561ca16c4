"""From a formula and data to arrays: the entry points."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Data, documented
from classipy.errors import ClassipyError, check_choice, warn
from classipy.formula.design.blueprint import Design, Outcome
from classipy.formula.design.coding import Coding
from classipy.formula.design.formula import Formula, read_formula
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.model_frame import ModelFrame, check_size_early, without
from classipy.formula.design.response import ResponseKind, Shares, learn_classes, read_response
from classipy.formula.design.row_arguments import (
    clusters_among,
    count_sampled,
    read_clusters,
    read_subset,
    read_weights,
)
from classipy.formula.frames.table import InputTable, as_table
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.evaluate import evaluate_variables
from classipy.formula.language.column_lists import is_pca
from classipy.formula.language.syntax import Expression, deparse
from classipy.formula.limits import MAX_MAGNITUDE
from classipy.formula.values import ALL, Variable, is_missing
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import some_columns
from classipy.numerics.sample import Sample


def prepare(formula: str, data: Any, *, na_action: str = "omit", **options: Any) -> ModelData:
    """Check a formula and its data, and make the arrays that a model learns from.

    The options are those of `prepare_parsed`.

    >>> data = {"y": ["no", "yes", "no"], "x": [1.0, 2.0, None], "g": ["a", "b", "b"]}
    >>> prepared = prepare("y ~ log(x) + g", data)
    >>> prepared.sample.layout.names, prepared.n_dropped
    (('log(x)', 'gb'), 1)
    """
    check_choice("na_action", na_action, ("omit", "fail"))
    table = _table_with_rows(formula, data)
    parsed = read_formula(formula, table, options.get("weights"))
    return prepare_parsed(parsed, table, na_action=na_action, private=table is data, **options)


def prepare_parsed(
    parsed: Formula,
    table: InputTable,
    env: type[Environment] = Environment,
    n_represented: int | None = None,
    *,
    private: bool = False,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    factors_as_codes: bool = False,
    terms_follow_counts: bool = False,
    response: ResponseKind = "classes",
) -> ModelData:
    """`prepare` on a table, which is `private` if nothing else can change it.

    If the table holds only example rows of a larger data set, `n_represented` counts its rows used.
    """
    left, row_weights = parsed.left, read_weights(weights, table)
    left_env = env(table, None if row_weights is None else row_weights != 0)
    # Rounded up, so that fractions reach the model's own refusal and not a term's.
    counts = np.ceil(row_weights) if terms_follow_counts and row_weights is not None else None
    left_env.counts = counts
    if table.stored:
        left_env.inherited = table.stored.response
    selection = Selection(left, left_env, subset, env(table), row_weights, response)
    outcome, stages = selection.outcome, (None, selection.chosen, selection.wanted)
    n_rows, n_chosen, n_wanted = (len(table if rows is None else rows) for rows in stages)
    check_wanted(n_rows, n_chosen, n_wanted)
    # Unlike in R, terms learn nothing from the rows left out, which are often the test set.
    decided = selection.decided
    check_size_early(parsed.terms, table, decided, factors_as_codes)
    stored = table.stored if subset is None else None

    def evaluated(used: Ints | None, *, quiet: bool) -> ModelFrame:
        right_env = env(table, decided)
        right_env.quiet |= quiet
        right_env.counts = counts
        if stored and not stored.all_rows:
            # A pickle holds every row that components learn from.
            right_env.inherited = {c: v for c, v in stored.terms.items() if not is_pca(c)}
        if parsed.has_pca:
            kind = weight_type or outcome.weight_type(None, used)
            right_env.weigh(used, outcome.amounts(used), kind)
        return ModelFrame(parsed.terms, right_env)

    known, clusters = outcome.known(decided), read_clusters(cluster, table)
    if clusters is not None:
        known = without(known, clusters.min(axis=1) < 0)
    frame = evaluated(known, quiet=False)
    whole = frame.built_if_complete() if known is None else None
    rows = None if whole else without(known, frame.incomplete())
    if parsed.has_pca and 0 < frame.count(rows) < frame.count(known):
        frame = evaluated(rows, quiet=True)  # components learn nothing from the rows dropped
    n_dropped, n_used = n_wanted - frame.count(rows), n_represented or frame.count(rows)
    if n_used == 0 or (n_dropped and na_action == "fail"):
        raise gap_error(selection.gaps(frame, clusters=clusters), n_wanted, n_used)

    kept, numeric = ALL if rows is None else rows, isinstance(selection.variable, np.ndarray)
    classes = learn_classes(outcome.response, left, kept, n_used, ref, numeric)
    coding = _learn_coding(frame, parsed, rows, n_used, factors_as_codes)
    grouped = isinstance(outcome.response, Shares)
    weighing = outcome.weight_type(weight_type, rows), weights if isinstance(weights, str) else None
    design = Design(
        parsed, coding, frame.env.state, left, left_env.state, classes, grouped, *weighing
    )
    built, offset = (whole, None) if whole else frame.built(coding, rows)
    sample = outcome.sample(design, rows, built.matrix, offset)
    if clusters is not None:
        sample = replace(sample, clusters=clusters_among(clusters[kept]))
    sample.remember(built.ranges)
    _check_not_tiny(sample)
    shares = None if sample.proportion is None else Shares(sample.proportion, sample.trials)
    if shares and response == "classes or shares" and shares.fractional(sample.weights).any():
        warn(
            f"The successes that {deparse(left)} stands for are not all whole numbers. "
            "Check that the counts, or the weights, are the numbers of trials."
        )

    if not private:
        table = _snapshot(table, parsed, coding, sample, rows)
    if stored and stored.n_dropped:
        rows, n_dropped = np.arange(n_rows)[kept], n_dropped + stored.n_dropped
    n_sampled = count_sampled(row_weights, clusters)
    if table.stored and not table.stored.all_rows:
        n_sampled = table.stored.n_sampled
    return ModelData(
        sample, design, table, rows, n_dropped, factors_as_codes, terms_follow_counts, n_sampled
    )


def _check_not_tiny(sample: Sample) -> None:
    """Refuse a column whose squares would underflow. Only those tiny in the first rows are read."""
    head = sample.matrix[:8]
    small = np.flatnonzero(np.abs(head[:1]) < 1 / MAX_MAGNITUDE)
    sizes = np.abs(head[:, small])
    for j in small[((sizes < 1 / MAX_MAGNITUDE) & (sizes > 0)).any(axis=0)]:
        if np.abs(some_columns(sample.matrix, np.array([j]))[:]).max() < 1 / MAX_MAGNITUDE:
            raise ClassipyError(
                f"Every value of {sample.layout.names[j]} is below {1 / MAX_MAGNITUDE:g} in size, "
                "too small to compute with. Rescale it, or take its log."
            )


def _table_with_rows(formula: Any, data: Any) -> InputTable:
    if isinstance(data, str) and "~" in data and not isinstance(formula, str):
        raise ClassipyError("The formula comes first, and then the data. Swap them.")
    table = as_table(data)
    _check_some_rows(len(table))
    return table


def _learn_coding(
    frame: ModelFrame, formula: Formula, rows: Ints | None, n_used: int, as_codes: bool
) -> Coding:
    levels = frame.levels_in(rows)
    if levels:
        frame.screen(levels, n_used, set(formula.swept()))
    return frame.code(levels, rows, as_codes)


def _snapshot(
    table: InputTable, formula: Formula, coding: Coding, sample: Sample, rows: Ints | None
) -> InputTable:
    """A private copy of the table, which shares the columns that `sample` holds unchanged."""
    x, response = sample.matrix, {} if sample.n_classes else {formula.left: sample.y}
    if not isinstance(x, np.ndarray):
        return table.snapshot(np.empty((0, len(x))), (), rows, response)
    variables = formula.terms.variables
    if not coding.products:  # so each variable is a column, in order
        return table.snapshot(x.T, variables, rows, response)
    held: list[Any] = [None] * x.shape[1]
    for start, run in coding.copies:
        held[start : start + len(run)] = map(variables.__getitem__, run)
    return table.snapshot(x.T, tuple(held), rows, response)


@documented()
def model_matrix(formula: str, data: Data) -> pd.DataFrame:
    """The design matrix of a formula, with the columns, names and order of R's `model.matrix`.

    The response may be of any kind, or absent. Rows with a missing value are dropped.

    >>> import classipy as cp
    >>> cp.model_matrix("~ x * g", {"x": [1, 2, 3], "g": ["a", "b", "b"]})
       (Intercept)    x   gb  x:gb
    0          1.0  1.0  0.0   0.0
    1          1.0  2.0  1.0   2.0
    2          1.0  3.0  1.0   3.0
    """
    table = _table_with_rows(formula, data)
    parsed = read_formula(formula, table)
    left = () if parsed.response is None else (parsed.response,)
    named = list(zip(map(deparse, left), evaluate_variables(left, Environment(table)), strict=True))
    check_size_early(parsed.terms, table, None, as_codes=False)
    frame = ModelFrame(parsed.terms, Environment(table))
    rows = without(None, frame.incomplete())
    for _, variable in named:
        rows = without(rows, is_missing(variable))
    if parsed.has_pca and 0 < frame.count(rows) < len(table):
        env = Environment(table, quiet=True)
        env.weigh(rows, None, None)
        frame = ModelFrame(parsed.terms, env)
    if frame.count(rows) == 0:
        raise gap_error(_count_gaps(named + frame.named_variables(), None), len(table), 0)
    coding = _learn_coding(frame, parsed, rows, frame.count(rows), as_codes=False)
    x, _ = frame.matrix(coding, rows, finite=False)
    index = table.index if rows is None else table.index.take(rows)
    matrix = pd.DataFrame(x[:], index=index.copy(), columns=list(coding.names), copy=False)
    if parsed.terms.intercept:
        matrix.insert(0, "(Intercept)", 1.0, allow_duplicates=True)
    return matrix


class Selection:
    """The outcome of each row, and the rows that `subset` and the weights ask for."""

    def __init__(
        self,
        left: Expression,
        env: Environment,
        subset: Any,
        subset_env: Environment,
        weights: Floats | None,
        kind: ResponseKind,
    ) -> None:
        (variable,) = evaluate_variables((left,), env)
        self.name, self.variable = deparse(left), variable
        table = env.table
        column = table.array(left) if isinstance(left, str) and left in table.arrays else None
        response = read_response(variable, left, kind, weights is not None, column)
        self.outcome = Outcome(response, weights)
        self.chosen, self.undecided = read_subset(subset, subset_env)
        """The rows that `subset` takes or leaves undecided, and a mask of the latter."""
        self.wanted = without(self.chosen, self.outcome.weightless())
        """The chosen rows that have some weight. None stands for every row."""
        self.decided = without(self.wanted, self.undecided)

    def gaps(
        self, frame: ModelFrame, uncounted: Bools | None = None, clusters: Ints | None = None
    ) -> dict[str, int]:
        """How many of the wanted rows lack each variable."""
        named = [(self.name, self.variable), *frame.named_variables()]
        if self.outcome.weights is not None:
            named.append(("weights", self.outcome.weights))
        if clusters is not None:
            named.append(("cluster", np.where(clusters.min(axis=1) < 0, np.nan, 0.0)))
        if self.undecided is not None:
            named.append(("subset", np.where(self.undecided, np.nan, 0.0)))
        return _count_gaps(named, without(self.wanted, uncounted))


def _count_gaps(named: list[tuple[str, Variable]], rows: Ints | None) -> dict[str, int]:
    chosen = ALL if rows is None else rows
    return {name: int(is_missing(variable)[chosen].sum()) for name, variable in named}


def _check_some_rows(n_rows: int) -> None:
    if n_rows == 0:
        raise ClassipyError("The data has no rows.")


def check_wanted(n_rows: int, n_chosen: int, n_wanted: int) -> None:
    _check_some_rows(n_rows)
    if n_wanted == 0:
        cause = "every weight or count is 0" if n_chosen else "subset chooses none"
        raise ClassipyError(f"No rows are left to fit: {cause}.")


def gap_error(gaps: Mapping[str, int], n_wanted: int, n_complete: int) -> ClassipyError:
    """Name the variables with missing values, the worst first."""
    worst = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])
    where = ", ".join(f"{name} ({gaps[name]:,})" for name in worst[:6])
    where += f" and {len(worst) - 6:,} more" if len(worst) > 6 else ""
    if n_complete:
        return ClassipyError(
            f'Values are missing in {where}. Fill them in, or use na_action="omit" to drop '
            "those rows."
        )
    return ClassipyError(
        f"No rows are left: each of the {n_wanted:,} lacks a value, in {where}. Fill "
        "them in, or leave those variables out."
    )
