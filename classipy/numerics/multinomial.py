"""Multinomial logistic regression, with the first class as the reference."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.basis import Basis
from classipy.numerics.newton import (
    NO_INFORMATION,
    Derivatives,
    Estimate,
    Totals,
    choose_basis,
    descend,
    pending_step,
)
from classipy.numerics.products import Dense, working_columns
from classipy.numerics.sample import Sample, Source


def _information(z: Dense, rank: int, probabilities: Floats, weights: Floats | None) -> Floats:
    """Each pair of classes gives one symmetric product, and the diagonal blocks are their sums.

    That halves the arithmetic, and p (1 - p) never comes from a subtraction.
    """
    n_classes = len(probabilities)
    roots = np.sqrt(probabilities if weights is None else probabilities * np.sqrt(weights))
    blocks = np.zeros((n_classes, rank, n_classes, rank))
    for j, k in combinations(range(n_classes), 2):
        product = z.crossed(roots[j] * roots[k])
        blocks[j, :, k] = blocks[k, :, j] = -product
        blocks[j, :, j] += product
        blocks[k, :, k] += product
    size = (n_classes - 1) * rank
    return blocks[1:, :, 1:].reshape(size, size)


def _block_derivatives(
    block: Sample, basis: Basis, coefficients: Floats, information: bool
) -> Derivatives:
    z = working_columns(basis, block)
    scores = np.zeros((block.n_classes, len(block)))
    scores[1:] = z.combined(coefficients.reshape(block.n_classes - 1, basis.rank))
    scores -= scores.max(axis=0)
    observed = block.y == np.arange(block.n_classes)[:, None]
    probabilities = np.exp(scores)
    sums = probabilities.sum(axis=0)
    probabilities /= sums
    losses = np.log(sums) - (scores * observed).sum(axis=0)
    residuals = observed[1:] - probabilities[1:]
    if block.weights is not None:
        losses *= block.weights
        residuals *= block.weights
    return Derivatives(
        2 * float(losses.sum()),
        z.summed(residuals).ravel(),
        _information(z, basis.rank, probabilities, block.weights)
        if information
        else NO_INFORMATION,
    )


@dataclass(frozen=True, eq=False)
class MultinomialDeviance:
    """The objective, as a function of the flattened working coefficients."""

    source: Source
    basis: Basis

    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives:
        return self.source.total(
            partial(
                _block_derivatives,
                basis=self.basis,
                coefficients=coefficients,
                information=information,
            )
        )


def fit_multinomial(source: Source, maxit: int) -> Estimate:
    """Maximise the likelihood from the null model."""
    totals = source.total(Totals.of)
    log_odds = np.log(totals.shares[1:] / totals.shares[0])
    basis, first = choose_basis(
        source,
        totals,
        lambda basis: MultinomialDeviance(source, basis)(basis.constant(log_odds).ravel()),
    )
    start = basis.constant(log_odds)
    objective = MultinomialDeviance(source, basis)
    descent = descend(objective, start.ravel(), maxit, totals.deviance_floor, first)
    return Estimate(
        basis,
        descent.coefficients.reshape(start.shape),
        descent.last.information,
        descent.last.deviance,
        first.deviance,
        totals,
        descent.deviances,
        descent.converged,
        pending_step(descent.last),
    )
