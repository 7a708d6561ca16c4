"""Least squares on a number or on class codes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.basis_choice import choose_basis
from classipy.models.regression.solvers.descent import Derivatives, Descent, inverse_root
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.products import (
    Columns,
    RowTerms,
    total_products,
    working_columns,
)
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import predicted

MOST_INFLATION = MOST_CANCELLED = 100
"""Of the mean variance by collinearity, and of the squares over those that are left."""


@dataclass(frozen=True, eq=False)
class LeastSquaresEstimate(Estimate):
    log_weights: float = 0.0
    """Their sum over the rows."""

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding."""
        return self.deviance <= 1e-24 * self.null_deviance

    @property
    def loglik(self) -> float:
        n = self.totals.n_rows
        with np.errstate(divide="ignore"):
            return float(self.log_weights - n * (np.log(2 * np.pi * self.deviance / n) + 1)) / 2


def _target(block: Sample) -> Floats:
    return block.y if block.offset is None else block.y - block.offset


@dataclass(frozen=True)
class _Targets:
    """Their weighted total, their range, and the sum of the log weights."""

    total: float
    low: float
    high: float
    log_weights: float

    @classmethod
    def of(cls, block: Sample) -> "_Targets":
        y, weights = _target(block).astype(float, copy=False), block.weights
        total, logs = (
            (y.sum(), 0) if weights is None else ((y * weights).sum(), np.log(weights).sum())
        )
        return cls(total, y.min(initial=np.inf), y.max(initial=-np.inf), logs)

    def __add__(self, other: "_Targets") -> "_Targets":
        ends = min(self.low, other.low), max(self.high, other.high)
        return _Targets(self.total + other.total, *ends, self.log_weights + other.log_weights)


def _squares(block: Sample, basis: Basis, mean: Floats, step: Floats | None) -> Derivatives:
    """At a step from the null model. The information is that with no step."""
    z = working_columns(basis, block.matrix)
    fitted = mean * basis.intercept if step is None else z.combined(basis.constant(mean) + step)
    errors = _target(block) - fitted
    slopes = errors if block.weights is None else block.weights * errors
    terms = RowTerms(float(np.dot(slopes, errors)), slopes, block.row_weights)
    return terms.derivatives(z, step is None)


def _keeps_digits(first: Derivatives, step: Floats, root: Floats) -> bool:
    """Whether the squares that the step leaves can be had by subtraction, to about 13 digits."""
    squares = first.information.diagonal()
    if not squares @ (root**2).sum(axis=1) < MOST_INFLATION * len(squares):
        return False
    left = first.deviance - step @ first.gradient
    return bool(first.deviance + (step * squares) @ step < MOST_CANCELLED * left)


def minimise_squares(
    source: Source, totals: Totals, mean: Floats, weigh: Weigh | None = None
) -> tuple[Basis, Descent]:
    """One Newton step from a constant `mean` solves it, and a second mends the rounding."""

    def at(basis: Basis, step: Floats | None = None) -> Derivatives:
        return total_products(source, basis, partial(_squares, basis=basis, mean=mean, step=step))

    basis, first = choose_basis(source, totals, at, weigh)
    if first.deviance < 1e-290 and first.gradient.any():
        raise ClassipyError("The response is so small that its squares are lost. Rescale it.")
    root = inverse_root(first.information)  # `newton_step` would cap a huge response's slopes
    step = root @ (first.gradient @ root)
    if basis.in_place and basis.transform is None and _keeps_digits(first, step, root):
        last = replace(
            first, deviance=float(first.deviance - step @ first.gradient), gradient=0 * step
        )
    else:
        last = replace(at(basis, step), information=first.information)
    working = basis.constant(mean) + (step + root @ (last.gradient @ root))
    return basis, Descent(working, last, (first.deviance, last.deviance), True)


def fit_least_squares(source: Source) -> LeastSquaresEstimate:
    totals, targets = Totals.along_with(source, _Targets.of, iterates=False)
    # The range leaves a constant response no spread from rounding.
    mean = np.clip([targets.total / totals.class_weights.sum()], targets.low, targets.high)
    basis, end = minimise_squares(source, totals, mean)
    found = Estimate.of(end, basis, totals, end.deviances[0])
    return LeastSquaresEstimate(**vars(found), log_weights=float(targets.log_weights))


def least_squares_scores(estimate: Estimate, block: Sample, z: Columns) -> Scores:
    weights = block.row_weights
    return Scores(weights * (_target(block) - z.combined(estimate.working)), weights=weights)


def left_out_errors(sample: Sample, estimate: Estimate) -> Floats:
    """Each row's error under a fit without it; NaN where its leverage would cost the digits."""
    errors = _target(sample) - predicted(estimate.predictor, sample.matrix)[:, 0]
    hat = estimate.variances(sample.matrix) * sample.row_weights * sample.left_out_shares
    return errors / np.where(hat < 1 - 1e-6, 1 - hat, np.nan)
