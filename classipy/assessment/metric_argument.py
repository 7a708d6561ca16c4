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
    truth = np.arange(len(classes)).repeat(10)
    good, bad = (
        value(0.98 * np.eye(len(classes))[said] + 0.02 / len(classes), truth, np.ones(len(truth)))
        for said in (truth, truth - 1)
    )
    return Metric(name, not good < bad, each_setting(value))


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
        value = self.function(
            self.classes.decode(truth, pd.RangeIndex(len(truth))),
            pd.DataFrame(posterior, columns=self.classes.labels, copy=True),
            **{name: weights.copy() for name in arguments},
        )
        if not isinstance(value, Real):
            raise ClassipyError(
                f"metric(truth, posterior) must return one number, not a {type(value).__name__}."
            )
        return float(value)
