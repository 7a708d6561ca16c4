"""Cutting a sample into training and held-out rows, to any depth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula import Design, ModelData
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample, Source


class Resample(NamedTuple):
    """Positions of the rows to hold out, and of those to train on, which may repeat.

    With counts, the positions are those of the cells of `Sample.cases()`, and a count is the
    positive weight with which its cell takes part.
    """

    held_out: Ints
    training: Ints | None = None
    """None stands for all that is not held out."""
    held_out_counts: Floats | None = None
    """None holds out the whole of each."""
    training_counts: Floats | None = None
    copies: Ints | None = None
    """In a bootstrap replicate of counts, how often each case of a training entry was drawn: a
    count of 6 with 2 copies is 3 cases. Inner folds keep a case's copies together."""

    @property
    def by_cells(self) -> bool:
        return self.held_out_counts is not None or self.training_counts is not None


def resamples_of(fold_ids: Ints) -> list[Resample]:
    """Hold out each fold in turn. Folds count from 1, and a row with a 0 only trains."""
    held_out = (np.flatnonzero(fold_ids == fold) for fold in range(1, fold_ids.max() + 1))
    return [Resample(rows) for rows in held_out if len(rows)]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows to train on, and the means to rebuild them from some of them as a true refit would."""

    source: Source
    design: Design
    """That of the whole data set."""
    data: ModelData | None = None
    """The whole data set, of which these rows may be a part. None if it is not in memory."""
    positions: Ints | None = None
    """Where these rows lie in the whole data set, if they are a part."""
    class_codes: Ints | None = None
    """The whole data set's codes for this sample's classes, if it lacks some."""
    copies: Ints | None = None
    """Each row's `Resample.copies`, if these rows come from a bootstrap replicate of counts."""
    is_reported: bool = True
    """Whether a user will see the fit to these rows, and not only its predictions."""
    n_sampled: tuple[int, ...] = ()
    """As in `ModelData`, if these rows are the whole data set."""

    @classmethod
    def of(cls, data: ModelData) -> "TrainingSet":
        return cls(data.sample, data.design, data, n_sampled=data.n_sampled)

    @property
    def sample(self) -> Sample:
        """The rows as arrays, for a method that does not stream."""
        assert isinstance(self.source, Sample)
        return self.source

    @property
    def whole(self) -> ModelData:
        assert self.data is not None
        return self.data

    @property
    def index(self) -> pd.Index:
        return self.whole.index if self.positions is None else self.whole.index[self.positions]

    def fold_ids_by(self, deal: Callable[[Ints], Ints]) -> Ints:
        """Each row's fold, where `deal` gives folds from the classes of the distinct rows.

        The copies of a row in a bootstrap replicate share a fold, or they would predict each other.
        """
        if self.positions is None:
            return deal(self.sample.y)
        which = pd.factorize(self.positions)[0]
        return deal(self.sample.y[np.unique(which, return_index=True)[1]])[which]

    def fold(self, resample: Resample, same_columns: bool = False) -> "Fold":
        """Cut these rows in two. With `same_columns`, the formula is not evaluated again."""
        train, test = _parts(self.sample, resample)
        positions = self._in_whole(train.rows)
        copies = resample.copies if self.copies is None else self.copies[train.rows]
        codes = np.arange(self.sample.n_classes) if self.class_codes is None else self.class_codes
        if same_columns:
            sample, held_out = self.sample.take(train.rows), self.sample.take(test.rows)
            complete, scorable = np.ones(len(sample), bool), np.ones(len(held_out), bool)
        else:
            split = self.whole.split(positions, self._in_whole(test.rows), train.amounts)
            sample, held_out = split.train, split.test
            complete, scorable = split.complete, split.scorable
        if resample.by_cells or self.positions is not None:
            sample, held_out = train.onto(sample, complete), test.onto(held_out, scorable)
        if not complete.all():
            positions, copies = positions[complete], None if copies is None else copies[complete]
        present = _present_classes(sample)
        if len(present) < min(2, sample.n_classes):
            raise ClassipyError("The training rows hold only one class.")
        if len(present) < sample.n_classes:
            sample = _with_classes(sample, present)
        own_codes = codes[present] if len(present) < len(self.design.classes) else None
        training = TrainingSet(
            sample, self.design, self.data, positions, own_codes, copies, is_reported=False
        )
        return Fold(
            training, held_out, scorable, present, len(codes), test.rows, self._in_whole(test.rows)
        )

    def _in_whole(self, rows: Ints) -> Ints:
        return rows if self.positions is None else self.positions[rows]


class _Part(NamedTuple):
    """One side of a resample: rows of the sample that is cut, or else cells that lie in them."""

    of: Sample
    rows: Ints
    y: Ints | None = None
    weights: Floats | None = None

    @property
    def amounts(self) -> Floats | None:
        """The weight with which each entry takes part."""
        if self.weights is None and self.of.weights is not None:
            return self.of.weights[self.rows]
        return self.weights

    def onto(self, predictors: Sample, kept: Bools) -> Sample:
        """The outcomes of the kept entries, beside their predictors."""
        own = replace(self.of, matrix=np.empty((len(self.of), 0))).take(self.rows[kept])
        if self.y is not None and self.weights is not None:
            own = Sample(own.layout, own.matrix, self.y[kept], self.weights[kept])
        layout = replace(predictors.layout, classes=own.layout.classes)
        return replace(own, layout=layout, matrix=predictors.matrix, offset=predictors.offset)


def _parts(sample: Sample, resample: Resample) -> tuple[_Part, _Part]:
    """What trains, and what is held out."""
    test, train, test_counts, train_counts, _ = resample
    if not resample.by_cells:
        train = np.delete(np.arange(len(sample)), test) if train is None else train
        return _Part(sample, train), _Part(sample, test)
    cases = sample.cases()
    test_counts = cases.weights[test] if test_counts is None else test_counts
    if train is None:
        left = cases.weights - np.bincount(test, test_counts, len(cases.weights))
        train, train_counts = np.flatnonzero(left > 0), left[left > 0]
    train_counts = cases.weights[train] if train_counts is None else train_counts
    return (
        _Part(sample, cases.rows[train], cases.y[train], np.asarray(train_counts, float)),
        _Part(sample, cases.rows[test], cases.y[test], np.asarray(test_counts, float)),
    )


def _with_classes(sample: Sample, kept: Ints) -> Sample:
    """The sample, recoded to some classes that include all of its rows."""
    layout = replace(sample.layout, classes=tuple(sample.layout.classes[k] for k in kept))
    shares = sample.class_shares and sample.class_shares.among(kept)
    return replace(sample, layout=layout, y=np.searchsorted(kept, sample.y), class_shares=shares)


def _present_classes(sample: Sample) -> Ints:
    if not sample.n_classes:
        return np.arange(0)
    if sample.is_grouped:
        return np.flatnonzero(sample.observed.any(axis=1))
    return np.flatnonzero(sample.counts)


@dataclass(frozen=True, eq=False)
class Fold:
    """Training rows, recoded to the classes that they have, and the rows held out from them."""

    train: TrainingSet
    test: Sample
    """The scorable held-out rows, with the class codes of the rows that were cut."""
    scorable: Bools
    """Which held-out rows have only factor levels that training has too."""
    classes: Ints
    """Which classes training has."""
    n_classes: int
    held_out_rows: Ints
    """Where each held-out row or cell lies among the rows that were cut."""
    held_out_positions: Ints | None = None
    """Where they lie in the whole data set, if the fold can be cut again from other columns."""

    def over_all_classes(self, posterior: Floats) -> Floats:
        """Posteriors, with the classes last, and zero for those that training lacks."""
        if len(self.classes) == self.n_classes:
            return posterior
        full = np.zeros((*posterior.shape[:-1], self.n_classes))
        full[..., self.classes] = posterior
        return full

    def spread(self, posterior: Floats) -> Floats:
        """Posteriors of `test` over all held-out rows (NaN if unscorable) and all classes."""
        if self.scorable.all():
            return self.over_all_classes(posterior)
        full = np.full((len(self.scorable), self.n_classes), np.nan)
        full[self.scorable] = self.over_all_classes(posterior)
        return full


class Learner(Protocol):
    """What resampling asks of a method."""

    def held_out(self, fold: Fold) -> Floats: ...

    @classmethod
    def held_out_together(cls, methods: Sequence[Any], fold: Fold) -> list[Floats] | None: ...

    def totals_once(self) -> bool: ...
