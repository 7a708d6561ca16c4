"""A start for an intercept that offsets have moved too far for Newton's method to find."""

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.newton import Objective

MAX_DOUBLINGS = 50


def near_minimum(objective: Objective, start: Floats) -> Floats:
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
