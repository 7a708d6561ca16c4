"""One predictor's distribution in each class: a mass function or a histogram."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classipy.caching import cached_property
from classipy.models.nonparametric.solvers.sorted_cases import SortedCases
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import count_cases
from classipy.numerics.sample import Sample

# klaR's stand-in for a probability of zero.
EMPTY_CELL = 0.001
# A value on a break belongs to the bin below, however its last digits were rounded.
ON_A_BREAK = 1e-5


def cell_counts(cells: Ints | Floats, n_cells: int, sample: Sample) -> Ints:
    """Classes by cells."""
    pairs = cells.astype(np.intp, copy=False) * sample.n_classes + sample.y
    return count_cases(pairs, sample.weights, n_cells * sample.n_classes).reshape(n_cells, -1).T


def level_counts(block: Sample) -> Ints:
    """Classes by the levels of every factor, side by side."""
    factors = sorted(block.layout.factor_levels.items())
    return np.hstack([cell_counts(block.x[:, j], len(levels), block) for j, levels in factors])


@dataclass(frozen=True, eq=False)
class MassFunction:
    counts: Ints
    """Classes by cells."""
    laplace: float
    n_cells: int
    """How many cells share the Laplace correction."""

    def _shares(self, counts: Ints, sizes: Ints) -> Floats:
        return (counts + self.laplace) / (sizes + self.laplace * self.n_cells)

    @property
    def shares(self) -> Floats:
        return self._shares(self.counts, self.counts.sum(axis=1, keepdims=True))

    @cached_property
    def _logs(self) -> Floats:
        return self._logs_without(0)

    def _logs_without(self, removed: int) -> Floats:
        """Log shares with rows `removed` from each cell in turn. A zero stays below one row's."""
        sizes = np.maximum(self.counts.sum(axis=1, keepdims=True) - removed, 1)
        shares = self._shares(self.counts - removed, sizes)
        stand_in = np.where(sizes * EMPTY_CELL < 1, EMPTY_CELL, 0.5 / sizes)
        return np.log(np.where(shares > 0, shares, stand_in))

    def log_densities(self, column: Floats | Ints) -> Floats:
        """Classes by rows."""
        return self._logs.take(column.astype(np.intp), axis=1)

    def left_out(self, column: Floats | Ints, y: Ints) -> Floats:
        """Classes by training rows, were each row not counted."""
        densities = self.log_densities(column)
        densities[y, np.arange(len(y))] = self._logs_without(1)[y, column.astype(np.intp)]
        return densities


def _bins(column: Floats, origin: float, width: float) -> Floats:
    """Bins count from one, and are closed on the right; the first also holds the origin."""
    places = (column - origin) / width
    return np.where(np.abs(places) <= ON_A_BREAK, 1, np.ceil(places - ON_A_BREAK))


def _cells(bins: Floats, kept: Floats) -> Ints:
    """Where each bin stands among those kept, or one past them."""
    cells = np.searchsorted(kept, bins)
    cells[kept.take(cells, mode="clip") != bins] = len(kept)
    return cells


def _bin_count(cases: SortedCases, without: Ints | None = None) -> Floats:
    """Sturges' number of bins, or Freedman and Diaconis' if that is more."""
    values, spread = cases.values, cases.interquartile_range(without)
    count = cases.size - (without is not None)
    fine = (values[-1] - values[0]) / np.where(spread > 0, spread, np.inf) / 2 * count ** (1 / 3)
    return np.ceil(np.maximum(fine, np.log2(count) + 1) - ON_A_BREAK)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Equal bins that the classes share. Only those with rows are stored."""

    origin: float
    width: float
    bins: Floats
    mass: MassFunction
    """Over `bins`, and one last cell that stands for any other bin."""

    @classmethod
    def of(cls, column: Floats, sample: Sample, laplace: float, n_bins: float = 0) -> Self:
        """Span the column with `n_bins`, or with as many as `_bin_count` gives."""
        cases = SortedCases.of(column, sample.weights)
        values = cases.values
        origin, width = values[0], (values[-1] - values[0]) / (n_bins or _bin_count(cases).item())
        bins = _bins(values, origin, width)
        bins = bins[np.r_[True, np.diff(bins) > 0]]
        cells = _cells(_bins(column, origin, width), bins)
        mass = MassFunction(cell_counts(cells, len(bins) + 1, sample), laplace, len(bins))
        return cls(origin, width, bins, mass)

    def cells(self, column: Floats) -> Ints:
        return _cells(_bins(column, self.origin, self.width), self.bins)

    def log_densities(self, column: Floats) -> Floats:
        """Classes by rows."""
        return self.mass.log_densities(self.cells(column)) - np.log(self.width)

    def left_out(self, column: Floats, sample: Sample) -> Floats:
        """Classes by training rows, each without itself; NaN for a row that alone ends the span.

        Without a row the number of bins can change, but it takes only a few values.
        """
        densities = np.full((sample.n_classes, len(column)), np.nan)
        cases = SortedCases.of(column, sample.weights)
        if cases.size < 3:
            return densities
        n_bins = _bin_count(cases, cases.ranks(np.searchsorted(cases.values, column)))
        n_bins[(column < cases.at(1)) | (column > cases.at(cases.size - 2))] = 0
        for count in np.unique(n_bins[n_bins > 0]):
            refit = self.of(column, sample, self.mass.laplace, count)
            cells = refit.cells(column)
            empties_its_bin = refit.mass.counts.sum(axis=0)[cells] == 1
            for lost in (0, 1):
                rows = np.flatnonzero((n_bins == count) & (empties_its_bin == lost))
                mass = replace(refit.mass, n_cells=refit.mass.n_cells - lost)
                densities[:, rows] = mass.left_out(cells[rows], sample.y[rows])
                densities[:, rows] -= np.log(refit.width)
        return densities
