"""A starting point for the next lambda, extrapolated from the solutions before it."""

import math
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Bools, Floats

_KEPT = 5  # solutions, enough for a polynomial of degree four
# Row i gives the backward difference of order i, from solutions that are latest first.
_DIFFERENCES = np.array(
    [[(-1.0) ** j * math.comb(i, j) for j in range(_KEPT)] for i in range(_KEPT)]
)


class History(NamedTuple):
    """Recent solutions, latest first, at lambdas that are about evenly spaced in logs."""

    coefs: Floats
    lambda_: float
    loss: float
    spacing: float = math.nan
    """The last fall in log lambda. `lambda_` and `loss` are those of the latest solution."""

    def after(self, lambda_: float, coef: Floats, loss: float) -> "History":
        kept = self.coefs if self._is_next(lambda_) else self.coefs[:1]
        coefs = np.concatenate([coef[None], kept])[:_KEPT]
        return History(coefs, lambda_, loss, math.log(self.lambda_ / lambda_))

    def forecast(self, lambda_: float, has_lasso: Bools) -> Floats:
        """Extrapolate by a polynomial, whose degree rises while the differences keep shrinking."""
        latest, known = self.coefs[0], len(self.coefs)
        if not self._is_next(lambda_):
            return latest
        differences = _DIFFERENCES[:known, :known] @ self.coefs
        sizes = np.vecdot(differences, differences).tolist()
        terms = 2
        while terms < known and sizes[terms] < 0.5 * sizes[terms - 1]:
            terms += 1
        forecast = differences[:terms].sum(axis=0)
        forecast[(forecast * latest <= 0) & has_lasso] = 0.0
        return forecast

    def _is_next(self, lambda_: float) -> bool:
        return 0.7 * self.spacing < math.log(self.lambda_ / lambda_) < 1.3 * self.spacing
