"""The cone of coefficients that misclassify no row, searched through totals over row blocks.

Each row and each class that it is not in make a pair, whose margin is the row's score for its own
class less that for the other. A separating direction gives no pair a negative margin and some a
positive one. By Farkas' lemma, projecting the sum of the pairs onto the cone gives such a
direction, or zero if there is none. The projection is a non-negative least-squares problem, solved
on a few pairs; each pass over the rows adds the pairs that its answer violates most.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from classipy.caching import cached_property
from classipy.models.regression.solvers.level_origins import LevelOrigins
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.roots import Triangles, qr_root
from classipy.numerics.sample import AddsByField, Sample, Source

TIE = 1e-10
"""Classes that overlap by less than this share of the predictors' spread only touch."""
ROUNDING = 2e-15
FEWEST_CUTS = 400


@dataclass(frozen=True, eq=False)
class Proof:
    """How far the classes are separated."""

    overlapping: Bools
    """Classes by classes: whether some row of one cannot be told from the other."""
    n_rows: int
    """The number of rows whose class is predicted without error."""
    infinite: Bools
    """The flattened coefficients that have no finite estimate."""
    groups: tuple[int, ...]
    """Groups of columns that are enough to separate as much as all do."""


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Rows of unit length, from columns scaled by medians so that no outlier squashes the rest."""

    intercept: bool
    columns: Ints
    centre: Floats
    scale: Floats
    """Like `centre`, for every column of the design."""
    within: Floats
    """Likewise: what is subtracted only from the values that are not zero."""
    origins: LevelOrigins

    @classmethod
    def of(
        cls, source: Source, intercept: bool, columns: Ints, centre: Floats, scale: Floats
    ) -> "Coordinates":
        found = LevelOrigins.of(source, intercept, columns)
        centre, scale, within = centre.copy(), scale.copy(), np.zeros(len(centre))
        far = found.columns
        centre[far], scale[far], within[far] = 0, found.ranges, found.origins
        return cls(intercept, columns, centre, scale, within, found)

    @property
    def width(self) -> int:
        return self.intercept + len(self.columns)

    @property
    def noise(self) -> float:
        """How far the rounding of the data's own values can move a unit row."""
        offsets = (self.centre + self.within)[self.columns] / self.scale[self.columns]
        return ROUNDING * (1 + float(np.linalg.norm(offsets)))

    def rows(self, x: Floats) -> Floats:
        """One block, as columns by rows."""
        z = np.ones((self.width, len(x)))
        slopes, within = z[int(self.intercept) :], self.within[self.columns, None]
        np.subtract(x.T[self.columns], self.centre[self.columns, None], out=slopes)
        if within.any():
            slopes -= within * (slopes != 0)
        slopes /= self.scale[self.columns, None]
        z /= np.maximum(np.sqrt(np.einsum("ji,ji->i", z, z)), 1e-300)
        return z

    def contrasts(self) -> Floats:
        """For each coefficient of an equation, the vector that reads it off a direction.

        A slope comes out times its column's scale.
        """
        first, far, scale = int(self.intercept), self.origins.columns, self.scale
        contrasts = np.eye(self.width)
        contrasts[:first, first:] = -self.centre[self.columns] / scale[self.columns]
        shifts = self.origins.levels * np.r_[1, scale][:, None] * (self.within / scale)[far]
        places = first + np.searchsorted(self.columns, far)
        contrasts[:, places] -= shifts[np.r_[0, 1 + self.columns][1 - first :]]
        return contrasts

    def self_contained(self, chosen: Bools) -> Bools:
        """Some coordinates, less each that was centred by a column which is not among them."""
        first, chosen = int(self.intercept), chosen.copy()
        lacking = self.origins.levels[1 + self.columns[~chosen[first:]]].any(axis=0)
        chosen[first + np.searchsorted(self.columns, self.origins.columns[lacking])] = False
        return chosen


@dataclass(frozen=True, eq=False)
class Direction:
    scores: Floats
    """Classes by coordinates, with zeros for the first class."""
    clear: float
    """The least margin that is beyond doubt positive."""

    def margins(self, z: Floats, y: Ints) -> Floats:
        scores = self.scores @ z
        return scores[y, np.arange(len(y))] - scores


@dataclass(frozen=True, eq=False)
class Census(AddsByField):
    """The pairs that no direction has yet given a positive margin."""

    counts: Ints
    """By the row's class and the other class."""
    n_rows_decided: int
    sums: Floats
    """Classes by coordinates."""
    triangles: Triangles
    """A root of the rows' cross-product, for each two classes."""


@dataclass(frozen=True, eq=False)
class _Cuts:
    """The pairs with the least margins, without repeats, and the greatest margin of all."""

    margins: Floats
    pairs: Floats
    greatest: float
    most: int

    def __add__(self, other: "_Cuts") -> "_Cuts":
        margins = np.concatenate([self.margins, other.margins])
        kept = _least_distinct(margins, self.most)
        pairs = np.vstack([self.pairs, other.pairs])[kept]
        return _Cuts(margins[kept], pairs, max(self.greatest, other.greatest), self.most)


def _least_distinct(values: Floats, most: int) -> Ints:
    return np.unique(values, return_index=True)[1][:most]


def _pairs(z: Floats, own: Ints | int, other: Ints | int, n_classes: int) -> Floats:
    """Rows (given as rows by coordinates) as vectors whose product with a direction is a margin."""
    pairs, every = np.zeros((len(z), n_classes, z.shape[1])), np.arange(len(z))
    pairs[every, own], pairs[every, other] = z, -z
    return pairs[:, 1:].reshape(len(z), (n_classes - 1) * z.shape[1])


def outcomes(block: Sample) -> tuple[Floats, Ints]:
    """A block's rows and classes. A grouped row comes once for each class that it has."""
    if not block.is_grouped:
        return block.x, block.y
    classes, rows = np.nonzero(block.observed)
    return block.x[rows], classes


def open_pairs(
    block: Sample, coordinates: Coordinates, found: tuple[Direction, ...]
) -> tuple[Floats, Ints, Bools]:
    x, y = outcomes(block)
    z = coordinates.rows(x)
    is_open = y != np.arange(block.n_classes)[:, None]
    for direction in found:
        is_open &= direction.margins(z, y) <= direction.clear
    return z, y, is_open


def _block_census(block: Sample, coordinates: Coordinates, found: tuple[Direction, ...]) -> Census:
    z, y, is_open = open_pairs(block, coordinates, found)
    member = y == np.arange(block.n_classes)[:, None]
    n_open = is_open.sum(axis=0)
    between = (
        z[:, member[j] & is_open[k] | member[k] & is_open[j]].T
        for j, k in combinations(range(block.n_classes), 2)
    )
    counts = np.dot(member.astype(float), is_open.T).astype(np.int64)
    sums = np.dot(member * n_open - is_open, z.T)
    return Census(counts, int((n_open == 0).sum()), sums, Triangles.of(*between))


def _block_cuts(
    block: Sample, coordinates: Coordinates, found: tuple[Direction, ...], trial: Direction
) -> _Cuts:
    z, y, is_open = open_pairs(block, coordinates, found)
    most = max(FEWEST_CUTS, 2 * trial.scores.size)
    places = np.flatnonzero(is_open)
    margins = trial.margins(z, y).ravel()[places]
    kept = _least_distinct(margins, most)
    other, row = np.divmod(places[kept], max(len(y), 1))
    pairs = _pairs(z.T[row], y[row], other, block.n_classes)
    return _Cuts(margins[kept], pairs, margins.max(initial=-np.inf), most)


def _non_negative_fit(system: Floats, target: Floats) -> Floats:
    from scipy.optimize import lsq_linear, nnls

    multipliers = nnls(system, target, maxiter=100 * sum(system.shape))[0]
    fitted, size = system @ multipliers, np.linalg.norm(target)
    rest = target - fitted
    could_gain = rest @ system > 1e-9 * size * np.linalg.norm(system, axis=0)
    if abs(fitted @ rest) <= 1e-4 * size**2 and not could_gain.any():
        return np.asarray(multipliers)
    # Opposite or dependent pairs, as of a row with both outcomes, can lead nnls astray.
    other = lsq_linear(system, target, (0, np.inf), "bvls", tol=1e-15)
    return np.asarray(other.x if 2 * other.cost < rest @ rest else multipliers)


def _orthogonal_part(vector: Floats, rows: Floats, negligible: float) -> Floats:
    """Take the rows' span out of a vector, with none of the rounding that multipliers carry."""
    _, spreads, axes = np.linalg.svd(rows, full_matrices=False)
    axes = axes[spreads > negligible / 2]
    for _ in range(2):
        vector = vector - axes @ vector @ axes
    return vector


@dataclass(frozen=True, eq=False)
class Cone:
    """The directions that violate none of the pairs which those `found` leave undecided."""

    source: Source
    coordinates: Coordinates
    found: tuple[Direction, ...] = ()

    @cached_property
    def census(self) -> Census:
        work = partial(_block_census, coordinates=self.coordinates, found=self.found)
        return self.source.total(work)

    @property
    def counts(self) -> Ints:
        return self.census.counts

    @property
    def n_rows_decided(self) -> int:
        return self.census.n_rows_decided

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        """The open pairs' spreads relative to the largest, and their axes, as rows."""
        n_classes = len(self.source.layout.classes)
        size = (n_classes - 1) * self.coordinates.width
        stack: Floats = np.zeros((size, size))
        roots = self.census.triangles.roots
        for (j, k), root in zip(combinations(range(n_classes), 2), roots, strict=True):
            stack = np.vstack([stack, _pairs(root, j, k, n_classes)])
            stack = qr_root(stack) if len(stack) > 6 * size else stack
        _, spreads, axes = np.linalg.svd(stack, full_matrices=False)
        kept = spreads > max(TIE, 10 * self.coordinates.noise) * spreads.max(initial=0)
        return spreads[kept] / spreads.max(initial=0), axes[kept]

    @property
    def rank(self) -> int:
        """The number of independent directions that move some open pair's margin."""
        return len(self._axes[0])

    def undetermined(self, contrasts: Floats) -> Bools:
        """Which contrasts can change while the margins of all open pairs stay as they are."""
        spreads, axes = self._axes
        rest = np.linalg.norm(contrasts - contrasts @ axes.T @ axes, axis=1)
        for direction in self.found:
            flat = direction.scores[1:].ravel()
            rest = np.maximum(rest, np.abs(contrasts @ flat) / np.linalg.norm(flat) / 100)
        # Rounding tilts the free directions towards each axis, the more the less its spread.
        tilts = np.linalg.norm(contrasts @ axes.T / spreads, axis=1)
        return rest > np.maximum(100 * TIE, 10 * self.coordinates.noise * np.maximum(tilts, 1))

    def project(self, target: Floats) -> Direction | None:
        """A separating direction along which `target` grows, checked on every row; or None."""
        spreads, axes = self._axes
        if len(spreads) == 0:
            return None
        whitening, noise = axes.T / spreads, self.coordinates.noise
        tie = max(TIE, noise)
        # A small charge on the multipliers keeps huge ones from turning rounding into overlap.
        charge = max(tie, noise / spreads[-1])
        aim: Floats = target @ whitening
        white, held = aim, np.zeros(0, dtype=bool)
        pairs, doubt = np.empty((0, len(aim))), ROUNDING * np.linalg.norm(aim) / spreads[-1]
        while True:
            flat = whitening @ white
            slack = float(tie * np.linalg.norm(flat) + doubt)
            violated = pairs @ white < -slack / 2
            if np.linalg.norm(white) <= 1e-9 * np.linalg.norm(aim) or (violated & held).any():
                return None
            if violated.any():  # as a far row can be, whose multiplier the charge rules out
                held |= violated
                white = _orthogonal_part(aim, pairs[held], charge)
                continue
            width = self.coordinates.width
            trial = Direction(np.r_[np.zeros(width), flat].reshape(-1, width), 10 * slack)
            work = partial(_block_cuts, coordinates=self.coordinates, found=self.found, trial=trial)
            cuts = self.source.total(work)
            if cuts.margins[0] >= -slack:
                return trial if cuts.greatest > trial.clear else None
            pairs = np.vstack([pairs, cuts.pairs @ whitening])
            system = np.vstack([pairs.T, np.full(len(pairs), charge)])
            multipliers = _non_negative_fit(system, np.r_[-aim, 0])
            # A pair that the solver has let go can keep a multiplier of mere rounding.
            held = multipliers > 1e-12 * multipliers.max()
            white = _orthogonal_part(aim, pairs[held], charge)

    def direction(self) -> Direction | None:
        """A direction that decides some of the open pairs, if there is one."""
        return self.project(self.census.sums[1:].ravel()) if self.census.counts.any() else None

    def exhausted(self) -> "Cone":
        """What is left when every pair that can be decided has been."""
        cone = self
        while (direction := cone.direction()) is not None:
            cone = replace(cone, found=(*cone.found, direction))
        return cone

    def suffices(self, coordinates: Bools) -> bool:
        """Whether some of the coordinates, with any intercept, decide as many pairs as all do."""
        at = self.coordinates
        fewer = replace(at, columns=at.columns[coordinates[int(at.intercept) :]])
        return bool(Cone(self.source, fewer).exhausted().counts.sum() == self.counts.sum())
