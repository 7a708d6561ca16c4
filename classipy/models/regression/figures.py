"""The figures of regression fits: the curve, the coefficients and the diagnostics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError, check_choice
from classipy.fit.figures.groups import groups_of, styles_of
from classipy.fit.figures.section import Section
from classipy.fit.rows import if_in_memory
from classipy.models.regression.diagnostics import DIAGNOSTICS, Influence
from classipy.models.regression.solvers.binomial import event_shares
from classipy.plots.intervals import draw_intervals, intervals_size
from classipy.plots.palette import series_styles
from classipy.plots.panel import Panel, Panels
from classipy.plots.points import Variable, key_points
from classipy.plots.probabilities import draw_event_curve

MOST_TERMS = 30


def _event(fit: Any) -> str:
    design = fit._design
    return "success" if design.grouped else f"{design.response_name} = {design.classes.names[1]}"


def curve(
    fit: Any,
    ax: Axes | None,
    x: str | None = None,
    at: Mapping[str, Any] | None = None,
    level: float | None = 0.95,
    legend: bool = True,
) -> Axes:
    section = Section(fit._model, fit._data, [x], at)
    (across,), groups = section.axes, section.groups
    steps, band = across.steps(300), None
    values = fit.predict(section.rows(steps), type="response").to_numpy()
    if level is not None:
        ends = fit.predict(section.rows(steps), type="response", interval="confidence", level=level)
        band = ends["lwr"].to_numpy(), ends["upr"].to_numpy(), f"{100 * level:g}% confidence"
    observed = Variable(f"Probability of {_event(fit)}", event_shares(fit._data.sample))
    panel = Panel.on(ax)
    draw_event_curve(panel, across, observed, groups, steps, values, band, fit._method.figure_title)
    return panel.finish([section.note, groups.note], groups.name, legend)


def line(
    fit: Any,
    ax: Axes | None,
    x: str | None = None,
    at: Mapping[str, Any] | None = None,
    legend: bool = True,
) -> Axes:
    return curve(fit, ax, x, at, None, legend)


def _coefficient_name(fit: Any, exponentiate: bool) -> str:
    if not exponentiate:
        return "Coefficient"
    if fit._method.name != "multinom" and getattr(fit._method, "link", None) != "logit":
        raise ClassipyError(
            "exponentiate gives odds ratios, which only a model of the log odds has. Leave it out."
        )
    return "Odds ratio"


def coefficients(
    fit: Any,
    ax: Axes | None,
    parm: str | Sequence[str] | None = None,
    level: float = 0.95,
    method: str | None = None,
    exponentiate: bool = False,
    standardize: bool = False,
    legend: bool = True,
) -> Axes:
    styles = (
        styles_of(fit._design, if_in_memory(fit._rows))[1:]
        if len(fit.levels) > 2
        else series_styles([""])
    )
    tidy, notes, name = fit.tidy(), [], _coefficient_name(fit, exponentiate)
    if method is not None and fit._method.name == "lpm":
        raise ClassipyError("lpm has only t intervals. Leave method out.")
    terms = list(dict.fromkeys(tidy["term"]))
    estimates = tidy["estimate"].to_numpy().reshape(len(styles), -1)
    if parm is None:
        z = np.nan_to_num(np.abs(tidy["statistic"].to_numpy()), nan=-1).reshape(estimates.shape)
        strength = dict(zip(terms, z.max(axis=0), strict=True))
        usable = [term for term in fit._names if strength[term] >= 0] or terms
        strongest = sorted(usable, key=lambda term: -strength[term])[:MOST_TERMS]
        parm = [term for term in usable if term in strongest]
        if len(usable) > MOST_TERMS:
            notes.append(f"The {MOST_TERMS} most significant of {len(usable):,} terms.")
    intervals = fit.confint(parm, level=level, **({} if method is None else {"method": method}))
    shown = list(dict.fromkeys(intervals.index.get_level_values(-1)))
    if not shown:
        raise ClassipyError("There is no coefficient to draw.")
    ends = intervals.to_numpy().T.reshape(2, len(styles), -1)
    values = np.concatenate([estimates[None, :, [terms.index(term) for term in shown]], ends])
    if standardize:
        spreads = dict(zip(fit._names, fit._data.sample.x.std(axis=0, ddof=1), strict=True))
        values, name = values * [spreads.get(term, 1) for term in shown], f"{name} per SD"
    if exponentiate:
        values = np.exp(np.where(np.isfinite(values), np.clip(values, -100, 100), values))
    notes.append(f"{100 * level:g}% intervals. Hollow: the interval includes {int(exponentiate)}.")
    first = fit._design.classes.names[0]
    against = f"{fit._design.response_name} (against {first})"
    title = fit._method.figure_title if len(styles) > 1 else f"Effects on {_event(fit)}"
    panel = Panel.on(ax, intervals_size(len(shown), len(styles)))
    middle, low, high = values
    draw_intervals(panel, shown, styles, middle, (low, high), name, title, null=int(exponentiate))
    return panel.finish(notes, against, legend)


def diagnostics(
    fit: Any,
    ax: Any,
    which: str | Sequence[str] = ("residuals", "binned", "leverage", "cooks"),
    legend: bool = True,
) -> Any:
    names = list(which) if isinstance(which, list | tuple) and which else [which]
    for name in names:
        check_choice("which", name, DIAGNOSTICS)
    groups, sample = groups_of(fit._data), fit._data.sample
    rows = Influence(
        groups,
        fit._data.index,
        link=fit.predict(type="link").to_numpy(),
        fitted=fit.fitted.to_numpy(),
        observed=event_shares(sample),
        weights=np.ones(len(sample)) if sample.weights is None else sample.weights,
        deviance=fit.residuals("deviance").to_numpy(),
        pearson=fit.residuals("pearson").to_numpy(),
        leverage=fit.hatvalues.to_numpy(),
        cooks=fit.cooks_distance.to_numpy(),
        rank=fit.rank,
    )
    grid = Panels.on(ax, len(names), min(len(names), 2), (4, 3.2) if names[1:] else (5.6, 4.4))
    note = ""
    if names != ["binned"]:
        key_points(grid.panels[0], groups)
        note = groups.note and "Points: the most extreme rows, and a sample of the rest."
    for name, panel in zip(names, grid.panels, strict=True):
        DIAGNOSTICS[str(name)](panel, rows)
    axes = grid.finish([note], groups.name, legend)
    return axes[0] if isinstance(which, str) else axes
