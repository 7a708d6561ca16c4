"""Decision regions: where in a plane each class is predicted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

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


@dataclass(frozen=True, eq=False)
class View:
    """A model's posteriors or densities along one or two axes, and the rows to draw with them."""

    axes: Sequence[Variable]
    groups: Groups
    surface: Surface
    title: str
    note: str
    steps: int = GRID_STEPS
    """Along each side of a grid."""
    rule: str = ""
    """How classes are chosen, if the surface is not their posteriors."""

    def decided(self, merits: Callable[[Floats], Floats], rule: str) -> "View":
        """With the posteriors turned into values that are largest for the class chosen."""
        return replace(self, surface=lambda x, y: merits(self.surface(x, y)), rule=rule)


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


def _evaluate(view: View) -> tuple[Floats, Floats, Floats]:
    """The grid's steps across and up, and values on it that are largest for the class predicted."""
    x, *others = view.axes
    across = x.steps(view.steps if others else min(view.steps**2, 1000))
    up = others[0].steps(view.steps) if others else np.zeros(1)
    values = on_grid(view.surface, across, up)
    across, columns = _fill_cells(x, across)
    if not others:
        return across, np.array(view.groups.as_variable().span()), values[:, [0, 0]][:, :, columns]
    up, rows = _fill_cells(others[0], up)
    return across, up, values[:, rows][:, :, columns]


def draw_regions(
    panel: Panel, view: View, *, points: bool = True, fill: bool = True, label: str | None = None
) -> None:
    """Regions under the rows. On one axis, each true class has a strip of its own.

    Without `fill`, the boundaries alone are added to whatever the axes hold. `label` names them
    in the legend.
    """
    ax, groups, adding = panel.ax, view.groups, _adds_to(panel.ax, fill)
    x, y = view.axes if len(view.axes) == 2 else (view.axes[0], groups.as_variable())
    line: Look = {"color": panel.ink, "linestyle": "-", "linewidth": 0.8}
    if not fill:
        earlier = {each.get_gid() for each in ax.collections} & set(_LINES)
        gid = list(_LINES)[len(earlier) % len(_LINES)]
        line = {"color": _LINES[gid] or panel.ink, "linestyle": gid, "linewidth": 1.7}
    across, up, values = _evaluate(view)
    for k, lead, taken in _leads(values):
        style = groups.styles[k]
        if fill:
            tint = ax.contourf(across, up, lead, [0, np.inf], colors=[style.colour], alpha=0.18)
            tint.set(antialiased=True, zorder=0.6, label=style.name)
            if len(groups.styles) > MOST_UNNAMED and not (x.levels or y.levels):
                _name_region(panel, style.name, across, up, lead > 0)
        # Each stretch is drawn once only, or the dashes of two would fill each other's gaps.
        if (lead[~taken] < 0).any():
            look: Look = {f"{name}s": [value] for name, value in line.items()}
            lines = ax.contour(across, up, np.ma.array(lead, mask=taken), [0], **look)
            lines.set(gid=line["linestyle"], zorder=2 if fill else 3.5, label=label)
    if not adding:
        if groups.proportions is None:
            panel.key_classes(groups.styles)
        else:
            panel.key_patches([replace(s, name=f"{s.name} predicted") for s in groups.styles], 0.18)
        if points:
            scatter(panel, x, y, groups)
        x.scale(panel, ax.xaxis)
        y.scale(panel, ax.yaxis)
        panel.label(x.name, y.name, view.title)
        if len(view.axes) == 1 and not points:
            ax.set(yticks=[], ylabel="Predicted class")
    if label is not None:
        panel.key_line(label, **line)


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


def over_axes(view: View, ax: Axes | None, fill: bool) -> View:
    """The view, stretched over the axes' range if a figure is there already."""
    if ax is None or not _adds_to(ax, fill):
        return view
    limits = zip(view.axes, [ax.get_xlim(), ax.get_ylim()], strict=False)
    return replace(view, axes=[replace(variable, limits=ends) for variable, ends in limits])


def _adds_to(ax: Axes | None, fill: bool) -> bool:
    """Whether boundaries are to go over a figure that is already there."""
    return not fill and ax is not None and Panel.on(ax).ax.has_data()


def ring_misclassified(panel: Panel, view: View, wrong: Bools) -> None:
    """Ring the rows that are `wrong`, if they are few."""
    (x, y), rows = view.axes, view.groups.shown
    if (ringed := wrong[rows]).sum() <= MOST_RINGED:
        across, up = x.places(rows, 1)[ringed], y.places(rows, 2)[ringed]
        size = 3 * point_look(panel, Style("", 0), len(rows))["s"]
        look: Look = {"facecolors": "none", "edgecolors": panel.ink, "linewidths": 0.6, "zorder": 4}
        rings = panel.ax.scatter(across, up, size, label="misclassified", **look)
        panel.key(rings, "misclassified")


def plot_regions(
    ax: Axes | None, view: View, *, points: bool, fill: bool, label: str | None, legend: bool
) -> Axes:
    """The whole figure, with its caption and legend."""
    groups, notes, n_classes = view.groups, [view.note], len(view.groups.styles)
    size = (5.6, 4.6) if n_classes <= MOST_UNNAMED else (7.4, 6.2)
    panel = Panel.on(ax, size if len(view.axes) == 2 else (5.6, min(1.6 + 0.5 * n_classes, 7)))
    legend_title: str | None = groups.name
    if _adds_to(ax, fill):
        legend_title = panel.keep_legend()
    elif points:
        notes.append(groups.note)
    if fill:
        notes.append(view.rule)
    draw_regions(panel, view, points=points, fill=fill, label=label and str(label))
    return panel.finish(notes, legend_title, legend)
