"""All products of the predictors up to a total degree, as a choice of basis for fda."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from classipy.errors import ClassipyError, CollinearityWarning, listing, warn
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.moments import Moments
from classipy.numerics.sample import Sample

MAX_TERMS = 5000


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A basis whose columns are products of the columns of `(x - centre) / scale`."""

    centre: Floats
    scale: Floats
    factors: Ints
    """Terms by degree: the columns that each term multiplies, with -1 for none."""

    @classmethod
    def of(cls, moments: Moments, degree: int) -> "Polynomial":
        """The terms of lower degree come first. At degree 1 the columns keep their units."""
        width = moments.means.shape[1]
        factors = np.array(list(combinations_with_replacement(range(-1, width), degree))[1:])
        if degree == 1:
            return cls(np.zeros(width), np.ones(width), factors)
        sds = np.sqrt(moments.total_squares / (moments.counts.sum() - 1))
        return cls(moments.centre, sds, factors)

    def __len__(self) -> int:
        return len(self.factors)

    def __call__(self, x: Floats) -> Floats:
        standard = np.empty((len(self.centre) + 1, len(x)))
        np.subtract(x.T, self.centre[:, None], out=standard[:-1])
        standard[:-1] /= self.scale[:, None]
        standard[-1] = 1
        columns = standard[self.factors[:, 0]]
        for factor in self.factors.T[1:]:
            columns *= standard[factor]
        return columns.T

    def labels(self, names: Sequence[str]) -> list[str]:
        powers = (Counter(j for j in term if j >= 0) for term in self.factors.tolist())
        return ["*".join(names[j] + f"^{p}" * (p > 1) for j, p in term.items()) for term in powers]

    def select(self, kept: Ints) -> "Polynomial":
        return replace(self, factors=self.factors[kept])


def check_size(sample: Sample, degree: int) -> None:
    n_terms = comb(sample.width + degree, degree) - 1
    if n_terms > MAX_TERMS:
        raise ClassipyError(
            f"A polynomial of degree {degree} in {sample.width:,} predictors has "
            f"{n_terms:,} terms, and the limit is {MAX_TERMS:,}. Lower degree, use "
            'fewer predictors, or use method="mars" or rda.'
        )


def check_rank(sample: Sample, degree: int, kept: Ints) -> None:
    names, df = sample.layout.names, len(sample) - sample.n_classes
    if len(kept) > df:
        raise ClassipyError(
            f"fda's polynomial of degree {degree} has more terms than the {df:,} degrees "
            "of freedom within classes, so it would fit any labels exactly. Lower degree, use "
            'fewer predictors, or use method="mars", rda or dlda.'
        )
    if explained := [names[j] for j in np.setdiff1d(np.arange(len(names)), kept)]:
        warn(
            f"The predictors are collinear: earlier ones explain {listing(explained)}, which "
            "fda leaves out. Remove the redundant terms from the formula.",
            CollinearityWarning,
        )
