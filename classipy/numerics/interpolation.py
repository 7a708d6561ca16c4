"""A smooth function at many points, from its values at a few."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from classipy.numerics.arrays import Floats

NODES = 20
TOLERANCE = 1e-11


def at_many(function: Callable[[float], Floats], points: Floats) -> Floats:
    """The function's array at each point, from Chebyshev series on stretches where they converge.

    The error is judged for each row of that array, against the row's least size on the stretch.
    """
    order = np.argsort(points)
    values = _on_stretch(function, points[order])
    return values[np.argsort(order)]


def _on_stretch(function: Callable[[float], Floats], points: Floats) -> Floats:
    middle, reach = (points[0] + points[-1]) / 2, (points[-1] - points[0]) / 2
    if len(points) <= 2 * NODES or not points[0] < middle < points[-1]:
        return np.array([function(point) for point in points])
    nodes = chebyshev.chebpts1(NODES)
    values = np.array([function(middle + reach * node) for node in nodes])
    series = np.tensordot(np.linalg.inv(chebyshev.chebvander(nodes, NODES - 1)), values, 1)
    sizes = np.abs(values).max(axis=-1).min(axis=0)
    if (np.abs(series[-2:]).max(axis=(0, -1)) <= TOLERANCE * sizes).all():
        return np.tensordot(chebyshev.chebvander((points - middle) / reach, NODES - 1), series, 1)
    halves = np.split(points, [points.searchsorted(middle)])
    return np.concatenate([_on_stretch(function, half) for half in halves])
