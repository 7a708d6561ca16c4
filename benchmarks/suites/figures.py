"""Decision regions, from the data to rendered pixels.

scikit-learn draws the same picture: as fine a grid, as many points, labels and a legend.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.neighbors import KNeighborsClassifier

import classipy as cp
from benchmarks.harness import Row, made_up
from classipy.plots.points import MOST_POINTS
from classipy.plots.regions import GRID_STEPS

MODELS = {
    "lda": (cp.lda, LinearDiscriminantAnalysis(solver="lsqr")),
    "knn": (partial(cp.knn, k=15), KNeighborsClassifier(15, n_jobs=-1)),
}


def render(ax):
    ax.figure.canvas.draw()
    plt.close(ax.figure)


def ours(model, frame):
    render(model("y ~ .", frame).plot_boundary())


def theirs(estimator, x, y):
    _, ax = plt.subplots(figsize=(6.2, 4.6), layout="constrained")
    options = {"grid_resolution": GRID_STEPS, "response_method": "predict", "eps": 0.3}
    DecisionBoundaryDisplay.from_estimator(estimator.fit(x, y), x, ax=ax, alpha=0.2, **options)
    shown = np.random.default_rng(0).choice(len(y), min(len(y), MOST_POINTS), replace=False)
    for label, marker in zip(np.unique(y[shown]), "o^s", strict=True):
        ax.scatter(*x[shown][y[shown] == label].T, marker=marker, label=label)
    ax.set(xlabel="x0", ylabel="x1", title=type(estimator).__name__)
    ax.legend(title="y", loc="upper left", bbox_to_anchor=(1, 1))
    render(ax)


def rows():
    plt.switch_backend("Agg")
    for n in (200, 1_000_000):
        frame, x, y = made_up(n, 2, 3, signal=2)
        for name, (model, estimator) in MODELS.items():
            yield Row(
                f"{name} fit and decision regions, {n:,} x 2",
                partial(ours, model, frame),
                {"DecisionBoundaryDisplay": partial(theirs, estimator, x, y)},
            )
