"""Principal axes, from a root of the cross-products so that small components keep their digits."""

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import constant_columns
from classipy.numerics.moments import class_moments
from classipy.numerics.roots import qr_root, scatter_roots
from classipy.numerics.sample import Layout, Sample


def oriented(axes: Floats) -> Floats:
    """Flip each column so that its largest entry is positive: the first of any that tie."""
    sizes = np.abs(axes)
    largest = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-8), axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])]) + 0.0


def _check_finite(squares: Floats, x: Floats, names: tuple[str, ...]) -> None:
    """A missing or infinite value shows in its column's sum of squares."""
    faulty = np.flatnonzero(~np.isfinite(squares))
    if unknown := [names[j] for j in faulty if not np.isfinite(x[:, j]).all()]:
        raise ClassipyError(
            f"prcomp cannot use missing or infinite values, as in {listing(unknown)}. Drop those "
            "rows, with data.dropna() for missing ones, or fill them in."
        )
    if large := [names[j] for j in faulty]:
        raise ClassipyError(
            f"The values of {listing(large)} are too large to square. Use a larger unit."
        )


def _mean_and_root(x: Floats, names: tuple[str, ...], center: bool) -> tuple[Floats, Floats]:
    """The centre, and a fresh R, no taller than the data, whose R'R is the scatter about it."""
    n, width = x.shape
    with np.errstate(over="ignore", invalid="ignore"):
        if n <= width:
            mean = x[0] + (x - x[0]).mean(axis=0) if center else np.zeros(width)
            root = np.subtract(x, mean, order="C")
            _check_finite(np.einsum("ij,ij->j", root, root), x, names)
            return mean, root
        one_class = Sample(Layout(names, ("",)), x, np.zeros(n, dtype=np.int8))
        moments = class_moments(one_class, "pooled")
    _check_finite(moments.squares[0], x, names)
    (root,) = scatter_roots(one_class, moments)
    if center:
        return moments.means[0], root
    return np.zeros(width), qr_root(np.vstack([root, np.sqrt(n) * moments.means]))


def principal_components(
    x: Floats, names: tuple[str, ...], center: bool, scale: bool, rank: int | None
) -> tuple[Floats, Floats, Floats, Floats]:
    """The centre, the scale, every component's standard deviation, and the first `rank` axes.

    The centre is zeros if the columns are not centred, and the scale ones if they are not scaled.
    """
    centre, root = _mean_and_root(x, names, center)
    root /= np.sqrt(len(x) - 1)
    units = np.ones(len(centre))
    if scale:
        units = np.linalg.norm(root, axis=0)
        if constant := [names[j] for j in constant_columns(units**2, 1, centre)]:
            raise ClassipyError(
                f"prcomp cannot scale a constant column to unit variance: {listing(constant)}. "
                "Drop it, or use scale=False."
            )
        root /= units
    axes, sdev, _ = np.linalg.svd(root.T, full_matrices=False)
    return centre, units, sdev, oriented(axes[:, :rank])
