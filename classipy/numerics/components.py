"""Principal axes, from a root of the cross-products so that small components keep their digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.generative import constant_columns
from classipy.numerics.moments import class_moments
from classipy.numerics.roots import qr_root, scatter_roots
from classipy.numerics.sample import Layout, Sample


def oriented(axes: Floats) -> Floats:
    """Flip each column so that its largest entry is positive: the first of any that tie."""
    sizes = np.abs(axes)
    largest = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-8), axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])]) + 0.0


@dataclass(frozen=True, eq=False)
class Components:
    centre: Floats
    """Zeros, if the columns are not centred."""
    scale: Floats
    """Ones, if the columns are not scaled."""
    sdev: Floats
    rotation: Floats


def _check_finite(x: Floats, names: Sequence[str]) -> None:
    blocks = row_blocks(*x.shape)
    finite = np.all(list(in_threads(lambda rows: np.isfinite(x[rows]).all(axis=0), blocks)), axis=0)
    if not finite.all():
        raise ClassipyError(
            "prcomp cannot use missing or infinite values, as in "
            f"{listing([names[j] for j in np.flatnonzero(~finite)])}. Drop those rows, with "
            "data.dropna() for missing ones, or fill them in."
        )


def _mean_and_root(x: Floats, names: tuple[str, ...], center: bool) -> tuple[Floats, Floats]:
    """The centre, and a fresh R whose R'R is the cross-product about it, no taller than x."""
    n, width = x.shape
    _check_finite(x, names)
    sample = Sample(Layout(names, ("",)), x, np.zeros(n, dtype=np.int8))
    moments = class_moments(sample, "pooled" if n > width else "diagonal")
    mean = moments.means[0] if center else np.zeros(width)
    if n <= width:
        return mean, np.subtract(x, mean, order="C")
    (root,) = scatter_roots(sample, moments)
    return mean, root if center else qr_root(np.vstack([root, np.sqrt(n) * moments.means]))


def principal_components(
    x: Floats, names: tuple[str, ...], center: bool, scale: bool, rank: int | None
) -> Components:
    """Every component's standard deviation, and the first `rank` axes."""
    centre, root = _mean_and_root(x, names, center)
    root /= np.sqrt(len(x) - 1)
    units = np.ones(len(centre))
    if scale:
        units = np.linalg.norm(root, axis=0)
        if len(constant := constant_columns(units**2, 1, centre)):
            raise ClassipyError(
                "prcomp cannot scale a constant column to unit variance: "
                f"{listing([names[j] for j in constant])}. Drop it, or use scale=False."
            )
        root /= units
    axes, sdev, _ = np.linalg.svd(root.T, full_matrices=False)
    return Components(centre, units, sdev, oriented(axes[:, :rank]))
