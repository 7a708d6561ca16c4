"""The caller's data, in any of its accepted forms, as named columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, entry_point, listing, suggestion
from classipy.formula.columns import read_column
from classipy.formula.syntax import quoted
from classipy.formula.values import Column, Factor, is_missing
from classipy.numerics.arrays import Bools

_ALWAYS_COPIED_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as bare numpy and pandas arrays, which cost far less to reach than a Series."""

    arrays: dict[str, Any]
    index: pd.Index
    frame: pd.DataFrame | None = field(default=None, repr=False)
    """The frame that lends the arrays, if pandas will copy them before its owner writes."""

    def __len__(self) -> int:
        return len(self.index)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.arrays, self.index)

    def read(self, name: str) -> Column:
        if name not in self.arrays:
            raise unknown_column(name, list(self.arrays))
        return read_column(self.arrays[name], name)

    def empty_rows(self, among: Bools) -> Bools:
        """Which of some rows have nothing in any column."""
        rows = np.flatnonzero(among)
        for name, array in self.arrays.items():
            if len(rows) == 0:
                break
            if isinstance(array, Factor):
                rows = rows[array.codes[rows] < 0]
                continue
            cells = array[rows]
            blank = pd.isna(cells)
            if not blank.all() and pd.api.types.infer_dtype(cells) == "string":
                blank = is_missing(read_column(cells, name))
            rows = rows[blank]
        empty = np.zeros(len(self), dtype=bool)
        empty[rows] = True
        return empty

    def snapshot(self, copies: Mapping[str, Any], spare_bytes: int) -> "Table":
        """A table that later changes to the caller's data leave alone.

        `copies` are columns of which a private copy exists already. The others are copied, unless
        they are large and pandas' copy-on-write guards them.
        """
        rest = [name for name in self.arrays if name not in copies]
        large = 8 * len(rest) * len(self) > max(spare_bytes, _ALWAYS_COPIED_BYTES)
        if large and self.frame is not None:
            return Table({**self.arrays, **copies}, self.index, self.frame.copy(deep=False))
        fresh = {name: self.arrays[name].copy() for name in rest}
        return Table({**self.arrays, **copies, **fresh}, self.index.copy())


def unknown_column(name: str, known: Sequence[str]) -> ClassipyError:
    hint = suggestion(name, known[:5000])
    inside = [other for other in known if name in other and quoted(other) != other]
    if inside:
        hint = (
            f" Did you mean {inside[0]!r}? Rename that column, or type it as {quoted(inside[0])}."
        )
    if len(known) == 1 and any(mark in known[0] for mark in ";\t,|"):
        hint = f" Its only column is {known[0][:80]!r}: read the file again with the right sep=."
    elif not hint and known:
        hint = f" Its columns are {listing(known, 12)}."
    if sum(other.startswith("Unnamed: ") for other in known) >= max(len(known) / 2, 1):
        hint += " If the file has lines above its header, read it again with skiprows=."
    return ClassipyError(f"The data has no column {name!r}.{hint}")


def refuse_gathering(what: str | None = None) -> NoReturn:
    raise ClassipyError(
        f"{what or entry_point()} needs all the rows in one place, which a Dask frame does not "
        "give. Use a part that fits in memory, such as data.sample(frac=0.01).compute()."
    )


def refuse_lazy(values: Any, name: str) -> None:
    """Refuse a Dask collection, which pandas and numpy would gather without a word."""
    if hasattr(type(values), "__dask_graph__"):
        raise ClassipyError(
            f"{name} is a Dask {type(values).__name__}, but {entry_point()} needs all its rows in "
            "one place. Call .compute() on it, or on a part that fits in memory."
        )


def as_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    frame = as_frame(data)
    if isinstance(frame.columns, pd.MultiIndex):
        raise ClassipyError("The data's columns have several levels of names. Flatten them first.")
    names = list(map(str, np.asarray(frame.columns, dtype=object).tolist()))
    arrays = dict(zip(names, _column_arrays(frame), strict=True))
    if len(arrays) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ClassipyError(
            f"The data has more than one column named {listing(repeated)}. Rename or drop the "
            "repeats."
        )
    guarded = not pd.__version__.startswith("2.") and not isinstance(data, Mapping)
    # A view, or naming a result's index would rename the caller's.
    return Table(arrays, frame.index.view(), frame if guarded else None)


def _column_arrays(frame: pd.DataFrame) -> list[Any]:
    # pandas' public ways to a column build a Series each, which would be most of a small fit's
    # time and seconds on wide data. Its blocks have kept this shape since version 1.
    arrays: list[Any] = [None] * frame.shape[1]
    for block in frame._mgr.blocks:
        values = block.values
        for position, array in zip(
            block.mgr_locs, values if values.ndim == 2 else [values], strict=False
        ):
            arrays[position] = array
    return arrays


def as_frame(data: Any) -> pd.DataFrame:
    """Any accepted form of data as a pandas frame, which may share memory with it.

    Accepted are pandas and polars frames, Arrow tables, a dict of columns or single values,
    a Series for one row, and a list of dicts.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Table):
        arrays = {name: pd.Series(a, dtype=a.dtype, copy=True) for name, a in data.arrays.items()}
        return pd.DataFrame(arrays, index=range(len(data))).set_axis(data.index)
    if isinstance(data, pd.Series):
        label = 0 if data.name is None else data.name
        return pd.DataFrame([data.tolist()], columns=data.index, index=[label])
    if isinstance(data, Mapping):
        return _frame_of_columns(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(list(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if hasattr(data, "to_pandas") and hasattr(data, "columns") and hasattr(data, "shape"):
        return _frame_of_columnar(data)
    refuse_lazy(data, "The data")
    hint = ""
    if isinstance(data, np.ndarray | list):
        hint = " Name its columns: pd.DataFrame(data, columns=[...])."
    elif isinstance(data, str) or hasattr(data, "__fspath__"):
        hint = " Read a file with pd.read_csv(), or a bundled data set with load_dataset()."
    elif type(data).__name__ == "LazyFrame":
        hint = " Call .collect() on it first."
    raise ClassipyError(
        "The data must be a pandas or polars frame, an Arrow table or a dict of columns, "
        f"not {type(data).__name__}.{hint}"
    )


def _frame_of_columnar(data: Any) -> pd.DataFrame:
    if not type(data).__module__.startswith("polars"):
        return data.to_pandas()
    # Column by column, because polars' own to_pandas() needs pyarrow.
    return _frame_of_columns({column.name: column for column in data.get_columns()})


def as_array(values: Any, name: str) -> Any:
    """A one-dimensional input in a form that pandas takes, with its missing values and levels."""
    refuse_lazy(values, name)
    if not type(values).__module__.startswith("polars"):
        is_arrow = hasattr(values, "to_pandas") and hasattr(values, "null_count")
        return values.to_pandas().array if is_arrow else values
    if type(values.dtype).__name__ == "Enum":
        codes = values.to_physical().cast(int).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, values.dtype.categories.to_list())
    return values.to_numpy()


def _frame_of_columns(data: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: as_array(values, f"Column {name!r}") for name, values in data.items()}
    lengths = {
        name: len(c)
        for name, c in columns.items()
        if pd.api.types.is_list_like(c) and hasattr(c, "__len__")
    }
    if len(set(lengths.values())) > 1:
        shown = listing([f"{name}: {length}" for name, length in lengths.items()])
        raise ClassipyError(f"The columns differ in length ({shown}). Give each one value a row.")
    indexes = [column.index for column in columns.values() if isinstance(column, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise ClassipyError(
            "The Series in the data have different indexes. Join them into one DataFrame first."
        )
    try:
        return pd.DataFrame(columns, index=None if lengths else pd.RangeIndex(1), copy=False)
    except (ValueError, TypeError) as error:
        raise ClassipyError(f"The dict does not make a table of columns: {error}") from None
