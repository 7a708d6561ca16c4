"""`lda` and `qda`. scikit-learn gets ready arrays and each of its quick solvers."""

from functools import partial

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import classipy as cp
from benchmarks.harness import R, Row, made_up

SHAPES = {
    "500,000 x 30": (500_000, 30, 3, {}),
    "1,000,000 x 100": (1_000_000, 100, 2, {}),
    "200,000 x 40, 20 classes": (200_000, 40, 20, {}),
}
PEERS = {
    cp.lda: {s: partial(LinearDiscriminantAnalysis, solver=s) for s in ("lsqr", "eigen")},
    cp.qda: {"eigen": partial(QuadraticDiscriminantAnalysis, solver="eigen", tol=1e-14)},
}


def rows():
    for shape, (n, p, n_classes, options) in SHAPES.items():
        frame, x, y = made_up(n, p, n_classes, **options)
        for model, solvers in PEERS.items():
            yield Row(
                f"{model.__name__} fit, {shape}",
                partial(model, "y ~ .", frame),
                {f"scikit-learn {s}": partial(make().fit, x, y) for s, make in solvers.items()},
                design_bytes=x.nbytes,
            )
            peer = next(iter(solvers.values()))().fit(x[:50_000], y[:50_000])
            yield Row(
                f"{model.__name__} predict, {shape}",
                partial(model("y ~ .", frame[:50_000]).predict, frame, type="probs"),
                {"scikit-learn": partial(peer.predict_proba, x)},
            )
    frame, _, _ = made_up(100_000, 20, 3)
    for model in PEERS:
        name = model.__name__
        yield Row(
            f"{name} fit and loocv, 100,000 x 20",
            lambda model=model: model("y ~ .", frame, CV=True).class_,
            {"MASS": R(f"{name}(y ~ ., d, CV = TRUE)", frame, "library(MASS)")},
        )
