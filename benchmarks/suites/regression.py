"""`lm`, `glm` and `polr` from the formula on. The peers in Python, and R's `lm.fit` and `glm.fit`,
get ready arrays and no penalty. scikit-learn, oneDAL and glum run at the loosest tolerance at which
their means are within 1e-6 of the optimum. Only statsmodels and `clm` give standard errors."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor, TweedieLink
from sklearn.linear_model import GammaRegressor, LinearRegression, PoissonRegressor, Ridge

import classipy as cp
from benchmarks.harness import R, Row
from benchmarks.same_answer import CHECKED_ROWS, HAS_ONEDAL, at_loosest_tolerances

R_ARRAYS = "x <- model.matrix(y ~ ., d); y <- d$y"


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
        "waits": rng.gamma(3, 1 / (3 + eta) / 3),
    }


def as_frame(x, y):
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(x.shape[1])]).assign(y=y)


def with_errors(model, **options):
    fit = model.fit(**options)
    return fit.params, fit.bse


def means(fit, frame):
    return fit().predict(frame[:CHECKED_ROWS], type="response").to_numpy()


def least_squares_peers(x, y, frame, fit):
    peers = {
        "scikit-learn": lambda tol: LinearRegression(),
        "scikit-learn's Cholesky": lambda tol: Ridge(alpha=0, solver="cholesky"),
        "glum": lambda tol: GeneralizedLinearRegressor(family="normal", alpha=0, gradient_tol=tol),
    }
    if HAS_ONEDAL:
        from sklearnex.linear_model import LinearRegression as OneDal

        peers["oneDAL"] = lambda tol: OneDal()
    ones = sm.add_constant(x)
    return at_loosest_tolerances(peers, x, y, means(fit, frame)) | {
        "statsmodels": lambda: with_errors(sm.OLS(y, ones), method="qr"),
        "R": R("lm.fit(x, y)", frame, R_ARRAYS),
    }


def log_link_peers(x, y, frame, fit, family):
    regressor = {"poisson": PoissonRegressor, "Gamma": GammaRegressor}[family]
    ones, options = sm.add_constant(x), {"family": family.lower(), "link": "log", "alpha": 0}

    def scikit_learn(solver):
        return lambda tol: regressor(alpha=0, solver=solver, tol=tol, max_iter=1000)

    def statsmodels():
        if family == "poisson":
            return with_errors(sm.Poisson(y, ones), disp=0)
        gamma = sm.families.Gamma(sm.families.links.Log())
        return with_errors(sm.GLM(y, ones, gamma), method="newton", max_start_irls=1, disp=0)

    peers = {
        "scikit-learn's Newton": scikit_learn("newton-cholesky"),
        "scikit-learn's L-BFGS": scikit_learn("lbfgs"),
        "glum": lambda tol: GeneralizedLinearRegressor(gradient_tol=tol, **options),
    }
    # R's stopping rule can leave the Gamma fit further from the optimum than the peers are.
    return at_loosest_tolerances(peers, x, y, means(partial(fit, epsilon=1e-14), frame)) | {
        "statsmodels": statsmodels,
        "R": R(f'glm.fit(x, y, family = {family}("log"))', frame, R_ARRAYS),
    }


def inverse_link_peers(x, y, frame, fit):
    """scikit-learn has only the log link."""
    options = {"family": "gamma", "link": TweedieLink(2), "alpha": 0}
    glum = {"glum": lambda tol: GeneralizedLinearRegressor(gradient_tol=tol, **options)}
    ones = sm.add_constant(x)
    return at_loosest_tolerances(glum, x, y, means(fit, frame)) | {
        "statsmodels": lambda: with_errors(sm.GLM(y, ones, sm.families.Gamma())),
        "R": R("glm.fit(x, y, family = Gamma())", frame, R_ARRAYS),
    }


def ordinal_peers(x, y, frame, fit):
    """MASS's polr and statsmodels' OrderedModel take over twice as long as clm."""
    return {"R's clm": R("clm(y ~ ., data = d)", frame, "d$y <- ordered(d$y); library(ordinal)")}


MODELS = {
    "lm": (cp.lm, "normal", least_squares_peers),
    "glm, Gaussian": (partial(cp.glm, family="gaussian"), "normal", least_squares_peers),
    "glm, Poisson": (
        partial(cp.glm, family="poisson"),
        "counts",
        partial(log_link_peers, family="poisson"),
    ),
    "glm, Gamma": (partial(cp.glm, family="Gamma"), "waits", inverse_link_peers),
    "glm, Gamma with a log link": (
        partial(cp.glm, family="Gamma", link="log"),
        "amounts",
        partial(log_link_peers, family="Gamma"),
    ),
    "polr, 5 classes": (cp.polr, "grades", ordinal_peers),
}


def rows():
    for n, p, names in (500_000, 30, MODELS), (80_000, 200, ["lm", "glm, Poisson"]):
        x, responses = made_up_responses(n, p)
        for name in names:
            model, response, peers_of = MODELS[name]
            frame = as_frame(x, responses[response])
            fit = partial(model, "y ~ .", frame)
            peers = partial(peers_of, x, responses[response], frame, fit)
            yield Row(f"{name}, {n:,} x {p}", fit, peers, x.nbytes, with_summary=True)
