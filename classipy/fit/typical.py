"""Where a predictor is held: at the values that the user chose, or else at a typical one."""

from collections.abc import Collection, Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula import ModelData
from classipy.formula.values import ALL, RowIndex
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample

MOST_COMBINATIONS = 10**6


def case_weights(sample: Sample) -> Floats:
    """How common each row is. A numeric response's prior weights are precisions, and do not say."""
    are_precisions = not sample.n_classes and sample.layout.weight_type == "prior"
    return np.ones(len(sample)) if are_precisions else sample.row_weights


def typical_value(column: pd.Series, weights: Floats) -> float:
    """The mean of a number, or the code of a factor's mode."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return float(np.bincount(column.cat.codes.to_numpy() + 1, weights)[1:].argmax())
    values = column.to_numpy()
    seen = ~np.isnan(values)
    return float(np.average(values[seen], weights=weights[seen]))


def typical_values(
    data: ModelData, variables: pd.DataFrame, rows: RowIndex = ALL
) -> dict[str, Any]:
    """Of `data.variables()` among some rows, in the form in which a user would give them."""
    row: dict[str, Any] = {}
    weights = case_weights(data.sample)[rows]
    for name, column in variables.iloc[rows].items():
        value = typical_value(column, weights)
        row[name] = column.cat.categories[int(value)] if column.dtype == "category" else value
    return row | {name: times.value(row[name]) for name, times in data.design.state.times.items()}


def value_lists(values: Mapping[str, Any], known: Collection[str]) -> dict[str, list[Any]]:
    """The values that a user chose for some predictors, checked, and each as a list."""
    spellings = {name.replace(".", "_"): name for name in known} | {name: name for name in known}
    lists = {}
    for name, value in values.items():
        if name not in spellings:
            raise ClassipyError(
                f"The model has no predictor {name!r}; it has {listing(known, 10)}."
                f"{suggestion(name, known)}"
            )
        is_list = pd.api.types.is_list_like(value, allow_sets=False) and not isinstance(value, dict)
        items = list(value) if is_list else [value]
        if not items or not all(pd.api.types.is_scalar(i) and not pd.isna(i) for i in items):
            raise ClassipyError(
                f"{name} takes one value or a list of values, with none missing, not {value!r:.80}."
            )
        lists[spellings[name]] = items
    return lists


def combinations(values: Mapping[str, Any], known: Collection[str]) -> pd.DataFrame:
    """A row for each way to take one value of every predictor; the last varies fastest."""
    lists = value_lists(values, known)
    if (count := prod(map(len, lists.values()))) > MOST_COMBINATIONS:
        raise ClassipyError(
            f"These values make {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}. "
            "Give shorter lists."
        )
    return pd.DataFrame(list(product(*lists.values())), pd.RangeIndex(count), list(lists))
