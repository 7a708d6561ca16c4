"""The effects of predictors, averaged over some rows, and their gradients in the coefficients."""

from collections.abc import Sequence

import numpy as np

from classipy.formula.design.counterfactual import Counterfactuals, Predictor
from classipy.models.regression.record import RegressionRule
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.products import Columns, working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.coded_matrix import DesignMatrix
from classipy.numerics.interpolation import at_many


class Totals:
    """Weighted totals over a block of rows.

    A total is responses by values: first the total itself, and then its gradient in each equation's
    coefficients. Those are of the centred columns, so that wide factors can stay as codes.
    """

    def __init__(self, rule: RegressionRule, rows: Counterfactuals, weights: Floats) -> None:
        basis, working = rule.estimate.basis, rule.estimate.working
        self.rule, self.rows, self.weights = rule, rows, weights
        self.centre, self.first = basis.centre, int(basis.intercept)
        self.coefficients = working if basis.transform is None else working @ basis.transform.T
        matrix, self.offset = rows.whole()
        self.z = working_columns(Basis.centred(basis.intercept, basis.centre), matrix, lasting=True)
        self.eta = self.z.combined(self.coefficients) + self.offset
        # Of two classes, only the event is reported.
        self.shown = slice(-1, None) if len(working) == 1 else slice(None)
        self.slopes = self._weighted_slopes(self.eta)

    def effects(self, predictors: Sequence[Predictor]) -> Floats:
        """A total for each of the predictors' labels."""
        each = [self._of_levels(p) if p.levels else self._of_slope(p)[None] for p in predictors]
        return np.concatenate(each)

    def _weighted_slopes(self, eta: Floats) -> Floats:
        """Responses by equations by rows."""
        return self.rule.mean_slopes(eta)[self.shown] * self.weights

    def _of_slope(self, predictor: Predictor) -> Floats:
        if (found := self.rows.slope(predictor)) is None:
            return np.full((len(self.slopes), 1 + self.coefficients.size), np.nan)
        (matrix, offset), nudge = found
        own, moved = self.first + predictor.places, _columns(matrix, np.zeros(matrix.shape[1]))
        step, slopes = moved.combined(self.coefficients[:, own]) + offset, self.slopes / nudge
        bends = self._weighted_slopes(self.eta + step) - self._weighted_slopes(self.eta - step)
        gradient = _summed(self.z, bends / (2 * nudge))
        gradient[..., own] += _summed(moved, slopes)
        return _joined(np.einsum("kei,ei->k", slopes, step), gradient)

    def _of_levels(self, predictor: Predictor) -> Floats:
        own, centre = self.first + predictor.places, self.centre[predictor.places]
        others = self.coefficients.copy()
        others[:, own] = 0
        rest, coefficients = self.z.combined(others), self.coefficients[:, own]
        if predictor.is_additive:
            columns = self.rows.by_level(predictor)[:] - centre
            totals = self._shifted(rest + self.offset, columns @ coefficients.T)
            gradients = totals[..., 1:]
            gradients[..., own] = gradients[..., -1:] * columns[:, None, None]
            totals = _joined(totals[..., 0, 0], gradients[..., :-1])
        else:
            each = []
            for matrix, offset in self.rows.at_levels(predictor):
                moved = _columns(matrix, centre)
                eta = rest + moved.combined(coefficients) + offset
                slopes = self._weighted_slopes(eta)
                gradient = _summed(self.z, slopes)
                gradient[..., own] = _summed(moved, slopes)
                each.append(_joined(self.rule.means(eta)[self.shown] @ self.weights, gradient))
            totals = np.array(each)
        return totals[1:] - totals[0]

    def _shifted(self, eta: Floats, shifts: Floats) -> Floats:
        """With each row of `shifts` added to the equations: shifts by responses by equations.

        Along the last axis are the total, its gradient, and its slope in the shift.
        """

        def at(shift: Floats | float) -> Floats:
            moved = eta + np.reshape(shift, (-1, 1))
            slopes, means = self._weighted_slopes(moved), self.rule.means(moved)[self.shown]
            totals = np.broadcast_to((means @ self.weights)[:, None], slopes.shape[:2])
            return np.dstack([totals, _summed(self.z, slopes), slopes.sum(axis=2)])

        if np.ptp(shifts, axis=1).max() <= 1e-14 * np.abs(shifts).max():  # the equations move alike
            with np.errstate(all="ignore"):  # a node may lie on a pole of the link
                return at_many(at, shifts[:, 0])
        return np.array([at(shift) for shift in shifts])


def _columns(matrix: DesignMatrix, centre: Floats) -> Columns:
    return working_columns(Basis.centred(False, centre), matrix, lasting=True)


def _summed(columns: Columns, slopes: Floats) -> Floats:
    return columns.summed(slopes.reshape(-1, slopes.shape[2])).reshape(*slopes.shape[:2], -1)


def _joined(totals: Floats, gradients: Floats) -> Floats:
    return np.concatenate([totals[..., None], gradients.reshape(*totals.shape, -1)], axis=-1)
