"""The inverse root of an information that is mostly zeros, as a wide factor's is.

A factor's indicators share no row, so their block is diagonal. Eliminating them first leaves a
small matrix, and Cholesky's method need see only that.
"""

from typing import Any

import numpy as np

from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.roots import cholesky_root, invert_root

FEWEST_COLUMNS = 400


def _unlinked(matrix: Any) -> Bools:
    """Many columns of a symmetric CSR array that have only zeros between them."""
    chosen, linked = np.zeros((2, matrix.shape[0]), dtype=bool)
    starts, counts = matrix.indptr.tolist(), np.diff(matrix.indptr)
    # The median column is one of the widest factor's, whose others follow it in order.
    for j in np.flatnonzero(counts <= 1.5 * np.median(counts)).tolist():
        if not linked[j]:
            chosen[j] = linked[matrix.indices[starts[j] : starts[j + 1]]] = True
    return chosen


def _eliminated(matrix: Any) -> Any:
    from scipy import sparse

    first = _unlinked(matrix)
    if first.sum() <= len(first) / 20 or len(first) < FEWEST_COLUMNS / 8:
        root = cholesky_root(matrix.toarray(), np.inf)
        return None if root is None else sparse.csr_array(invert_root(root))
    if not (pivots := matrix.diagonal()[first]).min() > 1e-300:
        return None
    scales = sparse.diags_array(pivots**-0.5)
    if first.all():
        return scales.tocsr()
    links = scales @ matrix[first][:, ~first]
    rest = _eliminated((matrix[~first][:, ~first] - links.T @ links).tocsr())
    if rest is None:
        return None
    root = sparse.block_array([[scales, -scales @ (links @ rest)], [None, rest]], format="csr")
    return root[np.argsort(np.argsort(~first, kind="stable"))]


def sparse_inverse_root(information: Floats) -> Any:
    """A sparse L with L L' the inverse. None for a matrix that is small, full or singular."""
    if len(information) < FEWEST_COLUMNS:
        return None
    if np.count_nonzero(is_filled := information != 0) > information.size / 10:
        return None
    from scipy import sparse

    places = np.divmod(np.flatnonzero(is_filled), len(information))
    return _eliminated(sparse.csr_array((information[places], places), information.shape))
