"""The term `pca()`: scores on the principal components of the training rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from classipy.errors import listing
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.operators import flag, whole_number
from classipy.formula.language.syntax import Call, ColumnList
from classipy.formula.limits import MAX_COLUMNS
from classipy.formula.values import ArgumentError, MatrixVariable, Option, Value
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.components import Projection, component_names, leading_components
from classipy.numerics.scoring import by_rows


def _pca(
    env: Environment,
    columns: Value,
    *,
    k: Option = None,
    center: Value = (True,),
    scale_: Value = (False,),
) -> Value:
    if not isinstance(columns, MatrixVariable):
        raise ArgumentError("pca() can stand only on the right of the ~.")
    count = None if k is None else whole_number(k, "k", 1, MAX_COLUMNS)
    options = count, flag(center, "center"), flag(scale_, "scale")
    projection = env.learn(lambda: _learn(env, columns, *options))
    x, width = columns.columns.T, projection.axes.shape[1]
    env.reserve(width)
    scores = projection.scores(x)
    # Infinite values can cancel to NaN, which would pass for a missing value.
    faulty = np.flatnonzero(~np.isfinite(scores).all(axis=1))
    scores[faulty] = np.where(np.isnan(x[faulty]).any(axis=1), np.nan, np.inf)[:, None]
    return scores[:, 0] if width == 1 else MatrixVariable(scores.T, tuple(component_names(width)))


def _suspect_rows(x: Floats) -> Ints:
    """The rows whose total is not finite: among them, all with a missing or infinite value."""
    with np.errstate(over="ignore", invalid="ignore"):
        totals = by_rows(lambda rows: x[rows] @ np.ones(x.shape[1]), (len(x),), x.shape[1])
    return np.flatnonzero(~np.isfinite(totals))


def _learn(
    env: Environment, columns: MatrixVariable, count: int | None, center: bool, scale: bool
) -> Projection:
    names, weights = columns.names, env.case_weights()
    used, suspect = weights > 0, _suspect_rows(columns.columns.T)
    used[suspect] &= ~np.isnan(columns.columns[:, suspect]).any(axis=0)
    x = columns.columns.T if used.all() else columns.columns.compress(used, axis=1).T
    if len(x) < 2:
        gaps = [names[j] for j in np.flatnonzero(np.isnan(columns.columns).any(axis=1))]
        advice = f" Values are missing in {listing(gaps)}: fill them in, or leave those out."
        raise ArgumentError(f"two complete rows are needed.{advice * bool(gaps)}")
    has_infinite = np.isinf(columns.columns[:, suspect[used[suspect]]]).any(axis=1)
    if infinite := [names[j] for j in np.flatnonzero(has_infinite)]:
        raise ArgumentError(
            f"there are infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
    weights = weights[used] if env.are_counts else weights[used] / weights[used].mean()
    projection, constant = leading_components(x, names, center, scale, count, weights)
    # A column that varies in the whole data may not in a fold, where it then has no loading.
    if constant and not env.is_resample:
        raise ArgumentError(
            f"a constant column cannot be scaled: {listing(constant)}. Leave it out, or use "
            "scale = FALSE."
        )
    if (found := projection.axes.shape[1]) < (count or 1):
        raise ArgumentError(
            f"k can be at most {found:,}, the number of directions in which these {len(x):,} "
            f"rows of {len(names):,} column{'s' * (len(names) > 1)} vary."
            if found
            else "every column is constant, so there are no components."
        )
    if (whole := env.signs_from.get(env.call)) is None:
        return projection
    # A component's sign is arbitrary, and a flip would pass for sampling error in its coefficient.
    shared, signs = min(found, whole.axes.shape[1]), np.ones(found)
    agreement = np.vecdot(projection.axes.T[:shared], whole.axes.T[:shared])
    signs[:shared] = np.where(agreement < 0, -1, 1)
    return replace(projection, axes=projection.axes * signs)


def column_slopes(call: Call, projection: Projection) -> dict[str, Floats]:
    """The scores' slopes in each column. Empty if the call takes any expression of columns."""
    listed = call.arguments[0]
    assert isinstance(listed, ColumnList)
    names = [each for each in listed.arguments if isinstance(each, str)]
    if len(names) < len(listed.arguments):
        return {}
    return dict(zip(names, projection.axes / projection.scale[:, None], strict=True))


FUNCTIONS: dict[str, Callable[..., Value]] = {"pca": _pca}
