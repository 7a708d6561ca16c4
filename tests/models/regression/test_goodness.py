"""Tests of fit and pseudo R-squared."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("goodness")


def named(case):
    return f"{case['data']}: {case['formula']}"


@pytest.mark.parametrize("case", R["single"], ids=named)
def test_single_cases_agree_with_r(case):
    fitter = getattr(cp, case["fitter"])
    fit = fitter(case["formula"], load_data(case["data"]), subset=case["subset"])
    table = fit.goodness_of_fit(case["groups"])
    assert list(table.index) == ["Hosmer-Lemeshow"]
    assert list(table.columns) == ["Chisq", "Df", "Pr(>Chisq)"]
    # nnet and MASS climb by BFGS, which leaves their probabilities good to about six digits.
    assert_close(table.iloc[0, :2], case["test"], 1e-7 if fitter is cp.glm_binomial else 1e-4)
    assert_close(fit.pseudo_r2, case["r2"], 1e-6)


@pytest.mark.parametrize("case", R["grouped"], ids=named)
def test_groups_of_cases_agree_with_r(case):
    fit = cp.glm(case["formula"], load_data(case["data"]), case["family"])
    table = fit.goodness_of_fit()
    assert_close(table.loc[["Deviance", "Pearson"]], case["tests"])
    assert ("Hosmer-Lemeshow" in table.index) == (case["family"] == "binomial")
    if case["r2"]:
        assert_close(fit.pseudo_r2, [*case["r2"], None])


def test_cases_with_few_patterns_are_tested_against_the_saturated_model():
    fit = cp.multinom("Sat ~ Infl + Type + Cont", load_data("housing"), weights="Freq")
    table = fit.goodness_of_fit()
    assert_close(table.loc["Deviance"][:2], R["housing"], 1e-6)
    assert "24 patterns" in str(table)


@pytest.mark.parametrize(
    ("fitter", "response"),
    [(cp.glm_binomial, "I(Sat == 'High')"), (cp.multinom, "Sat"), (cp.polr, "ordered(Sat)")],
)
def test_counts_and_row_order_change_nothing(fitter, response):
    counts, formula = load_data("housing"), f"{response} ~ Infl + Type + Cont"
    cases = counts.loc[counts.index.repeat(counts["Freq"])].sample(frac=1, random_state=1)
    short, long = fitter(formula, counts, weights="Freq"), fitter(formula, cases)
    assert len(short.goodness_of_fit()) == 3
    assert_close(short.goodness_of_fit(), long.goodness_of_fit(), 1e-6)
    assert_close(short.pseudo_r2, long.pseudo_r2, 1e-6)


def test_a_cbind_response_gives_what_its_cases_give():
    groups = load_data("menarche")
    sizes = np.r_[groups["Menarche"], groups["Total"] - groups["Menarche"]]
    cases = {
        "Age": np.tile(groups["Age"], 2).repeat(sizes),
        "y": np.repeat([1, 0], 25).repeat(sizes),
    }
    short = cp.glm_binomial("cbind(Menarche, Total - Menarche) ~ Age", groups)
    long = cp.glm_binomial("y ~ Age", cases)
    assert_close(short.pseudo_r2, long.pseudo_r2, 1e-6)
    row = "Hosmer-Lemeshow"
    assert_close(short.goodness_of_fit().loc[row], long.goodness_of_fit().loc[row], 1e-6)


@pytest.mark.parametrize(("response", "family"), [("low", "binomial"), ("ftv", "poisson")])
def test_a_factor_coded_in_full_has_the_same_r_squared(response, family):
    fit = cp.glm(f"{response} ~ factor(race) + age", load_data("birthwt"), family)
    assert_close(fit.update(". ~ . - 1").pseudo_r2, fit.pseudo_r2, 1e-6)


def test_a_continuous_response_has_only_the_measure_that_ignores_its_units():
    iris = load_data("iris")
    found = cp.glm("Sepal.Length ~ Petal.Length", iris, "gaussian").pseudo_r2.dropna()
    assert list(found.index) == ["cox_snell"]
    assert_close(found, cp.lm("Sepal.Length ~ Petal.Length", iris).r_squared)


def test_the_scale_of_sampling_weights_does_not_matter():
    mroz = load_data("mroz")
    one, two = (cp.glm_binomial("inlf ~ educ", mroz, weights=mroz["mtr"] * k) for k in (1, 977))
    assert_close(one.pseudo_r2, two.pseudo_r2, 1e-6)


def test_the_tests_keep_their_level():
    random, rejected = np.random.default_rng(5), []
    x = np.repeat(np.linspace(-1, 1, 30), 40)
    for _ in range(200):
        data = {"x": x, "y": random.random(len(x)) < 1 / (1 + np.exp(-x))}
        rejected.append(cp.glm_binomial("y ~ x", data).goodness_of_fit()["Pr(>Chisq)"] < 0.05)
    assert pd.DataFrame(rejected).mean().between(0.015, 0.1).tolist() == [True] * 3


@pytest.mark.parametrize(
    ("formula", "family", "options", "message"),
    [
        ("inlf ~ factor(kidslt6 > 0) * city", "binomial", {}, "fits them exactly"),
        ("kidslt6 ~ age", "poisson", {}, "expected counts are too small"),
        ("kidsge6 ~ age", "quasipoisson", {}, "estimates its dispersion"),
        ("inlf ~ age", "binomial", {"weights": "mtr"}, "sampling weights"),
    ],
)
def test_a_model_with_no_valid_test_is_refused(formula, family, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.glm(formula, load_data("mroz"), family, **options).goodness_of_fit()


def test_too_few_groups_are_refused():
    with pytest.raises(cp.ClassipyError, match="groups must be a whole number from 3"):
        cp.glm_binomial("inlf ~ age", load_data("mroz")).goodness_of_fit(2)
