"""The columns that expressions read, and what they learn from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from classipy.display import format_label
from classipy.errors import ClassipyError, listing, suggestion, warn
from classipy.formula.frames.columns import (
    TimeType,
    check_time_type,
    factorise,
    read_column,
    time_type,
)
from classipy.formula.frames.table import InputTable, Learnt
from classipy.formula.functions.observed import Observed
from classipy.formula.language.syntax import Expression, deparse, names_in
from classipy.formula.limits import MAX_CELLS, MAX_MAGNITUDE
from classipy.formula.values import Column, Factor, Kind, Levels, is_missing, level_key, logical
from classipy.numerics.arrays import Bools, Floats, Ints

T = TypeVar("T")

TRUTHS = {"True": True, "False": False}


@dataclass(eq=False)
class TrainingState:
    """All that evaluation took from the training data, so that new rows are treated alike."""

    factors: dict[str, tuple[Levels, Kind]] = field(default_factory=dict)
    """The columns that were not numeric."""
    times: dict[str, TimeType] = field(default_factory=dict)
    """The columns of dates or durations."""
    learnt: dict[Expression, Any] = field(default_factory=dict)
    fixed: set[Expression] = field(default_factory=set)
    """The calls that learn the same in every fold."""
    level_lists: set[Expression] = field(default_factory=set)
    """The calls that learnt only which levels exist."""
    constants: dict[str, bool] = field(default_factory=dict)
    from_rows: bool = False
    """Whether other training rows would give a row other numbers."""

    def columns_in(self, expressions: Iterable[Expression]) -> list[str]:
        """The names in some expressions, less those of constants such as `pi`."""
        names = [name for each in expressions for name in names_in(each)]
        return [name for name in dict.fromkeys(names) if not self.constants.get(name)]


class Environment:
    """Evaluation on training data. Terms learn from `training_rows`, or else from all rows."""

    replaying = False
    """Whether the rows are new ones, coded with what was learnt in training."""
    largest = MAX_MAGNITUDE
    is_resample = False
    are_counts = True
    """Whether `case_weights` counts cases, and does not only give the rows' relative weights."""
    counts: Floats | None = None
    """How often summaries and bases count each row. None is once, as in R's regressions."""

    def __init__(
        self, table: InputTable, training_rows: Any = None, *, quiet: bool = False
    ) -> None:
        self.table = table
        self.training_rows = slice(None) if training_rows is None else training_rows
        self.quiet = quiet
        self.state = TrainingState()
        self.call: Expression = ""
        """The call under evaluation."""
        self.inherited: Learnt = table.stored.fixed if table.stored else {}
        """What calls learnt from rows that the table no longer holds."""
        self.signs_from: Learnt = {}
        """What calls learnt from the whole data, if a resample's components are to point alike."""
        self._weights: Floats | None = None
        self._columns: dict[str, Column] = {}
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
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    def _read(self, name: str) -> Column:
        column = self.table.exact(name)
        if isinstance(column, Factor):
            self.state.factors[name] = column.levels, column.kind
        elif times := time_type(self.table.array(name)):
            self.state.times[name] = times
        return column

    def times_in(self, expression: Expression) -> list[TimeType]:
        times = self.state.times
        return [times[name] for name in names_in(expression) if name in times] if times else []

    def as_stored(self, values: Any) -> Any:
        """Round floats to the precision of the current call's columns, as pandas does.

        A float32 column's 0.3 is above float64's 0.3, and should compare as equal to it.
        """
        columns = [self._columns.get(name) for name in names_in(self.call)]
        types = [column.dtype for column in columns if isinstance(column, np.ndarray)]
        if types and (shared := np.result_type(*types)).kind == values.dtype.kind == "f":
            return values.astype(shared, copy=False)
        return values

    def is_constant(self, name: str) -> bool:
        """Whether a name such as `pi` or `T` is R's constant, there being no such column."""
        return self.state.constants.setdefault(name, name not in self.table.names)

    def learn(self, compute: Callable[[], T], *, from_rows: bool = True) -> T:
        """What the current call learns: computed once in training, and looked up afterwards.

        `from_rows` says whether other training rows would give another value.
        """
        if self.call not in self.state.learnt:
            known = self.call in self.inherited
            self.state.learnt[self.call] = self.inherited[self.call] if known else compute()
            self.state.from_rows |= from_rows
            if not from_rows:
                self.state.fixed.add(self.call)
        return self.state.learnt[self.call]

    def observed(self, x: Floats) -> Observed:
        """The values to learn from: those of the training rows that are not wholly empty."""
        rows, missing = self.training_rows, np.isnan(x)
        found = Observed(x[rows], None if self.counts is None else self.counts[rows])
        if missing.any():
            found = found[~self.table.empty_rows(missing)[rows]]
        return found if found.counts is None else found[found.counts > 0]

    def weigh(self, rows: Ints | None, weights: Floats | None, weight_type: str | None) -> None:
        """Say which rows the model uses, which may repeat, and give each one's weight."""
        rows = np.arange(len(self.table)) if rows is None else rows
        weights = None if weight_type == "prior" else weights
        self._weights = np.bincount(rows, weights, len(self.table)).astype(float)
        self.are_counts = weight_type != "sampling"

    def case_weights(self) -> Floats:
        """What each row stands for in the fit: 0 for one that the model does not use."""
        if self._weights is None:
            self.weigh(np.arange(len(self.table))[self.training_rows], None, None)
        assert self._weights is not None
        return self._weights

    def onto(self, factor: Factor, levels: Levels, name: Expression) -> Factor:
        """A factor on its training levels."""
        return factor.onto(levels)

    def warn(self, message: str) -> None:
        if not self.quiet:
            warn(message)

    def undefined(self, call: Expression, count: int) -> None:
        """Report that a call gave no number in some of the training rows."""
        rows = f"{count:,} of the rows"
        self.warn(f"{deparse(call)} is not a number in {rows}, which are treated as missing.")

    def check_spelling(self, column: object, wanted: object) -> None:
        """Warn of a label that no row has, which is nearly always a slip."""
        if isinstance(column, Factor) and isinstance(wanted, tuple) and not self.replaying:
            known = set(map(level_key, column.levels))
            strays = [k for k in wanted if k is not None and level_key(k) not in known]
            if strays and (hint := suggestion(strays[0], known)):
                self.warn(f"In {deparse(self.call)}, no row has {listing(strays)}.{hint}")


class Replay(Environment):
    """Evaluation on new data, whose columns are first brought to their training types."""

    replaying = True
    in_days = False
    """Whether a column of times may come as its numbers of days."""
    refuses_unseen = True
    unseen_rows: Bools | None = None
    """The rows with an unseen level that was not refused. A call such as `addNA` can hide one."""

    def __init__(
        self, table: InputTable, state: TrainingState, strict: bool = True, training: bool = False
    ) -> None:
        """`training` marks a part of the training data, whose warnings have been given."""
        super().__init__(table, quiet=training or not strict)
        self.state, self.strict = state, strict
        if not training:
            self.largest = np.inf

    def _read(self, name: str) -> Column:
        column = self.table.exact(name)
        if name in self.state.factors:
            return self._as_factor(column, name)
        if self.strict and not self.in_days:
            check_time_type(name, self.state.times.get(name), self.table.array(name))
        return self._as_numbers(column, name) if isinstance(column, Factor) else column

    def _as_numbers(self, column: Factor, name: str) -> Column:
        strays = [level for level in column.levels_in() if not isinstance(level, int | float)]
        if strays and self.strict:
            raise ClassipyError(
                f"Column {name!r} held numbers when the model was fitted, but now holds text "
                f"({listing(strays, 3)}). Convert it with pd.to_numeric()."
            )
        # Adding 0 makes 1 of True.
        numbers = [k + 0 if isinstance(k, int | float) else np.nan for k in column.levels]
        return read_column(column.spread(np.array(numbers, dtype=object), np.nan), name)

    def _as_factor(self, column: Column, name: str) -> Factor:
        levels, kind = self.state.factors[name]
        numbered = kind != "logical" and not all(isinstance(level, str) for level in levels)
        if not (isinstance(column, Factor) or numbered or is_missing(column).all()) and self.strict:
            raise ClassipyError(
                f"Column {name!r} was a factor when the model was fitted, but now holds numbers. "
                f"Give its levels: {listing(levels) or 'they were text'}."
            )
        factor = factorise(column)
        if kind == "logical":
            # Dask turns a True and False column with a gap into text.
            spelt = tuple(TRUTHS.get(level, level) for level in factor.levels)
            codes = self.onto(Factor(factor.codes, spelt, factor.kind), levels, name).codes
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
            if lost.any() and not self.refuses_unseen:
                self.unseen_rows = lost if self.unseen_rows is None else lost | self.unseen_rows
            elif lost.any():
                unseen = factor.levels_in(np.flatnonzero(lost))
                hint = suggestion(unseen[0], map(format_label, levels))
                raise ClassipyError(
                    f"{deparse(name)} has {'a level' if len(unseen) == 1 else 'levels'} that the "
                    f"model was not fitted on: {listing(unseen)}. It knows {listing(levels, 10)}."
                    f"{hint if isinstance(unseen[0], str) else ''} Recode or drop those rows, or "
                    'give them a missing result with predict(unseen="missing").'
                )
        return moved
