"""Nearest shrunken centroids: diagonal LDA that drops the predictors with little to say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.fold_loop import FoldLog, over_folds
from classipy.assessment.folds import Fold, TrainingSet, resamples_of
from classipy.assessment.metrics import ERROR, totals_by_blocks
from classipy.display import Block, Report, Table, format_number, frame_table, matrix_table
from classipy.display.leading_rows import leading_rows
from classipy.errors import ClassipyError, check_count, check_number
from classipy.fit.aggregates import aggregate
from classipy.fit.figures.groups import styles_of
from classipy.fit.generative import GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows, if_in_memory
from classipy.formula import Design
from classipy.models.discriminant.gaussian import MeansFit
from classipy.models.discriminant.solvers.centroids import PATH_LENGTH, Centroids
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.diagonal import LinearDiagonalRule
from classipy.numerics.sample import Sample
from classipy.plots.curves import Curve, count_along_top, draw_curves, mark_settings
from classipy.plots.intervals import draw_intervals, intervals_size
from classipy.plots.kinds import Figure
from classipy.plots.palette import Style
from classipy.plots.panel import Panel
from classipy.plots.points import Variable
from classipy.rcompat.fold_draws import balanced_folds
from classipy.rcompat.random_stream import MAX_INTEGER

MOST_DEFAULT_FOLDS = 10
MOST_DRAWN = 25


def _error_counts(posteriors: Callable[[Floats], Floats], sample: Sample) -> Floats:
    """The rows that are misclassified at each threshold, given the posteriors of any block."""
    ones, width = np.ones(len(sample)), max(sample.width, PATH_LENGTH * sample.n_classes)
    found = totals_by_blocks([ERROR], lambda r: posteriors(sample.matrix[r]), sample.y, ones, width)
    return found[0].round()


def _cv_error_rates(rows: TrainingSet, whole: Centroids, prior: Floats, fold_ids: Ints) -> Floats:
    """The held-out error rate at each of `whole.thresholds`.

    As in `pamr.cv`, the folds keep the prior and the standard errors of the whole sample. Those
    come from the class counts alone, and make a threshold mean the same in every fold.
    """

    def work(fold: Fold, _: FoldLog) -> tuple[Floats, int] | None:
        part = replace(Centroids.of(fold.train.sample), errors=whole.errors[fold.classes])
        if not prior[fold.classes].any():
            return None
        path = partial(part.path_posteriors, thresholds=whole.thresholds, prior=prior[fold.classes])
        return _error_counts(lambda x: fold.over_all_classes(path(x)), fold.test), len(fold.test)

    # A fold fails if too little is left to train on, whatever the threshold. It is passed over.
    folds = over_folds(rows.fold, resamples_of(fold_ids), work, "choosing the threshold")[0]
    if not (scored := sum(fold[1] for fold in folds if fold)):
        raise ClassipyError(
            "nsc has too few rows to choose its threshold by cross-validation. Give threshold=."
        )
    return np.sum([fold[0] for fold in folds if fold], axis=0) / scored


@dataclass(frozen=True, eq=False)
class NscRule(LinearDiagonalRule):
    centroids: Centroids
    threshold: float
    fold_ids: Ints | None = None
    cv_errors: Floats | None = None
    """At each of `centroids.thresholds`, if they were cross-validated."""
    n_folds: int = 0


@dataclass(frozen=True)
class Nsc(GenerativeMethod[NscRule]):
    threshold: float | None = None
    folds: int | None = None
    seed: int | None = None

    name = "nsc"
    title = "Nearest Shrunken Centroids"

    def _rule(self, found: Centroids, threshold: float) -> NscRule:
        prior, gaps = self.prior_for(found.counts), found.shrunken(threshold) * found.sds
        variances = np.where(found.dropout > threshold, found.sds**2, np.inf)
        normals = found.counts, found.means, found.centre, gaps, variances
        return NscRule(prior, *normals, found, threshold)

    def _deal(self, y: Ints) -> Ints:
        counts = np.bincount(y)
        folds = self.folds or min(counts.min(), MOST_DEFAULT_FOLDS)
        return balanced_folds(y, max(min(folds, counts.max()), 2), self.seed)

    def train(self, rows: TrainingSet) -> NscRule:
        found = Centroids.of(rows.sample)
        if self.threshold is not None:
            return self._rule(found, self.threshold)
        fold_ids = rows.fold_ids_by(self._deal)
        errors = _cv_error_rates(rows, found, self.prior_for(found.counts), fold_ids)
        sparsest_best = float(found.thresholds[errors == errors.min()][-1])
        rule, n_folds = self._rule(found, sparsest_best), len(np.unique(fold_ids))
        return replace(rule, fold_ids=fold_ids, cv_errors=errors, n_folds=n_folds)

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> list[Floats] | None:
        thresholds = [method.threshold for method in methods if method.threshold is not None]
        if len(thresholds) < len(methods):
            return None
        found = Centroids.of(training.sample)
        path = zip(methods, found.path_log_densities(test.x, np.array(thresholds)), strict=True)
        with np.errstate(divide="ignore"):
            return [logs + np.log(method.prior_for(found.counts)) for method, logs in path]

    def resolve(self, design: Design, rows: Rows) -> Self:
        method = super().resolve(design, rows)
        threshold = None if self.threshold is None else check_number("threshold", self.threshold, 0)
        folds = None if self.folds is None else check_count("folds", self.folds, 2)
        if self.seed is not None:
            check_count("seed", self.seed, -MAX_INTEGER, MAX_INTEGER)
        return replace(method, threshold=threshold, folds=folds)


class NscFit(MeansFit[Nsc, NscRule]):
    """The result of `nsc`."""

    def _figures(self) -> dict[str, Figure]:
        own = {"thresholds": self._draw_errors, "centroids": self._draw_centroids}
        return {**own, **super()._figures()}

    def _draw_errors(self, ax: Axes | None, legend: bool = True) -> Axes:
        table, panel = self.path, Panel.on(ax)
        x = table["threshold"].to_numpy()
        curves = [Curve(Style("training", 1), x, table["errors"].to_numpy() / self.nobs)]
        if "cv_error" in table:
            curves.insert(0, Curve(Style("cross-validated", 0), x, table["cv_error"].to_numpy()))
        draw_curves(panel, Variable("Threshold", x), curves, "Error rate", "")
        count_along_top(panel, x, table["nonzero"].to_numpy(), "Predictors left")
        mark_settings(panel, {f"threshold {self.threshold:.3g}": self.threshold})
        return panel.finish(legend=legend)

    def _draw_centroids(self, ax: Axes | None, legend: bool = True) -> Axes:
        survivors, styles = self.survivors, styles_of(self._design, if_in_memory(self._rows))
        if survivors.empty:
            raise ClassipyError("No predictor survives this threshold. Fit again with a lower one.")
        shown = survivors.iloc[:MOST_DRAWN]
        gaps = np.where(shown == 0, np.nan, shown).T
        panel = Panel.on(ax, intervals_size(len(shown), 1))
        name, ends = "Shrunken distance from the overall mean, in SDs", (0 * gaps, gaps)
        title = self._method.figure_title
        draw_intervals(panel, list(shown.index), styles, gaps, ends, name, title)
        note = f"The strongest {len(shown)} of {len(survivors):,} surviving predictors."
        notes = [note] * (len(shown) < len(survivors))
        return panel.finish(notes, self._design.response_name, legend)

    @property
    def threshold(self) -> float:
        """The threshold in use: the one given, or the one that cross-validation chose."""
        return self._rule.threshold

    @property
    def s0(self) -> float:
        """The median pooled standard deviation, which is added to each (pamr's `offset`)."""
        return self._rule.centroids.s0

    @property
    def sd(self) -> pd.Series:
        """Each predictor's pooled standard deviation plus `s0`."""
        return pd.Series(self._rule.centroids.sds, self._names, name="sd", copy=True)

    @property
    def centroids(self) -> Table:
        """The shrunken means. `means` has them before shrinking."""
        return self._by_class(self._rule.centre + self._rule.gaps)

    @property
    def survivors(self) -> Table:
        """The predictors in use, strongest first, with the scores of `pamr.listgenes`.

        A score is a shrunken mean's distance from the overall mean, in units of `sd`.

        >>> import classipy as cp
        >>> cp.nsc("Species ~ .", cp.load_dataset("iris"), threshold=10).survivors.round(4)
                      setosa  versicolor  virginica
        Petal.Length -1.6613         0.0     1.0456
        Petal.Width  -0.4620         0.0     0.2472
        """
        gaps = self._rule.centroids.shrunken(self.threshold)
        kept = np.flatnonzero(np.isfinite(self._rule.variances))
        kept = kept[np.argsort(-np.abs(gaps[:, kept]).max(axis=0), kind="stable")]
        names = self._design.layout.names
        return matrix_table(pd.DataFrame(gaps.T[kept], [names[j] for j in kept], self._labels))

    @property
    def path(self) -> Table:
        """For pamr's 30 thresholds: the predictors left (`nonzero`) and the training `errors`.

        If cross-validation chose the threshold, `cv_error` is each one's held-out error rate.

        >>> import classipy as cp
        >>> cp.nsc("y ~ .", cp.load_dataset("khan"), seed=1).path.iloc[[0, 16]].round(3)
            threshold  nonzero  errors  cv_error
        1        0.00     2308       2     0.095
        17       4.19       52       0     0.000
        """
        rule = self._rule
        found, thresholds = rule.centroids, rule.centroids.thresholds
        columns = {
            "threshold": thresholds,
            "nonzero": [np.count_nonzero(found.dropout > threshold) for threshold in thresholds],
            "errors": self._path_errors(),
        }
        if rule.cv_errors is not None:
            columns["cv_error"] = rule.cv_errors
        return frame_table(pd.DataFrame(columns, range(1, len(thresholds) + 1)), digits=4)

    @aggregate("path_errors")
    def _path_errors(self) -> Ints:
        found, prior = self._rule.centroids, self._rule.prior
        posteriors = partial(found.path_posteriors, thresholds=found.thresholds, prior=prior)
        return _error_counts(posteriors, self._data.sample).astype(int)

    @property
    def fold_ids(self) -> pd.Series | None:
        """The folds on which the threshold was chosen, or None if it was given."""
        if not self._rule.n_folds:
            return None
        return pd.Series(self._rule.fold_ids, self._data.index, name="fold", copy=True)

    def tidy(self) -> pd.DataFrame:
        """Each shrunken mean, with its score: zero where it has shrunk to the overall mean.

        >>> import classipy as cp
        >>> list(cp.nsc("Species ~ .", cp.load_dataset("iris"), threshold=2).tidy())
        ['class', 'term', 'estimate', 'score']
        """
        scores = self._rule.centroids.shrunken(self.threshold)
        return self._tidy_by_class(estimate=self._rule.centre + self._rule.gaps, score=scores)

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row, with its threshold and its count of surviving predictors."""
        nonzero = np.isfinite(self._rule.variances).sum()
        return super().glance().assign(threshold=self.threshold, nonzero=nonzero)

    def _blocks(self) -> Sequence[Block]:
        rule, survivors = self._rule, self.survivors
        chosen = f"Threshold: {format_number(self.threshold, 4)}"
        if rule.cv_errors is not None:
            least, folds = rule.cv_errors.min(), rule.n_folds
            chosen += f" (the largest with the least error, {least:.4g}, in {folds}-fold CV)"
        count = f"Surviving predictors: {len(survivors):,} of {len(rule.variances):,}"
        blocks = [*super()._blocks(), "", chosen, count]
        if len(survivors) == 0:
            return [*blocks, "Every row goes to the class with the largest prior."]
        table = leading_rows(survivors.round(4), ".survivors")
        return [*blocks, "", "Shrunken distances from the overall mean, in SDs:", *table]

    def summary(self) -> Report:
        """The surviving predictors, the path of thresholds and the training error.

        >>> import classipy as cp
        >>> print(cp.nsc("y ~ .", cp.load_dataset("khan"), seed=1).summary())
        Call:
        nsc(y ~ ., seed = 1)
        ...
        Surviving predictors: 52 of 2,308
        ...
        """
        closing = self._training_blocks()
        return Report([*self._blocks(), "", "Path of thresholds:", self.path, "", *closing])


@documented()
def nsc(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    threshold: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> NscFit:
    """Nearest shrunken centroids, as `pamr.train`.

    Its own figures are "thresholds", the error rates along the path, and "centroids", the
    surviving predictors.

    Parameters
    ----------
    threshold
        How many standard errors each class mean moves towards the overall mean. A predictor whose
        means all arrive there drops out. None takes the largest with the least cross-validated
        error, on the folds that `pamr.cv` draws after `set.seed(seed)`.
    folds
        The number of folds. None takes the size of the smallest class, kept from 2 to 10.

    >>> import classipy as cp
    >>> fit = cp.nsc("y ~ .", cp.load_dataset("khan"), seed=1)
    >>> len(fit.survivors), fit.predict(cp.load_dataset("khan_test")).error_rate
    (52, 0.05)
    """
    method = Nsc(prior, threshold, folds, seed)
    return NscFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
