"""Which rows, or which counted cases, each resample holds out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd

from classipy.assessment import given_folds as given
from classipy.assessment.dealing import MOST_WRITTEN_OUT, Deck, fold_sizes, has_counts, holdout_size
from classipy.assessment.folds import Resample, TrainingSet, resamples_of
from classipy.assessment.inside_replicate import refuse_inside_replicate
from classipy.errors import ClassipyError, check_count, check_number
from classipy.formula import ModelData, refuse_lazy
from classipy.formula.functions.factors import interval_names
from classipy.numerics.arrays import Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.rcompat.fold_draws import stratified_folds, stratified_holdouts
from classipy.rcompat.random_stream import RRandom

MAX_REPEATS = 10_000
MAX_FOLDS_OF_CASES = 10_000


@dataclass(frozen=True, eq=False)
class Scheme:
    description: str
    repeats: Sequence[Sequence[Resample]]
    """The folds of each repeat, within which nothing is held out twice."""
    ids: Ints | None
    """Repeats by rows: the fold that holds a row out, from 1; 0 for a row that only trains.

    None if there are too many cases to write out.
    """
    case_rows: Ints | None = None
    """Each case's row, if the ids are those of counted cases."""

    @property
    def resamples(self) -> list[Resample]:
        return [resample for folds in self.repeats for resample in folds]

    @property
    def names(self) -> pd.MultiIndex:
        """Each resample's repeat and fold, which both count from 1."""
        pairs = [(r + 1, f + 1) for r, folds in enumerate(self.repeats) for f in range(len(folds))]
        return pd.MultiIndex.from_tuples(pairs, names=["repeat", "fold"])

    def labelled(self, index: pd.Index) -> pd.Series | pd.DataFrame:
        """The ids by row, with a column for each repeat if there are several."""
        if self.ids is None:
            raise ClassipyError(
                "fold_ids has an entry for each case, and is kept for at most "
                f"{MOST_WRITTEN_OUT:,} cases. Give the same seed to get the same folds."
            )
        index = index if self.case_rows is None else index[self.case_rows]
        if len(self.ids) == 1:
            return pd.Series(self.ids[0], index, name="fold", copy=True)
        repeats = pd.RangeIndex(1, len(self.ids) + 1, name="repeat")
        return pd.DataFrame(self.ids.T, index, repeats, copy=True)


def _check_repeats(repeats: int, n_rows: int) -> int:
    most = min(MAX_REPEATS, given.MAX_ASSIGNMENTS // n_rows)
    return check_count("repeats", repeats, 1, max(most, 1))


def _n_dealt(sample: Sample) -> int:
    """The number of rows, or of cases if they are written out."""
    size = sample.cases().size if has_counts(sample) else 0
    return size if 0 < size <= MOST_WRITTEN_OUT else len(sample)


def _strata(y: Any, classes: Sequence[str], n_groups: int) -> tuple[Ints, Sequence[str]]:
    """The classes or, for a numeric response, caret's groups between its quantiles."""
    if classes:
        return y, classes
    breaks = np.unique(np.quantile(y, np.linspace(0, 1, n_groups + 1)))
    if len(breaks) < 2:
        return np.zeros(len(y), np.intp), ["all"]
    return np.searchsorted(breaks[1:-1], y), interval_names(breaks, 3, right=True, closed=True)


def labels_of_ids(folds: Any, data: ModelData) -> pd.Index:
    """Given ids are those of the rows, or of the counted cases, as `fold_ids` gives them."""
    if (n_dealt := _n_dealt(data.sample)) == len(data.sample):
        return data.index
    cases = data.sample.cases()
    by_case = data.index[cases.rows.repeat(cases.weights.astype(np.intp))]
    if isinstance(folds, pd.Series | pd.DataFrame):
        return by_case if folds.index.equals(by_case) else data.index
    return by_case if length_hint(folds) == n_dealt else data.index


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """The caller's wishes, checked. It cuts the whole data set, or any training set from it."""

    seed: int | None
    n_folds: int = 0
    n_repeats: int = 1
    groups: Ints | None = None
    """A code for each row of the whole data set."""
    ids: Ints | None = None
    """Repeats by rows of the whole data set, or by its cases."""
    splits: Sequence[Resample] | None = None
    splitter: Any = None

    @classmethod
    def of(
        cls, data: ModelData, folds: Any, repeats: int, seed: int | None, groups: Any = None
    ) -> "FoldPlan":
        refuse_lazy(folds, "folds")
        sample, n_dealt = data.sample, _n_dealt(data.sample)
        plan = cls(seed, n_repeats=_check_repeats(repeats, n_dealt))
        if groups is None and sample.clusters is not None and pd.api.types.is_scalar(folds):
            plan = replace(plan, groups=sample.clusters[:, 0])
        elif groups is None:
            refuse_inside_replicate()
        else:
            plan = replace(plan, groups=given.group_codes(groups, data))
        if pd.api.types.is_scalar(folds):
            most = max(len(sample), min(sample.cases().size, MAX_FOLDS_OF_CASES))
            return replace(plan, n_folds=check_count("folds", folds, 2, most))
        if given.is_splitter(folds):
            plan = replace(plan, splitter=folds)
        elif groups is not None:
            raise ClassipyError(
                "groups needs a number of folds, or a splitter such as GroupKFold. Given folds "
                "are used as they are, so leave groups out."
            )
        elif given.are_splits(folds):
            plan = replace(plan, splits=given.checked_splits(folds, len(sample)))
        else:
            ids = given.fold_ids_for(folds, labels_of_ids(folds, data))
            plan = replace(plan, ids=ids, n_folds=int(ids.max()), n_repeats=len(ids))
        if repeats not in (1, 1 if plan.ids is None else len(plan.ids)):
            raise ClassipyError(
                "Given folds cannot be repeated. Give a column of fold ids for each repeat."
            )
        return plan

    def __call__(self, rows: TrainingSet) -> Scheme:
        """A row that repeats, as in a bootstrap replicate, stays on one side of every fold."""
        sample, whole = rows.sample, rows.whole.sample
        positions = np.arange(len(sample)) if rows.positions is None else rows.positions
        if self.splits is not None and rows.positions is None:
            return _of_splits(self.splits, sample)
        if self.splits is not None:
            return _of_splits(_among(self.splits, positions), sample)
        if self.ids is not None and self.ids.shape[1] == len(whole):
            return _of_rows(given.numbered(self.ids[:, positions]), sample)
        distinct, first, which = np.unique(positions, return_index=True, return_inverse=True)
        if self.splitter is not None:
            groups = None if self.groups is None else self.groups[distinct]
            splits = given.splits_by(self.splitter, whole.y[distinct], groups)
            return _of_splits(splits if rows.positions is None else _among(splits, which), sample)
        if self.groups is not None:
            return self._of_groups(self.groups[positions], sample)
        if has_counts(whole):
            return self._of_cases(rows)
        count = min(self.n_folds, len(first))
        n_groups = int(np.clip(len(first) // count, 2, 5)) - 1
        y, classes = _strata(sample.y[first], sample.layout.classes, n_groups)
        ids = stratified_folds(y, classes, count, self.n_repeats, self.seed)
        return _of_rows(ids[:, which], sample, _cv_description(count, self.n_repeats))

    def _of_groups(self, groups: Ints, sample: Sample) -> Scheme:
        """Whole groups are dealt, as by R's `sample(rep_len(1:folds, n_groups))`."""
        distinct, which = np.unique(groups, return_inverse=True)
        if len(distinct) < 2:
            raise ClassipyError(
                "groups must name at least two groups, so that one can be held out."
            )
        count, stream = min(self.n_folds, len(distinct)), RRandom(self.seed)
        ids = np.array([stream.permutation(len(distinct)) for _ in range(self.n_repeats)])
        description = _cv_description(count, self.n_repeats, f", {len(distinct):,} whole groups")
        return _of_rows(ids[:, which] % count + 1, sample, description)

    def _of_cases(self, rows: TrainingSet) -> Scheme:
        deck = Deck.of(rows)
        count = min(self.n_folds, len(deck))
        description = _cv_description(count, self.n_repeats)
        # Cases have no identity within a training set, so given ids cannot follow them there.
        if self.ids is not None and rows.positions is None:
            return _of_deck(self.ids, deck, description)
        if len(deck) > MOST_WRITTEN_OUT:
            return Scheme(
                description, deck.deal(fold_sizes(count), self.n_repeats, self.seed), None
            )
        y, classes = deck.cases.y[deck.written_out()], rows.sample.layout.classes
        ids = stratified_folds(y, classes, count, self.n_repeats, self.seed)
        return _of_deck(ids, deck, description)


def cv_scheme(
    rows: TrainingSet, folds: Any, repeats: int, seed: int | None, groups: Any = None
) -> Scheme:
    """caret's stratified folds, folds of whole groups, or the caller's own."""
    return FoldPlan.of(rows.whole, folds, repeats, seed, groups)(rows)


def holdout_scheme(data: ModelData, p: float, repeats: int, seed: int | None) -> Scheme:
    """caret's stratified splits, each with the share `p` of the cases in training."""
    refuse_inside_replicate()
    sample, classes = data.sample, data.sample.layout.classes
    p = check_number("p", p, 0, 1, strict=True)
    repeats = _check_repeats(repeats, _n_dealt(sample))
    description = f"Repeated Train/Test Splits Estimated ({repeats} reps, {100 * p:g}%)"

    def ids(y: Ints) -> Ints:
        return (
            ~stratified_holdouts(*_strata(y, classes, min(len(y), 5) - 1), p, repeats, seed)
        ).astype(np.int8)

    if sample.clusters is not None:
        distinct, which = np.unique(sample.clusters[:, 0], return_inverse=True)
        held_out = ~stratified_holdouts(0 * distinct, ["cluster"], p, repeats, seed)
        description = f"{description[:-1]}, {len(distinct):,} whole groups)"
        scheme = _of_rows(held_out.astype(np.int8)[:, which], sample, description)
    elif not has_counts(sample):
        scheme = _of_rows(ids(sample.y), sample, description)
    elif len(deck := Deck.of(TrainingSet.of(data))) > MOST_WRITTEN_OUT:
        scheme = Scheme(description, deck.deal(holdout_size(p), repeats, seed), None)
    else:
        scheme = _of_deck(ids(deck.cases.y[deck.written_out()]), deck, description)
    if not scheme.resamples:
        raise ClassipyError(f"With p={p} no row is left to hold out. Use a smaller p.")
    return scheme


def _cv_description(n_folds: int, n_repeats: int, more: str = "") -> str:
    repeated = f", repeated {n_repeats} times" if n_repeats > 1 else ""
    return f"Cross-Validated ({n_folds} fold{more}{repeated})"


def _of_deck(ids: Ints, deck: Deck, description: str) -> Scheme:
    repeats = [deck.resamples_of(each) for each in ids]
    return Scheme(description, repeats, ids, deck.cases.rows[deck.written_out()])


def _of_rows(ids: Ints, sample: Sample, description: str = "") -> Scheme:
    repeats = [_in_cells(resamples_of(each), sample) for each in ids]
    return Scheme(description or _cv_description(ids.max(), len(ids)), repeats, ids)


def _of_splits(splits: Sequence[Resample], sample: Sample) -> Scheme:
    """A split that tests a row again begins a new repeat."""
    repeats: list[list[Resample]] = []
    ids: list[Ints] = []
    for split in splits:
        if not ids or ids[-1][split.held_out].any():
            repeats.append([])
            ids.append(np.zeros(len(sample), np.intp))
        repeats[-1].append(split)
        ids[-1][split.held_out] = len(repeats[-1])
    description = f"Given Train/Test Splits ({len(splits)} split{'s' * (len(splits) > 1)})"
    return Scheme(description, [_in_cells(each, sample) for each in repeats], np.array(ids))


def _among(splits: Sequence[Resample], positions: Ints) -> list[Resample]:
    """What is left of some splits among the rows that lie at `positions`."""
    kept = []
    for split in splits:
        tested = np.isin(positions, split.held_out)
        trains = ~tested if split.training is None else np.isin(positions, split.training)
        if tested.any() and trains.any():
            kept.append(Resample(np.flatnonzero(tested), np.flatnonzero(trains)))
    if not kept:
        raise ClassipyError(
            "None of the search's splits has both training and test rows among these rows. Give "
            "the search a splitter, which can cut any rows."
        )
    return kept


def _in_cells(resamples: list[Resample], sample: Sample) -> list[Resample]:
    """Resamples of whole rows, with a grouped row as a cell for each of its classes."""
    if not sample.is_grouped:
        return resamples
    cases = sample.cases()
    return [_cells_of(resample, cases, len(sample)) for resample in resamples]


def _cells_of(resample: Resample, cases: Cases, n_rows: int) -> Resample:
    def cells(rows: Ints) -> tuple[Ints, Any]:
        weights = cases.weights * np.bincount(rows, minlength=n_rows)[cases.rows]
        return np.flatnonzero(weights), weights[weights > 0]

    test, test_counts = cells(resample.held_out)
    train, train_counts = (None, None) if resample.training is None else cells(resample.training)
    return Resample(test, train, test_counts, train_counts)
