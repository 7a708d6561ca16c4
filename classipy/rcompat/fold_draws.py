"""The folds and splits that caret, glmnet and pamr draw for a given seed."""

import math
from collections.abc import Sequence

import numpy as np

from classipy.numerics.arrays import Bools, Ints
from classipy.rcompat.collation import collation_key
from classipy.rcompat.random_stream import MAX_INTEGER, RRandom


def stratified_folds(
    y: Ints, classes: Sequence[str], folds: int, repeats: int, seed: int | None
) -> Ints:
    """Each row's fold in each repeat, numbered from 1, as caret's `train` assigns them.

    When every class is smaller than `folds`, some folds can come out empty. They are skipped,
    so a repeat's numbers have no gaps but may end below `folds`.
    """
    stream = _caret_stream(seed)
    if folds >= len(y):
        return np.tile(np.arange(1, len(y) + 1), (repeats, 1))
    # caret visits the classes in the order of their names as text, whatever the levels' order.
    by_name = sorted(range(len(classes)), key=lambda k: collation_key(classes[k]))
    members = [np.flatnonzero(y == k) for k in by_name]
    fold_ids = np.empty((repeats, len(y)), dtype=np.intp)
    for ids in fold_ids:
        for rows in members:
            spare = stream.permutation(folds, len(rows) % folds)
            if len(rows) < folds:
                ids[rows] = spare
            else:
                dealt = np.concatenate([np.arange(len(rows) - len(spare)) % folds, spare])
                ids[rows] = dealt[stream.permutation(len(rows))]
        ids[:] = np.cumsum(np.bincount(ids) > 0)[ids]
    return fold_ids


def stratified_holdouts(
    y: Ints, classes: Sequence[str], p: float, repeats: int, seed: int | None
) -> Bools:
    """Mark each repeat's training rows as caret's `train` does: a share `p` of each class."""
    stream = _caret_stream(seed)
    members = [np.flatnonzero(y == k) for k in range(len(classes))]
    training = np.zeros((repeats, len(y)), dtype=bool)
    for chosen in training:
        for rows in members:
            size = math.ceil(len(rows) * p)
            # A class's only row is kept for training, without a draw.
            chosen[rows if len(rows) == 1 else rows[stream.permutation(len(rows), size)]] = True
    return training


def plain_folds(n: int, folds: int, seed: int | None) -> Ints:
    """Each row's fold, numbered from 1, as `cv.glmnet` assigns them."""
    return RRandom(seed).permutation(n) % folds + 1


def _caret_stream(seed: int | None) -> RRandom:
    """`train` draws one integer, and seeds the resampling with that."""
    return RRandom(int(RRandom(seed).sample(MAX_INTEGER, 1, replace=True)[0]))


def balanced_folds(y: Ints, folds: int, seed: int | None) -> Ints:
    """Each row's fold, numbered from 1, as `pamr.cv` assigns them.

    Each class is shuffled, then dealt out in rounds that visit the folds in a random order.
    """
    stream, counts = RRandom(seed), np.bincount(y)
    members = [np.flatnonzero(y == k) for k in range(len(counts))]
    shuffled = [rows[stream.permutation(len(rows))] if len(rows) > 1 else rows for rows in members]
    rounds = -(-counts.max() // folds)
    fold_ids = np.empty(len(y), dtype=np.intp)
    for rows in shuffled:
        draws = stream.runif(rounds * folds).reshape(rounds, folds)
        fold_ids[rows] = draws.argsort(axis=1).argsort(axis=1).ravel()[: len(rows)] + 1
    return fold_ids
