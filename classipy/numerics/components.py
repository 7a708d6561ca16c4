"""Principal axes, from a root of the cross-products so that small components keep their digits."""

from dataclasses import dataclass

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import for_each, row_blocks
from classipy.numerics.generative import constant_columns
from classipy.numerics.leading_eigen import leading_eigen
from classipy.numerics.moments import class_moments
from classipy.numerics.roots import qr_root, scatter_roots
from classipy.numerics.sample import Layout, Sample

# Cross-products leave about ten digits in a component with this share of the first's variance.
LEAST_SHARE = 1e-5


@dataclass(frozen=True, eq=False)
class Projection:
    """What turns rows into scores."""

    centre: Floats
    """Zeros, if the columns are not centred."""
    scale: Floats
    """Ones, if the columns are not scaled."""
    axes: Floats
    """Columns by components."""

    def scores(self, x: Floats) -> Floats:
        """Rows by components, column-major."""
        slopes, scores = self.axes.T / self.scale, np.empty((self.axes.shape[1], len(x))).T

        def project(rows: slice) -> None:
            np.matmul(slopes, (x[rows] - self.centre).T, out=scores[rows].T)

        with np.errstate(invalid="ignore", over="ignore"):
            for_each(project, row_blocks(*x.shape))
        return scores


def component_names(count: int) -> list[str]:
    return [f"PC{i + 1}" for i in range(count)]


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
            mean = x[0].copy() if center else np.zeros(width)
            root = x - mean
            if center:
                root -= (shift := root.mean(axis=0))
                mean += shift
            _check_finite(np.einsum("ij,ij->j", root, root), x, names)
            return mean, root
        one_class = Sample(Layout(names, ("",)), x, np.zeros(n, dtype=np.int8))
        moments = class_moments(one_class, "pooled")
    _check_finite(moments.squares[0], x, names)
    (root,) = scatter_roots(one_class, moments)
    if center:
        return moments.means[0], root
    return np.zeros(width), qr_root(np.vstack([root, np.sqrt(n) * moments.means]))


def _covariance_root(
    x: Floats, names: tuple[str, ...], center: bool, scale: bool, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats, list[str]]:
    """The centre, the scale, a root of the covariance, and the columns too constant to scale."""
    if weights is None or (weights == 1).all():
        centre, root = _mean_and_root(x, names, center)
    else:
        centre = x[0] + weights @ (x - x[0]) / weights.sum() if center else np.zeros(x.shape[1])
        _, root = _mean_and_root((x - centre) * np.sqrt(weights)[:, None], names, center=False)
    root /= np.sqrt((len(x) if weights is None else weights.sum()) - 1)
    if not scale:
        return centre, np.ones(len(centre)), root, []
    units = np.sqrt(np.einsum("ij,ij->j", root, root))
    constant = constant_columns(units**2, 1, centre)
    units[constant], root[:, constant] = 1, 0
    root /= units
    return centre, units, root, [names[j] for j in constant]


def principal_components(
    x: Floats, names: tuple[str, ...], center: bool, scale: bool, rank: int | None
) -> tuple[Projection, Floats]:
    """The projection on the first `rank` axes, and every component's standard deviation."""
    centre, units, root, constant = _covariance_root(x, names, center, scale)
    if constant:
        raise ClassipyError(
            f"prcomp cannot scale a constant column to unit variance: {listing(constant)}. "
            "Drop it, or use scale=False."
        )
    axes, sdev, _ = np.linalg.svd(root.T, full_matrices=False)
    return Projection(centre, units, oriented(axes[:, :rank])), sdev


def leading_components(
    x: Floats, names: tuple[str, ...], center: bool, scale: bool, rank: int | None, weights: Floats
) -> tuple[Projection, list[str]]:
    """The projection on up to `rank` axes along which the rows vary by more than rounding.

    `weights` count the rows. Columns too constant to scale get no loading, and are named.
    """
    centre, units, root, constant = _covariance_root(x, names, center, scale, weights)
    rank = min(rank or len(x), len(x) - center, x.shape[1])
    if 1e-280 < np.einsum("ij,ij", root, root) < np.inf:  # so the products stay in range
        variances, along_rows = leading_eigen(root, rank)
        if variances[0] > LEAST_SHARE * variances[-1]:
            axes = root.T @ (along_rows / np.sqrt(variances))[:, ::-1]
            return Projection(centre, units, oriented(axes)), constant
    axes, sdev, _ = np.linalg.svd(root.T, full_matrices=False)
    # Rounding comes from the decomposition, and from the digits that each column's mean takes up.
    rounding = 1e-14 * sdev[0] + 1e-15 * (np.abs(centre / units) @ np.abs(axes))
    varying = int(np.argmin(np.append(sdev > rounding, False)))
    return Projection(centre, units, oriented(axes[:, : min(rank, varying)])), constant
