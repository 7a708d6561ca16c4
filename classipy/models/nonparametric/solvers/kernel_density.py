"""A Gaussian kernel density with a full bandwidth matrix, in logs and without binning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from classipy.caching import cached_property
from classipy.models.nonparametric.solvers.kernel_lattice import FEWEST_POINTS, Lattice
from classipy.models.nonparametric.solvers.line_kernel import NEGLIGIBLE, LineKernel, log_sum_exp
from classipy.models.nonparametric.solvers.sorted_cases import SortedCases
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import in_threads
from classipy.numerics.generative import LOG_2PI
from classipy.numerics.roots import invert_root

QUERIES_IN_A_BOX = 32
TILE_CELLS = 2**16
# Multiplying out a squared distance this many bandwidths from the centre costs seven digits.
FAR = 3000.0


def _near_box(points: Floats, low: Floats, high: Floats) -> Floats:
    """Drop the points whose terms are negligible everywhere in a box, beside the nearest's."""
    gains = points - points[:, [np.argmax((low / 2 + high / 2) @ points)]]
    most = np.maximum(gains * low[:, None], gains * high[:, None]).sum(axis=0)
    return points.compress(~(most < -NEGLIGIBLE - np.log(len(most))), axis=1)


def _by_tiles(terms: Callable[[Floats], Floats], queries: Floats, n_points: int) -> Floats:
    """The log of each query's sum of exp(terms), a few queries at a time."""
    height = max(TILE_CELLS // n_points, 8)
    tiles = np.split(queries, range(height, len(queries), height))
    return np.concatenate(list(in_threads(lambda tile: log_sum_exp(terms(tile)), tiles)))


def _summed_nearby(queries: Floats, points: Floats) -> Floats:
    """The log of each query's sum of exp(query @ point).

    In two or three dimensions the queries are cut into ever smaller boxes, each of which needs
    fewer points. In more, a box is too wide to rule out any.
    """
    few = len(queries) < 8 or len(queries) * points.shape[1] <= 4 * TILE_CELLS
    if not few and len(points) - 1 in FEWEST_POINTS:
        low, high = queries.min(axis=0), queries.max(axis=0)
        points = _near_box(points, low, high)
        if len(queries) > QUERIES_IN_A_BOX:
            order, sums = np.argsort(queries[:, np.argmax(high - low)]), np.empty(len(queries))
            boxes = np.array_split(queries[order], 4)
            sums[order] = np.concatenate([*in_threads(lambda q: _summed_nearby(q, points), boxes)])
            return sums
    return _by_tiles(lambda tile: tile @ points, queries, points.shape[1])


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
        """The rows, transposed, in coordinates where the kernel is the standard normal."""
        return invert_root(self.root).T @ (x - self._centre).T

    @cached_property
    def _extended(self) -> Floats:
        """Columns that give a'b - b'b/2 in one product with a row (a, 1)."""
        white = self._white(self.points)
        return np.vstack([white, -np.square(white).sum(axis=0) / 2])

    @cached_property
    def _line(self) -> LineKernel:
        return LineKernel(SortedCases(np.sort(self.points[:, 0])), abs(self.root.item()))

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice.of(self._extended[:-1])

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the bandwidth matrix."""
        inverse = invert_root(self.root)
        return inverse @ inverse.T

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
            from scipy.spatial.distance import cdist

            to_points = partial(cdist, XB=self._extended[:-1].T, metric="sqeuclidean")
            sums[far] = _by_tiles(lambda tile: to_points(tile) / -2, white.T[far], count)
        rest = np.flatnonzero(np.isnan(sums) & ~far)
        white = white.take(rest, axis=1)
        queries = np.vstack([white, np.ones(len(rest))]).T
        sums[rest] = _summed_nearby(queries, self._extended) - np.square(white).sum(axis=0) / 2
        return sums + self.log_peak - np.log(count)
