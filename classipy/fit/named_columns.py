"""Numeric columns for the results that have no formula to find them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing
from classipy.formula import numeric_matrix
from classipy.formula.table import as_table, unknown_column
from classipy.numerics.arrays import Floats

ALWAYS_COPIED_CELLS = 2**19


def kept_columns(data: Any) -> pd.DataFrame:
    """The data as a frame that later changes to the original leave alone.

    A large frame is shared where pandas' copy-on-write guards it.
    """
    table = as_table(data)
    if table.frame is not None and table.frame.size > ALWAYS_COPIED_CELLS:
        return table.frame.copy(deep=False)
    x, names, index = numeric_matrix(table)
    return pd.DataFrame(x, index.copy(), pd.Index(names, dtype=object), copy=False)


def row_reader(frame: pd.DataFrame, names: Sequence[str]) -> Callable[[slice], Floats]:
    """A function from a slice to those rows of some numeric columns, with NaN kept.

    It gives a view of a frame that is one matrix, and else copies only the rows asked for.
    """
    arrays = as_table(frame).arrays
    for name in names:
        if name not in arrays:
            raise unknown_column(name, list(arrays))
    columns = [arrays[name] for name in names]
    if not all(isinstance(c, np.ndarray) and c.dtype.kind in "fiu" for c in columns):
        return numeric_matrix(dict(zip(names, columns, strict=True)))[0].__getitem__
    if frame._mgr.nblocks == 1 and columns[0].dtype == float and list(arrays) == list(names):
        return frame.to_numpy().__getitem__
    return lambda rows: np.array([column[rows] for column in columns], dtype=float).T


def columns_by_name(frame: pd.DataFrame, names: Sequence[str]) -> Floats:
    """All rows of some numeric columns. The result may be a view of the frame."""
    return row_reader(frame, names)(slice(None))


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming them."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
