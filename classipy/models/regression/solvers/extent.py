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


def _middles(ordered: Floats) -> Floats:
    """The lower medians down the second axis, which is sorted with any NaN last."""
    places = (np.isfinite(ordered).sum(axis=1, keepdims=True) - 1) // 2
    return np.take_along_axis(ordered, places, axis=1)[:, 0]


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
    def _values(self) -> Floats:
        """Each column in order, twice: as it is, and with each value once and then NaN."""
        values = np.sort([self.x, self.x], axis=1)
        values[1, 1:][values[0, 1:] == values[0, :-1]] = np.nan
        return np.sort(values, axis=1)

    @cached_property
    def medians(self) -> Floats:
        """Of the distinct values, in a column where one far code fills most of the rows."""
        plain, distinct = centres = _middles(self._values)
        gaps = self._gaps(centres[:, None])
        return np.where(gaps[0] > FAR_REACH * gaps[1], distinct, plain)

    def _gaps(self, centres: Floats) -> Floats:
        # A column that is nearly all one value may show no other, and is taken to be in units.
        unit = np.minimum(self.farthest(centres), 1)
        gaps = np.concatenate([np.abs(self._values - centres), unit], axis=1)
        gaps[gaps <= 1e-13 * np.maximum(np.abs(centres), unit)] = np.nan
        typical = _middles(np.sort(gaps, axis=1))
        return np.fmax(typical, np.maximum(1e-9 * np.abs(centres[:, 0]), 1e-300))

    def farthest(self, centre: Floats) -> Floats:
        return np.maximum(self.high - centre, centre - self.low)

    def typical_gaps(self, centre: Floats) -> Floats:
        """The median distance from `centre`, among values that differ by more than rounding."""
        return self._gaps(np.array([[centre], [centre]])).min(axis=0)

    @cached_property
    def reach(self) -> float:
        """How many typical gaps lie between the farthest value and its column's median."""
        ratios = self.farthest(self.medians) / self.typical_gaps(self.medians)
        for j in np.flatnonzero(ratios > FAR_REACH).tolist():
            if self._has_structural_zeros(j):
                values = np.r_[self.x[:, j], self.low[j], self.high[j]]
                ratios[j] = Extent.of(np.unique(values[values != 0])[:, None]).reach
        return float(ratios.max(initial=1))

    def _has_structural_zeros(self, j: int) -> bool:
        """Whether indicators say where a column is zero, as for a year within a factor's level.

        Such zeros have their own intercept, so however far they lie they hold no slope back.
        """
        present = self.x[:, j] != 0
        binary = ((self.x == 0) | (self.x == 1)).all(axis=0)
        indicators = np.column_stack([np.ones(len(present)), self.x[:, binary]])
        fitted = indicators @ np.linalg.lstsq(indicators, present)[0]
        return bool(0 < present.mean() < 1 and np.allclose(fitted, present))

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
    return statistic(replace(block, matrix=np.clip(block.x, low, high)))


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
