"""What a fit shares with its caller, and the labels and sizes that it takes."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import made_up


@pytest.mark.parametrize("subset", [None, "x > -1"])
def test_naming_a_results_index_changes_nothing_else(subset):
    data = made_up(0, 60, 2)
    fit = cp.knn("y ~ x + z", data, subset=subset)
    for result in (fit.fitted, fit.predict(data, type="probs"), fit.loocv().posterior):
        result.index.name = "row"
    assert data.index.name is None
    assert fit.fitted.index.name is None


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", object])
def test_integer_classes_stay_integers_beside_a_missing_one(dtype):
    data = made_up(0, 60, 2).reset_index(drop=True).iloc[:30]
    data["y"] = pd.Series([None, *np.arange(29) % 3 + 1], dtype=dtype)
    assert str(cp.naive_bayes("y ~ x", data).levels) == "[1, 2, 3]"


@pytest.mark.parametrize("name", ["lda", "naive_bayes", "dlda", "mda", "glm_binomial"])
def test_values_whose_squares_overflow_are_refused(name):
    data = made_up(0, 60, 2)
    data.loc[data.index[3], "z"] = -np.finfo(float).max
    with pytest.raises(cp.ClassipyError, match=r"z reaches 1.8e\+308, and the limit is 1e\+150"):
        getattr(cp, name)("y ~ x + z", data)


def test_arguments_in_the_order_of_another_tool():
    data = made_up(0, 60, 2)
    with pytest.raises(cp.ClassipyError, match="formula comes first"):
        cp.knn(data, "y ~ x")
    with pytest.raises(cp.ClassipyError, match="prcomp takes no formula"):
        cp.prcomp("~ x + z", data)
