"""Choosing a model's settings by cross-validation."""

import copy
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from classipy.arguments import Axes
from classipy.assessment.folds import Learner
from classipy.assessment.refits import held_out_posteriors
from classipy.assessment.resampling import (
    MEASURES,
    check_one_class_a_row,
    fold_frame,
    heading,
    measure,
    summarise,
)
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table
from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula import ModelData
from classipy.numerics.scoring import TIE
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
    _results: pd.DataFrame
    _best: Mapping[str, Any]
    _best_row: int
    _scheme: Scheme
    _index: pd.Index

    @property
    def results(self) -> Table:
        """A row for each setting, with its accuracy and kappa over the folds."""
        return frame_table(self._results.copy(), row_names=False)

    @property
    def best(self) -> dict[str, Any]:
        """The most accurate setting; the first in the grid, of any that tie."""
        return copy.deepcopy(dict(self._best))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row."""
        return fold_frame(self._scheme, self._index)

    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw the accuracy along the grid, with its standard error, and ring the best setting.

        >>> import classipy as cp
        >>> fit = cp.knn("Species ~ .", cp.load_dataset("iris"))
        >>> fit.tune({"k": range(1, 30, 2)}, seed=1).plot().get_xlabel()
        'k'
        """
        results, panel = self._results, Panel.on(ax)
        # Repeats reuse the same rows, so only the folds of one repeat count as independent.
        errors = results["AccuracySD"].to_numpy() / np.sqrt(self._scheme.ids.max())
        settings, accuracy = results[list(self._best)], results["Accuracy"]
        title = draw_grid(panel, settings, accuracy, errors, self._best_row, self._heading[0])
        bars = "Bars are \u00b11 standard error." * (len(panel.entries) <= MOST_WITH_ERRORS + 1)
        return panel.finish([f"{self._scheme.description}.", bars], title, legend)

    def _blocks(self) -> Sequence[Block]:
        chosen = ", ".join(f"{name} = {value!r}" for name, value in self._best.items())
        return [
            *self._heading,
            "Resampling results across tuning parameters:",
            "",
            self.results,
            "",
            f"The most accurate setting is {chosen}; .fit uses it.",
        ]


def tune(
    title: str,
    settings: Sequence[dict[str, Any]],
    methods: Sequence[Learner],
    data: ModelData,
    scheme: Scheme,
    refit: Callable[..., FitT],
) -> Tuning[FitT]:
    """Score each setting's method on the same folds, and refit with the most accurate."""
    check_one_class_a_row(data)
    tests = [rows for _, _, rows in scheme.tests()]
    refits = held_out_posteriors(methods, data, tests)
    measures = np.array(
        [
            [measure(posterior, data.sample.y[rows]) for posterior in posteriors]
            for rows, posteriors in zip(tests, refits, strict=True)
        ]
    )
    scores = pd.DataFrame(map(summarise, measures.swapaxes(0, 1)), columns=MEASURES)
    # A setting that fails on some folds must not win by being judged on the easier ones.
    scored = np.isfinite(measures[..., 0]).sum(axis=0)
    accuracy = np.where(scored == scored.max(), scores["Accuracy"].fillna(0), -1)
    row = int(np.argmax(accuracy >= accuracy.max() - TIE))
    best, opening = settings[row], heading(title, data, scheme)
    results = pd.concat([pd.DataFrame(settings), scores], axis=1)
    return Tuning(refit(**best), opening, results, best, row, scheme, data.index)
