"""Reweighted least squares: R's iteration while that descends, and otherwise a guarded one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.basis_choice import choose_basis
from classipy.models.regression.solvers.descent import Derivatives, Descent, inverse_root
from classipy.models.regression.solvers.edges import RangedLikelihood
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.family import Family
from classipy.models.regression.solvers.few_rows import FewRows, totals_and_few_rows
from classipy.models.regression.solvers.large import FULL_MAXIT, LargeRegression
from classipy.models.regression.solvers.least_squares import minimise_squares
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import RowTerms, total_products, working_columns
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import qr_root
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import Affine, predicted

# A restart is not R's iteration, so R's limit of 25 would only cut it short.
RESTART_MAXIT = 100
MAX_HALVINGS = 60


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
            offset = block.offset
            if coefficients is not None:
                eta = z.combined(coefficients)
                terms = family.terms(block, eta if offset is None else eta + offset, observed)
            else:
                terms = family.terms(block, eta := family.start(block), observed)
                from_zero = terms.weights * (eta if offset is None else eta - offset)
                terms = terms._replace(slopes=terms.slopes + from_zero)
            return terms.derivatives(z, information)

        total = total_products(self.source, basis, derivatives)
        return replace(total, deviance=max(total.deviance - self.totals.entropy, 0.0))

    def closing(self, coefficients: Floats) -> tuple[float, float]:
        """All that a last step needs: the deviance and, if the weights are steady, Pearson's."""
        basis, family, steady = self.basis, self.family, self.family.shape.steady

        def sums(block: Sample) -> Floats:
            eta = working_columns(basis, block.matrix).combined(coefficients)
            terms = family.terms(block, eta if block.offset is None else eta + block.offset, False)
            pearson = np.dot(terms.slopes / terms.weights, terms.slopes) if steady else np.nan
            return np.array([terms.deviance, pearson])

        deviance, pearson = total_products(self.source, basis, sums).tolist()
        return max(deviance - self.totals.entropy, 0.0), pearson

    def likelihood(self, maxit: int = RESTART_MAXIT) -> Likelihood:
        def objective_on(rows: Source) -> GlmDeviance:
            return replace(self, source=rows, observed=True)

        def with_barrier(barrier: float) -> GlmDeviance:
            return replace(self, family=replace(self.family, barrier=barrier), observed=True)  # type: ignore[type-var]

        shape, parts = self.family.shape, (objective_on, self.source, self.totals, self.basis)
        if shape.has_tails:
            return Likelihood(*parts, shape.concave, maxit)
        return RangedLikelihood(
            *parts,
            shape.concave,
            maxit,
            level=self.family.level(self.totals),
            own_predictors=self.family.start,
            edges=shape.edges,
            with_barrier=with_barrier if shape.reaches_edge else None,
        )

    def is_possible(self, coefficients: Floats) -> bool:
        return bool(np.isfinite(self(coefficients, information=False).deviance))


def _possible_start(objective: GlmDeviance, null: Floats) -> Floats:
    """The null model or, if that gives impossible means, the nearest thing to a constant."""
    if objective.family.shape.has_tails or objective.is_possible(null):
        return null
    basis, level = objective.basis, objective.family.level(objective.totals)

    def squares(block: Sample) -> Derivatives:
        ones = np.ones(len(block))
        gaps = level * ones if block.offset is None else level - block.offset
        return RowTerms(0, gaps, ones).derivatives(working_columns(basis, block.matrix), True)

    nearest = total_products(objective.source, basis, squares).newton_step()
    for start in (nearest / 2**halvings for halvings in range(10)):
        if objective.is_possible(start):
            return start
    raise ClassipyError(
        "No coefficients were found that give every row a possible mean under this link. Add an "
        "intercept, check the offset, or use the log link (for a binomial family, the logit)."
    )


def _null_model(objective: GlmDeviance) -> tuple[Floats, float]:
    """The working coefficients and deviance of the model with only the intercept and offset."""
    basis, totals = objective.basis, objective.totals
    level = objective.family.level(totals)
    if basis.intercept and not totals.has_offset:
        return basis.constant(level), totals.constant_deviance
    bare, shape = replace(objective, basis=basis.bare()), objective.family.shape
    null = bare.likelihood().null_peak(level)
    if basis.intercept and not (shape.concave or shape.has_tails):
        # R's start can lead to a higher peak, as on the other side of a pole.
        followed = _iterate_as_r(bare, bare(None), RESTART_MAXIT, 1e-12)
        if followed and followed.descent.last.deviance < null.last.deviance:
            null = followed.descent
        null = bare.likelihood().peaks(null)[0]
    return basis.constant(null.coefficients if basis.intercept else level), null.last.deviance


class _Followed(NamedTuple):
    """Where R's iteration ends."""

    descent: Descent
    weighted_at: Floats | None
    """Where its last derivatives were taken."""
    pearson: float = np.nan


def _iterate_as_r(
    objective: GlmDeviance, at: Derivatives, maxit: int, epsilon: float
) -> _Followed | None:
    """R's reweighted least squares; None on a rise."""
    floor, steady = objective.totals.precision.floor, objective.family.shape.steady
    coefficients, previous = np.zeros(objective.basis.rank), None
    deviances = [at.deviance]
    while True:
        step = at.newton_step()
        first, last = len(deviances) == 1, len(deviances) == maxit
        previous, coefficients = None if first else coefficients, coefficients + step
        # R reports the information from before its last step, so that step needs no new one.
        if last or (not first and step @ at.gradient < epsilon * (at.deviance + floor)):
            reached, (deviance, pearson) = None, objective.closing(coefficients)
        else:
            reached = objective(coefficients, information=not steady)
            deviance, pearson = reached.deviance, np.nan
        # As in R, a step that leaves the link's range is halved until it is back inside.
        for _ in range(0 if previous is None or deviance < np.inf else MAX_HALVINGS):
            coefficients, pearson = coefficients - (step := step / 2), np.nan
            if (deviance := (reached := objective(coefficients)).deviance) < np.inf:
                break
        if not deviance < np.inf:
            return None
        deviances.append(deviance)
        change = (deviance - at.deviance) / (deviance + floor)
        converged = abs(change) < epsilon
        if not (converged or change < 1e-13 or (first and np.isfinite(change))):
            return None
        if converged or last:
            end = Descent(coefficients, replace(at, deviance=deviance), tuple(deviances), converged)
            return _Followed(end, previous, pearson)
        reached = reached or objective(coefficients, information=not steady)
        at = replace(reached, information=at.information) if steady else reached


def _as_iterated(end: Descent, floor: float, epsilon: float) -> _Followed:
    """Least squares as R counts it: from a perfect start, a step and, unless exact, one more."""
    left = end.last.deviance
    is_exact = left < epsilon * (left + floor)
    steps = replace(end, deviances=(0, left) if is_exact else (0, left, left))
    return _Followed(steps, None if is_exact else end.coefficients)


def _n_at_edge(objective: GlmDeviance, end: Descent) -> int:
    family, predictor = objective.family, objective.basis.predictor(end.coefficients[None])
    if not family.shape.reaches_edge:
        return 0
    return objective.source.total(lambda block: family.n_at_edge(block, _eta(block, predictor)))


def _eta(block: Sample, predictor: Affine) -> Floats:
    eta = predicted(predictor, block.matrix)[:, 0]
    return eta if block.offset is None else eta + block.offset


def _stopped_short(objective: GlmDeviance, end: Descent) -> bool:
    """Whether R's iteration may have stopped away from the optimum, through no fault of maxit."""
    shape = objective.family.shape
    if shape.crawls and not end.converged:
        return True
    # Near an edge the steps shrink, whether or not the peak is there.
    ahead = end.coefficients + 100 * end.last.newton_step()
    if shape.reaches_edge and (_n_at_edge(objective, end) or not objective.is_possible(ahead)):
        return True
    precision = objective.totals.precision

    def in_doubt(at: Derivatives) -> bool:
        return precision.may_hide_a_fall(at, at.newton_step(), 1e-6)

    # The last derivatives are a step old, so a doubt is worth a pass for fresh ones.
    far = precision.reach > FAR_REACH
    return far and in_doubt(end.last) and in_doubt(objective(end.coefficients))


def _fit_large(source: Source, few: FewRows, totals: Totals, family: Family) -> Estimate | None:
    of_few = Totals.of(few.sample) if totals.entropy else totals  # a deviance needs its own entropy

    def objective_in(rows: Source, basis: Basis) -> GlmDeviance:
        return GlmDeviance(rows, totals if rows is source else of_few, family, basis, True)

    large = LargeRegression(objective_in, source, few, totals, steep=family.shape.steep)
    expected = GlmDeviance(source, totals, family, large.basis)
    return large.solve(*_null_model(expected), expected if family.shape.steep else None)


def fit_glm(
    source: Source, family: Family, maxit: int, epsilon: float, weigh: Weigh | None
) -> Estimate:
    """Maximise the likelihood. The result is never worse than the null model."""
    shape = family.shape
    # A steady information is formed only once as it is. A loose rule may be meant to stop short.
    is_plain = shape.steady or shape.reaches_edge or not shape.concave
    if is_plain or weigh or maxit < FULL_MAXIT or epsilon > 1e-8:
        totals, few = family.totals(source), None
    else:
        totals, few = totals_and_few_rows(source, family.totals)
    family = family.given(totals)
    if few is not None and (estimate := _fit_large(source, few, totals, family)):
        return estimate
    objective_in = partial(GlmDeviance, source, totals, family)
    followed: _Followed | None
    if shape.is_quadratic and maxit > 1:
        basis, end = minimise_squares(source, totals, family.level(totals), weigh)
        followed = _as_iterated(end, totals.precision.floor, epsilon)
    else:
        basis, first = choose_basis(source, totals, lambda basis: objective_in(basis)(None), weigh)
        followed = _iterate_as_r(objective_in(basis), first, maxit, epsilon)
    objective = objective_in(basis)
    null_coefficients, null_deviance = _null_model(objective)
    likelihood = objective.likelihood(maxit * RESTART_MAXIT // 25)
    worst = null_deviance * (1 + epsilon) + 10 * epsilon * totals.precision.floor
    if not followed or followed.descent.last.deviance > worst:
        descent = likelihood.climb(_possible_start(objective, null_coefficients))
    elif _stopped_short(objective, descent := followed.descent):
        rest = likelihood.climb(descent.coefficients)
        # R's digits stand if the optimum lies a small share of a standard error away.
        move = rest.coefficients - descent.coefficients
        distance = move @ descent.last.information @ move
        is_near = distance < min(10 * epsilon * descent.last.deviance, 1e-3)
        if not (descent.converged and is_near) or _n_at_edge(objective, rest):
            descent = replace(rest, deviances=descent.deviances + rest.deviances[1:])
    if descent.converged:
        highest = likelihood.peaks(descent)[0]
        if highest.last.deviance < descent.last.deviance * (1 - 100 * epsilon) - 100 * epsilon:
            descent = highest
    if followed and descent is followed.descent:
        (_, weighted_at, pearson), at = followed, descent.last
    else:
        weighted_at, pearson, at = descent.coefficients, np.nan, objective(descent.coefficients)
    found = Estimate.of(descent, basis, totals, null_deviance)
    found = replace(found, n_at_edge=_n_at_edge(objective, descent), pearson=pearson)
    last_step = None if weighted_at is None else at.pending_step()
    if weighted_at is not None and last_step is None:
        # Very uneven weights spoilt the basis: whiten it, and total the information again.
        triangle = qr_root(np.linalg.inv(inverse_root(at.information)))
        basis, weighted_at = basis.followed_by(np.linalg.inv(triangle)), triangle @ weighted_at
        found = replace(found, basis=basis, solution=triangle @ found.solution)
        at = objective_in(basis)(weighted_at)
    return replace(found, information=at.information, last_step=last_step, weighted_at=weighted_at)


def last_residuals(block: Sample, family: Family, estimate: Estimate) -> tuple[Floats, Floats]:
    """R's working residuals, and its working weights, which are from before the last step."""
    family, at = family.given(estimate.totals), estimate.weighted_at
    _, slopes, weights = family.terms(block, _eta(block, estimate.predictor), False)
    gaps = np.divide(slopes, weights, out=np.zeros(len(block)), where=weights > 0)
    if at is not None and not family.shape.steady:
        before = estimate.basis.predictor(at[None])
        weights = family.terms(block, _eta(block, before), False).weights
    return gaps, weights


def dispersion(source: Source, family: Family, estimate: Estimate) -> float:
    """Pearson's statistic over its df."""
    df = estimate.totals.n_rows - estimate.basis.rank or np.nan
    if family.shape.is_quadratic:
        return estimate.deviance / df
    if np.isfinite(estimate.pearson):
        return estimate.pearson / df

    def squares(block: Sample) -> float:
        gaps, weights = last_residuals(block, family, estimate)
        return float((weights * gaps) @ gaps)

    return source.total(squares) / df
