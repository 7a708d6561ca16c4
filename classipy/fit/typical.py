"""Where a predictor is held when nothing is said of it."""

import numpy as np
import pandas as pd

from classipy.numerics.arrays import Floats


def typical_value(column: pd.Series, weights: Floats | None) -> float:
    """The mean of a number, or the code of a factor's mode."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return float(np.bincount(column.cat.codes.to_numpy() + 1, weights)[1:].argmax())
    values = column.to_numpy()
    seen = ~np.isnan(values)
    return float(np.average(values[seen], weights=None if weights is None else weights[seen]))
