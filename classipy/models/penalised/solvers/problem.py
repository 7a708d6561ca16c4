"""The problem as the solver sees it: a likelihood, standardised columns and their penalties."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classipy.caching import cached_property
from classipy.errors import ClassipyError, listing
from classipy.models.penalised.solvers.loss import Likelihood
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import row_blocks
from classipy.numerics.sample import Sample

# A column's bulk is judged from about this many rows. It is swamped by far values when the
# standard deviation is this many times the bulk's spread.
_BULK_ROWS, _SWAMPED = 255, 100.0
# At a row this many usual gaps away, two classes' slopes can differ by too little to solve for.
_MOST_REACH = 2e9
# A column whose standard deviation is over this share of its mean is surely not constant.
_ROUNDING = 1e-8


class Components(NamedTuple):
    """Principal components, with `loadings @ scores` near the transposed design."""

    loadings: Floats
    scores: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """`lasso` and `ridge` are each column's penalties at a lambda of one."""

    likelihood: Likelihood
    xt: Floats
    """The transposed design, columns by rows. The intercept comes first."""
    lasso: Floats
    ridge: Floats
    usable: Bools
    """False for a constant or excluded predictor, or an absent intercept. These are zero in xt."""

    def on_columns(self, which: Ints) -> "Problem":
        penalties = self.lasso[which], self.ridge[which]
        return Problem(self.likelihood, self.xt[which], *penalties, self.usable[which])

    @cached_property
    def has_ridge(self) -> bool:
        return bool(self.ridge.any())

    @cached_property
    def _components(self) -> tuple[Floats, Components]:
        squares, vectors = np.linalg.eigh(self.xt.T @ self.xt)
        scores = vectors.T[::-1]
        return squares[::-1], Components(self.xt @ scores.T, scores)

    def components_above(self, curvature: float) -> Components:
        """Those along which the loss could have more than this curvature."""
        squares, (loadings, scores) = self._components
        rank = np.count_nonzero(squares * self.likelihood.weights.max() / 2 > curvature)
        return Components(loadings[:, :rank], scores[:rank])


@dataclass(frozen=True, eq=False)
class Scaling:
    """A column is `(predictor - centre) * scale`. A constant one has `sd` and `scale` zero."""

    centre: Floats
    sd: Floats
    scale: Floats


def standardise(
    sample: Sample, weights: Floats, excluded: Bools, loose: Ints
) -> tuple[Floats, Scaling]:
    """The transposed design, with mean squares of one under weights that sum to one.

    The penalty on a `loose` predictor does not grow with its spread, so it can have an effect
    among the ordinary rows however far a few others lie. It then takes its units from the former.
    """
    raw, intercept = sample.x.T, sample.layout.intercept
    xt = np.empty((len(raw) + 1, len(sample)))
    mean, sd = _moments(sample, weights, centred=xt[1:])
    centre = mean * intercept
    size = sd.copy() if intercept else np.hypot(sd, mean)
    if len(loose):
        middle, spread = _bulk(raw[loose, :: max(len(sample) // _BULK_ROWS, 1)], intercept)
        swamped = spread * _SWAMPED < size[loose]
        _check_reach(sample, loose[swamped], middle[swamped], spread[swamped])
        centre[loose[swamped]], size[loose[swamped]] = middle[swamped], spread[swamped]
    scale = np.divide(1, size, out=np.zeros_like(sd), where=(sd > 0) & ~excluded)
    xt[0] = intercept
    if (centre != mean).any():
        np.subtract(raw, centre[:, None], out=xt[1:])
    xt[1:] *= scale[:, None]
    return xt, Scaling(centre, sd, scale)


def _bulk(columns: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Each column's median, and the median gap of the values that differ from it."""
    middle = np.median(columns, axis=1) * centred
    gaps = np.sort(np.abs(columns - middle[:, None]), axis=1)
    n_differing = np.count_nonzero(gaps, axis=1)
    spread = gaps[np.arange(len(gaps)), -1 - n_differing // 2]
    return middle, np.where(n_differing > 0, spread, np.inf)


def _check_reach(sample: Sample, columns: Ints, middle: Floats, spread: Floats) -> None:
    too_far = np.abs(sample.x[:, columns] - middle).max(axis=0) > _MOST_REACH * spread
    if sample.n_classes > 2 and too_far.any():
        raise ClassipyError(
            f"{listing([sample.layout.names[j] for j in columns[too_far]])} has a value billions "
            "of times further out than is usual for it, which glmnet cannot fit with more than "
            "two classes. Correct or drop that row, or use standardize=True and a positive penalty."
        )


def _moments(sample: Sample, weights: Floats, centred: Floats) -> tuple[Floats, Floats]:
    """Each predictor's mean and standard deviation, which is exactly zero for a constant.

    The predictors less their means are left in `centred`.
    """
    mean, variance = np.empty((2, sample.width))
    with np.errstate(all="ignore"):
        for block in row_blocks(len(mean), 4 * len(sample), min_rows=1):
            raw = sample.x.T[block]
            mean[block] = raw @ weights
            z = np.subtract(raw, mean[block, None], out=centred[block])
            variance[block] = np.square(z) @ weights - (z @ weights) ** 2
        slight = np.flatnonzero(~(variance > (_ROUNDING * mean) ** 2))
    variance[variance <= 0] = np.nan  # if the column varies, its squares have underflowed
    raw = sample.x.T[slight]
    variance[slight[(raw == raw[:, :1]).all(axis=1)]] = 0.0
    if not np.isfinite(variance).all():
        names = [sample.layout.names[j] for j in np.flatnonzero(~np.isfinite(variance))]
        raise ClassipyError(
            f"The values of {listing(names)} are too large or too small to square. Rescale them."
        )
    return mean, np.sqrt(variance)


def reduce_ridge(problem: Problem) -> tuple[Problem, Floats]:
    """Ridge with more columns than rows, as a problem with no more columns than rows.

    The solution lies in the span of the rows, so their principal components can stand in for the
    columns, except those with next to no penalty. Also returns the coefficients on the whole
    problem's columns for a unit of each new column.
    """
    xt, (n_columns, n_rows) = problem.xt, problem.xt.shape
    penalised = problem.usable & (problem.ridge > 0)
    # Columns are weighted by 1 / penalty, so one with a tiny penalty would swamp the rest.
    typical = np.median(problem.ridge[penalised])
    rotates = penalised & (problem.ridge > 1e-4 * typical)
    kept = np.flatnonzero((problem.usable & ~rotates) | (np.arange(n_columns) == 0))
    stretch = np.divide(typical, problem.ridge, out=np.zeros(n_columns), where=rotates)
    kernel = np.zeros((n_rows, n_rows))
    for block in row_blocks(n_columns, n_rows):
        z = xt[block] * np.sqrt(stretch[block, None])
        kernel += z.T @ z
    values, vectors = np.linalg.eigh(kernel)
    real = values > values[-1] * 1e-13
    values, components = values[real], vectors.T[real] * np.sqrt(n_rows)
    basis = np.zeros((len(kept) + len(values), n_columns))
    basis[np.arange(len(kept)), kept] = 1.0
    np.matmul(components / values[:, None], xt.T, out=basis[len(kept) :])
    basis[len(kept) :] *= stretch
    lasso = np.append(problem.lasso[kept], np.zeros(len(values)))
    ridge = np.append(problem.ridge[kept], typical * n_rows / values)
    usable = np.append(problem.usable[kept], np.ones(len(values), bool))
    columns = np.concatenate([xt[kept], components])
    return Problem(problem.likelihood, columns, lasso, ridge, usable), basis
