"""Whether the classes are separated, so that the likelihood has no maximum, and by what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classipy.models.regression.solvers.cone import Cone, Coordinates, Direction, outcomes
from classipy.models.regression.solvers.links import Link
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Mapped, Sample, Source
from classipy.numerics.scoring import Affine, by_rows, predicted

NAMING_WORK = 2e7
ROWS_PER_COEFFICIENT = 20
ALWAYS = -1
"""The group of columns that belong to no term, and are never left out."""


def zeros_apart(block: Sample) -> Sample:
    positive = (block.y if block.proportion is None else block.proportion) > 0
    return replace(block, y=np.zeros(len(block), np.intp), proportion=positive / 2)


def with_zeros_apart(source: Source) -> Source:
    """Rows that are separated just if a log link can send the means of some zeros to zero.

    The means of the other rows must stay finite, as do those of grouped rows with both outcomes.
    """
    return Mapped(source, replace(source.layout, classes=("0", "1")), zeros_apart)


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


def fit_proves_overlap(source: Source, estimate: Estimate, link: Link | None) -> bool:
    """The test that ordinary fits pass, at the price of one product with the design.

    By Stiemke's lemma the classes overlap if positive weights can balance the rows. The residuals
    after a linearised Newton step balance them exactly, and are positive if the step moves every
    row's predictor by less than one over the link's hazard.
    """
    if estimate.last_step is None:
        return estimate.is_large
    basis = estimate.basis
    step = basis.predictor(basis.against_first(estimate.last_step).reshape(estimate.working.shape))
    work = partial(_n_far_moves, step=step, predictor=estimate.predictor, link=link)
    return source.total(work) == 0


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
    return Cone(source, Coordinates(intercept, estimate.basis.slopes, centre, scale))


def is_separated(source: Source, estimate: Estimate, link: Link | None) -> bool:
    """The bare answer, which is all that a refit needs."""
    if fit_proves_overlap(source, estimate, link):
        return False
    if source.total(partial(_n_unclear_pairs, predictor=estimate.predictor)) == 0:
        return True
    if _close_calls_overlap(source, estimate):
        return False
    return _whole_cone(source, estimate).direction() is not None


@dataclass(frozen=True, eq=False)
class Proof:
    """How far the classes are separated."""

    overlapping: Bools
    """Classes by classes: whether some row of one cannot be told from the other."""
    n_rows: int
    """The number of rows whose class is predicted without error."""
    infinite: Bools
    """The flattened coefficients that have no finite estimate."""
    groups: tuple[int, ...]
    """Groups of columns that are enough to separate as much as all do."""


def prove_separation(
    source: Source, estimate: Estimate, link: Link | None, groups: Ints
) -> Proof | None:
    """The separation, if there is any. `groups` gives each column's term."""
    if fit_proves_overlap(source, estimate, link) or _close_calls_overlap(source, estimate):
        return None
    whole = _whole_cone(source, estimate)
    left, coordinates = whole.exhausted(), whole.coordinates
    if not left.found:
        return None
    undetermined = left.undetermined(coordinates.contrasts(len(estimate.working)))
    infinite = np.zeros(estimate.coefficients.shape, dtype=bool)
    infinite[:, estimate.basis.kept] = undetermined.reshape(estimate.working.shape)
    slopes = np.s_[:, int(coordinates.intercept) :]
    involved = np.logical_or.reduce(infinite[slopes])
    sizes = np.abs(estimate.coefficients[slopes]).max(axis=0) * coordinates.scale
    enough = enough_groups(left, estimate, groups, sizes, involved)
    overlapping = left.census.counts + left.census.counts.T > 0
    return Proof(overlapping, left.census.n_rows_decided, infinite.ravel(), enough)


def enough_groups(
    left: Cone, estimate: Estimate, groups: Ints, sizes: Floats, involved: Bools
) -> tuple[int, ...]:
    """Few groups that separate as much as all do, from the `involved` columns with large slopes."""
    ranked = [int(groups[j]) for j in np.argsort(-sizes, kind="stable") if involved[j]]
    size = estimate.solution.size
    trials = int(np.clip(NAMING_WORK / (estimate.totals.n_rows * size + 20 * size**3), 3, 40))
    return tuple(sorted(_fewest_groups(left, groups, list(dict.fromkeys(ranked)), trials)))


def _fewest_groups(left: Cone, groups: Ints, ranked: list[int], trials: int) -> Sequence[int]:
    """Try the leading 1, 2, 4... groups, then do without each in turn, for so many trials."""
    columns = left.coordinates.columns

    def suffice(chosen: Sequence[int]) -> bool:
        nonlocal trials
        if (trials := trials - 1) < 0:
            return False
        taken = np.isin(groups[columns], [*chosen, ALWAYS])
        fewer = replace(left.coordinates, columns=columns[taken])
        census = Cone(left.source, fewer).exhausted().census
        return bool(census.counts.sum() == left.census.counts.sum())

    count = 1
    while count < len(ranked) and not suffice(ranked[:count]):
        count *= 2
    kept = ranked[:count]
    for group in kept[::-1]:
        rest = [other for other in kept if other != group]
        if rest and suffice(rest):
            kept = rest
    return kept


def unbounded_sides(source: Source, estimate: Estimate, chosen: Ints) -> Bools:
    """For some flattened coefficients: whether separation lets each fall, and rise, for ever."""
    cone = _whole_cone(source, estimate)
    contrasts: Floats = cone.coordinates.contrasts(len(estimate.working))
    places = np.cumsum(~np.isnan(estimate.coefficients.ravel())) - 1
    sides = [[cone.project(s * contrasts[places[j]]) is not None for s in (-1, 1)] for j in chosen]
    return np.array(sides, dtype=bool).reshape(-1, 2)
