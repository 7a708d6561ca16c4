"""`glm_binomial` and `multinom`, from the formula to the summary. scikit-learn and glum get ready
arrays, no penalty and a tolerance of 1e-8, and compute no standard errors."""

from functools import partial
from itertools import count

import numpy as np
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import classipy as cp
from benchmarks.harness import R, Row, made_up

BINARY = {
    "100,000 x 10": (100_000, 10, 0, {}),
    "500,000 x 30": (500_000, 30, 0, {}),
    "1,000,000 x 10": (1_000_000, 10, 0, {}),
    "1,000,000 x 100": (1_000_000, 100, 0, {}),
    "300,000 x 20, badly scaled, a rare class": (300_000, 20, 0, {"awkward": True, "rare": True}),
    "300,000 x 10 and a factor of 20 levels": (300_000, 10, 20, {}),
    "100,000 x 10 and a factor of 200 levels": (100_000, 10, 200, {}),
}
MANY_CLASSES = {
    "100,000 x 10, 3 classes": (100_000, 10, 0, {"n_classes": 3}),
    "500,000 x 30, 3 classes": (500_000, 30, 0, {"n_classes": 3}),
    "1,000,000 x 100, 3 classes": (1_000_000, 100, 0, {"n_classes": 3}),
    "200,000 x 20, 5 classes, badly scaled, one rare": (
        200_000,
        20,
        0,
        {"n_classes": 5, "awkward": True, "rare": True},
    ),
    "200,000 x 10 and a factor of 20 levels, 4 classes": (200_000, 10, 20, {"n_classes": 4}),
    "100,000 x 20, 20 classes": (100_000, 20, 0, {"n_classes": 20}),
}


def with_factor(n, p, n_levels, options):
    frame, x, y = made_up(n, p, **options)
    if n_levels:
        codes = np.random.default_rng(1).integers(n_levels, size=n)
        frame["g"] = np.array([f"level{i:03}" for i in range(n_levels)])[codes]
        x = np.hstack([x, codes[:, None] == np.arange(1, n_levels)])
    return frame, x, y


def summarise(model, formula, frame):
    return model(formula, frame).summary()


def scikit_learn(x, y):
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x, y)


def glum(x, y):
    return GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8).fit(x, y)


def large_rows():
    for model, shapes, peers in [
        (cp.glm_binomial, BINARY, {"scikit-learn": scikit_learn, "glum": glum}),
        (cp.multinom, MANY_CLASSES, {"scikit-learn": scikit_learn}),
    ]:
        for shape, arguments in shapes.items():
            frame, x, y = with_factor(*arguments)
            yield Row(
                f"{model.__name__}, {shape}",
                partial(summarise, model, "y ~ .", frame),
                {name: partial(peer, x, y) for name, peer in peers.items()},
                design_bytes=x.nbytes,
            )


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
        yield Row(
            work, ours, {"statsmodels": lambda p=peer, f=frame: p(formula, f).fit(disp=0).bse}
        )
        yield Row(work, ours, {"R": R(r_code, frame, "library(nnet)")}, target=1)


def leave_one_out_rows():
    default = cp.load_dataset("default").rename(columns={"default": "y"})
    for name, frame in {"2,000 x 5": made_up(2000, 5)[0], "Default": default}.items():
        refits = R(
            "for (i in 1:100) glm.fit(x[-i, ], y[-i], family = family)",
            frame,
            "x <- model.matrix(y ~ ., d); y <- as.integer(factor(d$y)) - 1; family <- binomial()",
            times=len(frame) / 100,
        )
        yield Row(
            f"glm_binomial fit and loocv, {name}",
            lambda frame=frame: cp.glm_binomial("y ~ .", frame).loocv(),
            {"R's glm.fit (100 refits, scaled to all)": refits},
            target=20,
        )


def rows():
    yield from small_rows()
    yield from leave_one_out_rows()
    yield from large_rows()
