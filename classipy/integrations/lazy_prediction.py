"""Predictions for a Dask frame, which are computed only when they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import pandas as pd

from classipy.arguments import Label, documented
from classipy.assessment.confusion import ConfusionMatrix, PairTally
from classipy.assessment.not_a_column import NotAColumn
from classipy.assessment.prediction import Prediction, joined, pair_tally
from classipy.caching import cached_property
from classipy.display import Block, Printable
from classipy.errors import ClassipyError
from classipy.habits.members import unknown_member
from classipy.integrations.dask import map_rows, total_over_partitions, without_rows
from classipy.integrations.dask_text import with_pandas_types


def _member(predict: Callable[[pd.DataFrame], Prediction], name: str, part: pd.DataFrame) -> Any:
    member = getattr(predict(part), name)
    return member() if callable(member) else member


def _tally(predict: Callable[[pd.DataFrame], Prediction], part: pd.DataFrame) -> PairTally:
    return pair_tally(predict(part))


def _listed(predict: Callable[[pd.DataFrame], Prediction], part: pd.DataFrame) -> list[Prediction]:
    return [predict(part)]


@dataclass(frozen=True, eq=False, repr=False)
class LazyPrediction(NotAColumn, Printable):
    """What `predict` returns for a Dask frame: `Prediction`'s members, as Dask collections.

    `confusion()` and `error_rate` compute, in one pass between them, and gather no rows.
    `compute()` and `metrics` bring the posteriors into memory.
    """

    _predict: Callable[[pd.DataFrame], Prediction]
    _frame: Any

    def __post_init__(self) -> None:
        _ = self._empty  # refuses a missing column now, not at compute

    def __reduce__(self) -> NoReturn:
        raise ClassipyError(
            "A lazy prediction would take its whole Dask frame into a pickle. Pickle the fit, or "
            "to_frame().compute()."
        )

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(Prediction, name):
            raise ClassipyError(
                f"{name} needs the prediction in memory. Call .compute() first, as in "
                f"prediction.compute().{name}."
            )
        raise unknown_member(type(self), name)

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
    def _pairs(self) -> PairTally:
        frame = with_pandas_types(self._frame)
        return total_over_partitions(frame, partial(_tally, self._predict))

    @documented()
    def confusion(self, positive: Label | None = None) -> ConfusionMatrix:
        """caret's confusion report, counted over the partitions."""
        if not self._pairs.cells.any():
            return self._empty.confusion()  # refuses, and says why
        return self._pairs.report(pd.Index(self.levels, tupleize_cols=False), positive)

    @property
    def error_rate(self) -> float:
        return self.confusion().error_rate

    def compute(self) -> Prediction:
        """The whole prediction in memory, with its true classes and weights but no predictors."""
        frame = with_pandas_types(self._frame)
        return joined(total_over_partitions(frame, partial(_listed, self._predict)))

    @property
    def metrics(self) -> pd.Series:
        """Those of `compute()`, since an AUC ranks all the rows together."""
        return self.compute().metrics

    def _blocks(self) -> Sequence[Block]:
        return [
            f"A lazy prediction over {self._frame.npartitions:,} partitions.",
            ".class_ and .posterior are Dask collections; .confusion() and .error_rate compute.",
        ]
