"""Predicted classes and posteriors, with the truth where it is known."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Data, Label, Values, documented
from classipy.assessment.calibration import Calibration, calibration_of
from classipy.assessment.confusion import ConfusionMatrix, PairTally, confusion_panel
from classipy.assessment.curve_figures import Subject, curve_figures
from classipy.assessment.decision import MOST_PROBABLE, Decision
from classipy.assessment.metrics import METRICS
from classipy.assessment.not_a_column import NotAColumn
from classipy.assessment.scored_cells import ScoredCells
from classipy.assessment.thresholds import (
    DecisionCurve,
    PrecisionRecall,
    decision_curve_of,
    precision_recall_of,
)
from classipy.caching import cached_property
from classipy.display import Block, Printable, format_label, matrix_table
from classipy.display.vectors import vector_lines
from classipy.errors import ClassipyError, check_choice
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.plots.kinds import draw_kind
from classipy.plots.palette import class_styles

ROWS_PRINTED_IN_FULL = 60
ROWS_PRINTED_WHEN_CUT = 10

_AGAINST_REST = "The class to set against the rest. None takes the event, if there are two classes."


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(NotAColumn, Printable):
    """What `predict` and `loocv` return. A row that could not be scored is missing throughout.

    >>> import classipy as cp
    >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.predict({"Alcohol": 13, "Proline": 600})
    $class
    [1] 3
    Levels: 1 2 3
    <BLANKLINE>
    $posterior
             1         2         3
    0 0.027429 0.2898352 0.6827358
    """

    _posterior: Floats
    _classes: Classes
    _index: pd.Index
    _truth: Cases | None = None
    _decision: Decision = MOST_PROBABLE
    _scores: pd.DataFrame | None = None
    _is_repeated: bool = False

    @cached_property
    def _codes(self) -> Ints:
        return self._decision.codes(self._posterior)

    @property
    def levels(self) -> list[Any]:
        """The class labels, in the model's order."""
        return self._classes.labels.tolist()

    @property
    def class_(self) -> pd.Series:
        """The predicted class of each row."""
        labels = self._classes.decode(self._codes, self._index.view())
        return tagged(labels.rename("class"), self.levels)

    @property
    def posterior(self) -> pd.DataFrame:
        """The probability of each class, a row for each row predicted."""
        self._classes.need_probabilities("posterior")
        return by_class(self._posterior.copy(order="K"), self._index, self._classes.labels)

    @property
    def x(self) -> pd.DataFrame | None:
        """The discriminant scores, from a model that has them."""
        return None if self._scores is None else self._scores.copy()

    @property
    def unscored(self) -> pd.Index:
        """The labels of the rows that have no prediction."""
        return self._index[self._codes < 0]

    @property
    def weights(self) -> pd.Series | None:
        """What each row weighs in a rate, or NaN if its class is not known. None if unweighted."""
        if self._truth is None or self._truth.given_weights is None:
            return None
        weights = np.where(self._truth.y < 0, np.nan, self._truth.weights)
        totals = np.bincount(self._truth.rows, weights, len(self._index))
        return pd.Series(totals, self._index.view(), name="weights")

    @property
    def weight_type(self) -> str | None:
        """Either "counts" or "sampling", if there are weights."""
        if self._truth is None or self._truth.given_weights is None:
            return None
        return "counts" if self._truth.are_counts else "sampling"

    @property
    def error_rate(self) -> float:
        """The share of wrong classes, among the cases with a prediction and a true class."""
        return self.confusion().error_rate

    @property
    def metrics(self) -> pd.Series:
        """yardstick's measures of the classes and of the posteriors. An undefined one is NaN.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).loocv().metrics.round(3).to_dict()
        {'accuracy': 0.98, 'kappa': 0.97, 'balanced_accuracy': 0.985, 'mcc': 0.97, 'auc': 0.998,
         'log_loss': 0.054, 'brier': 0.017}
        """
        cells = _known_cells(self)
        scored = cells.posterior, cells.y, cells.weights / cells.weights.max()
        values = [metric.under(self._decision).of(*scored) for metric in METRICS.values()]
        return where_defined(pd.Series(values, list(METRICS), float, name="metrics"), self._classes)

    @documented()
    def confusion(self, positive: Label | None = None) -> ConfusionMatrix:
        """caret's confusion report.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).loocv().confusion().accuracy
        0.98
        """
        tally = pair_tally(self)
        if not tally.cells.any():
            _refuse_unknown_truth()
        return replace(tally.report(self._classes.labels, positive), is_repeated=self._is_repeated)

    @documented(positive=_AGAINST_REST)
    def calibration(self, positive: Label | None = None, bins: int | Values = 10) -> Calibration:
        """Whether events happen as often as predicted: `rms::val.prob`'s line, and a table.

        Parameters
        ----------
        bins
            The table's number of groups, of about equal size; or the probabilities at which to
            cut, each the top of a group.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ balance", cp.load_dataset("default"))
        >>> round(fit.loocv().calibration().slope, 3)
        0.997
        """
        cells = scored_cells(self)
        return calibration_of(cells, cells.event(positive), bins)

    @documented(positive=_AGAINST_REST)
    def precision_recall(self, positive: Label | None = None) -> PrecisionRecall:
        """Precision and recall at every threshold, and the average precision.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> round(fit.loocv().precision_recall().average_precision, 2)
        0.51
        """
        cells = scored_cells(self)
        return precision_recall_of(cells, cells.event(positive))

    @documented(positive=_AGAINST_REST)
    def decision_curve(
        self, positive: Label | None = None, thresholds: Values | None = None
    ) -> DecisionCurve:
        """The net benefit of acting at each threshold, beside that of treating all or none.

        Parameters
        ----------
        thresholds
            Probabilities strictly between 0 and 1. None takes 0.01, 0.02 and so on to 0.99.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.loocv().decision_curve(thresholds=[0.1]).curve.round(3)
           threshold  net_benefit  treat_all  treat_none
        0        0.1        0.018     -0.074         0.0
        """
        cells = scored_cells(self)
        return decision_curve_of(cells, cells.event(positive), thresholds)

    @documented()
    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the predictions against the true classes, and return the axes.

        Parameters
        ----------
        kind
            "roc", "calibration", "precision_recall", "decision" or "confusion". None is "roc".
        **options
            The figure's own, such as `label`, `positive` or `bins`. An unknown one lists them.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.cv(seed=1).prediction.plot("decision").get_ylabel()
        'Net benefit'
        """
        kinds = curve_figures(self._subject) | {"confusion": self._draw_confusion}
        return draw_kind(kinds, kind, ax, options)

    def _subject(self, newdata: Data | None) -> Subject:
        if newdata is not None:
            raise ClassipyError(
                "A prediction has its rows already. Give newdata to a fit's plot()."
            )
        return Subject(scored_cells(self), class_styles(self._classes.levels), "prediction")

    def _draw_confusion(self, ax: Axes | None, relative: bool = False) -> Axes:
        panel = confusion_panel(self.confusion(), ax, relative)
        return panel.finish([self._decision.note(self._classes)])

    def to_frame(self) -> pd.DataFrame:
        """The predicted class beside the posteriors and any discriminant scores."""
        posterior = self.posterior if self._classes.have_probabilities else None
        return pd.concat([self.class_, posterior, self._scores], axis=1)

    def _blocks(self) -> Sequence[Block]:
        total = len(self._index)
        shown = total if total <= ROWS_PRINTED_IN_FULL else ROWS_PRINTED_WHEN_CUT
        names = [*map(format_label, self.levels), "<NA>"]
        posterior = pd.DataFrame(self._posterior[:shown], self._index[:shown], self._classes.labels)
        blocks: list[Block] = [
            "$class",
            *vector_lines([names[code] for code in self._codes[:shown]]),
            textwrap.shorten("Levels: " + " ".join(names[:-1]), 80, placeholder=" ..."),
        ]
        if self._classes.have_probabilities:
            blocks += ["", "$posterior", matrix_table(posterior)]
        if self._scores is not None:
            blocks += ["", "$x", matrix_table(self._scores.iloc[:shown])]
        if shown < total:
            blocks += ["", f"[{total - shown:,} more rows: .to_frame() has them all]"]
        return blocks


def _parts(prediction: Prediction) -> tuple[Floats, Cases, Classes, pd.Index, Ints]:
    truth, index = prediction._truth, prediction._index  # noqa: SLF001
    truth = Cases(np.full(len(index), -1)) if truth is None else truth
    return prediction._posterior, truth, prediction._classes, index, prediction._codes  # noqa: SLF001


def _lacks_truth(prediction: Prediction) -> bool:
    """Whether it has rows whose response or weights are absent, or could not be read."""
    return prediction._truth is None and len(prediction._index) > 0  # noqa: SLF001


def scored_cells(prediction: Prediction) -> ScoredCells:
    """What curves and figures are made from. It refuses a prediction with no true class."""
    cells = _known_cells(prediction)
    cells.classes.need_probabilities("A curve")
    return cells


def where_defined(metrics: pd.Series, classes: Classes) -> pd.Series:
    """NaN for the metrics of probabilities, if the model gives none."""
    return metrics.where([classes.have_probabilities or m.of_classes for m in METRICS.values()])


def _known_cells(prediction: Prediction) -> ScoredCells:
    posterior, truth, classes, index, codes = _parts(prediction)
    known = (truth.y >= 0) & (truth.by_cell(codes) >= 0)
    if not known.any():
        _refuse_unknown_truth()
    kept, n_missing = truth.where(known), truth.where(~known).size
    cells = kept.by_cell(posterior), kept.y, kept.weights, kept.are_counts, kept.rows
    return ScoredCells(*cells, index, classes, n_missing, prediction._is_repeated)  # noqa: SLF001


def joined(parts: Sequence[Prediction]) -> Prediction:
    """One prediction of the rows of several, which one model made."""
    posteriors, truths, _, indexes, _ = zip(*map(_parts, parts), strict=True)
    starts = np.cumsum([0, *map(len, indexes)])
    scores = [part.x for part in parts]
    return replace(
        parts[0],
        _posterior=np.concatenate(posteriors),
        _index=indexes[0].append(list(indexes[1:])),
        _truth=None if any(map(_lacks_truth, parts)) else Cases.joined(truths, starts[:-1]),
        _scores=None if scores[0] is None else pd.concat(scores),
    )


def pair_tally(prediction: Prediction) -> PairTally:
    if _lacks_truth(prediction):
        _refuse_unknown_truth()
    _, truth, classes, _, codes = _parts(prediction)
    return PairTally.of(codes, truth, len(classes))


def _refuse_unknown_truth() -> NoReturn:
    raise ClassipyError(
        "The true classes of these rows are not known. Predict on data whose response column holds "
        "one of the model's classes in each row, with valid weights if it has their column (a "
        "proportion needs it), or call confusion_matrix(predicted, truth)."
    )


def tagged(result: pd.Series | pd.DataFrame, levels: list[Any]) -> pd.Series | pd.DataFrame:
    """Note the model's level order on a result, so that a metric finds the model's event."""
    result.attrs["levels"] = levels
    return result


def check_type(kind: str | None) -> None:
    """Refuse a bad `type` of `predict`."""
    if kind is not None:
        check_choice("type", kind, ("class", "probs", "link", "response"))


def log_odds(log_posteriors: Floats) -> Floats:
    """Of each later class against the first."""
    with np.errstate(invalid="ignore"):  # two classes of probability zero have no odds
        return log_posteriors[:, 1:] - log_posteriors[:, :1]


def by_class(posterior: Floats, index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    """Label posteriors, without a copy."""
    return tagged(pd.DataFrame(posterior, index.view(), labels, copy=False), labels.tolist())


def against_first_level(values: Floats, index: pd.Index, labels: pd.Index) -> Any:
    """Label a column for each class after the first: a Series if that is only the event."""
    if len(labels) > 2:
        return pd.DataFrame(values, index.view(), labels[1:], copy=False)
    levels = labels.tolist()
    return tagged(pd.Series(values[:, 0], index.view(), name=levels[1]), levels)


def as_requested(
    kind: str | None,
    posterior: Floats,
    classes: Classes,
    index: pd.Index,
    truth: Cases | None,
    decision: Decision,
    scores: pd.DataFrame | None = None,
) -> Any:
    """A prediction, or the part of it that `type` names; "link" is not among them."""
    labels = classes.labels
    if kind == "response" and len(labels) == 2:
        return against_first_level(posterior[:, 1:], index, labels)
    if kind in ("probs", "response"):
        return by_class(posterior, index, labels)
    prediction = Prediction(posterior, classes, index, truth, decision, scores)
    return prediction.class_ if kind == "class" else prediction
