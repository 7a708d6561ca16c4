"""Write the design matrix: one threaded pass over row blocks, straight into its final place."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from classipy.formula.design.coding import Coding, Piece
from classipy.formula.frames.panel import LONG_COLUMN, as_slice
from classipy.formula.functions.variables import Variables
from classipy.formula.values import ALL, Factor, MatrixVariable, RowIndex, Variable
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix

FEWEST_CODED = 32
"""A term with this many indicator columns or more is kept as codes."""


def build(
    coding: Coding, variables: Variables, n_rows: int, rows: Ints | None, largest: float | None
) -> DesignMatrix | None:
    """The design on some rows, or on all; None unless every size is below `largest`, if given."""
    is_coded = np.zeros(len(coding.names), dtype=bool)
    for start, pieces in coding.products:
        indicators = [p for p in pieces if p.variable in coding.levels and p.contrasts is None]
        is_coded[start : start + _width(pieces)] = _width(indicators) >= FEWEST_CODED
    place = np.append(0, np.cumsum(~is_coded))
    products = [(start, pieces) for start, pieces in coding.products if _width(pieces)]
    variable_in = np.full(place[-1], -1)
    for start, run in coding.copies:
        variable_in[place[start] : place[start] + len(run)] = run
    copied = np.flatnonzero(variable_in >= 0)
    places = variables.places[variable_in[copied]]
    bulk_to, bulk_from = as_slice(copied[places >= 0]), as_slice(places[places >= 0])
    singly: list[Any] = [variables[i] for i in variable_in[copied[places < 0]].tolist()]
    singly = [each.codes if type(each) is Factor else each for each in singly]
    singly_to = copied[places < 0].tolist()
    count = n_rows if rows is None else len(rows)
    out = np.empty((place[-1], count))

    def write(block: slice) -> bool:
        source, target = block if rows is None else rows[block], out[:, block]
        if len(variables.cells):
            cells = variables.cells
            target[bulk_to] = (cells[:, block] if rows is None else cells.take(rows[block], 1))[
                bulk_from
            ]
        for j, column in zip(singly_to, singly, strict=True):
            target[j] = column[source]
        for start, pieces in products:
            if not is_coded[start]:
                _multiply(pieces, variables, source, target[place[start] :])
        return _within(target, largest)

    if not all(in_threads(write, row_blocks(count, len(out)))):
        return None
    if not is_coded.any():
        return out.T
    from scipy import sparse

    chosen = ALL if rows is None else rows
    terms = [_as_codes(p, variables, chosen, count) for start, p in products if is_coded[start]]
    coded = sparse.hstack(terms, format="csr")
    return CodedMatrix(out.T, coded, is_coded) if _within(coded.data, largest) else None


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

    None also unless every size is below `largest`, if given.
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
    x = as_strided(first, (len(first), len(arrays)), (8, first.nbytes), writeable=False)
    return x if all(in_threads(lambda b: _within(x[b], largest), row_blocks(*x.shape))) else None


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

    def scan(block: slice) -> Bools:
        missing = np.empty((len(columns), block.stop - block.start), dtype=bool)
        for j, column in enumerate(columns):
            np.isnan(column[block], out=missing[j])
        return np.logical_or.reduce(missing)

    return np.concatenate(list(in_threads(scan, row_blocks(n_rows, len(columns) // 8))))
