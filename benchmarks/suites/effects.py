"""Marginal effects, intervals for class probabilities, and influence measures."""

from functools import partial

import numpy as np
import pandas as pd

import classipy as cp
from benchmarks.harness import R, Row


def with_levels(n, levels):
    """Two numbers, a factor, and a response of each kind."""
    rng = np.random.default_rng(0)
    g, x, z = rng.integers(0, levels, n), *rng.standard_normal((2, n))
    eta = 0.5 * x + rng.normal(0, 0.5, levels)[g]
    latent = eta + rng.logistic(size=n)
    columns = {"g": [f"g{k}" for k in g], "x": x, "z": z, "amount": latent, "event": latent > 0}
    grade = np.digitize(latent, [-0.7, 0.7])
    return pd.DataFrame(columns).assign(count=rng.poisson(np.exp(eta)), grade=grade)


def many_levels_rows():
    for n in (20_000, 200_000):
        frame = with_levels(n, 500)
        for name, model, response in [
            ("logit", cp.glm_binomial, "event"),
            ("multinom", cp.multinom, "grade"),
        ]:
            fit = model(f"{response} ~ x + z + g", frame)
            yield Row(f"marginal effects, {name}, {n:,} rows, 500 levels", fit.marginal_effects, {})


def rows():
    yield from many_levels_rows()
    frame = with_levels(100_000, 10)
    logit, r_logit = "event ~ x + z + g", "fit <- glm(event ~ x + z + g, binomial, d)"
    yield Row(
        "marginal effects, logit, 5,000 rows, 10 levels",
        cp.glm_binomial(logit, frame[:5000]).marginal_effects,
        {"R": R("summary(margins::margins(fit))", frame[:5000], r_logit)},
    )
    yield Row(
        "influence measures, logit, 100,000 x 11",
        cp.glm_binomial(logit, frame).influence_measures,
        {"R": R("influence.measures(fit)", frame, r_logit)},
    )
    frame = frame[:2000]  # the memory that clm needs grows with the square of the rows
    clm = "d$grade <- factor(d$grade); fit <- ordinal::clm(grade ~ x + z + g, data = d)"
    clm += '; new <- d[c("x", "z", "g")]'
    yield Row(
        "intervals for class probabilities, polr, 2,000 x 11",
        partial(cp.polr("grade ~ x + z + g", frame).predict, se_fit=True, interval="confidence"),
        {"R": R("predict(fit, new, se.fit = TRUE, interval = TRUE)", frame, clm)},
    )
