"""Sorted values with counts, which give the order statistics of the cases written out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SortedCases:
    """
    >>> cases = SortedCases.of(np.array([5.0, 1.0]), np.array([1.0, 3.0]))
    >>> cases.size, cases.at(np.arange(4)).tolist()
    (4, [1.0, 1.0, 1.0, 5.0])
    """

    values: Floats
    counts: Floats | None = None
    """None is one case for each value."""

    @classmethod
    def of(cls, values: Floats, counts: Floats | None) -> Self:
        if counts is None:
            return cls(np.sort(values))
        order = np.argsort(values)
        return cls(values[order], counts[order].round())

    @cached_property
    def _ends(self) -> Ints:
        """The number of cases up to and including each value."""
        if self.counts is None:
            return np.arange(1, len(self.values) + 1)
        return self.counts.cumsum().astype(np.int64)

    @property
    def size(self) -> int:
        return len(self.values) if self.counts is None else int(self._ends[-1])

    def at(self, ranks: Ints | int) -> Floats:
        """The values of the cases with some ranks, counted from 0."""
        return self.values[
            ranks if self.counts is None else self._ends.searchsorted(ranks, "right")
        ]

    def ranks(self, places: Ints | slice) -> Ints:
        """The rank of one case of the value in each of some places."""
        return self._ends[places] - 1

    def distinct(self) -> tuple[Floats, Floats]:
        """Each value once, and its number of cases."""
        last = np.flatnonzero(np.r_[np.diff(self.values) > 0, True])
        ends = last + 1 if self.counts is None else self._ends[last]
        return self.values[last], np.diff(ends, prepend=0).astype(float)

    def interquartile_range(self, without: Ints | None = None) -> Floats:
        """R's `IQR` of the cases; or of them `without` each of some ranks in turn."""
        count = self.size - (without is not None)
        skipped = count if without is None else without

        def quantile(share: float) -> Floats:
            whole, fraction = divmod((count - 1) * share, 1)
            below, above = (self.at(i + (i >= skipped)) for i in (int(whole), int(whole) + 1))
            return below + (above - below) * fraction

        return quantile(0.75) - quantile(0.25)
