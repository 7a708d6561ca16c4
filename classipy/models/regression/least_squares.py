"""What `lm` and `lpm` share: the method of least squares, and the members of its fits."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, coefficient_table, format_number, format_pvalues
from classipy.fit.aggregates import aggregate
from classipy.fit.rows import if_in_memory
from classipy.models.regression.inference import variance
from classipy.models.regression.inference.wald import Wald, wald_columns, without_columns
from classipy.models.regression.influence import InfluenceMixin, row_residuals
from classipy.models.regression.record import Covariance, GlmRule, RegressionMethod
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.robust import with_robust_errors
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.least_squares import (
    LeastSquaresEstimate,
    fit_least_squares,
    least_squares_scores,
)
from classipy.models.regression.solvers.products import Columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import check_size
from classipy.models.regression.terms_mixin import TermsMixin
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source


class LeastSquaresRule(GlmRule):
    def residuals(self, block: Sample, kind: str) -> Floats:
        errors = block.y - self.linear_predictors(block.x, block.offset)[0]
        if block.weights is None or kind in ("response", "working"):
            return errors
        return errors * np.sqrt(block.weights)

    def working_weights(self, eta: Floats) -> Floats:
        return np.ones(len(eta))


RuleT = TypeVar("RuleT", bound=LeastSquaresRule)


@dataclass(frozen=True)
class LeastSquares(RegressionMethod[RuleT]):
    estimates_dispersion = True
    clustered_se = "HC1"
    expands_counts = False
    # What a `Refitter` asks of a method.
    penalised = follows_nnet = False
    lists_deviances = True

    def scores(self, estimate: Estimate, block: Sample, z: Columns) -> Scores:
        return least_squares_scores(estimate, block, z)

    def solve(self, source: Source) -> LeastSquaresEstimate:
        check_size(source.layout, self.name)
        return fit_least_squares(source)

    def _trained(self, training: TrainingSet, kind: type[RuleT]) -> RuleT:
        estimate = self.solve(training.source)
        df = estimate.totals.n_rows - estimate.basis.rank
        sigma = float(np.sqrt(estimate.deviance / (df or np.nan)))
        return with_robust_errors(self, training, kind(estimate, Covariance(estimate, sigma, df)))


class LeastSquaresMixin(TermsMixin, InfluenceMixin):
    """For a `Fit` whose method is `LeastSquares`."""

    _analyses = variance.ANALYSES

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._model.rule.covariance.sigma

    @property
    def r_squared(self) -> float:
        """The share of the response's sum of squares that the model explains.

        The sum is about the mean if there is an intercept, and leaves out any offset.
        """
        total = self._model.rule.estimate.null_deviance
        return max(1 - self.deviance / (total or np.nan), 0.0) if self._df_model else 0.0

    @property
    def adj_r_squared(self) -> float:
        """`r_squared`, less what so many coefficients would explain by chance."""
        df = self._regression.df_total - self.rank
        return 1 - (1 - self.r_squared) * (df + self._df_model) / (df or np.nan)

    @property
    def loglik(self) -> float:
        """The normal log-likelihood. With sampling weights this, `aic` and `bic` are NaN."""
        return np.nan if self._regression.is_survey else self._model.rule.estimate.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion, which counts the variance as a parameter."""
        return 2 * (self.rank + 1 - self.loglik)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, which counts the variance as a parameter."""
        return float(np.log(self._model.n_rows)) * (self.rank + 1) - 2 * self.loglik

    @property
    def _df_model(self) -> int:
        return self.rank - self._model.design.layout.intercept

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "working", "response", "partial"] = "response"
    ) -> pd.Series | pd.DataFrame:
        """The response less the fitted values.

        Parameters
        ----------
        type
            "response" or "working" for that difference; "deviance" or "pearson" for it times the
            square root of the row's weight, as in R; or "partial", with a column for each term.

        >>> import classipy as cp
        >>> cp.lpm("inlf ~ educ", cp.load_dataset("mroz")).residuals().head(2).round(3).tolist()
        [0.443, 0.443]
        """
        return super().residuals(type)

    def _f_test(self) -> tuple[float, float]:
        """Wald's test that every slope is zero, which with classical errors is the usual F."""
        estimate, df = self._model.rule.estimate, self._df_model
        if self._model.rule.covariance.sandwich is None:  # which needs no matrix, however wide
            explained = max(estimate.null_deviance - estimate.deviance, 0)
            test = Wald(explained / (self.sigma**2 or np.nan), df, self.df_residual)
        else:
            test = without_columns(self._regression, np.ones(len(self._model.names), bool))
        statistic, p_value = wald_columns(test.chisq, test.df or np.nan, test.df_residual).values()
        return statistic, p_value

    def _statistics(self) -> dict[str, Any]:
        statistic, p_value = self._f_test()
        return {
            "r_squared": self.r_squared,
            "adj_r_squared": self.adj_r_squared,
            "sigma": self.sigma,
            "statistic": statistic,
            "p_value": p_value,
            "df": self._df_model,
            "logLik": self.loglik,
            "AIC": self.aic,
            "BIC": self.bic,
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "nobs": self._model.n_rows,
        }

    def _summary_residuals(self) -> Floats:
        return row_residuals(self._regression, "pearson")

    @aggregate("weights_differ")
    def _weights_differ(self) -> bool:
        data = if_in_memory(self._rows)
        weights = None if data is None else data.sample.weights
        return weights is not None and bool(np.ptp(weights))

    def _residual_blocks(self) -> list[Block]:
        heading = "Weighted Residuals:" if self._weights_differ() else "Residuals:"
        if not self.df_residual:
            return [heading, f"ALL {self.rank} residuals are 0: no residual degrees of freedom!"]
        return self._residuals_under(heading, gap=1)

    def _summary(self, dropped: list[Block], notes: list[Block]) -> RegressionSummary:
        """R's `summary(lm)`, with the lines on any dropped rows, and with notes at its end."""
        tests, df = coefficient_table(self._regression.tests()), self.df_residual
        sigma, df_tests = format_number(self.sigma, 4), self._model.rule.covariance.df
        spread = f"Residual standard error: {sigma} on {df} degrees of freedom"
        blocks = [
            *self._summary_opening(self._residual_blocks, tests),
            *([] if self._regression.is_survey else [spread]),
            *dropped,
        ]
        if self._df_model:
            statistic, p_value = self._f_test()
            plain, adjusted, ratio = (
                f"{value:.4g}".replace("nan", "NaN").rjust(5)
                for value in (self.r_squared, self.adj_r_squared, statistic)
            )
            blocks += [
                f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ",
                f"F-statistic: {ratio} on {self._df_model} and {df_tests} DF,  "
                f"p-value: {format_pvalues([p_value], 4)[0]}",
            ]
        blocks += ["", *notes]
        if df and self._model.rule.estimate.is_exact:
            blocks.append("The fit is exact, so its standard errors and tests mean nothing.")
        blocks += self._regression.error_lines("Standard errors and the F test")
        return RegressionSummary(blocks, self._coefficient_table())
