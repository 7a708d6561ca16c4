"""Class labels, and the way between them and the codes that the models use."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from classipy.caching import cached_property
from classipy.display import format_label
from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula.design.row_arguments import read_vector
from classipy.formula.frames.columns import factorise
from classipy.formula.values import Levels, level_key
from classipy.numerics.arrays import Ints


@dataclass(frozen=True)
class Classes:
    """The response's levels, in the order of their codes."""

    levels: Levels
    have_probabilities: ClassVar[bool] = True

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def names(self) -> tuple[str, ...]:
        """The labels as R prints them."""
        return tuple(map(format_label, self.levels))

    @property
    def labels(self) -> pd.Index:
        """The labels in their own type."""
        return self._labels.copy()

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index(list(self.levels), tupleize_cols=False)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        spellings = (str, format_label, level_key, lambda level: level)
        return {spell(level): code for spell in spellings for code, level in enumerate(self.levels)}

    def need_probabilities(self, asked_by: str) -> None:
        if not self.have_probabilities:
            raise ClassipyError(
                f"{asked_by} needs probabilities, and this estimator has no predict_proba. Use its "
                "classes, or wrap it in scikit-learn's CalibratedClassifierCV to estimate some."
            )

    def find(self, label: Any) -> int:
        """A label's position, or -1. "2" will do for 2, and the reverse."""
        if not isinstance(label, Hashable) or label is pd.NA:
            return -1
        code = self._codes.get(label)
        return self._codes.get(level_key(label), -1) if code is None else code

    def code(self, label: Any) -> int:
        """A label's position, refusing an unknown label."""
        if (code := self.find(label)) >= 0:
            return code
        hint = suggestion(label, self.names) if isinstance(label, str) else ""
        raise ClassipyError(
            f"There is no class {label!r}. The classes are {listing(self.levels, 10)}.{hint}"
        )

    def decode(self, codes: Ints, index: pd.Index) -> pd.Series:
        """The labels of some codes, with a missing value for -1."""
        labels = self._labels
        if not isinstance(labels.dtype, np.dtype):
            return pd.Series(labels.array.take(codes, allow_fill=True), index=index, copy=False)
        values = labels.to_numpy()
        if len(codes) and codes.min() < 0:
            # NaN compares as unequal with every dtype, which pd.NA does not.
            values = values if values.dtype.kind == "f" else values.astype(object)
            values = np.append(values, np.nan)
        return pd.Series(values.take(codes), index=index, dtype=values.dtype, copy=False)


class ClassesOnly(Classes):
    """Those of a model whose posteriors of 0 and 1 only mark its choice, and are never shown."""

    have_probabilities = False


def as_factor(values: Any, name: str) -> tuple[Ints, pd.Index]:
    """Codes (-1 for missing) and levels in R's order, from any one-dimensional input.

    A Categorical keeps all its categories, and a logical has both False and True.

    >>> codes, levels = as_factor(["b", None, "A"], "truth")
    >>> codes.tolist(), levels.tolist()
    ([1, -1, 0], ['A', 'b'])
    """
    factor = factorise(read_vector(values, name))
    return factor.codes.astype(np.intp), Classes(factor.levels).labels
