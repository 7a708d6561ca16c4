"""One fit's metrics over resamples, as caret reports them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.confusion import ConfusionMatrix
from classipy.assessment.criterion import mean_and_sd, measure, summarise
from classipy.assessment.dealing import written_order
from classipy.assessment.decision import MOST_PROBABLE, Decision
from classipy.assessment.folds import Learner, TrainingSet
from classipy.assessment.held_out import held_out_results
from classipy.assessment.metrics import ACCURACY, KAPPA, METRICS, Metric
from classipy.assessment.prediction import Prediction, where_defined
from classipy.assessment.schemes import Scheme
from classipy.caching import cached_property
from classipy.display import Block, Printable, Table, frame_table
from classipy.formula import Classes, ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel


def heading(
    title: str, data: ModelData, scheme: Scheme, decision: Decision = MOST_PROBABLE
) -> list[str]:
    """The lines that say what was resampled, and how."""
    sample, n_predictors = data.sample, len(data.design.predictors)
    labels = ", ".join(f"'{label}'" for label in sample.layout.classes)
    counts = [sample.cases().size, n_predictors, sample.n_classes]
    nouns = ["samples", "predictor" if n_predictors == 1 else "predictors", f"classes: {labels}"]
    width = len(str(max(counts)))
    lines = [f"{count:{width}} {noun}" for count, noun in zip(counts, nouns, strict=True)]
    return [title, "", *lines, "", f"Resampling: {scheme.description}", *notes(data, decision)]


def notes(data: ModelData, decision: Decision) -> list[str]:
    """Whatever is out of the ordinary in how the held-out rows are scored."""
    weighted = (
        "" if data.sample.layout.are_counts else "Whole rows are held out, and rates are weighted."
    )
    return [*filter(None, [weighted, decision.note(data.classes)])]


class HeldOut(NamedTuple):
    """The cells that one resample held out. One that could not be scored has NaN posteriors."""

    cells: Ints
    posterior: Floats
    y: Ints
    weights: Floats | None

    def n_unscored(self, are_counts: bool) -> int:
        missing = np.isnan(self.posterior[:, 0])
        return int(
            missing @ self.weights if are_counts and self.weights is not None else missing.sum()
        )


@dataclass(frozen=True, eq=False, repr=False)
class Resampling(Printable):
    """What `cv` and `holdout` return. Its metrics are means over the resamples.

    >>> import classipy as cp
    >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.cv(folds=10, seed=1001).results
      Accuracy     Kappa AccuracySD   KappaSD
     0.8291667 0.7402777  0.1446417 0.2199071
    """

    _heading: Sequence[str]
    _scheme: Scheme
    _held_out: Sequence[HeldOut]
    _decision: Decision
    _classes: Classes
    _index: pd.Index
    _cases: Cases
    _order: Ints
    """The order in which a prediction lists the cells."""

    @cached_property
    def _by_resample(self) -> dict[str, Floats]:
        accuracy, kappa = measured(self, [ACCURACY, KAPPA]).T
        return {"Accuracy": accuracy, "Kappa": kappa}

    @property
    def accuracy(self) -> float:
        """The mean share of right classes."""
        return summarise(self._by_resample)["Accuracy"]

    @property
    def kappa(self) -> float:
        """The mean of Cohen's kappa."""
        return summarise(self._by_resample)["Kappa"]

    @property
    def accuracy_sd(self) -> float:
        """The standard deviation of the resamples' accuracies."""
        return summarise(self._by_resample)["AccuracySD"]

    @property
    def kappa_sd(self) -> float:
        """The standard deviation of the resamples' kappas."""
        return summarise(self._by_resample)["KappaSD"]

    @property
    def error_rate(self) -> float:
        """One minus the accuracy."""
        return 1 - self.accuracy

    @property
    def metrics(self) -> pd.Series:
        """Each metric's mean over the resamples; `prediction.metrics` pools them instead.

        A resample with one class has no AUC, and is left out of that mean. A metric that no
        resample has is pooled.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.cv(seed=1).metrics[["auc", "brier"]].round(3).to_dict()
        {'auc': 0.948, 'brier': 0.022}
        """
        return self._metrics.copy()

    @cached_property
    def _metrics(self) -> pd.Series:
        values = measured(self, [*METRICS.values()]).T
        means = pd.Series([mean_and_sd(each)[0] for each in values], list(METRICS), name="metrics")
        pool = means.isna().any() and means.notna().any()
        means = means.fillna(self.prediction.metrics) if pool else means
        return where_defined(means, self._classes)

    @property
    def results(self) -> Table:
        """The one-row table of caret's `results`."""
        return frame_table(pd.DataFrame([summarise(self._by_resample)]), row_names=False)

    @property
    def resamples(self) -> Table:
        """The accuracy and kappa of each resample."""
        return frame_table(pd.DataFrame(self._by_resample, self._scheme.names, copy=True))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, with a column for each repeat if there are several.

        A row that only trains has a 0. Counts that were dealt have an entry for each case.
        """
        return self._scheme.labelled(self._index)

    @property
    def prediction(self) -> Prediction:
        """The held-out predictions, in row order; repeats follow one another.

        A row of counts has a weighted entry for each class and fold that its cases fell in.
        """
        cells, posterior, y, weights = zip(*self._held_out, strict=True)
        every = np.concatenate(cells)
        repeats = np.repeat(self._scheme.names.codes[0], [len(each) for each in cells])
        order = np.lexsort((self._order.argsort()[every], repeats))
        amounts = None if weights[0] is None else np.concatenate(weights)[order]
        truth = Cases(np.concatenate(y)[order], amounts, None, self._cases.are_counts)
        index = self._index[self._cases.rows[every[order]]]
        held = np.bincount(every[order], amounts, len(self._cases))
        repeated = len(np.unique(repeats)) > 1 or bool((held > 1.5 * self._cases.weights).any())
        parts = np.vstack(posterior)[order], self._classes, index, truth, self._decision
        return Prediction(*parts, _is_repeated=repeated)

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
        errors = pd.DataFrame({self._heading[0]: 1 - self._by_resample["Accuracy"]})
        return plot_errors(errors, self._scheme, legend, ax)

    def _blocks(self) -> Sequence[Block]:
        unscored = sum(each.n_unscored(self._cases.are_counts) for each in self._held_out)
        lines = [f"Held-out rows that could not be scored: {unscored:,}"] if unscored else []
        return [*self._heading, *lines, "Resampling results:", "", self.results]


def measured(result: Resampling, metrics: Sequence[Metric]) -> Floats:
    """Resamples by metrics."""
    held_out, decision = result._held_out, result._decision  # noqa: SLF001
    return np.array([measure(metrics, decision, *each[1:]) for each in held_out])


def resample(
    title: str, method: Learner, data: ModelData, scheme: Scheme, decision: Decision = MOST_PROBABLE
) -> Resampling:
    """Refit a method on each resample's training rows, and score the rest."""
    sample, cases, held_out = data.sample, data.sample.cases(), []
    refits = held_out_results([method], TrainingSet.of(data), scheme.resamples, lambda p, _: p)
    for each, (posterior,) in zip(scheme.resamples, refits, strict=True):
        cells, weights = each.held_out, each.held_out_counts
        if posterior is None:
            posterior = np.full((len(cells), sample.n_classes), np.nan)
        if weights is None and cases.given_weights is not None:
            weights = cases.weights[cells]
        held_out.append(HeldOut(cells, posterior, cases.y[cells], weights))
    details = decision, data.classes, data.index, cases, written_order(sample, cases)
    return Resampling(heading(title, data, scheme, decision), scheme, held_out, *details)


def plot_errors(
    errors: pd.DataFrame, scheme: Scheme, legend: bool, ax: Axes | None, measure: str = "Error rate"
) -> Axes:
    panel = Panel.on(ax, boxes_size(errors.shape[1]))
    draw_boxes(panel, errors, scheme.description, measure)
    return panel.finish(legend=legend)
