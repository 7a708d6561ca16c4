"""Factored Hessians of the active coefficients, which grow as coefficients enter.

A coefficient's id is `column * width + class`. A factor's rows follow its `members`.
"""

import operator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, Protocol

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import blas, lapack

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.elastic_net.columns import Columns

# Keeps the factor defined when active columns are collinear. The step then runs far along the
# flat direction, until a coefficient reaches zero and leaves.
_DAMPING = 1e-9
# float32 serves while every pivot keeps this share of its diagonal.
_SINGLE_PIVOT = 1e-3
_ROUTINES: dict[str, tuple[Any, Any, Any]] = {
    "d": (lapack.dpotrf, blas.dtrsv, blas.dtrsm),
    "f": (lapack.spotrf, blas.strsv, blas.strsm),
}


@dataclass(eq=False)
class Hessian:
    """The objective's second derivatives at one point, from which blocks are computed."""

    columns: Columns
    sketch: Columns
    """The same columns, for blocks that are wanted only in float32."""
    weights: Floats
    p: Floats
    ridge: Floats
    pinned: Bools
    """By id, the first class of each column with no penalty. A constant added to such a column
    in every class changes nothing, and extra curvature here keeps steps off that direction."""

    def __post_init__(self) -> None:
        self.width = len(self.p)
        # The addition outweighs the rounding in 1 - p, which could make the matrix indefinite.
        self.variances = (self.p * (1.0 - self.p + 1e-15) + 1e-100) * self.weights

    def square(self, ids: Ints, dtype: type[np.floating[Any]]) -> Floats:
        """The loss's block for ids that are sorted by class."""
        columns, classes = np.divmod(ids, self.width)
        cuts = [0, *accumulate(np.bincount(classes).tolist())]
        runs = [(k, slice(*ends)) for k, ends in enumerate(pairwise(cuts)) if ends[0] < ends[1]]
        source = self.columns if dtype == np.float64 else self.sketch

        def part(rows: slice) -> Floats:
            z = source.take(columns, rows).astype(dtype, copy=False)
            roots = np.sqrt(self.variances[:, rows], dtype=dtype)
            if len(runs) == 1:
                z *= roots[runs[0][0]]
                return z @ z.T
            shares = (self.p[:, rows] * np.sqrt(self.weights[rows])).astype(dtype)
            block = np.empty((len(ids), len(ids)), dtype)
            for k, run in runs:
                own = z[run] * roots[k]
                block[run, run] = own @ own.T
                z[run] *= shares[k]
                between = -z[run] @ z[: run.start].T
                block[run, : run.start], block[: run.start, run] = between, between.T
            return block

        blocks = row_blocks(len(self.weights), len(ids), min_rows=max(1024, 2 * len(ids)))
        total = reduce(operator.iadd, in_threads(part, blocks))
        if len(runs) > 1:
            total.ravel()[:: len(ids) + 1] *= 1 + self.pinned[ids]
        return total

    def between(self, ids: Ints, new: Ints, dtype: Any) -> Floats:
        """The loss's block with a row for each of `ids` and a column for each of `new`."""
        columns, classes = np.divmod(ids, self.width)
        new_columns, new_classes = np.divmod(new, self.width)
        is_present = np.bincount(classes) > 0
        present, places = is_present.nonzero()[0], (is_present.cumsum() - 1)[classes]
        source = self.columns if dtype == np.float64 else self.sketch
        own = np.nonzero(present[:, None] == new_classes)

        def part(rows: slice) -> Floats:
            z = source.take(new_columns, rows)
            shares = (self.p[new_classes, rows] * -self.weights[rows] * z).astype(dtype)
            second = self.p[present, rows].astype(dtype)[:, None] * shares
            second[own] = self.variances[present[own[0]], rows] * z[own[1]]
            return source.correlate(second.reshape(-1, z.shape[1]), rows)

        n_columns, n_rows = self.columns.shape
        blocks = row_blocks(n_rows, max(n_columns, len(present) * len(new)), min_rows=2048)
        total = reduce(np.add, map(part, blocks))
        return total.reshape(n_columns, len(present), len(new))[columns, places]


class Factor(Protocol):
    members: Ints

    def solve(self, vectors: Floats) -> Floats:
        """The inverse Hessian times each row, a vector over the members."""

    def extend(self, ids: Ints) -> None:
        """Add members at the end, or raise LinAlgError."""


def _cholesky(matrix: Floats) -> Floats:
    lower, failed = _ROUTINES[matrix.dtype.char][0](matrix.T, lower=1, clean=0, overwrite_a=1)
    if failed:
        raise LinAlgError
    return lower


def inverse_root(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor, without the cost of numpy's wrappers."""
    lower, failed = lapack.dpotrf(matrix, lower=1)
    if failed:
        raise LinAlgError
    return lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]


def _solve(lower: Floats, vectors: Floats) -> Floats:
    _, trsv, trsm = _ROUTINES[lower.dtype.char]
    if len(vectors) == 1:  # trsm would first copy the factor
        half = trsv(lower, vectors[0], lower=1)
        return trsv(lower, half, lower=1, trans=1, overwrite_x=1)[None]
    half = trsm(1.0, lower, vectors, side=1, lower=1, trans_a=1)
    return trsm(1.0, lower, half, side=1, lower=1, overwrite_b=1)


class DenseFactor:
    """The Cholesky factor of the members' whole Hessian."""

    def __init__(self, hessian: Hessian, ids: Ints, single: bool) -> None:
        self._hessian = hessian
        self.members = ids
        if hessian.width > 1:
            self.members = ids[np.argsort(ids % hessian.width, kind="stable")]
        matrix = hessian.square(self.members, np.float32 if single else np.float64)
        self._lower = self._factor(matrix, self.members, matrix.diagonal())

    def _factor(self, matrix: Floats, ids: Ints, diagonal: Floats) -> Floats:
        added = self._hessian.ridge[ids] + _DAMPING * diagonal
        least = _SINGLE_PIVOT * (diagonal + added) if matrix.dtype == np.float32 else None
        matrix.ravel()[:: len(ids) + 1] += added
        lower = _cholesky(matrix)
        if least is not None and (lower.diagonal() ** 2 < least).any():
            raise LinAlgError
        return lower

    def solve(self, vectors: Floats) -> Floats:
        return _solve(self._lower, vectors)

    def extend(self, ids: Ints) -> None:
        size, dtype = len(self.members), self._lower.dtype
        members = np.concatenate([self.members, ids])
        border = self._hessian.between(members, ids, dtype).astype(dtype, copy=False)
        width = self._hessian.width
        if width > 1:
            # A column that is a member in every class is singular until one class is held.
            complete = np.bincount(members // width)[ids // width] == width
            flat = np.flatnonzero(complete & (self._hessian.ridge[ids] == 0))
            border[size + flat, flat] *= 1 + 2 * _SINGLE_PIVOT
        side = _ROUTINES[dtype.char][2](1.0, self._lower, border[:size], lower=1)
        corner = self._factor(border[size:] - side.T @ side, ids, border[size:].diagonal())
        lower = np.empty((len(members), len(members)), dtype, order="F")
        lower[:size, :size], lower[size:, :size], lower[size:, size:] = self._lower, side.T, corner
        self.members, self._lower = members, lower


class WideFactor:
    """The Hessian of many members that have a ridge, inverted by the Woodbury identity.

    That takes a system the size of the rows for each class, and one more for the ties between
    classes (Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.5).
    """

    def __init__(self, hessian: Hessian, ids: Ints, single: bool) -> None:
        self._hessian = hessian
        width, n_rows = hessian.p.shape
        own = hessian.variances if width == 1 else (hessian.p + 1e-15) * hessian.weights
        self._roots = np.sqrt(own)
        self._systems = [np.eye(n_rows) for _ in range(width)]
        self._z: list[Floats] = [np.empty((0, n_rows))] * width
        self._scale = np.empty(0)
        self.members = ids[:0]
        self.extend(ids)

    def extend(self, ids: Ints) -> None:
        hessian, width = self._hessian, self._hessian.width
        if 0 < len(self.members) < 3 * hessian.p.size:
            raise LinAlgError  # a new factor costs little more
        # The identity needs a ridge on every member, the intercept too.
        scale = np.maximum(hessian.ridge[ids], 1e-8 * hessian.variances.sum()) ** -0.5
        self._scale = np.concatenate([self._scale, scale])
        self.members = np.concatenate([self.members, ids])
        columns, classes = np.divmod(ids, width)
        for k in np.unique(classes):
            z = hessian.columns.take(columns[classes == k])
            z *= scale[classes == k, None]
            z *= self._roots[k]
            self._systems[k] += z.T @ z
            self._z[k] = np.concatenate([self._z[k], z]) if len(self._z[k]) else z
        classes = self.members % width
        self._places = [np.flatnonzero(classes == k) for k in range(width)]
        self._lowers = [_cholesky(system.copy()) for system in self._systems]
        if width > 1:
            ties = np.zeros_like(self._systems[0])
            for roots, lower in zip(self._roots, self._lowers, strict=True):
                ties += roots[:, None] * lapack.dpotri(lower, lower=1)[0].T * roots
            ties.ravel()[:: len(ties) + 1] *= 1 + 1e-13
            self._ties = _cholesky(ties)

    def solve(self, vectors: Floats) -> Floats:
        scaled = vectors * self._scale
        parts = zip(self._lowers, self._places, self._z, strict=True)
        duals = np.array([_solve(lower, scaled.take(own, axis=1) @ z) for lower, own, z in parts])
        if len(duals) > 1:
            common = _solve(self._ties, (duals * self._roots[:, None]).sum(axis=0))
            for dual, lower, roots in zip(duals, self._lowers, self._roots, strict=True):
                dual -= _solve(lower, common * roots)
        for own, z, dual in zip(self._places, self._z, duals, strict=True):
            scaled[:, own] -= dual @ z.T
        return scaled * self._scale


class ClassFactors:
    """A factor for each class, which leaves out how the classes bear on each other."""

    def __init__(self, hessian: Hessian, ids: Ints, single: bool) -> None:
        self._hessian, self._single = hessian, single
        self._parts: dict[int, tuple[Factor, Ints]] = {}
        self.members = ids[:0]
        self.extend(ids)

    def extend(self, ids: Ints) -> None:
        hessian = self._hessian
        for k in np.unique(ids % hessian.width):
            positions = np.flatnonzero(ids % hessian.width == k)
            own, positions = ids[positions], positions + len(self.members)
            if k in self._parts:
                factor, earlier = self._parts[k]
                factor.extend(own)
                self._parts[k] = factor, np.concatenate([earlier, positions])
            else:
                self._parts[k] = DenseFactor(hessian, own, self._single), positions
        self.members = np.concatenate([self.members, ids])

    def solve(self, vectors: Floats) -> Floats:
        out = np.empty_like(vectors)
        for factor, positions in self._parts.values():
            out[:, positions] = factor.solve(vectors[:, positions])
        return out
