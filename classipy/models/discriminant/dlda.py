"""Diagonal discriminant analysis (Dudoit, Fridlyand and Speed 2002): independent predictors."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Report, Table, matrix_table, named_vector
from classipy.display.leading_rows import ROWS_PRINTED_IN_FULL, leading_rows
from classipy.errors import ClassipyError, listing, warn
from classipy.fit.generative import MethodT
from classipy.fit.model import fit_model
from classipy.models.discriminant.gaussian import GaussianFit, MomentMethod
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.diagonal import DiagonalNormal, LinearDiagonalRule, centre_means
from classipy.numerics.far_rows import KernelRule
from classipy.numerics.generative import LOG_2PI, GaussianRule, check_class_sizes, is_constant
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows

# A predictor with no spread within classes is given this share of its means' range as its sd.
STAND_IN_SD = 1e-3
# If leaving a row out leaves less than this share of a sum of squares, the row is refitted.
LEAST_LEFT = 1e-6


def _constant_overall(moments: Moments, name: str) -> Bools:
    """Which columns are constant over all the rows."""
    counts, means = moments.counts, moments.means
    between = counts @ centre_means(counts, means)[1] ** 2
    overall = moments.flat & is_constant(between, counts.sum(), np.abs(means).max(axis=0))
    if overall.all():
        raise ClassipyError(f"{name} needs a predictor that varies, but every one is constant.")
    return overall


@dataclass(frozen=True, eq=False)
class DldaRule(LinearDiagonalRule):
    squares: Floats
    """Each column's pooled sum of squares; zero for a column with no spread within classes."""


@dataclass(frozen=True)
class Dlda(MomentMethod[DldaRule]):
    name = "dlda"
    title = "Diagonal Linear Discriminant Analysis"

    def train(self, training: TrainingSet) -> DldaRule:
        moments = class_moments(training.source, "diagonal")
        counts, means = moments.counts, moments.means
        df = counts.sum() - len(counts)
        if df == 0:
            raise ClassipyError("dlda needs more rows than classes, to see the spread in a class.")
        flat, constant = moments.flat, _constant_overall(moments, self.name)
        squares = np.where(flat, 0, moments.squares.sum(axis=0))
        variances = np.where(flat, (STAND_IN_SD * np.ptp(means, axis=0)) ** 2, squares / df)
        variances[constant] = np.inf
        if decisive := [training.source.layout.names[j] for j in np.flatnonzero(flat & ~constant)]:
            warn(
                f"A predictor that differs between classes but is constant within each outweighs "
                f"all the others in dlda: {listing(decisive)}. Remove it if it only restates the "
                "response, or use nsc, which damps small variances."
            )
        centre, gaps = centre_means(counts, means)
        return DldaRule(self.prior_for(counts), counts, means, centre, gaps, variances, squares)

    def leave_one_out(self, sample: Sample, rule: DldaRule) -> Floats | None:
        """Leaving a row out changes one mean, and takes one square from each column's sum."""
        df, estimated = len(sample) - sample.n_classes, rule.squares > 0
        if df < 2:
            return None
        shares = 1 / np.where(estimated, rule.squares, np.inf)
        precisions = np.where(estimated, (df - 1) / df, 1) / rule.variances

        def scores(rows: slice) -> Floats:
            x, y = sample.matrix[rows], sample.y[rows]
            beyond_own = np.empty((len(y), sample.n_classes))
            for k in np.unique(y):
                own, grown = y == k, rule.counts[k] / np.maximum(rule.counts[k] - 1, 1)
                residuals, gaps = x[own] - rule.means[k], rule.gaps[k] - rule.gaps
                left = 1 - residuals**2 * (grown * shares)
                left[left < LEAST_LEFT] = np.nan
                weights = precisions / left
                pulls = weights * residuals
                beyond_own[own] = 2 * pulls @ gaps.T + weights @ (gaps**2).T
                beyond_own[own, k] = (grown**2 - 1) * np.vecdot(pulls, residuals)
            return rule.log_prior - beyond_own / 2

        return by_rows(scores, (len(sample), sample.n_classes), sample.width)


@dataclass(frozen=True, eq=False)
class DqdaRule(GaussianRule, KernelRule):
    variances: Floats
    """Classes by columns. An infinite variance leaves that column out."""

    def log_densities(self, x: Floats) -> Floats:
        return DiagonalNormal(self.means, self.variances).log_densities(x)

    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        log_heights = DiagonalNormal(self.means, self.variances).log_normalisers
        return self.means[..., None], 1 / self.variances[..., None, None], log_heights

    def discriminants(self, x: Floats) -> Floats:
        return super().discriminants(x) + np.isfinite(self.variances[0]).sum() * LOG_2PI / 2


@dataclass(frozen=True)
class Dqda(MomentMethod[DqdaRule]):
    name = "dqda"
    title = "Diagonal Quadratic Discriminant Analysis"

    def train(self, training: TrainingSet) -> DqdaRule:
        layout, moments = training.source.layout, class_moments(training.source, "diagonal")
        counts, means = moments.counts, moments.means
        check_class_sizes(layout, counts, 2, self.name, "Use dlda, which pools the variances.")
        constant = _constant_overall(moments, self.name)
        for k, label in enumerate(layout.classes):
            flat = is_constant(moments.squares[k], counts[k], means[k]) & ~constant
            if flat.any():
                raise ClassipyError(
                    f"dqda cannot use a predictor that is constant within class {label!r}: "
                    f"{listing([layout.names[j] for j in np.flatnonzero(flat)])}. Remove it from "
                    "the formula, or use dlda, which pools the variances."
                )
        variances = np.where(constant, np.inf, moments.squares / (counts[:, None] - 1))
        return DqdaRule(self.prior_for(counts), counts, means, variances)

    def leave_one_out(self, sample: Sample, rule: DqdaRule) -> Floats:
        """Leaving a row out changes only its own class's means and variances."""
        normal = DiagonalNormal(rule.means, rule.variances)
        width = np.isfinite(normal.variances[0]).sum()

        def scores(rows: slice) -> Floats:
            x, y = sample.matrix[rows], sample.y[rows]
            n = rule.counts[y]
            lost = (x.T - rule.means.T.take(y, axis=1)) ** 2 / normal.variances.T.take(y, axis=1)
            lost *= n / (n - 1) ** 2
            left = 1 - lost
            left[left < LEAST_LEFT] = np.nan
            shrink = np.maximum(n - 2, 1) / (n - 1)
            distances = n * shrink * (lost / left).sum(axis=0)
            log_volumes = np.log(left).sum(axis=0) - width * np.log(shrink)
            result = rule.log_densities(x)
            result[np.arange(len(y)), y] = normal.log_normalisers[y] - (distances + log_volumes) / 2
            return result + rule.log_prior

        return by_rows(scores, (len(sample), sample.n_classes), sample.width)


RuleT = TypeVar("RuleT", DldaRule, DqdaRule)


class DiagonalFit(GaussianFit[MethodT, RuleT]):
    """What the results of `dlda` and `dqda` share."""

    @property
    def _unused(self) -> Bools:
        return np.isinf(np.atleast_2d(self._rule.variances)[0])

    @property
    def variances(self) -> Table:
        """The variance of each predictor in each class. In `dlda` the rows are the same."""
        return self._by_class(np.broadcast_to(self._variances()[0], self._rule.means.shape))

    @property
    def constant_predictors(self) -> list[str]:
        """The predictors that are left out because they have one value in all training rows."""
        return [name for name, unused in zip(self._names, self._unused, strict=True) if unused]

    @property
    def ranking(self) -> Table:
        """The predictors by their one-way F statistics, with the best separator first.

        >>> import classipy as cp
        >>> cp.dlda("Species ~ .", cp.load_dataset("iris")).ranking.index[0]
        'Petal.Length'
        """
        frame = self._one_way()[~self._unused]
        return matrix_table(frame.sort_values("F value", ascending=False, kind="stable"))

    def _by_class_blocks(self, title: str, values: Floats, whole: str) -> list[Block]:
        if values.shape[1] <= ROWS_PRINTED_IN_FULL:
            return [f"{title}:", self._by_class(values)]
        ranked: pd.DataFrame = self._by_class(values).T.loc[self.ranking.index]
        return [f"{title}, the best separators first:", *leading_rows(ranked, whole)]

    def _blocks(self) -> list[Block]:
        blocks = [*self._header(), "Prior probabilities of groups:", named_vector(self.prior), ""]
        blocks += self._by_class_blocks("Group means", self._rule.means, ".means")
        if constant := self.constant_predictors:
            blocks += ["", f"Left out as constant: {listing(constant)}"]
        return blocks

    def summary(self) -> Report:
        """The groups, the predictors that separate them best, and the training error.

        >>> import classipy as cp
        >>> print(cp.dlda("y ~ .", cp.load_dataset("khan")).summary())
        Call:
        dlda(y ~ .)
        ...
        [2,298 more rows: .ranking has them all]
        ...
        """
        blocks: list[Block] = [*self._blocks(), ""]
        if self._rule.variances.ndim == 2:  # each class has its own
            variances: Floats = self._variances()[0]
            blocks += [*self._by_class_blocks("Group variances", variances, ".variances"), ""]
        blocks += ["Predictors, by the ratio of the variance between groups to that within:"]
        blocks += leading_rows(self.ranking, ".ranking", digits=5)
        return Report([*blocks, "", *self._training_blocks()])


class DldaFit(DiagonalFit[Dlda, DldaRule]):
    """The result of `dlda`."""

    def _variances(self) -> tuple[Floats, Floats]:
        df = np.array(self.nobs - len(self._labels), float)
        return self._rule.squares / df, df


class DqdaFit(DiagonalFit[Dqda, DqdaRule]):
    """The result of `dqda`."""

    def _variances(self) -> tuple[Floats, Floats]:
        return np.where(self._unused, 0, self._rule.variances), self._rule.counts[:, None] - 1.0


@documented()
def dlda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> DldaFit:
    """Diagonal linear discriminant analysis: `lda` with the correlations set to zero.

    It takes any number of predictors, and classes as small as one row. Each predictor's variance
    is pooled over the classes and divided by rows minus classes. A constant one is left out.
    `data` may be a Dask frame. The fit's own figures are "density" and "contours".

    >>> import classipy as cp
    >>> fit = cp.dlda("y ~ .", cp.load_dataset("khan"))
    >>> fit.predict(cp.load_dataset("khan_test")).error_rate
    0.25
    """
    method = Dlda(prior)
    return DldaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))


@documented()
def dqda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> DqdaFit:
    """Diagonal quadratic discriminant analysis: `qda` with the correlations set to zero.

    Each class has its own variances, divided by its rows minus one. A predictor that is constant
    in all the rows is left out.
    `data` may be a Dask frame. The fit's own figures are "density" and "contours".

    >>> import classipy as cp
    >>> fit = cp.dqda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.predict({"Alcohol": 13, "Proline": 600}).posterior.round(4).values.tolist()
    [[0.0101, 0.2884, 0.7015]]
    """
    method = Dqda(prior)
    return DqdaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
