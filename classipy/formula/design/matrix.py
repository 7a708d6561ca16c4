"""Write the design matrix, on threads and straight into its final place."""

import operator
from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from classipy.formula.design.coding import Coding, Piece
from classipy.formula.frames.panel import LONG_COLUMN, as_slice
from classipy.formula.functions.variables import Variables
from classipy.formula.values import ALL, Factor, MatrixVariable, RowIndex, Variable
from classipy.numerics.arrays import Bools, Floats, Ints, tiles_of
from classipy.numerics.blocks import (
    BLOCK_CELLS,
    even_cuts,
    for_each,
    in_threads,
    row_blocks,
    single_threaded_blas,
)
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix, Ranges, column_ranges

FEWEST_CODED = 32
"""A term with this many indicator columns or more is kept as codes."""


class Built(NamedTuple):
    matrix: DesignMatrix
    ranges: Ranges | None
    """Where checking the columns has found them."""


def build(
    coding: Coding, variables: Variables, n_rows: int, rows: Ints | None, largest: float | None
) -> Built | None:
    """The design on some rows, or on all; None unless every size is below `largest`, if given."""
    is_coded = np.zeros(len(coding.names), dtype=bool)
    for start, pieces in coding.products:
        indicators = [p for p in pieces if p.variable in coding.levels and p.contrasts is None]
        is_coded[start : start + _width(pieces)] = _width(indicators) >= FEWEST_CODED
    place = np.append(0, np.cumsum(~is_coded))
    products = [(start, pieces) for start, pieces in coding.products if _width(pieces)]
    count = n_rows if rows is None else len(rows)
    out = np.empty((place[-1], count))

    def multiply(block: slice) -> None:
        for start, pieces in written_out:
            source = block if rows is None else rows[block]
            _multiply(pieces, variables, source, out[place[start] :, block])

    if written_out := [(start, pieces) for start, pieces in products if not is_coded[start]]:
        for_each(multiply, row_blocks(count, len(out)))
    variable_in = np.full(len(out), -1)
    for start, run in coding.copies:
        variable_in[place[start] : place[start] + len(run)] = run
    if (ranges := _copy_columns(variables, variable_in, rows, out, largest)) is None:
        return None
    if not is_coded.any():
        has_ranges = largest is not None and count >= LONG_COLUMN
        return Built(out.T, (ranges[0], ranges[1]) if has_ranges else None)
    from scipy import sparse

    chosen = ALL if rows is None else rows
    terms = [_as_codes(p, variables, chosen, count) for start, p in products if is_coded[start]]
    coded = sparse.hstack(terms, format="csr")
    matrix = CodedMatrix(out.T, coded, is_coded)
    return Built(matrix, None) if _within(coded.data, largest) else None


def _copy_columns(
    variables: Variables, variable_in: Ints, rows: Ints | None, out: Floats, largest: float | None
) -> Floats | None:
    """Fill the columns that are a variable as it stands, and check all while they are in the cache.

    None at the first that reaches `largest`, if given. Otherwise a lower and an upper bound on
    each, which for long columns are the least and greatest values.
    """
    checks = largest is not None
    in_cells = np.append(variables.places, -1)[variable_in]
    apart = np.flatnonzero((variable_in >= 0) & (in_cells < 0))
    singly: dict[int, Any] = {j: variables[int(variable_in[j])] for j in apart.tolist()}
    singly = {j: each.codes if type(each) is Factor else each for j, each in singly.items()}

    def copy(tile: tuple[slice, slice]) -> Any:
        (some, block), target = tile, out[tile]
        source = block if rows is None else rows[block]
        if len(bulk := np.flatnonzero(in_cells[some] >= 0)):
            cells = variables.cells[as_slice(in_cells[some][bulk])]
            target[as_slice(bulk)] = cells[:, block] if rows is None else cells.take(rows[block], 1)
        for j in singly.keys() & range(some.start, some.stop) if singly else ():
            out[j, block] = singly[j][source]
        if checks and out.shape[1] >= LONG_COLUMN:
            return column_ranges(target.T)
        return (target.min(initial=0), target.max(initial=0)) if checks else (0, 0)

    tiles = tiles_of(singly.values(), *out.shape)
    bounds = np.full((2, len(out)), [[np.inf], [-np.inf]])
    for (some, _), (low, high) in zip(tiles, in_threads(copy, tiles), strict=True):
        bounds[:, some] = np.minimum(bounds[0, some], low), np.maximum(bounds[1, some], high)
        if not _within(bounds[:, some], largest):
            return None
    return bounds


def _within(values: Floats, largest: float | None) -> bool:
    return largest is None or -largest < values.min(initial=0) <= values.max(initial=0) < largest


def _width(pieces: Sequence[Piece]) -> int:
    return prod(len(piece.suffixes) for piece in pieces)


def _as_codes(term: Sequence[Piece], variables: Variables, rows: RowIndex, count: int) -> Any:
    """A term as a CSR array. A row has an entry for each product of its numeric columns."""
    from scipy import sparse

    columns, values, stride = np.zeros((1, count), dtype=np.int32), np.ones((1, count)), 1
    for piece in term:
        variable = variables[piece.variable]
        if isinstance(variable, Factor) and piece.contrasts is None:
            places = np.full(len(variable.levels) + 1, -1, dtype=np.int32)
            places[_indicated(piece, variable)] = np.arange(len(piece.suffixes))
            column = places.take(variable.codes[rows])[None]
            own_columns, own_values = np.maximum(column, 0), column >= 0
        else:
            own_values = _columns(piece, variable, rows)
            own_columns = np.arange(len(own_values), dtype=np.int32)[:, None]
        shape = len(own_values) * len(values), count
        columns = (stride * own_columns[:, None] + columns).reshape(shape)
        with np.errstate(all="ignore"):
            values = (own_values[:, None] * values).reshape(shape)
        stride *= len(piece.suffixes)
    starts = np.arange(count + 1, dtype=np.int32) * len(values)
    return sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), (count, stride))


def as_view(columns: Sequence[Variable], largest: float | None = None) -> Floats | None:
    """The columns as a read-only matrix with no copy, if they lie side by side in one buffer.

    None also unless the root of the sum of squares is below `largest`, if given.
    """
    arrays = [c for c in columns if isinstance(c, np.ndarray) and c.dtype == np.float64]
    if not arrays or len(arrays) < len(columns) or len(first := arrays[0]) < LONG_COLUMN:
        return None
    if not all(
        c.base is first.base is not None
        and c.strides == (8,)
        and c.ctypes.data == first.ctypes.data + j * first.nbytes
        for j, c in enumerate(arrays)
    ):
        return None
    cells = as_strided(first, (len(first) * len(arrays),), (8,), writeable=False)
    if largest is not None:
        parts = even_cuts(len(cells), 4 * BLOCK_CELLS)
        with single_threaded_blas(), np.errstate(all="ignore"):
            squares = sum(in_threads(lambda part: np.dot(cells[part], cells[part]), parts))
        if not np.sqrt(squares) < largest:
            return None
    return cells.reshape(len(arrays), -1).T


def in_place(variables: Variables, largest: float) -> Floats | None:
    """`as_view` of all the variables."""
    cells = variables.cells
    if not len(cells):
        return as_view(list(variables), largest)
    if variables.others or cells.dtype != np.float64 or not cells.flags.c_contiguous:
        return None
    return as_strided(cells.T, writeable=False) if _within(cells, largest) else None


def _columns(piece: Piece, variable: Variable, rows: RowIndex) -> Any:
    if isinstance(variable, MatrixVariable):
        return variable.columns[:, rows]
    if not isinstance(variable, Factor):
        return variable[rows].astype(np.float64, copy=False)[None]
    codes = variable.codes[rows]
    if piece.contrasts is not None:
        return piece.contrasts.take(codes, axis=1)
    return codes == _indicated(piece, variable).astype(codes.dtype)[:, None]


def _indicated(piece: Piece, factor: Factor) -> Ints:
    """The codes of the levels that have a column."""
    codes = np.arange(len(factor.levels))
    return codes[codes != piece.baseline][: len(piece.suffixes)]


def _multiply(pieces: Sequence[Piece], variables: Variables, rows: RowIndex, out: Floats) -> None:
    """Write every product of one column from each piece, the first piece varying fastest."""
    result, *others = [_columns(piece, variables[piece.variable], rows) for piece in pieces]
    for other in others:
        with np.errstate(all="ignore"):
            result = (other[:, None] * result).reshape(len(other) * len(result), out.shape[1])
    out[: len(result)] = result


def missing_numbers(variables: Sequence[Variable], n_rows: int) -> Bools:
    """The rows in which some numeric variable is missing."""
    columns = [v for v in variables if isinstance(v, np.ndarray) and v.dtype.kind == "f"]
    columns += [column for v in variables if type(v) is MatrixVariable for column in v.columns]
    if n_rows < LONG_COLUMN:  # a call for each of 20,000 columns would take longer than the fit
        missing = np.zeros(n_rows, dtype=bool)
        for some in row_blocks(len(columns), 8 * n_rows, 1) if columns and n_rows else ():
            missing |= np.isnan(np.concatenate(columns[some]).reshape(-1, n_rows).max(axis=0))
        return missing

    def scan(tile: tuple[slice, slice]) -> Bools | None:
        parts = [column[tile[1]] for column in columns[tile[0]]]
        # Squares cannot cancel, so only a NaN makes their sum one. No other pass is as quick.
        suspects = [part for part in parts if np.isnan(np.dot(part, part))]
        return reduce(operator.ior, map(np.isnan, suspects)) if suspects else None

    missing, tiles = np.zeros(n_rows, dtype=bool), tiles_of(columns, len(columns), n_rows)
    with single_threaded_blas(), np.errstate(all="ignore"):
        for (_, block), found in zip(tiles, in_threads(scan, tiles), strict=True):
            if found is not None:
                missing[block] |= found
    return missing
