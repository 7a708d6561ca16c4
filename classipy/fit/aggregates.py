"""Totals over the training rows, which a saved fit holds so that its reports need no rows."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

from classipy.errors import ClassipyError
from classipy.fit.rows import Absent

Compute = TypeVar("Compute", bound=Callable[[Any], Any])


def aggregate(name: str) -> Callable[[Compute], Compute]:
    """Let a loaded fit look up a method's result, under its name in the file format."""

    def decorate(compute: Compute) -> Compute:
        @wraps(compute)
        def find(self: Any) -> Any:
            known = self._rows.aggregates if isinstance(self._rows, Absent) else {}
            return known[name] if name in known else compute(self)

        vars(find)["aggregate"] = name
        return cast(Compute, find)

    return decorate


def aggregates_of(fit: object, names: Collection[str]) -> dict[str, Any]:
    """The named aggregates, less any that the fit itself refuses for lack of its rows."""
    members = (member for kind in reversed(type(fit).__mro__) for member in vars(kind).values())
    methods = {getattr(member, "aggregate", None): member for member in members}
    found = {}
    for name in names:
        with suppress(ClassipyError):
            found[name] = methods[name](fit)
    return found
