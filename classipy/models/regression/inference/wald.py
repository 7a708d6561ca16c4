"""`anova`, `drop1` and `add1` by Wald's test, for fits whose covariance is a sandwich."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from classipy.assessment.folds import TrainingSet
from classipy.display import Table, anova_table, with_notes
from classipy.display.deparse import formula_lines
from classipy.errors import ClassipyError, check_choice
from classipy.fit.rows import InMemory
from classipy.formula import ModelData
from classipy.formula.design.marginality import NamedTerm, expanded
from classipy.models.regression.inference.nesting import shared_columns
from classipy.models.regression.inference.submodels import Submodel
from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.basis import Basis
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.roots import Triangles
from classipy.numerics.sample import Sample
from classipy.progress import with_progress


class Wald(NamedTuple):
    chisq: float
    df: int
    df_residual: int | None


def wald_columns(chisq: Any, df: Any, df_residual: Any) -> dict[str, Any]:
    """The statistic and its p-value: F if there are residual degrees of freedom."""
    if df_residual is None:
        return {"Chisq": chisq, "Pr(>Chisq)": special.chdtrc(df, chisq)}
    return {"F": chisq / df, "Pr(>F)": special.fdtrc(df, df_residual, chisq / df)}


def applies(fits: Sequence[AnyRegression], test: str | None) -> bool:
    """Whether the tests are Wald's. Asked for no test, a fit with a likelihood lists deviances."""
    robust = [fit for fit in fits if fit.rule.covariance.sandwich is not None]
    if not robust or (test in (None, "none") and not robust[0].is_survey):
        return False
    if test in ("LRT", "none", None):
        robust[0].refuse_robust(f"test={test!r}", "Leave test out, for Wald's tests.")
    check_choice("test", test, ("auto", "Chisq", "F"))
    return True


def _tested(fit: AnyRegression, rows: Floats, targets: Floats, new: Bools) -> Wald:
    """That `rows` times each equation's working coefficients are the `targets`.

    `new` marks the design's columns that the smaller model lacks.
    """
    estimate, covariance = fit.estimate, fit.rule.covariance
    n_equations = 1 if fit.method.shares_slopes else len(estimate.working)
    contrasts = np.kron(np.eye(n_equations, len(estimate.working)), rows)
    gaps = contrasts @ estimate.working.ravel() - np.tile(targets, n_equations)
    tested = np.isin(fit.columns, np.array(["(Intercept)", *fit.names])[-len(new) :][new])
    undefined = covariance.undefined
    if undefined is not None and undefined.reshape(-1, len(tested))[:, tested].any():
        return Wald(np.nan, len(gaps), covariance.df)
    return Wald(covariance.chi_squared(contrasts, gaps), len(gaps), covariance.df)


def _towards(large: AnyRegression, small: Sample, basis: Basis) -> Wald:
    """That the larger model's linear predictors are ones which the smaller can give."""
    sample, own = large.data.sample, large.estimate.basis

    def triangle(rows: slice) -> Triangles:
        a, b = sample.take(rows), small.take(rows)
        offsets = [np.zeros(len(a)) if each.offset is None else each.offset for each in (a, b)]
        columns = [own.columns(a.x), basis.columns(b.x), offsets[1] - offsets[0]]
        return Triangles.of(np.vstack(columns).T)

    first, *others = in_threads(triangle, row_blocks(*sample.matrix.shape))
    root = sum(others, first).roots[0][: own.rank]
    outside = linalg.qr(root[:, own.rank : -1])[0][:, basis.rank :].T
    new = np.r_[[not basis.intercept] * own.intercept, ~np.isin(large.names, small.layout.names)]
    return _tested(large, outside @ root[:, : own.rank], outside @ root[:, -1], new.astype(bool))


def without_columns(fit: AnyRegression, dropped: Bools) -> Wald:
    """That some columns, of those after the intercept, add nothing to the others."""
    basis, extent = fit.estimate.basis, fit.estimate.totals.extent
    new = np.r_[[False] * basis.intercept, dropped].astype(bool)
    if basis.rank == len(new) or dropped.all():
        rows = basis.to_original(np.eye(basis.rank))[basis.kept[new[basis.kept]]]
        return _tested(fit, rows, np.zeros(len(rows)), new)
    # An aliased column may take the place of one that is dropped.
    kept = np.flatnonzero(~dropped)
    small, centred = (
        fit.data.sample.select(kept),
        Basis.centred(basis.intercept, basis.centre[kept]),
    )
    return _towards(fit, small, centred.orthogonalised(small, extent.scale[kept], None))


def _against(large: AnyRegression, small: AnyRegression) -> Wald:
    if (shared := shared_columns(small.data.sample, large.data.sample)) is not None:
        return without_columns(large, ~shared)
    return _towards(large, small.data.sample, small.estimate.basis)


def _without_term(fit: AnyRegression, term: NamedTerm, terms: Sequence[NamedTerm]) -> Wald:
    position = [each.variables for each in terms].index(term.variables)
    return without_columns(fit, fit.design.assign == position)


def _refitted(fit: AnyRegression, data: ModelData) -> AnyRegression:
    rule = fit.method.train(TrainingSet.of(data))
    return replace(fit, design=data.design, rule=rule, rows=InMemory(data, fit.rows.choice))


def _table(
    fit: AnyRegression, tests: Sequence[Wald], index: Any, heading: list[str], test: str | None
) -> Table:
    chisq, df, df_residual = np.array(tests, dtype=float).reshape(-1, 3).T
    if test == "F" and fit.rule.covariance.df is None:
        raise ClassipyError('This fit has z tests, and so no F test. Use test="Chisq".')
    if test == "Chisq" or fit.rule.covariance.df is None:
        columns = {"Df": df} | wald_columns(chisq, df, None)
    else:
        columns = {"Df": df, "Res.Df": df_residual} | wald_columns(chisq, df, df_residual)
    notes = fit.error_lines()
    if (np.isnan(chisq) & (df > 0)).any():
        notes.append("A blank test involves a variance that these rows or clusters cannot give.")
    return with_notes(anova_table(pd.DataFrame(columns, index), heading), notes)


def _model_heading(title: str, fit: AnyRegression) -> list[str]:
    return [f"{title}, by Wald tests", "", "Model:", *formula_lines(expanded(fit.design))]


def deletions(
    fit: AnyRegression, model: Submodel, terms: Sequence[NamedTerm], test: str | None
) -> Table:
    tests = [_without_term(fit, term, model.moves.terms) for term in terms]
    heading = _model_heading("Single term deletions", fit)
    return _table(fit, tests, [term.label for term in terms], heading, test)


def additions(
    fit: AnyRegression, model: Submodel, terms: Sequence[NamedTerm], test: str | None
) -> Table:
    tests = [
        _against(_refitted(fit, model.changed("+", [term]).data), fit)
        for term in with_progress(terms, len(terms), "adding terms")
    ]
    heading = _model_heading("Single term additions", fit)
    return _table(fit, tests, [term.label for term in terms], heading, test)


def sequential(fit: AnyRegression, model: Submodel, test: str | None) -> Table:
    """Each term is tested in the model that ends with it, as by the survey package."""
    terms, tests = model.moves.terms, []
    for count, term in with_progress(enumerate(terms, 1), len(terms), "adding terms"):
        upto = model.changed("-", terms[count:]) if terms[count:] else model
        own = fit if upto is model else _refitted(fit, upto.data)
        tests.append(_without_term(own, term, upto.moves.terms))
    heading = _model_heading("Terms added sequentially (first to last)", fit)
    return _table(fit, tests, [term.label for term in terms], heading, test)


def between(fits: Sequence[AnyRegression], models: list[str], test: str | None) -> Table:
    """Each pair of nested neighbours is tested with the covariance of the larger."""
    tests = [Wald(np.nan, np.nan, fits[0].rule.covariance.df)]  # type: ignore[arg-type]
    for number, pair in enumerate(pairwise(fits), 1):
        small, large = sorted(pair, key=lambda fit: fit.rank)
        clusters: list[Any] = [fit.data.sample.clusters for fit in pair]
        if small.rule.covariance.kind != large.rule.covariance.kind or not np.array_equal(
            *clusters
        ):
            raise ClassipyError(
                f"Models {number} and {number + 1} have different kinds of standard error. Give "
                "both the same se, cluster and weight_type."
            )
        tests.append(_against(large, small))
    index = pd.RangeIndex(1, len(fits) + 1)
    return _table(fits[-1], tests, index, ["Wald tests", "", *models], test)
