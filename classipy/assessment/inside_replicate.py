"""Keeping a bootstrap's statistic from holding out a row whose copy still trains."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from classipy.errors import ClassipyError

_inside: ContextVar[bool] = ContextVar("inside_replicate", default=False)


@contextmanager
def inside_replicate() -> Iterator[None]:
    token = _inside.set(True)
    try:
        yield
    finally:
        _inside.reset(token)


def refuse_inside_replicate() -> None:
    if _inside.get():
        raise ClassipyError(
            "A bootstrap replicate holds copies of rows, so a statistic that holds rows out would "
            "test them on their own copies. Use fit.validate() for an error rate, tune before "
            "the bootstrap, or give cv() groups= that name each row."
        )
