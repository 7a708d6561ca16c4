"""Cox's calibration line: the logistic regression of the outcome on the predicted log odds."""

import math

import numpy as np
from scipy import special

from classipy.numerics.arrays import Bools, Floats

SAME_LOG_ODDS = 1e-10
"""Equal rows must tie, though a matrix product may round them differently."""
MOST_STEPS = 200


def log_odds_against_rest(posterior: Floats, event: int) -> Floats:
    """The rest are summed, since one minus a probability near 1 has lost its digits."""
    with np.errstate(divide="ignore"):
        return np.log(posterior[:, event]) - np.log(np.delete(posterior, event, 1).sum(axis=1))


def calibration_line(log_odds: Floats, is_event: Bools, weights: Floats) -> tuple[float, float]:
    """The intercept and the slope, fitted together, as in `rms::val.prob`.

    Probabilities of 0 or 1 have no log odds, and are left out. A constant probability has slope 0.
    If the log odds separate the outcomes, the slope is infinite and the intercept is NaN. With only
    one outcome both are NaN.
    """
    kept = np.isfinite(log_odds) & (weights > 0)
    x, y, shares = log_odds[kept], is_event[kept], weights[kept] / weights[kept].sum()
    if y.all() or not y.any():
        return math.nan, math.nan
    level = math.log(shares[y].sum() / shares[~y].sum())
    if np.ptp(x) <= SAME_LOG_ODDS:
        return level, 0.0
    if x[~y].max() <= x[y].min() + SAME_LOG_ODDS:
        return math.nan, math.inf
    if x[y].max() <= x[~y].min() + SAME_LOG_ODDS:
        return math.nan, -math.inf
    return _maximise(x, np.where(y, 1.0, -1.0), shares, level)


def _maximise(x: Floats, signs: Floats, shares: Floats, level: float) -> tuple[float, float]:
    """Newton's method with step halving, from the flat line. The outcomes overlap."""

    def loss(line: Floats) -> float:
        return -float(shares @ special.log_expit(signs * (line[0] + line[1] * x)))

    line = np.array([level, 0.0])
    current = loss(line)
    for _ in range(MOST_STEPS):
        missed = special.expit(-signs * (line[0] + line[1] * x))
        residuals, curvature = shares * signs * missed, shares * missed * (1 - missed)
        # About this centre the information is diagonal, so there is no system to solve.
        centre = curvature @ x / curvature.sum()
        pull = residuals @ (x - centre)
        rise, turn = residuals.sum() / curvature.sum(), pull / (curvature @ (x - centre) ** 2)
        step = np.array([rise - turn * centre, turn])
        if rise * residuals.sum() + turn * pull <= 1e-14 * current:
            return float(line[0] + step[0]), float(line[1] + step[1])
        while (trial := loss(line + step)) > current:
            step /= 2
        line, current = line + step, trial
    return float(line[0]), float(line[1])
