"""The cost of going through the adapters, against each library on its own."""

from functools import partial

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import classipy as cp
from benchmarks.harness import Row, made_up


def cross_validate(estimator, frame):
    return cp.from_sklearn(estimator, "y ~ .", frame).cv(folds=10, seed=1)


def rows():
    tree = DecisionTreeClassifier(max_depth=3, random_state=1)
    lda = LinearDiscriminantAnalysis(solver="lsqr")
    frame = made_up(50_000, 10, 3)[0]
    score = partial(cross_val_score, X=frame.drop(columns="y"), y=frame["y"], cv=10)
    ours = partial(cross_validate, tree, frame)
    yield Row("from_sklearn cv, 50,000 x 10", ours, {"cross_val_score": partial(score, tree)})
    ours = partial(score, cp.as_sklearn(cp.lda))
    yield Row("as_sklearn cv, 50,000 x 10", ours, {"scikit-learn's lda": partial(score, lda)})
