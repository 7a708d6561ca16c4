"""The objective's second derivatives, and four ways to solve with those of some coefficients.

Each way has `members`, the coefficients that it covers. Its `solve` multiplies vectors over the
members, one a row, by their inverse Hessian. Its `extend` adds members or raises LinAlgError.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import blas, lapack

from classipy.models.penalised.solvers.problem import Components, Problem
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks

# Added to the diagonal, so that collinear columns can be factored. The step then runs far along
# the flat direction, until a coefficient reaches zero and leaves.
_DAMPING = 1e-9
# float32 is accurate enough while every pivot keeps this share of its diagonal.
_FLOAT32_PIVOT = 1e-3
# Costs are rough counts of multiply-adds, with this allowance for the overhead of numpy's calls.
_OVERHEAD = 1e6
# A component is left out if its curvature is below this share of the ridge's.
_NEGLIGIBLE_CURVATURE = 0.01
_LOW_RANK_FROM_COST = 3e7
_LARGEST_JOINT_CELLS = 5000**2


@dataclass(eq=False)
class Hessian:
    """The second derivatives at one point. Blocks are computed in the precision of `xt`."""

    xt: Floats
    weights: Floats
    p: Floats
    ridge: Floats
    pinned: Bools
    """The first class of each column with no penalty. Adding a constant to such a column in every
    class changes nothing, so this coefficient's curvature is doubled to make the step unique."""

    def __post_init__(self) -> None:
        self.width = len(self.p)
        # The rounding in 1 - p would give a far row curvature, so the other classes are summed.
        rest = (1 - np.eye(self.width)) @ self.p if self.width > 1 else 1.0 - self.p + 1e-15
        self.variances = (self.p * rest + 1e-100) * self.weights

    def ridge_scale(self, ids: Ints) -> Floats:
        """The units in which the ridge is one. The intercept is given a tiny ridge for this."""
        return np.maximum(self.ridge[ids], 1e-8 * self.variances.sum()) ** -0.5

    def square(self, ids: Ints) -> Floats:
        """The loss's block for coefficients that are sorted by class."""
        columns, runs = ids, [(0, slice(len(ids)))]
        if self.width > 1:
            columns, classes = np.divmod(ids, self.width)
            cuts = pairwise([0, *accumulate(np.bincount(classes).tolist())])
            runs = [(k, slice(*ends)) for k, ends in enumerate(cuts) if ends[0] < ends[1]]

        def part(rows: slice) -> Floats:
            z = self.xt[columns, rows]
            if len(runs) == 1:
                z *= np.sqrt(self.variances[runs[0][0], rows], dtype=z.dtype)
                return z @ z.T
            shares = (self.p[:, rows] * np.sqrt(self.weights[rows])).astype(z.dtype)[classes]
            shares *= z
            block = -(shares @ shares.T)
            z *= np.sqrt(self.variances[:, rows], dtype=z.dtype)[classes]
            for _, run in runs:
                block[run, run] = z[run] @ z[run].T
            return block

        if len(self.weights) <= (fewest := max(1024, 2 * len(ids))):
            total = part(slice(None))
        else:
            parts = in_threads(part, row_blocks(len(self.weights), len(ids), fewest))
            total = sum(parts, next(parts))
        if len(runs) > 1:
            total.ravel()[:: len(ids) + 1] *= 1 + self.pinned[ids]
        return total

    def between(self, ids: Ints, new: Ints) -> Floats:
        """The loss's block with a row for each of `ids` and a column for the `new` ones."""
        columns, classes = np.divmod(ids, self.width)
        new_columns, new_classes = np.divmod(new, self.width)
        is_present = np.bincount(classes) > 0
        present, places = is_present.nonzero()[0], is_present.cumsum() - 1

        def part(rows: slice) -> Floats:
            # Each new column times its second derivatives with each class: classes by new by rows.
            z = self.xt[new_columns, rows]
            weighted = z * self.variances[new_classes, rows].astype(z.dtype)
            if len(present) > 1:
                z *= (self.p[new_classes, rows] * -self.weights[rows]).astype(z.dtype)
                own, weighted = weighted, self.p[present, None, rows].astype(z.dtype) * z
                weighted[places[new_classes], np.arange(len(new))] = own
            return self.xt[:, rows] @ weighted.reshape(-1, z.shape[1]).T

        parts = map(part, row_blocks(len(self.weights), len(present) * len(new), min_rows=2048))
        return sum(parts, next(parts)).reshape(-1, len(present), len(new))[columns, places[classes]]


@cache
def _routine(name: str, dtype: np.dtype[Any]) -> Any:
    find = lapack.get_lapack_funcs if name == "potrf" else blas.get_blas_funcs
    return find(name, dtype=dtype)


def cholesky(matrix: Floats, *, clean: bool = False) -> Floats:
    """Factor in place. Unless `clean`, only the result's lower triangle has a meaning."""
    lower, failed = _routine("potrf", matrix.dtype)(matrix.T, lower=1, clean=clean, overwrite_a=1)
    if failed:
        raise LinAlgError
    return lower


def _solve(lower: Floats, vectors: Floats) -> Floats:
    if len(vectors) == 1:  # trsm is slow for one vector
        trsv = _routine("trsv", lower.dtype)
        half = trsv(lower, vectors[0], lower=1)
        return trsv(lower, half, lower=1, trans=1, overwrite_x=1)[None]
    trsm = _routine("trsm", lower.dtype)
    half = trsm(1.0, lower, vectors, side=1, lower=1, trans_a=1)
    return trsm(1.0, lower, half, side=1, lower=1, overwrite_b=1)


def _by_class(ids: Ints, width: int) -> Ints:
    return ids if width == 1 else ids[(ids % width).argsort(kind="stable")]


class Cholesky:
    """The plain way: the Cholesky factor of the members' whole Hessian."""

    def __init__(self, hessian: Hessian, ids: Ints) -> None:
        self._hessian = hessian
        self.members = _by_class(ids, hessian.width)
        matrix = hessian.square(self.members)
        self._lower = self._penalise_and_factor(matrix, self.members, matrix.diagonal())

    def _penalise_and_factor(self, matrix: Floats, ids: Ints, diagonal: Floats) -> Floats:
        added = self._hessian.ridge[ids] + _DAMPING * diagonal
        least_pivots = _FLOAT32_PIVOT * (diagonal + added)
        matrix.ravel()[:: len(ids) + 1] += added
        lower = cholesky(matrix)
        if lower.dtype == np.float32 and np.count_nonzero(lower.diagonal() ** 2 < least_pivots):
            raise LinAlgError
        return lower

    def solve(self, vectors: Floats) -> Floats:
        return _solve(self._lower, vectors)

    def extend(self, ids: Ints) -> None:
        size, dtype, width = len(self.members), self._lower.dtype, self._hessian.width
        members = np.concatenate([self.members, ids])
        border = self._hessian.between(members, ids)
        if width > 1:
            # Without a ridge, a column that is a member in every class makes the matrix singular.
            complete = np.bincount(members // width)[ids // width] == width
            flat = np.flatnonzero(complete & (self._hessian.ridge[ids] == 0))
            border[size + flat, flat] *= 1 + 2 * _FLOAT32_PIVOT
        side = _routine("trsm", dtype)(1.0, self._lower, border[:size], lower=1)
        corner = border[size:] - side.T @ side
        corner = self._penalise_and_factor(corner, ids, border[size:].diagonal())
        lower = np.empty((len(members), len(members)), dtype, order="F")
        lower[:size, :size], lower[size:, :size], lower[size:, size:] = self._lower, side.T, corner
        self.members, self._lower = members, lower


class Woodbury:
    """For more members than rows, under a ridge: the Woodbury identity, in float64.

    It takes a system the size of the rows for each class, and one more that links the classes
    (Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.5).
    """

    def __init__(self, hessian: Hessian, ids: Ints) -> None:
        self.members, width = ids, hessian.width
        own = hessian.variances if width == 1 else (hessian.p + 1e-15) * hessian.weights
        self._roots = np.sqrt(own)
        self._scale = hessian.ridge_scale(ids)
        self._places = [np.flatnonzero(ids % width == k) for k in range(width)]
        self._z = [
            hessian.xt[ids[places] // width] * self._scale[places, None] * roots
            for places, roots in zip(self._places, self._roots, strict=True)
        ]
        identity = np.eye(len(hessian.weights))
        self._lowers = [cholesky(identity + z.T @ z) for z in self._z]
        if width > 1:
            link = np.zeros_like(identity)
            for roots, lower in zip(self._roots, self._lowers, strict=True):
                link += roots[:, None] * lapack.dpotri(lower, lower=1)[0].T * roots
            self._link = cholesky(link * (1 + 1e-13 * identity))

    def solve(self, vectors: Floats) -> Floats:
        scaled = vectors * self._scale
        parts = zip(self._lowers, self._places, self._z, strict=True)
        duals = np.array([_solve(lower, scaled.take(own, axis=1) @ z) for lower, own, z in parts])
        if len(duals) > 1:
            common = _solve(self._link, (duals * self._roots[:, None]).sum(axis=0))
            for dual, lower, roots in zip(duals, self._lowers, self._roots, strict=True):
                dual -= _solve(lower, common * roots)
        for own, z, dual in zip(self._places, self._z, duals, strict=True):
            scaled[:, own] -= dual @ z.T
        return scaled * self._scale

    def extend(self, ids: Ints) -> None:
        raise LinAlgError  # starting again costs little more


class LowRank:
    """An approximation for collinear columns under a ridge, which keeps their leading components.

    Outside the span of those, the ridge is nearly all of the curvature.
    """

    def __init__(self, hessian: Hessian, ids: Ints, components: Components) -> None:
        width = hessian.width
        self.members = ids = _by_class(ids, width)
        self._scale = hessian.ridge_scale(ids)
        cuts = np.cumsum(np.bincount(ids % width, minlength=width))[:-1]
        scaled = np.split(components.loadings[ids // width] * self._scale[:, None], cuts)
        self._bases, triangles = zip(*map(np.linalg.qr, scaled), strict=True)
        # Each class's scores stand in for its columns, under a ridge of one.
        scores = np.vstack([triangle @ components.scores for triangle in triangles])
        classes = np.arange(width).repeat([len(triangle) for triangle in triangles])
        unpinned = np.zeros(len(scores) * width, bool)
        small = Hessian(scores, hessian.weights, hessian.p, unpinned, unpinned)
        matrix = small.square(np.arange(len(scores)) * width + classes)
        self._lower = cholesky(matrix + np.eye(len(matrix)))
        self._cuts = cuts
        self._small_cuts = np.cumsum([len(triangle) for triangle in triangles])[:-1]

    def solve(self, vectors: Floats) -> Floats:
        scaled = vectors * self._scale
        parts = np.split(scaled, self._cuts, axis=1)
        inside = np.hstack([part @ basis for part, basis in zip(parts, self._bases, strict=True)])
        changes = np.split(_solve(self._lower, inside.copy()) - inside, self._small_cuts, axis=1)
        for part, basis, change in zip(parts, self._bases, changes, strict=True):
            part += change @ basis.T
        return scaled * self._scale

    def extend(self, ids: Ints) -> None:
        raise LinAlgError  # starting again costs little more


class ByClass:
    """An approximation for many classes, which leaves out the blocks between classes."""

    def __init__(self, hessian: Hessian, ids: Ints) -> None:
        self._hessian = hessian
        classes = ids % hessian.width
        self._parts = {k: Cholesky(hessian, ids[classes == k]) for k in np.unique(classes)}
        self._index_members()

    def _index_members(self) -> None:
        hessian, width = self._hessian, self._hessian.width
        self.members = np.concatenate([part.members for part in self._parts.values()])
        # The loss is flat when a column moves equally in every class, which the blocks of single
        # classes miss. So the mean of such a column is solved separately, from the ridge alone.
        places, ridge = np.full((len(hessian.xt), width), -1), hessian.ridge[::width]
        places.flat[self.members] = np.arange(len(self.members))
        complete = (places >= 0).all(axis=1) & ((ridge > 0) | hessian.pinned[::width])
        self._complete = places[complete].T
        self._inverse_ridge = 1 / np.where(ridge > 0, ridge, np.inf)[complete]

    def solve(self, vectors: Floats) -> Floats:
        out, start = vectors.copy(), 0
        means = vectors[:, self._complete].mean(axis=1, keepdims=True)
        out[:, self._complete] -= means
        for part in self._parts.values():
            own = slice(start, start + len(part.members))
            out[:, own], start = part.solve(out[:, own]), own.stop
        excess = out[:, self._complete].mean(axis=1, keepdims=True)
        out[:, self._complete] += means * self._inverse_ridge - excess
        return out

    def extend(self, ids: Ints) -> None:
        classes = ids % self._hessian.width
        for k in np.unique(classes):
            if k not in self._parts:
                raise LinAlgError
            self._parts[k].extend(ids[classes == k])
        self._index_members()


Decomposition = Cholesky | Woodbury | LowRank | ByClass
Way = Callable[[Hessian, Ints], Decomposition]


def cheapest(
    problem: Problem, n_active: int, steps_by_class: int, ridge: Floats
) -> tuple[Way, float]:
    """How to decompose the Hessian, and what that costs as a number of Newton steps.

    `steps_by_class` is the most steps that any lambda has so far taken with an approximation.
    `ridge` is each column's.
    """
    (n_columns, n_rows), width = problem.xt.shape, problem.likelihood.width
    has_ridge = problem.has_ridge

    def cholesky_cost(size: int) -> float:
        return _OVERHEAD + n_rows * size * (100 + size / 2) + size**3 / 4

    step = 2 * _OVERHEAD + n_rows * (n_columns * (8 + 2 * width) + 150 * width)
    step += 4 * n_active * min(n_active / width, 4 * n_rows)
    woodbury = n_rows * n_active * (100 + n_rows / 2)
    woodbury += width * (_OVERHEAD + n_rows**2 * (100 + n_rows * (0.25 if width == 1 else 1)))
    by_class = width * cholesky_cost(n_active // width)
    way: Way = Cholesky
    cost, cells = cholesky_cost(n_active), n_active**2
    if has_ridge and woodbury < cost:
        way, cost, cells = Woodbury, woodbury, 2 * width * n_rows**2
    costly = way is Woodbury and width > 2 and cost > _LOW_RANK_FROM_COST
    if costly and (least_ridge := ridge[1:].min(initial=1.0, where=problem.usable[1:])) > 0:
        components = problem.components_above(_NEGLIGIBLE_CURVATURE * least_ridge)
        rank = len(components.scores)
        low_rank = width * _OVERHEAD + 20 * n_active * rank**2 + cholesky_cost(width * rank)
        if 2 * low_rank < cost:
            return partial(LowRank, components=components), low_rank / step / 2
    # A ridge weakens the links between classes, so leaving them out costs fewer extra steps.
    affordable = max(10 if has_ridge else 200, 5 * (steps_by_class - 8)) * step
    if (cells > _LARGEST_JOINT_CELLS or cost > affordable) and cost > 3 * by_class:
        way, cost = ByClass, by_class
    return way, cost / step
