"""Fits with coefficients from a likelihood: what `glm_binomial` and `multinom` share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Report, Table, matrix_table
from classipy.errors import ConvergenceWarning, warn
from classipy.fit.base import Fit
from classipy.fit.intervals import chosen_terms, interval_tails
from classipy.numerics.arrays import Floats
from classipy.numerics.newton import Estimate
from classipy.numerics.rules import Method

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class RegressionRule:
    estimate: Estimate

    @abstractmethod
    def scores(self, x: Floats) -> Floats: ...


MethodT = TypeVar("MethodT", bound=Method[Any])
RuleT = TypeVar("RuleT", bound=RegressionRule)


def warn_unless_converged(estimate: Estimate, name: str) -> None:
    if not estimate.converged:
        warn(
            f"{name} did not converge in {estimate.iterations} iterations, so the estimates are "
            "not final. Raise maxit.",
            ConvergenceWarning,
        )


@dataclass(frozen=True, eq=False, repr=False)
class RegressionSummary(Report):
    """The summary of a regression fit."""

    coefficients: Table
    """Each estimate with its standard error and test."""

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()


class RegressionFit(Fit[MethodT, RuleT]):
    """A fit with coefficients, their covariance and a deviance."""

    @property
    def _estimate(self) -> Estimate:
        return self._rule.estimate

    @property
    def _terms(self) -> list[str]:
        return [INTERCEPT] * self._data.sample.layout.intercept + self._names

    @property
    @abstractmethod
    def _coefficient_index(self) -> pd.Index:
        """Labels for the flattened coefficients, with the term as the last level."""

    @property
    def _standard_errors(self) -> Floats:
        return np.sqrt(self._estimate.covariance.diagonal())

    @property
    def rank(self) -> int:
        """The number of coefficients that were estimated; aliased ones do not count."""
        return self._estimate.working.size

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._estimate.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance of the model with no predictors, but with any intercept and offset."""
        return self._estimate.null_deviance

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom; each row has one for every class after the first."""
        return self.nobs * (len(self._labels) - 1) - self.rank

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        return (self.nobs - self._data.sample.layout.intercept) * (len(self._labels) - 1)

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

    @property
    def vcov(self) -> Table:
        """The covariance matrix of the coefficients."""
        index = self._coefficient_index
        if index.nlevels > 1:
            index = pd.Index([f"{label}:{term}" for label, term in index])
        return matrix_table(pd.DataFrame(self._estimate.covariance, index, index, copy=True))

    def _z_tests(self) -> pd.DataFrame:
        estimates, errors = self._estimate.coefficients.ravel(), self._standard_errors
        z = estimates / errors
        return pd.DataFrame(
            np.array([estimates, errors, z, 2 * special.ndtr(-np.abs(z))]).T,
            self._coefficient_index,
            ["Estimate", "Std. Error", "z value", "Pr(>|z|)"],
        )

    def confint(self, parm: str | Sequence[str] | None = None, *, level: float = 0.95) -> Table:
        """Wald intervals for the coefficients, which agree with the summary's z tests.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.confint("educ").round(4).to_numpy().tolist()
        [[0.1003, 0.2377]]
        """
        point, ends = interval_tails(level)
        estimates = self._estimate.coefficients.ravel()
        margins = special.ndtri(point) * self._standard_errors
        index = self._coefficient_index
        table = pd.DataFrame({ends[0]: estimates - margins, ends[1]: estimates + margins}, index)
        return matrix_table(table[index.get_level_values(-1).isin(chosen_terms(parm, self._terms))])

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """A row for each coefficient, with its Wald interval if `conf_int`.

        >>> import classipy as cp
        >>> list(cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).tidy())
        ['term', 'estimate', 'std_error', 'statistic', 'p_value']
        """
        table = self._z_tests().set_axis(["estimate", "std_error", "statistic", "p_value"], axis=1)
        if conf_int:
            table[["conf_low", "conf_high"]] = self.confint(level=conf_level).to_numpy()
        return table.rename_axis(["y_level", "term"][-table.index.nlevels :]).reset_index()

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
