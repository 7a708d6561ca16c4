"""The well-conditioned coordinates in which regressions are solved, and the way back."""

from dataclasses import dataclass, replace

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.roots import Triangles, independent_columns, invert_root, qr_root
from classipy.numerics.sample import Layout, Sample, Source
from classipy.numerics.scoring import Affine


@dataclass(frozen=True, eq=False)
class Basis:
    """Working columns `[1, x - centre] @ transform`; with no intercept, `x @ transform`."""

    intercept: bool
    centre: Floats
    kept: Ints
    """The coefficients that are not aliased, counting the intercept as the first."""
    transform: Floats | None = None

    @classmethod
    def centred(cls, layout: Layout, means: Floats) -> "Basis":
        centre = means.copy() if layout.intercept else np.zeros_like(means)
        if layout.indicator_run is not None:
            centre[layout.indicator_run] = 0  # zeros make their products quick
        return cls(layout.intercept, centre, np.arange(layout.intercept + len(means)))

    @property
    def rank(self) -> int:
        return len(self.kept)

    def columns(self, x: Floats, room: Floats | None = None) -> Floats:
        """A fresh copy of one block in working coordinates, as columns by rows."""
        z = np.empty((self.intercept + x.shape[1], len(x))) if room is None else room
        z[: int(self.intercept)] = 1
        np.subtract(x.T, self.centre[:, None], out=z[int(self.intercept) :])
        return z if self.transform is None else self.transform.T @ z

    def _to_centred(self, working: Floats) -> Floats:
        return working if self.transform is None else self.transform @ working

    def to_original(self, working: Floats) -> Floats:
        """Map coefficients (down the first axis) to the design's columns, zero where aliased."""
        original = self._to_centred(working).copy()
        if self.intercept:
            original[0] -= self.centre @ original[1:]
        return original

    def constant(self, values: Floats) -> Floats:
        """Working coefficients, a row for each value, that predict just that value."""
        working = np.zeros((len(values), self.rank))
        if self.intercept:
            working[:, 0] = values if self.transform is None else values / self.transform[0, 0]
        return working

    def predictor(self, working: Floats) -> Affine:
        """The linear predictors of design rows, given a row of coefficients for each."""
        centred = self._to_centred(working.T)
        shift = centred[0] if self.intercept else np.zeros(len(working))
        return Affine.of(self.centre, centred[int(self.intercept) :], shift)

    def bare(self) -> "Basis":
        """The basis of the null model, which has the intercept at most."""
        size = int(self.intercept)
        return replace(self, kept=np.arange(size), transform=np.eye(size + len(self.centre), size))

    def followed_by(self, triangle: Floats) -> "Basis":
        """This basis with its working columns multiplied by an upper triangle."""
        return replace(self, transform=self._to_centred(triangle))

    def orthogonalised(self, source: Source) -> "Basis":
        """Orthonormal columns by QR of the rows, less each that the earlier ones explain."""

        def triangle(block: Sample) -> Triangles:
            return Triangles.of(self.columns(block.x).T)

        (root,) = source.total(triangle).roots
        spread = np.linalg.norm(root, axis=0)
        size = np.abs(np.r_[0, self.centre]) * spread[0] if self.intercept else spread
        # What is left of an aliased column is the rounding of its values, offset included.
        kept = independent_columns(root, 1e-10 * spread + 1e-14 * size)
        transform = np.zeros((root.shape[1], len(kept)))
        transform[kept] = invert_root(qr_root(root[:, kept]))
        return replace(self, kept=kept, transform=transform)
