"""One predictor's distribution in each class: a mass function, a histogram or kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from classipy.numerics.arrays import Floats, Ints, quartiles
from classipy.numerics.line_kernel import LineKernel, rule_of_thumb
from classipy.numerics.sample import Sample

# klaR's stand-in for a probability of zero.
EMPTY_CELL = 0.001
# A value on a break belongs to the bin below, however its last digits were rounded.
ON_A_BREAK = 1e-5


def cell_counts(cells: Ints, n_cells: int, sample: Sample) -> Ints:
    """Classes by cells."""
    counts = np.bincount(cells * sample.n_classes + sample.y, minlength=n_cells * sample.n_classes)
    return counts.reshape(n_cells, sample.n_classes).T


def level_counts(block: Sample) -> Ints:
    """Classes by the levels of every factor, side by side."""
    factors = sorted(block.layout.factor_levels.items())
    return np.hstack(
        [cell_counts(block.x[:, j].astype(np.intp), len(levels), block) for j, levels in factors]
    )


def _log_shares(shares: Floats, sizes: Ints) -> Floats:
    """Logs, with a stand-in for zero that stays below the share of a single row."""
    stand_in = np.where(sizes * EMPTY_CELL < 1, EMPTY_CELL, 0.5 / np.maximum(sizes, 1))
    return np.log(np.where(shares > 0, shares, stand_in))


@dataclass(frozen=True, eq=False)
class MassFunction:
    counts: Ints
    """Classes by cells."""
    laplace: float
    n_cells: float
    """How many cells share the Laplace correction."""

    def _shares(self, counts: Ints, sizes: Ints) -> Floats:
        return (counts + self.laplace) / (sizes + self.laplace * self.n_cells)

    @property
    def shares(self) -> Floats:
        return self._shares(self.counts, self.counts.sum(axis=1, keepdims=True))

    @cached_property
    def _logs(self) -> Floats:
        return _log_shares(self.shares, self.counts.sum(axis=1, keepdims=True))

    def log_densities(self, column: Floats | Ints) -> Floats:
        """Classes by rows."""
        return self._logs.take(column.astype(np.intp), axis=1)

    def left_out(self, column: Floats, y: Ints) -> Floats:
        """Each training row's log probability in its own class, were the row not counted."""
        sizes = np.maximum(self.counts.sum(axis=1, keepdims=True) - 1, 1)
        return _log_shares(self._shares(self.counts - 1, sizes), sizes)[y, column.astype(np.intp)]


def _bins(column: Floats, origin: float, width: float) -> Floats:
    """Bins count from one, and are closed on the right; the first also holds the origin."""
    places = (column - origin) / width
    return np.where(np.abs(places) <= ON_A_BREAK, 1, np.ceil(places - ON_A_BREAK))


@dataclass(frozen=True, eq=False)
class Histogram:
    """Equal bins that the classes share. Only those with rows are kept, so outliers are free."""

    origin: float
    width: float
    bins: Floats
    mass: MassFunction
    """Over `bins`, and one last cell that stands for any other bin."""

    @classmethod
    def of(cls, column: Floats, sample: Sample, laplace: float) -> Self:
        """Span the column with Sturges' number of bins, or Freedman and Diaconis' if more."""
        least, lower, _, upper, greatest = quartiles(column)
        span, n_bins = greatest - least, np.log2(len(column)) + 1
        if upper > lower:
            n_bins = max(n_bins, span / (upper - lower) / 2 * len(column) ** (1 / 3))
        n_bins = np.ceil(n_bins - ON_A_BREAK)
        bins, cells = np.unique(_bins(column, least, span / n_bins), return_inverse=True)
        mass = MassFunction(cell_counts(cells, len(bins) + 1, sample), laplace, len(bins))
        return cls(least, span / n_bins, bins, mass)

    def log_densities(self, column: Floats) -> Floats:
        """Classes by rows."""
        bins = _bins(column, self.origin, self.width)
        cells = np.searchsorted(self.bins, bins)
        cells[self.bins.take(cells, mode="clip") != bins] = len(self.bins)
        return self.mass.log_densities(cells) - np.log(self.width)


@dataclass(frozen=True, eq=False)
class Kernels:
    by_class: Sequence[LineKernel]

    @classmethod
    def of(cls, column: Floats, members: Sequence[Ints], sds: Floats) -> Self:
        parts = zip((np.sort(column.take(rows)) for rows in members), sds, strict=True)
        return cls([LineKernel(values, float(rule_of_thumb(values, sd))) for values, sd in parts])

    @property
    def bandwidths(self) -> Floats:
        return np.array([kernel.bandwidth for kernel in self.by_class])

    def log_densities(self, column: Floats) -> Floats:
        """Classes by rows."""
        return np.array([kernel.log_density(column) for kernel in self.by_class])
