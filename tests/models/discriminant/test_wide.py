"""The models for many predictors: their definitions, their shortcuts, and awkward or wide data."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import threadpool_limits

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


@pytest.mark.parametrize(
    ("call", "message"),
    [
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


@pytest.mark.parametrize(
    "model", [cp.lda, cp.dlda, cp.fda, partial(cp.mda, tries=1, iter=1, seed=1)]
)
def test_a_wide_factor_is_never_written_out_whole(model):
    rng, n, levels = np.random.default_rng(0), 200_000, 60
    data = {"y": rng.integers(0, 2, n), "g": pd.Categorical(rng.integers(0, levels, n))}
    tracemalloc.start()
    with threadpool_limits(1):
        model("y ~ g", pd.DataFrame(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * (levels - 1)
