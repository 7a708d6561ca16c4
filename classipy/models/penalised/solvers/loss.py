"""The loss, a mean of negative log likelihoods under weights that sum to one.

Linear predictors `eta` are held classes by rows. Both likelihoods have three methods:

- `evaluate` returns some rows' part of the loss, and puts its derivatives by `eta` in `out`.
- `probabilities` recovers p from those. The second derivatives are `w * (diag(p) - p p')`.
- `intercepts` gives the best linear predictors that are the same in every row.
"""

import math
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks

_THREADED_CELLS = 2**23
# Problems with this many cells, counted once for each class, get a float32 copy of the design.
_FLOAT32_CELLS = 2**16
# The error that float32 leaves in the solution for each unit that the coefficients move.
_FLOAT32_ERROR = 1e-6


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


class Evaluation(NamedTuple):
    coef: Floats
    loss: float
    gradient: Floats
    eta: Floats
    derivatives: Floats
    """Of the loss by the linear predictors `eta`."""
    rounding: float
    """A bound on the error gathered in float32."""


class Loss:
    """Updates the last evaluation by float32 products, which take half the time.

    Their error is in proportion to the change in the coefficients. When the errors add up to the
    tolerance, everything is computed again in float64.
    """

    def __init__(self, xt: Floats, likelihood: Likelihood) -> None:
        self._xt, self._likelihood = xt, likelihood
        large = xt.size * likelihood.width >= _FLOAT32_CELLS
        self.xt32 = xt.astype(np.float32) if large else None
        self._blocks = row_blocks(xt.shape[1], len(xt) // 4, min_rows=4096)
        self._map = in_threads if xt.size > _THREADED_CELLS else map
        self._last: Evaluation | None = None

    def at(self, coef: Floats, tolerance: float) -> Evaluation:
        xt, change, rounding, base = self._xt, coef, 0.0, None
        if self._last and self.xt32 is not None:
            moved = coef - self._last.coef
            error = self._last.rounding + _FLOAT32_ERROR * math.sqrt(moved.dot(moved))
            if error < tolerance:
                xt, change, rounding, base = self.xt32, moved, error, self._last
        width = self._likelihood.width
        by_class = change.reshape(-1, width).T.astype(xt.dtype, copy=False)
        eta, derivatives = np.empty((width, xt.shape[1])), np.empty((width, xt.shape[1]))

        def part(rows: slice) -> tuple[float, Floats]:
            block, linear, own = xt[:, rows], eta[:, rows], derivatives[:, rows]
            if base:
                np.add(by_class @ block, base.eta[:, rows], out=linear)
            else:
                np.matmul(by_class, block, out=linear)
            loss = self._likelihood.evaluate(linear, rows, own)
            if base:
                own = (own - base.derivatives[:, rows]).astype(xt.dtype)
            return loss, (block @ own.T).ravel()

        loss, gradient = 0.0, base.gradient if base else None
        for share, slopes in self._map(part, self._blocks):
            loss, gradient = loss + share, slopes if gradient is None else gradient + slopes
        assert gradient is not None
        if width > 1:
            # A column's gradients sum to zero over the classes. The loss is flat in that
            # direction, so a rounding error left there would cause a long step.
            by_column = gradient.reshape(-1, width)
            by_column -= by_column @ np.full((width, 1), 1 / width)
        self._last = Evaluation(coef, loss, gradient, eta, derivatives, rounding)
        return self._last
