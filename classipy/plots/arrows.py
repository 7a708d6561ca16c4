"""The predictors as named arrows over a figure of scores, which make it a biplot."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from classipy.numerics.arrays import Floats
from classipy.plots.panel import GREY, LITERAL, Look, Panel, wrapped

# The room that a name takes, in inches.
LINE, CHARACTER = 0.16, 0.07


def _apart(tips: Floats, widths: Floats, line: float) -> Floats:
    """A height for each name, near its arrow's tip and clear of the names before it."""
    lefts = tips[:, 0] - widths * (tips[:, 0] < 0)
    heights = tips[:, 1] + line / 2 * np.sign(tips[:, 1])
    for i in range(1, len(tips)):
        beside = (lefts[:i] < lefts[i] + widths[i]) & (lefts[i] < lefts[:i] + widths[:i])
        taken = heights[:i][beside]
        places = np.r_[heights[i], taken + line, taken - line]
        free = places[(np.abs(places[:, None] - taken) > 0.99 * line).all(axis=1)]
        heights[i] = free[np.abs(free - heights[i]).argmin()]
    return heights


def _arrow(panel: Panel, tail: Floats, tip: Floats, name: str, place: Floats) -> None:
    head = {"arrowstyle": "-|>", "color": panel.ink, "linewidth": 1, "shrinkA": 0, "shrinkB": 0}
    panel.ax.annotate("", tuple(tip), tuple(tail), arrowprops=head, zorder=4)
    look: Look = {"ha": "right" if tip[0] < 0 else "left", "va": "center", "fontsize": "small"}
    backing = {"facecolor": panel.paper, "alpha": 0.75, "linewidth": 0, "pad": 0.6}
    panel.ax.text(place[0], place[1], name, bbox=backing, zorder=5, **look, **LITERAL)


@dataclass(frozen=True, eq=False)
class Arrows:
    correlations: pd.DataFrame
    """Predictors by scores."""
    most: int
    """Only this many of the longest are drawn."""

    def draw(self, panel: Panel, columns: list[int]) -> str:
        """Add the arrows to a scatter plot or, with one column, under histograms. Gives a note."""
        every = self.correlations.to_numpy()[:, columns]
        longest = np.argsort(-np.linalg.norm(every, axis=1), kind="stable")[: self.most]
        names = [wrapped(str(name), 20, 1) for name in self.correlations.index[longest]]
        widths = CHARACTER * np.array([len(name) for name in names])
        reach = 0.75 * np.abs(panel.ax.dataLim.get_points()[:, : len(columns)]).max()
        stretch = float(f"{reach / np.abs(every).max():.1g}")
        lay_out = _around_the_origin if len(columns) == 2 else _under_the_axis
        lay_out(panel, stretch * every[longest], names, widths)
        some = f" The {len(names)} longest of {len(every):,}." * (len(names) < len(every))
        return f"Arrows: correlations within groups, times {stretch:g}.{some}"


def _around_the_origin(panel: Panel, tips: Floats, names: list[str], widths: Floats) -> None:
    """The axes have equal units, so that the angles are true."""
    ax = panel.ax
    ax.update_datalim(tips)
    per_inch = 1.3 * np.divide(ax.dataLim.size, panel.inches).max()
    heights = _apart(tips, widths * per_inch, LINE * per_inch)
    outwards = np.where(tips[:, 0] < 0, -per_inch, per_inch)
    places = np.column_stack([tips[:, 0] + 0.03 * outwards, heights])
    for tip, name, place in zip(tips, names, places, strict=True):
        _arrow(panel, np.zeros(2), tip, name, place)
        if abs(place[1] - tip[1]) > LINE * per_inch:
            ax.plot(*np.transpose([tip, place]), ":", color=GREY, linewidth=0.8, zorder=4)
    ax.update_datalim(np.column_stack([places[:, 0] + widths * outwards, heights]))
    ax.autoscale()
    ax.set_aspect("equal", adjustable="datalim")


def _under_the_axis(panel: Panel, tips: Floats, names: list[str], widths: Floats) -> None:
    ax, top = panel.ax, panel.ax.get_ylim()[1]
    step = 0.008 * max(len(names), 10) * top
    per_inch = 1.3 * ax.dataLim.width / panel.inches[0]
    outwards = np.where(tips[:, 0] < 0, -per_inch, per_inch)
    for i, name in enumerate(names):
        tail, tip = np.array([[0, tips[i, 0]], [-step * (i + 1)] * 2]).T
        _arrow(panel, tail, tip, name, tip + np.array([0.03 * outwards[i], 0]))
    ax.update_datalim(np.column_stack([tips[:, 0] + widths * outwards, 0 * widths]))
    ax.autoscale(axis="x")
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    ax.set_ylim(-step * (len(names) + 1), top)
    panel.rule(x=0)
