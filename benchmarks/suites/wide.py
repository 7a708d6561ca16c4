"""`nsc` beside pamr; `prcomp`, `pca()`, `dlda` and `dqda` beside scikit-learn, given arrays."""

from functools import partial

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

import classipy as cp
from benchmarks.harness import R, Row, made_up

NSC_SHAPES = {
    "60,000 x 40": (60_000, 40, 3, {}),
    "1,000 x 400, 20 classes, badly scaled": (1_000, 400, 20, {"awkward": True}),
    "150 x 8,000": (150, 8_000, 3, {"signal": 10}),
}
PCA_SHAPES = {
    "100,000 x 10": (100_000, 10, {}),
    "500,000 x 30, badly scaled": (500_000, 30, {"awkward": True}),
    "1,000,000 x 100": (1_000_000, 100, {}),
}
PAMR_SETUP = "library(pamr); d <- list(x = t(as.matrix(d[names(d) != 'y'])), y = factor(d$y))"


def nsc_rows(shape, frame, design_bytes):
    # pamr.train always scores its 30 thresholds unless it is given one.
    jobs = {
        "at one threshold": (
            partial(cp.nsc, "y ~ .", frame, threshold=1),
            "pamr.train(d, threshold = 1)",
        ),
        "path": (lambda: cp.nsc("y ~ .", frame, threshold=1).path, "pamr.train(d)"),
        "tuned": (partial(cp.nsc, "y ~ .", frame, seed=1), "pamr.cv(pamr.train(d), d)"),
    }
    for job, (ours, code) in jobs.items():
        peers = {"pamr": R(code, frame, PAMR_SETUP)}
        yield Row(f"nsc {job}, {shape}", ours, peers, design_bytes=design_bytes)


def rows():
    for shape, (n, p, n_classes, options) in NSC_SHAPES.items():
        frame, x, _ = made_up(n, p, n_classes, **options)
        yield from nsc_rows(shape, frame, x.nbytes)
    for shape, (n, p, options) in PCA_SHAPES.items():
        frame, x, _ = made_up(n, p, **options)
        frame, peer = frame.drop(columns="y"), partial(PCA, svd_solver="covariance_eigh")
        yield Row(
            f"prcomp fit, {shape}",
            partial(cp.prcomp, frame),
            {"scikit-learn": partial(peer().fit, x)},
            design_bytes=x.nbytes,
        )
        yield Row(
            f"prcomp predict, {shape}",
            partial(cp.prcomp(frame[:50_000]).predict, frame),
            {"scikit-learn": partial(peer().fit(x[:50_000]).transform, x)},
            design_bytes=x.nbytes,
        )
    for n, p in ((200, 20_000), (2_000, 2_000), (500_000, 30)):
        frame, x, y = made_up(n, p, 3)
        # scikit-learn's default on wide data is randomised, and gives other components.
        exact = PCA(5, svd_solver="arpack" if p >= n else "covariance_eigh")
        yield Row(
            f"lda on pca(., k = 5), {n:,} x {p:,}",
            partial(cp.lda, "y ~ pca(., k = 5)", frame),
            {"scikit-learn": partial(make_pipeline(exact, LinearDiscriminantAnalysis()).fit, x, y)},
            design_bytes=x.nbytes,
        )
    for n, p in ((500_000, 30), (200, 50_000)):
        frame, x, y = made_up(n, p, 3)
        for model, peer in ((cp.dlda, NearestCentroid), (cp.dqda, GaussianNB)):
            yield Row(
                f"{model.__name__} fit, {n:,} x {p:,}",
                partial(model, "y ~ .", frame),
                {f"scikit-learn {peer.__name__}": partial(peer().fit, x, y)},
                design_bytes=x.nbytes,
            )
