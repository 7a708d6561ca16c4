"""A `metric=` argument as a `Metric`: one of the names, or a user's function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from classipy.assessment.metrics import METRICS, Metric, each_setting
from classipy.errors import ClassipyError, check_choice
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints

MOST_REPEATED = 10**6


def read_metric(metric: Any, classes: Classes) -> Metric:
    """A function gets the true labels as a Series, and the posteriors as a frame.

    It is tried on good and on bad predictions, to learn whether larger is better.
    """
    if not callable(metric):
        check_choice("metric", metric, METRICS)
        return METRICS[metric]
    name = getattr(metric, "__name__", "<lambda>").replace("<lambda>", "metric")
    value = _UsersMetric(metric, classes)
    return Metric(name, _larger_is_better(value, len(classes)), each_setting(value))


def _larger_is_better(value: "_UsersMetric", n_classes: int) -> bool:
    truth = np.arange(n_classes).repeat(10)

    def of_saying(said: Ints) -> float:
        return value(0.98 * np.eye(n_classes)[said] + 0.02 / n_classes, truth, np.ones(len(truth)))

    good = of_saying(truth)
    # Swapping the classes leaves some metrics as they were, such as the bias of the mean.
    for said in (truth - 1, *(np.full_like(truth, k) for k in range(n_classes))):
        bad = of_saying(said)
        if not (np.isnan([good, bad]).any() or np.isclose(good, bad, 1e-9, 1e-14)):
            return good > bad
    raise ClassipyError(
        "metric does not tell right predictions from wrong ones, so it cannot choose: it gives "
        f"{good:g} and {bad:g}. Compute it from both the truth and the posterior."
    )


@dataclass(frozen=True)
class _UsersMetric:
    function: Callable[..., Any]
    classes: Classes

    def __call__(self, posterior: Floats, truth: Ints, weights: Floats) -> float:
        arguments = {"weights", "sample_weight"} & set(inspect.signature(self.function).parameters)
        if not arguments and (weights != 1).any():
            if (weights % 1).any() or weights.sum() > MOST_REPEATED:
                raise ClassipyError(
                    "These rows have weights, so the metric needs a third argument: write it as "
                    "metric(truth, posterior, weights)."
                )
            rows = np.arange(len(truth)).repeat(weights.astype(np.intp))
            posterior, truth = posterior[rows], truth[rows]
        try:
            value = self.function(
                self.classes.decode(truth, pd.RangeIndex(len(truth))),
                pd.DataFrame(posterior, columns=self.classes.labels, copy=True),
                **{name: weights.copy() for name in arguments},
            )
        except Exception as error:
            raise ClassipyError(
                f"metric raised {type(error).__name__}: {error}\nIt is called as metric(truth, "
                "posterior), with the true labels as a Series and a frame with a column of "
                "probabilities for each class. A third argument must be named weights."
            ) from error
        if not isinstance(value, Real):
            raise ClassipyError(
                f"metric(truth, posterior) must return one number, not a {type(value).__name__}."
            )
        return float(value)
