"""Wald and profile-likelihood intervals for a regression's coefficients."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Table, matrix_table
from classipy.errors import ConvergenceWarning, check_choice, listing, warn
from classipy.fit.intervals import interval_tails
from classipy.models.regression.likelihood import LikelihoodRegression, way_out
from classipy.models.regression.record import Parm, Regression
from classipy.models.regression.solvers.profile import Profile, point_within
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.progress import with_progress

IntervalMethod: TypeAlias = Literal["wald", "profile"]


def interval_table(
    fit: Regression[Any, Any], parm: Parm, level: float, method: IntervalMethod
) -> Table:
    check_choice("method", method, ("wald", "profile"))
    names, chosen = interval_tails(level)[1], fit.positions(parm)
    if method == "profile":
        if fit.rule.covariance.sandwich is not None:
            fit.refuse_robust("A profile interval", 'Use method="wald", or bootstrap().')
        ends = _profile_ends(fit, chosen, level)
    else:
        ends = wald_ends(fit, level)[chosen]
    return fit.noted(matrix_table(pd.DataFrame(ends, fit.index[chosen], names)))


def wald_ends(fit: Regression[Any, Any], level: float) -> Floats:
    """Of all the flattened coefficients."""
    reaches = fit.rule.covariance.errors * fit.rule.covariance.multiplier(level)
    return fit.estimate.coefficients.reshape(-1, 1) + np.outer(reaches, [-1, 1])


# Over many small solves, BLAS's own threads cost far more than they save when cores are busy.
@single_threaded_blas()
def _profile_ends(fit: LikelihoodRegression, chosen: Ints, level: float) -> Floats:
    """The two ends for some flattened coefficients; NaN where aliased."""
    rise = float(special.ndtri(interval_tails(level)[0]) ** 2) * fit.estimate.dispersion
    estimate, source, separated = fit.estimate, fit.data.sample, fit.rule.separation is not None
    ends, kept = np.full((len(chosen), 2), np.nan), ~np.isnan(estimate.coefficients.ravel())
    estimated = np.flatnonzero(kept[chosen])
    if len(estimated) == 0 or not rise > 0:
        return ends
    likelihood = fit.method.likelihood(source, estimate)
    # R's stopping rule leaves a large fit short of its minimum by enough to move the ends.
    best = likelihood.climb(estimate.solution)
    least = best.last.deviance
    insides = [p.coefficients for p in likelihood.peaks(best) if p.last.deviance < least + rise]
    unbounded = np.zeros(ends.shape, dtype=bool)
    if separated:
        likelihood = likelihood.with_short_steps()
        insides = [point_within(likelihood, best.coefficients, least + rise / 4)]
        unbounded[estimated] = fit.method.separation(source, estimate).unbounded_sides(
            chosen[estimated]
        )
    contrasts = estimate.to_original(estimate.to_working(np.eye(len(estimate.solution))))
    alone = np.zeros_like(contrasts)
    alone[kept] = np.linalg.inv(contrasts[kept]).T
    for j in with_progress(estimated, len(estimated), "profiling"):
        for side, sign in enumerate((-1, 1)):
            end, moves = np.inf, (sign * contrasts[chosen[j]], sign * alone[chosen[j]])
            if not unbounded[j, side]:
                end = Profile(likelihood, *moves, least, rise, separated).end(insides)
            ends[j, side] = sign * end
    if len(failed := estimated[np.isnan(ends[estimated]).any(axis=1)]):
        advice = fit.method.separation_remedy if separated else way_out(stalled=True)
        warn(
            f"The profile of {listing(fit.index[chosen[failed]].tolist())} could not "
            f"be followed to both ends, so some are missing. {advice}",
            ConvergenceWarning,
        )
    return ends
