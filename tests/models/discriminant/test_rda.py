"""rda: its corners, its search, and the data that lda and qda send to it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import classipy as cp
from classipy.models.discriminant.solvers import regularised
from tests.support import assert_close, load_data


def normal_classes(seed, n, p):
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    x = rng.normal(size=(n, p)) * (1 + 0.1 * y[:, None]) + 0.3 * rng.normal(size=(3, p))[y]
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def plain_log_densities(train, test, gamma, lambda_):
    """klaR's definition, with every p x p matrix written out."""
    groups = [group.drop(columns="y") for _, group in train.groupby("y")]
    pooled = sum((len(g) - 1) * g.cov() for g in groups) / (len(train) - len(groups))
    columns = []
    for group in groups:
        blend = ((1 - lambda_) * group.cov() + lambda_ * pooled).to_numpy()
        covariance = (1 - gamma) * blend + gamma * blend.diagonal().mean() * np.eye(len(blend))
        normal = stats.multivariate_normal(group.mean(), covariance)
        columns.append(normal.logpdf(test.drop(columns="y")))
    return np.transpose(columns)


@pytest.mark.parametrize(("lambda_", "corner"), [(1, cp.lda), (0, cp.qda)])
@pytest.mark.parametrize(
    ("name", "formula"), [("iris", "Species ~ ."), ("wines", "Class ~ ."), ("vehicle", "Class ~ .")]
)
def test_corners_are_lda_and_qda(name, formula, lambda_, corner):
    data = load_data(name)
    fit, expected = cp.rda(formula, data, gamma=0, lambda_=lambda_), corner(formula, data)
    assert_close(fit.predict().posterior, expected.predict().posterior, 0, 1e-9)
    assert_close(fit.loocv().posterior, expected.loocv().posterior, 0, 1e-9)


@settings(max_examples=12)
@given(
    st.integers(0, 1000),
    st.sampled_from([3, 17, 18, 19, 60]),
    st.floats(0.01, 1),
    st.floats(0, 1),
    st.booleans(),
)
def test_any_shape_follows_the_definition(seed, p, gamma, lambda_, repeat_a_row):
    data = normal_classes(seed, 24, p)
    train, test = data.iloc[[*range(17), 2 if repeat_a_row else 17]], data[18:]
    fit = cp.rda("y ~ .", train, gamma=gamma, lambda_=lambda_)
    logs = plain_log_densities(train, test, gamma, lambda_)
    assert_close(fit.predict(test).posterior, special.softmax(logs, axis=1), 0, 1e-9)
    assert_close(fit.explain(test)["density"], np.exp(logs).ravel(), 1e-7, 1e-300)


@pytest.mark.parametrize(("gamma", "lambda_"), [(0.5, 1), (0.9, 0), (0.2, 0.6)])
def test_wide_loocv_equals_refits(gamma, lambda_):
    data = normal_classes(1, 15, 40)
    fit = cp.rda("y ~ .", data, gamma=gamma, lambda_=lambda_)
    refits = [
        fit.update(data=data.drop(index=i), prior=fit.prior).predict(data.loc[[i]]).posterior
        for i in data.index
    ]
    assert_close(fit.loocv().posterior, pd.concat(refits), 1e-7, 1e-12)


def test_wide_data_ignore_an_offset():
    data = normal_classes(2, 15, 40).round(2)
    moved = data + 1e6 * (data.columns != "y")
    fits = [cp.rda("y ~ .", frame, gamma=0.9, lambda_=0.9) for frame in (data, moved)]
    assert_close(*[fit.predict(type="link") for fit in fits], 0, 1e-6)


def test_khan_needs_no_square_matrix_of_genes():
    train, test = load_data("khan"), load_data("khan_test")
    tracemalloc.start()
    fit = cp.rda("y ~ .", train, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.predict(test).error_rate == 0
    assert peak < 8 * 2308**2 / 4


def test_a_column_constant_within_classes(iris):
    data = iris.assign(code=pd.factorize(iris["Species"])[0], same=1)
    fit = cp.rda("Species ~ .", data, seed=1)
    assert fit.gamma > 0 and fit.cv_errors.loc[0].isna().all()
    assert fit.predict().error_rate == 0
    with pytest.raises(cp.ClassipyError, match=r"'code' and 'same' must be constant.*Raise gamma"):
        fit.update(gamma=0, lambda_=1)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_class_too_small_for_qda(iris, size):
    fit = cp.rda("Species ~ .", iris[: 100 + size], seed=1)
    assert fit.predict(iris[100 : 100 + size], type="class").tolist() == ["virginica"] * size
    assert fit.predict().error_rate == 0


def test_a_class_of_one_row_takes_the_pooled_covariance(iris):
    data, row = iris[:101], iris[120:121]
    own, pooled = (cp.rda("Species ~ .", data, gamma=0.1, lambda_=value) for value in (0, 1))
    assert_close(*[fit.explain(row).loc["virginica", "density"] for fit in (own, pooled)])


@pytest.mark.parametrize("formula", ["Class ~ .", "Class ~ scale(Proline) + poly(Hue, 2)"])
def test_the_search_scores_each_setting_as_cv_does(wines, formula):
    fit = cp.rda(formula, wines, seed=3)
    for gamma, lambda_ in [(0, 0), (1e-6, 0.5), (0.3, 1), (1, 0.1)]:
        fixed = fit.update(gamma=gamma, lambda_=lambda_)
        assert_close(fit.cv_errors.loc[gamma, lambda_], fixed.cv(seed=3).prediction.error_rate)
    assert fit.cv_errors.loc[fit.gamma, fit.lambda_] == pytest.approx(fit.cv_errors.min().min())


def test_only_what_is_left_out_is_chosen(wines):
    fit = cp.rda("Class ~ .", wines, lambda_=0.33, seed=1)
    assert fit.lambda_ == 0.33 and fit.cv_errors.shape[1] == 1
    assert cp.rda("Class ~ .", wines, gamma=0.42, seed=1).gamma == 0.42


def test_cv_chooses_again_in_each_fold():
    data, folds = normal_classes(4, 45, 4), np.arange(45) // 15 + 1
    fit = cp.rda("y ~ .", data, folds=3, seed=1)
    expected = [fit.update(data=data[folds != k]).predict(data[folds == k]) for k in (1, 2, 3)]
    actual = fit.cv(folds).prediction.posterior.sort_index()
    assert_close(actual, pd.concat([each.posterior for each in expected]), 0, 1e-12)


def test_tune_equals_cv_of_each_setting(iris):
    fit = cp.rda("Species ~ .", iris, gamma=0, lambda_=0)
    results = fit.tune({"gamma": [0, 0.6], "lambda_": [0.2, 1]}, seed=2).results
    for row in results.itertuples():
        expected = fit.update(gamma=row.gamma, lambda_=row.lambda_).cv(seed=2).accuracy
        assert_close(row.Accuracy, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"gamma": 1.5}, "gamma"), ({"lambda_": -1}, "lambda_"), ({"folds": 1}, "folds")],
)
def test_bad_settings_are_refused(iris, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.rda("Species ~ .", iris, **options)


def test_wide_data_need_a_gamma():
    with pytest.raises(cp.ClassipyError, match="more predictors than rows"):
        cp.rda("y ~ .", normal_classes(0, 12, 30), gamma=0, lambda_=1)


def test_size_limit(iris, monkeypatch):
    monkeypatch.setattr(regularised, "MAX_CELLS", 40)
    with pytest.raises(cp.ClassipyError, match="3 covariance matrices of 4 x 4"):
        cp.rda("Species ~ .", iris)


def test_leave_one_out_keeps_its_digits_on_nearly_collinear_columns():
    x, z = np.random.default_rng(0).normal(size=(2, 40))
    data = pd.DataFrame({"y": np.arange(40) % 2, "x": x, "z": z})
    plain, close = (
        cp.rda(formula, data, gamma=0, lambda_=1).loocv().posterior
        for formula in ("y ~ x + z", "y ~ x + I(x + z / 1e4)")
    )
    np.testing.assert_allclose(close, plain, atol=1e-10)


@pytest.mark.parametrize("far", [1e17, 9.97e36, -1e200])
def test_a_far_row_is_classified_under_a_shared_covariance(iris, far):
    fit = cp.rda("Species ~ Petal.Length + Sepal.Width", iris, gamma=0.1, lambda_=1)
    found = fit.predict({"Petal.Length": far, "Sepal.Width": 3}, type="probs")
    assert found.iloc[0].tolist() == ([0, 0, 1] if far > 0 else [1, 0, 0])
