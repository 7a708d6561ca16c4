"""EM for normal subclasses that share one covariance matrix (Hastie and Tibshirani 1996).

Each class comes as columns by rows, centred on its mean and whitened so that the pooled covariance
is the identity. The scatter about the subclass means is then the fixed total less that of the
means, and an iteration costs rows x columns x subclasses. Arrays carry the starts on a first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.rrandom import RRandom

KMEANS_STEPS = 5
TRIAL_STEPS = 5
TRIAL_ROWS = 1000
"""About the most rows of a class on which the starts are compared."""
FLOOR = 1e-6
"""Subclasses can split on a discrete predictor until no variance is left in it. The covariance
keeps this share of that within classes, so the likelihood stays bounded."""
EMPTY = 1e-6
"""A subclass with less than this many rows has collapsed."""
TOLERANCE = 1e-5
"""EM ends once no row's probability of a subclass moves by more than this."""


@dataclass(frozen=True, eq=False)
class Mixture:
    sizes: list[Floats]
    """For each class, starts by subclasses: the expected number of rows."""
    means: list[Floats]
    """For each class, starts by subclasses by columns, measured from the class's mean."""
    covariance: Floats

    def start(self, number: int) -> "Mixture":
        one = slice(number, number + 1)
        sizes, means = [s[one] for s in self.sizes], [m[one] for m in self.means]
        return Mixture(sizes, means, self.covariance[one])

    def linear_scores(self, means: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Slopes and constants of log(size x density), for all the subclasses in turn."""
        centres, sizes = np.concatenate(means, axis=1), np.concatenate(self.sizes, axis=1)
        slopes = np.linalg.solve(self.covariance, centres.mT).mT
        log_sizes = np.where(sizes > EMPTY, np.log(sizes + 1e-300), -np.inf)
        return slopes, (log_sizes - np.vecdot(slopes, centres) / 2)[..., None]


def _times(vectors: Floats, matrix: Floats) -> Floats:
    """A product for every start, as one call to BLAS."""
    return (vectors.reshape(-1, len(matrix)) @ matrix).reshape(*vectors.shape[:2], -1)


def _sizes_and_means(part: Floats, membership: Floats) -> tuple[Floats, Floats]:
    sizes = membership.sum(axis=2)
    return sizes, _times(membership, part.T) / np.maximum(sizes, 1e-300)[..., None]


def _maximise(parts: Sequence[Floats], memberships: Sequence[Floats], total: Floats) -> Mixture:
    sizes, means = map(list, zip(*map(_sizes_and_means, parts, memberships), strict=True))
    centres, weights = np.concatenate(means, axis=1), np.concatenate(sizes, axis=1)
    within = (total - (centres.mT * weights[:, None]) @ centres) / sum(p.shape[1] for p in parts)
    return Mixture(sizes, means, (1 - FLOOR) * within + FLOOR * np.eye(len(total)))


def _expect(parts: Sequence[Floats], mixture: Mixture) -> list[Floats]:
    slopes, constants = mixture.linear_scores(mixture.means)
    memberships, first = [], 0
    for part, sizes in zip(parts, mixture.sizes, strict=True):
        own = slice(first, first := first + sizes.shape[1])
        odds = _times(slopes[:, own], part)
        odds += constants[:, own]
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        memberships.append(odds)
    return memberships


def _em(parts: Sequence[Floats], memberships: Sequence[Floats], steps: int) -> Mixture:
    total = np.add.reduce([part @ part.T for part in parts])
    mixture = _maximise(parts, memberships, total)
    for _ in range(steps - 1):
        before, memberships = memberships, _expect(parts, mixture)
        mixture = _maximise(parts, memberships, total)
        pairs = zip(before, memberships, strict=True)
        if all(np.abs(new - old).max() < TOLERANCE for old, new in pairs):
            break
    return mixture


def _kmeans(points: Floats, draws: Floats) -> Floats:
    """Memberships from k-means, begun as k-means++ with uniform draws (starts by subclasses)."""
    lengths = np.vecdot(points, points, axis=0)
    centres = np.empty((*draws.shape, len(points)))
    nearest = np.ones((len(draws), len(lengths)))
    for s, draw in enumerate(draws.T):
        running = nearest.cumsum(axis=1)
        picks = (running < draw[:, None] * running[:, -1:]).sum(axis=1)
        centres[:, s] = points.T[picks]
        # The small offset leaves copies of a centre no chance, whatever the rounding.
        gaps = lengths + (lengths[picks] - 1e-9)[:, None] - 2 * centres[:, s] @ points
        nearest = np.maximum(np.minimum(nearest, gaps) if s else gaps, 0)
    handicaps = 1e-7 * np.arange(draws.shape[1])  # ties go to the first centre
    for _ in range(KMEANS_STEPS):
        closeness = _times(centres, points)
        closeness -= (np.vecdot(centres, centres) / 2 + handicaps)[..., None]
        membership = (closeness == closeness.max(axis=1, keepdims=True)).astype(float)
        centres = _sizes_and_means(points, membership)[1]
    return membership


def _trial_rows(part: Floats, direction: Floats) -> Floats:
    """Evenly spaced rows along a random direction: a choice, and an order, of their own."""
    order = np.argsort(direction @ part)
    stride = max(len(order) // max(TRIAL_ROWS, 10 * len(part)), 1)
    return part.take(order[stride // 2 :: stride], axis=1)


def _deviances(parts: Sequence[Floats], centroids: Floats, mixture: Mixture) -> Floats:
    """Minus twice the log probability of the rows' own classes, for each start."""
    slopes, constants = mixture.linear_scores(list(map(np.add, mixture.means, centroids)))
    deviances, first = np.zeros(len(slopes)), 0
    for part, centroid, sizes in zip(parts, centroids, mixture.sizes, strict=True):
        own = slice(first, first := first + sizes.shape[1])
        odds = _times(slopes, part + centroid[:, None]) + constants
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        deviances -= 2 * np.log(odds[:, own].sum(axis=1) / odds.sum(axis=1) + 1e-300).sum(axis=1)
    return deviances


def fit_mixture(
    parts: Sequence[Floats],
    centroids: Floats,
    to_standard: Floats,
    subclasses: Sequence[int],
    *,
    tries: int,
    steps: int,
    seed: int | None,
) -> Mixture:
    """Run a little EM from several k-means starts, and go on from the one that classifies best.

    `centroids` are the whitened class means. `to_standard` maps a whitened row to standardised
    predictors, on which k-means works. Every class gets the same random draws, and rows are drawn
    by their values, so neither labels nor row order matter.
    """
    stream = RRandom(seed)
    draws = stream.runif(tries * max(subclasses)).reshape(-1, tries).T
    direction = to_standard @ (stream.runif(to_standard.shape[1]) - 0.5)
    trials = [_trial_rows(part, direction) for part in parts]
    memberships = [
        _kmeans(to_standard.T @ trial, draws[:, :count])
        for trial, count in zip(trials, subclasses, strict=True)
    ]
    starts = _em(trials, memberships, min(steps, TRIAL_STEPS))
    deviances = _deviances(trials, centroids, starts)
    best = starts.start(int((deviances <= deviances.min() + 1e-6).argmax()))
    return _em(parts, _expect(parts, best), steps)
