"""Folds that are totalled once, and added up into each training set."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from classipy.assessment.folds import Fold, Learner, Resample, TrainingSet
from classipy.numerics.blocks import BLOCK_CELLS
from classipy.numerics.sample import Layout, Sample, Statistic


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
        or any(each.training is not None or each.by_cells for each in resamples)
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
        training = TrainingSet(others, rows.design)
        return Fold(training, held_out, scorable, classes, len(classes), resample.held_out)

    return fold
