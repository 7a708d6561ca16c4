"""The covariance of a regression's coefficients, which every test and interval reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from classipy.fit.intervals import interval_tails
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Covariance:
    """The inverse information times the dispersion, unless a sandwich takes its place."""

    estimate: Estimate
    sigma: float = 1.0
    """The square root of the dispersion."""
    df: int | None = None
    """The degrees of freedom of t tests, or None for z tests."""
    sandwich: Floats | None = None
    """A root of the sandwich, in working coefficients."""
    undefined: Bools | None = None
    """The coefficients whose variance the sandwich cannot estimate."""

    @property
    def root(self) -> Floats:
        """A matrix L such that L L' is the covariance of the flattened working coefficients."""
        return self.estimate.root * self.sigma if self.sandwich is None else self.sandwich

    @cached_property
    def matrix(self) -> Floats:
        """Of the flattened coefficients, with NaN where one is aliased or undefined."""
        root = self.estimate.to_original(self.root)
        missing = np.isnan(self.estimate.coefficients).ravel()
        if self.undefined is not None:
            missing |= self.undefined
        matrix = root @ root.T
        matrix[missing] = matrix[:, missing] = np.nan
        return matrix

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.matrix.diagonal())

    def multiplier(self, level: float) -> float:
        """How many standard errors a Wald interval reaches to each side."""
        point = interval_tails(level)[0]
        return float(special.ndtri(point) if self.df is None else special.stdtrit(self.df, point))
