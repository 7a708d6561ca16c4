"""The standard errors of marginal effects, and the effects that the data cannot determine."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from classipy.formula.design.counterfactual import Predictor
from classipy.models.regression.inference.aliasing import unseen_moves
from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.extent import NO_SPREAD
from classipy.numerics.arrays import Bools, Floats, Ints


class DeltaMethod:
    """The delta method, and the effects for which it has no answer."""

    def __init__(self, fit: AnyRegression, predictors: Sequence[Predictor]) -> None:
        self.basis, self.root = fit.estimate.basis, fit.rule.covariance.root
        first, self.n_equations = int(self.basis.intercept), len(fit.estimate.working)
        self.scale = np.append(np.ones(first), fit.estimate.totals.extent.scale)
        self.aliased, self.moves = unseen_moves(fit)
        own = np.zeros((len(predictors), len(self.scale)), bool)
        for row, predictor in zip(own, predictors, strict=True):
            row[first + predictor.places] = True
        self.own = own.repeat([len(predictor.labels) for predictor in predictors], axis=0)
        undefined = fit.rule.covariance.undefined
        names = [] if undefined is None else fit.index.get_level_values(-1)[undefined]
        self.undefined = first + np.flatnonzero(pd.Index(fit.names).isin(names))

    def __call__(self, averages: Floats) -> Floats:
        """A row for each response and effect: the estimate and its standard error."""
        shape, transform = averages.shape[:2], self.basis.transform
        gradients = averages[..., 1:].reshape(*shape, self.n_equations, -1)
        working = gradients if transform is None else np.tensordot(gradients, transform, 1)
        flat = working.reshape(np.prod(shape), -1)
        if np.count_nonzero(flat) < flat.size / 20:  # one of many levels moves few coefficients
            from scipy import sparse

            flat = sparse.csr_array(flat)
        errors = np.linalg.norm(flat @ self.root, axis=1).reshape(shape)

        def depends(columns: Ints, moves: Floats) -> Bools:
            """Whether an effect changes along the move of one of its predictor's columns."""
            varies = self.scale > NO_SPREAD  # an empty cell's column is all zeros
            sizes = np.linalg.norm(gradients * (varies / self.scale), axis=-1, keepdims=True)
            least = 1e-7 * sizes * np.linalg.norm(moves * self.scale[:, None], axis=0)
            changes = np.abs(np.tensordot(gradients, moves, 1)) > least
            return (changes.any(axis=(0, 2)) & self.own[:, columns]).any(axis=1)

        found = np.dstack([averages[..., 0], errors])
        if len(self.aliased):
            found[:, depends(self.aliased, self.moves)] = np.nan
        if len(self.undefined):
            moves = np.equal.outer(np.arange(len(self.scale)), self.undefined).astype(float)
            if self.basis.intercept:  # the columns are centred, and so move the intercept
                moves[0] = self.basis.centre[self.undefined - 1]
            found[:, depends(self.undefined, moves), 1] = np.nan
        return found.reshape(-1, 2)
