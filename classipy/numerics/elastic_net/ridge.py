"""Ridge with more columns than rows, as a problem with no more columns than rows."""

from dataclasses import dataclass

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks
from classipy.numerics.elastic_net.columns import StoredColumns
from classipy.numerics.elastic_net.loss import Problem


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
    columns, (n_columns, n_rows) = problem.columns, problem.columns.shape
    penalised = problem.usable & (problem.ridge > 0)
    # The kernel squares the columns' sizes, so it cannot hold a much larger one beside the rest.
    typical = np.median(problem.ridge[penalised])
    rotates = penalised & (problem.ridge > 1e-4 * typical)
    kept = np.flatnonzero((problem.usable & ~rotates) | (np.arange(n_columns) == 0))
    stretch = np.divide(typical, problem.ridge, out=np.zeros(n_columns), where=rotates)
    kernel = np.zeros((n_rows, n_rows))
    for block in row_blocks(n_columns, n_rows):
        z = columns.take(np.arange(block.start, block.stop))
        z *= np.sqrt(stretch[block, None])
        kernel += z.T @ z
    values, vectors = np.linalg.eigh(kernel)
    real = values > values[-1] * 1e-13
    values, components = values[real], vectors.T[real] * np.sqrt(n_rows)
    basis = np.zeros((len(kept) + len(values), n_columns))
    basis[np.arange(len(kept)), kept] = 1.0
    duals = components / values[:, None]
    for block in row_blocks(len(values), n_columns, min_rows=64):
        basis[len(kept) :][block] = columns.correlate(duals[block]).T * stretch
    reduced = Problem(
        problem.likelihood,
        StoredColumns(np.concatenate([columns.take(kept), components])),
        np.concatenate([problem.lasso[kept], np.zeros(len(values))]),
        np.concatenate([problem.ridge[kept], typical * n_rows / values]),
        np.concatenate([problem.usable[kept], np.ones(len(values), bool)]),
    )
    return Reduction(reduced, kept, basis)
