"""Measures of how well posteriors predict the true classes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.scoring import TIE, most_probable


class Metric(NamedTuple):
    name: str
    larger_is_better: bool
    of: Callable[[Floats, Ints, Floats], Floats]
    """The value, from posteriors, true classes and the rows' weights.

    Posteriors are rows by classes. Rows by settings by classes give a value for each setting.
    """

    def first_best(self, values: Floats, margin: float = 0.0) -> int:
        """The position of the first value that is within `margin` of the best."""
        losses = -values if self.larger_is_better else values
        return int(np.argmax(losses <= losses.min() + margin + TIE))


def row_mean(
    name: str, of_rows: Callable[[Floats, Ints], Floats], larger_is_better: bool = False
) -> Metric:
    """A metric that is the weighted mean of a value for each row, or settings by rows."""
    return Metric(name, larger_is_better, lambda p, y, w: of_rows(p, y) @ w / (w.sum() or 1))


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


def _auc(posterior: Floats, truth: Ints, weights: Floats) -> Floats:
    def area(log_odds: Floats) -> float:
        # Equal rows must tie, though a matrix product may round them differently.
        ranks = np.unique(log_odds.round(10), return_inverse=True)[1]
        return area_under_roc(*(np.bincount(ranks, weights * (truth == k)) for k in (1, 0)))

    with np.errstate(divide="ignore"):
        return np.apply_along_axis(area, 0, np.log(posterior[..., 1]) - np.log(posterior[..., 0]))


ACCURACY = row_mean("Accuracy", lambda p, y: 1.0 * (most_probable(p) == y), larger_is_better=True)
ERROR = row_mean("Misclassification Error", lambda p, y: 1.0 * (most_probable(p) != y))
BRIER = row_mean("Brier Score", lambda p, y: squared_error(p, y) / 2)
KAPPA = Metric("Kappa", True, _kappa)
AUC = Metric("AUC", True, _auc)
