"""The inverse Hessian of the active coefficients, kept up to date as they enter and leave."""

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import lapack

from classipy.models.penalised.solvers.hessian import (
    ByClass,
    Cholesky,
    Decomposition,
    Hessian,
    Woodbury,
    cholesky,
)
from classipy.models.penalised.solvers.problem import Problem
from classipy.numerics.arrays import Bools, Floats, Ints

# Costs are rough counts of multiply-adds, with this allowance for the overhead of numpy's calls.
_OVERHEAD = 1e6
_LARGEST_JOINT_CELLS = 5000**2


def cheapest(
    problem: Problem, n_active: int, steps_by_class: int
) -> tuple[type[Decomposition], float]:
    """How to decompose the Hessian, and what that costs as a number of Newton steps.

    `steps_by_class` is the most steps that any lambda has so far taken with `ByClass`.
    """
    (n_columns, n_rows), width = problem.xt.shape, problem.likelihood.width
    has_ridge = problem.ridge.any()

    def cholesky_cost(size: int) -> float:
        return _OVERHEAD + n_rows * size * (100 + size / 2) + size**3 / 4

    step = 2 * _OVERHEAD + n_rows * (n_columns * (8 + 2 * width) + 150 * width)
    step += 4 * n_active * min(n_active / width, 4 * n_rows)
    woodbury = n_rows * n_active * (100 + n_rows / 2)
    woodbury += width * (_OVERHEAD + n_rows**2 * (100 + n_rows * (0.25 if width == 1 else 1)))
    by_class = width * cholesky_cost(n_active // width)
    way: type[Decomposition] = Cholesky
    cost, cells = cholesky_cost(n_active), n_active**2
    if has_ridge and woodbury < cost:
        way, cost, cells = Woodbury, woodbury, 2 * width * n_rows**2
    # A ridge weakens the links between classes, so leaving them out costs fewer extra steps.
    affordable = max(10 if has_ridge else 200, 5 * (steps_by_class - 8)) * step
    if (cells > _LARGEST_JOINT_CELLS or cost > affordable) and cost > 3 * by_class:
        way, cost = ByClass, by_class
    return way, cost / step


class InverseHessian:
    """Multiplies vectors, which run over all coefficients, by the active ones' inverse Hessian.

    A coefficient that enters is appended to the decomposition. One that leaves stays in it, and
    is held still by subtracting a term of rank one from the inverse.
    """

    def __init__(self, way: type[Decomposition], cost: float, hessian: Hessian, ids: Ints) -> None:
        self.cost, self.is_exact = cost, way is not ByClass
        self._decomposition = way(hessian, ids)
        self.held = ids[:0]
        self._corrections = np.empty((0, len(hessian.ridge)))

    def can_hold(self, count: int) -> bool:
        """Whether holding so many coefficients costs less than starting again without them."""
        return count < 4 + self.cost

    def update(self, active: Bools) -> None:
        """Make these the coefficients that move, or raise LinAlgError."""
        inside = np.zeros(len(active), bool)
        inside[self._decomposition.members] = True
        entering, leaving = (active & ~inside).nonzero()[0], (inside & ~active).nonzero()[0]
        if not self.can_hold(leaving.size):
            raise LinAlgError
        if entering.size:
            self._decomposition.extend(entering)
        if entering.size or not np.array_equal(np.sort(self.held), leaving):
            self.held, self._corrections = leaving[:0], self._corrections[:0]
            if leaving.size:
                self.hold(leaving, np.zeros(leaving.size))

    def hold(self, ids: Ints, moves: Floats) -> Floats:
        """Hold some coefficients. Returns the best step in which they make the given moves."""
        units = np.zeros((len(ids), self._corrections.shape[1]))
        units[np.arange(len(ids)), ids] = 1.0
        rows = self._solve(units) - self._corrections[:, ids].T @ self._corrections
        whitening = np.tril(lapack.dtrtri(cholesky(rows.take(ids, axis=1)), lower=1)[0])
        self.held = np.concatenate([self.held, ids])
        self._corrections = np.concatenate([self._corrections, whitening @ rows])
        return whitening @ moves @ self._corrections[-len(ids) :]

    def times(self, vector: Floats) -> Floats:
        """The product with a vector that is zero off the active coefficients."""
        out = self._solve(vector[None])[0]
        if self.held.size:
            out -= self._corrections.dot(vector).dot(self._corrections)
            out[self.held] = 0.0
        return out

    def _solve(self, vectors: Floats) -> Floats:
        out, members = np.zeros(vectors.shape), self._decomposition.members
        out.T[members] = self._decomposition.solve(vectors.take(members, axis=1)).T
        return out
