"""One palette for every figure, and the rule by which a class keeps its place in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from classipy.display import format_label
from classipy.rcompat.collation import collation_key

# Okabe and Ito's six, then colours mostly from Paul Tol's schemes. No palette keeps twenty colours
# apart for every reader, so the marker changes too; 23 and 12 share no factor, so no pair repeats
# before the 277th class.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#6B6B6B"),
    *("#4B3CA8", "#999933", "#EE3377", "#44AA99", "#8C510A", "#AA4499", "#117733", "#EE8866"),
    *("#9999DD", "#CCBB44", "#225566", "#CC3311", "#88BB77", "#A6A6A6", "#CC6677"),
)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<", "p", ">", "*", "d")
DASHES = ("-", "--", "-.", ":")

# Classes 1, 2, 3 look like the first three of any other kind; 0 goes well with 1.
_NUMBERED = {str(k): slot for k, slot in enumerate([4, 0, 1, 2, 3, *range(5, len(COLOURS))])}


@dataclass(frozen=True)
class Style:
    """How one class, or one of several curves, is drawn and named."""

    name: str
    slot: int

    @property
    def colour(self) -> str:
        return COLOURS[self.slot % len(COLOURS)]

    @property
    def marker(self) -> str:
        return MARKERS[self.slot % len(MARKERS)]

    @property
    def line(self) -> dict[str, Any]:
        """The keyword arguments that give a line this style."""
        return {"color": self.colour, "linestyle": self.dashes, "label": self.name}

    @property
    def dashes(self) -> str:
        """Solid while the colours alone are safe to tell apart."""
        return DASHES[self.slot // 6 % len(DASHES)]


def class_styles(labels: Iterable[object], others: Iterable[object] = ()) -> list[Style]:
    """A style for each label, which does not depend on their order.

    A small whole number owns its style. Other labels take theirs in alphabetical order, among
    the `others` too: the classes that the data has and this figure does not.

    >>> [style.slot for style in class_styles(["virginica", "setosa"], ["versicolor"])]
    [2, 0]
    """
    names = list(map(format_label, labels))
    known = {*names, *map(format_label, others)}
    if len(known) > len(COLOURS):
        known = set(names)
    slots = _NUMBERED
    if not known <= slots.keys():
        slots = {name: slot for slot, name in enumerate(sorted(known, key=collation_key))}
    return [Style(name, slots[name]) for name in names]


def series_styles(names: Sequence[str]) -> list[Style]:
    """Styles in turn, for things that are not classes."""
    return [Style(name, slot) for slot, name in enumerate(names)]
