"""The residuals of a regression that gives each of several classes a probability."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from classipy.errors import check_choice
from classipy.models.regression.influence import for_rows
from classipy.models.regression.record import Regression
from classipy.numerics.scoring import block_log_posteriors


def class_residuals(fit: Regression[Any, Any], kind: str) -> pd.Series | pd.DataFrame:
    check_choice("type", kind, ("deviance", "pearson", "response"))
    sample, two = fit.data.sample, len(fit.labels) == 2
    log_p = for_rows(
        sample,
        lambda block: block_log_posteriors(fit.rule, block.x, block.offset),
        sample.n_classes,
    )
    log_p = special.log_softmax(log_p, axis=1)
    log_p = np.maximum(log_p, -np.finfo(float).max)  # so that a share of zero cancels it
    shares = sample.observed.T
    roots = np.sqrt(np.ones(len(shares)) if sample.weights is None else sample.weights)
    values = np.where(shares == 1, -np.expm1(log_p), shares - np.exp(log_p))
    if kind == "deviance":
        sizes = np.sqrt(np.abs(2 * (shares * log_p).sum(axis=1))) * roots
        signed = np.copysign(sizes, values[:, 1]) if two else sizes
        return pd.Series(signed, fit.data.index, name=kind)
    if kind == "pearson":
        spreads = np.exp((log_p.sum(axis=1, keepdims=True) if two else log_p) / 2)
        values *= roots[:, None] / np.maximum(spreads, np.finfo(float).tiny)
    table = pd.DataFrame(values, fit.data.index, fit.labels)
    return table.iloc[:, 1].rename(kind) if two else table
