"""Names for the three kinds of array, and small operations on them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from classipy.numerics.blocks import BLOCK_CELLS, for_each, row_blocks

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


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
