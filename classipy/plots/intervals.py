"""Estimates with their intervals, a row for each term."""

from collections.abc import Sequence

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.plots.palette import Style
from classipy.plots.panel import Look, Panel
from classipy.plots.points import Variable


def intervals_size(n_terms: int, n_series: int) -> tuple[float, float]:
    return 6, float(np.clip(1.3 + n_terms * (0.17 + 0.1 * n_series), 2.4, 11))


def draw_intervals(
    panel: Panel,
    terms: Sequence[str],
    styles: Sequence[Style],
    estimates: Floats,
    ends: tuple[Floats, Floats],
    x: str,
    title: str,
    *,
    null: float | None = 0,
) -> None:
    """The arrays are styles by terms. A marker is hollow if its interval straddles `null`."""
    from matplotlib.ticker import LogLocator, NullFormatter

    ax, step = panel.ax, 0.7 / len(styles)
    # An end that is infinite, as under separation, runs off the side of the axes.
    values = np.append([estimates, *ends], [] if null is None else null)
    values = np.log(values[values > 0]) if null else values
    bounds = np.array(Variable("", values[np.isfinite(values)]).widened(0.02).span())
    bounds = np.exp(bounds) if null else bounds
    for k, (style, estimate, low, high) in enumerate(zip(styles, estimates, *ends, strict=True)):
        rows = np.arange(len(terms)) + step * (k - (len(styles) - 1) / 2)
        ax.hlines(rows, *np.clip([low, high], *bounds), color=style.colour, linewidth=1.6)
        hollow = np.zeros(len(terms), bool) if null is None else (low < null) & (null < high)
        faces = [panel.paper if open_ else style.colour for open_ in hollow]
        look: Look = {"facecolors": faces, "edgecolors": style.colour, "marker": style.marker}
        size = 30 if len(styles) <= 6 else 12
        ax.scatter(estimate, rows, size, linewidths=1.2, zorder=3, label=style.name, **look)
    if len(styles) > 1:
        panel.key_classes(styles)
        for row in range(0, len(terms), 2):
            ax.axhspan(row - 0.5, row + 0.5, color=panel.ink, alpha=0.04, linewidth=0)
    if null is not None:
        panel.rule(x=null)
    ax.set(xscale="log" if null else "linear", xlim=bounds)
    if null:
        decades = float(np.ptp(np.log10(ax.get_xlim())))
        if decades < 3:
            plain = LogLocator(subs=[1, 2, 5] if decades > 1 else [1, 1.5, 2, 3, 4, 5, 6, 8])
            ax.xaxis.set_major_locator(plain)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_ylim(len(terms) - 0.5, -0.5)
    panel.name_ticks(ax.yaxis, terms)
    panel.grid("x")
    panel.label(x, "Term", title)
