"""The discriminants with normal classes. Each gives the posteriors of some new rows."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from tests.twin.plain.algebra import (
    centred,
    independent_columns,
    lengths,
    outside_span,
    softmax,
    with_ones,
)
from tests.twin.plain.answers import OPEN, Unsettled, require


def bayes(train, log_densities):
    """Posteriors from a list with each class's log densities."""
    return softmax(np.transpose(log_densities) + np.log(train.prior))


def covariance_root(rows):
    """The triangle R with R'R = rows'rows, which must be invertible to MASS's tolerance."""
    require(len(rows) >= rows.shape[1])
    root = np.linalg.qr(rows, mode="r")
    require((np.abs(root.diagonal()) > 1e-7 * lengths(rows)).all())
    return root


def normal_log_density(gaps, root):
    white = linalg.solve_triangular(root, gaps.T, trans="T")
    return -(white**2).sum(axis=0) / 2 - np.log(np.abs(root.diagonal())).sum()


def _residuals(train):
    return np.vstack([centred(group) for group in train.groups])


def _means(train):
    return np.array([group.mean(axis=0) for group in train.groups])


def _linear(train, white_new, white_means):
    """Each row is measured from its nearest class, so that a far class costs it no digits."""
    rough = [white_new @ mean - mean @ mean / 2 for mean in white_means]
    near = white_means[np.argmax(rough, axis=0)]
    return bayes(train, [np.vecdot(white_new - (m + near) / 2, m - near) for m in white_means])


def _shared_covariance(train, new, divisor, tolerance):
    residuals, centre = _residuals(train), train.x.mean(axis=0)
    sizes = lengths(residuals)
    _, spreads, axes = np.linalg.svd(residuals / sizes, full_matrices=False)
    kept = spreads > tolerance
    whiten = axes[kept].T / spreads[kept] / sizes[:, None] * np.sqrt(divisor)
    return _linear(train, (new - centre) @ whiten, (_means(train) - centre) @ whiten)


def lda(train, new):
    require(train.x.size and _residuals(train).any(axis=0).all())
    return _shared_covariance(train, new, len(train.y) - len(train.prior), 1e-4)


def fda(train, new, degree):
    require(train.x.size and _residuals(train).any(axis=0).all())
    centre, sds = train.x.mean(axis=0), train.x.std(axis=0)
    products = [
        list(columns)
        for power in range(1, degree + 1)
        for columns in combinations_with_replacement(range(len(sds)), power)
    ]
    basis, new = (
        np.transpose([z[:, columns].prod(axis=1) for columns in products])
        for z in ((train.x - centre) / sds, (new - centre) / sds)
    )
    kept = np.array(independent_columns(with_ones(basis))[1:]) - 1
    require(len(kept) <= len(train.y) - len(train.prior))
    expanded = train._replace(x=basis[:, kept])
    if np.linalg.svdvals(_residuals(expanded) / lengths(centred(expanded.x))).min() < 1e-7:
        raise Unsettled  # some variate fits the classes exactly
    posterior = _shared_covariance(expanded, new[:, kept], len(train.y), 0)
    if degree > 1 and len(kept) < len(products):  # which redundant products go is a free choice
        posterior[outside_span(with_ones(basis), with_ones(new))] = OPEN
    return posterior


def qda(train, new):
    require(min(map(len, train.groups)) > new.shape[1])
    return rda(train, new, gamma=0, lambda_=0)


def rda(train, new, gamma, lambda_):
    residuals, width, densities = _residuals(train), new.shape[1], []
    require(residuals.any())
    pooled = residuals / np.sqrt(len(train.y) - len(train.prior))
    for group in train.groups:
        own = centred(group) / np.sqrt(len(group) - 1) if len(group) > 1 else pooled
        blend = np.vstack([np.sqrt(1 - lambda_) * own, np.sqrt(lambda_) * pooled])
        sphere = np.sqrt(gamma * (blend**2).sum() / width) * np.eye(width)
        root = covariance_root(np.vstack([np.sqrt(1 - gamma) * blend, sphere]))
        densities.append(normal_log_density(new - group.mean(axis=0), root))
    if lambda_ == 1:  # the square terms are equal, and on a far row would drown the rest
        whiten, centre = np.linalg.inv(root), train.x.mean(axis=0)
        return _linear(train, (new - centre) @ whiten, (_means(train) - centre) @ whiten)
    return bayes(train, densities)


def _pooled_sds(train):
    require(len(train.y) > len(train.prior))
    return np.sqrt((_residuals(train) ** 2).sum(axis=0) / (len(train.y) - len(train.prior)))


def _varying(train, new):
    varies = np.ptp(train.x, axis=0) > 0
    require(varies.any())
    return train._replace(x=train.x[:, varies]), new[:, varies]


def dlda(train, new):
    train, new = _varying(train, new)
    means, sds, centre = _means(train), _pooled_sds(train), train.x.mean(axis=0)
    sds = np.where(sds > 0, sds, 1e-3 * np.ptp(means, axis=0))
    return _linear(train, (new - centre) / sds, (means - centre) / sds)


def diagonal_log_density(group, new):
    require(np.ptp(group, axis=0).all())
    sds = np.sqrt((centred(group) ** 2).sum(axis=0) / (len(group) - 1))
    return -(((new - group.mean(axis=0)) / sds) ** 2).sum(axis=1) / 2 - np.log(sds).sum()


def dqda(train, new):
    train, new = _varying(train, new)
    return bayes(train, [diagonal_log_density(group, new) for group in train.groups])


def nsc(train, new, threshold):
    sds, centre = _pooled_sds(train), train.x.mean(axis=0)
    require(sds.any())
    sds = sds + (np.median(sds) or np.median(sds[sds > 0]))
    errors = np.sqrt(1 / np.bincount(train.y) - 1 / len(train.y))[:, None]
    scores = (_means(train) - centre) / sds / errors
    shrunken = np.sign(scores) * np.maximum(np.abs(scores) - threshold, 0)
    return _linear(train, (new - centre) / sds, shrunken * errors)


def hdda(train, new, threshold):
    densities, width = [], new.shape[1]
    for group in train.groups:
        require(np.ptp(group, axis=0).any())
        _, sds, axes = np.linalg.svd(centred(group) / np.sqrt(len(group)), full_matrices=False)
        values = np.where(sds > 1e-10 * sds[0], sds**2, 0)
        drops, most = -np.diff(values), np.count_nonzero(values) - 1
        steep = [i + 1 for i in range(most) if drops[i] > threshold * drops.max()]
        d = max(steep, default=min(most, 1))
        a, b = values[:d], values[d:].sum() / (width - d)
        gaps = new - group.mean(axis=0)
        along = gaps @ axes[:d].T
        distances = (along**2 / a).sum(axis=1) + ((gaps - along @ axes[:d]) ** 2).sum(axis=1) / b
        densities.append(-(distances + np.log(a).sum() + (width - d) * np.log(b)) / 2)
    return bayes(train, densities)


def mixture(train, new, owners, shares, means, covariance):
    """mda's posteriors, given each subclass's class, share and mean."""
    sds, centre = np.sqrt(covariance.diagonal()), train.x.mean(axis=0)
    values, vectors = np.linalg.eigh(covariance / sds / sds[:, None])
    if values.min() < 1e-8:
        raise Unsettled  # the covariance does not say which directions the fit left out
    whiten = vectors / np.sqrt(values) / sds[:, None]
    new, means = (new - centre) @ whiten, (means - centre) @ whiten
    logs = new @ means.T - (means**2).sum(axis=1) / 2 + np.log(shares)
    classes = range(len(train.prior))
    return bayes(train, [np.logaddexp.reduce(logs[:, owners == k], axis=1) for k in classes])
