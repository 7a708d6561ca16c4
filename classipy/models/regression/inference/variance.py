"""R's analyses of variance: `anova`, `drop1`, `add1` and `step`'s tables, for least squares."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from classipy.display import Table, anova_table
from classipy.display.deparse import formula_lines
from classipy.errors import ClassipyError, check_choice, check_number
from classipy.fit.base import Fit, parts_of
from classipy.formula.design.marginality import NamedTerm, expanded
from classipy.models.regression.inference import wald
from classipy.models.regression.inference.deviance import (
    Analyses,
    Test,
    chisq_p_values,
    f_tests,
    model_lines,
)
from classipy.models.regression.inference.nesting import check_same_rows_and_nested
from classipy.models.regression.inference.submodels import Refit, Refitter, Submodel, TermScope
from classipy.models.regression.record import Regression, RegressionRule
from classipy.models.regression.solvers.least_squares import LeastSquaresEstimate
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import single_threaded_blas
from classipy.progress import with_progress

Lm: TypeAlias = Regression[Any, Any]

TITLE = "Analysis of Variance Table"


class SquaresRefitter(Refitter):
    """For a `LeastSquares` method, which has no iterations to extend."""

    def __post_init__(self) -> None:
        self._keep(frozenset(self.data.sample.layout.names), self.estimate)
        assert isinstance(self.estimate, LeastSquaresEstimate)
        if self.estimate.is_exact:
            raise ClassipyError(
                "This model fits the response exactly, so there is no residual variance to "
                "judge its terms by. Use fewer terms, or remove any that hold the response."
            )

    def check_aic(self) -> None:
        """Every inexact fit has one."""

    def start(self) -> Submodel:
        return _Squares(self, self.data)


class _Squares(Submodel):
    def _criterion(self, squares: Any, ranks: Any, k: float) -> Any:
        """R's `extractAIC`, which leaves out the constants that `AIC` has."""
        n = len(self.data.sample)
        with np.errstate(divide="ignore"):
            return n * np.log(squares / n) + k * ranks

    def aic(self, k: float) -> float:
        return float(self._criterion(*self.refit, k))

    def _against(self, base: Refit, refits: Sequence[Refit], k: float) -> dict[str, Floats]:
        squares, ranks = np.array([base, *refits], dtype=float).T
        df, change = (np.r_[np.nan, np.abs(each[1:] - each[0])] for each in (ranks, squares))
        columns = {"Df": df, "Sum of Sq": np.where(df == 0, 0, change), "RSS": squares}
        return columns | {"AIC": self._criterion(squares, ranks, k)}


def _with_squares(given: object) -> Lm:
    if isinstance(given, Fit):
        model, rows = parts_of(given)
        estimate = model.rule.estimate if isinstance(model.rule, RegressionRule) else None
        if isinstance(estimate, LeastSquaresEstimate):
            return Regression.of(model, rows)
    raise ClassipyError(
        f"anova compares lm or lpm fits with their own kind, and was given a "
        f"{type(given).__name__}. Fit them all alike, and pass them one by one."
    )


def _checked(given: Test) -> str:
    check_choice("test", test := given or "none", ("auto", "Chisq", "LRT", "F", "none"))
    return test


def _tests(
    test: str, squares: Floats, df: Floats, variance: Any, df_residual: Any, name: str = "F value"
) -> dict[str, Floats]:
    """Of some sums of squares on `df` degrees of freedom, against a residual variance."""
    if test in ("auto", "F"):
        return dict(zip((name, "Pr(>F)"), f_tests(squares, df, variance, df_residual), strict=True))
    return (
        {} if test == "none" else {"Pr(>Chi)": chisq_p_values(squares / (variance or np.nan), df)}
    )


def analyse(given: Sequence[object], test: Test) -> Table:
    """Test the terms of one fit in turn, or each of several fits against the one before."""
    fits = [_with_squares(each) for each in given]
    if wald.applies(fits, test):
        check_same_rows_and_nested(fits, tested=True)
        return wald.between(fits, model_lines(fits), test)
    checked = _checked(test)
    return _between(fits, checked) if len(fits) > 1 else _sequential(fits[0], checked)


@single_threaded_blas()
def _sequential(fit: Lm, test: str) -> Table:
    model = SquaresRefitter.of(fit).start()
    terms = model.moves.terms
    counts = with_progress(range(len(terms) + 1), len(terms) + 1, "adding terms")
    left, ranks = np.array([model.only(terms[:count]) for count in counts], dtype=float).T
    df = np.r_[np.diff(ranks), fit.df_total - fit.rank]
    squares = np.r_[np.maximum(-np.diff(left), 0), left[-1]]
    index = pd.Index([*(term.label for term in terms), "Residuals"])[df > 0]
    squares, df = squares[df > 0], df[df > 0]
    columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / df}
    columns |= _tests(test, squares, np.r_[df[:-1], 0], squares[-1] / df[-1], df[-1])
    heading = [TITLE, "", f"Response: {fit.design.response_name}"]
    return anova_table(pd.DataFrame(columns, index), heading)


def _between(fits: Sequence[Lm], test: str) -> Table:
    check_same_rows_and_nested(fits, tested=test != "none")
    left, ranks = np.array([Refit.of(fit.estimate) for fit in fits], dtype=float).T
    df_residual, largest = fits[0].df_total - ranks, fits[ranks.argmax()].rule.covariance
    df, squares = np.r_[np.nan, np.diff(ranks)], np.r_[np.nan, -np.diff(left)]
    columns = {"Res.Df": df_residual, "RSS": left, "Df": df, "Sum of Sq": squares}
    columns |= _tests(test, squares, df, largest.sigma**2, largest.df, "F")
    index = pd.RangeIndex(1, len(fits) + 1)
    return anova_table(pd.DataFrame(columns, index), [TITLE, "", *model_lines(fits)])


@single_threaded_blas()
def deletions(fit: Lm, scope: TermScope | None, test: Test, k: float) -> Table:
    k, checked = check_number("k", k, 0), _checked(test)
    model = SquaresRefitter.of(fit).start()
    terms = model.to_drop(scope)
    return _single_terms(fit, model.without_each(terms, k), terms, checked, adding=False)


@single_threaded_blas()
def additions(fit: Lm, scope: TermScope, test: Test, k: float) -> Table:
    k, checked = check_number("k", k, 0), _checked(test)
    model = SquaresRefitter.of(fit).start()
    terms = model.to_add(scope)
    return _single_terms(fit, model.with_each(terms, k), terms, checked, adding=True)


def _single_terms(
    fit: Lm, columns: dict[str, Floats], terms: list[NamedTerm], test: str, adding: bool
) -> Table:
    df, left, squares = columns["Df"], columns["RSS"], columns["Sum of Sq"]
    df_larger = fit.df_total - fit.rank - df * adding
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (left if adding else left[0]) / np.where(df_larger > 0, df_larger, np.nan)
        if test in ("Chisq", "LRT"):  # here R tests the likelihood ratio
            squares, variance = fit.n_rows * np.abs(np.log(left / left[0])), 1
    columns |= _tests(test, squares, df, variance, df_larger)
    heading = [f"Single term {'additions' if adding else 'deletions'}", "", "Model:"]
    heading += formula_lines(expanded(fit.design))
    return anova_table(pd.DataFrame(columns, ["<none>", *(t.label for t in terms)]), heading)


ANALYSES = Analyses(SquaresRefitter, analyse, deletions, additions)
