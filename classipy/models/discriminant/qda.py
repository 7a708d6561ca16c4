"""Quadratic discriminant analysis: normal classes, each with its own covariance matrix."""

from dataclasses import dataclass
from typing import Literal, Unpack, overload

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, Weights, WeightType, documented
from classipy.assessment.folds import TrainingSet
from classipy.assessment.prediction import Prediction
from classipy.caching import cached_property
from classipy.display import Report, Tables
from classipy.errors import check_flag
from classipy.fit.boundary import Boundary, Quadric, describe, prior_log_odds, two_classes
from classipy.fit.model import fit_model
from classipy.models.discriminant.full_report import FULL_HELP, ReportedFit
from classipy.models.discriminant.gaussian import HELP, MomentMethod, Options
from classipy.models.discriminant.solvers.covariances import (
    class_covariances,
    log_determinants,
    with_pooled,
)
from classipy.numerics.arrays import Floats
from classipy.numerics.far_rows import KernelRule
from classipy.numerics.generative import LOG_2PI, GaussianRule, check_class_sizes
from classipy.numerics.moments import class_counts
from classipy.numerics.roots import invert_root
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows

# The number of whitened columns that one matrix product gives.
PANEL = 36


@dataclass(frozen=True, eq=False)
class QdaRule(GaussianRule, KernelRule):
    roots: Floats
    """For each class, the triangle R whose R'R is the covariance."""

    @cached_property
    def whitenings(self) -> Floats:
        return np.array([invert_root(root) for root in self.roots])

    @property
    def log_determinants(self) -> Floats:
        return log_determinants(self.roots)

    def distances(self, x: Floats) -> Floats:
        """Squared Mahalanobis distances: classes by rows."""
        distances = np.empty((len(self.means), len(x)))
        centred, white = np.empty((2, *x.T.shape))
        for mean, whitening, out in zip(self.means, self.whitenings, distances, strict=True):
            np.subtract(x.T, mean[:, None], out=centred)
            # The whitening is triangular, so each panel needs only the columns up to its own.
            for start in range(0, len(mean), PANEL):
                stop = start + PANEL
                np.matmul(whitening.T[start:stop, :stop], centred[:stop], out=white[start:stop])
            np.einsum("ji,ji->i", white, white, out=out)
        return distances

    def log_densities(self, x: Floats) -> Floats:
        return -(self.distances(x).T + (self.log_determinants + x.shape[1] * LOG_2PI)) / 2

    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        precisions = self.whitenings @ self.whitenings.mT
        return self.means[:, None], precisions[:, None], -self.log_determinants / 2

    def discriminants(self, x: Floats) -> Floats:
        return super().discriminants(x) + x.shape[1] * LOG_2PI / 2


@dataclass(frozen=True)
class Qda(MomentMethod[QdaRule]):
    name = "qda"
    title = "Quadratic Discriminant Analysis"

    def train(self, training: TrainingSet) -> QdaRule:
        source = training.source
        layout, counts = source.layout, class_counts(source)
        advice = "Use fewer predictors, or rda or dlda, which need fewer rows."
        check_class_sizes(layout, counts, len(layout.names) + 1, self.name, advice)
        advice = "Remove them from the formula, or use rda, dlda or lda."
        moments, roots = class_covariances(source, self.name, advice)
        return QdaRule(self.prior_for(counts), counts, moments.means, roots)

    def leave_one_out(self, sample: Sample, rule: QdaRule) -> Floats:
        """Leaving a row out changes only its own class's mean and, by rank one, covariance."""

        def scores(rows: slice) -> Floats:
            y = sample.y[rows]
            own, n = (y, np.arange(len(y))), rule.counts[y].astype(float)
            distances = rule.distances(sample.matrix[rows])
            left = 1 - n / (n - 1) ** 2 * distances[own]
            left[(left < 1e-6) | (n <= sample.width + 1)] = np.nan
            shrink = np.maximum(n - 2, 1) / (n - 1)
            distances[own] *= (n / (n - 1)) ** 2 * shrink / left
            distances[own] += np.log(left) - sample.width * np.log(shrink)
            return rule.log_prior - (distances.T + rule.log_determinants) / 2

        return by_rows(scores, (len(sample), sample.n_classes), sample.width)


class QdaFit(ReportedFit[Qda, QdaRule]):
    """The result of `qda`."""

    @property
    def covariance(self) -> Tables:
        """Each class's covariance matrix, by label."""
        roots = zip(self.levels, self._rule.roots, strict=True)
        return Tables((label, self._square(root.T @ root)) for label, root in roots)

    @property
    def ldet(self) -> pd.Series:
        """The log determinant of each class's covariance matrix."""
        return pd.Series(self._rule.log_determinants, self._labels, name="ldet")

    @documented(**HELP)
    def boundary(self, a: Label = None, b: Label = None) -> Boundary:
        """Where classes `a` and `b` are equally probable.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol", cp.load_dataset("wines"), subset="Class != 3")
        >>> fit.boundary().roots.round(7).tolist()
        [13.0729556, 22.6722904]
        """
        codes, rule = two_classes(self._design.classes, a, b), self._rule
        pair = list(codes)
        gap = np.subtract(*rule.means[pair])
        first, second = rule.whitenings[pair] @ rule.whitenings[pair].mT
        constant = (gap @ second @ gap - np.subtract(*rule.log_determinants[pair])) / 2
        constant += prior_log_odds(rule.prior, codes)
        quadric = Quadric(rule.means[codes[0]], constant, second @ gap, (second - first) / 2)
        return describe(self._model, self._rows, codes, quadric)

    def _variances(self) -> tuple[Floats, Floats]:
        return (self._rule.roots**2).sum(axis=1), self._rule.counts[:, None] - 1.0

    def _log_determinants(self) -> Floats:
        return log_determinants(with_pooled(self._rule.roots, self._rule.counts))

    @documented(full=FULL_HELP)
    def summary(self, full: bool = False) -> Report:
        """The groups with their means and spreads, and the training error.

        The full report adds Box's M and the leave-one-out table.

        >>> import classipy as cp
        >>> print(cp.qda("Species ~ .", cp.load_dataset("iris")).summary())
        Call:
        qda(Species ~ .)
        ...
        Training error rate: 0.02 (optimistic: loocv() and cv() estimate the test error)
        """
        spreads = self._by_class(np.sqrt(self._variances()[0]))
        opening = self._summary_opening()
        closing = self._full_closing() if check_flag("full", full) else self._training_blocks()
        return Report([*opening, "Group standard deviations:", spreads, "", *closing])


@overload
def qda(
    formula: str, data: Data, *, CV: Literal[False] = ..., **options: Unpack[Options]
) -> QdaFit: ...
@overload
def qda(
    formula: str, data: Data, *, CV: Literal[True], **options: Unpack[Options]
) -> Prediction: ...
@documented(**HELP)
def qda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    CV: bool = False,
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> QdaFit | Prediction:
    """Quadratic discriminant analysis, as `MASS::qda`.

    The classes are normal, each with its own covariance matrix. `data` may be a Dask frame.
    The fit's own figures are "density" and "contours".

    >>> import classipy as cp
    >>> cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines")).means
       Alcohol   Proline
    1 13.74475 1115.7119
    2 12.27873  519.5070
    3 13.15375  629.8958
    """
    rows = {"weights": weights, "weight_type": weight_type, "subset": subset}
    fit = QdaFit(*fit_model(Qda(prior), formula, data, **rows, na_action=na_action, ref=ref))
    return fit.loocv() if CV else fit
