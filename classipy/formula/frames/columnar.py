"""polars and Arrow data, read through narwhals a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from classipy.formula.frames.panel import FEWEST_COLUMNS, LONG_COLUMN, Reader, alike_columns
from classipy.numerics.arrays import Ints

_INTEGERS = (nw.Int8, nw.Int16, nw.Int32, nw.Int64, nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64)
_IN_BULK = {dtype.__name__ for dtype in (*_INTEGERS, nw.Float32, nw.Float64)}
_FIXED_WIDTH = {*_INTEGERS, nw.Float32, nw.Float64, nw.Date, nw.Datetime, nw.Duration}


@dataclass(frozen=True, eq=False)
class Unread:
    """A column that is converted only if something reads it."""

    series: nw.Series[Any]

    def copy(self) -> Any:
        """Only a column of fixed width can be a view of a numpy array. Others are immutable."""
        return self().copy() if type(self.series.dtype) in _FIXED_WIDTH else self

    def __call__(self) -> Any:
        """The column as a numpy or pandas array, which may share its memory."""
        series, dtype = self.series, self.series.dtype
        if type(dtype) in _INTEGERS and series.null_count():
            values = series.fill_null(0).to_numpy()
            return pd.arrays.IntegerArray(values, series.is_null().to_numpy())
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            utc = series.dt.convert_time_zone("UTC").to_numpy()
            return pd.DatetimeIndex(utc, tz="UTC").tz_convert(dtype.time_zone).array
        if type(dtype) in _FIXED_WIDTH or str(dtype) in ("Boolean", "Float16"):
            return series.to_numpy()
        if isinstance(dtype, nw.Enum):
            codes = series.to_native().to_physical().cast(int).fill_null(-1).to_numpy()
            return pd.Categorical.from_codes(codes, dtype.categories)
        if dtype in (nw.String, nw.Categorical):
            if series.implementation.is_pyarrow():
                return pd.arrays.ArrowExtensionArray(series.to_native())
            return series.to_native().to_numpy()  # objects, where narwhals pads every cell
        return np.fromiter(series.to_list(), dtype=object, count=len(series))


def columnar_series(values: Any) -> Unread | None:
    if hasattr(values, "__arrow_c_array__") and hasattr(values, "null_count"):
        import pyarrow

        values = pyarrow.chunked_array([values])
    series = nw.from_native(values, series_only=True, pass_through=True)
    return Unread(series) if isinstance(series, nw.Series) else None


def columnar_frame(data: Any) -> tuple[Reader, pd.Index] | None:
    """A frame's columns and row labels, or None if it is neither polars' nor Arrow's."""
    if hasattr(data, "replace_schema_metadata"):
        return _arrow_frame(data)
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    names = frame.columns
    bulk = list(_polars_bulk(data, names)) if frame.implementation.is_polars() else []
    reader = Reader(names, bulk, lambda rest: [Unread(frame[names[j]]) for j in rest])
    return reader, pd.RangeIndex(len(frame))


def _polars_bulk(frame: Any, names: list[str]) -> Iterator[tuple[Ints, NDArray[Any]]]:
    """With polars' own methods, since narwhals' schema alone takes longer than the cells."""
    dtypes = frame.dtypes
    for alike in alike_columns(dtypes, lambda dtype: str(dtype) in _IN_BULK, len(frame)):
        if len(names) - len(alike) < 100:  # choosing many columns is slow, and dropping few is not
            part = frame.clone()
            for j in np.delete(np.arange(len(names)), alike).tolist():
                part.drop_in_place(names[j])
        else:
            part = frame[:, alike.tolist()]
        cells = part.to_numpy().T
        if dtypes[alike[0]].is_float() or cells.dtype.kind != "f":  # a null makes integers floats
            yield alike, cells


def _arrow_frame(data: Any) -> tuple[Reader, pd.Index]:
    import pyarrow

    data = pyarrow.table(data)
    # A table made from a pandas frame holds that frame's index among its columns.
    saved = (data.schema.pandas_metadata or {}).get("index_columns", [])
    labels = [name for name in saved if isinstance(name, str) and name in data.column_names]
    index = data.select(labels).to_pandas().index
    data = data.drop_columns(labels) if labels else data
    columns, short = data.columns, len(data) < LONG_COLUMN
    floats = np.flatnonzero(
        [short and pyarrow.types.is_float64(each) for each in data.schema.types]
    )
    bulk = []
    if len(floats) >= FEWEST_COLUMNS:
        bulk.append((floats, np.array([columns[j].to_numpy() for j in floats.tolist()])))
    reader = Reader(
        data.column_names, bulk, lambda rest: [columnar_series(columns[j]) for j in rest]
    )
    return reader, index
