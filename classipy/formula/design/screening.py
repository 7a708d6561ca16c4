"""Refuse columns that would fit without complaint and mean something else than was intended."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from classipy.display import format_label
from classipy.errors import ClassipyError, listing
from classipy.formula.frames.table import InputTable
from classipy.formula.language.syntax import Expression, deparse, quoted
from classipy.formula.values import Levels, is_missing

MOST_CODES = 12
"""More whole numbers than this in a text column are measurements, not codes."""

_CURRENCY = "[$\u00a3\u00a5\u20ac]"
_SIGN = "[-+\u2212]?"
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\xad\u200b\u200e\u200f\u2060\ufeff]")
_is_whole = re.compile(r"[-+]?\d+").fullmatch
_is_numeral = re.compile(
    rf"['(]?{_SIGN}{_CURRENCY}?\s?{_SIGN}[.,]?\d+(?:[.,'\u2019\s]\d+)*\.?(?:[eE][-+]?\d+)?"
    rf"\s?(?:%|{_CURRENCY})?[)-]?"
).fullmatch
_is_measure = re.compile(r"[-+]?\d+(?:[.,]\d+)?\s?[^\W\d]{1,3}").fullmatch
_is_date = re.compile(r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}(?:[ T][\d:.]+.{0,7})?").fullmatch
_is_gap = re.compile(
    r"[-?.*_/\u2013\u2014]+|#.*|n[./]?[ad]\.?|nan|null|none|nil|missing|unknown|\\n|-?inf", re.I
).fullmatch
_is_plain_number = re.compile(r"[-+]?\d*\.?\d*(?:[eE][-+]?\d+)?").fullmatch
_is_unnamed = re.compile(r"Unnamed: \d+|\s*").fullmatch


def check_text(
    variable: Expression, levels: Levels, in_column: Levels, *, response: bool = False
) -> None:
    """Refuse text that is really numbers, or that spells one label in several ways.

    `levels` are those of the rows used, and `in_column` those of all the rows.
    """
    name = deparse(variable)
    texts = [format_label(level) for level in levels]
    bare = [" ".join(text.split()) for text in texts]
    as_given = f"If they are categories as they stand, write factor({name})."
    numerals = [text for text in bare if _is_numeral(text)]
    others = [text for text in bare if not _is_numeral(text)]
    with_gaps = len(numerals) > 1 and others and all(map(_is_gap, others))
    measured = len(numerals) > MOST_CODES * (1 + 40 * response) or not all(map(_is_whole, numerals))
    if with_gaps or (measured and len(numerals) > max(len(others), 1 + response)):
        strays = others or [text for text in numerals if not _is_plain_number(text)]
        # The cause may lie in a row that was dropped, such as one of units.
        strays = strays or [k for k in in_column[-100:] if not _is_numeral(str(k).strip())]
        raise ClassipyError(
            f"{name} holds numbers as text"
            + (f", because of {listing(strays)}" if strays else f", such as {listing(bare[:3])}")
            + ". Read the file again with na_values=, decimal= or thousands=, or convert the "
            f"column with pd.to_numeric(). {as_given}"
        )
    has_many = len(bare) > MOST_CODES and not response
    for matches, what, way_out in (
        (_is_date, "dates", "Convert it with pd.to_datetime()."),
        (_is_measure, "numbers with units", "Strip the units and convert it to numbers."),
    ):
        if has_many and sum(map(bool, map(matches, bare))) > 0.9 * len(bare):
            raise ClassipyError(
                f"{name} holds {what} as text, such as {listing(bare[:2])}. {way_out} {as_given}"
            )
    spellings = defaultdict(list)
    for text, level in zip(bare, levels, strict=True):
        spellings[_essence(text)].append(level)
    for group in spellings.values():
        if len(group) > 1:
            raise ClassipyError(
                f"{name} has labels that differ only in case, spacing, encoding or a full stop: "
                f"{listing(group)}. Make them one; tolower(trimws({name})) mends case and outer "
                f"spaces. {as_given}"
            )


def _essence(text: str) -> str:
    """A label without the differences that a reader would overlook."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().removesuffix(".")


def check_not_identifier(variable: Expression, levels: Levels, n_rows: int, *, swept: bool) -> None:
    """Refuse a factor with a level for nearly every row."""
    count = len(levels)
    if count > max(n_rows / 2, 20) or (swept and count == n_rows > 4):
        name = deparse(variable)
        raise ClassipyError(
            f"{name} has {count:,} different values in {n_rows:,} rows ({listing(levels, 3)}), so "
            f"it looks like an identifier. Leave it out{f', as in y ~ . - {name}' * swept}. If "
            f"each value is a category, write factor({name})."
        )


def dot_columns(table: InputTable, taken: Iterable[str]) -> list[str]:
    """What `.` stands for: the other columns, less blank ones that a spreadsheet left behind."""
    left_out = set(taken)
    left_out.update(n for n in unnamed_columns(table.arrays) if is_missing(table.read(n)).all())
    return list(filterfalse(left_out.__contains__, table.arrays))


def unnamed_columns(names: Collection[str]) -> list[str]:
    # Comparing first spares wide data a match for each name: blanks sort before "!".
    if min(names, default="") >= "!" and "Unnamed: " not in "".join(names):
        return []
    return [name for name in names if (name < "!" or "U" < name < "V") and _is_unnamed(name)]


MOST_ROWS_READ = 10**6
LEAST_CHANCE = 1e-9
"""So small, since wide data gives tens of thousands of columns the chance."""
LEAST_CHANCE_IF_SORTED = 1e-3
YEARS = (1800, 2100)

_is_id_name = re.compile(
    r"(?:.*[ _.])?(?:id|ID|Id)|.*[a-z](?:ID|Id)|index|row[._]?names|Unnamed: \d+|\s*"
).fullmatch


def _whole_and_distinct(values: NDArray[Any]) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] > ordered[:-1]).all() and (ordered == np.round(ordered)).all())


def _may_number_rows(cells: NDArray[Any]) -> list[int]:
    """The columns, of columns by rows, that begin with no fraction and do not soon repeat."""
    first = cells[:, :1]
    whole = np.flatnonzero(~(first > np.floor(first)).any(axis=1))
    head = np.sort(cells[whole, :50], axis=1)
    return whole[~(head[:, 1:] == head[:, :-1]).any(axis=1)].tolist()


def _distinct_values(table: InputTable, name: str) -> NDArray[Any] | None:
    array = table.array(name)
    if type(array) is np.ndarray and array.dtype.kind in "fiu":
        head = array[:50].tolist()  # which rules out nearly every column of counts
        if len(set(head)) < len(head):
            return None
    column = table.read(name)
    if not isinstance(column, np.ndarray) or infer_dtype(array).startswith(("date", "time")):
        return None
    for count in (2000, MOST_ROWS_READ):
        values = column[:count][np.isfinite(column[:count])]
        if not _whole_and_distinct(values):
            return None
    return values


@dataclass(frozen=True, eq=False)
class DistinctColumns:
    """The columns that hold only whole numbers and never repeat one. It adds over partitions.

    Measurements that are whole numbers soon repeat a value. A column that never does, though its
    range is so narrow that chance would have made it, numbers the rows.
    """

    values: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, table: InputTable, names: Sequence[str]) -> "DistinctColumns":
        # Wide data has many columns, and the first value rules out nearly all that hold fractions.
        arrays, floats, found = table.arrays, np.dtype(float), {}
        if (panel := table.panel) is not None and names:
            suspects = {*table.apart, *(panel.names[j] for j in _may_number_rows(panel.cells))}
            names = [*filter(suspects.__contains__, names)]
        for name in names:
            array = arrays[name]
            plain = type(array) is np.ndarray and array.dtype is floats and array.size
            if plain and array.item(0) % 1 > 0:
                continue
            if (values := _distinct_values(table, name)) is not None:
                found[name] = values
        return cls(found)

    def __add__(self, other: "DistinctColumns") -> "DistinctColumns":
        joined = {
            name: np.concatenate([values, other.values[name]])[:MOST_ROWS_READ]
            for name, values in self.values.items()
            if name in other.values
        }
        return DistinctColumns({n: v for n, v in joined.items() if _whole_and_distinct(v)})

    def refuse_row_numbers(self, in_pca: bool) -> None:
        spelt = "pca(. {} {})" if in_pca else "y ~ . {} {}"
        for name, values in self.values.items():
            if len(values) > 4 and (_is_id_name(name) or _beyond_chance(values)):
                without, named = (spelt.format(sign, quoted(name)) for sign in "-+")
                raise ClassipyError(
                    f"The . takes in the column {name!r}, which looks like row numbers or an "
                    f"identifier. Leave it out, as in {without}, or make it the "
                    f"index. If it is a predictor, name it: {named}."
                )


def _beyond_chance(values: NDArray[Any]) -> bool:
    """Whether as many draws from the values' range would all but surely have repeated one."""
    least, greatest = values.min().item(), values.max().item()
    if YEARS[0] <= least and greatest <= YEARS[1]:
        return False
    if np.array_equal(values, np.arange(1, len(values) + 1)):  # however few the rows
        return True
    log_chance = np.log1p(-np.arange(len(values)) / float(greatest - least + 1)).sum()
    rising = values[1:] > values[:-1]
    is_sorted = rising.all() or not rising.any()
    return bool(log_chance < np.log(LEAST_CHANCE_IF_SORTED if is_sorted else LEAST_CHANCE))
