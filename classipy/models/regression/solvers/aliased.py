"""Aliased columns beside a wide factor, found without writing its codes out."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from classipy.models.regression.solvers.basis import Basis, rounding_left
from classipy.models.regression.solvers.products import working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample

RIDGE = 1e-12
"""Added to cross-products of unit diagonal, so that Cholesky's method passes an aliased column."""
LEAST_PIVOT = 1e-7


def without_suspects(basis: Basis, information: Floats) -> Basis:
    """Less each column that the earlier ones seem, by the cross-products, to explain."""
    squares = information.diagonal()
    norms = np.sqrt(np.where(squares > 0, squares, 1))
    unit = information / norms / norms[:, None]
    unit[np.diag_indices_from(unit)] += RIDGE
    root, failed = lapack.dpotrf(unit.T, overwrite_a=True)
    kept = np.flatnonzero(failed | (root.diagonal() ** 2 > LEAST_PIVOT))
    return replace(basis, kept=kept, transform=np.equal.outer(basis.kept, kept).astype(float))


def are_aliased(
    sample: Sample, whole: Basis, fewer: Basis, information: Floats, root: Floats
) -> bool:
    """Whether the rows confirm it, since cross-products keep only half the digits.

    `root` is that of the inverse of the kept columns' information.
    """
    suspects = np.setdiff1d(np.flatnonzero(information.diagonal()), fewer.kept)
    own = np.equal.outer(suspects, whole.kept).astype(float)
    rest = own.copy()
    rest[:, fewer.kept] = -information[np.ix_(suspects, fewer.kept)] @ root @ root.T
    rest[:, fewer.kept] *= fewer.kept < suspects[:, None]

    def squares(block: Sample) -> Floats:
        z = working_columns(whole, block.matrix)
        return np.array([np.square(z.combined(each)).sum(axis=1) for each in (own, rest)])

    spread, left = np.sqrt(sample.total(squares))
    size = spread
    if whole.intercept:
        size = np.abs(np.r_[0, whole.centre])[suspects] * np.sqrt(len(sample))
    return bool((left <= rounding_left(spread, size)).all())
