"""One column, in whatever dtype it came, as numbers or a factor. Times are read as days."""

import re
from datetime import date, timedelta, tzinfo
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.limits import MAX_COLUMNS
from classipy.formula.values import LARGEST_EXACT, Column, Factor, code_type, logical, sort_key
from classipy.numerics.arrays import Floats, Ints


def read_column(array: Any, name: str) -> Column:
    """Read a numpy or pandas array. Plain numbers are returned as they are, without a copy.

    Whole numbers that fit no numpy type exactly are Python's integers, with NaN for missing.
    """
    if isinstance(array, Factor):
        return array
    dtype = array.dtype
    if isinstance(dtype, pd.SparseDtype):
        return read_column(np.asarray(array), name)
    if isinstance(array, np.ndarray) and dtype.kind in "fiub":
        return logical(array) if dtype.kind == "b" else array
    if isinstance(array, pd.Categorical):
        levels = _as_levels(array.categories)
        return Factor(array.codes, levels, "ordered" if array.ordered else "factor")
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        arrow = array.__arrow_array__()
        if hasattr(arrow.type, "index_type"):
            return _read_arrow_dictionary(arrow, name)
        if is_text_array(array):
            encoded = arrow.cast("large_string").dictionary_encode().combine_chunks()
            codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
            return text_factor(codes.to_numpy(), encoded.dictionary.to_pylist())
    if dtype.kind == "f":
        return array.to_numpy(dtype=dtype.numpy_dtype, na_value=np.nan)
    if dtype.kind in "iu":
        return _with_gaps(array.to_numpy(dtype=dtype.numpy_dtype, na_value=0), array.isna())
    if dtype.kind == "b":
        return logical(array.to_numpy(dtype=bool, na_value=False), np.asarray(array.isna()))
    if dtype.kind in "mM":
        return days(array)
    return _read_objects(np.asarray(array, dtype=object), name)


def is_text_array(array: Any) -> bool:
    """Whether a pandas array has one of the dtypes for text."""
    if isinstance(array.dtype, pd.ArrowDtype):
        return str(array.dtype.pyarrow_dtype) in ("string", "large_string", "string_view")
    return isinstance(array.dtype, pd.StringDtype)


def _with_gaps(whole: Any, missing: Any) -> Column:
    if not missing.any():
        return whole
    fits = whole.min() >= -LARGEST_EXACT and whole.max() <= LARGEST_EXACT
    values = whole.astype(np.float64 if fits else object)
    values[missing] = np.nan
    return values


def _as_levels(values: Any) -> tuple[Any, ...]:
    if values.dtype.kind == "f" and values.dtype.itemsize < 8:
        values = np.asarray(values).astype(str).astype(np.float64)  # 0.1, not 0.10000000149
    return tuple(values.tolist())


def _read_arrow_dictionary(arrow: Any, name: str) -> Column:
    import pyarrow

    text = is_text_array(pd.arrays.ArrowExtensionArray(pyarrow.array([], arrow.type.value_type)))
    values = pyarrow.large_string() if text else arrow.type.value_type
    plain = pyarrow.dictionary(pyarrow.int32(), values, arrow.type.ordered)
    return read_column(arrow.cast(plain).to_pandas().array, name)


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
    if held == "integer":
        whole = np.array([*map(int, text.levels), 0], dtype=object)
        if np.abs(whole).max() < 2**63:
            whole = whole.astype(np.int64)
        return _with_gaps(whole.take(text.codes), text.codes < 0)
    if held in ("floating", "mixed-integer-float", "decimal", "empty"):
        narrow = set(map(type, text.levels)) in ({np.float32}, {np.float16})
        dtype = type(text.levels[0]) if narrow else np.float64
        return text.spread(np.array(text.levels, dtype=dtype), dtype(np.nan))
    if held in ("date", "datetime", "datetime64"):
        return text.spread(days_of_dates(text.levels, name), np.nan)
    if held == "timedelta":
        return text.spread(days(pd.to_timedelta(text.levels)), np.nan)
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
    column = column.astype(column.dtype.newbyteorder("="), copy=False)  # as pandas needs
    codes, found = pd.factorize(column)
    order = np.argsort(found)
    ranks = np.full(len(found) + 1, -1, dtype=code_type(len(found)))
    ranks[order] = np.arange(len(found))
    return Factor(ranks.take(codes), _as_levels(found[order].astype(column.dtype)))


class TimeType(NamedTuple):
    """What a column's days stand for. Zoned times count from 1970-01-01 in UTC."""

    kind: Literal["dates with no time zone", "times with a time zone", "durations"]
    zone: tzinfo | None = None

    def value(self, days: float) -> pd.Timestamp | pd.Timedelta:
        """The time that a number of days stands for."""
        microseconds = round(days * 86_400e6)
        if self.kind == "durations":
            return pd.Timedelta(np.timedelta64(microseconds, "us"))
        return pd.Timestamp(microseconds, unit="us", tz=self.zone)


def time_type(array: Any) -> TimeType | None:
    """The type of a numpy or pandas array of times, going by its first value; else None."""
    if isinstance(array, Factor) or array.dtype.kind not in "mMO":
        return None
    first = next((cell for cell in array if not _is_blank(cell)), None)
    if isinstance(first, timedelta | np.timedelta64):
        return TimeType("durations")
    if not isinstance(first, date | np.datetime64):
        return None
    zone = getattr(first, "tzinfo", None)
    return TimeType("dates with no time zone" if zone is None else "times with a time zone", zone)


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else np.ndim(cell) == 0 and bool(pd.isna(cell))


def days(times: Any) -> Floats:
    """A numpy or pandas array of dates or durations, with NaN for missing."""
    if not isinstance(times, np.ndarray):
        index = pd.DatetimeIndex(times) if times.dtype.kind == "M" else pd.TimedeltaIndex(times)
        times = (index.tz_convert(None) if getattr(index, "tz", None) else index).to_numpy()
    since = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    return since / np.timedelta64(1, "D")


def days_of_dates(dates: tuple[Any, ...], name: str) -> Floats:
    """Date and time objects, whose zones may differ."""
    stamps = [pd.Timestamp(each) for each in dates]
    if len({stamp.tz is None for stamp in stamps}) > 1:
        raise ClassipyError(
            f"Column {name!r} mixes times with and without a time zone. Give them all one."
        )
    return days(pd.to_datetime(stamps, utc=True))


def days_of_text(text: str, column: TimeType | None) -> float:
    """A date such as "2005-01-31", read in the zone of the column that it is compared with."""
    if not re.match(r"\d{4}-\d\d", text) or (column and column.kind == "durations"):
        raise ValueError(text)
    stamp, zone = pd.Timestamp(text), None if column is None else column.zone
    if stamp.tz is None:
        stamp = stamp.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    elif zone is None:
        raise ValueError(text)
    return float(days(pd.DatetimeIndex([stamp]))[0])


def check_time_type(name: str, then: TimeType | None, array: Any) -> None:
    """Refuse a column of new data whose days would not mean what they did in the fit."""
    now = time_type(array)
    if (then and then.kind) == (now and now.kind) or pd.isna(array).all():
        return
    held = now.kind if now else "numbers" if array.dtype.kind in "fiu" else "text or labels"
    way_out = {
        None: "Give numbers on the scale of the training data.",
        "durations": "Convert it with pd.to_timedelta().",
        "dates with no time zone": "Convert it with pd.to_datetime(), and drop any zone with "
        ".dt.tz_localize(None).",
        "times with a time zone": "Convert it with pd.to_datetime(), and name its zone with "
        ".dt.tz_localize().",
    }[None if then is None else then.kind]
    raise ClassipyError(
        f"Column {name!r} held {'numbers' if then is None else then.kind} when the model was "
        f"fitted, but now holds {held}. {way_out}"
    )
