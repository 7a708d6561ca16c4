"""The products that a regression takes of a block's columns. Wide factors stay as codes."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from classipy.caching import cached_property
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.descent import NO_INFORMATION, Derivatives
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import MAX_BLOCK_ROWS, even_cuts, row_products, scratch
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix, some_columns
from classipy.numerics.sample import Sample, Source, Statistic

CACHED_ROWS = 2**13
"""So many stay in the cache while they are centred and multiplied."""


def _are_ones(values: Floats) -> bool:
    return bool((values[:1] == 1).all() and (values == 1).all())


class Columns:
    """Working columns by rows, written out."""

    def __init__(self, z: Floats) -> None:
        self.z, self.rank = z, len(z)
        self._scaled: Floats | None = None

    def combined(self, coefficients: Floats) -> Floats:
        """The linear predictors of a row of coefficients, or of several."""
        return coefficients @ self.z

    def summed(self, values: Floats) -> Floats:
        """Each column's product with a row of values, or with several."""
        return np.dot(values, self.z.T)

    def grouped(self, members: Any) -> Floats:
        """The same products with a sparse array of groups by rows."""
        return members @ self.z.T

    def crossed(self, roots: Floats, *, last: bool = False) -> Floats:
        """The cross-products under the weights `roots**2`. The `last` may spoil the columns."""
        if _are_ones(roots):
            return np.dot(self.z, self.z.T)
        self._scaled = np.multiply(self.z, roots, out=self.z if last else self._scaled)
        return np.dot(self._scaled, self._scaled.T)

    def summed_and_crossed(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Both at once, which may spoil the columns."""
        return self.summed(values), self.crossed(np.sqrt(weights), last=True)


class _ColumnsInPlace(Columns):
    """The same products from the design as it stands. Only cross-products write the columns out."""

    def __init__(self, basis: Basis, x: Floats) -> None:
        self.basis, self.x, self.rank, self._scaled = basis, x.T, basis.rank, None

    @cached_property
    def z(self) -> Floats:
        return self.basis.columns(self.x.T, scratch(self.basis.rank, self.x.shape[1]))

    def combined(self, coefficients: Floats) -> Floats:
        if not self.basis.intercept:
            return coefficients @ self.x
        slopes = coefficients[..., 1:]
        eta = slopes @ self.x
        eta += (coefficients[..., 0] - slopes @ self.basis.centre)[..., None]
        return eta

    def summed(self, values: Floats) -> Floats:
        sums = row_products(np.atleast_2d(values), self.x).reshape(*values.shape[:-1], -1)
        if not self.basis.intercept:
            return sums
        totals = values.sum(axis=-1, keepdims=True)
        return np.concatenate([totals, sums - totals * self.basis.centre], axis=-1)

    def summed_and_crossed(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        if not _are_ones(weights):
            return super().summed_and_crossed(values, weights)

        def crossed(rows: slice) -> Floats:
            room = scratch(self.rank + 1, rows.stop - rows.start)  # the values are one more column
            self.basis.columns(self.x.T[rows], room[:-1])
            room[-1] = values[rows]
            return np.dot(room, room.T)

        products = reduce(np.add, map(crossed, even_cuts(len(values), CACHED_ROWS)))
        return products[-1, :-1], products[:-1, :-1]


class _CodedColumns(Columns):
    """The same products, with those of the coded columns taken from their sparse matrix."""

    def __init__(self, basis: Basis, matrix: CodedMatrix, room: Floats | None) -> None:
        is_coded = np.r_[[False] * basis.intercept, matrix.is_coded].astype(bool)
        self.plain, self.coded = np.flatnonzero(~is_coded), np.flatnonzero(is_coded)
        narrow = Basis(basis.intercept, basis.centre[~matrix.is_coded], self.plain)
        super().__init__(narrow.columns(matrix.plain, room))
        self.rank, self.sparse = basis.rank, matrix.coded

    def combined(self, coefficients: Floats) -> Floats:
        eta = super().combined(coefficients[..., self.plain])
        eta += coefficients[..., self.coded] @ self.sparse.T
        return eta

    def summed(self, values: Floats) -> Floats:
        sums = np.empty((*values.shape[:-1], self.rank))
        sums[..., self.plain], sums[..., self.coded] = super().summed(values), values @ self.sparse
        return sums

    def grouped(self, members: Any) -> Floats:
        sums = np.empty((members.shape[0], self.rank))
        sums[:, self.plain] = super().grouped(members)
        sums[:, self.coded] = (members.tocsr() @ self.sparse).toarray()
        return sums

    def crossed(self, roots: Floats, *, last: bool = False) -> Floats:
        weighted, products = self.sparse.copy(), np.zeros((self.rank, self.rank))
        weighted.data *= np.repeat(roots * roots, np.diff(weighted.indptr))
        within, between = (self.sparse.T @ weighted).tocoo(), self.z @ weighted
        products[self.coded[within.row], self.coded[within.col]] = within.data
        products[np.ix_(self.plain, self.coded)] = between
        products[np.ix_(self.coded, self.plain)] = between.T
        products[np.ix_(self.plain, self.plain)] = super().crossed(roots, last=last)
        return products


class RowTerms(NamedTuple):
    """What some rows add to a likelihood. V is the family's variance and w a row's weight."""

    deviance: float
    slopes: Floats
    """Of the log-likelihood in each linear predictor: w (y - mu) mu' / V(mu)."""
    weights: Floats
    """The working weights: w mu'^2 / V(mu)."""

    @classmethod
    def impossible(cls, n_rows: int) -> "RowTerms":
        """For linear predictors that give some row a mean outside the family's range."""
        return cls(np.inf, np.zeros(n_rows), np.ones(n_rows))

    def derivatives(self, z: Columns, information: bool) -> Derivatives:
        """With respect to the coefficients of `z`, which this may spoil."""
        if information:
            return Derivatives(self.deviance, *z.summed_and_crossed(self.slopes, self.weights))
        return Derivatives(self.deviance, z.summed(self.slopes), NO_INFORMATION)


def _keeps_codes(matrix: DesignMatrix, basis: Basis) -> TypeGuard[CodedMatrix]:
    is_plain = not isinstance(matrix, CodedMatrix) or basis.centre[matrix.is_coded].any()
    return (basis.transform is None or basis.only_selects) and not is_plain


def working_columns(basis: Basis, matrix: DesignMatrix, *, lasting: bool = False) -> Columns:
    """A block in a basis. Unless `lasting`, the next block in its thread overwrites it."""
    if basis.transform is not None and basis.rank == basis.intercept:  # no predictor is read
        return Columns(basis.transform[: basis.rank].T @ np.ones((basis.rank, len(matrix))))
    if _keeps_codes(matrix, basis):
        if basis.only_selects:
            narrow = Basis.centred(basis.intercept, basis.centre[basis.slopes])
            return working_columns(narrow, some_columns(matrix, basis.slopes), lasting=lasting)
        shape = basis.intercept + matrix.plain.shape[1], len(matrix)
        return _CodedColumns(basis, matrix, None if lasting else scratch(*shape))
    if basis.in_place and basis.transform is None and not lasting:
        return _ColumnsInPlace(basis, matrix[:])
    shape = basis.intercept + matrix.shape[1], len(matrix)
    return Columns(basis.columns(matrix[:], None if lasting else scratch(*shape)))


def coded_blocks(sample: Sample, basis: Basis) -> list[slice] | None:
    """Longer blocks than usual, if `working_columns` writes no codes out."""
    if not _keeps_codes(sample.matrix, basis):
        return None
    # Each block's information is written out in full, and should not outweigh its rows.
    return even_cuts(len(sample), max(MAX_BLOCK_ROWS, basis.rank**2 // 16))


def total_products(
    source: Source, basis: Basis, statistic: Callable[[Sample], Statistic]
) -> Statistic:
    """Total a statistic of `working_columns`."""
    if isinstance(source, Sample):
        return source.total(statistic, coded_blocks(source, basis))
    return source.total(statistic)
