"""The cross-validated error along a path, as `cv.glmnet` measures it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from classipy.assessment.folds import Fold, TrainingSet
from classipy.errors import ClassipyError, warn
from classipy.models.penalised.solvers.path import Path
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks, single_threaded_blas
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import TIE
from classipy.progress import with_progress

MEASURES = ("deviance", "class", "auc", "mse", "mae")
# As in R, one confident mistake cannot swamp the deviance.
_LEAST_PROBABILITY = 1e-5
# Under this many rows a fold, the standard error comes from the rows, not from the folds' means.
_FEWEST_GROUPED = 3
# Below this the steps are mostly Python, and threads would only queue for the interpreter.
_THREADED_CELLS = 1_000_000
# Each running fold holds a few copies of its rows, so folds of a larger design take turns.
_LARGEST_THREADED = 2**22


class Errors(NamedTuple):
    """Measures at each lambda for some groups of held-out rows, with the groups' weights."""

    values: Floats
    weights: Floats

    def mean(self) -> Floats:
        return self.values @ self.weights / self.weights.sum()


@dataclass(frozen=True, eq=False)
class Curve:
    measure: str
    fold_ids: Ints
    mean: Floats
    error: Floats

    @classmethod
    def of(cls, measure: str, fold_ids: Ints, folds: Sequence[Errors]) -> "Curve":
        errors = Errors(*(np.concatenate(parts, axis=-1) for parts in zip(*folds, strict=True)))
        mean = errors.mean()
        spread = errors._replace(values=(errors.values - mean[:, None]) ** 2).mean()
        return cls(measure, fold_ids, mean, np.sqrt(spread / (len(errors.weights) - 1)))

    @property
    def best(self) -> int:
        """The first step with the best measure."""
        return self._first_within(0.0)

    @property
    def simplest(self) -> int:
        """The first step within one standard error of the best."""
        return self._first_within(self.error[self.best])

    def _first_within(self, margin: float) -> int:
        loss = -self.mean if self.measure == "auc" else self.mean
        return int(np.argmax(loss <= loss.min() + margin + TIE))


def validate(
    rows: TrainingSet,
    fold_ids: Ints,
    measure: str,
    whole: Path,
    fit: Callable[[Sample, Floats], Path],
) -> Curve:
    """Solve each fold at the whole path's lambdas, and measure it on its held-out rows."""
    n_folds = int(fold_ids.max())

    def run(number: int) -> tuple[Errors, int]:
        fold = rows.fold(np.flatnonzero(fold_ids != number), np.flatnonzero(fold_ids == number))
        path = fit(fold.train.sample, whole.lambdas)
        errors = _fold_errors(path, fold, measure, len(fold_ids) / n_folds)
        return errors, int((~fold.scorable).sum())

    threaded = len(fold_ids) * len(whole.used) * whole.at_centre.shape[1] > _THREADED_CELLS
    threaded &= rows.sample.x.size <= _LARGEST_THREADED
    with single_threaded_blas():
        results = (in_threads if threaded else map)(run, range(1, n_folds + 1))
        folds, unscored = zip(*with_progress(results, n_folds, "choosing lambda"), strict=True)
    if sum(len(errors.weights) for errors in folds) < 2:
        raise ClassipyError(
            f"Fewer than two folds could be measured by {measure!r}: the rest hold one class, or "
            "no rows that can be scored. Use fewer folds or another type_measure."
        )
    if sum(unscored):
        warn(
            f"{sum(unscored):,} held-out rows could not be scored while choosing lambda, since "
            "their training rows lack one of their factor levels. Merge rare levels to score them."
        )
    return Curve.of(measure, fold_ids, folds)


def _fold_errors(path: Path, fold: Fold, measure: str, rows_per_fold: float) -> Errors:
    """Measure a fold's path on its held-out rows. A fold that cannot be measured has no groups."""
    test = fold.test
    test = replace(test, weights=np.ones(len(test))) if test.weights is None else test
    assert test.weights is not None
    if not len(test) or (measure == "auc" and np.ptp(test.y) == 0):
        return Errors(np.empty((len(path.lambdas), 0)), np.empty(0))
    blocks = row_blocks(len(test), max(len(path.lambdas) * fold.n_classes, len(path.used)), 64)
    total = test.weights.sum(keepdims=True)
    if measure == "auc":
        log_odds = np.hstack([path.scores(test.x[rows])[:, 1] for rows in blocks])
        return Errors(np.array([[_area(row, test.y, test.weights)] for row in log_odds]), total)
    parts = (
        Errors(_losses(path.scores(test.x[rows]), fold, test.y[rows], measure), test.weights[rows])
        for rows in blocks
    )
    if rows_per_fold < _FEWEST_GROUPED:
        return Errors(np.hstack([part.values for part in parts]), test.weights)
    return Errors(sum(part.values @ part.weights[:, None] for part in parts) / total, total)


def _losses(scores: Floats, fold: Fold, y: Ints, measure: str) -> Floats:
    """Lambdas by rows, from scores that are lambdas by the fold's classes by rows."""
    scores -= scores.max(axis=1, keepdims=True)
    if measure == "class":
        return 1.0 * (fold.classes[(scores > -TIE).argmax(axis=1)] != y)
    p = np.exp(scores, out=scores)
    p /= p.sum(axis=1, keepdims=True)
    own = np.einsum("lki,ki->li", p, 1.0 * (fold.classes[:, None] == y))
    if measure == "deviance":
        return -2 * np.log(np.clip(own, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    return 2 - 2 * own if measure == "mae" else 1 - 2 * own + (p * p).sum(axis=1)


def _area(score: Floats, y: Ints, weights: Floats) -> float:
    """The weighted share of pairs that are in the right order, with a half for a tie."""
    # Equal rows must tie, though a matrix product may round them differently.
    ranks = np.unique(score.round(10), return_inverse=True)[1]
    events, others = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    return events @ (others.cumsum() - others / 2) / (events.sum() * others.sum())
