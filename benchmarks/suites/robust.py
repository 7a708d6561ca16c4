"""Robust, clustered and survey errors, from the formula to the standard errors."""

from functools import partial

import numpy as np
import statsmodels.api as sm

import classipy as cp
from benchmarks.harness import R, Row, made_up

R_SETUP = "library(sandwich); library(survey); d$y <- as.integer(factor(d$y)) - 1"


def errors(fitter, formula, frame, **options):
    return fitter(formula, frame, **options).std_errors


def rows(n=200_000, p=20):
    frame, x, y = made_up(n, p)
    formula = "y ~ " + " + ".join(frame.columns.drop("y"))
    frame = frame.assign(g=np.arange(n) % (n // 50), w=0.5 + np.arange(n) % 7 / 3)
    ones, logit = sm.add_constant(x), f"glm({formula}, binomial, d)"

    def row(work, fitter, options, r_code, peers):
        ours = partial(errors, fitter, formula, frame, **options)
        return Row(f"{work}, {n:,} x {p}", ours, peers | {"R": R(r_code, frame, R_SETUP)})

    def least_squares():
        return sm.OLS(y, ones).fit(cov_type="HC3").bse

    def clustered():
        return sm.Logit(y, ones).fit(disp=0, cov_type="cluster", cov_kwds={"groups": frame.g}).bse

    robust = f"vcovHC(lm({formula}, d))"
    yield row("lpm, HC3", cp.lpm, {"se": "robust"}, robust, {"statsmodels": least_squares})
    options, peers = {"cluster": "g"}, {"statsmodels": clustered}
    yield row("glm_binomial, clustered", cp.glm_binomial, options, f"vcovCL({logit}, d$g)", peers)
    survey = f"svyglm({formula}, svydesign(~g, weights = ~w, data = d), family = quasibinomial)"
    yield row("glm_binomial, a survey", cp.glm_binomial, options | {"weights": "w"}, survey, {})
