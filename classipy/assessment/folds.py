"""Cutting a sample into training and held-out rows, to any depth."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula import Design, ModelData
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import BLOCK_CELLS
from classipy.numerics.sample import Layout, Sample, Source, Statistic


class Resample(NamedTuple):
    """Positions of the rows to hold out, and of those to train on, which may repeat."""

    held_out: Ints
    training: Ints | None = None
    """None stands for all the other rows."""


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

    @classmethod
    def of(cls, data: ModelData) -> "TrainingSet":
        return cls(data.sample, data.design, data)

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

    def fold(self, resample: Resample, same_columns: bool = False) -> "Fold":
        """Cut these rows in two. With `same_columns`, the formula is not evaluated again."""
        test, train = resample
        if train is None:
            train = np.delete(np.arange(len(self.sample)), test)
        positions = train if self.positions is None else self.positions[train]
        codes = np.arange(self.sample.n_classes) if self.class_codes is None else self.class_codes
        if same_columns:
            sample, held_out = self.sample.take(train), self.sample.take(test)
            scorable = np.ones(len(test), bool)
        else:
            test = test if self.positions is None else self.positions[test]
            split = self.whole.split(positions, test)
            sample, held_out, scorable = split.train, split.test, split.scorable
            if self.class_codes is not None:
                sample, held_out = _with_classes(sample, codes), _with_classes(held_out, codes)
        present = _present_classes(sample)
        if len(present) < min(2, sample.n_classes):
            raise ClassipyError("The training rows hold only one class.")
        if len(present) < sample.n_classes:
            sample = _with_classes(sample, present)
        own_codes = codes[present] if len(present) < len(self.design.classes) else None
        training = TrainingSet(sample, self.design, self.data, positions, own_codes)
        return Fold(training, held_out, scorable, present, len(codes))


def _with_classes(sample: Sample, kept: Ints) -> Sample:
    """The sample, recoded to some classes that include all of its rows."""
    layout = replace(sample.layout, classes=tuple(sample.layout.classes[k] for k in kept))
    return replace(sample, layout=layout, y=np.searchsorted(kept, sample.y))


def _present_classes(sample: Sample) -> Ints:
    if not sample.n_classes:
        return np.arange(0)
    if sample.proportion is not None:
        return np.flatnonzero([(sample.proportion < 1).any(), (sample.proportion > 0).any()])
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


@dataclass(frozen=True, eq=False)
class Union:
    """Training rows as a union of folds, so that cross-validation totals each row once.

    A fold's total is kept for the other unions that include it, unless the statistic depends on
    estimates, which differ from union to union.
    """

    layout: Layout
    parts: Sequence[Sample]
    known: dict[Any, Any]

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        if not (
            isinstance(statistic, partial)
            and not statistic.args
            and all(isinstance(value, str) for value in statistic.keywords.values())
        ):
            return reduce(operator.add, (part.total(statistic) for part in self.parts))
        name = statistic.func, *statistic.keywords.items()
        for part in self.parts:
            if (part, name) not in self.known:
                self.known[part, name] = part.total(statistic)
        return reduce(operator.add, (self.known[part, name] for part in self.parts))


def shared_totals(
    methods: Sequence[Learner], rows: TrainingSet, resamples: Sequence[Resample]
) -> Callable[[Resample], Fold] | None:
    """Cuts folds that share their totals; None unless that is quicker and the methods allow it."""
    sample, n_parts, tests = rows.sample, len(resamples), [each.held_out for each in resamples]
    if (
        len(sample) * sample.width < BLOCK_CELLS
        or n_parts < 3
        or rows.whole.relearns  # the folds' designs could differ, as they could with factors
        or rows.design.coding.levels
        or any(each.training is not None for each in resamples)
        or n_parts * sample.n_classes * sample.width > len(sample)  # the totals' memory
        or sum(map(len, tests)) != len(sample)
        or not all(each.totals_once() for each in methods)
        or np.bincount(np.concatenate(tests)).max() > 1
    ):
        return None
    parts = {test[0]: sample.take(test) for test in tests}
    if not all(part.counts.all() for part in parts.values()):
        return None
    known: dict[Any, Any] = {}
    classes = np.arange(sample.n_classes)

    def fold(resample: Resample) -> Fold:
        held_out = parts[resample.held_out[0]]
        others = Union(sample.layout, [p for p in parts.values() if p is not held_out], known)
        scorable = np.ones(len(held_out), dtype=bool)
        return Fold(TrainingSet(others, rows.design), held_out, scorable, classes, len(classes))

    return fold
