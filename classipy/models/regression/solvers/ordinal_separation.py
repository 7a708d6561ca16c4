"""Separation of ordered classes, which is that of two classes among the rows at their cuts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from classipy.models.regression.solvers.cone import Cone, Coordinates, Direction, open_pairs
from classipy.models.regression.solvers.newton import Estimate
from classipy.models.regression.solvers.ordinal import AtCuts, step_proves_overlap
from classipy.models.regression.solvers.separation import ALWAYS, Proof, enough_groups
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample, Source


def _tally(block: Sample, coordinates: Coordinates, found: tuple[Direction, ...]) -> Ints:
    """How many rows are undecided at each cut, and then at either of their own."""
    stack, (rows, cuts) = AtCuts.stacked(block)
    is_open = open_pairs(stack, coordinates, found)[2].any(axis=0)
    by_cut = np.bincount(cuts[is_open], minlength=block.n_classes - 1)
    return np.append(by_cut, len(np.unique(rows[is_open])))


@dataclass(frozen=True, eq=False)
class OrdinalSeparation:
    source: Source
    estimate: Estimate
    link: str

    @property
    def _cone(self) -> Cone:
        extent, n_gaps = self.estimate.totals.extent, len(self.estimate.working) - 1
        columns = np.r_[self.estimate.basis.kept[1:] - 1, len(extent.gaps) + np.arange(n_gaps)]
        centre, scale = np.r_[extent.medians, np.zeros(n_gaps)], np.r_[extent.gaps, np.ones(n_gaps)]
        return Cone(AtCuts(self.source), Coordinates(True, columns, centre, scale))

    def _contrasts(self, at: Coordinates) -> Floats:
        """For each slope and cut, the unit vector that reads it off a direction; 0 if aliased."""
        rank, unit = self.estimate.basis.rank, np.eye(at.width)
        first_cut = np.r_[-1, at.centre[at.columns] / at.scale[at.columns]]
        cuts = np.vstack([first_cut, first_cut + unit[rank:]])
        slopes = np.zeros((len(self.estimate.basis.centre), at.width))
        slopes[at.columns[: rank - 1]] = unit[1:rank]
        return np.vstack([slopes, cuts / np.linalg.norm(cuts, axis=1, keepdims=True)])

    def exists(self) -> bool:
        if step_proves_overlap(self.source, self.estimate, self.link):
            return False
        return self._cone.direction() is not None

    def proof(self, groups: Ints) -> Proof | None:
        """The separation, if there is any. `groups` gives each column's term."""
        estimate = self.estimate
        if step_proves_overlap(self.source, estimate, self.link):
            return None
        if not (left := self._cone.exhausted()).found:
            return None
        infinite = left.undetermined(self._contrasts(left.coordinates))
        sizes = np.abs(estimate.coefficients[0, : len(groups)]) * estimate.totals.extent.gaps
        with_gaps = np.r_[groups, np.full(len(estimate.working) - 1, ALWAYS)]
        enough = enough_groups(left, estimate, with_gaps, sizes, infinite)
        tally = self.source.total(partial(_tally, coordinates=left.coordinates, found=left.found))
        above = np.diag(tally[:-1] > 0, 1)
        return Proof(above | above.T, estimate.totals.n_rows - int(tally[-1]), infinite, enough)

    def unbounded_sides(self, chosen: Ints) -> Bools:
        """For some coefficients: whether separation lets each fall, and rise, for ever."""
        cone = self._cone
        contrasts = self._contrasts(cone.coordinates)[chosen]
        sides = [[cone.project(s * each) is not None for s in (-1, 1)] for each in contrasts]
        return np.array(sides, dtype=bool).reshape(-1, 2)
