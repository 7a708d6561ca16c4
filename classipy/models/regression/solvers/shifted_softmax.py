"""A multinomial model's total probabilities at many shifts of its log odds, by matrix products."""

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import row_blocks

LARGEST_SHIFT = 100
"""Beyond this, the squares of the denominators could underflow."""


def shifted_totals(p: Floats, shifts: Floats, z: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Totals, as shifts by classes, and their slopes, as shifts by classes by equations by columns.

    `p` is classes by rows, `shifts` has a column for each equation, and `z` is columns by rows. A
    shift multiplies each class's probability by a factor, so only the denominator is new.
    """
    factors = np.exp(np.insert(shifts, 0, 0, axis=1))
    first, second = np.triu_indices(len(p), 1)
    totals, pairs = np.zeros(factors.shape), np.zeros((len(shifts), len(first) * len(z)))
    for rows in row_blocks(len(weights), 4 * len(shifts), 128):
        own, weighted = p[:, rows], p[:, rows] * weights[rows]
        inverse = np.reciprocal(factors @ own)
        totals += inverse @ weighted.T
        products = (weighted[first] * own[second])[:, None] * z[:, rows]
        pairs += np.square(inverse, out=inverse) @ products.reshape(pairs.shape[1], -1).T
    scales = factors[:, first] * factors[:, second]
    by_pair = pairs.reshape(len(shifts), len(first), -1) * scales[..., None]
    # The slope of one class's probability in another's log odds is minus their product.
    slopes = np.zeros((len(shifts), len(p), len(p), len(z)))
    slopes[:, first, second] = slopes[:, second, first] = -by_pair
    slopes[:, range(len(p)), range(len(p))] = -slopes.sum(axis=2)
    return totals * factors, slopes[:, :, 1:]
