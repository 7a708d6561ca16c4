"""The coefficients along a path of lambdas."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from classipy.arguments import Axes, Label
from classipy.errors import ClassipyError
from classipy.fit.figures.groups import styles_of
from classipy.fit.model import Model
from classipy.fit.rows import Rows
from classipy.models.penalised.solvers.path import Path
from classipy.numerics.arrays import Floats
from classipy.plots.curves import (
    count_along_top,
    draw_paths,
    mark_settings,
)
from classipy.plots.palette import Style
from classipy.plots.panel import Panel

MOST_NAMED = 15


def log_lambdas(lambdas: Floats) -> Floats:
    """The positive lambdas' logs. They come first, since lambdas fall."""
    if not lambdas.any():
        raise ClassipyError("A lambda of 0 has no place on a log scale. Fit again without lambda_.")
    return np.log(lambdas[lambdas > 0])


def mark_lambdas(panel: Panel, chosen: Mapping[str, float]) -> None:
    mark_settings(panel, {name: np.log(value) for name, value in chosen.items() if value})


def coefficient_paths(
    model: Model[Any, Any],
    rows: Rows,
    chosen: Mapping[str, float],
    ax: Axes | None,
    class_: Label | None = None,
    standardize: bool = False,
    legend: bool = True,
) -> Axes:
    path: Path = model.rule.path
    x, names, data = log_lambdas(path.lambdas), model.names, rows.in_memory()
    paths = np.stack([path.coefficients(step)[:, 1:] for step in range(len(x))], axis=2)
    equations, spreads = len(paths), data.sample.x.std(axis=0)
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
    count_along_top(panel, x, path.nonzero()[0], "Predictors used")
    mark_lambdas(panel, chosen)
    return panel.finish([note], legend_title, legend)
