"""A Bayes rule with the names of its classes and predictors, and how it reads new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula import Classes, as_factor, as_frame
from classipy.formula.design.named_columns import columns_by_name, refuse_infinite
from classipy.formula.frames.table import as_table
from classipy.models.bayes.solvers.known_densities import KnownRule
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import posteriors


@dataclass(frozen=True, eq=False)
class KnownModel:
    rule: KnownRule
    classes: Classes
    given_names: tuple[str, ...] | None
    response: str

    @property
    def names(self) -> list[str]:
        width = self.rule.densities[0].width
        default = ["x"] if width == 1 else [f"x{j + 1}" for j in range(width)]
        return list(self.given_names or default)

    def frame(self, newdata: Any) -> pd.DataFrame:
        """New rows under the predictors' names."""
        names = self.names
        if isinstance(newdata, pd.Series) and len(names) == 1 and names[0] not in newdata.index:
            return newdata.to_frame(names[0])
        if np.isscalar(newdata) or isinstance(newdata, np.ndarray | list | tuple | range):
            frame = _frame_of_numbers(newdata, len(names))
        elif newdata is None:
            raise ClassipyError("A Bayes classifier has no training rows. Give the rows to score.")
        else:
            frame = as_frame(newdata)
            if self.given_names is not None:
                return frame
        others = [column for column in frame.columns if column != self.response]
        if len(others) == len(names) and set(others).isdisjoint(names):
            return frame.rename(columns=dict(zip(others, names, strict=True)))
        return frame

    def values(self, frame: pd.DataFrame) -> Floats:
        """The predictors' columns as a matrix."""
        x = columns_by_name(as_table(frame), self.names)
        refuse_infinite(x, self.names)
        return x

    def posterior(self, x: Floats) -> Floats:
        complete = ~np.isnan(x).any(axis=1)
        posterior = np.full((len(x), len(self.classes)), np.nan)
        posterior[complete] = posteriors(self.rule, x[complete], None, len(self.classes))
        return posterior

    def truth(self, frame: pd.DataFrame) -> Ints | None:
        """Each row's class code, or -1 if it is unknown; None without a column of classes."""
        if self.response not in frame.columns or self.response in self.names:
            return None
        codes, labels = as_factor(frame[self.response], self.response)
        return np.array([*map(self.classes.find, labels.tolist()), -1])[codes]


def _frame_of_numbers(values: Any, width: int) -> pd.DataFrame:
    """A flat list is many rows of one predictor, or one row of several."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        return as_frame(values)
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ClassipyError("The rows to classify must be numbers, or a frame of them.") from None
    if array.ndim < 2:
        array = array.reshape(-1, 1) if width == 1 else array.reshape(1, -1)
    if array.shape[1:] != (width,):
        raise ClassipyError(
            f"Each row needs {width} value{'s' * (width > 1)}, one for each predictor, but the "
            f"input has the shape {np.shape(values)}."
        )
    return pd.DataFrame(array, copy=False)
