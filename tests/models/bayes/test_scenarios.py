"""The six scenarios: R's draws, and the ranking of methods that they are there to show."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_reference


@pytest.mark.parametrize("number", range(1, 7))
def test_rows_are_those_that_r_draws(number):
    expected = load_reference("wide")["scenarios"][number - 1]
    assert_close(cp.simulate_scenario(number, 6, seed=number), expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
@pytest.mark.parametrize(
    ("number", "n", "ranking"),
    [
        (1, 40, "lda logistic qda knn9 knn1"),
        (2, 40, "lda logistic knn9 knn1"),
        (3, 100, "logistic lda knn1 qda"),
        (4, 100, "qda knn9 lda"),
        (5, 100, "qda knn9 knn1 lda"),
        (6, 100, "knn9 qda lda knn1"),
    ],
)
def test_methods_rank_as_in_the_lectures(number, n, ranking):
    methods = {"lda": cp.lda, "logistic": cp.glm_binomial, "qda": cp.qda, "knn1": cp.knn}
    methods["knn9"] = lambda formula, data: cp.knn(formula, data, k=9)
    test = cp.simulate_scenario(number, 1000, seed=0)
    samples = [cp.simulate_scenario(number, n, seed) for seed in range(1, 26)]
    errors = [
        np.mean([methods[name]("y ~ .", train).predict(test).error_rate for train in samples])
        for name in ranking.split()
    ]
    assert errors == sorted(errors)


@pytest.mark.parametrize(("number", "n"), [(0, 10), (7, 10), (1, 0), (1, 2.5), (1, 10**9)])
def test_refusals(number, n):
    with pytest.raises(cp.ClassipyError, match="whole number"):
        cp.simulate_scenario(number, n)
