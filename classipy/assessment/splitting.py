"""One random split of a data set, as R draws it."""

from numbers import Integral, Real

import numpy as np
import pandas as pd

from classipy.arguments import Data, documented
from classipy.errors import ClassipyError
from classipy.formula import as_frame
from classipy.rcompat.random_stream import RRandom


@documented()
def train_test_split(
    data: Data, size: float, seed: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that R's `set.seed(seed); sample(nrow(data), size)` picks, and the rest.

    The training rows come in the order drawn, and the test rows in the data's order.

    Parameters
    ----------
    size
        The number of training rows, or their share, which is rounded down as in R.

    >>> import classipy as cp
    >>> train, test = cp.train_test_split(cp.load_dataset("iris"), 0.8, seed=1)
    >>> len(train), len(test), train.index[:3].tolist()
    (120, 30, [67, 128, 42])
    """
    frame = as_frame(data)
    drawn = RRandom(seed).permutation(len(frame), _training_rows(size, len(frame)))
    return frame.take(drawn), frame.take(np.delete(np.arange(len(frame)), drawn))


def _training_rows(size: object, n_rows: int) -> int:
    if n_rows < 2:
        raise ClassipyError(f"A split needs at least 2 rows, but data has {n_rows}.")
    if isinstance(size, Real) and not isinstance(size, bool):
        # 1.0 is a share, and 0.7 * len(data) a count that R would round down.
        is_share = not isinstance(size, Integral) and size <= 1
        count = float(size) * n_rows if is_share else float(size)
        if 1 <= count < n_rows:
            return int(count)
    raise ClassipyError(
        f"size must leave rows on both sides: a count from 1 to {n_rows - 1:,}, "
        f"or a share between 0 and 1 that comes to at least one row, not {size!r}."
    )
