"""What a student types by mistake gets advice, and never a wrong number."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import assert_close


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, d: f.predict(d) == d["inlf"], r"\.class_"),
        (lambda f, d: d["inlf"] != f.predict(d), r"\.class_"),
        (lambda f, d: d["inlf"].to_numpy() == f.predict(d), r"\.class_"),
        (lambda f, d: f.predict(d) == 1, r"\.class_"),
        (lambda f, d: f.predict(d)["class"], r"\.class_"),
        (lambda f, d: list(f.loocv()), r"\.class_"),
        (lambda f, d: pd.crosstab(f.predict(d), d["inlf"]), r"\.class_"),
        (lambda f, d: f.predict(d, threshold=0.2, se_fit=True), "separate calls"),
        (lambda f, d: f.cv([[0, 1], [2]]), "each fold's rows"),
        (lambda f, d: f.cv(np.array_split(np.arange(753), 3)), "each fold's rows"),
        (lambda f, d: f.confint(0.9), "level=0.9"),
        (lambda f, d: f.confint(1), "'educ'"),
        (lambda f, d: f.sim(f.setx(), 500), "n="),
        (lambda f, d: cp.compare({"logit": f})["Logit"], "Did you mean 'logit'"),
        (lambda f, d: f.update(weights=(1 for _ in d.index)), r"weights\. Wrap it in list"),
        (lambda f, d: cp.lda(f.formula, d, prior={0: 0.5, 1: 0.5}.values()), "list"),
        (lambda f, d: cp.lda(f.formula, d, prior=[[0.5], [0.5]]), "probabilities"),
        (lambda f, d: cp.lpm(f.formula, d).residuals("raw"), "pearson"),
    ],
)
def test_a_slip_is_refused_with_the_way_out(mroz, call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call(cp.glm_binomial("inlf ~ educ", mroz), mroz)


@pytest.mark.parametrize("model", [cp.lda, cp.glm_binomial])
def test_a_column_of_posteriors_remembers_the_event(mroz, model):
    fit = model("inlf ~ educ + age", mroz, ref=1)
    expected = cp.roc(fit.fitted, mroz["inlf"])
    curve = cp.roc(fit.predict().posterior[0], mroz["inlf"])
    assert (curve.positive, curve.auc) == (0, expected.auc)
    assert cp.roc(fit.predict(type="probs")[0], mroz["inlf"]).auc == expected.auc


@pytest.mark.parametrize("model", [cp.lda, cp.qda, cp.glm_binomial, cp.multinom, cp.lpm])
def test_intervals_come_in_the_order_asked_for(mroz, model):
    fit = model("inlf ~ educ + age", mroz)
    table = fit.confint(["age", "educ"])
    assert list(table.index.get_level_values(-1)[:2]) == ["age", "educ"]
    assert_close(table, fit.confint().loc[table.index])


def test_results_keep_nothing_that_the_caller_can_change(mroz):
    fit, prior = cp.lda("inlf ~ educ", mroz), [0.5, 0.5]
    tuned = fit.tune({"prior": [prior]}, seed=1)
    prior[0] = tuned.best["prior"][1] = 9
    assert tuned.best == {"prior": [0.5, 0.5]}
    assert list(cp.compare({"b": fit, "a": fit})) == ["b", "a"]


def test_lpm_weighs_its_pearson_residuals(mroz):
    fit = cp.lpm("inlf ~ educ", mroz, weights="age")
    assert_close(fit.residuals(), mroz["inlf"] - fit.fitted)
    assert_close((fit.residuals("pearson") ** 2).sum(), fit.deviance)
