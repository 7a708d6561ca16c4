"""What models of the class densities share: the prior, and Bayes' rule."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Layout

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

    def with_prior(self, prior: Floats) -> Self:
        """The same densities under another prior."""
        return replace(self, prior=prior)

    def log_posteriors(self, x: Floats) -> Floats:
        return self.log_densities(x) + self.log_prior

    def discriminants(self, x: Floats) -> Floats:
        """The textbook's discriminant functions: log posteriors, up to a term common to all."""
        return self.log_densities(x) + self.log_prior


@dataclass(frozen=True, eq=False)
class GaussianRule(GenerativeRule):
    counts: Ints
    means: Floats
    """Classes by columns."""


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


def is_constant(squares: Floats, count: int | Ints, means: Floats) -> Bools:
    """Whether each column's spread (a sum of squares over `count` rows) is only rounding."""
    return np.sqrt(np.maximum(squares, 0) / count) <= 1e-14 * np.abs(means)


def constant_columns(squares: Floats, count: int, means: Floats) -> Ints:
    return np.flatnonzero(is_constant(squares, count, means))
