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
from classipy.assessment.criterion import (
    BY_DEFAULT,
    Choice,
    Criterion,
    measure,
    standard_error,
    summarise,
)
from classipy.assessment.folds import Fold, Learner, TrainingSet
from classipy.assessment.held_out import held_out_results
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table
from classipy.errors import ClassipyError, listing
from classipy.habits.advice import Scope, keyword_advice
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
                f"{keyword_advice(setting, Scope(keywords=known, function=name))}"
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
    choice: Choice

    @property
    def best(self) -> int:
        return self.choice.best


def search(
    candidates: Sequence[Learner],
    rows: TrainingSet,
    scheme: Scheme,
    criterion: Criterion = BY_DEFAULT,
) -> SearchResult:
    """Measure each candidate on the same resamples, and find the best."""
    codes, n_classes = rows.class_codes, len(rows.design.classes)
    metrics = criterion.metrics(rows.sample, codes)

    def measured(posterior: Floats, fold: Fold) -> list[float]:
        posterior, y = posterior if fold.scorable.all() else posterior[fold.scorable], fold.test.y
        if codes is not None:  # costs and a user's metric speak of all the classes
            posterior, y = posterior @ np.eye(n_classes)[codes], codes[y]
        return measure(metrics, criterion.decision, posterior, y, fold.test.weights)

    found = held_out_results(candidates, rows, scheme.resamples, measured)
    values = np.array([[each or [np.nan] * len(metrics) for each in fold] for fold in found])
    choice = criterion.choose(values.swapaxes(0, 1), scheme)
    measures = [
        summarise({"Accuracy": values[:, i, 0], "Kappa": values[:, i, 1], choice.name: judged})
        for i, judged in enumerate(choice.values)
    ]
    return SearchResult(scheme, measures, choice)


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
        """A row for each setting, with its accuracy, its kappa and `metric` over the folds."""
        parts = map(pd.DataFrame, (self._settings, self._found.measures))
        return frame_table(pd.concat(parts, axis=1), row_names=False)

    @property
    def best(self) -> dict[str, Any]:
        """The best setting; the first in the grid, of any that tie."""
        return copy.deepcopy(self._settings[self._found.best])

    @property
    def metric(self) -> str:
        """The column of `results` that chose the best."""
        return self._found.choice.name

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row."""
        return self._found.scheme.labelled(self._index)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw the metric along the grid, with its standard error, and ring the best setting.

        >>> import classipy as cp
        >>> fit = cp.knn("Species ~ .", cp.load_dataset("iris"))
        >>> fit.tune({"k": range(1, 30, 2)}, seed=1).plot().get_xlabel()
        'k'
        """
        results, panel = self.results.to_frame(), Panel.on(ax)
        scheme, _, choice = self._found
        errors = np.array([standard_error(each, scheme) for each in choice.values])
        title = draw_grid(
            panel,
            results[list(self.best)],
            results[choice.name],
            errors,
            choice.best,
            self._heading[0],
        )
        bars = "Bars are \u00b11 standard error." * (len(panel.entries) <= MOST_WITH_ERRORS + 1)
        return panel.finish([f"{scheme.description}.", bars], title, legend)

    def _blocks(self) -> Sequence[Block]:
        chosen = ", ".join(f"{name} = {value!r}" for name, value in self.best.items())
        title = "Resampling results across tuning parameters:"
        return [
            *self._heading,
            title,
            "",
            self.results,
            "",
            *self._found.choice.verdict(chosen),
            ".fit uses it.",
        ]
