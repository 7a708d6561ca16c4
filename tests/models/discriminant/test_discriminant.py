"""What is particular to lda and qda."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from classipy.models.discriminant.lda import Lda
from classipy.models.discriminant.qda import Qda
from tests.support import assert_close

FORMULA = "Class ~ Alcohol + Proline"


def refitted_posteriors(model, formula, data):
    prior = model(formula, data).prior
    rows = [
        model(formula, data.drop(index=i), prior=prior).predict(data.loc[[i]], type="probs")
        for i in data.index
    ]
    return pd.concat(rows)


def wide(n, p):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("x")
    return data.assign(y=np.arange(n) % 3)


def test_lda_warns_of_collinear_columns_and_fits(wines, monkeypatch):
    plain = cp.lda(FORMULA, wines)
    with pytest.warns(cp.CollinearityWarning, match="'w'"):
        fit = cp.lda(FORMULA + " + w", wines.assign(w=2 * wines["Alcohol"]))
    assert_close(fit.fitted, plain.fitted)
    monkeypatch.delattr(Lda, "train")  # the closed form must serve, with no refit
    assert_close(fit.loocv().posterior, plain.loocv().posterior)


def test_qda_refuses_collinear_columns_by_class_and_name(wines):
    wines["w"] = np.where(wines["Class"] == 2, 2 * wines["Alcohol"], wines["Hue"])
    with pytest.raises(cp.ClassipyError, match=r"class '2'.*collinear.*'Alcohol'.*'w'"):
        cp.qda(FORMULA + " + w", wines)


@pytest.mark.parametrize("model", [cp.lda, cp.qda])
def test_a_column_constant_within_classes_is_refused(wines, model):
    with pytest.raises(cp.ClassipyError, match=r"constant.*'code'.*rda"):
        model(FORMULA + " + code", wines.assign(code=wines["Class"] * 0.1))


def test_a_class_too_small_for_qda(wines):
    with pytest.raises(cp.ClassipyError, match=r"at least 3 rows.*'3' has only 2.*rda or dlda"):
        cp.qda(FORMULA, wines[:132])


@pytest.mark.parametrize("shape", [(12, 30), (12, 10), (12, 9)])
@pytest.mark.filterwarnings("ignore::classipy.CollinearityWarning")
def test_wide_lda_loocv_equals_refits(shape):
    data = wide(*shape)
    expected = refitted_posteriors(cp.lda, "y ~ .", data)
    assert_close(cp.lda("y ~ .", data).loocv().posterior, expected, 0, 1e-9)


def test_wide_lda_warns():
    with pytest.warns(cp.CollinearityWarning, match="3,000 of them"):
        assert cp.lda("y ~ .", wide(12, 3000)).scaling.shape == (3000, 2)


def test_a_lone_row_of_its_class(wines):
    with pytest.warns(cp.ClassipyWarning, match="index 130"):
        posterior = cp.lda(FORMULA, wines[:131]).loocv().posterior
    assert posterior.loc[130, 3] == 0
    assert_close(posterior.sum(axis=1), np.ones(131))


def test_qda_loocv_reports_rows_whose_refit_fails(wines, monkeypatch):
    with pytest.warns(cp.ClassipyWarning, match="In 3 of 133 folds the refit failed"):
        assert cp.qda(FORMULA, wines[:133]).loocv().unscored.tolist() == [130, 131, 132]
    fit = cp.qda(FORMULA, wines)
    monkeypatch.delattr(Qda, "train")
    assert len(fit.loocv().unscored) == 0


def test_qda_keeps_its_digits_on_nearly_collinear_columns(wines):
    wines["near"] = wines["Alcohol"] + 2.0**-18 * wines["Hue"]
    wines["rest"] = wines["near"] - wines["Alcohol"]
    expected = cp.qda("Class ~ Alcohol + rest", wines).fitted
    assert_close(cp.qda("Class ~ Alcohol + near", wines).fitted, expected, 0, 1e-8)


@pytest.mark.parametrize("model", [cp.lda, cp.qda])
def test_tied_posteriors_go_to_the_first_level(model):
    data = {"y": list("aaabbb"), "x": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]}
    assert model("y ~ x", data).predict({"x": 0.5}).class_.tolist() == ["a"]
    assert model("y ~ x", data, ref="b").predict({"x": 0.5}).class_.tolist() == ["b"]


def test_intervals_covariance_and_f_tests(wines):
    groups = [part for _, part in wines.groupby("Class")["Alcohol"]]
    by_class = stats.ttest_1samp(groups[1], 0).confidence_interval(0.9)
    assert_close(cp.qda(FORMULA, wines).confint(level=0.9).loc[(2, "Alcohol")], by_class)
    fit = cp.lda(FORMULA, wines)
    pooled = sum(part.var() * (len(part) - 1) for part in groups) / 175
    assert_close(fit.covariance.loc["Alcohol", "Alcohol"], pooled)
    expected = stats.t.interval(0.95, 175, groups[1].mean(), np.sqrt(pooled / 71))
    assert_close(fit.confint("Alcohol").loc[(2, "Alcohol")], expected)
    assert list(fit.confint().columns) == ["2.5 %", "97.5 %"]
    assert_close(fit.summary().f_tests.loc["Alcohol"].iloc[1:], tuple(stats.f_oneway(*groups)))
    with pytest.raises(cp.ClassipyError, match="Did you mean 'Alcohol'"):
        fit.confint("alcohol")
    with pytest.raises(cp.ClassipyError, match="level"):
        fit.confint(level=95)


def test_explain_gives_the_normal_density_and_the_linear_discriminant(wines):
    fit, point = cp.lda(FORMULA, wines), [13, 600]
    table = fit.explain({"Alcohol": 13, "Proline": 600})
    means, covariance = fit.means.to_numpy(), fit.covariance.to_numpy()
    assert_close(
        table["density"], [stats.multivariate_normal.pdf(point, m, covariance) for m in means]
    )
    slopes = np.linalg.solve(covariance, means.T).T
    expected = slopes @ point - (slopes * means).sum(axis=1) / 2 + np.log(fit.prior)
    assert_close(table["discriminant"], expected)
    assert fit.explain(wines[:2]).index.names == ["row", "class"]


@pytest.mark.filterwarnings("ignore::classipy.CollinearityWarning")
def test_row_order_leaves_the_signs_of_collinear_discriminants(iris):
    two = iris[50:].rename(columns={"Sepal.Width": "x"})
    fits = [cp.lda("Species ~ x + I(2 * x)", two.sample(frac=1, random_state=i)) for i in range(12)]
    assert len({np.sign(fit.scaling.iloc[0, 0]) for fit in fits}) == 1
