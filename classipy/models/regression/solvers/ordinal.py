"""Cumulative link models: P(y <= k) = F(cut k - x'b - offset).

The solver's coefficients are those of a binary model for "above the first class", in a basis with
an intercept, followed by the gaps from the first cut to each later one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.basis_choice import choose_basis
from classipy.models.regression.solvers.descent import (
    NO_INFORMATION,
    Derivatives,
    Descent,
    descend,
)
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.extent import Glimpse
from classipy.models.regression.solvers.few_rows import totals_and_few_rows
from classipy.models.regression.solvers.large import FULL_MAXIT, LargeRegression
from classipy.models.regression.solvers.links import LINKS, Link
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import Columns, total_products, working_columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.coded_matrix import with_columns
from classipy.numerics.sample import Layout, Sample, Source, Statistic


def _mirrored(link: Link) -> Link:
    """The link of the distribution's mirror image."""
    return Link(
        lambda mu: -link.quantile(1 - mu),
        lambda eta: link.log_tails(-eta)[::-1],
        lambda eta: link.log_density(-eta),
        lambda eta, log_mu, log_rest: link.hazards(-eta, log_rest, log_mu)[::-1],
        lambda eta: -link.bend(-eta),
    )


CUMULATIVE_LINKS = {
    "logit": LINKS["logit"],
    "logistic": LINKS["logit"],
    "probit": LINKS["probit"],
    "loglog": _mirrored(LINKS["cloglog"]),
    "cloglog": LINKS["cloglog"],
    "cauchit": LINKS["cauchit"],
}


def _log_between(lower: tuple[Floats, Floats], upper: tuple[Floats, Floats]) -> Floats:
    """The log probability between two points, from whichever of their log tails is smaller."""
    is_left = upper[0] < lower[1]
    larger, smaller = np.minimum(upper[0], lower[1]), np.where(is_left, lower[0], upper[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        return larger + np.log(-np.expm1(np.fmin(smaller - larger, 0)))


def log_probabilities(link: Link, eta: Floats) -> Floats:
    """Classes by rows, from the linear predictor less each cut."""
    left, right = link.log_tails(-eta)
    between = _log_between((left[:-1], right[:-1]), (left[1:], right[1:]))
    return np.vstack([left[:1], between, right[-1:]])


class _Sides(NamedTuple):
    """Each row's log probability, and the two cuts around its class."""

    log_p: Floats
    pulls: Floats
    """The density at the lower and the upper cut, over the probability. Zero if there is no cut."""
    bends: Floats
    """The slope of the log density at each."""

    @classmethod
    def of(cls, block: Sample, link: Link, eta: Floats, gaps: Floats) -> "_Sides":
        at = _around(block, eta if block.offset is None else eta + block.offset, gaps)
        absent = np.array([block.y == 0, block.y == block.n_classes - 1])
        left, right = link.log_tails(at)
        lower = np.where(absent[0], -np.inf, left[0]), np.where(absent[0], 0, right[0])
        upper = np.where(absent[1], 0, left[1]), np.where(absent[1], -np.inf, right[1])
        log_p = _log_between(lower, upper)
        # Only a hopeless trial point reaches the cap, which keeps its products finite.
        log_pulls = np.minimum(link.log_density(at) - np.maximum(log_p, -1e300), 200)
        return cls(log_p, np.exp(log_pulls) * ~absent, link.bend(at))

    def declines(self, moves: Floats) -> Floats:
        """The share of each pull that is lost, to first order, when the two cuts move."""
        return self.pulls[1] * moves[1] - self.pulls[0] * moves[0] - self.bends * moves


def _around(block: Sample, eta: Floats, gaps: Floats) -> Floats:
    """The cuts below and above each row's class, less its linear predictor."""
    cuts = np.concatenate([[0, 0], gaps, [0]])
    return np.array([cuts[:-1].take(block.y), cuts[1:].take(block.y)]) - eta


def _derivatives(
    block: Sample, link: str, basis: Basis, point: Floats, information: bool
) -> Derivatives:
    z, (slopes, gaps) = working_columns(basis, block.matrix), np.split(point, [basis.rank])
    sides = _Sides.of(block, CUMULATIVE_LINKS[link], z.combined(slopes), gaps)
    log_p, (down, up), bends = sides
    weights = block.row_weights
    below, above = weights * down, weights * up
    by_class = partial(np.bincount, block.y, minlength=block.n_classes)
    # The gap of a later cut is the upper end of one class and the lower end of the next.
    gradient: Floats = np.concatenate(
        [z.summed(below - above), by_class(above)[1:-1] - by_class(below)[2:]]
    )
    deviance = -2 * float(log_p @ weights)
    if not information:
        return Derivatives(deviance, gradient, NO_INFORMATION)
    with_lower, with_upper = below * (down - up + bends[0]), above * (up - down - bends[1])
    matrix, rank = np.empty((len(point), len(point))), basis.rank
    later = np.arange(1, block.n_classes - 1)[:, None]
    mixed = -z.summed((block.y == later) * with_upper + (block.y == later + 1) * with_lower)
    matrix[rank:, :rank], matrix[:rank, rank:] = mixed, mixed.T
    shared = by_class(below * up)
    own = (by_class(with_upper) + shared)[1:-1] + (by_class(with_lower) + shared)[2:]
    beside = np.eye(len(own), k=1) * shared[1:-1]
    matrix[rank:, rank:] = np.diag(own) - beside - beside.T
    curvatures = with_lower + with_upper
    bent = 0 if CUMULATIVE_LINKS[link].concave else z.crossed(np.sqrt(np.maximum(-curvatures, 0)))
    matrix[:rank, :rank] = z.crossed(np.sqrt(np.maximum(curvatures, 0)), last=True) - bent
    return Derivatives(deviance, gradient, matrix)


def ordinal_scores(estimate: Estimate, block: Sample, z: Columns, link: str) -> Scores:
    slopes, gaps = np.split(estimate.solution, [z.rank])
    below, above = (
        _Sides.of(block, CUMULATIVE_LINKS[link], z.combined(slopes), gaps).pulls * block.row_weights
    )
    later = np.arange(1, block.n_classes - 1)[:, None]
    return Scores(
        (below - above)[None], (block.y == later) * above - (block.y == later + 1) * below
    )


@dataclass(frozen=True, eq=False)
class _MadePositive(Derivatives):
    """Derivatives whose information stands in for one that is not positive definite."""


@dataclass(frozen=True, eq=False)
class OrdinalDeviance:
    """The objective, which is infinite where the cuts are out of order."""

    source: Source
    link: str
    basis: Basis

    def __call__(self, point: Floats, /, information: bool = True) -> Derivatives:
        if not (np.diff(point[self.basis.rank :], prepend=0) > 0).all():
            return Derivatives(np.inf, np.zeros(len(point)), np.eye(len(point)))
        options = {"link": self.link, "basis": self.basis, "point": point}
        work = partial(_derivatives, information=information, **options)  # type: ignore[arg-type]
        at = total_products(self.source, self.basis, work)
        if CUMULATIVE_LINKS[self.link].concave or not information:
            return at
        # Where the deviance bends down, a step must still go against its slope.
        norms = np.sqrt(np.maximum(np.abs(at.information.diagonal()), 1e-150))
        values, vectors = np.linalg.eigh(at.information / np.outer(norms, norms))
        if values[0] > 0:
            return at
        root = norms[:, None] * vectors * np.sqrt(np.abs(values))
        return _MadePositive(at.deviance, at.gradient, root @ root.T)


@dataclass(frozen=True, eq=False)
class AtCuts:
    """The rows as two classes: each comes once above its lower cut, and once below its upper.

    A column for each gap follows the design's, so that they share the solver's coefficients.
    """

    source: Source

    @property
    def layout(self) -> Layout:
        return self._layout(self.source.layout)

    @staticmethod
    def _layout(whole: Layout) -> Layout:
        return replace(whole, names=whole.names + whole.classes[2:], classes=("below", "above"))

    @classmethod
    def stacked(cls, block: Sample) -> tuple[Sample, Ints]:
        """A block's new rows, and for each its position in the block and its cut."""
        sides = np.array([block.y < block.n_classes - 1, block.y > 0])
        above, rows = np.nonzero(sides)
        cuts, taken = block.y[rows] - above, block.take(rows)
        x = with_columns(taken.matrix, -1.0 * (cuts[:, None] == np.arange(1, block.n_classes - 1)))
        stack = replace(taken, layout=cls._layout(block.layout), matrix=x, y=above)
        return stack, np.array([rows, cuts])

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        return self.source.total(lambda block: statistic(AtCuts.stacked(block)[0]))


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood(Likelihood):
    @property
    def origin(self) -> Floats:
        return np.r_[np.zeros(self.basis.rank), 1 : len(self.totals.class_weights) - 1]

    def climb(self, start: Floats, axes: Floats | None = None) -> Descent:
        """A start whose cuts are out of order is first moved along the axes until they are not."""
        widths = np.diff(np.eye(len(start))[self.basis.rank :], axis=0, prepend=0)
        if not ((now := widths @ start) > 0).all():
            free = np.eye(len(start)) if axes is None else axes
            start = start + free @ np.linalg.lstsq(widths @ free, (now <= 0) * (0.1 - now))[0]
        return super().climb(start, axes)

    @property
    def scored_rows(self) -> tuple[Source, Basis]:
        basis, n_gaps = self.basis, len(self.totals.class_weights) - 2
        width = 1 + len(basis.centre)
        transform = np.zeros((width + n_gaps, basis.rank + n_gaps))
        transform[:width, : basis.rank] = (
            np.eye(width) if basis.transform is None else basis.transform
        )
        transform[width:, basis.rank :] = np.eye(n_gaps)
        centre, kept = (
            np.r_[basis.centre, np.zeros(n_gaps)],
            np.r_[basis.kept, width : width + n_gaps],
        )
        return AtCuts(self.source), Basis(True, centre, kept, transform, splits=basis.splits)


def ordinal_likelihood(source: Source, link: str, totals: Totals, basis: Basis) -> Likelihood:
    objective_on = partial(OrdinalDeviance, link=link, basis=basis)
    return OrdinalLikelihood(objective_on, source, totals, basis, CUMULATIVE_LINKS[link].concave)


class OrdinalEstimate(Estimate):
    """An equation for each cut, the linear predictor less that cut. They share their slopes."""

    @property
    def df_total(self) -> int:
        """As in MASS, weights count as repeated rows."""
        return round(self.totals.class_weights.sum())

    def to_working(self, moves: Floats) -> Floats:
        first, gaps = np.split(moves, [self.basis.rank])
        equations = np.repeat(first[None], len(gaps) + 1, axis=0)
        equations[1:, 0] -= gaps * self.basis.constant(np.ones(1))[0]
        return equations.reshape(-1, *moves.shape[1:])

    def to_original(self, moves: Floats) -> Floats:
        equations = super().to_original(moves).reshape(len(self.working), -1, moves.shape[1])
        return np.vstack([equations[0, 1:], -equations[:, 0]])

    @property
    def coefficients(self) -> Floats:
        """One row: the slopes, NaN where aliased, and then the cuts."""
        equations = super().coefficients
        return np.concatenate([equations[0, 1:], -equations[:, 0]])[None]


def fit_ordinal(source: Source, link: str, maxit: int, weigh: Weigh | None = None) -> Estimate:
    """Maximise the likelihood from the null model."""
    totals, few = totals_and_few_rows(source, Totals.of)
    cuts = CUMULATIVE_LINKS[link].quantile(totals.shares.cumsum()[:-1])
    null, null_deviance = np.r_[-cuts[0], cuts[1:] - cuts[0]], totals.constant_deviance
    if totals.has_offset:
        empty = Basis.centred(True, totals.extent.centre).bare()
        bare = ordinal_likelihood(source, link, totals, empty)
        # Where one tail is thin, a start must keep the farthest offset out of it.
        offsets, first_cut = source.total(Glimpse.of_offsets), np.eye(len(null))[0]
        starts = null - np.outer(np.r_[np.median(offsets.x), offsets.low, offsets.high], first_cut)
        nearest = min(starts, key=lambda point: bare.objective(point, False).deviance)
        best = bare.peaks(bare.climb(nearest))[0]
        null, null_deviance = best.coefficients, best.last.deviance

    def start(basis: Basis) -> Floats:
        return np.concatenate([basis.constant(null[:1]), null[1:]])

    def objective_in(rows: Source, basis: Basis) -> OrdinalDeviance:
        return OrdinalDeviance(rows, link, replace(basis, references=None))

    def at_null(basis: Basis) -> Derivatives:
        return objective_in(source, basis)(start(replace(basis, references=None)))

    if few is not None and weigh is None and maxit >= FULL_MAXIT and CUMULATIVE_LINKS[link].concave:
        large = LargeRegression(objective_in, source, few, totals, steep=True)
        if estimate := large.solve(start(large.basis), null_deviance):
            return OrdinalEstimate(**vars(estimate))
    basis, first = choose_basis(source, totals, at_null, weigh)
    basis = replace(basis, references=None)  # the classes have no slopes of their own
    likelihood = ordinal_likelihood(source, link, totals, basis)
    end = descend(likelihood.objective, start(basis), maxit, totals.precision, first)
    end = likelihood.peaks(end)[0] if end.converged else end
    found = OrdinalEstimate.of(end, basis, totals, null_deviance)
    is_exact = not isinstance(end.last, _MadePositive)
    return replace(found, last_step=end.last.pending_step() if is_exact else None)


def _n_lost_pulls(block: Sample, link: str, basis: Basis, point: Floats, step: Floats) -> int:
    etas = working_columns(basis, block.matrix).combined(np.array([point, step])[:, : basis.rank])
    sides = _Sides.of(block, CUMULATIVE_LINKS[link], etas[0], point[basis.rank :])
    present = np.array([block.y > 0, block.y < block.n_classes - 1])
    declines = sides.declines(_around(block, etas[1], step[basis.rank :]))
    return int(np.count_nonzero(present & ~(declines < 0.5)))


def step_proves_overlap(source: Source, estimate: Estimate, link: str) -> bool:
    """Whether the rows' pulls stay positive after a linearised Newton step, which balances them.

    By Stiemke's lemma the classes then overlap.
    """
    if (step := estimate.last_step) is None:
        return estimate.is_large
    basis, point = estimate.basis, estimate.solution
    return source.total(partial(_n_lost_pulls, link=link, basis=basis, point=point, step=step)) == 0
