"""P-values and intervals that allow for making all the pairwise comparisons among some means."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import row_blocks

ADJUSTMENTS = ("tukey", "bonferroni", "holm", "sidak", "fdr", "none")
_WIDEST_RANGE = 50.0
"""Normal values span more than this with a probability below 1e-250."""


def n_means(n_pairs: int) -> float:
    """How many means have this many pairs."""
    return float(1 + np.sqrt(1 + 8 * n_pairs)) / 2


@lru_cache(maxsize=16)
def _log_range_tail(count: float) -> Callable[[Floats], Floats]:
    """The log probability that `count` standard normal values span more than a width."""
    from scipy.interpolate import CubicSpline

    widths, step = np.linspace(0, _WIDEST_RANGE, 1251)[:, None], 0.1
    largest = widths / 2 + np.arange(-9, 9, step)
    below = special.ndtr(largest)
    density = count * below ** (count - 1) * np.exp(-(largest**2) / 2) / np.sqrt(2 * np.pi)
    with np.errstate(divide="ignore"):
        some_far = -np.expm1((count - 1) * np.log1p(-special.ndtr(largest - widths) / below))
    spline: Callable[[Floats], Floats]
    spline = CubicSpline(widths[:, 0], np.log(step * (density * some_far).sum(axis=1)))
    return spline


def range_tail(q: Floats, count: float, df: float) -> Floats:
    """The upper tail of the studentised range of `count` means.

    scipy's takes milliseconds for each value, and 100 means have 4,950 pairs.
    """
    log_tail = _log_range_tail(count)

    def normal_tail(widths: Floats) -> Floats:
        return np.exp(log_tail(np.minimum(widths, _WIDEST_RANGE))) * (widths < _WIDEST_RANGE)

    if np.isinf(df):
        return np.minimum(normal_tail(q), 1)

    def density(log_sd: Floats) -> Floats:
        return np.exp(df * (log_sd - np.expm1(2 * log_sd) / 2))

    # The trapezoid rule over the log of the estimated deviation, centred where a tail has its mass.
    reach = np.sqrt(45 / df)
    nodes = np.arange(-reach - reach**2, min(reach, 3), min(0.04, 0.5 / np.sqrt(df)))
    tails = np.empty(len(q))
    for rows in row_blocks(len(q), len(nodes)):
        some = np.minimum(q[rows, None], 1e100)
        log_sd = nodes - np.log1p(some**2 / (2 * df)) / 2
        tails[rows] = (density(log_sd) * normal_tail(some * np.exp(log_sd))).sum(axis=1)
    return np.minimum(tails / density(nodes).sum(), 1)


def _t_tail(t: Floats, df: float) -> Floats:
    return 2 * (special.ndtr(-np.abs(t)) if np.isinf(df) else special.stdtr(df, -np.abs(t)))


def adjusted_p(t: Floats, df: float, adjust: str) -> Floats:
    """Two-sided p-values of t statistics. Each row is a family, and none is missing."""
    p, count = _t_tail(t, df), t.shape[1]
    if count < 2 or adjust == "none" or df == 0:
        return p
    if adjust == "tukey":
        return range_tail(np.sqrt(2) * np.abs(t).ravel(), n_means(count), df).reshape(t.shape)
    if adjust == "sidak":
        return -np.expm1(special.xlog1py(count, -p))
    if adjust == "bonferroni":
        return np.minimum(count * p, 1)
    order, ranks = np.argsort(p), np.arange(1, count + 1)
    rising = np.take_along_axis(p, order, 1)
    if adjust == "holm":
        rising = np.maximum.accumulate(rising * ranks[::-1], axis=1)
    else:
        rising = np.minimum.accumulate((rising * count / ranks)[:, ::-1], axis=1)[:, ::-1]
    np.put_along_axis(p, order, np.minimum(rising, 1), 1)
    return p


def interval_adjustment(adjust: str) -> str:
    """The stepwise methods have no intervals of their own."""
    return "bonferroni" if adjust in ("holm", "fdr") else adjust


def adjusted_multiplier(level: float, count: int, df: float, adjust: str) -> float:
    """How many standard errors `count` intervals reach to each side, to hold all at once."""
    from scipy import optimize

    def reach(alpha: float) -> float:
        return -float(special.ndtri(alpha / 2) if np.isinf(df) else special.stdtrit(df, alpha / 2))

    def excess(t: float) -> float:
        return float(range_tail(np.array([np.sqrt(2) * t]), n_means(count), df)[0]) - (1 - level)

    if count < 2 or adjust == "none" or df == 0:
        return reach(1 - level)
    if adjust == "tukey":
        return float(optimize.brentq(excess, 0, 2 * reach((1 - level) / count)))
    return reach(1 - level ** (1 / count) if adjust == "sidak" else (1 - level) / count)
