"""A quicker way to the optimum, for a refit whose iterations and standard errors nobody sees.

A fit to a few of the rows gives the start. If those rows have full rank and overlapping classes,
so have all the rows, and the optimum is unique. No other rows and no other fit play any part.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from classipy.models.regression.solvers.descent import Descent
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.firth import plain_deviance
from classipy.models.regression.solvers.links import BINOMIAL_LINKS
from classipy.models.regression.solvers.newton import Estimate, Totals
from classipy.models.regression.solvers.separation import fit_proves_overlap
from classipy.numerics.sample import Sample, Source

STRIDE = 16
FEWEST_ROWS = 20_000
ROWS_PER_COEFFICIENT = 20
"""Of the rarest class, among the few rows."""
MAX_STEPS = 10


def _fit_to_a_few(sample: Sample, maximise: Callable[[Source], Estimate]) -> Estimate | None:
    """The fit to evenly spaced rows, if it proves that the optimum is unique."""
    rows, size = np.arange(0, len(sample), STRIDE), 1 + sample.width
    if np.bincount(sample.y[rows], minlength=sample.n_classes).min() < ROWS_PER_COEFFICIENT * size:
        return None
    few = sample.take(rows)
    rough = maximise(few)
    return rough if rough.basis.rank == size and fit_proves_overlap(few, rough, None) else None


def quick_refit(
    source: Source, link: str | None, maximise: Callable[[Source], Estimate]
) -> Estimate | None:
    """The optimum that `maximise` would reach, or None where only `maximise` can be trusted."""
    if not isinstance(source, Sample) or len(source) < FEWEST_ROWS:
        return None
    if (link and not BINOMIAL_LINKS[link].canonical) or source.offset is not None:
        return None
    rough = _fit_to_a_few(source, maximise) if source.layout.intercept else None
    if rough is None or (totals := Totals.of(source)).reach > FAR_REACH:
        return None
    objective, point = plain_deviance(source, totals, link, rough.basis), rough.solution
    at = informed = objective(point)
    deviances, weighted_at = [at.deviance], point
    for _ in range(MAX_STEPS):
        at = replace(at, information=informed.information)
        step = at.newton_step()
        promise = float(step @ at.gradient)
        if promise < 1e-14 * at.deviance:
            end = Descent(point + step, at, tuple(deviances), True)
            found = Estimate.of(end, rough.basis, totals, totals.constant_deviance)
            return replace(found, last_step=informed.newton_step(), weighted_at=weighted_at)
        # After a small step the old information serves, which saves most of a pass.
        point, is_large = point + step, promise > 1e-4 * at.deviance
        at = objective(point, information=is_large)
        if not at.deviance < deviances[-1] * (1 + 1e-13):
            break
        deviances.append(at.deviance)
        if is_large:
            informed, weighted_at = at, point
    return None
