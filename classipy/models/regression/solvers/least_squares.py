"""Least squares on the class codes, and White's covariance for it."""

from dataclasses import replace

import numpy as np

from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.descent import Derivatives, Descent
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis
from classipy.models.regression.solvers.products import RowTerms, total_products, working_columns
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.roots import Triangles
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import predicted

ROBUST = {"robust": "HC3", "HC0": "HC0", "HC1": "HC1", "HC2": "HC2", "HC3": "HC3"}
FULL_LEVERAGE = 1 - 1e-10


def fit_least_squares(source: Source) -> Estimate:
    """One Newton step from the null model solves it, and a second mends the rounding."""
    totals = Totals.of(source, iterates=False)

    def at(basis: Basis, step: Floats | None = None) -> Derivatives:
        coefficients = basis.constant(totals.shares[1:]) + (0 if step is None else step)

        def squares(block: Sample) -> Derivatives:
            z = working_columns(basis, block.matrix)
            errors = block.y - z.combined(coefficients)
            weights = np.ones(len(block)) if block.weights is None else block.weights
            slopes = weights * errors
            return RowTerms(float(slopes @ errors), slopes, weights).derivatives(z, step is None)

        return total_products(source, basis, squares)

    basis, first = choose_basis(source, totals, at)
    step = first.newton_step()
    last = replace(at(basis, step), information=first.information)
    working = basis.constant(totals.shares[1:]) + (step + last.newton_step())
    end = Descent(working, last, (first.deviance, last.deviance), True)
    return Estimate.of(end, basis, totals, first.deviance)


def errors_and_leverage(sample: Sample, estimate: Estimate) -> tuple[Floats, Floats]:
    hat = estimate.variances(sample.matrix) * (1 if sample.weights is None else sample.weights)
    return sample.y - predicted(estimate.predictor, sample.matrix)[:, 0], hat


def sandwich_root(sample: Sample, estimate: Estimate, kind: str) -> Floats:
    """A root of the working coefficients' covariance (MacKinnon and White, 1985)."""
    kind, rank = ROBUST[kind], estimate.basis.rank
    power = {"HC2": 0.5, "HC3": 1}.get(kind, 0)

    def meat(block: Sample) -> Triangles:
        errors, hat = errors_and_leverage(block, estimate)
        # A row that the fit must pass through has no residual, and so tells nothing.
        errors /= np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf) ** power
        errors *= 1 if block.weights is None else block.weights
        return Triangles.of((estimate.basis.columns(block.x) * errors).T)

    (root,), bread = sample.total(meat).roots, estimate.root
    inflation = len(sample) / (len(sample) - rank or np.nan) if kind == "HC1" else 1
    return bread @ (root @ bread).T * np.sqrt(inflation)


def lacks_sandwich(sample: Sample, estimate: Estimate, kind: str) -> Bools:
    """The coefficients that rest on a row of leverage one, whose HC2 or HC3 weight is 0 / 0."""
    if ROBUST.get(kind) not in ("HC2", "HC3"):
        return np.zeros(estimate.coefficients.size, dtype=bool)
    pinned = np.flatnonzero(errors_and_leverage(sample, estimate)[1] >= FULL_LEVERAGE)
    root = estimate.root
    rows, terms = root.T @ estimate.basis.columns(sample.matrix[pinned]), estimate.to_original(root)
    sizes = np.outer(np.linalg.norm(terms, axis=1), np.linalg.norm(rows, axis=0))
    return np.logical_or.reduce(np.abs(terms @ rows) > 1e-7 * sizes, axis=1)
