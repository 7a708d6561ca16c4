"""The curves that judge probabilities, as figures that fits and predictions share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from classipy.arguments import Axes, Data, Label, Values
from classipy.assessment.calibration import calibration_of, draw_calibration_curve
from classipy.assessment.roc_curve import draw_roc_curve, roc_of_cells
from classipy.assessment.scored_cells import ScoredCells
from classipy.assessment.thresholds import (
    decision_curve_of,
    draw_decision_curve,
    draw_precision_recall_curve,
    precision_recall_of,
)
from classipy.plots.accuracy import ROC_SIZE
from classipy.plots.kinds import Figure
from classipy.plots.palette import Style
from classipy.plots.panel import Panel


class Subject(NamedTuple):
    """What a figure judges, and how it is named."""

    cells: ScoredCells
    styles: Sequence[Style]
    name: str
    response_name: str | None = None
    note: str = ""


Source: TypeAlias = Callable[[Data | None], Subject]
"""Gives the subject for a figure's `newdata`."""
Curve = TypeVar("Curve")


def _figure(
    subject: Subject,
    compute: Callable[[ScoredCells, int], Curve],
    draw: Callable[[Panel, Curve, str, Style | None], None],
    ax: Axes | None,
    positive: Label | None,
    label: str | None,
    legend: bool,
) -> Axes:
    """One curve; or with more than two classes and none named, one for each that the rows have."""
    cells, styles = subject.cells, subject.styles
    if positive is not None or len(styles) == 2:
        event = cells.event(positive)
        curve, panel = compute(cells, event), Panel.on(ax, ROC_SIZE)
        draw(panel, curve, subject.name if label is None else str(label), None)
        against = "" if positive is None else f"{styles[event].name} against the rest."
        return panel.finish([against, subject.note], legend=legend)
    curves = {styles[k]: compute(cells, k) for k in np.unique(cells.y).tolist()}
    panel = Panel.on(ax, ROC_SIZE)
    for style, curve in curves.items():
        draw(panel, curve, style.name if label is None else f"{label}: {style.name}", style)
    notes = ["Each class against the rest.", subject.note]
    return panel.finish(notes, subject.response_name, legend)


def roc(
    source: Source,
    ax: Axes | None,
    newdata: Data | None = None,
    positive: Label | None = None,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    return _figure(source(newdata), roc_of_cells, draw_roc_curve, ax, positive, label, legend)


def calibration(
    source: Source,
    ax: Axes | None,
    newdata: Data | None = None,
    positive: Label | None = None,
    bins: int | Values = 10,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    compute = partial(calibration_of, bins=bins)
    return _figure(source(newdata), compute, draw_calibration_curve, ax, positive, label, legend)


def precision_recall(
    source: Source,
    ax: Axes | None,
    newdata: Data | None = None,
    positive: Label | None = None,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    draw = draw_precision_recall_curve
    return _figure(source(newdata), precision_recall_of, draw, ax, positive, label, legend)


def decision(
    source: Source,
    ax: Axes | None,
    newdata: Data | None = None,
    positive: Label | None = None,
    thresholds: Values | None = None,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    compute = partial(decision_curve_of, thresholds=thresholds)
    return _figure(source(newdata), compute, draw_decision_curve, ax, positive, label, legend)


def curve_figures(source: Source) -> dict[str, Figure]:
    kinds: list[Figure] = [roc, calibration, precision_recall, decision]
    return {draw.__name__: partial(draw, source) for draw in kinds}
