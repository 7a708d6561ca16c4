"""The order in which R sorts text under an English locale: the Unicode Collation Algorithm.

`collation.npz` holds the weights of ICU 78's root collation, under the licence beside it.
`tests/reference/collation_weights.py` writes it.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np


class _Weights:
    """The weights of every assigned character, and of the sequences that are weighed as one."""

    def __init__(self) -> None:
        with (files(__package__) / "collation.npz").open("rb") as file, np.load(file) as stored:
            self.codes = stored["code_steps"].cumsum()
            sequences = stored["contractions"].tolist()
            self.edges = np.append(0, stored["sizes"].cumsum(dtype=np.int64))
            self.levels = [stored["primary_steps"].cumsum(), *stored["lower_levels"]]
        self.contractions = {text: at for at, text in enumerate(sequences, len(self.codes))}
        self.followers = {character for text in sequences for character in text[1:]}
        self.longest = max(map(len, sequences))

    def units(self, text: str) -> Iterator[str]:
        """Split text into characters, but keep the longest contractions whole."""
        start = 0
        while start < len(text):
            unit = text[start : start + self.longest]
            while len(unit) > 1 and unit not in self.contractions:
                unit = unit[:-1]
            yield unit
            start += len(unit)

    def position(self, unit: str) -> int | None:
        """A unit's place in the table. An unassigned or private character has none."""
        if len(unit) > 1:
            return self.contractions[unit]
        at = int(self.codes.searchsorted(ord(unit)))
        return at if self.codes[at] == ord(unit) else None


_table = cache(_Weights)


@cache
def _weights(unit: str) -> tuple[str, ...]:
    """A unit's weights for letter, accent and case, written as characters that sort like them."""
    table = _table()
    at = table.position(unit)
    start, stop = table.edges[-2:] if at is None else table.edges[at : at + 2]
    letter, *rest = ("".join(chr(w) for w in level[start:stop] if w) for level in table.levels)
    # The unassigned characters share the table's last entry, and sort by code point.
    return letter + unit if at is None else letter, *rest


def collation_key(text: str) -> tuple[str, ...]:
    """Symbols, digits, letters; then accents; then small first; then code points.

    >>> sorted(["f", "É", "E", "e", "10", "<5"], key=collation_key)
    ['<5', '10', 'e', 'E', 'É', 'f']
    """
    table = _table()
    units = text if table.followers.isdisjoint(text) else table.units(text)
    return *map("".join, zip(("", "", ""), *map(_weights, units), strict=True)), text
