"""Centred and scaled predictors, with a column of ones first, as the solver multiplies them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks
from classipy.numerics.sample import Sample

ALL_ROWS = slice(None)
_SMALLEST_SKETCH, _LARGEST_SKETCH = 2**16, 2**23
# A mean this many standard deviations from zero costs four digits of a raw second moment.
_FAR = 100.0
_BULK_ROWS = 255
# At a row this many usual gaps away, two classes' slopes can differ by too little to solve for.
_MOST_REACH = 2e9


class Columns(Protocol):
    """A design, transposed. Excluded predictors, and a missing intercept, are all zero."""

    @property
    def shape(self) -> tuple[int, int]:
        """The number of columns, the intercept's included, and of rows."""

    def combine(self, coef: Floats, rows: slice = ALL_ROWS) -> Floats:
        """Linear predictors (k by rows) from coefficients (columns by k)."""

    def correlate(self, vectors: Floats, rows: slice = ALL_ROWS) -> Floats:
        """Inner products (columns by k) with vectors (k by rows)."""

    def take(self, which: Ints, rows: slice = ALL_ROWS) -> Floats:
        """A new array of some columns, one a row."""


@dataclass(frozen=True, eq=False)
class StoredColumns:
    """Columns held as they are used. Products are worked in the matrix's own precision."""

    matrix: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), self.matrix.shape[1]

    def combine(self, coef: Floats, rows: slice = ALL_ROWS) -> Floats:
        return coef.T.astype(self.matrix.dtype, copy=False) @ self.matrix[:, rows]

    def correlate(self, vectors: Floats, rows: slice = ALL_ROWS) -> Floats:
        matrix, vectors = self.matrix[:, rows], vectors.astype(self.matrix.dtype, copy=False)
        if len(matrix) < matrix.shape[1]:
            return matrix @ vectors.T  # BLAS is quicker this way round on long columns
        return (vectors @ matrix.T).T

    def take(self, which: Ints, rows: slice = ALL_ROWS) -> Floats:
        return self.matrix[which, rows]


@dataclass(frozen=True, eq=False)
class ScaledColumns:
    """Columns `(raw - centre) * scale`, worked out inside each product to spare a copy."""

    raw: Floats
    centre: Floats
    scale: Floats
    intercept: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.raw) + 1, self.raw.shape[1]

    def combine(self, coef: Floats, rows: slice = ALL_ROWS) -> Floats:
        slopes = coef[1:] * self.scale[:, None]
        eta = slopes.T @ self.raw[:, rows]
        eta += (coef[0] - self.centre @ slopes)[:, None]
        return eta

    def correlate(self, vectors: Floats, rows: slice = ALL_ROWS) -> Floats:
        totals = vectors.sum(axis=1)
        out = np.empty((len(vectors), len(self.raw) + 1))
        out[:, 0] = totals * self.intercept
        slopes = np.subtract(
            vectors @ self.raw[:, rows].T, totals[:, None] * self.centre, out[:, 1:]
        )
        slopes *= self.scale
        return out.T

    def take(self, which: Ints, rows: slice = ALL_ROWS) -> Floats:
        out = self.raw[which - 1, rows]
        out -= self.centre[which - 1, None]
        out *= self.scale[which - 1, None]
        out[which == 0] = self.intercept
        return out


def sketch(columns: Columns) -> Columns:
    """The columns in float32, whose products take half the time, where the copy pays."""
    n_columns, n_rows = columns.shape
    if not _SMALLEST_SKETCH <= n_columns * n_rows <= _LARGEST_SKETCH:
        return columns
    matrix, everything = np.empty(columns.shape, np.float32), np.arange(n_columns)
    for block in row_blocks(n_columns, 4 * n_rows, min_rows=1):
        matrix[block] = columns.take(everything[block])
    return StoredColumns(matrix)


@dataclass(frozen=True, eq=False)
class Scaling:
    """How each predictor was standardised. A constant one has `sd` and `scale` zero."""

    centre: Floats
    sd: Floats
    scale: Floats


def standardise(
    sample: Sample, weights: Floats, excluded: Ints, loose: Ints
) -> tuple[Columns, Scaling]:
    """Give every predictor a mean square of one under weights that sum to one.

    The penalty on a `loose` predictor does not grow with its spread, so it can have an effect
    among the ordinary rows however far a few others lie. It then takes its units from the former.
    """
    raw, intercept = sample.x.T, sample.layout.intercept
    mean, sd = _moments(sample, weights)
    centre = mean * intercept
    size = sd if intercept else np.hypot(sd, mean)
    if len(loose):
        middle, spread = _bulk(raw[loose, :: max(len(sample) // _BULK_ROWS, 1)], intercept)
        swamped = spread * _FAR < size[loose]
        _check_reach(sample, loose[swamped], middle[swamped], spread[swamped])
        size = size.copy()
        centre[loose[swamped]], size[loose[swamped]] = middle[swamped], spread[swamped]
    scale = np.divide(1, size, out=np.zeros_like(sd), where=sd > 0)
    scale[excluded] = 0
    if (np.abs(centre) * scale > _FAR).any():
        columns = ScaledColumns(raw - centre[:, None], np.zeros_like(centre), scale, intercept)
    else:
        columns = ScaledColumns(raw, centre, scale, intercept)
    scaling = Scaling(centre, sd, scale)
    if raw.size < _SMALLEST_SKETCH:
        return StoredColumns(columns.take(np.arange(len(raw) + 1))), scaling
    return columns, scaling


def _bulk(columns: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Each column's median, and the median gap of the values that differ from it."""
    middle = np.median(columns, axis=1) * centred
    gaps = np.sort(np.abs(columns - middle[:, None]), axis=1)
    n_differing = np.count_nonzero(gaps, axis=1)
    spread = gaps[np.arange(len(gaps)), -1 - n_differing // 2]
    return middle, np.where(n_differing > 0, spread, np.inf)


def _check_reach(sample: Sample, columns: Ints, middle: Floats, spread: Floats) -> None:
    too_far = np.abs(sample.x[:, columns] - middle).max(axis=0) > _MOST_REACH * spread
    if sample.n_classes > 2 and too_far.any():
        raise ClassipyError(
            f"{listing([sample.layout.names[j] for j in columns[too_far]])} has a value billions "
            "of times further out than is usual for it, which glmnet cannot fit with more than "
            "two classes. Correct or drop that row, or use standardize=True and a positive penalty."
        )


def _moments(sample: Sample, weights: Floats) -> tuple[Floats, Floats]:
    raw = sample.x.T
    with np.errstate(over="ignore", invalid="ignore"):
        mean = raw @ weights
        if sample.weights is None:
            squares = np.vecdot(raw, raw) / len(sample)
        else:
            squares = np.einsum("ji,ji,i->j", raw, raw, weights)
        variance = squares - mean**2
        doubtful = np.flatnonzero(~(variance * _FAR**2 > squares))
        for block in row_blocks(len(doubtful), len(sample), min_rows=1):
            which = doubtful[block]
            # From the first row, so that a constant column gives exactly zero.
            moved = raw[which] - raw[which, :1]
            varies = moved.any(axis=1)
            shift = moved @ weights
            moved -= shift[:, None]
            spread = np.square(moved, out=moved) @ weights
            mean[which] = raw[which, 0] + shift
            variance[which] = np.where(varies & (spread == 0), np.nan, spread)
    if not np.isfinite(variance).all():
        names = [sample.layout.names[j] for j in np.flatnonzero(~np.isfinite(variance))]
        raise ClassipyError(
            f"The values of {listing(names)} are too large or too small to square. Rescale them."
        )
    return mean, np.sqrt(variance)
