"""glmnet's path: its penalties, its sequence of lambdas, its early end and its conventions."""

from dataclasses import dataclass

import numpy as np

from classipy.errors import ClassipyError, ConvergenceWarning, SeparationWarning, listing, warn
from classipy.models.penalised.solvers.loss import ManyClassLoss, TwoClassLoss
from classipy.models.penalised.solvers.problem import Problem, Scaling, reduce_ridge, standardise
from classipy.models.penalised.solvers.walk import TIGHT, Point, at_infinity, null_gradient, walk
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.sample import Sample
from classipy.progress import with_progress

# The error left in a reported coefficient.
_TOLERANCE = 5e-7
# A standardised coefficient is solved up to this many times more closely, to keep to that.
_MOST_TIGHTENING = 300.0
# The error left in a standardised coefficient that serves only to score rows.
_SCORING_TOLERANCE = 1e-5

# The defaults that ?glmnet and ?glmnet.control give.
_SMALLEST_ALPHA = 1e-3
_SMALLEST_RATIO = 1e-6
_FEWEST_LAMBDAS = 5
_SMALLEST_GAIN = 1e-5
_LARGEST_DEV_RATIO = 0.999


@dataclass(frozen=True)
class Penalty:
    alpha: float
    standardize: bool
    factors: tuple[float, ...] | None
    """One for each column. Infinity leaves a column out."""
    n_lambdas: int
    """Of the grid, which falls evenly in logs from the first lambda that zeroes every slope."""
    min_ratio: float | None


@dataclass(frozen=True, eq=False)
class Path:
    """Coefficients at falling lambdas, with one linear predictor for two classes."""

    lambdas: Floats
    n_columns: int
    used: Ints
    """The predictors that are not zero all along the path."""
    centre: Floats
    sd: Floats
    at_centre: Floats
    """The linear predictors where the used predictors are at `centre`: lambdas by classes."""
    loadings: Floats
    """Lambdas by classes by used predictors, or by rows of `basis` if there is one."""
    basis: Floats | None
    deviance: Floats
    null_deviance: float

    def slopes(self, step: int) -> Floats:
        """The coefficients of the used predictors, a row for each linear predictor."""
        return self.loadings[step] if self.basis is None else self.loadings[step] @ self.basis

    def coefficients(self, step: int) -> Floats:
        """The intercept and every predictor's coefficient, a row for each linear predictor."""
        slopes = self.slopes(step)
        out = np.zeros((len(slopes), self.n_columns + 1))
        out[:, 0] = self.at_centre[step] - slopes @ self.centre
        out[:, self.used + 1] = slopes
        if len(out) > 1:
            out[:, 0] -= out[:, 0].mean()
        return out

    def nonzero(self) -> tuple[Ints, Ints]:
        """How many predictors each lambda uses: in any class, and by class."""
        if self.basis is None:
            used = self.loadings != 0
            return used.any(axis=1).sum(axis=1), used.sum(axis=2)
        counts = np.full(self.at_centre.shape, len(self.used))
        return counts[:, 0], counts

    def log_posteriors(self, x: Floats) -> Floats:
        """Rows by lambdas by classes, up to a constant in each row at each lambda."""
        z = x.T[self.used] - self.centre[:, None]
        if self.basis is not None:
            z = self.basis @ z
        n_lambdas, width = self.at_centre.shape
        eta = self.loadings.reshape(n_lambdas * width, len(z)) @ z
        eta = (eta.reshape(n_lambdas, width, len(x)) + self.at_centre[:, :, None]).swapaxes(0, 1)
        return (eta if width > 1 else np.concatenate([np.zeros_like(eta), eta])).T


def fit_path(sample: Sample, penalty: Penalty, given: Floats | None, only_to_score: bool) -> Path:
    """Solve at given falling lambdas, or along the grid until the fit stops improving."""
    weights = sample.row_weights
    total, reaches_zero = weights.sum(), given is not None and given[-1] == 0
    with single_threaded_blas():
        problem, scaling, sizes = _set_up(sample, weights / total, penalty, reaches_zero)
        start, gradient = at_infinity(problem)
        if not (start.converged or only_to_score):
            names = [sample.layout.names[j - 1] for j in start.columns[1:]]
            raise ClassipyError(
                f"The predictors with a penalty_factor of 0 ({listing(names)}) separate the "
                "classes, so their estimates are infinite at every lambda. Give them a small "
                "positive factor."
            )
        # A fold may separate where all the rows do not. It can still score rows, as in R.
        start = start._replace(converged=True)
        null_loss = _null_loss(sample, weights / total)
        # No lambda zeroes a ridge fit. glmnet then starts from the intercept alone.
        steepest = gradient if penalty.alpha else null_gradient(problem)
        lambdas = _grid(sample, steepest, sizes, penalty) if given is None else given
        tolerances = _tolerances(scaling, len(lambdas), only_to_score)
        basis = None
        if penalty.alpha == 0 and np.count_nonzero(sizes) > len(sample):
            problem, basis = reduce_ridge(problem)
            start, gradient = at_infinity(problem)
        points: list[Point] = []
        solved = walk(problem, start, gradient, lambdas, tolerances)
        for point in with_progress(solved, len(lambdas), "lambdas"):
            points.append(point)
            if given is None and _has_ended(points, null_loss):
                break
        lambdas = lambdas[: len(points)]
        _warn_if_unfinished(lambdas, points)
        used, at_centre, loadings, basis = _unscale(problem, scaling, lambdas, points, basis)
    centre, sd = scaling.centre[used], scaling.sd[used]
    deviances = 2 * total * np.array([point.loss for point in points]), 2 * total * null_loss
    return Path(lambdas, sample.width, used, centre, sd, at_centre, loadings, basis, *deviances)


def _set_up(
    sample: Sample, weights: Floats, penalty: Penalty, reaches_zero: bool
) -> tuple[Problem, Scaling, Floats]:
    """Set the problem on scaled columns. Also returns each one's lasso weight at alpha = 1."""
    factors = np.ones(sample.width) if penalty.factors is None else np.array(penalty.factors)
    excluded = np.isinf(factors)
    factors[excluded] = 1.0
    factors /= factors.mean()
    loose = np.flatnonzero((factors == 0) | reaches_zero | (not penalty.standardize))
    xt, scaling = standardise(sample, weights, excluded, loose)
    units = scaling.scale * scaling.sd if penalty.standardize else scaling.scale
    usable = np.append(sample.layout.intercept, scaling.scale > 0)
    sizes = np.append(0.0, factors * units)
    lasso = np.where(usable, penalty.alpha * sizes, 1.0)
    ridge = (1 - penalty.alpha) * sizes * np.append(0.0, units)
    y, k = sample.y, sample.n_classes
    likelihood = TwoClassLoss(y, weights) if k == 2 else ManyClassLoss(y, weights, k)
    return Problem(likelihood, xt, lasso, ridge, usable), scaling, sizes


def _tolerances(scaling: Scaling, count: int, only_to_score: bool) -> Floats:
    """The error allowed at each lambda. The last reported solution is solved to every digit."""
    if only_to_score:
        return np.full(count, _SCORING_TOLERANCE)
    # A standardised error grows by `scale` in a slope, and by `centre` more in the intercept.
    growth = (scaling.scale * np.maximum(np.abs(scaling.centre), 1)).max()
    return np.append(np.full(count - 1, _TOLERANCE / np.clip(growth, 1, _MOST_TIGHTENING)), TIGHT)


def _grid(sample: Sample, gradient: Floats, sizes: Floats, penalty: Penalty) -> Floats:
    penalised = sizes > 0
    gradients = np.abs(gradient[:, penalised])
    if gradients.max(initial=0.0) < 1e-14:
        return np.zeros(1) if not penalised.any() else np.ones(1)
    largest = (gradients / sizes[penalised]).max() / max(penalty.alpha, _SMALLEST_ALPHA)
    ratio = penalty.min_ratio or (1e-2 if len(sample) < sample.width else 1e-4)
    return largest * max(ratio, _SMALLEST_RATIO) ** np.linspace(0, 1, penalty.n_lambdas)


def _null_loss(sample: Sample, weights: Floats) -> float:
    shares = np.bincount(sample.y, weights)
    return float(-shares @ np.log(shares) if sample.layout.intercept else np.log(sample.n_classes))


def _has_ended(points: list[Point], null_loss: float) -> bool:
    if len(points) < _FEWEST_LAMBDAS:
        return False
    gain = (points[-2].loss - points[-1].loss) / null_loss
    return gain < _SMALLEST_GAIN or 1 - points[-1].loss / null_loss > _LARGEST_DEV_RATIO


def _unscale(
    problem: Problem, scaling: Scaling, lambdas: Floats, points: list[Point], basis: Floats | None
) -> tuple[Ints, Floats, Floats, Floats | None]:
    """Gather the solutions on the predictors' own scale, and choose among equivalent ones."""
    columns, coef = _stacked(points)
    if coef.shape[1] > 1:
        _centre_classes(coef, problem.lasso[columns], problem.ridge[columns], lambdas)
    if basis is None:
        used = columns[1:] - 1
        coef[:, :, 1:] *= scaling.scale[used]
    else:
        used = np.flatnonzero(scaling.scale)
        basis = basis[np.ix_(columns[1:], used + 1)]
        basis *= scaling.scale[used]
    return used, coef[:, :, 0].copy(), np.ascontiguousarray(coef[:, :, 1:]), basis


def _stacked(points: list[Point]) -> tuple[Ints, Floats]:
    """The intercept and the columns that are ever used, and lambdas by classes by those."""
    solved = np.flatnonzero(np.bincount(np.concatenate([point.columns for point in points])))
    places = np.zeros(solved[-1] + 1, np.intp)
    places[solved] = np.arange(len(solved))
    coef = np.zeros((len(points), len(solved), points[0].coef.shape[1]))
    for row, point in zip(coef, points, strict=True):
        row[places[point.columns]] = point.coef
    kept = np.abs(coef).max(axis=0).any(axis=1) | (solved == 0)
    return solved[kept], np.ascontiguousarray(coef[:, kept].swapaxes(1, 2))


def _centre_classes(coef: Floats, lasso: Floats, ridge: Floats, lambdas: Floats) -> None:
    """Only the penalty fixes a constant added to a predictor in every class. Where it does not,
    take a mean of zero (no penalty) or a median of zero (the lasso, an even number of classes)."""
    free, count = (lasso == 0) & (ridge == 0), np.count_nonzero(lambdas)
    penalised, unpenalised = coef[:count], coef[count:]
    penalised[:, :, free] -= penalised[:, :, free].mean(axis=1, keepdims=True)
    unpenalised -= unpenalised.mean(axis=1, keepdims=True)
    if not ridge.any():
        penalised -= np.median(penalised, axis=1, keepdims=True) * ~free


def _warn_if_unfinished(lambdas: Floats, points: list[Point]) -> None:
    unfinished = lambdas[[not point.converged for point in points]]
    if (unfinished == 0).any():
        warn(
            "At lambda 0 there is no penalty and the predictors appear to separate the classes, "
            "so those estimates grow without limit. Use a positive lambda.",
            SeparationWarning,
        )
    if (unfinished > 0).any():
        shown = listing([float(f"{value:.4g}") for value in unfinished[unfinished > 0]])
        warn(
            f"glmnet did not converge at lambda {shown}. Use larger lambdas, or an alpha below 1.",
            ConvergenceWarning,
        )
