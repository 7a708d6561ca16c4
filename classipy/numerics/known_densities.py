"""scipy's distributions, of the old and the new kind, behind one interface."""

import copyreg
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special

from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import GenerativeRule

# Stands in for the log of a density's pole, so that the posterior there is its limit.
POLE = 1e300
PROBE_ROWS = 7


def _normal_recipe(normal: Any) -> tuple[Any, ...]:
    return partial(normal.__class__, mu=normal.mu, sigma=normal.sigma), ()


@dataclass(frozen=True, eq=False)
class Density:
    """One class's distribution."""

    source: Any
    width: int
    discrete: bool

    @classmethod
    def of(cls, source: Any, label: str) -> Self:
        """Check a distribution by drawing a few rows from it and scoring them."""
        from scipy import stats

        if hasattr(stats, "Normal"):
            # Copied or unpickled in the default way, any stats.Normal becomes the standard one.
            copyreg.pickle(stats.Normal, _normal_recipe)
        if isinstance(source, type(stats.multivariate_normal())):
            if source.cov_object.rank < source.dim:
                raise ClassipyError(
                    f"The covariance of class {label!r} is singular, so the class has no density. "
                    "Drop a redundant predictor, or rescale one whose variance is tiny."
                )
            if source.dim == 1:
                source = stats.norm(source.mean.item(), np.sqrt(source.cov.item()))
        try:
            with np.errstate(all="ignore"):
                rows = cls(source, 0, False).draw(PROBE_ROWS, np.random.default_rng(0))
                # The new kind has both methods, and an infinite logpdf if it is discrete.
                discrete = hasattr(source, "logpmf") and bool(
                    np.isfinite(source.logpmf(rows if rows.shape[1] > 1 else rows[:, 0])).all()
                )
                density = cls(deepcopy(source), rows.shape[1], discrete)
                if np.isfinite(density.log_density(rows)).all():
                    return density
            cause = "its density is not a number at its own draws"
        except (AttributeError, TypeError, ValueError) as error:
            cause = str(error).rstrip(".")
        raise ClassipyError(
            f"The density of class {label!r} must be one scipy distribution with valid parameters, "
            "such as scipy.stats.norm(0, 1), poisson(3) or multivariate_normal(mean, cov). "
            f"This {type(source).__name__} is not: {cause}."
        )

    @property
    def family(self) -> str:
        """scipy's name for the distribution."""
        old_name = getattr(getattr(self.source, "dist", self.source), "name", None)
        return old_name or type(self.source).__name__.removesuffix("_frozen")

    @property
    def is_normal(self) -> bool:
        """Whether it is a normal distribution in several dimensions."""
        return self.family == "multivariate_normal"

    def function(self, old_name: str, new_name: str) -> Callable[..., Any]:
        """A method that scipy's two kinds of distribution name differently."""
        return getattr(self.source, old_name if hasattr(self.source, old_name) else new_name)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Random rows."""
        if hasattr(self.source, "sample"):
            draws = self.source.sample(count, rng=rng)
        else:
            draws = self.source.rvs(size=count, random_state=rng)
        if np.ndim(draws) > 2 or (np.ndim(draws) == 2 and hasattr(self.source, "support")):
            raise ValueError("it draws matrices, or its parameters are arrays")
        return np.asarray(draws, dtype=float).reshape(count, -1)

    def draw_evenly(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows from a scrambled Sobol sequence if it is normal or t, and else random rows."""
        from scipy.stats import qmc

        source = self.source
        if not self.is_normal and self.family != "multivariate_t":
            return self.draw(count, rng)
        # Half a step keeps a point off zero, whose quantile is infinite.
        cube = qmc.Sobol(self.width + 1, bits=30, seed=rng).random(count) + 2.0**-31
        centre, shape = (source.mean, source.cov) if self.is_normal else (source.loc, source.shape)
        rows = special.ndtri(cube[:, :-1]) @ np.linalg.cholesky(shape).T
        if not self.is_normal:
            rows *= np.sqrt(source.df / special.chdtri(source.df, cube[:, -1:]))
        return rows + centre

    def log_density(self, x: Floats) -> Floats:
        """The log density or mass of each row."""
        log_density = self.source.logpmf if self.discrete else self.source.logpdf
        with np.errstate(all="ignore"):
            values = np.reshape(log_density(x if self.width > 1 else x[:, 0]), len(x))
        # scipy gives NaN for some rows that a distribution cannot produce.
        return np.where(np.isnan(values), -np.inf, np.minimum(values, POLE))


@dataclass(frozen=True, eq=False)
class KnownRule(GenerativeRule):
    """Bayes' rule for densities that are given, not estimated."""

    densities: tuple[Density, ...]

    def log_densities(self, x: Floats) -> Floats:
        return np.array([density.log_density(x) for density in self.densities]).T
