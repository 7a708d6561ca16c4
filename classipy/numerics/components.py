"""Principal axes, from a root of the cross-products so that small components keep their digits."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import for_each, in_threads, row_blocks
from classipy.numerics.generative import constant_columns
from classipy.numerics.moments import Moments
from classipy.numerics.roots import qr_root, scatter_roots
from classipy.numerics.sample import Layout, Sample, Statistic


def oriented(axes: Floats) -> Floats:
    """Flip each column so that its largest entry is positive: the first of any that tie."""
    sizes = np.abs(axes)
    largest = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-8), axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])]) + 0.0


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """Rows without classes, read a block at a time so that no copy of them all is needed."""

    names: tuple[str, ...]
    count: int
    read: Callable[[slice], Floats]

    @property
    def layout(self) -> Layout:
        return Layout(self.names, ("",))

    @property
    def blocks(self) -> list[slice]:
        return row_blocks(self.count, len(self.names))

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        def of_block(rows: slice) -> Statistic:
            x = self.read(rows)
            return statistic(Sample(self.layout, x, np.zeros(len(x), dtype=np.int8)))

        return reduce(operator.add, in_threads(of_block, self.blocks))


@dataclass(frozen=True, eq=False)
class Components:
    centre: Floats
    """Zeros, if the columns are not centred."""
    scale: Floats
    """Ones, if the columns are not scaled."""
    sdev: Floats
    rotation: Floats

    def scores(self, data: Unlabelled) -> Floats:
        """Project rows onto the axes. A row that is not finite has no finite score."""
        slopes = self.rotation.T / self.scale
        by_axis = np.empty((len(slopes), data.count))
        # Subtracting the centre afterwards saves a copy, unless it swamps a component's spread.
        swamps = (np.abs(slopes) @ np.abs(self.centre) > 1e3 * self.sdev[: len(slopes)]).any()
        shift = (slopes @ self.centre)[:, None]

        def project(rows: slice) -> None:
            columns, out = data.read(rows).T, by_axis[:, rows]
            with np.errstate(invalid="ignore"):
                if swamps:
                    np.matmul(slopes, columns - self.centre[:, None], out=out)
                else:
                    np.subtract(np.matmul(slopes, columns, out=out), shift, out=out)

        for_each(project, data.blocks)
        return by_axis.T


def _block_moments(block: Sample) -> Moments:
    """The moments of rows that have no classes to be sorted into, which saves two copies."""
    anchor, count = block.x[0], len(block)
    with np.errstate(over="ignore", invalid="ignore"):
        columns = block.x.T - anchor[:, None]
        drift = np.dot(columns, np.ones(count)) / count
        scatter = np.dot(columns, columns.T) - count * np.outer(drift, drift)
        return Moments("pooled", np.array([count]), (anchor + drift)[None], scatter[None])


def _check_finite(squares: Floats, data: Unlabelled) -> None:
    """A missing or infinite value shows in its column's sum of squares."""
    faulty = np.flatnonzero(~np.isfinite(squares))
    if len(faulty) == 0:
        return
    x, names = data.read(slice(None)), data.names
    if unknown := [names[j] for j in faulty if not np.isfinite(x[:, j]).all()]:
        raise ClassipyError(
            f"prcomp cannot use missing or infinite values, as in {listing(unknown)}. Drop those "
            "rows, with data.dropna() for missing ones, or fill them in."
        )
    raise ClassipyError(
        f"The values of {listing([names[j] for j in faulty])} are too large to square. "
        "Use a larger unit."
    )


def _mean_and_root(data: Unlabelled, center: bool) -> tuple[Floats, Floats]:
    """The centre, and a fresh R, no taller than the data, whose R'R is the scatter about it."""
    n, width = data.count, len(data.names)
    with np.errstate(over="ignore", invalid="ignore"):
        if n <= width:
            x = data.read(slice(None))
            mean = x[0] + (x - x[0]).mean(axis=0) if center else np.zeros(width)
            root = np.subtract(x, mean, order="C")
            _check_finite(np.einsum("ij,ij->j", root, root), data)
            return mean, root
        moments = data.total(_block_moments)
    _check_finite(moments.squares[0], data)
    (root,) = scatter_roots(data, moments)
    if center:
        return moments.means[0], root
    return np.zeros(width), qr_root(np.vstack([root, np.sqrt(n) * moments.means]))


def principal_components(
    data: Unlabelled, center: bool, scale: bool, rank: int | None
) -> Components:
    """Every component's standard deviation, and the first `rank` axes."""
    centre, root = _mean_and_root(data, center)
    root /= np.sqrt(data.count - 1)
    units = np.ones(len(centre))
    if scale:
        units = np.linalg.norm(root, axis=0)
        if len(constant := constant_columns(units**2, 1, centre)):
            raise ClassipyError(
                "prcomp cannot scale a constant column to unit variance: "
                f"{listing([data.names[j] for j in constant])}. Drop it, or use scale=False."
            )
        root /= units
    axes, sdev, _ = np.linalg.svd(root.T, full_matrices=False)
    return Components(centre, units, sdev, oriented(axes[:, :rank]))
