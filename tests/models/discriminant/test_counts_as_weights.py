"""In lda, qda and naive_bayes, counts give what the expanded rows give."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.assessment import held_out
from tests.catalogue import each_model, made_up
from tests.support import assert_close, load_data

each_counted = each_model(generative=True, weights=True)
FORMULA = "y ~ x + z + g"


def counted(n=45, most=5):
    return made_up(3, n, 3).assign(w=np.random.default_rng(n).integers(0, most + 1, n))


def rows_of(data):
    return data.loc[data.index.repeat(data["w"])]


def after_the_call(result):
    """A printout from its first blank line on."""
    return str(result).partition("\n\n")[2]


@each_counted
def test_members(model):
    data = counted()
    data.loc[data.index[:3], "x"] = np.nan
    fit = model(FORMULA, data, weights="w", subset="z > -2")
    long = model(FORMULA, rows_of(data), subset="z > -2")
    assert "Weights: counts of cases" in str(fit)
    assert after_the_call(fit) == after_the_call(long)
    assert after_the_call(fit.summary()) == after_the_call(long.summary())
    pd.testing.assert_frame_equal(fit.tidy(), long.tidy())
    pd.testing.assert_frame_equal(fit.glance(), long.glance())
    new = pd.concat([data.dropna(), data[-3:].assign(x=1e5)])
    assert_close(fit.predict(new).posterior, long.predict(new).posterior, 1e-9, 1e-12)
    assert_close(fit.explain(data[-1:]), long.explain(data[-1:]), 1e-9)


@each_counted
@pytest.mark.parametrize("prior", [None, [0.2, 0.3, 0.5]])
def test_resampling(model, prior):
    data = counted(60)
    fit = model(FORMULA, data, weights="w", prior=prior)
    long = model(FORMULA, rows_of(data), prior=prior)
    found = fit.loocv().posterior.loc[rows_of(data).index]
    assert_close(found, long.loocv().posterior, 1e-8, 1e-12)
    for resampled in (
        lambda f: f.cv(4, seed=1).metrics,
        lambda f: f.holdout(seed=1).metrics,
        lambda f: f.validate(4, seed=1).results,
        lambda f: f.bootstrap(4, lambda each: each.predict(data[:2], "probs"), seed=1).t,
    ):
        assert_close(resampled(fit), resampled(long), 1e-8, 1e-12)


@each_counted
@pytest.mark.parametrize(("n", "scale"), [(45, 1), (45, 10**10), (2400, 1)])
def test_leaving_a_case_out_needs_few_refits(model, n, scale, monkeypatch):
    data = counted(n).assign(w=lambda d: (d["w"] + 2) * scale)
    fit, refitted, results = model("y ~ x + z", data, weights="w"), [], held_out.held_out_results

    def watched(methods, rows, resamples, *rest):
        refitted.extend(resamples)
        return results(methods, rows, resamples, *rest)

    monkeypatch.setattr(held_out, "held_out_results", watched)
    found = fit.loocv().posterior
    assert not refitted
    for row in (*data.index[:3], data["x"].idxmax()):
        less = fit.update(weights=data["w"] - (data.index == row), prior=fit.prior)
        assert_close(found.loc[row], less.predict(data.loc[[row]]).posterior, 1e-6)


@pytest.mark.parametrize("fitter", [cp.lda, cp.qda, cp.naive_bayes])
def test_dask(fitter):
    data = counted()
    fit = fitter(FORMULA, dd.from_pandas(data, 4), weights="w")
    assert after_the_call(fit.summary()) == after_the_call(fitter(FORMULA, rows_of(data)).summary())
    with pytest.raises(cp.ClassipyError, match="only as counts"):
        fitter(FORMULA, dd.from_pandas(data.assign(w=data["w"] / 2), 4), weights="w")


def test_a_contingency_table():
    data = load_data("housing").rename(columns={"Freq": "w"})
    for fitter in (cp.lda, cp.qda, cp.naive_bayes):
        fit = fitter("Sat ~ Infl + Type + Cont", data, weights="w")
        long = fitter("Sat ~ Infl + Type + Cont", rows_of(data))
        assert fit.nobs == 1681
        assert_close(fit.loocv().confusion().table, long.loocv().confusion().table)


@pytest.mark.parametrize("n", [9, 45])
def test_collinear_columns(n):
    data = counted(n).assign(w=lambda d: d["w"] + 1)
    formula = "y ~ x + z + I(x + z) + poly(x, z, degree = 3, raw = TRUE)"
    with pytest.warns(cp.CollinearityWarning):
        fit, long = cp.lda(formula, data, weights="w"), cp.lda(formula, rows_of(data))
    assert_close(fit.predict(data).posterior, long.predict(data).posterior, 1e-6, 1e-9)
    assert_close(fit.scaling, long.scaling, 1e-6)


def test_a_heavy_row_costs_no_digits():
    data = pd.DataFrame({"y": list("aaabbb"), "x": [0.1, 1.1, 2.1] * 2, "w": [1, 10**12, 1] * 2})
    assert_close(cp.lda("y ~ x", data, weights="w").covariance, 2 / (10**12 + 1), 1e-12)


def test_many_cases_in_too_few_rows():
    data = counted(9).assign(w=10)
    with pytest.raises(cp.ClassipyError, match="covariance of class 'a'"):
        cp.qda("y ~ x * z + I(x^2) + I(z^2)", data, weights="w")


@each_counted
def test_other_weights_are_refused(model):
    data = counted()
    for options in ({"weights": data["w"] / 2}, {"weights": "w", "weight_type": "sampling"}):
        with pytest.raises(cp.ClassipyError, match=f"{model.name} takes weights only as counts"):
            model(FORMULA, data, **options)


def test_histograms_show_the_cases():
    data = counted()
    ax = cp.lda("y ~ x", data, weights="w").plot("scores")
    heights, edges, _ = ax.patches[0].get_data()
    scores = cp.lda("y ~ x", data, weights="w").predict(rows_of(data).query("y == 'a'")).x
    assert_close(heights, np.histogram(scores.clip(*edges[[0, -1]]), edges, density=True)[0])


@each_counted
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ scale(x) + scale(z, center = FALSE)",
        "y ~ poly(x, 3)",
        "y ~ ns(x, df = 3) + z",
        "y ~ I((x - mean(x))^2 / var(x)) + I(abs(z - median(z)) / mad(z))",
        "y ~ I(x / sum(abs(x))) + pmin(z / IQR(z), quantile(z, 0.99))",
        "I(z > median(z)) ~ x",
    ],
)
def test_terms_learn_from_the_expanded_rows(model, formula):
    data = counted(90)
    fit, long = model(formula, data, weights="w"), model(formula, rows_of(data))
    pd.testing.assert_frame_equal(fit.tidy(), long.tidy(), rtol=1e-9, atol=1e-12)
    assert_close(fit.cv(3, seed=1).metrics, long.cv(3, seed=1).metrics, 1e-8)


def test_terms_follow_huge_counts_and_other_counts_in_a_pickle():
    data = counted().query("w > 0")
    fit = cp.lda("y ~ ns(x, df = 2)", data, weights=data.w * 10**9)
    assert_close(fit.means, cp.lda(fit.formula, data, weights=data.w * 100).means)
    plain = pickle.loads(pickle.dumps(fit)).update(weights=None)
    assert_close(plain.means, cp.lda(fit.formula, data).means)


def test_leaving_out_one_case_learns_the_terms_again():
    data = counted(30, 3)
    fit, long = (cp.lda("y ~ ns(x, df = 2)", data, weights="w"), rows_of(data))
    expected = cp.lda(fit.formula, long).loocv().posterior
    assert_close(fit.loocv().posterior.loc[long.index], expected, 1e-8)


def test_fractions_are_refused_before_a_term_trips_on_them():
    with pytest.raises(cp.ClassipyError, match="only as counts"):
        cp.lda("y ~ ns(x, df = 3)", counted(), weights=counted().w / 1000)
