"""The figures that need only a fit's predictions, and so serve every model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from classipy.assessment.prediction import check_request
from classipy.assessment.roc import roc as roc_of
from classipy.errors import ClassipyError
from classipy.fit.figures.groups import groups_of, styles_of
from classipy.fit.figures.section import Section, grid_steps
from classipy.plots.accuracy import ROC_SIZE
from classipy.plots.distributions import draw_posteriors
from classipy.plots.panel import Panel
from classipy.plots.probabilities import draw_fitted_proportions, draw_stacked_posteriors
from classipy.plots.regions import over_axes, plot_regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from classipy.assessment.prediction import Prediction
    from classipy.fit.base import Fit


def title_of(fit: Fit[Any, Any]) -> str:
    link = getattr(fit._method, "link", None)
    if link is not None:
        return "Logistic Regression" if link == "logit" else f"Binomial Regression, {link} link"
    return fit._title.partition(",")[0]


def boundary(
    fit: Fit[Any, Any],
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    points: bool = True,
    fill: bool = True,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    threshold = check_request(None, threshold, len(fit.levels))
    section = Section(fit, [x, y], at)
    return plot_regions(
        ax,
        [section.within_domain(variable) for variable in over_axes(section.axes, ax, fill)],
        section.groups,
        section.posterior,
        title_of(fit),
        section.note,
        threshold=threshold,
        legend=legend,
        points=points,
        fill=fill,
        label=fit._method.name if label is None and not fill else label,
        steps=grid_steps(fit),
    )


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
    panel = Panel.on(ax)
    if groups.proportions is not None:
        shares = fit._training_posteriors(np.arange(len(groups.codes)))[:, 1]
        draw_fitted_proportions(panel, groups, shares, title_of(fit))
        return panel.finish([groups.note], groups.name, legend)
    values = fit._training_posteriors(groups.shown)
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
