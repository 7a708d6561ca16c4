"""What anova, drop1, add1 and step do beyond R's own cases."""

import pickle

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_data

BOTH = pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])


@BOTH
def test_refits_keep_the_rows_when_a_term_with_gaps_leaves(model):
    """R's step stops here, with "number of rows in use has changed"."""
    pima = load_data("pima")
    formula = "diabetes ~ glucose + insulin + mass + triceps + age"
    fit, complete = (
        model(formula, pima),
        pima.dropna(subset=["glucose", "insulin", "mass", "triceps"]),
    )
    expected = model(formula, complete)
    assert_close(fit.drop1(), expected.drop1())
    assert_close(fit.anova(), expected.anova())
    chosen = fit.step()
    assert "insulin" not in chosen.formula
    assert_close(chosen.coef, expected.step().coef)
    with pytest.raises(cp.ClassipyError, match=r"'insulin'.*dropna"):
        model("diabetes ~ glucose", pima).step("~ . + insulin")


@BOTH
def test_single_terms_equal_refits(model, mroz):
    fit = model("inlf ~ educ + poly(age, 2) + factor(city)", mroz, subset="exper > 2", ref=1)
    smaller, larger = fit.update(". ~ . - poly(age, 2)"), fit.update(". ~ . + educ:factor(city)")
    dropped = fit.drop1(["poly(age, 2)"], k=np.log(fit.nobs))
    assert_close(dropped["AIC"], [fit.bic, smaller.bic])
    assert_close(fit.add1("~ .^2").loc["educ:factor(city)", "AIC"], larger.aic)
    assert_close(fit.anova(smaller).iloc[1, -1], dropped.iloc[1, -1])
    assert list(fit.drop1(test=None)) == ["Df", "Deviance", "AIC"]


def test_adding_a_term_keeps_an_interaction_whose_name_it_reorders(mroz):
    """R's add1 matches terms by name, so it loses age:educ once that becomes educ:age."""
    fit = cp.glm_binomial("inlf ~ age:educ", mroz)
    assert_close(fit.add1("educ")["Deviance"], [fit.deviance, fit.update(". ~ . + educ").deviance])


def test_only_a_stepped_fit_has_a_path(mroz, capsys):
    fit = cp.glm_binomial("inlf ~ educ + city + unem", mroz)
    chosen = pickle.loads(pickle.dumps(fit.step(steps=1)))
    assert (len(chosen.step_path), fit.step_path, chosen.update().step_path) == (2, None, None)
    assert_close(chosen.step_path["AIC"], [fit.aic, chosen.aic])
    assert capsys.readouterr().out == ""


def test_step_stops_before_a_recoded_model_that_is_worse():
    """Without g's columns the AIC falls, but the new formula gives h one of them back."""
    data = {"g": list("abab"), "h": list("uuvv"), "s": [45, 55, 77, 83]}
    fit = cp.glm_binomial("cbind(s, 100 - s) ~ 0 + g + h", data)
    assert fit.drop1().loc["g", "AIC"] < fit.aic < fit.update(". ~ . - g").aic
    chosen = fit.step()
    assert (chosen.formula, len(chosen.step_path)) == (fit.formula, 1)


@BOTH
def test_a_fit_stands_for_its_terms_in_a_scope(model, mroz):
    full = model("inlf ~ .", mroz[["inlf", "educ", "city", "age"]])
    null = full.update(". ~ 1")
    expected = null.step("~ educ + city + age", direction="forward").formula
    assert null.step({"lower": null, "upper": full}, direction="forward").formula == expected
    assert null.step(full).formula == expected == "inlf ~ educ + age"
    assert list(null.add1(full).index) == ["<none>", "educ", "city", "age"]


def test_multinom_anova_where_nnet_slips(mroz):
    """nnet gives these -1 and -3 residual degrees of freedom, and rounds a tiny p-value to 0."""
    ours, expected = (
        cp.anova(model("inlf ~ 1", mroz), model("inlf ~ educ + exper", mroz))
        for model in (cp.multinom, cp.glm_binomial)
    )
    assert ours["Resid. df"].tolist() == [752, 750]
    assert 0 < ours.iloc[1, -1] < 1e-20
    assert_close(ours.iloc[1, -1], expected.iloc[1, -1], rtol=1e-6)


def test_firth_fits_are_compared_under_one_penalty():
    large = cp.glm_binomial("low ~ lwt + factor(ptl)", load_data("birthwt"), method="firth")
    table = cp.anova(large.update(". ~ lwt"), large)
    assert_close(table.loc[2, "Deviance"], large.drop1().loc["factor(ptl)", "LRT"])
    with pytest.raises(cp.ClassipyError, match='method="ml"'):
        large.step()


def test_anova_refuses_models_that_are_not_nested(mroz):
    """R prints a p-value for these."""
    one, other = (cp.glm_binomial(f"inlf ~ {right}", mroz) for right in ("educ", "age + exper"))
    with pytest.raises(cp.ClassipyError, match="not nested"):
        cp.anova(one, other)
    assert_close(cp.anova(one, other, test=None)["Resid. Dev"], [one.deviance, other.deviance])
    fixed = cp.glm_binomial("inlf ~ offset(educ / 5)", mroz)
    assert cp.anova(fixed, one).loc[2, "Df"] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: cp.anova(f, f.update(subset="age > 35")), "different rows"),
        (
            lambda f: cp.anova(f.update(subset=range(300, 600)), f.update(subset=range(301, 601))),
            "different rows",
        ),
        (lambda f: cp.anova(f, f.update(data=load_data("mroz")[::-1])), "another order"),
        (lambda f: cp.anova(f, f.update("city ~ .")), "responses"),
        (lambda f: cp.anova(f, f.update(weights="age")), "weights"),
        (lambda f: cp.anova(f, f.update(link="probit")), "link"),
        (lambda f: cp.anova([f, f]), "list"),
        (lambda f: cp.anova(f, cp.lda("inlf ~ age", load_data("mroz"))), "compare"),
        (lambda f: f.anova(test="Rao"), "Chisq"),
        (lambda f: f.drop1("kids"), "lacks: 'kids'"),
        (lambda f: f.add1("~ educ"), "no term"),
        (lambda f: f.step("~ kids"), "upper scope lacks"),
        (lambda f: f.step({"lower": "~ kids"}), "lower scope"),
        (lambda f: f.step({"top": "~ kids"}), "'top'"),
        (lambda f: f.step("~ . + kidz"), "Did you mean 'kids'"),
        (lambda f: f.step("backward"), "direction="),
        (lambda f: f.step(direction="up"), "direction"),
        (lambda f: f.step(k=-1), "k must"),
        (lambda f: f.confint(method="exact"), "profile"),
        (lambda f: f.residuals("raw"), "pearson"),
        (lambda f: f.update(method="brglm"), "firth"),
        (lambda f: f.update(". ~ educ").vif(), "at least two"),
    ],
)
def test_refusals(mroz, call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call(cp.glm_binomial("inlf ~ educ + age", mroz))


@BOTH
@pytest.mark.parametrize("formula", ["inlf ~ 1", "inlf ~ 0"])
def test_models_with_no_terms(model, formula, mroz):
    fit = model(formula, mroz)
    assert (len(fit.anova()), len(fit.drop1()), fit.step().formula) == (1, 1, formula)
    assert len(fit.confint(method="profile")) == fit.rank
    assert "educ" in fit.step("~ . + educ").formula


def test_multinom_anova_prints_the_whole_of_a_long_number(iris):
    table = cp.anova(*(cp.multinom(f"Species ~ {x}", iris) for x in ("1", "Sepal.Width")))
    printed = float(str(table).split()[-1])
    assert printed == pytest.approx(table["Pr(Chi)"].iloc[-1], rel=1e-6, abs=0)
    assert printed < 1e-10
