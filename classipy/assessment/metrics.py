"""Measures of how well posteriors predict the true classes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from classipy.assessment.decision import Decision
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.scoring import TIE, most_probable


class Metric(NamedTuple):
    name: str
    larger_is_better: bool
    of: Callable[[Floats, Ints, Floats], Floats]
    """The value, from posteriors, true classes and the rows' weights.

    Posteriors are rows by classes. Rows by settings by classes give a value for each setting.
    """
    of_classes: bool = False
    """Whether it depends only on the class that each row is given."""

    def under(self, decision: Decision) -> "Metric":
        """The same metric, with classes chosen by `decision`."""
        if decision.is_default or not self.of_classes:
            return self
        return self._replace(of=partial(_of_decided, self, decision))

    def first_best(self, values: Floats, margin: float = 0.0) -> int:
        """The position of the first value that is within `margin` of the best. NaN is the worst."""
        losses = np.where(np.isnan(values), np.inf, -values if self.larger_is_better else values)
        return int(np.argmax(losses <= losses.min() + margin + TIE))


def _of_decided(
    metric: Metric, decision: Decision, posterior: Floats, truth: Ints, weights: Floats
) -> Floats:
    certain = decision.codes(posterior).T[..., None] == np.arange(posterior.shape[-1])
    return metric.of(certain.astype(float), truth, weights)


def each_setting(
    of_one: Callable[[Floats, Ints, Floats], float],
) -> Callable[[Floats, Ints, Floats], Floats]:
    """A metric's function, from one that takes only rows by classes."""
    return partial(_by_setting, of_one)


def _by_setting(
    of_one: Callable[[Floats, Ints, Floats], float], posterior: Floats, truth: Ints, weights: Floats
) -> Floats:
    settings = posterior.shape[1:-1]
    values = [of_one(posterior[(slice(None), *at)], truth, weights) for at in np.ndindex(settings)]
    return np.reshape(values, settings)[()]


def row_mean(
    name: str, of_rows: Callable[[Floats, Ints], Floats], larger_is_better: bool = False
) -> Metric:
    """A metric that is the weighted mean of a value for each row, or settings by rows."""
    return Metric(name, larger_is_better, partial(_mean, of_rows))


def _mean(
    of_rows: Callable[[Floats, Ints], Floats], posterior: Floats, truth: Ints, weights: Floats
) -> Floats:
    return of_rows(posterior, truth) @ weights / (weights.sum() or 1)


def totals_by_blocks(
    metrics: Sequence[Metric],
    posteriors: Callable[[slice], Floats],
    truth: Ints,
    weights: Floats,
    width: int,
) -> Floats:
    """Each `row_mean` metric times the total weight, with a block of posteriors alive at a time.

    `width` is the number of cells that one row takes up.
    """

    def total(rows: slice) -> Floats:
        block = posteriors(rows), truth[rows], weights[rows]
        return np.array([metric.of(*block) for metric in metrics]) * weights[rows].sum()

    return np.sum(list(in_threads(total, row_blocks(len(truth), width))), axis=0)


def true_class_probability(posterior: Floats, truth: Ints) -> Floats:
    is_true = np.arange(posterior.shape[-1])[:, None] == truth
    return np.einsum("k...i,ki->...i", posterior.T, is_true.astype(float))


def squared_error(posterior: Floats, truth: Ints) -> Floats:
    """Each row's squared errors, summed over the classes."""
    squares = np.einsum("k...,k...->...", posterior.T, posterior.T)
    return 1 - 2 * true_class_probability(posterior, truth) + squares


def cohens_kappa(total: float, hits: Floats | float, by_chance: Floats | float) -> Floats:
    """`by_chance` sums each class's predicted count times its true count. NaN if undefined."""
    with np.errstate(invalid="ignore"):
        return np.divide(total * hits - by_chance, total * total - by_chance)


def _kappa(posterior: Floats, truth: Ints, weights: Floats) -> Floats:
    predicted, actual = most_probable(posterior), np.bincount(truth, weights, posterior.shape[-1])
    return cohens_kappa(actual.sum(), (predicted == truth) @ weights, actual[predicted] @ weights)


def share_below(counts: Ints | Floats) -> Floats:
    """At each distinct value, the share of a group that lies below it, ties counting half."""
    return (np.cumsum(counts) - counts / 2) / counts.sum()


def area_under_roc(cases: Ints | Floats, controls: Ints | Floats) -> float:
    """From each group's weight at each distinct value, in rising order of the values."""
    return float(cases @ share_below(controls) / cases.sum())


def beyond_rounding(rising: Floats) -> Bools:
    """Which of a model's sorted scores are above the one before by more than rounding error.

    Equal rows must tie, though a matrix product may round them differently.
    """
    return np.diff(rising, prepend=-np.inf) > 10 * TIE * np.minimum(abs(rising), abs(1 - rising))


def _auc(posterior: Floats, truth: Ints, weights: Floats) -> float:
    """Hand and Till's mean over the pairs of classes that the rows have. NaN if there is none."""
    totals = np.bincount(truth, weights, posterior.shape[1])
    present, areas = np.flatnonzero(totals), []
    if len(present) < 2:
        return np.nan
    for k in [1] if len(totals) == 2 else present.tolist():
        values, places = np.unique(posterior[:, k], return_inverse=True)
        ranks = (np.cumsum(beyond_rounding(values)) - 1)[places]
        above = 1 - share_below(np.bincount(ranks, weights * (truth == k)))
        rivals = present[present != k]
        areas.append(np.bincount(truth, weights * above[ranks])[rivals] / totals[rivals])
    return float(np.mean(areas))


def _margins(posterior: Floats, truth: Ints, weights: Floats) -> Floats:
    """Each class's share of all the weight: rightly predicted, predicted and true."""
    predicted, size = most_probable(posterior), posterior.shape[1]
    cells = (truth, weights * (predicted == truth)), (predicted, weights), (truth, weights)
    margins = np.array([np.bincount(codes, amounts, size) for codes, amounts in cells])
    return margins / margins.sum(axis=1)[[2, 1, 2], None]


def _balanced_accuracy(posterior: Floats, truth: Ints, weights: Floats) -> float:
    """The classes' mean of sensitivity and specificity. NaN if no row has some class."""
    hits, said, actual = _margins(posterior, truth, weights)
    if not actual.all():
        return np.nan
    return float((hits / actual + 1 - (said - hits) / (1 - actual)).mean() / 2)


def _mcc(posterior: Floats, truth: Ints, weights: Floats) -> float:
    """Matthews' correlation. NaN if all the predictions, or all the true classes, are the same."""
    hits, said, actual = _margins(posterior, truth, weights)
    spread = np.sqrt((said @ (1 - said)) * (actual @ (1 - actual)))
    return float((hits.sum() - said @ actual) / spread) if spread else np.nan


def _is_right(posterior: Floats, truth: Ints) -> Floats:
    return 1.0 * (most_probable(posterior) == truth)


def _is_wrong(posterior: Floats, truth: Ints) -> Floats:
    return 1 - _is_right(posterior, truth)


def _half_squared_error(posterior: Floats, truth: Ints) -> Floats:
    return squared_error(posterior, truth) / 2


def _log_loss(posterior: Floats, truth: Ints) -> Floats:
    """As in yardstick, a probability below machine epsilon is raised to it."""
    return -np.log(np.maximum(true_class_probability(posterior, truth), np.finfo(float).eps))


ACCURACY = row_mean("Accuracy", _is_right, larger_is_better=True)._replace(of_classes=True)
ERROR = row_mean("Misclassification Error", _is_wrong)._replace(of_classes=True)
BRIER = row_mean("Brier Score", _half_squared_error)
KAPPA = Metric("Kappa", True, _kappa, of_classes=True)
AUC = Metric("AUC", True, each_setting(_auc))
METRICS = {
    "accuracy": ACCURACY,
    "kappa": KAPPA,
    "balanced_accuracy": Metric("Balanced Accuracy", True, each_setting(_balanced_accuracy), True),
    "mcc": Metric("MCC", True, each_setting(_mcc), of_classes=True),
    "auc": AUC,
    "log_loss": row_mean("Log Loss", _log_loss),
    "brier": BRIER,
}
"""By the names that users give and see."""
