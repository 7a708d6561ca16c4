"""Numeric columns for the results that have no formula to find them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing
from classipy.formula import numeric_matrix
from classipy.formula.table import as_table, unknown_column
from classipy.numerics.arrays import Floats

ALWAYS_COPIED_CELLS = 2**19


def _all_floats(frame: pd.DataFrame) -> bool:
    return set(frame.dtypes.tolist()) == {np.dtype(float)}


def kept_columns(data: Any) -> pd.DataFrame:
    """All columns as one matrix of floats, which later changes to the data leave alone.

    A large frame that already is such a matrix is shared, where pandas' copy-on-write guards it.
    """
    table = as_table(data)
    frame = table.frame
    if frame is not None and frame.size > ALWAYS_COPIED_CELLS and _all_floats(frame):
        # The frame's matrix is a view if its columns lie together, and else a fresh copy.
        x = frame.to_numpy()
        if np.may_share_memory(x, next(iter(table.arrays.values()))):
            return frame.copy(deep=False)
        return pd.DataFrame(x, frame.index.copy(), frame.columns, copy=False)
    x, names, index = numeric_matrix(table)
    return pd.DataFrame(x, index.copy(), pd.Index(names, dtype=object), copy=False)


def columns_by_name(frame: pd.DataFrame, names: Sequence[str]) -> Floats:
    """Some numeric columns of new data, with NaN kept. The result may be a view of the frame."""
    known = list(map(str, frame.columns.tolist()))
    places = {name: j for j, name in enumerate(known)}
    for name in names:
        if name not in places:
            raise unknown_column(name, known)
    if len(places) < len(known):
        repeated = {name for j, name in enumerate(known) if places[name] != j}.intersection(names)
        if repeated:
            raise ClassipyError(
                f"The data has more than one column named {listing(sorted(repeated))}. Drop the "
                "repeats."
            )
    chosen = frame if known == list(names) else frame.iloc[:, [places[name] for name in names]]
    if _all_floats(chosen):
        return chosen.to_numpy()
    return numeric_matrix(chosen)[0]


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming them."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
