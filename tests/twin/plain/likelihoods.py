"""Negative log-likelihoods of flat coefficients, with their gradients and curvatures.

`root` gives a matrix A whose A'A is the curvature. A far value would leave A'A itself no digits.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from tests.twin.plain.algebra import softmax


class Multinomial(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    equations: np.ndarray
    """Equations by classes: which class each linear predictor belongs to."""

    @property
    def size(self):
        return self.x.shape[1] * len(self.equations)

    def _scores(self, coef, x):
        return x @ coef.reshape(x.shape[1], -1) @ self.equations

    def probabilities(self, coef, x):
        return softmax(self._scores(coef, x))

    def loss(self, coef):
        scores, own = self._scores(coef, self.x), (np.arange(len(self.y)), self.y)
        scores -= scores[own][:, None]
        losses = np.logaddexp.reduce(scores, axis=1)
        errors = np.exp(scores - losses[:, None])
        errors[own] = np.expm1(-losses)
        gradient = self.x.T @ (self.weights[:, None] * errors) @ self.equations.T
        return self.weights @ losses, gradient.ravel()

    def root(self, coef):
        p = self.probabilities(coef, self.x)
        first, second = np.triu_indices(p.shape[1], 1)
        sizes = np.sqrt(self.weights[:, None] * p[:, first] * p[:, second])
        pairs = (self.equations[:, first] - self.equations[:, second]).T
        return np.einsum("ic,ij,ce->icje", sizes, self.x, pairs).reshape(-1, self.size)

    def firth_loss(self, coef):
        """The loss less half the log determinant of the information."""
        value, gradient = self.loss(coef)
        _, spreads, axes = np.linalg.svd(self.root(coef), full_matrices=False)
        if spreads[-1] < 1e-100:
            return np.inf, gradient
        inverse = (axes.T / spreads).reshape(self.x.shape[1], -1, self.size)
        white = np.einsum("ij,jes->ies", self.x, inverse)
        p = self.probabilities(coef, self.x)
        by_class = np.einsum("ies,ek->iks", white, self.equations)
        gaps = by_class - np.einsum("ik,iks->is", p, by_class)[:, None]
        variances = (gaps**2).sum(axis=2)
        pulls = p * (variances - (p * variances).sum(axis=1, keepdims=True)) / 2
        gradient -= (self.x.T @ (self.weights[:, None] * pulls) @ self.equations.T).ravel()
        return value - np.log(spreads).sum(), gradient


class ProportionalOdds(NamedTuple):
    """The coefficients are the cuts and then the slopes. `x` has no intercept."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    n_cuts: int

    def _ends(self, coef):
        """Each row's lower and upper cut less its predictor, and their gradients."""
        cuts, eta = np.r_[-np.inf, coef[: self.n_cuts], np.inf], self.x @ coef[self.n_cuts :]
        unit = np.eye(self.n_cuts + 2)[:, 1:-1]
        sides = self.y, self.y + 1
        return *(cuts[k] - eta for k in sides), *(np.c_[unit[k], -self.x] for k in sides)

    def probabilities(self, coef, x):
        below = special.expit(coef[: self.n_cuts] - (x @ coef[self.n_cuts :])[:, None])
        return np.diff(below, prepend=0, append=1)

    def loss(self, coef):
        """F(b) - F(a) is F(b) F(-a) (1 - exp(a - b)), for the logistic F."""
        if (np.diff(coef[: self.n_cuts]) <= 0).any():
            return np.inf, 0 * coef
        a, b, da, db = self._ends(coef)
        odds = self._width_odds(coef)
        losses = np.logaddexp(0, a) + np.logaddexp(0, -b) + np.log1p(odds)
        slopes = special.expit(a)[:, None] * da - special.expit(-b)[:, None] * db
        return self.weights @ losses, self.weights @ (slopes + odds[:, None] * (da - db))

    def _width_odds(self, coef):
        widths = np.diff(np.r_[-np.inf, coef[: self.n_cuts], np.inf])[self.y]
        return np.exp(-widths) / -np.expm1(-widths)

    def root(self, coef):
        (a, b, da, db), odds = self._ends(coef), self._width_odds(coef)
        bends = [special.expit(t) * special.expit(-t) for t in (a, b)] + [odds * (1 + odds)]
        parts = zip(bends, (da, db, db - da), strict=True)
        return np.vstack([np.sqrt(self.weights * bend)[:, None] * d for bend, d in parts])


def _probit(eta, y):
    t = np.where(y, eta, -eta)
    ratio = np.sqrt(2 / np.pi) / special.erfcx(-t / np.sqrt(2))
    return -special.log_ndtr(t), np.where(y, -ratio, ratio), ratio * np.maximum(ratio + t, 0)


def _cloglog(eta, y):
    rate = np.exp(eta.clip(-600, 600))
    event = -np.expm1(-rate)
    ratio = rate * np.exp(-rate) / event
    curvature = ratio * np.maximum(ratio + rate - 1, 0)
    losses = np.where(y, -np.log(event) + np.maximum(-600 - eta, 0), rate)
    return losses, np.where(y, -ratio, rate), np.where(y, curvature, rate)


LINKS = {"probit": _probit, "cloglog": _cloglog}
"""Each gives the rows' losses, and their first two derivatives."""


class Binomial(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    link: str

    @property
    def size(self):
        return self.x.shape[1]

    def probabilities(self, coef, x):
        return np.exp([-LINKS[self.link](x @ coef, y)[0] for y in (0, 1)]).T

    def loss(self, coef):
        losses, slopes, _ = LINKS[self.link](self.x @ coef, self.y)
        return self.weights @ losses, (self.weights * slopes) @ self.x

    def root(self, coef):
        return self.x * np.sqrt(self.weights * LINKS[self.link](self.x @ coef, self.y)[2])[:, None]
