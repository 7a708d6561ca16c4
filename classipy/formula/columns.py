"""One column, in whatever dtype it came, as numbers or a factor."""

from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.limits import MAX_COLUMNS
from classipy.formula.values import Column, Factor, code_type, logical, sort_key
from classipy.numerics.arrays import Floats, Ints

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"date", "datetime", "datetime64"}


def read_column(array: Any, name: str) -> Column:
    """Read a numpy or pandas array. Plain numbers are returned as they are, without a copy."""
    if isinstance(array, np.ndarray):
        kind = array.dtype.kind
        if kind in "fiu":
            return array
        if kind == "b":
            return logical(array)
        if kind in "mM":
            return _days(array)
        return _read_objects(array.astype(object, copy=False), name)
    if isinstance(array, Factor):
        return array
    if isinstance(array, pd.Categorical):
        levels = tuple(array.categories.tolist())
        return Factor(array.codes, levels, "ordered" if array.ordered else "factor")
    dtype = array.dtype
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        arrow = array.__arrow_array__()
        if dtype.type is str and not hasattr(arrow.type, "index_type"):
            return _read_arrow_text(arrow)
        if hasattr(arrow.type, "index_type"):
            return read_column(arrow.to_pandas().array, name)
    if dtype.kind in "fiu":
        if isinstance(dtype, pd.SparseDtype) or array.isna().any():
            return array.to_numpy(dtype=np.float64, na_value=np.nan)
        return array.to_numpy(dtype=dtype.numpy_dtype)
    if dtype.kind == "b":
        return logical(array.to_numpy(dtype=bool, na_value=False), np.asarray(array.isna()))
    if dtype.kind == "M":
        return _days(pd.DatetimeIndex(array).tz_localize(None).to_numpy())
    if dtype.kind == "m":
        return _days(pd.TimedeltaIndex(array).to_numpy())
    return _read_objects(np.asarray(array, dtype=object), name)


def _days(times: Any) -> Floats:
    since = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    return since / np.timedelta64(1, "D")


def _read_arrow_text(arrow: Any) -> Factor:
    encoded = arrow.dictionary_encode().combine_chunks()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return text_factor(codes.to_numpy(), encoded.dictionary.to_pylist())


def _read_objects(array: Any, name: str) -> Column:
    try:
        codes, found = pd.factorize(array)
    except TypeError:
        raise ClassipyError(
            f"Column {name!r} holds lists or the like. Give each cell one number or label."
        ) from None
    text = text_factor(codes, found.tolist(), sort=False)
    held = pd.api.types.infer_dtype(text.levels)
    if held == "boolean":
        return logical(text.spread(text.levels, False), text.codes < 0)
    if held == "integer" and text.codes.min() >= 0 and max(map(abs, text.levels)) < 2**63:
        return np.array(text.levels, dtype=np.int64).take(text.codes)
    if held in _NUMBERS:
        return text.spread(np.array(text.levels, dtype=np.float64), np.nan)
    if held in _DATES:
        dates = pd.to_datetime([pd.Timestamp(date).tz_localize(None) for date in text.levels])
        return text.spread(_days(dates.to_numpy()), np.nan)
    if held == "timedelta":
        return text.spread(_days(pd.to_timedelta(text.levels).to_numpy()), np.nan)
    if held == "complex":
        raise ClassipyError(f"Column {name!r} holds complex numbers. Take their real part.")
    return text_factor(text.codes, list(text.levels))


def text_factor(codes: Ints, found: list[Any], *, sort: bool = True) -> Factor:
    """Put labels in R's order, unless they are too many to be levels. A blank cell is missing."""
    kept = [i for i, label in enumerate(found) if not isinstance(label, str) or label.strip()]
    if sort and len(kept) <= MAX_COLUMNS:
        kept.sort(key=lambda i: sort_key(found[i]))
    new_codes = [-1] * len(found)
    for code, i in enumerate(kept):
        new_codes[i] = code
    return Factor(codes, (), "text").recoded(new_codes, tuple([found[i] for i in kept]))


def factorise(column: Column) -> Factor:
    """Make each distinct number a level."""
    if isinstance(column, Factor):
        return column
    if column.dtype.kind in "iu" and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low < 127:
            codes = np.subtract(column, low, dtype=column.dtype).astype(np.int8)
            span = Factor(codes, tuple(range(low, high + 1)))
            return span.onto(span.levels_in())
    codes, found = pd.factorize(column)
    order = np.argsort(found)
    ranks = np.full(len(found) + 1, -1, dtype=code_type(len(found)))
    ranks[order] = np.arange(len(found))
    levels = found[order].astype(column.dtype)
    if column.dtype.kind == "f" and column.itemsize < 8:
        levels = levels.astype(str).astype(np.float64)  # 0.1, not 0.10000000149
    return Factor(ranks.take(codes), tuple(levels.tolist()))
