"""Linear discriminant analysis: normal classes that share one covariance matrix."""

from dataclasses import dataclass, replace
from typing import Literal, Self, Unpack, overload

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Data, Label, NaAction, Prior, Subset, Weights, WeightType, documented
from classipy.assessment.folds import TrainingSet
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Report, Table, anova_table, frame_table, named_vector
from classipy.errors import ClassipyError, check_number
from classipy.fit.boundary import Boundary, Quadric, describe, prior_log_odds, two_classes
from classipy.fit.model import fit_model, refit_to_same_rows
from classipy.models.discriminant.gaussian import HELP, GaussianFit, MomentMethod, Options
from classipy.models.discriminant.solvers.covariances import sure_log_determinants
from classipy.models.discriminant.solvers.linear import TOLERANCE, LdaRule, pooled_covariance
from classipy.models.discriminant.step_stage import WilksStep, formula_of, path_table
from classipy.models.discriminant.variates import Variates, VariatesFit
from classipy.numerics.arrays import Floats
from classipy.numerics.moments import Shape
from classipy.numerics.sample import Sample

# Up to this many cells, each class's cross-products cost little more than the pooled ones.
MOST_CLASS_PRODUCTS = 2**16


@dataclass(frozen=True)
class Lda(MomentMethod[LdaRule]):
    name = "lda"
    title = "Linear Discriminant Analysis"

    def train(self, training: TrainingSet) -> LdaRule:
        source, layout = training.source, training.source.layout
        cheap = len(layout.classes) * len(layout.names) ** 2 <= MOST_CLASS_PRODUCTS
        shape: Shape = "by_class" if training.is_reported and cheap else "pooled"
        moments, root, whitening = pooled_covariance(self.name, source, shape)
        prior, own = self.prior_for(moments.counts), sure_log_determinants(moments)
        return LdaRule(
            prior, moments.counts, moments.means, root, whitening, class_log_determinants=own
        )

    def leave_one_out(self, sample: Sample, rule: LdaRule) -> Floats | None:
        df, rank = int(rule.counts.sum()) - sample.n_classes, rule.whitening.shape[1]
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

    @documented()
    def step(self, level: float = 0.2) -> Self:
        """Choose terms forwards by Wilks' lambda, as `klaR::greedy.wilks`, and refit to them.

        A factor's columns enter together. The result's `step_path` lists the steps. Its `cv`,
        `bootstrap` and the like choose again in each resample; `update()` gives a plain fit.

        Parameters
        ----------
        level
            The best remaining term enters if the p-value of its partial F test is below this.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).step(level=0.01).formula
        'Species ~ Petal.Length + Sepal.Width + Petal.Width'
        """
        stage, design, rule = (
            WilksStep(check_number("level", level, 0, 1)),
            self._design,
            self._rule,
        )
        within = rule.root * np.sqrt(self._variances()[1])
        entries = stage.entries(design, within, rule.counts, rule.means)
        if not entries:
            raise ClassipyError(
                f"No term enters at level {level:g}: none separates the classes well enough on its "
                "own. summary() tests each one. Raise level to let the best one in."
            )
        model, rows = refit_to_same_rows(self._model, self._rows, formula_of(design, entries))
        stepped = replace(model.rule, step_path=path_table(design, entries))
        search = self._model.search.then_terms(stage, design)
        return type(self)(replace(model, rule=stepped, search=search), rows)

    @property
    def step_path(self) -> Table | None:
        """The steps by which `step` reached this fit (klaR's `results`); None for any other fit."""
        path = self._rule.step_path
        return frame_table(pd.DataFrame(path).rename(index=lambda i: i + 1)) if path else None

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
    weights: Weights = None,
    weight_type: WeightType = None,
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
    rows = {"weights": weights, "weight_type": weight_type, "subset": subset}
    fit = LdaFit(*fit_model(Lda(prior), formula, data, **rows, na_action=na_action, ref=ref))
    return fit.loocv() if CV else fit
