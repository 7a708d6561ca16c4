"""Ten-fold cross-validation, with the first fit counted in classipy's time; and the reports."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import cross_val_score

import classipy as cp
from benchmarks.harness import R, Row, made_up

LOGISTIC = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
PEERS = {
    cp.lda: LinearDiscriminantAnalysis(solver="lsqr"),
    cp.qda: QuadraticDiscriminantAnalysis(solver="eigen"),
    cp.glm_binomial: LOGISTIC,
    cp.multinom: LOGISTIC,
}


def cross_validate(model, frame):
    return model("y ~ .", frame).cv(folds=10, seed=1)


def rows():
    wines = cp.load_dataset("wines")[["Class", "Alcohol", "Proline"]].rename(columns={"Class": "y"})
    for model, peer in PEERS.items():
        n_classes = 2 if model is cp.glm_binomial else 3
        for name, frame, target in [
            ("wines", wines[wines["y"] <= n_classes], 5),
            ("200,000 x 30", made_up(200_000, 30, n_classes)[0], 2),
        ]:
            x, y = np.ascontiguousarray(frame.drop(columns="y")), frame["y"].to_numpy()
            yield Row(
                f"{model.__name__} cv, {name}",
                partial(cross_validate, model, frame),
                {"cross_val_score": partial(cross_val_score, peer, x, y, cv=10)},
                target,
            )
    yield from bootstrap_rows()
    yield from report_rows()


def bootstrap_rows():
    boot = "boot(d, function(d, i) coef(glm(y ~ ., binomial, d[i, ])), 1000)"
    validate = "validate(lrm(y ~ ., d, x = TRUE, y = TRUE), B = 200)"
    for n, p in [(750, 5), (3000, 8)]:
        frame = made_up(n, p)[0]
        fit = partial(cp.glm_binomial, "y ~ .", frame)
        yield Row(
            f"glm_binomial bootstrap, 1,000 replicates, {n:,} x {p}",
            lambda fit=fit: fit().bootstrap(seed=1),
            {"boot": R(boot, frame, "library(boot)")},
            10,
        )
        yield Row(
            f"glm_binomial validate, 200 replicates, {n:,} x {p}",
            lambda fit=fit: fit().validate(seed=1),
            {"rms": R(validate, frame, "suppressMessages(library(rms))")},
            5,
        )


def report_rows():
    for n in (200, 1_000_000):
        frame, x, y = made_up(n, 1)
        score, said = frame["x0"], (x[:, 0] > 0).astype(int)
        yield Row(
            f"roc with its area, {n:,} rows",
            lambda score=score, frame=frame: cp.roc(score, frame["y"]).auc,
            {"roc_auc_score": partial(roc_auc_score, y, x[:, 0])},
        )
        yield Row(
            f"confusion_matrix, {n:,} rows",
            partial(cp.confusion_matrix, said, y),
            {"scikit-learn": partial(confusion_matrix, y, said)},
        )
