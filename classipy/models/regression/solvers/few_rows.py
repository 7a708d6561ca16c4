"""A small share of a large regression's rows, which stands in for all of them."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from classipy.models.regression.solvers.extent import scattered_rows
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix, some_columns, some_rows
from classipy.numerics.sample import AddsByField, Layout, Sample, Source, Statistic
from classipy.numerics.scoring import Affine, by_rows, predicted

LEAST_WORK = 3e6
"""Rows times coefficients, or more if there are many, from which a regression counts as large."""
ROWS_PER_COEFFICIENT = 20
FEWEST_ROWS = 4000
SMALLEST_SHARE = 1 / 32
MOST_CELLS = 2**22
"""Past this many values the share shrinks further, so that it fits in memory."""


class FewRows(NamedTuple):
    sample: Sample
    """No row has more weight here than among all the rows."""
    share: float
    """Its totals are about this share of those of all the rows."""


def _thinned(block: Sample, share: float) -> Sample:
    return block.take(scattered_rows(len(block), share))


def _departures(matrix: DesignMatrix, usual: Floats) -> DesignMatrix:
    """One where a column is not at its usual value, and zero where it is."""
    if not isinstance(matrix, CodedMatrix):
        return (matrix != usual).astype(float)
    plain = (matrix.plain != usual[~matrix.is_coded]).astype(float)
    return CodedMatrix(plain, (matrix.coded != 0).astype(float), matrix.is_coded)


def _n_departures(matrix: DesignMatrix, usual: Floats) -> Floats:
    if not isinstance(matrix, CodedMatrix):
        return np.array([np.count_nonzero(column) for column in (matrix != usual).T], dtype=float)
    counts, is_coded = np.zeros(matrix.shape[1]), matrix.is_coded
    counts[~is_coded] = _n_departures(matrix.plain, usual[~is_coded])
    counts[is_coded] = (matrix.coded != 0).sum(0)
    return counts


def _boosts(counts: Floats, wanted: float, share: float) -> Floats:
    """By how many times the share to raise the chances of each group that has far too few rows."""
    return np.where(counts < wanted / 2, wanted / np.maximum(counts, share * wanted) - 1, 0)


def _with_rare_rows(whole: Sample, few: Sample, share: float, usual: Floats) -> Sample:
    """Take more rows of the classes and levels of which `few` has too few, with less weight."""
    wanted = ROWS_PER_COEFFICIENT * max(whole.n_classes, 2)
    by_column = _boosts(_n_departures(few.matrix, usual), wanted, share)
    by_class: Floats = np.zeros(0)
    if whole.n_classes and not whole.is_grouped:
        each = min(ROWS_PER_COEFFICIENT * whole.width / 2, len(few) / whole.n_classes)
        by_class = _boosts(1.0 * few.counts, each, share)
    rare: Ints = np.flatnonzero(by_column)
    if len(rare) * wanted > len(whole) / 2:
        return whole
    if not (len(rare) or by_class.any()):
        return few
    boost = Affine(None, by_column[rare, None], np.ones(1))

    def boosted(rows: slice) -> Floats:
        columns = some_columns(some_rows(whole.matrix, rows), rare)
        boosts = predicted(boost, _departures(columns, usual[rare]))[:, 0]
        return boosts + by_class[whole.y[rows]] if by_class.any() else boosts

    chances = np.minimum(share * by_rows(boosted, (len(whole),), 1), 1)
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(whole)) < chances)
    few = whole.take(chosen)
    return replace(few, weights=few.row_weights * share / chances[chosen])


@dataclass(frozen=True, eq=False)
class _WithRows(AddsByField):
    statistic: Any
    parts: list[Sample]


def _with_rows(statistic: Callable[[Sample], Any], share: float, block: Sample) -> _WithRows:
    return _WithRows(statistic(block), [_thinned(block, share)])


@dataclass(eq=False)
class _Gathering:
    """Rows whose first total also sets a share of them aside, which saves reading them again."""

    source: Source
    share: float
    few: Sample | None = None

    @property
    def layout(self) -> Layout:
        return self.source.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        if self.few is not None:
            return self.source.total(statistic)
        both = self.source.total(partial(_with_rows, statistic, self.share))
        self.few = Sample.stacked(both.parts)
        return both.statistic


def totals_and_few_rows(
    source: Source, totals_of: Callable[[Source], Totals], n_equations: int = 1
) -> tuple[Totals, FewRows | None]:
    """The totals and, if the regression is large, enough rows to show its curvature."""
    width = 1 + len(source.layout.names)
    n_rows, size = len(source) if isinstance(source, Sized) else 0, width * n_equations
    if n_rows * size * (1 + size / 50) < LEAST_WORK or n_rows < 2 * size or width == 1:
        return totals_of(source), None
    count = min(n_rows * SMALLEST_SHARE, MOST_CELLS / width)
    share = max(count, ROWS_PER_COEFFICIENT * size, FEWEST_ROWS) / n_rows
    if n_equations == 1 and share < 1:  # a third as many still show the curvature
        share = min(share, 1 / 3)
    if not isinstance(source, Sample):
        gathering = _Gathering(source, share)
        fits = share < 0.5 and share * n_rows * width < 4 * MOST_CELLS
        totals = totals_of(gathering if fits else source)
        return totals, FewRows(gathering.few, share) if gathering.few else None
    totals = totals_of(source)
    if share < 0.5:
        few = _with_rare_rows(source, _thinned(source, share), share, totals.extent.medians)
        if len(few) < n_rows / 2:
            return totals, FewRows(few, share)
    # With no rows to leave out, only several equations leave something to save.
    return totals, FewRows(source, 1) if n_equations > 1 else None
