"""Names for the three kinds of array, and small operations on them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def take_rows(x: Floats, rows: Ints) -> Floats:
    """Gather rows of a column-major matrix, keeping it column-major."""
    if x.flags.f_contiguous:
        return x.T.take(rows, axis=1).T
    return np.asfortranarray(x[rows])


def quartiles(values: Floats) -> Floats:
    """The least value, R's three quartiles and the greatest.

    numpy's own quantile takes longer than a small fit, and than a sort of a large array.
    """
    ordered, places = np.sort(values), np.arange(5) * (len(values) - 1) / 4
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)
