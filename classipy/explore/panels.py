"""Figures with a panel for each predictor or pair of predictors: a first look at some data."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from classipy.arguments import Data, Subset, documented
from classipy.errors import ClassipyError
from classipy.fit.base import parts_of
from classipy.fit.classifier import Classifier
from classipy.fit.figures.groups import design_columns, groups_of
from classipy.fit.figures.section import Section
from classipy.formula import Design, ModelData, as_frame, prepare
from classipy.formula.language.column_lists import is_pca
from classipy.formula.language.syntax import deparse, names_in, quoted
from classipy.formula.values import ALL
from classipy.models.discriminant.lda import lda
from classipy.numerics.components import component_names
from classipy.numerics.scoring import most_probable
from classipy.plots.distributions import draw_qq
from classipy.plots.panel import Panels
from classipy.plots.points import Variable
from classipy.plots.regions import draw_regions, ring_misclassified
from classipy.plots.scores import draw_pairs

MOST_IN_PAIRS = 15
MOST_IN_QQ = 36
MOST_IN_PARTIMAT = 9
AX_HELP = "Matplotlib axes to draw in, one for each panel. None makes a new figure."


def _check_count(name: str, count: int, least: int, most: int, what: str) -> None:
    if not least <= count <= most:
        advice = " Name fewer of them, or draw prcomp's scores." * (count > most)
        raise ClassipyError(
            f"{name} draws from {least} to {most} {what}, and the formula has {count:,}.{advice}"
        )


def _variables(data: ModelData) -> list[Variable]:
    plain = {quoted(name): name for name in data.design.predictors}
    return [replace(v, name=plain.get(v.name, v.name)) for v in design_columns(data)]


def _grid(ax: Any, count: int) -> Panels:
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    width = float(np.clip(10.5 / columns, 2.4, 5.4 if count == 1 else 3.8))
    return Panels.on(ax, count, columns, (width, 0.85 * width))


@documented(ax=AX_HELP)
def pairs(
    formula: str, data: Data, *, subset: Subset = None, legend: bool = True, ax: Any = None
) -> NDArray[Any]:
    """A scatter plot of every pair of up to 15 predictors, by class. Returns a square of axes.

    >>> import classipy as cp
    >>> cp.pairs("Class ~ Alcohol + log(Proline) + Hue", cp.load_dataset("wines")).shape
    (3, 3)
    """
    prepared = prepare(formula, data, subset=subset, factors_as_codes=True)
    count, groups = len(prepared.sample.layout.names), groups_of(prepared)
    _check_count("pairs", count, 2, MOST_IN_PAIRS, "predictors")
    side = float(np.clip(8 / count, 1.1, 2.6))
    grid = Panels.on(ax, count**2, count, (side, side))
    draw_pairs(grid, _variables(prepared), groups)
    return grid.finish([groups.note], groups.name, legend).reshape(count, count)


@documented(ax=AX_HELP)
def qq_by_class(
    formula: str, data: Data, *, subset: Subset = None, legend: bool = True, ax: Any = None
) -> Any:
    """Normal Q-Q plots within the classes, to judge what `lda` and `qda` assume.

    There is a panel for each of up to 36 numeric predictors. Returns its axes, or an array of them.

    >>> import classipy as cp
    >>> cp.qq_by_class("Class ~ Alcohol", cp.load_dataset("wines")).get_ylabel()
    'Alcohol'
    """
    prepared = prepare(formula, data, subset=subset, factors_as_codes=True)
    variables, groups = [v for v in _variables(prepared) if not v.levels], groups_of(prepared)
    _check_count("qq_by_class", len(variables), 1, MOST_IN_QQ, "numeric predictors")
    grid = _grid(ax, len(variables))
    for panel, variable in zip(grid.panels, variables, strict=True):
        draw_qq(panel, variable, groups)
    axes = grid.finish([], groups.name, legend)
    return axes if len(axes) > 1 else axes[0]


def _formula_of(design: Design, pair: tuple[str, str]) -> str:
    """The formula's terms that read no other column than these, and a term for any left unread."""
    terms, others = design.parsed.terms, set(design.predictors).difference(pair)
    reads = [{name for i in term for name in names_in(terms.variables[i])} for term in terms.terms]
    labelled = zip(terms.labels(as_typed=True), reads, strict=True)
    kept = {label: read for label, read in labelled if read.isdisjoint(others)}
    unread = [quoted(name) for name in pair if not any(name in read for read in kept.values())]
    return design.parsed.updated(f". ~ {' + '.join([*kept, *unread])}")


def _with_components(prepared: ModelData, data: Data) -> tuple[list[str], pd.DataFrame]:
    """The names of a lone `pca()` term's scores, and the data with a column for each."""
    design, count = prepared.design, prepared.sample.width
    first, *others = design.parsed.terms.variables
    if others or design.has_offset or not is_pca(first):
        raise ClassipyError(
            "partimat draws the components of pca() only if it is the whole right side, as in "
            '"y ~ pca(., k = 3)". To pair them with other predictors, join prcomp\'s scores to '
            "the data."
        )
    if not 2 <= count <= MOST_IN_PARTIMAT:
        raise ClassipyError(
            f"partimat draws from 2 to {MOST_IN_PARTIMAT} components, and pca() gives {count:,}. "
            "Choose their number with k, as in pca(., k = 3)."
        )
    frame, names = as_frame(data), component_names(count)
    if taken := [name for name in names if name in names_in(design.response)]:
        raise ClassipyError(
            f"The response uses the column {taken[0]}, and a component has that name. Rename it."
        )
    scores = np.full((count, len(frame)), np.nan)
    scores[:, ALL if prepared.rows is None else prepared.rows] = prepared.sample.x.T
    return names, frame.assign(**dict(zip(names, scores, strict=True)))


@documented(ax=AX_HELP)
def partimat(
    formula: str,
    data: Data,
    method: Callable[..., Any] = lda,
    *,
    subset: Subset = None,
    legend: bool = True,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Fit `method` to each pair of up to 9 predictors and draw its regions, as `klaR::partimat`.

    Each title is that fit's training error, and its mistakes are ringed if they are few. Returns
    the axes of a single pair, or an array of them. With `pca()` as the only term, the predictors
    are its components.

    Parameters
    ----------
    method
        A fitter, such as `lda`, `qda` or `knn`.
    **options
        Further arguments of the fitter.

    >>> import classipy as cp
    >>> axes = cp.partimat("inlf ~ exper + faminc + age", cp.load_dataset("mroz"))
    >>> axes[0].get_title()
    'Training error 0.307'
    """
    if not callable(method):
        raise ClassipyError(f"method must be a fitter, such as cp.lda or cp.qda, not {method!r}.")
    prepared = prepare(formula, data, subset=subset)
    design = prepared.design
    if design.parsed.has_pca:
        if weighing := {
            name: options[name] for name in options.keys() & {"weights", "weight_type"}
        }:
            prepared = prepare(formula, data, subset=subset, **weighing)
        names, data = _with_components(prepared, data)
        left = deparse(design.response)
        formulas = {pair: f"{left} ~ {' + '.join(pair)}" for pair in combinations(names, 2)}
    else:
        _check_count("partimat", len(design.predictors), 2, MOST_IN_PARTIMAT, "predictors")
        formulas = {pair: _formula_of(design, pair) for pair in combinations(design.predictors, 2)}
    # As a Series, they are not mistaken for R's row numbers if only the first row was dropped.
    rows = None if prepared.rows is None else pd.Series(prepared.rows)
    fits = {pair: method(text, data, subset=rows, **options) for pair, text in formulas.items()}
    if not all(isinstance(fit, Classifier) for fit in fits.values()):
        raise ClassipyError("method must return a fit, as cp.lda and cp.qda do.")
    grid = _grid(ax, len(fits))
    for panel, (pair, fit) in zip(grid.panels, fits.items(), strict=True):
        model, rows = parts_of(fit)
        view = Section(model, rows.in_memory(), pair, None).view()
        groups = view.groups
        wrong = most_probable(model.posteriors(rows.in_memory().encoded())) != groups.codes
        draw_regions(panel, replace(view, title=f"Training error {wrong.mean():.3f}"))
        ring_misclassified(panel, view, wrong)
    notes = [f"{model.method.figure_title} on each pair alone.", groups.note]
    axes = grid.finish(notes, groups.name, legend)
    return axes if len(axes) > 1 else axes[0]
