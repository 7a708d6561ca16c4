"""The votes of the k nearest rows, and of all that tie with the last of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.models.nonparametric.solvers.neighbour_search import Nearest, NeighbourSearch
from classipy.numerics.arrays import Bools, Floats, Ints, take_rows
from classipy.numerics.blocks import for_each, in_threads, row_blocks
from classipy.numerics.sample import Sample

# As in class::knn, squared distances this close to the k-th, relatively, tie with it.
TIE = 1e-4
# With one neighbour class::knn looks for equal distances only, so just rounding is forgiven.
TIE_FOR_ONE = 1e-9
# Beyond this many times the data's widest range, a row is far. Its distances to all points then
# share one large part, which must not count towards a tie.
FAR = 100
# With slack over this share of the voters' reach, a wider search must also be more precise.
BLURRED = 0.01


def _tie(k: int) -> float:
    return 1 + (TIE_FOR_ONE if k == 1 else TIE)


def _rows_of(x: Floats, rows: Ints) -> Floats:
    """A run of rows needs no copy."""
    return x[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else x[rows]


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
        some = x[:: max(len(x) // 255, 1)]
        centre, low, high = np.empty((3, x.shape[1]))

        def survey(part: slice) -> None:
            centre[part] = np.sort(some[:, part], axis=0)[len(some) // 2]
            low[part] = x[:, part].min(axis=0) - centre[part]
            high[part] = x[:, part].max(axis=0) - centre[part]

        for_each(survey, row_blocks(x.shape[1], len(x), min_rows=1))
        extent = (np.maximum(high, -low) * factors).max()
        factors = np.ldexp(factors, -np.frexp(extent)[1])
        voters = sample.y[kept], np.bincount(voter_of_row), voter_of_row, sample.n_classes
        return cls(low * factors, high * factors, NeighbourSearch(x, centre, factors), *voters)

    def votes(self, x: Floats, ks: Sequence[int]) -> Floats:
        """The votes for each row under each k: k by rows by classes."""
        return self._poll(x, ks, 0, None)

    def _queries(self, x: Floats) -> tuple[Floats, Bools]:
        """Rows as points, and which of them are far."""
        with np.errstate(over="ignore"):
            queries = self.search.place(x)
        reach = FAR * (self.high - self.low).max()
        if -reach < queries.min() and queries.max() < reach:  # the box holds the origin
            return queries, np.zeros(len(x), dtype=bool)
        queries = queries.clip(-1e300, 1e300)
        return queries, ((queries < self.low - reach) | (queries > self.high + reach)).any(axis=1)

    def _from_afar(self, query: Floats) -> Nearest:
        """Every point, by its squared distance less the query's squared distance to the box."""
        edge = query.clip(self.low, self.high)
        gaps = edge - self.search.points
        excess = np.vecdot(gaps, gaps + 2 * (query - edge))
        order = np.argsort(excess)[None]
        return Nearest(excess[order], order, np.array([np.inf]), np.zeros(1))

    def left_out_votes(self, k: int, weights: Floats | None) -> Floats:
        """The votes for each training row from the others: rows by classes.

        `weights` multiply each row's squared differences, column by column.
        """
        if weights is not None:
            by_row, weights = weights, np.empty(self.search.x.shape)
            weights[self.voter_of_row] = by_row
        (votes,) = self._poll(self.search.x, [k], 1, weights)
        votes[np.arange(len(votes)), self.classes] -= 1
        return votes[self.voter_of_row]

    def _poll(self, x: Floats, ks: Sequence[int], own: int, weights: Floats | None) -> Floats:
        """Search ever more widely, until no point that was not found could tie.

        `own` is 1 if each row is itself a point, which then does not count towards k.
        """
        search, count = self.search, len(self.copies)
        votes = np.empty((len(ks), len(x), self.n_classes))
        width, precise = search.first_width(max(ks) + own), False

        def unsettled(rows: Ints) -> tuple[Ints, int]:
            """The rows that need a wider search, and how many of them rounding has blurred."""
            queries, far = self._queries(_rows_of(x, rows))
            if far.any():
                for row, query in zip(rows[far], queries[far], strict=True):
                    votes[:, [row]], _ = self._count(self._from_afar(query), ks, own)
                rows, queries = rows[~far], queries[~far]
                if not len(rows):
                    return rows, 0
            rough = search.nearest(queries, width, precise=precise)
            found = self._sharpen(
                rough, queries, ks, own, None if weights is None else weights[rows]
            )
            votes[:, rows], reach = self._count(found, ks, own)
            again = (found.floor <= reach) & (width < count)
            return rows[again], int((again & (rough.slack > BLURRED * reach)).sum())

        pending = np.arange(len(x))
        if search.uses_tree(width) and len(x) >= 1000:
            from scipy.spatial import KDTree

            # In this order, one query after another visits the same parts of the tree.
            queries = self._queries(x)[0]
            pending = KDTree(queries, 32, compact_nodes=False, balanced_tree=False).indices
        while len(pending):
            search.prepare(width, precise=precise)
            size = search.batch_size(width, len(pending))
            batches = np.array_split(pending, -(-len(pending) // size))
            left, blurred = zip(*in_threads(unsettled, batches), strict=True)
            pending, width = np.concatenate(left), min(4 * width, count)
            precise |= 2 * sum(blurred) > len(pending)
        return votes

    def _kth(self, found: Nearest, ks: Sequence[int], own: int) -> Floats:
        """The squared distance to each k-th neighbour: k by queries."""
        ranks, rows = np.cumsum(self.copies[found.indices], axis=1), np.arange(len(found.squares))
        return np.array([found.squares[rows, np.argmax(ranks >= k + own, axis=1)] for k in ks])

    def _sharpen(
        self, found: Nearest, queries: Floats, ks: Sequence[int], own: int, weights: Floats | None
    ) -> Nearest:
        """Put exact distances wherever the slack leaves a vote in doubt."""
        if weights is not None:
            found = found.weighted(weights)
        if not found.slack.any():
            return found
        squares, slack = found.squares, found.slack[:, None]
        in_doubt = np.zeros(squares.shape, dtype=bool)
        lasts = self._kth(found, ks, own)
        for k, last in zip(ks, lasts[..., None], strict=True):
            reach = (last + slack) * _tie(k)
            rivals = (squares + slack >= last) & (squares <= reach)
            in_doubt |= rivals & (rivals.sum(axis=1) + (found.floor <= reach[:, 0]) > 1)[:, None]
        in_doubt[found.floor <= lasts.max(axis=0)] = False  # these need a wider search anyway
        if not in_doubt.any():
            return found
        rows, squares = in_doubt.nonzero()[0], squares.copy()
        squares[in_doubt] = self.search.squares(queries, rows, found.indices[in_doubt], weights)
        order = np.arange(len(squares))[:, None], np.argsort(squares, axis=1)
        return found._replace(squares=squares[order], indices=found.indices[order])

    def _count(self, found: Nearest, ks: Sequence[int], own: int) -> tuple[Floats, Floats]:
        """The votes among the points found, and the squared distance that the voters reach."""
        n_rows, copies = len(found.squares), self.copies[found.indices]
        cells = np.arange(n_rows)[:, None] * self.n_classes + self.classes[found.indices]
        reaches = self._kth(found, ks, own) * [[_tie(k)] for k in ks]
        votes = np.empty((len(ks), n_rows * self.n_classes))
        for reach, out in zip(reaches, votes, strict=True):
            voting = copies * (found.squares <= reach[:, None])
            out[:] = np.bincount(cells.ravel(), voting.ravel(), len(out))
        return votes.reshape(len(ks), n_rows, self.n_classes), reaches.max(axis=0)
