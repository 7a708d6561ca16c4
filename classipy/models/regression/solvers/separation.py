"""Whether the classes are separated, so that the likelihood has no maximum, and by what."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.models.regression.solvers.cone import Cone, Coordinates, Direction, Proof, outcomes
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.level_origins import FAR_ORIGIN
from classipy.models.regression.solvers.links import Link
from classipy.models.regression.solvers.pure_levels import Overlaps, level_proof
from classipy.models.regression.solvers.sparse_cone import SparseCone, TooCloseError
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import CodedMatrix
from classipy.numerics.sample import Mapped, Sample, Source
from classipy.numerics.scoring import Affine, by_rows, predicted

NAMING_WORK = 2e7
ROWS_PER_COEFFICIENT = 20
ALWAYS = -1
"""The group of columns that belong to no term, and are never left out."""


def _zeros_apart(block: Sample) -> Sample:
    positive = (block.y if block.proportion is None else block.proportion) > 0
    return replace(block, y=np.zeros(len(block), np.intp), proportion=positive / 2)


def _with_zeros_apart(source: Source) -> Source:
    """Rows that are separated just if a log link can send the means of some zeros to zero.

    The means of the other rows must stay finite, as do those of grouped rows with both outcomes.
    """
    layout = replace(source.layout, classes=("0", "1"))
    if isinstance(source, Sample):
        return replace(_zeros_apart(source), layout=layout)
    return Mapped(source, layout, _zeros_apart)


def _n_far_moves(block: Sample, step: Affine, predictor: Affine, link: Link | None) -> int:
    moves = predicted(step, block.matrix).T
    if len(moves) > 1:
        sizes = moves.max(axis=0, initial=0) - moves.min(axis=0, initial=0)
    else:
        sizes = np.abs(moves[0], out=moves[0])
    if link is not None and link.steepness is not None:
        offset = 0 if block.offset is None else block.offset
        sizes *= link.steepness(predicted(predictor, block.matrix)[:, 0] + offset)
    return int(np.count_nonzero(sizes > 0.9))


def _margins(x: Floats, y: Ints, predictor: Affine) -> Floats:
    eta = predictor(x).T
    return Direction(np.eye(len(eta) + 1)[:, 1:], 0).margins(eta, y)


def _close_calls_overlap(source: Source, estimate: Estimate) -> bool:
    """A second test, for a large fit that stopped short: look only at the rows it fits worst.

    What separates all the rows separates these, or else leaves their margins all at zero, which
    no direction does if they have full rank.
    """
    size = estimate.working.size
    wanted = ROWS_PER_COEFFICIENT * size
    if not isinstance(source, Sample) or len(source) < 10 * wanted or size == 0:
        return False

    def lead(rows: slice) -> Floats:
        """How far each row's own class is ahead of the next best."""
        y = source.y[rows]
        margins = _margins(source.matrix[rows], y, estimate.predictor)
        margins[y, np.arange(len(y))] = np.inf
        return margins.min(axis=0)

    leads = by_rows(lead, (len(source),), source.width)
    count = int(np.clip(3 * np.count_nonzero(leads < 0), wanted, len(source)))
    close = np.sort(np.argpartition(leads, count - 1)[:count])
    some = source.take(close[:: count // wanted])
    if not np.ptp(some.x, axis=0).all():
        return False
    cone = _whole_cone(some, estimate)
    return cone.rank == size and cone.direction() is None


def _n_unclear_pairs(block: Sample, predictor: Affine) -> int:
    x, y = outcomes(block)
    return int((_margins(x, y, predictor) < 0.1).sum()) - len(y)


def _whole_cone(source: Source, estimate: Estimate) -> Cone:
    intercept, extent = estimate.basis.intercept, estimate.totals.extent
    centre, scale = (extent.medians, extent.gaps) if intercept else (extent.centre, extent.scale)
    return Cone(source, Coordinates.of(source, intercept, estimate.basis.slopes, centre, scale))


def _free_parts(left: Cone | SparseCone, contrasts: Floats) -> Floats:
    """Contrasts as unit vectors, without the coordinates that the open pairs hold still.

    Beside a predictor far from zero, an intercept's contrast is nearly all that predictor's slope.
    """
    parts = contrasts * left.undetermined(np.eye(contrasts.shape[1]))
    return parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-300)


def _fewest(ranked: list[int], suffice: Callable[[list[int]], bool], trials: int) -> list[int]:
    """Try the leading 1, 2, 4... groups, then do without each in turn, for so many trials."""
    count = 1
    while count < len(ranked) and not ((trials := trials - 1) >= 0 and suffice(ranked[:count])):
        count *= 2
    kept = ranked[:count]
    for group in kept[::-1]:
        rest = [other for other in kept if other != group]
        if rest and (trials := trials - 1) >= 0 and suffice(rest):
            kept = rest
    return kept


@dataclass(frozen=True, eq=False)
class SeparationSearch:
    """For a model with an equation of its own for each class after the first."""

    source: Source
    estimate: Estimate
    link: Link | None
    refit_overlaps: Overlaps
    of_zeros: bool = False
    """Whether the question is if a log link can send the means of some zeros to zero."""

    @cached_property
    def _classes(self) -> Source:
        return _with_zeros_apart(self.source) if self.of_zeros else self.source

    @cached_property
    def _coded(self) -> Sample | None:
        rows = self._classes
        return rows if isinstance(rows, Sample) and isinstance(rows.matrix, CodedMatrix) else None

    @cached_property
    def cone(self) -> Cone:
        return _whole_cone(self._classes, self.estimate)

    def contrasts(self) -> Floats:
        """For each flattened coefficient, a vector that reads it off a direction; 0 if aliased."""
        kept = np.kron(np.eye(len(self.estimate.working)), self.cone.coordinates.contrasts())
        contrasts = np.zeros((self.estimate.coefficients.size, len(kept)))
        contrasts[~np.isnan(self.estimate.coefficients.ravel())] = kept
        return contrasts

    def fit_proves_overlap(self) -> bool:
        """The test that ordinary fits pass, at the price of one product with the design.

        By Stiemke's lemma the classes overlap if positive weights can balance the rows. The
        residuals after a linearised Newton step balance them exactly, and are positive if the step
        moves every row's predictor by less than one over the link's hazard.
        """
        estimate, basis = self.estimate, self.estimate.basis
        if estimate.last_step is None:
            return estimate.is_large
        step = basis.against_first(estimate.last_step).reshape(estimate.working.shape)
        moves, predictor = basis.predictor(step), estimate.predictor
        work = partial(_n_far_moves, step=moves, predictor=predictor, link=self.link)
        return self.source.total(work) == 0

    def fit_proves_separation(self) -> bool:
        work = partial(_n_unclear_pairs, predictor=self.estimate.predictor)
        return self._classes.total(work) == 0

    def close_calls_overlap(self) -> bool:
        # A row's lead says nothing of how well a count is fitted.
        return not self.of_zeros and _close_calls_overlap(self.source, self.estimate)

    def by_levels(self, groups: Ints, overlaps: Overlaps) -> Proof | None:
        assert isinstance(self.source, Sample) and self._coded is not None
        observed = self._coded.observed > 0
        return level_proof(self.source, self.estimate.basis, observed, groups, overlaps)

    def sparse_cone(self, sample: Sample) -> SparseCone:
        return SparseCone.of(sample, self.cone.coordinates)

    def exists(self) -> bool:
        """The bare answer, which is all that a refit needs."""
        if self.fit_proves_overlap():
            return False
        if self._coded is not None:
            if self.by_levels(np.zeros(self._coded.width, np.intp), lambda rest: True):
                return True
            with suppress(TooCloseError):
                return self.sparse_cone(self._coded).found
        if self.fit_proves_separation():
            return True
        return not self.close_calls_overlap() and self.cone.direction() is not None

    def proof(self, groups: Ints) -> Proof | None:
        """The separation, if there is any. `groups` gives each column's term."""
        if self.fit_proves_overlap():
            return None
        if self._coded is not None:
            if proof := self.by_levels(groups, self.refit_overlaps):
                return replace(proof, infinite=proof.infinite.ravel())
            with suppress(TooCloseError):
                return self._proof(self.sparse_cone(self._coded), groups)
        return None if self.close_calls_overlap() else self._proof(self.cone.exhausted(), groups)

    def _proof(self, left: Cone | SparseCone, groups: Ints) -> Proof | None:
        if not left.found:
            return None
        estimate, at = self.estimate, self.cone.coordinates
        infinite = left.undetermined(_free_parts(left, self.contrasts()))
        sizes = self.slopes(np.abs(estimate.coefficients)).max(axis=0) * at.scale[: len(groups)]
        involved = np.logical_or.reduce(self.slopes(infinite.reshape(estimate.coefficients.shape)))
        ranked = [int(groups[j]) for j in np.argsort(-sizes, kind="stable") if involved[j]]
        terms = np.pad(groups, (0, len(at.scale) - len(groups)), constant_values=ALWAYS)
        terms = np.r_[[ALWAYS] * at.intercept, terms[at.columns]]

        def suffice(chosen: list[int]) -> bool:
            return left.suffices(at.self_contained(np.isin(terms, [*chosen, ALWAYS])))

        size = estimate.solution.size
        trials = int(np.clip(NAMING_WORK / (estimate.totals.n_rows * size + 20 * size**3), 3, 40))
        enough = _fewest(list(dict.fromkeys(ranked)), suffice, trials)
        return Proof(*self.extent(left), infinite, tuple(sorted(enough)))

    def slopes(self, values: NDArray[Any]) -> NDArray[Any]:
        """Equations by the design's columns, from an array shaped as the coefficients are."""
        return values[:, int(self.estimate.basis.intercept) :]

    def extent(self, left: Cone | SparseCone) -> tuple[Bools, int]:
        """A proof's `overlapping` and `n_rows`."""
        return left.counts + left.counts.T > 0, left.n_rows_decided

    def unbounded_sides(self, chosen: Ints) -> Bools:
        """For some flattened coefficients: whether each can fall, and rise, for ever."""
        cone, contrasts = self.cone, self.contrasts()[chosen]
        if np.abs(contrasts).max() > FAR_ORIGIN:
            contrasts = _free_parts(cone.exhausted(), contrasts)
        sides = [[cone.project(s * each) is not None for s in (-1, 1)] for each in contrasts]
        return np.array(sides, dtype=bool).reshape(-1, 2)
