"""Predicting under another prior, and from fewer discriminants."""

import dask.dataframe as dd
import numpy as np
import pytest

import classipy as cp
from tests.catalogue import each_model, made_up
from tests.models.discriminant.test_full_report import (
    assert_close_but_for_signs,
    each_report,
    fitted,
)
from tests.support import assert_close, load_data, load_reference

PRIOR = {"c": 0.5, "a": 0.1, "b": 0.4}


@each_report
def test_other_priors_and_fewer_dimensions_match_mass(case):
    fit = fitted(case)
    rows = load_data(case["data"]).loc[fit.fitted.index[case["shown"]]]
    prior = case["other"]
    for name, options in [
        ("other_prior", {"prior": prior}),
        ("first", {"dimen": 1}),
        ("both", {"prior": prior, "dimen": 2}),
    ]:
        found = fit.predict(rows, **options)
        assert_close(found.posterior, case[name]["posterior"], 1e-6, 1e-12)
        assert_close_but_for_signs(found.x, case[name]["x"])
    if case["qda"] is not None:
        assert_close(fitted(case, cp.qda).predict(rows, "probs", prior=prior), case["qda"], 1e-6)


@pytest.mark.parametrize("case", load_reference("discriminant")["flexible"])
def test_other_priors_and_fewer_dimensions_match_mda(case):
    data, prior = load_data(case["data"]), case["other"]
    fit = getattr(cp, case["method"])(case["formula"], data, **dict(case["options"]))
    for name, options in [
        ("other_prior", {"prior": prior}),
        ("first", {"dimen": 1}),
        ("both", {"prior": prior, "dimen": 2}),
    ]:
        found = fit.predict(data.iloc[case["shown"]], **options)
        assert_close(found.posterior, case[name]["posterior"], 1e-6, 1e-12)
        assert_close_but_for_signs(found.x, case[name]["x"])


@each_model(generative=True)
def test_another_prior_is_bayes_rule_on_the_same_densities(model):
    data = model.data()
    fit = model("y ~ x + z", data)
    before = fit.predict().posterior
    weighed = before * [0.1, 0.4, 0.5] / fit.prior
    expected = weighed.div(weighed.sum(axis=1), axis=0)
    assert_close(fit.predict(prior=PRIOR).posterior, expected)
    assert_close(fit.predict(data, "link", prior=PRIOR)["b"], np.log(expected["b"] / expected["a"]))
    assert set(fit.predict(type="class", prior=[0, 1, 0])) == {"b"}
    assert fit.predict().posterior.equals(before)
    with pytest.raises(cp.ClassipyError, match="prior must sum to one"):
        fit.predict(prior=[1, 1, 1])


@each_model(generative=True, ignores_row_order=True)
def test_a_class_whose_prior_was_zero_comes_back(model):
    fit = model("y ~ x + z", model.data(), prior=[0.5, 0.5, 0])
    assert_close(fit.predict(prior=PRIOR).posterior, fit.update(prior=PRIOR).predict().posterior)


def test_subclasses_in_fewer_dimensions():
    fit = cp.mda("Species ~ .", load_data("iris"), seed=1)
    found = fit.predict(dimen=2)
    assert_close(found.x, fit.predict().x.iloc[:, :2])
    gaps = found.x.to_numpy()[:, None] - fit.centroids.to_numpy()[:, :2]
    mixed = (
        (np.exp(-(gaps**2).sum(axis=2) / 2) * fit.sub_prior.to_numpy()).reshape(150, 3, 3).sum(2)
    )
    assert_close(found.posterior, mixed / mixed.sum(axis=1, keepdims=True), 1e-7, 1e-12)


def test_dask_and_missing_values_and_bad_dimensions():
    data = made_up(0, 60, 3).sort_index()
    fit = cp.lda("y ~ x + z", data)
    data.iloc[0, 1] = np.nan
    expected = fit.predict(data, prior=PRIOR, dimen=1)
    lazy = fit.predict(dd.from_pandas(data, 3), prior=PRIOR, dimen=1)
    assert_close(lazy.posterior.compute(), expected.posterior)
    assert_close(lazy.x.compute(), expected.x)
    assert expected.x.isna().sum().to_dict() == {"LD1": 1}
    assert fit.predict(dimen=9).posterior.equals(fit.predict().posterior)
    with pytest.raises(cp.ClassipyError, match="dimen must be a whole number of at least 1"):
        fit.predict(dimen=0)
