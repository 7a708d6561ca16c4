"""The ROC curve, its area, and DeLong's interval for the area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Axes, Label, Values, WeightType, documented
from classipy.assessment import pairing
from classipy.assessment.metrics import area_under_roc, beyond_rounding, share_below
from classipy.assessment.prediction import Prediction, ScoredCells, scored_cells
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
from classipy.formula import as_factor
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.plots.accuracy import ROC_SIZE, draw_roc
from classipy.plots.palette import Style
from classipy.plots.panel import Panel


@documented(weights=pairing.WEIGHTS_HELP)
def roc(
    score: Any,
    truth: Any = None,
    positive: Label | None = None,
    *,
    weights: Values | None = None,
    weight_type: WeightType = None,
) -> "Roc":
    """The ROC curve of a score that is higher for the positive class, as pROC gives it.

    With more than two classes `positive` is required, and is set against all the others. Rows
    with a missing value are left out and counted.

    Parameters
    ----------
    score
        A column of numbers, or what a fit's `predict()` returns.
    truth
        The true label of each row. None takes a prediction's own.

    >>> import classipy as cp
    >>> result = cp.roc([0.1, 0.4, 0.35, 0.8], ["No", "No", "Yes", "Yes"])
    >>> result.auc
    0.75
    >>> result.curve
      threshold specificity sensitivity
    0      -Inf         0.0         1.0
    1     0.225         0.5         1.0
    2     0.375         0.5         0.5
    3     0.600         1.0         0.5
    4       Inf         1.0         0.0
    """
    if truth is None:
        pairing.check_own_truth(score, weights, weight_type)
        score = score if isinstance(score, Prediction) else score.compute()
        levels = pd.Index(score.levels)
        positive = _default_event(levels, levels) if positive is None else positive
        return roc_of_cells(scored_cells(score), pairing.position_of(positive, levels))
    levels = pairing.model_levels(score)
    column, actual = pairing.paired_columns(score, truth, "score")
    codes, declared = as_factor(actual, "truth")
    labels = pairing.in_use(codes, declared)
    if len(labels) < 2:
        raise ClassipyError(
            f"An ROC curve needs rows of two classes, but truth has {listing(labels) or 'none'}."
        )
    if positive is None:
        positive = _default_event(labels, levels)
    pairing.position_of(positive, labels)  # refuses a class that no row has
    if pairing.is_prediction(score):
        column = score.posterior.iloc[:, pairing.position_of(positive, levels)].rename("posterior")
    cases = pairing.weighed(codes, score, truth, weights, weight_type)
    values = cases.by_cell(_as_numbers(column))
    known = ~np.isnan(values) & (cases.y >= 0)
    # A model names a probability after its class, which would read oddly in the printout.
    is_named = isinstance(column.name, str) and column.name not in ("", "class", *labels)
    return _curve(
        values[known],
        levels is not None,
        cases.where(known),
        declared,
        pairing.position_of(positive, declared),
        cases.where(~known).size,
        column.name if is_named else "score",
        actual.name if isinstance(actual.name, str) and actual.name else "truth",
    )


def roc_of_cells(cells: ScoredCells, event: int) -> "Roc":
    """One class's posterior, for that class against the rest."""
    cases, labels = Cases(cells.y, cells.weights, None, cells.are_counts), cells.classes.labels
    return _curve(
        cells.posterior[:, event], True, cases, labels, event, cells.n_missing, "posterior"
    )


def _curve(
    scores: Floats,
    from_model: bool,
    truth: Cases,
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
    return Roc(
        distinct, cases, controls, names[event], negative, n_missing, score_name, truth_name, *sizes
    )


def _default_event(labels: pd.Index, levels: pd.Index | None) -> Label:
    """The second of the model's classes, if there is a model, or else of the true ones."""
    classes = labels if levels is None or len(labels) > 2 else levels
    if len(classes) > 2:
        raise ClassipyError(
            f"There are {len(classes):,} classes ({listing(classes)}), and an ROC curve sets one "
            "against the rest. Name it with positive=. The score comes first, and truth second."
        )
    if set(classes) != set(labels):
        raise ClassipyError(
            f"The model's classes ({listing(classes)}) do not correspond to the true labels "
            f"({listing(labels)}). Recode truth, with astype() or map(), to name them alike."
        )
    return classes[1]


def _as_numbers(score: pd.Series) -> Floats:
    if isinstance(score.dtype, pd.CategoricalDtype) and score.cat.ordered:
        score = (score.cat.codes + 1).where(score.notna())
    if score.dropna().infer_objects().dtype.kind not in "biuf":
        raise ClassipyError(
            f"score must hold numbers, such as probabilities, not {listing(score.unique(), 3)}. "
            'Pass predict(type="response") first, and the true classes second.'
        )
    values = score.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise ClassipyError("score has infinite values. Use probabilities or ranks instead.")
    return values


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
        if min(self.n_cases, self.n_controls) < 2 or not self.are_counts:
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
        lines = [
            "",
            "Call:",
            f"roc({self.score_name}, {self.truth_name}, positive={self.positive!r})",
            "",
            f"Data: {self.score_name} in {self.n_controls} controls ({self.truth_name} {control})"
            f" < {self.n_cases} cases ({self.truth_name} {case}).",
            f"Area under the curve: {auc}",
            f"95% CI: {low}-{high} (DeLong)" if self.are_counts else pairing.WEIGHTED_NOTE,
            *pairing.left_out_note(self.n_missing),
        ]
        if self.auc_ci[1] < 0.5:
            lines.append(f"Higher scores go with {control}. Is positive= the class they measure?")
        return lines


def draw_roc_curve(panel: Panel, result: Roc, name: str, style: Style | None = None) -> None:
    curve = result.curve
    rates = 1 - curve["specificity"].to_numpy(), curve["sensitivity"].to_numpy()
    draw_roc(panel, *rates, f"{name} (AUC {result.auc:.3f})", style)
