"""Printouts made of lines, tables and vectors, in every output format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from classipy.display import markup
from classipy.display.numbers import format_label
from classipy.display.row_labels import without_spare_labels
from classipy.display.tables import Table, Vector, grid_of
from classipy.errors import ClassipyError
from classipy.habits.members import Advising, NotAList

Block: TypeAlias = str | Table | Vector
"""A string is printed verbatim, so "" is a blank line."""


class Printable(Advising, ABC):
    """A result that lists its blocks, and so prints as text, HTML, Markdown and LaTeX."""

    @abstractmethod
    def _blocks(self) -> Sequence[Block]: ...

    def _markup_parts(self, *, whole: bool) -> list[markup.Part]:
        return [b if isinstance(b, str) else grid_of(b, whole=whole) for b in self._blocks()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: without_spare_labels(value) for name, value in vars(self).items()}

    def __repr__(self) -> str:
        return "\n".join(map(str, self._blocks()))

    def _repr_html_(self) -> str:
        return markup.to_html(self._markup_parts(whole=False))

    def to_frame(self) -> pd.DataFrame:
        """The first table of the printout, as a plain DataFrame."""
        blocks = self._blocks()
        for kind in (Table, Vector):
            for block in blocks:
                if isinstance(block, kind):
                    return block.to_frame()
        raise ClassipyError(f"This {type(self).__name__} has no table. Use str() for its text.")

    def to_markdown(self) -> str:
        """The whole printout in Markdown."""
        return markup.to_markdown(self._markup_parts(whole=True))

    def to_latex(self) -> str:
        """The whole printout in LaTeX, which needs no extra package."""
        return markup.to_latex(self._markup_parts(whole=True))


@dataclass(frozen=True, eq=False, repr=False)
class Report(Printable, NotAList):
    """A printout with nothing behind it but its blocks.

    >>> Report(["Call:", "lda(y ~ x)"])
    Call:
    lda(y ~ x)
    """

    blocks: Sequence[Block]

    def _blocks(self) -> Sequence[Block]:
        return self.blocks


class Tables(Printable, dict[Any, Table]):
    """A dict of tables that prints as R prints a list of them.

    >>> import classipy as cp
    >>> cp.qda("default ~ I(balance / 100)", cp.load_dataset("default")).covariance
    $No
                   I(balance/100)
    I(balance/100)       20.83706
    <BLANKLINE>
    $Yes
                   I(balance/100)
    I(balance/100)        11.6463
    """

    def _blocks(self) -> Sequence[Block]:
        titled = [("", f"${format_label(name)}", table) for name, table in self.items()]
        return [block for blocks in titled for block in blocks][1:]

    def to_frame(self) -> pd.DataFrame:
        """The tables one under another, with their names as the outer index."""
        return pd.concat({name: table.to_frame() for name, table in self.items()})
