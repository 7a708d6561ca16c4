"""Percentile and BCa intervals, as chapter 5 of Davison and Hinkley (1997) defines them."""

import numpy as np
from scipy import special

from classipy.numerics.arrays import Floats


def order_statistics(values: Floats, shares: Floats) -> tuple[Floats, bool]:
    """The values of rank (R + 1) times each share, and whether an end of the values was reached.

    Between two ranks they are interpolated on the scale of normal quantiles.
    """
    count = len(values)
    scores = special.ndtri(np.arange(1, count + 1) / (count + 1))
    ranks = (count + 1) * shares
    extreme = bool(((ranks <= 1) | (ranks >= count)).any())
    return np.interp(special.ndtri(shares), scores, np.sort(values)), extreme


def bca_shares(values: Floats, original: float, acceleration: float, shares: Floats) -> Floats:
    """The shares, corrected for bias and skewness. NaN if all the values lie to one side."""
    bias = special.ndtri(np.mean(values < original))
    if not np.isfinite(bias):
        return shares * np.nan
    shifted = bias + special.ndtri(shares)
    return special.ndtr(bias + shifted / (1 - acceleration * shifted))


def acceleration_of(influence: Floats, counts: Floats) -> float:
    """From each cell's influence on a statistic, and its number of cases."""
    size = np.abs(influence).max()
    if size == 0:
        return 0.0
    scaled = influence / size
    return float(counts @ scaled**3 / (6 * (counts @ scaled**2) ** 1.5))


def regression_influence(frequencies: Floats, values: Floats) -> Floats:
    """Each case's influence on each column of `values`, from how often the replicates drew it."""
    # A replicate's frequencies have a fixed sum, so they need no intercept beside them.
    slopes = np.linalg.lstsq(frequencies, values - values.mean(axis=0))[0]
    return slopes - slopes.mean(axis=0)
