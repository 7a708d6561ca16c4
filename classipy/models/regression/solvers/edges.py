"""Climbing a likelihood whose linear predictors may be confined to a range.

The peak can lie on the edge of that range, where Newton's method would jam. A small share of a case
added to every row keeps the peak inside, as a logarithmic barrier does, and then shrinks away.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import default_rng

from classipy.models.regression.solvers.descent import Descent, Objective
from classipy.models.regression.solvers.extent import Glimpse
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample

BARRIERS = 10.0 ** -np.arange(2, 13, 2)
MOST_SEARCHED_CELLS = 10_000
"""Rows times coefficients. The search for other peaks is for samples that a few rows can sway."""
N_EXACT_FITS = 100
N_CLIMBS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class RangedLikelihood(Likelihood):
    edges: tuple[float, float]
    with_barrier: Callable[[float], Objective] | None
    """None if the deviance itself is infinite at the edges."""
    level: Floats
    """The best linear predictor for all rows to share."""
    own_predictors: Callable[[Sample], Floats]
    """The linear predictor that would fit each row by itself."""

    @property
    def origin(self) -> Floats:
        return self.basis.constant(self.level)

    def climb(self, start: Floats, axes: Floats | None = None) -> Descent:
        has_edges = np.isfinite(self.edges).any()
        if axes is not None and has_edges and np.isinf(self.objective(start, False).deviance):
            start = self._moved_inside(start, axes)
        if self.with_barrier is None:
            return self._descend(self.objective, start, axes, self.convex, 0)
        deviances: tuple[float, ...] = ()
        for barrier in BARRIERS:
            end = self._descend(self.with_barrier(barrier), start, axes, self.convex, 0)
            start, deviances = end.coefficients, deviances[:-1] + end.deviances
        last = replace(end.last, deviance=self.objective(start, False).deviance)
        return replace(end, last=last, deviances=deviances)

    def _moved_inside(self, start: Floats, axes: Floats) -> Floats:
        """The point along `axes` whose rows lie farthest within the edges, by a linear program."""
        from scipy.optimize import linprog

        assert isinstance(self.source, Sample)
        z, offset = self.basis.columns(self.source.x).T, self.source.offset
        unit = float(np.abs(self.level[0]))
        eta, moves = z @ start + (0 if offset is None else offset), z @ axes
        sizes = np.abs(moves).max(axis=0)
        rooms = np.r_[eta - self.edges[0], self.edges[1] - eta] / unit
        limits = np.c_[np.vstack([-moves, moves]) / sizes, np.ones(len(rooms))]
        costs, bounds = -np.eye(len(sizes) + 1)[-1], [(None, None)] * len(sizes) + [(None, 0.1)]
        best = linprog(costs, limits[rooms < np.inf], rooms[rooms < np.inf], bounds=bounds)
        return start + axes @ (best.x[:-1] * unit / sizes) if best.success else start

    def peaks(self, first: Descent, axes: Floats | None = None) -> list[Descent]:
        cells = self.totals.n_rows * self.basis.rank
        if self.convex or axes is not None or not 0 < cells <= MOST_SEARCHED_CELLS:
            return [first]
        starts = self._exact_fits()
        deviances = self._deviances(starts)
        best = np.argsort(deviances)[:N_CLIMBS]
        others = map(self.climb, starts[best[np.isfinite(deviances[best])]])
        found = [first, *(peak for peak in others if peak.converged)]
        return sorted(found, key=lambda peak: peak.last.deviance)

    def _exact_fits(self) -> Floats:
        """Coefficients that each pass through a few rows. Peaks differ in which rows they fit."""
        basis, own_predictors = self.basis, self.own_predictors

        def equations(block: Sample) -> list[Floats]:
            offset = 0 if block.offset is None else block.offset
            return [np.c_[own_predictors(block) - offset, basis.columns(block.x).T]]

        # Sorted rows and a fixed stream, so that neither row order nor chance plays a part.
        rows, rng = np.unique(np.vstack(self.source.total(equations)), axis=0), default_rng(0)
        chosen = np.unique(
            [np.sort(rng.permutation(len(rows))[: basis.rank]) for _ in range(N_EXACT_FITS)], axis=0
        )
        return (np.linalg.pinv(rows[chosen, 1:]) @ rows[chosen, :1])[..., 0]

    def null_peak(self, level: Floats) -> Descent:
        low, high = self.edges
        is_plain = self.convex and np.isinf(self.edges).all()
        if is_plain or not (self.basis.intercept and self.totals.has_offset):
            return super().null_peak(level)
        # Start with every row on one side of `level`, and so clear of an edge or a pole.
        offsets = self.source.total(Glimpse.of_offsets)
        if np.isinf(self.edges).any():
            climbs = self.climb(level - offsets.low), self.climb(level - offsets.high)
            return min(climbs, key=lambda peak: peak.last.deviance)
        return self.climb((low + high - offsets.low - offsets.high) / 2)
