"""Several fits judged on the same folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.resampling import Resampling
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, matrix_table
from classipy.errors import ClassipyError, listing, suggestion
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """What `compare` returns."""

    _by_name: Mapping[Any, Resampling]
    _scheme: Scheme

    def __getitem__(self, name: Any) -> Resampling:
        """One fit's own cross-validation."""
        if not (pd.api.types.is_hashable(name) and name in self._by_name):
            raise ClassipyError(
                f"No fit is named {name!r}; they are {listing(self._by_name, 12)}."
                f"{suggestion(name, self._by_name)}"
            )
        return self._by_name[name]

    def __iter__(self) -> Iterator[Any]:
        """The fits' names."""
        return iter(self._by_name)

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, the same for every fit."""
        return next(iter(self._by_name.values())).fold_ids

    @property
    def errors(self) -> pd.DataFrame:
        """The error rate of each fit (columns) in each resample (rows)."""
        return pd.DataFrame({k: 1 - cv.resamples["Accuracy"] for k, cv in self._by_name.items()})

    @property
    def results(self) -> Table:
        """Each fit's mean error rate with its standard error, its accuracy and its kappa."""
        # Repeats reuse the same rows, so only the folds of one repeat count as independent.
        n_folds = self.errors.count() / len(self._scheme.ids)
        rows = [
            (cv.error_rate, cv.accuracy_sd / np.sqrt(count), cv.accuracy, cv.kappa)
            for cv, count in zip(self._by_name.values(), n_folds, strict=True)
        ]
        columns = ["Error", "Std. Error", "Accuracy", "Kappa"]
        return matrix_table(pd.DataFrame(rows, list(self._by_name), columns), 4)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of each fit's error rates over the resamples.

        >>> import classipy as cp
        >>> fits = [f("Species ~ .", cp.load_dataset("iris")) for f in (cp.lda, cp.qda)]
        >>> [name.get_text() for name in cp.compare(fits, seed=1).plot().get_xticklabels()]
        ['lda', 'qda']
        """
        panel = Panel.on(ax, boxes_size(len(self._by_name)))
        draw_boxes(panel, self.errors, self._scheme.description)
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        return [f"Resampling: {self._scheme.description}", "", self.results]
