"""Reweighted least squares: R's iteration while that descends, and otherwise a guarded one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.descent import Derivatives, Descent, inverse_root
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.links import Link
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import RowTerms, total_products, working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import qr_root
from classipy.numerics.sample import Sample, Source

# A restart is not R's iteration, so R's limit of 25 would only cut it short.
RESTART_MAXIT = 100


class Family(Protocol):
    """A link, a deviance and a variance. It is sent to Dask's workers, and so must pickle."""

    @property
    def link(self) -> Link: ...

    def start(self, block: Sample) -> Floats:
        """The linear predictors from which R's iteration starts."""

    def terms(self, block: Sample, eta: Floats, observed: bool) -> RowTerms:
        """With `observed`, the weights are the true curvature if the likelihood is concave."""


@dataclass(frozen=True, eq=False)
class GlmDeviance:
    """The objective, as a function of the working coefficients."""

    source: Source
    totals: Totals
    family: Family
    basis: Basis
    observed: bool = False

    def __call__(self, coefficients: Floats | None, /, information: bool = True) -> Derivatives:
        """With no coefficients, the derivatives whose Newton step from zero is R's first step."""
        basis, family, observed = self.basis, self.family, self.observed  # not the rows in `self`

        def derivatives(block: Sample) -> Derivatives:
            z = working_columns(basis, block.matrix)
            offset = 0 if block.offset is None else block.offset
            eta = family.start(block) if coefficients is None else z.combined(coefficients) + offset
            terms = family.terms(block, eta, observed)
            if coefficients is None:
                terms = terms._replace(slopes=terms.slopes + terms.weights * (eta - offset))
            return terms.derivatives(z, information)

        total = total_products(self.source, basis, derivatives)
        return replace(total, deviance=max(total.deviance - self.totals.entropy, 0.0))

    def likelihood(self, maxit: int = RESTART_MAXIT) -> Likelihood:
        def objective_on(rows: Source) -> GlmDeviance:
            return replace(self, source=rows, observed=True)

        concave = self.family.link.concave
        return Likelihood(objective_on, self.source, self.totals, self.basis, concave, maxit)


def _null_model(objective: GlmDeviance) -> tuple[Floats, float]:
    """The working coefficients and deviance of the model with only the intercept and offset."""
    basis, totals = objective.basis, objective.totals
    level = objective.family.link.quantile(totals.shares[1:])
    if basis.intercept and not totals.has_offset:
        return basis.constant(level), totals.constant_deviance
    null = replace(objective, basis=basis.bare()).likelihood().null_peak(level)
    return basis.constant(null.coefficients if basis.intercept else level), null.last.deviance


def _iterate_as_r(
    objective: GlmDeviance, at: Derivatives, maxit: int, epsilon: float
) -> tuple[Descent, Floats | None] | None:
    """R's reweighted least squares, and where its last derivatives were taken; None on a rise."""
    floor = objective.totals.precision.floor
    coefficients, previous = np.zeros(objective.basis.rank), None
    deviances = [at.deviance]
    while True:
        step = at.newton_step()
        first, last = len(deviances) == 1, len(deviances) == maxit
        previous, coefficients = None if first else coefficients, coefficients + step
        # R reports the information from before its last step, so that step needs no new one.
        ending = last or (not first and step @ at.gradient < epsilon * (at.deviance + floor))
        reached = objective(coefficients, information=not ending)
        deviances.append(reached.deviance)
        change = (reached.deviance - at.deviance) / (reached.deviance + floor)
        converged = abs(change) < epsilon
        if not (converged or change < 1e-13 or (first and np.isfinite(change))):
            return None
        if converged or last:
            at = replace(at, deviance=reached.deviance)
            return Descent(coefficients, at, tuple(deviances), converged), previous
        at = objective(coefficients) if ending else reached


def _stopped_short(objective: GlmDeviance, end: Descent) -> bool:
    """Whether R's iteration may have stopped away from the optimum, through no fault of maxit."""
    if not objective.family.link.concave and not end.converged:
        return True  # scoring can crawl, as the information is far from the curvature
    precision = objective.totals.precision

    def in_doubt(at: Derivatives) -> bool:
        return precision.may_hide_a_fall(at, at.newton_step(), 1e-6)

    # The last derivatives are a step old, so a doubt is worth a pass for fresh ones.
    far = precision.reach > FAR_REACH
    return far and in_doubt(end.last) and in_doubt(objective(end.coefficients))


def fit_glm(
    source: Source, family: Family, maxit: int, epsilon: float, weigh: Weigh | None
) -> Estimate:
    """Maximise the likelihood. The result is never worse than the null model."""
    totals = Totals.of(source)
    objective_in = partial(GlmDeviance, source, totals, family)
    basis, first = choose_basis(source, totals, lambda basis: objective_in(basis)(None), weigh)
    objective = objective_in(basis)
    null_coefficients, null_deviance = _null_model(objective)
    followed = _iterate_as_r(objective, first, maxit, epsilon)
    likelihood = objective.likelihood(maxit * RESTART_MAXIT // 25)
    if not followed or followed[0].last.deviance > null_deviance * (1 + epsilon) + epsilon:
        descent = likelihood.climb(null_coefficients)
    elif _stopped_short(objective, descent := followed[0]):
        rest = likelihood.climb(descent.coefficients)
        # R's digits stand if the optimum lies a small share of a standard error away.
        move = rest.coefficients - descent.coefficients
        distance = move @ descent.last.information @ move
        if not (descent.converged and distance < min(10 * epsilon * descent.last.deviance, 1e-3)):
            descent = replace(rest, deviances=descent.deviances + rest.deviances[1:])
    if descent.converged:
        highest = likelihood.peaks(descent)[0]
        if highest.last.deviance < descent.last.deviance * (1 - 100 * epsilon) - 100 * epsilon:
            descent = highest
    if followed and descent is followed[0]:
        weighted_at, at = followed[1], descent.last
    else:
        weighted_at, at = descent.coefficients, objective(descent.coefficients)
    found = Estimate.of(descent, basis, totals, null_deviance)
    last_step = None if weighted_at is None else at.pending_step()
    if weighted_at is not None and last_step is None:
        # Very uneven weights spoilt the basis: whiten it, and total the information again.
        triangle = qr_root(np.linalg.inv(inverse_root(at.information)))
        basis, weighted_at = basis.followed_by(np.linalg.inv(triangle)), triangle @ weighted_at
        found = replace(found, basis=basis, solution=triangle @ found.solution)
        at = objective_in(basis)(weighted_at)
    return replace(found, information=at.information, last_step=last_step, weighted_at=weighted_at)
