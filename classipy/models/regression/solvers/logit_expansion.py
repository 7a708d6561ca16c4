"""A logistic likelihood's gradient near its peak, as a cubic whose cost ignores the rows.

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
    first, second = np.triu_indices(len(vectors))
    return vectors[first] * vectors[second]


@dataclass(frozen=True, eq=False)
class Expansion(AddsByField):
    gradient: Floats
    third: Floats
    """The third cumulants: coefficients by packed pairs."""
    fourth: Floats
    """The fourth: packed pairs by packed pairs."""
    fifth: Floats
    """The information, packed, with each row weighed by the cube of its spread."""
    spreads: list[float]
    """Each block's largest distance between the designs of a row's classes."""

    @classmethod
    def of(cls, design: Floats, fitted: Floats, observed: Floats, weights: Floats) -> "Expansion":
        """`design` is equations by coefficients by rows; the shares are of the later classes."""
        mean = np.einsum("eqn,en->qn", design, fitted)
        gradient = np.einsum("eqn,en->q", design, (observed - fitted) * weights)
        centred = np.concatenate([-mean[None], design - mean])
        shares = np.vstack([np.maximum(1 - fitted.sum(axis=0), 0), fitted])
        spreads = np.sort(np.linalg.norm(centred, axis=1), axis=0)[-2:].sum(axis=0)
        third = fourth = variances = np.zeros(())
        for deviations, share in zip(centred, shares, strict=True):
            root = np.sqrt(share * weights)
            squares = _packed_squares(deviations) * root
            third = third + np.dot(deviations * root, squares.T)
            fourth = fourth + np.dot(squares, squares.T)
            variances = variances + squares * np.sqrt(share)
        fourth -= 3 * np.dot(variances, variances.T)
        fifth = np.dot(variances, np.sqrt(weights) * spreads**3)
        return cls(gradient, third, fourth, fifth, [float(spreads.max())])

    def at(self, shifts: Floats) -> tuple[Floats, Floats]:
        """The gradient at each row of `shifts`, and about the most that the next term could add."""
        first, second = np.triu_indices(shifts.shape[1])
        squares = _packed_squares(shifts.T).T * np.where(first == second, 1, 2)
        places = np.empty((shifts.shape[1],) * 2, np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        cubic = np.einsum("bij,bj->bi", (squares @ self.fourth)[:, places], shifts)
        gradients = self.gradient - shifts - squares @ self.third.T / 2 - cubic / 6
        lengths = np.linalg.norm(shifts, axis=1)
        growth = np.exp(np.minimum(lengths * max(self.spreads), 300))
        return gradients, np.abs(squares @ self.fifth) * lengths**2 * growth / 24
