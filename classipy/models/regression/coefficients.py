"""Fits with coefficients and their covariance: what `glm_binomial`, `multinom` and `lpm` share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import (
    Block,
    Report,
    Table,
    format_numbers,
    matrix_table,
    named_vector,
    zapsmall,
)
from classipy.errors import ClassipyError, listing
from classipy.fit.classifier import Classifier, ClassMethodT
from classipy.fit.intervals import chosen_positions, interval_tails, wald_tests
from classipy.fit.method import ClassRuleT
from classipy.formula import Design
from classipy.numerics.arrays import Floats, Ints, quartiles

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False, repr=False)
class RegressionSummary(Report):
    """The summary of a regression fit."""

    coefficients: Table
    """Each estimate with its standard error and test."""

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()


class CoefficientFit(Classifier[ClassMethodT, ClassRuleT]):
    """A fit with an equation for each class after the first."""

    @property
    @abstractmethod
    def _coefficients(self) -> Floats:
        """Equations by terms, NaN where aliased."""

    @property
    @abstractmethod
    def _covariance(self) -> Floats:
        """Of the flattened coefficients."""

    @property
    def _terms(self) -> list[str]:
        return [INTERCEPT] * self._design.layout.intercept + self._names

    @property
    def _coefficient_index(self) -> pd.Index:
        """Labels for the flattened coefficients, with the term as the last level."""
        return pd.Index(self._terms)

    @property
    def _standard_errors(self) -> Floats:
        return np.sqrt(self._covariance.diagonal())

    @property
    def _test_df(self) -> int | None:
        """The degrees of freedom of t tests, or None for z tests."""
        return None

    @property
    def rank(self) -> int:
        """The number of coefficients that were estimated; aliased ones do not count."""
        return int(np.count_nonzero(~np.isnan(self._coefficients)))

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom; each row has one for every class after the first."""
        return self.nobs * (len(self._labels) - 1) - self.rank

    @property
    def vcov(self) -> Table:
        """The covariance matrix of the coefficients."""
        index = self._coefficient_index
        if index.nlevels > 1:
            index = pd.Index([f"{label}:{term}" for label, term in index])
        return matrix_table(pd.DataFrame(self._covariance, index, index, copy=True))

    def _tests(self) -> pd.DataFrame:
        estimates, errors = self._coefficients.ravel(), self._standard_errors
        return wald_tests(estimates, errors, self._coefficient_index, self._test_df)

    def _chosen(self, parm: str | Sequence[str] | None) -> Ints:
        return chosen_positions(parm, self._terms, len(self._labels) - 1)

    def _interval_table(self, ends: Floats, chosen: Ints, level: float) -> Table:
        index = self._coefficient_index[chosen]
        return matrix_table(pd.DataFrame(ends, index, interval_tails(level)[1]))

    def confint(self, parm: str | Sequence[str] | None = None, *, level: float = 0.95) -> Table:
        """Intervals for the coefficients that agree with the summary's tests.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).confint("educ").round(3)
              2.5 %  97.5 %
        educ  0.106   0.242
        """
        point, chosen, df = interval_tails(level)[0], self._chosen(parm), self._test_df
        quantile = special.ndtri(point) if df is None else special.stdtrit(df, point)
        margins = np.outer(self._standard_errors[chosen], [-quantile, quantile])
        return self._interval_table(
            self._coefficients.ravel()[chosen, None] + margins, chosen, level
        )

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """A row for each coefficient, with its Wald interval if `conf_int`.

        >>> import classipy as cp
        >>> list(cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).tidy())
        ['term', 'estimate', 'std_error', 'statistic', 'p_value']
        """
        table = self._tests().set_axis(["estimate", "std_error", "statistic", "p_value"], axis=1)
        if conf_int:
            table[["conf_low", "conf_high"]] = self.confint(level=conf_level).to_numpy()
        return table.rename_axis(["y_level", "term"][-table.index.nlevels :]).reset_index()

    def _coefficient_blocks(self, tests: Table) -> list[Block]:
        aliased = len(self._terms) - self.rank
        note = f" ({aliased} not defined because of singularities)" if aliased else ""
        return [f"Coefficients:{note}", tests] if self._terms else ["No Coefficients"]

    def _residual_vector(self, residuals: Floats, gap: int) -> Block:
        """Their quartiles or, as R has it, all of them when few degrees of freedom are left."""
        labels = self._data.index
        if self.df_residual > 5:
            residuals, labels = quartiles(residuals), ["Min", "1Q", "Median", "3Q", "Max"]
        return named_vector(pd.Series(zapsmall(residuals, 5), labels), 4, gap=gap)


def check_two_classes(name: str, design: Design) -> None:
    labels = design.classes.levels
    if len(labels) > 2:
        raise ClassipyError(
            f"{name} needs two classes, but {design.response_name!r} has "
            f"{len(labels)}: {listing(labels)}. Use multinom, or keep two of them "
            "with subset=."
        )


class TwoClassFit(CoefficientFit[ClassMethodT, ClassRuleT]):
    """A fit with one equation, for the event."""

    @property
    def coef(self) -> pd.Series:
        """The coefficients; NaN for a column that earlier ones explain."""
        return pd.Series(self._coefficients[0], self._terms, name="Estimate", copy=True)

    @property
    def std_errors(self) -> pd.Series:
        """The coefficients' standard errors."""
        return pd.Series(self._standard_errors, self._terms, name="Std. Error")

    def _estimate_blocks(self) -> list[Block]:
        if not self._terms:
            return ["No coefficients", ""]
        cells = format_numbers(self._coefficients[0], 4)
        return ["Coefficients:", named_vector(self.coef, gap=2, cells=cells)]
