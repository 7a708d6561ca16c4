"""The loss and its gradient at one set of coefficients after another."""

import math
from typing import NamedTuple

import numpy as np

from classipy.models.penalised.solvers.problem import Problem
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import in_threads, row_blocks

_THREADED_CELLS = 2**23
# Problems with this many cells, counted once for each class, get a float32 copy of the design.
_FLOAT32_CELLS = 2**16
# The error that float32 leaves in the solution for each unit that the coefficients move.
_FLOAT32_ERROR = 1e-6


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

    def __init__(self, problem: Problem) -> None:
        self._xt, self._likelihood = problem.xt, problem.likelihood
        large = problem.xt.size * problem.likelihood.width >= _FLOAT32_CELLS
        self.xt32 = problem.xt.astype(np.float32) if large else None
        n_columns, n_rows = problem.xt.shape
        self._blocks = row_blocks(n_rows, n_columns // 4, min_rows=4096)
        self._map = in_threads if problem.xt.size > _THREADED_CELLS else map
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
            np.add(by_class @ xt[:, rows], base.eta[:, rows] if base else 0.0, out=eta[:, rows])
            own = derivatives[:, rows]
            loss = self._likelihood.evaluate(eta[:, rows], rows, out=own)
            if base:
                own = (own - base.derivatives[:, rows]).astype(xt.dtype)
            return loss, xt[:, rows] @ own.T

        loss, gradient = 0.0, base.gradient if base else np.zeros(len(coef))
        for share, slopes in self._map(part, self._blocks):
            loss, gradient = loss + share, gradient + slopes.ravel()
        if width > 1:
            # A column's gradients sum to zero over the classes. The loss is flat in that
            # direction, so a rounding error left there would cause a long step.
            by_column = gradient.reshape(-1, width)
            by_column -= by_column @ np.full((width, 1), 1 / width)
        self._last = Evaluation(coef, loss, gradient, eta, derivatives, rounding)
        return self._last
