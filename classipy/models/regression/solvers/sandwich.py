"""Sandwich covariances, from any regression's scores (MacKinnon and White, 1985; Zeileis, 2006)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from classipy.models.regression.solvers.descent import inverse_root
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks, scratch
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

    def written_out(self, z: Floats) -> Floats:
        """Coefficients by rows. This may spoil the working columns `z`."""
        slopes = self.of_equations
        if len(slopes) == 1:
            values = np.multiply(z, slopes, out=z)
        else:
            values = (slopes[:, None] * z).reshape(len(slopes) * len(z), z.shape[1])
        values = values if self.kept is None else values[self.kept.ravel()]
        return values if self.of_others is None else np.vstack([values, self.of_others])


Scorer: TypeAlias = Callable[[Estimate, Sample, Floats], Scores]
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

    def _scores(self, block: Sample) -> tuple[Scores, Floats]:
        basis = self.estimate.basis
        z = basis.columns(block.x, scratch(basis.intercept + block.width, len(block)))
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
                white = bread.T @ z
                hat = np.einsum("ji,ji->i", white, white) * scores.weights / cases
                # A row that the fit must pass through has no residual, and so tells nothing.
                shrink = shrink * np.where(hat < FULL_LEVERAGE, 1 - hat, np.inf) ** power
                pinned = white[:, hat >= FULL_LEVERAGE]
                sizes = np.outer(np.linalg.norm(terms, axis=1), np.linalg.norm(pinned, axis=0))
                n_pinned = (np.abs(terms @ pinned) > 1e-7 * sizes).sum(axis=1)
            others = None if scores.of_others is None else scores.of_others / shrink
            scores = scores._replace(of_equations=scores.of_equations / shrink, of_others=others)
            values = scores.written_out(z)
            values /= self.units
            return Meat(np.dot(values, values.T), n_pinned)

        return source.total(meat)

    def by_cluster(self, sample: Sample, codes: Ints) -> Floats:
        """The products of the clusters' totals, times G / (G - 1) for G clusters."""

        def block_totals(rows: slice) -> tuple[Ints, Floats]:
            scores, z = self._scores(sample.take(rows))
            present, which = np.unique(codes[rows], return_inverse=True)
            members = sparse.csc_array((np.ones(len(which)), which, np.arange(len(which) + 1)))
            return present, members @ scores.written_out(z).T

        totals = np.zeros((codes.max() + 1, len(self.bread)))
        for present, sums in in_threads(block_totals, row_blocks(len(sample), len(self.bread))):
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
