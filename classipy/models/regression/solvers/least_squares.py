"""Least squares on a number or on class codes, and White's covariance for it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.descent import Derivatives, Descent
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis
from classipy.models.regression.solvers.products import RowTerms, total_products, working_columns
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.roots import Triangles
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import predicted

ROBUST = {"robust": "HC3", "HC0": "HC0", "HC1": "HC1", "HC2": "HC2", "HC3": "HC3"}
FULL_LEVERAGE = 1 - 1e-10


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
    step = first.newton_step()
    last = replace(at(basis, step), information=first.information)
    working = basis.constant(mean) + (step + last.newton_step())
    end = Descent(working, last, (first.deviance, last.deviance), True)
    found = Estimate.of(end, basis, totals, first.deviance)
    return LeastSquaresEstimate(**vars(found), log_weights=log_weights)


def errors_and_leverage(sample: Sample, estimate: Estimate) -> tuple[Floats, Floats]:
    hat = estimate.variances(sample.matrix) * (1 if sample.weights is None else sample.weights)
    return _target(sample) - predicted(estimate.predictor, sample.matrix)[:, 0], hat


def left_out_errors(sample: Sample, estimate: Estimate) -> Floats:
    """Each row's error under a fit without it; NaN where its leverage would cost the digits."""
    errors, hat = errors_and_leverage(sample, estimate)
    hat = hat * sample.left_out_shares
    return errors / np.where(hat < 1 - 1e-6, 1 - hat, np.nan)


def sandwich_root(source: Source, estimate: Estimate, kind: str) -> Floats:
    """A root of the working coefficients' covariance (MacKinnon and White, 1985)."""
    kind, rank = ROBUST[kind], estimate.basis.rank
    power = {"HC2": 0.5, "HC3": 1}.get(kind, 0)

    def meat(block: Sample) -> Triangles:
        errors, hat = errors_and_leverage(block, estimate)
        # A row that the fit must pass through has no residual, and so tells nothing.
        errors /= np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf) ** power
        errors *= 1 if block.weights is None else block.weights
        return Triangles.of((estimate.basis.columns(block.x) * errors).T)

    (root,), bread = source.total(meat).roots, estimate.root
    n_rows = estimate.totals.n_rows
    inflation = n_rows / (n_rows - rank or np.nan) if kind == "HC1" else 1
    return bread @ (root @ bread).T * np.sqrt(inflation)


def lacks_sandwich(source: Source, estimate: Estimate, kind: str) -> Bools:
    """The coefficients that rest on a row of leverage one, whose HC2 or HC3 weight is 0 / 0."""
    if ROBUST.get(kind) not in ("HC2", "HC3"):
        return np.zeros(estimate.coefficients.size, dtype=bool)
    root = estimate.root
    terms = estimate.to_original(root)

    def count(block: Sample) -> Ints:
        pinned = np.flatnonzero(errors_and_leverage(block, estimate)[1] >= FULL_LEVERAGE)
        rows = root.T @ estimate.basis.columns(block.matrix[pinned])
        sizes = np.outer(np.linalg.norm(terms, axis=1), np.linalg.norm(rows, axis=0))
        return (np.abs(terms @ rows) > 1e-7 * sizes).sum(axis=1)

    return source.total(count) > 0
