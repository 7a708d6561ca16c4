"""Whether events happen as often as their predicted probabilities say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Values, documented
from classipy.assessment import pairing
from classipy.assessment.confusion import exact_interval
from classipy.assessment.recalibration import SAME_LOG_ODDS, calibration_line, log_odds_against_rest
from classipy.assessment.scored_cells import ScoredCells, Tally
from classipy.assessment.thresholds import check_probabilities
from classipy.display import Block, Printable, Table, frame_table, named_vector
from classipy.errors import check_count
from classipy.numerics.arrays import Ints
from classipy.plots.accuracy import ROC_SIZE
from classipy.plots.palette import Style
from classipy.plots.panel import Panel
from classipy.plots.usefulness import draw_calibration


def calibration_of(cells: ScoredCells, event: int, bins: int | Values = 10) -> "Calibration":
    tally, is_event = cells.tally(event), cells.y == event
    groups = _grouped(tally, _group_numbers(tally, bins), cells)
    log_odds = log_odds_against_rest(cells.posterior, event)
    intercept, slope = calibration_line(log_odds, is_event, cells.weights)
    notes = pairing.left_out_note(cells.n_missing) + [pairing.REPEATED_NOTE] * cells.is_repeated
    if (certain := np.isinf(log_odds)).any():
        sizes = cells.weights if cells.are_counts else np.ones(len(certain))
        wrong = certain & ((log_odds > 0) != is_event)
        notes.append(
            f"The line leaves out {sizes[certain].sum():,.0f} with a probability of 0 or 1, "
            f"{sizes[wrong].sum():,.0f} of them wrong. The table has them."
        )
    if math.isnan(slope):
        notes.append("The line needs both outcomes, at probabilities between 0 and 1.")
    elif math.isinf(slope):
        notes.append("The probabilities separate the outcomes, so the line has no finite slope.")
    elif slope == 0 and np.ptp(log_odds[~certain]) <= SAME_LOG_ODDS:
        notes.append("The line rests on a single probability, so it is flat.")
    positive = cells.classes.labels.tolist()[event]
    return Calibration(intercept, slope, positive, groups, cells.note(event), notes)


def _group_numbers(tally: Tally, bins: int | Values) -> Ints:
    """Each distinct probability's group. Equal probabilities are never parted."""
    if np.ndim(bins) > 0:
        return np.searchsorted(check_probabilities("bins", bins), tally.values)
    count = check_count("bins", bins)
    if len(tally.values) <= count:
        return np.arange(len(tally.values))
    below = np.append(0, np.cumsum(tally.events + tally.others))
    # The margin keeps a value that lies on a boundary from falling either way by rounding.
    places = count * below[:-1] / below[-1] + 1e-9
    return np.minimum(places.astype(int), count - 1)


def _grouped(tally: Tally, numbers: Ints, cells: ScoredCells) -> pd.DataFrame:
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    weights = tally.events + tally.others
    size, events, expected = np.add.reduceat(
        [weights, tally.events, weights * tally.values], starts, axis=1
    )
    columns = {
        "n": size.astype(np.int64) if cells.are_counts else size,
        "predicted": expected / size,
        "observed": events / size,
    }
    if cells.are_counts and not cells.is_repeated:
        columns["lower"], columns["upper"] = exact_interval(events, size - events)
    return pd.DataFrame(columns, pd.RangeIndex(1, len(starts) + 1))


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Printable):
    """A class's probabilities against how often it occurred.

    `intercept` and `slope` are fitted together, as in `rms::val.prob`, by a logistic regression of
    the outcome on the predicted log odds. They are 0 and 1 if the probabilities are right, and a
    slope below 1 says that they are too extreme. This intercept is not "calibration in the large",
    which holds the slope at 1.
    """

    intercept: float
    slope: float
    positive: Any
    _groups: pd.DataFrame
    _subject: str
    _notes: Sequence[str]

    @property
    def table(self) -> Table:
        """Each group's size, mean probability and share of events, with its exact 95% interval.

        With sampling weights `n` is the total weight. Neither they nor repeated resampling give an
        interval.
        """
        return frame_table(self._groups, 4)

    def tidy(self) -> pd.DataFrame:
        """The intercept and the slope, a row each."""
        estimates = [self.intercept, self.slope]
        return pd.DataFrame({"term": ["Intercept", "Slope"], "estimate": estimates})

    @documented()
    def plot(
        self, *, label: str | None = None, legend: bool = True, ax: Axes | None = None
    ) -> Axes:
        """Draw the table. Pass the same `ax` and a `label` each time to compare several.

        Parameters
        ----------
        label
            The curve's name in the legend. None takes the class's.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.loocv().calibration().plot().get_ylabel()
        'Observed share'
        """
        panel = Panel.on(ax, ROC_SIZE)
        draw_calibration_curve(panel, self, str(self.positive if label is None else label))
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        line = named_vector(pd.Series({"Intercept": self.intercept, "Slope": self.slope}), 4)
        opening = [f"Calibration: {self._subject}", ""]
        fitted = "Outcome regressed on the predicted log odds (ideally 0 and 1):"
        return [*opening, fitted, line, *self._notes, "", self.table]


def draw_calibration_curve(
    panel: Panel, result: Calibration, name: str, style: Style | None = None
) -> None:
    table = result.table
    observed = table["observed"].to_numpy()
    lower, upper = (np.asarray(table.get(end, observed)) for end in ("lower", "upper"))
    name = f"{name} (slope {result.slope:.2f})" if math.isfinite(result.slope) else name
    draw_calibration(panel, table["predicted"].to_numpy(), observed, (lower, upper), name, style)
