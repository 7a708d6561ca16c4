"""Rows so far out that rounding would hide which class is nearer."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from tests.support import assert_close

FITS = {
    "kda, one H": lambda data: cp.kda("y ~ .", data, H=np.eye(data.shape[1] - 1)),
    "kda, normal scale": lambda data: cp.kda("y ~ .", data, H="normal"),
    "normal naive Bayes": lambda data: cp.naive_bayes("y ~ .", data),
    "kernel naive Bayes": lambda data: cp.naive_bayes("y ~ .", data, usekernel=True),
    "qda": lambda data: cp.qda("y ~ .", data),
    "dqda": lambda data: cp.dqda("y ~ .", data),
    "rda": lambda data: cp.rda("y ~ .", data, gamma=0.2, lambda_=0.5),
    "one neighbour": lambda data: cp.knn("y ~ .", data),
    "five neighbours": lambda data: cp.knn("y ~ .", data, k=5),
    "scaled neighbours": lambda data: cp.knn("y ~ .", data, k=5, scale=True),
}


def shifted_copies(columns="xz", n=20):
    """Three classes of one shape, which lie apart along x alone."""
    one = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["x", "z"])
    data = pd.concat([one.assign(x=one.x + 7.3 * k, y=k) for k in range(3)], ignore_index=True)
    return data[["y", *columns]]


@pytest.mark.parametrize(("columns", "n"), [("x", 20), ("xz", 20), ("x", 600), ("xz", 600)])
@pytest.mark.parametrize("name", FITS)
def test_a_far_row_goes_to_the_nearer_class(name, columns, n):
    far = np.array([1e4, 1e8, 1e17, 1e60, 1e300])
    fit = FITS[name](shifted_copies(columns, n))
    posterior = fit.predict({"x": np.r_[-far, far], "z": np.zeros(10)}, type="probs")
    assert_close(posterior, np.repeat([[1, 0, 0], [0, 0, 1]], 5, axis=0))


@pytest.mark.parametrize("kind", [False, True, "histogram"])
def test_a_far_value_that_favours_no_class_leaves_naive_bayes_to_the_others(kind):
    data = shifted_copies().assign(g=["a"] * 25 + ["a", "b"] * 17 + ["b"])
    fit = cp.naive_bayes("y ~ .", data, usekernel=kind, prior=[0.5, 0.3, 0.2])
    rows = pd.DataFrame({"x": 3.4, "z": [1e5, 1e9, -1e17, 1e60], "g": "a"})
    assert_close(fit.predict(rows, "probs"), fit.update("y ~ x + g").predict(rows, "probs"))


@pytest.mark.parametrize("normal", [stats.norm, lambda mean: stats.Normal(mu=mean, sigma=1)])
def test_known_normals_give_a_far_row_to_the_nearer_class(normal):
    rule = cp.bayes_classifier([normal(0), normal(1)])
    assert_close(rule.predict([-1e17, 1e17, 1e300]).posterior, [[1, 0], [0, 1], [0, 1]])


def test_known_normals_ignore_a_far_value_that_favours_no_class():
    rule = cp.bayes_classifier([stats.multivariate_normal([mean, 0]) for mean in (0, 1)])
    posterior = rule.predict([[1, 0], [1, 1e9], [1, 1e17]]).posterior.to_numpy()
    assert_close(posterior[1:], posterior[[0, 0]])


@pytest.mark.parametrize(("n", "width"), [(20, 1), (20, 2), (50, 6), (8, 3000)])
@pytest.mark.parametrize("origin", [0, 1000])
def test_hdda_gives_a_far_row_to_the_class_that_it_would_nearer_in(n, width, origin):
    rng = np.random.default_rng(0)
    one, shifts = rng.normal(size=(n, width)), rng.normal(size=(3, width)) * 5
    data = pd.DataFrame(np.vstack([one + origin + each for each in shifts])).add_prefix("x")
    fit = cp.hdda("y ~ .", data.assign(y=np.repeat([0, 1, 2], n)))
    ways = pd.DataFrame(np.vstack([np.eye(1, width), rng.normal(size=(9, width))])).add_prefix("x")
    expected = fit.predict(ways * 1e6, "probs")
    assert expected.idxmax(axis=1).nunique() > 1
    for far in (1e12, 1e17, 1e60):
        assert_close(fit.predict(ways * far, "probs"), expected)


def test_hdda_keeps_the_odds_of_a_far_row_that_favours_no_class():
    cross = np.array([[3, 0], [-3, 0], [0, 1], [0, -1]])
    data = pd.DataFrame(np.vstack([cross, cross * [2, 1] + [1, 0]]), columns=["x", "z"])
    fit = cp.hdda("y ~ .", data.assign(y=np.repeat([0, 1], 4)))
    posterior = fit.predict({"x": [0.5] * 3, "z": [0, 1e7, 1e17]}, type="probs").to_numpy()
    assert_close(posterior[1:], posterior[[0, 0]])


@pytest.mark.parametrize(
    ("densities", "log_odds"),
    [
        ([stats.expon(0), stats.expon(1)], 1),
        ([stats.logistic(0), stats.logistic(-2), stats.norm(9)], -2),
        ([stats.gamma(2), stats.gamma(3)], np.inf),
        ([stats.norm(0), stats.norm(1), stats.uniform(0, 1)], np.inf),
        ([stats.skewnorm(2, 0), stats.skewnorm(2, 1)], np.inf),
        ([stats.geom(0.5), stats.geom(0.5, loc=1)], np.log(2)),
    ],
)
def test_other_known_densities_give_a_far_row_the_limit_of_their_odds(densities, log_odds):
    posterior = cp.bayes_classifier(densities).predict([1e13, 1e17, 1e60]).posterior
    assert_close(posterior.iloc[:, 1], [stats.logistic.cdf(log_odds)] * 3, 1e-4)


def test_a_row_midway_between_distant_classes_is_not_moved():
    rule = cp.bayes_classifier([stats.logistic(0), stats.logistic(1e12)])
    assert_close(rule.predict([5e11]).posterior, [[0.5, 0.5]])


def test_kernels_that_differ_only_across_the_far_direction_keep_their_odds():
    data = pd.DataFrame({"y": [0, 0, 1], "x": [0, 1, 2], "z": 0})
    fit = cp.kda("y ~ .", data, H=[np.diag([1, 3]), np.diag([4, 3])])
    posterior = fit.predict({"x": [0.5] * 3, "z": [0, 1e7, 1e17]}, type="probs").to_numpy()
    assert_close(posterior[1:], posterior[[0, 0]])


@pytest.mark.parametrize("name", ["kda, one H", "one neighbour", "five neighbours"])
def test_a_far_row_that_is_left_out_goes_to_the_nearer_class(name):
    data = shifted_copies()
    data.loc[0, "x"] = 1e17
    assert_close(FITS[name](data).loocv().posterior.iloc[0], [0, 0, 1])
