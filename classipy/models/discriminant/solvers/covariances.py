"""Each class's own covariance matrix, which qda and Box's M need to be invertible."""

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.generative import constant_columns
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.roots import independent_columns, qr_root, scatter_roots
from classipy.numerics.sample import Layout, Source

# As in MASS, a column with less than this share of its spread unexplained is redundant.
TOLERANCE = 1e-7


def _singularity(layout: Layout, root: Floats, count: int, mean: Floats) -> str:
    """Why a class's covariance is singular. Empty if it is not."""
    lengths = np.linalg.norm(root, axis=0)
    noise = TOLERANCE * lengths + 1e-14 * np.sqrt(count) * np.abs(mean)
    if (np.abs(root.diagonal()) > noise).all():
        return ""
    faulty, trouble = constant_columns(lengths**2, count, mean), "these predictors are constant"
    if len(faulty) == 0:
        faulty = np.setdiff1d(np.arange(len(mean)), independent_columns(root, noise))
        trouble = "these predictors are collinear with earlier ones"
        parts = np.linalg.lstsq(root[:, : faulty[0]] / lengths[: faulty[0]], root[:, faulty[0]])[0]
        sources = np.flatnonzero(np.abs(parts) > 1e-4 * lengths[faulty[0]])
        trouble += f" (such as {listing([layout.names[j] for j in sources])})"
    return f"{trouble}: {listing([layout.names[j] for j in faulty])}"


def class_covariances(source: Source, name: str, advice: str) -> tuple[Moments, Floats]:
    """The moments, and a triangular root of each class's covariance. A singular one is refused."""
    layout, moments = source.layout, class_moments(source, "by_class")
    roots = np.zeros(moments.scatter.shape)
    for k, root in enumerate(scatter_roots(source, moments)):
        roots[k, : len(root)] = root  # counts may leave a class fewer rows than columns
        if trouble := _singularity(layout, roots[k], moments.counts[k], moments.means[k]):
            raise ClassipyError(
                f"{name} cannot invert the covariance of class {layout.classes[k]!r}, which is "
                f"singular: in that class {trouble}. {advice}"
            )
    return moments, roots / np.sqrt(moments.counts - 1)[:, None, None]


def with_pooled(roots: Floats, counts: Ints) -> Floats:
    """The roots of the classes' covariances, and then that of the pooled one."""
    shares = (counts - 1) / (counts - 1).sum()
    return np.array([*roots, qr_root(np.concatenate(roots * np.sqrt(shares)[:, None, None]))])


def log_determinants(roots: Floats) -> Floats:
    """Of R'R, for one triangle R or a stack of them."""
    return 2 * np.log(np.abs(np.linalg.diagonal(roots))).sum(axis=-1)
