"""Peers at their fastest settings that give classipy's answer."""

import importlib.util
import time
import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, show_time

AGREEMENT = 1e-6
"""Of the probabilities, or of the means relative to their size."""
TOLERANCES = 10.0 ** -np.arange(4, 13)
CHECKED_ROWS = 5000
PATIENCE_SECONDS = 4.0
HAS_ONEDAL = importlib.util.find_spec("sklearnex") is not None


def with_best_threads(fit):
    """The fit's time as it is, or with BLAS on one thread: its threads can stall oneDAL's."""
    with threadpool_limits(1, "blas"):
        held = best_time(fit)
    return min(held, best_time(fit))


def at_loosest_tolerances(peers, x, y, expected):
    """Each peer's time at the loosest tolerance that agrees with the `expected` predictions.

    A peer is a function from a tolerance to an estimator. One that never agrees, or is already far
    slower than another before it does, is given a remark in place of a time.
    """

    def gap(fit):
        rows = x[:CHECKED_ROWS]
        found = fit.predict_proba(rows) if expected.ndim == 2 else fit.predict(rows)
        return (np.abs(found - expected) / np.maximum(np.abs(expected), 1)).max()

    def timed(make, patience):
        gaps = []
        for tolerance in TOLERANCES:
            started = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                gaps.append(gap(make(tolerance).fit(x, y)))
            if gaps[-1] < AGREEMENT:
                return with_best_threads(partial(make(tolerance).fit, x, y))
            if time.perf_counter() - started > patience:
                return f"over {show_time(patience)}"
            if gaps[-4:] == gaps[-1:] * 4:  # something else than the tolerance stops it
                break
        return f"stops {min(gaps):.0e} short"

    times = {}
    for name, make in peers.items():
        agreed = [seconds for seconds in times.values() if isinstance(seconds, float)]
        times[name] = timed(make, min([PATIENCE_SECONDS, *(4 * each for each in agreed)]))
    return times
