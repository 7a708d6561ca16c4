"""Marginal means and all their pairwise comparisons, from a fitted model to the table."""

from functools import partial

import numpy as np
import pandas as pd

import classipy as cp
from benchmarks.harness import R, Row


def made_up(n, n_levels):
    rng = np.random.default_rng(0)
    factors = {name: rng.choice(list("pqr"), n) for name in "abc"}
    factors["g"] = np.char.add("g", rng.integers(n_levels, size=n).astype(str))
    return pd.DataFrame(factors).assign(x=rng.standard_normal(n), y=rng.standard_normal(n))


def compared(fit):
    return fit.emmeans("g").pairs().to_frame()


def rows():
    for n, n_levels in [(10_000, 30), (100_000, 100)]:
        frame = made_up(n, n_levels)
        peer = R("summary(pairs(emmeans(m, 'g')))", frame, "library(emmeans); m <- lm(y ~ ., d)")
        work = f"emmeans and Tukey's pairs, {n:,} rows, {n_levels} levels"
        yield Row(work, partial(compared, cp.lm("y ~ .", frame)), {"R emmeans": peer})
