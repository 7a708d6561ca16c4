"""`glm_binomial` and `multinom` from the formula on. On large data the peers get ready arrays and
no penalty, give no standard errors, and run at the loosest tolerance at which their probabilities
are within 1e-6 of classipy's. L-BFGS and Newton are scikit-learn's, and oneDAL is
scikit-learn-intelex."""

from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import classipy as cp
from benchmarks.harness import R, Row, made_up
from benchmarks.same_answer import CHECKED_ROWS, HAS_ONEDAL, at_loosest_tolerances

AWKWARD = {"awkward": True, "rare": True}
SHAPES = [  # rows, columns, classes, levels of a factor, what else, and the options for that
    (1_000_000, 10, 2, 0, "", {}),
    (400_000, 40, 2, 0, "", {}),
    (200_000, 120, 2, 0, "", {}),
    (70_000, 280, 2, 0, "", {}),
    (50_000, 300, 2, 0, ", correlations of 0.2", {"shared": 0.5}),
    (400_000, 20, 2, 0, ", nearly separated", {"signal": 4}),
    (300_000, 20, 2, 0, ", badly scaled, a rare class", AWKWARD),
    (100_000, 10, 2, 200, "", {}),
    (500_000, 12, 3, 0, "", {}),
    (80_000, 150, 6, 0, "", {}),
    (15_000, 250, 8, 0, "", {}),
    (10_000, 200, 10, 0, ", correlations of 0.2", {"shared": 0.5}),
    (100_000, 16, 20, 0, "", {}),
    (50_000, 20, 5, 0, ", badly scaled, one rare", AWKWARD),
]


def with_factor(n, p, n_levels, options):
    frame, x, y = made_up(n, p, **options)
    if n_levels:
        codes = np.random.default_rng(1).integers(n_levels, size=n)
        frame["g"] = np.array([f"level{i:03}" for i in range(n_levels)])[codes]
        x = np.hstack([x, codes[:, None] == np.arange(1, n_levels)])
    return frame, x, y


def large_peers(model, frame, x, y):
    def solver(name, kind=LogisticRegression):
        most = 30 if name == "newton-cg" else 1000  # Newton-CG can crawl for many minutes
        return lambda tol: kind(C=np.inf, solver=name, tol=tol, max_iter=most)

    peers = {"L-BFGS": solver("lbfgs"), "Newton": solver("newton-cholesky")}
    if HAS_ONEDAL:
        from sklearnex.linear_model import LogisticRegression as OneDal

        peers["oneDAL"] = solver("lbfgs", OneDal)
        peers["oneDAL's Newton-CG"] = solver("newton-cg", OneDal)
    expected = model("y ~ .", frame).predict(frame[:CHECKED_ROWS], type="probs").to_numpy()
    timed = at_loosest_tolerances(peers, x, y, expected)
    if model is cp.glm_binomial:
        options = {"family": "binomial", "alpha": 0}
        glum = {"glum": lambda tol: GeneralizedLinearRegressor(gradient_tol=tol, **options)}
        timed |= at_loosest_tolerances(glum, x, y, expected[:, 1])
    return timed


def large_rows():
    for n, p, n_classes, n_levels, note, options in SHAPES:
        frame, x, y = with_factor(n, p, n_levels, {"n_classes": n_classes, **options})
        model = cp.glm_binomial if n_classes == 2 else cp.multinom
        shape = f"{n:,} x {p}" + f" and a factor of {n_levels} levels" * (n_levels > 0)
        shape += f", {n_classes} classes" * (n_classes > 2) + note
        fit, peers = partial(model, "y ~ .", frame), partial(large_peers, model, frame, x, y)
        yield Row(f"{model.__name__}, {shape}", fit, peers, x.nbytes, with_summary=True)


def growth_rows():
    """Shapes at which a square matrix of the columns would be most of the time or memory."""
    frame = made_up(100_000, 10)[0]
    frame["g"] = pd.Categorical(np.random.default_rng(1).integers(2000, size=len(frame)))
    shapes = {"100,000 x 10 and a factor of 2,000 levels": frame}
    shapes["100 x 10,000"] = made_up(100, 10_000)[0]
    for shape, data in shapes.items():
        work = f"glm_binomial and summary, {shape}"
        yield Row(work, lambda data=data: cp.glm_binomial("y ~ .", data).summary(), {})


def small_rows():
    formula, spaces = "y ~ x0 + x1 + x2 + x3", count()
    for model, n_classes, peer, r_code in [
        (cp.glm_binomial, 2, smf.logit, f"summary(glm({formula}, binomial, d))"),
        (cp.multinom, 3, smf.mnlogit, f"summary(multinom({formula}, d, trace = FALSE))"),
    ]:
        frame, _, _ = made_up(200, 4, n_classes)

        def ours(model=model, frame=frame):
            # A new spelling each time, so that no cache of formulas can help.
            return model(formula + " " * (next(spaces) % 500), frame).std_errors

        work = f"{model.__name__} with standard errors, 200 x 4"
        peers = {"statsmodels": lambda p=peer, f=frame: p(formula, f).fit(disp=0).bse}
        yield Row(work, ours, peers | {"R": R(r_code, frame, "library(nnet)")})


def leave_one_out_rows():
    for n, p in (5_000, 10), (50_000, 10), (50_000, 30):
        frame = made_up(n, p)[0]
        refits = R(
            "for (i in 1:10) glm.fit(x[-i, ], y[-i], family = family)",
            frame,
            "x <- model.matrix(y ~ ., d); y <- as.integer(factor(d$y)) - 1; family <- binomial()",
            times=len(frame) / 10,
        )
        yield Row(
            f"glm_binomial fit and loocv, {n:,} x {p}",
            lambda frame=frame: cp.glm_binomial("y ~ .", frame).loocv(),
            {"R's glm.fit (ten refits, scaled)": refits},
        )


def rows():
    yield from small_rows()
    yield from leave_one_out_rows()
    yield from large_rows()
    yield from growth_rows()
