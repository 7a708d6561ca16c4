"""The error and warning types, and the phrases that messages share."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real
from pathlib import Path

import numpy as np

_PACKAGE = str(Path(__file__).parent)
_WRAPPERS = (str(Path(_PACKAGE, "habits")), str(Path(_PACKAGE, "progress.py")))
_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


class ClassipyError(ValueError):
    """Input that classipy refuses. The message names the cause and the way out."""


class ArgumentError(ClassipyError, TypeError):
    """A call or an operation that does not fit, where Python would raise a TypeError."""


class UnknownNameError(ClassipyError, AttributeError):
    """A member or a function that does not exist."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.name = None  # or Python adds a guess of its own, which may be a private name


class MissingExtraError(ClassipyError, ImportError):
    """An optional dependency that is not installed."""


class ClassipyWarning(UserWarning):
    """The base of every warning that classipy raises."""


class SeparationWarning(ClassipyWarning):
    """The predictors separate the classes, so maximum-likelihood estimates do not exist."""


class ConvergenceWarning(ClassipyWarning):
    """An iteration stopped before it converged."""


class CollinearityWarning(ClassipyWarning):
    """Some predictors are linear combinations of others."""


@contextmanager
def collected_warnings() -> Iterator[list[Warning]]:
    """Gather classipy's warnings in a list instead of issuing them.

    Python's warning filters are shared by all threads, so they are left alone.
    """
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn(message: str, category: type[Warning] = ClassipyWarning) -> None:
    """Warn, pointing at the user's own line however deep the call is."""
    if (collected := _collected.get()) is not None:
        collected.append(category(message))
        return
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def entry_point() -> str:
    """The name of the outermost function or property of classipy that is running."""
    name = ""
    frame = inspect.currentframe()
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith(_PACKAGE) and not file.startswith(_WRAPPERS):
            name = frame.f_code.co_name
        frame = frame.f_back
    return name


def listing(items: Collection[object], most: int = 6) -> str:
    """Name a few items for a message: `'a', 'b' and 3 more`."""
    shown = [repr(str(i)) if isinstance(i, str) else str(i) for i in islice(items, most)]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the nearest known name, or "" if none is near."""
    by_key = {str(candidate).strip().casefold(): str(candidate) for candidate in known}
    nearest = difflib.get_close_matches(str(name).strip().casefold(), by_key, n=1)
    return f" Did you mean {by_key[nearest[0]]!r}?" if nearest else ""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option that is not one of its choices."""
    if not (isinstance(value, str) and value in choices):
        options = ", ".join(map(repr, choices))
        given = repr(value)
        is_long = not isinstance(value, str) and (len(given) > 40 or "\n" in given)
        given = f"this {type(value).__name__}" if is_long else given
        raise ClassipyError(
            f"{name} must be one of {options}, not {given}.{suggestion(value, choices)}"
        )


def check_flag(name: str, value: object) -> bool:
    """Return an option as a bool, refusing anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ClassipyError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return an option as an int, refusing anything but a whole number in range."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        count: int = int(value)  # type: ignore[call-overload]
        if least <= count and (most is None or count <= most):
            return count
    span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise ClassipyError(f"{name} must be a whole number {span}, not {value!r}.")


def check_number(
    name: str, value: object, low: float, high: float = float("inf"), *, strict: bool = False
) -> float:
    """Return an option as a float, refusing anything outside [low, high], or (low, high)."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (not strict and number in (low, high) and abs(number) < 1e308):
            return number
    if high == float("inf"):
        span = f"above {low:g}" if strict else f"of at least {low:g}"
    else:
        span = f"{'strictly ' if strict else ''}between {low:g} and {high:g}"
    raise ClassipyError(f"{name} must be a number {span}, not {value!r}.")
