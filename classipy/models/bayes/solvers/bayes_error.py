"""The error rate of Bayes' rule, by the most accurate route that the densities allow."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from classipy.models.bayes.solvers.known_densities import Density, KnownRule
from classipy.numerics.arrays import Floats, Ints

QUANTILES = 4096
MOST_MASS_MISSED = 1e-6
REPLICATES = 16
MOST_DRAWS = 2**14
"""From each distribution in each replicate."""
CELLS_PER_REPLICATE = 2**24


class ErrorEstimate(NamedTuple):
    value: float
    method: str
    std_error: float = 0.0


def bayes_error(rule: KnownRule) -> ErrorEstimate:
    """The probability that the most probable class is not the true one."""
    possible = np.flatnonzero(rule.prior)
    if len(possible) == 1:
        return ErrorEstimate(0.0, "exactly, since only one class has a prior above zero")
    rule = KnownRule(rule.prior[possible], tuple(rule.densities[k] for k in possible), rule.turn)
    if rule.turn:
        return _around_circle(rule)
    first, second, *others = rule.densities
    if all(d.width == 1 and hasattr(d.source, "support") for d in rule.densities):
        return (_summed(rule) if first.discrete else _between_boundaries(rule)) or _simulated(rule)
    two_normals = first.is_normal and second.is_normal and not others
    if two_normals and np.array_equal(first.source.cov, second.source.cov):
        return _equal_covariances(rule)
    return _simulated(rule)


def _winners(rule: KnownRule, values: Floats) -> Ints:
    return rule.log_posteriors(values[:, None]).argmax(axis=1)


def _own_grid(density: Density) -> Floats:
    """Points that cover the body finely and the tails by powers of ten, and the ends."""
    if density.turn:
        shares = np.append(np.logspace(-12, -1, 221), np.linspace(0, 0.5, QUANTILES // 8))
        return density.turn.start + density.turn.length * np.append(-shares, shares)
    below = np.append(np.logspace(-16, -3.5, 51), np.arange(1, QUANTILES // 2 + 1) / QUANTILES)
    with np.errstate(all="ignore"):
        sides = [density.function(*names)(below) for names in (("ppf", "icdf"), ("isf", "iccdf"))]
    return np.concatenate([*sides, density.source.support()])


def _grid(rule: KnownRule) -> Floats:
    points = np.concatenate([_own_grid(density) for density in rule.densities])
    if rule.turn:
        points = np.append(rule.turn.wrap(points), [rule.turn.start, sum(rule.turn)])
    return np.unique(points[np.isfinite(points)])


def _boundaries(rule: KnownRule, points: Floats) -> tuple[Floats, Ints]:
    """Where the class changes along one continuous predictor, and the classes between.

    Each interval whose ends go to different classes is bisected down to neighbouring floats.
    """
    # Just past the end of a support, another class may take over.
    points = np.union1d(points, points[:-1] / 2 + points[1:] / 2)
    winners = _winners(rule, points)
    while True:
        changes = np.flatnonzero(np.diff(winners))
        kept = np.unique(np.concatenate([[0], changes, changes + 1]))
        low, high = points[changes], points[changes + 1]
        middles = low / 2 + high / 2
        middles = middles[(low < middles) & (middles < high)]
        if len(middles) == 0:
            return high, np.append(winners[0], winners[changes + 1])
        order = np.argsort(points := np.append(points[kept], middles))
        points, winners = points[order], np.append(winners[kept], _winners(rule, middles))[order]


def _between_boundaries(rule: KnownRule) -> ErrorEstimate:
    cuts, winners = _boundaries(rule, _grid(rule))
    error = 0.0
    for k, density in enumerate(rule.densities):
        with np.errstate(all="ignore"):
            below = np.concatenate([[0], density.source.cdf(cuts), [1]])
            above = np.concatenate([[1], density.function("sf", "ccdf")(cuts), [0]])
        # Each tail has its own function, so that a tiny probability keeps its digits.
        masses = np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above))
        # On a very narrow interval that difference is mostly rounding, so take width times height.
        heights = np.exp(density.log_density(cuts[:-1, None] / 2 + cuts[1:, None] / 2))
        slivers = np.diff(cuts) * heights
        rounding = 1e-15 * np.minimum(below, above)[1:-2]
        np.copyto(masses[1:-1], slivers, where=np.abs(slivers - masses[1:-1]) < rounding)
        error += rule.prior[k] * masses[winners != k].sum()
    return ErrorEstimate(error, "from the distribution functions at the decision boundaries")


def _around_circle(rule: KnownRule) -> ErrorEstimate:
    """Integrate the joint density of the classes that lose, which is smooth between the edges."""
    points = _grid(rule)
    edges = np.union1d(points, _boundaries(rule, points)[0])
    halves, error = np.diff(edges) / 2, 0.0
    for node, weight in zip(*special.roots_legendre(16), strict=True):
        logs = rule.log_posteriors((edges[:-1] + halves * (1 + node))[:, None])
        error += weight * halves @ np.exp(np.sort(logs, axis=1)[:, :-1]).sum(axis=1)
    return ErrorEstimate(error, "by integrating once around the circle")


def _summed(rule: KnownRule) -> ErrorEstimate | None:
    error = missed = 0.0
    for k, density in enumerate(rule.densities):
        logs = rule.log_posteriors(density.values()[:, None])
        masses = np.exp(logs[:, k])
        error += masses[logs.argmax(axis=1) != k].sum()
        missed += abs(rule.prior[k] - masses.sum())
    if missed > MOST_MASS_MISSED:
        return None
    shortfall = f", to within {missed:.0e}" if missed > 1e-12 else ""
    return ErrorEstimate(error, f"by summing over the possible values{shortfall}")


def _equal_covariances(rule: KnownRule) -> ErrorEstimate:
    first, second = (density.source for density in rule.densities)
    distance = np.linalg.norm(first.cov_object.whiten(second.mean - first.mean))
    error = rule.prior.min()
    if distance > 0:
        shifts = (rule.log_prior[::-1] - rule.log_prior) / distance
        error = rule.prior @ special.ndtr(shifts - distance / 2)
    return ErrorEstimate(error, "in closed form, for two normal classes with one covariance")


def _overlap_normal(rule: KnownRule, pair: tuple[int, int]) -> tuple[float, Density]:
    """Chernoff's log bound on the overlap of two normal classes, and the normal that covers it.

    That normal is proportional to f^s g^(1 - s), at the s that makes the bound least.
    """
    from scipy import optimize, stats

    first, second = (rule.densities[k].source for k in pair)
    precisions = np.linalg.inv([first.cov, second.cov])

    def tilted(s: float) -> tuple[float, Density]:
        precision = s * precisions[0] + (1 - s) * precisions[1]
        shift = np.linalg.solve(precision, (1 - s) * precisions[1] @ (second.mean - first.mean))
        cov = stats.Covariance.from_cholesky(np.linalg.cholesky(np.linalg.inv(precision)))
        normal = stats.multivariate_normal(first.mean + shift, cov)
        logs = rule.log_prior[list(pair)] + [f.logpdf(normal.mean) for f in (first, second)]
        return logs @ [s, 1 - s] - normal.logpdf(normal.mean), Density(normal, len(shift), False)

    return tilted(optimize.fminbound(lambda s: tilted(s)[0], 0, 1, xtol=1e-3))


def _simulated(rule: KnownRule) -> ErrorEstimate:
    """Integrate the joint density of the classes that lose, on equal draws from each source."""
    n_classes, normal = len(rule.densities), np.flatnonzero([d.is_normal for d in rule.densities])
    # Normals cover the largest overlaps, which the draws of far-apart classes would never reach.
    overlaps = [_overlap_normal(rule, pair) for pair in combinations(normal.tolist(), 2)]
    overlaps.sort(key=lambda overlap: -overlap[0])
    sources = [*rule.densities, *(density for _, density in overlaps[:n_classes])]
    affordable = CELLS_PER_REPLICATE // (len(sources) ** 2 * sources[0].width)
    count = int(np.clip(2 ** affordable.bit_length() // 2, 64, MOST_DRAWS))
    rng = np.random.default_rng(0)

    def replicate() -> float:
        rows = np.concatenate([source.draw_evenly(count, rng) for source in sources])
        logs = np.array([source.log_density(rows) for source in sources])
        logs = logs[:, np.isfinite(logs.max(axis=0))]
        densities = np.exp(logs - logs.max(axis=0))
        losers = np.sort(densities[:n_classes] * rule.prior[:, None], axis=0)[:-1]
        return (losers.sum(axis=0) / densities.sum(axis=0)).sum() / count

    values = np.array([replicate() for _ in range(REPLICATES)])
    mean = values.mean()
    # Relative to the mean, since the square of a tiny rate underflows.
    std_error = mean * (values / mean).std(ddof=1) / np.sqrt(REPLICATES) if mean else 0.0
    if len(normal) < n_classes:
        # Only normal classes get draws over their overlap, so a rare one may have been missed.
        std_error = max(std_error, 1 / (REPLICATES * count))
    method = f"by simulation, on {REPLICATES * count * len(sources):,} draws"
    return ErrorEstimate(mean, method, std_error)
