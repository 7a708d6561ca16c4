"""Dealing counted cases into folds, as their rows would be dealt if they were written out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from classipy.assessment.folds import Resample, TrainingSet, resamples_of
from classipy.errors import ClassipyError
from classipy.numerics.arrays import Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.rcompat.random_stream import RRandom

MOST_WRITTEN_OUT = 1_000_000
"""Up to this many cases, each is dealt by R's own draws."""
MOST_IN_A_CLASS = 10**9 - 1
"""The limit of numpy's hypergeometric draws."""

FoldSizes = Callable[[int, np.random.Generator], Ints]
"""How many of a class's cases each fold holds out."""


def has_counts(sample: Sample) -> bool:
    """Whether some row stands for several cases."""
    return sample.layout.are_counts and sample.weights is not None and sample.weights.max() > 1.5


def written_order(sample: Sample, cases: Cases) -> Ints:
    """The cells in the order of their rows, with a row's successes before its failures."""
    if sample.proportion is None:
        return np.arange(len(cases))
    return np.lexsort((cases.y != sample.layout.classes.index("1"), cases.rows))


def fold_sizes(n_folds: int) -> FoldSizes:
    return lambda n, rng: n // n_folds + (rng.permutation(n_folds) < n % n_folds)


def holdout_size(p: float) -> FoldSizes:
    return lambda n, _: np.array([n - math.ceil(n * p)])


@dataclass(frozen=True, eq=False)
class Deck:
    """The distinct cases of some rows. A bootstrap replicate may hold several copies of each."""

    cases: Cases
    order: Ints
    sizes: Ints
    """The number of distinct cases in each cell."""

    @classmethod
    def of(cls, rows: TrainingSet) -> "Deck":
        cases = rows.sample.cases()
        sizes = cases.weights if rows.copies is None else cases.weights / rows.copies
        if np.bincount(cases.y, sizes).max() > MOST_IN_A_CLASS:
            raise ClassipyError(
                f"Random folds take at most {MOST_IN_A_CLASS:,} cases of a class. Use loocv(), or "
                "hold out whole rows with a fold id for each."
            )
        return cls(cases, written_order(rows.sample, cases), sizes.round().astype(np.intp))

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def written_out(self) -> Ints:
        """Each case's cell."""
        return self.order.repeat(self.sizes[self.order])

    def resamples_of(self, fold_ids: Ints) -> list[Resample]:
        """From each case's fold."""
        cells = self.written_out()
        held = (cells[each.held_out] for each in resamples_of(fold_ids))
        return [self._holding(*np.unique(each, return_counts=True)) for each in held]

    def deal(self, sizes: FoldSizes, repeats: int, seed: int | None) -> list[list[Resample]]:
        """Each repeat's folds. Shuffling a class gives a fold a hypergeometric draw from it."""
        rng = np.random.default_rng(RRandom(seed).seed % 2**32)
        return [self._deal_once(sizes, rng) for _ in range(repeats)]

    def _deal_once(self, sizes: FoldSizes, rng: np.random.Generator) -> list[Resample]:
        members = [np.flatnonzero(self.cases.y == k) for k in np.unique(self.cases.y)]
        wanted = np.column_stack([sizes(int(self.sizes[cells].sum()), rng) for cells in members])
        left, resamples = self.sizes.copy(), []
        for by_class in wanted[wanted.any(axis=1)]:
            held = np.zeros_like(left)
            for cells, size in zip(members, by_class, strict=True):
                held[cells] = rng.multivariate_hypergeometric(left[cells], size)
            left -= held
            resamples.append(self._holding(np.flatnonzero(held), held[held > 0]))
        return resamples

    def _holding(self, cells: Ints, n_cases: Ints) -> Resample:
        copies = self.cases.weights[cells] / self.sizes[cells]
        return Resample(cells, held_out_counts=n_cases * copies)
