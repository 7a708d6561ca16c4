"""The analysis of deviance between fits."""

from typing import Any

from classipy.arguments import documented
from classipy.display import Table
from classipy.fit.base import Fit
from classipy.models.regression.deviance_mixin import HELP
from classipy.models.regression.inference.deviance import Test, analyse, with_deviance


@documented(**HELP)
def anova(fit: Fit[Any, Any], *others: Fit[Any, Any], test: Test = "Chisq") -> Table:
    """Likelihood-ratio tests between nested fits to the same rows, as R's `anova`.

    Parameters
    ----------
    fit
        A `glm_binomial` or `multinom` fit. If it is the only one, its terms are tested in turn.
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
    return analyse([with_deviance(each) for each in (fit, *others)], test)
