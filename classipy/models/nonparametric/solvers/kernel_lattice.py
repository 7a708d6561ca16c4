"""Sums of unit Gaussian kernels in two or three dimensions, in time linear in the rows.

A kernel between a and b is the integral over g of exp(-|a - g|^2) exp(-|g - b|^2). On a lattice
the trapezoid rule gives that to a *relative* error of 1e-9, wherever a and b lie, which binning
does not. So the points are spread over the nodes once, and each query gathers from those near it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads

SPACING = 0.46
# In nodes: the rows in a patch share one window, which reaches this much further on each side.
PATCH, REACH = 16, 13
WINDOW = PATCH + 2 * REACH
# What each point can add to a sum from beyond the windows, and the distance at which it does.
MISSED = np.exp(-((REACH * SPACING) ** 2))
OUT_OF_SIGHT = np.sqrt(-2 * np.log(MISSED))
# By dimension: how far the lattice may extend from the origin, and how many points repay it.
HALF_WIDTH = {2: 256, 3: 40}
FEWEST_POINTS = {2: 500, 3: 3000}
TILE_CELLS = 2**16

Patch = tuple[Ints, tuple[slice, ...]]


@dataclass(frozen=True, eq=False)
class Lattice:
    corner: Floats
    masses: Floats
    count: int

    @classmethod
    def of(cls, points: Floats) -> Self:
        """Spread points (columns by rows, about the origin), but for any that lie far out."""
        limit = HALF_WIDTH[len(points)]
        low, high = np.clip([points.min(axis=1) - 3, points.max(axis=1) + 3], -limit, limit)
        shape = ((high - low) // (PATCH * SPACING)).astype(int) * PATCH + WINDOW
        lattice = cls(low, np.zeros(shape), points.shape[1])

        def spread(patch: Patch) -> Floats:
            *others, last = lattice._factors(points, patch)
            across = others[0] if len(others) == 1 else others[0][:, None] * others[1]
            return np.dot(across.reshape(-1, last.shape[1]), last.T)

        patches = lattice._patches(points, limit)
        for (_, window), masses in zip(patches, in_threads(spread, patches), strict=True):
            lattice.masses[window] += masses.reshape(lattice.masses[window].shape)
        return lattice

    def _patches(self, z: Floats, limit: float) -> list[Patch]:
        """The rows on the lattice and within `limit` of the origin, in groups with a window."""
        shape = (np.array(self.masses.shape) - 2 * REACH) // PATCH
        places = (z - self.corner[:, None]) / (PATCH * SPACING)
        inside = (places >= 0) & (places < shape[:, None]) & (np.abs(z) <= limit)
        rows = np.flatnonzero(inside.all(axis=0))
        if len(rows) == 0:
            return []
        places = places.take(rows, axis=1).astype(np.intp)
        keys = np.ravel_multi_index(tuple(places), tuple(shape)).astype(np.uint16)
        order = np.argsort(keys, kind="stable")
        most = max(TILE_CELLS // WINDOW ** (len(z) - 1), 128)
        patches: list[Patch] = []
        for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            window = tuple(slice(i, i + WINDOW) for i in (places[:, group[0]] * PATCH).tolist())
            patches += [(rows[group[i : i + most]], window) for i in range(0, len(group), most)]
        return patches

    def _factors(self, z: Floats, patch: Patch) -> Floats:
        """Along each axis, a window's nodes by its rows."""
        rows, window = patch
        first = self.corner + SPACING * np.array([each.start - REACH for each in window])
        gaps = (z.take(rows, axis=1) - first[:, None])[:, None, :]
        gaps = gaps - SPACING * np.arange(WINDOW)[:, None]
        gaps *= gaps
        np.minimum(gaps, 50, out=gaps)  # products of smaller factors would underflow, slowly
        return np.exp(np.negative(gaps, out=gaps), out=gaps)

    def log_sums(self, queries: Floats) -> Floats:
        """For queries (columns by rows); NaN where one is too far from the points to be sure."""

        def gather(patch: Patch) -> Floats:
            *others, last = self._factors(queries, patch)
            sums = np.dot(self.masses[patch[1]].reshape(-1, WINDOW), last)
            for factor in reversed(others):
                sums = np.einsum("ijk,jk->ik", sums.reshape(-1, *factor.shape), factor)
            return sums[0]

        sums = np.zeros(queries.shape[1])
        patches = self._patches(queries, HALF_WIDTH[len(queries)] - OUT_OF_SIGHT)
        for (rows, _), part in zip(patches, in_threads(gather, patches), strict=True):
            sums[rows] = part
        sums *= (SPACING * np.sqrt(2 / np.pi)) ** len(queries)
        return np.log(np.where(sums > 1e8 * MISSED * self.count, sums, np.nan))
