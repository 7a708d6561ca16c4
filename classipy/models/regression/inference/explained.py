"""Pseudo R-squared: how much of the response a regression by maximum likelihood explains."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from classipy.models.regression.likelihood import LikelihoodRegression
from classipy.models.regression.record import RegressionRule
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Mapped, Sample


def pseudo_r2(fit: LikelihoodRegression) -> pd.Series:
    estimate, null_deviance = fit.estimate, _constant_deviance(fit)
    if fit.design.layout.classes:
        # The likelihood is that of the cases, however they were grouped into rows.
        size = estimate.totals.class_weights.sum()
        fitted, null = np.array([estimate.deviance, null_deviance]) + estimate.totals.entropy
    else:
        # But for the Gaussian's, the log-likelihood grows with the scale of sampling weights.
        grows = fit.design.weight_type == "sampling" and fit.method.family != "gaussian"
        size = fit.n_rows * (estimate.totals.mean_weight if grows else 1)
        fitted = -2 * fit.method.loglik(estimate)
        null = -2 * fit.method.loglik(replace(estimate, deviance=null_deviance))
    with np.errstate(all="ignore"):
        cox_snell = -np.expm1(np.subtract(fitted, null) / size)
        if fit.method.n_scale_parameters:  # the null likelihood is a density, and has units
            null = np.nan
        values = {
            "mcfadden": 1 - np.divide(fitted, null),
            "cox_snell": cox_snell,
            "nagelkerke": cox_snell / -np.expm1(-null / size),
            "tjur": _tjur(fit) if len(fit.design.layout.classes) == 2 else np.nan,
        }
    return pd.Series(values, name="pseudo_r2")


def _without_columns(block: Sample) -> Sample:
    return block.select(np.empty(0, np.intp))


def _constant_deviance(fit: LikelihoodRegression) -> float:
    """That of an intercept and any offset, so that a factor coded in full changes nothing."""
    if fit.design.layout.intercept:
        return fit.estimate.null_deviance
    source = fit.rows.training_set().source
    layout = replace(source.layout, names=(), intercept=True)
    return fit.method.solve(Mapped(source, layout, _without_columns)).deviance


def _probabilities_by_class(block: Sample, rule: RegressionRule) -> Floats:
    event = rule.means(rule.linear_predictors(block.x, block.offset))[-1]
    return block.observed @ (event * block.row_weights)


def _tjur(fit: LikelihoodRegression) -> float:
    """The event's mean probability among the events, less that among the others."""
    totals = fit.rows.training_set().source.total(partial(_probabilities_by_class, rule=fit.rule))
    others, events = totals / fit.estimate.totals.class_weights
    return float(events - others)
