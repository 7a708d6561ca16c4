"""Binomial regression: logistic, probit, complementary log-log and Cauchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import (
    Block,
    coefficient_table,
    format_number,
    format_numbers,
    named_vector,
    signif,
    zapsmall,
)
from classipy.errors import ClassipyError, check_choice, check_count, check_number, listing
from classipy.fit.regression import (
    RegressionFit,
    RegressionRule,
    RegressionSummary,
    warn_unless_converged,
)
from classipy.formula import Encoded, ModelData
from classipy.numerics.arrays import Floats, quartiles
from classipy.numerics.binomial import event_shares, fit_binomial
from classipy.numerics.links import LINKS
from classipy.numerics.logit_loo import logit_leave_one_out
from classipy.numerics.newton import check_size
from classipy.numerics.rules import Method
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows


@dataclass(frozen=True, eq=False)
class BinomialRule(RegressionRule):
    link: str

    def linear_predictor(self, x: Floats, offset: Floats | None = None) -> Floats:
        eta = self.estimate.predictor(x)[:, 0]
        return eta if offset is None else eta + offset

    def scores(self, x: Floats, offset: Floats | None = None) -> Floats:
        log_mu, log_rest = LINKS[self.link].log_tails(self.linear_predictor(x, offset))
        return np.array([log_rest, log_mu]).T

    def deviance_residuals(self, sample: Sample) -> Floats:
        def compute(rows: slice) -> Floats:
            block = sample.take(rows)
            shares = event_shares(block)
            log_rest, log_mu = self.scores(block.x, block.offset).T
            halves = -shares * log_mu - (1 - shares) * log_rest
            if block.proportion is not None:
                halves = np.maximum(halves - special.entr(shares) - special.entr(1 - shares), 0)
            if block.weights is not None:
                halves *= block.weights
            above = shares * np.exp(log_rest) - (1 - shares) * np.exp(log_mu)
            return np.copysign(np.sqrt(2 * halves), above)

        return by_rows(compute, (len(sample),), sample.x.shape[1])


@dataclass(frozen=True)
class Binomial(Method[BinomialRule]):
    name = "glm_binomial"
    takes_offset = True
    takes_proportions = True

    link: str = "logit"
    maxit: int = 25
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        check_choice("link", self.link, LINKS)
        check_count("maxit", self.maxit)
        check_number("epsilon", self.epsilon, 0, strict=True)

    def streams(self) -> bool:
        return True

    def train(self, sample: Sample) -> BinomialRule:
        check_size(sample.layout, self.name)
        estimate = fit_binomial(sample, self.link, int(self.maxit), self.epsilon)
        warn_unless_converged(estimate, self.name)
        return BinomialRule(estimate, self.link)

    def leave_one_out(self, sample: Sample, rule: BinomialRule) -> Floats | None:
        # With the other links R's rule stops short of the optimum, so only a refit equals a refit.
        if self.link != "logit" or self.epsilon > Binomial.epsilon:
            return None
        return logit_leave_one_out(sample, rule.estimate)


class BinomialFit(RegressionFit[Binomial, BinomialRule]):
    """The result of `glm_binomial`."""

    _title = "Generalized Linear Model"

    @classmethod
    def _settle(cls, method: Binomial, data: ModelData) -> Binomial:
        labels = data.classes.labels
        if len(labels) > 2:
            raise ClassipyError(
                f"glm_binomial needs two classes, but {data.design.response_name!r} has "
                f"{len(labels)}: {listing(labels.tolist())}. Use multinom, or keep two of them "
                "with subset=."
            )
        return method

    @property
    def _coefficient_index(self) -> pd.Index:
        return pd.Index(self._terms)

    @property
    def coef(self) -> pd.Series:
        """The coefficients; NaN for a column that earlier ones explain."""
        return pd.Series(self._estimate.coefficients[0], self._terms, name="Estimate")

    @property
    def std_errors(self) -> pd.Series:
        """The coefficients' standard errors."""
        return pd.Series(self._standard_errors, self._terms, name="Std. Error")

    def _link(self, rule: BinomialRule, rows: Encoded) -> Floats:
        return rule.linear_predictor(rows.x, rows.offset)[:, None]

    def _event_lines(self) -> list[Block]:
        if self._data.design.response_name.startswith("cbind(") or self._truth is None:
            return [f"Event: a success in {self._data.design.response_name}"]
        return super()._event_lines()

    def _blocks(self) -> Sequence[Block]:
        coefficients: list[Block] = ["No coefficients", ""]
        if self._terms:
            cells = format_numbers(self.coef.to_numpy(), 4)
            coefficients = ["Coefficients:", named_vector(self.coef, gap=2, cells=cells)]
        null, deviance, aic = (
            format_number(value)
            for value in signif(np.array([self.null_deviance, self.deviance, self.aic]), 4)
        )
        return [
            "",
            f"Call:  {self._call_text}",
            *self._event_lines(),
            "",
            *coefficients,
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *self._dropped_lines(),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {deviance} \tAIC: {aic}",
        ]

    def _residual_blocks(self) -> list[Block]:
        residuals, labels = self._rule.deviance_residuals(self._data.sample), self._data.index
        if self.df_residual > 5:
            residuals, labels = quartiles(residuals), ["Min", "1Q", "Median", "3Q", "Max"]
        vector = named_vector(pd.Series(zapsmall(residuals, 5), labels), 4, gap=2)
        return ["Deviance Residuals: ", vector, ""]

    def summary(self) -> RegressionSummary:
        """R's `summary(glm)`: residuals, z tests, deviances and AIC.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["z value"].round(3).tolist()
        [-0.156, -2.526, 4.822, -2.734]
        """
        tests = coefficient_table(self._z_tests())
        aliased = len(self._terms) - self.rank
        note = f" ({aliased} not defined because of singularities)" if aliased else ""
        null, deviance = format_numbers([self.null_deviance, self.deviance], 5)
        df_null, df_residual = format_numbers([self.df_null, self.df_residual], 15)
        blocks: list[Block] = [
            "",
            "Call:",
            self._call_text,
            *self._event_lines(),
            "",
            *self._residual_blocks(),
            *([f"Coefficients:{note}", tests] if self._terms else ["No Coefficients"]),
            "",
            "(Dispersion parameter for binomial family taken to be 1)",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {deviance}  on {df_residual}  degrees of freedom",
            *self._dropped_lines(),
            f"AIC: {format_number(self.aic, 5)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iterations}",
            "",
        ]
        return RegressionSummary(blocks, tests)


def glm_binomial(
    formula: str,
    data: Any,
    *,
    link: str = "logit",
    weights: Any = None,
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

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.coef.round(5).to_dict()
    {'(Intercept)': -0.11437, 'kids': -0.50349, 'educ': 0.16902, 'age': -0.03108}
    """
    return BinomialFit._build(
        Binomial(link, maxit, epsilon),
        formula,
        data,
        weights=weights,
        subset=subset,
        na_action=na_action,
        ref=ref,
    )
