"""Decision regions: where in a plane each class is predicted."""

from collections.abc import Callable

import numpy as np

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.scoring import most_probable
from classipy.plots.panel import Panel
from classipy.plots.points import Groups, Variable, point_style, scatter

Surface = Callable[[Floats, Floats], Floats]
"""From points' two coordinates to a value for each class: points by classes."""

GRID_STEPS = 200


def regions_size(n_axes: int, n_classes: int) -> tuple[float, float]:
    return (5.6, 4.6) if n_axes == 2 else (5.6, min(1.6 + 0.5 * n_classes, 7))


def on_grid(surface: Surface, across: Floats, up: Floats) -> Floats:
    """A surface at every pair of steps: classes by `up` by `across`."""
    values = surface(np.tile(across, len(up)), np.repeat(up, len(across)))
    return values.T.reshape(-1, len(up), len(across))


def _fill_cells(variable: Variable, steps: Floats) -> tuple[Floats, Ints]:
    """Where to draw the steps, and which goes there: a level fills its cell from edge to edge."""
    if variable.levels is None:
        return steps, np.arange(len(steps))
    return (steps[:, None] + [-0.49999, 0.49999]).ravel(), np.arange(len(steps)).repeat(2)


def shade(panel: Panel, groups: Groups, across: Floats, up: Floats, posterior: Floats) -> None:
    """Tint each class's region, and outline it.

    A boundary is where a class's log odds against its best rival cross zero. Interpolating those
    between the grid's points gives smooth lines, and straight ones for a linear rule.
    """
    winners = most_probable(posterior.reshape(len(posterior), -1).T).reshape(posterior.shape[1:])
    logs = np.log(np.maximum(posterior, 1e-300))
    best, second = np.full((2, *winners.shape), -np.inf)
    for each in logs:
        second = np.maximum(second, np.minimum(best, each))
        best = np.maximum(best, each)
    for k in np.flatnonzero(np.bincount(winners[winners >= 0])):
        wins, style = winners == k, groups.styles[k]
        lead = np.where(wins, np.maximum(best - second, 1e-9), np.minimum(logs[k] - best, -1e-9))
        fill = {"colors": [style.colour], "alpha": 0.2, "antialiased": True, "zorder": 0.6}
        panel.ax.contourf(across, up, lead, [0, np.inf], **fill).set_label(style.name)
        if (lead < 0).any():
            panel.ax.contour(across, up, lead, [0], colors=[panel.ink], linewidths=0.6, zorder=2)


def draw_regions(
    panel: Panel,
    x: Variable,
    y: Variable | None,
    groups: Groups,
    posterior: Surface,
    title: str,
    *,
    steps: int = GRID_STEPS,
    points: bool = True,
    wrong: Bools | None = None,
) -> None:
    """Regions under the rows. With no `y`, each true class has a strip of its own.

    `wrong` marks the rows to ring as misclassified.
    """
    ax = panel.ax
    if y is None:
        y = groups.as_variable()
        across = x.steps(min(steps**2, 1000))
        values = on_grid(posterior, across, np.zeros(1))
        up, rows = np.array(y.span()), np.zeros(2, dtype=np.intp)
    else:
        across, up = x.steps(steps), y.steps(steps)
        values = on_grid(posterior, across, up)
        up, rows = _fill_cells(y, up)
    across, columns = _fill_cells(x, across)
    shade(panel, groups, across, up, values[:, rows][:, :, columns])
    panel.key_classes(groups.styles)
    if points:
        places = np.array(scatter(panel, x, y, groups))
        if wrong is not None:
            size = 2.8 * point_style(panel, places.shape[1])["s"]
            ring = {"facecolors": "none", "edgecolors": panel.ink, "linewidths": 0.5, "alpha": 0.6}
            rings = ax.scatter(*places[:, wrong[groups.shown]], s=size, zorder=4, **ring)  # type: ignore[misc]
            panel.key(rings, "misclassified")
    x.scale(panel, ax.xaxis)
    y.scale(panel, ax.yaxis)
    panel.label(x.name, y.name, title)
