"""Refitting on many training sets: the one loop under every kind of resampling."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from classipy.assessment.folds import Fold, Learner, TrainingSet
from classipy.assessment.unions import union_folds
from classipy.errors import ClassipyError, ClassipyWarning, collected_warnings, listing, warn
from classipy.formula import ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import softmax
from classipy.progress import with_progress

T = TypeVar("T")


@dataclass
class _Log:
    """What went wrong in the folds, kept so that each thing is said once, with a count."""

    index: pd.Index
    fold: int = 0
    warned: dict[object, tuple[type[Warning], str, set[int]]] = field(default_factory=dict)
    failed: list[tuple[int, ClassipyError]] = field(default_factory=list)
    with_unseen_level: set[int] = field(default_factory=set)
    with_unseen_class: set[int] = field(default_factory=set)
    scored_any: bool = False

    def attempt(self, work: Callable[[], T]) -> T | None:
        with collected_warnings() as caught:
            try:
                return work()
            except ClassipyError as error:
                self.failed.append((self.fold, error))
                return None
            finally:
                for raised in caught:
                    self._keep(type(raised), str(raised))

    def _keep(self, category: type[Warning], text: str) -> None:
        # The same trouble names other terms and numbers from fold to fold.
        kind = re.sub(r"[\d.,]+", "", text) if category is ClassipyWarning else category
        self.warned.setdefault(kind, (category, text, set()))[2].add(self.fold)

    def note_gaps(self, fold: Fold, test: Ints) -> None:
        if not fold.scorable.all():
            self.with_unseen_level.update(test[~fold.scorable].tolist())
        if len(fold.classes) < fold.n_classes:
            unseen = ~np.isin(fold.test.y, fold.classes)
            self.with_unseen_class.update(test[fold.scorable][unseen].tolist())

    def _rows(self, positions: set[int]) -> str:
        return f"{len(positions):,} (index {listing(self.index[sorted(positions)])})"

    def report(self, n_folds: int) -> None:
        if self.failed and not self.scored_any:
            raise ClassipyError(f"The model could not be refitted on any fold. {self.failed[0][1]}")
        for category, text, folds in self.warned.values():
            warn(f"In {len(folds):,} of {n_folds:,} folds: {text}", category)
        if self.failed:
            warn(
                f"In {len(dict(self.failed)):,} of {n_folds:,} folds the refit failed, so their "
                f"held-out rows could not be scored. {self.failed[0][1]}"
            )
        if self.with_unseen_level:
            warn(
                "Held-out rows that could not be scored, since their training rows lack one of "
                f"their factor levels: {self._rows(self.with_unseen_level)}. They are left out of "
                "the error rate; merge rare levels to score them."
            )
        if self.with_unseen_class:
            warn(
                "Held-out rows whose own class could not be scored, since their training rows "
                f"lack it: {self._rows(self.with_unseen_class)}. They count as errors."
            )


def _score_fold(methods: Sequence[Learner], fold: Fold, log: _Log) -> list[Floats | None]:
    together = (
        log.attempt(partial(methods[0].held_out_together, methods, fold))
        if len(methods) > 1
        else None
    )
    if together is not None:
        return list(together)
    return [log.attempt(partial(method.held_out, fold)) for method in methods]


def _fold_without(rows: TrainingSet, test: Ints) -> Fold:
    in_training = np.ones(len(rows.sample), dtype=bool)
    in_training[test] = False
    return rows.fold(np.flatnonzero(in_training), test)


def held_out_posteriors(
    methods: Sequence[Learner],
    data: ModelData,
    tests: Sequence[Ints],
    n_folds: int | None = None,
) -> Iterator[list[Floats]]:
    """For each set of held-out rows, each method's posteriors from a fit to the other rows.

    `n_folds` counts folds that a shortcut has already scored too.
    """
    rows, log = TrainingSet.of(data), _Log(data.index)
    log.scored_any = n_folds is not None and n_folds > len(tests)
    # A union of folds needs the same design in each, which numbers that nothing learns from give.
    same_design = not (data.relearns or data.design.coding.levels)
    unions = union_folds(methods, rows, tests) if same_design else None
    for log.fold, test in enumerate(with_progress(tests, len(tests), "refitting")):
        fold = unions[log.fold] if unions else log.attempt(partial(_fold_without, rows, test))
        results: list[Floats | None] = [None] * len(methods)
        if fold is not None:
            log.note_gaps(fold, test)
            results = _score_fold(methods, fold, log)
        del fold  # or two training sets would be alive at once
        log.scored_any |= any(result is not None for result in results)
        shape = (len(test), data.sample.n_classes)
        yield [np.full(shape, np.nan) if result is None else result for result in results]
    log.report(n_folds or len(tests))


def leave_one_out_posteriors(method: Learner, data: ModelData, quick: Floats | None) -> Floats:
    """Each row's posteriors from a fit without it: from the `quick` logs where those hold."""
    sample = data.sample
    posterior = (
        np.full((len(sample), sample.n_classes), np.nan) if quick is None else softmax(quick)
    )
    lone = data.lone_rows() | (sample.counts == 1)[sample.y]
    pending = np.flatnonzero(np.isnan(posterior[:, 0]) | lone)
    refits = held_out_posteriors([method], data, list(pending[:, None]), len(sample))
    for row, (refitted,) in zip(pending, refits, strict=True):
        posterior[row] = refitted[0]
    return posterior
