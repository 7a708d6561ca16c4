"""The members of a fit by maximum likelihood, whether or not it classifies, and `anova`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import Block, Table, frame_table
from classipy.fit.base import Fit
from classipy.models.regression.coefficient_mixin import CoefficientMixin
from classipy.models.regression.inference import deviance, stepwise
from classipy.models.regression.inference.deviance import Test
from classipy.models.regression.inference.intervals import IntervalMethod, interval_table
from classipy.models.regression.inference.step_stage import Step
from classipy.models.regression.inference.submodels import Refitter, TermScope
from classipy.models.regression.record import Parm
from classipy.models.regression.reports import Separation

HELP = {
    "method": '"wald" for intervals that agree with the z tests, or "profile" for the values that '
    "a likelihood-ratio test does not reject.",
    "test": '"Chisq" or "LRT" for likelihood-ratio tests, or "F". "auto" takes F where the '
    'dispersion is estimated. "none" or None gives no p-values.',
    "k": "AIC's charge for each coefficient. The log of the number of rows gives BIC.",
}


class DevianceMixin(CoefficientMixin):
    """For a `Fit` whose method is a `LikelihoodMethod`."""

    @property
    def null_deviance(self) -> float:
        """The deviance of the model with no predictors, but with any intercept and offset."""
        return self._model.rule.estimate.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        estimate = self._model.rule.estimate
        return estimate.df_total - estimate.basis.intercept * len(estimate.working)

    @property
    def loglik(self) -> float:
        """The log-likelihood. A quasi family has none, so this, `aic` and `bic` are NaN."""
        return self._model.method.loglik(self._model.rule.estimate)

    @property
    def _n_parameters(self) -> int:
        return self.rank + self._model.method.n_scale_parameters

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * (self._n_parameters - self.loglik)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(np.log(self._model.n_rows)) * self._n_parameters - 2 * self.loglik

    @property
    def iterations(self) -> int:
        """The number of steps that the fit took."""
        return self._model.rule.estimate.iterations

    @property
    def converged(self) -> bool:
        """Whether the iteration met its stopping rule."""
        return bool(self._model.rule.estimate.converged)

    @property
    def separation(self) -> Separation | None:
        """How predictors separate classes, or rows of zeros, and so leave no finite estimates."""
        return self._model.rule.separation

    def _closing_blocks(self) -> list[Block]:
        """A note on Firth's penalty or on separation, to print after what R would print."""
        if self._regression.method.penalised:
            return ["", "Type of estimator: Firth's (the likelihood penalised by Jeffreys' prior)"]
        return [] if self.separation is None else ["", *str(self.separation).splitlines()]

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
            "nobs": self._model.n_rows,
        }
        return pd.DataFrame([row])

    @documented(**HELP)
    def confint(
        self, parm: Parm = None, *, level: float = 0.95, method: IntervalMethod = "wald"
    ) -> Table:
        """Confidence intervals for the coefficients.

        A profile interval uses the penalised likelihood in a Firth fit, and has an infinite end
        under separation.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.confint("educ").round(4).to_numpy().tolist()
        [[0.1003, 0.2377]]
        >>> fit.confint("educ", method="profile").round(4).to_numpy().tolist()
        [[0.1014, 0.239]]
        """
        return interval_table(self._regression, parm, level, method)

    @documented(**HELP)
    def anova(self, *others: Fit[Any, Any], test: Test = "auto") -> Table:
        """Test each term as it joins those before it. Given other fits, as `classipy.anova`.

        Parameters
        ----------
        *others
            Fits to the same rows, each nested in the next or holding it.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> fit.anova()["Deviance"].dropna().round(3).to_dict()
        {'educ': 27.053, 'age': 2.643}
        """
        return deviance.analyse([self, *others], test)

    @documented(**HELP)
    def drop1(self, scope: TermScope | None = None, *, test: Test = "auto", k: float = 2) -> Table:
        """Test leaving out each term that no other contains, or those that `scope` names.

        Parameters
        ----------
        scope
            The terms to leave out in turn: a formula, a list of terms or a fit. None takes each
            term that no other contains.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age * kids", cp.load_dataset("mroz"))
        >>> list(fit.drop1().index)
        ['<none>', 'educ', 'age:kids']
        """
        return deviance.deletions(self._regression, scope, test, k)

    @documented(**HELP)
    def add1(self, scope: TermScope, *, test: Test = "auto", k: float = 2) -> Table:
        """Test adding each term of `scope` whose parts are already in the model.

        Parameters
        ----------
        scope
            A formula such as "~ . + x", a list of terms or a fit.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> list(fit.add1("~ .^2 + kids").index)
        ['<none>', 'kids', 'educ:age']
        """
        return deviance.additions(self._regression, scope, test, k)

    @documented(**HELP)
    def step(
        self,
        scope: stepwise.Bounds = None,
        *,
        direction: stepwise.Direction = None,
        k: float = 2,
        trace: bool = False,
        steps: int = 1000,
    ) -> Self:
        """Add and drop terms, one at a time, for as long as that lowers the AIC.

        The result's `step_path` lists the steps. Its `cv`, `bootstrap` and the like search again
        in each resample; `update()` gives a plain fit of the chosen formula.

        Parameters
        ----------
        scope
            The largest model, as a formula, a list of terms or a fit; or a mapping with "lower" and
            "upper". None takes this model as the largest.
        direction
            "backward", "forward" or "both". None is "both" with a scope and "backward" without.
        trace
            Whether to print each step, as R does.
        steps
            The most steps to take.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + city + age + exper", cp.load_dataset("mroz"))
        >>> fit.step().formula
        'inlf ~ educ + age + exper'
        """
        fit, model, rows = self._regression, self._model, self._rows
        chosen, path = stepwise.search(Refitter.of(fit), scope, direction, k, trace, steps)
        if chosen is not fit.data:
            model, rows = stepwise.refitted(fit, chosen)
        searched = Step.of(scope, direction, k, steps).after(fit)
        model = replace(model, rule=replace(model.rule, step_path=path), search=searched)
        return replace(self, _model=model, _rows=rows)  # type: ignore[type-var]

    @property
    def step_path(self) -> Table | None:
        """The steps by which `step` reached this fit (R's `$anova`); None for any other fit."""
        path = self._regression.rule.step_path
        return path and frame_table(pd.DataFrame(path, pd.RangeIndex(1, len(path["Step"]) + 1)))


@documented(**HELP)
def anova(fit: Fit[Any, Any], *others: Fit[Any, Any], test: Test = "auto") -> Table:
    """Likelihood-ratio tests between nested fits to the same rows, as R's `anova`.

    Parameters
    ----------
    fit
        A regression fit. If it is the only one, its terms are tested in turn.
    *others
        Fits to the same rows, each nested in the next or holding it.

    >>> import classipy as cp
    >>> small = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
    >>> cp.anova(small, small.update(". ~ . + age"))
    Analysis of Deviance Table
    <BLANKLINE>
    Model 1: inlf ~ educ
    Model 2: inlf ~ educ + age
      Resid. Df Resid. Dev Df Deviance Pr(>Chi)
    1       751     1002.7
    2       750     1000.0  1   2.6433    0.104
    """
    return deviance.analyse([fit, *others], test)
