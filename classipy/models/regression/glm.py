"""Generalised linear models: counts, positive amounts, measurements and overdispersed shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

import numpy as np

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
from classipy.assessment.folds import TrainingSet
from classipy.errors import ClassipyError, check_choice, check_number, warn
from classipy.fit.method import Method
from classipy.fit.model import fit_model
from classipy.formula import ResponseKind
from classipy.models.regression.glm_binomial import Binomial, BinomialFit
from classipy.models.regression.glm_method import GlmMethod
from classipy.models.regression.glm_mixin import GlmMixin
from classipy.models.regression.likelihood import Estimator
from classipy.models.regression.numeric_fit import NumericFit
from classipy.models.regression.record import GlmRule
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.basis import Weigh
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.families import (
    DISTRIBUTIONS,
    GAUSSIAN,
    Distribution,
    NumericFamily,
    NumericTotals,
)
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample

ShareFamily: TypeAlias = Literal["binomial", "quasibinomial"]
NumberFamily: TypeAlias = Literal["poisson", "quasipoisson", "gaussian", "Gamma"]

SHARE_FAMILIES = ("binomial", "quasibinomial")
NUMBER_FAMILIES = ("poisson", "quasipoisson", "gaussian", "Gamma")


def _check_family(family: object, own: tuple[str, ...]) -> None:
    check_choice("family", family, SHARE_FAMILIES + NUMBER_FAMILIES)
    if family not in own:
        raise ClassipyError(
            f"The {family} family takes another kind of response than this fit's. Use update()."
        )


def _method(settings: Mapping[str, Any]) -> "ShareGlm | NumericGlm":
    """A link of None is the family's first."""
    kind = ShareGlm if settings["family"] in SHARE_FAMILIES else NumericGlm
    return kind(**{name: v for name, v in settings.items() if name != "link" or v is not None})


class _AnyFamily(Method[Any]):
    """`update` can move between the families of shares and those of numbers."""

    def of_kind(self, changes: Mapping[str, Any]) -> Method[Any]:
        own = self.settings()
        family = changes.get("family", own["family"])
        check_choice("family", family, SHARE_FAMILIES + NUMBER_FAMILIES)
        if (family in SHARE_FAMILIES) == (own["family"] in SHARE_FAMILIES):
            return self
        return _method(
            own | {"family": family, "link": None, "method": changes.get("method", own["method"])}
        )

    @property
    def fit_class(self) -> type:
        return BinomialFit if isinstance(self, Binomial) else GlmFit


@dataclass(frozen=True)
class ShareGlm(_AnyFamily, Binomial):
    name = "glm"

    family: str = ""  # type: ignore[misc]

    def __post_init__(self) -> None:
        _check_family(self.family, SHARE_FAMILIES)
        super().__post_init__()

    @property
    def response(self) -> ResponseKind:  # type: ignore[override]
        return "classes or any shares" if self.is_quasi else Binomial.response


@dataclass(frozen=True, eq=False)
class NumericRule(GlmRule):
    family: NumericFamily

    def means(self, eta: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return self.family.link.mean(eta)

    def mean_slopes(self, eta: Floats) -> Floats:
        return self.family.link.slope(eta, self.means(eta))[None]

    def residuals(self, block: Sample, kind: str) -> Floats:
        return self.family.residuals(block, self.linear_predictors(block.x, block.offset)[0], kind)

    def working_weights(self, eta: Floats) -> Floats:
        return self.family.working_weights(eta)


@dataclass(frozen=True)
class NumericGlm(_AnyFamily, GlmMethod[NumericRule]):
    name = "glm"
    title = "Generalized Linear Model"
    takes_offset = True
    response = "numbers"

    family: str = ""  # type: ignore[misc]
    maxit: int = 25
    link: str | None = None
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        _check_family(self.family, NUMBER_FAMILIES)
        check_choice(f"With the {self.family} family, link", self.link_label, self._kind.links)
        check_number("epsilon", self.epsilon, 0, strict=True)
        super().__post_init__()

    @property
    def _kind(self) -> Distribution:
        return DISTRIBUTIONS[self.family.removeprefix("quasi")]

    @property
    def link_label(self) -> str:
        return self._kind.links[0] if self.link is None else self.link

    @property
    def solver_family(self) -> NumericFamily:
        return NumericFamily(self._kind.name, self.link_label)

    @property
    def estimates_dispersion(self) -> bool:
        return self.family != "poisson"

    @property
    def gives_log_odds(self) -> bool:
        return False

    @property
    def figure_title(self) -> str:
        return f"{self.family.capitalize()} Regression, {self.link_label} link"

    def rule(self, estimate: Estimate) -> NumericRule:
        return NumericRule(estimate, self.covariance(estimate), self.solver_family)

    def fitted_weights(self, estimate: Estimate) -> Weigh:
        rule = self.rule(estimate)
        return lambda block: rule.working_weights(rule.linear_predictors(block.x, block.offset)[0])

    def can_separate(self) -> bool:
        return self.separates_zeros and self.family != "Gamma"

    def loglik(self, estimate: Estimate) -> float:
        totals = estimate.totals
        assert isinstance(totals, NumericTotals)
        if self.is_quasi:
            return np.nan
        with np.errstate(divide="ignore"):
            return totals.constant + self._kind.loglik(estimate.deviance, totals)

    def scaled(self, deviances: Floats, dispersion: float, n_rows: int) -> Floats:
        if self._kind is not GAUSSIAN:
            return super().scaled(deviances, dispersion, n_rows)
        with np.errstate(divide="ignore"):
            return n_rows * np.log(deviances / n_rows)

    def train(self, training: TrainingSet) -> NumericRule:
        rule = super().train(training)
        if training.is_reported and self.loglik(rule.estimate) == -np.inf:
            warn(
                "The response is not all whole numbers, so it has no Poisson likelihood and the "
                "AIC is infinite. For a rate, model the count with offset(log(exposure)); or use "
                'family="quasipoisson".'
            )
        return rule


class GlmFit(GlmMixin, NumericFit[NumericGlm, NumericRule]):
    """The result of `glm` for a numeric response."""


@overload
def glm(formula: str, data: Data, family: ShareFamily, **options: Any) -> BinomialFit: ...
@overload
def glm(formula: str, data: Data, family: NumberFamily, **options: Any) -> GlmFit: ...
@documented()  # type: ignore[misc]
def glm(
    formula: str,
    data: Data,
    family: ShareFamily | NumberFamily | None = None,
    *,
    link: str | None = None,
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
) -> BinomialFit | GlmFit:
    """A generalised linear model, as R's `glm`.

    The binomial families give what `glm_binomial` does, and the others a fit that predicts the
    mean. All but "binomial" and "poisson" estimate a `dispersion`, and so have t and F tests. The
    formula may hold an `offset()`. The figures are "curve" (the default), "coefficients" and
    "diagnostics".

    Parameters
    ----------
    family
        "binomial", "quasibinomial", "poisson", "quasipoisson", "gaussian" or "Gamma". It must be
        given: None is refused.
    link
        None takes the family's first. Binomial: "logit", "probit", "cloglog", "cauchit", "log" or
        "identity". Poisson: "log", "identity" or "sqrt". Gaussian: "identity", "log" or
        "inverse". Gamma: "inverse", "identity" or "log".
    method
        "ml" maximises the likelihood. The binomial family also has "firth".
    weight_type
        "sampling" for a survey's weights; the binomial families also take "counts". None takes a
        numeric response's weights as R does, and for two classes takes whole numbers as counts.
    maxit
        The most iterations to take.
    epsilon
        The iteration stops when the deviance changes by less than this share of itself.

    >>> import classipy as cp
    >>> counts = {"y": [2, 3, 6, 7, 8, 9, 10, 12, 15], "x": [-1, -1, 0, 0, 0, 0, 1, 1, 1]}
    >>> cp.glm("y ~ x", counts, "poisson").coef.round(4).to_dict()
    {'(Intercept)': 1.8893, 'x': 0.6698}
    """
    if isinstance(data, str):
        raise ClassipyError('The data comes before the family: glm(formula, data, "poisson").')
    if family is None:
        raise ClassipyError(
            'glm needs a family: "binomial" for two classes, "poisson" for counts, "Gamma" for '
            'positive amounts or "gaussian"; "quasibinomial" and "quasipoisson" allow '
            "overdispersion."
        )
    check_choice("family", family, SHARE_FAMILIES + NUMBER_FAMILIES)
    settings: dict[str, Any] = {"method": method, "maxit": maxit, "epsilon": epsilon, "se": se}
    chosen = _method(settings | {"family": family, "link": link})
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options |= {"weight_type": weight_type, "cluster": cluster}
    return chosen.fit_class(*fit_model(chosen, formula, data, **options))
