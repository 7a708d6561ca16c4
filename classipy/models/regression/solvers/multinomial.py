"""Multinomial logistic regression, with the first class as the reference."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.descent import NO_INFORMATION, Derivatives, descend
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis
from classipy.models.regression.solvers.products import Columns, total_products, working_columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.sample import Sample, Source


def _information(z: Columns, free: Bools, probabilities: Floats, weights: Floats | None) -> Floats:
    """Each pair of classes gives one symmetric product, and the diagonal blocks are their sums.

    That halves the arithmetic, and p (1 - p) never comes from a subtraction.
    """
    n_classes, rank = free.shape
    roots = np.sqrt(probabilities if weights is None else probabilities * np.sqrt(weights))
    blocks = np.zeros((n_classes, rank, n_classes, rank))
    for j, k in combinations(range(n_classes), 2):
        product = z.crossed(roots[j] * roots[k])
        blocks[j, :, k] = blocks[k, :, j] = -product
        blocks[j, :, j] += product
        blocks[k, :, k] += product
    return blocks.reshape(free.size, free.size)[np.ix_(free.ravel(), free.ravel())]


def _row_terms(block: Sample, basis: Basis, point: Floats, z: Columns) -> tuple[Floats, ...]:
    """The rows' weighted losses and, by class, their weighted residuals and probabilities."""
    scores = z.combined(basis.by_class(point, block.n_classes))
    scores -= scores.max(axis=0)
    observed = block.y == np.arange(block.n_classes)[:, None]
    probabilities = np.exp(scores)
    sums = probabilities.sum(axis=0)
    probabilities /= sums
    shares = block.observed if block.is_grouped else observed
    losses = np.log(sums) - (scores * shares).sum(axis=0)
    # One less a probability would round to zero long before a far row stops pulling.
    others = (probabilities - shares if block.is_grouped else probabilities) * ~observed
    residuals = observed * others.sum(axis=0) - others
    if block.weights is not None:
        losses *= block.weights
        residuals *= block.weights
    return losses, residuals, probabilities


def multinomial_scores(estimate: Estimate, block: Sample, z: Floats) -> Scores:
    _, residuals, _ = _row_terms(block, estimate.basis, estimate.solution, Columns(z))
    return Scores(residuals, kept=estimate.basis.free(block.n_classes))


def _derivatives(block: Sample, basis: Basis, point: Floats, information: bool) -> Derivatives:
    z, free = working_columns(basis, block.matrix), basis.free(block.n_classes)
    losses, residuals, probabilities = _row_terms(block, basis, point, z)
    matrix = _information(z, free, probabilities, block.weights) if information else NO_INFORMATION
    return Derivatives(2 * float(losses.sum()), z.summed(residuals)[free], matrix)


@dataclass(frozen=True, eq=False)
class MultinomialDeviance:
    """The objective, as a function of the flattened working coefficients."""

    source: Source
    basis: Basis

    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives:
        work = partial(_derivatives, basis=self.basis, point=coefficients, information=information)
        return total_products(self.source, self.basis, work)


def fit_multinomial(source: Source, maxit: int, weigh: Weigh | None) -> Estimate:
    """Maximise the likelihood from the null model."""
    totals = Totals.of(source)
    log_odds = np.log(totals.shares[1:] / totals.shares[0])

    def at_null(basis: Basis) -> Derivatives:
        return MultinomialDeviance(source, basis)(basis.constant(log_odds))

    basis, first = choose_basis(source, totals, at_null, weigh)
    objective = MultinomialDeviance(source, basis)
    end = descend(objective, basis.constant(log_odds), maxit, totals.precision, first)
    found = Estimate.of(end, basis, totals, first.deviance)
    return replace(found, last_step=end.last.pending_step())
