"""Separation of ordered classes, which is that of two classes among the rows at their cuts."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.models.regression.solvers.cone import Cone, Coordinates, Direction, Proof, open_pairs
from classipy.models.regression.solvers.ordinal import AtCuts, step_proves_overlap
from classipy.models.regression.solvers.pure_levels import Overlaps, level_proof
from classipy.models.regression.solvers.separation import SeparationSearch
from classipy.models.regression.solvers.sparse_cone import SparseCone
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample


def _tally(places: Ints, is_open: Bools, n_classes: int) -> Ints:
    """How many rows are undecided at each cut, and then at either of their own."""
    rows, cuts = places[:, is_open]
    return np.append(np.bincount(cuts, minlength=n_classes - 1), len(np.unique(rows)))


def _block_tally(block: Sample, coordinates: Coordinates, found: tuple[Direction, ...]) -> Ints:
    stack, places = AtCuts.stacked(block)
    is_open = np.logical_or.reduce(open_pairs(stack, coordinates, found)[2])
    return _tally(places, is_open, block.n_classes)


@dataclass(frozen=True, eq=False)
class OrdinalSeparation(SeparationSearch):
    link_name: str = "logit"

    @cached_property
    def cone(self) -> Cone:
        extent, n_gaps = self.estimate.totals.extent, len(self.estimate.working) - 1
        columns = np.r_[self.estimate.basis.slopes, len(extent.gaps) + np.arange(n_gaps)]
        centre, scale = np.r_[extent.medians, np.zeros(n_gaps)], np.r_[extent.gaps, np.ones(n_gaps)]
        rows = AtCuts(self.source)
        return Cone(rows, Coordinates.of(rows, True, columns, centre, scale))

    def contrasts(self) -> Floats:
        at = self.cone.coordinates
        rank, each = self.estimate.basis.rank, at.contrasts()
        slopes = np.zeros((len(self.estimate.basis.centre), at.width))
        slopes[at.columns[: rank - 1]] = each[1:rank]
        return np.vstack([slopes, -each[0], each[rank:] - each[0]])

    def fit_proves_overlap(self) -> bool:
        return step_proves_overlap(self.source, self.estimate, self.link_name)

    def fit_proves_separation(self) -> bool:
        return False

    def close_calls_overlap(self) -> bool:
        return False

    def by_levels(self, groups: Ints, overlaps: Overlaps) -> Proof | None:
        sample = self.source
        assert isinstance(sample, Sample)
        size = sample.n_classes
        sides = np.array([sample.y < size - 1, sample.y > 0])  # a cut above, and one below
        if (proof := level_proof(sample, self.estimate.basis, sides, groups, overlaps)) is None:
            return None
        intercept, *slopes = proof.infinite[0]
        neighbours = np.eye(size, k=1, dtype=bool) | np.eye(size, k=-1, dtype=bool)
        infinite = np.array(slopes + [intercept] * (size - 1))
        return replace(proof, overlapping=neighbours, infinite=infinite)

    def sparse_cone(self, sample: Sample) -> SparseCone:
        return super().sparse_cone(AtCuts.stacked(sample)[0])

    def slopes(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, : len(self.estimate.basis.centre)]

    def extent(self, left: Cone | SparseCone) -> tuple[Bools, int]:
        if isinstance(left, Cone):
            work = partial(_block_tally, coordinates=left.coordinates, found=left.found)
            tally = self.source.total(work)
        else:
            assert isinstance(self.source, Sample)
            tally = _tally(AtCuts.stacked(self.source)[1], left.open_rows, self.source.n_classes)
        above = np.diag(tally[:-1] > 0, 1)
        return above | above.T, self.estimate.totals.n_rows - int(tally[-1])
