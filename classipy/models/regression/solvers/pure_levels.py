"""Separation by those levels of a wide factor in which every row has the same outcome.

Among hundreds of levels that is common, and the general search would take minutes over it.
"""

from collections.abc import Callable

import numpy as np

from classipy.models.regression.solvers.separation import Proof
from classipy.numerics.arrays import Bools, Ints
from classipy.numerics.coded_matrix import CodedMatrix
from classipy.numerics.sample import Sample


def pure_level_proof(
    sample: Sample, outcomes: Bools, groups: Ints, overlaps: Callable[[Sample], bool]
) -> Proof | None:
    """The whole separation, or None unless it is by pure levels alone.

    `outcomes` is two classes by rows, and `groups` gives each column's term. `overlaps` says
    whether some rows and columns have full rank and no separation.
    """
    matrix = sample.matrix
    assert isinstance(matrix, CodedMatrix)
    filled, terms = (matrix.coded != 0).astype(float), groups[matrix.is_coded]
    is_indicator = abs(matrix.coded - filled).sum(axis=0) == 0
    # With an intercept, a factor's first level is the rows in which it has no indicator.
    first_levels = {
        term: counts == 0
        for term in np.unique(terms).tolist()
        if sample.layout.intercept and is_indicator[terms == term].all()
        if (counts := filled @ (terms == term)).max() == 1 and not counts.all()
    }
    left, used = np.ones(len(sample), dtype=bool), set[int]()
    while True:  # setting rows aside can leave another factor's level pure
        counts = (outcomes & left) @ filled
        pure = is_indicator & ((counts > 0).sum(axis=0) == 1)
        decided = (filled @ pure > 0) & left
        used.update(terms[pure].tolist())
        for term, rows in first_levels.items():
            if outcomes[:, rows & left].any(axis=1).sum() == 1:
                decided |= rows & left
                used.add(term)
        if not decided.any():
            break
        left &= ~decided
    if left.all() or not outcomes[:, left].any(axis=1).all():
        return None
    kept = np.ones(sample.width, dtype=bool)
    kept[matrix.is_coded] = counts.any(axis=0)
    infinite = np.r_[[False] * sample.layout.intercept, ~kept].astype(bool)
    for term, rows in first_levels.items():
        if not (rows & left).any():  # the next level takes its place, and all are infinitely far
            infinite |= np.r_[True, groups == term]
            kept[np.flatnonzero(kept & (groups == term))[:1]] = False
    if not overlaps(sample.take(np.flatnonzero(left)).select(np.flatnonzero(kept))):
        return None
    return Proof(~np.eye(2, dtype=bool), int((~left).sum()), infinite, tuple(sorted(used)))
