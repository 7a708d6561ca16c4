"""Fitted probabilities and means beside what was observed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.plots.palette import Style
from classipy.plots.panel import GREY, Look, Panel
from classipy.plots.points import Groups, Variable, key_points, scatter

MOST_BARS = 600


class Fitted(NamedTuple):
    """One of several curves."""

    style: Style
    x: Floats
    y: Floats
    ends: Floats
    """The lower and the upper edge of its band, or neither."""


def draw_fitted(panel: Panel, x: Variable, curves: Sequence[Fitted], y: str, title: str) -> None:
    """Lines in their bands or, along a factor, markers side by side on their intervals."""
    ax = panel.ax
    for k, (style, steps, values, ends) in enumerate(curves):
        look: Look = style.line | {"linewidth": 1.8, "zorder": 4}
        tint: Look = {"color": style.colour, "label": f"{style.name} band"}
        if x.levels is not None:
            steps = steps + 0.6 * ((k + 0.5) / len(curves) - 0.5)
            look |= {"linestyle": "none", "marker": style.marker, "markeredgecolor": panel.ink}
        (line,) = ax.plot(steps, values, **look)
        if len(ends) and x.levels is None:
            ax.fill_between(steps, ends[0], ends[1], linewidth=0, alpha=0.16, **tint)
        elif len(ends):
            ax.vlines(
                steps, ends[0], ends[1], linewidth=min(8, 24 / len(curves)), alpha=0.3, **tint
            )
        if len(curves) > 1:
            panel.key(line, style.name)
    x.scale(panel, ax.xaxis)
    panel.grid("y")
    panel.label(x.name, y, title)


def spread_outcomes(panel: Panel, x: Variable, observed: Variable, groups: Groups) -> Variable:
    """Rule the lines at 0 and 1, and spread outcomes outwards from them if ties would hide some."""
    for edge in (0, 1):
        panel.rule(y=edge)
    tied = x.levels or len(np.unique(x.values[groups.shown])) < 0.7 * len(groups.shown)
    if not tied or groups.proportions is not None:
        return observed
    spread = np.random.default_rng(0).uniform(0, 0.06, len(observed.values))
    outward = (observed.values == 1) * 1.0 - (observed.values == 0)
    return replace(observed, values=observed.values + outward * spread)


def draw_mean_curve(
    panel: Panel,
    x: Variable,
    observed: Variable,
    groups: Groups,
    steps: Floats,
    curve: Floats,
    band: tuple[Floats, Floats, str] | None,
    title: str,
) -> None:
    """The fitted mean at `steps`, with a named band, over the observed outcomes."""
    ax = panel.ax
    scatter(panel, x, observed, groups, faint=len(groups.codes) > 200)
    key_points(panel, groups)
    look = {} if x.levels is None else {"linestyle": "none", "marker": "_", "markersize": 22}
    (line,) = ax.plot(steps, curve, color=panel.ink, linewidth=1.8, zorder=4, label="fitted")
    line.set(markeredgewidth=2, **look)
    panel.key(line, "fitted")
    if band is not None:
        low, high, name = band
        tint = {"color": panel.ink, "alpha": 0.15, "label": name}
        if x.levels is None:
            panel.key(ax.fill_between(steps, low, high, linewidth=0, **tint), name)
        else:
            panel.key(ax.vlines(steps, low, high, linewidth=10, **tint), name)
    x.scale(panel, ax.xaxis)
    panel.grid("y")
    panel.label(x.name, observed.name, title)


def draw_fitted_proportions(panel: Panel, groups: Groups, fitted: Floats, title: str) -> None:
    """Each row's observed proportion against its fitted one, about the line where they agree."""
    _draw_agreement(panel, groups, groups.as_variable(), fitted, title)


def draw_fitted_shares(
    panel: Panel, groups: Groups, observed: Floats, fitted: Floats, title: str
) -> str:
    """The same with a point for each class of each row, given classes by rows. Returns a note."""
    cells = Groups(groups.name, groups.styles, np.arange(len(fitted)).repeat(fitted.shape[1]))
    shares = Variable("Observed proportion", observed.ravel(), limits=(-0.06, 1.06))
    _draw_agreement(panel, cells, shares, fitted.ravel(), title)
    panel.key_classes(cells.styles)
    sampled = " A sample of them is shown." * (len(cells.shown) < len(cells.codes))
    return f"Each row has a point for each class.{sampled}"


def _draw_agreement(
    panel: Panel, groups: Groups, observed: Variable, fitted: Floats, title: str
) -> None:
    x = replace(observed, name="Fitted probability", values=fitted)
    panel.ax.axline((0, 0), slope=1, color=GREY, linewidth=0.9, linestyle="--")
    scatter(panel, x, observed, groups)
    x.scale(panel, panel.ax.xaxis)
    observed.scale(panel, panel.ax.yaxis)
    panel.label(x.name, observed.name, title)


def draw_stacked_posteriors(panel: Panel, groups: Groups, posterior: Floats, title: str) -> str:
    """A bar of probabilities for each of the rows shown, grouped by true class. Returns a note."""
    ax, codes = panel.ax, groups.codes[groups.shown]
    order = np.lexsort((-posterior[np.arange(len(codes)), codes], codes))
    for k in np.unique(codes):
        # Every class gets the same width, so that a rare one can be seen.
        own = order[codes[order] == k]
        own = own[np.unique(np.linspace(0, len(own) - 1, min(len(own), MOST_BARS)).astype(int))]
        edges, below = np.linspace(k - 0.47, k + 0.47, len(own) + 1), np.zeros(len(own))
        for j in [k, *(j for j in range(len(groups.styles)) if j != k)]:
            above, colour = below + posterior[own, j], (groups.styles[j].colour, 0.75)
            ax.stairs(above, edges, baseline=below, fill=True, color=colour, linewidth=0)
            below = above
    panel.key_patches(groups.styles, 0.75)
    groups.as_variable().scale(panel, ax.xaxis)
    ax.set_ylim(0, 1)
    panel.label(f"True {groups.name}", "Posterior probability", title)
    return "Each thin bar is a row; its own class is at the bottom."
