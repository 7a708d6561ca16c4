"""The inverse Hessian of the active coefficients, kept up to date as they enter and leave."""

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import lapack

from classipy.models.penalised.solvers.hessian import Cholesky, Hessian, Way, Woodbury, cholesky
from classipy.numerics.arrays import Bools, Floats, Ints


class InverseHessian:
    """Multiplies vectors, which run over all coefficients, by the active ones' inverse Hessian.

    A coefficient that enters is appended to the decomposition. One that leaves stays in it, and
    is held still by subtracting a term of rank one from the inverse.
    """

    def __init__(self, way: Way, cost: float, hessian: Hessian, ids: Ints) -> None:
        self.cost, self.is_exact = cost, way in (Cholesky, Woodbury)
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
        whitening = lapack.dtrtri(cholesky(rows.take(ids, axis=1), clean=True), lower=1)[0]
        self.held = np.concatenate([self.held, ids])
        self._corrections = np.concatenate([self._corrections, whitening @ rows])
        return whitening @ moves @ self._corrections[-len(ids) :]

    def times(self, vector: Floats) -> Floats:
        """The product with a vector that is zero off the active coefficients."""
        out, members = np.zeros(len(vector)), self._decomposition.members
        out[members] = self._decomposition.solve(vector[members][None])[0]
        if self.held.size:
            out -= self._corrections.dot(vector).dot(self._corrections)
            out[self.held] = 0.0
        return out

    def _solve(self, vectors: Floats) -> Floats:
        out, members = np.zeros(vectors.shape), self._decomposition.members
        out.T[members] = self._decomposition.solve(vectors.take(members, axis=1)).T
        return out
