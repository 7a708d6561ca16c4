"""The linear probability model: least squares on a response of zeros and ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import (
    Data,
    Label,
    NaAction,
    PredictionType,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.assessment.decision import Decision
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, coefficient_table, format_number, format_pvalues
from classipy.errors import check_choice
from classipy.fit.classifier import Classifier
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.formula import Encoded
from classipy.models.regression import figures
from classipy.models.regression.coefficient_mixin import CoefficientMixin
from classipy.models.regression.record import Covariance, RegressionMethod, RegressionRule
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.solvers.descent import inverse_root
from classipy.models.regression.solvers.least_squares import (
    ROBUST,
    errors_and_leverage,
    fit_least_squares,
    lacks_sandwich,
    sandwich_root,
)
from classipy.models.regression.solvers.newton import check_size
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample
from classipy.plots.kinds import Figure


def _clipped_log_posteriors(values: Floats) -> Floats:
    event = np.clip(values, 0, 1)
    with np.errstate(divide="ignore"):
        return np.log([1 - event, event]).T


def _outside(fitted: Floats) -> tuple[int, int]:
    # A group that is all one class is fitted at 0 or 1, give or take rounding.
    return int((fitted < -1e-10).sum()), int((fitted > 1 + 1e-10).sum())


def _outside_line(fitted: Floats) -> str:
    below, above = _outside(fitted)
    detail = f" ({below:,} below, {above:,} above)" if below + above else ""
    return f"Fitted values outside [0, 1]: {below + above:,} of {len(fitted):,}{detail}"


class LpmRule(RegressionRule):
    def log_posteriors(self, x: Floats) -> Floats:
        return _clipped_log_posteriors(self.estimate.predictor(x)[:, 0])


@dataclass(frozen=True)
class Lpm(RegressionMethod[LpmRule], ClassMethod[LpmRule]):
    name = "lpm"
    title = "Linear Probability Model"
    two_classes = True

    se: str = "classical"

    def __post_init__(self) -> None:
        check_choice("se", self.se, ("classical", *ROBUST))

    def train(self, training: TrainingSet) -> LpmRule:
        sample = training.sample
        check_size(sample.layout, self.name)
        estimate = fit_least_squares(sample)
        df = len(sample) - estimate.basis.rank
        sigma, root, undefined = float(np.sqrt(estimate.deviance / (df or np.nan))), None, None
        if self.se != "classical" and training.positions is None:  # a fold only predicts
            root = sandwich_root(sample, estimate, self.se)
            undefined = lacks_sandwich(sample, estimate, self.se)
        return LpmRule(estimate, Covariance(estimate, sigma, df, root, undefined))

    def leave_one_out(self, sample: Sample, rule: LpmRule) -> Floats:
        errors, hat = errors_and_leverage(sample, rule.estimate)
        hat = hat * sample.left_out_shares
        held_out_errors = errors / np.where(hat < 1 - 1e-6, 1 - hat, np.nan)
        return _clipped_log_posteriors(sample.y - held_out_errors)


class LpmFit(CoefficientMixin, Classifier[Lpm, LpmRule]):
    """The result of `lpm`."""

    def _figures(self) -> dict[str, Figure]:
        return {
            "line": partial(figures.line, self._regression),
            "coefficients": partial(figures.coefficients, self._regression),
        } | super()._figures()

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._rule.covariance.sigma

    @property
    def r_squared(self) -> float:
        """The share of the response's sum of squares that the model explains."""
        return 1 - self.deviance / self._rule.estimate.null_deviance if self._df_model else 0.0

    @property
    def n_outside(self) -> int:
        """The number of fitted values that are no probabilities, being below 0 or above 1."""
        return sum(_outside(self.fitted.to_numpy()))

    @property
    def _df_model(self) -> int:
        return self.rank - self._design.layout.intercept

    @documented()
    def residuals(
        self, type: Literal["response", "working", "deviance", "pearson"] = "response"
    ) -> pd.Series:
        """The response, as 0 or 1, less the fitted values.

        Parameters
        ----------
        type
            "response" or "working" for that difference; "deviance" or "pearson" for it times the
            square root of the row's weight, as in R.

        >>> import classipy as cp
        >>> cp.lpm("inlf ~ educ", cp.load_dataset("mroz")).residuals().head(2).round(3).tolist()
        [0.443, 0.443]
        """
        check_choice("type", type, ("response", "working", "deviance", "pearson"))
        values = self._residuals(self.fitted.to_numpy(), weighted=type in ("deviance", "pearson"))
        return pd.Series(values, self._data.index, name=type)

    def _residuals(self, fitted: Floats, *, weighted: bool) -> Floats:
        y, weights = self._data.sample.y, self._data.sample.weights
        return (y - fitted) * (np.sqrt(weights) if weighted and weights is not None else 1)

    def _classify(self, rows: Encoded, kind: PredictionType | None, decision: Decision) -> Any:
        return super()._classify(rows, "link" if kind == "response" else kind, decision)

    def _f_statistic(self) -> float:
        """Wald's test that every slope is zero, which with classical errors is the usual F."""
        slopes = np.s_[int(self._design.layout.intercept) :]
        covariance = self._rule.covariance
        root, values = covariance.root[slopes], self._rule.estimate.working[0, slopes]
        usable = len(values) and np.isfinite(root).all() and root.any(axis=1).all()
        if not usable or (covariance.undefined is not None and covariance.undefined[slopes].any()):
            return np.nan
        return float(((values @ inverse_root(root @ root.T)) ** 2).sum() / len(values))

    def glance(self) -> pd.DataFrame:
        """The fit in one row, with the number of fitted values outside [0, 1].

        >>> import classipy as cp
        >>> cp.lpm("default ~ balance", cp.load_dataset("default")).glance()["n_outside"].item()
        3123
        """
        return pd.DataFrame([self._statistics() | {"n_outside": self.n_outside}])

    def _statistics(self) -> dict[str, float]:
        n, df, weights = self.nobs, self.df_residual, self._data.sample.weights
        statistic = self._f_statistic()
        with np.errstate(divide="ignore"):
            loglik = -n * (np.log(2 * np.pi * self.deviance / n) + 1) / 2
        loglik += 0 if weights is None else np.log(weights).sum() / 2
        return {
            "r_squared": self.r_squared,
            "adj_r_squared": 1 - (1 - self.r_squared) * (df + self._df_model) / (df or np.nan),
            "sigma": self.sigma,
            "statistic": statistic,
            "p_value": special.fdtrc(self._df_model, df, statistic),
            "df": self._df_model,
            "logLik": loglik,
            "AIC": 2 * (self.rank + 1 - loglik),
            "BIC": np.log(n) * (self.rank + 1) - 2 * loglik,
            "deviance": self.deviance,
            "df_residual": df,
            "nobs": n,
        }

    def _blocks(self) -> Sequence[Block]:
        outside = _outside_line(self.fitted.to_numpy())
        return ["", *self._header(), *self._estimate_blocks(), "", outside]

    def summary(self) -> RegressionSummary:
        """R's `summary(lm)`, and a count of the fitted values that are no probabilities.

        >>> import classipy as cp
        >>> fit = cp.lpm("inlf ~ educ", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["t value"].round(2).tolist()
        [0.7, 5.23]
        """
        tests, row = coefficient_table(self._regression.tests()), self._statistics()
        weights, df = self._data.sample.weights, self.df_residual
        fitted = self.fitted.to_numpy()
        heading = "Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:"
        residuals = self._residual_vector(self._residuals(fitted, weighted=True), gap=1)
        blocks = [
            *self._summary_opening([heading, residuals], tests),
            f"Residual standard error: {format_number(self.sigma, 4)} on {df} degrees of freedom",
            *self._dropped_lines(),
        ]
        if self._df_model:
            adjusted, statistic = (
                f"{row[name]:.4g}".replace("nan", "NaN") for name in ("adj_r_squared", "statistic")
            )
            blocks += [
                f"Multiple R-squared:  {self.r_squared:.4g},\tAdjusted R-squared:  {adjusted} ",
                f"F-statistic: {statistic:>5} on {self._df_model} and {df} DF,  "
                f"p-value: {format_pvalues([row['p_value']], 4)[0]}",
            ]
        blocks += ["", _outside_line(fitted)]
        if self._method.se != "classical":
            blocks.append(f"Standard errors and the F test are robust ({ROBUST[self._method.se]}).")
        if (undefined := self._rule.covariance.undefined) is not None and undefined.any():
            blocks.append("Errors shown as NA rest on a single row, whose spread is unknown.")
        return RegressionSummary(blocks, tests)


@documented()
def lpm(
    formula: str,
    data: Data,
    *,
    se: Literal["classical", "robust", "HC0", "HC1", "HC2", "HC3"] = "classical",
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> LpmFit:
    """The linear probability model: R's `lm` on whether a row is the event.

    `fitted` and `predict(type="response")` give the line itself, which can leave [0, 1].
    Posteriors are that line cut off at 0 and 1. Its own figures are "line" (the default) and
    "coefficients".

    Parameters
    ----------
    se
        "classical"; or "HC0", "HC1", "HC2" or "HC3" for sandwich errors, which allow for the
        variance of a binary response. "robust" is "HC3".

    >>> import classipy as cp
    >>> fit = cp.lpm("default ~ balance", cp.load_dataset("default"), se="robust")
    >>> round(fit.predict({"balance": 0}, type="response").item(), 3)
    -0.075
    >>> fit.predict({"balance": 0}).posterior.to_numpy().tolist()
    [[1.0, 0.0]]
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options["weight_type"] = weight_type
    return LpmFit(*fit_model(Lpm(se), formula, data, **options))
