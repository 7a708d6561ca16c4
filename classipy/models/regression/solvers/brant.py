"""Brant's (1990) test that the binary regressions at an ordinal model's cuts share their slopes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.ordinal import CUMULATIVE_LINKS
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Layout, Sample, Source, Statistic


@dataclass(frozen=True, eq=False)
class SplitAt:
    """The rows as two classes: those up to a cut, and those above it."""

    source: Source
    cut: int

    @property
    def layout(self) -> Layout:
        return replace(self.source.layout, classes=("below", "above"))

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        layout, cut = self.layout, self.cut
        return self.source.total(lambda b: statistic(replace(b, layout=layout, y=1 * (b.y > cut))))


def _score_products(block: Sample, fits: Sequence[Estimate], link_name: str) -> Floats:
    """The covariance of the binary fits' scores: cuts by columns by cuts by columns."""
    link, z = CUMULATIVE_LINKS[link_name], [fit.basis.columns(block.x) for fit in fits]
    at = -np.array([fit.solution @ own for fit, own in zip(fits, z, strict=True)])
    at = at if block.offset is None else at - block.offset
    over_below, over_above = link.hazards(at, *link.log_tails(at))
    over_above = over_above if block.weights is None else over_above * block.weights
    products = np.empty((len(fits), len(z[0])) * 2)
    for j, k in combinations_with_replacement(range(len(fits)), 2):
        products[j, :, k] = (z[j] * (over_above[j] * over_below[k])) @ z[k].T
        products[k, :, j] = products[j, :, k].T
    return products


def brant_statistics(source: Source, fits: Sequence[Estimate], link: str) -> Floats:
    """Wald's statistic for all the estimated slopes, and then for each.

    It is NaN where the binary fits cross so far that their covariance is not positive.
    """
    products = source.total(partial(_score_products, fits=fits, link_name=link))
    kept, n_cuts = fits[0].basis.kept[1:], len(fits)
    # From each fit's scores to its slopes, and then to their differences between cuts.
    moves = [
        fit.basis.to_original(np.linalg.inv(products[j, :, j]))[kept] for j, fit in enumerate(fits)
    ]
    differences = np.kron(np.diff(np.eye(n_cuts), axis=0), np.eye(len(kept)))
    reading = differences @ linalg.block_diag(*moves)
    covariance = reading @ products.reshape(reading.shape[1], -1) @ reading.T
    gaps = differences @ np.concatenate([fit.coefficients[0, kept - 1] for fit in fits])

    def wald(part: slice) -> float:
        root, failed = linalg.lapack.dpotrf(covariance[part, part], lower=True)
        if failed:
            return np.nan
        return float((linalg.solve_triangular(root, gaps[part], lower=True) ** 2).sum())

    each = [slice(j, None, len(kept)) for j in range(len(kept))]
    return np.array([wald(part) for part in (slice(None), *each)])
