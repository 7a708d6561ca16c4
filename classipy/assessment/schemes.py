"""Which rows each resample holds out."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Folds
from classipy.assessment.folds import Resample, TrainingSet, resamples_of
from classipy.errors import ClassipyError, check_count, check_number
from classipy.formula import ModelData, refuse_lazy
from classipy.numerics.arrays import Ints
from classipy.rcompat.fold_draws import stratified_folds, stratified_holdouts

MAX_REPEATS = 10_000
MAX_ASSIGNMENTS = 200_000_000


@dataclass(frozen=True, eq=False)
class Scheme:
    description: str
    ids: Ints
    """Repeats by rows: the fold that holds a row out, from 1; 0 for a row that only trains."""

    def resamples(self) -> dict[tuple[int, int], Resample]:
        """By repeat and fold, which both count from 1."""
        return {
            (repeat, int(ids[resample.held_out[0]])): resample
            for repeat, ids in enumerate(self.ids, start=1)
            for resample in resamples_of(ids)
        }

    def labelled(self, index: pd.Index) -> pd.Series | pd.DataFrame:
        """The ids by row, with a column for each repeat if there are several."""
        if len(self.ids) == 1:
            return pd.Series(self.ids[0], index, name="fold", copy=True)
        repeats = pd.RangeIndex(1, len(self.ids) + 1, name="repeat")
        return pd.DataFrame(self.ids.T, index, repeats, copy=True)


def _check_repeats(repeats: int, n_rows: int) -> int:
    return check_count("repeats", repeats, 1, max(min(MAX_REPEATS, MAX_ASSIGNMENTS // n_rows), 1))


def given_folds(folds: Any, rows: TrainingSet) -> Ints:
    """A scheme's ids for these rows, from the caller's ids for the whole data set."""
    index = rows.whole.index
    refuse_lazy(folds, "folds")
    if isinstance(folds, pd.Series | pd.DataFrame) and not folds.index.equals(index):
        if not (folds.index.is_unique and index.isin(folds.index).all()):
            raise ClassipyError(
                "The index of folds does not match the rows of the fit. Give it the data's "
                "index, or pass a plain array with one fold id for each row of the fit."
            )
        folds = folds.loc[index]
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
    given = given if rows.positions is None else given[rows.positions]
    columns = given.reshape(len(given), -1).T
    ids = np.array([pd.factorize(column, sort=True)[0] + 1 for column in columns])
    if (ids == 0).any() or (ids.max(axis=1) < 2).any():
        raise ClassipyError("folds must name at least two folds, and no fold id may be missing.")
    return ids


def cv_scheme(rows: TrainingSet, folds: Folds, repeats: int, seed: int | None) -> Scheme:
    """caret's stratified folds, or the caller's own."""
    sample = rows.sample
    repeats = _check_repeats(repeats, len(sample))
    if pd.api.types.is_scalar(folds):
        count = check_count("folds", folds, 2, len(sample))
        ids = stratified_folds(sample.y, sample.layout.classes, count, repeats, seed)
    else:
        ids = given_folds(folds, rows)
        count = ids.max()
        if repeats not in (1, len(ids)):
            raise ClassipyError(
                "Given folds cannot be repeated. Give a column of fold ids for each repeat."
            )
    repeated = f", repeated {len(ids)} times" if len(ids) > 1 else ""
    return Scheme(f"Cross-Validated ({count} fold{repeated})", ids)


def holdout_scheme(data: ModelData, p: float, repeats: int, seed: int | None) -> Scheme:
    """caret's stratified splits, each with the share `p` of the rows in training."""
    sample = data.sample
    p, repeats = check_number("p", p, 0, 1, strict=True), _check_repeats(repeats, len(sample))
    training = stratified_holdouts(sample.y, sample.layout.classes, p, repeats, seed)
    if training.all():
        raise ClassipyError(f"With p={p} no row is left to hold out. Use a smaller p.")
    description = f"Repeated Train/Test Splits Estimated ({repeats} reps, {100 * p:g}%)"
    return Scheme(description, (~training).astype(np.int8))
