"""Sandwich covariances, from any regression's scores (MacKinnon and White, 1985; Zeileis, 2006)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from classipy.models.regression.solvers.descent import inverse_root
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.products import (
    Columns,
    coded_blocks,
    total_products,
    working_columns,
)
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.sample import AddsByField, Sample, Source

FULL_LEVERAGE = 1 - 1e-10


class Scores(NamedTuple):
    """The slopes of each row's weighted log-likelihood in the solver's coefficients."""

    of_equations: Floats
    """In each linear predictor, by rows. A coefficient's is this times its column."""
    of_others: Floats | None = None
    """In any coefficients that follow those of the columns, by rows."""
    kept: Bools | None = None
    """Equations by columns: the coefficients that the solver works on, if not all."""
    weights: Floats | None = None
    """With one equation, the working weights, which give the leverages."""

    def among(self, z: Columns) -> Ints:
        """Where the solver's coefficients lie among every equation's, and then the others."""
        kept = np.ones(len(self.of_equations) * z.rank, bool) if self.kept is None else self.kept
        return np.flatnonzero(np.r_[kept.ravel(), np.ones(len(self.others), bool)])

    @property
    def others(self) -> Floats:
        return self.of_equations[:0] if self.of_others is None else self.of_others

    def crossed(self, z: Columns, divisors: Floats | float, units: Floats) -> Floats:
        """The cross-products of the rows' scores over their `divisors`, in these `units`."""
        slopes, others = self.of_equations / divisors, self.others / divisors
        # Slopes of at most one keep the products as safe from overflow as the information is.
        sizes = np.abs(slopes).max(axis=1, initial=1e-300)
        slopes /= sizes[:, None]
        own = [z.crossed(each, last=len(slopes) == 1 and not len(others)) for each in slopes]
        blocks = [[each] * len(own) for each in own]
        for a, b in combinations(range(len(own)), 2):  # 2 a b = (a + b)^2 - a^2 - b^2
            blocks[a][b] = blocks[b][a] = (z.crossed(slopes[a] + slopes[b]) - own[a] - own[b]) / 2
        products = np.block(blocks)
        if len(others):
            between = np.hstack([z.summed(each * others) for each in slopes])
            products = np.block([[products, between.T], [between, others @ others.T]])
        among = self.among(z)
        scales = np.r_[sizes.repeat(z.rank), np.ones(len(others))][among, None] / units
        return products[np.ix_(among, among)] * scales * scales.T

    def by_group(self, z: Columns, groups: Ints) -> Floats:
        """The totals of each group's scores: groups by coefficients."""
        starts = np.arange(len(groups) + 1)
        totals = [z.grouped(sparse.csc_array((each, groups, starts))) for each in self.of_equations]
        others = [np.bincount(groups, each)[:, None] for each in self.others]
        return np.hstack([*totals, *others])[:, self.among(z)]


Scorer: TypeAlias = Callable[[Estimate, Sample, Columns], Scores]
"""The scores of a block, given its working columns."""


@dataclass(frozen=True, eq=False)
class Meat(AddsByField):
    """The scores' cross-products."""

    products: Floats
    n_pinned: Ints
    """For each of the design's coefficients, the rows of leverage one on which it rests."""


def cases_in(block: Sample, are_counts: bool) -> Floats | float:
    """How many independent cases each row is. A row of trials is one, as in R."""
    return block.row_weights if are_counts and not block.is_grouped else 1.0


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Products are in units of the information's diagonal, so that none over- or underflows."""

    estimate: Estimate
    scorer: Scorer
    units: Floats
    bread: Floats
    """A root of the inverse information."""

    @classmethod
    def of(cls, estimate: Estimate, scorer: Scorer) -> "Sandwich":
        information = np.asarray(estimate.information)
        sizes = np.sqrt(np.maximum(information.diagonal(), 1e-300))[:, None]
        return cls(estimate, scorer, sizes, inverse_root(information))

    def _scores(self, block: Sample) -> tuple[Scores, Columns]:
        z = working_columns(self.estimate.basis, block.matrix)
        return self.scorer(self.estimate, block, z), z

    def by_row(self, source: Source, power: float, are_counts: bool) -> Meat:
        """Each case's scores are divided by one less its leverage, to this power."""
        estimate, bread = self.estimate, self.bread
        terms = estimate.to_original(estimate.to_working(bread))

        def meat(block: Sample) -> Meat:
            scores, z = self._scores(block)
            cases = cases_in(block, are_counts)
            shrink, n_pinned = np.sqrt(cases), np.zeros(len(terms), int)
            if power:
                white = z.combined(bread.T)
                hat = np.einsum("ji,ji->i", white, white) * scores.weights / cases
                # A row that the fit must pass through has no residual, and so tells nothing.
                shrink = shrink * np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf) ** power
                pinned = white[:, hat >= FULL_LEVERAGE]
                sizes = np.outer(np.linalg.norm(terms, axis=1), np.linalg.norm(pinned, axis=0))
                n_pinned = (np.abs(terms @ pinned) > 1e-7 * sizes).sum(axis=1)
            return Meat(scores.crossed(z, shrink, self.units), n_pinned)

        # Leverages write out a value for each row and coefficient, so their blocks stay short.
        return source.total(meat) if power else total_products(source, estimate.basis, meat)

    def by_cluster(self, sample: Sample, codes: Ints) -> Floats:
        """The products of the clusters' totals, times G / (G - 1) for G clusters."""

        def block_totals(rows: slice) -> tuple[Ints, Floats]:
            scores, z = self._scores(sample.take(rows))
            present, which = np.unique(codes[rows], return_inverse=True)
            return present, scores.by_group(z, which)

        totals = np.zeros((codes.max() + 1, len(self.bread)))
        blocks = coded_blocks(sample, self.estimate.basis) or row_blocks(*sample.matrix.shape)
        for present, sums in in_threads(block_totals, blocks):
            totals[present] += sums
        totals /= self.units.T
        return np.dot(totals.T, totals) * len(totals) / (len(totals) - 1)

    def root(self, products: Floats) -> tuple[Floats, bool]:
        """In working coefficients; and whether it had negative variances, which are now zero."""
        whitening = self.bread * self.units
        values, vectors = np.linalg.eigh(whitening.T @ products @ whitening)
        root = self.bread @ (vectors * np.sqrt(np.maximum(values, 0)))
        is_negative = values.min(initial=0) < -1e-8 * values.max(initial=0)
        return self.estimate.to_working(root), bool(is_negative)
