"""The caller's `folds=` and `groups=`, checked against the fit's rows."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
import pandas as pd

from classipy.assessment.folds import Resample, TrainingSet
from classipy.errors import ClassipyError
from classipy.formula import ModelData, refuse_lazy
from classipy.formula.design.row_arguments import read_vector
from classipy.formula.frames.columns import factorise
from classipy.numerics.arrays import Ints

MAX_ASSIGNMENTS = 200_000_000
"""The most rows times repeats, or training rows over all given splits, that a scheme may hold."""


def _on_rows(values: Any, index: pd.Index, name: str) -> Any:
    """A pandas object's rows that the fit has, matched by label. Anything else is left as it is."""
    refuse_lazy(values, name)
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(index):
        return values
    if not (values.index.is_unique and index.isin(values.index).all()):
        raise ClassipyError(
            f"The index of {name} does not match the rows of the fit. Give it the data's "
            "index, or pass a plain array with one value for each row of the fit."
        )
    return values.loc[index]


def given_folds(folds: Any, rows: TrainingSet) -> Ints:
    """Repeats by rows: the fold ids of these rows, from the caller's for the whole data set."""
    ids = fold_ids_for(folds, rows.whole.index)
    return ids if rows.positions is None else numbered(ids[:, rows.positions])


def fold_ids_for(folds: Any, index: pd.Index) -> Ints:
    """Repeats by rows: the caller's fold ids, numbered from 1."""
    folds = _on_rows(folds, index, "folds")
    if isinstance(folds, list | tuple) and not all(map(pd.api.types.is_scalar, folds)):
        shapes = {len(item) if isinstance(item, Sized) else None for item in folds}
        if len(folds) != len(index) or len(shapes) > 1:
            raise ClassipyError(
                f"folds takes a fold id for each of the fit's {len(index):,} rows, such as "
                "[1, 2, 1, 3, ...], and not a list of each fold's rows."
            )
    given = np.asarray(folds)
    if given.ndim not in (1, 2) or len(given) != len(index):
        raise ClassipyError(
            f"folds must be a number of folds, or a fold id for each of the fit's {len(index):,} "
            f"rows, but its shape is {given.shape}."
        )
    return numbered(given.reshape(len(given), -1).T)


def numbered(labels: Iterable[Any]) -> Ints:
    """Each repeat's fold labels as numbers from 1, without gaps."""
    ids = np.array([pd.factorize(repeat, sort=True)[0] + 1 for repeat in labels])
    if not ids.size or (ids == 0).any() or (ids.max(axis=1) < 2).any():
        raise ClassipyError("folds must name at least two folds, and no fold id may be missing.")
    return ids


def group_codes(groups: Any, data: ModelData) -> Ints:
    """The group of each of the fit's rows, from a column's name or from values."""
    if isinstance(groups, pd.Series) and not groups.index.equals(data.table.index):
        codes = factorise(read_vector(_on_rows(groups, data.index, "groups"), "groups")).codes
    else:
        named = isinstance(groups, str)
        codes = factorise(
            data.table.exact(groups) if named else read_vector(groups, "groups")
        ).codes
        if len(codes) == len(data.table) and data.rows is not None:
            codes = codes[data.rows]
    if len(codes) != len(data.sample):
        raise ClassipyError(
            f"groups has {len(codes):,} values, but the fit has {len(data.sample):,} rows. Give "
            "a column's name, or one value for each row."
        )
    if (codes < 0).any():
        raise ClassipyError(
            f"groups is missing in row {data.index[codes.argmin()]}. Drop the rows without a "
            "group, or give each a group of its own."
        )
    return np.unique(codes, return_inverse=True)[1]


def is_splitter(folds: Any) -> bool:
    return callable(getattr(type(folds), "split", None))


def are_splits(folds: Any) -> bool:
    """Whether `folds` is meant as (train, test) pairs."""
    is_list = isinstance(folds, list | tuple) and len(folds) > 0
    return isinstance(folds, Iterator) or (is_list and _is_pair(folds[0]))


def _is_pair(item: Any) -> bool:
    is_sequence = isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim > 1)
    return is_sequence and len(item) == 2 and not any(map(pd.api.types.is_scalar, item))


def splits_by(splitter: Any, y: Ints, groups: Ints | None) -> list[Resample]:
    """A scikit-learn splitter's splits. Such a splitter reads only the length of X."""
    try:
        return checked_splits(splitter.split(np.zeros((len(y), 1)), y, groups), len(y))
    except ClassipyError:
        raise
    except (TypeError, ValueError) as error:
        raise ClassipyError(
            f"The splitter in folds could not split {len(y):,} rows by split(X, y, groups): {error}"
        ) from error


def checked_splits(pairs: Iterable[Any], n_rows: int) -> list[Resample]:
    resamples, most = [], max(MAX_ASSIGNMENTS // n_rows, 1)
    for number, pair in enumerate(itertools.islice(pairs, most + 1), start=1):
        if not _is_pair(pair):
            raise ClassipyError(
                f"Split {number} of folds is not a pair of (train, test) positions."
            )
        train, test = (_positions(side, n_rows, number) for side in pair)
        times_tested = np.bincount(test, minlength=n_rows)
        if times_tested[train].any() or times_tested.max() > 1:
            raise ClassipyError(
                f"Split {number} of folds has a test row that also trains, or is tested twice. "
                "Give each test row once, and keep it out of training."
            )
        is_the_rest = np.array_equal(train, np.flatnonzero(times_tested == 0))
        resamples.append(Resample(np.sort(test), None if is_the_rest else train))
    if not 0 < len(resamples) <= most:
        raise ClassipyError(f"folds must give from 1 to {most:,} splits of {n_rows:,} rows.")
    return resamples


def _positions(side: Any, n_rows: int, number: int) -> Ints:
    positions = np.asarray(side)
    if not (
        positions.ndim == 1
        and len(positions)
        and positions.dtype.kind in "iu"
        and 0 <= positions.min() <= positions.max() < n_rows
    ):
        raise ClassipyError(
            f"Split {number} of folds needs training and test positions among the fit's rows: "
            f"whole numbers from 0 to {n_rows - 1:,}, and at least one of each. Rows that the fit "
            "dropped are not counted, so drop them before you split."
        )
    return positions.astype(np.intp)
