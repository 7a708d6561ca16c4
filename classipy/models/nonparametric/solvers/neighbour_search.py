"""Exact nearest neighbours: by a tree in few dimensions, and by blocked products in many."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats, Ints

MOST_FROM_TREE = 256
TILE_CELLS = 2**17


class Nearest(NamedTuple):
    """Some points near each query, nearest first."""

    squares: Floats
    """Squared distances: queries by points."""
    indices: Ints
    floor: Floats
    """For each query, a squared distance that no other point comes within."""

    @classmethod
    def among(cls, squares: Floats, indices: Ints, floor: Floats, width: int) -> "Nearest":
        """The `width` nearest of some candidates."""
        rows, order = np.arange(len(squares))[:, None], np.argsort(squares, axis=1)[:, : width + 1]
        squares = squares[rows, order]
        if squares.shape[1] > width:
            floor = np.minimum(floor, squares[:, width])
        return cls(squares[:, :width], indices[rows, order[:, :width]], floor)


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    points: Floats
    """Row-major, with every coordinate between -1 and 1."""

    def uses_tree(self, width: int) -> bool:
        count, dimension = self.points.shape
        return dimension <= np.log2(2 * count) / 2 and width <= min(MOST_FROM_TREE, count - 1)

    def first_width(self, wanted: int) -> int:
        """Enough beyond the wanted points that near ties seldom call for a second search."""
        spare = 1 if self.uses_tree(wanted) else 3
        return min(wanted + spare + wanted // 24, len(self.points))

    def batch_size(self, width: int, n_queries: int) -> int:
        """How many queries `nearest` should be given at once, so that every thread has some."""
        most = np.clip(n_queries // 8, 512, 2048) if self.uses_tree(width) else 256
        return int(np.clip(2**21 // (width * self.points.shape[1]), 1, most))

    def nearest(self, queries: Floats, width: int, *, precise: bool) -> Nearest:
        """The nearest `width` points, with exact distances. `precise` gives a tighter floor."""
        if self.uses_tree(width):
            distances, indices = self._tree.query(queries, width)
            squares = np.square(distances).reshape(-1, width)
            return Nearest(squares, indices.reshape(-1, width), squares[:, -1])
        indices, floor = self._candidates(queries, width, precise)
        squares = self.squares(queries, indices)
        squares[indices >= len(self.points)] = np.inf
        return Nearest.among(squares, indices, floor, width)

    def squares(self, queries: Floats, indices: Ints, weights: Floats | None = None) -> Floats:
        """Squared distances from differences, with any weights for each query's coordinates."""
        squares = np.empty(indices.shape)
        step = max(TILE_CELLS // 2 // (indices.shape[1] * queries.shape[1]), 1)
        for start in range(0, len(queries), step):
            part = slice(start, start + step)
            gaps = self.points.take(indices[part], axis=0, mode="clip")
            gaps -= queries[part, None]
            weighted = gaps if weights is None else gaps * weights[part, None]
            squares[part] = np.einsum("ijk,ijk->ij", gaps, weighted)
        return squares

    def prepare(self, width: int) -> None:
        """Build the tree or the matrix once, before several threads ask for it."""
        _ = self._tree if self.uses_tree(width) else self._single

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, 40, compact_nodes=False, balanced_tree=False)

    def _margin(self, dtype: type[np.floating[Any]]) -> float:
        """A bound on a product's rounding error, as a share of the two squared lengths."""
        return 2 * (self.points.shape[1] + 4) * float(np.finfo(dtype).eps)

    def _with_lengths(self, dtype: type[np.floating[Any]]) -> Floats:
        lengths = np.vecdot(self.points, self.points) * (1 - self._margin(dtype))
        return np.hstack([self.points, lengths[:, None]], dtype=dtype)

    @cached_property
    def _single(self) -> Floats:
        return self._with_lengths(np.float32)

    @cached_property
    def _double(self) -> Floats:
        return self._with_lengths(np.float64)

    def _candidates(self, queries: Floats, width: int, precise: bool) -> tuple[Ints, Floats]:
        """The `width` groups of points that may come nearest, and the floor for all the rest.

        Products give lower bounds on the distances. Keeping only each group's least makes the
        selection cheap beside the products.
        """
        count, dimension = self.points.shape
        size = int(np.clip(np.sqrt(4 * count / (width * (dimension + 8))), 1, 64))
        n_groups = -(-count // size)
        if width >= n_groups:
            everything = np.broadcast_to(np.arange(count), (len(queries), count))
            return everything, np.full(len(queries), np.inf)
        points = self._double if precise else self._single
        pulls = np.vstack([-2 * queries.T, np.ones(len(queries))]).astype(points.dtype)
        step = max(TILE_CELLS // (len(queries) * size), 1)
        tile = np.empty((step * size, len(queries)), points.dtype)
        least = np.empty((n_groups + step, len(queries)), points.dtype)
        for group in range(0, n_groups, step):
            part = points[group * size : (group + step) * size]
            np.matmul(part, pulls, out=tile[: len(part)])
            tile[len(part) :] = np.inf
            tile.reshape(step, size, -1).min(axis=1, out=least[group : group + step])
        least = np.ascontiguousarray(least[:n_groups].T)
        groups = np.argpartition(least, width, axis=1)[:, : width + 1]
        lengths = np.vecdot(queries, queries) * (1 - self._margin(points.dtype.type))
        underflow = dimension * float(np.finfo(points.dtype).tiny)
        floor = least[np.arange(len(queries)), groups[:, -1]] + lengths - underflow
        indices = groups[:, :-1, None] * size + np.arange(size)
        return indices.reshape(len(queries), -1), floor
