"""scipy's distributions, of the old and the new kind, behind one interface."""

import copy
import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from classipy.caching import cached_property
from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats
from classipy.numerics.far_rows import KernelRule

# Stands in for the log of a density's pole, so that the posterior there is its limit.
POLE = 1e300
# Below this log density, rounding reaches a posterior's fifth digit.
HIDING_LOG_DENSITY = -1e11
PROBE_ROWS = 7
MOST_VALUES = 2**20
"""On each side of a discrete distribution's middle."""
MASS_TOLERANCE = 1e-4
# The circular families, and the share of a turn that scipy's draws reach below zero.
CIRCULAR = {"vonmises": 0.5, "wrapcauchy": 0.0}


class Turn(NamedTuple):
    """Once around a circle."""

    start: float
    length: float

    def wrap(self, angles: Floats) -> Floats:
        """The same angles, within this turn."""
        inside = (self.start <= angles) & (angles <= self.start + self.length)
        return np.where(inside, angles, self.start + (angles - self.start) % self.length)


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
                # The new kind has a logpdf even if it is discrete, and it is then infinite.
                discrete = not hasattr(source, "logpdf") or bool(
                    rows.shape[1] == 1 and np.isposinf(source.logpdf(rows[:, 0])).all()
                )
                density = copy.copy(cls(source, rows.shape[1], discrete))  # see __reduce__
                cause = density.flaw(rows)
            if cause is None:
                return density
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            cause = str(error).rstrip(".")
        raise ClassipyError(
            f"The density of class {label!r} must be one scipy distribution with valid parameters, "
            "such as scipy.stats.norm(0, 1), poisson(3) or multivariate_normal(mean, cov). "
            f"This {type(source).__name__} is not: {cause}."
        )

    def flaw(self, draws: Floats) -> str | None:
        """What keeps this from being a density, if anything does."""
        if not np.isfinite(self.log_density(draws)).all():
            return "its density is not a number at its own draws"
        # scipy does not check that a density written by the user is normalised.
        family = type(getattr(self.source, "dist", self.source))
        built_in = family.__module__.startswith("scipy.") and "Custom" not in family.__name__
        if not built_in and self.width == 1 and hasattr(self.source, "support"):
            mass, doubt = self._mass()
            if abs(mass - 1) > MASS_TOLERANCE + doubt:
                return f"its total probability is {mass:.5g}, so divide its density by that"
        return None

    def _mass(self) -> tuple[float, float]:
        """The total probability along one predictor, and how far off that figure may be."""
        from scipy import integrate

        if self.discrete:
            masses = np.exp(self.log_density(self.values()[:, None]))
            return masses.sum(), (masses[0] + masses[-1]) * len(masses) * 100
        draws = self.draw(30, np.random.default_rng(0))
        edges = np.union1d(draws, self.source.support())
        unit = np.ptp(draws)  # an infinite tail is integrated best on a scale near one

        def heights(u: Floats) -> Floats:
            return unit * np.exp(self.log_density(unit * u.reshape(-1, 1))).reshape(u.shape)

        cuts = edges / unit
        parts = integrate.tanhsinh(heights, cuts[:-1], cuts[1:], atol=1e-10, minlevel=5)
        # Next to a pole, some probability lies closer to the edge than floats can resolve.
        ends = edges[np.isfinite(edges)]
        inner = np.nextafter(ends, np.median(draws))
        unresolved = np.abs(inner - ends) @ np.exp(self.log_density(inner[:, None]))
        # scipy 1.15 gives NaN as the error where successive estimates agree exactly.
        return parts.integral.sum(), 100 * (np.nansum(parts.error) + unresolved)

    def __reduce__(self) -> tuple[Any, ...]:
        """Make copies and pickles faithful.

        In the default way, any `stats.Normal` becomes the standard one, also inside a mixture or
        a transform: its `__new__` picks the class from arguments that a copy does not pass.
        Functions and classes are kept apart, since local ones can be copied but not pickled.
        """
        from scipy import stats

        file, code = io.BytesIO(), []

        class Packer(pickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                if not isinstance(part, FunctionType | type):
                    return None
                code.append(part)
                return len(code) - 1

            def reducer_override(self, part: Any) -> Any:
                if isinstance(part, stats.Normal):
                    return object.__new__, (type(part),), vars(part)
                return NotImplemented

        Packer(file).dump((self.source, self.width, self.discrete))
        return _unpacked, (file.getvalue(), code)

    @property
    def family(self) -> str:
        """scipy's name for the distribution."""
        old_name = getattr(getattr(self.source, "dist", self.source), "name", None)
        return old_name or type(self.source).__name__.removesuffix("_frozen")

    @property
    def is_normal(self) -> bool:
        """Whether it is a normal distribution in several dimensions."""
        return self.family == "multivariate_normal"

    @cached_property
    def moments_if_normal(self) -> tuple[Floats, ...]:
        """The mean and the covariance matrix; empty for any other family."""
        if self.is_normal:
            return self.source.mean, self.source.cov
        if self.family not in ("norm", "Normal", "StandardNormal"):
            return ()
        return np.atleast_1d(self.source.mean()), np.atleast_2d(self.function("var", "variance")())

    def _circular_parameters(self) -> tuple[float, float, float]:
        def bind(kappa: Any = None, loc: Any = 0, scale: Any = 1, c: Any = None) -> Any:
            return c if kappa is None else kappa, loc, scale

        return bind(*self.source.args, **self.source.kwds)

    @cached_property
    def turn(self) -> Turn | None:
        """For a distribution of angles, the turn that starts at its mode."""
        if self.family not in CIRCULAR:
            return None
        _, mode, scale = self._circular_parameters()
        return Turn(mode, 2 * np.pi * scale)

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
        if self.turn:  # scipy wraps its draws at 2 pi, whatever the scale
            shape, mode, scale = self._circular_parameters()
            draws = mode + scale * self.source.dist.rvs(shape, size=count, random_state=rng)
            draws = Turn(-CIRCULAR[self.family] * self.turn.length, self.turn.length).wrap(draws)
        return np.asarray(draws, dtype=float).reshape(count, -1)

    def values(self) -> Floats:
        """The values of a discrete distribution, out to where their probabilities underflow."""
        listed = getattr(getattr(self.source, "dist", self.source), "xk", None)
        if listed is not None:
            return listed + float(self.source.support()[0] - listed[0])
        # Quantiles would be the natural ends, but scipy can run out of memory on a heavy tail's.
        middle, reach = np.sort(self.draw(101, np.random.default_rng(0))[:, 0])[50], 64
        sides = np.array([[-1], [1]])
        while reach < MOST_VALUES and np.exp(self.log_density(middle + reach * sides)).any():
            reach *= 2
        return middle + np.arange(-reach, reach + 1)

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
            x = self.turn.wrap(x) if self.turn else x
            values = np.reshape(log_density(x if self.width > 1 else x[:, 0]), len(x))
        # scipy gives NaN for some rows that a distribution cannot produce.
        return np.where(np.isnan(values), -np.inf, np.minimum(values, POLE))


def _unpacked(state: bytes, code: list[Any]) -> Density:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return code[position]

    return Density(*Unpacker(io.BytesIO(state)).load())


def shared_turn(densities: tuple[Density, ...]) -> Turn | None:
    """The turn on which all the classes lie, if any of them is a distribution of angles."""
    lengths = [density.turn.length for density in densities if density.turn]
    if not lengths:
        return None
    others = [density.source for density in densities if not density.turn]
    supports = [each.support() if hasattr(each, "support") else (0, np.inf) for each in others]
    ends = np.ravel(supports or [0.0])
    if max(*lengths, np.ptp(ends)) > min(lengths) * (1 + 1e-9):
        raise ClassipyError(
            "A circular density (vonmises or wrapcauchy) repeats with every turn, so it can be "
            "weighed only against circular ones of the same scale, or ones that lie within one "
            "turn. For values on a line, use vonmises_line."
        )
    return Turn(ends.min(), lengths[0])


@dataclass(frozen=True, eq=False)
class KnownRule(KernelRule):
    """Bayes' rule for densities that are given, not estimated."""

    densities: tuple[Density, ...]
    turn: Turn | None = None

    def log_densities(self, x: Floats) -> Floats:
        x = self.turn.wrap(x) if self.turn else x
        return np.array([density.log_density(x) for density in self.densities]).T

    def log_posteriors(self, x: Floats) -> Floats:
        if all(each.moments_if_normal for each in self.densities):
            return super().log_posteriors(x)
        return self._drawn_in(x) + self.log_prior

    def _drawn_in(self, x: Floats) -> Floats:
        """Log densities. A row whose leading classes differ only by rounding is brought nearer.

        scipy gives no way to subtract the part that they share, and so far out the odds of two
        tails have all but reached their limit.
        """
        logs, possible = self.log_densities(x), self.prior > 0
        rows = np.flatnonzero(logs.min(axis=1) < HIDING_LOG_DENSITY)
        x = x[rows]
        while True:
            best = logs[rows].max(axis=1, keepdims=True, where=possible, initial=-np.inf)
            leading = possible & (logs[rows] > best * (1 + 1e-14) - 50)
            hidden = (best[:, 0] < HIDING_LOG_DENSITY) & (leading.sum(axis=1) > 1)
            if hidden.any():
                inner = self._inner_rows
                hidden &= np.abs(x - inner[0]).max(axis=1) > 100 * np.ptp(inner, axis=0).max()
            if not hidden.any():
                return logs
            rows, x = rows[hidden], inner[0] + (x[hidden] - inner[0]) / 8
            x = x.round() if self.densities[0].discrete else x
            logs[rows] = np.where(leading[hidden], self.log_densities(x), -np.inf)

    @cached_property
    def _inner_rows(self) -> Floats:
        return np.vstack([each.draw(1, np.random.default_rng(0)) for each in self.densities])

    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        moments = [each.moments_if_normal for each in self.densities]
        means, covariances = map(np.array, zip(*moments, strict=True))
        log_heights = -np.linalg.slogdet(covariances)[1] / 2
        return means[:, None], np.linalg.inv(covariances)[:, None], log_heights
