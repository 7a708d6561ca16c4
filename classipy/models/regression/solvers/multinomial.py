"""Multinomial logistic regression, with the first class as the reference."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.basis_choice import choose_basis
from classipy.models.regression.solvers.descent import NO_INFORMATION, Derivatives, descend
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.few_rows import totals_and_few_rows
from classipy.models.regression.solvers.large import FULL_MAXIT, LargeRegression
from classipy.models.regression.solvers.products import Columns, total_products, working_columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.sample import AddsByField, Sample, Source


def _information(z: Columns, free: Bools, probabilities: Floats, weights: Floats | None) -> Floats:
    """Each pair of classes gives one symmetric product, and the diagonal blocks are their sums.

    That halves the arithmetic, and p (1 - p) never comes from a subtraction.
    """
    n_classes, rank = free.shape
    roots = np.sqrt(probabilities if weights is None else probabilities * np.sqrt(weights))
    first = int(not free[0].any())  # a class that is every column's reference needs no blocks
    blocks = np.zeros((n_classes - first, rank) * 2)
    for j, k in combinations(range(-first, n_classes - first), 2):
        product = z.crossed(roots[j + first] * roots[k + first])
        blocks[k, :, k] += product
        if j >= 0:
            blocks[j, :, j] += product
            blocks[j, :, k] = blocks[k, :, j] = np.negative(product, out=product)
    kept = free[first:].ravel()
    matrix = blocks.reshape(kept.size, kept.size)
    return matrix if kept.all() else matrix[np.ix_(kept, kept)]


def _scores(z: Columns, basis: Basis, point: Floats, n_classes: int) -> Floats:
    """Classes by rows, less each row's greatest."""
    scores = np.ascontiguousarray(z.combined(basis.by_class(point, n_classes)))
    scores -= scores.max(axis=0)
    return scores


def _row_terms(
    block: Sample, basis: Basis, point: Floats, z: Columns, information: bool
) -> tuple[Floats, Floats, Floats]:
    """The rows' weighted losses, their weighted probabilities less shares, and the information."""
    free = basis.free(block.n_classes)
    scores = _scores(z, basis, point, block.n_classes)
    own = block.y * np.intp(len(block)) + np.arange(len(block))  # in the flattened scores
    shares = block.observed if block.is_grouped else None
    losses = -(scores.take(own) if shares is None else (scores * shares).sum(axis=0))
    probabilities = np.exp(scores, out=scores)
    sums = probabilities.sum(axis=0)
    probabilities *= 1 / sums
    losses += np.log(sums)
    matrix = _information(z, free, probabilities, block.weights) if information else NO_INFORMATION
    excess = probabilities if shares is None else np.ascontiguousarray(probabilities - shares)
    # One less a probability would round to zero long before a far row stops pulling.
    excess.ravel()[own] = 0
    excess.ravel()[own] = -excess.sum(axis=0)
    if block.weights is not None:
        losses *= block.weights
        excess *= block.weights
    return losses, excess, matrix


def multinomial_scores(estimate: Estimate, block: Sample, z: Columns) -> Scores:
    _, excess, _ = _row_terms(block, estimate.basis, estimate.solution, z, False)
    return Scores(-excess, kept=estimate.basis.free(block.n_classes))


def _derivatives(block: Sample, basis: Basis, point: Floats, information: bool) -> Derivatives:
    z, free = working_columns(basis, block.matrix), basis.free(block.n_classes)
    losses, excess, matrix = _row_terms(block, basis, point, z, information)
    return Derivatives(2 * float(losses.sum()), -z.summed(excess)[free], matrix)


@dataclass(frozen=True, eq=False)
class _Factors(AddsByField):
    classes: Floats
    columns: Floats


def _kronecker_factors(
    rows: Sample, basis: Basis, point: Floats, at_least: bool, shares: Floats
) -> tuple[Floats, Floats]:
    """The information, if every row's covariance of classes were a multiple of one matrix.

    `at_least` takes the covariance under the classes' `shares`. A row has at least as many times
    that as the least of its probabilities over those shares.
    """

    def factors(block: Sample) -> _Factors:
        z = working_columns(basis, block.matrix)
        p = np.exp(_scores(z, basis, point, block.n_classes))
        p /= p.sum(axis=0)
        weighted = p * block.row_weights
        sizes = (weighted / shares[:, None]).min(0) if at_least else (weighted * (1 - p)).sum(0)
        classes = np.diag(weighted.sum(axis=1)) - np.dot(weighted, p.T)
        return _Factors(classes, z.crossed(np.sqrt(sizes), last=True))

    total = total_products(rows, basis, factors)
    classes = np.diag(shares) - np.outer(shares, shares) if at_least else total.classes
    return total.columns, classes[1:, 1:] / (1 if at_least else classes.trace())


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
    n_classes = len(source.layout.classes)
    totals, few = totals_and_few_rows(source, Totals.of, n_classes - 1)
    log_odds = np.log(totals.shares[1:] / totals.shares[0])
    if few is not None and weigh is None and maxit >= FULL_MAXIT:
        near, below = (
            partial(_kronecker_factors, at_least=at_least, shares=totals.shares)
            for at_least in (False, True)
        )
        large = LargeRegression(MultinomialDeviance, source, few, totals, near, below)
        shares = totals.shares if source.layout.intercept else 1 / n_classes
        null_deviance = -2 * float((totals.class_weights * np.log(shares)).sum())
        if found := large.solve(large.basis.constant(log_odds), null_deviance):
            return found

    def at_null(basis: Basis) -> Derivatives:
        return MultinomialDeviance(source, basis)(basis.constant(log_odds))

    basis, first = choose_basis(source, totals, at_null, weigh)
    objective = MultinomialDeviance(source, basis)
    end = descend(objective, basis.constant(log_odds), maxit, totals.precision, first)
    found = Estimate.of(end, basis, totals, first.deviance)
    return replace(found, last_step=end.last.pending_step())
