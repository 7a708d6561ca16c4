"""Least squares on a number or on class codes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.descent import Derivatives, Descent, inverse_root
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis
from classipy.models.regression.solvers.products import (
    Columns,
    RowTerms,
    total_products,
    working_columns,
)
from classipy.models.regression.solvers.sandwich import Scores
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import predicted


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


def _sums(block: Sample, centre: float) -> Floats:
    """Of the weights, the weighted targets about a centre, and the log weights."""
    y = _target(block) - centre
    if block.weights is None:
        return np.array([len(block), y.sum(), 0])
    return np.array([block.weights.sum(), block.weights @ y, np.log(block.weights).sum()])


def fit_least_squares(source: Source) -> LeastSquaresEstimate:
    """One Newton step from the null model solves it, and a second mends the rounding."""
    totals = Totals.of(source, iterates=False)
    mean = np.zeros(1)
    for _ in range(2):  # the second pass leaves a constant response no spread from rounding
        weight, total, log_weights = source.total(partial(_sums, centre=mean[0]))
        mean += total / weight

    def at(basis: Basis, step: Floats | None = None) -> Derivatives:
        coefficients = basis.constant(mean) + (0 if step is None else step)

        def squares(block: Sample) -> Derivatives:
            z = working_columns(basis, block.matrix)
            errors = _target(block) - z.combined(coefficients)
            weights = block.row_weights
            slopes = weights * errors
            return RowTerms(float(slopes @ errors), slopes, weights).derivatives(z, step is None)

        return total_products(source, basis, squares)

    basis, first = choose_basis(source, totals, at)
    if first.deviance < 1e-290 and first.gradient.any():
        raise ClassipyError("The response is so small that its squares are lost. Rescale it.")
    root = inverse_root(first.information)  # `newton_step` would cap a huge response's slopes
    step = root @ (first.gradient @ root)
    last = replace(at(basis, step), information=first.information)
    working = basis.constant(mean) + (step + root @ (last.gradient @ root))
    end = Descent(working, last, (first.deviance, last.deviance), True)
    found = Estimate.of(end, basis, totals, first.deviance)
    return LeastSquaresEstimate(**vars(found), log_weights=log_weights)


def least_squares_scores(estimate: Estimate, block: Sample, z: Columns) -> Scores:
    weights = block.row_weights
    return Scores(weights * (_target(block) - z.combined(estimate.working)), weights=weights)


def left_out_errors(sample: Sample, estimate: Estimate) -> Floats:
    """Each row's error under a fit without it; NaN where its leverage would cost the digits."""
    errors = _target(sample) - predicted(estimate.predictor, sample.matrix)[:, 0]
    hat = estimate.variances(sample.matrix) * sample.row_weights * sample.left_out_shares
    return errors / np.where(hat < 1 - 1e-6, 1 - hat, np.nan)
