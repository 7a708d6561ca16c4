"""naive_bayes against its definition, its shortcuts against refits, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp, softmax

import classipy as cp
from classipy.assessment.folds import TrainingSet
from classipy.models.nonparametric.naive_bayes import NaiveBayes
from tests.catalogue import made_up
from tests.support import assert_close

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "skewed": lambda rng, n: np.exp(2 * rng.normal(size=n)),
    "a gap": lambda rng, n: rng.random(n) + 5 * (rng.random(n) < 0.1),
    "half zeros": lambda rng, n: rng.normal(size=n).clip(0),
    "rounded, with an offset": lambda rng, n: rng.normal(size=n).round(3) + 1e9,
}


def two_classes(shape, n):
    rng = np.random.default_rng(1)
    return pd.DataFrame({"y": np.arange(n) % 2, "x": SHAPES[shape](rng, n)})


def refitted(fit, data, rows):
    return [
        fit.update(data=data.drop(data.index[i]), prior=fit.prior)
        .predict(data.iloc[[i]], type="probs")
        .iloc[0]
        for i in rows
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_kernels_on_many_rows_equal_the_plain_sum(shape):
    data = two_classes(shape, 8000)
    fit = cp.naive_bayes("y ~ x", data, usekernel=True)
    at = np.r_[data.x[:40], np.linspace(data.x.min() - 1, data.x.max() + 1, 60)]
    logs = [
        logsumexp(stats.norm.logpdf(at[:, None], data.x[data.y == k], h), axis=1)
        for k, h in enumerate(fit.bandwidths["x"])
    ]
    assert_close(fit.predict({"x": at}).posterior, softmax(logs, axis=0).T, 0, 1e-6)


@pytest.mark.parametrize("usekernel", [True, "histogram"])
@pytest.mark.parametrize("shape", SHAPES)
def test_leave_one_out_on_many_rows_equals_refits(shape, usekernel):
    data = two_classes(shape, 3000)
    fit = cp.naive_bayes("y ~ x", data, usekernel=usekernel, laplace=1)
    rows = np.argsort(data.x.to_numpy())[[0, 1, 9, 749, 750, 1500, 2250, 2900, -30, -2, -1]]
    assert_close(fit.loocv().posterior.iloc[rows], refitted(fit, data, rows), 0, 1e-6)


@given(st.integers(0, 999), st.sampled_from([0, 0.5]), st.sampled_from([False, True]))
def test_leave_one_out_of_a_mixed_model_equals_refits(seed, laplace, usekernel):
    data = made_up(seed, 30, 3).assign(x=lambda d: np.exp(d.x).round(1))
    kinds = {"x": "histogram", "z": usekernel}
    fit = cp.naive_bayes("y ~ .", data, usekernel=kinds, laplace=laplace)
    assert_close(fit.loocv().posterior[:5], refitted(fit, data, range(5)), 1e-7, 1e-12)


def test_a_histogram_is_a_share_of_the_class_over_the_bin_width(wines):
    fit = cp.naive_bayes("Class ~ Proline", wines, usekernel="histogram")
    edges = np.histogram_bin_edges(wines.Proline, "sturges")
    heights = [np.histogram(x, edges, density=True)[0] for _, x in wines.groupby("Class").Proline]
    explained = fit.explain({"Proline": (edges[2] + edges[3]) / 2})
    assert_close(explained["density"], np.array(heights)[:, 2])


def test_mixed_densities_multiply():
    data, kinds = made_up(0, 90, 3), {"x": True, "z": "histogram"}
    fit, row = cp.naive_bayes("y ~ .", data, usekernel=kinds), data[:1]
    assert fit.densities.tolist() == ["kernel", "histogram", "factor"]
    alone = [cp.naive_bayes(f"y ~ {x}", data, usekernel=kinds.get(x, False)) for x in "xzg"]
    product = np.prod([each.explain(row)["density"] for each in alone], axis=0)
    assert_close(fit.explain(row)["density"], product)


def test_a_row_with_an_empty_cell_in_every_class_has_a_posterior():
    data = pd.DataFrame({"y": list("aaabb"), "g": list("pppqq"), "h": list("pppqq")})
    fit = cp.naive_bayes("y ~ .", data)
    assert_close(fit.predict({"g": "p", "h": "q"}).posterior, [0.6, 0.4])
    assert "lacks a level of 'g' and 'h'" in str(fit.summary())


def test_classes_far_apart_with_tiny_spreads_keep_their_digits():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    data = pd.DataFrame({"y": y, "x": rng.normal(size=90) + np.array([0, 1e8, 1e8 + 1])[y]})
    fit = cp.naive_bayes("y ~ x", data)
    logs = stats.norm.logpdf(data[["x"]], fit.means["x"], fit.sds["x"])
    assert_close(fit.fitted, softmax(logs, axis=1), 1e-10)


def test_training_needs_only_totals_over_blocks_that_may_be_empty_or_lack_a_class():
    data = made_up(0, 60, 3).sort_values(["y", "g"])
    fit = cp.naive_bayes("y ~ .", data, laplace=1)
    sample = fit._data.sample

    class Blocks:
        layout = sample.layout

        def total(self, statistic):
            cuts = [slice(0, 0), slice(0, 1), slice(1, 30), slice(30, 30), slice(30, 60)]
            first, *others = (statistic(sample.take(rows)) for rows in cuts)
            return sum(others, first)

    method = NaiveBayes(laplace=1)
    assert method.streams()
    rule = method.train(TrainingSet(Blocks(), fit._design))
    assert_close(softmax(rule.log_posteriors(sample.x), axis=1), fit.fitted, 1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"usekernel": "kernal"}, "usekernel must be"),
        ({"usekernel": {"xx": True}}, "Did you mean 'x'"),
        ({"usekernel": {"g": True}}, "not among the numeric predictors"),
        ({"laplace": -1}, "laplace must be a number of at least 0"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.naive_bayes("y ~ .", made_up(0, 30, 2), **options)


def test_leave_one_out_refuses_a_histogram_where_a_refit_would():
    data = {"y": list("aaabbcc"), "x": [0, 0, 1, 2, 2, 3, 3]}
    fit = cp.naive_bayes("y ~ x", data, usekernel="histogram")
    with pytest.warns(cp.ClassipyWarning, match="constant within a class"):
        assert fit.loocv().unscored.tolist() == [2]
