"""Metrics over resamples, and the choice of the best candidate by them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from classipy.assessment.decision import MOST_PROBABLE, Decision
from classipy.assessment.metric_argument import read_metric
from classipy.assessment.metrics import ACCURACY, BRIER, KAPPA, METRICS, Metric, row_mean
from classipy.assessment.schemes import Scheme
from classipy.errors import ClassipyError
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import TIE


def measure(
    metrics: Sequence[Metric],
    decision: Decision,
    posterior: Floats,
    y: Ints,
    weights: Floats | None,
) -> list[float]:
    """Each metric on those cells of one resample that were scored."""
    weights, scored = np.ones(len(y)) if weights is None else weights, ~np.isnan(posterior[:, 0])
    if not scored.any():
        return [np.nan] * len(metrics)
    if not scored.all():
        posterior, y, weights = posterior[scored], y[scored], weights[scored]
    values = [float(metric.under(decision).of(posterior, y, weights)) for metric in metrics]
    # Leaving out the folds where one class is always predicted would flatter the correlation.
    no_skill = [metric == METRICS["mcc"] and y.min() < y.max() for metric in metrics]
    return [0.0 if zero and np.isnan(v) else v for v, zero in zip(values, no_skill, strict=True)]


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """Over the resamples where a metric is defined."""
    defined = values[~np.isnan(values)]
    mean = float(defined.mean()) if len(defined) else np.nan
    return mean, float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def standard_error(values: Floats, scheme: Scheme) -> float:
    """Repeats reuse the same rows, so only the folds of one repeat count as independent."""
    n_folds = np.count_nonzero(~np.isnan(values)) / len(scheme.repeats)
    return mean_and_sd(values)[1] / float(np.sqrt(max(n_folds, 1)))


def summarise(by_name: Mapping[str, Floats]) -> dict[str, float]:
    """Each metric's mean, and then each one's SD."""
    found = {name: mean_and_sd(values) for name, values in by_name.items()}
    means = {name: mean for name, (mean, _) in found.items()}
    return means | {f"{name}SD": sd for name, (_, sd) in found.items()}


class Choice(NamedTuple):
    best: int
    name: str
    """The metric that chose it, as a table's column."""
    larger_is_better: bool
    values: Floats
    """That metric: candidates by resamples."""
    reason: str = ""
    """Why that metric was taken, if nobody asked for it."""

    def verdict(self, best: str) -> list[str]:
        """The lines that say what was chosen, and why."""
        extreme = "largest" if self.larger_is_better else "smallest"
        return [*self.reason.splitlines(), f"The best is {best}, with the {extreme} {self.name}."]


@dataclass(frozen=True, eq=False)
class Criterion:
    """How classes are chosen, and what candidates are judged by."""

    decision: Decision = MOST_PROBABLE
    metric: Metric | None = None
    """None takes accuracy where it can choose, and the Brier score elsewhere."""

    @classmethod
    def of(cls, classes: Classes, metric: Any, threshold: Any, cost: Any) -> "Criterion":
        decision = Decision.of(classes, threshold, cost)
        if not classes.have_probabilities:
            metric = "accuracy" if metric is None else metric
            if callable(metric) or not read_metric(metric, classes).of_classes:
                classes.need_probabilities("This metric")
        if callable(metric):  # its name must not be taken for one of the tables' own columns
            found = read_metric(metric, classes)
            return cls(decision, found._replace(name=found.name.lower()))
        if metric is not None:
            return cls(decision, read_metric(metric, classes))
        if decision.cost is None:
            return cls(decision)
        return cls(decision, row_mean("Relative Cost", partial(_cost_of_rows, decision)))

    def metrics(self, sample: Sample, class_codes: Ints | None = None) -> list[Metric]:
        """What `choose` needs of each resample. Accuracy and kappa come first."""
        if self.metric is not None:
            return [ACCURACY, KAPPA, self.metric]
        cases = sample.cases()
        largest = np.bincount(cases.y, cases.given_weights).argmax()
        largest = largest if class_codes is None else class_codes[largest]
        return [ACCURACY, KAPPA, BRIER, row_mean("Share", lambda _, y: 1.0 * (y == largest))]

    def choose(self, values: Floats, scheme: Scheme) -> Choice:
        """`values` is candidates by resamples by `metrics`."""
        accuracy = values[..., 0]
        # A candidate that fails on some folds must not win by being judged on the easier ones.
        n_scored = np.isfinite(accuracy).sum(axis=1)
        eligible = n_scored == n_scored.max()
        metric, judged, reason = self.metric or BRIER, values[..., 2], ""
        if self.metric is None:
            shares = values[eligible, :, 3]
            if any(map(partial(_beats, scheme), accuracy[eligible], shares)):
                metric, judged = ACCURACY, accuracy
            else:
                reason = (
                    f"No accuracy beats the largest class's share, {mean_and_sd(shares[0])[0]:.4g}"
                    ", by a standard error,\nso the Brier score chooses."
                )
        means = np.where(eligible, [mean_and_sd(each)[0] for each in judged], np.nan)
        if np.isnan(means).all():
            raise ClassipyError(
                f"{metric.name} is undefined in every fold, as it may be when a fold holds one "
                'class. Use fewer folds, or metric="brier".'
            )
        name = metric.name.removesuffix(" Score").replace(" ", "")
        return Choice(metric.first_best(means), name, metric.larger_is_better, judged, reason)


BY_DEFAULT = Criterion()


def _cost_of_rows(decision: Decision, posterior: Floats, truth: Ints) -> Floats:
    """The costliest mistake counts as 1."""
    assert decision.cost is not None
    return decision.cost[truth, decision.codes(posterior)]


def _beats(scheme: Scheme, accuracy: Floats, share: Floats) -> bool:
    mean, error = mean_and_sd(accuracy)[0], standard_error(accuracy, scheme)
    if np.isnan(error):  # a single split has only the binomial error
        split = scheme.resamples[0]
        size = len(split.held_out) if split.held_out_counts is None else split.held_out_counts.sum()
        error = np.sqrt(max(mean * (1 - mean), 0) / size)
    return mean - mean_and_sd(share)[0] > error + TIE
