"""Dask turns every object column into text, whatever it holds. This turns them back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from classipy.formula.functions.environment import TRUTHS

_READERS: dict[str, Callable[[str], Any]] = {
    "boolean": TRUTHS.get,
    "integer": int,
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), float),
    **dict.fromkeys(("date", "datetime"), pd.Timestamp),
    "timedelta": pd.Timedelta,
}
"""By pandas' name for what an object column holds."""


def with_pandas_types(frame: Any) -> Any:
    """A Dask frame whose columns hold what they did in the pandas frames that it was made from."""
    from dask.dataframe.dask_expr.io import FromPandas

    text = _text_columns(frame)
    held = {
        name: pd.api.types.infer_dtype(source.frame.loc[:, name])
        for source in frame.expr.find_operations(FromPandas)
        if source.frame.ndim == 2
        for name in text
        if name in source.frame.columns and pd.api.types.is_object_dtype(source.frame.dtypes[name])
    }
    return _read_as(frame, {name: kind for name, kind in held.items() if kind in _READERS})


def with_logicals(frame: Any) -> Any:
    """A Dask frame in which text that is all True or False is logical, as pandas reads a file."""
    from dask.dataframe.dask_expr.io import FromPandas, ReadParquet

    if any(True for _ in frame.expr.find_operations((FromPandas, ReadParquet))):
        return frame  # their columns have types
    names = _text_columns(frame)
    # The first partition rules out nearly all text, and so saves a pass over the data.
    for rows in (frame.partitions[0], frame):
        if names:
            logical = (rows[names].isin(list(TRUTHS)) | rows[names].isna()).all().compute()
            names = [name for name in names if logical[name]]
    return _read_as(frame, dict.fromkeys(names, "boolean"))


def _text_columns(frame: Any) -> list[Any]:
    return [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.StringDtype)]


def _read_as(frame: Any, kinds: dict[Any, str]) -> Any:
    """A copy of the frame, with some text columns parsed. A missing cell stays missing."""
    frame = frame.copy()
    for name, kind in kinds.items():
        frame[name] = frame[name].map_partitions(_parsed, _READERS[kind], meta=(name, object))
    return frame


def _parsed(text: pd.Series, parse: Callable[[str], Any]) -> pd.Series:
    codes, found = pd.factorize(text)
    values = np.array([*map(parse, found), None], dtype=object)
    return pd.Series(values[codes], text.index, object, text.name)
