"""The one loop over folds, with its log of warnings and failures, its progress and threads."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from classipy.assessment.folds import Fold, Resample
from classipy.errors import ClassipyError, ClassipyWarning, collected_warnings, warn
from classipy.numerics.blocks import in_threads
from classipy.progress import with_progress

T = TypeVar("T")


@dataclass
class FoldLog:
    """What went wrong in one fold. It is kept so that each trouble is told once, with a count."""

    warnings: list[Warning] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    unseen_level: list[int] = field(default_factory=list)
    """The positions of the held-out rows with a factor level that training lacks."""
    unseen_class: list[int] = field(default_factory=list)

    def attempt(self, work: Callable[..., T], *arguments: object) -> T | None:
        """The result of `work(*arguments)`, or None if it is refused."""
        with collected_warnings() as caught:
            try:
                return work(*arguments)
            except ClassipyError as error:
                self.failures.append(str(error))
                return None
            finally:
                self.warnings += caught


def over_folds(
    cut: Callable[[Resample], Fold],
    resamples: Sequence[Resample],
    work: Callable[[Fold, FoldLog], T],
    label: str,
    *,
    threaded: bool = False,
    n_folds: int | None = None,
) -> tuple[list[T | None], list[FoldLog]]:
    """Cut each resample's fold and work on it. A fold that is refused gives None.

    The folds' warnings are issued at the end. What a failure means is for the caller to say.
    `n_folds`, for those warnings, also counts any folds that a shortcut has scored.
    """
    logs = [FoldLog() for _ in resamples]

    def run(resample: Resample, log: FoldLog) -> T:
        fold = cut(resample)
        log.unseen_level = fold.held_out_rows[~fold.scorable].tolist()
        if len(fold.classes) < fold.n_classes:
            unseen = ~np.isin(fold.test.y, fold.classes)
            log.unseen_class = fold.held_out_rows[fold.scorable][unseen].tolist()
        return work(fold, log)

    each = in_threads if threaded else map
    running = each(lambda i: logs[i].attempt(run, resamples[i], logs[i]), range(len(logs)))
    results = list(with_progress(running, len(logs), label))
    warn_with_counts(logs, f"{n_folds or len(logs):,} folds")
    return results, logs


def warn_with_counts(logs: Sequence[FoldLog], out_of: str) -> None:
    """Issue each kind of warning once, with the number of logs that have it."""
    by_kind: dict[object, dict[int, Warning]] = defaultdict(dict)
    for number, log in enumerate(logs):
        for raised in log.warnings:
            # The same trouble names other terms and numbers from fold to fold.
            general = type(raised) is ClassipyWarning
            kind = re.sub(r"[\d.,]+", "", str(raised)) if general else type(raised)
            by_kind[kind].setdefault(number, raised)
    for by_fold in by_kind.values():
        first = by_fold[min(by_fold)]
        warn(f"In {len(by_fold):,} of {out_of}: {first}", type(first))
