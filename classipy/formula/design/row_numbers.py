"""Refuse row numbers and numeric identifiers that only `.` brought into a model.

Measurements that are whole numbers soon repeat a value. A column that never does, though its
range is so narrow that chance would have made it, numbers the rows.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from classipy.errors import ClassipyError
from classipy.formula.frames.table import InputTable
from classipy.formula.language.syntax import quoted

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


def _distinct_values(table: InputTable, name: str) -> NDArray[Any] | None:
    array = table.array(name)
    # The first few values rule out nearly every column, and wide data has many.
    plain = isinstance(array, np.ndarray) and array.dtype.kind in "fiu" and len(array)
    if plain and (float(array[0]) % 1 > 0 or len(set(head := array[:50].tolist())) < len(head)):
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
    """The columns that hold only whole numbers and never repeat one. It adds over partitions."""

    values: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, table: InputTable, names: Iterable[str]) -> "DistinctColumns":
        return cls({n: found for n in names if (found := _distinct_values(table, n)) is not None})

    def __add__(self, other: "DistinctColumns") -> "DistinctColumns":
        joined = {
            name: np.concatenate([values, other.values[name]])[:MOST_ROWS_READ]
            for name, values in self.values.items()
            if name in other.values
        }
        return DistinctColumns({n: v for n, v in joined.items() if _whole_and_distinct(v)})

    def refuse_row_numbers(self) -> None:
        for name, values in self.values.items():
            if len(values) > 4 and (_is_id_name(name) or _beyond_chance(values)):
                raise ClassipyError(
                    f"The . takes in the column {name!r}, which looks like row numbers or an "
                    f"identifier. Leave it out, as in y ~ . - {quoted(name)}, or make it the "
                    f"index. If it is a predictor, name it: y ~ . + {quoted(name)}."
                )


def _beyond_chance(values: NDArray[Any]) -> bool:
    """Whether as many draws from the values' range would all but surely have repeated one."""
    least, greatest = values.min().item(), values.max().item()
    if YEARS[0] <= least and greatest <= YEARS[1]:
        return False
    log_chance = np.log1p(-np.arange(len(values)) / float(greatest - least + 1)).sum()
    rising = values[1:] > values[:-1]
    is_sorted = rising.all() or not rising.any()
    return bool(log_chance < np.log(LEAST_CHANCE_IF_SORTED if is_sorted else LEAST_CHANCE))
