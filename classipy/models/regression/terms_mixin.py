"""The members that test and choose a regression's terms, and `anova`."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from classipy.arguments import documented
from classipy.display import Table, frame_table
from classipy.fit.base import Fit
from classipy.fit.model import refit_to_same_rows
from classipy.models.regression.coefficient_mixin import CoefficientMixin
from classipy.models.regression.inference import deviance, stepwise, wald
from classipy.models.regression.inference.deviance import Analyses, Test
from classipy.models.regression.inference.step_stage import Step
from classipy.models.regression.inference.submodels import TermScope

HELP = {
    "test": '"Chisq" or "LRT" for likelihood-ratio tests, or "F". "auto" takes F where the '
    'dispersion is estimated, as in `lm`. "none" or None gives no p-values. With robust or '
    "clustered errors, or sampling weights, the tests are Wald's.",
    "k": "AIC's charge for each coefficient. The log of the number of rows gives BIC.",
}


class TermsMixin(CoefficientMixin):
    """For a `Fit` that can be refitted with other terms."""

    _analyses: ClassVar[Analyses] = deviance.ANALYSES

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
        if not others and wald.applies([fit := self._regression], test):
            return wald.sequential(fit, self._analyses.refitter.of(fit).start(), test)
        return self._analyses.anova([self, *others], test)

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
        if wald.applies([fit := self._regression], test):
            model = self._analyses.refitter.of(fit).start()
            return wald.deletions(fit, model, model.to_drop(scope), test)
        return self._analyses.drop1(self._regression, scope, test, k)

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
        if wald.applies([fit := self._regression], test):
            model = self._analyses.refitter.of(fit).start()
            return wald.additions(fit, model, model.to_add(scope), test)
        return self._analyses.add1(self._regression, scope, test, k)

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
        if fit.is_survey:
            fit.refuse_robust("The AIC that step compares", "Choose with drop1() and add1().")
        refitter = self._analyses.refitter
        chosen, path = stepwise.search(refitter.of(fit), scope, direction, k, trace, steps)
        if chosen is not fit.data:
            model, rows = refit_to_same_rows(model, rows, chosen.design.formula)
        searched = Step.of(refitter, scope, direction, k, steps).after(fit)
        model = replace(model, rule=replace(model.rule, step_path=path), search=searched)
        return replace(self, _model=model, _rows=rows)  # type: ignore[type-var]

    @property
    def step_path(self) -> Table | None:
        """The steps by which `step` reached this fit (R's `$anova`); None for any other fit."""
        path = self._regression.rule.step_path
        return path and frame_table(pd.DataFrame(path, pd.RangeIndex(1, len(path["Step"]) + 1)))


@documented(**HELP)
def anova(fit: Fit[Any, Any], *others: Fit[Any, Any], test: Test = "auto") -> Table:
    """Likelihood-ratio or F tests between nested fits to the same rows, as R's `anova`.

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
    if isinstance(fit, TermsMixin):
        return fit.anova(*others, test=test)
    return deviance.analyse([fit, *others], test)
