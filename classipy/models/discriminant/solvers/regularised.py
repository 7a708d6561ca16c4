"""Class covariances shrunk towards the pooled one (lambda), and then towards a sphere (gamma)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from classipy.caching import cached_property
from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.generative import LOG_2PI
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.roots import (
    WORST_CONDITION,
    cholesky_root,
    independent_columns,
    qr_root,
    residual_roots,
)
from classipy.numerics.sample import Sample

# Eigenvalues smaller than this share of the largest have too few correct digits.
LEAST_EIGENVALUE = 1e-9
# As in qda, a column with less than this share of its spread unexplained is redundant.
TOLERANCE = 1e-7
MAX_CELLS = 100_000_000

# A function of the two arrays that `Span.split` gives.
OnSplitRows = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Span:
    """Coordinates in the space that the training rows span; the columns as they are, if few.

    Off that space every covariance is a multiple of the identity, so nothing is ever p x p.
    """

    centre: Floats | None = None
    axes: Floats | None = None

    @classmethod
    def of(cls, x: Floats) -> tuple["Span", Floats]:
        """The space through some rows, fewer than their columns, and their coordinates in it."""
        gaps = x[1:] - x[0]
        with single_threaded_blas():
            root = cholesky_root(gaps @ gaps.T)
            if root is None:
                axes, root = linalg.qr(gaps.T, overwrite_a=True, mode="economic")
            else:
                axes = linalg.solve_triangular(root, gaps, trans="T", overwrite_b=True).T
        return cls(x[0].copy(), axes), np.column_stack([np.zeros(len(root)), root]).T

    def principal(self, inside: Floats) -> tuple["Span", Floats]:
        """The same about the rows' mean, on their principal axes, from which no row can be read."""
        middle = inside.mean(axis=0)
        centred = inside - middle
        with single_threaded_blas():
            turn = np.linalg.svd(centred, full_matrices=False)[2].T
            return Span(self.centre + self.axes @ middle, self.axes @ turn), (turn.T @ centred.T).T

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        """The rows' coordinates, and their squared distances from the space."""
        if self.axes is None or self.centre is None:
            return x, np.zeros(len(x))
        rest = x - self.centre
        inside = rest @ self.axes
        rest -= inside @ self.axes.T
        return inside, np.einsum("ij,ij->i", rest, rest)

    def log_density_outside(self, distances: Floats, variances: Floats) -> Floats | float:
        """The share of a log density that comes from the directions off the space."""
        if self.axes is None:
            return 0.0
        n_outside = self.axes.shape[0] - self.axes.shape[1]
        return -(distances / variances + n_outside * (np.log(variances) + LOG_2PI)) / 2


def _scatter_weights(counts: Ints, lambda_: float) -> tuple[Floats, Floats]:
    """What each class multiplies its own scatter by, and the pooled scatter.

    A class of one row has no covariance of its own, and takes the pooled one.
    """
    own_share = (1 - lambda_) * (counts > 1)
    return own_share / np.maximum(counts - 1, 1), (1 - own_share) / (counts.sum() - len(counts))


@dataclass(frozen=True, eq=False)
class Covariances:
    """All that every choice of gamma and lambda needs to know of a sample."""

    span: Span
    sample: Sample
    """In the span's coordinates."""
    moments: Moments
    means: Floats
    """In the original columns."""

    @classmethod
    def of(cls, sample: Sample, is_kept: bool = False) -> "Covariances":
        """A span that `is_kept` in a fit must not hold the rows that it was built from."""
        wide, side = sample.width > len(sample), min(sample.x.shape)
        if sample.n_classes * side**2 > MAX_CELLS:
            raise ClassipyError(
                f"rda would hold {sample.n_classes:,} covariance matrices of {side:,} x {side:,}, "
                f"and the limit is {MAX_CELLS:,} numbers in all. Use fewer predictors, or dlda, "
                "nsc or glmnet."
            )
        moments = class_moments(sample, "diagonal" if wide else "by_class")
        if moments.flat.all():
            raise ClassipyError(
                "rda needs some spread within a class, but here the rows of each class are all "
                "the same. Add rows or predictors, or use knn."
            )
        if not wide:
            return cls(Span(), sample, moments, moments.means)
        span, inside = Span.of(sample.x)
        if is_kept:
            span, inside = span.principal(inside)
        reduced = replace(sample, matrix=inside)
        return cls(span, reduced, class_moments(reduced, "by_class"), moments.means)

    @property
    def width(self) -> int:
        return self.means.shape[1]

    def _blended(self, counts: Ints, lambda_: float) -> Floats:
        own, pooled = _scatter_weights(counts, lambda_)
        scatter = self.moments.scatter
        return own[:, None, None] * scatter + pooled[:, None, None] * scatter.sum(axis=0)

    @cached_property
    def _row_roots(self) -> tuple[tuple[Floats, ...], Floats]:
        roots = residual_roots(self.sample, self.moments.means, pooled=False)
        return roots, qr_root(np.vstack(roots))

    def _root_from_rows(self, k: int, gamma: float, lambda_: float, sphere: float) -> Floats:
        weights = np.array(_scatter_weights(self.moments.counts, lambda_))
        own, pooled = np.sqrt((1 - gamma) * weights)
        roots, pooled_root = self._row_roots
        sphere_root = np.sqrt(sphere) * np.eye(self.sample.width)
        return qr_root(np.vstack([own[k] * roots[k], pooled[k] * pooled_root, sphere_root]))

    def _singular(self, k: int, gamma: float, lambda_: float, cause: str) -> ClassipyError:
        return ClassipyError(
            f"With gamma = {gamma:g} and lambda_ = {lambda_:g}, rda cannot invert the covariance "
            f"of class {self.sample.layout.classes[k]!r}: {cause}. Raise gamma and lambda_, or "
            "leave them out to have them chosen."
        )

    def roots(self, gamma: float, lambda_: float) -> tuple[Floats, Floats]:
        """Each class's triangular root within the span, and its variance outside."""
        blended = self._blended(self.moments.counts, lambda_)
        traces = np.trace(blended, axis1=1, axis2=2)
        spheres, identity = gamma * traces / self.width, np.eye(blended.shape[1])
        roots = np.empty_like(blended)
        for k, covariance in enumerate(blended):
            if traces[k] <= 1e-24 * traces.max():
                raise self._singular(k, gamma, lambda_, "its rows are all the same")
            if gamma == 0 and self.span.axes is not None:
                raise self._singular(k, gamma, lambda_, "there are more predictors than rows")
            root = cholesky_root((1 - gamma) * covariance + spheres[k] * identity)
            if root is None:
                root = self._root_from_rows(k, gamma, lambda_, spheres[k])
            roots[k] = root
            noise = TOLERANCE * np.linalg.norm(root, axis=0) + 1e-14 * np.abs(self.moments.means[k])
            if gamma == 0 and not (np.abs(root.diagonal()) > noise).all():
                faulty = np.setdiff1d(np.arange(self.width), independent_columns(root, noise))
                names = listing([self.sample.layout.names[j] for j in faulty])
                cause = f"in it {names} must be constant, or collinear with earlier predictors"
                raise self._singular(k, gamma, lambda_, cause)
        return roots, spheres

    def path(self, gammas: Sequence[float], lambda_: float) -> tuple[OnSplitRows, Ints]:
        """Log densities, as gammas by classes by rows, from one eigendecomposition a class.

        Also gives the gammas whose eigenvalues have too few digits. They score NaN.
        """
        blended = self._blended(self.moments.counts, lambda_)
        values, vectors = np.linalg.eigh(blended[:1] if lambda_ == 1 else blended)
        values = np.broadcast_to(values, blended.shape[:2])
        vectors = np.broadcast_to(vectors, blended.shape)
        shares = np.array(gammas)[:, None, None]
        spheres = shares * values.sum(axis=1, keepdims=True) / self.width
        variances = (1 - shares) * values + spheres
        inexact = (variances[..., 0] <= LEAST_EIGENVALUE * variances[..., -1]).any(axis=1)
        inexact |= (variances[..., -1] <= 1e-24 * values.max()).any(axis=1)
        variances[inexact] = spheres[inexact] = np.nan
        constants = (np.log(variances) + LOG_2PI).sum(axis=2, keepdims=True) / 2

        def log_densities(inside: Floats, outside: Floats) -> Floats:
            densities = np.empty((*variances.shape[:2], len(inside)))
            for k, mean in enumerate(self.moments.means):
                rotated = vectors[k].T @ (inside - mean).T
                densities[:, k] = (-0.5 / variances[:, k]) @ np.square(rotated, out=rotated)
            densities += self.span.log_density_outside(outside, spheres) - constants
            return densities

        return log_densities, np.flatnonzero(inexact)

    def left_out(self, gamma: float, lambda_: float, k: int, x: Floats) -> Floats:
        """Log densities, up to a constant, of training rows of class k, each when left out.

        Without a row each covariance loses a matrix of rank one, and its sphere shrinks a little
        (Friedman 1989, section 4). NaN marks a row for which that would be inexact.
        """
        count, counts = self.moments.counts[k], self.moments.counts.copy()
        counts[k] -= 1
        own, pooled = _scatter_weights(counts, lambda_)
        losses = (pooled + own * (np.arange(len(counts)) == k)) * count / (count - 1)
        residuals = x - self.moments.means[k]
        lengths = np.einsum("ij,ij->i", residuals, residuals)
        densities = np.empty((len(x), len(counts)))
        for j, covariance in enumerate(self._blended(counts, lambda_)):
            # Without a sphere units play no part, and unit variances keep the most digits.
            units = np.sqrt(covariance.diagonal()) if gamma == 0 else np.ones(len(covariance))
            values, vectors = np.linalg.eigh(covariance / units / units[:, None])
            vectors /= units[:, None]
            spheres = gamma * (values.sum() - losses[j] * lengths) / self.width
            variances = (1 - gamma) * values + spheres[:, None]
            variances[variances[:, 0] * WORST_CONDITION <= values[-1]] = np.nan
            lost = residuals @ vectors
            gaps = lost + (self.moments.means[k] - self.moments.means[j]) @ vectors
            if j == k:
                gaps *= count / (count - 1)
            lost *= np.sqrt((1 - gamma) * losses[j])
            left = 1 - np.vecdot(lost, lost / variances)
            left[left < 1e-6] = np.nan
            weighted = gaps / variances
            distances = np.vecdot(gaps, weighted) + np.vecdot(lost, weighted) ** 2 / left
            log_volumes = np.log(variances).sum(axis=1) + np.log(left) + 2 * np.log(units).sum()
            spheres[np.isnan(left)] = np.nan
            outside = self.span.log_density_outside(np.zeros(len(x)), spheres)
            densities[:, j] = outside - (distances + log_volumes) / 2
        return densities
