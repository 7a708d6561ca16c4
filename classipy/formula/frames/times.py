"""Dates and durations, which a model reads as days."""

import re
from datetime import date, timedelta, tzinfo
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.values import Factor
from classipy.numerics.arrays import Floats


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
