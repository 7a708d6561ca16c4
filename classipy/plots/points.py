"""Rows as points: the variables on the axes, the classes, and the choice of rows to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.palette import Style
from classipy.plots.panel import GREY, Look, Panel

if TYPE_CHECKING:
    from matplotlib.axis import Axis

MOST_POINTS = 3000
FEWEST_OF_A_CLASS = 30
LEAST_AREA = 4
# What to multiply a marker's area by, for all shapes to look equally large. The rest take 1.3.
AREAS = {"o": 1, "s": 0.85, "D": 0.75, "d": 1, "*": 2.2}


@dataclass(frozen=True, eq=False)
class Variable:
    """What an axis shows: numbers, or with `levels` a factor's codes.

    Any values beyond one for each row are not drawn, and only widen the axis.
    """

    name: str
    values: Floats
    levels: Sequence[str] | None = None
    limits: tuple[float, float] | None = None

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value."""
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    def span(self) -> tuple[float, float]:
        """The `limits`, or else the values' range with a margin."""
        if self.levels is not None:
            return -0.5, len(self.levels) - 0.5
        if self.limits is not None:
            return self.limits
        low, high = self.extent
        room = 0.05 * (high - low) or 0.5 * max(abs(low) * 1e-3, 1)
        return low - room, high + room

    def widened(self, share: float) -> Self:
        low, high = self.span()
        return replace(self, limits=(low - share * (high - low), high + share * (high - low)))

    def steps(self, count: int) -> Floats:
        """Values at which to evaluate a model: `count` numbers, or every level."""
        if self.levels is None:
            return np.linspace(*self.span(), count)
        return np.arange(len(self.levels), dtype=float)

    def places(self, rows: Ints, seed: int) -> Floats:
        """Where some rows are drawn. A factor's are spread out, so that they do not coincide."""
        if self.levels is None:
            return self.values[rows]
        return self.values[rows] + np.random.default_rng(seed).uniform(-0.28, 0.28, len(rows))

    def scale(self, panel: Panel, axis: "Axis") -> None:
        (panel.ax.set_xlim if axis is panel.ax.xaxis else panel.ax.set_ylim)(self.span())
        if self.levels is not None:
            panel.name_ticks(axis, self.levels)
        elif axis is panel.ax.xaxis and max(map(abs, self.span())) >= 1e4:
            # matplotlib leaves room for labels of about four digits.
            panel.ax.locator_params("x", nbins=max(int(panel.inches[0] / 0.65), 2))


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's class, as a position in `styles`."""

    name: str
    styles: Sequence[Style]
    codes: Ints
    kept: Ints | None = None
    """Rows that are drawn even if the others are sampled."""
    proportions: Floats | None = None
    """A grouped response's shares of successes. `codes` is then only the more common outcome."""
    trials: Floats | None = None
    """Behind each proportion. None is one each."""
    are_commonest: bool = False
    """Whether the rows hold counts by class, so that `codes` is only a row's commonest."""

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.styles))

    @cached_property
    def shown(self) -> Ints:
        """The rows to draw: all, or the same random few each time, with rare classes kept."""
        if len(self.codes) <= MOST_POINTS:
            return np.arange(len(self.codes))
        floor = min(FEWEST_OF_A_CLASS, MOST_POINTS / len(self.styles))
        chances = np.maximum(MOST_POINTS / len(self.codes), floor / np.maximum(self.counts, 1))
        if self.proportions is not None:
            chances[:] = MOST_POINTS / len(self.codes)
        draws = np.random.default_rng(0).random(len(self.codes))
        if self.kept is not None:
            draws[self.kept] = 0
        return np.flatnonzero(draws < chances[self.codes])

    @property
    def note(self) -> str:
        shown, total = len(self.shown), len(self.codes)
        notes = [f"Points: a sample of {shown:,} of the {total:,} rows."] * (shown < total)
        return " ".join(notes + ["A row is marked by its commonest class."] * self.are_commonest)

    def split(self, values: Floats) -> list[Floats]:
        """The values of each class."""
        return np.split(values[np.argsort(self.codes, kind="stable")], self.counts.cumsum()[:-1])

    @property
    def class_weights(self) -> Sequence[Floats | None]:
        """The weights of each class's rows, if they have weights and one class each."""
        if self.trials is None or self.proportions is not None:
            return [None] * len(self.styles)
        return self.split(self.trials)

    def as_variable(self) -> Variable:
        if self.proportions is not None:
            return Variable("Observed proportion", self.proportions, limits=(-0.06, 1.06))
        return Variable(self.name, self.codes.astype(float), [s.name for s in self.styles])


def point_look(panel: Panel, style: Style, count: int) -> Look:
    """Points get smaller and fainter as `count` of them crowd the panel."""
    crowding = count / max(math.prod(panel.inches), 1)
    size = float(np.clip(110 / np.sqrt(max(crowding, 1)), 8, 30))
    return {
        "s": size * AREAS.get(style.marker, 1.3),
        "color": style.colour,
        "marker": style.marker,
        "alpha": 0.9 if size > 16 else 0.6,
        "linewidths": 0.5 * (size > 16),
        "edgecolors": panel.paper,
        "label": style.name,
        "zorder": 3,
    }


def scatter(panel: Panel, x: Variable, y: Variable, groups: Groups, *, faint: bool = False) -> None:
    """Draw the rows in their classes' styles, with rare classes on top."""
    rows = groups.shown
    across, up, codes = x.places(rows, 1), y.places(rows, 2), groups.codes[rows]
    if groups.proportions is not None:
        _scatter_proportions(panel, across, up, groups)
        return
    for k in np.argsort(-groups.counts, kind="stable"):
        own = codes == k
        crowd = min(len(rows), 3 * len(groups.styles) * int(own.sum()))
        look = point_look(panel, groups.styles[k], crowd)
        look["alpha"] = 0.5 if faint else look["alpha"]
        panel.ax.scatter(across[own], up[own], **look)


def _share_colours(groups: Groups, shares: Floats) -> Floats:
    """From the colour of failures, through grey at one half, to that of successes."""
    from matplotlib.colors import to_rgba_array

    stops = to_rgba_array([groups.styles[0].colour, "#C8C8C8", groups.styles[1].colour])
    return np.transpose([np.interp(shares, [0, 0.5, 1], channel) for channel in stops.T])


def _scatter_proportions(panel: Panel, across: Floats, up: Floats, groups: Groups) -> None:
    """Points with areas in proportion to their trials, the small ones on top, and a key to them."""
    shares = groups.as_variable().values[groups.shown]
    trials = np.ones(len(shares)) if groups.trials is None else groups.trials[groups.shown]
    usual = point_look(panel, groups.styles[0], len(trials))["s"]
    per_trial = min(1.5 * usual / trials.mean(), 8 * usual / trials.max())
    areas, order = np.maximum(per_trial * trials, LEAST_AREA), np.argsort(-trials, kind="stable")
    look: Look = {"edgecolors": GREY, "linewidths": 0.4, "alpha": 0.85, "zorder": 3}
    colours = _share_colours(groups, shares[order])
    panel.ax.scatter(across[order], up[order], areas[order], colours, label="observed", **look)
    marker: Look = {"marker": "o", "linestyle": "none", "mec": GREY, "markeredgewidth": 0.4}
    for share, colour in zip((0, 50, 100), _share_colours(groups, np.arange(3) / 2), strict=True):
        panel.key_line(f"{share}% success", markersize=6, mfc=colour, **marker)
    for row in order[[-1, 0]] if np.ptp(trials) else order[:1]:
        name = f"{trials[row]:,.10g} trial{'s' * int(trials[row] != 1)}"
        panel.key_line(name, markersize=areas[row] ** 0.5, mfc="none", **marker)


def key_points(panel: Panel, groups: Groups) -> None:
    """Name the classes in the legend. Proportions have a key of their own."""
    if groups.proportions is None:
        panel.key_classes(groups.styles)
