"""Training sets as unions of folds, so that cross-validation totals each row once."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from classipy.assessment.folds import Fold, Learner, TrainingSet
from classipy.numerics.arrays import Ints
from classipy.numerics.blocks import BLOCK_CELLS
from classipy.numerics.sample import Layout, Sample, Statistic


@dataclass(frozen=True, eq=False)
class Union:
    """A source made of samples, which remember their totals of any statistic without arrays."""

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


def union_folds(
    methods: Sequence[Learner], rows: TrainingSet, tests: Sequence[Ints]
) -> list[Fold] | None:
    """Folds that share their totals; None unless that is quicker and the methods allow it."""
    sample, n_parts = rows.sample, len(tests)
    if (
        len(sample) * sample.width < BLOCK_CELLS
        or n_parts < 3
        or n_parts * sample.n_classes * sample.width > len(sample)  # the totals' memory
        or sum(map(len, tests)) != len(sample)
        or not all(each.totals_once() for each in methods)
        or np.bincount(np.concatenate(tests)).max() > 1
    ):
        return None
    parts = [sample.take(test) for test in tests]
    if not all(part.counts.all() for part in parts):
        return None
    known: dict[Any, Any] = {}
    classes = np.arange(sample.n_classes)

    def fold(held_out: Sample) -> Fold:
        others = Union(sample.layout, [part for part in parts if part is not held_out], known)
        scorable = np.ones(len(held_out), dtype=bool)
        train = TrainingSet(others, rows.design)
        return Fold(train, held_out, scorable, classes, len(classes))

    return list(map(fold, parts))
