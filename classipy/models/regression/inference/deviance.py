"""R's analyses of deviance: `anova`, `drop1` and `add1`."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Table, anova_table, format_numbers, text_table
from classipy.display.deparse import formula_lines
from classipy.errors import ClassipyError, check_choice, check_number, warn
from classipy.fit.base import Fit, parts_of
from classipy.formula.design.marginality import NamedTerm, expanded
from classipy.models.regression.inference import wald
from classipy.models.regression.inference.nesting import check_comparable, columns_within
from classipy.models.regression.inference.submodels import Refit, Refitter, Submodel, TermScope
from classipy.models.regression.likelihood import LikelihoodMethod, LikelihoodRegression
from classipy.models.regression.record import Regression
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import single_threaded_blas
from classipy.progress import with_progress

Test: TypeAlias = Literal["auto", "Chisq", "LRT", "F", "none"] | None
TableColumns: TypeAlias = dict[str, Floats]

PENALISED = "Deviances are penalised, each with the largest model's penalty"


class Analyses(NamedTuple):
    """How a kind of regression tests its terms."""

    refitter: type[Refitter]
    anova: Callable[[Sequence[object], Test], Table]
    drop1: Callable[[Any, TermScope | None, Test, float], Table]
    add1: Callable[[Any, TermScope, Test, float], Table]


def _chosen_test(test: Test, fit: LikelihoodRegression) -> Test:
    """ "Chisq", "F" or None."""
    if test in (None, "none"):
        return None
    check_choice("test", test, ("auto", "Chisq", "LRT", "F", "none"))
    method = fit.method
    if test == "F" and not method.estimates_dispersion:
        if method.follows_nnet or method.penalised or len(fit.estimate.working) > 1:
            raise ClassipyError('This fit has no dispersion, and so no F test. Use test="Chisq".')
        warn(
            f"An F test is for an estimated dispersion, and the {method.family} family fixes it "
            'at 1. Use test="Chisq", or fit a quasi family with glm().'
        )
    return "F" if test == "F" or (test == "auto" and method.estimates_dispersion) else "Chisq"


def chisq_p_values(statistics: Floats, df: Floats) -> Floats:
    tails = special.chdtrc(np.abs(df), np.maximum(statistics * np.sign(df), 0))
    return np.where(df != 0, tails, np.nan)


def f_tests(rises: Floats, df: Floats, scale: Any, df_scale: Any) -> tuple[Floats, Floats]:
    """The statistics and their p-values. With infinite `df_scale` the scale is known."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(df != 0, np.maximum(rises / df, 0) / scale, np.nan)
    if np.isinf(df_scale).all():
        return ratios, chisq_p_values(ratios * df, df)
    return ratios, special.fdtrc(np.abs(df), df_scale, ratios)


def _changes(fit: LikelihoodRegression, refits: Sequence[Refit]) -> TableColumns:
    deviances, ranks = np.array(refits, dtype=float).T
    return {
        "Resid. Df": fit.df_total - ranks,
        "Resid. Dev": deviances,
        "Df": np.r_[np.nan, np.diff(ranks)],
        "Deviance": np.r_[np.nan, -np.diff(deviances)],
    }


def _analysis(
    columns: TableColumns, index: Any, heading: list[str], test: Test, largest: LikelihoodRegression
) -> Table:
    """The tests take their dispersion from the `largest` model."""
    changes, df, scale = columns["Deviance"], columns["Df"], largest.estimate.dispersion
    if test == "F":
        df_scale = (
            largest.df_total - largest.rank if largest.method.estimates_dispersion else np.inf
        )
        columns["F"], columns["Pr(>F)"] = f_tests(changes, df, scale, df_scale)
    elif test:
        columns["Pr(>Chi)"] = chisq_p_values(changes / (scale or np.nan), df)
    firth = largest.method.penalised
    heading = ["Analysis of Deviance Table", *[PENALISED] * firth, "", *heading]
    return anova_table(pd.DataFrame(columns, index), heading)


def _with_deviance(given: object) -> LikelihoodRegression:
    """The record of a fit that a user gave to `anova`."""
    if isinstance(given, Fit):
        model, rows = parts_of(given)
        if isinstance(model.method, LikelihoodMethod):
            return Regression.of(model, rows)
    raise ClassipyError(
        f"anova compares regression fits of one kind, such as glm's or multinom's, and was given a "
        f"{type(given).__name__}. Pass fits one by one; for other models, use compare()."
    )


def analyse(given: Sequence[object], test: Test) -> Table:
    """Test the terms of one fit in turn, or each of several fits against the one before."""
    fits = [_with_deviance(each) for each in given]
    if wald.applies(fits, test):
        check_comparable(fits, tested=True)
        return wald.between(fits, model_lines(fits), test)
    test = _chosen_test(test, fits[0])
    return _between(fits, test) if len(fits) > 1 else _sequential(fits[0], test)


@single_threaded_blas()
def _sequential(fit: LikelihoodRegression, test: Test) -> Table:
    model = Refitter.of(fit).start()
    terms = model.moves.terms
    counts = with_progress(range(len(terms) + 1), len(terms) + 1, "adding terms")
    columns = _changes(fit, [model.only(terms[:count]) for count in counts])
    columns["Deviance"] = np.maximum(columns["Deviance"], 0)
    heading = [f"Model: {fit.method.heading}", "", f"Response: {fit.design.response_name}", ""]
    heading += ["Terms added sequentially (first to last)", "", ""]
    columns = {name: columns[name] for name in ("Df", "Deviance", "Resid. Df", "Resid. Dev")}
    index = ["NULL", *(term.label for term in terms)]
    return _analysis(columns, index, heading, test, fit)


def _between(fits: Sequence[LikelihoodRegression], test: Test) -> Table:
    tested, largest = test is not None, max(fits, key=lambda fit: fit.rank)
    check_comparable(fits, tested=tested)
    first, index = fits[0], pd.RangeIndex(1, len(fits) + 1)
    refits = [Refit.of(fit.estimate) for fit in fits]
    if first.method.penalised:
        refitter = Refitter.of(largest)
        refits = [refitter.refit(largest.data.sample, columns_within(f, largest)) for f in fits]
    elif first.method.follows_nnet:
        return _as_nnet(sorted(fits, key=lambda fit: fit.rank), tested)
    return _analysis(_changes(first, refits), index, model_lines(fits), test, largest)


def model_lines(fits: Sequence[LikelihoodRegression]) -> list[str]:
    return [
        f"Model {number:>{len(str(len(fits)))}}: " + "\n".join(formula_lines(expanded(fit.design)))
        for number, fit in enumerate(fits, 1)
    ]


def _as_nnet(fits: Sequence[LikelihoodRegression], tested: bool) -> Table:
    changes = _changes(fits[0], [Refit.of(fit.estimate) for fit in fits])
    index = pd.RangeIndex(1, len(fits) + 1)
    columns: dict[str, Any] = {"Model": [fit.design.formula.split(" ~ ", 1)[1] for fit in fits]}
    columns |= {"Resid. df": changes["Resid. Df"], "Resid. Dev": changes["Resid. Dev"]}
    if tested:
        columns["Test"] = ["", *(f"{a} vs {b}" for a, b in pairwise(index))]
        columns |= {"Df": changes["Df"], "LR stat.": changes["Deviance"]}
        columns["Pr(Chi)"] = chisq_p_values(changes["Deviance"], changes["Df"])
    cells = [
        values
        if isinstance(values, list)
        else np.where(np.isnan(values), "", [cell.rjust(5) for cell in format_numbers(values)])
        for values in columns.values()
    ]
    response = f"Response: {fits[0].design.response_name}"
    heading = [f"Likelihood ratio tests of {fits[0].method.plural}", "", response]
    return text_table(pd.DataFrame(columns, index), np.transpose(cells), heading=heading)


@single_threaded_blas()
def deletions(fit: LikelihoodRegression, scope: TermScope | None, test: Test, k: float) -> Table:
    k, test = check_number("k", k, 0), _chosen_test(test, fit)
    model = Refitter.of(fit).start()
    terms = model.to_drop(scope)
    return _single_terms(fit, model, model.without_each(terms, k), terms, test, adding=False)


@single_threaded_blas()
def additions(fit: LikelihoodRegression, scope: TermScope, test: Test, k: float) -> Table:
    k, test = check_number("k", k, 0), _chosen_test(test, fit)
    model = Refitter.of(fit).start()
    terms = model.to_add(scope)
    return _single_terms(fit, model, model.with_each(terms, k), terms, test, adding=True)


def _single_terms(
    fit: LikelihoodRegression,
    model: Submodel,
    columns: TableColumns,
    terms: list[NamedTerm],
    test: Test,
    adding: bool,
) -> Table:
    deviances, df, sign = columns["Deviance"], columns["Df"], -1 if adding else 1
    if test == "F":
        # As in R, the scale is the larger model's deviance over its degrees of freedom.
        left = fit.df_total - fit.rank - (df if adding else np.zeros(len(df)))
        scale = (deviances if adding else deviances[0]) / np.where(left > 0, left, np.nan)
        rises = sign * (deviances - deviances[0])
        columns["F value"], columns["Pr(>F)"] = f_tests(rises, df, scale, left)
    elif test:
        name = "scaled dev." if fit.method.estimates_dispersion else "LRT"
        columns[name] = np.r_[np.nan, np.maximum(sign * model.scaled_rises(deviances)[1:], 0)]
        columns["Pr(>Chi)"] = chisq_p_values(columns[name], df)
    heading = [f"Single term {'additions' if adding else 'deletions'}"]
    if fit.method.penalised:
        heading.append(PENALISED)
    if fit.method.penalised or np.isnan(columns["AIC"]).all():
        del columns["AIC"]
    if not fit.method.lists_deviances:
        del columns["Deviance"]
    heading += ["", "Model:", *formula_lines(expanded(fit.design))]
    return anova_table(pd.DataFrame(columns, ["<none>", *(t.label for t in terms)]), heading)


ANALYSES = Analyses(Refitter, analyse, deletions, additions)
