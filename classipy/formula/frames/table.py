"""The caller's data, in any of its accepted forms, as named columns."""

from collections.abc import Collection, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from itertools import compress, repeat
from operator import countOf, is_not
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.errors import ClassipyError, entry_point, listing, suggestion
from classipy.formula.frames.columnar import columnar_frame, columnar_series
from classipy.formula.frames.columns import is_text_array, read_column
from classipy.formula.frames.panel import (
    FEWEST_COLUMNS,
    LONG_COLUMN,
    Panel,
    Reader,
    alike_columns,
    as_slice,
)
from classipy.formula.language.syntax import Expression, quoted
from classipy.formula.values import LARGEST_EXACT, Column, Factor, is_missing, rounded
from classipy.numerics.arrays import Bools, Floats, Ints, stack_columns

Learnt: TypeAlias = Mapping[Expression, Any]
"""What each call learnt from the training rows, such as the centre and scale of `scale(x)`."""

GIVE_DATA = (
    "A pickled fit holds only the rows and columns that its model used. Give it the data again, "
    "with update(data=...)."
)


@dataclass(frozen=True, eq=False)
class Stored:
    """What a table that was cut down for a pickle knows of the rows and columns left out."""

    all_rows: bool
    """Whether they are all the rows of the original data."""
    n_dropped: int
    incomplete: frozenset[str]
    """The columns that had a missing value in a row that was left out."""
    absent: set[str]
    """The columns left out that a formula may name, as `id` in `y ~ . - id`."""
    response: Learnt
    """What the response's calls learnt from the original data."""
    terms: Learnt
    """What the terms' calls learnt from it."""
    fixed: Learnt
    """The part of `terms` that is the same in every fold."""
    n_sampled: tuple[int, ...]
    """As in `ModelData`."""


@dataclass(frozen=True, eq=False)
class InputTable:
    """Columns as bare numpy and pandas arrays, which cost far less to reach than a Series."""

    arrays: dict[str, Any]
    index: pd.Index
    stored: Stored | None = None
    """Present if the table came out of a pickle."""
    panel: Panel | None = None
    """In `arrays`, it stands for each of the columns that it holds."""

    def __len__(self) -> int:
        return len(self.index)

    @property
    def names(self) -> Collection[str]:
        """The names that a formula may hold."""
        absent = () if self.stored is None else self.stored.absent
        return self.arrays | dict.fromkeys(absent) if absent else self.arrays

    def no_column(self, name: str) -> ClassipyError:
        """The refusal of an unknown column, with the likeliest cause."""
        known = list(self.arrays)
        hint = suggestion(name, known[:5000])
        if inside := [other for other in known if name in other and quoted(other) != other]:
            typed = quoted(inside[0])
            hint = f" Did you mean {inside[0]!r}? Rename that column, or type it as {typed}."
        if len(known) == 1 and any(mark in known[0] for mark in ";\t,|"):
            only = known[0][:80]
            hint = f" Its only column is {only!r}: read the file again with the right sep=."
        elif not hint and known:
            hint = f" Its columns are {listing(known, 12)}."
        if sum(other.startswith("Unnamed: ") for other in known) >= max(len(known) / 2, 1):
            hint += " If the file has lines above its header, read it again with skiprows=."
        advice = f" {GIVE_DATA}" if self.stored else ""
        return ClassipyError(f"The data has no column {name!r}.{hint}{advice}")

    def array(self, name: str) -> Any:
        if name not in self.arrays:
            raise self.no_column(name)
        if type(array := self.arrays[name]) is Panel:
            return array.cells[array.place[name]]
        if callable(array):  # an `Unread`, or the two parts of a `snapshot`
            array = self.arrays[name] = array()
        return array

    @cached_property
    def apart(self) -> list[str]:
        """The columns that are not in the panel."""
        if self.panel is None:
            return list(self.arrays)
        return list(compress(self.arrays, map(is_not, self.arrays.values(), repeat(self.panel))))

    def exact(self, name: str) -> Column:
        """A column, in which whole numbers that float64 would round may be Python's integers."""
        return read_column(self.array(name), name)

    def read(self, name: str) -> Column:
        return rounded(self.exact(name))

    def empty_rows(self, among: Bools) -> Bools:
        """Which of some rows have nothing in any column."""
        rows = np.flatnonzero(among)
        for name in self.arrays:
            if len(rows) == 0:
                break
            array = self.array(name)
            if isinstance(array, np.ndarray):
                array = array[rows]
                is_text = pd.api.types.infer_dtype(array) == "string"
                rows = rows[is_missing(read_column(array, name)) if is_text else pd.isna(array)]
            elif isinstance(array, Factor) or is_text_array(array):
                rows = rows[is_missing(self.read(name))[rows]]
            else:
                rows = rows[np.asarray(array.isna())[rows]]
        empty = np.zeros(len(self), dtype=bool)
        empty[rows] = True
        return empty

    def snapshot(
        self, x: Floats, held: tuple[Any, ...], rows: Ints | None, more: Mapping[Any, Floats]
    ) -> "InputTable":
        """A table that no later write to the caller's data can change.

        `x` is a private matrix on `rows`, as columns by rows. `held` names those of its columns
        that are the table's own, and `more` has others like them. Only their other rows are copied
        here, and the two parts are joined if they are ever read. pandas' copy-on-write is no
        guard, since a write through numpy goes round it.
        """
        rest = np.arange(0) if rows is None else np.delete(np.arange(len(self)), rows)

        def whole(used: Floats, unused: Floats) -> Any:
            return used if rows is None else partial(_joined, rows, used, rest, unused)

        arrays: dict[str, Any] = {}
        places = np.full(len(held), -1)
        if (panel := self.panel) is not None:
            places = panel.places(held)
            shared = np.flatnonzero(places >= 0)
            if panel.cells.dtype != x.dtype or 2 * len(shared) < len(panel.names):
                panel = Panel(panel.names, panel.cells.copy())
                arrays = dict.fromkeys(self.arrays, panel)
            else:
                unused = np.zeros((len(x), len(rest)))
                unused[shared] = panel.cells[:, rest][places[shared]]
                names = held if len(shared) == len(held) else _only(held, places >= 0)
                old, panel = panel, Panel(names, whole(x, unused))
                arrays = dict.fromkeys(self.arrays, panel)
                for j in np.delete(np.arange(len(old.names)), places[shared]).tolist():
                    arrays[old.names[j]] = old.cells[j].copy()
        private = {**more, **{held[j]: x[j] for j in np.flatnonzero(places < 0).tolist()}}
        long_numbers: dict[Any, list[str]] = {}
        for name in self.apart:
            array = arrays[name] = self.arrays[name]
            if name in private and getattr(array, "dtype", None) is x.dtype:
                arrays[name] = whole(private[name], array[rest])
            elif (
                type(array) is np.ndarray and array.dtype.kind in "fi" and len(self) >= LONG_COLUMN
            ):
                long_numbers.setdefault(array.dtype, []).append(name)
            else:
                arrays[name] = _copy(array)
        for dtype, alike in long_numbers.items():
            copies = stack_columns([arrays[name] for name in alike], len(self), dtype)
            arrays.update(zip(alike, copies, strict=True))
        return InputTable(arrays, self.index.copy(deep=True), panel=panel)


def _only(names: tuple[Any, ...], wanted: Bools) -> tuple[Any, ...]:
    return tuple(
        [name if keep else None for name, keep in zip(names, wanted.tolist(), strict=True)]
    )


def _joined(rows: Ints, used: Floats, rest: Ints, unused: Floats) -> Floats:
    whole = np.empty((*used.shape[:-1], len(rest) + len(np.unique(rows))))
    whole[..., rows], whole[..., rest] = used, unused
    return whole


def _copy(array: Any) -> Any:
    if isinstance(array, pd.arrays.ArrowExtensionArray) and array.dtype.kind in "fiumM":
        # Its copy() shares the buffers, and those of numbers may be a numpy array's.
        return array.take(np.arange(len(array)))
    return array.copy()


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


def as_table(data: Any, wanted: Collection[str] = ()) -> InputTable:
    """Any accepted form of data. A Series is a column if it is named after one that is `wanted`."""
    if isinstance(data, InputTable):
        return data
    if isinstance(data, pd.Series):
        # A row, such as frame.iloc[0], has the columns' names as its labels.
        if str(data.name) in wanted and not set(map(str, data.index)).issuperset(wanted):
            data = data.to_frame()
    elif not isinstance(data, pd.DataFrame):
        if hasattr(data, "name") and columnar_series(data) is not None:
            data = {data.name: data}
        elif (columnar := columnar_frame(data)) is not None:
            return _table(*columnar)
    frame = as_frame(data)
    if isinstance(frame.columns, pd.MultiIndex):
        raise ClassipyError("The data's columns have several levels of names. Flatten them first.")
    names = np.asarray(frame.columns, dtype=object).tolist()
    if countOf(map(type, names), str) < len(names):
        names = list(map(str, names))
    reader = Reader(names, list(_pandas_bulk(frame)), partial(_pandas_columns, frame))
    # A view, or naming a result's index would rename the caller's.
    return _table(reader, frame.index.view())


def _table(reader: Reader, index: pd.Index) -> InputTable:
    arrays, panel = reader.read()
    return InputTable(arrays, index, panel=panel)


def _is_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _pandas_bulk(frame: pd.DataFrame) -> Iterator[tuple[Ints, NDArray[Any]]]:
    """A short wide frame is read a type at a time, since a Series for each column is slow."""
    dtypes = frame.dtypes.tolist() if frame.shape[1] >= FEWEST_COLUMNS else []
    for alike in alike_columns(dtypes, _is_number, len(frame)):
        chosen = as_slice(alike)
        if _stored_together(frame, alike):
            yield alike, frame.iloc[:, chosen].to_numpy().T
        elif 3 * len(alike) > len(dtypes):
            # These columns are stored apart, as by read_csv. pandas is slow to take some of
            # them, and quick to give all as one array, if all are numbers.
            others = np.delete(np.arange(len(dtypes)), alike).tolist()
            labelled, numeric = [j for j in others if not _is_number(dtypes[j])], frame
            if len(labelled) > 20:
                continue
            if labelled:
                numeric = frame.copy(deep=False)
                for j in labelled:
                    numeric.isetitem(j, np.zeros(len(frame)))
            with np.errstate(invalid="ignore", over="ignore"):  # the other columns may not fit
                cells = numeric.to_numpy(dtype=dtypes[alike[0]]).T
            yield alike, cells[chosen]


def _pandas_columns(frame: pd.DataFrame, positions: list[int]) -> list[Any]:
    if 3 * len(positions) < frame.shape[1]:
        return [bare_array(frame.iloc[:, j]) for j in positions]
    columns = [column for _, column in frame.items()]  # a third of the time for each
    return [bare_array(columns[j]) for j in positions]


def _stored_together(frame: pd.DataFrame, columns: Ints) -> bool:
    """Judged by the middle two. A wrong guess costs only time."""
    middle = columns[len(columns) // 2 :][:2].tolist()
    bases = [frame.iloc[:, j].to_numpy().base for j in middle]
    return bases[0] is bases[-1]


def bare_array(series: pd.Series) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def as_frame(data: Any) -> pd.DataFrame:
    """Any accepted form of data as a pandas frame, which may share memory with it.

    Accepted are pandas and polars frames, Arrow tables, a dict of columns or single values,
    a Series for one row, and a list of dicts.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        label = 0 if data.name is None else data.name
        return pd.DataFrame([list(data.array)], columns=data.index, index=[label])
    if isinstance(data, Mapping):
        return _frame_of_columns(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _frame_of_columns({name: [row.get(name) for row in data] for name in names})
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if (columnar := columnar_frame(data)) is not None:
        table = _table(*columnar)
        columns = {name: _for_pandas(table.array(name)) for name in table.arrays}
        return pd.DataFrame(columns, table.index)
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


def _for_pandas(array: Any) -> Any:
    """Arrow's text and dictionaries in pandas' own types."""
    if not isinstance(array, pd.arrays.ArrowExtensionArray):
        return array
    return array.__arrow_array__().to_pandas().array


def as_array(values: Any, name: str) -> Any:
    """A one-dimensional input in a form that pandas takes, with its missing values and levels."""
    refuse_lazy(values, name)
    if isinstance(values, list | tuple):
        # Beside a missing value, pandas would round large integers to floats.
        large = any(isinstance(v, int | np.integer) and abs(int(v)) > LARGEST_EXACT for v in values)
        return np.fromiter(values, dtype=object) if large else values
    column = None if isinstance(values, pd.Series) else columnar_series(values)
    return values if column is None else _for_pandas(column())


def _frame_of_columns(data: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: as_array(values, f"Column {name!r}") for name, values in data.items()}
    sized = {name: c for name, c in columns.items() if isinstance(c, Sized)}
    lengths = {name: len(c) for name, c in sized.items() if pd.api.types.is_list_like(c)}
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
