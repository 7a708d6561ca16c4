"""The way to the optimum for a large regression whose likelihood is concave.

Newton's method forms the information of all the rows at every step. Here a few rows give the start
and a rough information, L-BFGS corrects that from the gradients of all the rows, and the true
information waits until someone reads it. Whatever is in doubt is left to the plain solvers.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.deferred import Deferred
from classipy.models.regression.solvers.descent import Descent, Objective
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.few_rows import FewRows
from classipy.models.regression.solvers.newton import (
    Estimate,
    Totals,
    centred_basis,
    sound_inverse_root,
)
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.coded_matrix import column_ranges
from classipy.numerics.sample import Sample, Source

FULL_MAXIT = 25
"""A lower limit on the iterations than R's may be meant to stop a fit short."""
ROUGH, FINE = 0.02, 1e-16
"""Where a descent stops: the squared distance to go, in standard errors. ROUGH is per column."""
MOST_STEPS = 150
MOST_INFORMATIONS = 2
MOST_NEWTON_STEPS = 6
MOST_CUTS = 6
MEMORY = 30
ROUNDING = 1 + 1e-12

Factors = Callable[[Sample, Basis, Floats, bool], tuple[Floats, Floats]]
"""At some coefficients, a matrix for the equations and one for the columns, whose Kronecker
product is near the rows' information or, if the last argument is true, surely below it."""


@dataclass(frozen=True, eq=False)
class _Covariance:
    """The inverse of an information, as the Kronecker product of `between` and `root root'`."""

    between: Floats
    root: Any
    """Dense or sparse."""

    @classmethod
    def of(cls, basis: Basis, between: Floats, within: Floats) -> "_Covariance | None":
        """None if the columns are too nearly aliased."""
        root = sound_inverse_root(basis, within)
        if root is None or not np.linalg.cond(between) < 1e12:
            return None
        return cls(np.linalg.inv(between), root)

    def times(self, gradient: Floats) -> Floats:
        by_equation = gradient.reshape(len(self.between), -1)
        return (self.between @ (by_equation @ self.root) @ self.root.T).ravel()

    @property
    def errors(self) -> Floats:
        """Of each column's coefficient, in the equation where they are largest."""
        return np.sqrt((self.root**2).sum(axis=1) * self.between.diagonal().max())


def _quasi_newton_step(
    gradient: Floats, covariance: _Covariance, history: Iterable[tuple[Floats, Floats]]
) -> Floats:
    """L-BFGS's two loops (Nocedal, 1980), over past steps and their falls in the gradient."""
    pairs, shares = list(history), []
    for moved, fell in reversed(pairs):
        shares.append(moved @ gradient / (moved @ fell))
        gradient = gradient - shares[-1] * fell
    step = covariance.times(gradient)
    for moved, fell in pairs[-1:]:
        step *= moved @ fell / (fell @ covariance.times(fell))
    for (moved, fell), share in zip(pairs, reversed(shares), strict=True):
        step += (share - fell @ step / (moved @ fell)) * moved
    return step


def _is_slow(promises: list[float], enough: float, size: int) -> bool:
    """Whether the steps to come, at their recent pace, cost more than an information would save."""
    n_steps = 8 + size / 15  # an information costs about as much as size / 20 gradients
    if len(promises) < max(5, n_steps / 2):  # L-BFGS gathers pace
        return False
    return bool(promises[-1] * min(promises[-1] / promises[-5], 1) ** (n_steps / 4) > enough)


@dataclass(frozen=True, eq=False)
class LargeRegression:
    objective_in: Callable[[Source, Basis], Objective]
    source: Source
    few: FewRows
    totals: Totals
    factors: Factors | None = None
    steep: bool = False
    """Whether a row's weight can change far more than e-fold in a unit of linear predictor."""

    @property
    def basis(self) -> Basis:
        return centred_basis(self.source.layout, self.totals)

    def _covariance(self, point: Floats, share: float, *, at_least: bool) -> _Covariance | None:
        """From the few rows, taken as a `share` of all. `at_least` asks for a sure upper bound."""
        # The rough information of all the rows is worth the cost of a few passes over them.
        is_worth_it = share * len(point) < 60 and share < 1
        between: Floats
        if self.factors is None or is_worth_it:
            between, within = (
                np.eye(1),
                self.objective_in(self.few.sample, self.basis)(point).information,
            )
        else:
            between, within = self.factors(self.few.sample, self.basis, point, at_least)
        return _Covariance.of(self.basis, between / share, within)

    def _descend(
        self, rows: Source, point: Floats, tolerance: float, *, as_newton: bool = False
    ) -> Descent | None:
        """L-BFGS, which forms the rows' own information where it is slow, or else at every step."""
        objective = self.objective_in(rows, self.basis)
        share = self.few.share if rows is self.source else 1
        n_rows = self.totals.n_rows * self.few.share / share
        covariance = self._covariance(point, share, at_least=False)
        if covariance is None:
            return None
        at, history = objective(point, as_newton), deque[tuple[Floats, Floats]](maxlen=MEMORY)
        deviances, promises = [at.deviance], list[float]()
        informations = MOST_NEWTON_STEPS if as_newton else MOST_INFORMATIONS
        while np.isfinite(at.deviance) and len(deviances) < MOST_STEPS:
            enough = tolerance * at.deviance / n_rows
            if at.information.size:
                covariance = _Covariance.of(self.basis, np.eye(1), at.information)
                if covariance is None:
                    return None
                # Newton's last step gains far more, so the limit is the information's 8 digits.
                enough, promises = max(enough, 1e-16 * at.deviance), []
                history.clear()
            step = _quasi_newton_step(at.gradient, covariance, history)
            promises.append(float(step @ at.gradient))
            # The last step is taken unchecked, and should gain about as much as the one before.
            if promises[-1] * max(promises[-1] / max(*promises[-2:], 1e-300), 1e-3) <= enough:
                return Descent(point + step, at, (*deviances, at.deviance), True)
            informed = as_newton or _is_slow(promises, enough, len(point))
            if (informations := informations - informed) < 0:
                return None
            for _ in range(MOST_CUTS):
                if (reached := objective(point + step, informed)).deviance < at.deviance * ROUNDING:
                    break
                step /= 3
            else:
                return None
            if step @ (fell := at.gradient - reached.gradient) > 0:
                history.append((step, fell))
            point, at = point + step, reached
            deviances.append(at.deviance)
        return None

    def _has_maximum(self, end: Descent, null_deviance: float) -> bool:
        """Whether a Newton step surely moves every row's linear predictor by less than one.

        Under separation it moves some row by one or more. The information of a few rows is below
        that of all, so it overstates the step.
        """
        if end.last.information.size:
            bound = _Covariance.of(self.basis, np.eye(1), end.last.information)
        else:
            bound = self._covariance(end.coefficients, 1, at_least=True)
        if bound is None:
            return False
        extent, (low, high) = self.totals.extent, column_ranges(self.few.sample.matrix)
        spans = np.maximum(extent.reaches * extent.gaps, high - low)
        farthest = np.r_[[1] * self.basis.intercept, spans + np.abs(extent.medians - extent.centre)]
        # Later coefficients are those of other equations, or else the gaps between cuts.
        sizes = np.resize(farthest, bound.root.shape[0])
        if len(sizes) % len(farthest):
            sizes[len(farthest) :] = 1
        rounding = 1e-16 * null_deviance / self.totals.n_rows
        length = np.sqrt(end.last.gradient @ bound.times(end.last.gradient) + rounding)
        return bool(length * (bound.errors @ sizes) < (1e-3 if self.steep else 0.3))

    def solve(
        self, null: Floats, null_deviance: float, reported: Objective | None = None
    ) -> Estimate | None:
        """The optimum, from the null model's coefficients, or None if it is in any doubt.

        `reported` gives the estimate's information, if that is not the true curvature.
        """
        if self.totals.reach > FAR_REACH:
            return None
        with single_threaded_blas(), np.errstate(over="ignore", invalid="ignore"):
            rough = self._descend(self.few.sample, null, ROUGH * len(null))
            # Reading Dask's partitions costs more than their information.
            is_read = not isinstance(self.source, Sample)
            end = rough and self._descend(self.source, rough.coefficients, FINE, as_newton=is_read)
            if rough is None or end is None or not self._has_maximum(end, null_deviance):
                return None
        if self.few.sample is self.source:
            end = replace(end, deviances=rough.deviances[:-1] + end.deviances)
        found = replace(Estimate.of(end, self.basis, self.totals, null_deviance), is_large=True)
        if reported is None and end.last.information.size:
            return found
        objective, point = reported or self.objective_in(self.source, self.basis), end.coefficients
        information = Deferred(lambda: objective(point).information)
        # Dask's partitions may have changed by the time that it is read.
        return replace(found, information=np.asarray(information) if is_read else information)
