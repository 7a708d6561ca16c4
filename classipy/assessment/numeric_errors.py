"""How far the held-out predictions of a numeric response are from the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.criterion import mean_and_sd, summarise
from classipy.assessment.folds import Learner, Resample, TrainingSet
from classipy.assessment.held_out import held_out_results
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, frame_table
from classipy.formula import ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel

COLUMNS = {"rmse": "RMSE", "mae": "MAE", "deviance": "Deviance"}


def scoring_weights(sample: Sample) -> Floats:
    """Sampling weights say how many cases a row stands for. Precisions do not, and give ones."""
    return sample.row_weights if sample.layout.weight_type == "sampling" else np.ones(len(sample))


class Scored(NamedTuple):
    """Some held-out rows. One that could not be scored has NaN for its mean and deviance."""

    rows: Ints
    y: Floats
    means: Floats
    deviances: Floats
    weights: Floats
    """Of the errors. The deviances include theirs already."""

    @classmethod
    def of(cls, sample: Sample, rows: Ints, values: Floats) -> "Scored":
        return cls(rows, sample.y[rows], values[:, 0], values[:, 1], scoring_weights(sample)[rows])

    def metrics(self) -> Floats:
        scored = ~np.isnan(self.means)
        if not scored.any():
            return np.full(len(COLUMNS), np.nan)
        errors, weights = (self.y - self.means)[scored], self.weights[scored]
        totals = weights @ errors**2, weights @ np.abs(errors), self.deviances[scored].sum()
        squared, absolute, deviance = np.array(totals) / weights.sum()
        return np.array([np.sqrt(squared), absolute, deviance])


@dataclass(frozen=True, eq=False, repr=False)
class NumericErrors(Printable):
    """What `loocv` returns for a numeric response.

    >>> import classipy as cp
    >>> list(cp.lm("educ ~ age", cp.load_dataset("mroz")).loocv().metrics.index)
    ['rmse', 'mae', 'deviance']
    """

    _title: str
    _description: str
    _held_out: Sequence[Scored]
    _index: pd.Index

    @property
    def _by_resample(self) -> dict[str, Floats]:
        values = np.array([each.metrics() for each in self._held_out])
        return dict(zip(COLUMNS.values(), values.T, strict=True))

    @property
    def metrics(self) -> pd.Series:
        """`rmse`, `mae` and `deviance`. Those of `cv` and `holdout` are means over resamples."""
        means = [mean_and_sd(values)[0] for values in self._by_resample.values()]
        return pd.Series(means, list(COLUMNS), name="metrics")

    @property
    def rmse(self) -> float:
        """The root of the mean squared error. Only sampling weights weigh the rows."""
        return float(self.metrics["rmse"])

    @property
    def mae(self) -> float:
        """The mean absolute error. Only sampling weights weigh the rows."""
        return float(self.metrics["mae"])

    @property
    def deviance(self) -> float:
        """The deviance, with any weights, over the number of rows or their sampling weights."""
        return float(self.metrics["deviance"])

    @property
    def prediction(self) -> pd.Series:
        """The held-out means, in row order. Repeats follow one another."""
        rows = np.concatenate([each.rows for each in self._held_out])
        means = np.concatenate([each.means for each in self._held_out])
        order = np.lexsort((rows, self._repeats))
        return pd.Series(means[order], self._index[rows[order]], name="fit")

    @property
    def _repeats(self) -> Ints:
        """Each held-out row's repeat."""
        return np.zeros(len(self._index), np.intp)

    @property
    def results(self) -> Table:
        """The metrics as a table of one row."""
        return frame_table(pd.DataFrame(self._by_resample), row_names=False)

    def _blocks(self) -> Sequence[Block]:
        unscored = sum(int(np.isnan(each.means).sum()) for each in self._held_out)
        lines = [f"Held-out rows that could not be scored: {unscored:,}"] if unscored else []
        heading = [self._title, "", f"{len(self._index)} samples", ""]
        heading += [f"Resampling: {self._description}", *lines]
        return [*heading, "Resampling results:", "", self.results]


@dataclass(frozen=True, eq=False, repr=False)
class NumericResampling(NumericErrors):
    """What `cv` and `holdout` return for a numeric response.

    >>> import classipy as cp
    >>> cp.lm("educ ~ age", cp.load_dataset("mroz")).cv(5, seed=1).resamples.shape
    (5, 3)
    """

    _scheme: Scheme

    @property
    def _repeats(self) -> Ints:
        return np.repeat(self._scheme.names.codes[0], [len(each.rows) for each in self._held_out])

    @property
    def results(self) -> Table:
        """Each metric's mean and standard deviation over the resamples, as caret's `results`."""
        return frame_table(pd.DataFrame([summarise(self._by_resample)]), row_names=False)

    @property
    def resamples(self) -> Table:
        """The metrics of each resample."""
        return frame_table(pd.DataFrame(self._by_resample, self._scheme.names))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, or 0, with a column for each of several repeats."""
        return self._scheme.labelled(self._index)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of the root mean squared errors over the resamples.

        >>> import classipy as cp
        >>> ax = cp.lm("educ ~ age", cp.load_dataset("mroz")).cv(seed=1).plot()
        """
        panel = Panel.on(ax, boxes_size(1))
        errors = pd.DataFrame({self._title: self._by_resample["RMSE"]})
        draw_boxes(panel, errors, self._description, "RMSE")
        return panel.finish(legend=legend)


def refitted(
    learner: Learner, data: ModelData, resamples: Sequence[Resample], n_folds: int | None = None
) -> list[Floats]:
    """Each resample's held-out rows by their mean and deviance, which `learner` gives."""
    found = held_out_results([learner], TrainingSet.of(data), resamples, lambda v, _: v, n_folds)
    return [
        np.full((len(resample.held_out), 2), np.nan) if values is None else values
        for resample, (values,) in zip(resamples, found, strict=True)
    ]


def resample(title: str, learner: Learner, data: ModelData, scheme: Scheme) -> NumericResampling:
    found = zip(scheme.resamples, refitted(learner, data, scheme.resamples), strict=True)
    held_out = [Scored.of(data.sample, r.held_out, values) for r, values in found]
    return NumericResampling(title, scheme.description, held_out, data.index, scheme)


def leave_one_out(
    title: str, learner: Learner, data: ModelData, quick: Floats | None
) -> NumericErrors:
    """`quick` has a shortcut's means and deviances. Its rows of NaN are refitted."""
    rows = np.arange(len(data.sample))
    values = np.full((len(rows), 2), np.nan) if quick is None else quick
    pending = np.flatnonzero(np.isnan(values[:, 0]) | data.lone_rows())
    if len(pending):
        resamples = [Resample(row) for row in pending[:, None]]
        values[pending] = np.vstack(refitted(learner, data, resamples, len(rows)))
    held_out = [Scored.of(data.sample, rows, values)]
    return NumericErrors(title, "Leave-One-Out Cross-Validation", held_out, data.index)
