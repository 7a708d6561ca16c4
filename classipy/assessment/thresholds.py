"""What each threshold would give: precision and recall, and net benefit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Values, documented
from classipy.assessment import pairing
from classipy.assessment.scored_cells import ScoredCells
from classipy.display import Block, Printable, Table, format_number, frame_table
from classipy.errors import ClassipyError, check_number, listing
from classipy.numerics.arrays import Floats
from classipy.plots.accuracy import ROC_SIZE
from classipy.plots.palette import Style
from classipy.plots.panel import Panel
from classipy.plots.usefulness import draw_net_benefit, draw_precision_recall

ROWS_PRINTED = 10

_documented = documented(label="The curve's name in the legend. None takes the class's.")


def check_probabilities(name: str, values: Any, *, strict: bool = False) -> Floats:
    """An option's distinct values in rising order, refusing any that is not a probability."""
    given = np.asarray(values, dtype=object).ravel()
    if not len(given):
        raise ClassipyError(f"{name} is empty. Give probabilities, such as [0.1, 0.2, 0.5].")
    return np.unique([check_number(f"Each of {name}", p, 0, 1, strict=strict) for p in given])


def precision_recall_of(cells: ScoredCells, event: int) -> "PrecisionRecall":
    tally, positive = cells.tally(event), cells.classes.labels.tolist()[event]
    if not tally.events.any():
        raise ClassipyError(
            f"Recall needs rows of class {listing([positive])}, and there are none. Predict on "
            "more rows, or name another class with positive=."
        )
    found, false_alarms = np.cumsum(tally.events[::-1]), np.cumsum(tally.others[::-1])
    columns = {
        "threshold": tally.values[::-1],
        "recall": found / found[-1],
        "precision": found / (found + false_alarms),
    }
    lines = [f"Precision and recall: {cells.note(event)}", *pairing.left_out_note(cells.n_missing)]
    return PrecisionRecall(positive, pd.DataFrame(columns), lines)


@dataclass(frozen=True, eq=False, repr=False)
class PrecisionRecall(Printable):
    """A precision-recall curve, as yardstick's `pr_curve` gives it after its first row."""

    positive: Any
    _curve: pd.DataFrame
    _heading: Sequence[str]

    @property
    def curve(self) -> Table:
        """Recall and precision when probabilities at or above each threshold count as positive."""
        return frame_table(self._curve)

    @property
    def average_precision(self) -> float:
        """The mean of the precision at which each event is found. Guessing gets their share."""
        return float(np.diff(self._curve["recall"], prepend=0) @ self._curve["precision"])

    def to_frame(self) -> pd.DataFrame:
        """The curve, as a plain DataFrame."""
        return self._curve.copy()

    @_documented
    def plot(
        self, *, label: str | None = None, legend: bool = True, ax: Axes | None = None
    ) -> Axes:
        """Draw the curve. Pass the same `ax` and a `label` each time to compare several.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.loocv().precision_recall().plot().get_xlabel()
        'Recall (sensitivity)'
        """
        panel = Panel.on(ax, ROC_SIZE)
        draw_precision_recall_curve(panel, self, str(self.positive if label is None else label))
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        values = self.average_precision, self._curve["precision"].iloc[-1]
        average, share = (format_number(value, 4) for value in values)
        return [*self._heading, f"Average precision: {average} (guessing gets {share})"]


def draw_precision_recall_curve(
    panel: Panel, result: PrecisionRecall, name: str, style: Style | None = None
) -> None:
    recall, precision = result.curve[["recall", "precision"]].to_numpy().T
    name = f"{name} (AP {result.average_precision:.3f})"
    draw_precision_recall(panel, recall, precision, name, style)


def decision_curve_of(
    cells: ScoredCells, event: int, thresholds: Values | None = None
) -> "DecisionCurve":
    cuts = np.arange(1, 100) / 100 if thresholds is None else thresholds
    cuts, tally = check_probabilities("thresholds", cuts, strict=True), cells.tally(event)
    # The shares of all the weight that lie at or above each distinct probability.
    above = np.cumsum([tally.events[::-1], tally.others[::-1]], axis=1)[:, ::-1]
    found, false_alarms = np.pad(above, [(0, 0), (0, 1)]) / cells.weights.sum()
    first, odds = np.searchsorted(tally.values, cuts, side="right"), cuts / (1 - cuts)
    columns = {
        "threshold": cuts,
        "net_benefit": found[first] - odds * false_alarms[first],
        "treat_all": found[0] - odds * false_alarms[0],
        "treat_none": 0.0,
    }
    lines = [f"Decision curve: {cells.note(event)}", *pairing.left_out_note(cells.n_missing)]
    return DecisionCurve(cells.classes.labels.tolist()[event], pd.DataFrame(columns), lines)


@dataclass(frozen=True, eq=False, repr=False)
class DecisionCurve(Printable):
    """Vickers and Elkin's net benefit of acting on the rows whose probability is above a threshold.

    It is the share of rows that are true positives, less the share that are false positives times
    the threshold's odds.
    """

    positive: Any
    _curve: pd.DataFrame
    _heading: Sequence[str]

    @property
    def curve(self) -> Table:
        """The net benefit at each threshold, beside that of treating every row, or none."""
        return frame_table(self._curve)

    def to_frame(self) -> pd.DataFrame:
        """The curve, as a plain DataFrame."""
        return self._curve.copy()

    @_documented
    def plot(
        self, *, label: str | None = None, legend: bool = True, ax: Axes | None = None
    ) -> Axes:
        """Draw the curve. Pass the same `ax` and a `label` each time to compare several.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.loocv().decision_curve().plot().get_ylabel()
        'Net benefit'
        """
        panel = Panel.on(ax, ROC_SIZE)
        draw_decision_curve(panel, self, str(self.positive if label is None else label))
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        step = math.ceil(len(self._curve) / ROWS_PRINTED)
        shown = frame_table(self._curve[step - 1 :: step], 4, row_names=False)
        rest = [f"[.curve has all {len(self._curve):,} thresholds]"] if step > 1 else []
        return [*self._heading, "", shown, *rest]


def draw_decision_curve(
    panel: Panel, result: DecisionCurve, name: str, style: Style | None = None
) -> None:
    cuts, benefit, treat_all = result.curve[["threshold", "net_benefit", "treat_all"]].to_numpy().T
    draw_net_benefit(panel, cuts, benefit, treat_all, name, style)
