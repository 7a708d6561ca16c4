"""Nearest shrunken centroids: diagonal LDA that drops the predictors with little to say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Report, Table, format_number, frame_table, matrix_table
from classipy.display.leading_rows import leading_rows
from classipy.errors import check_count, check_number
from classipy.fit.generative import GenerativeFit, GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.discriminant.solvers.centroids import Centroids, balanced_folds, cv_error_rates
from classipy.models.penalised import figures as paths
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.diagonal import LinearDiagonalRule
from classipy.numerics.sample import Sample
from classipy.plots.kinds import Figure
from classipy.rcompat.random_stream import MAX_INTEGER

MOST_DEFAULT_FOLDS = 10


@dataclass(frozen=True, eq=False)
class NscRule(LinearDiagonalRule):
    centroids: Centroids
    threshold: float
    fold_ids: Ints | None = None
    cv_errors: Floats | None = None
    """At each of `centroids.thresholds`, if they were cross-validated."""


@dataclass(frozen=True)
class Nsc(GenerativeMethod[NscRule]):
    threshold: float | None = None
    folds: int | None = None
    seed: int | None = None

    name = "nsc"
    title = "Nearest Shrunken Centroids"

    def _rule(self, found: Centroids, threshold: float) -> NscRule:
        prior, gaps = self.prior_for(found.counts), found.shrunken(threshold) * found.sds
        variances = np.where(found.reach > threshold, found.sds**2, np.inf)
        return NscRule(
            prior, found.counts, found.means, found.centre, gaps, variances, found, threshold
        )

    def _at_given_settings(self, sample: Sample) -> NscRule:
        assert self.threshold is not None
        return self._rule(Centroids.of(sample), self.threshold)

    def train(self, rows: TrainingSet) -> NscRule:
        if self.threshold is not None:
            return self._at_given_settings(rows.sample)
        found = Centroids.of(rows.sample)
        folds = self.folds or min(found.counts.min(), MOST_DEFAULT_FOLDS)
        fold_ids = balanced_folds(rows.sample.y, max(min(folds, found.counts.max()), 2), self.seed)
        errors = cv_error_rates(rows, found, self.prior_for(found.counts), fold_ids)
        sparsest_best = float(found.thresholds[errors == errors.min()][-1])
        return replace(self._rule(found, sparsest_best), fold_ids=fold_ids, cv_errors=errors)

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> list[Floats] | None:
        thresholds = [method.threshold for method in methods if method.threshold is not None]
        if len(thresholds) < len(methods):
            return None
        found = Centroids.of(training.sample)
        path = zip(methods, found.path_scores(test.x, thresholds), strict=True)
        with np.errstate(divide="ignore"):
            return [scores + np.log(method.prior_for(found.counts)) for method, scores in path]

    def resolve(self, design: Design, rows: Rows) -> Self:
        method = super().resolve(design, rows)
        if method.threshold is not None:
            method = replace(method, threshold=check_number("threshold", method.threshold, 0))
        if method.folds is not None:
            method = replace(method, folds=check_count("folds", method.folds, 2))
        if method.seed is not None:
            check_count("seed", method.seed, -MAX_INTEGER, MAX_INTEGER)
        return method


class NscFit(GenerativeFit[Nsc, NscRule]):
    """The result of `nsc`."""

    def _figures(self) -> dict[str, Figure]:
        return {
            "thresholds": partial(paths.thresholds, self),
            "centroids": partial(paths.centroids, self),
        } | super()._figures()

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
    def means(self) -> Table:
        """The mean of each predictor in each class, before shrinking."""
        return self._by_class(self._rule.means)

    @property
    def centroids(self) -> Table:
        """The shrunken means."""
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
        scores = self._rule.centroids.shrunken(self.threshold)
        kept = np.flatnonzero(np.isfinite(self._rule.variances))
        kept = kept[np.argsort(-np.abs(scores[:, kept]).max(axis=0), kind="stable")]
        names = self._design.layout.names
        return matrix_table(pd.DataFrame(scores.T[kept], [names[j] for j in kept], self._labels))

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
        rule, sample = self._rule, self._data.sample
        found, thresholds = rule.centroids, rule.centroids.thresholds

        def errors(block: Sample) -> Any:
            path = found.path_classes(block.x, thresholds, rule.prior)
            return np.array([np.count_nonzero(codes != block.y) for codes in path])

        columns = {
            "threshold": thresholds,
            "nonzero": [np.count_nonzero(found.reach > threshold) for threshold in thresholds],
            "errors": sample.total(errors),
        }
        if rule.cv_errors is not None:
            columns["cv_error"] = rule.cv_errors
        return frame_table(pd.DataFrame(columns, range(1, len(thresholds) + 1)), digits=4)

    @property
    def fold_ids(self) -> pd.Series | None:
        """The folds on which the threshold was chosen, or None if it was given."""
        ids = self._rule.fold_ids
        return None if ids is None else pd.Series(ids, self._data.index, name="fold", copy=True)

    def tidy(self) -> pd.DataFrame:
        """Each shrunken mean, with its score: zero where it has shrunk to the overall mean.

        >>> import classipy as cp
        >>> list(cp.nsc("Species ~ .", cp.load_dataset("iris"), threshold=2).tidy())
        ['class', 'term', 'estimate', 'score']
        """
        rule = self._rule
        scores = rule.centroids.shrunken(self.threshold)
        return self._tidy_by_class(estimate=rule.centre + rule.gaps, score=scores)

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row, with its threshold and its count of surviving predictors."""
        nonzero = np.isfinite(self._rule.variances).sum()
        return super().glance().assign(threshold=self.threshold, nonzero=nonzero)

    def _blocks(self) -> Sequence[Block]:
        rule, survivors = self._rule, self.survivors
        chosen = f"Threshold: {format_number(self.threshold, 4)}"
        if rule.fold_ids is not None and rule.cv_errors is not None:
            chosen += (
                f" (the largest with the least error, {rule.cv_errors.min():.4g}, in "
                f"{len(np.unique(rule.fold_ids))}-fold CV)"
            )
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
        path: list[Block] = ["Path of thresholds:", self.path]
        return Report([*self._blocks(), "", *path, "", *self._training_blocks()])


def nsc(
    formula: str,
    data: Any,
    *,
    prior: Any = None,
    threshold: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
) -> NscFit:
    """Nearest shrunken centroids, as `pamr.train`.

    Each class mean moves `threshold` standard errors towards the overall mean, and a predictor
    whose means all arrive there drops out. Left out, the threshold is the largest with the least
    error on the folds that `pamr.cv` draws after `set.seed(seed)`. By default there are as many
    `folds` as the smallest class has rows, from 2 to 10.

    >>> import classipy as cp
    >>> fit = cp.nsc("y ~ .", cp.load_dataset("khan"), seed=1)
    >>> len(fit.survivors), fit.predict(cp.load_dataset("khan_test")).error_rate
    (52, 0.05)
    """
    method = Nsc(prior, threshold, folds, seed)
    return NscFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
