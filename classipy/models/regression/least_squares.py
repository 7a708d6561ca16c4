"""What `lm` and `lpm` share: the method of least squares, and the members of its fits."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, coefficient_table, format_number, format_pvalues
from classipy.errors import check_choice
from classipy.fit.rows import if_in_memory
from classipy.models.regression.coefficient_mixin import CoefficientMixin
from classipy.models.regression.influence import InfluenceMixin, row_residuals
from classipy.models.regression.record import Covariance, GlmRule, RegressionMethod
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.solvers.descent import inverse_root
from classipy.models.regression.solvers.least_squares import (
    ROBUST,
    LeastSquaresEstimate,
    fit_least_squares,
    lacks_sandwich,
    sandwich_root,
)
from classipy.models.regression.solvers.newton import check_size
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source

Errors: TypeAlias = Literal["classical", "robust", "HC0", "HC1", "HC2", "HC3"]

SE_HELP = (
    '"classical"; or "HC0", "HC1", "HC2" or "HC3" for sandwich errors, which let the variance '
    'differ from row to row. "robust" is "HC3".'
)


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

    se: str = "classical"

    def __post_init__(self) -> None:
        check_choice("se", self.se, ("classical", *ROBUST))

    def solve(self, source: Source) -> LeastSquaresEstimate:
        check_size(source.layout, self.name)
        return fit_least_squares(source)

    def _estimated(self, training: TrainingSet) -> tuple[LeastSquaresEstimate, Covariance]:
        source, root, undefined = training.source, None, None
        estimate = self.solve(source)
        df = estimate.totals.n_rows - estimate.basis.rank
        sigma = float(np.sqrt(estimate.deviance / (df or np.nan)))
        if self.se != "classical" and training.is_reported:
            root = sandwich_root(source, estimate, self.se)
            undefined = lacks_sandwich(source, estimate, self.se)
        return estimate, Covariance(estimate, sigma, df, root, undefined)


class LeastSquaresMixin(CoefficientMixin, InfluenceMixin):
    """For a `Fit` whose method is `LeastSquares`."""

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
        df = self.df_residual
        return 1 - (1 - self.r_squared) * (df + self._df_model) / (df or np.nan)

    @property
    def loglik(self) -> float:
        """The normal log-likelihood."""
        return self._model.rule.estimate.loglik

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
        slopes, rule = np.s_[int(self._model.design.layout.intercept) :], self._model.rule
        root, values = rule.covariance.root[slopes], rule.estimate.working[0, slopes]
        undefined = rule.covariance.undefined
        usable = len(values) and np.isfinite(root).all() and root.any(axis=1).all()
        if not usable or (undefined is not None and undefined[slopes].any()):
            return np.nan, np.nan
        statistic = float(((values @ inverse_root(root @ root.T)) ** 2).sum() / len(values))
        return statistic, special.fdtrc(self._df_model, self.df_residual, statistic)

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

    def _residual_blocks(self) -> list[Block]:
        if (data := if_in_memory(self._rows)) is None:
            return ["Residuals: left out, since quartiles need all the rows at once"]
        weights = data.sample.weights
        heading = "Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:"
        if not self.df_residual:
            return [heading, f"ALL {self.rank} residuals are 0: no residual degrees of freedom!"]
        return [heading, self._residual_vector(row_residuals(self._regression, "pearson"), gap=1)]

    def _summary(self, dropped: list[Block], notes: list[Block]) -> RegressionSummary:
        """R's `summary(lm)`, with the lines on any dropped rows, and with notes at its end."""
        tests, df = coefficient_table(self._regression.tests()), self.df_residual
        blocks = [
            *self._summary_opening(self._residual_blocks(), tests),
            f"Residual standard error: {format_number(self.sigma, 4)} on {df} degrees of freedom",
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
                f"F-statistic: {ratio} on {self._df_model} and {df} DF,  "
                f"p-value: {format_pvalues([p_value], 4)[0]}",
            ]
        blocks += ["", *notes]
        if df and self._model.rule.estimate.is_exact:
            blocks.append("The fit is exact, so its standard errors and tests mean nothing.")
        if (se := self._model.method.se) != "classical":
            blocks.append(f"Standard errors and the F test are robust ({ROBUST[se]}).")
        if (undefined := self._model.rule.covariance.undefined) is not None and undefined.any():
            blocks.append("Errors shown as NA rest on a single row, whose spread is unknown.")
        return RegressionSummary(blocks, self._coefficient_table())
