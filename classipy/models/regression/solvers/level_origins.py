"""Columns that lie far from zero within some levels and are zero elsewhere, as in `g * date`.

Such a column is nearly a multiple of its levels' indicator. Centring it within those levels keeps
the span of the design, and the digits that tell the two apart.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix
from classipy.numerics.sample import Sample, Source

FAR_ORIGIN = 30
"""A column's values are far from zero at this many times their range."""


def as_sparse(matrix: DesignMatrix) -> Any:
    from scipy import sparse

    if not isinstance(matrix, CodedMatrix):
        return sparse.csr_array(matrix)
    x = sparse.hstack([sparse.csr_array(matrix.plain), matrix.coded], format="csr")
    x.eliminate_zeros()
    return x[:, np.argsort(np.argsort(matrix.is_coded, kind="stable"))]


@dataclass(frozen=True, eq=False)
class _Filled:
    """Each column's extremes, leaving out its zeros."""

    low: Floats
    high: Floats
    has_zeros: Bools

    @classmethod
    def of(cls, block: Sample) -> "_Filled":
        if not isinstance(x := block.matrix, CodedMatrix):
            filled = x != 0
            low = x.min(axis=0, where=filled, initial=np.inf)
            return cls(low, x.max(axis=0, where=filled, initial=-np.inf), ~filled.all(axis=0))
        cells, low, high = as_sparse(x), *np.outer([np.inf, -np.inf], np.ones(block.width))
        np.minimum.at(low, cells.indices, cells.data)
        np.maximum.at(high, cells.indices, cells.data)
        return cls(low, high, np.bincount(cells.indices, minlength=block.width) < len(block))

    def __add__(self, other: "_Filled") -> "_Filled":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return _Filled(low, high, self.has_zeros | other.has_zeros)


def _shared_rows(block: Sample, columns: Ints) -> Any:
    """In how many rows each two are both filled, of a column of ones and these."""
    from scipy import sparse

    ones = sparse.csr_array(np.ones((len(block), 1)))
    filled = sparse.hstack([ones, as_sparse(block.matrix)[:, columns] != 0], format="csr")
    return filled.T @ filled


@dataclass(frozen=True, eq=False)
class LevelOrigins:
    columns: Ints
    origins: Floats
    ranges: Floats
    levels: Floats
    """A column for each: the multiples of ones and of the design's columns that mark its levels."""

    @classmethod
    def of(cls, source: Source, intercept: bool, kept: Ints) -> "LevelOrigins":
        """Among the columns `kept`."""
        filled = source.total(_Filled.of)
        low, ranges = filled.low[kept], (filled.high - filled.low)[kept]
        is_far = (ranges > 0) & (np.abs(low) / FAR_ORIGIN > ranges)
        far = kept[is_far & (filled.has_zeros[kept] | (not intercept))]
        indicators = kept[(low == 1) & (ranges == 0)]
        levels = np.zeros((1 + len(filled.low), len(far)))
        if len(far) and len(indicators):
            counts = source.total(partial(_shared_rows, columns=np.r_[indicators, far]))
            given, rest = slice(1 - intercept, 1 + len(indicators)), slice(-len(far), None)
            own, shared = counts[given, given].toarray(), counts[given, rest].toarray()
            sums = linalg.lstsq(own, shared, 1e-12, lapack_driver="gelsy")[0].round()
            misses = counts.diagonal()[rest] - (sums * (2 * shared - own @ sums)).sum(axis=0)
            levels[np.r_[0, 1 + indicators][given]] = sums * (misses == 0)
        far, levels = far[levels.any(axis=0)], levels[:, levels.any(axis=0)]
        low, high = filled.low[far], filled.high[far]
        return cls(far, low / 2 + high / 2, np.maximum(high - low, 1e-9 * np.abs(low)), levels)
