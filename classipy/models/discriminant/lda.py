"""Linear discriminant analysis: normal classes that share one covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from scipy import special

from classipy.assessment.folds import TrainingSet
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Report, Table, anova_table, matrix_table, named_vector
from classipy.fit.boundary import Boundary, Quadric, describe, prior_log_odds, two_classes
from classipy.fit.generative import GenerativeMethod
from classipy.fit.model import fit_model
from classipy.formula import Encoded
from classipy.models.discriminant import figures
from classipy.models.discriminant.gaussian import GaussianFit
from classipy.models.discriminant.solvers.linear_discriminant import (
    TOLERANCE,
    LdaRule,
    left_out_scores,
    linear_rule,
    pooled_covariance,
)
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows
from classipy.plots.kinds import Figure


@dataclass(frozen=True)
class Lda(GenerativeMethod[LdaRule]):
    name = "lda"
    title = "Linear Discriminant Analysis"

    def streams(self) -> bool:
        return True

    def train(self, training: TrainingSet) -> LdaRule:
        sample = training.source
        moments, root, whitening = pooled_covariance(self.name, sample)
        prior = self.prior_for(moments.counts)
        return linear_rule(prior, moments.counts, moments.means, root, whitening)

    def leave_one_out(self, sample: Sample, rule: LdaRule) -> Floats | None:
        df, rank = len(sample) - sample.n_classes, rule.whitening.shape[1]
        centre = rule.prior @ rule.means
        centroids = (rule.means - centre) @ rule.whitening
        sds = np.linalg.norm(rule.root, axis=0)
        spreads = np.linalg.svd(rule.root / sds, compute_uv=False)
        # With collinear columns, the formula holds only if the class means obey the same relation.
        covariance_gap = centroids @ (rule.root @ rule.whitening).T @ rule.root - (
            rule.means - centre
        )
        if rank < rule.root.shape[1] and (
            spreads[rank:].max(initial=0) > TOLERANCE**2
            or (np.abs(covariance_gap) > 1e-7 * sds).any()
        ):
            return None
        least_left = max((2 * TOLERANCE / spreads[rank - 1]) ** 2, 1e-6)
        return left_out_scores(sample, rule, df, least_left)


class LdaFit(GaussianFit[Lda, LdaRule]):
    """The result of `lda`."""

    def _figures(self) -> dict[str, Figure]:
        return {"scores": partial(figures.scores, self)} | super()._figures()

    @property
    def _directions(self) -> list[str]:
        return [f"LD{i + 1}" for i in range(len(self._rule.svd))]

    @property
    def scaling(self) -> Table:
        """The coefficients of the linear discriminants: predictors by directions."""
        slopes = self._rule.projection.slopes
        return matrix_table(pd.DataFrame(slopes, self._names, self._directions, copy=True))

    @property
    def svd(self) -> pd.Series:
        """Along each discriminant, the ratio of the spread between classes to that within."""
        return pd.Series(self._rule.svd, self._directions, name="svd", copy=True)

    @property
    def covariance(self) -> Table:
        """The pooled covariance matrix."""
        return self._square(self._rule.root.T @ self._rule.root)

    def boundary(self, a: Any = None, b: Any = None) -> Boundary:
        """Where classes `a` and `b` are equally probable; by default, the second and the first.

        >>> import classipy as cp
        >>> fit = cp.lda("Class ~ Alcohol", cp.load_dataset("wines"))
        >>> fit.boundary(1, 2).roots.round(3).tolist()
        [13.045]
        """
        codes, rule = two_classes(self._design.classes, a, b), self._rule
        first, second = rule.means[list(codes)]
        slopes = rule.whitening @ ((first - second) @ rule.whitening)
        return describe(
            self._model,
            self._rows,
            codes,
            Quadric((first + second) / 2, prior_log_odds(rule.prior, codes), slopes),
        )

    def _variances(self) -> tuple[Floats, Floats]:
        return (self._rule.root**2).sum(axis=0), np.array(self.nobs - len(self._labels), float)

    def _discriminant_scores(self, rows: Encoded) -> pd.DataFrame:
        rule = self._rule
        shape = (len(rows.matrix), len(rule.svd))
        scores = by_rows(
            lambda part: rule.projection(rows.matrix[part]), shape, rows.matrix.shape[1]
        )
        return pd.DataFrame(rows.spread(scores), rows.index, self._directions, copy=False)

    def _f_tests(self) -> Table:
        counts, means = self._rule.counts, self._rule.means
        (within, df), df_between = self._variances(), len(counts) - 1
        f_values = counts @ (means - counts @ means / self.nobs) ** 2 / df_between / within
        columns = {
            "Pooled SD": np.sqrt(within),
            "F value": f_values,
            "Pr(>F)": special.fdtrc(df_between, df, f_values),
        }
        heading = (
            f"Do the group means differ? F tests on {df_between} and {df:.0f} degrees of freedom:"
        )
        return anova_table(pd.DataFrame(columns, self._names), [heading])

    def _discriminant_blocks(self) -> list[Block]:
        blocks: list[Block] = ["Coefficients of linear discriminants:", self.scaling]
        if len(self._rule.svd) > 1:
            shares = self.svd**2 / (self.svd**2).sum()
            blocks += ["", "Proportion of trace:", named_vector(shares.round(4))]
        return blocks

    def _blocks(self) -> Sequence[Block]:
        return [*super()._blocks(), "", *self._discriminant_blocks()]

    def summary(self) -> "LdaSummary":
        """The groups, an F test for each predictor, the discriminants and the training error.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.summary().f_tests["F value"].round(1).tolist()
        [119.3, 49.2, 1180.2, 960.0]
        """
        tests = self._f_tests()
        closing = [*self._discriminant_blocks(), "", *self._training_blocks()]
        return LdaSummary([*self._summary_opening(), tests, "", *closing], tests)


@dataclass(frozen=True, eq=False, repr=False)
class LdaSummary(Report):
    """The summary of an `lda` fit."""

    f_tests: Table
    """A one-way analysis of variance for each predictor."""

    def to_frame(self) -> pd.DataFrame:
        return self.f_tests.to_frame()


@overload
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = ...,
    CV: Literal[False] = ...,
    subset: Any = ...,
    na_action: str = ...,
    ref: Any = ...,
) -> LdaFit: ...
@overload
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = ...,
    CV: Literal[True],
    subset: Any = ...,
    na_action: str = ...,
    ref: Any = ...,
) -> Prediction: ...
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = None,
    CV: bool = False,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
) -> LdaFit | Prediction:
    """Linear discriminant analysis, as `MASS::lda`.

    `prior` is a sequence in level order or a mapping by label; by default, the classes' shares.
    `CV=True` returns the leave-one-out predictions in place of the fit.

    >>> import classipy as cp
    >>> fit = cp.lda("Direction ~ Lag1 + Lag2", cp.load_dataset("smarket"), subset="Year < 2005")
    >>> fit.scaling
                LD1
    Lag1 -0.6420190
    Lag2 -0.5135293
    """
    fit = LdaFit(*fit_model(Lda(prior), formula, data, subset=subset, na_action=na_action, ref=ref))
    return fit.loocv() if CV else fit
