"""Rows on derived axes, such as discriminants and principal components, and on all pairs."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from classipy.arguments import Axes
from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats
from classipy.plots.arrows import Arrows
from classipy.plots.distributions import draw_histograms
from classipy.plots.panel import Panel, Panels, wrapped
from classipy.plots.points import Groups, Variable, scatter

Score: TypeAlias = str | int | None
"""A column of scores, by its name or its number from 1."""


def _chosen(names: Sequence[str], x: Score, y: Score) -> list[int]:
    """The positions of the scores to draw."""
    known = {key: j for j, name in enumerate(names) for key in (name, j + 1)}
    for given in (x, y):
        if given is not None and not (isinstance(given, str | int | np.integer) and given in known):
            raise ClassipyError(f"There is no score {given!r}. The scores are {listing(names)}.")
    if y is None:
        return [known[x]] if x is not None else list(range(len(names)))[:2]
    return [known[x] if x is not None else int(known[y] == 0) % len(names), known[y]]


def draw_scores(
    ax: Axes | None,
    scores: pd.DataFrame,
    shares: Floats,
    chosen: tuple[Score, Score],
    groups: Groups,
    title: str,
    legend: bool,
    arrows: Arrows | None = None,
) -> Axes:
    """Two scores as a scatter plot, or one as histograms, named with their shares of variance."""
    names = list(scores.columns)
    places = _chosen(names, *chosen)
    if len(names) > 1:
        names = [f"{name} ({share:.1%})" for name, share in zip(names, shares, strict=False)]
    x, *y = (Variable(names[j], scores.iloc[:, j].to_numpy()) for j in places)
    panel, named = Panel.on(ax), groups.styles if len(groups.styles) > 1 else []
    if y:
        panel.key_classes(named)
        scatter(panel, x, y[0], groups)
        panel.grid()
    else:
        panel.key_patches(named, 0.22)
        draw_histograms(panel, x, groups)
    panel.label(x.name, y[0].name if y else "Density", title)
    notes = [arrows.draw(panel, places) if arrows else "", groups.note if y else ""]
    return panel.finish(notes, groups.name, legend)


def draw_pairs(grid: Panels, variables: Sequence[Variable], groups: Groups) -> None:
    """Every variable against every other, with each one's histograms on the diagonal."""
    count = len(variables)
    for place, panel in enumerate(grid.panels):
        (i, j), ax = divmod(place, count), panel.ax
        x, y = variables[j], variables[i]
        ax.locator_params(nbins=3 if panel.inches[0] > 1.2 else 2)
        if i == j:
            draw_histograms(panel, x, groups)
            ax.set_yticks([])
            ax.spines["left"].set_visible(False)
        else:
            scatter(panel, x, y, groups)
            y.scale(panel, ax.yaxis)
        x.scale(panel, ax.xaxis)
        # The corner is a histogram, so the top row's scale goes on the panel beside it.
        foot, side = i == count - 1, j == 0
        ax.tick_params(labelbottom=foot, labelleft=side or place == 1)
        panel.label(wrapped(x.name, 40, 1) if foot else "", wrapped(y.name, 40, 1) if side else "")
    grid.panels[0].key_classes(groups.styles)
