"""Refits of a logistic model under other weights, many at a time, for the bootstrap.

Each starts at the full estimate and takes Newton steps. One matrix product gives the gradients
of all of them, and another their information.
"""

import numpy as np

from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample

MAX_STEPS = 12
LAST_MOVE = 1e-5
"""A step that moves no log odds by more than this leaves an error of about its square."""
LEAST_INFORMATION_LEFT = 1e-6
MOST_PRODUCTS = 10_000_000


def logit_replicates(
    sample: Sample, estimate: Estimate, weights: Floats
) -> tuple[Floats, Floats] | None:
    """The coefficients and each row's log odds, for each row of `weights`.

    Both are NaN where only a true refit can tell. Steps that settle prove that the classes
    overlap, so separation is always left to a refit.
    """
    basis, size = estimate.basis, estimate.basis.intercept + sample.width
    if not (0 < basis.rank == size and len(sample) * size**2 <= MOST_PRODUCTS):
        return None
    if estimate.totals.reach > FAR_REACH or not estimate.converged:
        return None
    # In these columns the full fit's information is the identity.
    root = estimate.root
    z = root.T @ basis.columns(sample.x)
    products = (z[:, None] * z).reshape(size**2, -1).T
    start = estimate.predictor(sample.x)[:, 0] + (0 if sample.offset is None else sample.offset)
    shifts = np.zeros((len(weights), size))
    settled, active = np.zeros(len(weights), bool), np.arange(len(weights))
    log_odds = start[None]
    for _ in range(MAX_STEPS):
        fitted = 1 / (1 + np.exp(-np.maximum(log_odds, -300)))
        gradient = (weights * (sample.y - fitted)) @ z.T
        information = ((weights * (fitted * (1 - fitted))) @ products).reshape(-1, size, size)
        stable = np.linalg.eigvalsh(information)[:, 0] > LEAST_INFORMATION_LEFT
        information[~stable] = np.eye(size)
        steps = np.linalg.solve(information, gradient[..., None])[..., 0]
        shifts[active] += steps
        moves = steps @ z
        moving = np.abs(moves).max(axis=1) > LAST_MOVE
        settled[active[stable & ~moving]] = True
        going = stable & moving
        if not going.any():
            break
        active, weights, log_odds = active[going], weights[going], (log_odds + moves)[going]
    shifts[~settled] = np.nan
    working = estimate.working + shifts @ root.T
    return basis.to_original(working.T).T, start + shifts @ z
