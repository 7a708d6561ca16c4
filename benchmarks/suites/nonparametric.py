"""`naive_bayes`, `knn` and `kda`. scikit-learn gets ready arrays and both cores.

Where R is slow it predicts a share of the rows, and its time is multiplied up.
"""

from functools import partial

from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import classipy as cp
from benchmarks.harness import R, Row, made_up

GAUSSIAN_SHAPES = {
    "100,000 x 10": (100_000, 10, 3, {}),
    "1,000,000 x 100": (1_000_000, 100, 2, {}),
    "200,000 x 40, badly scaled, 20 classes": (200_000, 40, 20, {"awkward": True, "rare": True}),
}
KNN_SHAPES = {
    "100,000 x 5": (100_000, 5, 3, {}, "kd_tree", 2),
    "100,000 x 5, badly scaled, 20 classes": (100_000, 5, 20, {"awkward": True}, "kd_tree", 2),
    "20,000 x 50, badly scaled": (20_000, 50, 3, {"awkward": True}, "brute", 1),
}
KLAR = "library(klaR); d$y <- factor(d$y)"
MATRIX = "x <- as.matrix(d[names(d) != 'y']); y <- factor(d$y)"


def fit_and_predict(model, train, test, **options):
    return lambda: model("y ~ .", train, **options).predict(test, type="probs")


def naive_bayes_rows():
    frame, _, _ = made_up(200, 4, 3)
    for kind, flag in (("Gaussian", False), ("kernel", True)):
        code = f"predict(NaiveBayes(y ~ ., d, usekernel = {str(flag).upper()}), d)"
        yield Row(
            f"naive_bayes, {kind}, fit and predict, 200 x 4",
            fit_and_predict(cp.naive_bayes, frame, frame, usekernel=flag),
            {"klaR": R(code, frame, KLAR)},
        )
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
    frame, x, y = made_up(200, 4, 3)
    setup = f"library(class); {MATRIX}"
    yield Row(
        "knn fit and predict, 200 x 4",
        fit_and_predict(cp.knn, frame, frame, k=5),
        {
            "scikit-learn": lambda: KNeighborsClassifier().fit(x, y).predict_proba(x),
            "caret": R("predict(knn3(y ~ ., d), d)", frame, "library(caret); d$y <- factor(d$y)"),
        },
    )
    grid = {"k": range(1, 30, 2)}
    code = "train(x, y, 'knn', tuneGrid = data.frame(k = seq(1, 29, 2)), trControl = control)"
    yield Row(
        "knn tune, 15 values of k, 10 folds, 200 x 4",
        partial(cp.knn("y ~ .", frame).tune, grid, seed=1),
        {"caret": R(code, frame, f"library(caret); {MATRIX}; control <- trainControl('cv')")},
    )
    for shape, (n, p, n_classes, options, algorithm, target) in KNN_SHAPES.items():
        frame, x, y = made_up(n + n // 2, p, n_classes, **options)
        peer = KNeighborsClassifier(algorithm=algorithm, n_jobs=-1)
        yield Row(
            f"knn fit and predict half as many, {shape}",
            fit_and_predict(cp.knn, frame[:n], frame[n:], k=5),
            {"scikit-learn": lambda m=peer, n=n, x=x, y=y: m.fit(x[:n], y[:n]).predict(x[n:])},
            target,
        )
    frame, x, y = made_up(3_000, 5, 3)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": grid["k"]}, cv=10, n_jobs=-1)
    yield Row(
        "knn tune, 15 values of k, 10 folds, 3,000 x 5",
        partial(cp.knn("y ~ .", frame).tune, grid, seed=1),
        {"scikit-learn": partial(search.fit, x, y)},
    )
    for n in (1_000, 100_000):
        frame, x, y = made_up(n, 5, 3)
        peer = KNeighborsClassifier(n_jobs=-1 if n > 1_000 else 1)
        peers = {"scikit-learn": lambda m=peer, x=x, y=y: m.fit(x, y).predict(None)}
        yield Row(
            f"knn fit and loocv, {n:,} x 5",
            lambda frame=frame: cp.knn("y ~ .", frame, k=5).loocv().class_,
            peers | ({"class": R("knn.cv(x, y, 5)", frame, setup)} if n == 1_000 else {}),
        )


def kda_rows():
    setup = f"library(ks); {MATRIX}"
    for n, p in ((200, 2), (200_000, 2), (450, 4)):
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
