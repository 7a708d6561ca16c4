"""Binomial regression: R's iteration while that descends, and a guarded one where it does not."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.bracket import fit_null
from classipy.models.regression.solvers.descent import (
    NO_INFORMATION,
    Derivatives,
    Descent,
    inverse_root,
    newton_step,
)
from classipy.models.regression.solvers.links import LINKS
from classipy.models.regression.solvers.newton import Estimate, Totals, choose_basis, pending_step
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import qr_root
from classipy.numerics.sample import Sample, Source

# A restart is not R's iteration, so R's limit of 25 would only cut it short.
RESTART_MAXIT = 100


def event_shares(block: Sample) -> Floats:
    """The response as numbers: 0 or 1, or a grouped row's proportion."""
    return block.y.astype(float) if block.proportion is None else block.proportion


def residuals(block: Sample, link_name: str, eta: Floats, kind: str) -> Floats:
    """R's "deviance", "pearson", "working" or "response" residuals."""
    link, shares = LINKS[link_name], event_shares(block)
    weights = 1 if block.weights is None else block.weights
    log_mu, log_rest = link.log_tails(eta)

    def gap(log_divisor: Floats | float) -> Floats:
        """(y - mu) over a divisor, in logs so that neither underflows first."""
        with np.errstate(over="ignore"):
            above = np.exp(np.where(shares > 0, log_rest - log_divisor, 0))
            below = np.exp(np.where(shares < 1, log_mu - log_divisor, 0))
        return shares * above - (1 - shares) * below

    if kind == "response":
        return gap(0)
    if kind == "pearson":
        return gap((log_mu + log_rest) / 2) * np.sqrt(weights)
    if kind == "working":
        return gap(link.log_density(eta))
    halves = -shares * log_mu - (1 - shares) * log_rest
    if block.proportion is None:
        return np.copysign(np.sqrt(2 * weights * halves), shares - 0.5)
    halves = np.maximum(halves - special.entr(shares) - special.entr(1 - shares), 0)
    return np.copysign(np.sqrt(2 * weights * halves), gap(0))


def _block_derivatives(
    block: Sample,
    basis: Basis,
    link_name: str,
    coefficients: Floats | None,
    information: bool,
    observed: bool,
) -> Derivatives:
    """With no coefficients, the derivatives whose Newton step from zero is R's first step."""
    link, z = LINKS[link_name], working_columns(basis, block)
    events = event_shares(block)
    others = 1 - events
    offset = 0 if block.offset is None else block.offset
    if coefficients is None:
        trials = next((n for n in (block.trials, block.weights) if n is not None), 1)
        eta = link.quantile((trials * events + 0.5) / (trials + 1))
    else:
        eta = z.combined(coefficients)
        eta += offset
    if block.weights is not None:
        events, others = events * block.weights, others * block.weights
    log_mu, log_rest = link.log_tails(eta)
    deviance = -2 * float(events @ log_mu + others @ log_rest)
    up, down = link.hazards(eta, log_mu, log_rest)
    pull, push = events * up, others * down
    slopes = pull - push
    if not information:
        return Derivatives(deviance, z.summed(slopes), NO_INFORMATION)
    if observed and link.steepness is not None:
        weights = np.maximum(pull * up + push * down - slopes * link.bend(eta), 0)
    else:
        weights = up * down if block.weights is None else up * down * block.weights
    if coefficients is None:
        slopes += weights * (eta - offset)
    return Derivatives(deviance, z.summed(slopes), z.crossed(np.sqrt(weights), last=True))


@dataclass(frozen=True, eq=False)
class BinomialDeviance:
    """The objective, as a function of the working coefficients."""

    source: Source
    totals: Totals
    link: str
    basis: Basis
    observed: bool = False

    def __call__(self, coefficients: Floats | None, /, information: bool = True) -> Derivatives:
        total = self.source.total(
            partial(
                _block_derivatives,
                basis=self.basis,
                link_name=self.link,
                coefficients=coefficients,
                information=information,
                observed=self.observed,
            )
        )
        deviance = max(total.deviance - self.totals.entropy, 0.0)
        return Derivatives(deviance, total.gradient, total.information)

    def likelihood(self, maxit: int = RESTART_MAXIT) -> Likelihood:
        objective_on = partial(
            BinomialDeviance, totals=self.totals, link=self.link, basis=self.basis, observed=True
        )
        convex = self.link != "cauchit"
        return Likelihood(objective_on, self.source, self.totals, self.basis, convex, maxit)


def _null_model(objective: BinomialDeviance) -> tuple[Floats, float]:
    """The working coefficients and deviance of the model with only the intercept and offset."""
    basis, totals = objective.basis, objective.totals
    level = LINKS[objective.link].quantile(totals.shares[1:])
    if basis.intercept and len(totals.offsets.x) == 0:
        return basis.constant(level), totals.constant_deviance
    null = fit_null(replace(objective, basis=basis.bare()).likelihood(), level, totals.offsets)
    return basis.constant(null.coefficients if basis.intercept else level), null.last.deviance


def _iterate_as_r(
    objective: BinomialDeviance, at: Derivatives, maxit: int, epsilon: float
) -> tuple[Descent, Floats | None] | None:
    """R's reweighted least squares, and where its last derivatives were taken; None on a rise."""
    floor = objective.totals.precision.floor
    coefficients, previous = np.zeros(objective.basis.rank), None
    deviances = [at.deviance]
    while True:
        step = newton_step(at)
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
            at = Derivatives(reached.deviance, at.gradient, at.information)
            return Descent(coefficients, at, tuple(deviances), converged), previous
        at = objective(coefficients) if ending else reached


def _stopped_short(objective: BinomialDeviance, end: Descent) -> bool:
    """Whether R's iteration may have stopped away from the optimum, through no fault of maxit."""
    if objective.link == "cauchit" and not end.converged:
        return True  # scoring can crawl, as the information is far from the curvature
    precision = objective.totals.precision

    def in_doubt(at: Derivatives) -> bool:
        return precision.may_hide_a_fall(at, newton_step(at), 1e-6)

    # The last derivatives are a step old, so a doubt is worth a pass for fresh ones.
    far = objective.totals.extent.has_far_values
    return far and in_doubt(end.last) and in_doubt(objective(end.coefficients))


def fit_binomial(
    source: Source, link: str, maxit: int, epsilon: float, weigh: Weigh | None
) -> Estimate:
    """Maximise the binomial likelihood. The result is never worse than the null model."""
    totals = source.total(Totals.of)
    basis, first = choose_basis(
        source, totals, lambda basis: BinomialDeviance(source, totals, link, basis)(None), weigh
    )
    objective = BinomialDeviance(source, totals, link, basis)
    null_coefficients, null_deviance = _null_model(objective)
    followed = _iterate_as_r(objective, first, maxit, epsilon)
    likelihood = objective.likelihood(maxit * RESTART_MAXIT // 25)
    if not followed or followed[0].last.deviance > null_deviance * (1 + epsilon) + epsilon:
        descent = likelihood.climb(null_coefficients)
    elif _stopped_short(objective, descent := followed[0]):
        rest = likelihood.climb(descent.coefficients)
        descent = replace(rest, deviances=descent.deviances + rest.deviances[1:])
    if descent.converged:
        highest = likelihood.peaks(descent)[0]
        if highest.last.deviance < descent.last.deviance * (1 - 100 * epsilon) - 100 * epsilon:
            descent = highest
    if followed and descent is followed[0]:
        weighted_at, at = followed[1], descent.last
    else:
        weighted_at, at = descent.coefficients, objective(descent.coefficients)
    working, information = descent.coefficients, at.information
    last_step = None if weighted_at is None else pending_step(at)
    if weighted_at is not None and last_step is None:
        # Very uneven weights spoilt the basis: whiten it, and total the information again.
        triangle = qr_root(np.linalg.inv(inverse_root(information)))
        basis, working = basis.followed_by(np.linalg.inv(triangle)), triangle @ working
        weighted_at = triangle @ weighted_at
        information = replace(objective, basis=basis)(weighted_at).information
    return Estimate(
        basis,
        working,
        information,
        descent.last.deviance,
        null_deviance,
        totals,
        descent.deviances,
        descent.converged,
        last_step,
        weighted_at,
        descent.stalled,
    )
