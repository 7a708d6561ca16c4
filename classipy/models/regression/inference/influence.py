"""Residuals, leverage, collinearity and the errors of predictions, for a binomial fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Table, matrix_table
from classipy.errors import ClassipyError, check_choice, listing, warn
from classipy.fit.intervals import interval_tails
from classipy.formula import Encoded
from classipy.models.regression.solvers.binomial import residuals
from classipy.models.regression.solvers.links import LINKS
from classipy.numerics.arrays import Floats
from classipy.numerics.scoring import by_rows

if TYPE_CHECKING:
    from classipy.models.regression.glm_binomial import BinomialFit


def row_residuals(fit: "BinomialFit", kind: str) -> Floats:
    sample, rule = fit._data.sample, fit._rule

    def compute(rows: slice) -> Floats:
        block = sample.take(rows)
        return residuals(block, rule.link, rule.linear_predictors(block.x, block.offset)[0], kind)

    return by_rows(compute, (len(sample),), sample.width)


def partial_residuals(fit: "BinomialFit") -> pd.DataFrame:
    """The working residuals plus each term's centred share of the linear predictor."""
    design, predictor = fit._design, fit._estimate.predictor
    by_term = predictor.slopes * (design.assign[:, None] == np.arange(len(design.term_labels)))
    sample = fit._data.sample
    shares = (sample.x - sample.x.mean(axis=0) * sample.layout.intercept) @ by_term
    shares += row_residuals(fit, "working")[:, None]
    return pd.DataFrame(shares, fit._data.index, list(design.term_labels))


def leverage(fit: "BinomialFit") -> Floats:
    sample, estimate = fit._data.sample, fit._estimate
    at = estimate.working if estimate.weighted_at is None else estimate.weighted_at[None]
    eta = by_rows(
        lambda rows: estimate.basis.predictor(at)(sample.matrix[rows])[:, 0],
        (len(sample),),
        sample.width,
    )
    weights = LINKS[fit._rule.link].information(
        eta if sample.offset is None else eta + sample.offset
    )
    hat = estimate.variances(sample.x) * weights * (1 if sample.weights is None else sample.weights)
    return np.where(hat > 1 - 1e-10, 1.0, hat)


def standardised(fit: "BinomialFit", kind: str, hat: Floats) -> Floats:
    """Residuals over their spread; NaN for a row that the fit must pass through."""
    return row_residuals(fit, kind) / np.sqrt(np.where(hat < 1, 1 - hat, np.nan))


def variance_inflation(fit: "BinomialFit") -> pd.Series | Table:
    """Fox and Monette's (1992) generalised factors, from the correlations of the estimates."""
    design, intercept = fit._design, int(fit._design.layout.intercept)
    if aliased := fit.coef.index[fit.coef.isna()].tolist():
        raise ClassipyError(
            f"Other columns explain {listing(aliased)} exactly, so the inflation is infinite. "
            "Remove those terms first."
        )
    if len(design.term_labels) < 2:
        raise ClassipyError("vif measures how terms explain each other, so it needs at least two.")
    if not intercept:
        warn("With no intercept, variance inflation factors also count the predictors' means.")
    errors = fit._standard_errors[intercept:]
    correlations = fit._covariance[intercept:, intercept:] / errors / errors[:, None]
    inverse = np.linalg.inv(correlations)
    blocks = [np.ix_(*[design.assign == term] * 2) for term in range(len(design.term_labels))]
    factors = np.exp(
        [np.linalg.slogdet(correlations[b])[1] + np.linalg.slogdet(inverse[b])[1] for b in blocks]
    )
    df, labels = np.bincount(design.assign), list(design.term_labels)
    if (df == 1).all():
        return pd.Series(factors, labels, name="VIF")
    columns = {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (1 / (2 * df))}
    return matrix_table(pd.DataFrame(columns, labels))


def with_errors(
    fit: "BinomialFit", rows: Encoded, kind: str, se_fit: bool, interval: bool, level: float
) -> pd.DataFrame:
    """Predictions with standard errors, and with intervals that are built on the link's scale."""
    check_choice("With se_fit or interval, type", kind, ("link", "response"))
    link = LINKS[fit._rule.link]
    eta = fit._rule.linear_predictors(rows.matrix[:], rows.offset)[0]
    errors = np.sqrt(fit._estimate.variances(rows.matrix[:]))
    margins = special.ndtri(interval_tails(level)[0]) * errors
    columns = {"fit": eta} | ({"lwr": eta - margins, "upr": eta + margins} if interval else {})
    if kind == "response":
        columns = {name: link.probability(values) for name, values in columns.items()}
        errors = errors * np.exp(link.log_density(eta))
    if se_fit:
        columns = {"fit": columns["fit"], "se_fit": errors} | columns
    return pd.DataFrame({k: rows.spread(v) for k, v in columns.items()}, rows.index)
