"""How the cells of a matrix or a data frame are written."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from classipy.display.grid import Grid, TextColumn
from classipy.display.numbers import format_label, format_numbers, format_ratios


def labelled_grid(
    frame: pd.DataFrame,
    columns: Sequence[Sequence[str]],
    *,
    right: bool | Sequence[bool] = True,
    gap: int = 1,
    axis_names: bool = False,
) -> Grid:
    """Put a frame's labels around its written cells, which come column by column."""
    index = frame.index
    named = axis_names and (frame.columns.name is not None or index.name is not None)
    stubs = []
    for level, name in enumerate(index.names):
        labels = [format_label(label) for label in index.get_level_values(level)]
        if level < index.nlevels - 1:  # an outer label shows once for its run of rows
            keys = [key[: level + 1] for key in index]
            labels = ["" if i and keys[i] == keys[i - 1] else x for i, x in enumerate(labels)]
        stubs.append(TextColumn(_name(name) if named or index.nlevels > 1 else "", labels, False))
    sides = [right] * len(columns) if isinstance(right, bool) else right[: len(columns)]
    body = [
        TextColumn(format_label(label), cells, side)
        for label, cells, side in zip(frame.columns, columns, sides, strict=True)
    ]
    return Grid(stubs, body, _name(frame.columns.name) if named else None, gap)


def _name(name: object) -> str:
    return "" if name is None else format_label(name)


def column_cells(column: pd.Series, digits: int, na: str = "NA") -> list[str]:
    """Write one column of any type."""
    missing = column.isna().to_numpy()
    present = (column[~missing] if missing.any() else column).infer_objects()
    kind = present.dtype.kind
    if kind in "iu":
        written = format_numbers(present.to_numpy())
    elif kind == "f":
        written = format_numbers(present.to_numpy(dtype=float), digits)
    elif kind == "M":
        written = present.astype(str).tolist()
    else:
        written = [format_label(value) for value in present]
    cells = np.full(len(column), na if kind in "iufb" else "<NA>", dtype=object)
    cells[~missing] = written
    return cells.tolist()


def matrix_grid(
    frame: pd.DataFrame, digits: int, gap: int = 1, zero: str | None = None, na: str = "NA"
) -> Grid:
    columns = []
    for _, column in frame.items():
        cells = column_cells(column, digits, na)
        if zero is not None:
            for row in np.flatnonzero((column == 0).fillna(False)):
                indent = len(cells[row]) - len(cells[row].lstrip())
                cells[row] = (" " * indent + zero).ljust(len(cells[row]))
        columns.append(cells)
    return labelled_grid(frame, columns, gap=gap, axis_names=True)


def ratio_grid(frame: pd.DataFrame) -> Grid:
    cells = np.reshape(np.array(format_ratios(frame.to_numpy(float)), object), frame.shape)
    return labelled_grid(frame, cells.T.tolist(), axis_names=True)


def frame_grid(
    frame: pd.DataFrame, digits: int = 7, row_names: bool = True, ratios: Sequence[str] = ()
) -> Grid:
    columns = [
        format_ratios(column) if name in ratios else column_cells(column, digits)
        for name, column in frame.items()
    ]
    grid = labelled_grid(frame, columns)
    notes = () if len(frame) else ("<0 rows>",)
    return Grid(grid.stubs if row_names else (), grid.columns, notes=notes)


def text_grid(
    frame: pd.DataFrame,
    values: pd.DataFrame,
    cells: np.ndarray,
    right: bool | Sequence[bool],
    heading: Sequence[str],
    row_names: bool = True,
) -> Grid:
    """Use ready-made cells, unless the table was edited and no longer holds their values."""
    corner = np.s_[: frame.shape[0], : frame.shape[1]]
    if not frame.equals(values.iloc[corner]):
        return replace(frame_grid(frame), heading=heading)
    grid = labelled_grid(frame, cells[corner].T.tolist(), right=right, axis_names=True)
    return replace(grid, heading=heading, stubs=grid.stubs if row_names else ())


def count_grid(frame: pd.DataFrame, digits: int = 7) -> Grid:
    """Write all cells in one format, as R does for a `table()`."""
    cells = np.reshape(np.array(format_numbers(frame.to_numpy(), digits), object), frame.shape)
    return labelled_grid(frame, cells.T.tolist(), axis_names=True)
