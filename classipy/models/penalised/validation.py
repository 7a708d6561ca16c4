"""The cross-validated error along a path, as `cv.glmnet` measures it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from classipy.assessment import metrics
from classipy.assessment.fold_loop import FoldLog, over_folds
from classipy.assessment.folds import Fold, TrainingSet
from classipy.assessment.metrics import Metric, row_mean, true_class_probability
from classipy.assessment.schemes import Scheme
from classipy.errors import ClassipyError, warn
from classipy.models.penalised.folds import fold_size
from classipy.models.penalised.penalty import PathRule, Penalised
from classipy.models.penalised.solvers.path import Path
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks, single_threaded_blas
from classipy.numerics.scoring import softmax

# Under this many rows a fold, the standard error comes from the rows, not from the folds' means.
_FEWEST_GROUPED = 3
# Below this the steps are mostly Python, and threads would only queue for the interpreter.
_THREADED_CELLS = 1_000_000
# Each running fold holds a few copies of its rows, so folds of a larger design take turns.
_LARGEST_THREADED = 2**22


def _deviance(posterior: Floats, truth: Ints) -> Floats:
    # As in R, one confident mistake cannot swamp the deviance.
    return -2 * np.log(true_class_probability(posterior, truth).clip(1e-5, 1 - 1e-5))


MEASURES = {
    "deviance": row_mean("Deviance", _deviance),
    "class": metrics.ERROR,
    "auc": metrics.AUC,
    "mse": row_mean("Mean-Squared Error", metrics.squared_error),
    "mae": row_mean("Mean Absolute Error", lambda p, y: 2 - 2 * true_class_probability(p, y)),
}


@dataclass(frozen=True, eq=False)
class CvRule(PathRule):
    """A path with a measure's mean and standard error at each lambda.

    Its step is the first that is within one standard error of the best.
    """

    best: int
    measure: str
    fold_ids: Ints | None
    """Of the rows, or of counted cases; None if those are too many to write out."""
    mean: Floats
    error: Floats


def cross_validate(
    method: Penalised[CvRule], rows: TrainingSet, scheme: Scheme, measure: str
) -> CvRule:
    """Solve each fold at the whole path's lambdas, and measure it on its held-out rows."""
    whole, metric = method.path(rows.sample), MEASURES[measure]
    resamples, n_rows = scheme.resamples, len(rows.sample)
    by_row = fold_size(scheme, rows.sample) < _FEWEST_GROUPED

    def work(fold: Fold, _: FoldLog) -> list[tuple[Floats, float]]:
        path = method.path(fold.train.sample, whole.lambdas, only_to_score=True)
        groups = _measured(path, fold, metric, by_row)
        if by_row and resamples[0].by_cells:  # each case is a group of its own
            return [(value, 1.0) for value, count in groups for _ in range(round(count))]
        return groups

    # Unless terms learn from the rows, every column is kept. One that is constant in training
    # gets no coefficient, so a level that only the held-out rows have is scored, as in R.
    cut = partial(rows.fold, same_columns=not rows.whole.relearns)
    threaded = n_rows * len(whole.used) * whole.at_centre.shape[1] > _THREADED_CELLS
    threaded &= n_rows * rows.sample.width <= _LARGEST_THREADED
    with single_threaded_blas():
        folds, logs = over_folds(cut, resamples, work, "choosing lambda", threaded=threaded)
    if failures := [failure for log in logs for failure in log.failures]:
        raise ClassipyError(failures[0])
    groups = [group for fold in folds for group in fold or ()]
    if len(groups) < 2:
        raise ClassipyError(
            f"Fewer than two folds could be measured by {measure!r}: the rest hold one class, or "
            "no rows that can be scored. Use fewer folds or another type_measure."
        )
    if unscored := sum(len(log.unseen_level) for log in logs):
        warn(
            f"{unscored:,} held-out rows could not be scored while choosing lambda, since "
            "their training rows lack one of their factor levels. Merge rare levels to score them."
        )
    values, weights = map(np.array, zip(*groups, strict=True))
    mean = np.average(values, 0, weights)
    error = np.sqrt(np.average((values - mean) ** 2, 0, weights) / (len(groups) - 1))
    best, fold_ids = metric.first_best(mean), None if scheme.ids is None else scheme.ids[0]
    return CvRule(whole, metric.first_best(mean, error[best]), best, measure, fold_ids, mean, error)


def _measured(path: Path, fold: Fold, metric: Metric, by_row: bool) -> list[tuple[Floats, float]]:
    """The metric at each lambda and the weight behind it, for the fold or for each of its rows."""
    test, y = fold.test, fold.test.y
    if not len(test) or (metric is metrics.AUC and np.ptp(y) == 0):
        return []
    weights = test.row_weights
    width, total = max(len(path.lambdas) * fold.n_classes, len(path.used)), weights.sum()

    def posteriors(rows: slice) -> Floats:
        return fold.over_all_classes(softmax(path.log_posteriors(test.matrix[rows])))

    if metric is metrics.AUC:
        every = np.concatenate([posteriors(rows) for rows in row_blocks(len(test), width)])
        return [(metric.of(every, y, weights), total)]
    if by_row:
        singles = (slice(i, i + 1) for i in range(len(test)))
        return [(metric.of(posteriors(i), y[i], weights[i]), weights[i.start]) for i in singles]
    return [(metrics.totals_by_blocks([metric], posteriors, y, weights, width)[0] / total, total)]
