"""EM for normal subclasses that share one covariance matrix (Hastie and Tibshirani 1996).

Rows are measured from their class's mean, in coordinates where the pooled covariance is the
identity. The scatter about the subclass means is then a fixed total less that of the means, so an
iteration is one pass that costs rows x columns x subclasses, and needs no copy of the data.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from classipy.caching import cached_property
from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.moments import columns_by_class
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows, softmax
from classipy.rcompat.random_stream import RRandom

KMEANS_STEPS = 5
TRIAL_ROWS = 1000
"""About the most rows of a class on which the starts are compared."""
FLOOR = 1e-6
"""Subclasses can split on a discrete predictor until no variance is left in it. The covariance
keeps this share of that within classes, so the likelihood stays bounded."""
EMPTY = 1e-6
"""A subclass with less than this many rows has collapsed."""
TOLERANCE = 1e-5
"""EM ends once no subclass mean moves by more than this many standard deviations."""
MAX_CELLS = 100_000_000
"""Numbers in the largest array that comparing the starts may need."""


def _sums(points: Floats, membership: Floats) -> Floats:
    """Each subclass's expected number of rows, and then their total in each column."""
    sizes = membership.sum(axis=-1, keepdims=True)
    return np.concatenate([sizes, membership @ points.T], axis=-1)


def _means(sums: Floats) -> Floats:
    return sums[..., 1:] / np.maximum(sums[..., :1], 1e-300)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The subclasses of all classes in turn. A leading axis, if any, runs over the starts."""

    sizes: Floats
    means: Floats
    covariance: Floats

    @classmethod
    def of(cls, sums: Floats, total: Floats, n_rows: int) -> "Mixture":
        """The M step, from the subclasses' sums and the rows' total scatter."""
        means = _means(sums)
        values, vectors = np.linalg.eigh((total - means.mT @ sums[..., 1:]) / n_rows)
        within = (vectors * np.maximum(values, FLOOR)[..., None, :]) @ vectors.mT
        return cls(sums[..., 0], means, within)

    def linear_scores(self, origins: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Slopes and constants of log(size x density), with the class means at `origins`."""
        centres = self.means + origins
        slopes = np.linalg.solve(self.covariance, centres.mT).mT
        log_sizes = np.where(self.sizes > EMPTY, np.log(self.sizes + 1e-300), -np.inf)
        return slopes, (log_sizes - np.vecdot(slopes, centres) / 2)[..., None]


def _kmeans(points: Floats, draws: Floats) -> Floats:
    """Memberships from k-means, begun as k-means++ with uniform draws (starts by subclasses)."""
    lengths = np.vecdot(points.T, points.T)
    centres: Floats = np.empty((*draws.shape, len(points)))
    nearest = np.ones((len(draws), len(lengths)))
    for s, draw in enumerate(draws.T):
        running = nearest.cumsum(axis=1)
        picks = (running < draw[:, None] * running[:, -1:]).sum(axis=1)
        centres[:, s] = points.T[picks]
        # The small offset gives copies of a centre a distance of zero despite rounding.
        gaps = lengths + (lengths[picks] - 1e-9)[:, None] - 2 * centres[:, s] @ points
        nearest = np.maximum(np.minimum(nearest, gaps) if s else gaps, 0)
    handicaps = 1e-7 * np.arange(draws.shape[1])  # ties go to the first centre
    for _ in range(KMEANS_STEPS):
        closeness = centres @ points
        closeness -= (np.vecdot(centres, centres) / 2 + handicaps)[..., None]
        membership = (closeness == closeness.max(axis=1, keepdims=True)).astype(float)
        centres = _means(_sums(points, membership))
    return membership


@dataclass(frozen=True, eq=False)
class Subclasses:
    """A sample whose classes are to be split."""

    sample: Sample
    means: Floats
    whitening: Floats
    """Makes the pooled scatter over the number of rows the identity."""
    counts: Ints
    """The number of subclasses in each class."""

    @cached_property
    def _owned(self) -> list[Ints]:
        return np.split(np.arange(self.counts.sum()), self.counts.cumsum()[:-1])

    def _expected_sums(self, block: Sample, slopes: Floats, constants: Floats) -> Floats:
        """The E step on a block, in the predictors' own units."""
        sums = []
        for part, mean, own in zip(columns_by_class(block), self.means, self._owned, strict=True):
            part -= mean[:, None]
            odds = np.dot(slopes[own], part)
            odds += constants[own]
            odds -= odds.max(axis=0)
            np.exp(odds, out=odds)
            odds /= odds.sum(axis=0)
            sums.append(_sums(part, odds))
        return np.concatenate(sums)

    def em(self, mixture: Mixture, steps: int) -> Mixture:
        """Up to `steps` iterations from a start."""
        n, whitening = len(self.sample), self.whitening
        for _ in range(steps):
            slopes, constants = mixture.linear_scores()
            expect = partial(self._expected_sums, slopes=slopes @ whitening.T, constants=constants)
            sums = self.sample.total(expect)
            sums = np.column_stack([sums[:, 0], sums[:, 1:] @ whitening])
            before, mixture = mixture, Mixture.of(sums, n * np.eye(whitening.shape[1]), n)
            if np.abs(mixture.means - before.means).max() < TOLERANCE:
                break
        return mixture

    def _trial_rows(self, direction: Floats) -> list[Ints]:
        """Each class's rows at even steps along a direction, so that row order plays no part."""
        x, y = self.sample.matrix, self.sample.y
        places = by_rows(lambda r: (x[r] - self.means[y[r]]) @ direction, (len(x),), x.shape[1])
        classes = [np.flatnonzero(y == k) for k in range(len(self.means))]
        strides = np.maximum(self.sample.counts // max(TRIAL_ROWS, 10 * x.shape[1]), 1)
        ordered = (rows[places[rows].argsort()] for rows in classes)
        return [rows[step // 2 :: step] for rows, step in zip(ordered, strides, strict=True)]

    def _deviances(self, parts: list[Floats], starts: Mixture) -> Floats:
        """Minus twice the log probability of the rows' own classes, for each start."""
        centroids = (self.means - self.means.mean(axis=0)) @ self.whitening
        slopes, constants = starts.linear_scores(centroids.repeat(self.counts, axis=0))
        deviances = np.zeros(len(slopes))
        for part, centroid, own in zip(parts, centroids, self._owned, strict=True):
            odds = slopes @ (part + centroid[:, None]) + constants
            shares = softmax(odds.mT)[..., own].sum(axis=2)
            deviances -= 2 * np.log(shares + 1e-300).sum(axis=1)
        return deviances

    def start(self, to_standard: Floats, tries: int, seed: int | None) -> Mixture:
        """Of several k-means solutions, the one that classifies best.

        `to_standard` maps a whitened row to standardised and oriented predictors, on which k-means
        works. Every class gets the same random draws, and rows are drawn by their values, so
        neither labels nor row order matter.
        """
        stream, (rank, width) = RRandom(seed), to_standard.shape
        draws = stream.runif(tries * int(self.counts.max())).reshape(-1, tries).T
        trials = self._trial_rows(self.whitening @ (to_standard @ (stream.runif(width) - 0.5)))
        cells = tries * max(int(self.counts.sum()) * max(map(len, trials)), rank**2)
        if cells > MAX_CELLS:
            raise ClassipyError(
                f"Comparing mda's starts would take {cells:,} numbers, and the limit is "
                f"{MAX_CELLS:,}. Lower tries or subclasses, or use fewer predictors."
            )
        parts, sums = [], []
        for rows, mean, count in zip(trials, self.means, self.counts, strict=True):
            parts.append(part := self.whitening.T @ (self.sample.matrix[rows] - mean).T)
            sums.append(_sums(part, _kmeans(to_standard.T @ part, draws[:, :count])))
        total = np.add.reduce([part @ part.T for part in parts])
        starts = Mixture.of(np.concatenate(sums, axis=1), total, sum(map(len, trials)))
        deviances = self._deviances(parts, starts)
        best = (deviances <= deviances.min() + 1e-6).argmax()
        return Mixture(starts.sizes[best], starts.means[best], starts.covariance[best])
