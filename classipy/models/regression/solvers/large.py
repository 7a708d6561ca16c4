"""The way to the optimum for a large regression whose likelihood is concave.

Newton's method forms the information of all the rows at every step. Here a few rows give the start
and a rough information, L-BFGS corrects that from the gradients of all the rows, and the true
information waits until someone reads it. Whatever is in doubt is left to the plain solvers.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from classipy.caching import cached_property
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.basis_choice import centred_basis
from classipy.models.regression.solvers.curvature import Curvature
from classipy.models.regression.solvers.deferred import Deferred
from classipy.models.regression.solvers.descent import Descent, Objective
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.few_rows import FewRows
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import predicted

FULL_MAXIT = 25
"""A lower limit on the iterations than R's may be meant to stop a fit short."""
ROUGH, FINE = 0.1, 1e-16
"""Where a descent stops: the squared distance to go, in standard errors. ROUGH is per column."""
MOST_STEPS = 150
MOST_INFORMATIONS = 2
EASY_STEPS = 3
PASSES_FOR_ONE, PASSES_FOR_SEVERAL = 0.25, 3
"""What a better curvature may cost, in gradients of all the rows, by the number of equations."""
COEFFICIENTS_A_PASS = 20
"""An information costs about one gradient for each so many coefficients."""
MOST_NEWTON_STEPS = 6
MOST_CUTS = 6
MEMORY = 30
ROUNDING = 1 + 1e-12

Factors = Callable[[Sample, Basis, Floats], tuple[Floats, Floats]]
"""At some coefficients, a matrix for the columns and one for the equations."""


def _quasi_newton_step(
    gradient: Floats, curvature: Curvature, history: Iterable[tuple[Floats, Floats]]
) -> Floats:
    """L-BFGS's two loops (Nocedal, 1980), over past steps and their falls in the gradient."""
    pairs, shares = list(history), []
    for moved, fell in reversed(pairs):
        shares.append(moved @ gradient / (moved @ fell))
        gradient = gradient - shares[-1] * fell
    step = curvature.solve(gradient)
    for moved, fell in pairs[-1:]:
        step *= moved @ fell / (fell @ curvature.solve(fell))
    for (moved, fell), share in zip(pairs, reversed(shares), strict=True):
        step += (share - fell @ step / (moved @ fell)) * moved
    return step


def _is_slow(promises: list[float], enough: float, size: int) -> bool:
    """Whether the steps to come, at their recent pace, cost more than an information would save."""
    n_steps = 8 + 4 / 3 * size / COEFFICIENTS_A_PASS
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
    """Whose product is near the information, where that has several equations."""
    factors_below: Factors | None = None
    """Whose product is surely below it."""
    steep: bool = False
    """Whether a row's weight can change far more than e-fold in a unit of linear predictor."""

    @cached_property
    def basis(self) -> Basis:
        return centred_basis(self.source.layout, self.totals)

    def _curvature(self, rows: Sample, point: Floats, factors: Factors | None) -> Curvature | None:
        """Of some of the few rows: by the `factors`, or else their whole information."""
        if factors is None:
            return Curvature.of(self.basis, self.objective_in(rows, self.basis)(point).information)
        return Curvature.of(self.basis, *factors(rows, self.basis, point))

    def _along_predictors(self, curvature: Curvature, point: Floats) -> Curvature:
        """A Kronecker product, made exact along the linear predictors.

        A row's weights depend on nothing else, so that is where the product is furthest out.
        """
        basis, (few, share), n_equations = self.basis, self.few, len(curvature.between)
        cost = share * n_equations**3 / basis.rank / COEFFICIENTS_A_PASS
        if not (basis.intercept and 1 < n_equations < basis.rank - 1 and cost < PASSES_FOR_SEVERAL):
            return curvature
        by_equation = point.reshape(n_equations, basis.rank)
        directions = np.vstack([np.eye(1, basis.rank), by_equation])
        directions[1:, 0] = 0
        etas = predicted(basis.predictor(directions[1:]), few.matrix)
        on_etas = self.objective_in(replace(few, matrix=etas), Basis.centred(True, 0 * etas[0]))
        same_point = np.column_stack([by_equation[:, 0], np.eye(n_equations)]).ravel()
        return curvature.exact_along(directions, on_etas(same_point).information / share)

    def _bent(self, point: Floats, step: Floats, curvature: Curvature, promise: float) -> Floats:
        """A Newton step, corrected by how the few rows' gradient bends on it. That saves a pass."""
        objective = self.objective_in(self.few.sample, self.basis)
        start, end = objective(point), objective(point + step, False)
        bend = (end.gradient - start.gradient + start.information @ step) / self.few.share
        change = curvature.solve(bend)
        return step + change if change @ bend < promise / 10 else step

    def _descend(
        self,
        rows: Source,
        point: Floats,
        curvature: Curvature | None,
        tolerance: float,
        informations: int,
        *,
        as_newton: bool = False,
    ) -> Descent | None:
        """L-BFGS, which forms the rows' own information where it is slow, or else at every step."""
        if curvature is None:
            return None
        objective = self.objective_in(rows, self.basis)
        n_rows = self.totals.n_rows * (1 if rows is self.source else self.few.share)
        at, history = objective(point, as_newton), deque[tuple[Floats, Floats]](maxlen=MEMORY)
        deviances, promises = [at.deviance], list[float]()
        while np.isfinite(at.deviance) and len(deviances) < MOST_STEPS:
            enough = tolerance * at.deviance / n_rows
            if at.information.size:
                if (curvature := Curvature.of(self.basis, at.information)) is None:
                    return None
                # Newton's last step gains far more, so the limit is the information's 8 digits.
                enough, promises = max(enough, 1e-16 * at.deviance), []
                history.clear()
            step = _quasi_newton_step(at.gradient, curvature, history)
            promises.append(float(step @ at.gradient))
            # The last step is taken unchecked, and should gain about as much as the one before.
            if promises[-1] * max(promises[-1] / max(*promises[-2:], 1e-300), 1e-3) <= enough:
                return Descent(point + step, at, (*deviances, at.deviance), True)
            if as_newton:
                step = self._bent(point, step, curvature, promises[-1])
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

    def _optimum(self, null: Floats) -> Descent | None:
        few, share = self.few
        curvature = self._curvature(few, null, self.factors)
        informations = MOST_NEWTON_STEPS if share < 1 else MOST_INFORMATIONS
        if (rough := self._descend(few, null, curvature, ROUGH * len(null), informations)) is None:
            return None
        start, cost = rough.coefficients, share * len(null) / COEFFICIENTS_A_PASS
        if share < 1 and cost < (PASSES_FOR_SEVERAL if self.factors else PASSES_FOR_ONE):
            curvature = self._curvature(few, start, None)
        elif len(rough.deviances) > EASY_STEPS + 1:  # or else the null model's curvature will do
            curvature = self._curvature(few, start, self.factors)
        if curvature is not None:
            curvature = curvature.of_all_rows(self.basis, len(few), share)
            curvature = self._along_predictors(curvature, start)
        if not isinstance(self.source, Sample):  # reading it costs more than its information
            return self._descend(
                self.source, start, curvature, FINE, MOST_NEWTON_STEPS, as_newton=True
            )
        end = self._descend(self.source, start, curvature, FINE, MOST_INFORMATIONS)
        if end is None or few is not self.source:
            return end
        return replace(end, deviances=rough.deviances[:-1] + end.deviances)

    def _lower_bounds(self, end: Descent) -> Iterator[Curvature | None]:
        """The information of any rows is below that of all. The cheapest bound comes first."""
        if end.last.information.size:
            yield Curvature.of(self.basis, end.last.information)
            return
        few = self.few.sample
        for rows in (few.take(slice(len(few) // 6)), few):
            yield self._curvature(rows, end.coefficients, self.factors_below)

    def _has_maximum(self, end: Descent, bound: Curvature, null_deviance: float) -> bool:
        """Whether a Newton step surely moves every row's linear predictor by less than one.

        Under separation it moves some row by one or more. A lower `bound` on the information
        overstates the step.
        """
        extent, (low, high) = self.totals.extent, self.few.sample.ranges
        spans = np.maximum(extent.reaches * extent.gaps, high - low)
        farthest = np.r_[[1] * self.basis.intercept, spans + np.abs(extent.medians - extent.centre)]
        # Later coefficients are those of other equations, or else the gaps between cuts.
        sizes = np.resize(farthest, bound.root.shape[0])
        if len(sizes) % len(farthest):
            sizes[len(farthest) :] = 1
        rounding = 1e-16 * null_deviance / self.totals.n_rows
        length = np.sqrt(end.last.gradient @ bound.solve(end.last.gradient) + rounding)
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
            if (end := self._optimum(null)) is None:
                return None
            bounds = filter(None, self._lower_bounds(end))
            if not any(self._has_maximum(end, bound, null_deviance) for bound in bounds):
                return None
        found = replace(Estimate.of(end, self.basis, self.totals, null_deviance), is_large=True)
        if reported is None and end.last.information.size:
            return found
        objective, point = reported or self.objective_in(self.source, self.basis), end.coefficients
        information = Deferred(lambda: objective(point).information)
        # Dask's partitions may have changed by the time that it is read.
        in_memory = isinstance(self.source, Sample)
        return replace(found, information=information if in_memory else np.asarray(information))
