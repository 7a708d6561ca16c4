"""What a plain model learns from, and the ways in which it can have no answer."""

from typing import NamedTuple

import numpy as np

OPEN = -1.0
"""In place of a probability that the model's definition does not settle."""


class Refused(Exception):
    """The model does not exist on these rows, so classipy must refuse them."""


class Unsettled(Exception):
    """The model's definition settles no probability on these rows."""


class Training(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    """Class codes from zero, every one of which has a row."""
    weights: np.ndarray
    given_prior: np.ndarray | None
    n_levels: dict
    """For each column that holds a factor's codes, the number of its levels."""

    @property
    def prior(self):
        sizes = np.bincount(self.y) if self.given_prior is None else self.given_prior
        return sizes / sizes.sum()

    @property
    def groups(self):
        return [self.x[self.y == k] for k in range(len(self.prior))]


def require(condition):
    if not condition:
        raise Refused
