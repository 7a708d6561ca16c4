"""The numeric columns of a short, wide frame as one array, so that none needs its own object."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Ints

LONG_COLUMN = 5000
"""Shorter columns are handled in bulk, since a call for each costs more than a copy of it."""
FEWEST_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Panel:
    names: tuple[Any, ...]
    """The column that each row of `cells` holds, or None for a row that is not one."""
    source: NDArray[Any] | Callable[[], NDArray[Any]]
    """The cells, or what makes them if they are ever read."""

    @cached_property
    def cells(self) -> NDArray[Any]:
        """Columns by rows."""
        return self.source() if callable(self.source) else self.source

    @cached_property
    def place(self) -> dict[Any, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def places(self, names: tuple[Any, ...]) -> Ints:
        """Each name's row in `cells`, or -1."""
        if names == self.names:
            return np.arange(len(names))
        return np.fromiter(map(self.place.get, names, repeat(-1)), np.intp, len(names))


def as_slice(positions: Ints) -> Ints | slice:
    """A slice, which takes no copy, if the positions count up in ones."""
    counts_up = len(positions) and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if counts_up else positions


def alike_columns(
    dtypes: Sequence[Any], is_number: Callable[[Any], bool], n_rows: int
) -> list[Ints]:
    """The positions of each numeric type that is worth reading in bulk, the commonest first."""
    runs: dict[Any, list[Ints]] = {}
    start = 0
    for kind, run in groupby(dtypes if n_rows < LONG_COLUMN else (), type):
        count = len(list(run))
        if is_number(dtypes[start]):
            runs.setdefault(kind, []).append(np.arange(start, start + count))
        start += count
    groups = sorted(map(np.concatenate, runs.values()), key=len, reverse=True)
    return [group for group in groups if len(group) >= FEWEST_COLUMNS]


def at(names: Sequence[str], positions: Ints) -> tuple[str, ...]:
    chosen = as_slice(positions)
    return tuple(
        names[chosen] if isinstance(chosen, slice) else [names[j] for j in chosen.tolist()]
    )


class Reader(NamedTuple):
    """How one library's frame gives up its columns."""

    names: list[str]
    bulk: Sequence[tuple[Ints, NDArray[Any]]]
    """Groups of columns, the largest first: their positions, and their cells as columns by rows."""
    singly: Callable[[list[int]], Iterable[Any]]

    def read(self) -> tuple[dict[str, Any], Panel | None]:
        """Each name's array, or else the panel that holds it; and that panel."""
        names, bulk = self.names, self.bulk
        panel = Panel(at(names, bulk[0][0]), bulk[0][1]) if bulk else None
        arrays: dict[str, Any] = dict.fromkeys(names, panel)
        if len(arrays) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise ClassipyError(
                f"The data has more than one column named {listing(repeated)}. Rename or drop "
                "the repeats."
            )
        unread = np.ones(len(names), dtype=bool)
        for positions, _ in bulk:
            unread[positions] = False
        for positions, cells in bulk[1:]:
            arrays.update(zip(at(names, positions), cells, strict=True))
        rest = np.flatnonzero(unread)
        arrays.update(zip(at(names, rest), self.singly(rest.tolist()), strict=True))
        return arrays, panel
