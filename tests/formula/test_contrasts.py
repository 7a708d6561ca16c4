"""Chosen contrasts beyond the matrices, which test_against_r.py compares with R's."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp

CHOICES = ["sum", "helmert", "SAS", "sdif", "treatment, base = 3", 'base = "g02"']


def frame(n_levels, n=600):
    rng = np.random.default_rng(1)
    g = [f"g{i % n_levels:02d}" for i in range(n)]
    return pd.DataFrame({"g": g, "x": rng.normal(size=n), "y": rng.normal(size=n), "sum": 1.0})


@pytest.mark.parametrize("n_levels", [4, 40])
@pytest.mark.parametrize("choice", CHOICES)
def test_contrasts_change_no_prediction(choice, n_levels):
    data = frame(n_levels)
    data.loc[0, "g"] = "a lone level"
    plain, chosen = cp.lm("y ~ g * x", data), cp.lm(f"y ~ C(g, {choice}) * x", data)
    np.testing.assert_allclose(chosen.predict(data[5:9]), plain.predict(data[5:9]))
    with pytest.warns(cp.ClassipyWarning):
        errors = [fit.cv(3, seed=1).rmse for fit in (plain, chosen)]
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize("choice", [*CHOICES, "poly", "contr.treatment(4, 2)"])
def test_partitions_that_lack_levels_get_the_same_coefficients(choice):
    dd = pytest.importorskip("dask.dataframe")
    data, formula = frame(4).sort_values("g", ignore_index=True), f"y ~ C(g, {choice}) + x"
    in_parts = cp.lm(formula, dd.from_pandas(data, npartitions=4))
    pd.testing.assert_series_equal(in_parts.coef, cp.lm(formula, data).coef)


def test_indicators_of_many_levels_leave_out_the_base():
    data = frame(40)
    matrix = cp.model_matrix("~ C(g, base = 7)", data).iloc[:, 1:]
    np.testing.assert_array_equal(matrix, pd.get_dummies(data["g"]).drop(columns="g06"))


def test_contrasts_apply_to_the_levels_that_are_left():
    data = frame(4)
    chosen = cp.lm("y ~ C(g, sum)", data, subset='g != "g01"')
    means = data.groupby("g")["y"].mean().drop("g01")
    np.testing.assert_allclose(chosen.coef, [means.mean(), *(means - means.mean())[:2]])


def test_a_pickle_keeps_the_base():
    fit = cp.lm("y ~ C(g, base = 3) + x", frame(4), subset='g != "g00"')
    again = pickle.loads(pickle.dumps(fit)).update(". ~ . - x")
    assert list(again.coef.index[1:]) == ["C(g, base = 3)g01", "C(g, base = 3)g03"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("C(g, x)", "The contrasts are"),
        ("C(g, c(1, -1, 0, 0))", "The contrasts are"),
        ("C(g, sum, base = 2)", "only with contr.treatment"),
        ("C(g, base = 'g2')", "not among the levels"),
        ("C(g, poly, scores = c(1, 1, 2, 3))", "4 different numbers"),
        ("C(g, sum, 0)", "how.many"),
        ("C(g, contr.sum(3))", "for 3 levels, but there are 4"),
        ("C(x, poly)", "allows 95"),
    ],
)
def test_bad_contrasts_are_refused(term, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.model_matrix(f"~ {term}", frame(4))
