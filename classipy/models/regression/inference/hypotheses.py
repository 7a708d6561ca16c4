"""Wald's test of linear equations among a regression's coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import (
    Block,
    Printable,
    Table,
    anova_table,
    format_number,
    matrix_table,
    with_notes,
)
from classipy.display.grid import visible
from classipy.errors import ClassipyError, check_choice, listing
from classipy.fit.intervals import interval_tails, wald_multiplier
from classipy.formula.language.equations import EquationReader
from classipy.models.regression.inference.wald import wald_columns
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import independent_columns


@dataclass(frozen=True, eq=False, repr=False)
class LinearHypothesis(Printable):
    """Wald's test that some equations hold. A small p-value speaks against them."""

    statistic: float
    """Chi-squared or F, as the table names it."""
    df: int
    """The number of equations."""
    df_denominator: int | None
    """Of the F statistic; None for chi-squared."""
    p_value: float
    """The test's p-value."""
    table: Table
    """The test as car prints it."""
    _estimates: pd.DataFrame
    _df: int | None
    """Of the fit's own t tests."""
    _notes: Sequence[str]

    @property
    def estimate(self) -> float | pd.Series:
        """The left side less the right side: a number for one equation, or else a Series."""
        return self._column("Estimate")

    @property
    def std_error(self) -> float | pd.Series:
        """The standard error of `estimate`."""
        return self._column("Std. Error")

    def _column(self, name: str) -> float | pd.Series:
        column = self._estimates[name]
        return float(column.iloc[0]) if self.df == 1 else column.copy()

    @documented()
    def confint(self, level: float = 0.95) -> Table:
        """An interval for each equation's left side less its right side, taken on its own.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> fit.linear_hypothesis("4 * educ").confint().round(2)
               2.5 % 97.5 %
        4 educ   0.4   0.95
        Event: inlf = 1 (against 0)
        """
        values, errors = self._estimates.to_numpy().T
        reaches = errors * wald_multiplier(level, self._df)
        ends = values[:, None] + np.outer(reaches, [-1, 1])
        frame = pd.DataFrame(ends, self._estimates.index, interval_tails(level)[1])
        return with_notes(matrix_table(frame), self._notes)

    @documented(conf_level="The confidence of the intervals, between 0 and 1.")
    def tidy(self, conf_level: float = 0.95) -> pd.DataFrame:
        """A row for each equation, with its estimate and interval, and the test of them all.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age", cp.load_dataset("mroz"))
        >>> fit.linear_hypothesis("educ = age").tidy()["term"].tolist()
        ['educ - age']
        """
        table = self._estimates.set_axis(["estimate", "std_error"], axis=1)
        table = table.rename_axis("term").reset_index()
        table[["conf_low", "conf_high"]] = self.confint(conf_level).to_numpy()
        return table.assign(statistic=self.statistic, df=self.df, p_value=self.p_value)

    def _blocks(self) -> Sequence[Block]:
        if self.df > 1:
            return [self.table]
        row = matrix_table(pd.concat([self._estimates, self.confint()], axis=1), 5)
        return [with_notes(self.table, []), "", with_notes(row, self._notes)]


def _spellings(fit: AnyRegression) -> list[list[str]]:
    """With an equation for each class, a name is class:term, or car's class.term."""
    if fit.index.nlevels == 1:
        return [[name] for name in fit.columns]
    only_one = len(fit.estimate.coefficients) == 1
    return [
        [f"{label}:{term}", f"{label}.{term}", f"{own}:{term}", *[term] * only_one]
        for label, own in zip(fit.labels[1:], fit.design.layout.classes[1:], strict=True)
        for term in fit.columns
    ]


def _written(factors: Floats, names: Sequence[str]) -> str:
    """A sum of coefficients as car writes it."""
    text = ""
    for j in np.flatnonzero(factors).tolist():
        size = "" if abs(factors[j]) == 1 else f"{format_number(abs(factors[j]), 15)} "
        text += f"{' - ' if factors[j] < 0 else '  + '}{size}{names[j]}"
    return text.lstrip().removeprefix("+ ")


def _check_equations(rows: Floats, texts: Sequence[str]) -> None:
    """Refuse an equation that says nothing new, or that cannot hold beside those before it."""

    def independent(matrix: Floats) -> set[int]:
        used = matrix[:, matrix.any(axis=0)]
        columns = (used / np.abs(used).max(axis=0)).T
        return set(independent_columns(columns, 1e-10 * np.linalg.norm(columns, axis=0)).tolist())

    if empty := [text for text, row in zip(texts, rows, strict=True) if not row[:-1].any()]:
        raise ClassipyError(f"No coefficient is left in the equation {empty[0]!r}. Name one.")
    if dependent := set(range(len(rows))) - independent(rows[:, :-1]):
        first = min(dependent)
        fault = "contradicts" if first in independent(rows) else "is redundant: it follows from"
        raise ClassipyError(f"The equation {texts[first]!r} {fault} those before it. Leave it out.")


def _check_estimated(fit: AnyRegression, factors: Floats, names: Sequence[str]) -> None:
    used = factors.any(axis=0)
    aliased = np.flatnonzero(used & np.isnan(fit.estimate.coefficients.ravel())).tolist()
    if aliased:
        raise ClassipyError(
            f"The hypothesis cannot be estimated, as {listing([names[j] for j in aliased])} is "
            "aliased: other columns explain it. Leave it out of the hypothesis or the formula."
        )
    if unknown := np.flatnonzero(used & ~(fit.rule.covariance.errors > 0)).tolist():
        raise ClassipyError(
            f"The hypothesis cannot be tested, as {listing([names[j] for j in unknown])} has no "
            "standard error. Fit fewer terms, or more rows."
        )


def linear_hypothesis(
    fit: AnyRegression, equations: Sequence[Any], test: str | None
) -> LinearHypothesis:
    typed = [e for each in equations for e in (each if isinstance(each, list | tuple) else [each])]
    if not typed or not all(isinstance(text, str) for text in typed):
        raise ClassipyError('linear_hypothesis takes equations in quotes, such as "a = b".')
    covariance, df_residual = fit.rule.covariance, fit.df_total - fit.rank
    test = ("Chisq" if covariance.df is None else "F") if test is None else test
    check_choice("test", test, ("Chisq", "F"))
    reader = EquationReader(_spellings(fit))
    texts, parsed = zip(*((text, row) for text in typed for row in reader.read(text)), strict=True)
    rows, names, count = np.array(parsed), reader.names, len(parsed)
    factors, constants = rows[:, :-1], rows[:, -1]
    _check_equations(rows, texts)
    _check_estimated(fit, factors, names)
    values = factors @ np.nan_to_num(fit.estimate.coefficients.ravel()) + constants
    contrasts = factors @ fit.estimate.to_original(np.eye(len(covariance.root)))
    statistic = covariance.chi_squared(contrasts, values)
    if np.isnan(statistic):
        raise ClassipyError(
            f"The hypothesis cannot be tested, as the covariance of its {count} equations is "
            "singular. With G clusters, test at most G - 1 at once."
        )

    df = df_residual if covariance.df is None else covariance.df
    columns: dict[str, Any] = {"Res.Df": [df + count, df], "Df": [np.nan, count]}
    if not isinstance(fit.method, LikelihoodMethod) and covariance.sandwich is None:
        rise = statistic * covariance.sigma**2
        columns = {"Res.Df": columns["Res.Df"], "RSS": fit.estimate.deviance + np.array([rise, 0])}
        columns |= {"Df": [np.nan, count], "Sum of Sq": [np.nan, rise]}
    elif fit.index.nlevels > 1:  # as in car, a multinomial fit has no residual degrees of freedom
        del columns["Res.Df"]
    denominator = df if test == "F" else None
    statistic, p_value = map(float, wald_columns(statistic, count, denominator).values())
    columns |= {test: [np.nan, statistic], f"Pr(>{test})": [np.nan, p_value]}

    sums = [_written(row, names) for row in factors]
    stated = [f"{s} = {format_number(-c, 15)}" for s, c in zip(sums, constants, strict=True)]
    models = ["Model 1: restricted model", f"Model 2: {fit.design.formula}"]
    heading = ["", "Linear hypothesis test:", *map(visible, stated), "", *models, ""]
    if covariance.sandwich is not None:
        heading += ["Note: Coefficient covariance matrix supplied.", ""]
    table = fit.noted(anova_table(pd.DataFrame(columns, [1, 2]), heading))
    labels = [
        s.replace("  + ", " + ") + (f" {'-+'[int(c > 0)]} {format_number(abs(c), 15)}" if c else "")
        for s, c in zip(sums, constants, strict=True)
    ]
    estimates = {
        "Estimate": values,
        "Std. Error": np.linalg.norm(contrasts @ covariance.root, axis=1),
    }
    frame = pd.DataFrame(estimates, labels)
    return LinearHypothesis(
        statistic, count, denominator, p_value, table, frame, covariance.df, fit.notes()
    )
