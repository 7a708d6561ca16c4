"""Fits with coefficients from a likelihood: what `glm_binomial` and `multinom` share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from classipy.display import Block, Table, matrix_table
from classipy.errors import ClassipyError, check_choice
from classipy.fit.boundary import Boundary, Quadric, describe, two_classes
from classipy.models.regression.coefficients import CoefficientFit
from classipy.models.regression.inference import deviance, effects, profiles, simulation, stepwise
from classipy.models.regression.inference.separation import Separation
from classipy.models.regression.inference.simulation import Simulation
from classipy.models.regression.inference.submodels import Scope
from classipy.models.regression.likelihood import LikelihoodMethod, RegressionRule
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Floats

MethodT = TypeVar("MethodT", bound=LikelihoodMethod[Any])
RuleT = TypeVar("RuleT", bound=RegressionRule)


def no_deviance(thing: object) -> ClassipyError:
    return ClassipyError(
        f"anova compares the deviances of glm_binomial or multinom fits, and was given a "
        f"{type(thing).__name__}. Pass fits one by one; for other models, use compare()."
    )


class RegressionFit(CoefficientFit[MethodT, RuleT]):
    """A fit with coefficients, their covariance and a deviance."""

    _steps: Mapping[str, Any] | None = None

    @property
    def separation(self) -> Separation | None:
        """How the predictors separate the classes, where that leaves no finite estimates."""
        return self._rule.separation

    @property
    def _estimate(self) -> Estimate:
        return self._rule.estimate

    @property
    def _coefficients(self) -> Floats:
        return self._estimate.coefficients

    @property
    def _covariance(self) -> Floats:
        return self._estimate.covariance

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._estimate.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance of the model with no predictors, but with any intercept and offset."""
        return self._estimate.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        return (self.nobs - self._design.layout.intercept) * (len(self._labels) - 1)

    @property
    def loglik(self) -> float:
        """The log-likelihood."""
        return self._estimate.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * (self.rank - self.loglik)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(np.log(self.nobs)) * self.rank - 2 * self.loglik

    @property
    def iterations(self) -> int:
        """The number of steps that the fit took."""
        return self._estimate.iterations

    @property
    def converged(self) -> bool:
        """Whether the iteration met its stopping rule."""
        return bool(self._estimate.converged)

    def glance(self) -> pd.DataFrame:
        """The deviances and information criteria in one row.

        >>> import classipy as cp
        >>> list(cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).glance())
        ['null_deviance', 'df_null', 'logLik', 'AIC', 'BIC', 'deviance', 'df_residual', 'nobs']
        """
        row = {
            "null_deviance": self.null_deviance,
            "df_null": self.df_null,
            "logLik": self.loglik,
            "AIC": self.aic,
            "BIC": self.bic,
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "nobs": self.nobs,
        }
        return pd.DataFrame([row])

    def confint(
        self, parm: str | Sequence[str] | None = None, *, level: float = 0.95, method: str = "wald"
    ) -> Table:
        """Intervals for the coefficients: "wald", which agree with the z tests, or "profile".

        A profile interval holds the values that a likelihood-ratio test does not reject. It uses
        the penalised likelihood in a Firth fit, and has an infinite end under separation.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.confint("educ").round(4).to_numpy().tolist()
        [[0.1003, 0.2377]]
        >>> fit.confint("educ", method="profile").round(4).to_numpy().tolist()
        [[0.1014, 0.239]]
        """
        check_choice("method", method, ("wald", "profile"))
        if method == "wald":
            return super().confint(parm, level=level)
        chosen = self._chosen(parm)
        return self._interval_table(profiles.intervals(self, chosen, level), chosen, level)

    def odds_ratios(
        self, parm: str | Sequence[str] | None = None, *, level: float = 0.95, method: str = "wald"
    ) -> Table:
        """The factor by which one more unit of each column multiplies the odds, with `confint`.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz")).odds_ratios("educ")
             Odds ratio    2.5 %   97.5 %
        educ ...
        """
        if self._method.link_name not in (None, "logit"):
            raise ClassipyError(
                f"With the {self._method.link_name} link the coefficients are not log odds ratios. "
                'Use marginal_effects(), or update(link="logit").'
            )
        table = self.confint(parm, level=level, method=method).to_frame()
        table.insert(0, "Odds ratio", self._coefficients.ravel()[self._chosen(parm)])
        with np.errstate(over="ignore"):
            return matrix_table(np.exp(table))

    def marginal_effects(self) -> Table:
        """How each predictor moves the probability, on average over the rows.

        A number's effect is a slope, through every term that it enters; a factor level's is the
        change from the first level. Standard errors are by the delta method. With more than two
        classes, each class has its effects, and they sum to zero.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age + I(age^2)", cp.load_dataset("mroz"))
        >>> fit.marginal_effects()["Estimate"].round(4).to_dict()
        {'educ': 0.0399, 'age': -0.0027}
        """
        return effects.marginal_effects(self)

    def anova(self, *others: "RegressionFit[Any, Any]", test: str | None = "Chisq") -> Table:
        """Test each term as it joins those before it. Given other fits, as `classipy.anova`.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> fit.anova()["Deviance"].dropna().round(3).to_dict()
        {'educ': 27.053, 'age': 2.643}
        """
        for other in others:
            if not isinstance(other, RegressionFit):
                raise no_deviance(other)
        if others:
            return deviance.between([self, *others], test)
        return deviance.sequential(self, test)

    def drop1(
        self, scope: Scope | None = None, *, test: str | None = "Chisq", k: float = 2
    ) -> Table:
        """Test leaving out each term that no other contains, or those that `scope` names.

        `scope` is a formula or a list of terms, and `k` is AIC's charge for a coefficient.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age * kids", cp.load_dataset("mroz"))
        >>> list(fit.drop1().index)
        ['<none>', 'educ', 'age:kids']
        """
        return deviance.deletions(self, scope, test, k)

    def add1(self, scope: Scope, *, test: str | None = "Chisq", k: float = 2) -> Table:
        """Test adding each term of `scope` whose parts are already in the model.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> list(fit.add1("~ .^2 + kids").index)
        ['<none>', 'kids', 'educ:age']
        """
        return deviance.additions(self, scope, test, k)

    def step(
        self,
        scope: Scope | Mapping[str, Scope] | None = None,
        *,
        direction: str | None = None,
        k: float = 2,
        trace: bool = False,
        steps: int = 1000,
    ) -> Self:
        """Add and drop terms, one at a time, for as long as that lowers the AIC.

        `scope` is the largest model, as a formula or a fit, or a mapping with "lower" and "upper".
        `direction` is "backward" (the default with no scope), "forward" or "both". `k=log(n)`
        gives BIC. `trace` prints each step as R does. The result's `step_path` lists the steps.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + city + age + exper", cp.load_dataset("mroz"))
        >>> fit.step().formula
        'inlf ~ educ + age + exper'
        """
        chosen, path = stepwise.search(self, scope, direction, k, trace, steps)
        return replace(chosen, _steps=path)  # type: ignore[call-arg]

    @property
    def step_path(self) -> Table | None:
        """The steps by which `step` reached this fit (R's `$anova`); None for any other fit."""
        return None if self._steps is None else stepwise.path_table(self._steps)

    def setx(self, **values: Any) -> Table:
        """A row of predictors: as given, and otherwise a number's mean or a factor's mode.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz")).setx(kids=1)
          kids     educ
        0    1 12.28685
        """
        return simulation.typical_row(self, values)

    def sim(self, x: Any, x1: Any = None, n: int = 1000, seed: int | None = None) -> Simulation:
        """Zelig's simulation: draw coefficients, and from them probabilities and classes at `x`.

        With `x1`, also the first differences: the probability at `x1` less that at `x`.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> round(float(fit.sim(fit.setx(educ=12), fit.setx(educ=16), seed=1).fd.mean()), 2)
        0.16
        """
        return simulation.simulate(self, x, x1, n, seed)

    def boundary(self, a: Any = None, b: Any = None) -> Boundary:
        """Where classes `a` and `b` are equally probable; by default, the second and the first.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ balance", cp.load_dataset("default"))
        >>> fit.boundary().roots.round().tolist()
        [1937.0]
        """
        codes, predictor, link = (
            two_classes(self._design.classes, a, b),
            self._estimate.predictor,
            self._method.link_function,
        )
        even = 0 if link is None else link.quantile(np.array([0.5]))
        weights = np.eye(len(self.levels))[list(codes), 1:].T @ [1, -1]
        centre = np.zeros(len(self._names)) if predictor.centre is None else predictor.centre
        constant = float((predictor.shift - even) @ weights)
        return describe(
            self._model, self._rows, codes, Quadric(centre, constant, predictor.slopes @ weights)
        )

    def _closing_blocks(self) -> list[Block]:
        """What a reader must know of the estimates, to follow the printout that R would give."""
        if self._method.penalised:
            return ["", "Type of estimator: Firth's (the likelihood penalised by Jeffreys' prior)"]
        return [] if self.separation is None else ["", *self.separation._blocks()]
