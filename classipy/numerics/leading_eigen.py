"""The greatest eigenvalues of a matrix's cross-product."""

import numpy as np
from scipy.linalg import blas, eigh, eigh_tridiagonal, lapack

from classipy.numerics.arrays import Floats

FEWEST_FOR_LANCZOS = 600
ROWS_FOR_EACH_VALUE = 40
# Eigenvalues this close, relatively, are left to the full decomposition to tell apart.
NEAR_TIE = 1e-6


def leading_eigen(root: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` greatest eigenvalues of `root @ root.T`, rising, and their vectors as columns."""
    if len(root) >= max(FEWEST_FOR_LANCZOS, ROWS_FOR_EACH_VALUE * count):
        # numpy's BLAS has threads of its own, which would spin against scipy's.
        turned = not root.flags.f_contiguous
        products = blas.dsyrk(1, root.T if turned else root, trans=turned)
        found = _lanczos(products, count)
        if found is not None and _none_missed(products, *found):
            return found
    values, vectors = eigh(root @ root.T, subset_by_index=(len(root) - count, len(root) - 1))
    return values, vectors


def _lanczos(products: Floats, count: int) -> tuple[Floats, Floats] | None:
    """Eigenpairs of an upper triangle, exact to rounding. None if they are slow to settle."""
    size, most = len(products), len(products) // 2
    basis, (diagonal, beside) = np.empty((size, most), order="F"), np.zeros((2, most))
    vector = np.random.default_rng(0).standard_normal(size)
    length = blas.dnrm2(vector)
    for step in range(most):
        basis[:, step], known = vector / length, basis[:, : step + 1]
        vector = blas.dsymv(1, products, basis[:, step])
        for _ in range(2):  # Gram-Schmidt needs a second sweep to stay orthogonal
            parts = blas.dgemv(1, known, vector, trans=True)
            vector = blas.dgemv(-1, known, parts, 1, vector, overwrite_y=True)
            diagonal[step] += parts[-1]
        beside[step] = length = blas.dnrm2(vector)
        scale = diagonal.max()
        is_spent = not length > 1e-10 * scale
        if step + 1 >= count and scale > 0 and (is_spent or step % 16 == 15):
            values, mixes = eigh_tridiagonal(
                diagonal[: step + 1] / scale,
                beside[:step] / scale,
                select="i",
                select_range=(step + 1 - count, step),
            )
            if length * np.abs(mixes[-1]).max() < 1e-15 * scale:
                return values * scale, blas.dgemm(1, known, mixes)
        if is_spent:
            break
    return None


def _none_missed(products: Floats, values: Floats, vectors: Floats) -> bool:
    """Whether all other eigenvalues are smaller. It overwrites `products`.

    Lanczos' method can miss a repeated one. Take away those found and subtract the rest from the
    least of them: Cholesky's method succeeds just if that leaves a positive definite matrix.
    """
    if not values[0] > 0:
        return False
    rest = blas.dsyrk(1, vectors * np.sqrt(values), -1, products, overwrite_c=True)
    rest[np.diag_indices_from(rest)] += values[0] * (1 - NEAR_TIE)
    return not lapack.dpotrf(rest, clean=False, overwrite_a=True)[1]
