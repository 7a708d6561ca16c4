"""What `glm_binomial` and `multinom` share as methods."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from classipy.assessment.folds import TrainingSet
from classipy.errors import ConvergenceWarning, SeparationWarning, check_choice, check_count, warn
from classipy.formula import Design
from classipy.models.regression.record import Regression, RegressionMethod, RegressionRule, RuleT
from classipy.models.regression.reports import Separation, describe_separation
from classipy.models.regression.robust import with_robust_errors
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.cone import Proof
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.firth import fit_firth, penalised_likelihood
from classipy.models.regression.solvers.links import BINOMIAL_LINKS, Link
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.separation import SeparationSearch
from classipy.models.regression.solvers.totals import Totals, check_size
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Mapped, Sample, Source

Estimator: TypeAlias = Literal["ml", "firth"]

MAX_REWEIGHINGS = 3


def _second_probability(block: Sample, rule: RegressionRule) -> Floats:
    """Each row's second largest probability, which is near 0 if its class is nearly certain."""
    probabilities = rule.means(rule.linear_predictors(block.x, block.offset))
    return np.sort(probabilities, axis=0)[-2]


def _weight_and_rows(block: Sample) -> Floats:
    return np.array([block.row_weights.sum(), len(block)])


def _with_weights_over(block: Sample, unit: float) -> Sample:
    return replace(block, weights=block.row_weights / unit)


def way_out(stalled: bool) -> str:
    """What to tell the user of a descent that did not converge."""
    if not stalled:
        return "Raise maxit."
    return (
        "Rounding error left no step that improved the fit. Look for miscoded or extreme values "
        "among the predictors, weights and offsets."
    )


@dataclass(frozen=True)
class LikelihoodMethod(RegressionMethod[RuleT]):
    family: ClassVar[str]
    follows_nnet: ClassVar[bool] = False
    """Whether, as in nnet, dropping or adding a term builds the design again from the formula,
    and `anova` sorts several fits by size. Otherwise both work as for R's glm."""
    plural: ClassVar[str]
    """What that `anova` calls the fits."""
    lists_deviances: ClassVar[bool] = True
    """Whether R's tables of single terms have a column of deviances beside the AICs."""
    separation_remedy: ClassVar[str] = 'Use method="firth" for finite estimates, or lda.'

    method: str = "ml"
    maxit: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, ("ml", "firth"))
        check_count("maxit", self.maxit)

    @property
    def link_name(self) -> str | None:
        """The binomial link that the solvers take; None stands for the multinomial logit."""
        return None

    @property
    def link_function(self) -> Link | None:
        return None if self.link_name is None else BINOMIAL_LINKS[self.link_name]

    @property
    def link_label(self) -> str:
        return self.link_name or "logit"

    @property
    def n_scale_parameters(self) -> int:
        """The likelihood's parameters that are not coefficients, which AIC counts too."""
        return 0

    def loglik(self, estimate: Estimate) -> float:
        """NaN for a model that has no likelihood."""
        return estimate.loglik

    def scaled(self, deviances: Floats, dispersion: float, n_rows: int) -> Floats:
        """Deviances whose differences are likelihood-ratio statistics."""
        return deviances / dispersion

    def fitted_weights(self, estimate: Estimate) -> Weigh:
        """About what each row tells of its linear predictors."""
        return partial(_second_probability, rule=self.rule(estimate))

    @property
    def heading(self) -> str:
        """The family and link, as an analysis of deviance names them."""
        return f"{self.family}, link: {self.link_label}"

    @property
    def gives_log_odds(self) -> bool:
        return self.link_name in (None, "logit")

    @property
    def penalised(self) -> bool:
        return self.method == "firth"

    @abstractmethod
    def maximise(self, source: Source, weigh: Weigh | None = None) -> Estimate:
        """The maximum of the plain likelihood."""

    @abstractmethod
    def plain_likelihood(self, source: Source, totals: Totals, basis: Basis) -> Likelihood:
        """The likelihood with no penalty, as a function of the coefficients in `basis`."""

    @abstractmethod
    def rule(self, estimate: Estimate) -> RuleT: ...

    def streams(self) -> bool:
        return True

    def solve(self, source: Source) -> Estimate:
        """The estimate, with no warnings."""
        check_size(source.layout, self.name, shares_slopes=self.shares_slopes)
        if not (self.is_survey(source.layout) and source.layout.classes):
            return self._solve(source)
        # R's start and Firth's penalty depend on the weights' scale, so they get a mean of one.
        total, count = source.total(_weight_and_rows)
        change = partial(_with_weights_over, unit=total / count)
        in_memory = isinstance(source, Sample)
        scaled = change(source) if in_memory else Mapped(source, source.layout, change)  # type: ignore[arg-type]
        return self._solve(scaled).with_weights_times(total / count)

    def _solve(self, source: Source) -> Estimate:
        if self.penalised:
            # maxit is sized for Newton's method, and each of Firth's steps gains less.
            return fit_firth(source, self.link_name, 8 * int(self.maxit))
        estimate = self.maximise(source)
        for _ in range(MAX_REWEIGHINGS if estimate.totals.extent.has_far_values else 0):
            if estimate.basis.rank < 2 or (estimate.converged and estimate.last_step is not None):
                break
            # Rows with extreme values swamp the others in the information. Solve again in
            # columns that are orthogonal under the fitted weights, which keeps the digits.
            again = self.maximise(source, self.fitted_weights(estimate))
            gain = estimate.deviance - again.deviance
            if gain > -1e-9 * estimate.deviance:
                estimate = again
            if gain < 1e-9 * estimate.deviance:
                break
        return estimate

    def totals_once(self) -> bool:
        return False

    def train(self, training: TrainingSet) -> RuleT:
        """The whole fit names the terms that separate its classes. A fold gets a short warning."""
        source, whole = training.source, training.is_reported
        rule = self.rule(self.solve(source))
        estimate, design = rule.estimate, training.design
        may_separate = not self.penalised and self.can_separate()
        if may_separate and whole:
            if proof := self.separation(source, estimate).proof(design.assign):
                separation = self.describe(proof, design, estimate.totals.n_rows)
                warn(separation.message, SeparationWarning)
                rule = replace(rule, separation=separation)
                return with_robust_errors(self, training, rule, proof.infinite)
        elif may_separate and self.separation(source, estimate).exists():
            warn(
                "The training rows are separated, so the estimates do not exist and some "
                f"{self.separation_outcome}. {self.separation_remedy}",
                SeparationWarning,
            )
            return rule
        self.warn_unless_converged(estimate)
        return with_robust_errors(self, training, rule)

    @property
    def separation_outcome(self) -> str:
        return "probabilities are pushed to 0 or 1"

    def describe(self, proof: Proof, design: Design, n_rows: int) -> Separation:
        labels = self.coefficient_index(design).tolist()
        return describe_separation(proof, design, labels, n_rows, self.separation_remedy)

    def can_separate(self) -> bool:
        return True

    def separation(self, source: Source, estimate: Estimate) -> SeparationSearch:
        return SeparationSearch(source, estimate, self.link_function, self._overlaps)

    def _overlaps(self, sample: Sample) -> bool:
        if sample.n_classes and not sample.observed.any(axis=1).all():
            return False
        estimate = self.maximise(sample)
        is_aliased = np.isnan(estimate.coefficients).any()
        return not (is_aliased or self.separation(sample, estimate).exists())

    def warn_unless_converged(self, estimate: Estimate) -> None:
        if not estimate.converged:
            warn(
                f"{self.name} did not converge in {estimate.iterations} iterations, so the "
                f"estimates are not final. {way_out(estimate.stalled)}",
                ConvergenceWarning,
            )

    def likelihood(self, source: Source, estimate: Estimate) -> Likelihood:
        """What this method minimises, in the working coefficients of an estimate."""
        if self.penalised:
            return penalised_likelihood(source, estimate.totals, self.link_name, estimate.basis)
        return self.plain_likelihood(source, estimate.totals, estimate.basis)


LikelihoodRegression: TypeAlias = Regression[LikelihoodMethod[Any], RegressionRule]
