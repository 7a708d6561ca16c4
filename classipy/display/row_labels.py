"""Row labels as a pickle may hold them."""

from typing import Any

import numpy as np
import pandas as pd


def without_spare_labels(value: Any) -> Any:
    """An index, or a Series or frame on one, less the labels of rows that it no longer has.

    Taking rows leaves those behind as unused levels or categories, or in a shared buffer.
    """
    if type(value) in (pd.Series, pd.DataFrame):
        return value.set_axis(without_spare_labels(value.index))
    if isinstance(value, pd.MultiIndex):
        value = value.remove_unused_levels()
        return value.set_levels([without_spare_labels(level) for level in value.levels])
    if isinstance(value, pd.CategoricalIndex):
        return value.remove_unused_categories()
    if isinstance(value, pd.Index) and not isinstance(value.dtype, np.dtype):
        return pd.Index(value.array.take(np.arange(len(value))), name=value.name)
    return value
