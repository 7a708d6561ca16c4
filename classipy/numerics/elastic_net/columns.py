"""Centred and scaled predictors, with a column of ones first, as the solver multiplies them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks
from classipy.numerics.sample import Sample

ALL_ROWS = slice(None)
# OpenBLAS multiplies products under this size in place, and copies larger ones first. With a
# few classes or lambdas on one side, that copy takes longer than the arithmetic.
_TILE = 900_000
_LARGEST_COPY = 2**19
# A mean this many standard deviations from zero costs four digits of a raw second moment.
_FAR = 100.0


def _cut(length: int, others: int, least: int) -> list[slice]:
    count = -(-length // max(_TILE // others, least))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def row_tiles(n_rows: int, coefficients: int) -> list[slice]:
    """Cut the rows so that a tile is still in the cache for its second product."""
    return _cut(n_rows, max(coefficients, 32), least=4096)


def _tiles(matrix: Floats, others: int) -> list[slice]:
    return _cut(len(matrix), matrix.shape[1] * others, least=16)


def _combine(matrix: Floats, coef: Floats) -> Floats:
    if coef.shape[1] == 1 or matrix.size * coef.shape[1] <= _TILE:
        return coef.T @ matrix
    first, *rest = _tiles(matrix, coef.shape[1])
    total = coef[first].T @ matrix[first]
    for tile in rest:
        total += coef[tile].T @ matrix[tile]
    return total


def _correlate(matrix: Floats, vectors: Floats) -> Floats:
    if not 1 < len(vectors) <= 48 or matrix.size * len(vectors) <= _TILE:
        return matrix @ vectors.T
    out, upright = np.empty((len(matrix), len(vectors))), vectors.T.copy()
    for tile in _tiles(matrix, len(vectors)):
        np.matmul(matrix[tile], upright, out=out[tile])
    return out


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
    """Columns held as they are used."""

    matrix: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), self.matrix.shape[1]

    def combine(self, coef: Floats, rows: slice = ALL_ROWS) -> Floats:
        return _combine(self.matrix[:, rows], coef)

    def correlate(self, vectors: Floats, rows: slice = ALL_ROWS) -> Floats:
        return _correlate(self.matrix[:, rows], vectors)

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
        eta = _combine(self.raw[:, rows], slopes)
        eta += (coef[0] - self.centre @ slopes)[:, None]
        return eta

    def correlate(self, vectors: Floats, rows: slice = ALL_ROWS) -> Floats:
        totals = vectors.sum(axis=1)
        out = np.empty((len(vectors), len(self.raw) + 1))
        out[:, 0] = totals * self.intercept
        slopes = out[:, 1:]
        np.multiply(totals[:, None], -self.centre, out=slopes)
        slopes += _correlate(self.raw[:, rows], vectors).T
        slopes *= self.scale
        return out.T

    def take(self, which: Ints, rows: slice = ALL_ROWS) -> Floats:
        out = self.raw[which - 1, rows]
        out -= self.centre[which - 1, None]
        out *= self.scale[which - 1, None]
        out[which == 0] = self.intercept
        return out


@dataclass(frozen=True, eq=False)
class Scaling:
    """How each predictor was standardised. A constant one has `sd` and `scale` zero."""

    centre: Floats
    sd: Floats
    scale: Floats


def standardise(sample: Sample, weights: Floats, excluded: Ints) -> tuple[Columns, Scaling]:
    """Give every predictor a mean square of one under weights that sum to one."""
    raw, intercept = sample.x.T, sample.layout.intercept
    mean, sd = _moments(sample, weights)
    centre = mean * intercept
    size = sd if intercept else np.hypot(sd, mean)
    scale = np.divide(1, size, out=np.zeros_like(sd), where=sd > 0)
    scale[excluded] = 0
    if (np.abs(centre) * scale > _FAR).any():
        columns = ScaledColumns(raw - centre[:, None], np.zeros_like(centre), scale, intercept)
    else:
        columns = ScaledColumns(raw, centre, scale, intercept)
    scaling = Scaling(centre, sd, scale)
    if raw.size <= _LARGEST_COPY and len(raw) <= len(sample):
        return StoredColumns(columns.take(np.arange(len(raw) + 1))), scaling
    return columns, scaling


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
