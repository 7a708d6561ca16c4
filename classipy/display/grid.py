"""Formatted cells with their labels, and their layout as console text."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

WIDTH = 80

_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)}
_ESCAPES |= {code: f"\\u{code:04x}" for code in (*range(128, 160), 0x2028, 0x2029)}
_ESCAPES |= {ord(c): f"\\{name}" for c, name in zip("\a\b\t\n\v\f\r", "abtnvfr", strict=True)}


@dataclass(frozen=True)
class TextColumn:
    header: str
    cells: Sequence[str]
    right: bool = True


@dataclass(frozen=True)
class Grid:
    """A table with every cell already written: what each output format starts from."""

    stubs: Sequence[TextColumn]
    """The row labels: none, one column of them, or one for each level of the index."""
    columns: Sequence[TextColumn]
    title: str | None = None
    """The name of the columns as a whole. With it, even if empty, rows sit under their name."""
    gap: int = 1
    heading: Sequence[str] = ()
    notes: Sequence[str] = ()
    footer_rows: int = 0
    """How many last rows stand under a rule. Such a table is for a paper, and stays whole."""


def visible(text: str) -> str:
    """Spell out control characters, which would break a line or steer a terminal."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def text_width(text: str) -> int:
    """The console columns that text takes: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def pad(text: str, width: int, *, right: bool = False) -> str:
    """Fill text with spaces up to a width in console columns."""
    spaces = " " * (width - text_width(text))
    return spaces + text if right else text + spaces


def _aligned(column: TextColumn) -> list[str]:
    lines = [visible(text) for text in (column.header, *column.cells)]
    width = max(map(text_width, lines))
    return [pad(line, width, right=column.right) for line in lines]


def _margin(grid: Grid) -> list[str]:
    """The left edge of the header line and of each row."""
    if not grid.stubs:
        return [""] * (len(grid.columns[0].cells) + 1 if grid.columns else 1)
    if grid.title is not None and len(grid.stubs) == 1:
        name, *labels = map(visible, (grid.stubs[0].header, *grid.stubs[0].cells))
        indent = " " * max(text_width(name) - max(map(text_width, labels), default=0), 2)
        return _aligned(TextColumn(name, [indent + label for label in labels], right=False))
    return [" ".join(parts) for parts in zip(*map(_aligned, grid.stubs), strict=True)]


def _panels(columns: Sequence[list[str]], room: int, gap: int) -> Iterator[list[list[str]]]:
    """Group columns so that each line stays short of the console's edge."""
    panel: list[list[str]] = []
    used = 0
    for column in columns:
        width = gap + text_width(column[0])
        if panel and used + width >= room:
            yield panel
            panel, used = [], 0
        panel.append(column)
        used += width
    yield panel


def wrapped(grid: Grid, room: int) -> list[Grid]:
    """Grids to set one under another, whose columns each fit in `room` characters."""
    columns = iter(grid.columns)
    panels = _panels([_aligned(column) for column in grid.columns], room, 2)
    return [replace(grid, columns=[next(columns) for _ in panel]) for panel in panels]


def matrix_text(grid: Grid) -> str:
    """Lay a grid out as R prints a matrix, wrapping its columns."""
    margin = _margin(grid)
    indent = text_width(margin[0])
    lines = list(grid.heading)
    for panel in _panels([_aligned(column) for column in grid.columns], WIDTH - indent, grid.gap):
        if grid.title is not None:
            lines.append(" " * indent + visible(grid.title))
        lines += [(" " * grid.gap).join(row) for row in zip(margin, *panel, strict=True)]
    return "\n".join([*lines, *grid.notes])


def vector_text(grid: Grid) -> str:
    """Lay a one-row grid out as R prints a named vector: equal widths, names above values."""
    names = [visible(column.header) for column in grid.columns]
    cells = [visible(column.cells[0]) for column in grid.columns]
    width = max(map(text_width, names + cells), default=0)
    per_line = max(WIDTH // max(width + grid.gap, 1), 1)
    lines = [
        "".join(pad(text, width, right=True) + " " * grid.gap for text in row[at : at + per_line])
        for at in range(0, len(names), per_line)
        for row in (names, cells)
    ]
    return "\n".join([*lines, *grid.notes])
