"""The columns that expressions read, and what they learn from them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from classipy.display import format_label
from classipy.errors import ClassipyError, listing, suggestion, warn
from classipy.formula.columns import factorise
from classipy.formula.limits import MAX_CELLS, MAX_MAGNITUDE
from classipy.formula.syntax import Expression, deparse
from classipy.formula.table import Table
from classipy.formula.values import (
    Column,
    Factor,
    Kind,
    Levels,
    is_missing,
    level_key,
    logical,
)
from classipy.numerics.arrays import Bools, Floats

T = TypeVar("T")


class Memory:
    """All that evaluation took from the training data, so that new rows are treated alike."""

    def __init__(self) -> None:
        self.factors: dict[str, tuple[Levels, Kind]] = {}
        """The columns that were not numeric."""
        self.learnt: dict[Expression, Any] = {}
        self.constants: dict[str, bool] = {}
        self.from_rows = False
        """Whether other training rows would give a row other numbers."""


class Scope:
    """Evaluation on training data. Terms learn from the `teachers` only, or else from all rows."""

    replaying = False
    largest = MAX_MAGNITUDE

    def __init__(self, table: Table, teachers: Any = None, *, quiet: bool = False) -> None:
        self.table = table
        self.teachers = slice(None) if teachers is None else teachers
        self.quiet = quiet
        self.memory = Memory()
        self.call: Expression = ""
        """The call under evaluation."""
        self._factors: dict[str, Factor] = {}
        self._computed = 0

    def reserve(self, n_columns: int) -> None:
        """Refuse, before they are computed, more columns than the limit allows."""
        self._computed += n_columns
        if self._computed * len(self.table) > MAX_CELLS and not self.replaying:
            raise ClassipyError(
                f"The formula's calls would compute {self._computed:,} columns of "
                f"{len(self.table):,} rows, and the limit is {MAX_CELLS:,} cells. Use fewer terms, "
                "or smaller bases."
            )

    def column(self, name: str) -> Column:
        if name in self._factors:
            return self._factors[name]
        column = self.table.read(name)
        if isinstance(column, Factor):
            self._factors[name] = column
            self.memory.factors[name] = column.levels, column.kind
        return column

    def is_constant(self, name: str) -> bool:
        """Whether a name such as `pi` or `T` is R's constant, there being no such column."""
        return self.memory.constants.setdefault(name, name not in self.table.arrays)

    def learn(self, compute: Callable[[], T], *, from_rows: bool = True) -> T:
        """The current call's state: computed in training, and recalled ever after."""
        if self.call not in self.memory.learnt:
            self.memory.learnt[self.call] = compute()
            self.memory.from_rows |= from_rows
        return self.memory.learnt[self.call]

    def lesson(self, x: Floats) -> Floats:
        """The values to learn from: those of the teaching rows that are not wholly empty."""
        missing = np.isnan(x)
        if not missing.any():
            return x[self.teachers]
        return x[self.teachers][~self.table.empty_rows(missing)[self.teachers]]

    def onto(self, factor: Factor, levels: Levels, name: Expression) -> Factor:
        """A factor on its training levels."""
        return factor.onto(levels)

    def warn(self, message: str) -> None:
        if not self.quiet:
            warn(message)

    def undefined(self, count: int) -> None:
        """Report that the current call gave no number in some of the teaching rows."""
        if not self.quiet:
            warn_undefined(self.call, count)


def warn_undefined(call: Expression, count: int) -> None:
    warn(f"{deparse(call)} is not a number in {count:,} of the rows, which are treated as missing.")


class Replay(Scope):
    """Evaluation on new data, whose columns are first brought to their training types."""

    replaying = True

    def __init__(
        self, table: Table, memory: Memory, *, strict: bool = True, training: bool = False
    ) -> None:
        """`training` marks a part of the training data, whose warnings have been given."""
        super().__init__(table, quiet=training or not strict)
        self.memory, self.strict = memory, strict
        if not training:
            self.largest = np.inf

    def column(self, name: str) -> Column:
        if name in self._factors:
            return self._factors[name]
        column = self.table.read(name)
        if name in self.memory.factors:
            column = self._factors[name] = self._as_factor(column, name)
        elif isinstance(column, Factor):
            return self._as_numbers(column, name)
        return column

    def _as_numbers(self, column: Factor, name: str) -> Floats:
        strays = [level for level in column.levels_in() if not isinstance(level, int | float)]
        if strays and self.strict:
            raise ClassipyError(
                f"Column {name!r} held numbers when the model was fitted, but now holds text "
                f"({listing(strays, 3)}). Convert it with pd.to_numeric()."
            )
        values = [level if isinstance(level, int | float) else np.nan for level in column.levels]
        return column.spread(np.array(values, dtype=np.float64), np.nan)

    def _as_factor(self, column: Column, name: str) -> Factor:
        levels, kind = self.memory.factors[name]
        numbered = kind != "logical" and not all(isinstance(level, str) for level in levels)
        if not (isinstance(column, Factor) or numbered or is_missing(column).all()) and self.strict:
            raise ClassipyError(
                f"Column {name!r} was a factor when the model was fitted, but now holds numbers. "
                f"Give its levels: {listing(levels)}."
            )
        factor = factorise(column)
        if kind == "logical":
            codes = self.onto(factor, levels, name).codes
            return logical(codes > 0, codes < 0)
        # Unseen levels go last, and are refused only by a term that needs to know them.
        known = set(map(level_key, levels))
        unseen = tuple(level for level in factor.levels if level_key(level) not in known)
        levels = levels + unseen if unseen else levels
        return Factor(factor.onto(levels).codes, levels, kind)

    def onto(self, factor: Factor, levels: Levels, name: Expression) -> Factor:
        moved = factor.onto(levels)
        if self.strict and moved.codes is not factor.codes:
            lost: Bools = (moved.codes < 0) & (factor.codes >= 0)
            if lost.any():
                unseen = factor.levels_in(np.flatnonzero(lost))
                hint = suggestion(unseen[0], map(format_label, levels))
                raise ClassipyError(
                    f"{deparse(name)} has {'a level' if len(unseen) == 1 else 'levels'} that the "
                    f"model was not fitted on: {listing(unseen)}. It knows {listing(levels, 10)}."
                    f"{hint if isinstance(unseen[0], str) else ''} Recode or drop those rows."
                )
        return moved
