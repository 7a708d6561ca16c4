"""What is particular to glm_binomial and multinom."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import classipy as cp
from classipy.models.regression.solvers.links import LINKS
from tests.catalogue import made_up
from tests.support import assert_close, load_data

MROZ = "inlf ~ kids + educ + age"
BOTH = pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
quiet = pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")


@BOTH
@pytest.mark.parametrize("weight", [1e-12, 1e3, 1e9])
def test_constant_weights_give_the_unweighted_estimates(mroz, model, weight):
    plain, fit = model(MROZ, mroz), model(MROZ, mroz, weights=np.full(len(mroz), weight))
    assert fit.converged
    assert_close(fit.coef, plain.coef, 1e-6)
    assert_close(fit.deviance, weight * plain.deviance, 1e-10)


@quiet
def test_cloglog_reaches_the_optimum_where_r_diverges():
    fit = cp.glm_binomial("Class ~ . - V1 - V2", load_data("ionosphere"), link="cloglog")
    assert (round(fit.deviance, 2), round(fit.null_deviance)) == (153.47, 458)


@quiet
@given(st.integers(0, 10_000), st.sampled_from(list(LINKS)), st.sampled_from([1, 1e2, 1e5]))
def test_no_fit_is_worse_than_the_null_model(seed, link, weight):
    data, rng = made_up(seed, 40, 2), np.random.default_rng(seed)
    data["x"] *= rng.standard_cauchy(40)
    fit = cp.glm_binomial("y ~ x * g", data, link=link, weights=weight * rng.exponential(size=40))
    assert fit.deviance <= fit.null_deviance * (1 + 1e-8)
    assert np.isfinite(fit.coef).all()


@BOTH
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_z_values_ignore_units(mroz, model, factor):
    expected = model(MROZ, mroz).tidy()["statistic"]
    assert_close(model(MROZ, mroz.assign(age=mroz["age"] * factor)).tidy()["statistic"], expected)
    shifted = model(MROZ, mroz.assign(age=mroz["age"] + 1e9))
    assert_close(shifted.tidy()["statistic"][1:], expected[1:])


@BOTH
@pytest.mark.parametrize("aliased", ["2 * educ", "educ / 3 + kids", "0.1 + 0 * age", "0 * age"])
def test_the_later_of_two_aliased_columns_is_missing(mroz, model, aliased):
    plain = model(MROZ, mroz)
    fit = model("inlf ~ kids + educ + w + age", mroz.assign(w=mroz.eval(aliased)))
    table = fit.tidy().set_index("term")
    assert table.loc["w", ["estimate", "std_error"]].isna().all()
    assert_close(table["std_error"].dropna(), plain.std_errors)
    assert_close(fit.fitted, plain.fitted)
    assert_close(fit.loocv().posterior, plain.loocv().posterior)
    assert (fit.df_residual, "NA" in str(fit.summary())) == (plain.df_residual, True)


@BOTH
def test_nearly_collinear_columns_keep_their_digits(mroz, model):
    raw = model("inlf ~ poly(year, 3, raw=TRUE)", mroz.assign(year=mroz["age"] + 1950))
    orthogonal = model("inlf ~ poly(age, 3)", mroz)
    assert_close(raw.fitted, orthogonal.fitted)
    assert_close(raw.tidy()["statistic"].iloc[-1], orthogonal.tidy()["statistic"].iloc[-1])


def test_an_outlier_of_no_weight_costs_no_digits(mroz):
    expected = cp.glm_binomial(MROZ, mroz, epsilon=1e-14)
    far = pd.concat([mroz, mroz[:1].assign(educ=1e8)])
    fit = cp.glm_binomial(MROZ, far, epsilon=1e-14, maxit=100)
    assert_close(fit.std_errors, expected.std_errors)


def test_hazards_keep_their_digits_far_on_the_wrong_side():
    for name, eta, expected in [("probit", 1e10, 1e10), ("cloglog", 45.0, np.exp(45))]:
        link, far = LINKS[name], np.array([eta])
        assert_close(link.hazards(far, *link.log_tails(far)), [0, expected])


def test_multinom_with_two_classes_is_logistic_regression(mroz):
    logistic = cp.glm_binomial(MROZ, mroz, epsilon=1e-15)
    fit = cp.multinom(MROZ, mroz)
    for name in ("coef", "std_errors", "vcov", "null_deviance", "df_residual", "aic", "bic"):
        assert_close(getattr(fit, name), getattr(logistic, name))


def test_softmax_coefficients(wines):
    fit = cp.multinom("Class ~ Proline + Alcohol", wines)
    softmax = fit.softmax_coef
    assert_close(softmax.sum(), np.zeros(3), atol=1e-12)
    assert_close(fit.update(ref=3).softmax_coef.loc[[1, 2, 3]], softmax)
    odds = np.exp(cp.model_matrix("~ Proline + Alcohol", wines) @ softmax.T)
    assert_close(odds.div(odds.sum(axis=1), axis=0), fit.fitted)


def test_multinom_labels_and_trace(wines, capsys):
    fit = cp.multinom("Class ~ Alcohol", wines, trace=True)
    assert capsys.readouterr().out.endswith(f"{fit.deviance:.6f}\nconverged\n")
    assert list(fit.vcov.index) == ["2:(Intercept)", "2:Alcohol", "3:(Intercept)", "3:Alcohol"]
    assert list(fit.confint("Alcohol").index) == [(2, "Alcohol"), (3, "Alcohol")]
    assert list(fit.tidy(conf_int=True).columns[[0, 1, -1]]) == ["y_level", "term", "conf_high"]


@BOTH
def test_too_few_iterations_warn(mroz, model):
    with pytest.warns(cp.ConvergenceWarning, match="maxit"):
        fit = model(MROZ, mroz, maxit=1)
    assert (fit.converged, fit.iterations) == (False, 1)


@BOTH
def test_models_with_no_predictors(mroz, model):
    share = mroz["inlf"].mean()
    assert_close(model("inlf ~ 1", mroz).fitted, np.full(753, share))
    assert_close(model("inlf ~ 1", mroz).loocv().posterior[1], (753 * share - mroz["inlf"]) / 752)
    empty = model("inlf ~ 0", mroz)
    assert_close(empty.deviance, 2 * 753 * np.log(2))
    assert "AIC" in str(empty) + str(empty.summary())


def test_fractional_weights_keep_the_log_likelihood(mroz):
    """R rounds the weights for the AIC alone, so weights of 0.4 give it a likelihood of one."""
    weighted = cp.glm_binomial(MROZ, mroz, weights=np.full(753, 0.4), se="classical")
    assert_close(weighted.loglik, 0.4 * cp.glm_binomial(MROZ, mroz).loglik)


@quiet
@pytest.mark.parametrize(
    ("model", "name", "formula", "options"),
    [
        (cp.glm_binomial, "wines", "Class == 1 ~ Proline + Alcohol + Flav", {}),
        (
            cp.glm_binomial,
            "birthwt",
            "low ~ age + factor(ftv) + offset(lwt / 99)",
            {"weights": "race"},
        ),
        (cp.multinom, "wines", "Class ~ Proline + Alcohol", {}),
        (cp.multinom, "housing", "Sat ~ Infl + Type", {"weights": "Freq"}),
        (cp.multinom, "iris", "Species ~ Petal.Length", {}),
    ],
)
def test_every_loocv_row_equals_its_refit(model, name, formula, options):
    data = load_data(name)
    prediction = model(formula, data, **options).loocv()
    assert len(prediction.unscored) <= 1
    for label in data.index.difference(prediction.unscored):
        weights = data.get(options.get("weights"), 1) - 1 * (data.index == label)
        refit = model(formula, data, weights=weights)
        expected = refit.predict(data.loc[[label]], type="probs")
        assert_close(prediction.posterior.loc[label], expected, 0, 1e-7)


@quiet
def test_loocv_of_a_grouped_row_leaves_out_a_success_and_then_a_failure():
    data, formula = load_data("esoph"), "cbind(ncases, ncontrols) ~ agegp + alcgp"
    expected = []
    for label, counts in data[["ncases", "ncontrols"]].iterrows():
        for column in counts.index[counts > 0]:
            less = data.assign(**{column: data[column] - (data.index == label)})
            refit = cp.glm_binomial(formula, less)
            event = refit.predict(data.loc[[label]], "response").item()
            expected.append(np.nan if refit.separation else event)
    found = cp.glm_binomial(formula, data).loocv().posterior[1]
    exists = ~np.isnan(expected)  # without the youngest case, the estimates do not
    assert (~exists).sum() == 1
    assert_close(found[exists], np.array(expected)[exists], 0, 1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"link": "logistic"}, "'logit'"), ({"maxit": 0}, "maxit"), ({"epsilon": -1}, "epsilon")],
)
def test_bad_options(mroz, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.glm_binomial(MROZ, mroz, **options)


def test_too_many_coefficients_are_refused():
    with pytest.raises(cp.ClassipyError, match="glmnet"):
        cp.multinom("y ~ .", {"y": [1, 2, 3] * 2} | {f"x{j}": np.arange(6.0) for j in range(6000)})
