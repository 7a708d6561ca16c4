"""What reweighted least squares asks of a family and its link."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from classipy.models.regression.solvers.products import RowTerms
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source


class Shape(NamedTuple):
    """What the solver must know of a family's log-likelihood under its link."""

    concave: bool
    crawls: bool
    """Whether R's iteration can be slow, as the information may be far from the curvature."""
    edges: tuple[float, float]
    """The linear predictors between which the mean is one that the family can have."""
    reaches_edge: bool
    """Whether the peak can lie on an edge."""
    has_tails: bool = False
    """Whether the link is a distribution function, for which `Likelihood` finds every peak."""
    steady: bool = False
    """Whether the working weights, and so the information, are the same at every step."""
    is_quadratic: bool = False
    """Whether the deviance is a sum of squared errors, so that one step solves it."""
    steep: bool = False
    """Whether the link has a thin tail, as the probit does. R's information is then not the
    curvature, and a row's weight can change far more than e-fold in a unit of linear predictor."""

    @property
    def has_edges(self) -> bool:
        return self.edges != (-np.inf, np.inf)

    def admits(self, eta: Floats) -> bool:
        low, high = self.edges
        return not self.has_edges or bool(((eta > low) & (eta < high)).all())


class Family(ABC):
    """A link, a deviance and a variance, as a frozen dataclass that Dask's workers can unpickle."""

    barrier: float
    """The share of a case added to every row, which keeps the peak off the edges."""

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    def totals(self, source: Source) -> Totals:
        """They refuse a response that the family cannot have."""
        return Totals.of(source)

    def given(self, totals: Totals) -> Self:
        """This family with what it needs to know of the whole response."""
        return self

    @abstractmethod
    def level(self, totals: Totals) -> Floats:
        """The best linear predictor for all rows to share, as an array of one."""

    @abstractmethod
    def start(self, block: Sample) -> Floats:
        """The linear predictors from which R's iteration starts."""

    @abstractmethod
    def terms(self, block: Sample, eta: Floats, observed: bool) -> RowTerms:
        """With `observed`, the weights are the true curvature if the likelihood is concave."""

    @abstractmethod
    def n_at_edge(self, block: Sample, eta: Floats) -> int:
        """The number of rows whose mean has reached an edge."""
