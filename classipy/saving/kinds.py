"""The kinds of value that JSON lacks: containers, and the types that labels and arguments have."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from operator import attrgetter
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.limits import MAX_SEQUENCE


@dataclass(frozen=True)
class Kind:
    """How one type of value is taken apart into named fields, and put together again."""

    of: type | tuple[type, ...]
    fields: Mapping[str, Callable[[Any], Any]]
    build: Callable[..., Any]
    """It takes the fields by name."""
    attributes: frozenset[str] = field(default_factory=frozenset)
    """Of one of classipy's own records: those that are stored, or left out on purpose."""
    holds_rows: bool = False


def _kind(of: Any, build: Callable[..., Any], *same: str, **fields: Callable[[Any], Any]) -> Kind:
    return Kind(of, {name: attrgetter(name) for name in same} | fields, build)


def _as_text(of: type, read: Callable[[str], Any], write: Callable[[Any], str] = str) -> Kind:
    return _kind(of, lambda text: read(text), text=write)


def _zone_name(zone: dt.tzinfo) -> str | int:
    """A name in the time zone database, or else a fixed offset in seconds."""
    text = str(zone).rstrip("')")  # dateutil's zones print as tzfile('.../Europe/Paris')
    names = [name for name in available_timezones() if f"/{text}".endswith(f"/{name}")]
    if names and not isinstance(zone, dt.timezone):
        return max(names, key=len)
    if (offset := zone.utcoffset(None)) is None:
        raise ClassipyError(f"The time zone {zone} has no name. Give it one with .dt.tz_convert().")
    return int(offset.total_seconds())


def _zone(name: str | int) -> dt.tzinfo:
    if isinstance(name, int):
        return dt.timezone(dt.timedelta(seconds=name))
    if name not in available_timezones():
        raise ClassipyError(f"The time zone {name[:40]!r} is not known here. Install tzdata.")
    return ZoneInfo(name)


def _ticks(time: pd.Timestamp | pd.Timedelta) -> int:
    return int(time.asm8.view("i8"))


def _timestamp(ticks: int, unit: str, tz: dt.tzinfo | None) -> pd.Timestamp:
    stamp = pd.Timestamp(np.datetime64(ticks, unit))  # type: ignore[call-overload]
    # Given a name, pandas takes its own usual class of zone, which dtypes must share to be equal.
    return stamp if tz is None else stamp.tz_localize("UTC").tz_convert(getattr(tz, "key", tz))


def _index(items: tuple[Any, ...]) -> pd.Index:
    return pd.Index(list(items), tupleize_cols=False)


def _scalar(type: str, value: Any) -> Any:
    return _SCALARS[type](value)


def _range(start: int, stop: int, step: int) -> range:
    if len(numbers := range(start, stop, step)) > MAX_SEQUENCE:
        raise ValueError("a range is too long to be an argument")
    return numbers


def _datetime(text: str, tzinfo: dt.tzinfo | None, fold: int) -> dt.datetime:
    return dt.datetime.fromisoformat(text).replace(tzinfo=tzinfo, fold=fold)


_SCALARS = {np.dtype(code).name: np.dtype(code).type for code in "?efdbhiqlBHIQL"}
_STEPS = "start", "stop", "step"

# A value takes the first kind of which it is an instance.
PLAIN_KINDS = {
    "scalar": _kind(
        tuple(_SCALARS.values()),
        _scalar,
        type=attrgetter("dtype.name"),
        value=lambda v: v.item(),
    ),
    "number": _as_text(float, float),
    "list": _kind(list, lambda items: list(items), items=tuple),
    "map": _kind(Mapping, lambda items: dict(items), items=lambda v: tuple(v.items())),
    "range": _kind(range, _range, *_STEPS),
    "slice": _kind(slice, lambda start, stop, step: slice(start, stop, step), *_STEPS),
    "objects": _kind(
        np.ndarray, lambda items: np.array(items, object), items=lambda v: tuple(v.tolist())
    ),
    "index": _kind(pd.Index, _index, items=lambda v: tuple(v.tolist())),
    "series": _kind(pd.Series, pd.Series, "index", "name", data=lambda v: v.to_numpy()),
    "frame": _kind(pd.DataFrame, pd.DataFrame, "index", "columns", data=lambda v: v.to_numpy()),
    "timestamp": _kind(pd.Timestamp, _timestamp, "unit", "tz", ticks=_ticks),
    "duration": _kind(
        pd.Timedelta,
        lambda ticks, unit: pd.Timedelta(np.timedelta64(ticks, unit)),
        "unit",
        ticks=_ticks,
    ),
    "period": _kind(pd.Period, pd.Period, "ordinal", freq=attrgetter("freqstr")),
    "interval": _kind(pd.Interval, pd.Interval, "left", "right", "closed"),
    "datetime": _kind(
        dt.datetime,
        _datetime,
        "tzinfo",
        "fold",
        text=lambda v: v.replace(tzinfo=None).isoformat(),
    ),
    "date": _as_text(dt.date, dt.date.fromisoformat),
    "time": _as_text(dt.time, dt.time.fromisoformat),
    "timedelta": _kind(dt.timedelta, dt.timedelta, "days", "seconds", "microseconds"),
    "zone": _kind(dt.tzinfo, _zone, name=_zone_name),
    "decimal": _as_text(Decimal, Decimal),
    "fraction": _kind(Fraction, Fraction, "numerator", "denominator"),
    "bytes": _as_text(bytes, bytes.fromhex, bytes.hex),
    "uuid": _as_text(UUID, UUID),
}
