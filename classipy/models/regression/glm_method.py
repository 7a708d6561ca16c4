"""What the generalised linear models share as methods: one solver, and the dispersion."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from classipy.errors import ClassipyError, ConvergenceWarning, warn
from classipy.formula import Design
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.record import Covariance, RuleT, column_names
from classipy.models.regression.reports import Separation, describe_zeros
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.cone import Proof
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.family import Family
from classipy.models.regression.solvers.irls import (
    GlmDeviance,
    dispersion,
    fit_glm,
    last_residuals,
)
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import Columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.separation import SeparationSearch
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.sample import Sample, Source


@dataclass(frozen=True)
class GlmMethod(LikelihoodMethod[RuleT]):
    if TYPE_CHECKING:

        @property
        def epsilon(self) -> float: ...

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.penalised and (self.family != "binomial" or self.solver_family.shape.has_edges):
            raise ClassipyError(
                'method="firth" is for the binomial family with the logit, probit, cloglog or '
                'cauchit link. Use method="ml".'
            )

    @property
    @abstractmethod
    def solver_family(self) -> Family: ...

    @property
    def is_quasi(self) -> bool:
        return self.family.startswith("quasi")

    @property
    def n_scale_parameters(self) -> int:
        return int(self.estimates_dispersion and not self.is_quasi)

    def maximise(self, source: Source, weigh: Weigh | None = None) -> Estimate:
        return fit_glm(source, self.solver_family, int(self.maxit), self.epsilon, weigh)

    def solve(self, source: Source) -> Estimate:
        estimate = super().solve(source)
        if not self.estimates_dispersion:
            return estimate
        return replace(estimate, dispersion=dispersion(source, self.solver_family, estimate))

    def scores(self, estimate: Estimate, block: Sample, z: Columns) -> Scores:
        gaps, weights = last_residuals(block, self.solver_family, estimate)
        return Scores((gaps * weights)[None], weights=weights)

    def plain_likelihood(self, source: Source, totals: Totals, basis: Basis) -> Likelihood:
        return GlmDeviance(source, totals, self.solver_family.given(totals), basis).likelihood()

    @property
    def separates_zeros(self) -> bool:
        """Whether the estimates go to infinity only to give rows of zeros a mean of zero."""
        return self.link_label == "log"

    def separation(self, source: Source, estimate: Estimate) -> SeparationSearch:
        return replace(super().separation(source, estimate), of_zeros=self.separates_zeros)

    @property
    def separation_outcome(self) -> str:
        return "means are pushed to 0" if self.separates_zeros else super().separation_outcome

    @property
    def separation_remedy(self) -> str:  # type: ignore[override]
        if self.separates_zeros or self.is_quasi:
            return "Merge levels, or leave those rows out."
        return LikelihoodMethod.separation_remedy

    def describe(self, proof: Proof, design: Design, n_rows: int) -> Separation:
        if not self.separates_zeros:
            return super().describe(proof, design, n_rows)
        return describe_zeros(proof, design, column_names(design), n_rows, self.separation_remedy)

    def covariance(self, estimate: Estimate) -> Covariance:
        df = estimate.totals.n_rows - estimate.basis.rank if self.estimates_dispersion else None
        return Covariance(estimate, float(np.sqrt(estimate.dispersion)), df)

    def warn_unless_converged(self, estimate: Estimate) -> None:
        super().warn_unless_converged(estimate)
        if estimate.n_at_edge:
            warn(
                f"The likelihood is highest at the edge of what the {self.link_label} link allows, "
                f"where {estimate.n_at_edge:,} of the rows have a mean with no variance. The "
                "standard errors and tests do not hold there. Use the family's default link.",
                ConvergenceWarning,
            )
