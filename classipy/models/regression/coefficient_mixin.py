"""The members of every fit with coefficients and a covariance, whether or not it classifies."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import (
    Block,
    Table,
    coefficient_table,
    format_label,
    format_numbers,
    frame_table,
    matrix_table,
    named_vector,
    zapsmall,
)
from classipy.fit.aggregates import aggregate
from classipy.fit.model import Model
from classipy.fit.rows import Rows, if_in_memory
from classipy.models.regression.comparison_mixin import ComparisonMixin
from classipy.models.regression.inference.intervals import interval_table, wald_ends
from classipy.models.regression.record import Parm, Regression
from classipy.numerics.arrays import Floats, quartiles


class CoefficientMixin(ComparisonMixin):
    """For a `Fit` whose method is a `RegressionMethod`."""

    _model: Model[Any, Any]
    _rows: Rows
    _outcome_lines: Callable[[], list[Block]]

    @property
    def _regression(self) -> Regression[Any, Any]:
        return Regression.of(self._model, self._rows)

    def _by_column(self, values: Floats, name: str) -> pd.Series:
        """Label a value for each coefficient."""
        return pd.Series(values.ravel(), self._regression.columns, name=name, copy=True)

    @property
    def coef(self) -> pd.Series | Table:
        """The coefficients; NaN for a column that earlier ones explain.

        `multinom` has a row for each class's log odds against the first level.
        """
        return self._by_column(self._regression.estimate.coefficients, "Estimate")

    def _default_statistic(self) -> pd.Series | Table:
        return self.coef

    @property
    def std_errors(self) -> pd.Series | Table:
        """The coefficients' standard errors."""
        return self._by_column(self._model.rule.covariance.errors, "Std. Error")

    @property
    def rank(self) -> int:
        """The number of coefficients that were estimated; aliased ones do not count."""
        return self._regression.rank

    @property
    def deviance(self) -> float:
        """The residual deviance, which for least squares is the residual sum of squares."""
        return self._regression.estimate.deviance

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom; each row has one for every equation.

        With sampling weights they are those of the t tests.
        """
        return self._regression.df_residual

    @property
    def vcov(self) -> Table:
        """The covariance matrix of the coefficients."""
        index, matrix = self._regression.index, self._model.rule.covariance.matrix
        if index.nlevels > 1:
            index = pd.Index([f"{label}:{term}" for label, term in index])
        return matrix_table(pd.DataFrame(matrix, index, index, copy=True))

    @documented()
    def confint(self, parm: Parm = None, *, level: float = 0.95) -> Table:
        """Intervals for the coefficients that agree with the summary's tests.

        >>> import classipy as cp
        >>> cp.lpm("inlf ~ educ", cp.load_dataset("mroz")).confint("educ").round(3)
             2.5 % 97.5 %
        educ 0.025  0.056
        Event: inlf = 1 (against 0)
        """
        return interval_table(self._regression, parm, level, "wald")

    @documented()
    def tidy(
        self, conf_int: bool = False, conf_level: float = 0.95, *, exponentiate: bool = False
    ) -> pd.DataFrame:
        """A row for each coefficient, with its standard error and test.

        Parameters
        ----------
        conf_int
            Whether to add Wald intervals.
        conf_level
            Their confidence, between 0 and 1.
        exponentiate
            Whether to give the estimates and intervals as ratios, such as odds ratios, in a table
            that names the event. As in broom, the errors and tests stay on the log scale.

        >>> import classipy as cp
        >>> list(cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).tidy())
        ['term', 'estimate', 'std_error', 'statistic', 'p_value']
        """
        names = ["estimate", "std_error", "statistic", "p_value"]
        table = self._regression.tests().set_axis(names, axis=1)
        if conf_int:
            table[["conf_low", "conf_high"]] = wald_ends(self._regression, conf_level)
        table = table.rename_axis(["y_level", "term"][-table.index.nlevels :]).reset_index()
        if not exponentiate:
            return table
        ratios = table.columns.intersection(["estimate", "conf_low", "conf_high"])
        with np.errstate(over="ignore"):
            table[ratios] = np.exp(table[ratios])
        return self._regression.noted(frame_table(table, ratios=ratios.tolist()))

    def _link(self, x: Floats, offset: Floats | None) -> Floats:
        return self._model.rule.linear_predictors(x, offset).T

    def _coefficient_table(self) -> Table:
        return self._regression.noted(coefficient_table(self._regression.tests()))

    def _estimate_blocks(self) -> list[Block]:
        if self.coef.empty:
            return ["No coefficients", ""]
        cells = format_numbers(self.coef.to_numpy(), 4)
        return ["Coefficients:", named_vector(self.coef, gap=2, cells=cells)]

    def _summary_opening(self, residuals: Callable[[], list[Block]], tests: Table) -> list[Block]:
        """The call, the residuals and the tests, with which R's lm and glm both begin."""
        aliased = len(tests) - self.rank
        note = f" ({aliased} not defined because of singularities)" if aliased else ""
        table: list[Block] = [f"Coefficients:{note}", tests] if len(tests) else ["No Coefficients"]
        return [
            "",
            "Call:",
            self._model.call.text(self._model.design.formula),
            *self._outcome_lines(),
            "",
            # The size of a weighted residual depends on the arbitrary scale of sampling weights.
            *([] if self._regression.is_survey else [*residuals(), ""]),
            *table,
            "",
        ]

    def _summary_residuals(self) -> Floats:
        """Each row's residual, of the kind that the summary shows."""
        raise NotImplementedError

    @aggregate("residual_quartiles")
    def _residual_quartiles(self) -> Floats | None:
        if self.df_residual <= 5 or if_in_memory(self._rows) is None:
            return None
        return zapsmall(quartiles(self._summary_residuals()), 5)

    @aggregate("residuals")
    def _few_residuals(self) -> tuple[Floats, list[str]] | None:
        """As R has it, all are shown when few degrees of freedom are left."""
        if self.df_residual > 5 or (data := if_in_memory(self._rows)) is None:
            return None
        return zapsmall(self._summary_residuals(), 5), list(map(format_label, data.index))

    def _residuals_under(self, heading: str, gap: int) -> list[Block]:
        shown = self._few_residuals()
        if (ends := self._residual_quartiles()) is not None:
            shown = ends, ["Min", "1Q", "Median", "3Q", "Max"]
        if shown is not None:
            return [heading, named_vector(pd.Series(*shown), 4, gap=gap)]
        if self.df_residual > 5:
            return [f"{heading.strip()} left out, since quartiles need all the rows at once"]
        return [f"{heading.strip()} left out, since this fit does not hold its rows in memory"]
