"""An approximate inverse Hessian of the active coefficients, kept for as long as it pays."""

from dataclasses import dataclass

import numpy as np
from numpy.linalg import LinAlgError

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.elastic_net.factors import (
    ClassFactors,
    DenseFactor,
    Factor,
    Hessian,
    is_wide,
    joint_factor,
)

# Costs are in multiply-adds of a matrix product. They steer the speed, never the answer.
_CALL_OVERHEAD = 2e6
_STREAMING = 8
_LARGEST_JOINT = 5000


def _step_cost(n_rows: int, n_columns: int, width: int, n_active: int) -> float:
    """The cost of one evaluation and one step with a factor at hand."""
    passes = n_rows * (n_columns * (_STREAMING + 2 * width) + 150 * width)
    return _CALL_OVERHEAD + passes + 4 * n_active * min(n_active / width, 4 * n_rows)


def _factor_size(n_rows: int, n_active: int, width: int) -> int:
    return n_rows * width if is_wide(n_rows, n_active, width) else n_active


def _factor_cost(n_rows: int, n_active: int, width: int) -> float:
    size = _factor_size(n_rows, n_active, width)
    products = n_rows * n_active**2 / 2
    if size < n_active:
        products = n_active * n_rows**2 + 100 * width * size**2
    return _CALL_OVERHEAD / 2 + 100 * n_rows * n_active + products + size**3 / 4


@dataclass
class Experience:
    """What the factors so far have shown about a problem."""

    single_precision: bool = True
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
        self.cost = _factor_cost(n_rows, len(ids), width) / step
        """What a new factor costs, in steps."""
        self.exact = True
        if width > 1:
            # A ridge penalty loosens the ties between classes, which the lasso leaves strong.
            affordable = 10 if hessian.ridge.any() else 200
            affordable = max(affordable, 5 * (experience.most_steps_apart - 8))
            fits = _factor_size(n_rows, len(ids), width) <= _LARGEST_JOINT
            self.exact = fits and self.cost <= affordable
        if not self.exact:
            self.cost = width * _factor_cost(n_rows, len(ids) // width, 1) / step
        build = joint_factor if self.exact else ClassFactors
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
        self._held: set[int] = set()
        self._corrections = np.empty((0, self._size))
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
        whole = self._whole_columns(active)
        regrouped = whole is not None and not np.array_equal(whole, self._whole)  # type: ignore[arg-type]
        self._whole = whole
        if entering.size:
            self._factor.extend(entering)
        if not (entering.size or regrouped) and self._held == set(leaving.tolist()):
            return
        self._held, self._corrections = set(leaving.tolist()), self._corrections[:0]
        if leaving.size:
            columns = self._columns(leaving)
            self._corrections = np.linalg.inv(np.linalg.cholesky(columns[:, leaving])) @ columns

    def hold(self, j: int) -> Floats:
        """Stop coefficient j, and return how the others best follow a unit change in it."""
        self._held.add(j)
        column = self._columns(np.array([j]))[0]
        if len(self._corrections):
            column = column - self._corrections[:, j] @ self._corrections
        if not column[j] > 0:
            raise LinAlgError
        self._corrections = np.concatenate([self._corrections, [column / np.sqrt(column[j])]])
        return column / column[j]

    @property
    def n_held(self) -> int:
        return len(self._held)

    def solve(self, vector: Floats) -> Floats:
        """The inverse Hessian times a vector that is zero off the active coefficients."""
        out = self._solve_members(vector)
        if self._held:
            out -= (self._corrections @ vector) @ self._corrections
            out[list(self._held)] = 0.0
        return out

    def _columns(self, ids: Ints) -> Floats:
        """Columns of the factor's inverse, one a row."""
        out = np.zeros((len(ids), self._size))
        out[np.arange(len(ids)), ids] = 1.0
        if len(ids) > 2 and isinstance(factor := self._factor, DenseFactor):
            out[:, factor.members] = factor.solve_many(out[:, factor.members])
            return out
        return np.array([self._solve_members(unit) for unit in out])

    def _solve_members(self, vector: Floats) -> Floats:
        members, whole, width = self._factor.members, self._whole, self.hessian.width
        out = np.zeros(self._size)
        if whole is None or not whole.size:
            out[members] = self._factor.solve(vector[members])
            return out
        # Moving a column alike in every class leaves the loss as it is. Factors of single
        # classes cannot see that, so that direction is solved apart, from the ridge alone.
        mean = np.full((width, 1), 1 / width)
        contrasts, by_class = vector.copy(), out.reshape(-1, width)
        common = vector.reshape(-1, width)[whole] @ mean
        contrasts.reshape(-1, width)[whole] -= common
        out[members] = self._factor.solve(contrasts[members])
        ridge = self.hessian.ridge[whole * width, None]
        shift = np.divide(common, ridge, out=np.zeros_like(common), where=ridge > 0)
        by_class[whole] += shift - by_class[whole] @ mean
        return out
