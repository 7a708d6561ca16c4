"""Write the design matrix: one threaded pass over row blocks, straight into its final place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from classipy.formula.design.coding import Coding, Piece
from classipy.formula.values import Factor, Matrix, Rows, Variable
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks


def build(
    coding: Coding,
    variables: Sequence[Variable],
    n_rows: int,
    rows: Ints | None,
    *,
    largest: float | None,
    borrow: bool = False,
) -> Floats | None:
    """The design on some rows, or on all; None unless every size is below `largest`, if given.

    With `borrow`, data that already is the design is not copied.
    """
    runs = [(start, _cells([variables[i] for i in run])) for start, run in coding.copies]
    lent = None
    if borrow and rows is None and len(runs) == 1 and not coding.products:
        lent = _side_by_side(runs[0][1])
    count = n_rows if rows is None else len(rows)
    out = np.empty((len(coding.names), count)) if lent is None else lent

    def write(block: slice) -> bool:
        target = out[:, block]
        if lent is None:
            source = block if rows is None else rows[block]
            for start, columns in runs:
                _copy(columns, source, target[start : start + len(columns)], n_rows)
            for start, pieces in coding.products:
                _multiply(pieces, variables, source, target[start:])
        if largest is None:
            return True
        return bool(-largest < target.min(initial=0) and target.max(initial=0) < largest)

    return out.T if all(in_threads(write, row_blocks(count, len(out)))) else None


def _cells(variables: list[Variable]) -> list[Any]:
    return [each.codes if type(each) is Factor else each for each in variables]


def _copy(columns: list[Any], rows: Rows, out: Floats, n_rows: int) -> None:
    if isinstance(rows, slice) and out.shape[1] == n_rows:
        np.concatenate(columns, out=out.reshape(-1))
        return
    for j, column in enumerate(columns):
        out[j] = column[rows]


def _side_by_side(columns: list[Any]) -> Floats | None:
    """Long float columns that lie evenly spaced in one buffer, as a read-only matrix."""
    first = columns[0]
    if len(first) < 5000 or first.base is None:
        return None
    if not all(
        c.base is first.base and c.dtype == np.float64 and c.strides == (8,) for c in columns
    ):
        return None
    steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
    if steps - {first.nbytes}:
        return None
    return as_strided(first, (len(columns), len(first)), (first.nbytes, 8), writeable=False)


def _columns(piece: Piece, variable: Variable, rows: Rows) -> Any:
    if isinstance(variable, Matrix):
        return variable.columns[:, rows]
    if not isinstance(variable, Factor):
        return variable[rows].astype(np.float64, copy=False)[None]
    codes = variable.codes[rows]
    if piece.contrasts is not None:
        return piece.contrasts.take(codes, axis=1)
    levels = np.arange(piece.first_level, len(variable.levels), dtype=codes.dtype)
    return codes == levels[:, None]


def _multiply(
    pieces: Sequence[Piece], variables: Sequence[Variable], rows: Rows, out: Floats
) -> None:
    """Write every product of one column from each piece, the first piece varying fastest."""
    result, *others = [_columns(piece, variables[piece.variable], rows) for piece in pieces]
    for other in others:
        with np.errstate(all="ignore"):
            result = (other[:, None] * result).reshape(len(other) * len(result), out.shape[1])
    out[: len(result)] = result


def missing_numbers(variables: Sequence[Variable], n_rows: int) -> Bools:
    """The rows in which some numeric variable is missing."""
    columns = [v for v in variables if isinstance(v, np.ndarray) and v.dtype.kind == "f"]
    columns += [column for v in variables if isinstance(v, Matrix) for column in v.columns]

    def scan(block: slice) -> Bools:
        missing = np.empty((len(columns), block.stop - block.start), dtype=bool)
        for j, column in enumerate(columns):
            np.isnan(column[block], out=missing[j])
        return np.logical_or.reduce(missing)

    return np.concatenate(list(in_threads(scan, row_blocks(n_rows, len(columns) // 8))))
