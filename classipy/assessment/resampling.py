"""Accuracy and kappa over resamples, as caret reports them, for one fit or several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.confusion import ConfusionMatrix
from classipy.assessment.folds import Learner, TrainingSet
from classipy.assessment.held_out import held_out_results
from classipy.assessment.metrics import ACCURACY, KAPPA
from classipy.assessment.prediction import Prediction
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table, matrix_table
from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula import Classes, ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel

METRICS = (ACCURACY, KAPPA)
_NAMES = [metric.name for metric in METRICS]


def check_one_class_a_row(sample: Sample) -> None:
    if sample.proportion is not None:
        raise ClassipyError(
            "Accuracy needs one class in each row, but this response holds counts or proportions. "
            "Give each trial a row of its own, or use loocv() for held-out probabilities."
        )


def measure(posterior: Floats, truth: Ints) -> list[float]:
    """The `METRICS` on those rows of one resample that were scored."""
    scored = ~np.isnan(posterior[:, 0])
    if not scored.all():
        posterior, truth = posterior[scored], truth[scored]
    weights = np.ones(len(truth))
    return [float(m.of(posterior, truth, weights)) if len(truth) else np.nan for m in METRICS]


def summarise(by_resample: Floats) -> dict[str, float]:
    """Each metric's mean and then its SD, over the resamples where it is defined."""
    defined = {name: v[~np.isnan(v)] for name, v in zip(_NAMES, by_resample.T, strict=True)}
    means = {name: float(v.mean()) if len(v) else np.nan for name, v in defined.items()}
    sds = {name: float(v.std(ddof=1)) if len(v) > 1 else np.nan for name, v in defined.items()}
    return means | {f"{name}SD": sd for name, sd in sds.items()}


def heading(title: str, data: ModelData, scheme: Scheme) -> list[str]:
    """The lines that say what was resampled, and how."""
    sample, n_predictors = data.sample, len(data.design.predictors)
    labels = ", ".join(f"'{label}'" for label in sample.layout.classes)
    counts = [len(sample), n_predictors, sample.n_classes]
    nouns = ["samples", "predictor" if n_predictors == 1 else "predictors", f"classes: {labels}"]
    width = len(str(max(counts)))
    lines = [f"{count:{width}} {noun}" for count, noun in zip(counts, nouns, strict=True)]
    return [title, "", *lines, "", f"Resampling: {scheme.description}"]


@dataclass(frozen=True, eq=False, repr=False)
class Resampling(Printable):
    """What `cv` and `holdout` return. Accuracy and kappa are means over the resamples.

    >>> import classipy as cp
    >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.cv(folds=10, seed=1001).results
      Accuracy     Kappa AccuracySD   KappaSD
     0.8291667 0.7402777  0.1446417 0.2199071
    """

    accuracy: float
    kappa: float
    accuracy_sd: float
    kappa_sd: float
    _heading: Sequence[str]
    _scheme: Scheme
    _by_resample: Floats
    _posterior: Floats
    """Repeats by rows by classes."""
    _classes: Classes
    _index: pd.Index
    _truth: Ints

    @property
    def error_rate(self) -> float:
        """One minus the accuracy."""
        return 1 - self.accuracy

    @property
    def results(self) -> Table:
        """The one-row table of caret's `results`."""
        return frame_table(pd.DataFrame([summarise(self._by_resample)]), row_names=False)

    @property
    def resamples(self) -> Table:
        """The accuracy and kappa of each resample."""
        index = pd.MultiIndex.from_tuples(list(self._scheme.resamples()), names=["repeat", "fold"])
        return frame_table(pd.DataFrame(self._by_resample, index, _NAMES, copy=True))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, with a column for each repeat if there are several.

        In a holdout, 1 marks the held-out rows and 0 the training rows.
        """
        return self._scheme.labelled(self._index)

    @property
    def prediction(self) -> Prediction:
        """The held-out predictions, in row order; repeats follow one another."""
        repeats, rows = np.nonzero(self._scheme.ids)
        posterior = self._posterior[repeats, rows]
        return Prediction(posterior, self._classes, self._index[rows], Cases(self._truth[rows]))

    def confusion(self) -> ConfusionMatrix:
        """The confusion report of all the held-out predictions.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).cv(repeats=2).confusion().nobs
        300
        """
        return self.prediction.confusion()

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of the error rates over the resamples.

        >>> import classipy as cp
        >>> ax = cp.lda("Species ~ .", cp.load_dataset("iris")).cv(seed=1).plot()
        """
        errors = pd.DataFrame({self._heading[0]: 1 - self._by_resample[:, 0]})
        return _plot_errors(errors, self._scheme, legend, ax)

    def _blocks(self) -> Sequence[Block]:
        unscored = int(np.isnan(self._posterior[..., 0][self._scheme.ids > 0]).sum())
        notes = [f"Held-out rows that could not be scored: {unscored:,}"] if unscored else []
        return [*self._heading, *notes, "Resampling results:", "", self.results]


def resample(title: str, method: Learner, data: ModelData, scheme: Scheme) -> Resampling:
    """Refit a method on each resample's training rows, and score the rest."""
    check_one_class_a_row(data.sample)
    resamples, truth = scheme.resamples(), data.sample.y
    posterior = np.full((*scheme.ids.shape, data.sample.n_classes), np.nan)
    refits = held_out_results([method], TrainingSet.of(data), [*resamples.values()], lambda p, _: p)
    measures = []
    for ((repeat, _), (rows, *_)), (found,) in zip(resamples.items(), refits, strict=True):
        found = posterior[repeat - 1, rows] if found is None else found
        posterior[repeat - 1, rows] = found
        measures.append(measure(found, truth[rows]))
    by_resample, opening = np.array(measures), heading(title, data, scheme)
    accuracy, kappa, accuracy_sd, kappa_sd = summarise(by_resample).values()
    details = opening, scheme, by_resample, posterior, data.classes, data.index, truth
    return Resampling(accuracy, kappa, accuracy_sd, kappa_sd, *details)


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
        return _plot_errors(self.errors, self._scheme, legend, ax)

    def _blocks(self) -> Sequence[Block]:
        return [f"Resampling: {self._scheme.description}", "", self.results]


def _plot_errors(errors: pd.DataFrame, scheme: Scheme, legend: bool, ax: Axes | None) -> Axes:
    panel = Panel.on(ax, boxes_size(errors.shape[1]))
    draw_boxes(panel, errors, scheme.description)
    return panel.finish(legend=legend)
