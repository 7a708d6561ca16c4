"""What `glm_binomial` and `multinom` share as methods and as rules."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from classipy.errors import (
    ConvergenceWarning,
    SeparationWarning,
    check_choice,
    check_count,
    warn,
)
from classipy.numerics.arrays import Floats
from classipy.numerics.binomial import BinomialDeviance
from classipy.numerics.firth import PenalisedDeviance, fit_firth, plain_deviance
from classipy.numerics.links import LINKS, Link
from classipy.numerics.newton import Estimate, check_size
from classipy.numerics.profile import Likelihood
from classipy.numerics.rows import Rows
from classipy.numerics.rules import Method
from classipy.numerics.sample import Sample, Source
from classipy.numerics.separation import fit_proves_overlap, is_separated
from classipy.numerics.warm_start import refit_near


@dataclass(frozen=True, eq=False)
class RegressionRule:
    estimate: Estimate

    @abstractmethod
    def scores(self, x: Floats) -> Floats: ...

    @abstractmethod
    def probabilities(self, eta: Floats) -> Floats:
        """Classes by rows, from linear predictors that are equations by rows."""

    @abstractmethod
    def probability_slopes(self, eta: Floats) -> Floats:
        """The derivatives of `probabilities`: classes by equations by rows."""

    def linear_predictors(self, x: Floats, offset: Floats | None = None) -> Floats:
        """Equations by rows."""
        eta = self.estimate.predictor(x).T
        return eta if offset is None else eta + offset


RuleT = TypeVar("RuleT", bound=RegressionRule, covariant=True)


@dataclass(frozen=True)
class LikelihoodMethod(Method[RuleT]):
    method: str = "ml"
    maxit: int = 100

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("ml", "firth"))
        check_count("maxit", self.maxit)

    @property
    def link_name(self) -> str | None:
        """None for the multinomial logit."""
        return None

    @property
    def link_function(self) -> Link | None:
        return None if self.link_name is None else LINKS[self.link_name]

    @property
    def penalised(self) -> bool:
        return self.method == "firth"

    @abstractmethod
    def maximise(self, source: Source) -> Estimate:
        """The maximum of the plain likelihood."""

    @abstractmethod
    def rule(self, estimate: Estimate) -> RuleT: ...

    def streams(self) -> bool:
        return True

    def solve(self, source: Source) -> Estimate:
        """The estimate, with no warnings."""
        check_size(source.layout, self.name)
        if self.penalised:
            # maxit is sized for Newton's method, and each of Firth's steps gains less.
            return fit_firth(source, self.link_name, 8 * int(self.maxit))
        return self.maximise(source)

    def train(self, sample: Sample) -> RuleT:
        return self.rule(self.solve(sample))

    def learn(self, rows: Rows) -> RuleT:
        """A fold gets a short warning. The whole fit, which knows its terms, gives its own."""
        if rows.positions is None:
            return self.train(rows.sample)
        sample = rows.sample
        key = self, sample.layout.names, sample.layout.classes
        if key in rows.starts:
            places = np.arange(sample.x.shape[1])
            estimate = refit_near(sample, self.link_name, rows.starts[key], places, 1e-8)
            # Where the classes overlap, the optimum is unique and keeps no trace of the start.
            if estimate is not None and fit_proves_overlap(sample, estimate, self.link_function):
                return self.rule(estimate)
        rule = self.train(sample)
        if not self.penalised and is_separated(sample, rule.estimate, self.link_function):
            warn(
                "The training rows are separated, so the estimates do not exist and some "
                'probabilities are pushed to 0 or 1. method="firth" keeps them finite.',
                SeparationWarning,
            )
        else:
            self.warn_unless_converged(rule.estimate)
            if rule.estimate.converged and self == type(self)():  # other settings may stop short
                rows.starts.clear()
                rows.starts[key] = rule.estimate
        return rule

    def warn_unless_converged(self, estimate: Estimate) -> None:
        if not estimate.converged:
            warn(
                f"{self.name} did not converge in {estimate.iterations} iterations, so the "
                "estimates are not final. Raise maxit.",
                ConvergenceWarning,
            )

    def likelihood(self, source: Source, estimate: Estimate) -> Likelihood:
        """What this method minimises, in the working coefficients of an estimate."""
        totals, observed = estimate.totals, not self.penalised
        plain = plain_deviance(source, totals, self.link_name, estimate.basis, observed)
        if self.penalised:
            return Likelihood(PenalisedDeviance(plain), totals.deviance_floor, exact=False)
        scoring = isinstance(plain, BinomialDeviance) and plain.link == "cauchit"
        return Likelihood(plain, totals.deviance_floor, exact=not scoring)
