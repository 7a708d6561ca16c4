"""A `cached_property` without a lock, as Python has from 3.12.

In 3.11 all instances share one. A thread that holds it while it waits for the workers would
deadlock with any worker that wants the same property of another object.
"""

import functools
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: TID251
    def __get__(self, instance: Any, owner: type[Any] | None = None) -> T:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.attrname, self.func(instance))
