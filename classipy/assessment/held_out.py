"""Posteriors of held-out rows from refits, with a report of the rows that get none."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from classipy.assessment.dealing import written_order
from classipy.assessment.decision import Decision
from classipy.assessment.fold_loop import FoldLog, over_folds
from classipy.assessment.folds import Fold, Learner, Resample, TrainingSet
from classipy.assessment.inside_replicate import refuse_inside_replicate
from classipy.assessment.prediction import Prediction
from classipy.assessment.shared_totals import shared_totals
from classipy.errors import ClassipyError, listing, warn
from classipy.formula import ModelData
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import softmax

T = TypeVar("T")


def held_out_results(
    methods: Sequence[Learner],
    rows: TrainingSet,
    resamples: Sequence[Resample],
    keep: Callable[[Floats, Fold], T],
    n_folds: int | None = None,
) -> list[list[T | None]]:
    """For each resample and method, `keep(posterior, fold)`, or None if the refit failed.

    `n_folds` also counts any folds that a shortcut has scored.
    """

    def work(fold: Fold, log: FoldLog) -> list[T | None]:
        together = methods[0].held_out_together
        shared = log.attempt(together, methods, fold) if len(methods) > 1 else None
        each = shared or (log.attempt(method.held_out, fold) for method in methods)
        return [None if posterior is None else kept(posterior, fold, log) for posterior in each]

    def kept(posterior: Floats, fold: Fold, log: FoldLog) -> T:
        # A search may end with other factors than those of the fold.
        log.unseen_level = fold.held_out_rows[np.isnan(posterior[:, 0])].tolist()
        return keep(posterior, fold)

    cut, n_folds = shared_totals(methods, rows, resamples) or rows.fold, n_folds or len(resamples)
    found, logs = over_folds(cut, resamples, work, "refitting", n_folds=n_folds)
    results = [each or [None] * len(methods) for each in found]
    if n_folds == len(resamples) and all(one is None for each in results for one in each):
        raise ClassipyError(f"The model could not be refitted on any fold. {logs[0].failures[0]}")
    _report_unscored(logs, rows, n_folds)
    return results


def _report_unscored(logs: Sequence[FoldLog], rows: TrainingSet, n_folds: int) -> None:
    def named(positions: set[int]) -> str:
        return f"{len(positions):,} (index {listing(rows.index[sorted(positions)])})"

    if failures := [log.failures[0] for log in logs if log.failures]:
        warn(
            f"In {len(failures):,} of {n_folds:,} folds the refit failed, so their "
            f"held-out rows could not be scored. {failures[0]}"
        )
    if unseen := {row for log in logs for row in log.unseen_level}:
        warn(
            "Held-out rows that could not be scored, since their training rows lack one of "
            f"their factor levels: {named(unseen)}. They are left out of "
            "the error estimate; merge rare levels to score them."
        )
    if unseen := {row for log in logs for row in log.unseen_class}:
        warn(
            "Held-out rows whose own class could not be scored, since their training rows "
            f"lack it: {named(unseen)}. They count as errors."
        )


def leave_one_out(
    method: Learner,
    data: ModelData,
    shortcut: Callable[[Sample], Floats | None],
    decision: Decision,
) -> Prediction:
    """Each row's prediction from a fit without it. Of a row of counts, one case is left out.

    `shortcut` gives log posteriors. Its rows of NaN are refitted, and so is a row that is alone in
    its class or in a factor's level.
    """
    refuse_inside_replicate()
    sample, truth = data.sample, data.sample.cases()
    rows: Ints = np.arange(len(sample))
    cells, sizes = rows, sample.counts
    counted = truth.are_counts and sample.weights is not None
    if counted:
        cells, sizes = written_order(sample, truth), np.bincount(truth.y, truth.weights)
        rows, truth = truth.rows[cells], Cases(truth.y[cells], truth.weights[cells])
        taken = sample.take(rows)
        sample = Sample(sample.layout, taken.matrix, truth.y, truth.weights, taken.offset)
    quick = None if data.relearns else shortcut(sample)
    posterior = (
        np.full((len(sample), sample.n_classes), np.nan) if quick is None else softmax(quick)
    )
    lone = data.lone_rows()[rows] | (sizes == 1)[sample.y]
    pending = np.flatnonzero(np.isnan(posterior[:, 0]) | lone)
    one = np.ones(1) if counted else None
    resamples = [Resample(cell, held_out_counts=one) for cell in cells[pending, None]]
    refits = held_out_results(
        [method], TrainingSet.of(data), resamples, lambda p, _: p[0], len(sample)
    )
    for at, (refitted,) in zip(pending, refits, strict=True):
        posterior[at] = np.nan if refitted is None else refitted
    index = data.index if len(rows) == len(data.sample) else data.index[rows]
    return Prediction(posterior, data.classes, index, truth, decision)
