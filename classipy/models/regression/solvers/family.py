"""What a regression with one linear predictor must know of its response."""

from typing import NamedTuple, Protocol

import numpy as np

from classipy.models.regression.solvers.descent import NO_INFORMATION, Derivatives
from classipy.models.regression.solvers.links import Link
from classipy.models.regression.solvers.products import Columns
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


class RowTerms(NamedTuple):
    """What some rows add to a likelihood. V is the family's variance and w a row's weight."""

    deviance: float
    slopes: Floats
    """Of the log-likelihood in each linear predictor: w (y - mu) mu' / V(mu)."""
    weights: Floats
    """The working weights: w mu'^2 / V(mu)."""

    def derivatives(self, z: Columns, information: bool) -> Derivatives:
        """With respect to the coefficients of `z`, which this may spoil."""
        gradient = z.summed(self.slopes)
        products = z.crossed(np.sqrt(self.weights), last=True) if information else NO_INFORMATION
        return Derivatives(self.deviance, gradient, products)


class Family(Protocol):
    """A link, a deviance and a variance. It is sent to Dask's workers, and so must pickle."""

    @property
    def link(self) -> Link: ...

    def start(self, block: Sample) -> Floats:
        """The linear predictors from which R's iteration starts."""

    def terms(self, block: Sample, eta: Floats, observed: bool) -> RowTerms:
        """With `observed`, the weights are the true curvature if the likelihood is concave."""
