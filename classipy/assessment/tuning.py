"""Choosing a model's settings by cross-validation."""

import copy
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.folds import Fold, Learner, TrainingSet
from classipy.assessment.held_out import held_out_results
from classipy.assessment.metrics import ACCURACY
from classipy.assessment.resampling import METRICS, check_one_class_a_row, measure, summarise
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table
from classipy.errors import ClassipyError, listing, suggestion
from classipy.numerics.arrays import Floats
from classipy.plots.curves import MOST_WITH_ERRORS, draw_grid
from classipy.plots.panel import Panel

FitT = TypeVar("FitT")

MAX_SETTINGS = 10_000


def expand_grid(grid: Mapping[str, Any], name: str, known: Collection[str]) -> list[dict[str, Any]]:
    """Every combination of the grid's values, with the last setting changing fastest."""
    if not isinstance(grid, Mapping) or not grid:
        raise ClassipyError('grid must map settings to values, such as {"k": range(1, 30)}.')
    axes = {}
    for setting, values in grid.items():
        if setting not in known:
            raise ClassipyError(
                f"{name} has no setting {setting!r} to tune; it has {listing(known, 12)}."
                f"{suggestion(setting, known)}"
            )
        several = isinstance(values, Iterable) and not isinstance(values, str)
        taken = itertools.islice(values, MAX_SETTINGS + 1) if several else [values]
        axes[setting] = [v.item() if isinstance(v, np.generic) else copy.deepcopy(v) for v in taken]
    if not 0 < math.prod(map(len, axes.values())) <= MAX_SETTINGS:
        raise ClassipyError(f"The grid must hold from 1 to {MAX_SETTINGS:,} combinations.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


class SearchResult(NamedTuple):
    scheme: Scheme
    measures: list[dict[str, float]]
    """Each candidate's metrics, as `summarise` gives them."""
    best: int


def search(candidates: Sequence[Learner], rows: TrainingSet, scheme: Scheme) -> SearchResult:
    """Measure each candidate on the same resamples, and find the most accurate."""
    check_one_class_a_row(rows.sample)

    def measured(posterior: Floats, fold: Fold) -> list[float]:
        return measure(posterior if fold.scorable.all() else posterior[fold.scorable], fold.test.y)

    found = held_out_results(candidates, rows, [*scheme.resamples().values()], measured)
    values = np.array([[each or [np.nan] * len(METRICS) for each in fold] for fold in found])
    measures = [summarise(each) for each in values.swapaxes(0, 1)]
    # A setting that fails on some folds must not win by being judged on the easier ones.
    scored = np.isfinite(values[..., 0]).sum(axis=0)
    accuracy = np.nan_to_num([each[ACCURACY.name] for each in measures])
    best = ACCURACY.first_best(np.where(scored == scored.max(), accuracy, -1))
    return SearchResult(scheme, measures, best)


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Printable, Generic[FitT]):
    """What `tune` returns: every setting's results, the best setting, and the fit that uses it.

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.tune({"link": ["logit", "probit"]}, seed=1).results.shape
    (2, 5)
    """

    fit: FitT
    _heading: Sequence[str]
    _settings: Sequence[dict[str, Any]]
    _found: SearchResult
    _index: pd.Index

    @property
    def results(self) -> Table:
        """A row for each setting, with its accuracy and kappa over the folds."""
        parts = map(pd.DataFrame, (self._settings, self._found.measures))
        return frame_table(pd.concat(parts, axis=1), row_names=False)

    @property
    def best(self) -> dict[str, Any]:
        """The most accurate setting; the first in the grid, of any that tie."""
        return copy.deepcopy(self._settings[self._found.best])

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row."""
        return self._found.scheme.labelled(self._index)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw the accuracy along the grid, with its standard error, and ring the best setting.

        >>> import classipy as cp
        >>> fit = cp.knn("Species ~ .", cp.load_dataset("iris"))
        >>> fit.tune({"k": range(1, 30, 2)}, seed=1).plot().get_xlabel()
        'k'
        """
        results, panel = self.results.to_frame(), Panel.on(ax)
        scheme, _, best = self._found
        # Repeats reuse the same rows, so only the folds of one repeat count as independent.
        errors = results["AccuracySD"].to_numpy() / np.sqrt(scheme.ids.max())
        settings, accuracy = results[list(self.best)], results["Accuracy"]
        title = draw_grid(panel, settings, accuracy, errors, best, self._heading[0])
        bars = "Bars are \u00b11 standard error." * (len(panel.entries) <= MOST_WITH_ERRORS + 1)
        return panel.finish([f"{scheme.description}.", bars], title, legend)

    def _blocks(self) -> Sequence[Block]:
        chosen = ", ".join(f"{name} = {value!r}" for name, value in self.best.items())
        title = "Resampling results across tuning parameters:"
        note = f"The most accurate setting is {chosen}; .fit uses it."
        return [*self._heading, title, "", self.results, "", note]
