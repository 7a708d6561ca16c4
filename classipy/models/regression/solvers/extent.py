"""Where most of each column's values lie, and how far the rest reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix, Ranges, column_ranges
from classipy.numerics.sample import Layout, Sample, Source, Statistic

GLIMPSED_ROWS = 256
LONGEST_STRIDE = 16
"""In longer data, a stride that met a cycle such as the months would cost much time."""
NO_SPREAD = 1e-300
"""The typical gap of a column of zeros."""
FAR_REACH = 1000
"""Values within this many typical gaps of their median trouble no solver."""


def scattered_rows(n_rows: int, share: float) -> Ints:
    """A random row from each stretch. The stream is fixed, so a fit is the same on every run."""
    count = int(n_rows * share) + 1
    rows = ((np.arange(count) + np.random.default_rng(0).random(count)) / share).astype(np.intp)
    return rows[(rows < n_rows) & (np.diff(rows, prepend=-1) > 0)]


def _evenly_spaced(x: Floats, count: int) -> Floats:
    return x if len(x) <= count else x[(2 * np.arange(count) + 1) * len(x) // (2 * count or 1)]


@dataclass(frozen=True, eq=False)
class Glimpse:
    """Some rows from all over the data, and each column's extremes. No estimate keeps one."""

    x: Floats
    low: Floats
    high: Floats
    is_coded: Bools
    n_rows: int

    @classmethod
    def of(cls, matrix: DesignMatrix, ranges: Ranges | None = None) -> "Glimpse":
        none = np.zeros(matrix.shape[1], dtype=bool)
        is_coded = matrix.is_coded if isinstance(matrix, CodedMatrix) else none
        if (stride := len(matrix) // GLIMPSED_ROWS + 1) > LONGEST_STRIDE:
            x = matrix[scattered_rows(len(matrix), 1 / stride)]
        else:
            x = matrix[::stride].copy()
        return cls(x, *(ranges or column_ranges(matrix)), is_coded, len(matrix))

    @classmethod
    def of_offsets(cls, block: Sample) -> "Glimpse":
        assert block.offset is not None
        return cls.of(block.offset[:, None])

    def __add__(self, other: "Glimpse") -> "Glimpse":
        n_rows = self.n_rows + other.n_rows
        count = round(GLIMPSED_ROWS * self.n_rows / max(n_rows, 1))
        x = np.vstack(
            [_evenly_spaced(self.x, count), _evenly_spaced(other.x, GLIMPSED_ROWS - count)]
        )
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Glimpse(x, low, high, self.is_coded | other.is_coded, n_rows)

    def farthest(self, centre: Floats) -> Floats:
        return np.maximum(self.high - centre, centre - self.low)


def _lower_medians(ordered: Floats) -> Floats:
    """Of columns that are sorted, with any NaN last."""
    return ordered[(np.isfinite(ordered).sum(axis=0) - 1) // 2, np.arange(ordered.shape[1])]


def _typical_gaps(glimpse: Glimpse, values: Floats, centre: Floats) -> Floats:
    """The median distance from `centre`, among values that differ from it by more than rounding."""
    # A column that is nearly all one value may show no other, and is taken to be in units.
    unit = np.minimum(glimpse.farthest(centre), 1)
    gaps = np.vstack([np.abs(values - centre), unit])
    gaps[gaps <= 1e-13 * np.maximum(np.abs(centre), unit)] = np.nan
    least = np.maximum(1e-9 * np.abs(centre), NO_SPREAD)
    return np.fmax(_lower_medians(np.sort(gaps, axis=0)), least)


def _has_structural_zeros(x: Floats, j: int) -> bool:
    """Whether indicators say where a column is zero, as for a year within a factor's level.

    Such zeros have their own intercept, so however far they lie they hold no slope back.
    """
    present = x[:, j] != 0
    if present.all() or not present.any():
        return False
    indicators = np.column_stack([np.ones(len(x)), x[:, ((x == 0) | (x == 1)).all(axis=0)]])
    return np.allclose(indicators @ np.linalg.lstsq(indicators, present)[0], present)


@dataclass(frozen=True, eq=False)
class Extent:
    """Each column's middle and spread, by medians, which a far value cannot move."""

    medians: Floats
    gaps: Floats
    """The typical distance of a value from its column's median."""
    centre: Floats
    """What the solvers subtract: the median, but zero with no intercept or for a coded column."""
    scale: Floats
    """The typical distance from `centre`."""
    reaches: Floats
    """How many typical gaps lie between each column's farthest value and its median."""

    @classmethod
    def of(cls, glimpse: Glimpse, intercept: bool = True) -> "Extent":
        values = np.sort(glimpse.x, axis=0)
        distinct = values.copy()
        distinct[1:][values[1:] == values[:-1]] = np.nan
        distinct.sort(axis=0)

        def typical_gaps(centre: Floats) -> Floats:
            return np.minimum(*(_typical_gaps(glimpse, v, centre) for v in (values, distinct)))

        # Where one far code fills most of the rows, the distinct values give the better median.
        plain, by_value = _lower_medians(values), _lower_medians(distinct)
        plain_gaps = _typical_gaps(glimpse, values, plain)
        mostly_far = plain_gaps > FAR_REACH * _typical_gaps(glimpse, distinct, by_value)
        medians = np.where(mostly_far, by_value, plain)
        gaps = typical_gaps(medians)
        ratios = glimpse.farthest(medians) / gaps
        for j in np.flatnonzero(ratios > FAR_REACH).tolist():
            if _has_structural_zeros(glimpse.x, j):
                column = np.r_[glimpse.x[:, j], glimpse.low[j], glimpse.high[j]]
                ratios[j] = cls.of(Glimpse.of(np.unique(column[column != 0])[:, None])).reach
        centre = medians * (intercept & ~glimpse.is_coded)
        scale = gaps if (centre == medians).all() else typical_gaps(centre)
        # A saved fit holds the centre, so a value that only one row has is rounded.
        unit = 2.0 ** (np.frexp(gaps)[1] - 10)
        centre = np.where(
            (values == centre).sum(axis=0) == 1, (centre / unit).round() * unit, centre
        )
        return cls(medians, gaps, centre, scale, ratios)

    @property
    def reach(self) -> float:
        return float(self.reaches.max(initial=1))

    @property
    def has_far_values(self) -> bool:
        return self.reach > FAR_REACH


@dataclass(frozen=True, eq=False)
class Clipped:
    """Rows with every value brought to within `limit` typical gaps of its column's median."""

    source: Source
    extent: Extent
    limit: float

    @property
    def layout(self) -> Layout:
        return self.source.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        medians, widths = self.extent.medians, self.limit * self.extent.gaps
        low, high = medians - widths, medians + widths
        return self.source.total(lambda b: statistic(replace(b, matrix=np.clip(b.x, low, high))))
