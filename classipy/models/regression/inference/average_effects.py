"""The effects of predictors, averaged over some rows, and their gradients in the coefficients."""

from collections.abc import Sequence

import numpy as np

from classipy.formula.design.counterfactual import Counterfactuals, Predictor
from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.products import Columns, working_columns
from classipy.models.regression.solvers.shifted_softmax import LARGEST_SHIFT, shifted_totals
from classipy.numerics.arrays import Floats
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix, some_columns
from classipy.numerics.interpolation import at_many


class Totals:
    """Weighted totals over a block of rows.

    A total is responses by values: first the total itself, and then its gradient in each equation's
    coefficients. Those are of the centred columns, so that wide factors can stay as codes.
    """

    def __init__(self, fit: AnyRegression, rows: Counterfactuals, weights: Floats) -> None:
        basis, working = fit.estimate.basis, fit.estimate.working
        self.rule, self.rows, self.weights = fit.rule, rows, weights
        self.is_softmax = len(working) > 1 and not fit.method.shares_slopes
        self.centre, self.first = basis.centre, int(basis.intercept)
        self.coefficients = working if basis.transform is None else working @ basis.transform.T
        self.matrix, self.offset = rows.whole()
        self.z = working_columns(
            Basis.centred(basis.intercept, basis.centre), self.matrix, lasting=True
        )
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
        own, moved = self.first + predictor.places, _columns(matrix, constant=False)
        step, slopes = moved.combined(self.coefficients[:, own]) + offset, self.slopes / nudge
        bends = self._weighted_slopes(self.eta + step) - self._weighted_slopes(self.eta - step)
        gradient = _summed(self.z, bends / (2 * nudge))
        gradient[..., own] += _summed(moved, slopes)
        return _joined(np.einsum("kei,ei->k", slopes, step), gradient)

    def _of_levels(self, predictor: Predictor) -> Floats:
        own, others = self.first + predictor.places, self.coefficients.copy()
        others[:, own] = 0
        # The linear predictors with the factor's columns at zero.
        rest = (
            self.z.combined(others)
            - self.coefficients[:, own] @ self.centre[predictor.places, None]
        )
        at_levels = self._by_products if predictor.is_alone else self._by_designs
        totals, gradients, in_own = at_levels(predictor, rest)
        gradients[..., own] = in_own - totals[..., 1:] * self.centre[predictor.places]
        joined = _joined(totals[..., 0, 0], gradients)
        return joined[1:] - joined[0]

    def _at(self, eta: Floats, z: Columns, moved: Columns) -> Floats:
        """Responses by equations by values: the total, and its slopes in `moved` and in `z`."""
        slopes, means = self._weighted_slopes(eta), self.rule.means(eta)[self.shown]
        totals = np.broadcast_to((means @ self.weights)[:, None], slopes.shape[:2])
        return np.dstack([totals, _summed(moved, slopes), _summed(z, slopes)])

    def _by_designs(self, predictor: Predictor, rest: Floats) -> list[Floats]:
        """The plain path, which writes the factor's columns out at each level."""
        coefficients = np.insert(self.coefficients[:, self.first + predictor.places], 0, 0, axis=1)
        each = []
        for matrix, offset in self.rows.at_levels(predictor):
            moved = _columns(matrix, constant=True)
            each.append(self._at(rest + moved.combined(coefficients) + offset, self.z, moved))
        totals, in_own, gradients = np.split(np.array(each), [2, 2 + len(predictor.places)], axis=3)
        return [totals, gradients, in_own]

    def _by_products(self, predictor: Predictor, rest: Floats) -> list[Floats]:
        """A level only sets the coefficients of a constant, and of what the factor multiplies."""
        by_level, by_row, partners = self.rows.factorised(predictor)
        moved, width = _columns(by_row, constant=True), 1 + by_row.shape[1]
        coefficients = self.coefficients[:, self.first + predictor.places]
        to_partners = np.equal.outer(partners, np.arange(width))
        shifts = np.stack([by_level * row @ to_partners for row in coefficients], axis=1)
        others, rest = np.delete(np.arange(len(self.centre)), predictor.places), rest + self.offset
        z, kept, is_plain = self.z, np.arange(self.coefficients.shape[1]), True
        if isinstance(self.matrix, CodedMatrix):  # the factor's own codes would only cost time
            matrix, kept = (
                some_columns(self.matrix, others),
                np.delete(kept, self.first + predictor.places),
            )
            basis = Basis.centred(bool(self.first), self.centre[others])
            z, is_plain = (
                working_columns(basis, matrix, lasting=True),
                isinstance(matrix, np.ndarray),
            )
        if width == 1 and not self.is_softmax:
            with np.errstate(all="ignore"):  # a node may lie on a pole of the link
                each = at_many(lambda shift: self._at(rest + shift, z, moved), shifts[:, 0, 0])
        elif width == 1 and is_plain and np.abs(shifts).max() < LARGEST_SHIFT:
            columns, p = np.vstack([moved.z, z.z]), self.rule.means(rest)
            totals, slopes = shifted_totals(p, shifts[..., 0], columns, self.weights)
            each = np.insert(slopes, 0, totals[..., None], axis=3)
        else:
            each = np.array([self._at(rest + moved.combined(shift), z, moved) for shift in shifts])
        gradients = np.zeros((*each.shape[:3], self.coefficients.shape[1]))
        gradients[..., kept] = each[..., 1 + width :]
        return [each[..., :2], gradients, each[..., 1 + partners] * by_level[:, None, None]]


def _columns(matrix: DesignMatrix, *, constant: bool) -> Columns:
    return working_columns(Basis.centred(constant, np.zeros(matrix.shape[1])), matrix, lasting=True)


def _summed(columns: Columns, slopes: Floats) -> Floats:
    sums = columns.summed(slopes.reshape(-1, slopes.shape[2]))
    return sums.reshape(*slopes.shape[:2], sums.shape[1])


def _joined(totals: Floats, gradients: Floats) -> Floats:
    return np.concatenate([totals[..., None], gradients.reshape(*totals.shape, -1)], axis=-1)
