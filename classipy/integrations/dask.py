"""Dask frames as data: the models' own block statistics, totalled over partitions."""

import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import pandas as pd

from classipy.formula.design.partitioned import PartDesign, design_over_parts
from classipy.formula.frames.table import as_table
from classipy.integrations.dask_text import with_logicals, with_pandas_types
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.sample import Layout, Sample, Statistic
from classipy.progress import still_working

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

    still_working()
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

    def __len__(self) -> int:
        return self.plan.n_used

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
