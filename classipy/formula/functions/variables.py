"""Evaluated variables, of which those that are a panel's columns stay in one array."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classipy.formula.values import Variable
from classipy.numerics.arrays import Ints


@dataclass(frozen=True, eq=False)
class Variables:
    cells: NDArray[Any]
    """Plain numeric variables by rows. It may be a view of the caller's data."""
    places: Ints
    """Each variable's row in `cells`, or -1."""
    others: dict[int, Variable]
    """The rest, by position."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, i: int) -> Variable:
        return self.others[i] if i in self.others else self.cells[self.places[i]]

    def __setitem__(self, i: int, variable: Variable) -> None:
        self.others[i], self.places[i] = variable, -1

    def __iter__(self) -> Iterator[Variable]:
        return map(self.__getitem__, range(len(self)))

    def copy(self) -> "Variables":
        return replace(self, places=np.copy(self.places), others=self.others.copy())
