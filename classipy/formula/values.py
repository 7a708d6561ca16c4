"""What expressions evaluate to: numbers, factors, matrices and constants."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from classipy.display import format_label
from classipy.errors import ClassipyError, listing
from classipy.formula.language.syntax import Scalar
from classipy.formula.limits import MAX_COLUMNS
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.rcompat.collation import collation_key

Levels: TypeAlias = tuple[Any, ...]
Kind: TypeAlias = Literal["text", "logical", "factor", "ordered", "polynomial"]
"""The last two have an order. Only a formula can ask for polynomial contrasts."""
RowIndex: TypeAlias = Ints | slice
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """How a factor is to be coded. Levels are named by `level_key`, as a fold may lack some."""

    kind: str = "treatment"
    how_many: int | None = None
    """The most columns to keep."""
    base: str | None = None
    scores: dict[str, float] | None = None
    numbers: dict[str, str] | None = None
    """What the columns' names call each level, if not by its label."""


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into levels, with -1 for missing. Text has the levels that it happens to hold."""

    codes: Ints
    levels: Levels
    kind: Kind = "factor"
    contrasts: Contrasts | None = None
    """Those that `C()` chose."""

    def __post_init__(self) -> None:
        # Widen the codes when the levels outgrow their integer type.
        if len(self.levels) >= 2 ** (8 * self.codes.itemsize - 1):
            object.__setattr__(self, "codes", self.codes.astype(code_type(len(self.levels))))

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("ordered", "polynomial")

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: RowIndex) -> "Factor":
        return Factor(self.codes[rows], self.levels, self.kind)

    take = __getitem__  # a table's other columns are numpy and pandas arrays, which have both

    def spread(self, by_level: Any, missing: Any) -> Any:
        """Give every row its level's entry."""
        return np.append(by_level, missing).take(self.codes)

    def recoded(self, new_codes: Sequence[int], levels: Levels) -> "Factor":
        """This factor with each level moved to a new code, or to -1."""
        if list(new_codes) == list(range(len(new_codes))):
            return Factor(self.codes, levels, self.kind, self.contrasts)
        lookup = np.array([*new_codes, -1], dtype=code_type(len(levels)))
        return Factor(lookup.take(self.codes), levels, self.kind, self.contrasts)

    def onto(self, levels: Levels) -> "Factor":
        """This factor on other levels, matched by name; rows with any other become missing."""
        if levels is self.levels:
            return self
        position = {level_key(level): code for code, level in enumerate(levels)}
        return self.recoded([position.get(level_key(level), -1) for level in self.levels], levels)

    def levels_in(self, rows: RowIndex = ALL) -> Levels:
        """The levels that some rows hold."""
        seen = np.zeros(len(self.levels) + 1, dtype=bool)
        seen[self.codes[rows]] = True
        found = seen.tolist()[:-1]
        if all(found):
            return self.levels
        held = tuple(compress(self.levels, found))
        unsorted = self.kind == "text" and len(held) <= MAX_COLUMNS < len(self.levels)
        return tuple(sorted(held, key=sort_key)) if unsorted else held


@dataclass(frozen=True, eq=False)
class MatrixVariable:
    """Several numeric columns that act as one variable."""

    columns: Floats
    """Columns by rows."""
    names: tuple[str, ...]


Constants: TypeAlias = tuple[Scalar, ...]
Column: TypeAlias = np.ndarray[Any, Any] | Factor
Variable: TypeAlias = Column | MatrixVariable
Value: TypeAlias = Variable | Constants
Option: TypeAlias = Value | None
"""An argument that may be left out."""
ValueT = TypeVar("ValueT", bound=Value)

LARGEST_EXACT = 2**53
"""float64 holds every whole number up to here."""


class ArgumentError(ClassipyError):
    """A fault in one call. The evaluator adds which call."""


def code_type(n_levels: int) -> type[np.signedinteger[Any]]:
    return np.int8 if n_levels < 128 else np.int32


def logical(truth: Bools, unknown: Bools | None = None) -> Factor:
    codes = truth.view(np.int8)
    if unknown is not None and unknown.any():
        codes = np.where(unknown, np.int8(-1), codes)
    return Factor(codes, (False, True), "logical")


def is_categorical(value: Value) -> bool:
    """Whether a value holds labels, on which arithmetic has no meaning."""
    if isinstance(value, tuple):
        return any(isinstance(item, str) for item in value)
    return isinstance(value, Factor) and value.kind != "logical"


def numbers(value: Value) -> Floats:
    """A value in float64, with TRUE as 1 and NaN for missing."""
    if isinstance(value, np.ndarray):
        return value.astype(np.float64, copy=False)
    if isinstance(value, MatrixVariable):
        raise ArgumentError("a variable with several columns cannot be used here.")
    if is_categorical(value):
        shown = listing(value.levels if isinstance(value, Factor) else value, 3)
        raise ArgumentError(
            f"numbers are needed, but this is text or a factor ({shown}). "
            "Convert the column to numbers, or use as.numeric()."
        )
    if isinstance(value, Factor):
        return value.spread([0.0, 1.0], np.nan)
    return np.array(value, dtype=np.float64)


def rounded(value: ValueT) -> ValueT:
    """A value with any exact Python integers as float64."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.astype(np.float64)  # type: ignore[return-value]
    return value


def is_missing(variable: Variable) -> Bools:
    if isinstance(variable, Factor):
        return variable.codes < 0
    if isinstance(variable, MatrixVariable):
        return np.logical_or.reduce(np.isnan(variable.columns))
    return np.isnan(rounded(variable))


def level_key(level: object) -> str:
    """What levels are matched by, so that 100000, 1e5 and "100000" are one level."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return format_label(level)


def sort_key(level: object) -> tuple[Any, ...]:
    """R's order of levels under an English locale."""
    if isinstance(level, Real):
        return (0, level)
    return (1, *collation_key(str(level)))
