"""Firth's regression: the likelihood times Jeffreys' prior, whose maximum is always finite."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import lapack

from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.basis_choice import choose_basis
from classipy.models.regression.solvers.binomial import BinomialFamily
from classipy.models.regression.solvers.descent import Derivatives
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.irls import GlmDeviance
from classipy.models.regression.solvers.links import LINKS
from classipy.models.regression.solvers.multinomial import MultinomialDeviance
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import cholesky_root, invert_root
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import softmax

WORST_CONDITION = 1e13
MAX_ERROR = 1e120
"""A larger standard error would overflow in the gradient, and counts as infinite."""


def _binomial_pull(
    block: Sample, basis: Basis, coefficients: Floats, root: Floats, family: BinomialFamily
) -> Floats:
    link, z = family.link, basis.columns(block.x)
    eta = coefficients @ z + (0 if block.offset is None else block.offset)
    up, down = link.hazards(eta, *link.log_tails(eta))
    white = root.T @ z
    slopes = np.einsum("ji,ji->i", white, white) * up * down * (link.bend(eta) + (down - up) / 2)
    return np.dot(z, slopes if block.weights is None else slopes * block.weights)


def _multinomial_pull(block: Sample, basis: Basis, coefficients: Floats, root: Floats) -> Floats:
    z, n_classes = basis.columns(block.x), block.n_classes
    p = softmax((basis.by_class(coefficients, n_classes) @ z).T).T
    roots = basis.by_class(root, n_classes)
    # Each row has a covariance H of its scores; only its diagonal and H p are needed.
    own, mixed = np.zeros((2, *p.shape))
    for j, k in combinations_with_replacement(np.flatnonzero(roots.any(axis=(1, 2))), 2):
        cell = np.einsum("ji,ji->i", roots[j] @ roots[k].T @ z, z)
        mixed[j] += cell * p[k]
        if j == k:
            own[j] = cell
        else:
            mixed[k] += cell * p[j]
    raw = own / 2 - mixed
    slopes = p * (raw - (p * raw).sum(axis=0))
    sums = np.dot(slopes if block.weights is None else slopes * block.weights, z.T)
    return sums[basis.free(n_classes)]


@dataclass(frozen=True, eq=False)
class PenalisedDeviance:
    """The deviance less the log determinant of the information, which it reports as curvature.

    Where the information is not asked for, the gradient leaves the penalty out.
    """

    plain: GlmDeviance | MultinomialDeviance

    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives:
        plain = self.plain
        at = plain(coefficients)
        triangle, failed = lapack.dpotrf(at.information)
        root = invert_root(triangle)
        if failed or not np.abs(root).max(initial=0) < MAX_ERROR:
            return replace(at, deviance=np.inf)
        deviance = at.deviance - 2 * float(np.log(triangle.diagonal()).sum())
        if not information:
            # Rounding in the determinant would look like dips to a search for other peaks.
            is_rounding = cholesky_root(at.information, WORST_CONDITION) is None
            return replace(at, deviance=np.inf if is_rounding else deviance)
        pull: Callable[..., Floats] = _multinomial_pull
        if isinstance(plain, GlmDeviance):
            assert isinstance(plain.family, BinomialFamily)
            pull = partial(_binomial_pull, family=plain.family)
        work = partial(pull, basis=plain.basis, coefficients=coefficients, root=root)
        return Derivatives(deviance, at.gradient + plain.source.total(work), at.information)


def plain_deviance(
    source: Source, totals: Totals, link: str | None, basis: Basis
) -> GlmDeviance | MultinomialDeviance:
    """The deviance with no penalty: binomial with a link, and multinomial without one."""
    if link is None:
        return MultinomialDeviance(source, basis)
    return GlmDeviance(source, totals, BinomialFamily(link), basis)


def penalised_likelihood(
    source: Source, totals: Totals, link: str | None, basis: Basis
) -> Likelihood:
    def objective_on(rows: Source) -> PenalisedDeviance:
        return PenalisedDeviance(plain_deviance(rows, totals, link, basis))

    return Likelihood(objective_on, source, totals, basis, convex=False)


def fit_firth(source: Source, link: str | None, maxit: int) -> Estimate:
    """The highest peak of the penalised likelihood."""
    totals = Totals.of(source)
    shares = totals.shares
    level = LINKS[link].quantile(shares[1:]) if link else np.log(shares[1:] / shares[0])
    plain = partial(plain_deviance, source, totals, link)
    bare = Basis.centred(source.layout.intercept, totals.extent.centre).bare()
    null = penalised_likelihood(source, totals, link, bare).null_peak(level)
    level = null.coefficients if bare.intercept else level
    basis, _ = choose_basis(source, totals, lambda basis: plain(basis)(basis.constant(level)))
    likelihood = replace(penalised_likelihood(source, totals, link, basis), maxit=maxit)
    peak = likelihood.peaks(likelihood.climb(basis.constant(level)))[0]
    null_deviance = plain(bare)(null.coefficients, information=False).deviance
    unpenalised = replace(peak, last=plain(basis)(peak.coefficients))
    return Estimate.of(unpenalised, basis, totals, null_deviance)
