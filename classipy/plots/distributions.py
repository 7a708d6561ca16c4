"""How values are spread: class densities and their contours, histograms, Q-Q and box plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Axes
from classipy.display import format_label
from classipy.numerics.arrays import Floats
from classipy.numerics.scoring import most_probable
from classipy.plots.palette import Style, series_styles
from classipy.plots.panel import Look, Panel
from classipy.plots.points import MOST_POINTS, Groups, Variable, point_look, scatter
from classipy.plots.regions import View, on_grid

MOST_BOUNDARIES = 6
MOST_FILLED = 4
"""More filled histograms than this hide one another."""


def draw_histograms(panel: Panel, x: Variable, groups: Groups, areas: Floats | None = None) -> None:
    """A histogram for each class on shared bins: outlined, or with `areas` a backdrop to curves."""
    usual_size = np.exp(np.log(np.maximum(groups.counts, 1)).mean())
    count = int(np.clip(3.3 * usual_size ** (1 / 3), 10, 60))
    low, high = x.span() if x.levels or np.ptp(x.extent) == 0 else x.extent
    edges = np.linspace(low, high, count + 1)
    if x.levels is not None:
        edges = np.arange(low, high + 0.5)
    elif high - low < 2 * count and (x.values % 1 == 0).all():
        # Bins that hold unequal numbers of whole values would draw a comb.
        width = np.ceil((high - low) / count)
        edges = np.arange(np.floor(low) - 0.5, high + width, width)
    parts = zip(groups.styles, groups.split(x.values), groups.class_weights, strict=True)
    for k, (style, own, weights) in enumerate(parts):
        size = len(own) if weights is None else weights.sum()
        density = np.histogram(own, edges, weights=weights)[0] / (size or 1) / np.diff(edges)
        density *= 1 if areas is None else areas[k]
        if len(groups.styles) <= MOST_FILLED:
            panel.ax.stairs(density, edges, fill=True, color=style.colour, alpha=0.22, linewidth=0)
        if areas is None:
            panel.ax.stairs(density, edges, linewidth=1.2, **style.line)


def draw_draws(
    panel: Panel, draws: Sequence[Floats], styles: Sequence[Style], x: str, title: str
) -> None:
    """Histograms of equally many draws, each over a bar for its median and 95% interval."""
    ax, codes = panel.ax, np.arange(len(draws)).repeat(len(draws[0]))
    draw_histograms(panel, Variable(x, np.concatenate(draws)), Groups("", styles, codes))
    top = ax.get_ylim()[1]
    for k, (style, values) in enumerate(zip(styles, draws, strict=True)):
        look: Look = {"color": style.colour, "marker": style.marker, "markevery": [1]}
        ax.plot(np.quantile(values, [0.025, 0.5, 0.975]), [-0.04 * top * (k + 1)] * 3, **look)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    if len(styles) > 1:
        panel.key_patches(styles, 0.22)
    panel.label(x, "Density", title)


def draw_shares(
    panel: Panel, shares: Floats, names: Sequence[str], styles: Sequence[Style], title: str
) -> None:
    """A cluster of bars for each row of `shares`, with a bar for each class."""
    width = 0.8 / len(styles)
    for k, style in enumerate(styles):
        places = np.arange(len(names)) + width * (k + 0.5) - 0.4
        panel.ax.bar(places, shares[:, k], 0.9 * width, color=style.colour, alpha=0.75)
    panel.key_patches(styles, 0.75)
    panel.name_ticks(panel.ax.xaxis, names)
    panel.grid("y")
    panel.label("Scenario", "Share of the draws", title)


def _draw_class_curves(panel: Panel, groups: Groups, steps: Floats, values: Floats) -> None:
    """A curve for each class, with a few of its markers along it."""
    every = 1 if len(steps) <= 40 else len(steps) // 7
    for k, (style, curve) in enumerate(zip(groups.styles, values.T, strict=True)):
        marker, first = style.marker, every * (k + 1) // (len(groups.styles) + 1)
        if groups.proportions is not None:  # round markers would pass for observed proportions
            marker = "_" if every == 1 else "none"
        marks: Look = {"marker": marker, "markevery": (first, every), "markersize": 5}
        panel.ax.plot(steps, curve, linewidth=0.9 if every == 1 else 1.8, **style.line, **marks)
    panel.key_classes(groups.styles, lines=True)


def plot_densities(ax: Axes | None, view: View, prior: Floats, scaled: bool, legend: bool) -> Axes:
    """Each class's density over the histogram of any rows, with the decision boundaries.

    If `scaled`, each is multiplied by its prior.
    """
    panel, (x,), groups = Panel.on(ax), view.axes, view.groups
    areas = prior if scaled else np.ones(len(prior))
    wide = x if x.levels else x.widened(0.08)
    steps = wide.steps(600)
    if len(groups.codes):
        draw_histograms(panel, x, groups, areas)
    values = view.surface(steps, steps)
    _draw_class_curves(panel, groups, steps, values * areas)
    possible = (values * prior).any(axis=1)
    winners, places = most_probable(values[possible] * prior), steps[possible]
    changes = ((places[1:] + places[:-1]) / 2)[np.diff(winners) != 0]
    if 0 < len(changes) <= MOST_BOUNDARIES:
        lines = [panel.rule(x=place, color=panel.ink, label="boundary") for place in changes]
        panel.key(lines[0], "boundary")
    wide.scale(panel, panel.ax.xaxis)
    panel.ax.set_ylim(0, None)
    panel.label(x.name, "Prior \u00d7 density" if scaled else "Density", view.title)
    return panel.finish([view.note], groups.name, legend)


def plot_posteriors(ax: Axes | None, view: View, legend: bool) -> Axes:
    """Each class's probability along one variable, over a rug of the rows."""
    panel, (x,), groups = Panel.on(ax), view.axes, view.groups
    steps = x.steps(400)
    _draw_class_curves(panel, groups, steps, view.surface(steps, steps))
    if groups.proportions is not None:
        scatter(panel, x, groups.as_variable(), groups)
    elif x.levels is None:
        colours = [groups.styles[k].colour for k in groups.codes[groups.shown]]
        rug: Look = {"linewidth": 0.8, "alpha": 0.7, "transform": panel.ax.get_xaxis_transform()}
        panel.ax.vlines(x.values[groups.shown], 0, 0.03, colours, **rug)
    x.scale(panel, panel.ax.xaxis)
    panel.ax.set_ylim(-0.06, 1.06)
    panel.grid("y")
    panel.label(x.name, "Posterior probability", view.title)
    return panel.finish([view.note], groups.name, legend)


def plot_contours(ax: Axes | None, view: View, legend: bool) -> Axes:
    """The contours that enclose set shares of each class's density."""
    panel, (x, y), groups = Panel.on(ax, (5.6, 4.6)), view.axes, view.groups
    shares = [0.95, 0.75, 0.5] if len(groups.styles) <= MOST_FILLED else [0.75]
    across, up = (variable.widened(0.3).steps(view.steps) for variable in (x, y))
    reach = [np.array(x.extent), np.array(y.extent)]
    for style, heights in zip(groups.styles, on_grid(view.surface, across, up), strict=True):
        falling = np.sort(heights, axis=None)[::-1]
        levels = falling[np.searchsorted(falling.cumsum(), falling.sum() * np.r_[shares])]
        look: Look = {"colors": [style.colour], "linestyles": style.dashes, "linewidths": 1.2}
        lines = panel.ax.contour(across, up, heights, np.unique(levels), zorder=4, **look)
        lines.set_label(style.name)
        corners = np.asarray(lines.get_paths()[0].vertices)
        reach = [np.append(known, more) for known, more in zip(reach, corners.T, strict=True)]
    scatter(panel, x, y, groups, faint=True)
    panel.key_classes(groups.styles, lines=True)
    panel.ax.set(xlim=Variable("", reach[0]).span(), ylim=Variable("", reach[1]).span())
    panel.label(x.name, y.name, view.title)
    percents = ", ".join(f"{share:.0%}" for share in reversed(shares))
    notes = [f"Contours enclose {percents} of each class's density.", view.note, groups.note]
    return panel.finish(notes, groups.name, legend)


def normal_quantiles(values: Floats, most: int = MOST_POINTS) -> tuple[Floats, Floats]:
    """R's `qqnorm`. Of many values it keeps the tails, and points evenly spaced between."""
    n = len(values)
    shift = 3 / 8 if n <= 10 else 1 / 2
    expected = special.ndtri((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    kept = np.arange(n)
    if n > most:
        kept = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], most)))
    return expected[kept], np.sort(values)[kept]


def draw_qq(panel: Panel, x: Variable, groups: Groups) -> None:
    """A normal Q-Q plot for each class, with R's line through the quartiles."""
    most, crowd = max(MOST_POINTS // len(groups.styles), 100), min(len(x.values), MOST_POINTS)
    for style, own in zip(groups.styles, groups.split(x.values), strict=True):
        expected, seen = normal_quantiles(own, most)
        panel.ax.scatter(expected, seen, **point_look(panel, style, crowd))
        lower, upper = np.quantile(own, [0.25, 0.75])
        ends = expected[[0, -1]]
        line = (lower + upper) / 2 + (upper - lower) / 2 / special.ndtri(0.75) * ends
        panel.ax.plot(ends, line, color=style.colour, linewidth=1)
    panel.key_classes(groups.styles)
    panel.grid()
    panel.label("Normal quantile", x.name)


def boxes_size(count: int) -> tuple[float, float]:
    return float(np.clip(1.6 + 0.85 * count, 3.6, 10)), 4.2


def draw_boxes(panel: Panel, errors: pd.DataFrame, title: str, measure: str = "Error rate") -> None:
    """A box of a measure for each column, with the values themselves and their mean."""
    ax, names = panel.ax, [format_label(name) for name in errors.columns]
    bare: Look = {"showfliers": False, "showcaps": False, "manage_ticks": False}
    for style, (_, column) in zip(series_styles(names), errors.items(), strict=True):
        values, edge = column.dropna().to_numpy(), {"color": style.colour, "linewidth": 1.2}
        box = {"facecolor": (style.colour, 0.2), "edgecolor": style.colour}
        median = edge | {"linewidth": 2.2, "solid_capstyle": "butt"}
        parts: Look = {"boxprops": box, "whiskerprops": edge, "medianprops": median}
        ax.boxplot(values, positions=[style.slot], widths=0.55, patch_artist=True, **bare, **parts)
        spread = style.slot + np.random.default_rng(0).uniform(-0.17, 0.17, len(values))
        ax.scatter(spread, values, 12, style.colour, alpha=0.55, linewidths=0, zorder=3)
    look: Look = {"color": panel.paper, "edgecolors": panel.ink, "marker": "D", "zorder": 4}
    panel.key(ax.scatter(range(len(names)), errors.mean(), 26, **look), "mean")
    ax.set_xlim(-0.6, len(names) - 0.4)
    panel.name_ticks(ax.xaxis, names)
    panel.grid("y")
    panel.label("Model", measure, title)
