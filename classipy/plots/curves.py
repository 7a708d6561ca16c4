"""A result along a setting: tuning and cross-validation curves, coefficient paths, the scree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classipy.display import format_label
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.palette import DASHES, Style
from classipy.plots.panel import GREY, Look, Panel
from classipy.plots.points import Variable

MOST_COUNTS = 8
MOST_WITH_ERRORS = 3


@dataclass(frozen=True, eq=False)
class Curve:
    style: Style
    x: Floats
    y: Floats
    error: Floats | None = None


def draw_curves(panel: Panel, x: Variable, curves: Sequence[Curve], y: str, title: str) -> None:
    """Points joined in order, each with any error either side."""
    from matplotlib.ticker import MaxNLocator

    ax = panel.ax
    for curve in curves:
        order, style = np.argsort(curve.x, kind="stable"), curve.style
        across, up = curve.x[order], curve.y[order]
        size = 5 if len(across) <= 40 else 3
        (line,) = ax.plot(across, up, marker=style.marker, markersize=size, lw=1.3, **style.line)
        if style.name:
            panel.key(line, style.name)
        if curve.error is not None:
            low, high = up - curve.error[order], up + curve.error[order]
            ax.vlines(across, low, high, color=style.colour, alpha=0.35, linewidth=1.2)
    if x.levels is not None:
        x.scale(panel, ax.xaxis)
    elif (x.values % 1 == 0).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    panel.grid("y")
    panel.label(x.name, y, title)


def _is_geometric(steps: Floats) -> bool:
    """Whether some settings are spread more evenly on a log scale."""
    if len(steps) < 3 or steps[0] <= 0 or steps[-1] < 20 * steps[0]:
        return False
    plain, logs = np.diff(steps), np.diff(np.log(steps))
    return bool(logs.std() / logs.mean() < plain.std() / plain.mean())


def _setting_name(value: object) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(_setting_name, value))
    return f"{value:.4g}" if isinstance(value, float) else format_label(value)


def draw_grid(
    panel: Panel,
    settings: pd.DataFrame,
    results: pd.Series,
    errors: Floats | None,
    best: int,
    title: str,
) -> str:
    """Results along the setting with most values, a curve for each choice of the others.

    Returns the legend's title.
    """
    texts = settings.astype(object).map(_setting_name)
    numeric = {name: settings[name].dtype.kind in "iuf" for name in settings}
    sizes = texts.nunique()
    along = max(settings, key=lambda name: (sizes[name] > 1, numeric[name], sizes[name]))
    others = [name for name in settings if name != along and sizes[name] > 1]
    if numeric[along] and settings[along].notna().all():
        x = Variable(along, settings[along].to_numpy(float))
    else:
        codes, levels = pd.factorize(texts[along])
        x = Variable(along, codes.astype(float), list(levels))
    owners, names = pd.factorize(pd.Series([", ".join(row) for row in texts[others].to_numpy()]))
    y, curves = results.to_numpy(), []
    for k, name in enumerate(names):
        own = owners == k
        error = None if errors is None or len(names) > MOST_WITH_ERRORS else errors[own]
        curves.append(Curve(Style(name, k), x.values[own], y[own], error))
    draw_curves(panel, x, curves, str(results.name), title)
    if x.levels is None and _is_geometric(np.unique(x.values)):
        panel.ax.set_xscale("log")
        panel.ax.xaxis.set_major_formatter("{x:g}")
    look: Look = {"facecolors": "none", "edgecolors": panel.ink, "linewidths": 1.3, "zorder": 5}
    panel.key(panel.ax.scatter(x.values[best], y[best], 150, label="best", **look), "best")
    return ", ".join(others)


def mark_settings(panel: Panel, settings: Mapping[str, float]) -> None:
    """A named upright line at each chosen setting."""
    for (name, x), dashes in zip(settings.items(), DASHES[1::2], strict=False):
        panel.key(panel.rule(x=x, color=panel.ink, linestyle=dashes, label=name), name)


def count_along_top(panel: Panel, x: Floats, counts: Ints, name: str) -> None:
    """Give the size of the model along the top, at settings that are evenly spread."""
    chosen = np.argsort(x)[np.unique(np.linspace(0, len(x) - 1, MOST_COUNTS).round().astype(int))]
    top = panel.ax.secondary_xaxis("top")
    top.set_xticks(x[chosen], [f"{count:,}" for count in counts[chosen]])
    top.set_xlabel(name, fontsize="small")
    top.tick_params(color=GREY, labelsize="small")
    top.tick_params(which="minor", length=0)
    top.spines["top"].set_color(GREY)


def draw_paths(
    panel: Panel, x: Floats, paths: Floats, styles: Sequence[Style | None], y: str
) -> None:
    """A line for each row of `paths`. Those with no style are grey, and go unnamed."""
    from matplotlib.collections import LineCollection

    ax, named = panel.ax, {}
    rest = paths[[style is None for style in styles]]
    panel.rule(y=0, linestyle="-")
    if len(rest):
        lines = np.stack(np.broadcast_arrays(x, rest), axis=-1)
        others = LineCollection(list(lines), colors=GREY, linewidths=0.7, alpha=0.4, zorder=1.6)
        ax.add_collection(others)
    for path, style in zip(paths, styles, strict=True):
        if style is not None:
            end: Look = {"marker": style.marker, "markevery": [len(x) - 1], "markersize": 5}
            (named[style],) = ax.plot(x, path, linewidth=1.4, **style.line, **end)
    for style in sorted(named, key=lambda style: style.slot):
        panel.key(named[style], style.name)
    if len(rest):
        panel.key(others, f"{len(rest):,} more")
    ax.autoscale_view()
    panel.grid("y")
    panel.label("log(lambda)", y)


def draw_scree(panel: Panel, shares: Floats, title: str) -> None:
    """Each component's share of the variance as a bar, under the running total."""
    from matplotlib.ticker import PercentFormatter

    numbers, own, total = np.arange(1.0, len(shares) + 1), Style("each", 0), Style("cumulative", 1)
    panel.key(panel.ax.bar(numbers, shares, 0.7, color=own.colour), own.name)
    x = Variable("Principal component", numbers)
    draw_curves(panel, x, [Curve(total, numbers, shares.cumsum())], "Share of the variance", title)
    panel.ax.set(ylim=(0, 1.03), xlim=(0.4, len(shares) + 0.6))
    if len(shares) <= 15:
        panel.ax.set_xticks(numbers)
    panel.ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
