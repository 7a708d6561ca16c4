"""Which rows take part: `subset`, `weights`, `cluster`, and inputs that give one value a row."""

from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing, warn
from classipy.formula.frames.columns import factorise, read_column
from classipy.formula.frames.table import InputTable, as_array, bare_array
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.evaluate import check_names, evaluate_variables
from classipy.formula.language.parser import parse_condition
from classipy.formula.values import Column, Factor, is_categorical, numbers, rounded
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.rcompat.random_stream import CountedFromOne


def read_vector(values: Any, name: str) -> Column:
    """Read any one-dimensional input."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    values = as_array(values, name)
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    is_sequence = pd.api.types.is_list_like(values, allow_sets=False)
    if not is_sequence or isinstance(values, dict) or getattr(values, "ndim", 1) != 1:
        raise ClassipyError(
            f"{name} must be a list, an array or a Series with one value a row, not this "
            f"{type(values).__name__}."
        )
    if type(values) is not np.ndarray:
        values = bare_array(values if isinstance(values, pd.Series) else pd.Series(values))
    return read_column(values, name)


def _aligned(values: Any, table: InputTable, name: str) -> Column:
    """One value for each row of the table. A Series is matched by its index."""
    if isinstance(values, pd.Series) and len(values) == len(table):
        index = values.index
        if not index.equals(table.index):
            if not (index.is_unique and table.index.is_unique and table.index.isin(index).all()):
                raise ClassipyError(
                    f"{name} is a Series whose index differs from the data's. Build it from the "
                    "same frame, or pass .to_numpy() to match by position."
                )
            values = values.reindex(table.index)
    column = read_vector(values, name)
    if (count := len(column)) != len(table):
        raise ClassipyError(f"{name} has {count:,} values, but the data has {len(table):,} rows.")
    return column


def read_weights(weights: Any, table: InputTable) -> Floats | None:
    """A private copy of the weights, with NaN for missing ones."""
    if weights is None:
        return None
    named = isinstance(weights, str)
    column = table.read(weights) if named else _aligned(weights, table, "weights")
    if isinstance(column, Factor) and is_categorical(column):
        raise ClassipyError(f"weights must be numbers, not labels ({listing(column.levels, 3)}).")
    values = numbers(column).copy()
    wrong = (values < 0) | np.isinf(values)
    if wrong.any():
        raise ClassipyError(
            f"weights must be finite and not negative, but row {table.index[wrong.argmax()]} has "
            f"{values[wrong][0]:g}. A weight of 0 leaves a row out."
        )
    return values


def column_names_in(cluster: Any) -> list[str]:
    """The columns that `cluster` names. None are named if it gives a label for each row."""
    names = [cluster] if isinstance(cluster, str) else cluster
    is_short = isinstance(names, list | tuple) and len(names) <= 2
    return list(names) if is_short and all(isinstance(name, str) for name in names) else []


def read_clusters(cluster: Any, table: InputTable) -> Ints | None:
    """Rows by ways of clustering: each row's code, or -1 if it is missing."""
    if cluster is None:
        return None
    if names := column_names_in(cluster):
        columns = [table.exact(name) for name in names]
    elif isinstance(cluster, pd.DataFrame) and cluster.shape[1] == 2:
        columns = [_aligned(values, table, "cluster") for _, values in cluster.items()]
    elif isinstance(cluster, np.ndarray) and cluster.shape[1:] == (2,):
        columns = [_aligned(values, table, "cluster") for values in cluster.T]
    elif isinstance(cluster, list | tuple) and 2 < len(cluster) < min(len(table), 10):
        raise ClassipyError("cluster takes one or two columns' names, or a label for each row.")
    else:
        columns = [_aligned(cluster, table, "cluster")]
    return np.column_stack([factorise(column).codes for column in columns])


def clusters_among(codes: Ints) -> Ints:
    """The codes of the rows used, without gaps."""
    ways = [(np.cumsum(np.bincount(way) > 0) - 1)[way] for way in codes.T]
    if not all(way.any() for way in ways):
        raise ClassipyError(
            "cluster puts all the rows used in a single cluster, and clustered errors come from "
            "the differences between clusters. Name a column with many, or leave cluster out."
        )
    return np.column_stack(ways)


def count_sampled(weights: Floats | None, clusters: Ints | None) -> tuple[int, ...]:
    """The size of a survey: its rows that have some weight, and their clusters in each way."""
    if weights is None:
        return ()
    sampled = weights > 0
    ways = [] if clusters is None else [way[sampled & (way >= 0)] for way in clusters.T]
    return tuple(int(np.count_nonzero(each)) for each in (sampled, *map(np.bincount, ways)))


def read_subset(subset: Any, env: Environment) -> tuple[Ints | None, Bools | None]:
    """The chosen rows' positions, and a mask of those whose condition is missing."""
    if subset is None:
        return None, None
    table = env.table
    if isinstance(subset, slice):
        return np.arange(len(table))[subset], None
    if isinstance(subset, str):
        condition = (parse_condition(subset),)
        check_names(condition, table)
        (chosen,) = evaluate_variables(condition, env)
    else:
        chosen = read_vector(subset, "subset")
        if isinstance(chosen, np.ndarray):
            return _positions(rounded(chosen), subset, table), None
        chosen = _aligned(subset, table, "subset")
    if not (isinstance(chosen, Factor) and chosen.kind == "logical"):
        raise ClassipyError(
            "subset must be true or false for each row, row positions, or a condition such as "
            '"Year < 2005". To choose by label, pass data.index.isin(labels).'
        )
    return np.flatnonzero(chosen.codes), chosen.codes < 0


def _positions(chosen: Any, subset: Any, table: InputTable) -> Ints:
    n_rows = len(table)
    wrong = ~((chosen >= 0) & (chosen < n_rows) & (chosen == np.round(chosen)))
    if isinstance(subset, pd.Index) and (
        wrong.any() or not table.index[chosen.astype(int)].equals(subset)
    ):
        raise ClassipyError(
            "subset takes row positions, and this Index may hold labels. Pass "
            "data.index.isin(labels) for labels, or .to_numpy() for positions."
        )
    lacks_zero = len(chosen) > 0 and chosen.min() >= 1
    if lacks_zero and (isinstance(subset, CountedFromOne) or chosen.max() == n_rows):
        raise ClassipyError(
            f"subset's positions run from 0 to {n_rows - 1:,}, and these are row numbers from 1, "
            "as R and RRandom.sample(n) give them. Subtract 1."
        )
    if wrong.any():
        raise ClassipyError(
            f"subset's positions must be whole numbers from 0 to {n_rows - 1:,}, not "
            f"{listing(chosen[wrong].tolist(), 3)}. To leave rows out, pass a mask."
        )
    if len(chosen) == n_rows > 2 and chosen.max() <= 1:
        raise ClassipyError(
            "subset holds only 0 and 1, which would be read as row positions. For a mask, "
            "convert it with .astype(bool)."
        )
    return chosen.astype(np.intp)


def warn_of_row_numbers(subset: Any) -> None:
    """R's `1:100` is a valid set of positions too, so it cannot be refused."""
    count = len(subset) if isinstance(subset, range | list | tuple | np.ndarray) else 0
    if count > 1 and np.array_equal(subset, np.arange(1, count + 1)):
        warn(
            f"subset runs from 1 to {count:,} as R's row numbers do, but positions count from "
            f"0, so the first row is left out. For R's rows, write range({count}); to skip "
            f"the first on purpose, slice(1, {count + 1})."
        )
