"""What the data leave undetermined when other columns explain a column exactly."""

import numpy as np

from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.basis import Basis
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample


def unseen_moves(fit: AnyRegression) -> tuple[Ints, Floats]:
    """The aliased columns, and for each a move of the coefficients that changes no fitted value.

    Both refer to the centred columns, with any intercept first.
    """
    basis = fit.estimate.basis
    aliased = np.setdiff1d(np.arange(basis.intercept + len(basis.centre)), basis.kept)
    moves = np.zeros((basis.intercept + len(basis.centre), len(aliased)))
    if len(aliased) == 0 or basis.transform is None:
        return aliased, moves

    def products(block: Sample) -> Floats:
        z = Basis.centred(basis.intercept, basis.centre).columns(block.x)
        working = basis.columns(block.x)
        return working @ np.vstack([working, z[aliased]]).T

    moves[aliased] = np.eye(len(aliased))
    explained = np.linalg.solve(*np.hsplit(fit.data.sample.total(products), [basis.rank]))
    return aliased, moves - basis.transform @ explained
