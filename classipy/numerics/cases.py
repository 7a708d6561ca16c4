"""The outcomes of some rows as cells, so that counts are judged without being written out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classipy.numerics.arrays import Bools, Floats, Ints


def count_cases(codes: Ints, counts: Floats | None, n_codes: int) -> Ints:
    """The number of cases with each code. Without `counts`, each entry is one case."""
    totals = np.bincount(codes, counts, n_codes)
    return totals if counts is None else totals.round().astype(np.int64)


@dataclass(frozen=True, eq=False)
class Cases:
    """Cells in row order: one for an ordinary row, and one for each class that a grouped row has.

    >>> cases = Cases.of_shares(np.array([0.25, 1.0]), np.array([4.0, 2.0]), are_counts=True)
    >>> cases.rows.tolist(), cases.y.tolist(), cases.weights.tolist()
    ([0, 0, 1], [0, 1, 1], [3.0, 1.0, 2.0])
    """

    y: NDArray[Any]
    """Each cell's class code, with -1 if it is not known; or its numeric response."""
    given_weights: Floats | None = None
    """None if each cell is one case."""
    given_rows: Ints | None = None
    """None if each row is one cell."""
    are_counts: bool = True
    """Whether the weights are whole numbers of cases, which tests and intervals need."""

    @classmethod
    def of(cls, y: NDArray[Any], weights: Floats | None, are_counts: bool) -> "Cases":
        """From rows with one outcome each."""
        if weights is None:
            return cls(y)
        return cls(y, weights.round() if are_counts else weights, None, are_counts).with_weight()

    @classmethod
    def of_shares(cls, share: Floats, weights: Floats, are_counts: bool) -> "Cases":
        """From the event's share of each row's weight. A missing share is one unknown cell."""
        unknown = np.isnan(share)
        events = np.where(unknown, 0, share) * weights
        if are_counts:
            events, weights = events.round(), weights.round()
        y = np.column_stack([-1 * unknown, np.ones(len(share), np.intp)])
        return cls.of_counts(y, np.column_stack([weights - events, events]), are_counts)

    @classmethod
    def of_counts(cls, y: Ints, counts: Floats, are_counts: bool) -> "Cases":
        """From a table with several cells in each row, and the class of each cell."""
        rows = np.arange(len(counts)).repeat(counts.shape[1])
        cells = (counts.round() if are_counts else counts).ravel()
        return cls(np.broadcast_to(y, counts.shape).ravel(), cells, rows, are_counts).with_weight()

    @classmethod
    def joined(cls, parts: Sequence["Cases"], starts: Ints) -> "Cases":
        """The cells of several runs of rows, given the number of each run's first row."""
        y = np.concatenate([part.y for part in parts])
        if all(part.given_weights is None and part.given_rows is None for part in parts):
            return cls(y)
        weights = np.concatenate([part.weights for part in parts])
        rows = [part.rows + start for part, start in zip(parts, starts, strict=True)]
        return cls(y, weights, np.concatenate(rows), all(part.are_counts for part in parts))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def rows(self) -> Ints:
        """Each cell's row."""
        return np.arange(len(self)) if self.given_rows is None else self.given_rows

    @property
    def weights(self) -> Floats:
        """Each cell's weight, which is positive."""
        return np.ones(len(self)) if self.given_weights is None else self.given_weights

    @property
    def size(self) -> int:
        """The number of cases; or of rows, if the weights are not counts."""
        if self.given_weights is not None and self.are_counts:
            return int(self.given_weights.sum())
        return self.n_rows

    @property
    def n_rows(self) -> int:
        """The number of rows that have a cell."""
        rows = self.given_rows
        return len(self) if rows is None else int(np.count_nonzero(np.diff(rows, prepend=-1)))

    def by_cell(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """A value for each cell, from a value for each row."""
        return by_row if self.given_rows is None else by_row[self.given_rows]

    def where(self, kept: Bools) -> "Cases":
        """Some of the cells. Their rows keep their numbers."""
        if kept.all():
            return self
        weights = None if self.given_weights is None else self.given_weights[kept]
        rows = np.flatnonzero(kept) if self.given_rows is None else self.given_rows[kept]
        return Cases(self.y[kept], weights, rows, self.are_counts)

    def with_weight(self) -> "Cases":
        """The cells whose weight is not zero."""
        return self.where(self.weights > 0)
