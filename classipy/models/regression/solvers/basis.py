"""The well-conditioned coordinates in which regressions are solved, and the way back."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from classipy.caching import cached_property
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.roots import Triangles, independent_columns, invert_root
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import Affine
from classipy.numerics.split_product import split_product

DRAWN_IN = 1e3
"""The most typical gaps that a row counts for, in the search for aliased columns."""


Weigh = Callable[[Sample], Floats]
"""Gives a block's rows their weights."""


def rounding_left(spread: Floats, size: Floats) -> Floats:
    """What is left of an aliased column: the rounding of its values, offset included."""
    return 1e-10 * spread + 1e-14 * size


def _cancellation(root: Floats, transform: Floats) -> float:
    """The most times that a transformed column is smaller than the terms that add up to it."""
    terms = np.linalg.norm(root, axis=0) @ np.abs(transform)
    return float((terms / np.linalg.norm(root @ transform, axis=0)).max(initial=1))


@dataclass(frozen=True, eq=False)
class _Ranges:
    """How far each class reaches below and above zero: classes by sides by columns."""

    ends: Floats

    def __add__(self, other: "_Ranges") -> "_Ranges":
        return _Ranges(np.maximum(self.ends, other.ends))


@dataclass(frozen=True, eq=False)
class Basis:
    """Working columns `[1, x - centre] @ transform`; with no intercept, `x @ transform`."""

    intercept: bool
    centre: Floats
    kept: Ints
    """The coefficients that are not aliased, counting the intercept as the first."""
    transform: Floats | None = None
    references: Ints | None = None
    """The class whose coefficient the solver holds at zero in each column, if not the first."""
    in_place: bool = False
    """Whether products are taken with the design as it stands, and centred afterwards."""
    splits: bool = False
    """Whether the transform is applied by `split_product`, at several times the cost."""

    @classmethod
    def centred(cls, intercept: bool, centre: Floats, *, in_place: bool = False) -> "Basis":
        return cls(intercept, centre, np.arange(intercept + len(centre)), in_place=in_place)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def slopes(self) -> Ints:
        """The design's columns that are not aliased."""
        return self.kept[int(self.intercept) :] - self.intercept

    @cached_property
    def only_selects(self) -> bool:
        """Whether the transform does nothing but leave the aliased columns out."""
        if self.transform is None or np.count_nonzero(self.transform) != self.rank:
            return False
        return bool((self.transform[self.kept, np.arange(self.rank)] == 1).all())

    @cached_property
    def for_new_rows(self) -> "Basis":
        """Only a descent needs `splits`. A saved fit lacks it, and must predict the same bits."""
        return replace(self, splits=False)

    def columns(self, x: Floats, room: Floats | None = None) -> Floats:
        """A fresh copy of one block in working coordinates, as columns by rows."""
        z = np.empty((self.intercept + x.shape[1], len(x))) if room is None else room
        z[: int(self.intercept)] = 1
        np.subtract(x.T, self.centre[:, None], out=z[int(self.intercept) :])
        if self.transform is None:
            return z
        if self.only_selects:
            return z[self.kept]
        return split_product(self.transform, z) if self.splits else self.transform.T @ z

    def free(self, n_classes: int) -> Bools:
        """Classes by working columns: the coefficients that the solver works on."""
        references = np.zeros(self.rank, int) if self.references is None else self.references
        return np.not_equal.outer(np.arange(n_classes), references)

    def by_class(self, solution: Floats, n_classes: int) -> Floats:
        """Spread the solver's coefficients (down the first axis) over classes by columns."""
        full = np.zeros((n_classes, self.rank, *solution.shape[1:]))
        full[self.free(n_classes)] = solution
        return full

    def against_first(self, solution: Floats) -> Floats:
        """The solver's coefficients (down the first axis), with the first class as reference."""
        if self.references is None:
            return solution
        full = self.by_class(solution, len(solution) // self.rank + 1)
        return (full[1:] - full[0]).reshape(solution.shape)

    def with_references(self, source: Source) -> "Basis":
        """Measure each column's slopes against a class of its far rows.

        Far rows can tie two classes' slopes together so tightly that, against a third class,
        their difference would be lost to rounding.
        """

        def ranges(block: Sample) -> _Ranges:
            z = self.columns(block.x)
            sides, members = np.array([-z, z]), block.observed > 0
            return _Ranges(np.array([sides.max(2, initial=0, where=own) for own in members]))

        ends = source.total(ranges).ends
        runner_up = np.sort(ends, axis=0)[-2]
        references = (ends * np.minimum(ends, runner_up)).sum(axis=1).argmax(axis=0)
        references[: int(self.intercept)] = 0
        return replace(self, references=references)

    def _to_centred(self, working: Floats) -> Floats:
        return working if self.transform is None else self.transform @ working

    def to_original(self, working: Floats) -> Floats:
        """Map coefficients (down the first axis) to the design's columns, zero where aliased."""
        original = self._to_centred(working).copy()
        if self.intercept:
            original[0] -= self.centre @ original[1:]
        return original

    def constant(self, values: Floats) -> Floats:
        """The solver's coefficients that predict just these values, one for each equation."""
        full = np.zeros((len(values) + 1, self.rank))
        if self.intercept:
            full[1:, 0] = values if self.transform is None else values / self.transform[0, 0]
        return full[self.free(len(full))]

    def predictor(self, working: Floats) -> Affine:
        """The linear predictors of design rows, given a row of coefficients for each."""
        centred = self._to_centred(working.T)
        shift = centred[0] if self.intercept else np.zeros(len(working))
        return Affine.of(self.centre, centred[int(self.intercept) :], shift)

    def bare(self) -> "Basis":
        """The basis of the null model, which has the intercept at most."""
        size = int(self.intercept)
        transform = np.eye(size + len(self.centre), size)
        return Basis(self.intercept, self.centre, np.arange(size), transform)

    def followed_by(self, triangle: Floats) -> "Basis":
        """This basis with its working columns multiplied by an upper triangle."""
        return replace(self, transform=self._to_centred(triangle))

    def orthogonalised(
        self, source: Source, gaps: Floats, weigh: Weigh | None, harmless: float = np.inf
    ) -> "Basis":
        """Orthonormal columns by QR of the rows, less each that the earlier ones explain.

        `gaps` are the columns' typical distances from the centre. The basis `splits` if its
        transform cancels by more than a `harmless` factor.
        """
        first = int(self.intercept)

        def triangles(block: Sample) -> Triangles:
            z = self.columns(block.x).T
            distances = np.abs(z[:, first:] / gaps).max(axis=1, initial=DRAWN_IN, keepdims=True)
            near = z * (DRAWN_IN / distances)
            if weigh is None:
                return Triangles.of(z, near)
            return Triangles.of(z, near, z * np.sqrt(weigh(block))[:, None])

        # A row that is far out in two columns makes them look alike, unless it is drawn in.
        whole, near, *weighted = source.total(triangles).roots
        kept = max(self._independent(whole), self._independent(near), key=len)
        transform = np.equal.outer(np.arange(whole.shape[1]), kept).astype(float)
        if self.intercept:
            transform[0, 1:] = -near[0, kept[1:]] / near[0, 0]
            transform[0, 0] = 1 / whole[0, 0]
        if len(kept) > first:
            # Columns with far values go first, since otherwise they would swamp the others.
            slopes = transform[:, first:] / gaps[kept[first:] - first]
            rows = np.vstack([*(weighted or [whole]), near])
            root, order = linalg.qr(rows @ slopes, mode="r", pivoting=True)
            transform[:, first:] = slopes[:, order] @ invert_root(root[: len(order)])
        splits = max(_cancellation(root, transform) for root in (whole, near)) > harmless
        return replace(self, kept=kept, transform=transform, splits=splits)

    def _independent(self, root: Floats) -> Ints:
        spread = np.linalg.norm(root, axis=0)
        size = np.abs(np.r_[0, self.centre]) * spread[0] if self.intercept else spread
        rounding = np.finfo(float).eps * (10 * spread + size)
        return independent_columns(root, rounding_left(spread, size), rounding)
