"""The dispersion and R's printouts of a generalised linear model, whether or not it classifies."""

from collections.abc import Callable, Sequence

import numpy as np

from classipy.display import Block, coefficient_table, format_number, format_numbers, signif
from classipy.models.regression.deviance_mixin import DevianceMixin
from classipy.models.regression.influence import InfluenceMixin, row_residuals
from classipy.models.regression.reports import RegressionSummary
from classipy.numerics.arrays import Floats


class GlmMixin(DevianceMixin, InfluenceMixin):
    """For a `Fit` whose method is a `GlmMethod`."""

    _dropped_lines: Callable[[], list[Block]]

    @property
    def dispersion(self) -> float:
        """1 for the binomial and Poisson families; otherwise Pearson's statistic over its df."""
        return self._regression.estimate.dispersion

    def _blocks(self) -> Sequence[Block]:
        criteria = np.array([self.null_deviance, self.deviance, self.aic])
        null, deviance, aic = map(format_number, signif(criteria, 4))
        deviances: list[Block] = [
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *self._dropped_lines(),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {deviance} \tAIC: {aic}",
        ]
        return [
            "",
            f"Call:  {self._model.call.text(self._model.design.formula)}",
            *self._outcome_lines(),
            "",
            *self._estimate_blocks(),
            *(self._dropped_lines() if self._regression.is_survey else deviances),
            *self._closing_blocks(),
        ]

    def _residual_blocks(self) -> list[Block]:
        return self._residuals_under("Deviance Residuals: ", gap=2)

    def _summary_residuals(self) -> Floats:
        return row_residuals(self._regression, "deviance")

    def summary(self) -> RegressionSummary:
        """R's `summary(glm)`: residuals, z or t tests, deviances and AIC.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["z value"].round(3).tolist()
        [-0.156, -2.526, 4.822, -2.734]
        """
        tests = coefficient_table(self._regression.tests())
        null, deviance = format_numbers([self.null_deviance, self.deviance], 5)
        df_null, df_residual = format_numbers([self.df_null, self.df_residual], 15)
        family, dispersion = self._model.method.family, format_number(self.dispersion)
        kind = "quasi-Newton" if self._regression.estimate.is_large else "Fisher Scoring"
        deviances: list[Block] = [
            f"(Dispersion parameter for {family} family taken to be {dispersion})",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {deviance}  on {df_residual}  degrees of freedom",
            *self._dropped_lines(),
            f"AIC: {format_number(self.aic, 5)}",
            "",
        ]
        blocks: list[Block] = [
            *self._summary_opening(self._residual_blocks, tests),
            *(self._dropped_lines() if self._regression.is_survey else deviances),
            f"Number of {kind} iterations: {self.iterations}",
            *self._closing_blocks(),
            "",
        ]
        return RegressionSummary(blocks, self._coefficient_table())
