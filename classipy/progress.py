"""A progress bar that appears only once work turns out to be slow."""

import threading
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 2.0

# One bar at a time: inner loops of an outer one that has a bar stay quiet.
_showing = threading.Lock()


@cache
def _bar() -> Any:
    """tqdm without its monitor thread, and without the lock that fixes how processes start."""
    from tqdm import tqdm

    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())
    return bar


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield the items, showing a bar on standard error after about two seconds."""
    remaining = iter(items)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for done, item in enumerate(remaining, start=1):
        yield item
        if done < total and time.monotonic() > deadline and _showing.acquire(blocking=False):
            try:
                yield from _bar()(remaining, label, total, leave=False, initial=done, miniters=1)
            finally:
                _showing.release()
