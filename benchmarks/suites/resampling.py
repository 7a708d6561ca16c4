"""Ten-fold cross-validation, with the first fit counted in classipy's time; and the reports."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import cross_val_score

import classipy as cp
from benchmarks.harness import R, Row, made_up
from benchmarks.same_answer import HAS_ONEDAL

LOGISTIC = {
    solver: LogisticRegression(C=np.inf, solver=solver, tol=1e-6)
    for solver in ("lbfgs", "newton-cholesky")
}
if HAS_ONEDAL:
    from sklearnex.linear_model import LogisticRegression as OneDal

    LOGISTIC["with oneDAL"] = OneDal(C=np.inf, tol=1e-6)
PEERS = {
    cp.lda: {"lsqr": LinearDiscriminantAnalysis(solver="lsqr")},
    cp.qda: {"eigen": QuadraticDiscriminantAnalysis(solver="eigen")},
    cp.glm_binomial: LOGISTIC,
    cp.multinom: LOGISTIC,
}


def cross_validate(model, frame):
    return model("y ~ .", frame).cv(folds=10, seed=1)


def rows():
    for model, solvers in PEERS.items():
        frame, x, y = made_up(200_000, 30, 2 if model is cp.glm_binomial else 3)
        peers = {
            f"scikit-learn {name}": partial(cross_val_score, peer, x, y, cv=10)
            for name, peer in solvers.items()
        }
        ours = partial(cross_validate, model, frame)
        yield Row(f"{model.__name__} cv, 200,000 x 30", ours, peers)
    yield from bootstrap_rows()
    yield from report_rows()


def bootstrap_rows():
    boot = "boot(d, function(d, i) coef(glm(y ~ ., binomial, d[i, ])), 1000)"
    validate = "validate(lrm(y ~ ., d, x = TRUE, y = TRUE), B = 200)"
    for n, p in [(750, 5), (7500, 10)]:
        frame = made_up(n, p)[0]
        fit = partial(cp.glm_binomial, "y ~ .", frame)
        yield Row(
            f"glm_binomial bootstrap, 1,000 replicates, {n:,} x {p}",
            lambda fit=fit: fit().bootstrap(seed=1),
            {"boot": R(boot, frame, "library(boot)")},
        )
        yield Row(
            f"glm_binomial validate, 200 replicates, {n:,} x {p}",
            lambda fit=fit: fit().validate(seed=1),
            {"rms": R(validate, frame, "suppressMessages(library(rms))")},
        )


def report_rows():
    frame, x, y = made_up(1_000_000, 1)
    peers = {"roc_auc_score": partial(roc_auc_score, y, x[:, 0])}
    yield Row("roc with its area, 1,000,000 rows", lambda: cp.roc(frame.x0, frame.y).auc, peers)
    said = (x[:, 0] > 0).astype(int)
    peers = {"scikit-learn": partial(confusion_matrix, y, said)}
    yield Row("confusion_matrix, 1,000,000 rows", partial(cp.confusion_matrix, said, y), peers)
