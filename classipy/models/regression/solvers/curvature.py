"""A rough inverse of a large regression's information, from which L-BFGS starts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.basis_choice import sound_inverse_root
from classipy.models.regression.solvers.descent import accurate_inverse_root, inverse_root
from classipy.numerics.arrays import Floats

LEAST_SHRINKAGE = 0.2


@dataclass(frozen=True, eq=False)
class Curvature:
    """An information, as the Kronecker product of a matrix for the equations and one, `within`,
    for the columns."""

    between: Floats
    """The inverse of the first."""
    within: Floats
    root: Any
    """Of the inverse of the second. Dense or sparse."""
    correction: tuple[Floats, Floats] | None = None
    """A few directions among an equation's coefficients, and what to add to the inverse there."""

    @classmethod
    def of(cls, basis: Basis, within: Floats, between: Floats | None = None) -> "Curvature | None":
        """None if the columns are too nearly aliased."""
        between = np.eye(1) if between is None else between
        root = sound_inverse_root(basis, within)
        if root is None or not np.linalg.cond(between) < 1e12:
            return None
        return cls(np.linalg.inv(between), within, root)

    def solve(self, gradient: Floats) -> Floats:
        by_equation = gradient.reshape(len(self.between), -1)
        step = self.between @ (by_equation @ self.root) @ self.root.T
        if self.correction is not None:
            directions, change = self.correction
            along = change @ (by_equation @ directions.T).ravel()
            step += along.reshape(len(step), -1) @ directions
        return step.ravel()

    def exact_along(self, directions: Floats, information: Floats) -> "Curvature":
        """Given some rows of `directions`, and the `information` of steps along them."""
        assumed = accurate_inverse_root(directions @ self.within @ directions.T)
        if assumed is None or (true := accurate_inverse_root(information)) is None:
            return self
        change = true @ true.T - np.kron(self.between, assumed @ assumed.T)
        return replace(self, correction=(directions, change))

    @property
    def errors(self) -> Floats:
        """Of each column's coefficient, in the equation where they are largest."""
        return np.sqrt((self.root**2).sum(axis=1) * self.between.diagonal().max())

    def of_all_rows(self, basis: Basis, n_few: int, share: float) -> "Curvature":
        """From that of `n_few` rows, which are a `share` of all.

        Among hundreds of columns, the correlations of a few rows can be mostly chance, and would
        double the steps. They are shrunk by the part that chance explains (Ledoit and Wolf, 2004).
        """
        scaled, within, root = replace(self, between=self.between * share), self.within, self.root
        if not (basis.intercept and isinstance(root, np.ndarray) and len(root) == basis.rank):
            return scaled
        means, width = within[0, 1:] / within[0, 0], basis.rank - 1
        products = within[1:, 1:] - np.outer(within[0, 1:], means)
        spreads = np.sqrt(products.diagonal())
        correlated = ((products / np.outer(spreads, spreads)) ** 2).sum() - width
        # One nearly collinear pair hardly shows in that sum, but inflates the variances.
        inflated = spreads**2 @ (root[1:] ** 2).sum(axis=1) - width
        by_chance = width * (width - 1) * (1 - share) / n_few
        if not (part := min(by_chance / max(correlated, inflated, 1e-300), 1)) > LEAST_SHRINKAGE:
            return scaled
        shrunk = within.copy()
        shrunk[1:, 1:] -= part * (products - np.diag(spreads**2))
        return replace(scaled, within=shrunk, root=inverse_root(shrunk))
