"""Normal groups that share one covariance matrix: the mathematics of lda, fda and mda."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from classipy.errors import ClassipyError, CollinearityWarning, listing, warn
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.diagonal import central_class
from classipy.numerics.generative import LOG_2PI, GaussianRule, constant_columns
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
    linear: Affine
    """The classes' log densities, less that of a central one."""
    projection: Affine
    """Onto the discriminant directions."""
    svd: Floats

    def log_posteriors(self, x: Floats) -> Floats:
        by_class = self.linear(x).T
        by_class += self.log_prior[:, None]
        return by_class.T

    def log_densities(self, x: Floats) -> Floats:
        distances = [(((x - mean) @ self.whitening) ** 2).sum(axis=1) for mean in self.means]
        log_volume = -np.log(np.abs(qr_root(self.whitening).diagonal())).sum()
        return -(np.transpose(distances) + self.whitening.shape[1] * LOG_2PI) / 2 - log_volume

    def discriminants(self, x: Floats) -> Floats:
        centroids = self.means @ self.whitening
        return x @ self.whitening @ centroids.T - (centroids**2).sum(axis=1) / 2 + self.log_prior


def check_spread(name: str, layout: Layout, moments: Moments) -> None:
    """Refuse predictors that do not vary within classes."""
    n_rows = moments.counts.sum()
    if n_rows == len(moments.counts):
        raise ClassipyError(
            f"{name} needs more rows than classes, to see the spread within a class."
        )
    sizes = np.abs(moments.means).max(axis=0)
    constant = constant_columns(moments.squares.sum(axis=0), n_rows, sizes)
    if len(constant):
        raise ClassipyError(
            f"{name} cannot use a predictor that is constant within every class: "
            f"{listing([layout.names[j] for j in constant])}. Remove it from the formula, or use "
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
        advice = "remove the redundant terms to make the coefficients unique"
    warn(
        f"The predictors are collinear: {cause}. {name} uses the {rank:,} directions in which "
        f"they vary; {advice}.",
        CollinearityWarning,
    )


def pooled_covariance(name: str, source: Source) -> tuple[Moments, Floats, Floats]:
    """The moments, a root of the unbiased pooled covariance, and the whitening that undoes it."""
    wide = isinstance(source, Sample) and source.width >= len(source)
    moments = class_moments(source, "diagonal" if wide else "pooled")
    check_spread(name, source.layout, moments)
    counts, means = moments.counts, moments.means
    (root,) = residual_roots(source, means, pooled=True) if wide else scatter_roots(source, moments)
    df = int(counts.sum()) - len(counts)
    root = root / np.sqrt(df)
    sds = np.linalg.norm(root, axis=0)
    _, spreads, axes = np.linalg.svd(root / sds, full_matrices=False)
    rank = int(np.count_nonzero(spreads > TOLERANCE))
    if rank < len(sds):
        _warn_of_collinearity(name, source.layout, root / sds, rank, df)
    return moments, root, axes[:rank].T / spreads[:rank] / sds[:, None]


def linear_rule(
    prior: Floats,
    counts: Ints | Floats,
    means: Floats,
    root: Floats,
    whitening: Floats,
    *,
    canonical: bool = False,
) -> LdaRule:
    """The rule, and the discriminant directions, for groups with these means and covariance.

    The directions are MASS's, which weigh the groups by the prior. `canonical` ones are those of
    optimal scoring, which weigh them by their counts and keep even faint directions.
    """
    shares, faintest = (counts / counts.sum(), FAINTEST) if canonical else (prior, TOLERANCE)
    centre = shares @ means
    centroids = (means - centre) @ whitening
    between = np.sqrt(counts.sum() * shares / (len(counts) - 1))[:, None] * centroids
    _, ratios, directions = np.linalg.svd(between, full_matrices=False)
    n_directions = min(max(int((ratios > faintest * ratios[0]).sum()), 1), len(counts) - 1)
    origin = means[central_class(centroids)]
    gaps = (means - origin) @ whitening
    return LdaRule(
        prior,
        cast(Ints, counts),  # for subclasses these are expected counts, not whole
        means,
        root,
        whitening,
        Affine.of(origin, whitening @ gaps.T, -np.vecdot(gaps, gaps) / 2),
        Affine.of(centre, whitening @ directions[:n_directions].T, np.zeros(n_directions)),
        ratios[:n_directions],
    )


def left_out_scores(sample: Sample, rule: LdaRule, divisor: int, least_left: float) -> Floats:
    """Leaving a row out changes one mean, and the pooled scatter by a matrix of rank one.

    The covariance is the scatter over `divisor`. A row gets NaN if, in some direction, less than
    the share `least_left` of the scatter would remain without it.
    """
    centre = rule.prior @ rule.means
    centroids = (rule.means - centre) @ rule.whitening
    whiten = Affine.of(centre, rule.whitening, np.zeros(rule.whitening.shape[1]))
    inflation = rule.counts / np.maximum(rule.counts - 1, 1)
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
        return (rule.log_prior[:, None] - distances * ((divisor - 1) / divisor / 2)).T

    return by_rows(scores, (len(sample), sample.n_classes), sample.width)
