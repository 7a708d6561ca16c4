"""Separation by those levels of a wide factor that lack an outcome.

Among hundreds of levels that is common, and counting is quicker than any search.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.cone import Proof
from classipy.numerics.arrays import Bools, Ints
from classipy.numerics.coded_matrix import CodedMatrix
from classipy.numerics.sample import Sample

Overlaps = Callable[[Sample], bool]
"""Says whether some rows and columns have full rank and no separation."""


def level_proof(
    sample: Sample, basis: Basis, outcomes: Bools, groups: Ints, overlaps: Overlaps
) -> Proof | None:
    """The whole separation, or None unless it is by such levels alone.

    `outcomes` is classes by rows, and `groups` gives each column's term. The proof's `infinite` is
    equations by columns, with any intercept first.
    """
    if len(basis.slopes) < sample.width:
        sample, groups = sample.select(basis.slopes), groups[basis.slopes]
    if not isinstance(sample.matrix, CodedMatrix):
        return None
    prove = _by_pure_levels if len(outcomes) == 2 else _by_empty_cells
    proof = prove(sample, _Levels.of(sample.matrix, groups, basis.intercept), outcomes, overlaps)
    if proof is None:
        return None
    infinite = np.zeros((len(outcomes) - 1, basis.intercept + len(basis.centre)), dtype=bool)
    infinite[:, basis.kept] = proof.infinite
    return replace(proof, infinite=infinite)


class _Levels(NamedTuple):
    groups: Ints
    is_coded: Bools
    filled: Any
    """Rows by coded columns, sparse: one where a column is not zero."""
    is_indicator: Bools
    first_levels: dict[int, Bools]
    """With an intercept, a factor's first level is the rows in which it has no indicator."""

    @classmethod
    def of(cls, matrix: CodedMatrix, groups: Ints, intercept: bool) -> "_Levels":
        filled, terms = (matrix.coded != 0).astype(float), groups[matrix.is_coded]
        is_indicator = abs(matrix.coded - filled).sum(axis=0) == 0
        first_levels = {
            term: counts == 0
            for term in np.unique(terms).tolist()
            if intercept and is_indicator[terms == term].all()
            if (counts := filled @ (terms == term)).max() == 1 and not counts.all()
        }
        return cls(groups, matrix.is_coded, filled, is_indicator, first_levels)


def _by_empty_cells(
    sample: Sample, levels: _Levels, outcomes: Bools, overlaps: Overlaps
) -> Proof | None:
    """With more classes and one factor. If the levels that have every class overlap, they hold all
    the other slopes still, and each other level can only rule out the classes that it lacks."""
    filled, coded = levels.filled, np.flatnonzero(levels.is_coded)
    first = filled.sum(axis=1) == 0
    has_first = bool(levels.first_levels)
    if not levels.is_indicator.all() or filled.sum(axis=1).max() > 1 or first.any() != has_first:
        return None
    if sample.layout.intercept != has_first or np.ptp(levels.groups[coded]):
        return None
    present = np.column_stack(
        [outcomes @ filled > 0, outcomes[:, first].any(axis=1) | ~first.any()]
    )
    n_present = present.sum(axis=0)
    is_full = n_present == len(present)
    level_of = np.where(first, len(coded), filled @ np.arange(len(coded))).astype(np.intp)
    if is_full.all() or not is_full[level_of].any():
        return None
    kept = np.ones(sample.width, dtype=bool)
    kept[coded] = is_full[:-1]
    if not is_full[-1]:  # the next level takes the first one's place
        kept[coded[is_full.argmax()]] = False
    if not overlaps(sample.take(np.flatnonzero(is_full[level_of])).select(np.flatnonzero(kept))):
        return None
    unknown = ~(present[1:] & present[0])  # each level's log odds against the first class
    infinite = np.zeros((len(unknown), has_first + sample.width), dtype=bool)
    infinite[:, has_first + coded] = unknown[:, :-1] | unknown[:, -1:]
    infinite[:, 0] |= unknown[:, -1]
    n_rows = int((n_present[level_of] == 1).sum())
    return Proof(
        ~np.eye(len(present), dtype=bool), n_rows, infinite, (int(levels.groups[coded[0]]),)
    )


def _set_aside(levels: _Levels, outcomes: Bools, allowed: list[int]) -> tuple[Bools, list[int]]:
    """The rows outside the pure levels of the terms allowed, and the terms that had such levels."""
    filled, terms = levels.filled, levels.groups[levels.is_coded]
    may_decide = levels.is_indicator & np.isin(terms, allowed)
    left, used = np.ones(filled.shape[0], dtype=bool), set[int]()
    while True:  # setting rows aside can leave another factor's level pure
        pure = may_decide & (((outcomes & left) @ filled > 0).sum(axis=0) == 1)
        decided = (filled @ pure > 0) & left
        used.update(terms[pure].tolist())
        for term, rows in levels.first_levels.items():
            if term in allowed and outcomes[:, rows & left].any(axis=1).sum() == 1:
                decided |= rows & left
                used.add(term)
        if not decided.any():
            return left, sorted(used)
        left &= ~decided


def _by_pure_levels(
    sample: Sample, levels: _Levels, outcomes: Bools, overlaps: Overlaps
) -> Proof | None:
    """With two outcomes, a level that lacks one decides its rows, which are then set aside."""
    groups, is_coded, filled, is_indicator, first_levels = levels
    left, used = _set_aside(levels, outcomes, np.unique(groups[is_coded]).tolist())
    if left.all() or not outcomes[:, left].any(axis=1).all():
        return None
    kept = np.ones(sample.width, dtype=bool)
    kept[is_coded] = left @ filled > 0
    infinite = np.r_[[False] * sample.layout.intercept, ~kept].astype(bool)
    for term, rows in first_levels.items():
        if not (rows & left).any():  # the next level takes its place, and all are infinitely far
            if not is_indicator.all():  # its slope is lost too, which a far value can hide
                return None
            infinite |= np.r_[True, groups == term]
            kept[np.flatnonzero(kept & (groups == term))[:1]] = False
    if not overlaps(sample.take(np.flatnonzero(left)).select(np.flatnonzero(kept))):
        return None
    for term in used[::-1]:  # the cells of a pure level are pure too, and need no mention
        others = [other for other in used if other != term]
        if others and (_set_aside(levels, outcomes, others)[0] == left).all():
            used = others
    return Proof(~np.eye(2, dtype=bool), int((~left).sum()), infinite, tuple(used))
