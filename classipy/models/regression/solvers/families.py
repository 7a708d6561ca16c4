"""The Poisson, Gaussian and Gamma families, and their links."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.descent import Precision
from classipy.models.regression.solvers.family import Family, Shape
from classipy.models.regression.solvers.products import RowTerms
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source


class MeanLink(NamedTuple):
    """eta = mu ** power, where a power of zero stands for the log."""

    power: float
    of_mean: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats]
    """d mu / d eta, from eta and mu."""


MEAN_LINKS = {
    "identity": MeanLink(1, np.positive, np.positive, lambda eta, mu: np.ones_like(eta)),
    "log": MeanLink(0, np.log, np.exp, lambda eta, mu: mu),
    "inverse": MeanLink(-1, np.reciprocal, np.reciprocal, lambda eta, mu: -mu * mu),
    "sqrt": MeanLink(0.5, np.sqrt, np.square, lambda eta, mu: 2 * eta),
}
MAX_LOG_MEAN = 300
"""The square of a mean within this neither overflows nor underflows."""


class Distribution(NamedTuple):
    name: str
    power: int
    """The variance is the dispersion times this power of the mean."""
    links: tuple[str, ...]
    """The first is canonical."""
    half_deviances: Callable[[Floats, Floats], Floats]
    """From y and mu."""
    constants: Callable[[Floats, Floats], Floats]
    """From y and the weights, each row's part of the log-likelihood that no model changes."""
    loglik: Callable[[float, "NumericTotals"], float]
    """The rest of it, from the deviance, with R's estimate of any dispersion."""


def _poisson_halves(y: Floats, mu: Floats) -> Floats:
    # Both terms come from one rounded ratio, so a close fit to large counts keeps its digits.
    ratio = y / mu
    halves = np.log(ratio + 1e-300)
    halves *= ratio
    halves -= np.subtract(ratio, 1, out=ratio)
    return np.multiply(halves, mu, out=halves)


def _gamma_halves_and_gaps(y: Floats, mu: Floats) -> tuple[Floats, Floats]:
    """The gaps are (y - mu) / mu."""
    ratio = y / mu
    logs = np.log(ratio)
    gaps = np.subtract(ratio, 1, out=ratio)
    return np.subtract(gaps, logs, out=logs), gaps


def _stirling_gap(a: Any) -> Any:
    """a log(a) - a - log(gamma(a + 1)), by Stirling's series where its terms would cancel."""
    large = np.maximum(a, 1e4)
    series = -np.log(2 * np.pi * large) / 2 - 1 / (12 * large)
    return np.where(a < 1e4, special.xlogy(a, a) - a - special.gammaln(a + 1), series)


def _poisson_constants(y: Floats, weights: Floats) -> Floats:
    counts = np.round(y)
    if (y != counts).any() and (np.abs(y - counts) > 1e-7 * np.maximum(y, 1)).any():
        return np.full(len(y), -np.inf)
    if (largest := counts.max(initial=0)) < len(y):  # each distinct count is worked out once
        return weights * _stirling_gap(np.arange(largest + 1))[counts.astype(np.intp)]
    return weights * _stirling_gap(counts)


def _gaussian_loglik(deviance: float, totals: "NumericTotals") -> float:
    return float(-totals.n_rows * (np.log(2 * np.pi * deviance / totals.n_rows) + 1) / 2)


def _gamma_loglik(deviance: float, totals: "NumericTotals") -> float:
    count = totals.class_weights.sum()
    shape = count / max(deviance, 1e-300 * count)
    return float(count * (_stirling_gap(shape) + np.log(shape) - 0.5))


POISSON = Distribution(
    "poisson",
    1,
    ("log", "identity", "sqrt"),
    _poisson_halves,
    _poisson_constants,
    lambda deviance, totals: -deviance / 2,
)
GAUSSIAN = Distribution(
    "gaussian",
    0,
    ("identity", "log", "inverse"),
    lambda y, mu: (y - mu) ** 2 / 2,
    lambda y, weights: np.log(weights) / 2,
    _gaussian_loglik,
)
GAMMA = Distribution(
    "Gamma",
    2,
    ("inverse", "identity", "log"),
    lambda y, mu: _gamma_halves_and_gaps(y, mu)[0],
    lambda y, weights: -weights * np.log(y),
    _gamma_loglik,
)
DISTRIBUTIONS = {each.name: each for each in (POISSON, GAUSSIAN, GAMMA)}


@dataclass(frozen=True, eq=False)
class NumericTotals(Totals):
    """Its two classes are the responses that are not above zero, and those that are."""

    mean: float
    spread: float
    """The deviance of the model that gives every row that mean."""
    size: float
    """The weighted squares of the response over the variance at the mean: the deviance's unit."""
    constant: float
    """The part of the log-likelihood that no model changes."""

    @property
    def constant_deviance(self) -> float:
        return self.spread

    @property
    def precision(self) -> Precision:
        # R's 0.1 is lowered where small units make every deviance small, and raised where the
        # rounding of a large response would keep the deviance from settling.
        rounding = 1e-7 * np.sqrt(self.spread) * np.sqrt(self.size) + 1e-20 * self.size
        return Precision(max(0.1 * min(1.0, self.size), rounding, 1e-300), self.reach)


@dataclass(frozen=True)
class NumericFamily(Family):
    distribution_name: str
    link_name: str
    mean: float = 1.0
    """Of the response. It sizes the barrier, and stands in for a start that the link refuses."""
    barrier: float = 0.0

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.distribution_name]

    @property
    def link(self) -> MeanLink:
        return MEAN_LINKS[self.link_name]

    @property
    def shape(self) -> Shape:
        variance, link = self.distribution.power, self.link.power
        canonical, bounded = variance + link == 1, variance > 0 and link != 0
        return Shape(
            concave=canonical or variance == 1 or (variance == 2 and link == 0),
            crawls=not canonical,
            edges=(0 if bounded else -np.inf, np.inf),
            reaches_edge=bounded and variance == 1,
            steady=variance + 2 * link == 2,
            is_quadratic=variance == 0 and link == 1,
        )

    def _check_values(self, n_negative: float, n_zero: float) -> None:
        if self.distribution is POISSON and n_negative:
            raise ClassipyError(
                f"Counts cannot be negative, and the response is below 0 in {n_negative:,.0f} of "
                'the rows. Look for a code that means missing, or use family="gaussian".'
            )
        if self.distribution is GAMMA and n_negative + n_zero:
            raise ClassipyError(
                "The Gamma family needs a positive response, and this is 0 or less in "
                f"{n_negative + n_zero:,.0f} of the rows. Leave them out with subset=, or use "
                'family="quasipoisson", which allows zeros.'
            )

    def totals(self, source: Source) -> NumericTotals:
        distribution = self.distribution

        def sums(block: Sample) -> Floats:
            total = (block.y if block.weights is None else block.y * block.weights).sum()
            return np.array([total, np.count_nonzero(block.y < 0), np.count_nonzero(block.y == 0)])

        basic, summed = Totals.along_with(source, sums)
        total, n_negative, n_zero = summed.tolist()
        self._check_values(n_negative, n_zero)
        mean = total / float(basic.class_weights.sum())
        with np.errstate(all="ignore"):
            is_possible = np.isfinite(self.link.of_mean(np.array(mean)))
        if distribution.power and mean == 0:
            raise ClassipyError("Every count is 0, so there is no rate to model. Check subset=.")
        if not is_possible:
            raise ClassipyError(
                f"The response averages {mean:g}, and the {self.link_name} link cannot give that "
                'mean. Use link="identity".'
            )

        def about_mean(block: Sample) -> Floats:
            y, weights = block.y, block.row_weights
            halves = distribution.half_deviances(y, np.array(mean))
            scaled = y / mean ** (distribution.power / 2)
            squares = np.dot(weights * scaled, scaled)
            constant = distribution.constants(y, weights).sum()
            return np.array([max(2 * np.dot(weights, halves), 0), squares, constant])

        return NumericTotals(*vars(basic).values(), mean, *source.total(about_mean).tolist())  # type: ignore[call-arg]

    def given(self, totals: Totals) -> Self:
        assert isinstance(totals, NumericTotals)
        return replace(self, mean=totals.mean)

    def level(self, totals: Totals) -> Floats:
        return self.link.of_mean(np.array([self.mean]))

    def start(self, block: Sample) -> Floats:
        # R adds 0.1 to counts, which would swamp a response in small units.
        added = min(0.1, 100 * self.mean) if self.distribution is POISSON else 0
        with np.errstate(all="ignore"):
            eta = self.link.of_mean(block.y + added)
        eta[~np.isfinite(eta)] = self.link.of_mean(np.array(self.mean))
        return eta

    def means(self, eta: Floats) -> Floats:
        """Those of rows in the likelihood, which stay within the range of the arithmetic."""
        return self.link.mean(eta if self.link.power else eta.clip(-MAX_LOG_MEAN, MAX_LOG_MEAN))

    def working_weights(self, eta: Floats) -> Floats:
        mu = self.means(eta)
        slope = self.link.slope(eta, mu)
        return slope * (slope / mu**self.distribution.power)

    def terms(self, block: Sample, eta: Floats, observed: bool) -> RowTerms:
        shape, variance = self.shape, self.distribution.power
        if not shape.admits(eta):
            return RowTerms.impossible(len(eta))
        y = block.y + self.barrier * self.mean if self.barrier else block.y
        with np.errstate(all="ignore"):
            mu = self.means(eta)
            if self.link.power == 0 and variance == 1:
                halves, slopes, weights = _poisson_halves(y, mu), y - mu, mu
            elif self.link.power == 0 and variance == 2:
                (halves, slopes), weights = _gamma_halves_and_gaps(y, mu), np.ones(len(y))
            else:
                halves, slope = self.distribution.half_deviances(y, mu), self.link.slope(eta, mu)
                gain = slope / mu**variance
                slopes, weights = gain * (y - mu), gain * slope
                if not np.isfinite(weights.sum()):
                    return RowTerms.impossible(len(eta))
            if observed and shape.concave and (excess := variance + self.link.power - 1):
                weights *= (1 - excess) + excess * (y / mu)
            if block.weights is not None:
                halves, slopes, weights = (v * block.weights for v in (halves, slopes, weights))
            deviance = 2 * float(halves.sum())
        return (
            RowTerms(deviance, slopes, weights)
            if deviance < np.inf
            else RowTerms.impossible(len(eta))
        )

    def n_at_edge(self, block: Sample, eta: Floats) -> int:
        return int(((block.y == 0) & (self.means(eta) < 1e-8 * self.mean)).sum())

    def residuals(self, block: Sample, eta: Floats, kind: str) -> Floats:
        """R's "deviance", "pearson", "working" or "response" residuals."""
        mu = self.means(eta)
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = self._scaled_gaps(block, eta, mu, kind)
        # On the edge of the range, a count of zero with a mean of zero gives 0 / 0.
        return np.where(block.y == mu, 0.0, scaled)

    def _scaled_gaps(self, block: Sample, eta: Floats, mu: Floats, kind: str) -> Floats:
        gaps = block.y - mu
        if kind == "response":
            return gaps
        if kind == "working":
            return gaps / self.link.slope(eta, mu)
        if kind == "pearson":
            return gaps * np.sqrt(block.row_weights / mu**self.distribution.power)
        halves = np.maximum(self.distribution.half_deviances(block.y, mu), 0)
        # A held-out row can get a mean that the family does not have.
        halves[(mu < 0) & (self.distribution.power > 0)] = np.nan
        return np.copysign(np.sqrt(2 * block.row_weights * halves), gaps)
