"""Numeric columns for the results that have no formula to find them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing
from classipy.formula.design.matrix import as_view, copy_rows
from classipy.formula.frames.table import InputTable, as_table
from classipy.formula.values import Factor, is_categorical, numbers
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import for_each, row_blocks


def numeric_matrix(data: Any) -> tuple[Floats, tuple[str, ...], pd.Index]:
    """A copy of all the columns, column-major and with NaN kept; their names; and the index."""
    table = as_table(data)
    names = tuple(table.arrays)
    return _stacked(_numeric_columns(table, names), len(table)), names, table.index


def columns_by_name(table: InputTable, names: Sequence[str]) -> Floats:
    """Some numeric columns, with NaN kept. The result may be a read-only view of the table."""
    columns = _numeric_columns(table, names)
    view = as_view(columns)
    return _stacked(columns, len(table)) if view is None else view


def _numeric_columns(table: InputTable, names: Sequence[str]) -> list[Floats]:
    columns = [table.read(name) for name in names]
    if labelled := [name for name, c in zip(names, columns, strict=True) if is_categorical(c)]:
        raise ClassipyError(
            f"Every column must be numeric, unlike {listing(labelled)}. Drop or convert "
            f"{'it' if len(labelled) == 1 else 'them'} first."
        )
    return [numbers(column) if isinstance(column, Factor) else column for column in columns]


def _stacked(columns: list[Floats], n_rows: int) -> Floats:
    out = np.empty((len(columns), n_rows))
    if columns:
        for_each(lambda b: copy_rows(columns, b, out[:, b], n_rows), row_blocks(*out.T.shape))
    return out.T


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming them."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
