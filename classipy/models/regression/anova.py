"""The analysis of deviance between fits."""

from typing import Any

from classipy.display import Table
from classipy.models.regression.likelihood_fit import RegressionFit, no_deviance


def anova(fit: Any, *others: Any, test: str | None = "Chisq") -> Table:
    """Likelihood-ratio tests between nested fits to the same rows, as R's `anova`.

    With one fit, its terms are tested in turn. `test=None` leaves the p-values out.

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
    if not isinstance(fit, RegressionFit):
        raise no_deviance(fit)
    return fit.anova(*others, test=test)
