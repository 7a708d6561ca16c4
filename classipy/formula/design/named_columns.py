"""Numeric columns for the results that have no formula to find them."""

from collections.abc import Sequence

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.formula.design.matrix import as_view
from classipy.formula.frames.table import InputTable
from classipy.formula.values import Factor, is_categorical, numbers
from classipy.numerics.arrays import Floats, stack_columns


def columns_by_name(table: InputTable, names: Sequence[str], *, copy: bool = False) -> Floats:
    """Some numeric columns, column-major and with NaN kept.

    Without `copy`, the result may be a read-only view of the table.
    """
    columns = [table.read(name) for name in names]
    if labelled := [name for name, c in zip(names, columns, strict=True) if is_categorical(c)]:
        raise ClassipyError(
            f"Every column must be numeric, unlike {listing(labelled)}. Drop or convert "
            f"{'it' if len(labelled) == 1 else 'them'} first."
        )
    arrays = [numbers(column) if isinstance(column, Factor) else column for column in columns]
    if not copy and (view := as_view(arrays)) is not None:
        return view
    return stack_columns(arrays, len(table)).T


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming them."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
