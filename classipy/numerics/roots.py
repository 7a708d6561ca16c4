"""Triangular square roots of cross-products: by Cholesky where that is accurate, else by QR."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.moments import Moments, columns_by_class, counts_by_class
from classipy.numerics.sample import Sample, Source

# Cross-products conditioned worse than this would leave fewer than about ten digits.
WORST_CONDITION = 1e7


def cholesky_root(products: Floats, worst_condition: float = WORST_CONDITION) -> Floats | None:
    """The upper triangle R with R'R = products, or None if they are too close to singular.

    The judgement is made on unit diagonals, so the columns' units play no part.
    """
    if len(products) == 0:
        return products
    squares = products.diagonal()
    if not squares.min() > 0:
        return None
    norms = np.sqrt(squares)
    unit = products / norms / norms[:, None]
    root, failed = lapack.dpotrf(unit)
    if failed or not lapack.dpocon(root, lapack.dlange("1", unit))[0] * worst_condition > 1:
        return None
    return root * norms


def qr_root(matrix: Floats) -> Floats:
    """The upper triangle R of a QR decomposition, so that R'R is the matrix's cross-product."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def invert_root(root: Floats) -> Floats:
    """The inverse of an upper triangle."""
    return lapack.dtrtri(root)[0] if len(root) else root


@dataclass(frozen=True, eq=False)
class Triangles:
    """The R factors of some tall matrices. Stacking rows is adding."""

    roots: tuple[Floats, ...]

    @classmethod
    def of(cls, *matrices: Floats) -> "Triangles":
        return cls(tuple(map(qr_root, matrices)))

    def __add__(self, other: "Triangles") -> "Triangles":
        return Triangles.of(*map(np.vstack, zip(self.roots, other.roots, strict=True)))


def _residual_triangles(block: Sample, means: Floats, pooled: bool) -> Triangles:
    residuals = [part.T - mean for part, mean in zip(columns_by_class(block), means, strict=True)]
    if block.weights is not None:
        for rows, counts in zip(residuals, counts_by_class(block), strict=True):
            rows *= np.sqrt(counts)[:, None]
    return Triangles.of(np.vstack(residuals)) if pooled else Triangles.of(*residuals)


def residual_roots(source: Source, means: Floats, *, pooled: bool) -> tuple[Floats, ...]:
    """Roots of the within-class scatter by QR of the rows; p x p only if there are p rows."""
    roots = source.total(partial(_residual_triangles, means=means, pooled=pooled)).roots
    # QR's signs follow the first rows, and would reach the signs of the discriminants.
    return tuple(root * np.copysign(1, root.diagonal())[:, None] for root in roots)


def scatter_roots(source: Source, moments: Moments) -> tuple[Floats, ...]:
    """A root of each scatter matrix, from a second pass only where Cholesky would lose digits."""
    roots = tuple(root for root in map(cholesky_root, moments.scatter) if root is not None)
    if len(roots) == len(moments.scatter):
        return roots
    return residual_roots(source, moments.means, pooled=moments.shape == "pooled")


def independent_columns(root: Floats, noise: Floats, rounding: Floats | None = None) -> Ints:
    """The columns that the earlier ones do not explain to within each one's `noise`.

    Where large columns explain a small one by cancelling, their `rounding` adds to its noise.
    """
    spanned = np.empty((len(root), most := min(root.shape)), order="F")
    carried = np.zeros((most, most), order="F")  # each kept column's rounding in `spanned`
    rounding = np.zeros(len(noise)) if rounding is None else rounding
    kept: list[int] = []
    for j, column in enumerate(root.T):
        if (count := len(kept)) == len(root):
            break
        known, along = spanned[:, :count], np.zeros(count)
        for _ in range(2):  # Gram-Schmidt needs a second sweep to stay orthogonal
            along += (part := column @ known)
            column = column - known @ part
        length, inherited = np.linalg.norm(column), carried[:count, :count] @ along
        if length > noise[j] + np.abs(inherited).sum():
            spanned[:, count] = column / length
            carried[: count + 1, count] = np.append(-inherited, rounding[j]) / length
            kept.append(j)
    return np.array(kept, dtype=np.intp)
