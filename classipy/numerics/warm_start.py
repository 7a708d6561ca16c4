"""Logistic refits that start from a neighbouring model, and so take two or three passes."""

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.basis import Basis
from classipy.numerics.firth import plain_deviance
from classipy.numerics.newton import (
    Derivatives,
    Estimate,
    Totals,
    descend,
    is_well_conditioned,
    newton_step,
    pending_step,
)
from classipy.numerics.sample import Source

MAX_STEPS = 12
NEGLIGIBLE = 1e-5
"""The quadratic model foretells so small a fall in deviance to about 1e-10."""


def _start(near: Estimate, places: Ints) -> Floats:
    """The neighbour's quadratic approximation at its least, given the columns that remain."""
    n_equations, width = near.working.shape
    shared = places >= 0
    kept = (np.arange(n_equations)[:, None] * width + places[shared]).ravel()
    rows = near.information[kept]
    start = np.zeros((n_equations, len(places)))
    least = newton_step(Derivatives(0, rows @ near.working.ravel(), rows[:, kept]))
    start[:, shared] = least.reshape(n_equations, -1)
    return start.ravel()


def refit_near(
    source: Source, link: str | None, near: Estimate, places: Ints, negligible: float = NEGLIGIBLE
) -> Estimate | None:
    """The maximum likelihood, or None where only a fit from scratch is safe.

    `places` gives each column's position in the neighbour's design, or -1.
    """
    intercept = source.layout.intercept
    if near.basis.transform is not None or link not in (None, "logit") or len(places) == 0:
        return None
    totals = source.total(Totals.of)
    basis = Basis.centred(source.layout, totals.column_sums / totals.n_rows)
    objective = plain_deviance(source, totals, link, basis)
    start = _start(near, np.concatenate([[0], places + (places >= 0)]) if intercept else places)
    first = objective(start)
    if not (first.deviance < 2 * near.null_deviance and is_well_conditioned(basis, first)):
        return None
    floor = totals.deviance_floor
    end = descend(
        objective, start, MAX_STEPS, floor, first, negligible=negligible * floor, may_settle=False
    )
    if not end.converged:
        return None
    deviance = end.last.deviance - float(newton_step(end.last) @ end.last.gradient)
    return Estimate(
        basis,
        end.coefficients.reshape(len(near.working), -1),
        end.last.information,
        max(deviance, 0),
        near.null_deviance,
        totals,
        end.deviances,
        True,
        pending_step(end.last),
    )
