"""From a plain frame to a design matrix, with R's treatment contrasts.

A plain frame holds float64 numbers and Categoricals, and nothing else. A term is a tuple of one
or two variables, and an interaction always comes with its main effects.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.twin.plain.algebra import with_ones
from tests.twin.plain.answers import require


class Variable(NamedTuple):
    column: str
    call: str = "{}"

    def __str__(self):
        return self.call.format(self.column)


def _scale(train, values):
    require(np.ptp(train) > 0)
    return (values - train.mean()) / train.std(ddof=1)


def _poly(train, values):
    require(len(np.unique(train)) > 2)

    def powers(x):
        return with_ones(np.column_stack([x - train.mean(), (x - train.mean()) ** 2]))

    root = np.linalg.qr(powers(train), mode="r")
    weights = np.linalg.inv(root * np.sign(root.diagonal())[:, None])[:, 1:]
    columns = (powers(values)[:, :, None] * weights).sum(axis=1)
    return columns * (np.abs(columns) > 1e-15)  # exactly zero at a root


CALLS = {
    "{}": lambda train, values: values,
    "I({}^2)": lambda train, values: values**2,
    "log(abs({}) + 1)": lambda train, values: np.log(np.abs(values) + 1),
    "scale({})": _scale,
    "poly({}, 2)": _poly,
}


def _codes(train, values):
    """The values' codes, NaN for a level that training lacks, and the number of levels."""
    if train.categories.dtype == bool:  # as in R, a logical always has both levels
        seen = np.arange(2)
    else:
        seen = np.unique(train.codes[train.codes >= 0])
    codes = np.searchsorted(seen, values.codes).astype(float)
    return np.where(np.isin(values.codes, seen), codes, np.nan), len(seen)


def design(terms, columns, learn_from, train, rows, as_codes):
    """The matrix of some rows, which of them are known, and the level counts of coded columns.

    Calls learn from the rows `learn_from`, and factors take their levels from the rows `train`.
    """
    blocks, n_levels, unseen = {}, {}, np.zeros(len(rows), bool)
    for variable in (term[0] for term in terms if len(term) == 1):
        column = columns[variable.column]
        if isinstance(column, pd.Categorical):
            block, count = _codes(column[train], column[rows])
            unseen |= np.isnan(block)
            if as_codes:
                n_levels[sum(each.shape[1] for each in blocks.values())] = count
            else:
                block = 1.0 * (block[:, None] == np.arange(1, count))
        else:
            known = column[learn_from]
            block = CALLS[variable.call](known[~np.isnan(known)], column[rows])
        blocks[variable] = block.reshape(len(rows), -1)
        unseen |= np.isnan(blocks[variable]).any(axis=1)
    products = [
        (blocks[second][:, :, None] * blocks[first][:, None, :]).reshape(len(rows), -1)
        for first, second in (term for term in terms if len(term) == 2)
    ]
    return np.hstack([*blocks.values(), *products]), ~unseen, n_levels
