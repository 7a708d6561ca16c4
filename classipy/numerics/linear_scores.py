"""The log densities of normal classes that share a covariance, up to a constant in each row."""

from dataclasses import dataclass

import numpy as np

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats
from classipy.numerics.scoring import Affine

# A score this large leaves the differences between classes only ten decimals.
LARGE = 1e6


@dataclass(frozen=True, eq=False)
class LinearScores:
    """For classes whose means are `centre + gaps`."""

    centre: Floats
    gaps: Floats
    whitening: Floats
    """A matrix; or, for a diagonal covariance, one over each standard deviation."""

    def _against(self, k: int, first: int = 0) -> Affine:
        """The log densities of the classes from `first` on, less that of class k."""
        gaps, whitening = self.gaps[first:] - self.gaps[k], self.whitening
        white = gaps * whitening if whitening.ndim == 1 else gaps @ whitening
        slopes = (white * whitening).T if whitening.ndim == 1 else whitening @ white.T
        return Affine.of(self.centre + self.gaps[k], slopes, -np.vecdot(white, white) / 2)

    @cached_property
    def _against_first(self) -> Affine:
        """Without its own zeros, two classes take a product with a vector, at twice the speed."""
        return self._against(0, first=1)

    def __call__(self, x: Floats) -> Floats:
        """Rows by classes. A row far from the first class is measured from its best one."""
        scores = np.zeros((len(self.gaps), len(x))).T
        self._against_first(x, out=scores[:, 1:])
        if not scores.max(initial=0) < LARGE:
            best = np.where(scores.max(axis=1) > LARGE, scores.argmax(axis=1), 0)
            for k in np.unique(best[best > 0]).tolist():
                scores[best == k] = self._against(k)(x[best == k])
        return scores
