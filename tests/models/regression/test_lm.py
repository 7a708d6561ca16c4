"""`lm` against R, and what every fit to a numeric response shares."""

import pickle

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("lm")
each_case = pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])
BIRTHS = load_data("birthwt")


def fitted(case):
    return cp.lm(case["formula"], load_data(case["data"]), **dict(case["options"]))


def after_call(lines):
    """A printout less its call and the kind of its weights, which are classipy's own."""
    lines = lines.split("\n") if isinstance(lines, str) else lines
    return "\n".join(lines[lines.index("", 1) :]).rstrip("\n")


@each_case
def test_estimates_match_r(case):
    fit = fitted(case)
    assert_close(fit.summary().coefficients.dropna(), case["coefficients"])
    statistics = [fit.r_squared, fit.adj_r_squared, fit.sigma, fit.loglik, fit.aic, fit.bic]
    assert_close([*statistics, fit.deviance], case["statistics"])
    assert_close(fit.confint(), case["confint"])
    assert_close(fit.update(se="robust").std_errors.dropna(), case["robust"])


@each_case
def test_printouts_match_r(case):
    fit = fitted(case)
    assert after_call(str(fit)) == after_call(case["print"])
    # R numbers the rows from 1, and prints them if they are few.
    data = load_data(case["data"]).rename(index=lambda row: row + 1)
    assert after_call(str(fit.update(data=data).summary())) == after_call(case["summary"])


@each_case
def test_rows_match_r(case):
    fit, rows = fitted(case), case["rows"]
    left_out = fit.loocv()
    columns = [fit.fitted, fit.residuals(), fit.residuals("pearson"), fit.rstandard()]
    columns += [fit.hatvalues, fit.cooks_distance, left_out.prediction]
    assert_close(np.transpose(columns)[rows], case["by_row"])
    assert_close(left_out.rmse**2, case["left_out_mse"])
    new = load_data(case["data"]).loc[fit.fitted.index[rows]]
    assert_close(fit.predict(new, interval="confidence", level=0.9), case["confidence"])
    assert_close(fit.predict(new, interval="prediction", weight=2), case["prediction"])
    assert_close(fit.predict(new, se_fit=True)["se_fit"], case["se_fit"])


@each_case
def test_f_tests_match_r(case):
    fit, scope = fitted(case), case["scope"]
    small = fit.update(case["smaller"])
    tables = {
        "anova": fit.anova(),
        "between": cp.anova(small, fit),
        "three": fit.anova(small, fit.update(scope)),
        "between_chisq": cp.anova(small, fit, test="Chisq"),
        "drop1": fit.drop1(),
        "drop1_chisq": fit.drop1(test="Chisq"),
        "drop1_none": fit.drop1(test=None),
        "add1": fit.add1(scope),
        "add1_chisq": fit.add1(scope, test="Chisq"),
    }
    for name, expected in case["tables"].items():
        assert_close(tables[name], expected["cells"], atol=1e-15)
        assert str(tables[name]).splitlines() == expected["printed"]


@each_case
def test_step_matches_r(case, capsys):
    chosen = fitted(case).step(case["scope"], trace=True)
    assert capsys.readouterr().out.splitlines() == case["trace"]
    assert_close(chosen.step_path.iloc[:, 1:], case["path"], atol=1e-15)
    assert fitted(case).step(case["scope"]).formula == chosen.formula


@pytest.mark.parametrize("case", R["resampling"], ids=lambda case: case["data"] + case["method"])
def test_resamples_are_carets(case):
    fit, number = cp.lm(case["formula"], load_data(case["data"])), case["number"]
    result = fit.cv(number, seed=1) if case["method"] == "cv" else fit.holdout(0.75, number, 1)
    assert_close(result.resamples[["RMSE", "MAE"]], case["resamples"])
    assert_close([result.rmse, result.mae], np.mean(case["resamples"], axis=0))


def test_boot_and_cv_glm():
    fit = cp.lm("bwt ~ lwt + smoke", BIRTHS)
    assert_close(fit.bootstrap(20, seed=1).t, R["replicates"])
    assert_close([fit.loocv().rmse ** 2, fit.loocv().deviance], [R["delta"]] * 2)
    assert np.isfinite(fit.bootstrap(200, seed=1).confint(method="bca").to_numpy()).all()


@pytest.mark.parametrize("case", R["families"], ids=lambda case: case["family"])
def test_other_families_match_cv_glm_and_predict(case):
    fit = cp.glm(case["formula"], BIRTHS, case["family"], epsilon=1e-14)
    left_out, means = fit.loocv(), fit.predict(BIRTHS[:5], se_fit=True, interval="confidence")
    assert_close([left_out.rmse**2, left_out.deviance], case["delta"])
    assert_close(means[["fit", "se_fit"]], case["means"])
    assert ((means["lwr"] < means["fit"]) & (means["fit"] < means["upr"])).all()


def test_an_interval_stops_at_the_edge_of_its_link():
    far = {"lwt": 600}
    assert cp.glm("bwt ~ lwt", BIRTHS, "Gamma").predict(far, interval="confidence").upr[0] == np.inf
    counts = cp.glm("ftv ~ age", BIRTHS, "poisson", link="sqrt")
    assert counts.predict({"age": -5}, interval="confidence").lwr[0] == 0


def test_a_log_links_marginal_effect_is_its_coefficient_times_the_mean():
    fit = cp.glm("ftv ~ age", BIRTHS, "poisson")
    assert_close(fit.marginal_effects()["Estimate"], fit.coef["age"] * fit.fitted.mean())


def test_the_shortcut_is_the_refits_with_weights_an_offset_and_a_far_row():
    data = BIRTHS[::4].astype({"lwt": float})
    data.loc[0, "lwt"] = 1e9
    fit = cp.lm("bwt ~ lwt + smoke + offset(age)", data, weights="race")
    quick, slow = fit.loocv(), fit.cv(len(data))
    assert_close(quick.prediction, slow.prediction)
    assert_close(quick.deviance, (data["race"] * (data["bwt"] - slow.prediction) ** 2).mean())


def test_a_search_is_repeated_in_each_fold():
    full = cp.lm("bwt ~ age + lwt + ftv + ptl", BIRTHS)
    result = full.step().cv(3, seed=1)
    for fold in (1, 2, 3):
        out = result.fold_ids == fold
        expected = full.update(data=BIRTHS[~out]).step().predict(BIRTHS[out])
        assert_close(result.prediction[out], expected)


def test_groups_splitters_and_repeats():
    fit = cp.lm("bwt ~ lwt", BIRTHS)
    assert (fit.cv(3, groups="race").fold_ids.groupby(BIRTHS["race"]).nunique() == 1).all()
    assert len(fit.cv(TimeSeriesSplit(3)).resamples) == 3
    assert fit.cv(3, repeats=2).prediction.index.tolist() == [*BIRTHS.index] * 2


def test_a_row_alone_in_its_level_is_not_scored():
    with pytest.warns(cp.ClassipyWarning, match="could not be scored"):
        result = cp.lm("bwt ~ factor(ftv)", BIRTHS).loocv()
    assert result.prediction.isna().tolist() == (BIRTHS["ftv"] == 6).tolist()
    assert "could not be scored: 1" in str(result)


def test_marginal_effects():
    fit = cp.lm("bwt ~ lwt + I(lwt^2) + factor(race)", BIRTHS, weights="age")
    gradient, effects = np.array([0, 1, 2 * BIRTHS["lwt"].mean(), 0, 0]), fit.marginal_effects()
    error = np.sqrt(gradient @ fit.vcov.to_numpy() @ gradient)
    assert_close(effects.iloc[0, :2], [gradient @ fit.coef, error])
    assert_close(effects.iloc[1:], fit.summary().coefficients.iloc[3:])


def test_missing_values_and_zero_weights_leave_rows_out():
    data = BIRTHS.assign(lwt=BIRTHS["lwt"].where(BIRTHS.index > 2))
    fit = cp.lm("bwt ~ lwt", data, weights="ftv")
    kept = cp.lm("bwt ~ lwt", data.dropna().query("ftv > 0"), weights="ftv")
    assert_close(fit.glance(), kept.glance())
    assert fit.predict(data).isna().sum() == 3
    assert fit.predict(data, interval="prediction", weight=1).isna().sum().tolist() == [3] * 3


def test_units_origins_and_row_order_do_not_matter():
    fit = cp.lm("bwt ~ lwt + age", BIRTHS)
    moved = BIRTHS[::-1].assign(lwt=BIRTHS["lwt"] + 1e9, age=BIRTHS["age"] * 1e-9)
    other = fit.update(data=moved.assign(bwt=BIRTHS["bwt"] + 1e9))
    assert_close(other.coef[1:] * [1, 1e-9], fit.coef[1:])
    assert_close(other.glance(), fit.glance())


@pytest.mark.parametrize("se", ["classical", "HC1", "HC3"])
def test_dask_and_pickles(se):
    formula, frame = "bwt ~ lwt + factor(race) + offset(age)", dd.from_pandas(BIRTHS, 3)
    fit, lazy = (cp.lm(formula, data, weights="age", se=se) for data in (BIRTHS, frame))
    expected = fit.predict(interval="prediction", weight=2)
    assert_close(lazy.predict(interval="prediction", weight=2).compute(), expected)
    assert_close(lazy.fitted.compute(), fit.fitted)
    for other in (lazy, pickle.loads(pickle.dumps(lazy)), pickle.loads(pickle.dumps(fit))):
        assert_close(other.glance(), fit.glance())
        assert_close(other.std_errors, fit.std_errors)
        assert str(other.summary()).endswith(str(fit.summary()).split("Coefficients:")[1])


def test_a_weighted_fits_own_rows_have_their_own_prediction_intervals():
    fit = cp.lm("bwt ~ lwt", BIRTHS, weights="race")
    expected = fit.predict(BIRTHS.query("race == 3"), interval="prediction", weight=3)
    assert_close(fit.predict(interval="prediction").loc[expected.index], expected)


def test_a_fit_through_every_row_has_no_errors():
    fit = cp.lm("y ~ x", pd.DataFrame({"y": [1.0, 3], "x": [0.0, 1]}))
    assert_close(fit.coef, [1, 2])
    assert fit.std_errors.isna().all()
    assert "ALL 2 residuals are 0" in str(fit.summary())


def test_a_term_that_leaves_no_residual_has_no_test():
    assert np.isnan(cp.lm("bwt ~ lwt", BIRTHS[:3]).add1("~ . + age").loc["age", "F value"])


def test_a_constant_response_has_no_r_squared():
    fit = cp.lm("y ~ lwt", BIRTHS.assign(y=0.1))
    assert fit.coef.tolist() == [0.1, 0]
    assert np.isnan(fit.r_squared)
    assert fit.rstandard().isna().all()
    assert "The fit is exact" in str(fit.summary())


def test_the_curve_is_the_prediction():
    fit = cp.lm("bwt ~ ftv + poly(lwt, 2)", BIRTHS)
    ax = fit.plot()
    x, y = ax.lines[-1].get_data()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lwt", "bwt")
    assert_close(y, fit.predict(pd.DataFrame({"lwt": x, "ftv": BIRTHS["ftv"].mean()})))
    assert fit.plot("coefficients").get_title() == "Effects on bwt"
    assert fit.plot("diagnostics")[1].get_title() == "Normal Q-Q"
    plt.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: cp.lm("Species ~ .", load_data("iris")), "holds labels"),
        (lambda fit: fit.update("cbind(bwt, age) ~ ."), "several columns"),
        (lambda fit: fit.update(weights=-BIRTHS["age"]), "not negative"),
        (lambda fit: fit.update("I(bwt * 1e-200) ~ ."), "Rescale"),
        (lambda fit: fit.update(subset=[0]).loocv(), "two rows"),
        (lambda fit: fit.predict(type="class"), "type"),
        (lambda fit: fit.predict(interval="tolerance"), "prediction"),
        (lambda fit: fit.predict(weight=2), "only for"),
        (lambda fit: fit.update(weights="age").predict(BIRTHS, interval="prediction"), "weight="),
        (lambda fit: fit.anova(fit.update(". ~ age")), "not nested"),
        (lambda fit: fit.anova(fit.update("log(.) ~ . + age")), "different responses"),
        (lambda fit: fit.anova(cp.glm_binomial("low ~ lwt", BIRTHS)), "lm or lpm fits"),
        (
            lambda fit: cp.anova(*(fit.update(f"I(bwt + 1e9) ~ {x}") for x in ("lwt", "age"))),
            "nested",
        ),
        (
            lambda fit: cp.anova(*(fit.update(f"I(bwt / 1e12) ~ {x}") for x in ("lwt", "age"))),
            "nested",
        ),
        (lambda fit: fit.update(se="robust").drop1(test="LRT"), "Wald"),
        (lambda fit: fit.update("I(2 * lwt) ~ . + age").step(), "exactly"),
        (lambda fit: fit.plot("diagnostics", which="binned"), "which"),
        (lambda fit: cp.compare({"a": fit, "b": fit}, threshold=0.3), "predict numbers"),
        (lambda fit: cp.model_table(fit, fit), "its fits together"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call(cp.lm("bwt ~ lwt", BIRTHS))
