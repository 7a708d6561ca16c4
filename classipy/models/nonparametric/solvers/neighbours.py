"""The votes of the k nearest rows, and of all that tie with the last of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.models.nonparametric.solvers.neighbour_search import Nearest, Search
from classipy.numerics.arrays import Floats, Ints, take_rows
from classipy.numerics.blocks import for_each, in_threads, row_blocks
from classipy.numerics.sample import Sample

# As in class::knn, squared distances this close to the k-th, relatively, tie with it.
TIE = 1e-4
# With one neighbour class::knn looks for equal distances only, so just rounding is forgiven.
TIE_FOR_ONE = 1e-9
# From this many times the data's extent, every row ties; products with it stay finite.
FAR = 1e15


def _distinct(sample: Sample) -> tuple[Ints, Ints]:
    """One position for each set of equal rows of one class, and which set each row is in.

    A hash brings equal rows together. If two hashes collide, a set is only split in parts.
    """
    every_row = np.arange(len(sample))
    if np.diff(np.sort(sample.x[:, 0])).all():
        return every_row, every_row
    hashes = sample.y.astype(np.uint64)
    for column in sample.x.T:
        hashes ^= column.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    if np.diff(np.sort(hashes)).all():
        return every_row, every_row
    order = np.argsort(hashes)
    opens = np.r_[True, np.diff(sample.y[order]) != 0]
    for column in sample.x.T:
        opens[1:] |= np.diff(column[order]) != 0
    sets = np.empty(len(order), dtype=np.intp)
    sets[order] = np.cumsum(opens) - 1
    return order[opens], sets


@dataclass(frozen=True, eq=False)
class Voters:
    """The training rows, with copies merged so that heavy ties cost nothing."""

    centre: Floats
    factors: Floats
    search: Search
    classes: Ints
    copies: Ints
    voter_of_row: Ints
    n_classes: int

    @classmethod
    def of(cls, sample: Sample, factors: Floats) -> Self:
        """Index a sample whose columns count `factors` times each in a distance."""
        kept, voter_of_row = _distinct(sample)
        x = sample.x if kept is voter_of_row else take_rows(sample.x, kept)
        # A middle value of the data: subtracting it is exact under a large offset.
        some = np.sort(x[:: max(len(x) // 255, 1)], axis=0)
        centre = some[len(some) // 2]
        extent = (np.maximum(x.max(axis=0) - centre, centre - x.min(axis=0)) * factors).max()
        factors = np.ldexp(factors, -np.frexp(extent)[1])
        points = np.empty(x.shape)

        def fill(rows: slice) -> None:
            points[rows] = x[rows]
            points[rows] -= centre
            points[rows] *= factors

        for_each(fill, row_blocks(*x.shape))
        copies = np.bincount(voter_of_row)
        classes = sample.y[kept]
        return cls(centre, factors, Search(points), classes, copies, voter_of_row, sample.n_classes)

    def votes(self, x: Floats, ks: Sequence[int]) -> Floats:
        """The votes for each row under each k: k by rows by classes."""
        with np.errstate(over="ignore"):
            queries = np.subtract(x, self.centre, order="C") * self.factors
        return self._poll(queries.clip(-FAR, FAR, out=queries), ks, 0, None)

    def left_out_votes(self, k: int, weights: Floats | None) -> Floats:
        """The votes for each training row from the others: rows by classes.

        `weights` multiply each row's squared differences, column by column.
        """
        if weights is not None:
            by_row, weights = weights, np.empty(self.search.points.shape)
            weights[self.voter_of_row] = by_row
        (votes,) = self._poll(self.search.points, [k], 1, weights)
        votes[np.arange(len(votes)), self.classes] -= 1
        return votes[self.voter_of_row]

    def _poll(self, queries: Floats, ks: Sequence[int], own: int, weights: Floats | None) -> Floats:
        """Search ever more widely, until no point that was not found could tie."""
        search, count = self.search, len(self.copies)
        votes = np.empty((len(ks), len(queries), self.n_classes))
        width = first_width = search.first_width(max(ks) + own)

        def unsettled(rows: Ints) -> Ints:
            found = search.nearest(queries[rows], width, precise=width > first_width)
            if weights is not None:
                squares = search.squares(queries[rows], found.indices, weights[rows])
                floor = found.floor * weights[rows].min(axis=1)
                found = Nearest.among(squares, found.indices, floor, width)
            votes[:, rows], reach = self._count(found, ks, own)
            return rows[(found.floor <= reach) & (width < count)]

        pending = _neighbours_together(queries) if search.uses_tree(width) else None
        if pending is None:
            pending = np.arange(len(queries))
        search.prepare(width)
        while len(pending):
            size = search.batch_size(width, len(pending))
            batches = np.array_split(pending, -(-len(pending) // size))
            pending = np.concatenate(list(in_threads(unsettled, batches)))
            width = min(4 * width, count)
        return votes

    def _count(self, found: Nearest, ks: Sequence[int], own: int) -> tuple[Floats, Floats]:
        """The votes among the points found, and the squared distance that the voters reach."""
        rows = np.arange(len(found.squares))
        copies = self.copies[found.indices]
        ranks = np.cumsum(copies, axis=1)
        cells = rows[:, None] * self.n_classes + self.classes[found.indices]
        votes, reach = np.empty((len(ks), len(rows) * self.n_classes)), np.zeros(len(rows))
        for k, out in zip(ks, votes, strict=True):
            last = found.squares[rows, np.argmax(ranks >= k + own, axis=1)]
            last *= 1 + (TIE_FOR_ONE if k == 1 else TIE)
            voting = copies * (found.squares <= last[:, None])
            out[:] = np.bincount(cells.ravel(), voting.ravel(), len(out))
            np.maximum(reach, last, out=reach)
        return votes.reshape(len(ks), len(rows), self.n_classes), reach


def _neighbours_together(queries: Floats) -> Ints | None:
    """An order in which one query after another visits the same parts of a tree."""
    if len(queries) < 1000:
        return None
    from scipy.spatial import KDTree

    return np.asarray(KDTree(queries, 32, compact_nodes=False, balanced_tree=False).indices)
