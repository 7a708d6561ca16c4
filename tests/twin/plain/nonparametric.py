"""Naive Bayes, kernel densities and nearest neighbours, by visiting every training row."""

import numpy as np

from tests.twin.plain.algebra import centred
from tests.twin.plain.answers import require
from tests.twin.plain.gaussian import (
    bayes,
    covariance_root,
    diagonal_log_density,
    normal_log_density,
)


def _kernel_log_density(group, new, root):
    gaps = (new[:, None] - group).reshape(-1, new.shape[1])
    logs = normal_log_density(gaps, root).reshape(len(new), len(group))
    return np.logaddexp.reduce(logs, axis=1) - np.log(len(group))


def kda(train, new, H):
    """`H` is "normal", or a matrix for each class."""
    densities, width = [], new.shape[1]
    for k, group in enumerate(train.groups):
        if isinstance(H, str):
            require(len(group) > width)
            factor = (4 / (len(group) * (width + 2))) ** (2 / (width + 4))
            root = covariance_root(centred(group) * np.sqrt(factor / (len(group) - 1)))
        else:
            root = np.linalg.cholesky(H[k]).T
        densities.append(_kernel_log_density(group, new, root))
    return bayes(train, densities)


def _iqr(values):
    return np.subtract(*np.quantile(values - values[0], [0.75, 0.25]))


def _nrd0_log_density(values, new):
    require(np.ptp(values) > 0)
    sd = centred(values).std(ddof=1)
    bandwidth = 0.9 * (min(sd, _iqr(values) / 1.34) or sd) * len(values) ** -0.2
    return _kernel_log_density(values[:, None], new[:, None], np.array([[bandwidth]]))


def _log_mass(cells, new, n_cells, laplace):
    shares = ((new[:, None] == cells).sum(axis=1) + laplace) / (len(cells) + laplace * n_cells)
    return np.log(np.where(shares > 0, shares, 0.001 if len(cells) < 1000 else 0.5 / len(cells)))


def _bins(values, new):
    """Each value's bin, of Sturges' or Freedman and Diaconis' number, whichever is more."""
    n, span, spread = len(values), np.ptp(values), _iqr(values)
    count = max(np.log2(n) + 1, span / (2 * spread) * n ** (1 / 3) if spread else 0)
    width = span / np.ceil(count - 1e-5)
    places = ((x - values.min()) / width for x in (values, new))
    return [np.where(np.abs(place) <= 1e-5, 1, np.ceil(place - 1e-5)) for place in places]


def naive_bayes(train, new, usekernel, laplace):
    members = [train.y == k for k in range(len(train.prior))]
    total = np.zeros((len(members), len(new)))
    for j, (values, at) in enumerate(zip(train.x.T, new.T, strict=True)):
        if j in train.n_levels:
            total += [_log_mass(values[own], at, train.n_levels[j], laplace) for own in members]
        elif usekernel == "histogram":
            require(any(np.ptp(values[own]) for own in members))
            bins, at = _bins(values, at)
            total += [_log_mass(bins[own], at, len(set(bins)), laplace) for own in members]
        elif usekernel:
            total += [_nrd0_log_density(values[own], at) for own in members]
        else:
            total += [diagonal_log_density(values[own, None], at[:, None]) for own in members]
    return bayes(train, total)


def squared_distances(new, x, units=1.0):
    """For a row beyond 100 ranges of the data, less its squared distance to the data's box."""
    edge = new.clip(x.min(axis=0), x.max(axis=0))
    outside, inside = ((new - edge) / units)[:, None], (edge[:, None] - x) / units
    far = np.abs(outside).max(axis=2) > 100 * (np.ptp(x, axis=0) / units).max()
    squares = (((new[:, None] - x) / units) ** 2).sum(axis=2)
    return np.where(far, (inside * (inside + 2 * outside)).sum(axis=2), squares)


def knn(train, new, k, scale):
    require(k <= len(train.y))
    sds = centred(train.x).std(axis=0, ddof=1) if scale else np.ones(new.shape[1])
    squares = squared_distances(new, train.x, np.where(sds > 0, sds, np.inf))
    reach = np.sort(squares, axis=1)[:, [k - 1]] * (1 + (1e-9 if k == 1 else 1e-4))
    votes = (squares <= reach) @ np.eye(len(train.prior))[train.y]
    return votes / votes.sum(axis=1, keepdims=True)
