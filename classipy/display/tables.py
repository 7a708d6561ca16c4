"""Tables and named vectors: values that print as R prints them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import documented
from classipy.display import markup, significance
from classipy.display.cells import (
    column_cells,
    count_grid,
    frame_grid,
    matrix_grid,
    ratio_grid,
    text_grid,
)
from classipy.display.grid import Grid, TextColumn, matrix_text, vector_text, visible
from classipy.display.numbers import format_label

MAX_CELLS = 10_000
MAX_COLUMNS = 500

_PANDAS_EXPORT = dict.fromkeys(("args", "options"), "Those of pandas' own method.")

CellWriter = Callable[[pd.DataFrame], Grid]


def _with_omissions(grid: Grid, **omitted: int) -> Grid:
    counts = " and ".join(f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in omitted.items() if n)
    if not counts:
        return grid
    return replace(grid, notes=[f" [ reached the print limit -- omitted {counts} ]", *grid.notes])


class Table(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that prints as R does. Whatever is computed from it is a plain DataFrame.

    A printout stops at 10,000 cells or 500 columns, and says so. Exports are always whole.

    >>> table = matrix_table(pd.DataFrame({"x": [0.5, 12.25]}, index=["a", "b"]))
    >>> table
          x
    a  0.50
    b 12.25
    >>> float(table.loc["b", "x"])
    12.25
    """

    _metadata: ClassVar[list[str]] = ["_writer", "_written_columns", "_notes"]
    _writer: CellWriter | None = None
    _written_columns: pd.Index | None = None
    _notes: tuple[str, ...] = ()

    def _grid(self, *, whole: bool = False) -> Grid:
        grid = self._cells(whole)
        gap = [""] if grid.notes and self._notes else []
        return replace(grid, notes=[*grid.notes, *gap, *self._notes])

    def _cells(self, whole: bool) -> Grid:
        writer = self._writer
        if writer is None or not self.columns.equals(self._written_columns):
            writer = frame_grid  # the user has added or renamed columns in place
        if whole:
            return writer(self)
        n_columns = min(self.shape[1], MAX_COLUMNS)
        n_rows = min(len(self), MAX_CELLS // max(n_columns, 1))
        grid = writer(self.iloc[:n_rows, :n_columns])
        return _with_omissions(grid, row=len(self) - n_rows, column=self.shape[1] - n_columns)

    def __repr__(self) -> str:
        return matrix_text(self._grid())

    def _repr_html_(self) -> str:
        return markup.to_html([self._grid()])

    def __deepcopy__(self, memo: object = None) -> "Table":
        return _table(self, self._writer, self._written_columns, self._notes)

    __copy__ = __deepcopy__

    def to_frame(self) -> pd.DataFrame:
        """The values, as a plain DataFrame."""
        return pd.DataFrame(self, copy=True)

    @documented(**_PANDAS_EXPORT)
    def round(self, *args: Any, **options: Any) -> pd.DataFrame:
        """pandas' `round`. A table with notes, such as its event, keeps them."""
        rounded = super().round(*args, **options)
        return _table(rounded, None, notes=self._notes) if self._notes else rounded

    def __round__(self, decimals: int = 0) -> pd.DataFrame:
        return self.round(decimals)  # pandas would also copy the writer, and print 0 as <2e-16

    @documented(**_PANDAS_EXPORT)
    def to_markdown(self, *args: Any, **options: Any) -> Any:
        """The printed table in Markdown. Given any argument, this is pandas' own method."""
        if args or options:
            return self.to_frame().to_markdown(*args, **options)
        return markup.to_markdown([self._grid(whole=True)])

    @documented(**_PANDAS_EXPORT)
    def to_latex(self, *args: Any, **options: Any) -> Any:
        """The printed table in LaTeX. Given any argument, this is pandas' own method."""
        if args or options:
            return self.to_frame().to_latex(*args, **options)
        return markup.to_latex([self._grid(whole=True)])


def _table(
    frame: pd.DataFrame,
    writer: CellWriter | None,
    columns: pd.Index | None = None,
    notes: Sequence[str] = (),
) -> Table:
    table = Table(frame, copy=True)
    object.__setattr__(table, "_writer", writer)
    object.__setattr__(table, "_written_columns", frame.columns if columns is None else columns)
    object.__setattr__(table, "_notes", tuple(notes))
    return table


def with_notes(table: Table, notes: Sequence[str]) -> Table:
    """A copy that prints these lines under itself, in every format, in place of any it had."""
    return _table(table, table._writer, table._written_columns, list(map(visible, notes)))  # noqa: SLF001


def matrix_table(
    frame: pd.DataFrame, digits: int = 7, *, gap: int = 1, zero: str | None = None, na: str = "NA"
) -> Table:
    """Print as R's numeric matrix, each column in its own format, under the axes' names."""
    return _table(frame, partial(matrix_grid, digits=digits, gap=gap, zero=zero, na=na))


def ratio_table(frame: pd.DataFrame) -> Table:
    """Print ratios, such as odds ratios and their intervals, as plain decimals."""
    return _table(frame, ratio_grid)


def count_table(frame: pd.DataFrame, digits: int = 7) -> Table:
    """Print as R's `table()`: like a matrix, but with one format for all the cells."""
    return _table(frame, partial(count_grid, digits=digits))


def frame_table(
    frame: pd.DataFrame, digits: int = 7, *, row_names: bool = True, ratios: Sequence[str] = ()
) -> Table:
    """Print as R's data frame. The columns may be of any types; `ratios` are plain decimals."""
    return _table(
        frame, partial(frame_grid, digits=digits, row_names=row_names, ratios=tuple(ratios))
    )


def text_table(
    frame: pd.DataFrame,
    cells: ArrayLike,
    *,
    right: bool | Sequence[bool] = True,
    heading: Sequence[str] = (),
    row_names: bool = True,
) -> Table:
    """Print ready-made strings, given row by row, in place of the frame's values."""
    written = np.array(cells, dtype=object).reshape(frame.shape)
    writer = partial(
        text_grid,
        values=frame.copy(),
        cells=written,
        right=right,
        heading=heading,
        row_names=row_names,
    )
    return _table(frame, writer)


def coefficient_table(frame: pd.DataFrame, digits: int = 4, *, legend: bool = True) -> Table:
    """Print estimates, standard errors, a test statistic and its p-value as `printCoefmat`."""
    return _table(frame, partial(significance.coefficient_grid, digits=digits, legend=legend))


def anova_table(frame: pd.DataFrame, heading: Sequence[str], digits: int = 5) -> Table:
    """Print as R's analysis of deviance. Each string of the heading is one or more lines."""
    return _table(frame, partial(significance.anova_grid, heading=tuple(heading), digits=digits))


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """A Series that prints as R's named vector. `named_vector` makes one."""

    series: pd.Series
    digits: int
    gap: int
    cells: Sequence[str] | None

    def _grid(self, *, whole: bool = False) -> Grid:
        shown = self.series if whole else self.series.iloc[:MAX_COLUMNS]
        cells = column_cells(shown, self.digits) if self.cells is None else self.cells
        columns = [TextColumn(format_label(name), [cells[i]]) for i, name in enumerate(shown.index)]
        grid = Grid((), columns, gap=self.gap, notes=() if columns else ("named numeric(0)",))
        return _with_omissions(grid, value=len(self.series) - len(shown))

    def __repr__(self) -> str:
        return vector_text(self._grid())

    def _repr_html_(self) -> str:
        return markup.to_html([self._grid()])

    def to_frame(self) -> pd.DataFrame:
        """The values, as a DataFrame of one column."""
        return self.series.to_frame().copy()


def named_vector(
    series: pd.Series, digits: int = 7, *, gap: int = 1, cells: Sequence[str] | None = None
) -> Vector:
    """Print a Series as R's named vector, from its values or from ready-made `cells`.

    >>> named_vector(pd.Series({"No": 0.25, "Yes": 0.75}))
      No  Yes
    0.25 0.75
    """
    return Vector(series, digits, gap, None if cells is None else tuple(cells))


def grid_of(block: Table | Vector, *, whole: bool) -> Grid:
    """A block's written cells: all of them, or as many as a printout shows."""
    return block._grid(whole=whole)  # noqa: SLF001  (a public name would hide a column of that name)
