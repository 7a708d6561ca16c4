"""The ROC curve, its area, and DeLong's interval for the area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Axes, documented
from classipy.assessment import pairing
from classipy.assessment.metrics import area_under_roc, beyond_rounding, share_below
from classipy.assessment.scored_cells import ScoredCells
from classipy.display import (
    Block,
    Printable,
    Table,
    format_label,
    format_number,
    frame_table,
    signif,
)
from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.plots.accuracy import ROC_SIZE, draw_roc
from classipy.plots.palette import Style
from classipy.plots.panel import Panel


def roc_of_cells(cells: ScoredCells, event: int) -> "Roc":
    """One class's posterior, for that class against the rest."""
    cases = Cases(cells.y, cells.weights, cells.rows, cells.are_counts)
    scores, labels = cells.posterior[:, event], cells.classes.labels
    curve = curve_of(scores, True, cases, cells.index, labels, event, cells.n_missing, "posterior")
    return replace(curve, is_repeated=cells.is_repeated)


def curve_of(
    scores: Floats,
    from_model: bool,
    truth: Cases,
    rows: pd.Index | int,
    labels: pd.Index,
    event: int,
    n_missing: int,
    score_name: str,
    truth_name: str = "truth",
) -> "Roc":
    is_case, names = truth.y == event, labels.tolist()
    if is_case.all() or not is_case.any():
        raise ClassipyError(
            f"An ROC curve needs scores both for class {listing([names[event]])} and for the "
            "rest, but on one side every score is missing or has no weight."
        )
    distinct = np.unique(scores)
    if from_model:
        distinct = distinct[beyond_rounding(distinct)]
    sides = [(scores[side], truth.where(side)) for side in (is_case, ~is_case)]
    cases, controls = (_tally(values, side, distinct) for values, side in sides)
    others = np.flatnonzero(np.bincount(sides[1][1].y))
    negative = names[others[0]] if len(others) == 1 else None
    sizes = sides[0][1].size, sides[1][1].size
    described = names[event], negative, n_missing, score_name, truth_name, *sizes
    return Roc(distinct, cases, controls, *described, scores, replace(truth, y=is_case), rows)


def _tally(scores: Floats, cases: Cases, distinct: Floats) -> Ints | Floats:
    """The weight from each distinct value up to the next, as integers if it is counts."""
    weights = cases.given_weights
    if weights is not None:
        weights = weights[np.argsort(scores)]
    totals = np.bincount(
        np.searchsorted(distinct, np.sort(scores), "right") - 1, weights, len(distinct)
    )
    return totals.astype(np.int64 if cases.are_counts else float)


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Printable):
    """An ROC curve. Cases are the rows of the positive class, and controls the others."""

    _values: Floats
    """The distinct scores, in rising order."""
    _cases: Ints | Floats
    """The weight at each value. Floats are sums of sampling weights."""
    _controls: Ints | Floats
    positive: Any
    negative: Any
    """The controls' class, or None if they are of several."""
    n_missing: int
    score_name: str
    truth_name: str
    n_cases: int
    """The number of rows in the positive class, or of the cases that their counts stand for."""
    n_controls: int
    _scores: Floats
    _outcomes: Cases
    """Whether each scored cell is a case. A paired test needs the cells one by one."""
    _rows: pd.Index | int
    """The rows' labels, or their number if they have none."""
    is_repeated: bool = False
    """Whether a resampling held its rows out more than once, which leaves it no interval."""

    @property
    def are_counts(self) -> bool:
        """Whether the curve rests on numbers of cases, and not on sampling weights."""
        return self._cases.dtype.kind == "i"

    @property
    def curve(self) -> Table:
        """Specificity and sensitivity when scores at or above each threshold count as positive."""
        lower, upper = self._values[:-1], self._values[1:]
        between = np.maximum(lower / 2 + upper / 2, np.nextafter(lower, np.inf))
        missed, cleared = (np.append(0, np.cumsum(side)) for side in (self._cases, self._controls))
        columns = {
            "threshold": np.concatenate([[-np.inf], between, [np.inf]]),
            "specificity": cleared / cleared[-1],
            "sensitivity": (missed[-1] - missed) / missed[-1],
        }
        return frame_table(pd.DataFrame(columns))

    @property
    def auc(self) -> float:
        """The chance that a case scores above a control, a tie counting half."""
        return area_under_roc(self._cases, self._controls)

    @property
    def auc_se(self) -> float:
        """DeLong's standard error. NaN if a side has only one case, or with sampling weights."""
        if min(self.n_cases, self.n_controls) < 2 or not self.are_counts or self.is_repeated:
            return math.nan
        variance = 0.0
        for group, others in ((self._cases, self._controls), (self._controls, self._cases)):
            size, placements = float(group.sum()), share_below(others)
            deviations = placements - group @ placements / size
            variance += float(group @ deviations**2) / (size - 1) / size
        return math.sqrt(variance)

    @property
    def auc_ci(self) -> tuple[float, float]:
        """DeLong's 95% interval, kept within 0 and 1."""
        low, high = np.clip(self.auc + self.auc_se * special.ndtri([0.025, 0.975]), 0, 1)
        return float(low), float(high)

    def best_threshold(self) -> float:
        """Youden's: where sensitivity plus specificity is greatest, as pROC's `coords(, "best")`.

        Of equally good thresholds it is the lowest. It weighs the two rates alike, however rare the
        event is; where the costs of the two mistakes are known, `cost=` serves better.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> best = cp.roc(fit.loocv()).best_threshold()
        >>> round(best, 3), round(fit.predict(threshold=best).confusion().sensitivity, 2)
        (0.04, 0.9)
        """
        curve = self.curve
        youden = (curve["sensitivity"] + curve["specificity"]).to_numpy()
        best = int(np.argmax(youden >= youden.max() - 1e-13))
        if best == 0:
            return -math.inf
        # `threshold=` takes what lies above it, so it must stay below the next score.
        return float(min(curve["threshold"][best], np.nextafter(self._values[best], -np.inf)))

    def to_frame(self) -> pd.DataFrame:
        """The curve, as a plain DataFrame."""
        return self.curve.to_frame()

    @documented()
    def plot(
        self, *, label: str | None = None, legend: bool = True, ax: Axes | None = None
    ) -> Axes:
        """Draw the curve. Pass the same `ax` and a `label` each time to compare several.

        Parameters
        ----------
        label
            The curve's name in the legend. None takes the score's name.

        >>> import classipy as cp
        >>> ax = cp.roc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).plot(label="mine")
        >>> ax.get_legend().get_texts()[0].get_text()
        'mine (AUC 0.750)'
        """
        panel = Panel.on(ax, ROC_SIZE)
        draw_roc_curve(panel, self, self.score_name if label is None else str(label))
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        auc, low, high = map(format_number, signif([self.auc, *self.auc_ci], 4))
        case = format_label(self.positive)
        control = f"not {case}" if self.negative is None else format_label(self.negative)
        interval = f"95% CI: {low}-{high} (DeLong)" if self.are_counts else pairing.WEIGHTED_NOTE
        lines = [
            "",
            "Call:",
            f"roc({self.score_name}, {self.truth_name}, positive={self.positive!r})",
            "",
            f"Data: {self.score_name} in {self.n_controls} controls ({self.truth_name} {control})"
            f" < {self.n_cases} cases ({self.truth_name} {case}).",
            f"Area under the curve: {auc}",
            pairing.REPEATED_NOTE if self.is_repeated else interval,
            *pairing.left_out_note(self.n_missing),
        ]
        if self.auc_ci[1] < 0.5:
            lines.append(f"Higher scores go with {control}. Is positive= the class they measure?")
        return lines


class Ranked(NamedTuple):
    """A curve's cells one by one. The class of a case is 1, and that of a control 0."""

    ranks: Ints
    cases: Cases
    labels: pd.Index | None
    n_rows: int

    def take(self, cells: Ints) -> "Ranked":
        whole = self.cases
        cases = Cases(whole.y[cells], whole.weights[cells], whole.rows[cells], whole.are_counts)
        return self._replace(ranks=self.ranks[cells], cases=cases)


def ranked_cells(curve: Roc) -> Ranked:
    ranks = np.searchsorted(curve._values, curve._scores, "right") - 1  # noqa: SLF001
    cases, rows = curve._outcomes, curve._rows  # noqa: SLF001
    if isinstance(rows, int):
        return Ranked(ranks, cases, None, rows)
    return Ranked(ranks, cases, rows, len(rows))


def draw_roc_curve(panel: Panel, result: Roc, name: str, style: Style | None = None) -> None:
    curve = result.curve
    rates = 1 - curve["specificity"].to_numpy(), curve["sensitivity"].to_numpy()
    draw_roc(panel, *rates, f"{name} (AUC {result.auc:.3f})", style)
