"""Dask frames as data: the models' own block statistics, totalled over partitions."""

import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from classipy.assessment.confusion import ConfusionMatrix
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Printable
from classipy.errors import ClassipyError
from classipy.formula.design.partitioned import PartDesign, design_over_parts
from classipy.integrations.dask_text import with_logicals, with_pandas_types
from classipy.numerics.arrays import Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.sample import Layout, Sample, Statistic

FAN_IN = 8


def is_dask_frame(data: object) -> bool:
    # Whoever holds a Dask frame has imported Dask, so nobody else need pay for the import.
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def without_rows(data: Any) -> Any:
    """A Dask frame's columns as an empty pandas frame. Other data is returned as it is."""
    return data._meta if is_dask_frame(data) else data


def _add(*statistics: Any) -> Any:
    return reduce(operator.add, statistics)


def _task(work: Callable[[pd.DataFrame], Any], partition: pd.DataFrame) -> Any:
    """Dask runs a task on each core, so BLAS must add no threads of its own."""
    with single_threaded_blas():
        return work(partition)


def _total(frame: Any, work: Callable[[pd.DataFrame], Statistic]) -> Statistic:
    """Add up `work(partition)` in a fixed tree, so that no sum depends on the schedule."""
    from dask import delayed

    task = delayed(partial(_task, work))
    sums = [task(partition) for partition in frame.to_delayed()]
    while len(sums) > 1:
        sums = [delayed(_add)(*sums[i : i + FAN_IN]) for i in range(0, len(sums), FAN_IN)]
    return sums[0].compute()


@dataclass(frozen=True, eq=False)
class _Parts:
    frame: Any

    @property
    def blank(self) -> pd.DataFrame:
        return without_rows(self.frame)

    def total(self, work: Callable[[pd.DataFrame], Statistic], columns: Sequence[str]) -> Statistic:
        return _total(_project(self.frame, columns), work)


def _project(frame: Any, columns: Sequence[str]) -> Any:
    """Only some columns, so that Parquet reads no others."""
    wanted = set(columns)
    return frame[[column for column in frame.columns if str(column) in wanted]]


def _part_total(
    plan: PartDesign, statistic: Callable[[Sample], Statistic], part: pd.DataFrame
) -> Statistic:
    return plan.sample(part).total(statistic)


@dataclass(frozen=True, eq=False)
class Partitions:
    """A source of rows that stay in a Dask frame."""

    frame: Any
    plan: PartDesign

    @classmethod
    def of(cls, formula: str, frame: Any, **options: Any) -> "Partitions":
        # A copy, or a column assigned later would change the fit's data.
        frame = with_logicals(with_pandas_types(frame.copy()))
        return cls(frame, design_over_parts(formula, _Parts(frame), **options))

    @property
    def layout(self) -> Layout:
        return self.plan.design.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        work = partial(_part_total, self.plan, statistic)
        return _total(_project(self.frame, self.plan.columns), work)

    def used_rows(self) -> Any:
        frame = _project(self.frame, self.plan.columns)
        return frame.map_partitions(self.plan.used, meta=without_rows(frame))


def map_rows(work: Callable[[pd.DataFrame], Any], frame: Any) -> Any:
    """A lazy Series or frame of `work(partition)`. Bad columns are refused at once."""
    frame = with_pandas_types(frame)
    return frame.map_partitions(
        partial(_task, work), meta=work(without_rows(frame)), enforce_metadata=False
    )


def _member(predict: Callable[[pd.DataFrame], Prediction], name: str, part: pd.DataFrame) -> Any:
    member = getattr(predict(part), name)
    return member() if callable(member) else member


def _pair_counts(predict: Callable[[pd.DataFrame], Prediction], part: pd.DataFrame) -> Ints:
    """Predicted by true classes, with a first row and column for those that are missing."""
    prediction = predict(part)
    truth = -1 if prediction._truth is None else prediction._truth
    size = len(prediction.levels) + 1
    pairs = (prediction._codes + 1) * size + truth + 1
    return np.bincount(pairs, minlength=size * size).reshape(size, size)


@dataclass(frozen=True, eq=False, repr=False)
class LazyPrediction(Printable):
    """What `predict` returns for a Dask frame: `Prediction`'s members, as Dask collections.

    Only `confusion()` and `error_rate` compute, in one pass between them.
    """

    _predict: Callable[[pd.DataFrame], Prediction]
    _frame: Any

    def __post_init__(self) -> None:
        self._empty  # noqa: B018  (refuses a missing column now, not at compute)

    def __reduce__(self) -> NoReturn:
        raise ClassipyError(
            "A lazy prediction would take its whole Dask frame into a pickle. Pickle the fit, or "
            "to_frame().compute()."
        )

    @cached_property
    def _empty(self) -> Prediction:
        return self._predict(without_rows(with_pandas_types(self._frame)))

    def _lazy(self, name: str) -> Any:
        return map_rows(partial(_member, self._predict, name), self._frame)

    @property
    def levels(self) -> list[Any]:
        return self._empty.levels

    @property
    def class_(self) -> Any:
        return self._lazy("class_")

    @property
    def posterior(self) -> Any:
        return self._lazy("posterior")

    @property
    def x(self) -> Any:
        return None if self._empty.x is None else self._lazy("x")

    @property
    def unscored(self) -> Any:
        return self._lazy("unscored")

    def to_frame(self) -> Any:
        return self._lazy("to_frame")

    @cached_property
    def _counts(self) -> Ints:
        return _total(with_pandas_types(self._frame), partial(_pair_counts, self._predict))

    def confusion(self, positive: Hashable | None = None) -> ConfusionMatrix:
        known, labels = self._counts[1:, 1:], self._empty._classes.labels
        if not known.any():
            self._empty._known_truth()
        n_missing = int(self._counts.sum() - known.sum())
        return ConfusionMatrix.from_counts(known.copy(), labels, positive, n_missing)

    @property
    def error_rate(self) -> float:
        return self.confusion().error_rate

    def _blocks(self) -> Sequence[Block]:
        return [
            f"A lazy prediction over {self._frame.npartitions:,} partitions.",
            ".class_ and .posterior are Dask collections; .confusion() and .error_rate compute.",
        ]
