"""Names for the three kinds of array."""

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
