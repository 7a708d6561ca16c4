"""Ridge with more columns than rows, as a problem with no more columns than rows."""

from dataclasses import dataclass

import numpy as np

from classipy.models.penalised.solvers.problem import Problem
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks


@dataclass(frozen=True, eq=False)
class Reduction:
    """The solution lies in the span of the rows, so their principal components can stand in."""

    problem: Problem
    """Its columns are the kept ones, then the components."""
    kept: Ints
    basis: Floats
    """The coefficients on the whole problem's columns for a unit of each column of `problem`."""


def reduce_ridge(problem: Problem) -> Reduction:
    """Rotate the penalised columns. Those with next to no penalty stay as they are."""
    xt, (n_columns, n_rows) = problem.xt, problem.xt.shape
    penalised = problem.usable & (problem.ridge > 0)
    # Columns are weighted by 1 / penalty, so one with a tiny penalty would swamp the rest.
    typical = np.median(problem.ridge[penalised])
    rotates = penalised & (problem.ridge > 1e-4 * typical)
    kept = np.flatnonzero((problem.usable & ~rotates) | (np.arange(n_columns) == 0))
    stretch = np.divide(typical, problem.ridge, out=np.zeros(n_columns), where=rotates)
    kernel = np.zeros((n_rows, n_rows))
    for block in row_blocks(n_columns, n_rows):
        z = xt[block] * np.sqrt(stretch[block, None])
        kernel += z.T @ z
    values, vectors = np.linalg.eigh(kernel)
    real = values > values[-1] * 1e-13
    values, components = values[real], vectors.T[real] * np.sqrt(n_rows)
    basis = np.zeros((len(kept) + len(values), n_columns))
    basis[np.arange(len(kept)), kept] = 1.0
    np.matmul(components / values[:, None], xt.T, out=basis[len(kept) :])
    basis[len(kept) :] *= stretch
    reduced = Problem(
        problem.likelihood,
        np.concatenate([xt[kept], components]),
        np.concatenate([problem.lasso[kept], np.zeros(len(values))]),
        np.concatenate([problem.ridge[kept], typical * n_rows / values]),
        np.concatenate([problem.usable[kept], np.ones(len(values), bool)]),
    )
    return Reduction(reduced, kept, basis)
