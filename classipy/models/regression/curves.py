"""A regression's fitted curves along one predictor, with their confidence bands."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from classipy.fit.figures.section import Held, Section
from classipy.models.regression.figures import modelled
from classipy.models.regression.inference.predictions import (
    by_class_with_errors,
    estimates,
    with_errors,
)
from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.binomial import event_shares
from classipy.numerics.arrays import Floats
from classipy.plots.palette import Style
from classipy.plots.panel import Panel, Panels
from classipy.plots.points import Variable, scatter
from classipy.plots.probabilities import Fitted, draw_fitted, draw_mean_curve, spread_outcomes

STEPS = 300


def curve(
    fit: AnyRegression,
    ax: Any,
    x: str | None = None,
    by: str | None = None,
    at: Held = None,
    xlim: Sequence[float] | None = None,
    level: float | None = 0.95,
    legend: bool = True,
) -> Any:
    many = len(fit.design.classes) > 2
    means = None if many else partial(estimates, fit.rule, kind="response")
    section = Section(fit, fit.data, [x], at, means, by)
    across, steps = section.steps(STEPS, xlim)
    found = []
    for rows in section.rows_by_group(steps):
        if many:
            frame = by_class_with_errors(fit.rule, fit.labels, rows, "probs", False, level)
        else:
            frame = with_errors(fit.rule, rows, "response", False, level)
        found.append(frame.to_numpy().reshape(len(steps), 1 if level is None else 3, -1).T)
    # Classes by groups by the fit and any ends, by steps.
    values = np.stack(found, axis=1)
    band = "" if level is None else f"{100 * level:g}% confidence"
    draw = _draw_classes if many else _draw_mean
    return draw(fit, ax, section, across, steps, values, band, legend)


def _band_note(band: str) -> str:
    return band and f"Shaded: {band}."


def _draw_mean(
    fit: AnyRegression,
    ax: Any,
    section: Section,
    across: Variable,
    steps: Floats,
    values: Floats,
    band: str,
    legend: bool,
) -> Any:
    sample, panel, title = fit.data.sample, Panel.on(ax), fit.method.figure_title
    groups, observed, notes = section.groups, Variable(modelled(fit), sample.y), [section.note]
    if sample.n_classes:
        observed = Variable(f"Probability of {modelled(fit)}", event_shares(sample))
        observed = spread_outcomes(panel, across, observed, groups)
    if section.by is None:
        fitted, *ends = values[0, 0]
        named = (ends[0], ends[1], band) if band else None
        draw_mean_curve(panel, across, observed, groups, steps, fitted, named, title)
    else:
        groups, styles = section.by.groups, section.by.styles
        scatter(panel, across, observed, groups, faint=True)
        draw_fitted(panel, across, _curves(styles, steps, values[0]), observed.name, title)
        notes.append(_band_note(band))
    if not sample.n_classes:
        # A curve that runs off near a pole of the link must not squash the points.
        usual = np.nanquantile(values[0, :, 0], [0.1, 0.9])
        shown = Variable("", np.append(observed.extent, usual)).widened(0.5)
        (low, high), (bottom, top) = shown.span(), panel.ax.get_ylim()
        panel.ax.set_ylim(max(low, bottom), min(high, top))
    return panel.finish([*notes, groups.note], groups.name, legend)


def _draw_classes(
    fit: AnyRegression,
    ax: Any,
    section: Section,
    across: Variable,
    steps: Floats,
    values: Floats,
    band: str,
    legend: bool,
) -> Any:
    """A curve for each class or, with groups, a panel for each class and a curve per group."""
    classes, notes, limits = section.groups, [section.note, _band_note(band)], (-0.03, 1.03)
    if section.by is None:
        panel, curves = Panel.on(ax), _curves(classes.styles, steps, values[:, 0])
        draw_fitted(panel, across, curves, "Probability", fit.method.figure_title)
        panel.ax.set_ylim(limits)
        return panel.finish(notes, classes.name, legend)
    grid = Panels.on(ax, len(values), 2 if len(values) == 4 else 3, (3.4, 3.2))
    for panel, style, own in zip(grid.panels, classes.styles, values, strict=True):
        curves = _curves(section.by.styles, steps, own)
        draw_fitted(panel, across, curves, "Probability", f"{classes.name} = {style.name}")
        panel.ax.set_ylim(limits)
    return grid.finish(notes, section.by.groups.name, legend)


def _curves(styles: Sequence[Style], steps: Floats, values: Floats) -> list[Fitted]:
    return [
        Fitted(style, steps, own[0], own[1:]) for style, own in zip(styles, values, strict=True)
    ]
