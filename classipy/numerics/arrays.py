"""Names for the three kinds of array, and small operations on them."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from classipy.numerics.blocks import BLOCK_CELLS, MIN_BLOCK_ROWS, even_cuts, for_each, row_blocks

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

WIDEST_TILE = 64
"""Of data stored by rows. A wider tile is short, and each of its columns costs a call."""


def tiles_of(columns: Iterable[NDArray[Any]], width: int, n_rows: int) -> list[tuple[slice, slice]]:
    """Cuts of columns and of rows. Whole columns stream fastest, unless they are stored by rows."""
    if n_rows > MIN_BLOCK_ROWS and not all(column.flags.contiguous for column in columns):
        blocks = row_blocks(n_rows, min(width, WIDEST_TILE))
        return [(some, rows) for rows in blocks for some in even_cuts(width, WIDEST_TILE)]
    cells = 2 * BLOCK_CELLS
    return list(product(even_cuts(width, cells // max(n_rows, 1) or 1), even_cuts(n_rows, cells)))


def stack_columns(
    columns: Sequence[NDArray[Any]], n_rows: int, dtype: DTypeLike = float
) -> NDArray[Any]:
    """A copy as columns by rows. One large array gets its memory far faster than many small."""
    out = np.empty((len(columns), n_rows), dtype)

    def copy(tile: tuple[slice, slice]) -> None:
        for target, column in zip(out[tile], columns[tile[0]], strict=True):
            target[:] = column[tile[1]]

    for_each(copy, tiles_of(columns, *out.shape))
    return out


def take_rows(x: Floats, rows: Ints) -> Floats:
    """Gather rows of a column-major matrix, keeping it column-major."""
    if not x.flags.f_contiguous:
        return np.asfortranarray(x[rows])
    if len(rows) * x.shape[1] <= 4 * BLOCK_CELLS:
        return x.T.take(rows, axis=1).T
    columns = np.empty((x.shape[1], len(rows)))
    parts = row_blocks(*columns.shape, min_rows=1)
    # Any mode but "raise" lets take write straight into `out`.
    for_each(lambda part: x.T[part].take(rows, axis=1, out=columns[part], mode="wrap"), parts)
    return columns.T


def quartiles(values: Floats) -> Floats:
    """The least value, R's three quartiles and the greatest.

    numpy's own quantile takes longer than a small fit, and than a sort of a large array.
    """
    ordered, places = np.sort(values), np.arange(5) * (len(values) - 1) / 4
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)
