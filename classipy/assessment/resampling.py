"""Accuracy and kappa over resamples, as caret reports them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classipy.arguments import Axes
from classipy.assessment.confusion import ConfusionMatrix, accuracy_and_kappa
from classipy.assessment.folds import Learner
from classipy.assessment.prediction import Prediction
from classipy.assessment.refits import held_out_posteriors
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table
from classipy.errors import ClassipyError
from classipy.formula import Classes, ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import most_probable
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel

MEASURES = ["Accuracy", "Kappa", "AccuracySD", "KappaSD"]


def check_one_class_a_row(data: ModelData) -> None:
    if data.sample.proportion is not None:
        raise ClassipyError(
            "Accuracy needs one class in each row, but this response holds counts or proportions. "
            "Give each trial a row of its own, or use loocv() for held-out probabilities."
        )


def measure(posterior: Floats, truth: Ints) -> tuple[float, float]:
    """Accuracy and kappa on the rows of one resample that were scored."""
    predicted, n_classes = most_probable(posterior), posterior.shape[1]
    cells = (predicted * n_classes + truth)[predicted >= 0]
    if len(cells) == 0:
        return np.nan, np.nan
    counts = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
    return accuracy_and_kappa(counts)


def summarise(by_resample: Floats) -> list[float]:
    """The `MEASURES`, from each resample's accuracy and kappa where those are defined."""
    defined = [values[~np.isnan(values)] for values in by_resample.T]
    means = [float(values.mean()) if len(values) else np.nan for values in defined]
    return means + [float(values.std(ddof=1)) if len(values) > 1 else np.nan for values in defined]


def fold_frame(scheme: Scheme, index: pd.Index) -> pd.Series | pd.DataFrame:
    if len(scheme.ids) == 1:
        return pd.Series(scheme.ids[0], index, name="fold", copy=True)
    repeats = pd.RangeIndex(1, len(scheme.ids) + 1, name="repeat")
    return pd.DataFrame(scheme.ids.T, index, repeats, copy=True)


def heading(title: str, data: ModelData, scheme: Scheme) -> list[str]:
    """The lines that say what was resampled, and how."""
    sample = data.sample
    counts = [str(len(sample)), str(len(data.design.predictors)), str(sample.n_classes)]
    rows, predictors, classes = (count.rjust(max(map(len, counts))) for count in counts)
    labels = ", ".join(f"'{label}'" for label in sample.layout.classes)
    return [
        title,
        "",
        f"{rows} samples",
        f"{predictors} predictor{'' if predictors.strip() == '1' else 's'}",
        f"{classes} classes: {labels}",
        "",
        f"Resampling: {scheme.description}",
    ]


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
        values = [[self.accuracy, self.kappa, self.accuracy_sd, self.kappa_sd]]
        return frame_table(pd.DataFrame(values, columns=MEASURES), row_names=False)

    @property
    def resamples(self) -> Table:
        """The accuracy and kappa of each resample."""
        keys = [(repeat, fold) for repeat, fold, _ in self._scheme.tests()]
        index = pd.MultiIndex.from_tuples(keys, names=["repeat", "fold"])
        return frame_table(pd.DataFrame(self._by_resample, index, MEASURES[:2], copy=True))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, with a column for each repeat if there are several.

        In a holdout, 1 marks the held-out rows and 0 the training rows.
        """
        return fold_frame(self._scheme, self._index)

    @property
    def prediction(self) -> Prediction:
        """The held-out predictions, in row order; repeats follow one another."""
        repeats, rows = np.nonzero(self._scheme.ids)
        return Prediction(
            self._posterior[repeats, rows], self._classes, self._index[rows], self._truth[rows]
        )

    def confusion(self) -> ConfusionMatrix:
        """The confusion report of all the held-out predictions.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).cv(repeats=2).confusion().nobs
        300
        """
        return self.prediction.confusion()

    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of the error rates over the resamples.

        >>> import classipy as cp
        >>> ax = cp.lda("Species ~ .", cp.load_dataset("iris")).cv(seed=1).plot()
        """
        errors = pd.DataFrame({self._heading[0]: 1 - self._by_resample[:, 0]})
        panel = Panel.on(ax, boxes_size(1))
        draw_boxes(panel, errors, self._scheme.description)
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        unscored = int(np.isnan(self._posterior[..., 0][self._scheme.ids > 0]).sum())
        notes = [f"Held-out rows that could not be scored: {unscored:,}"] if unscored else []
        return [*self._heading, *notes, "Resampling results:", "", self.results]


def resample(title: str, method: Learner, data: ModelData, scheme: Scheme) -> Resampling:
    """Refit a method on each resample's training rows, and score the rest."""
    check_one_class_a_row(data)
    tests, truth = scheme.tests(), data.sample.y
    posterior = np.full((*scheme.ids.shape, data.sample.n_classes), np.nan)
    measures = []
    refits = held_out_posteriors([method], data, [rows for _, _, rows in tests])
    for (repeat, _, rows), (held_out,) in zip(tests, refits, strict=True):
        posterior[repeat - 1, rows] = held_out
        measures.append(measure(held_out, truth[rows]))
    by_resample = np.array(measures)
    accuracy, kappa, accuracy_sd, kappa_sd = summarise(by_resample)
    return Resampling(
        accuracy,
        kappa,
        accuracy_sd,
        kappa_sd,
        heading(title, data, scheme),
        scheme,
        by_resample,
        posterior,
        data.classes,
        data.index,
        truth,
    )
