"""Climbing a likelihood whose linear predictors may be confined to a range.

The peak can lie on the edge of that range, where Newton's method would jam. A small share of a case
added to every row keeps the peak inside, as a logarithmic barrier does, and then shrinks away.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classipy.models.regression.solvers.descent import Descent, Objective
from classipy.models.regression.solvers.extent import Glimpse
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.numerics.arrays import Floats

BARRIERS = 10.0 ** -np.arange(2, 13, 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class RangedLikelihood(Likelihood):
    """It is not `convex` if it has edges, since a start beyond them says nothing of the peak."""

    concave: bool
    edges: tuple[float, float]
    with_barrier: Callable[[float], Objective] | None
    """None if the deviance itself is infinite at the edges."""
    level: Floats
    """The best linear predictor for all rows to share."""

    @property
    def origin(self) -> Floats:
        return self.basis.constant(self.level)

    def climb(self, start: Floats, axes: Floats | None = None) -> Descent:
        if self.with_barrier is None:
            return self._descend(self.objective, start, axes, self.concave, 0)
        deviances: tuple[float, ...] = ()
        for barrier in BARRIERS:
            end = self._descend(self.with_barrier(barrier), start, axes, self.concave, 0)
            start, deviances = end.coefficients, deviances[:-1] + end.deviances
        last = replace(end.last, deviance=self.objective(start, False).deviance)
        return replace(end, last=last, deviances=deviances)

    def peaks(self, first: Descent, axes: Floats | None = None) -> list[Descent]:
        return [first]

    def null_peak(self, level: Floats) -> Descent:
        low, high = self.edges
        if not (self.basis.intercept and self.totals.has_offset) or np.isinf(self.edges).all():
            return super().null_peak(level)
        offsets = self.source.total(Glimpse.of_offsets)
        if np.isinf(high):
            return self.climb(level - offsets.low)
        if np.isinf(low):
            return self.climb(level - offsets.high)
        return self.climb((low + high - offsets.low - offsets.high) / 2)
