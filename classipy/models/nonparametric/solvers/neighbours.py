"""The votes of the k nearest rows, and of all that tie with the last of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.models.nonparametric.solvers.neighbour_search import Nearest, NeighbourSearch
from classipy.numerics.arrays import Floats, Ints, take_rows
from classipy.numerics.blocks import in_threads
from classipy.numerics.sample import Sample

# As in class::knn, squared distances this close to the k-th, relatively, tie with it.
TIE = 1e-4
# With one neighbour class::knn looks for equal distances only, so just rounding is forgiven.
TIE_FOR_ONE = 1e-9
# Beyond this many times the data's widest range, a row is far. Its distances to all points then
# share one large part, which must not count towards a tie.
FAR = 100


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


def far_from_the_rest(x: Floats, *, scaled: bool) -> Ints:
    """The rows that may be far from the others, were they left out."""
    low, high = np.partition(x, [1, len(x) - 2], axis=0)[[1, -2]]
    reach = FAR * (high - low if scaled else (high - low).max())
    return np.flatnonzero(((x < low - reach) | (x > high + reach)).any(axis=1))


@dataclass(frozen=True, eq=False)
class Voters:
    """The training rows, with equal rows merged, so that many ties do not widen the search."""

    low: Floats
    high: Floats
    """The corners of the box that holds the points."""
    centre: Floats
    factors: Floats
    search: NeighbourSearch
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
        low, high = x.min(axis=0) - centre, x.max(axis=0) - centre
        extent = (np.maximum(high, -low) * factors).max()
        factors = np.ldexp(factors, -np.frexp(extent)[1])
        points = np.subtract(x, centre, order="C")
        points *= factors
        voters = sample.y[kept], np.bincount(voter_of_row), voter_of_row, sample.n_classes
        return cls(low * factors, high * factors, centre, factors, NeighbourSearch(points), *voters)

    def votes(self, x: Floats, ks: Sequence[int]) -> Floats:
        """The votes for each row under each k: k by rows by classes."""
        with np.errstate(over="ignore"):
            queries = ((x - self.centre) * self.factors).clip(-1e300, 1e300)
        reach = FAR * (self.high - self.low).max()
        far = ((queries < self.low - reach) | (queries > self.high + reach)).any(axis=1)
        votes = np.empty((len(ks), len(x), self.n_classes))
        votes[:, ~far] = self._poll(np.ascontiguousarray(queries[~far]), ks, 0, None)
        for row in np.flatnonzero(far):
            votes[:, [row]], _ = self._count(self._from_afar(queries[row]), ks, 0)
        return votes

    def _from_afar(self, query: Floats) -> Nearest:
        """Every point, by its squared distance less the query's squared distance to the box."""
        edge = query.clip(self.low, self.high)
        gaps = edge - self.search.points
        excess = np.vecdot(gaps, gaps + 2 * (query - edge))
        order = np.argsort(excess)[None]
        return Nearest(excess[order], order, np.array([np.inf]))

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
        """Search ever more widely, until no point that was not found could tie.

        `own` is 1 if each query is itself a point, which then does not count towards k.
        """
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

        pending = np.arange(len(queries))
        if search.uses_tree(width) and len(queries) >= 1000:
            from scipy.spatial import KDTree

            # In this order, one query after another visits the same parts of the tree.
            pending = KDTree(queries, 32, compact_nodes=False, balanced_tree=False).indices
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
