"""The binomial links, in logs so that no probability is ever clamped."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from classipy.numerics.arrays import Floats


@dataclass(frozen=True)
class Link:
    quantile: Callable[[Floats], Floats]
    """From a probability to the linear predictor."""
    log_tails: Callable[[Floats], tuple[Floats, Floats]]
    """log(mu) and log(1 - mu)."""
    log_density: Callable[[Floats], Floats]
    """log(d mu / d eta)."""
    hazards: Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]
    """From eta and the log tails, the density over mu and over 1 - mu: the log tails' slopes."""
    bend: Callable[[Floats], Floats]
    """The slope of `log_density`."""
    steepness: Callable[[Floats], Floats] | None = None
    """A bound on both hazards within one unit of eta, for a link in which they can pass one.
    These are also the links whose observed information is positive and not the expected."""
    concave: bool = True
    """Whether the log-likelihood is concave, and so has one peak."""
    canonical: bool = False
    """Whether R's iteration is Newton's method, and so ends at the optimum itself."""
    edges: tuple[float, float] = (-np.inf, np.inf)
    """The linear predictors between which the mean is a probability."""

    def information(self, eta: Floats) -> Floats:
        """What one trial is expected to tell of its linear predictor."""
        return np.multiply(*self.hazards(eta, *self.log_tails(eta)))


def _logistic_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    below = np.minimum(eta, 0)
    above = below - eta
    shared = np.log1p(np.exp(below + above))
    below -= shared
    above -= shared
    return below, above


def _normal_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    small = special.log_ndtr(-np.abs(eta))
    large = np.log1p(-np.exp(small))
    return np.where(eta < 0, small, large), np.where(eta < 0, large, small)


def _normal_log_density(eta: Floats) -> Floats:
    return -(eta**2 + np.log(2 * np.pi)) / 2


def _normal_hazards(eta: Floats, log_mu: Floats, log_rest: Floats) -> tuple[Floats, Floats]:
    log_density = _normal_log_density(eta)
    up, down = log_density - log_mu, log_density - log_rest
    # Far out the two logs cancel to rounding, and the hazard is the distance itself.
    for log_hazard, far in ((up, eta < -1e4), (down, eta > 1e4)):
        log_hazard[far] = np.log(np.abs(eta[far]))
    return np.exp(up), np.exp(down)


def _gumbel_rate(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 300))


def _gumbel_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    # Far down, 1 - exp(-exp(eta)) is exp(eta), which would underflow.
    log_mu = np.log(-np.expm1(-_gumbel_rate(np.maximum(eta, -40))))
    return np.where(eta < -40, eta, log_mu), -_gumbel_rate(eta)


def _gumbel_log_density(eta: Floats) -> Floats:
    return np.minimum(eta, 300) - _gumbel_rate(eta)


def _cauchy_log_density(eta: Floats) -> Floats:
    return -np.log(np.pi) - 2 * np.log(np.hypot(1, eta))


def _cauchy_hazards(eta: Floats, log_mu: Floats, log_rest: Floats) -> tuple[Floats, Floats]:
    log_density = _cauchy_log_density(eta)
    return np.exp(log_density - log_mu), np.exp(log_density - log_rest)


def _cauchy_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    return np.log(np.arctan2(1, -eta) / np.pi), np.log(np.arctan2(1, eta) / np.pi)


def _log_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    eta = np.minimum(eta, -1e-300)
    return eta, np.log(-np.expm1(eta))


def _identity_log_tails(eta: Floats) -> tuple[Floats, Floats]:
    return np.log(eta.clip(1e-300, 1)), np.log((1 - eta).clip(1e-300, 1))


LINKS = {
    "logit": Link(
        lambda mu: np.log(mu / (1 - mu)),
        _logistic_log_tails,
        lambda eta: np.add(*_logistic_log_tails(eta)),
        lambda eta, log_mu, log_rest: (np.exp(log_rest), np.exp(log_mu)),
        lambda eta: -np.tanh(eta / 2),
        canonical=True,
    ),
    "probit": Link(
        special.ndtri,
        _normal_log_tails,
        _normal_log_density,
        _normal_hazards,
        np.negative,
        lambda eta: np.abs(eta) + 2,
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        _gumbel_log_tails,
        _gumbel_log_density,
        lambda eta, log_mu, log_rest: (np.exp(_gumbel_log_density(eta) - log_mu), -log_rest),
        lambda eta: 1 - _gumbel_rate(eta),
        # Past the cap a row's information has underflowed to zero.
        lambda eta: np.exp(np.clip(eta + 1, 0, 6.7)),
    ),
    "cauchit": Link(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        _cauchy_log_tails,
        _cauchy_log_density,
        _cauchy_hazards,
        lambda eta: -2 * eta / (1 + eta**2),
        concave=False,
    ),
}
# Past an edge, which only a new row can be, the probability stays at 0 or 1.
BINOMIAL_LINKS = LINKS | {
    "log": Link(
        np.log,
        _log_log_tails,
        lambda eta: np.where(eta > 0, -np.inf, eta),
        lambda eta, log_mu, log_rest: (np.ones_like(eta), np.exp(log_mu - log_rest)),
        np.ones_like,
        edges=(-np.inf, 0),
    ),
    "identity": Link(
        np.positive,
        _identity_log_tails,
        lambda eta: np.where((eta < 0) | (eta > 1), -np.inf, 0),
        lambda eta, log_mu, log_rest: (np.exp(-log_mu), np.exp(-log_rest)),
        np.zeros_like,
        edges=(0, 1),
    ),
}
