"""A matrix that is not worked out until it is read."""

from collections.abc import Callable
from typing import Any

import numpy as np

from classipy.numerics.arrays import Floats


class Deferred:
    """`np.asarray` gives the matrix, and so does a pickle. It then lets go of the computation."""

    def __init__(self, compute: Callable[[], Floats]) -> None:
        self._held: Callable[[], Floats] | Floats = compute

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        if callable(held := self._held):
            held = self._held = held()
        return np.array(held, dtype, copy=copy)

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()
