"""The figures that need only a fit's predictions, and so serve every model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from classipy.assessment.roc import roc as roc_of
from classipy.errors import ClassipyError
from classipy.fit.figures.rows import groups_of, styles_of
from classipy.fit.figures.section import Section, grid_steps
from classipy.numerics.arrays import Floats, Ints, take_rows
from classipy.numerics.scoring import posteriors
from classipy.plots.accuracy import ROC_SIZE
from classipy.plots.distributions import draw_posteriors
from classipy.plots.panel import Panel
from classipy.plots.probabilities import draw_stacked_posteriors
from classipy.plots.regions import draw_regions, regions_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from classipy.assessment.prediction import Prediction
    from classipy.fit.base import Fit


def title_of(fit: Fit[Any, Any]) -> str:
    return fit._title.partition(",")[0]


def training_posteriors(fit: Fit[Any, Any], rows: Ints) -> Floats:
    sample = fit._data.sample
    offset = None if sample.offset is None else sample.offset[rows]
    return posteriors(fit._rule, take_rows(sample.x, rows), offset, sample.n_classes)


def draw_boundary(
    panel: Panel, fit: Fit[Any, Any], section: Section, title: str, **options: Any
) -> None:
    x, *rest = section.axes
    options = {"posterior": section.posterior, "steps": grid_steps(fit)} | options
    draw_regions(panel, x, rest[0] if rest else None, section.groups, title=title, **options)


def boundary(
    fit: Fit[Any, Any],
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    points: bool = True,
    legend: bool = True,
) -> Axes:
    threshold = fit._check_threshold(threshold)
    section = Section(fit, [x, y], at)
    groups, notes = section.groups, [section.note]

    def posterior(across: Floats, up: Floats) -> Floats:
        probabilities = section.posterior(across, up)
        # The event wins where p (1 - t) > (1 - p) t, which is where p > t.
        return probabilities * (1 if threshold is None else [threshold, 1 - threshold])

    if threshold is not None:
        notes.insert(
            0, f"{groups.styles[1].name} is predicted above a probability of {threshold:g}."
        )
    panel = Panel.on(ax, regions_size(len(section.axes), len(groups.styles)))
    draw_boundary(panel, fit, section, title_of(fit), posterior=posterior, points=points)
    return panel.finish([*notes, groups.note if points else ""], groups.name, legend)


def posterior(
    fit: Fit[Any, Any],
    ax: Axes | None,
    x: str | None = None,
    at: Mapping[str, Any] | None = None,
    legend: bool = True,
) -> Axes:
    section, panel = Section(fit, [x], at), Panel.on(ax)
    draw_posteriors(panel, section.axes[0], section.groups, section.posterior, title_of(fit))
    return panel.finish([section.note], section.groups.name, legend)


def fitted(fit: Fit[Any, Any], ax: Axes | None, legend: bool = True) -> Axes:
    groups = groups_of(fit._data)
    values, panel = training_posteriors(fit, groups.shown), Panel.on(ax)
    note = draw_stacked_posteriors(panel, groups, values, title_of(fit))
    return panel.finish([note, groups.note], groups.name, legend)


def _judged(fit: Fit[Any, Any], newdata: Any, threshold: float | None) -> tuple[Prediction, str]:
    """Predictions for rows whose classes are known, and a note if they are the training rows."""
    if fit._lazy_rows(newdata) is not None:
        raise ClassipyError(
            "This figure needs its rows in memory. Pass a part of the Dask frame, as "
            "newdata=data.sample(frac=0.01).compute()."
        )
    note = "On the training rows, which flatter a model." if newdata is None else ""
    return fit.predict(newdata, threshold=threshold), note


def roc(fit: Fit[Any, Any], ax: Axes | None, newdata: Any = None, legend: bool = True) -> Axes:
    prediction, note = _judged(fit, newdata, None)
    truth, values = prediction._known_truth(), prediction.posterior.to_numpy()
    known, styles = truth >= 0, styles_of(fit._data)
    panel = Panel.on(ax, ROC_SIZE)
    if len(fit.levels) == 2:
        roc_of(values[known, 1], truth[known] == 1)._draw(panel, fit._method.name)
        return panel.finish([note], legend=legend)
    for k in np.unique(truth[known]):
        roc_of(values[known, k], truth[known] == k)._draw(panel, styles[k].name, styles[k])
    notes = ["Each class against the rest.", note]
    return panel.finish(notes, fit._data.design.response_name, legend)


def confusion(
    fit: Fit[Any, Any],
    ax: Axes | None,
    newdata: Any = None,
    threshold: float | None = None,
    relative: bool = False,
) -> Axes:
    prediction, note = _judged(fit, newdata, threshold)
    return prediction.confusion()._draw(ax, relative).finish([note])
