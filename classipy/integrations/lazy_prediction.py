"""Predictions for a Dask frame, which are computed only when they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from classipy.arguments import Label, documented
from classipy.assessment.confusion import ConfusionMatrix, confusion_of_counts
from classipy.assessment.prediction import Prediction, UnknownTruth
from classipy.display import Block, Printable
from classipy.errors import ClassipyError
from classipy.integrations.dask import map_rows, total_over_partitions, without_rows
from classipy.integrations.dask_text import with_pandas_types
from classipy.numerics.arrays import Ints


def _member(predict: Callable[[pd.DataFrame], Prediction], name: str, part: pd.DataFrame) -> Any:
    member = getattr(predict(part), name)
    return member() if callable(member) else member


def _pair_counts(predict: Callable[[pd.DataFrame], Prediction], part: pd.DataFrame) -> Ints:
    """The cells of a partition's confusion matrix, and then its number of rows."""
    prediction = predict(part)
    try:
        counts = prediction.confusion().counts
    except UnknownTruth:
        counts = np.zeros((len(prediction.levels),) * 2, int)
    return np.append(counts, len(part))


@dataclass(frozen=True, eq=False, repr=False)
class LazyPrediction(Printable):
    """What `predict` returns for a Dask frame: `Prediction`'s members, as Dask collections.

    Only `confusion()` and `error_rate` compute, in one pass between them.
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
        frame = with_pandas_types(self._frame)
        return total_over_partitions(frame, partial(_pair_counts, self._predict))

    @documented()
    def confusion(self, positive: Label | None = None) -> ConfusionMatrix:
        """caret's confusion report, counted over the partitions."""
        cells, n_rows, labels = self._counts[:-1], self._counts[-1], self._empty.posterior.columns
        if not cells.any():
            return self._empty.confusion()  # refuses, and says why
        counts = cells.reshape(len(labels), -1).copy()
        return confusion_of_counts(counts, labels, positive, int(n_rows - cells.sum()))

    @property
    def error_rate(self) -> float:
        return self.confusion().error_rate

    def _blocks(self) -> Sequence[Block]:
        return [
            f"A lazy prediction over {self._frame.npartitions:,} partitions.",
            ".class_ and .posterior are Dask collections; .confusion() and .error_rate compute.",
        ]
