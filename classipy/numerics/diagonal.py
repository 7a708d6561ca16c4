"""Normal densities with independent columns, for several classes at once."""

from dataclasses import dataclass

import numpy as np

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.generative import LOG_2PI, GaussianRule
from classipy.numerics.linear_scores import LinearScores

# Expanding (x - mean)^2 about a point at this squared distance from the mean costs four digits.
NEAR = 1e4


@dataclass(frozen=True, eq=False)
class DiagonalNormal:
    """A normal density for each class, with a diagonal covariance.

    >>> normal = DiagonalNormal(np.array([[0.0], [1.0]]), np.array([[1.0], [4.0]]))
    >>> np.exp(normal.log_densities(np.array([[0.0]]))).round(4).tolist()
    [[0.3989, 0.176]]
    """

    means: Floats
    """Classes by columns."""
    variances: Floats
    """Classes by columns, positive. An infinite variance leaves that column out."""

    @cached_property
    def log_normalisers(self) -> Floats:
        """Each class's log density at its own mean."""
        used = np.isfinite(self.variances)
        return -np.sum(np.log(self.variances) + LOG_2PI, axis=1, where=used) / 2

    def log_densities(self, x: Floats) -> Floats:
        """Rows by classes, for one column-major block.

        Classes whose means are near each other expand their squared distances about one centre,
        and so share two matrix products.
        """
        by_class, left = np.empty((len(self.means), len(x))), np.arange(len(self.means))
        while len(left):
            centre = self.means[left[0]]
            gaps, precisions = self.means[left] - centre, 1 / self.variances[left]
            to_centre = np.vecdot(gaps**2, precisions)
            far = to_centre > NEAR + 10 * len(centre)
            centred = x.T - centre[:, None]
            distances = (-2 * gaps * precisions)[~far] @ centred
            distances += precisions[~far] @ np.square(centred, out=centred)
            distances += to_centre[~far, None]
            by_class[left[~far]], left = distances, left[far]
        by_class *= -0.5
        by_class += self.log_normalisers[:, None]
        return by_class.T


def centre_means(counts: Ints, means: Floats) -> tuple[Floats, Floats]:
    """The overall mean, and each class's gap from it: exactly zero where the means are equal."""
    gaps = means - means[0]
    drift = counts @ gaps / counts.sum()
    return means[0] + drift, gaps - drift


@dataclass(frozen=True, eq=False)
class LinearDiagonalRule(GaussianRule):
    """Normal classes about the centroids `centre + gaps` that share a diagonal covariance."""

    centre: Floats
    gaps: Floats
    variances: Floats
    """One for each column. An infinite variance leaves that column out."""

    @cached_property
    def _linear(self) -> LinearScores:
        return LinearScores(self.centre, self.gaps, self.variances**-0.5)

    def log_posteriors(self, x: Floats) -> Floats:
        scores = self._linear(x)
        scores += self.log_prior
        return scores

    def log_densities(self, x: Floats) -> Floats:
        variances = np.broadcast_to(self.variances, self.gaps.shape)
        return DiagonalNormal(self.gaps, variances).log_densities(x - self.centre)

    def discriminants(self, x: Floats) -> Floats:
        centroids = self.centre + self.gaps
        slopes = centroids / self.variances
        return x @ slopes.T - np.vecdot(slopes, centroids) / 2 + self.log_prior
