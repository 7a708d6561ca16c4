"""Cutting a sample into training and held-out rows, to any depth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from classipy.errors import ClassipyError
from classipy.formula import Design, ModelData
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample, Source


class Split(Protocol):
    @property
    def train(self) -> Sample: ...
    @property
    def test(self) -> Sample: ...
    @property
    def scorable(self) -> Bools: ...


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows to train on, and the means to rebuild them from some of them as a true refit would."""

    source: Source
    design: Design
    """That of the whole data set."""
    split: Callable[[Ints, Ints], Split] | None = None
    """Cuts the whole data set, of which these rows may be a part. None if it is not in memory."""
    positions: Ints | None = None
    """Where these rows lie in the whole data set, if they are a part."""
    class_codes: Ints | None = None
    """The whole data set's codes for this sample's classes, if it lacks some."""

    @classmethod
    def of(cls, data: ModelData) -> "TrainingSet":
        return cls(data.sample, data.design, data.split)

    @property
    def sample(self) -> Sample:
        """The rows as arrays, for a method that does not stream."""
        assert isinstance(self.source, Sample)
        return self.source

    def fold(self, train: Ints, test: Ints) -> "Fold":
        """Cut these rows in two, by position."""
        assert self.split is not None
        if self.positions is not None:
            train, test = self.positions[train], self.positions[test]
        split = self.split(train, test)
        sample, held_out = split.train, split.test
        present = _present_classes(sample)
        if len(present) < min(2, sample.n_classes):
            raise ClassipyError("The training rows hold only one class.")
        lacks_classes = len(present) < sample.n_classes
        if lacks_classes:
            layout = replace(
                sample.layout, classes=tuple(sample.layout.classes[k] for k in present)
            )
            sample = replace(sample, layout=layout, y=np.searchsorted(present, sample.y))
        training = TrainingSet(
            sample, self.design, self.split, train, present if lacks_classes else None
        )
        if self.class_codes is not None:
            present = np.searchsorted(self.class_codes, present)
            held_out = replace(held_out, y=np.searchsorted(self.class_codes, held_out.y))
        return Fold(training, held_out, split.scorable, present, self.sample.n_classes)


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

    def spread(self, posterior: Floats) -> Floats:
        """Posteriors of `test` over all held-out rows (NaN if unscorable) and all classes."""
        if posterior.shape == (len(self.scorable), self.n_classes):
            return posterior
        full = np.zeros((len(self.scorable), self.n_classes))
        full[np.ix_(self.scorable, self.classes)] = posterior
        full[~self.scorable] = np.nan
        return full


class Learner(Protocol):
    """What resampling asks of a method."""

    def held_out(self, fold: Fold) -> Floats: ...

    @classmethod
    def held_out_together(cls, methods: Sequence[Any], fold: Fold) -> list[Floats] | None: ...

    def totals_once(self) -> bool: ...
