"""The residuals and influence of a generalised linear model, whether or not it classifies."""

from abc import abstractmethod
from typing import Literal

import pandas as pd

from classipy.arguments import documented
from classipy.display import Table
from classipy.errors import check_choice
from classipy.models.regression.inference import influence
from classipy.numerics.arrays import Floats


class InfluenceMixin:
    """For a `Fit` whose rule is a `GlmRule`."""

    @property
    @abstractmethod
    def _regression(self) -> influence.Glm: ...

    def _by_row(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self._regression.data.index, name=name)

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "working", "response", "partial"] = "deviance"
    ) -> pd.Series | pd.DataFrame:
        """The residuals of the training rows, as R defines them.

        Parameters
        ----------
        type
            "deviance", "pearson", "working", "response" or, with a column for each term, "partial".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> round(float((fit.residuals() ** 2).sum()), 6) == round(fit.deviance, 6)
        True
        """
        check_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
        if type == "partial":
            return influence.partial_residuals(self._regression)
        return self._by_row(influence.row_residuals(self._regression, type), type)

    @documented()
    def rstandard(self, type: Literal["deviance", "pearson"] = "deviance") -> pd.Series:
        """The residuals, each over the root of one less its leverage.

        Parameters
        ----------
        type
            "deviance" or "pearson".

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).rstandard().round(2)[0].item()
        1.08
        """
        check_choice("type", type, ("deviance", "pearson"))
        values = influence.standardised(
            self._regression, type, influence.leverage(self._regression)
        )
        return self._by_row(values, "rstandard")

    @property
    def hatvalues(self) -> pd.Series:
        """Each row's leverage. They sum to the number of coefficients."""
        return self._by_row(influence.leverage(self._regression), "hatvalues")

    @property
    def cooks_distance(self) -> pd.Series:
        """About how far leaving each row out would move the coefficients."""
        values = influence.cooks_distance(self._regression, influence.leverage(self._regression))
        return self._by_row(values, "cooks_distance")

    def vif(self) -> pd.Series | Table:
        """How much the other terms inflate each term's variance, as `car::vif`.

        If a term has several columns, this is a table of generalised factors.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ .", cp.load_dataset("default"))
        >>> fit.vif().round(2).to_dict()
        {'student': 2.76, 'balance': 1.08, 'income': 2.67}
        """
        return influence.variance_inflation(self._regression)
