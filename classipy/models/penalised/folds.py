"""The folds in which `cv_glmnet` chooses lambda: of rows, or of the cases that they count."""

from typing import Any

import numpy as np
import pandas as pd

from classipy.assessment import dealing
from classipy.assessment.dealing import Deck, fold_sizes, has_counts
from classipy.assessment.folds import Resample, TrainingSet, resamples_of
from classipy.assessment.given_folds import fold_ids_for, given_folds
from classipy.assessment.schemes import MAX_FOLDS_OF_CASES, Scheme, labels_of_ids
from classipy.errors import ClassipyError, check_count, listing
from classipy.formula import ModelData
from classipy.numerics.arrays import Ints
from classipy.numerics.sample import Sample
from classipy.rcompat.fold_draws import plain_folds


def checked_folds(folds: Any, data: ModelData) -> int | Ints:
    """A number of folds, or an id for each row or for each counted case."""
    if pd.api.types.is_scalar(folds):
        most = max(len(data.sample), min(data.sample.cases().size, MAX_FOLDS_OF_CASES))
        return min(check_count("folds", folds, 3), most)
    ids = fold_ids_for(folds, labels_of_ids(folds, data))
    if len(ids) > 1 or ids.max() < 3:
        raise ClassipyError("folds must be one column that names at least three folds.")
    return ids[0]


def lambda_folds(rows: TrainingSet, folds: int | Ints, seed: int | None) -> Scheme:
    """Cut the whole data set, or a training set from it, as `checked_folds` says."""
    whole = rows.whole.sample
    if not isinstance(folds, int) and len(folds) == len(whole):
        scheme = _of_rows(given_folds(folds, rows)[0])
    elif has_counts(whole):
        scheme = _of_cases(rows, folds, seed)
    else:
        scheme = _of_rows(rows.fold_ids_by(lambda y: plain_folds(len(y), int(folds), seed)))
    _check_classes_left(scheme.resamples, rows.sample)
    return scheme


def _of_rows(ids: Ints) -> Scheme:
    return Scheme("", [resamples_of(ids)], ids[None])


def _of_cases(rows: TrainingSet, folds: int | Ints, seed: int | None) -> Scheme:
    deck, count = Deck.of(rows), int(np.max(folds))
    if len(deck) > dealing.MOST_WRITTEN_OUT:
        return Scheme("", deck.deal(fold_sizes(count), 1, seed), None)
    # Cases have no identity within a training set, so given ids cannot follow them there.
    if isinstance(folds, int) or rows.positions is not None:
        folds = plain_folds(len(deck), count, seed)
    return Scheme("", [deck.resamples_of(folds)], folds[None])


def _check_classes_left(resamples: list[Resample], sample: Sample) -> None:
    held = np.array([np.bincount(sample.y[r.held_out], None, sample.n_classes) for r in resamples])
    left = held.sum(axis=0) > held
    if (too_few := left.sum(axis=1) < 2).any():
        gone = [sample.layout.classes[k] for k in np.flatnonzero(~left[too_few.argmax()])]
        raise ClassipyError(
            f"Every row of class {listing(gone)} is in one fold, which leaves nothing to fit "
            "when that fold is held out. Give other folds or another seed, or use glmnet."
        )


def fold_size(scheme: Scheme, sample: Sample) -> float:
    """The mean number of rows in a fold, or of cases if those were dealt."""
    by_cases = scheme.resamples[0].by_cells
    return (sample.cases().size if by_cases else len(sample)) / len(scheme.resamples)


def labelled_folds(ids: Ints | None, data: ModelData) -> pd.Series:
    """The ids under their rows' labels."""
    by_row = ids is None or len(ids) == len(data.sample)
    case_rows = None if by_row else Deck.of(TrainingSet.of(data)).written_out()
    labelled = Scheme("", [], None if ids is None else ids[None], case_rows).labelled(data.index)
    assert isinstance(labelled, pd.Series)
    return labelled
