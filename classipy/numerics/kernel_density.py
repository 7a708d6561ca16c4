"""A Gaussian kernel density with a full bandwidth matrix, summed exactly, in logs and in blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import for_each
from classipy.numerics.generative import LOG_2PI
from classipy.numerics.line_kernel import LineKernel, log_sum_exp
from classipy.numerics.roots import invert_root

QUERIES_AT_ONCE = 256
TILE_CELLS = 2**16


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
        return (x - self._centre) @ invert_root(self.root)

    @cached_property
    def _extended(self) -> Floats:
        """Columns that give a'b - b'b/2 in one product with a row (a, 1)."""
        white = self._white(self.points)
        return np.vstack([white.T, -np.vecdot(white, white) / 2])

    @cached_property
    def _line(self) -> LineKernel:
        return LineKernel(np.sort(self.points[:, 0]), abs(self.root.item()))

    def log_density(self, x: Floats) -> Floats:
        count, dimension = self.points.shape
        if dimension == 1:
            return self._line.log_density(x[:, 0])
        white, points = self._white(x), self._extended
        queries, sums = np.hstack([white, np.ones((len(x), 1))]), np.full(len(x), -np.inf)
        errors = np.geterr()
        width = min(count, TILE_CELLS // 16)

        def fill(start: int) -> None:
            with np.errstate(**errors):  # a thread does not inherit them
                for top in range(start, min(start + QUERIES_AT_ONCE, len(x)), height):
                    rows = slice(top, top + height)
                    for left in range(0, count, width):
                        part = log_sum_exp(queries[rows] @ points[:, left : left + width])
                        sums[rows] = np.logaddexp(sums[rows], part)

        height = min(2 ** int(np.log2(TILE_CELLS // width)), QUERIES_AT_ONCE)
        for_each(fill, range(0, len(x), QUERIES_AT_ONCE))
        log_volume = np.log(np.abs(self.root.diagonal())).sum() + dimension * LOG_2PI / 2
        return sums - np.vecdot(white, white) / 2 - np.log(count) - log_volume
