"""`naive_bayes`, `knn` and `kda`. scikit-learn gets ready arrays and both cores.

Where R is slow it predicts a share of the rows, and its time is multiplied up.
"""

from functools import partial

from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import classipy as cp
from benchmarks.harness import R, Row, made_up
from benchmarks.same_answer import HAS_ONEDAL

GAUSSIAN_SHAPES = {
    "1,000,000 x 100": (1_000_000, 100, 2, {}),
    "200,000 x 40, badly scaled, 20 classes": (200_000, 40, 20, {"awkward": True, "rare": True}),
}
WIDE = (40_000, 30), (20_000, 200), (10_000, 1_000)
KNN_SHAPES = {
    "100,000 x 5": (100_000, 5, 3, {}, "kd_tree"),
    "20,000 x 50, badly scaled": (20_000, 50, 3, {"awkward": True}, "brute"),
    **{f"{n:,} x {p:,}": (n, p, 3, {}, "brute") for n, p in WIDE},
}
KNN_PEERS = {"scikit-learn": KNeighborsClassifier}
if HAS_ONEDAL:
    from sklearnex.neighbors import KNeighborsClassifier as OneDal

    KNN_PEERS["oneDAL"] = OneDal
KLAR = "library(klaR); d$y <- factor(d$y)"
MATRIX = "x <- as.matrix(d[names(d) != 'y']); y <- factor(d$y)"


def fit_and_predict(model, train, test, **options):
    return lambda: model("y ~ .", train, **options).predict(test, type="probs")


def peer_predicts(estimator, x, y, new):
    return estimator.fit(x, y).predict(new)


def naive_bayes_rows():
    for shape, (n, p, n_classes, options) in GAUSSIAN_SHAPES.items():
        frame, x, y = made_up(n, p, n_classes, **options)
        yield Row(
            f"naive_bayes fit, {shape}",
            partial(cp.naive_bayes, "y ~ .", frame),
            {"scikit-learn": partial(GaussianNB().fit, x, y)},
            design_bytes=x.nbytes,
        )
        yield Row(
            f"naive_bayes predict, {shape}",
            partial(cp.naive_bayes("y ~ .", frame[:50_000]).predict, frame, type="probs"),
            {"scikit-learn": partial(GaussianNB().fit(x[:50_000], y[:50_000]).predict_proba, x)},
        )
    frame, x, y = made_up(300_000, 10, 3)
    codes = (x * 25 + 100).clip(0, 199).astype(int)
    frame = frame.assign(**{f"x{j}": codes[:, j] for j in range(10)}).astype("category")
    yield Row(
        "naive_bayes, factors of 200 levels, fit and predict, 300,000 x 10",
        fit_and_predict(cp.naive_bayes, frame, frame, laplace=1),
        {"scikit-learn": lambda: CategoricalNB().fit(codes, y).predict_proba(codes)},
    )
    frame, _, _ = made_up(100_000, 10, 3)
    setup = f"{KLAR}; fit <- NaiveBayes(y ~ ., d, usekernel = TRUE)"
    yield Row(
        "naive_bayes, kernel, fit and predict, 100,000 x 10 (klaR: predict alone)",
        fit_and_predict(cp.naive_bayes, frame, frame, usekernel=True),
        {"klaR": R("predict(fit, d[1:100, ])", frame, setup, times=1000)},
    )


def knn_rows():
    grid = {"k": range(1, 30, 2)}
    for shape, (n, p, n_classes, options, algorithm) in KNN_SHAPES.items():
        frame, x, y = made_up(n + n // 2, p, n_classes, **options)
        peers = {
            name: partial(peer_predicts, kind(algorithm=algorithm, n_jobs=-1), x[:n], y[:n], x[n:])
            for name, kind in KNN_PEERS.items()
        }
        yield Row(
            f"knn fit and predict half as many, {shape}",
            fit_and_predict(cp.knn, frame[:n], frame[n:], k=5),
            peers,
        )
    frame, x, y = made_up(3_000, 5, 3)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": grid["k"]}, cv=10, n_jobs=-1)
    yield Row(
        "knn tune, 15 values of k, 10 folds, 3,000 x 5",
        partial(cp.knn("y ~ .", frame).tune, grid, seed=1),
        {"scikit-learn": partial(search.fit, x, y)},
    )
    frame, x, y = made_up(100_000, 5, 3)
    yield Row(
        "knn fit and loocv, 100,000 x 5",
        lambda: cp.knn("y ~ .", frame, k=5).loocv().class_,
        {"scikit-learn": lambda: KNeighborsClassifier(n_jobs=-1).fit(x, y).predict(None)},
    )


def kda_rows():
    setup = f"library(ks); {MATRIX}"
    for n, p in ((200_000, 2), (450, 4)):
        frame, _, _ = made_up(n, p, 3)
        code = "predict(kda(x, y), x = x)" if p < 4 else "kda(x, y, eval.points = x)"
        yield Row(
            f"kda, plug-in, fit and predict, {n:,} x {p}",
            fit_and_predict(cp.kda, frame, frame),
            {"ks": R(code, frame, setup)},
        )


def rows():
    yield from naive_bayes_rows()
    yield from knn_rows()
    yield from kda_rows()
