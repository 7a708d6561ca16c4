"""The highest of a likelihood's peaks. Firth's and the cauchit likelihood can have several.

Peaks differ in how they treat a few rows whose linear predictors the other rows barely determine.
One peak holds such a row near the boundary, and another lets it go far to one side. So the search
moves each such row's predictor, in the way that costs the other rows least, looks for dips in the
deviance along that line, and climbs from each. To let several far rows go at once, it also climbs
from fits in which the far values are clipped.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np

from classipy.caching import cached_property
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.descent import (
    Derivatives,
    Descent,
    Objective,
    descend,
    inverse_root,
)
from classipy.models.regression.solvers.extent import FAR_REACH, Clipped, Glimpse
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.sample import Mapped, Sample, Source

MAX_STEPS = 200
MAX_ROUNDS = 20
MAX_LINES = 8
MAX_CANDIDATES = 64
LOOSE_VARIANCE = 0.5
"""Below this variance of a row's linear predictor, its weight is too steady to make a peak."""
HARMLESS_REACH = 30
HARMLESS_SPREAD = 3
N_SUBSETS = 400
MAX_CLIMBS = 12
MAX_DOUBLINGS = 50
HOPELESS = 100
"""A start this many times worse than the first peak is not worth a climb."""


@dataclass(frozen=True, eq=False)
class _LooseRows:
    """The least determined linear predictors, as `contrasts @ coefficients + offsets`."""

    variances: Floats
    contrasts: Floats
    offsets: Floats

    @classmethod
    def of(cls, block: Sample, basis: Basis, root: Floats) -> "_LooseRows":
        z = basis.columns(block.x)
        offsets = np.zeros(len(block)) if block.offset is None else block.offset
        parts = []
        each = basis.by_class(np.eye(len(root)), block.n_classes)
        for first, second in combinations(each, 2):
            white = ((second - first) @ root).T @ z
            variances = np.einsum("ji,ji->i", white, white)
            rows = np.flatnonzero(variances >= variances.mean()) if len(block) else np.arange(0)
            rows = rows[np.unique(-variances[rows], return_index=True)[1][:MAX_CANDIDATES]]
            parts.append(cls(variances[rows], z.T[rows] @ (second - first), offsets[rows]))
        return sum(parts[1:], parts[0])

    def __add__(self, other: "_LooseRows") -> "_LooseRows":
        variances = np.r_[self.variances, other.variances]
        kept = np.argsort(-variances, kind="stable")[:MAX_CANDIDATES]
        contrasts = np.vstack([self.contrasts, other.contrasts])
        offsets = np.r_[self.offsets, other.offsets]
        return _LooseRows(variances[kept], contrasts[kept], offsets[kept])


@dataclass(frozen=True, eq=False)
class _OnPlane(Derivatives):
    whole: Derivatives


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A deviance in working coefficients, and how to descend it."""

    objective_on: Callable[[Source], Objective]
    source: Source
    totals: Totals
    basis: Basis
    convex: bool
    """If so there is one peak, and the objective's information is its true curvature."""
    maxit: int = MAX_STEPS
    metric: Floats | None = None
    """If given, it measures the steps of a climb, which are kept short. See `with_short_steps`."""

    @cached_property
    def objective(self) -> Objective:
        return self.objective_on(self.source)

    @property
    def origin(self) -> Floats:
        """Coefficients under which no predictor has an effect."""
        return np.zeros(self.basis.rank * (len(self.totals.class_weights) - 1))

    @property
    def scored_rows(self) -> tuple[Source, Basis]:
        """Rows whose linear predictors are their working columns times the coefficients."""
        return self.source, self.basis

    def with_short_steps(self) -> Self:
        """For separated rows, whose information vanishes in some directions.

        A plain Newton step along those goes so far that rounding hides the other coefficients.
        """
        bare = Mapped(self.source, self.source.layout, partial(replace, offset=None))
        # Only far values are clipped, and not the zeros of a year outside its level.
        extent = self.totals.extent
        gaps = np.where(extent.reaches > FAR_REACH, extent.gaps, np.inf)
        near = Clipped(bare, replace(extent, gaps=gaps), HARMLESS_REACH)
        return replace(self, metric=self.objective_on(near)(self.origin).information)

    def climb(self, start: Floats, axes: Floats | None = None) -> Descent:
        """The peak above `start`, by moves along `axes` if they are given."""
        is_rough = self.convex or self.metric is not None
        negligible = (1e-7 if is_rough else 1e-10) * self.totals.precision.floor
        run = partial(self._descend, self.objective, exact=self.convex, negligible=negligible)
        end = run(start, axes)
        is_lost = end.stalled and np.isfinite(end.last.deviance) and self.totals.has_offset
        if is_lost and self.convex and self.metric is None:
            # Widely spread offsets leave nearly every row in a tail, where it has no information.
            free = np.eye(len(start)) if axes is None else axes
            nearer = self.with_short_steps().climb(end.coefficients, free)
            if nearer.last.deviance < end.last.deviance:
                end, steps = run(nearer.coefficients, axes), end.deviances + nearer.deviances[1:]
                return replace(end, deviances=steps + end.deviances[1:])
        return end

    def _descend(
        self,
        objective: Objective,
        start: Floats,
        axes: Floats | None,
        exact: bool,
        negligible: float,
    ) -> Descent:
        run = partial(descend, maxit=self.maxit, precision=self.totals.precision, exact=exact)
        if axes is None:
            return run(objective, start)
        if self.metric is not None:
            metric = axes.T @ self.metric @ axes
            root, unit = inverse_root(metric), np.sqrt(self.totals.class_weights.sum())

        def plane(u: Floats, /, information: bool = True) -> Derivatives:
            at = objective(point := start + axes @ u)
            gradient, curvature = at.gradient @ axes, axes.T @ at.information @ axes
            if self.metric is not None:
                # Levenberg's damping, by which a step at most doubles the coefficients' size.
                size = np.sqrt(point @ self.metric @ point) + unit
                curvature += metric * (np.linalg.norm(gradient @ root) / size)
            return _OnPlane(at.deviance, gradient, curvature, at)

        end = run(plane, np.zeros(axes.shape[1]), negligible=negligible)
        assert isinstance(end.last, _OnPlane)
        return replace(end, coefficients=start + axes @ end.coefficients, last=end.last.whole)

    def peaks(self, first: Descent, axes: Floats | None = None) -> list[Descent]:
        """The peaks that a search from `first` finds, from the highest down."""
        found = [first]
        searched: list[Descent] = []
        while not self.convex and len(searched) < MAX_ROUNDS:
            # The way to the highest peak can lead over a lower one.
            waiting = [peak for peak in found[:3] if peak not in searched]
            if not waiting:
                break
            searched.append(waiting[0])
            hopeless = HOPELESS * (abs(first.last.deviance) + self.totals.precision.floor + 10)
            for start in self._other_starts(waiting[0], axes, is_first=waiting[0] is first):
                if not self.objective(start, information=False).deviance < hopeless:
                    continue
                peak = self.climb(start, axes)
                margin = 1e-7 * (abs(peak.last.deviance) + self.totals.precision.floor)
                if all(abs(peak.last.deviance - old.last.deviance) > margin for old in found):
                    found.append(peak)
            found.sort(key=lambda peak: peak.last.deviance)
        return found

    def null_peak(self, level: Floats) -> Descent:
        """The highest peak with an intercept at most. `level` is the best without offsets."""
        if not self.basis.intercept:
            return self.climb(level[:0])
        if not self.totals.has_offset:
            return self.climb(level)
        # Offsets can move the best intercept too far for Newton's method to find.
        objective, offsets = self.objective, self.source.total(Glimpse.of_offsets)
        starts = [_near_minimum(objective, level)]
        if not self.convex and offsets.high[0] - offsets.low[0] > 1:
            # A peak lies where the intercept brings some row near the boundary.
            cancelling = -np.r_[offsets.x[:, 0], offsets.low, offsets.high].round()
            grid = np.unique(cancelling[:, None] + np.arange(-2, 2.5, 0.5))[:, None]
            values = self._deviances(grid)
            dips = _is_dip(values)
            starts += list(grid[dips][np.argsort(values[dips])[:MAX_CLIMBS]])
        return min(map(self.climb, starts), key=lambda peak: peak.last.deviance)

    def _deviances(self, points: Floats) -> Floats:
        return np.array([self.objective(point, information=False).deviance for point in points])

    def _other_starts(self, peak: Descent, axes: Floats | None, is_first: bool) -> Iterator[Floats]:
        here, information = peak.coefficients, peak.last.information
        axes = np.eye(len(here)) if axes is None else axes
        if axes.size == 0 or not np.isfinite(peak.last.deviance):
            return
        root = axes @ inverse_root(axes.T @ information @ axes)
        if is_first and self.totals.has_offset:
            yield from self._offset_starts(here, root)
        rows, basis = self.scored_rows
        loose = rows.total(partial(_LooseRows.of, basis=basis, root=root))
        reach = self.totals.reach
        if loose.variances.max(initial=0) < LOOSE_VARIANCE and reach < HARMLESS_REACH:
            return
        for limit in 3 * 10.0 ** np.arange(np.log10(reach / 6) if is_first else 0):
            tamed = replace(self, source=Clipped(self.source, self.totals.extent, limit), maxit=30)
            yield tamed.climb(here, axes).coefficients
        # In standard errors. At this peak a far row can make those `reach` times too small.
        lengths = 3.0 ** np.arange(np.log(30 * reach) / np.log(3))
        # The first line makes every coefficient steeper or flatter.
        steeper = root @ (here @ information @ root)
        yield from self._dips(peak, steeper, np.array([-0.9, -0.7, -0.4, 0.5, 1.5, 4, 10]))
        taken: list[Floats] = []
        for contrast, offset in zip(loose.contrasts, loose.offsets, strict=True):
            white = contrast @ root
            error = np.linalg.norm(white)
            if error == 0 or any(abs(white @ other) > 0.98 * error for other in taken):
                continue
            taken.append(white / error)
            to_boundary = -(contrast @ here + offset) / error
            moves = np.r_[lengths, -lengths, to_boundary, 2 * to_boundary]
            yield from self._dips(peak, root @ taken[-1], moves)
            if len(taken) == MAX_LINES:
                break

    def _offset_starts(self, here: Floats, root: Floats) -> Floats:
        """Widely spread offsets make a peak wherever a few rows' offsets are cancelled."""
        rows, basis = self.scored_rows
        offsets = rows.total(Glimpse.of_offsets).x[:, 0]
        if offsets.std() < HARMLESS_SPREAD:
            return np.empty((0, len(here)))
        z = basis.columns(rows.total(lambda block: Glimpse.of(block.matrix)).x).T
        eta, white = z @ here + offsets, z @ root
        # A fixed stream, so that a fit is the same on every run.
        subsets = np.random.default_rng(0).integers(len(z), size=(N_SUBSETS, root.shape[1]))
        points = np.array([here - root @ np.linalg.lstsq(white[s], eta[s])[0] for s in subsets])
        return points[np.argsort(self._deviances(points))[:MAX_CLIMBS]]

    def _dips(self, peak: Descent, line: Floats, moves: Floats) -> Floats:
        """The points along a line from a peak whose deviance is below both their neighbours'."""
        moves = np.unique(np.r_[0, moves])
        points = peak.coefficients + moves[:, None] * line
        return points[_is_dip(self._deviances(points)) & (moves != 0)]


def _near_minimum(objective: Objective, start: Floats) -> Floats:
    """A point within a half of where the slope in one coefficient changes sign.

    Far from there a deviance is straight or exponential, and a Newton step is huge or tiny.
    """

    def falls_towards(value: float) -> float:
        return float(np.sign(objective(np.array([value]), information=False).gradient[0]))

    near = float(start[0])
    sign = width = falls_towards(near)
    for _ in range(MAX_DOUBLINGS):
        if not sign or falls_towards(near + width) != sign:
            break
        near, width = near + width, 2 * width
    while abs(width) > 1:
        width /= 2
        if falls_towards(near + width) == sign:
            near += width
    return np.array([near + width / 2])


def _is_dip(values: Floats) -> Bools:
    padded = np.r_[np.inf, values, np.inf]
    return (values < padded[:-2]) & (values <= padded[2:])
