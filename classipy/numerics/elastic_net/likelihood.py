"""The loss and its derivatives by the linear predictors, which are held classes by rows."""

from typing import Protocol

import numpy as np

from classipy.numerics.arrays import Floats, Ints


class Likelihood(Protocol):
    """A weighted mean of negative log likelihoods. The weights sum to one."""

    width: int
    """Linear predictors a row: one for two classes, else one for each class."""
    weights: Floats

    def evaluate(self, eta: Floats, rows: slice, out: Floats) -> float:
        """Return these rows' part of the loss, and put its derivatives in `out`."""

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

    def evaluate(self, eta: Floats, rows: slice, out: Floats) -> float:
        odds = np.multiply(eta[0], self._away[rows], out=out[0])  # against the row's own class
        np.exp(np.minimum(odds, 700.0, out=odds), out=odds)
        totals = odds + 1.0
        odds /= totals
        odds *= self._signed_weights[rows]
        # log1p takes three times as long, for digits that the sum would lose.
        return np.log(totals, out=totals).dot(self.weights[rows])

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

    def evaluate(self, eta: Floats, rows: slice, out: Floats) -> float:
        observed, weights = self._observed[:, rows], self.weights[rows]
        np.subtract(eta, eta.max(axis=0), out=out)
        loss = -np.vecdot(out, observed).sum()
        np.exp(out, out=out)
        totals = out.sum(axis=0)
        out *= weights / totals
        out -= observed
        return loss + np.log(totals).dot(weights)

    def probabilities(self, derivatives: Floats) -> Floats:
        return ((derivatives + self._observed) / self.weights).clip(0.0, 1.0)

    def intercepts(self) -> Floats:
        logs = np.log(self._observed.sum(axis=1))
        return logs - logs.mean()


def likelihood_of(y: Ints, weights: Floats, n_classes: int) -> Likelihood:
    return Binomial(y, weights) if n_classes == 2 else Multinomial(y, weights, n_classes)
