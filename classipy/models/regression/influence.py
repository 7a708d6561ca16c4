"""Residuals, leverage, collinearity and the errors of predictions, with one equation."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import Table, matrix_table
from classipy.errors import ClassipyError, check_choice, listing, warn
from classipy.formula import Encoded
from classipy.models.regression.record import GlmRule, Regression, RegressionRule
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows

Glm: TypeAlias = Regression[Any, GlmRule]


def row_residuals(fit: Glm, kind: str) -> Floats:
    return for_rows(fit.data.sample, lambda block: fit.rule.residuals(block, kind))


def for_rows(sample: Sample, compute: Callable[[Sample], Floats], *shape: int) -> Floats:
    """A value, or an array of `shape`, for each row, computed a block at a time."""
    return by_rows(lambda rows: compute(sample.take(rows)), (len(sample), *shape), sample.width)


def column_means(sample: Sample) -> Floats:
    return sample.total(lambda block: block.x.sum(axis=0) / len(sample))


def leverage(fit: Glm) -> Floats:
    """The diagonal of the hat matrix, under the weights at which the information was taken."""
    sample, estimate = fit.data.sample, fit.estimate
    at = estimate.working if estimate.weighted_at is None else estimate.weighted_at[None]
    predictor = estimate.basis.predictor(at)
    eta = for_rows(sample, lambda block: predictor(block.x)[:, 0])
    weights = fit.rule.working_weights(eta if sample.offset is None else eta + sample.offset)
    weights = weights if sample.weights is None else weights * sample.weights
    hat = estimate.variances(sample.matrix) * weights
    return np.where(hat > 1 - 1e-10, 1.0, hat)


def standardised(fit: Glm, kind: str, hat: Floats) -> Floats:
    """Residuals over their spread; NaN for a row that the fit must pass through."""
    spreads = (fit.rule.covariance.sigma or np.nan) * np.sqrt(np.where(hat < 1, 1 - hat, np.nan))
    return row_residuals(fit, kind) / spreads


def cooks_distance(fit: Glm, hat: Floats) -> Floats:
    squares = standardised(fit, "pearson", hat) ** 2
    return squares * hat / (np.where(hat < 1, 1 - hat, np.nan) * (fit.rank or np.nan))


def estimates(rule: RegressionRule, rows: Encoded, kind: str) -> Floats:
    """One equation's "link" or "response" for each row, with NaN for an incomplete one."""

    def compute(part: slice) -> Floats:
        eta = rule.linear_predictors(*rows.block(part))
        return (eta if kind == "link" else rule.means(eta))[-1]

    return rows.spread(by_rows(compute, (len(rows.matrix),), rows.matrix.shape[1]))


def _mean_interval(rule: RegressionRule, eta: Floats, ends: Floats) -> Floats:
    """The least and the greatest mean between the two `ends` of each linear predictor."""
    with np.errstate(all="ignore"):
        # The inverse link has a pole at zero and the square root a turn, where an interval stops.
        if not 0 < abs(rule.mean_slopes(np.zeros((1, 1)))[-1].item()) < np.inf:
            ends = np.where(ends * eta < 0, np.copysign(0, eta), ends)
        return np.sort([rule.means(end[None])[-1] for end in ends], axis=0)


def with_errors(
    rule: RegressionRule,
    rows: Encoded,
    kind: str,
    se_fit: bool,
    level: float | None,
    noise: Floats | float = 0.0,
) -> pd.DataFrame:
    """One equation's predictions. A `level` adds intervals, built on the link's scale.

    They are for a new response, and not for its mean, if `noise` is that response's own spread.
    """
    check_choice("With se_fit or interval, type", kind, ("link", "response"))
    root = rule.covariance.root

    def compute(part: slice) -> Floats:
        x, offset = rows.block(part)
        white = root.T @ rule.estimate.basis.columns(x)
        return np.vstack([rule.linear_predictors(x, offset), np.linalg.norm(white, axis=0)]).T

    eta, errors = by_rows(compute, (len(rows.matrix), 2), rows.matrix.shape[1]).T
    columns = {"fit": eta}
    if level is not None:
        margins = rule.covariance.multiplier(level) * np.hypot(errors, noise)
        ends = np.array([eta - margins, eta + margins])
        low, high = _mean_interval(rule, eta, ends) if kind == "response" else ends
        columns |= {"lwr": low, "upr": high}
    if kind == "response":
        columns["fit"] = rule.means(eta[None])[-1]
        errors = errors * np.abs(rule.mean_slopes(eta[None])[-1, 0])
    if se_fit:
        columns = {"fit": columns["fit"], "se_fit": errors} | columns
    return pd.DataFrame({k: rows.spread(v) for k, v in columns.items()}, rows.index)


class InfluenceMixin:
    """For a `Fit` whose rule is a `GlmRule`."""

    @property
    @abstractmethod
    def _regression(self) -> Regression[Any, Any]: ...

    def _by_row(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self._regression.data.index, name=name)

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "working", "response", "partial"] = "deviance"
    ) -> pd.Series | pd.DataFrame:
        """The residuals of the training rows, as R defines them.

        Parameters
        ----------
        type
            "deviance", "pearson", "working", "response" or, with a column for each term, "partial".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> round(float((fit.residuals() ** 2).sum()), 6) == round(fit.deviance, 6)
        True
        """
        check_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
        fit, sample, labels = (
            self._regression,
            self._regression.data.sample,
            list(self._regression.design.term_labels),
        )
        if type != "partial":
            return self._by_row(row_residuals(fit, type), type)
        # The working residuals plus each term's centred share of the linear predictor.
        by_term = fit.estimate.predictor.slopes * np.eye(len(labels))[fit.design.assign]
        centre = column_means(sample) * sample.layout.intercept
        shares = for_rows(sample, lambda block: (block.x - centre) @ by_term, len(labels))
        return pd.DataFrame(shares + row_residuals(fit, "working")[:, None], fit.data.index, labels)

    @documented()
    def rstandard(self, type: Literal["deviance", "pearson"] = "deviance") -> pd.Series:
        """The residuals, each over the root of one less its leverage.

        Parameters
        ----------
        type
            "deviance" or "pearson".

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).rstandard().round(2)[0].item()
        1.08
        """
        check_choice("type", type, ("deviance", "pearson"))
        fit = self._regression
        return self._by_row(standardised(fit, type, leverage(fit)), "rstandard")

    @property
    def hatvalues(self) -> pd.Series:
        """Each row's leverage. They sum to the number of coefficients."""
        return self._by_row(leverage(self._regression), "hatvalues")

    @property
    def cooks_distance(self) -> pd.Series:
        """About how far leaving each row out would move the coefficients."""
        values = cooks_distance(self._regression, leverage(self._regression))
        return self._by_row(values, "cooks_distance")

    def vif(self) -> pd.Series | Table:
        """How much the other terms inflate each term's variance, as `car::vif`.

        If a term has several columns, this is a table of Fox and Monette's (1992) generalised
        factors.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ .", cp.load_dataset("default"))
        >>> fit.vif().round(2).to_dict()
        {'student': 2.76, 'balance': 1.08, 'income': 2.67}
        """
        fit, design, intercept = (
            self._regression,
            self._regression.design,
            int(self._regression.design.layout.intercept),
        )
        if aliased := fit.index[np.isnan(fit.estimate.coefficients[0])].tolist():
            raise ClassipyError(
                f"Other columns explain {listing(aliased)} exactly, so the inflation is infinite. "
                "Remove those terms first."
            )
        if len(labels := list(design.term_labels)) < 2:
            raise ClassipyError(
                "vif measures how terms explain each other, so it needs at least two."
            )
        if not intercept:
            warn("With no intercept, variance inflation factors also count the predictors' means.")
        errors = fit.rule.covariance.errors[intercept:]
        correlations = fit.rule.covariance.matrix[intercept:, intercept:] / errors / errors[:, None]
        both = np.array([correlations, np.linalg.inv(correlations)])
        terms = (design.assign == term for term in range(len(labels)))
        factors = np.exp([np.linalg.slogdet(both[:, own][:, :, own])[1].sum() for own in terms])
        df = np.bincount(design.assign)
        if (df == 1).all():
            return pd.Series(factors, labels, name="VIF")
        columns = {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (1 / (2 * df))}
        return matrix_table(pd.DataFrame(columns, labels))
