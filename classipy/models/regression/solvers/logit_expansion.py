"""A logistic likelihood's gradient near its peak, as a polynomial whose cost ignores the rows.

The derivatives of a row's log likelihood are the cumulants of its design under the fitted
probabilities. Everything is in whitened coefficients, in which the information is the identity.
A symmetric matrix is packed as its upper triangle.
"""

from dataclasses import dataclass

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.sample import AddsByField


def _packed_squares(vectors: Floats) -> Floats:
    """The outer product of each column with itself."""
    size, end = len(vectors), 0
    squares = np.empty((size * (size + 1) // 2, vectors.shape[1]))
    for j in range(size):
        np.multiply(vectors[j], vectors[j:], out=squares[end : (end := end + size - j)])
    return squares


@dataclass(frozen=True, eq=False)
class Expansion(AddsByField):
    gradient: Floats
    third: Floats
    """The third cumulants: coefficients by packed pairs."""
    fourth: Floats
    """The fourth: packed pairs by packed pairs. Just a zero in a quadratic."""
    bound: Floats
    """The information, with each row weighed by its spread to the polynomial's degree."""
    spreads: list[float]
    """Each block's largest distance between the designs of a row's classes."""

    @classmethod
    def of(
        cls, design: Floats, fitted: Floats, observed: Floats, weights: Floats, degree: int
    ) -> "Expansion":
        """`design` is equations by coefficients by rows; the shares are of the later classes."""
        mean = np.einsum("eqn,en->qn", design, fitted)
        gradient = np.einsum("eqn,en->q", design, (observed - fitted) * weights)
        centred = np.concatenate([-mean[None], design - mean])
        shares = np.vstack([np.maximum(1 - fitted.sum(axis=0), 0), fitted])
        spreads = np.sort(np.linalg.norm(centred, axis=1), axis=0)[-2:].sum(axis=0)
        third = fourth = variances = bound = np.zeros(())
        for deviations, share in zip(centred, shares, strict=True):
            weighted, squares = deviations * (share * weights), _packed_squares(deviations)
            third = third + np.dot(weighted, squares.T)
            bound = bound + np.dot(weighted * spreads**degree, deviations.T)
            if degree == 3:
                squares *= np.sqrt(share * weights)
                fourth = fourth + np.dot(squares, squares.T)
                variances = variances + squares * np.sqrt(share)
        fourth = fourth - 3 * np.dot(variances, variances.T)
        return cls(gradient, third, fourth, bound, [float(spreads.max())])

    def at(self, shifts: Floats) -> tuple[Floats, Floats]:
        """The gradient at each row of `shifts`, and about the most that the next term could add."""
        first, second = np.triu_indices(shifts.shape[1])
        squares = _packed_squares(np.ascontiguousarray(shifts.T))
        squares[first == second] /= 2
        gradients = self.gradient - shifts - (self.third @ squares).T
        lengths = np.linalg.norm(shifts, axis=1)
        growth = np.exp(np.minimum(lengths * max(self.spreads), 300))
        errors = np.vecdot(shifts @ self.bound, shifts) * lengths * growth / 6
        if self.fourth.ndim == 0:
            return gradients, errors
        places = np.empty((shifts.shape[1],) * 2, np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        cubic = np.einsum("bij,bj->bi", (squares.T @ self.fourth)[:, places], shifts)
        return gradients - cubic / 3, errors * lengths / 4
