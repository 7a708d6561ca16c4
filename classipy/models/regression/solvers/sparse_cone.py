"""What `Cone.exhausted` finds, for a design with a wide factor, in about the time of a fit.

The pairs of `cone.py` are the rows of a sparse matrix. A few Newton steps on a logistic loss of
their margins show which pairs have come to rest. If positive weights balance those, then by
Stiemke's lemma they overlap, and a separating direction must leave all their margins at zero. Such
directions are few: one for each pure level or cell, say. The search goes on among them, until one
gives a positive margin to every pair that any of them moves.

Cross-products keep only half the digits, so each finding is checked on the pairs themselves.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from classipy.caching import cached_property
from classipy.models.regression.solvers.cone import Coordinates
from classipy.models.regression.solvers.descent import Derivatives, Precision, descend
from classipy.models.regression.solvers.level_origins import as_sparse
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample

STILL, MOVED = 1e-11, 1e-6
"""Relative to the direction, a smaller margin is zero, and a larger one is not."""
LEAST_PIVOT = 1e-10
MAX_ROUNDS = 8
STEPS_PER_ROUND = 5
N_PROBES = 4


class TooCloseError(Exception):
    """Rounding could decide the matter, and only the general search has the digits for it."""


def _dense(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def _rows_times(matrix: Any, factors: Floats) -> Any:
    scaled = matrix.copy()
    scaled.data *= np.repeat(factors, np.diff(matrix.indptr))
    return scaled


def _unit_rows(matrix: Any, at: Coordinates) -> Any:
    """`Coordinates.rows` of a `CodedMatrix`, as a sparse array of rows by coordinates."""
    from scipy import sparse

    ones = sparse.csr_array(np.ones((len(matrix), 1)))
    x = as_sparse(matrix)[:, at.columns]
    x.data -= at.within[at.columns][x.indices]
    x = x - ones @ sparse.csr_array(at.centre[None, at.columns])
    x.data /= at.scale[at.columns][x.indices]
    z = sparse.hstack([ones] * at.intercept + [x], format="csr")
    return _rows_times(z, 1 / np.maximum(np.sqrt((z**2).sum(axis=1)), 1e-300))


@dataclass(frozen=True, eq=False)
class _Loss:
    """The logistic loss of some pairs' margins, along the directions in the columns of `space`."""

    pairs: Any
    space: Any

    @cached_property
    def _transposed(self) -> Any:
        return self.pairs.T.tocsr()

    def margins(self, point: Floats) -> Floats:
        return np.asarray(self.pairs @ (self.space @ point))

    def __call__(self, point: Floats, /, information: bool = True) -> Derivatives:
        margins = self.margins(point)
        pulls = special.expit(-margins)
        products = self._transposed @ _rows_times(self.pairs, pulls * (1 - pulls))
        loss = -2 * float(special.log_expit(margins).sum())
        gradient = (self._transposed @ pulls) @ self.space
        return Derivatives(loss, gradient, _dense(self.space.T @ (products @ self.space)))

    def is_balanced(self, point: Floats, idle: Any) -> bool:
        """Whether the pulls stay positive after a linearised Newton step, which balances them.

        The orthonormal directions `idle` are all those that move none of these pairs.
        """
        at, within = self(point), _dense(self.space.T @ idle)
        root, failed = linalg.lapack.dpotrf(at.information + within @ within.T)
        if failed or root.diagonal().min() ** 2 < LEAST_PIVOT / 100:
            return False
        return bool(self.margins(linalg.cho_solve((root, False), at.gradient)).max() < 0.5)


@dataclass(frozen=True, eq=False)
class _Idle:
    """The directions that move none of some pairs."""

    space: Any
    """Orthonormal columns."""
    probes: Floats
    """A few of them at random, to full precision."""

    @classmethod
    def of(cls, pairs: Any) -> "_Idle":
        from scipy import sparse

        # A fixed stream, so that a fit is the same on every run.
        mixes = np.random.default_rng(0).normal(size=(pairs.shape[1], N_PROBES))
        if not pairs.nnz:
            return cls(sparse.eye_array(len(mixes), format="csr"), mixes)
        root, order, rank, _ = linalg.lapack.dpstrf(_dense(pairs.T @ pairs), LEAST_PIVOT)
        held, free = np.split(order - 1, [rank])
        root, rest = np.hsplit(root[:rank], [rank])
        space = np.zeros((len(order), len(free)))
        space[free, np.arange(len(free))] = 1
        space[held] = -linalg.solve_triangular(root, rest, check_finite=False)
        space = np.linalg.qr(space)[0]
        probes = space @ mixes[free]
        errors = (pairs.T @ (pairs @ probes))[held]
        probes[held] -= linalg.cho_solve((root, False), errors, check_finite=False)
        return cls(space, probes)

    def moves(self, vectors: Any) -> Bools:
        """Which rows have a product with some of these directions."""
        products, sizes = np.abs(vectors @ self.probes).max(axis=1), abs(vectors).sum(axis=1)
        if ((products > STILL * sizes) != (moved := products > MOVED * sizes)).any():
            raise TooCloseError
        return np.asarray(moved)


def _more_open(pairs: Any, is_open: Bools, space: Any) -> tuple[Bools, _Idle] | None:
    """More pairs that overlap, or None if a direction in `space` decides all the others."""
    if len(rows := np.flatnonzero(~is_open)) == 0:
        return None
    loss, point = _Loss(pairs[rows], space), np.zeros(space.shape[1])
    at, sizes = loss(point), abs(loss.pairs).sum(axis=1)
    for _ in range(MAX_ROUNDS):
        descent = descend(loss, point, STEPS_PER_ROUND, Precision(0.1, 1), at)
        point, at = descent.coefficients, descent.last
        if (loss.margins(point) > MOVED * sizes * np.abs(space @ point).max()).all():
            return None
        if (resting := np.abs(loss.margins(at.newton_step())) < 0.1).any():
            more = is_open.copy()
            more[rows[resting]] = True
            idle = _Idle.of(pairs[more])
            if _Loss(loss.pairs[resting], space).is_balanced(point, idle.space):
                return more, idle
    raise TooCloseError


def _unmoved(pairs: Any, is_open: Bools, idle: _Idle) -> Bools:
    """The open pairs, with all others that they hold still."""
    if ((moved := idle.moves(pairs)) & is_open).any():
        raise TooCloseError
    return ~moved


@dataclass(frozen=True, eq=False)
class SparseCone:
    """What is left when every pair that can be decided has been."""

    pairs: Any
    """Pairs by flattened coefficients, each of whose columns was divided by its length."""
    lengths: Floats
    is_open: Bools
    idle: _Idle
    n_classes: int
    places: Ints
    """For each pair: its row, its own class and the other class."""

    @classmethod
    def of(cls, sample: Sample, at: Coordinates) -> "SparseCone":
        from scipy import sparse

        if at.noise > MOVED / 100:
            raise TooCloseError
        z, n_classes = _unit_rows(sample.matrix, at), sample.n_classes
        own, rows = np.nonzero(sample.observed)
        other, each = np.nonzero(own != np.arange(n_classes)[:, None])
        own, rows = own[each], rows[each]
        picks = sparse.eye_array(len(sample), format="csr")[rows]
        signs = [1.0 * (own == k) - (other == k) for k in range(1, n_classes)]
        pairs = sparse.hstack([_rows_times(picks, sign) @ z for sign in signs], format="csr")
        lengths = np.maximum(np.sqrt((pairs**2).sum(axis=0)), 1e-100)
        pairs.data /= lengths[pairs.indices]
        is_open, idle = np.zeros(len(rows), dtype=bool), _Idle.of(pairs[:0])
        while found := _more_open(pairs, is_open, idle.space):
            is_open, idle = _unmoved(pairs, *found), found[1]
        return cls(pairs, lengths, is_open, idle, n_classes, np.array([rows, own, other]))

    @property
    def found(self) -> bool:
        return not self.is_open.all()

    @property
    def open_rows(self) -> Bools:
        return np.bincount(self.places[0], self.is_open) > 0

    @property
    def counts(self) -> Ints:
        """Of the open pairs, by the row's class and the other class."""
        (_, own, other), size = self.places[:, self.is_open], self.n_classes
        return np.bincount(own * size + other, minlength=size**2).reshape(size, size)

    @property
    def n_rows_decided(self) -> int:
        return int(np.count_nonzero(~self.open_rows))

    def undetermined(self, contrasts: Floats) -> Bools:
        """Which contrasts can change while the margins of all open pairs stay as they are."""
        return self.idle.moves(contrasts / self.lengths)

    def suffices(self, coordinates: Bools) -> bool:
        """Whether some of the coordinates decide as many pairs as all do."""
        pairs = self.pairs[:, np.tile(coordinates, self.n_classes - 1)]
        idle = _Idle.of(pairs[self.is_open])
        if (_unmoved(pairs, self.is_open, idle) != self.is_open).any():
            return False
        return _more_open(pairs, self.is_open, idle.space) is None
