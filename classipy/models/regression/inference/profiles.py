"""Profile-likelihood intervals for a fit's coefficients."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from classipy.errors import ConvergenceWarning, listing, warn
from classipy.fit.intervals import interval_tails
from classipy.models.regression.likelihood import way_out
from classipy.models.regression.solvers.profile import interval_end, point_within
from classipy.models.regression.solvers.separation import unbounded_sides
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.progress import with_progress

if TYPE_CHECKING:
    from classipy.models.regression.likelihood_fit import RegressionFit


# Over many small solves, BLAS's own threads cost far more than they save when cores are busy.
@single_threaded_blas()
def intervals(fit: "RegressionFit[Any, Any]", chosen: Ints, level: float) -> Floats:
    """The two ends for some flattened coefficients; NaN where aliased."""
    rise = float(special.ndtri(interval_tails(level)[0]) ** 2)
    estimate, source, separated = fit._estimate, fit._data.sample, fit.separation is not None
    ends = np.full((len(chosen), 2), np.nan)
    estimated = np.flatnonzero(~np.isnan(estimate.coefficients.ravel()[chosen]))
    if len(estimated) == 0:
        return ends
    likelihood = fit._method.likelihood(source, estimate)
    # R's stopping rule leaves a large fit short of its minimum by enough to move the ends.
    best = likelihood.climb(estimate.solution)
    least = best.last.deviance
    insides = [p.coefficients for p in likelihood.peaks(best) if p.last.deviance < least + rise]
    unbounded = np.zeros(ends.shape, dtype=bool)
    if separated:
        insides = [point_within(likelihood, np.zeros_like(best.coefficients), least + rise / 4)]
        unbounded[estimated] = unbounded_sides(source, estimate, chosen[estimated])
    contrasts = estimate.to_original(estimate.basis.against_first(np.eye(len(estimate.solution))))
    kept, alone = ~np.isnan(estimate.coefficients.ravel()), np.zeros_like(contrasts)
    alone[kept] = np.linalg.inv(contrasts[kept]).T
    for j in with_progress(estimated, len(estimated), "profiling"):
        for side, sign in enumerate((-1, 1)):
            ends[j, side] = sign * (
                np.inf
                if unbounded[j, side]
                else interval_end(
                    likelihood,
                    insides,
                    sign * contrasts[chosen[j]],
                    sign * alone[chosen[j]],
                    least,
                    rise,
                    separated=separated,
                )
            )
    if len(failed := estimated[np.isnan(ends[estimated]).any(axis=1)]):
        advice = 'Try method="firth" in the fit.' if separated else way_out(stalled=True)
        warn(
            f"The profile of {listing(fit._coefficient_index[chosen[failed]].tolist())} could not "
            f"be followed to both ends, so some are missing. {advice}",
            ConvergenceWarning,
        )
    return ends
