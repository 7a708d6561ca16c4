"""Decision regions: where in a plane each class is predicted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from classipy.arguments import Axes
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.scoring import most_probable
from classipy.plots.palette import Style
from classipy.plots.panel import LITERAL, Look, Panel, wrapped
from classipy.plots.points import Groups, Variable, point_look, scatter

Surface = Callable[[Floats, Floats], Floats]
"""From points' two coordinates to a value for each class: points by classes."""

GRID_STEPS = 200
MOST_RINGED = 60
MOST_UNNAMED = 8
"""With more classes than this, tints are hard to match with a legend, so regions are named."""
# Boundaries without regions take these in turn; None is the colour of text.
_LINES = {"dashed": "#AA4499", "dotted": None, "dashdot": "#A6761D", "solid": "#7B6FD6"}


def _size(n_axes: int, n_classes: int) -> tuple[float, float]:
    if n_axes == 1:
        return 5.6, min(1.6 + 0.5 * n_classes, 7)
    return (5.6, 4.6) if n_classes <= MOST_UNNAMED else (7.4, 6.2)


def on_grid(surface: Surface, across: Floats, up: Floats) -> Floats:
    """A surface at every pair of steps: classes by `up` by `across`."""
    values = surface(np.tile(across, len(up)), np.repeat(up, len(across)))
    return values.T.reshape(-1, len(up), len(across))


def _fill_cells(variable: Variable, steps: Floats) -> tuple[Floats, Ints]:
    """Where to draw the steps, and which goes there: a level fills its cell from edge to edge."""
    if variable.levels is None:
        return steps, np.arange(len(steps))
    return (steps[:, None] + [-0.49999, 0.49999]).ravel(), np.arange(len(steps)).repeat(2)


def _leads(posterior: Floats) -> Iterator[tuple[int, Floats, Bools]]:
    """For each class that wins somewhere: its log odds against its best rival, and where an
    earlier class wins.

    A boundary is where those log odds cross zero. Interpolating them between the grid's points
    gives smooth lines, and straight ones for a linear rule.
    """
    winners = most_probable(posterior.reshape(len(posterior), -1).T).reshape(posterior.shape[1:])
    logs = np.log(np.maximum(posterior, 1e-300))
    best, second = np.full((2, *winners.shape), -np.inf)
    for each in logs:
        second = np.maximum(second, np.minimum(best, each))
        best = np.maximum(best, each)
    ahead = np.maximum(best - second, 1e-9)
    # Shares of votes jump between a few values, and the best guess at a jump is half way.
    jumps = len(np.unique(ahead)) < max(ahead.shape) / 2
    for k in np.flatnonzero(np.bincount(winners[winners >= 0])).tolist():
        lead = np.where(winners == k, ahead, np.minimum(logs[k] - best, -1e-9))
        yield k, np.sign(lead) if jumps else lead, winners < k


def _evaluate(
    posterior: Surface, x: Variable, y: Variable | None, groups: Groups, steps: int
) -> tuple[Floats, Floats, Floats]:
    rows: Ints
    if y is None:
        across = x.steps(min(steps**2, 1000))
        values = on_grid(posterior, across, np.zeros(1))
        up, rows = np.array(groups.as_variable().span()), np.zeros(2, dtype=np.intp)
    else:
        across, up = x.steps(steps), y.steps(steps)
        values = on_grid(posterior, across, up)
        up, rows = _fill_cells(y, up)
    across, columns = _fill_cells(x, across)
    return across, up, values[:, rows][:, :, columns]


def draw_regions(
    panel: Panel,
    axes: Sequence[Variable],
    groups: Groups,
    posterior: Surface,
    title: str,
    *,
    steps: int = GRID_STEPS,
    points: bool = True,
    fill: bool = True,
    label: str | None = None,
    wrong: Bools | None = None,
) -> None:
    """Regions under the rows. On one axis, each true class has a strip of its own.

    Without `fill`, the boundaries alone are added to whatever the axes hold. `label` names them
    in the legend. `wrong` marks the rows to ring as misclassified, if they are few.
    """
    from matplotlib.lines import Line2D

    ax, (x, y) = panel.ax, [*axes, None][:2]
    assert x is not None
    adding = _adds_to(ax, fill)
    line: Look = {"color": panel.ink, "linestyle": "-", "linewidth": 0.8}
    if not fill:
        earlier = {each.get_gid() for each in ax.collections} & set(_LINES)
        gid = list(_LINES)[len(earlier) % len(_LINES)]
        line = {"color": _LINES[gid] or panel.ink, "linestyle": gid, "linewidth": 1.7}
    across, up, values = _evaluate(posterior, x, y, groups, steps)
    for k, lead, taken in _leads(values):
        style = groups.styles[k]
        if fill:
            tint: Look = {
                "colors": [style.colour],
                "alpha": 0.18,
                "antialiased": True,
                "zorder": 0.6,
            }
            ax.contourf(across, up, lead, [0, np.inf], **tint).set_label(style.name)
            if len(groups.styles) > MOST_UNNAMED and y is not None and not (x.levels or y.levels):
                _name_region(panel, style.name, across, up, lead > 0)
        # Each stretch is drawn once only, or the dashes of two would fill each other's gaps.
        if (lead[~taken] < 0).any():
            look: Look = {f"{name}s": [value] for name, value in line.items()}
            lines = ax.contour(across, up, np.ma.array(lead, mask=taken), [0], **look)
            lines.set(gid=line["linestyle"], zorder=2 if fill else 3.5, label=label)
    if not adding:
        y = y or groups.as_variable()
        if groups.proportions is None:
            panel.key_classes(groups.styles)
        else:
            panel.key_patches([replace(s, name=f"{s.name} predicted") for s in groups.styles], 0.18)
        if points:
            _draw_rows(panel, x, y, groups, wrong)
        x.scale(panel, ax.xaxis)
        y.scale(panel, ax.yaxis)
        panel.label(x.name, y.name, title)
        if len(axes) == 1 and not points:
            ax.set(yticks=[], ylabel="Predicted class")
    if label is not None:
        panel.key(Line2D([], [], **line), label)


def _name_region(panel: Panel, name: str, across: Floats, up: Floats, inside: Bools) -> None:
    """Write a name where its region has most room, if that is room enough."""
    from matplotlib.patheffects import withStroke
    from scipy import ndimage

    name, (width, height) = wrapped(name, 16, 1), panel.inches
    # Measured in units of the name's own size, so that a depth of one half is just enough.
    sampling = height / len(up) / 0.14, width / len(across) / (0.055 * len(name) + 0.05)
    depth = ndimage.distance_transform_edt(np.pad(inside, 1), sampling)[1:-1, 1:-1]
    if depth.max() >= 0.5:
        i, j = np.unravel_index(depth.argmax(), depth.shape)
        halo = [withStroke(linewidth=2, foreground=panel.paper, alpha=0.8)]
        look: Look = {"ha": "center", "va": "center", "fontsize": "x-small", "zorder": 5, **LITERAL}
        panel.ax.text(across.item(j), up.item(i), name, path_effects=halo, **look)


def over_axes(variables: Sequence[Variable], ax: Axes | None, fill: bool) -> list[Variable]:
    """The variables, stretched over the axes' range if a figure is there already."""
    if ax is None or not _adds_to(ax, fill):
        return list(variables)
    limits = [ax.get_xlim(), ax.get_ylim()]
    return [replace(v, limits=ends) for v, ends in zip(variables, limits, strict=False)]


def _adds_to(ax: Axes | None, fill: bool) -> bool:
    """Whether boundaries are to go over a figure that is already there."""
    return not fill and ax is not None and Panel.on(ax).ax.has_data()


def _draw_rows(panel: Panel, x: Variable, y: Variable, groups: Groups, wrong: Bools | None) -> None:
    across, up = scatter(panel, x, y, groups)
    if wrong is not None and (ringed := wrong[groups.shown]).sum() <= MOST_RINGED:
        size = 3 * point_look(panel, Style("", 0), len(across))["s"]
        look: Look = {"facecolors": "none", "edgecolors": panel.ink, "linewidths": 0.6, "zorder": 4}
        rings = panel.ax.scatter(across[ringed], up[ringed], size, label="misclassified", **look)
        panel.key(rings, "misclassified")


def plot_regions(
    ax: Axes | None,
    axes: Sequence[Variable],
    groups: Groups,
    posterior: Surface,
    title: str,
    note: str,
    *,
    threshold: float | None,
    legend: bool,
    points: bool,
    fill: bool,
    label: str | None,
    steps: int = GRID_STEPS,
) -> Axes:
    """The whole figure, with its caption and legend."""
    panel, notes = Panel.on(ax, _size(len(axes), len(groups.styles))), [note]
    legend_title: str | None = groups.name
    if _adds_to(ax, fill):
        legend_title = panel.keep_legend()
    elif points:
        notes.append(groups.note)
    if threshold is not None and fill:
        notes.append(f"{groups.styles[1].name} is predicted above a probability of {threshold:g}.")

    def weighted(across: Floats, up: Floats) -> Floats:
        # The event wins where p (1 - t) > (1 - p) t, which is where p > t.
        return posterior(across, up) * (1 if threshold is None else [threshold, 1 - threshold])

    options = {"steps": steps, "points": points, "fill": fill, "label": label and str(label)}
    draw_regions(panel, axes, groups, weighted, title, **options)  # type: ignore[arg-type]
    return panel.finish(notes, legend_title, legend)
