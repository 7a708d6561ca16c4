"""Linear discriminant analysis: normal classes that share one covariance matrix."""

from dataclasses import dataclass, replace
from typing import Literal, Self, Unpack, overload

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import (
    Axes,
    Data,
    Label,
    NaAction,
    Prior,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.assessment.folds import TrainingSet
from classipy.assessment.prediction import Prediction
from classipy.display import (
    Block,
    Report,
    Table,
    anova_table,
    frame_table,
    matrix_table,
    named_vector,
)
from classipy.errors import ClassipyError, check_count, check_flag, check_number
from classipy.fit.aggregates import aggregate
from classipy.fit.boundary import Boundary, Quadric, describe, prior_log_odds, two_classes
from classipy.fit.figures.groups import groups_of
from classipy.fit.model import fit_model, refit_to_same_rows
from classipy.models.discriminant.full_report import FULL_HELP, ReportedFit, unless_refused
from classipy.models.discriminant.gaussian import HELP, MomentMethod, Options
from classipy.models.discriminant.solvers import wilks
from classipy.models.discriminant.solvers.covariances import (
    class_covariances,
    log_determinants,
    with_pooled,
)
from classipy.models.discriminant.solvers.linear import TOLERANCE, LdaRule, pooled_covariance
from classipy.models.discriminant.step_stage import WilksStep, formula_of, path_table
from classipy.models.discriminant.variates import Variates, VariatesFit
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import check_class_sizes
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import Affine
from classipy.plots.arrows import Arrows
from classipy.plots.kinds import Figure
from classipy.plots.scores import Score, draw_scores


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
        df, rank = int(rule.counts.sum()) - sample.n_classes, rule.whitening.shape[1]
        sds = np.linalg.norm(rule.root, axis=0)
        spreads = np.linalg.svd(rule.root / sds, compute_uv=False)
        # With collinear columns, the formula holds only if the class means obey the same relation.
        if spreads[rank:].max(initial=0) > TOLERANCE**2 or rule.unseen_gap() > 1e-7:
            return None
        return rule.left_out(sample, df, max((2 * TOLERANCE / spreads[rank - 1]) ** 2, 1e-6))


class LdaFit(VariatesFit[Lda, LdaRule], ReportedFit[Lda, LdaRule]):
    """The result of `lda`."""

    @property
    def _variates(self) -> Variates:
        return Variates("LD", *self._rule.directions)

    def _variates_under(self, prior: Floats) -> Variates:
        """As in MASS, the directions stay, and the scores are centred by the new prior."""
        own, centre = self._variates, prior @ self._rule.means
        return replace(own, projection=Affine.of(centre, own.projection.slopes, 0 * own.svd))

    @property
    def svd(self) -> pd.Series:
        """Along each discriminant, the ratio of the spread between classes to that within."""
        return pd.Series(self._variates.svd, self._variates.names, name="svd", copy=True)

    @property
    def covariance(self) -> Table:
        """The pooled covariance matrix."""
        return self._square(self._rule.root.T @ self._rule.root)

    @property
    def eigenvalues(self) -> pd.Series:
        """Along each canonical variate, the sum of squares between classes over that within.

        They describe the data, so the classes weigh by their counts, whatever the prior.
        """
        if self._rule.unseen_gap() > 10 * TOLERANCE:
            raise ClassipyError(
                "The pooled covariance is singular, and the classes differ in a direction in which "
                "they have no spread, so Wilks' lambda is 0 and has no test. Use fewer predictors, "
                "or pca()."
            )
        values = wilks.eigenvalues(self._rule.counts, self._rule.means, self._rule.whitening)
        return pd.Series(values, [f"LD{i + 1}" for i in range(len(values))], name="eigenvalue")

    @property
    def canonical_correlations(self) -> pd.Series:
        """Between the predictors and the classes, as R's `cancor`. The prior plays no part."""
        values = self.eigenvalues
        return ((values / (1 + values)) ** 0.5).rename("canonical_correlation")

    def wilks(self) -> Table:
        """Wilks' lambda of each discriminant and those after it, with Bartlett's test.

        The first row tests whether the classes' means differ at all. The prior plays no part.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).wilks()["Chisq"].round(2).tolist()
        [546.12, 36.53]
        """
        values, rule = self.eigenvalues, self._rule
        tests = wilks.bartlett_tests(values.to_numpy(), rule.counts, rule.whitening.shape[1])
        heading = "Wilks' lambda: does each discriminant, or any after it, separate the groups?"
        return anova_table(pd.DataFrame(tests, values.index), [heading])

    @property
    def standardized_scaling(self) -> Table:
        """`scaling` for predictors whose pooled standard deviations within classes are 1."""
        variates, sds = self._variates, np.sqrt(self._variances()[0])
        return variates.table(variates.projection.slopes * sds[:, None], self._names)

    @property
    def structure(self) -> Table:
        """The pooled correlations within classes between the predictors and the discriminants."""
        variates, root, sds = self._variates, self._rule.root, np.sqrt(self._variances()[0])
        return variates.table((root / sds).T @ (root @ variates.projection.slopes), self._names)

    @property
    def centroids(self) -> Table:
        """Each class's mean on the discriminants."""
        return self._variates.table(self._variates.projection(self._rule.means), self._labels)

    @property
    def classification_functions(self) -> Table:
        """Fisher's linear function for each class, with its log prior. The largest one wins."""
        rule = self._rule
        constants = rule.discriminants(np.zeros((1, len(self._names))))
        rows = np.vstack([constants, rule.whitening @ (rule.means @ rule.whitening).T])
        return matrix_table(pd.DataFrame(rows, ["(Intercept)", *self._names], self._labels))

    def _log_determinants(self) -> Floats:
        if isinstance(found := self._determinants_or_refusal(), str):
            raise ClassipyError(found)
        return found

    @aggregate("log_determinants")
    def _determinants_or_refusal(self) -> Floats | str:
        """A refusal is returned, so that a saved fit can still name the singular class."""
        source, counts = self._rows.training_set().source, self._rule.counts
        too_few = "With fewer, the class's covariance is singular. Use fewer predictors."
        try:
            check_class_sizes(source.layout, counts, len(self._names) + 1, "box_m", too_few)
            _, roots = class_covariances(source, "box_m", "Leave them out to test the others.")
        except ClassipyError as refusal:
            return str(refusal)
        return log_determinants(with_pooled(roots, counts))

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | {"biplot": self._draw_biplot}

    def _draw_biplot(
        self,
        ax: Axes | None,
        x: Score = None,
        y: Score = None,
        arrows: int = 15,
        legend: bool = True,
    ) -> Axes:
        data, title = self._rows.in_memory(), self._method.figure_title
        scores, shares = self._discriminant_scores(data.encoded()), self._variates.shares
        shown = Arrows(self.structure, check_count("arrows", arrows))
        return draw_scores(ax, scores, shares, (x, y), groups_of(data), title, legend, shown)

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

    def _test_blocks(self) -> list[Block]:
        values, rule = self.eigenvalues, self._rule
        strengths = {
            "Eigenvalue": values,
            "Proportion": values / values.sum(),
            "Canonical correlation": self.canonical_correlations,
        }
        blocks: list[Block] = [
            "Canonical discriminant functions:",
            matrix_table(pd.DataFrame(strengths)),
            "",
            self.wilks(),
        ]
        if len(values) > 1 and not np.allclose(rule.prior, rule.counts / self.nobs):
            blocks += ["", "Above, the groups weigh by their counts; below, by the prior."]
        return blocks

    def _canonical_blocks(self) -> list[Block]:
        tables = {
            "Coefficients of linear discriminants:": self.scaling,
            "Standardized coefficients:": self.standardized_scaling,
            "Structure matrix (correlations within groups):": self.structure,
            "Group centroids:": self.centroids,
            "Fisher's classification functions:": self.classification_functions,
        }
        blocks: list[Block] = []
        if (path := self.step_path) is not None:
            caution = "The terms were chosen on these rows, so every p-value here is too small."
            blocks += ["Steps of the selection:", path, caution, ""]
        blocks += [*unless_refused("Wilks' lambda", self._test_blocks), ""]
        return [*blocks, *(block for pair in tables.items() for block in (*pair, ""))]

    @documented(full=FULL_HELP)
    def summary(self, full: bool = False) -> "LdaSummary":
        """The groups, an F test for each predictor, the discriminants and the training error.

        The full report adds the canonical correlations, `wilks()`, `standardized_scaling`,
        `structure`, `centroids`, `classification_functions`, Box's M and the leave-one-out table.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.summary().f_tests["F value"].round(1).tolist()
        [119.3, 49.2, 1180.2, 960.0]
        """
        frame, between, within = self._one_way(), len(self._labels) - 1, self._variances()[1]
        frame["Pr(>F)"] = special.fdtrc(between, within, frame["F value"])
        freedom = f"{between} and {within:.0f} degrees of freedom"
        tests = anova_table(frame, [f"Do the group means differ? F tests on {freedom}:"])
        if check_flag("full", full):
            closing = [*self._canonical_blocks(), *self._full_closing()]
        else:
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
    The fit's own figures are "scores", the default, "biplot", "density" and "contours".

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
