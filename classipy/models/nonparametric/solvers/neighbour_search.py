"""Nearest neighbours: by a tree in few dimensions, and by matrix products in many."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from classipy.caching import cached_property
from classipy.models.nonparametric.solvers.least_products import least_products
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import BLOCK_CELLS, for_each, row_blocks

MOST_FROM_TREE = 256


class Nearest(NamedTuple):
    """Some points near each query, nearest first."""

    squares: Floats
    """Squared distances: queries by points."""
    indices: Ints
    floor: Floats
    """For each query, a squared distance that no other point comes within."""
    slack: Floats
    """For each query, how far its true squared distances may lie above those given."""

    def weighted(self, weights: Floats) -> "Nearest":
        """The bounds when `weights` multiply each query's squared differences."""
        least, most = weights.min(axis=1), weights.max(axis=1)
        slack = self.slack * most + self.squares[:, -1] * (most - least)
        return Nearest(self.squares * least[:, None], self.indices, self.floor * least, slack)


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    x: Floats
    centre: Floats
    factors: Floats
    """The points are `(x - centre) * factors`, with every coordinate between -1 and 1."""

    def place(self, rows: Floats) -> Floats:
        """Rows of the data as points."""
        points = rows - self.centre
        points *= self.factors
        return points

    @cached_property
    def points(self) -> Floats:
        """Row-major. A search by products does without this copy."""
        return np.ascontiguousarray(self.place(self.x))

    def uses_tree(self, width: int) -> bool:
        count, dimension = self.x.shape
        return dimension <= np.log2(2 * count) / 2 and width <= min(MOST_FROM_TREE, count - 1)

    def first_width(self, wanted: int) -> int:
        """Enough beyond the wanted points that near ties seldom call for a second search."""
        spare = 1 if self.uses_tree(wanted) else 4
        return min(wanted + spare + wanted // 24, len(self.x))

    def batch_size(self, width: int, n_queries: int) -> int:
        """How many queries `nearest` should be given at once, so that every thread has some."""
        most = np.clip(n_queries // 8, 512, 2048) if self.uses_tree(width) else 256
        return int(np.clip(BLOCK_CELLS // width, 1, most))

    def prepare(self, width: int, *, precise: bool) -> None:
        """Build the tree or the matrix once, before several threads ask for it."""
        _ = self._tree if self.uses_tree(width) else self._double if precise else self._single

    def nearest(self, queries: Floats, width: int, *, precise: bool) -> Nearest:
        """The nearest `width` points, or near enough. `precise` gives less slack."""
        if not self.uses_tree(width):
            return self._by_products(queries, width, self._double if precise else self._single)
        distances, indices = self._tree.query(queries, width)
        squares, no_slack = np.square(distances).reshape(-1, width), np.zeros(len(queries))
        return Nearest(squares, indices.reshape(-1, width), squares[:, -1], no_slack)

    def squares(self, queries: Floats, rows: Ints, indices: Ints, weights: Floats | None) -> Floats:
        """Exact squared distances from `queries[rows]` to the points `indices`, pair by pair."""
        squares = np.empty(len(rows))
        for part in row_blocks(len(rows), 4 * queries.shape[1], min_rows=1):
            gaps = self.place(self.x[indices[part]])
            gaps -= queries[rows[part]]
            squares[part] = np.vecdot(gaps, gaps if weights is None else gaps * weights[rows[part]])
        return squares

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, 40, compact_nodes=False, balanced_tree=False)

    def _margin(self, dtype: type[np.floating[Any]]) -> float:
        """A bound on a product's rounding error, as a share of the two squared lengths."""
        return 2 * (self.x.shape[1] + 4) * float(np.finfo(dtype).eps)

    def _with_lengths(self, dtype: type[np.floating[Any]]) -> Floats:
        """The points, and in a last column their squared lengths less the margin."""
        matrix = np.empty((len(self.x), self.x.shape[1] + 1), dtype, order="F")

        def fill(rows: slice) -> None:
            matrix[rows, :-1] = points = self.place(self.x[rows])
            matrix[rows, -1] = np.einsum("ij,ij->i", points, points) * (1 - self._margin(dtype))

        for_each(fill, row_blocks(len(matrix), matrix.shape[1], min_rows=1))
        return matrix

    @cached_property
    def _single(self) -> Floats:
        return self._with_lengths(np.float32)

    @cached_property
    def _double(self) -> Floats:
        return self._with_lengths(np.float64)

    def _by_products(self, queries: Floats, width: int, points: Floats) -> Nearest:
        """Two squared lengths less twice a product: lower bounds, once the margin is taken off."""
        pulls = np.ones((points.shape[1], len(queries)), points.dtype)
        np.multiply(queries.T, -2, out=pulls[:-1])
        values, indices = least_products(points, pulls, min(width + 1, len(points)))
        margin, lengths = self._margin(points.dtype.type), np.einsum("ij,ij->i", queries, queries)
        underflow = len(pulls) * float(np.finfo(points.dtype).tiny)
        squares = np.maximum(values + (lengths * (1 - margin) - underflow)[:, None], 0)
        slack = 2 * (margin * (lengths + points[indices, -1].max(axis=1)) + underflow)
        floor = squares[:, width] if width < len(points) else np.full(len(queries), np.inf)
        return Nearest(squares[:, :width], indices[:, :width], floor, slack)
