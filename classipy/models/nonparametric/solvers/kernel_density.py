"""A Gaussian kernel density with a full bandwidth matrix, in logs and without binning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classipy.models.nonparametric.solvers.kernel_lattice import FEWEST_POINTS, Lattice
from classipy.models.nonparametric.solvers.line_kernel import NEGLIGIBLE, LineKernel, log_sum_exp
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import for_each
from classipy.numerics.generative import LOG_2PI
from classipy.numerics.roots import invert_root

QUERIES_AT_ONCE = 256
TILE_CELLS = 2**16
# In more dimensions a box of queries is too wide to rule out any point.
MOST_COLUMNS_PRUNED = 4
# Multiplying out a squared distance this many bandwidths from the centre costs seven digits.
FAR = 3000.0


def _within_sight(points: Floats, low: Floats, high: Floats) -> Floats:
    """Drop the points whose terms are negligible, beside one near point's, all over a box."""
    gains = points - points[:, [np.argmax((low / 2 + high / 2) @ points)]]
    most = np.maximum(gains * low[:, None], gains * high[:, None]).sum(axis=0)
    return points.compress(~(most < -NEGLIGIBLE - np.log(len(most))), axis=1)


def _summed(queries: Floats, points: Floats) -> Floats:
    """The log of each query's sum of exp(query @ point), tile by tile."""
    sums, width = np.full(len(queries), -np.inf), min(points.shape[1], TILE_CELLS // 16)
    height = TILE_CELLS // width
    for top in range(0, len(queries), height):
        rows = slice(top, top + height)
        for left in range(0, points.shape[1], width):
            part = log_sum_exp(queries[rows] @ points[:, left : left + width])
            sums[rows] = np.logaddexp(sums[rows], part)
    return sums


def _summed_by_gaps(queries: Floats, points: Floats) -> Floats:
    """The log of each query's sum of unit kernels, from the gaps themselves."""
    from scipy.spatial.distance import cdist

    tiles = np.array_split(queries, -(-len(queries) // max(TILE_CELLS // len(points), 1)))
    return np.concatenate([log_sum_exp(cdist(tile, points, "sqeuclidean") / -2) for tile in tiles])


def _summed_nearby(queries: Floats, points: Floats) -> Floats:
    """The same, by cutting the queries into ever smaller boxes, each of which sees fewer points."""
    if len(queries) * points.shape[1] <= 4 * TILE_CELLS or len(queries) < 8:
        return _summed(queries, points)
    low, high = queries.min(axis=0), queries.max(axis=0)
    if len(points) - 1 <= MOST_COLUMNS_PRUNED:
        points = _within_sight(points, low, high)
    # What a lattice leaves lies scattered around the edge, where smaller boxes pay.
    if len(queries) <= (32 if len(points) - 1 in FEWEST_POINTS else QUERIES_AT_ONCE):
        return _summed(queries, points)
    sums = np.empty(len(queries))

    def fill(rows: Ints) -> None:
        sums[rows] = _summed_nearby(queries[rows], points)

    for_each(fill, np.array_split(np.argsort(queries[:, np.argmax(high - low)]), 4))
    return sums


@dataclass(frozen=True, eq=False)
class KernelDensity:
    """
    >>> density = KernelDensity(np.array([[0.0, 0.0], [2.0, 0.0]]), np.eye(2))
    >>> np.exp(density.log_density(np.array([[1.0, 0.0]]))).round(4).tolist()
    [0.0965]
    """

    points: Floats
    root: Floats
    """The triangle R whose R'R is the bandwidth matrix."""

    @cached_property
    def _centre(self) -> Floats:
        return np.median(self.points, axis=0)

    def _white(self, x: Floats) -> Floats:
        """Columns by rows, in which the kernel is the standard normal."""
        return invert_root(self.root).T @ (x - self._centre).T

    @cached_property
    def _extended(self) -> Floats:
        """Columns that give a'b - b'b/2 in one product with a row (a, 1)."""
        white = self._white(self.points)
        return np.vstack([white, -np.square(white).sum(axis=0) / 2])

    @cached_property
    def _line(self) -> LineKernel:
        return LineKernel(np.sort(self.points[:, 0]), abs(self.root.item()))

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice.of(self._extended[:-1])

    @property
    def log_peak(self) -> float:
        """The log of one kernel's height."""
        return -np.log(np.abs(self.root.diagonal())).sum() - len(self.root) * LOG_2PI / 2

    def log_density(self, x: Floats) -> Floats:
        count, dimension = self.points.shape
        if dimension == 1:
            return self._line.log_density(x[:, 0])
        white, sums = self._white(x), np.full(len(x), np.nan)
        if min(count, 2 * len(x)) >= FEWEST_POINTS.get(dimension, np.inf):
            sums[:] = self._lattice.log_sums(white)
        far = np.abs(white).max(axis=0) > FAR
        if far.any():
            sums[far] = _summed_by_gaps(white.T[far], self._extended[:-1].T)
        rest = np.flatnonzero(np.isnan(sums) & ~far)
        white = white.take(rest, axis=1)
        queries = np.vstack([white, np.ones(len(rest))]).T
        sums[rest] = _summed_nearby(queries, self._extended) - np.square(white).sum(axis=0) / 2
        return sums + self.log_peak - np.log(count)
