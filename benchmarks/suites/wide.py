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
    "150 x 8,000": (150, 8_000, 3, {"signal": 10}),
}
PCA_SHAPES = {
    "1,000,000 x 100": (1_000_000, 100, {}),
}
PAMR_SETUP = "library(pamr); d <- list(x = t(as.matrix(d[names(d) != 'y'])), y = factor(d$y))"


def rows():
    for shape, (n, p, n_classes, options) in NSC_SHAPES.items():
        frame, x, _ = made_up(n, p, n_classes, **options)
        peers = {"pamr": R("pamr.cv(pamr.train(d), d)", frame, PAMR_SETUP)}
        ours = partial(cp.nsc, "y ~ .", frame, seed=1)
        yield Row(f"nsc tuned, {shape}", ours, peers, x.nbytes)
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
