"""Shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002), along a path of thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from classipy.caching import cached_property
from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.diagonal import centre_means
from classipy.numerics.moments import class_moments
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import softmax

PATH_LENGTH = 30


@dataclass(frozen=True, eq=False)
class Centroids:
    """The class means, measured from the overall mean in damped standard deviations."""

    counts: Ints
    means: Floats
    centre: Floats
    s0: float
    sds: Floats
    """The pooled standard deviations plus `s0`."""
    gaps: Floats
    """Classes by columns, in units of `sds`."""
    errors: Floats
    """For each class, the standard error of its gaps."""

    @classmethod
    def of(cls, sample: Sample) -> Self:
        moments = class_moments(sample, "diagonal")
        counts, n = moments.counts, len(sample)
        squares = np.where(moments.flat, 0, moments.squares.sum(axis=0))
        if not squares.any():
            raise ClassipyError(
                "nsc needs a predictor that varies within some class. Add rows or predictors."
            )
        sds = np.sqrt(squares / (n - len(counts)))
        s0 = float(np.median(sds) or np.median(sds[sds > 0]))
        centre, gaps = centre_means(counts, moments.means)
        sds += s0
        return cls(counts, moments.means, centre, s0, sds, gaps / sds, np.sqrt(1 / counts - 1 / n))

    @cached_property
    def dropout(self) -> Floats:
        """For each column, the threshold at which it drops out."""
        return (np.abs(self.gaps) / self.errors[:, None]).max(axis=0)

    @property
    def thresholds(self) -> Floats:
        """Even steps from keeping every column to keeping none."""
        return np.linspace(0, self.dropout.max(), PATH_LENGTH)

    def shrunken(self, threshold: float) -> Floats:
        """The gaps, each moved towards zero by `threshold` standard errors."""
        return np.where(self.dropout > threshold, _shrink(self.gaps, threshold * self.errors), 0)

    def path_log_densities(self, x: Floats, thresholds: Floats) -> Iterator[Floats]:
        """For each threshold, rows by classes of log densities, up to a constant in each row."""
        # In order of dropout, the columns that survive any threshold are the first few.
        order = np.argsort(-self.dropout)
        standard, gaps = x.T[order], self.gaps.take(order, axis=1)
        standard -= self.centre[order, None]
        standard /= self.sds[order, None]
        widths = np.searchsorted(-self.dropout[order], -thresholds)
        # Measured from a far class, or from a mean that it drags, the others' odds are rounding.
        central = np.abs(gaps - np.median(gaps, axis=0)).sum(axis=1).argmin()
        for threshold, width in zip(thresholds, widths, strict=True):
            shrunken = _shrink(gaps[:, :width], threshold * self.errors)
            apart = shrunken - shrunken[central]
            by_class = apart @ standard[:width]
            by_class -= np.vecdot(apart, shrunken + shrunken[central])[:, None] / 2
            yield by_class.T

    def path_posteriors(self, x: Floats, thresholds: Floats, prior: Floats) -> Floats:
        """Rows by thresholds by classes."""
        by_class = np.stack([each.T for each in self.path_log_densities(x, thresholds)], axis=1)
        with np.errstate(divide="ignore"):
            by_class += np.log(prior)[:, None, None]
        return softmax(by_class.T)


def _shrink(gaps: Floats, amounts: Floats) -> Floats:
    return gaps - np.minimum(np.maximum(gaps, -amounts[:, None]), amounts[:, None])
