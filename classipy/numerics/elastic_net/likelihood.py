"""The loss and its derivatives by the linear predictors, which are held classes by rows."""

from typing import Protocol

import numpy as np

from classipy.numerics.arrays import Floats, Ints


class Likelihood(Protocol):
    """A weighted mean of negative log likelihoods. The weights sum to one."""

    width: int
    """Linear predictors a row: one for two classes, else one for each class."""
    weights: Floats

    def evaluate(self, eta: Floats, rows: slice) -> float:
        """Return these rows' part of the loss, and overwrite `eta` with its derivatives."""

    def probabilities(self, derivatives: Floats) -> Floats:
        """Recover p from the derivatives. Second derivatives are `w * (diag(p) - p p')`."""

    def intercepts(self) -> Floats:
        """The best linear predictors that are the same in every row."""


class Binomial:
    def __init__(self, y: Ints, weights: Floats) -> None:
        self.width = 1
        self.weights = weights
        self._away = 1.0 - 2.0 * y
        self._signed_weights = self._away * weights

    def evaluate(self, eta: Floats, rows: slice) -> float:
        odds = eta[0]  # becomes the odds against the row's own class
        odds *= self._away[rows]
        np.exp(np.minimum(odds, 700.0, out=odds), out=odds)
        loss = np.log1p(odds).dot(self.weights[rows])
        odds /= odds + 1.0
        odds *= self._signed_weights[rows]
        return loss

    def probabilities(self, derivatives: Floats) -> Floats:
        # The other class's probability: it gives the same p (1 - p), and keeps its digits.
        return derivatives / self._signed_weights

    def intercepts(self) -> Floats:
        events = self._away < 0
        return np.log([self.weights[events].sum() / self.weights[~events].sum()])


class Multinomial:
    def __init__(self, y: Ints, weights: Floats, n_classes: int) -> None:
        self.width = n_classes
        self.weights = weights
        self._observed = (y == np.arange(n_classes)[:, None]) * weights

    def evaluate(self, eta: Floats, rows: slice) -> float:
        observed, weights = self._observed[:, rows], self.weights[rows]
        eta -= eta.max(axis=0)
        loss = -np.vecdot(eta, observed).sum()
        np.exp(eta, out=eta)
        totals = eta.sum(axis=0)
        eta *= weights / totals
        eta -= observed
        return loss + np.log(totals).dot(weights)

    def probabilities(self, derivatives: Floats) -> Floats:
        return np.clip((derivatives + self._observed) / self.weights, 0.0, 1.0)

    def intercepts(self) -> Floats:
        logs = np.log(self._observed.sum(axis=1))
        return logs - logs.mean()


def likelihood_of(y: Ints, weights: Floats, n_classes: int) -> Likelihood:
    return Binomial(y, weights) if n_classes == 2 else Multinomial(y, weights, n_classes)
