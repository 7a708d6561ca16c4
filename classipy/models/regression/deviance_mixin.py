"""The members of a fit by maximum likelihood, whether or not it classifies."""

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import Block, Table, format_number
from classipy.models.regression.inference import explained, goodness
from classipy.models.regression.inference.intervals import IntervalMethod, interval_table
from classipy.models.regression.record import Parm
from classipy.models.regression.reports import Separation
from classipy.models.regression.terms_mixin import TermsMixin

HELP = {
    "method": '"wald" for intervals that agree with the z tests, or "profile" for the values that '
    "a likelihood-ratio test does not reject.",
}


class DevianceMixin(TermsMixin):
    """For a `Fit` whose method is a `LikelihoodMethod`."""

    @property
    def null_deviance(self) -> float:
        """The deviance of the model with no predictors, but with any intercept and offset."""
        return self._model.rule.estimate.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        estimate = self._model.rule.estimate
        if self._regression.is_survey:
            return estimate.totals.n_rows - estimate.basis.intercept
        return estimate.df_total - estimate.basis.intercept * len(estimate.working)

    @property
    def loglik(self) -> float:
        """The log-likelihood. It is NaN, as are `aic` and `bic`, in a fit that has none.

        Those are the quasi families, and fits with sampling weights.
        """
        if self._regression.is_survey:
            return np.nan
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
        """The Bayesian information criterion. In `multinom` and `polr`, weights count as rows."""
        cases = self._model.rule.estimate.totals.class_weights.sum()
        size = cases if self._model.method.follows_nnet else self._model.n_rows
        return float(np.log(size)) * self._n_parameters - 2 * self.loglik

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

    @property
    def pseudo_r2(self) -> pd.Series:
        """`mcfadden`, `cox_snell`, `nagelkerke` and `tjur`; NaN for one that has no meaning here.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age + kidslt6", cp.load_dataset("mroz"))
        >>> fit.pseudo_r2.round(3).to_dict()
        {'mcfadden': 0.095, 'cox_snell': 0.122, 'nagelkerke': 0.163, 'tjur': 0.123}
        """
        return explained.pseudo_r2(self._regression)

    @documented()
    def goodness_of_fit(self, groups: int = 10) -> Table:
        """The deviance, Pearson and Hosmer-Lemeshow tests, each only where it is valid.

        A small p-value says that the model does not fit.

        Parameters
        ----------
        groups
            Into how many groups of like size Hosmer and Lemeshow's test sorts the cases.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age + kidslt6", cp.load_dataset("mroz"))
        >>> fit.goodness_of_fit()["Df"].to_dict()
        {'Hosmer-Lemeshow': 8}
        """
        return goodness.goodness_of_fit(self._regression, groups)

    def _closing_blocks(self) -> list[Block]:
        """Notes on the errors, Firth's penalty and separation, to follow what R would print."""
        lines = self._regression.error_lines()
        if self._regression.is_survey:
            lines.append(
                f"Tests are on {self.df_residual:,} degrees of freedom, and there is no AIC."
            )
        if self._regression.method.penalised:
            lines.append("Type of estimator: Firth's (the likelihood penalised by Jeffreys' prior)")
        elif self.separation is not None:
            lines += str(self.separation).splitlines()
        return ["", *lines] if lines else []

    def _deviance_and_aic(self) -> list[Block]:
        """As nnet and MASS print them."""
        deviance, aic = format_number(self.deviance), format_number(self.aic)
        lines: list[Block] = ["", f"Residual Deviance: {deviance} ", f"AIC: {aic} "]
        return [] if self._regression.is_survey else lines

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
