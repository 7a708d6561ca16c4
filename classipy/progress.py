"""A progress bar that appears only once a call turns out to be slow.

The user's call is one job. Its outermost loop of known length fills the bar. Until it has one, the
bar shows the time spent, which the passes over the rows keep up to date.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeVar, cast

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

PATIENCE_SECONDS = 2.0

# One bar at a time, however many threads of the user's are making calls.
_showing = threading.Lock()


@cache
def _bar() -> Any:
    """tqdm without its monitor thread, and without the lock that fixes how processes start."""
    from tqdm import tqdm

    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())
    return bar


class _Job:
    def __init__(self, name: str) -> None:
        self.name = self.label = name
        self.total: int | None = None
        self.done = 0
        self._started, self._bar = time.monotonic(), None
        self._lock = threading.RLock()  # worker threads report too

    def show(self) -> None:
        waited = time.monotonic() - self._started
        if waited <= PATIENCE_SECONDS or self.done == self.total:
            return
        with self._lock:
            if self._bar is not None:
                self._bar.update(self.done - self._bar.n)
            elif _showing.acquire(blocking=False):
                layout = None if self.total else "{desc}: still working [{elapsed}]"
                options = {"initial": self.done, "bar_format": layout, "miniters": 0}
                self._bar = _bar()(None, self.label, self.total, leave=False, **options)

    def count(self, label: str, total: int | None) -> None:
        """Clear the bar, and start on a loop of `total` items, or on work of unknown length."""
        with self._lock:
            bar, self._bar = self._bar, None
            self.label, self.total, self.done = label, total, 0
            if bar is not None:
                _showing.release()
                bar.close()


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def watched(function: Function) -> Function:
    """The same function, as a job of its own unless it is called within one."""

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if _job.get() is not None:
            return function(*args, **keywords)
        job = _Job(function.__name__)
        token = _job.set(job)
        try:
            return function(*args, **keywords)
        finally:
            _job.reset(token)
            job.count(job.name, 0)

    return cast(Function, call)


def still_working() -> None:
    """Show or refresh the bar, if the user has waited long enough."""
    if (job := _job.get()) is not None:
        job.show()


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield the items, and count them in the bar unless an outer loop is being counted."""
    job = _job.get() or _Job(label)
    counts = job.total is None
    if counts:
        job.count(label, total)
    try:
        for item in items:
            yield item
            job.done += counts
            job.show()
    finally:
        if counts:
            job.count(job.name, None)
