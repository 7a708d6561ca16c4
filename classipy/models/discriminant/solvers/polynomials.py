"""All products of the predictors up to a total degree, as a choice of basis for fda."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from classipy.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A basis whose columns are products of the columns of `(x - centre) / scale`."""

    centre: Floats
    scale: Floats
    factors: Ints
    """Terms by degree: the columns that each term multiplies, with -1 for none."""

    @classmethod
    def of(cls, centre: Floats, scale: Floats, degree: int) -> "Polynomial":
        """The terms of lower degree come first."""
        products = list(combinations_with_replacement(range(-1, len(centre)), degree))
        return cls(centre, scale, np.array(products[1:]))

    @classmethod
    def linear(cls, width: int) -> "Polynomial":
        """The columns as they are, so that coefficients and densities keep their units."""
        return cls(np.zeros(width), np.ones(width), np.arange(width)[:, None])

    def __len__(self) -> int:
        return len(self.factors)

    def __call__(self, x: Floats) -> Floats:
        standard = np.empty((len(self.centre) + 1, len(x)))
        np.subtract(x.T, self.centre[:, None], out=standard[:-1])
        standard[:-1] /= self.scale[:, None]
        standard[-1] = 1
        columns = standard[self.factors[:, 0]]
        for factor in self.factors.T[1:]:
            columns *= standard[factor]
        return columns.T

    def labels(self, names: Sequence[str]) -> list[str]:
        powers = (Counter(j for j in term if j >= 0) for term in self.factors.tolist())
        return [
            "*".join(names[j] + f"^{power}" * (power > 1) for j, power in term.items())
            for term in powers
        ]

    def select(self, kept: Ints) -> "Polynomial":
        return replace(self, factors=self.factors[kept])
