"""Work on cache-sized row blocks, with the threads over the blocks and BLAS held to one.

Inside a block, a product with a small result is written `np.dot`: `@` keeps the interpreter's
lock unless its result has 500 cells, and the threads would then take turns. But `np.dot` first
copies an operand that is not contiguous, such as the block itself.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

BLOCK_CELLS = 2**18
MIN_BLOCK_ROWS = 512
LONG_BLOCK_ROWS = 2**14
MAX_BLOCK_ROWS = 2**15


def row_blocks(n_rows: int, width: int, min_rows: int | None = None) -> list[slice]:
    """Cut rows into blocks. The cuts ignore the thread count, so sums never depend on it."""
    fitting = BLOCK_CELLS // max(width, 1)
    if min_rows is None:
        # Long stretches of a column stream faster, so larger data gets up to four times the block.
        min_rows = max(MIN_BLOCK_ROWS, min(4 * fitting, LONG_BLOCK_ROWS, n_rows // 24))
    most = min(max(fitting, min_rows), MAX_BLOCK_ROWS)
    count = max(-(-n_rows // most), 1)
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (scipy has its own BLAS, seen only once it is loaded)

    return ThreadpoolController().select(user_api="blas")


class _BlasHold:
    """BLAS's thread count is global, so the first caller lowers it and the last restores it."""

    lock = threading.Lock()
    holders = 0
    threads = 1
    restore = ExitStack()


_worker = threading.local()


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads the caller had allowed it."""
    with _BlasHold.lock:
        if _BlasHold.holders == 0:
            libraries = _blas().lib_controllers
            _BlasHold.threads = max((lib.num_threads for lib in libraries), default=1)
            _BlasHold.restore.enter_context(_blas().limit(limits=1))
        _BlasHold.holders += 1
    try:
        yield _BlasHold.threads
    finally:
        with _BlasHold.lock:
            _BlasHold.holders -= 1
            if _BlasHold.holders == 0:
                _BlasHold.restore.close()


def _mark_worker() -> None:
    _worker.busy, _worker.scratch = True, np.empty(0)


def scratch(n_rows: int, n_columns: int) -> NDArray[np.float64]:
    """Room that lasts until this thread asks again, so that blocks need no fresh pages.

    Dask's workers hand freed memory straight back to the system, which would double a pass.
    """
    if not getattr(_worker, "busy", False):
        return np.empty((n_rows, n_columns))
    if len(_worker.scratch) < n_rows * n_columns:
        _worker.scratch = np.empty(n_rows * (n_columns + 1))  # blocks differ by a row at most
    return _worker.scratch[: n_rows * n_columns].reshape(n_rows, n_columns)


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `work(item)` in order, on as many threads as BLAS was allowed.

    Only a few results are alive at once, and a call from inside a worker runs in place.
    """
    if len(items) < 2 or getattr(_worker, "busy", False):
        yield from map(work, items)
        return
    with single_threaded_blas() as threads:
        pool = ThreadPoolExecutor(threads, initializer=_mark_worker)
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def for_each(work: Callable[[T], object], items: Sequence[T]) -> None:
    """Run `work` on every item for its effect, such as filling a slice of an array."""
    deque(in_threads(work, items), maxlen=0)
