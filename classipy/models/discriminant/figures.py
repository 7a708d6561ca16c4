"""Rows on derived axes: a fit's discriminant scores, and principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes
from classipy.errors import ClassipyError, check_count
from classipy.fit.figures.groups import groups_of
from classipy.formula import as_factor
from classipy.plots.curves import draw_scree
from classipy.plots.palette import class_styles, series_styles
from classipy.plots.panel import Panel
from classipy.plots.points import Groups, Variable
from classipy.plots.scores import chosen_scores, draw_scores

if TYPE_CHECKING:
    from classipy.fit.classifier import Classifier

MOST_COLOURED = 100


def _axes(scores: pd.DataFrame, shares: Any, x: Any, y: Any) -> list[Variable]:
    names = list(scores.columns)
    if len(names) > 1:
        names = [f"{name} ({share:.1%})" for name, share in zip(names, shares, strict=False)]
    chosen = chosen_scores(list(scores.columns), x, y)
    return [Variable(names[j], scores.iloc[:, j].to_numpy()) for j in chosen]


def scores(
    fit: Classifier[Any, Any], ax: Axes | None, x: Any = None, y: Any = None, legend: bool = True
) -> Axes:
    groups = groups_of(fit._data)
    table = fit._discriminant_scores(fit._data.encoded())
    if table is None or table.shape[1] == 0:
        raise ClassipyError("The class means are equal, so the fit has no discriminant to draw.")
    squares = getattr(fit._rule, "groups", fit._rule).svd ** 2 + 1e-300
    axes, panel = _axes(table, squares / squares.sum(), x, y), Panel.on(ax)
    note = draw_scores(panel, axes, groups, fit._method.figure_title)
    return panel.finish([note], groups.name, legend)


def scree(pca: Any, ax: Axes | None, n: int = 20, legend: bool = True) -> Axes:
    shares = pca.tidy()["percent"].to_numpy()
    n, panel = check_count("n", n), Panel.on(ax)
    draw_scree(panel, shares[:n], "Principal components")
    note = f"The first {n:,} of {len(shares):,} components." if n < len(shares) else ""
    return panel.finish([note], legend=legend)


def component_scores(
    pca: Any, ax: Axes | None, x: Any = None, y: Any = None, by: Any = None, legend: bool = True
) -> Axes:
    table = pca.x
    groups = Groups("", series_styles([""]), np.zeros(len(table), dtype=np.intp))
    if by is not None:
        codes, labels = as_factor(by, "by")
        if len(codes) != len(table) or (
            isinstance(by, pd.Series) and not by.index.equals(table.index)
        ):
            raise ClassipyError(
                f"by has {len(codes):,} rows, which are not the {len(table):,} that prcomp was "
                "given. Pass a column of the same frame, in the same order."
            )
        used, places = np.unique(codes[codes >= 0], return_inverse=True)
        if not 0 < len(used) <= MOST_COLOURED:
            raise ClassipyError(
                f"by must hold each row's class, of up to {MOST_COLOURED}, but it has "
                f"{len(used):,} different values."
            )
        styles = class_styles(labels[used], labels)
        table, groups = (
            table[codes >= 0],
            Groups(str(getattr(by, "name", None) or ""), styles, places),
        )
    axes, panel = _axes(table, pca.tidy()["percent"], x, y), Panel.on(ax)
    note = draw_scores(panel, axes, groups, "Principal components")
    return panel.finish([note], groups.name, legend)


COMPONENT_KINDS: dict[str, Any] = {"scree": scree, "scores": component_scores}
