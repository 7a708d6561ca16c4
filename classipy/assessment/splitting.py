"""One random split of a data set, as R draws it."""

import math
from numbers import Integral, Real

import numpy as np
import pandas as pd

from classipy.arguments import Data, documented
from classipy.errors import ClassipyError
from classipy.formula import as_frame
from classipy.rcompat.random_stream import RRandom


@documented()
def train_test_split(
    data: Data,
    size: float | None = None,
    seed: int | None = None,
    *,
    train_size: float | None = None,
    test_size: float | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that R's `set.seed(seed); sample(nrow(data), size)` picks, and the rest.

    The training rows come in the order drawn, and the test rows in the data's order.

    Parameters
    ----------
    size
        The number of training rows, or their share, which is rounded down as in R.
    train_size
        The same as `size`.
    test_size
        The number of test rows, or their share, which is rounded up. None takes the rest. With
        `train_size` too, the rows beyond both are left out.

    >>> import classipy as cp
    >>> train, test = cp.train_test_split(cp.load_dataset("iris"), test_size=0.2, seed=1)
    >>> len(train), len(test), train.index[:3].tolist()
    (120, 30, [67, 128, 42])
    """
    if pd.api.types.is_list_like(size):
        raise ClassipyError(
            "train_test_split takes one frame, with the response among its columns: "
            "train, test = train_test_split(data, test_size=0.25)."
        )
    if size is not None and train_size is not None:
        raise ClassipyError("size and train_size mean the same. Give only one.")
    frame = as_frame(data)
    name, size = ("train_size", train_size) if size is None else ("size", size)
    n_train, n_used = _counts(name, size, test_size, len(frame))
    drawn = RRandom(seed).permutation(len(frame), n_train if n_used == len(frame) else n_used)
    train = drawn[:n_train]
    used = np.arange(len(frame)) if n_used == len(frame) else drawn
    return frame.take(train), frame.take(np.setdiff1d(used, train))


def _counts(name: str, size: object, test_size: object, n_rows: int) -> tuple[int, int]:
    """The number of training rows, and of those in either part."""
    if n_rows < 2:
        raise ClassipyError(f"A split needs at least 2 rows, but data has {n_rows}.")
    if size is None and test_size is None:
        raise ClassipyError("Give train_size or test_size, as a number of rows or as their share.")
    if test_size is None:
        return int(_as_rows(name, size, n_rows)), n_rows
    test = _as_rows("test_size", test_size, n_rows)
    if size is None:
        return n_rows - _rounded_up(test), n_rows
    train = _as_rows(name, size, n_rows)
    if (total := _rounded_up(train + test)) > n_rows:
        raise ClassipyError(
            f"{name} and test_size come to {total:,} rows, and data has {n_rows:,}. Give only one."
        )
    is_whole = math.isclose(train + test, n_rows, rel_tol=1e-14)
    return int(train), n_rows if is_whole else int(train) + _rounded_up(test)


def _rounded_up(count: float) -> int:
    return math.ceil(round(count, 6))  # 0.07 * 100 is a little over 7


def _as_rows(name: str, size: object, n_rows: int) -> float:
    if isinstance(size, Real) and not isinstance(size, bool):
        # 1.0 is a share, and 0.7 * len(data) a count that is still to be rounded.
        is_share = not isinstance(size, Integral) and size <= 1
        count = float(size) * n_rows if is_share else float(size)
        rounded = _rounded_up if name == "test_size" else int
        if math.isfinite(count) and 1 <= rounded(count) < n_rows:
            return count
    raise ClassipyError(
        f"{name} must leave rows on both sides: a count from 1 to {n_rows - 1:,}, "
        f"or a share between 0 and 1 that comes to at least one row, not {size!r}."
    )
