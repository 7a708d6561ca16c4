"""Marginal effects, with standard errors by the delta method."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from classipy.display import format_label
from classipy.errors import ClassipyError, listing, suggestion, warn
from classipy.fit.intervals import wald_tests
from classipy.fit.typical import case_weights, combinations, typical_values
from classipy.formula import Classes, ModelData
from classipy.formula.design.counterfactual import Counterfactuals, Predictor, predictors_of
from classipy.formula.frames.columns import factorise, time_type
from classipy.formula.frames.table import as_table
from classipy.formula.functions.environment import Replay
from classipy.formula.values import ALL, Column
from classipy.models.regression.inference.average_effects import Totals
from classipy.models.regression.inference.effect_errors import DeltaMethod
from classipy.models.regression.inference.effects_table import EffectsTable, effects_table
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.coded_matrix import CodedMatrix

Names: TypeAlias = str | Sequence[str] | None
At: TypeAlias = Literal["mean"] | Mapping[str, Any] | pd.DataFrame | None

MOST_AVERAGES = 5000
BLOCK_CELLS = 2**22


def _names(argument: str, value: Names) -> list[str]:
    names = list(value) if pd.api.types.is_list_like(value) else [value]  # type: ignore[arg-type]
    if not names or not all(isinstance(name, str) for name in names):
        raise ClassipyError(
            f"{argument} takes a column's name or a list of names, not {value!r:.80}."
        )
    return list(dict.fromkeys(map(str, names)))


def _chosen(data: ModelData, variables: Names) -> list[Predictor]:
    if not (predictors := predictors_of(data)):
        raise ClassipyError("This model has no predictors, so it has no marginal effects.")
    if variables is None:
        return predictors
    chosen: list[Predictor] = []
    for name in _names("variables", variables):
        if not (found := [each for each in predictors if name in (each.name, *each.reads)]):
            known = dict.fromkeys(column for each in predictors for column in each.reads)
            raise ClassipyError(
                f"variables takes the names of predictors ({listing(known, 10)}), and the model "
                f"has no {name!r}.{suggestion(name, known)}"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def _settings(data: ModelData, at: At) -> tuple[pd.DataFrame, list[str]]:
    """A row for each setting of the predictors in `at`, and those of them that label the table."""
    known = data.design.predictors
    if at is None or (isinstance(at, str) and at == "mean"):
        return combinations({}, known), []
    if isinstance(at, Mapping):
        frame = combinations(at, known)
        listed = map(pd.api.types.is_list_like, at.values())
        return frame, [name for name, is_list in zip(frame, listed, strict=False) if is_list]
    if isinstance(at, pd.DataFrame) and len(at):
        frame = pd.concat([combinations(row, known) for row in at.to_dict("records")])
        return frame, [name for name in frame if frame[name].nunique() > 1]
    raise ClassipyError(
        f'at takes "mean", or values by name such as {{{known[0]!r}: [1, 2]}}, not {at!r:.80}.'
    )


def _groups(data: ModelData, names: list[str]) -> dict[tuple[Any, ...], Ints]:
    """The rows of each combination of some columns. A row that lacks one of them is in none."""
    if not names:
        return {(): np.arange(len(data.sample))}
    factors = [
        factorise(data.table.exact(n)[ALL if data.rows is None else data.rows]) for n in names
    ]
    codes = pd.DataFrame(np.transpose([factor.codes for factor in factors]))
    labels = [Classes(factor.levels).labels for factor in factors]
    for j, name in enumerate(names):
        if times := time_type(data.table.array(name)):
            labels[j] = labels[j].map(times.value)
    groups = {}
    for key, rows in sorted(codes.groupby(list(codes)).indices.items()):
        if np.min(key) >= 0:
            groups[tuple(own[k] for own, k in zip(labels, np.ravel(key), strict=True))] = rows
    if not groups:
        raise ClassipyError(f"None of the fit's rows has a value of {listing(names)} to group by.")
    return groups


def _as_columns(data: ModelData, values: Mapping[str, Any]) -> dict[str, Column]:
    """One row's values, read as `predict` would read them."""
    env = Replay(as_table(pd.DataFrame(values, index=[0])), data.design.state)
    return {name: env.column(name) for name in values}


def _averages(
    fit: AnyRegression,
    predictors: Sequence[Predictor],
    held: Mapping[str, Column],
    rows: Ints,
    weights: Floats,
) -> Floats:
    """Responses by effects by values: each effect, and then its gradient."""
    columns, matrix = fit.data.predictors.arrays, fit.data.sample.matrix
    if len(held) == len(columns):  # the rows are then all alike
        rows = rows[:1]
    shares = weights[rows] / weights[rows].sum()

    def totals(block: slice) -> Floats:
        some = rows[block]
        own = {n: held[n][0 * some] if n in held else column[some] for n, column in columns.items()}
        moved = Counterfactuals(fit.design, own, are_new=bool(held))
        return Totals(fit, moved, shares[block]).effects(predictors)

    stored = matrix.plain if isinstance(matrix, CodedMatrix) else matrix
    width = max(stored.shape[1], len(fit.design.classes) ** 2, 1)
    blocks = row_blocks(len(rows), width, BLOCK_CELLS // width)
    return sum(in_threads(totals, blocks), np.zeros(())).transpose(1, 0, 2)


def _note(at: At, settings: pd.DataFrame, labelled: Sequence[str]) -> list[str]:
    fixed = [
        f"{name} = {format_label(column.iloc[0])}"
        for name, column in settings.items()
        if name not in labelled
    ]
    if isinstance(at, str):
        return ["At the means of numbers and the modes of factors"]
    return [f"At {', '.join(fixed)}"] if fixed else []


def marginal_effects(fit: AnyRegression, variables: Names, at: At, by: Names) -> EffectsTable:
    data, grouping = fit.data, [] if by is None else _names("by", by)
    predictors, weights = _chosen(data, variables), case_weights(data.sample)
    (settings, labelled), groups = _settings(data, at), _groups(data, grouping)
    if (count := len(settings) * len(groups)) > MOST_AVERAGES:
        raise ClassipyError(
            f"at and by ask for {count:,} sets of effects, and the limit is {MOST_AVERAGES:,}. "
            "Give fewer values, or group by a column with fewer."
        )
    if both := [name for name in grouping if name in settings]:
        raise ClassipyError(
            f"{listing(both)} is in both at and by. at gives every row a value, and by keeps the "
            "rows that have it: choose one."
        )
    observed = data.variables() if isinstance(at, str) else None
    with_errors = DeltaMethod(fit, predictors)
    keys, results, steep = [], [], set()
    terms = pd.Index([label for predictor in predictors for label in predictor.labels])
    for i, (group, rows) in product(range(len(settings)), groups.items()):
        values = {name: column.iloc[i] for name, column in settings.items()}
        keys.append((*(values[name] for name in labelled), *group))
        if observed is not None:
            values = typical_values(data, observed, rows)
        averages = _averages(fit, predictors, _as_columns(data, values), rows, weights)
        steep |= set(terms[np.isnan(averages[0, :, 0])])
        results.append(with_errors(averages))
    if steep:
        warn(
            f"The slope in {listing(sorted(steep))} is infinite in some rows, as a square root's "
            "is at zero, so it has no average. Choose other values with at=."
        )
    levels, index = [*labelled, *grouping], terms
    if len(fit.design.classes) > 2:
        keys = [(*key, label) for key in keys for label in fit.labels]
        levels.append("y_level" if "class" in levels else "class")
    if levels:
        cells = [(*key, term) for key in keys for term in terms]
        index = pd.MultiIndex.from_tuples(cells, names=[*levels, "term"])
    effects, errors = np.concatenate(results).T
    notes, df = fit.notes(of_probabilities=True), fit.rule.covariance.df
    notes += _note(at, settings, labelled)
    if np.isnan(effects).any() and len(with_errors.aliased):
        notes.append("Effects shown as NA depend on a column that other columns explain.")
    return effects_table(wald_tests(effects, errors, index, df), df, notes)
