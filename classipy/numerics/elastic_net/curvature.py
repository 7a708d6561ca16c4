"""An approximate inverse Hessian of the active coefficients, kept for as long as it pays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.linalg import LinAlgError

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.elastic_net.factors import (
    ClassFactors,
    DenseFactor,
    Factor,
    Hessian,
    WideFactor,
    inverse_root,
)

# Costs are in multiply-adds of a matrix product. They steer the speed, never the answer.
_CALL_OVERHEAD = 2e6
_STREAMING = 8
_LARGEST_JOINT = 5000


def _step_cost(n_rows: int, n_columns: int, width: int, n_active: int) -> float:
    """The cost of one evaluation and one step with a factor at hand."""
    passes = n_rows * (n_columns * (_STREAMING + 2 * width) + 150 * width)
    return _CALL_OVERHEAD + passes + 4 * n_active * min(n_active / width, 4 * n_rows)


def _dense_cost(n_rows: int, n_active: int) -> float:
    return _CALL_OVERHEAD / 2 + n_rows * n_active * (100 + n_active / 2) + n_active**3 / 4


def _wide_cost(n_rows: int, n_active: int, width: int) -> float:
    each = _CALL_OVERHEAD / 2 + n_rows**2 * (100 + n_rows * (0.25 if width == 1 else 1))
    return n_rows * n_active * (100 + n_rows / 2) + width * each


@dataclass
class Experience:
    """What the factors so far have shown about a problem."""

    single_precision: bool = True
    false_entries: bool = False
    """Whether coefficients have entered in crowds only to leave, as collinear ones do."""
    most_steps_apart: int = 0
    """The most steps that one lambda has taken with the classes factored apart."""


class Curvature:
    """A factor that outlives changes to the active set.

    Coefficients that enter are appended. Those that leave stay in the factor, held in place by
    taking a rank-one term from its inverse. Vectors here run over all coefficients.
    """

    def __init__(self, hessian: Hessian, active: Bools, experience: Experience) -> None:
        ids = active.nonzero()[0]
        (n_columns, n_rows), width = hessian.columns.shape, hessian.width
        step = _step_cost(n_rows, n_columns, width, len(ids))
        build: Callable[[Hessian, Ints, bool], Factor] = DenseFactor
        cost, cells, ridged = (
            _dense_cost(n_rows, len(ids)),
            len(ids) ** 2,
            np.count_nonzero(hessian.ridge),
        )
        if ridged and (wide := _wide_cost(n_rows, len(ids), width)) < cost:
            build, cost, cells = WideFactor, wide, 2 * width * n_rows**2
        apart = width * _dense_cost(n_rows, len(ids) // width)
        # A ridge penalty loosens the ties between classes, which the lasso leaves strong.
        affordable = max(10 if ridged else 200, 5 * (experience.most_steps_apart - 8))
        self.exact = cost <= 3 * apart or (cells <= _LARGEST_JOINT**2 and cost <= affordable * step)
        if not self.exact:
            build, cost = ClassFactors, apart
        self.cost = cost / step
        """What a new factor costs, in steps."""
        try:
            self._factor: Factor = build(
                hessian,
                ids,
                experience.single_precision
                and (self.cost > 3 or hessian.sketch is not hessian.columns),
            )
        except LinAlgError:
            experience.single_precision = False
            self._factor = build(hessian, ids, False)
        self.hessian = hessian
        self._size = len(active)
        self._held = ids[:0]
        self._corrections = self._spare = np.empty((0, self._size))
        self._whole = self._whole_columns(active)

    def _whole_columns(self, active: Bools) -> Ints | None:
        if self.exact:
            return None
        return np.flatnonzero(active.reshape(-1, self.hessian.width).all(axis=1))

    def cover(self, active: Bools) -> None:
        """Make these the coefficients that move, or raise LinAlgError."""
        inside = np.zeros(self._size, bool)
        inside[self._factor.members] = True
        entering, leaving = (active & ~inside).nonzero()[0], (inside & ~active).nonzero()[0]
        if not self.can_hold(leaving.size):
            raise LinAlgError
        whole = self._whole_columns(active)
        regrouped = whole is not None and not np.array_equal(whole, self._whole)  # type: ignore[arg-type]
        self._whole = whole
        if entering.size:
            self._factor.extend(entering)
        if not (entering.size or regrouped) and np.array_equal(np.sort(self._held), leaving):
            return
        self._held, self._corrections = leaving[:0], self._corrections[:0]
        if leaving.size:
            self.hold(leaving, np.zeros(leaving.size))

    def can_hold(self, count: int) -> bool:
        """Whether holding so many coefficients costs less than a new factor without them."""
        return count < 4 + self.cost

    def hold(self, ids: Ints, moves: Floats) -> Floats:
        """Stop some coefficients, and return how all best follow those `moves` of theirs."""
        units = np.zeros((len(ids), self._size))
        units[np.arange(len(ids)), ids] = 1.0
        columns = self._solve_members(units)
        if self.n_held:
            columns -= self._corrections[:, ids].T @ self._corrections
        whitening = inverse_root(columns.take(ids, axis=1))
        self._held = np.concatenate([self._held, ids])
        if self.n_held > len(self._spare):
            self._spare = np.empty((2 * self.n_held, self._size))
            self._spare[: len(self._corrections)] = self._corrections
        self._corrections = self._spare[: self.n_held]
        return whitening @ moves @ np.matmul(whitening, columns, out=self._corrections[-len(ids) :])

    @property
    def n_held(self) -> int:
        return len(self._held)

    def solve(self, vector: Floats) -> Floats:
        """The inverse Hessian times a vector that is zero off the active coefficients."""
        out = self._solve_members(vector[None])[0]
        if self.n_held:
            out -= self._corrections.dot(vector).dot(self._corrections)
            out[self._held] = 0.0
        return out

    def _solve_members(self, vectors: Floats) -> Floats:
        members, whole, width = self._factor.members, self._whole, self.hessian.width
        out = np.zeros(vectors.shape)
        if whole is None or not whole.size:
            out.T[members] = self._factor.solve(vectors.take(members, axis=1)).T
            return out
        # Moving a column alike in every class leaves the loss as it is. Factors of single
        # classes cannot see that, so that direction is solved apart, from the ridge alone.
        mean, shape = np.full((width, 1), 1 / width), (len(vectors), -1, width)
        contrasts, by_class = vectors.copy(), out.reshape(shape)
        common = vectors.reshape(shape)[:, whole] @ mean
        contrasts.reshape(shape)[:, whole] -= common
        out[:, members] = self._factor.solve(contrasts.take(members, axis=1))
        ridge = self.hessian.ridge[whole * width, None]
        shift = np.divide(common, ridge, out=np.zeros_like(common), where=ridge > 0)
        by_class[:, whole] += shift - by_class[:, whole] @ mean
        return out
