"""Example rows of partitioned data: enough of them to show every level of every factor."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.language.syntax import Expression, deparse
from classipy.formula.values import Factor, level_key
from classipy.numerics.arrays import Bools

MAX_LEVELS = 10_000
"""Of one factor. A row of each is gathered, so an identifier would gather the whole data set."""


@dataclass(frozen=True, eq=False)
class ExampleRows:
    """The first row to hold each level. Adding two keeps the earlier one's rows."""

    rows: pd.DataFrame
    shown_by: dict[tuple[Expression, Hashable, bool], int]
    """The position in `rows` for each variable, level, and whether the fit uses the row."""

    @classmethod
    def of_levels(
        cls, part: pd.DataFrame, factors: Mapping[Expression, Factor], used: Bools
    ) -> "ExampleRows":
        shown_by: dict[tuple[Expression, Hashable, bool], int] = {}
        for name, factor in factors.items():
            cells, firsts = np.unique(2 * factor.codes.astype(int) + used, return_index=True)
            _check_level_count(name, len(np.unique(cells[cells >= 0] // 2)))
            for cell, first in zip(cells.tolist(), firsts.tolist(), strict=True):
                if cell >= 0:
                    shown_by[name, level_key(factor.levels[cell // 2]), bool(cell % 2)] = first
        return cls(part, shown_by).trimmed()

    def trimmed(self) -> "ExampleRows":
        needed, positions = np.unique(list(self.shown_by.values()), return_inverse=True)
        shown_by = dict(zip(self.shown_by, positions.tolist(), strict=True))
        return replace(self, rows=self.rows.take(needed.astype(int)), shown_by=shown_by)

    def __add__(self, other: "ExampleRows") -> "ExampleRows":
        later = {key: len(self.rows) + position for key, position in other.shown_by.items()}
        shown_by = later | self.shown_by
        for name, count in Counter(name for name, _ in {key[:2] for key in shown_by}).items():
            _check_level_count(name, count)
        return ExampleRows(stack([self.rows, other.rows]), shown_by).trimmed()


def _check_level_count(name: Expression, count: int) -> None:
    if count > MAX_LEVELS:
        raise ClassipyError(
            f"{deparse(name)} has more than {MAX_LEVELS:,} different values, the limit for a "
            "factor or a response on Dask. Leave an identifier out, as in y ~ . - id, and "
            "convert numbers that were read as text."
        )


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of several parts, each of which may have read a column as another type."""
    frames = [frame for frame in frames if len(frame)] or [frames[0]]
    dtypes = zip(frames[0].columns, *(frame.dtypes for frame in frames), strict=True)
    shared = {
        name: _shared_dtype(name, [frame[name] for frame in frames])
        for name, first, *others in dtypes
        if any(dtype != first for dtype in others)
    }
    return pd.concat([frame.astype(shared) for frame in frames] if shared else frames)


def _shared_dtype(name: Hashable, columns: list[pd.Series]) -> object:
    """One type for a column, ignoring the parts in which it is wholly missing."""
    coded = [c.dtype for c in columns if isinstance(c.dtype, pd.CategoricalDtype)]
    coded = [dtype for dtype in coded if len(dtype.categories)]
    if not coded:
        numeric = all(isinstance(c.dtype, np.dtype) and c.dtype.kind in "fiu" for c in columns)
        return np.result_type(*(c.to_numpy() for c in columns)) if numeric else object
    if all(dtype == coded[0] for dtype in coded + [c.dtype for c in columns if c.notna().any()]):
        return coded[0]
    if any(dtype.ordered for dtype in coded):
        raise ClassipyError(
            f"The partitions give the ordered column {name!r} different categories. Give them "
            "all the same, with astype(pd.CategoricalDtype([...], ordered=True))."
        )
    # In order of appearance, the event and the baselines would depend on the partitioning.
    found = [c.dtype.categories if c.dtype == "category" else c.dropna() for c in columns]
    return pd.Categorical([label for labels in found for label in labels]).dtype
