"""The ROC curve, its area, and DeLong's interval for the area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Axes, Label, documented
from classipy.assessment import pairing
from classipy.assessment.metrics import area_under_roc, share_below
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
from classipy.plots.accuracy import ROC_SIZE, draw_roc
from classipy.plots.palette import Style
from classipy.plots.panel import Panel


@documented()
def roc(score: Any, truth: Any, positive: Label | None = None) -> "Roc":
    """The ROC curve of a score that is higher for the positive class, as pROC gives it.

    With more than two classes `positive` is required, and is set against all the others. Rows
    with a missing value are left out and counted.

    Parameters
    ----------
    score
        A column of numbers, or what a fit's `predict()` returns.
    truth
        The true label of each row.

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
    levels = pairing.model_levels(score)
    column, truth = pairing.paired_columns(score, truth, "score")
    codes, declared = as_factor(truth, "truth")
    labels = pairing.in_use(codes, declared)
    if len(labels) < 2:
        raise ClassipyError(
            f"An ROC curve needs rows of two classes, but truth has {listing(labels) or 'none'}."
        )
    if positive is None:
        positive = _default_event(labels, levels)
    event = pairing.position_of(positive, labels)
    if pairing.is_prediction(score):
        column = score.posterior.iloc[:, pairing.position_of(positive, levels)].rename("posterior")
    values = _as_numbers(column)
    known = ~np.isnan(values) & (codes >= 0)
    is_case = codes == pairing.position_of(positive, declared)
    cases, controls = values[known & is_case], values[known & ~is_case]
    if not (len(cases) and len(controls)):
        raise ClassipyError(
            f"An ROC curve needs scores both for class {listing([labels[event]])} and for the "
            "rest, but on one side every score is missing."
        )
    distinct = np.unique(values[known])
    # A model names a probability after its class, which would read oddly in the printout.
    is_named = isinstance(column.name, str) and column.name not in ("", "class", *labels)
    return Roc(
        distinct,
        _tally(cases, distinct),
        _tally(controls, distinct),
        positive=labels.tolist()[event],
        negative=labels.tolist()[1 - event] if len(labels) == 2 else None,
        n_missing=len(values) - len(cases) - len(controls),
        score_name=column.name if is_named else "score",
        truth_name=truth.name if isinstance(truth.name, str) and truth.name else "truth",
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


def _tally(scores: Floats, distinct: Floats) -> Ints:
    """How many of the scores equal each distinct value."""
    return np.bincount(np.searchsorted(distinct, np.sort(scores)), minlength=len(distinct))


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Printable):
    """An ROC curve. Cases are the rows of the positive class, and controls the others."""

    _values: Floats
    """The distinct scores, in rising order."""
    _cases: Ints
    _controls: Ints
    positive: Any
    negative: Any
    """The controls' class, or None if they are of several."""
    n_missing: int
    score_name: str
    truth_name: str

    @property
    def n_cases(self) -> int:
        """The number of rows in the positive class."""
        return int(self._cases.sum())

    @property
    def n_controls(self) -> int:
        """The number of other rows."""
        return int(self._controls.sum())

    @property
    def curve(self) -> Table:
        """Specificity and sensitivity when scores at or above each threshold count as positive."""
        lower, upper = self._values[:-1], self._values[1:]
        between = np.maximum(lower / 2 + upper / 2, np.nextafter(lower, np.inf))
        missed = np.append(0, np.cumsum(self._cases))
        columns = {
            "threshold": np.concatenate([[-np.inf], between, [np.inf]]),
            "specificity": np.append(0, np.cumsum(self._controls)) / self.n_controls,
            "sensitivity": (self.n_cases - missed) / self.n_cases,
        }
        return frame_table(pd.DataFrame(columns))

    @property
    def auc(self) -> float:
        """The chance that a case scores above a control, a tie counting half."""
        return area_under_roc(self._cases, self._controls)

    @property
    def auc_se(self) -> float:
        """DeLong's standard error. NaN if either side has only one row."""
        if min(self.n_cases, self.n_controls) < 2:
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
            f"95% CI: {low}-{high} (DeLong)",
            *pairing.left_out_note(self.n_missing),
        ]
        if self.auc_ci[1] < 0.5:
            lines.append(f"Higher scores go with {control}. Is positive= the class they measure?")
        return lines


def draw_roc_curve(panel: Panel, result: Roc, name: str, style: Style | None = None) -> None:
    curve = result.curve
    rates = 1 - curve["specificity"].to_numpy(), curve["sensitivity"].to_numpy()
    draw_roc(panel, *rates, f"{name} (AUC {result.auc:.3f})", style)
