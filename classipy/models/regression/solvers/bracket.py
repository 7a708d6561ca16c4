"""The best intercept, which offsets can move too far for Newton's method to find."""

import numpy as np

from classipy.models.regression.solvers.descent import Descent, Objective
from classipy.models.regression.solvers.extent import Glimpse
from classipy.models.regression.solvers.peaks import MAX_CLIMBS, Likelihood, is_dip
from classipy.numerics.arrays import Floats

MAX_DOUBLINGS = 50


def _near_minimum(objective: Objective, start: Floats) -> Floats:
    """A point within a half of where the slope in one coefficient changes sign.

    Far from there a deviance is straight or exponential, and a Newton step is huge or tiny.
    """

    def falls_towards(value: float) -> float:
        return float(np.sign(objective(np.array([value]), information=False).gradient[0]))

    near = float(start[0])
    sign = width = falls_towards(near)
    for _ in range(MAX_DOUBLINGS):
        if not sign or falls_towards(near + width) != sign:
            break
        near, width = near + width, 2 * width
    while abs(width) > 1:
        width /= 2
        if falls_towards(near + width) == sign:
            near += width
    return np.array([near + width / 2])


def fit_null(likelihood: Likelihood, level: Floats) -> Descent:
    """The highest peak of a model with an intercept at most. `level` is best without offsets."""
    if not likelihood.basis.intercept:
        return likelihood.climb(level[:0])
    if not likelihood.totals.has_offset:
        return likelihood.climb(level)
    objective, offsets = likelihood.objective, likelihood.source.total(Glimpse.of_offsets)
    starts = [_near_minimum(objective, level)]
    if not likelihood.convex and offsets.high[0] - offsets.low[0] > 1:
        # A peak lies where the intercept brings some row near the boundary.
        cancelling = -np.r_[offsets.x[:, 0], offsets.low, offsets.high].round()
        grid = np.unique(cancelling[:, None] + np.arange(-2, 2.5, 0.5))[:, None]
        values = np.array([objective(point, information=False).deviance for point in grid])
        dips = is_dip(values)
        starts += list(grid[dips][np.argsort(values[dips])[:MAX_CLIMBS]])
    return min(map(likelihood.climb, starts), key=lambda peak: peak.last.deviance)
