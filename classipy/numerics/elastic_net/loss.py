"""A problem, and its loss and gradient at one set of coefficients after another."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.elastic_net.columns import Columns, sketch
from classipy.numerics.elastic_net.likelihood import Likelihood

_THREADED_CELLS = 2**23
# The error that float32 leaves in the solution for each unit that the coefficients move.
_SINGLE_ERROR = 1e-6


@dataclass(frozen=True, eq=False)
class Problem:
    """A likelihood, its columns, and each column's penalties for a lambda of one."""

    likelihood: Likelihood
    columns: Columns
    lasso: Floats
    ridge: Floats
    usable: Bools


class _Visit(NamedTuple):
    coef: Floats
    eta: Floats
    derivatives: Floats
    gradient: Floats


class Loss:
    """Works from the last coefficients in float32, whose error is relative to the change, and
    afresh in float64 once the changes add up to more than the tolerance allows."""

    def __init__(self, problem: Problem) -> None:
        self._columns, self._likelihood = problem.columns, problem.likelihood
        self.sketch = sketch(problem.columns)
        n_columns, n_rows = problem.columns.shape
        self._blocks = row_blocks(n_rows, n_columns // 4, min_rows=4096)
        self._map = in_threads if n_rows * n_columns > _THREADED_CELLS else map
        self._shape = problem.likelihood.width, n_rows
        self._mean = np.full((self._shape[0], 1), 1 / self._shape[0])
        self._last: _Visit | None = None
        self.rounding = 0.0
        """A bound on the error that the last result has gathered."""

    def at(self, coef: Floats, tolerance: float) -> tuple[float, Floats, Floats]:
        """The loss, its gradient, and its derivatives by the linear predictors."""
        last, columns, change = self._last, self.sketch, coef
        if last:
            change = coef - last.coef
            self.rounding += _SINGLE_ERROR * math.sqrt(change.dot(change))
            if self.rounding >= tolerance:
                last = None
        if not last:
            columns, change, self.rounding = self._columns, coef, 0.0
        by_class = change.reshape(-1, self._shape[0])
        eta, derivatives = np.empty(self._shape), np.empty(self._shape)

        def part(rows: slice) -> tuple[float, Floats]:
            own, own_eta = derivatives[:, rows], eta[:, rows]
            np.add(columns.combine(by_class, rows), last.eta[:, rows] if last else 0.0, own_eta)
            loss = self._likelihood.evaluate(own_eta, rows, own)
            return loss, columns.correlate(own - last.derivatives[:, rows] if last else own, rows)

        loss, gradient = 0.0, last.gradient if last else np.zeros(len(coef))
        for share, slopes in self._map(part, self._blocks):
            loss, gradient = loss + share, gradient + slopes.ravel()
        if self.sketch is not self._columns:
            if self._shape[0] > 1:
                # Gradients sum to zero over classes. Only a ridge, however slight, would hold
                # back a step along their rounding error.
                by_column = gradient.reshape(by_class.shape)
                by_column -= by_column @ self._mean
            self._last = _Visit(coef, eta, derivatives, gradient)
        return loss, gradient, derivatives
