"""The loss, a mean of negative log likelihoods under weights that sum to one.

Linear predictors `eta` are held classes by rows. Both likelihoods have three methods:

- `evaluate` returns some rows' part of the loss, and puts its derivatives by `eta` in `out`.
- `probabilities` recovers p from those. The second derivatives are `w * (diag(p) - p p')`.
- `intercepts` gives the best linear predictors that are the same in every row.
"""

import numpy as np

from classipy.numerics.arrays import Floats, Ints


class TwoClassLoss:
    def __init__(self, y: Ints, weights: Floats) -> None:
        self.width = 1
        self.weights = weights
        self._signs = 1.0 - 2.0 * y
        self._signed_weights = self._signs * weights

    def evaluate(self, eta: Floats, rows: slice, out: Floats) -> float:
        odds = np.multiply(eta[0], self._signs[rows], out=out[0])  # against the row's own class
        np.exp(np.minimum(odds, 700.0, out=odds), out=odds)
        totals = odds + 1.0
        odds /= totals
        odds *= self._signed_weights[rows]
        # log1p is slower, and the sum would lose its extra digits.
        return np.log(totals, out=totals).dot(self.weights[rows])

    def probabilities(self, derivatives: Floats) -> Floats:
        # This is the probability of the class not observed, which gives the same p (1 - p).
        return derivatives / self._signed_weights

    def intercepts(self) -> Floats:
        events = self._signs < 0
        return np.log([self.weights[events].sum() / self.weights[~events].sum()])


class ManyClassLoss:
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


Likelihood = TwoClassLoss | ManyClassLoss
