"""A progress bar that appears only once work turns out to be slow."""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 2.0

# One bar at a time: inner loops of an outer one that has a bar stay quiet.
_showing = threading.Lock()


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield the items, showing a bar on standard error after about two seconds."""
    remaining = iter(items)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for done, item in enumerate(remaining, start=1):
        yield item
        if done < total and time.monotonic() > deadline and _showing.acquire(blocking=False):
            try:
                from tqdm import tqdm

                yield from tqdm(remaining, label, total, leave=False, initial=done)
            finally:
                _showing.release()
