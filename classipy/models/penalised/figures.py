"""The figures of fits that run along a setting: glmnet, cv_glmnet, nsc and rda."""

from __future__ import annotations

from typing import Any

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError
from classipy.fit.figures.groups import styles_of
from classipy.fit.rows import if_in_memory
from classipy.plots.curves import (
    Curve,
    count_along_top,
    draw_curves,
    draw_grid,
    draw_paths,
    mark_settings,
)
from classipy.plots.intervals import draw_intervals, intervals_size
from classipy.plots.palette import Style
from classipy.plots.panel import Panel
from classipy.plots.points import Variable

MOST_NAMED = 15
MOST_CENTROIDS = 25


def _log_lambdas(fit: Any) -> Any:
    """The positive lambdas' logs. They come first, since lambdas fall."""
    lambdas = fit.lambda_.to_numpy()
    if not lambdas.any():
        raise ClassipyError("A lambda of 0 has no place on a log scale. Fit again without lambda_.")
    return np.log(lambdas[lambdas > 0])


def _mark_chosen(panel: Panel, fit: Any) -> None:
    chosen = {name: getattr(fit, name, 0) for name in ("lambda_min", "lambda_1se")}
    mark_settings(panel, {name: np.log(value) for name, value in chosen.items() if value})


def path(
    fit: Any,
    ax: Axes | None,
    class_: Any = None,
    standardize: bool = False,
    legend: bool = True,
) -> Axes:
    x, names, data = _log_lambdas(fit), fit._names, fit._data
    equations = len(fit.levels) if len(fit.levels) > 2 else 1
    paths = fit.coef_path.to_numpy().reshape(equations, -1, len(fit.lambda_))
    paths, spreads = paths[:, -len(names) :, : len(x)], data.sample.x.std(axis=0)
    code = 1 if class_ is None else data.classes.code(class_)
    name = "Coefficient per SD" if standardize else "Coefficient"
    styles: list[Style | None]
    if equations > 1 and class_ is None:
        owners, terms = np.nonzero(paths.any(axis=2))
        by_class, legend_title = styles_of(data.design, data), data.design.response_name
        paths, styles = paths[owners, terms], [by_class[k] for k in owners]
        note = "A line for each class and term. Give class_= to name one class's terms."
    else:
        paths = paths[code] if equations > 1 else paths[0] * (1 if code else -1)
        terms = np.flatnonzero(paths.any(axis=1))
        paths, styles, legend_title, note = paths[terms], [None] * len(terms), None, ""
        largest = np.argsort(-np.abs(paths).max(axis=1) * spreads[terms], kind="stable")
        for slot, j in enumerate(largest[: MOST_NAMED if len(terms) <= MOST_NAMED else 10]):
            styles[j] = Style(names[terms[j]], slot)
        name += f" for {data.design.response_name} = {data.classes.names[code]}"
    panel = Panel.on(ax)
    draw_paths(panel, x, paths * (spreads[terms, None] if standardize else 1), styles, name)
    count_along_top(panel, x, fit._rule.path.nonzero()[0], "Predictors used")
    _mark_chosen(panel, fit)
    return panel.finish([note], legend_title, legend)


def cv(fit: Any, ax: Axes | None, legend: bool = True) -> Axes:
    x, panel = _log_lambdas(fit), Panel.on(ax)
    mean, error = fit.cvm.to_numpy()[: len(x)], fit.cvsd.to_numpy()[: len(x)]
    curve = Curve(Style("mean \u00b1 1 SE", 0), x, mean, error)
    draw_curves(panel, Variable("log(lambda)", x), [curve], fit.name, "")
    count_along_top(panel, x, fit.nzero.to_numpy(), "Coefficients that are not zero")
    _mark_chosen(panel, fit)
    return panel.finish(legend=legend)


def thresholds(fit: Any, ax: Axes | None, legend: bool = True) -> Axes:
    table, panel = fit.path, Panel.on(ax)
    x = table["threshold"].to_numpy()
    curves = [Curve(Style("training", 1), x, table["errors"].to_numpy() / fit.nobs)]
    if "cv_error" in table:
        curves.insert(0, Curve(Style("cross-validated", 0), x, table["cv_error"].to_numpy()))
    draw_curves(panel, Variable("Threshold", x), curves, "Error rate", "")
    count_along_top(panel, x, table["nonzero"].to_numpy(), "Predictors left")
    mark_settings(panel, {f"threshold {fit.threshold:.3g}": fit.threshold})
    return panel.finish(legend=legend)


def centroids(fit: Any, ax: Axes | None, legend: bool = True) -> Axes:
    survivors, styles = fit.survivors, styles_of(fit._design, if_in_memory(fit._rows))
    if survivors.empty:
        raise ClassipyError("No predictor survives this threshold. Fit again with a lower one.")
    shown = survivors.iloc[:MOST_CENTROIDS]
    scores = shown.to_numpy().T
    scores = np.where(scores == 0, np.nan, scores)
    panel = Panel.on(ax, intervals_size(len(shown), 1))
    name, ends = "Shrunken distance from the overall mean, in SDs", (0 * scores, scores)
    draw_intervals(panel, list(shown.index), styles, scores, ends, name, fit._method.figure_title)
    note = f"The strongest {len(shown)} of {len(survivors):,} surviving predictors."
    notes = [note] * (len(shown) < len(survivors))
    return panel.finish(notes, fit._design.response_name, legend)


def search(fit: Any, ax: Axes | None, legend: bool = True) -> Axes:
    if fit.cv_errors is None:
        raise ClassipyError("Both gamma and lambda_ were given, so nothing was searched.")
    errors = fit.cv_errors.to_frame().stack().rename("Cross-validated error")
    settings = errors.index.to_frame(index=False)
    best = int(((settings - [fit.gamma, fit.lambda_]).abs().sum(axis=1)).argmin())
    panel = Panel.on(ax)
    title = draw_grid(panel, settings, errors, None, best, fit._method.figure_title)
    return panel.finish(legend_title=title, legend=legend)
