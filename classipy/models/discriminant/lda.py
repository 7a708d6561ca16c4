"""Linear discriminant analysis: normal classes that share one covariance matrix."""

from dataclasses import dataclass
from typing import Literal, Unpack, overload

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Report, Table, anova_table, named_vector
from classipy.fit.boundary import Boundary, Quadric, describe, prior_log_odds, two_classes
from classipy.fit.model import fit_model
from classipy.models.discriminant.gaussian import HELP, GaussianFit, MomentMethod, Options
from classipy.models.discriminant.solvers.linear import TOLERANCE, LdaRule, pooled_covariance
from classipy.models.discriminant.variates import Variates, VariatesFit
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


@dataclass(frozen=True)
class Lda(MomentMethod[LdaRule]):
    name = "lda"
    title = "Linear Discriminant Analysis"

    def train(self, training: TrainingSet) -> LdaRule:
        moments, root, whitening = pooled_covariance(self.name, training.source)
        return LdaRule(
            self.prior_for(moments.counts), moments.counts, moments.means, root, whitening
        )

    def leave_one_out(self, sample: Sample, rule: LdaRule) -> Floats | None:
        df, rank = len(sample) - sample.n_classes, rule.whitening.shape[1]
        gaps = rule.means - rule.prior @ rule.means
        sds = np.linalg.norm(rule.root, axis=0)
        spreads = np.linalg.svd(rule.root / sds, compute_uv=False)
        # With collinear columns, the formula holds only if the class means obey the same relation.
        outside = gaps @ rule.whitening @ (rule.root @ rule.whitening).T @ rule.root - gaps
        inexact = spreads[rank:].max(initial=0) > TOLERANCE**2 or (abs(outside) > 1e-7 * sds).any()
        if rank < len(sds) and inexact:
            return None
        return rule.left_out(sample, df, max((2 * TOLERANCE / spreads[rank - 1]) ** 2, 1e-6))


class LdaFit(VariatesFit[Lda, LdaRule], GaussianFit[Lda, LdaRule]):
    """The result of `lda`."""

    @property
    def _variates(self) -> Variates:
        return Variates("LD", *self._rule.directions)

    @property
    def svd(self) -> pd.Series:
        """Along each discriminant, the ratio of the spread between classes to that within."""
        return pd.Series(self._variates.svd, self._variates.names, name="svd", copy=True)

    @property
    def covariance(self) -> Table:
        """The pooled covariance matrix."""
        return self._square(self._rule.root.T @ self._rule.root)

    @documented(**HELP)
    def boundary(self, a: Label = None, b: Label = None) -> Boundary:
        """Where classes `a` and `b` are equally probable.

        >>> import classipy as cp
        >>> fit = cp.lda("Class ~ Alcohol", cp.load_dataset("wines"))
        >>> fit.boundary(1, 2).roots.round(3).tolist()
        [13.045]
        """
        codes, rule = two_classes(self._design.classes, a, b), self._rule
        first, second = rule.means[list(codes)]
        slopes = rule.whitening @ ((first - second) @ rule.whitening)
        quadric = Quadric((first + second) / 2, prior_log_odds(rule.prior, codes), slopes)
        return describe(self._model, self._rows, codes, quadric)

    def _variances(self) -> tuple[Floats, Floats]:
        return (self._rule.root**2).sum(axis=0), np.array(self.nobs - len(self._labels), float)

    def _discriminant_blocks(self) -> list[Block]:
        shares = named_vector((self.svd**2 / (self.svd**2).sum()).round(4))
        trace: list[Block] = ["", "Proportion of trace:", shares] if len(self.svd) > 1 else []
        return ["Coefficients of linear discriminants:", self.scaling, *trace]

    def _blocks(self) -> list[Block]:
        return [*super()._blocks(), "", *self._discriminant_blocks()]

    def summary(self) -> "LdaSummary":
        """The groups, an F test for each predictor, the discriminants and the training error.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.summary().f_tests["F value"].round(1).tolist()
        [119.3, 49.2, 1180.2, 960.0]
        """
        frame, between, within = self._one_way(), len(self._labels) - 1, self._variances()[1]
        frame["Pr(>F)"] = special.fdtrc(between, within, frame["F value"])
        freedom = f"{between} and {within:.0f} degrees of freedom"
        tests = anova_table(frame, [f"Do the group means differ? F tests on {freedom}:"])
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
    formula: str, data: Data, *, CV: Literal[False] = ..., **options: Unpack[Options]
) -> LdaFit: ...
@overload
def lda(
    formula: str, data: Data, *, CV: Literal[True], **options: Unpack[Options]
) -> Prediction: ...
@documented(**HELP)
def lda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    CV: bool = False,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> LdaFit | Prediction:
    """Linear discriminant analysis, as `MASS::lda`.

    The classes are normal and share one covariance matrix. `data` may be a Dask frame.
    The fit's own figures are "scores", the default, "density" and "contours".

    >>> import classipy as cp
    >>> fit = cp.lda("Direction ~ Lag1 + Lag2", cp.load_dataset("smarket"), subset="Year < 2005")
    >>> fit.scaling
                LD1
    Lag1 -0.6420190
    Lag2 -0.5135293
    """
    fit = LdaFit(*fit_model(Lda(prior), formula, data, subset=subset, na_action=na_action, ref=ref))
    return fit.loocv() if CV else fit
