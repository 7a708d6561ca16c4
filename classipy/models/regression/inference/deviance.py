"""R's analyses of deviance: `anova`, `drop1` and `add1`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Table, anova_table, format_numbers, text_table
from classipy.display.deparse import formula_lines
from classipy.errors import ClassipyError, check_choice, check_number
from classipy.fit.base import Fit, parts_of
from classipy.formula.design.marginality import NamedTerm, expanded
from classipy.models.regression.inference.nesting import check_comparable, columns_within
from classipy.models.regression.inference.submodels import Refit, Refitter, Submodel, TermScope
from classipy.models.regression.likelihood import LikelihoodMethod, LikelihoodRegression
from classipy.models.regression.record import Regression
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import single_threaded_blas
from classipy.progress import with_progress

Test: TypeAlias = Literal["Chisq", "LRT", "none"] | None
TableColumns: TypeAlias = dict[str, Floats]

PENALISED = "Deviances are penalised, each with the largest model's penalty"


def _wants_test(test: Test) -> bool:
    if test is not None:
        check_choice("test", test, ("Chisq", "LRT", "none"))
    return test not in (None, "none")


def _p_values(statistics: Floats, df: Floats) -> Floats:
    tails = special.chdtrc(np.abs(df), np.maximum(statistics * np.sign(df), 0))
    return np.where(df != 0, tails, np.nan)


def _changes(fit: LikelihoodRegression, refits: Sequence[Refit]) -> TableColumns:
    deviances, ranks = np.array(refits, dtype=float).T
    return {
        "Resid. Df": fit.df_total - ranks,
        "Resid. Dev": deviances,
        "Df": np.r_[np.nan, np.diff(ranks)],
        "Deviance": np.r_[np.nan, -np.diff(deviances)],
    }


def _analysis(
    columns: TableColumns, index: Any, heading: list[str], tested: bool, firth: bool
) -> Table:
    if tested:
        columns["Pr(>Chi)"] = _p_values(columns["Deviance"], columns["Df"])
    heading = ["Analysis of Deviance Table", *[PENALISED] * firth, "", *heading]
    return anova_table(pd.DataFrame(columns, index), heading)


def _with_deviance(given: object) -> LikelihoodRegression:
    """The record of a fit that a user gave to `anova`."""
    if isinstance(given, Fit):
        model, rows = parts_of(given)
        if isinstance(model.method, LikelihoodMethod):
            return Regression(**vars(model), rows=rows)
    raise ClassipyError(
        f"anova compares the deviances of glm_binomial or multinom fits, and was given a "
        f"{type(given).__name__}. Pass fits one by one; for other models, use compare()."
    )


def analyse(given: Sequence[object], test: Test) -> Table:
    """Test the terms of one fit in turn, or each of several fits against the one before."""
    fits, tested = [_with_deviance(each) for each in given], _wants_test(test)
    return _between(fits, tested) if len(fits) > 1 else _sequential(fits[0], tested)


@single_threaded_blas()
def _sequential(fit: LikelihoodRegression, tested: bool) -> Table:
    model = Submodel(Refitter.of(fit), fit.data)
    terms = model.moves.terms
    counts = with_progress(range(len(terms) + 1), len(terms) + 1, "adding terms")
    columns = _changes(fit, [model.only(terms[:count]) for count in counts])
    columns["Deviance"] = np.maximum(columns["Deviance"], 0)
    heading = [f"Model: {fit.method.heading}", "", f"Response: {fit.design.response_name}", ""]
    heading += ["Terms added sequentially (first to last)", "", ""]
    columns = {name: columns[name] for name in ("Df", "Deviance", "Resid. Df", "Resid. Dev")}
    index = ["NULL", *(term.label for term in terms)]
    return _analysis(columns, index, heading, tested, fit.method.penalised)


def _between(fits: Sequence[LikelihoodRegression], tested: bool) -> Table:
    check_comparable(fits, tested=tested)
    first, index = fits[0], pd.RangeIndex(1, len(fits) + 1)
    refits = [Refit.of(fit.estimate) for fit in fits]
    if first.method.penalised:
        largest = max(fits, key=lambda fit: fit.rank)
        refitter = Refitter.of(largest)
        refits = [refitter.refit(largest.data.sample, columns_within(f, largest)) for f in fits]
    elif first.method.follows_nnet:
        return _as_nnet(sorted(fits, key=lambda fit: fit.rank), tested)
    heading = [
        f"Model {number:>{len(str(len(fits)))}}: " + "\n".join(formula_lines(expanded(fit.design)))
        for number, fit in zip(index, fits, strict=True)
    ]
    return _analysis(_changes(first, refits), index, heading, tested, first.method.penalised)


def _as_nnet(fits: Sequence[LikelihoodRegression], tested: bool) -> Table:
    changes = _changes(fits[0], [Refit.of(fit.estimate) for fit in fits])
    index = pd.RangeIndex(1, len(fits) + 1)
    columns: dict[str, Any] = {"Model": [fit.design.formula.split(" ~ ", 1)[1] for fit in fits]}
    columns |= {"Resid. df": changes["Resid. Df"], "Resid. Dev": changes["Resid. Dev"]}
    if tested:
        columns["Test"] = ["", *(f"{a} vs {b}" for a, b in pairwise(index))]
        columns |= {"Df": changes["Df"], "LR stat.": changes["Deviance"]}
        columns["Pr(Chi)"] = _p_values(changes["Deviance"], changes["Df"])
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
    k, tested = check_number("k", k, 0), _wants_test(test)
    model = Submodel(Refitter.of(fit), fit.data)
    terms = model.moves.droppable() if scope is None else model.read(scope)
    model.check_held(terms, "scope")
    return _single_terms(fit, model.without_each(terms, k), terms, tested, adding=False)


@single_threaded_blas()
def additions(fit: LikelihoodRegression, scope: TermScope, test: Test, k: float) -> Table:
    k, tested = check_number("k", k, 0), _wants_test(test)
    model = Submodel(Refitter.of(fit), fit.data)
    model.refitter.check_unpenalised("add1")
    if not (terms := model.moves.addable(model.read(scope))):
        raise ClassipyError('scope has no term that the model lacks. Name some, as in "~ . + x".')
    return _single_terms(fit, model.with_each(terms, k), terms, tested, adding=True)


def _single_terms(
    fit: LikelihoodRegression,
    columns: TableColumns,
    terms: list[NamedTerm],
    tested: bool,
    adding: bool,
) -> Table:
    if tested:
        rises = columns["Deviance"][1:] - columns["Deviance"][0]
        columns["LRT"] = np.r_[np.nan, np.maximum(-rises if adding else rises, 0)]
        columns["Pr(>Chi)"] = _p_values(columns["LRT"], columns["Df"])
    heading = [f"Single term {'additions' if adding else 'deletions'}"]
    if fit.method.penalised:
        heading.append(PENALISED)
        del columns["AIC"]
    if not fit.method.lists_deviances:
        del columns["Deviance"]
    heading += ["", "Model:", *formula_lines(expanded(fit.design))]
    return anova_table(pd.DataFrame(columns, ["<none>", *(t.label for t in terms)]), heading)
