"""Axes with what every figure needs: literal text, a caption, and a legend beside the data."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from classipy.arguments import Axes
from classipy.errors import ClassipyError
from classipy.plots.palette import Style

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Look = dict[str, Any]
"""Keyword arguments that style an artist."""
Entries = list[tuple[Any, str]]
"""A legend's handles, with their names."""

LITERAL: Look = {"parse_math": False, "usetex": False}
"""Keeps matplotlib from reading `$` and backslashes in a user's names as mathematics."""
CAPTION: Look = {"fontsize": "small", "alpha": 0.75, **LITERAL}
GREY = "#8A8A8A"
MOST_LEGEND_ENTRIES = 60

# Rough sizes of small text, in inches, for choices that are made before anything is rendered.
_CHARACTER = 0.075
_LINE = 0.2


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """Long text on a few lines. If it is longer still, its middle goes: ends tell names apart."""
    if len(text) <= width:
        return text
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        head = parts[0][: width // 2] if lines == 1 else ""
        parts[lines - 1 :] = [f"{head}…{text[len(head) + 1 - width :]}"]
    return "\n".join(parts)


def _caption(notes: Sequence[str], inches: float) -> str:
    """Notes in as few lines as will do, broken between notes where they can be."""
    width, lines = max(int(inches / _CHARACTER * 1.2), 24), [""]
    for note in filter(None, notes):
        if lines[-1] and len(lines[-1]) + len(note) >= width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {note}".strip()
    return "\n".join(wrapped(line, width, 6) for line in lines)


def _new_figure(size: tuple[float, float]) -> "Figure":
    import matplotlib.pyplot as plt
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    figure = plt.figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07))
    # A transparent margin would leave dark text on a dark notebook.
    figure.patch.set_alpha(1)
    return figure


def _handle(**look: Any) -> "Line2D":
    """A line or a marker that is drawn only in a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], **look)


@dataclass
class Panel:
    """One set of axes, and the entries that its legend will have."""

    ax: Axes
    figure: "Figure | None"
    """The figure if it was made here, and so may be resized."""
    entries: Entries = field(default_factory=list)

    @classmethod
    def on(cls, ax: Axes | None, size: tuple[float, float] = (5.6, 4.4)) -> Self:
        """Use the caller's axes, or make a figure whose size does not count the legend."""
        if ax is not None:
            return cls(ax, None)
        figure = _new_figure(size)
        return cls(figure.add_subplot(), figure)

    def __post_init__(self) -> None:
        import matplotlib.axes

        if not isinstance(self.ax, matplotlib.axes.Axes):
            raise ClassipyError(
                f"ax must be one matplotlib Axes, not {type(self.ax).__name__}. Get one from "
                "fig, ax = plt.subplots()."
            )
        self.ax.spines[["top", "right"]].set_visible(False)
        self.ax.spines[["left", "bottom"]].set_color(GREY)
        self.ax.tick_params(color=GREY, labelsize="small")
        self.ax.set_axisbelow(True)

    @property
    def ink(self) -> Any:
        """The colour of text, which the user's matplotlib style may have made light."""
        return self.ax.title.get_color()

    @property
    def paper(self) -> Any:
        return self.ax.get_facecolor()

    @property
    def inches(self) -> tuple[float, float]:
        box, dpi = self.ax.bbox, self.ax.figure.dpi
        return box.width / dpi, box.height / dpi

    def grid(self, axis: Any = "both") -> None:
        self.ax.grid(True, axis=axis, color=GREY, alpha=0.18, linewidth=0.7)

    def rule(self, *, x: float | None = None, y: float | None = None, **style: Any) -> "Line2D":
        """A quiet reference line across the axes."""
        style = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1.5, **style}
        return self.ax.axhline(y or 0, **style) if x is None else self.ax.axvline(x, **style)

    def key(self, handle: Any, name: str) -> None:
        self.entries.append((handle, name))

    def key_line(self, name: str, **look: Any) -> None:
        self.key(_handle(**look), name)

    def key_classes(self, styles: Sequence[Style], *, lines: bool = False) -> None:
        for style in styles:
            dashes = style.dashes if lines else "none"
            self.key_line(style.name, color=style.colour, marker=style.marker, linestyle=dashes)

    def key_patches(self, styles: Sequence[Style], alpha: float) -> None:
        from matplotlib.patches import Patch

        for style in styles:
            look = {"edgecolor": style.colour, "linestyle": style.dashes}
            self.key(Patch(facecolor=(style.colour, alpha), **look), style.name)  # type: ignore[arg-type]

    def keep_legend(self) -> str | None:
        """Start from the entries of the axes' legend, and return its title."""
        if (legend := self.ax.get_legend()) is None:
            return None
        names = [text.get_text() for text in legend.get_texts()]
        self.entries = list(zip(legend.legend_handles, names, strict=True))
        return legend.get_title().get_text()

    def name_ticks(self, axis: "Axis", names: Sequence[str]) -> None:
        """Name the positions 0, 1, ... on an axis, or as many of them as there is room for."""
        across = axis is self.ax.xaxis
        length = self.inches[0 if across else 1]
        step = math.ceil(len(names) / max(length / 0.14, 1))
        places = range(0, len(names), max(step, 1))
        room = length / len(places)
        fits = int(room / _CHARACTER) - 1
        longest_word = max((len(word) for name in names for word in name.split()), default=0)
        style: Look = {}
        if not across:
            width, lines = 28, min(max(int(room / _LINE), 1), 3)
        elif longest_word <= fits and max(map(len, names)) <= 2.5 * fits:
            width, lines = fits, 4
        else:
            width, lines = 24, 1
            style = {"rotation": 45, "ha": "right", "va": "top", "rotation_mode": "anchor"}
        labels = [wrapped(names[i], width, lines) for i in places]
        axis.set_ticks(places, labels, **LITERAL, **style)

    def label(self, x: str, y: str, title: str = "") -> None:
        across, up = (max(int(length / _CHARACTER / 1.1), 10) for length in self.inches)
        self.ax.set_xlabel(wrapped(x, across, 2), **LITERAL)
        self.ax.set_ylabel(wrapped(y, up, 2), **LITERAL)
        if title:
            self.ax.set_title(wrapped(title, int(across / 1.1), 2), fontsize=11, **LITERAL)

    def finish(
        self, notes: Sequence[str] = (), legend_title: str | None = None, legend: bool = True
    ) -> Axes:
        """Add the legend and the caption, and make room for both."""
        ax, right, below = self.ax, 0.0, 0.0
        if legend and self.entries:
            place: Look = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
            right = _add_legend(ax, self.entries, legend_title, self.inches[1], place) + 0.1
        for earlier in [text for text in ax.texts if text.get_gid() == "caption"]:
            said = earlier.get_text().replace("\n", " ")
            notes = [said, *(note for note in notes if note not in said)]
            earlier.remove()
        if text := _caption(notes, self.inches[0] - (right if self.figure is None else 0)):
            below = 0.15 * (text.count("\n") + 1) + 0.05
            place = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
            style: Look = {"ha": "center", "va": "top", "annotation_clip": False, **CAPTION}
            ax.annotate(text, (0.5, 0), (0, -5), gid="caption", **place, **style)
        self._make_room(right, below)
        return ax

    def _make_room(self, right: float, below: float) -> None:
        ax, figure, cell = self.ax, self.ax.figure, self.ax.get_subplotspec()
        if self.figure is not None:
            self.figure.set_size_inches(self.figure.get_size_inches() + np.array([right, below]))
        elif (right or below) and cell is not None and figure.figure.get_layout_engine() is None:
            # Nothing will lay this figure out, so take the room from the axes as a colour bar does.
            left, bottom, width, height = cell.get_position(figure).bounds  # type: ignore[arg-type]
            right = min(right * figure.dpi / figure.bbox.width, 0.6 * width)
            below = min((below and below + 0.08) * figure.dpi / figure.bbox.height, 0.4 * height)
            ax.set_position((left, bottom + below, width - right, height - below))
            ax.set_in_layout(True)


def _add_legend(
    owner: "Axes | Figure", entries: Entries, title: str | None, height: float, place: Look
) -> float:
    """Returns its width in inches."""
    if (extra := len(entries) - MOST_LEGEND_ENTRIES) > 0:
        more = (_handle(linestyle="none"), f"and {extra + 1:,} more")
        entries = [*entries[: MOST_LEGEND_ENTRIES - 1], more]
    names = [wrapped(name, 26, 3 if len(entries) <= 6 else 1) for _, name in entries]
    lines = sum(name.count("\n") + 1 for name in names)
    columns = min(math.ceil(lines / max(height / _LINE - 1, 4)), 4)
    look: Look = {"frameon": False, "alignment": "left", "handletextpad": 0.5, "columnspacing": 1}
    look |= {"fontsize": "small", "title_fontsize": "small"}
    # matplotlib before 3.10 drops a label that starts with "_", so the names go in afterwards.
    handles, blanks = [handle for handle, _ in entries], ["-"] * len(entries)
    heading = title and wrapped(title, 26)
    legend = owner.legend(handles, blanks, title=heading, ncols=columns, **look, **place)
    legend.get_title().set(fontweight="bold", **LITERAL)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
    return legend.get_window_extent().width / legend.figure.dpi


@dataclass
class Panels:
    """Several panels with one legend between them."""

    panels: list[Panel]
    axes: NDArray[Any]
    figure: "Figure | None"

    @classmethod
    def on(cls, ax: Any, count: int, columns: int, size: tuple[float, float]) -> Self:
        """Use `count` of the caller's axes, or make a grid with panels of `size`."""
        figure, rows = None, math.ceil(count / columns)
        if ax is None:
            figure = _new_figure((size[0] * columns, size[1] * rows))
            ax = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        axes = np.array(ax, dtype=object).ravel()
        if len(axes) < count:
            raise ClassipyError(
                f"This figure has {count} panels, but ax holds {len(axes)}. Pass an array of axes "
                f"from plt.subplots({rows}, {columns}), or leave ax out."
            )
        return cls([Panel(each, figure) for each in axes[:count]], axes[:count], figure)

    def finish(
        self, notes: Sequence[str] = (), legend_title: str | None = None, legend: bool = True
    ) -> NDArray[Any]:
        by_name = {name: handle for panel in self.panels for handle, name in panel.entries}
        entries, figure = [(handle, name) for name, handle in by_name.items()], self.figure
        if figure is None or len(self.panels) == 1:
            self.panels[-1].entries = entries
            self.panels[-1].finish(notes, legend_title, legend)
            return self.axes
        width, height = figure.get_size_inches()
        if legend and entries:
            place = {"loc": "outside right upper"}
            width += _add_legend(figure, entries, legend_title, height - 0.4, place)
        if text := _caption(notes, width - 0.5):
            figure.supxlabel(text, **CAPTION)
        figure.set_size_inches(width, height + 0.2 * bool(text))
        return self.axes
