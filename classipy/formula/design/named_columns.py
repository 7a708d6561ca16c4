"""Numeric columns for the results that have no formula to find them."""

from collections.abc import Sequence

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.formula import numeric_matrix
from classipy.formula.frames.table import InputTable
from classipy.numerics.arrays import Floats


def columns_by_name(table: InputTable, names: Sequence[str]) -> Floats:
    """Some numeric columns, with NaN kept. The result may be a read-only view of the table."""
    arrays = {name: table.array(name) for name in names}
    return numeric_matrix(InputTable(arrays, table.index), borrow=True)[0]


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming them."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
