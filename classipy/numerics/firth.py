"""Firth's regression: the likelihood times Jeffreys' prior, whose maximum is always finite."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from classipy.numerics.arrays import Floats
from classipy.numerics.basis import Basis
from classipy.numerics.binomial import BinomialDeviance
from classipy.numerics.bracket import near_minimum
from classipy.numerics.links import LINKS
from classipy.numerics.multinomial import MultinomialDeviance
from classipy.numerics.newton import (
    Derivatives,
    Estimate,
    Objective,
    Secant,
    Totals,
    choose_basis,
    descend,
)
from classipy.numerics.roots import invert_root
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import softmax


def _binomial_pull(
    block: Sample, basis: Basis, coefficients: Floats, root: Floats, link_name: str
) -> Floats:
    link, z = LINKS[link_name], basis.columns(block.x)
    eta = coefficients @ z + (0 if block.offset is None else block.offset)
    up, down = link.hazards(eta, *link.log_tails(eta))
    white = root.T @ z
    slopes = np.einsum("ji,ji->i", white, white) * up * down * (link.bend(eta) + (down - up) / 2)
    return np.dot(z, slopes if block.weights is None else slopes * block.weights)


def _multinomial_pull(block: Sample, basis: Basis, coefficients: Floats, root: Floats) -> Floats:
    z, n_equations = basis.columns(block.x), block.n_classes - 1
    eta = coefficients.reshape(n_equations, basis.rank) @ z
    p = softmax(np.vstack([np.zeros(len(block)), eta]).T).T[1:]
    covariance = (root @ root.T).reshape(n_equations, basis.rank, n_equations, basis.rank)
    # Each row has a covariance H of its log odds; only its diagonal and H p are needed.
    own, mixed = np.zeros((2, *p.shape))
    for j, k in zip(*np.triu_indices(n_equations), strict=True):
        cell = np.einsum("ji,ji->i", covariance[j, :, k] @ z, z)
        mixed[j] += cell * p[k]
        if j == k:
            own[j] = cell
        else:
            mixed[k] += cell * p[j]
    raw = own / 2 - mixed
    slopes = p * (raw - (p * raw).sum(axis=0))
    return np.dot(slopes if block.weights is None else slopes * block.weights, z.T).ravel()


@dataclass(frozen=True, eq=False)
class PenalisedDeviance:
    """The deviance less the log determinant of the information, which it reports as curvature."""

    plain: BinomialDeviance | MultinomialDeviance

    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives:
        plain = self.plain
        at = plain(coefficients)
        triangle, failed = lapack.dpotrf(at.information)
        if failed:
            return replace(at, deviance=np.inf)
        pull: Callable[..., Floats] = _multinomial_pull
        if isinstance(plain, BinomialDeviance):
            pull = partial(_binomial_pull, link_name=plain.link)
        work = partial(pull, basis=plain.basis, coefficients=coefficients)
        gradient = at.gradient + plain.source.total(partial(work, root=invert_root(triangle)))
        deviance = at.deviance - 2 * float(np.log(triangle.diagonal()).sum())
        return Derivatives(deviance, gradient, at.information)


def plain_deviance(
    source: Source, totals: Totals, link: str | None, basis: Basis, observed: bool = False
) -> BinomialDeviance | MultinomialDeviance:
    """The deviance with no penalty: binomial with a link, and multinomial without one."""
    if link is None:
        return MultinomialDeviance(source, basis)
    return BinomialDeviance(source, totals, link, basis, observed)


def fit_firth(source: Source, link: str | None, maxit: int) -> Estimate:
    """Maximise the penalised likelihood, from the null model."""
    totals = source.total(Totals.of)
    shares = totals.shares
    level = LINKS[link].quantile(shares[1:]) if link else np.log(shares[1:] / shares[0])

    plain = partial(plain_deviance, source, totals, link)
    if totals.has_offset and source.layout.intercept:
        bare = Basis.centred(source.layout, totals.column_sums / totals.n_rows).bare()
        level = near_minimum(plain(bare), level)

    def minimise(basis: Basis) -> tuple[Floats, tuple[float, ...], bool]:
        start = basis.constant(level).ravel()
        objective: Objective = Secant(PenalisedDeviance(plain(basis)))
        descent = descend(objective, start, maxit, totals.deviance_floor, may_settle=False)
        return descent.coefficients, descent.deviances, descent.converged

    basis, _ = choose_basis(
        source, totals, lambda basis: plain(basis)(basis.constant(level).ravel())
    )
    working, deviances, converged = minimise(basis)
    at, null = plain(basis)(working), plain(basis.bare())
    null_deviance = null(minimise(null.basis)[0], information=False).deviance
    working = working.reshape(len(level), basis.rank)
    return Estimate(
        basis, working, at.information, at.deviance, null_deviance, totals, deviances, converged
    )
