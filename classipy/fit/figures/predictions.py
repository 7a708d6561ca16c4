"""The figures that need only a fit's predictions, and so serve every model."""

from dataclasses import replace
from functools import partial
from typing import Any

from classipy.arguments import Axes, Cost, Data
from classipy.assessment.confusion import confusion_panel
from classipy.assessment.curve_figures import Subject, curve_figures
from classipy.assessment.decision import Decision
from classipy.assessment.prediction import Prediction, scored_cells
from classipy.errors import ClassipyError
from classipy.fit.figures.groups import groups_of, styles_of
from classipy.fit.figures.section import Held, Section
from classipy.fit.model import Model
from classipy.fit.rows import Rows, if_in_memory
from classipy.formula import Encoded
from classipy.integrations.dask import is_dask_frame
from classipy.plots.distributions import plot_posteriors
from classipy.plots.kinds import Figure
from classipy.plots.panel import Panel
from classipy.plots.probabilities import (
    draw_fitted_proportions,
    draw_fitted_shares,
    draw_stacked_posteriors,
)
from classipy.plots.regions import over_axes, plot_regions


def boundary(
    model: Model[Any, Any],
    rows: Rows,
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    at: Held = None,
    threshold: float | None = None,
    cost: Cost = None,
    points: bool = True,
    fill: bool = True,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    decision = Decision.of(model.design.classes, threshold, cost)
    section = Section(model, rows.in_memory(), [x, y], at)
    view = over_axes(section.view(), ax, fill)
    view = replace(view, axes=list(map(section.within_domain, view.axes)))
    view = view.decided(decision.merits, decision.note(model.design.classes))
    label = model.method.name if label is None and not fill else label
    return plot_regions(ax, view, points=points, fill=fill, label=label, legend=legend)


def posterior(
    model: Model[Any, Any],
    rows: Rows,
    ax: Axes | None,
    x: str | None = None,
    at: Held = None,
    legend: bool = True,
) -> Axes:
    return plot_posteriors(ax, Section(model, rows.in_memory(), [x], at).view(), legend)


def fitted(model: Model[Any, Any], rows: Rows, ax: Axes | None, legend: bool = True) -> Axes:
    groups = groups_of(rows.in_memory())
    panel = Panel.on(ax)
    if groups.proportions is not None:
        shares = model.posteriors(rows.in_memory().encoded())[:, 1]
        draw_fitted_proportions(panel, groups, shares, model.method.figure_title)
        return panel.finish([groups.note], groups.name, legend)
    if groups.are_commonest:
        data = rows.in_memory()
        observed, shares = data.sample.observed, model.posteriors(data.encoded()).T
        note = draw_fitted_shares(panel, groups, observed, shares, model.method.figure_title)
        return panel.finish([note], groups.name, legend)
    values = model.posteriors(rows.in_memory().encoded(groups.shown))
    note = draw_stacked_posteriors(panel, groups, values, model.method.figure_title)
    return panel.finish([note, groups.note], groups.name, legend)


def _judged(model: Model[Any, Any], rows: Rows, newdata: Data | None) -> tuple[Encoded, str]:
    """The rows on which to judge a model, and a note if they are the training rows."""
    given: Any = rows.as_newdata() if newdata is None else newdata
    if is_dask_frame(given):
        raise ClassipyError(
            "This figure needs its rows in memory. Pass a part of the Dask frame, as "
            "newdata=data.sample(frac=0.01).compute()."
        )
    note = "On the training rows, which flatter a model." if newdata is None else ""
    return given if newdata is None else model.design.encode(given), note


def _subject(model: Model[Any, Any], rows: Rows, newdata: Data | None) -> Subject:
    (new, note), design = _judged(model, rows, newdata), model.design
    cells = scored_cells(Prediction(model.posteriors(new), design.classes, new.index, new.truth))
    styles = styles_of(design, if_in_memory(rows))
    return Subject(cells, styles, model.method.name, design.response_name, note)


def confusion(
    model: Model[Any, Any],
    rows: Rows,
    ax: Axes | None,
    newdata: Data | None = None,
    threshold: float | None = None,
    cost: Cost = None,
    relative: bool = False,
) -> Axes:
    new, note = _judged(model, rows, newdata)
    classes = model.design.classes
    decision = Decision.of(classes, threshold, cost)
    prediction = Prediction(model.posteriors(new), classes, new.index, new.truth, decision)
    return confusion_panel(prediction.confusion(), ax, relative).finish([note])


def classifier_figures(model: Model[Any, Any], rows: Rows) -> dict[str, Figure]:
    kinds: list[Figure] = [boundary, posterior, fitted, confusion]
    own: dict[str, Figure] = {draw.__name__: partial(draw, model, rows) for draw in kinds}
    return own | curve_figures(partial(_subject, model, rows))
