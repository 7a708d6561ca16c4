"""Normal groups that share one covariance matrix: the mathematics of lda, fda and mda."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from classipy.caching import cached_property
from classipy.errors import ClassipyError, CollinearityWarning, listing, warn
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import LOG_2PI, GaussianRule
from classipy.numerics.linear_scores import LinearScores
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.roots import independent_columns, qr_root, residual_roots, scatter_roots
from classipy.numerics.sample import Layout, Sample, Source
from classipy.numerics.scoring import Affine, by_rows

# As in MASS, a direction with less than this share of the predictors' spread is left out.
TOLERANCE = 1e-4
# A discriminant direction this much weaker than the first may be only rounding.
FAINTEST = 1e-7


@dataclass(frozen=True, eq=False)
class LdaRule(GaussianRule):
    root: Floats
    """R'R is the pooled covariance."""
    whitening: Floats
    """Columns by rank: maps rows to coordinates in which the covariance is the identity."""
    canonical: bool = False
    """MASS's directions weigh the groups by the prior. Canonical ones, those of optimal scoring,
    weigh them by their counts and keep even faint directions."""
    step_path: Mapping[str, Any] | None = None
    """The columns of the table of steps, if `step` chose the terms."""

    @cached_property
    def directions(self) -> tuple[Affine, Floats]:
        """The projection onto the discriminant directions, and the singular value of each."""
        n, df = self.counts.sum(), len(self.counts) - 1
        shares, least = (self.counts / n, FAINTEST) if self.canonical else (self.prior, TOLERANCE)
        centre = shares @ self.means
        between = np.sqrt(n * shares / df)[:, None] * ((self.means - centre) @ self.whitening)
        _, ratios, axes = np.linalg.svd(between, full_matrices=False)
        kept = min(max(int((ratios > least * ratios[0]).sum()), 1), df)
        return Affine.of(centre, self.whitening @ axes[:kept].T, np.zeros(kept)), ratios[:kept]

    def unseen_gap(self) -> float:
        """How far the means differ, in standard deviations, in the directions left out."""
        if self.whitening.shape[1] == len(self.whitening):
            return 0
        gaps = self.means - self.means[0]
        seen = gaps @ self.whitening @ (self.root @ self.whitening).T @ self.root
        return float((abs(seen - gaps) / np.linalg.norm(self.root, axis=0)).max())

    def reduced(self, dimension: int) -> Self:
        """The rule that sees a row only through its first few discriminants."""
        return replace(self, whitening=self.directions[0].slopes[:, :dimension])

    @cached_property
    def _linear(self) -> LinearScores:
        return LinearScores(np.zeros(len(self.whitening)), self.means, self.whitening)

    def log_posteriors(self, x: Floats) -> Floats:
        scores = self._linear(x)
        scores += self.log_prior
        return scores

    def log_densities(self, x: Floats) -> Floats:
        distances = [(((x - mean) @ self.whitening) ** 2).sum(axis=1) for mean in self.means]
        log_volume = -np.log(np.abs(qr_root(self.whitening).diagonal())).sum()
        return -(np.transpose(distances) + self.whitening.shape[1] * LOG_2PI) / 2 - log_volume

    def discriminants(self, x: Floats) -> Floats:
        centroids = self.means @ self.whitening
        return x @ self.whitening @ centroids.T - (centroids**2).sum(axis=1) / 2 + self.log_prior

    def left_out(self, sample: Sample, divisor: int, least_left: float) -> Floats:
        """Leaving a row out changes one mean, and the pooled scatter by a matrix of rank one.

        The covariance is the scatter over `divisor`. A row gets NaN if, in some direction, less
        than the share `least_left` of the scatter would remain without it.
        """
        centre = self.prior @ self.means
        centroids = (self.means - centre) @ self.whitening
        whiten = Affine.of(centre, self.whitening, np.zeros(self.whitening.shape[1]))
        inflation = self.counts / np.maximum(self.counts - 1, 1)
        gaps = ((centroids[:, None] - centroids) ** 2).sum(axis=2)

        def scores(rows: slice) -> Floats:
            y = sample.y[rows]
            residuals = whiten(sample.matrix[rows]).T
            residuals -= centroids.T.take(y, axis=1)
            own = np.einsum("ji,ji->i", residuals, residuals)
            grown, every = inflation[y], np.arange(len(y))
            along = centroids @ residuals
            along = own + (along[y, every] - along)  # the residual times (row - each class mean)
            distances = 2 * along - own + gaps.take(y, axis=1)
            along[y, every], distances[y, every] = grown * own, grown**2 * own
            left = 1 - grown * own / divisor
            left[left < least_left] = np.nan
            distances += along**2 * (grown / (divisor * left))
            return (self.log_prior[:, None] - distances * ((divisor - 1) / divisor / 2)).T

        return by_rows(scores, (len(sample), sample.n_classes), sample.width)


def check_spread(name: str, layout: Layout, moments: Moments) -> None:
    """Refuse predictors that do not vary within classes."""
    if moments.counts.sum() == len(moments.counts):
        raise ClassipyError(
            f"{name} needs more rows than classes, to see the spread within a class."
        )
    if constant := [layout.names[j] for j in np.flatnonzero(moments.flat)]:
        raise ClassipyError(
            f"{name} cannot use a predictor that is constant within every class: "
            f"{listing(constant)}. Remove it from the formula, or use "
            "rda, which regularises the covariance."
        )


def _warn_of_collinearity(name: str, layout: Layout, unit_root: Floats, rank: int, df: int) -> None:
    width = len(layout.names)
    if width > df:
        cause = f"there are {width:,} of them and only {df:,} degrees of freedom within classes"
        advice = "dlda, nsc, rda and glmnet are made for such data"
    else:
        kept = independent_columns(unit_root, np.full(width, TOLERANCE * np.sqrt(width)))
        explained = [layout.names[j] for j in np.setdiff1d(np.arange(width), kept)]
        cause = f"earlier ones explain {listing(explained)}"
        cause = cause if explained else "a combination of them barely varies within classes"
        advice = "remove the redundant terms to make the coefficients unique"
    warn(
        f"The predictors are collinear: {cause}. {name} uses the {rank:,} directions in which "
        f"they vary; {advice}.",
        CollinearityWarning,
    )


def within_moments(source: Source) -> Moments:
    """The moments, with no cross-products if there are more columns than rows."""
    wide = isinstance(source, Sample) and source.width >= len(source)
    return class_moments(source, "diagonal" if wide else "pooled")


def within_root(source: Source, moments: Moments) -> Floats:
    """A root of the pooled scatter."""
    if moments.shape == "diagonal":
        return residual_roots(source, moments.means, pooled=True)[0]
    return scatter_roots(source, moments)[0]


def pooled_covariance(name: str, source: Source) -> tuple[Moments, Floats, Floats]:
    """The moments, a root of the unbiased pooled covariance, and the whitening that undoes it."""
    moments = within_moments(source)
    check_spread(name, source.layout, moments)
    df = int(moments.counts.sum()) - len(moments.counts)
    root = within_root(source, moments) / np.sqrt(df)
    sds = np.linalg.norm(root, axis=0)
    _, spreads, axes = np.linalg.svd(root / sds, full_matrices=False)
    rank = int(np.count_nonzero(spreads > TOLERANCE))
    if rank < len(sds):
        _warn_of_collinearity(name, source.layout, root / sds, rank, df)
    return moments, root, axes[:rank].T / spreads[:rank] / sds[:, None]
