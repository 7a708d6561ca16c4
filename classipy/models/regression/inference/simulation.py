"""Zelig's `setx` and `sim` (King, Tomz and Wittenberg, 2000)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Data
from classipy.display import Table, frame_table
from classipy.errors import ClassipyError, SeparationWarning, check_count, warn
from classipy.fit.typical import combinations, typical_values
from classipy.formula import Encoded
from classipy.formula.frames.table import as_table
from classipy.models.regression.inference.draws import Scenario, Simulation
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Floats, Ints
from classipy.rcompat.random_stream import RRandom

MOST_CELLS = 10**8


def typical_rows(fit: AnyRegression, values: Mapping[str, Any]) -> Table:
    typical = typical_values(fit.data, fit.data.variables())
    chosen = combinations(values, typical)
    frame = pd.DataFrame(typical | dict(chosen.items()), chosen.index)
    fit.design.encode(frame)  # refuses an unknown level now, and not in sim
    return frame_table(frame)


def _draw_classes(probabilities: Floats, uniforms: Floats) -> Ints:
    if probabilities.shape[-1] == 2:  # R's rbinom counts up from the likelier outcome
        event = probabilities[..., 1]
        return np.where(event > 0.5, uniforms < event, uniforms >= 1 - event).astype(np.intp)
    return (uniforms[..., None] >= probabilities[..., :-1].cumsum(axis=-1)).sum(axis=-1)


def _draw_numbers(fit: AnyRegression, means: Floats, uniforms: Floats) -> Floats | None:
    """None for a quasi family, which has no distribution, or where a weight sets the spread."""
    from scipy import stats

    family = fit.method.family if isinstance(fit.method, LikelihoodMethod) else "gaussian"
    sigma = fit.rule.covariance.sigma
    if family == "poisson":
        return stats.poisson.ppf(uniforms, means)
    if family.startswith("quasi") or fit.design.weight_type is not None:
        return None
    if family == "Gamma":
        return stats.gamma.ppf(uniforms, sigma**-2, scale=means * sigma**2)
    return means + sigma * stats.norm.ppf(uniforms)


def _draw_coefficients(fit: AnyRegression, n: int, stream: RRandom) -> Floats:
    """Equations by working columns by draws."""
    estimate, root = fit.estimate, fit.rule.covariance.root
    if not np.isfinite(root).all():
        raise ClassipyError("This fit has no standard errors, so there is nothing to draw from.")
    normals = stream.rnorm(fit.rank * n).reshape(n, fit.rank).T
    # R's t(chol(vcov(fit))) in working coefficients, found by QR to keep its digits. Zelig uses
    # eigenvectors, whose signs, and so whose draws, differ from machine to machine.
    estimated = ~np.isnan(estimate.coefficients.ravel())
    turn, triangle = np.linalg.qr(estimate.to_original(root)[estimated].T)
    # With few clusters, the root has fewer columns than there are coefficients.
    moves = root @ turn * np.copysign(1, triangle.diagonal()) @ normals[: len(triangle)]
    return estimate.working[..., None] + moves.reshape(*estimate.working.shape, n)


def _encoded(fit: AnyRegression, given: list[Data]) -> list[Encoded]:
    scenarios = [fit.design.encode(each) for each in given]
    if not all(len(rows.index) and rows.complete.all() for rows in scenarios):
        raise ClassipyError("x and x1 must each be rows with no missing value, as setx() gives.")
    if any(fit.rule.without_errors(rows.matrix).any() for rows in scenarios):
        raise ClassipyError(
            "These rows involve a coefficient that has no standard error, which summary() shows "
            "as NA, so it cannot be drawn. Choose other values, or merge the levels concerned."
        )
    if len(counts := {len(rows.index) for rows in scenarios} - {1}) > 1:
        raise ClassipyError(
            f"One of x and x1 has {min(counts):,} rows and the other {max(counts):,}. Give them "
            "equally many, or give one of them a single row."
        )
    return scenarios


def simulate(fit: AnyRegression, x: Data, x1: Data | None, n: int, seed: int | None) -> Simulation:
    classes, stream = fit.design.classes, RRandom(seed)
    if fit.rank == 0:
        raise ClassipyError("This model has no coefficients to draw.")
    if x is None or pd.api.types.is_number(x) or pd.api.types.is_number(x1):
        raise ClassipyError(
            "x and x1 are rows of predictors, as in fit.sim(fit.setx()). Give the number of draws "
            "as n=."
        )
    given = [x] if x1 is None else [x, x1]
    encoded = _encoded(fit, given)
    cells = max(len(rows.index) for rows in encoded) * max(len(classes), 1)
    n = check_count("n", n, 2, MOST_CELLS // max(fit.rank, cells))
    if fit.rule.separation is not None:
        warn(f"These draws mean nothing. {fit.rule.separation.message}", SeparationWarning)
    draws = _draw_coefficients(fit, n, stream)

    def scenario(data: Data, rows: Encoded) -> Scenario:
        eta = fit.estimate.basis.for_new_rows.columns(rows.matrix[:]).T @ draws
        eta = eta if rows.offset is None else eta + rows.offset[:, None]
        means = fit.rule.means(eta.reshape(len(eta), -1)).T.reshape(len(rows.index), n, -1)
        if means.shape[-1] < len(classes):  # the linear probability model has only the event's
            means = np.dstack([1 - means, means])
        uniforms = stream.runif(len(means) * n).reshape(-1, n)
        names = fit.design.predictors
        table = as_table(data, names)
        values = pd.DataFrame({name: table.array(name) for name in names}, rows.index, copy=True)
        if classes:
            return Scenario(values, means, _draw_classes(means, uniforms))
        return Scenario(values, means, _draw_numbers(fit, means[..., 0], uniforms))

    scenarios, notes = tuple(map(scenario, given, encoded)), fit.notes(of_probabilities=True)
    return Simulation(classes, fit.design.response_name, scenarios, notes)
