"""The same values in other dtypes and frame libraries."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from tests.twin.cases import pick

ZONES = ["Asia/Tokyo", "UTC", "America/New_York"]


def _whole_dtypes(values):
    known = values.dropna()
    low, high = (int(known.min()), int(known.max())) if len(known) else (0, 0)
    names = ["int8", "uint8", "int16", "uint16", "int32", "int64", "uint64"]
    names = [name for name in names if np.iinfo(name).min <= low and high <= np.iinfo(name).max]
    nullable = [name.capitalize().replace("Ui", "UI") for name in names]
    arrow = [f"{name}[pyarrow]" for name in names]
    return [*(names if len(known) == len(values) else []), *nullable, *arrow, object]


def _times(rng, days, kind):
    spans = pd.to_timedelta((days * 24).round(), unit="h")
    times = spans if kind == "duration" else spans + pd.Timestamp("1970-01-01")
    times = times.dt.as_unit(pick(rng, "s", "ms", "us", "ns"))
    if kind == "zoned":
        times = times.dt.tz_localize("UTC").dt.tz_convert(pick(rng, *ZONES))
    return times.astype(pd.ArrowDtype(pa.array(times).type)) if rng.random() < 0.25 else times


def _labels(column):
    labels = np.array([*column.cat.categories.tolist(), None], dtype=object)
    return pd.Series(labels[column.cat.codes], column.index, dtype=object)


def _stored(rng, column, kind, is_new):
    doubles = ["float64", "float64", "Float64", "double[pyarrow]", object]
    singles = ["float32", "Float32", "float[pyarrow]"]
    if kind in ("real", "single", "tenths"):
        return column.astype(pick(rng, *doubles, *singles * 2 * (kind != "real")))
    if kind == "whole":
        return column.astype("Int64").astype(pick(rng, "float64", *_whole_dtypes(column)))
    if kind in ("zoned", "unzoned", "duration"):
        return _times(rng, column, kind)
    if kind == "declared" and not is_new:
        return column.cat.as_ordered() if rng.random() < 0.4 else column
    labels = _labels(column)
    if kind == "logical":
        plain = [bool] * 2 * int(labels.notna().all())
        return labels.astype(pick(rng, *plain, "boolean", "bool[pyarrow]", object))
    if kind.endswith("code"):
        return labels.astype(pick(rng, *_whole_dtypes(labels)))
    texts = [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]
    return labels.astype(pick(rng, *texts))


def _arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def _polars(frame):
    declared = [name for name, column in frame.items() if column.dtype == "category"]
    enums = {name: pl.Enum(frame[name].cat.categories.tolist()) for name in declared}
    return pl.from_arrow(_arrow(frame.astype(dict.fromkeys(declared, "string")))).cast(enums)


LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas, with another index": lambda frame: frame.set_axis(np.arange(len(frame))[::-1] // 2),
    "polars": _polars,
    "arrow": _arrow,
    "dict": lambda frame: {name: column.array for name, column in frame.items()},
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


def store(rng, frame, kinds, *, is_new, dask):
    """A plain frame as a user might hold it, and the name of its library."""
    frame = frame.reset_index(drop=True)
    stored = {name: _stored(rng, column, kinds[name], is_new) for name, column in frame.items()}
    library = "dask" if dask else pick(rng, *(name for name in LIBRARIES if name != "dask"))
    return LIBRARIES[library](pd.DataFrame(stored)), library
