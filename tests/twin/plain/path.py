"""From a plain frame to posteriors: choose the rows, build the design, fit and predict."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tests.twin.plain.answers import OPEN, Refused, Training, Unsettled, require
from tests.twin.plain.design import design


@dataclass(frozen=True)
class Twin:
    frame: pd.DataFrame
    """The training rows and then the new ones, with the response y and the weights w."""
    terms: list
    chosen: np.ndarray
    """The positions of the training rows that the subset keeps."""
    model: Callable
    """Gives posteriors from a Training, the new rows' matrix, and the rows that were offered."""
    prior: np.ndarray | None = None
    as_codes: bool = False
    nudge: Callable = np.asarray
    """Applied to the design matrix, to see how much a result depends on rounding."""

    @cached_property
    def _columns(self):
        return {
            name: column.array if column.dtype == "category" else column.to_numpy()
            for name, column in self.frame.items()
        }

    @cached_property
    def _weighted(self):
        return self.chosen[self._columns["w"][self.chosen] != 0]

    @cached_property
    def rows(self):
        """The positions of the rows that the fit uses."""
        used = {"y", "w"} | {variable.column for term in self.terms for variable in term}
        gaps = np.any([pd.isna(self._columns[name]) for name in used], axis=0)
        return self._weighted[~gaps[self._weighted]]

    @cached_property
    def _classes(self):
        return np.unique(self._columns["y"].codes[self.rows])

    @property
    def levels(self):
        return self._columns["y"].categories[self._classes].tolist()

    def _posteriors(self, learn_from, train, test, prior, fewer=0):
        present, y = np.unique(self._columns["y"].codes[train], return_inverse=True)
        require(len(present) > 1)
        both = np.append(train, test)
        x, known, n_levels = design(
            self.terms, self._columns, learn_from, train, both, self.as_codes
        )
        x, new = np.split(self.nudge(x), [len(train)])
        scorable = known[len(train) :]
        prior = None if prior is None else prior[present] / prior[present].sum()
        training = Training(x, y, self._columns["w"][train] - fewer, prior, n_levels)
        posterior = np.zeros((len(test), len(self._classes)))
        try:
            found = self.model(training, np.where(scorable[:, None], new, x[0]), learn_from)
            posterior[:, np.isin(self._classes, present)] = found
        except Unsettled:
            posterior[:] = OPEN
        posterior[(posterior == OPEN).any(axis=1)] = OPEN
        posterior[~scorable] = np.nan
        return posterior

    def predict(self, new):
        """Unlike in a fold, a factor with one level is refused."""
        for column in (self._columns[term[0].column] for term in self.terms):
            if isinstance(column, pd.Categorical) and column.categories.dtype != bool:
                require(np.ptp(column.codes[self.rows]) > 0)
        return self._posteriors(self._weighted, self.rows, new, self.prior)

    def _held_out(self, held, prior, one_case=False):
        """The weights are counts. With `one_case`, a held-out row's other cases still train."""
        stays = ~held | (one_case & (self._columns["w"][self.rows] > 1))
        train = self.rows[stays]
        try:
            return self._posteriors(train, train, self.rows[held], prior, held[stays])
        except Refused:
            return np.full((held.sum(), len(self._classes)), np.nan)

    def cv(self, folds):
        posterior = np.empty((len(self.rows), len(self._classes)))
        for fold in np.unique(folds):
            posterior[folds == fold] = self._held_out(folds == fold, self.prior)
        return posterior

    def loocv(self, rows):
        """For some positions among the fit's rows. The prior stays that of all the rows."""
        shares = np.bincount(self._columns["y"].codes[self.rows])
        prior = shares if self.prior is None else self.prior
        return np.vstack([self._held_out(self.rows == self.rows[i], prior, True) for i in rows])
