"""`lm`, `glm` and `polr`, from the formula to the summary. The peers in Python, and R's `lm.fit`
and `glm.fit`, get ready arrays and no penalty. Each peer is listed with the solvers that reach the
same estimates. Only statsmodels and `clm` compute standard errors."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, PoissonRegressor, Ridge
from statsmodels.miscmodels.ordinal_model import OrderedModel

import classipy as cp
from benchmarks.harness import R, Row

R_ARRAYS = "x <- model.matrix(y ~ ., d); y <- d$y"
TOLERANCE = 1e-8


def made_up_responses(n, p):
    """Normal predictors, and a response of each kind that depends on them."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, p))
    eta = 1 + x @ rng.standard_normal(p) * 0.5 / np.sqrt(p)
    return x, {
        "normal": eta + rng.standard_normal(n),
        "counts": rng.poisson(np.exp(eta)),
        "amounts": rng.gamma(3, np.exp(eta) / 3),
        "grades": np.digitize(eta + rng.logistic(size=n), [-0.5, 0.5, 1.5, 2.5]),
    }


def as_frame(x, y):
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(x.shape[1])]).assign(y=y)


def summarise(model, frame, *arguments, **options):
    return model("y ~ .", frame, *arguments, **options).summary()


def with_errors(model, **options):
    fit = model.fit(**options)
    return fit.params, fit.bse


def least_squares_peers(x, y, frame):
    ones = sm.add_constant(x)
    return {
        "scikit-learn": lambda: LinearRegression().fit(x, y),
        "scikit-learn's Cholesky": lambda: Ridge(alpha=0, solver="cholesky").fit(x, y),
        "glum": lambda: GeneralizedLinearRegressor(family="normal", alpha=0).fit(x, y),
        "statsmodels": lambda: with_errors(sm.OLS(y, ones), method="qr"),
        "R": R("lm.fit(x, y)", frame, R_ARRAYS),
    }


def log_link_peers(x, y, frame, family):
    regressor = {"poisson": PoissonRegressor, "Gamma": GammaRegressor}[family]
    ones = sm.add_constant(x)

    def scikit_learn(solver):
        return regressor(alpha=0, solver=solver, tol=TOLERANCE, max_iter=1000).fit(x, y)

    def glum():
        options = {"family": family.lower(), "link": "log", "gradient_tol": TOLERANCE}
        return GeneralizedLinearRegressor(alpha=0, **options).fit(x, y)

    def statsmodels():
        if family == "poisson":
            return with_errors(sm.Poisson(y, ones), disp=0)
        gamma = sm.families.Gamma(sm.families.links.Log())
        return with_errors(sm.GLM(y, ones, gamma), method="newton", max_start_irls=1, disp=0)

    return {
        "scikit-learn's Newton": partial(scikit_learn, "newton-cholesky"),
        "scikit-learn's L-BFGS": partial(scikit_learn, "lbfgs"),
        "glum": glum,
        "statsmodels": statsmodels,
        "R": R(f'glm.fit(x, y, family = {family}("log"))', frame, R_ARRAYS),
    }


def ordinal_peers(x, y, frame):
    def statsmodels():
        model = OrderedModel(y, x, distr="logit")
        return model.fit(method="lbfgs", pgtol=TOLERANCE, factr=10, skip_hessian=True, disp=0)

    setup = "d$y <- ordered(d$y); library(MASS); library(ordinal)"
    return {
        "statsmodels, without errors": statsmodels,
        "R's polr": R("polr(y ~ ., d)", frame, setup),
        "R's clm": R("clm(y ~ ., data = d)", frame, setup),
    }


def rows(n=500_000, p=30):
    x, responses = made_up_responses(n, p)

    def row(work, ours, peers):
        return Row(f"{work}, {n:,} x {p}", ours, peers, design_bytes=x.nbytes)

    frame = as_frame(x, responses["normal"])
    peers = least_squares_peers(x, responses["normal"], frame)
    yield row("lm", partial(summarise, cp.lm, frame), peers)
    yield row("glm, Gaussian", partial(summarise, cp.glm, frame, "gaussian"), peers)
    for family, y in (("poisson", responses["counts"]), ("Gamma", responses["amounts"])):
        frame = as_frame(x, y)
        ours = partial(summarise, cp.glm, frame, family, link="log")
        yield row(
            f"glm, {family.title()} with a log link", ours, log_link_peers(x, y, frame, family)
        )
    frame = as_frame(x, responses["grades"])
    peers = ordinal_peers(x, responses["grades"], frame)
    yield row("polr, 5 classes", partial(summarise, cp.polr, frame), peers)
