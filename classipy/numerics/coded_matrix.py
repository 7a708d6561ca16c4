"""A design whose wide factors stay as codes until a block of rows needs their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from classipy.numerics.arrays import Floats, Ints, take_rows


@dataclass(frozen=True, eq=False)
class CodedMatrix:
    """Rows by columns. Indexing by rows gives them as a plain column-major array."""

    plain: Floats
    """The columns that are stored as they stand."""
    coded: Any
    """The others, as a scipy CSR array: for each row and term, the column of its level."""
    is_coded: np.ndarray[Any, np.dtype[np.bool_]]
    """For each column, which of the two holds it."""

    def __len__(self) -> int:
        return len(self.plain)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.plain), len(self.is_coded)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        entries = self.coded[rows].tocoo()
        columns = np.zeros((len(self.is_coded), entries.shape[0]))
        columns[~self.is_coded] = self.plain[rows].T
        columns[np.flatnonzero(self.is_coded)[entries.col], entries.row] = entries.data
        return columns.T


DesignMatrix: TypeAlias = Floats | CodedMatrix
Ranges: TypeAlias = tuple[Floats, Floats]
"""Each column's least and greatest value."""


def some_rows(matrix: DesignMatrix, rows: Ints | slice) -> DesignMatrix:
    """Rows in the same form: a view for a slice of plain columns, and otherwise a copy."""
    if isinstance(matrix, CodedMatrix):
        plain = matrix.plain[rows] if isinstance(rows, slice) else take_rows(matrix.plain, rows)
        return CodedMatrix(plain, matrix.coded[rows], matrix.is_coded)
    return matrix[rows] if isinstance(rows, slice) else take_rows(matrix, rows)


def stacked_rows(parts: Sequence[Any]) -> DesignMatrix:
    """Matrices of one form, each below the last."""
    if not isinstance(parts[0], CodedMatrix):
        return np.concatenate([part.T for part in parts], axis=1).T
    from scipy import sparse

    plain: Any = stacked_rows([part.plain for part in parts])
    coded = sparse.vstack([part.coded for part in parts], format="csr")
    return CodedMatrix(plain, coded, parts[0].is_coded)


def finite_rows(matrix: DesignMatrix) -> np.ndarray[Any, np.dtype[np.bool_]]:
    if isinstance(matrix, CodedMatrix):
        return finite_rows(matrix.plain) & np.isfinite(matrix.coded.sum(axis=1))
    return np.logical_and.reduce(np.isfinite(matrix), axis=1)


def some_columns(matrix: DesignMatrix, columns: Ints) -> DesignMatrix:
    if not isinstance(matrix, CodedMatrix):
        return matrix.T[columns].T
    is_coded = matrix.is_coded[columns]
    plain = matrix.plain.T[(np.cumsum(~matrix.is_coded) - 1)[columns[~is_coded]]].T
    if not is_coded.any():
        return plain
    places = (np.cumsum(matrix.is_coded) - 1)[columns[is_coded]]
    return CodedMatrix(plain, matrix.coded[:, places], is_coded)


def with_columns(matrix: DesignMatrix, more: Floats) -> DesignMatrix:
    """The matrix in the same form, followed by some plain columns."""
    if not isinstance(matrix, CodedMatrix):
        return np.column_stack([matrix, more])
    is_coded = np.append(matrix.is_coded, np.zeros(more.shape[1], dtype=bool))
    return CodedMatrix(np.column_stack([matrix.plain, more]), matrix.coded, is_coded)


def are_equal(one: DesignMatrix, other: DesignMatrix) -> bool:
    """Whether they hold the same values in the same form."""
    if isinstance(one, CodedMatrix) and isinstance(other, CodedMatrix):
        same_form = one.shape == other.shape and np.array_equal(one.is_coded, other.is_coded)
        return (
            same_form and are_equal(one.plain, other.plain) and not (one.coded != other.coded).nnz
        )
    return (
        isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and np.array_equal(one, other)
    )


def column_ranges(matrix: DesignMatrix) -> Ranges:
    """A coded column's range always takes in zero."""
    if not isinstance(matrix, CodedMatrix):
        return matrix.min(0, initial=np.inf), matrix.max(0, initial=-np.inf)
    low, high = np.zeros((2, len(matrix.is_coded)))
    low[~matrix.is_coded], high[~matrix.is_coded] = column_ranges(matrix.plain)
    columns = np.flatnonzero(matrix.is_coded)[matrix.coded.indices]
    np.minimum.at(low, columns, matrix.coded.data)
    np.maximum.at(high, columns, matrix.coded.data)
    return low, high
