"""A Gaussian kernel density on the line, in logs, in time linear in the rows.

Few distinct values are summed exactly. Many are first merged into narrow bins, and the log density
is interpolated where it is smooth. Both steps bound the *relative* error, so they hold in the
tails and in gaps, where a posterior depends on the ratio of two tiny densities.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from classipy.caching import cached_property
from classipy.models.nonparametric.solvers.sorted_cases import SortedCases
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import BLOCK_CELLS, for_each
from classipy.numerics.generative import LOG_2PI

MOST_EXACT_VALUES = 500
# Terms this far below the largest, in logs, change a sum by less than 1e-13.
NEGLIGIBLE = 30.0
BINS_PER_BANDWIDTH = 16
NODES = chebyshev.chebpts1(10)
FROM_NODES = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1))
INTERPOLATION_ERROR = 1e-7
# Leaving out one of many values seldom moves the bandwidth by more than this share.
BANDWIDTH_STEP = 0.003


def log_sum_exp(terms: Floats) -> Floats:
    """The log of each row's sum of exponentials. It overwrites `terms`."""
    largest = terms.max(axis=1)
    terms -= largest[:, None]
    np.maximum(terms, -700, out=terms)  # exp is far slower where it underflows
    return largest + np.log(np.exp(terms, out=terms).sum(axis=1))


def _merged(points: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Two weighted points in place of each bin's, with the same first three moments.

    From far away only the edge of a cluster is seen, so bins narrow towards every gap.
    """
    opens = np.r_[True, np.diff(points) > 1]
    cluster = np.cumsum(opens) - 1
    from_left = points - points[opens][cluster]
    from_right = points[np.roll(opens, -1)][cluster] - points
    depth = np.maximum(np.minimum(from_left, from_right), 1e-300)
    bins = np.floor(BINS_PER_BANDWIDTH * np.where(depth < 2, 2 * np.log(depth / 2), depth - 2))
    opens[1:] |= (np.diff(bins) != 0) | np.diff(from_left < from_right)
    starts, member = np.flatnonzero(opens), np.cumsum(opens) - 1
    totals = np.add.reduceat(counts, starts)

    def average(values: Floats) -> Floats:
        return np.add.reduceat(values * counts, starts) / totals

    gaps = points - points[starts][member]
    means = average(gaps)
    gaps -= means[member]
    variances = average(gaps * gaps) + 1e-100
    lean = average(gaps * gaps * gaps) / variances / 2
    half = np.sqrt(lean**2 + variances)
    merged = ((points[starts] + means + lean) + np.outer([-1, 1], half)).ravel()
    weights = (totals / 2 * (1 + np.outer([1, -1], lean / half))).ravel()
    order = np.argsort(merged)
    return merged[order], weights[order]


@dataclass(frozen=True, eq=False)
class _Sum:
    """A weighted sum of unit kernels at sorted points."""

    points: Floats
    log_weights: Floats
    is_merged: bool

    def directly(self, at: Floats) -> Floats:
        """The log of the sum, over just the points that matter to each stretch of `at`."""
        points, order = self.points, np.argsort(at)
        at = at[order]
        above = np.searchsorted(points, at).clip(max=len(points) - 1)
        below = (above - 1).clip(min=0)
        nearest = np.minimum(np.abs(at - points[below]), np.abs(at - points[above]))
        reach = np.hypot(nearest, np.sqrt(2 * (NEGLIGIBLE + np.ptp(self.log_weights))))
        first = np.minimum(np.searchsorted(points, at - reach), below)
        last = np.maximum(np.searchsorted(points, at + reach), above + 1)
        sums = np.empty(len(at))
        for start in range(0, len(at), 128):
            part = slice(start, start + 128)
            window = slice(first[part].min(), last[part].max())
            terms = at[part, None] - points[window]
            terms *= terms
            terms *= -0.5
            terms += self.log_weights[window]
            sums[order[part]] = log_sum_exp(terms)
        return sums

    def interpolated(self, at: Floats) -> Floats:
        """The same from a polynomial on each unit cell, wherever one fits."""
        floors = np.floor(at)
        cells, cell = np.unique(floors, return_inverse=True)
        on_nodes = self.directly((cells[:, None] + (NODES + 1) / 2).ravel())
        coefficients = FROM_NODES @ on_nodes.reshape(-1, len(NODES)).T
        rough = ~(np.abs(coefficients[-2:]).sum(axis=0) < INTERPOLATION_ERROR)[cell]
        sums = chebyshev.chebval(2 * (at - floors) - 1, coefficients.take(cell, 1), tensor=False)
        sums[rough] = self.directly(at[rough])
        return sums


@dataclass(frozen=True, eq=False)
class LineKernel:
    """
    >>> kernel = LineKernel(SortedCases(np.array([0.0, 2.0])), 1.0)
    >>> np.exp(kernel.log_density(np.array([1.0]))).round(4).tolist()
    [0.242]
    """

    cases: SortedCases
    bandwidth: float

    def _in_bandwidths(self, values: Floats) -> Floats:
        return (values - self.cases.at(self.cases.size // 2)) / self.bandwidth

    @cached_property
    def _sum(self) -> _Sum:
        values, counts = self.cases.distinct()
        points = self._in_bandwidths(values)
        if is_merged := len(points) > MOST_EXACT_VALUES:
            points, counts = _merged(points, counts)
        return _Sum(points, np.log(counts), is_merged)

    def log_density(self, at: Floats) -> Floats:
        total = self._sum.interpolated if self._sum.is_merged else self._sum.directly
        scale = np.log(self.cases.size * self.bandwidth) + LOG_2PI / 2
        return total(self._in_bandwidths(at)) - scale


def rule_of_thumb(cases: SortedCases, sd: Floats | float, without: Ints | None = None) -> Floats:
    """R's `bw.nrd0` of the cases; or of them `without` each of some ranks in turn."""
    count = cases.size - (without is not None)
    robust = cases.interquartile_range(without) / 1.34
    return 0.9 * np.where(robust > 0, np.minimum(sd, robust), sd) * count**-0.2


def without_own_kernel(log_densities: Floats, log_peak: Floats | float, count: int) -> Floats:
    """Densities at their own points from the other points; NaN where that would cancel digits."""
    others = count * np.exp(log_densities - log_peak) - 1
    return np.log(np.where(others > 0.1, others, np.nan) / max(count - 1, 1)) + log_peak


def _across_bandwidths(cases: SortedCases, bandwidths: Floats) -> Floats:
    """The density at each value under a bandwidth of its own, by interpolating between three.

    NaN where a bandwidth is far from the rest.
    """
    middle = float(np.nanmedian(bandwidths))
    steps = (bandwidths / middle - 1) / BANDWIDTH_STEP
    kernels = [LineKernel(cases, middle * (1 + i * BANDWIDTH_STEP)) for i in (-1, 0, 1)]
    below, at, above = (kernel.log_density(cases.values) for kernel in kernels)
    curve = at + steps * (above - below) / 2 + steps**2 * (above + below - 2 * at) / 2
    return np.where(np.abs(steps) <= 1, curve, np.nan)


def left_out_log_densities(cases: SortedCases, sds: Floats) -> Floats:
    """The density at a case of each value from all the other cases, whose spreads are `sds`."""
    values, count = cases.values, len(cases.values)
    bandwidths = rule_of_thumb(cases, sds, cases.ranks(slice(None)))
    log_peaks = -np.log(bandwidths) - LOG_2PI / 2
    densities = np.full(count, np.nan)
    if count > MOST_EXACT_VALUES:
        densities[:] = without_own_kernel(
            _across_bandwidths(cases, bandwidths), log_peaks, cases.size
        )
    pending, step = np.flatnonzero(np.isnan(densities)), max(BLOCK_CELLS // 4 // count, 1)

    def fill(start: int) -> None:
        rows = pending[start : start + step]
        terms = values[rows, None] - values
        terms *= terms
        terms *= -0.5 / bandwidths[rows, None] ** 2
        own = np.arange(len(rows)), rows
        terms[own] = -np.inf
        if cases.counts is not None:
            terms += np.log(cases.counts)
            with np.errstate(divide="ignore"):
                terms[own] = np.log(cases.counts[rows] - 1)
        densities[rows] = log_sum_exp(terms) + log_peaks[rows] - np.log(cases.size - 1)

    for_each(fill, range(0, len(pending), step))
    return densities


@dataclass(frozen=True, eq=False)
class Kernels:
    """One predictor's density in each class."""

    by_class: Sequence[LineKernel]

    @classmethod
    def of(
        cls, column: Floats, counts: Floats | None, members: Sequence[Ints], sds: Floats
    ) -> Self:
        def kernel(rows: Ints, sd: float) -> LineKernel:
            cases = SortedCases.of(column.take(rows), None if counts is None else counts[rows])
            return LineKernel(cases, float(rule_of_thumb(cases, sd)))

        return cls(list(map(kernel, members, sds)))

    @property
    def bandwidths(self) -> Floats:
        return np.array([kernel.bandwidth for kernel in self.by_class])

    def log_densities(self, column: Floats) -> Floats:
        """Classes by rows."""
        return np.array([kernel.log_density(column) for kernel in self.by_class])

    def left_out(self, column: Floats, y: Ints, sds: Floats) -> Floats:
        """Classes by training rows, each without itself; `sds` are their classes' spreads then."""
        densities = np.full((len(self.by_class), len(y)), np.nan)
        for k, kernel in enumerate(self.by_class):
            own, others = np.flatnonzero(y == k), np.flatnonzero(y != k)
            densities[k, others] = kernel.log_density(column[others])
            if kernel.cases.size > 2:
                own = own[np.argsort(column[own])]
                densities[k, own] = left_out_log_densities(kernel.cases, sds[own])
        return densities
