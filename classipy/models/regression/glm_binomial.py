"""Binomial regression: logistic, and with the other links."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy import special

from classipy.arguments import (
    Cluster,
    Data,
    Label,
    NaAction,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.errors import check_choice, check_number
from classipy.fit.method import ClassMethod, Redrawn
from classipy.fit.model import fit_model
from classipy.formula import Design
from classipy.models.regression.classifier import RegressionClassifier
from classipy.models.regression.comparison_mixin import DoseMixin
from classipy.models.regression.diagnostics import diagnostics
from classipy.models.regression.glm_method import GlmMethod
from classipy.models.regression.glm_mixin import GlmMixin
from classipy.models.regression.likelihood import Estimator
from classipy.models.regression.probability_mixin import ProbabilityMixin
from classipy.models.regression.record import GlmRule
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.binomial import BinomialFamily, residuals
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.links import BINOMIAL_LINKS
from classipy.models.regression.solvers.logit_loo import logit_leave_one_out
from classipy.models.regression.solvers.logit_replicates import logit_replicates
from classipy.numerics.arrays import Floats
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.plots.kinds import Figure


@dataclass(frozen=True, eq=False)
class BinomialRule(GlmRule):
    link: str

    def log_posteriors(self, x: Floats, offset: Floats | None = None) -> Floats:
        log_mu, log_rest = BINOMIAL_LINKS[self.link].log_tails(self.linear_predictors(x, offset)[0])
        return np.array([log_rest, log_mu]).T

    def means(self, eta: Floats) -> Floats:
        return np.exp(BINOMIAL_LINKS[self.link].log_tails(eta[0])[::-1])

    def mean_slopes(self, eta: Floats) -> Floats:
        return np.multiply.outer([-1, 1], np.exp(BINOMIAL_LINKS[self.link].log_density(eta)))

    def residuals(self, block: Sample, kind: str) -> Floats:
        return residuals(block, self.link, self.linear_predictors(block.x, block.offset)[0], kind)

    def working_weights(self, eta: Floats) -> Floats:
        return BINOMIAL_LINKS[self.link].information(eta)


def _logistic_posteriors(log_odds: Floats) -> Floats:
    return special.expit([-log_odds, log_odds]).T


@dataclass(frozen=True)
class Binomial(GlmMethod[BinomialRule], ClassMethod[BinomialRule]):
    name = "glm_binomial"
    title = "Generalized Linear Model"
    family = "binomial"
    takes_offset = True
    two_classes = True
    response = "classes or shares"

    maxit: int = 25
    link: str = "logit"
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        check_choice("link", self.link, BINOMIAL_LINKS)
        super().__post_init__()
        check_number("epsilon", self.epsilon, 0, strict=True)

    @property
    def link_name(self) -> str:
        return self.link

    @property
    def solver_family(self) -> BinomialFamily:
        return BinomialFamily(self.link)

    @property
    def estimates_dispersion(self) -> bool:
        return self.is_quasi

    def loglik(self, estimate: Estimate) -> float:
        return np.nan if self.is_quasi else estimate.loglik

    def event_lines(self, design: Design) -> list[str]:
        if design.grouped:
            return [f"Event: a success in {design.response_name}"]
        return super().event_lines(design)

    def can_separate(self) -> bool:
        return self.link != "identity"

    def rule(self, estimate: Estimate) -> BinomialRule:
        return BinomialRule(estimate, self.covariance(estimate), self.link)

    def leave_one_out(self, sample: Sample, rule: BinomialRule) -> Floats | None:
        # With the other links R's iteration stops short of the optimum, which the shortcut finds.
        if self.link != "logit" or self.epsilon > Binomial.epsilon or self.penalised:
            return None
        return logit_leave_one_out(sample, rule.estimate)

    def redrawn(
        self, sample: Sample, rule: BinomialRule, cases: Cases, weights: Floats
    ) -> list[Redrawn | None] | None:
        # A lower limit or a looser rule than R's may be meant to stop each fit short.
        stops_short = self.epsilon > Binomial.epsilon or self.maxit < Binomial.maxit
        if self.link != "logit" or self.penalised or stops_short:
            return None
        cells = replace(sample.take(cases.rows), y=cases.y)
        found = logit_replicates(cells, rule.estimate, weights)
        if found is None:
            return None
        return [
            None if np.isnan(coef[0]) else Redrawn(coef, partial(_logistic_posteriors, log_odds))
            for coef, log_odds in zip(*found, strict=True)
        ]

    @property
    def figure_title(self) -> str:
        logit = self.link == "logit"
        return "Logistic Regression" if logit else f"Binomial Regression, {self.link} link"


class BinomialFit(
    ProbabilityMixin,
    GlmMixin,
    DoseMixin,
    RegressionClassifier[Binomial, BinomialRule],
):
    """The result of `glm_binomial`."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | {"diagnostics": partial(diagnostics, self._regression)}


@documented()
def glm_binomial(
    formula: str,
    data: Data,
    *,
    link: Literal["logit", "probit", "cloglog", "cauchit", "log", "identity"] = "logit",
    se: Errors = None,
    cluster: Cluster = None,
    weights: Weights = None,
    weight_type: WeightType = None,
    method: Estimator = "ml",
    maxit: int = 25,
    epsilon: float = 1e-8,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> BinomialFit:
    """Logistic regression and its kin, as R's `glm(family = binomial)`.

    The response has two classes, of which the second is the event unless `ref` moves it; or it
    is `cbind(successes, failures)`, or a proportion with the trials as `weights`. The formula may
    hold an `offset()`. If the predictors separate the classes, the fit warns and its `separation`
    says how. Its own figures are "curve" (the default), "coefficients" and "diagnostics".

    Parameters
    ----------
    link
        "logit", "probit", "cloglog" or "cauchit"; "log" for risk ratios, or "identity" for risk
        differences.
    method
        "ml" maximises the likelihood. "firth" penalises it by Jeffreys' prior, which keeps the
        estimates finite under separation.
    maxit
        The most iterations to take.
    epsilon
        The iteration stops when the deviance changes by less than this share of itself.

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.coef.round(5).to_dict()
    {'(Intercept)': -0.11437, 'kids': -0.50349, 'educ': 0.16902, 'age': -0.03108}
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options |= {"weight_type": weight_type, "cluster": cluster}
    binomial = Binomial(method, maxit, link, epsilon, se=se)
    return BinomialFit(*fit_model(binomial, formula, data, **options))
