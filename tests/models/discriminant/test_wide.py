"""The models for many predictors: their definitions, their shortcuts, and awkward or wide data."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import classipy as cp
from tests.support import assert_close, load_data

SEEDS = st.integers(0, 10**6)


def made_up(seed, counts, width):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(counts)), counts)
    x = rng.normal(size=(len(y), width)) * rng.uniform(0.5, 3, width) + 0.5 * y[:, None]
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def plain_hdda(x, y, threshold):
    """The paper's dimensions and log joint densities, through full covariance matrices."""
    dimensions, scores = [], []
    for label in np.unique(y):
        rows = x[y == label]
        values, axes = np.linalg.eigh(np.cov(rows.T, bias=True))
        values, axes = values[::-1].copy(), axes[:, ::-1]
        drops = -np.diff(values)
        steep = (drops > threshold * drops.max()) & (values[1:] > 1e-12 * values[0])
        d = max(np.flatnonzero(steep), default=0) + 1
        values[d:] = values[d:].mean()
        cov = stats.Covariance.from_eigendecomposition((values, axes))
        density = stats.multivariate_normal(rows.mean(axis=0), cov)
        dimensions.append(d)
        scores.append(density.logpdf(x) + np.log(len(rows) / len(x)))
    return dimensions, np.transpose(scores)


def assert_is_plain_hdda(data, response, threshold):
    fit = cp.hdda(f"{response} ~ .", data, threshold=threshold)
    x, y = data.drop(columns=response).to_numpy(float), data[response].to_numpy()
    dimensions, scores = plain_hdda(x, y, threshold)
    assert fit.d.tolist() == dimensions
    assert_close(fit.predict(type="link"), scores[:, 1:] - scores[:, :1], atol=1e-8)
    assert_close(np.log(fit.explain(data[:1])["prior_x_density"].max()), scores[0].max())


@pytest.mark.parametrize("threshold", [0.2, 0.05])
@pytest.mark.parametrize(
    ("name", "response"), [("iris", "Species"), ("sonar", "Class"), ("glass", "Type")]
)
def test_hdda_is_the_papers_model(name, response, threshold):
    assert_is_plain_hdda(load_data(name), response, threshold)


@given(SEEDS, st.lists(st.integers(3, 40), min_size=2, max_size=3), st.integers(2, 30))
def test_hdda_is_the_papers_model_in_classes_tall_or_wide(seed, counts, width):
    assert_is_plain_hdda(made_up(seed, counts, width), "y", 0.2)


def test_hdda_leaves_a_variance_for_the_directions_that_a_class_lacks():
    data = made_up(0, [2, 30], 3).assign(x2=lambda d: 2 * d["x0"])
    fit = cp.hdda("y ~ .", data, threshold=1e-6)
    assert fit.d.tolist() == [0, 1] and (fit.b > 0.01).all()
    assert "Variances along the axes" in str(fit.summary())


@pytest.mark.parametrize("model", [cp.dlda, cp.dqda])
@settings(max_examples=10)
@given(seed=SEEDS, smallest=st.integers(3, 5), width=st.sampled_from([1, 4, 30]))
def test_diagonal_leave_one_out_equals_refits(model, seed, smallest, width):
    data = made_up(seed, [smallest, 4], width).assign(same=7.0)
    fit = model("y ~ .", data)
    refits = [
        model("y ~ .", data.drop(i), prior=fit.prior).predict(data.loc[[i]], type="probs")
        for i in data.index
    ]
    assert_close(fit.loocv().posterior, pd.concat(refits), atol=1e-12)


def test_dlda_cannot_name_the_class_of_its_only_row():
    fit = cp.dlda("y ~ .", made_up(0, [5, 5, 1], 3))
    with pytest.warns(cp.ClassipyWarning, match="training rows lack it"):
        assert fit.loocv().posterior.iloc[-1, -1] == 0


@pytest.mark.parametrize("model", [cp.dlda, cp.dqda, cp.hdda])
def test_an_offset_changes_nothing_on_wide_data(model):
    data = (made_up(0, [6, 7], 40) * 64).round()
    moved = data + np.append(np.full(40, 1e9), 0)
    assert_close(*(model("y ~ .", d).predict(type="link") for d in (data, moved)), rtol=1e-6)


@pytest.mark.parametrize("model", [cp.dlda, cp.dqda])
def test_a_constant_predictor_is_left_out(model, wines):
    fit = model("Class ~ .", wines.assign(batch=0.1))
    assert_close(fit.fitted, model("Class ~ .", wines).fitted)
    assert fit.constant_predictors == ["batch"] and "Left out as constant: 'batch'" in str(fit)


def test_a_predictor_that_restates_the_class(wines):
    data = wines.assign(code=wines["Class"] * 0.1)
    with pytest.warns(cp.ClassipyWarning, match="'code'"):
        assert cp.dlda("Class ~ .", data).predict().error_rate == 0
    with pytest.raises(cp.ClassipyError, match="constant within class '1': 'code'"):
        cp.dqda("Class ~ .", data)


def test_the_ranking_holds_one_way_f_statistics(wines):
    groups = [part.drop(columns="Class") for _, part in wines.groupby("Class")]
    expected = np.sort(stats.f_oneway(*groups).statistic)[::-1]
    for model in (cp.dlda, cp.dqda):
        assert_close(model("Class ~ .", wines).ranking["F value"], expected)


def test_nsc_survives_mostly_constant_predictors(iris):
    fit = cp.nsc("Species ~ .", iris.assign(**dict.fromkeys("abcdef", 0.0)), threshold=1)
    assert fit.s0 == cp.nsc("Species ~ .", iris, threshold=1).s0
    assert len(fit.survivors) == 4


def test_nsc_past_its_last_threshold_gives_the_prior(wines):
    fit = cp.nsc("Class ~ .", wines, threshold=1e3)
    assert_close(fit.fitted.iloc[0], fit.prior)
    assert "Every row goes to the class with the largest prior" in str(fit.summary())


def test_nscs_grid_equals_single_fits(wines):
    fit, grid = cp.nsc("Class ~ .", wines, threshold=0), [0, 2.5, 6, 50]
    results = fit.tune({"threshold": grid}, seed=1).results
    singly = [fit.update(threshold=each).cv(seed=1).accuracy for each in grid]
    assert_close(results.filter(regex="(?i)^accuracy$"), singly)


def test_nsc_chooses_its_threshold_again_in_each_fold():
    data, folds = made_up(1, [12, 12], 20), np.arange(24) % 2
    held_out = cp.nsc("y ~ .", data, seed=1).cv(folds).prediction.posterior
    refit = cp.nsc("y ~ .", data[folds == 0], seed=1)
    assert_close(held_out.loc[data.index[folds == 1]], refit.predict(data[folds == 1]).posterior)


@pytest.mark.parametrize("model", [cp.dlda, cp.dqda, cp.nsc, cp.hdda])
def test_the_gene_data_fits_and_prints_briefly(model):
    fit = model("y ~ .", load_data("khan"), **({"seed": 1} if model is cp.nsc else {}))
    prediction = fit.predict(load_data("khan_test"))
    assert_close(prediction.posterior.sum(axis=1), np.ones(20))
    assert len(str(fit.summary()).splitlines()) < 90


@pytest.mark.parametrize("name", ["dlda", "dqda", "nsc", "hdda", "prcomp"])
def test_memory_is_in_proportion_to_wide_data(name):
    data = made_up(0, [50, 50], 4000)
    tracemalloc.start()
    result = cp.prcomp(data) if name == "prcomp" else getattr(cp, name)("y ~ .", data)
    result.predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8 * data.size


@given(SEEDS, st.integers(2, 30), st.integers(1, 12), st.booleans(), st.booleans())
def test_components_rebuild_the_data_in_any_row_order(seed, n, width, center, scale):
    data = made_up(seed, [n], width).drop(columns="y")
    pca = cp.prcomp(data, center, scale)
    rebuilt = pca.x @ pca.rotation.T * (pca.scale if scale else 1) + (pca.center if center else 0)
    assert_close(rebuilt, data, atol=1e-10)
    assert_close(np.linalg.norm(pca.x, axis=0) / np.sqrt(n - 1), pca.sdev, atol=1e-10)
    assert_close(cp.prcomp(data[::-1], center, scale).x[::-1], pca.x, atol=1e-8)


def test_each_components_largest_loading_is_positive(wines):
    rotation = cp.prcomp(wines, scale=True).rotation
    assert (rotation.max() > -rotation.min()).all()


def test_a_small_component_keeps_its_digits_under_an_offset_and_across_blocks():
    first, second = np.tile([[1, 1, -1, -1], [1, -1, 1, -1]], 20_000)
    data = {"a": 2.0**26 + first + second / 2**22, "b": first - second / 2**22}
    expected = np.array([1, 2.0**-22]) * np.sqrt(2 * 80_000 / 79_999)
    pca = cp.prcomp(data)
    assert_close(pca.sdev, expected, rtol=1e-8)
    assert_close(pca.x.std(), expected, rtol=1e-8)


@pytest.mark.parametrize("n", [10, 300_000])
@pytest.mark.parametrize("together", [True, False])
def test_components_ignore_later_changes_to_the_data(n, together):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["a", "b"])
    data = data if together else data[["a"]].assign(b=data["b"] + 1)
    pca = cp.prcomp(data)
    before = pca.x
    data.iloc[0] = 100.0
    data.index += 1
    pd.testing.assert_frame_equal(pca.x, before)


@pytest.mark.parametrize("dtype", ["int32", "float32", "Int64"])
def test_a_large_frame_of_mixed_columns_is_read_as_its_numbers(dtype):
    rng = np.random.default_rng(0)
    plain = pd.DataFrame(rng.integers(0, 99, (200_000, 3)) * [1.0, 2, 3])
    mixed = plain.astype({1: dtype})
    assert_close(cp.prcomp(mixed).x[-5:], cp.prcomp(plain).x[-5:])
    with pytest.raises(cp.ClassipyError, match="numeric, unlike 'label'"):
        cp.prcomp(mixed.assign(label="a"))


def test_scores_keep_the_index_and_missing_rows(iris):
    pca = cp.prcomp(iris.drop(columns="Species"))
    new = iris[:2].set_axis(["p", "q"]).assign(**{"Sepal.Width": [np.nan, 3.0]})
    scores = pca.predict(new)
    assert scores.loc["p"].isna().all()
    assert_close(scores.loc["q"], pca.x.loc[1])
    assert pca.predict(iris[:0]).shape == (0, 4)


PAIR = {"a": [1.0, 2, 4], "b": [3.0, 1, 0]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.prcomp(load_data("iris")), "numeric, unlike 'Species'"),
        (lambda: cp.prcomp(PAIR | {"b": [1, np.nan, 2]}), "missing or infinite values, as in 'b'"),
        (lambda: cp.prcomp(PAIR | {"c": [np.inf, 1, 2]}), "infinite values, as in 'c'"),
        (lambda: cp.prcomp(PAIR | {"b": [1e200, 1, 2]}), "'b' are too large"),
        (lambda: cp.prcomp(PAIR | {"b": [0.1] * 3}, scale=True), "constant column.*'b'"),
        (lambda: cp.prcomp(PAIR | {"c": [0.1] * 3}, scale=True), "constant column.*'c'"),
        (lambda: cp.prcomp({"a": [1.0]}), "at least two rows"),
        (lambda: cp.prcomp(PAIR, scale="yes"), "True or False"),
        (lambda: cp.prcomp(PAIR).predict({"a": 1}), "no column 'b'"),
        (lambda: cp.prcomp(PAIR).predict({"a": 1, "b": np.inf}), "infinite values in 'b'"),
        (lambda: cp.nsc("y ~ .", made_up(0, [4, 4], 2), threshold=-1), "threshold must"),
        (lambda: cp.nsc("y ~ .", made_up(0, [1, 1], 2)), "varies within some class"),
        (lambda: cp.hdda("y ~ .", made_up(0, [4, 4], 2), threshold=1), "threshold must"),
        (lambda: cp.hdda("y ~ .", made_up(0, [4, 1], 2)), "at least 2 rows"),
        (lambda: cp.hdda("y ~ x", {"y": [0, 0, 1, 1], "x": [1, 1, 2, 3]}), "all the same"),
        (lambda: cp.dlda("y ~ x", {"y": [0, 0, 1], "x": [1, 1, 1]}), "every one is constant"),
        (lambda: cp.dlda("y ~ .", made_up(0, [1, 1], 2)), "more rows than classes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()
