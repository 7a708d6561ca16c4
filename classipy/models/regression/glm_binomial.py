"""Binomial regression: logistic, probit, complementary log-log and Cauchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self, overload

import numpy as np
import pandas as pd

from classipy.arguments import PredictionType
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Table, coefficient_table, format_number, format_numbers, signif
from classipy.errors import ClassipyError, check_choice, check_number
from classipy.fit.model import fit_model
from classipy.fit.rows import InMemory, Rows
from classipy.formula import Design
from classipy.models.regression import figures
from classipy.models.regression.coefficients import (
    RegressionSummary,
    TwoClassFit,
    check_two_classes,
)
from classipy.models.regression.inference import influence
from classipy.models.regression.likelihood import LikelihoodMethod, RegressionRule
from classipy.models.regression.likelihood_fit import RegressionFit
from classipy.models.regression.solvers.basis import Weigh
from classipy.models.regression.solvers.binomial import fit_binomial
from classipy.models.regression.solvers.links import LINKS
from classipy.models.regression.solvers.logit_loo import logit_leave_one_out
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source
from classipy.plots.kinds import Figure


@dataclass(frozen=True, eq=False)
class BinomialRule(RegressionRule):
    link: str

    def log_posteriors(self, x: Floats, offset: Floats | None = None) -> Floats:
        log_mu, log_rest = LINKS[self.link].log_tails(self.linear_predictors(x, offset)[0])
        return np.array([log_rest, log_mu]).T

    def probabilities(self, eta: Floats) -> Floats:
        return np.exp(LINKS[self.link].log_tails(eta[0])[::-1])

    def probability_slopes(self, eta: Floats) -> Floats:
        return np.multiply.outer([-1, 1], np.exp(LINKS[self.link].log_density(eta)))


@dataclass(frozen=True)
class Binomial(LikelihoodMethod[BinomialRule]):
    name = "glm_binomial"
    title = "Generalized Linear Model"
    takes_offset = True
    response = "classes or shares"

    maxit: int = 25
    link: str = "logit"
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("link", self.link, LINKS)
        check_number("epsilon", self.epsilon, 0, strict=True)

    @property
    def link_name(self) -> str:
        return self.link

    def maximise(self, source: Source, weigh: Weigh | None = None) -> Estimate:
        return fit_binomial(source, self.link, int(self.maxit), self.epsilon, weigh)

    def rule(self, estimate: Estimate) -> BinomialRule:
        return BinomialRule(estimate, self.link)

    def leave_one_out(self, sample: Sample, rule: BinomialRule) -> Floats | None:
        # With the other links R's rule stops short of the optimum, so only a refit equals a refit.
        if self.link != "logit" or self.epsilon > Binomial.epsilon or self.penalised:
            return None
        return logit_leave_one_out(sample, rule.estimate)

    def resolve(self, design: Design, rows: Rows) -> Self:
        check_two_classes(self.name, design)
        return self

    @property
    def figure_title(self) -> str:
        logit = self.link == "logit"
        return "Logistic Regression" if logit else f"Binomial Regression, {self.link} link"


class BinomialFit(RegressionFit[Binomial, BinomialRule], TwoClassFit[Binomial, BinomialRule]):
    """The result of `glm_binomial`."""

    def _figures(self) -> dict[str, Figure]:
        return {
            "curve": partial(figures.curve, self),
            "coefficients": partial(figures.coefficients, self),
            "diagnostics": partial(figures.diagnostics, self),
        } | super()._figures()

    @overload
    def predict(
        self,
        newdata: Any = None,
        type: None = None,
        threshold: float | None = None,
        *,
        se_fit: Literal[False] = False,
        interval: None = None,
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        se_fit: bool = False,
        interval: str | None = None,
        level: float = 0.95,
    ) -> pd.Series | pd.DataFrame: ...
    def predict(
        self,
        newdata: Any = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        se_fit: bool = False,
        interval: str | None = None,
        level: float = 0.95,
    ) -> Any:
        """As for every fit; or, with `se_fit` or `interval="confidence"`, a frame of estimates.

        Its columns are `fit`, then `se_fit`, and `lwr` and `upr`. They are on the scale of `type`:
        "link", which is the default as in R, or "response".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> fit.predict({"educ": 16}, "response", interval="confidence").round(3)
             fit    lwr    upr
        0  0.717  0.653  0.774
        """
        if interval is not None:
            check_choice("interval", interval, ("none", "confidence"))
        wanted = interval == "confidence"
        if not (se_fit or wanted):
            return super().predict(newdata, type, threshold)
        if threshold is not None:
            raise ClassipyError(
                "threshold chooses classes, and se_fit and interval give estimates. Ask for them "
                "in separate calls."
            )
        work = partial(
            influence.with_errors, kind=type or "link", se_fit=se_fit, interval=wanted, level=level
        )
        return self._on_rows(newdata, work)

    def residuals(self, type: str = "deviance") -> pd.Series | pd.DataFrame:
        """R's residuals: "deviance", "pearson", "working", "response" or, by term, "partial".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> bool(np.isclose((fit.residuals() ** 2).sum(), fit.deviance))
        True
        """
        check_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
        if type == "partial":
            return influence.partial_residuals(self)
        return pd.Series(influence.row_residuals(self, type), self._data.index, name=type)

    def rstandard(self, type: str = "deviance") -> pd.Series:
        """The "deviance" or "pearson" residuals, each over the root of one less its leverage.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).rstandard().round(2)[0].item()
        1.08
        """
        check_choice("type", type, ("deviance", "pearson"))
        values = influence.standardised(self, type, influence.leverage(self))
        return pd.Series(values, self._data.index, name="rstandard")

    @property
    def hatvalues(self) -> pd.Series:
        """Each row's leverage. They sum to the number of coefficients."""
        return pd.Series(influence.leverage(self), self._data.index, name="hatvalues")

    @property
    def cooks_distance(self) -> pd.Series:
        """About how far leaving each row out would move the coefficients."""
        hat = influence.leverage(self)
        squares = influence.standardised(self, "pearson", hat) ** 2
        values = squares * hat / (np.where(hat < 1, 1 - hat, np.nan) * (self.rank or np.nan))
        return pd.Series(values, self._data.index, name="cooks_distance")

    def vif(self) -> pd.Series | Table:
        """How much the other terms inflate each term's variance, as `car::vif`.

        If a term has several columns, this is a table of generalised factors.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ .", cp.load_dataset("default"))
        >>> fit.vif().round(2).to_dict()
        {'student': 2.76, 'balance': 1.08, 'income': 2.67}
        """
        return influence.variance_inflation(self)

    def _link(self, x: Floats, offset: Floats | None) -> Floats:
        return self._rule.linear_predictors(x, offset).T

    def _event_lines(self) -> list[Block]:
        if self._design.grouped:
            return [f"Event: a success in {self._design.response_name}"]
        return super()._event_lines()

    def _blocks(self) -> Sequence[Block]:
        null, deviance, aic = (
            format_number(value)
            for value in signif(np.array([self.null_deviance, self.deviance, self.aic]), 4)
        )
        return [
            "",
            f"Call:  {self._call_text}",
            *self._event_lines(),
            "",
            *self._estimate_blocks(),
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *self._dropped_lines(),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {deviance} \tAIC: {aic}",
            *self._closing_blocks(),
        ]

    def _residual_blocks(self) -> list[Block]:
        if not isinstance(self._rows, InMemory):
            return ["Deviance Residuals: left out, since quartiles need all the rows at once", ""]
        vector = self._residual_vector(influence.row_residuals(self, "deviance"), gap=2)
        return ["Deviance Residuals: ", vector, ""]

    def summary(self) -> RegressionSummary:
        """R's `summary(glm)`: residuals, z tests, deviances and AIC.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["z value"].round(3).tolist()
        [-0.156, -2.526, 4.822, -2.734]
        """
        tests = coefficient_table(self._tests())
        null, deviance = format_numbers([self.null_deviance, self.deviance], 5)
        df_null, df_residual = format_numbers([self.df_null, self.df_residual], 15)
        blocks: list[Block] = [
            "",
            "Call:",
            self._call_text,
            *self._event_lines(),
            "",
            *self._residual_blocks(),
            *self._coefficient_blocks(tests),
            "",
            "(Dispersion parameter for binomial family taken to be 1)",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {deviance}  on {df_residual}  degrees of freedom",
            *self._dropped_lines(),
            f"AIC: {format_number(self.aic, 5)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iterations}",
            *self._closing_blocks(),
            "",
        ]
        return RegressionSummary(blocks, tests)


def glm_binomial(
    formula: str,
    data: Any,
    *,
    link: str = "logit",
    weights: Any = None,
    method: str = "ml",
    maxit: int = 25,
    epsilon: float = 1e-8,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
) -> BinomialFit:
    """Logistic regression and its kin, as R's `glm(family = binomial)`.

    The response has two classes, of which the second is the event unless `ref` moves it; or it
    is `cbind(successes, failures)`, or a proportion with the trials as `weights`. `link` is
    "logit", "probit", "cloglog" or "cauchit". The formula may hold an `offset()`.

    If the predictors separate the classes, the fit warns and its `separation` says how.
    `method="firth"` penalises the likelihood by Jeffreys' prior, which keeps estimates finite.

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.coef.round(5).to_dict()
    {'(Intercept)': -0.11437, 'kids': -0.50349, 'educ': 0.16902, 'age': -0.03108}
    """
    return BinomialFit(
        *fit_model(
            Binomial(method, maxit, link, epsilon),
            formula,
            data,
            weights=weights,
            subset=subset,
            na_action=na_action,
            ref=ref,
        )
    )
