"""Dask frames as data: the models' own block statistics, totalled over partitions."""

import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from classipy.formula.design.partitioned import PartDesign, design_over_parts
from classipy.formula.frames.table import as_table
from classipy.formula.functions.environment import TRUTHS
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.sample import Layout, Sample, Statistic

FAN_IN = 8


def is_dask_frame(data: object) -> bool:
    # Whoever holds a Dask frame has imported Dask, so nobody else need pay for the import.
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def without_rows(data: Any) -> Any:
    """A Dask frame's columns as an empty pandas frame. Other data is returned as it is."""
    if not is_dask_frame(data):
        return data
    from dask.dataframe.utils import make_meta

    return make_meta(data)


def _add(*statistics: Any) -> Any:
    return reduce(operator.add, statistics)


def _task(work: Callable[[pd.DataFrame], Any], partition: pd.DataFrame) -> Any:
    """Dask runs a task on each core, so BLAS must add no threads of its own."""
    with single_threaded_blas():
        return work(partition)


def total_over_partitions(frame: Any, work: Callable[[pd.DataFrame], Statistic]) -> Statistic:
    """Add up `work(partition)` in a fixed tree, so that no sum depends on the schedule."""
    from dask import delayed

    task = delayed(partial(_task, work))
    sums = [task(partition) for partition in frame.to_delayed()]
    while len(sums) > 1:
        sums = [delayed(_add)(*sums[i : i + FAN_IN]) for i in range(0, len(sums), FAN_IN)]
    return sums[0].compute()


def _total(frame: Any, work: Callable[[pd.DataFrame], Statistic], columns: list[str]) -> Statistic:
    return total_over_partitions(_project(frame, columns), work)


def _project(frame: Any, columns: Sequence[str]) -> Any:
    """Only some columns, so that Parquet reads no others."""
    wanted = set(columns)
    return frame[[column for column in frame.columns if str(column) in wanted]]


@dataclass(frozen=True, eq=False)
class Partitions:
    """A source of rows that stay in a Dask frame."""

    frame: Any
    plan: PartDesign

    @classmethod
    def of(cls, formula: str, frame: Any, **options: Any) -> "Partitions":
        # This copies the frame, so a column assigned later does not change the fit's data.
        frame = with_logicals(with_pandas_types(frame))
        blank = as_table(without_rows(frame))
        return cls(frame, design_over_parts(formula, blank, partial(_total, frame), **options))

    @property
    def layout(self) -> Layout:
        return self.plan.design.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        return _total(self.frame, partial(self.plan.total, statistic), self.plan.columns)

    def used_rows(self) -> Any:
        frame = _project(self.frame, self.plan.columns)
        return frame.map_partitions(self.plan.used, meta=without_rows(frame))


def map_rows(work: Callable[[pd.DataFrame], Any], frame: Any) -> Any:
    """A lazy Series or frame of `work(partition)`. Bad columns are refused at once."""
    frame = with_pandas_types(frame)
    meta = work(without_rows(frame))
    return frame.map_partitions(partial(_task, work), meta=meta, enforce_metadata=False)


_READERS: dict[str, Callable[[str], Any]] = {
    "boolean": TRUTHS.get,
    "integer": int,
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), float),
    **dict.fromkeys(("date", "datetime"), pd.Timestamp),
    "timedelta": pd.Timedelta,
}
"""By pandas' name for what an object column holds."""


def with_pandas_types(frame: Any) -> Any:
    """A Dask frame whose columns hold what they did in the pandas frames that it was made from.

    Dask turns every object column into text, whatever it holds.
    """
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
