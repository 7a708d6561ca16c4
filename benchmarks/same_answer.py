"""Peers at their fastest settings that give classipy's answer."""

import importlib.util
import warnings
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from benchmarks.harness import best_time

AGREEMENT = 1e-6
"""Of the probabilities, or of the means relative to their size."""
TOLERANCES = 10.0 ** -np.arange(4, 13)
CHECKED_ROWS = 5000
HAS_ONEDAL = importlib.util.find_spec("sklearnex") is not None


def with_best_threads(fit):
    """The fit as it is, or with BLAS on one thread: its threads can stall those of oneDAL."""
    pools = ThreadpoolController()

    def held():
        with pools.limit(limits=1, user_api="blas"):
            return fit()

    return min(fit, held, key=best_time)


def at_loosest_tolerances(peers, x, y, expected):
    """Each peer's fit at the loosest tolerance that agrees with the `expected` predictions.

    A peer is a function from a tolerance to an estimator. One that never agrees is not timed.
    """

    def gap(fit):
        rows = x[:CHECKED_ROWS]
        found = fit.predict_proba(rows) if expected.ndim == 2 else fit.predict(rows)
        return (np.abs(found - expected) / np.maximum(np.abs(expected), 1)).max()

    timed = {}
    for name, make in peers.items():
        gaps = []
        for tolerance in TOLERANCES:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                gaps.append(gap(make(tolerance).fit(x, y)))
            if gaps[-1] < AGREEMENT:
                timed[name] = with_best_threads(partial(make(tolerance).fit, x, y))
                break
            if gaps[-4:] == gaps[-1:] * 4:  # something else than the tolerance stops it
                break
        if name not in timed:
            timed[f"{name} (stops {min(gaps):.0e} short)"] = None
    return timed
