"""Where most of each column's values lie, and how far the rest reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Layout, Sample, Source, Statistic

GLIMPSED_ROWS = 256
FAR_REACH = 1000
"""Values within this many typical gaps of their median trouble no solver."""


def _thinned(x: Floats) -> Floats:
    return x[:: len(x) // GLIMPSED_ROWS + 1]


@dataclass(frozen=True, eq=False)
class Extent:
    """Some rows from all over the data, and each column's extremes."""

    x: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, x: Floats) -> "Extent":
        return cls(_thinned(x).copy(), x.min(0, initial=np.inf), x.max(0, initial=-np.inf))

    def __add__(self, other: "Extent") -> "Extent":
        x = _thinned(np.vstack([self.x, other.x]))
        return Extent(x, np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    @cached_property
    def medians(self) -> Floats:
        return np.sort(self.x, axis=0)[len(self.x) // 2]

    def farthest(self, centre: Floats) -> Floats:
        return np.maximum(self.high - centre, centre - self.low)

    def typical_gaps(self, centre: Floats) -> Floats:
        """The median distance from `centre`, among values that differ by more than rounding."""
        # A column that is nearly all one value may show no other, and is taken to be in units.
        unit = np.minimum(self.farthest(centre), 1)
        gaps = np.sort(np.vstack([np.abs(self.x - centre), unit]), axis=0)
        n_ties = (gaps <= 1e-13 * np.maximum(np.abs(centre), unit)).sum(axis=0)
        typical = gaps[(n_ties + len(gaps) - 1) // 2, np.arange(len(centre))]
        return np.maximum(np.maximum(typical, 1e-9 * np.abs(centre)), 1e-300)

    @cached_property
    def reach(self) -> float:
        """How many typical gaps lie between the farthest value and its column's median."""
        ratios = self.farthest(self.medians) / self.typical_gaps(self.medians)
        return float(ratios.max(initial=1))

    @property
    def has_far_values(self) -> bool:
        return self.reach > FAR_REACH

    def clipped(self, source: Source, limit: float) -> Source:
        """The rows, with every value brought to within `limit` typical gaps of its median."""
        widths = limit * self.typical_gaps(self.medians)
        return _Clipped(source, self.medians - widths, self.medians + widths)


def _of_clipped(
    block: Sample, statistic: Callable[[Sample], Statistic], low: Floats, high: Floats
) -> Statistic:
    return statistic(replace(block, x=np.clip(block.x, low, high)))


@dataclass(frozen=True, eq=False)
class _Clipped:
    source: Source
    low: Floats
    high: Floats

    @property
    def layout(self) -> Layout:
        return self.source.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        work = partial(_of_clipped, statistic=statistic, low=self.low, high=self.high)
        return self.source.total(work)
