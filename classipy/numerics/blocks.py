"""Work on cache-sized row blocks, with the threads over the blocks and BLAS held to one.

Inside a block, a product with a small result is written `np.dot`: `@` keeps the interpreter's
lock unless its result has 500 cells, and the threads would then take turns. But `np.dot` first
copies an operand that is not contiguous, such as the block itself.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import LibController, ThreadpoolController

from classipy.progress import still_working

T = TypeVar("T")
R = TypeVar("R")

BLOCK_CELLS = 2**18
MIN_BLOCK_ROWS = 512
MAX_BLOCK_ROWS = 2**15


def row_blocks(n_rows: int, width: int, min_rows: int | None = None) -> list[slice]:
    """Cut rows into blocks. The cuts ignore the thread count, so sums never depend on it."""
    fitting = BLOCK_CELLS // max(width, 1)
    if min_rows is None:
        # Threads take turns between numpy's calls, so larger data gets up to four times the block.
        min_rows = max(MIN_BLOCK_ROWS, min(4 * fitting, -(-n_rows // 16)))
    return even_cuts(n_rows, min(max(fitting, min_rows), MAX_BLOCK_ROWS))


def even_cuts(n_rows: int, most: int) -> list[slice]:
    """The fewest blocks of at most so many rows."""
    count = max(-(-n_rows // most), 1)
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (scipy has its own BLAS, seen only once it is loaded)

    return ThreadpoolController().select(user_api="blas")


def _set_threads(counts: dict[LibController, int]) -> None:
    # threadpoolctl reserves OpenBLAS for the thread that set it, until that thread leaves a
    # `with` block. This block limits nothing, and lets any other thread set the count back.
    if counts:
        with _blas().select(user_api=[]).limit():
            for library, count in counts.items():
                library.set_num_threads(count)


class _Hold:
    """Keeps BLAS libraries at one thread until the last holder leaves."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self.lowered: dict[LibController, int] = {}

    @contextmanager
    def on(self, libraries: Sequence[LibController]) -> Iterator[None]:
        try:
            with self._lock:
                self._holders += 1
                if self._holders == 1:
                    self.lowered = {lib: n for lib in libraries if (n := lib.num_threads or 1) > 1}
                    _set_threads(dict.fromkeys(self.lowered, 1))
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self.restore()

    def restore(self) -> None:
        # A count other than one was set by someone else meanwhile, and stands.
        _set_threads({lib: n for lib, n in self.lowered.items() if lib.num_threads == 1})
        self.lowered = {}


class _Workers:
    """One pool of threads, which starts when it is needed and ends when the last keeper leaves."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._keepers = 0
        self._pool: ThreadPoolExecutor | None = None

    @contextmanager
    def kept(self) -> Iterator[None]:
        try:
            with self._lock:
                self._keepers += 1
            yield
        finally:
            with self._lock:
                self._keepers -= 1
                if self._keepers == 0 and (pool := self._pool) is not None:
                    self._pool = None
                    pool.shutdown()

    def pool(self, count: int) -> ThreadPoolExecutor | None:
        """None where no thread can start, as in a browser."""
        with self._lock, suppress(RuntimeError):
            if self._pool is None:
                pool = ThreadPoolExecutor(count)
                pool.submit(int)  # starts the first thread
                self._pool = pool
        return self._pool


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.hold = _Hold()


_process, _thread, _workers = _Hold(), _ThisThread(), _Workers()

# Set while an item of `in_threads` runs. It holds each thread's scratch space.
_rooms: ContextVar[threading.local | None] = ContextVar("rooms", default=None)


def _start_afresh() -> None:
    """A forked child inherits the hold, but not the threads that would have ended it."""
    global _process, _workers
    _process.restore()
    _process, _workers = _Hold(), _Workers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def _has_one_count(library: LibController) -> bool:
    """Whether the count is surely the whole process's. MKL and OpenMP keep one for each thread."""
    return library.internal_api == "openblas" and library.threading_layer != "openmp"


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, and then restore it."""
    still_working()
    if _rooms.get() is not None:
        yield
        return
    libraries = _blas().lib_controllers
    # The thread's own hold lowers whatever the process's hold has left above one.
    with (
        _process.on([*filter(_has_one_count, libraries)]),
        _thread.hold.on(libraries),
        _workers.kept(),
    ):
        yield


@contextmanager
def kept_workers() -> Iterator[None]:
    """Let several passes use the same threads, while BLAS has its own between them."""
    with _workers.kept():
        yield


def _allowed_threads() -> int:
    """How many threads BLAS had before the hold."""
    if _blas().lib_controllers:
        return max((_thread.hold.lowered | _process.lowered).values(), default=1)
    # Apple's Accelerate cannot be asked. It takes every core unless this variable limits it.
    limit = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    return int(limit) if limit.isdecimal() else os.cpu_count() or 1


def scratch(n_rows: int, n_columns: int) -> NDArray[np.float64]:
    """Room that lasts until this thread asks again, so that blocks need no fresh pages.

    Dask's workers hand freed memory straight back to the system, which would double a pass.
    """
    room = _rooms.get()
    if room is None:
        return np.empty((n_rows, n_columns))
    if not hasattr(room, "cells") or len(room.cells) < n_rows * n_columns:
        room.cells = np.empty(n_rows * (n_columns + 1))  # blocks differ by a row at most
    return room.cells[: n_rows * n_columns].reshape(n_rows, n_columns)


def row_products(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """`a @ b.T` for long rows, with neither a copy nor the interpreter's lock.

    The rows are cut into enough stretches for the stacked results to have 500 cells.
    """
    count = 500 // max(len(a) * len(b), 1) + 1
    length = a.shape[1] // count
    left, right = (m[:, : count * length].reshape(len(m), count, length) for m in (a, b))
    products: NDArray[Any] = (left.swapaxes(0, 1) @ right.transpose(1, 2, 0)).sum(axis=0)
    return products + a[:, count * length :] @ b[:, count * length :].T


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `work(item)` in order, on as many threads as BLAS was allowed.

    Callers that overlap, such as Dask's tasks, share those threads. Only a few results are alive
    at once, and a call from inside `work` runs in place. `work` sees the caller's context
    variables, which hold numpy's error settings and the list of collected warnings.
    """
    still_working()
    if len(items) < 2 or _rooms.get() is not None:
        yield from map(work, items)
        return
    rooms = threading.local()
    by_thread = [library for library in _blas().lib_controllers if not _has_one_count(library)]

    def run(item: T) -> R:
        _rooms.set(rooms)
        still_working()
        with _thread.hold.on(by_thread) if by_thread else nullcontext():
            return work(item)

    with single_threaded_blas():
        threads = _allowed_threads()
        pool = _workers.pool(threads) if threads > 1 else None
        if pool is None:
            yield from (copy_context().run(run, item) for item in items)
            return
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, run, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            wait([future for future in pending if not future.cancel()])


def for_each(work: Callable[[T], object], items: Sequence[T]) -> None:
    """Run `work` on every item for its effect, such as filling a slice of an array."""
    deque(in_threads(work, items), maxlen=0)
