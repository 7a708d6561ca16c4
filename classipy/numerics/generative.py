"""What models of the class densities share: the prior, and Bayes' rule."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.fit.method import Method
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Layout, Sample

LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class GenerativeRule(ABC):
    prior: Floats

    @abstractmethod
    def log_densities(self, x: Floats) -> Floats:
        """Each class's log density, normalising constants included: rows by classes."""

    @property
    def log_prior(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.prior)

    def scores(self, x: Floats) -> Floats:
        return self.log_densities(x) + self.log_prior

    def discriminants(self, x: Floats) -> Floats:
        """The textbook's discriminant functions: the scores up to a term that classes share."""
        return self.log_densities(x) + self.log_prior


@dataclass(frozen=True, eq=False)
class GaussianRule(GenerativeRule):
    counts: Ints
    means: Floats
    """Classes by columns."""


RuleT = TypeVar("RuleT", bound=GenerativeRule, covariant=True)


@dataclass(frozen=True)
class GenerativeMethod(Method[RuleT]):
    prior: Any = None
    """As the user gave it; a tuple in level order by the time of training."""

    def prior_for(self, counts: Ints) -> Floats:
        """The prior that was given, or else the classes' shares."""
        prior = counts if self.prior is None else np.array(self.prior)
        return prior / prior.sum()

    def for_classes(self, kept: Ints) -> Self:
        if self.prior is None:
            return self
        if not any(self.prior[k] for k in kept):
            raise ClassipyError("Every class in the training rows has a prior of zero.")
        return replace(self, prior=tuple(self.prior[k] for k in kept))

    def for_leave_one_out(self, sample: Sample) -> Self:
        return replace(self, prior=tuple(self.prior_for(sample.counts)))


def check_class_sizes(layout: Layout, counts: Ints, least: int, name: str, advice: str) -> None:
    """Refuse classes with fewer than `least` rows."""
    small = np.flatnonzero(counts < least)
    if len(small):
        names = listing([layout.classes[k] for k in small])
        subject = f"class {names} has" if len(small) == 1 else f"classes {names} have"
        raise ClassipyError(
            f"{name} needs at least {least:,} rows in each class here, but {subject} only "
            f"{listing(counts[small].tolist())}. {advice}"
        )


def constant_columns(squares: Floats, count: int, means: Floats) -> Ints:
    """The columns whose spread (a sum of squares over `count` rows) is no more than rounding."""
    return np.flatnonzero(np.sqrt(np.maximum(squares, 0) / count) <= 1e-14 * np.abs(means))
