"""Signs and an order for the predictors that follow from their values alone.

A search that breaks ties by position, or draws a random direction, would otherwise give another
fit when a predictor is negated or the formula is reordered.
"""

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.moments import Moments
from classipy.numerics.sample import Sample

SYMMETRIC = 1e-6
"""A skewness below this may be rounding."""


def orientation(sample: Sample, moments: Moments) -> tuple[Floats, Ints]:
    """Point each predictor towards its longer tail, and sort them by skewness.

    Gives `signs` and `order`, such that `(x * signs)[:, order]` is the same however the columns of
    `x` were signed and ordered.

    A balanced factor or a grid has no skewness, so each predictor's mean under uneven row weights
    is added. The weights ignore units, signs, order and labels. Only data that are their own
    mirror image are then left undecided.
    """
    n, counts = len(sample), moments.counts
    centre, spreads = moments.centre, np.sqrt(moments.total_squares / n)
    centroids = (moments.means - centre) / spreads
    of_class = counts / n + np.vecdot(centroids, centroids)

    def odd_moments(block: Sample) -> Floats:
        z = (block.x - centre) / spreads
        within = z - centroids[block.y]
        weights = np.sqrt(of_class[block.y] + np.einsum("ij,ij->i", within, within))
        return np.array([np.einsum("ij,ij,ij->j", z, z, z), weights @ z])

    skewness, tilt = sample.total(odd_moments) / n
    signs = np.where(np.where(np.abs(skewness) > SYMMETRIC, skewness, tilt) < 0, -1.0, 1.0)
    return signs, np.argsort(signs * (skewness + tilt), kind="stable")
