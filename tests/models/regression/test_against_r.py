"""Deviance tables, searches, intervals and diagnostics against stats, car, sandwich and brglm2."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R, FIRTH = load_reference("inference"), load_reference("firth")

pytestmark = pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")


def each(cases):
    ids = [f"{number}-{case['data']}" for number, case in enumerate(cases)]
    return pytest.mark.parametrize("case", cases, ids=ids)


def fit_of(case, model=cp.glm_binomial, formula=None, **options):
    options = dict(case["options"]) | options
    return model(formula or case["formula"], load_data(case["data"]), **options)


def lines(result):
    return str(result).split("\n")


@each(R["glm"])
def test_anova_and_drop1(case):
    fit = fit_of(case)
    for name in ("anova", "drop1"):
        table = getattr(fit, name)()
        assert_close(table, case[name], 1e-7, 1e-10)
        assert lines(table) == case[f"{name}_print"]


@each(R["between"])
def test_anova_between_fits(case):
    table = cp.anova(*(fit_of(case, formula=formula) for formula in case["formula"]))
    assert_close(table, case["table"], 1e-7, 1e-10)
    assert lines(table) == case["print"]


@each(R["step"])
def test_step(case, capsys):
    chosen = fit_of(case).step(**dict(case["step"]), trace=True)
    assert capsys.readouterr().out.splitlines() == case["trace"]
    assert_close(chosen.step_path.iloc[:, 1:], case["path"], 1e-6, 1e-9)
    assert lines(chosen.step_path) == case["path_print"]
    assert list(chosen.coef.index) == case["terms"]
    assert_close(chosen.coef, case["coef"])
    untraced = fit_of(case).step(**dict(case["step"]))  # which skips hopeless refits
    assert lines(untraced.step_path) == case["path_print"]


@each(R["glm"])
def test_profile_intervals_are_solved_where_r_interpolates(case):
    fit = fit_of(case)
    ends, errors = fit.confint(method="profile").to_numpy(), fit.std_errors.to_numpy()[:, None]
    assert_close(ends / errors, np.array(case["profile"], float) / errors, 0, 1e-7)
    assert_close(ends / errors, np.array(case["interpolated"], float) / errors, 0, 1e-2)


@each(R["glm"])
def test_residuals_and_influence(case):
    fit, rows = fit_of(case), case["rows"]
    for kind, expected in case["residuals"].items():
        assert_close(fit.residuals(kind).iloc[rows], expected)
    assert_close(fit.residuals("partial").iloc[rows], case["partial"])
    assert_close(fit.hatvalues.iloc[rows], case["hatvalues"])
    assert_close(fit.cooks_distance.iloc[rows], case["cooks_distance"])
    assert_close(fit.rstandard().iloc[rows], case["rstandard"])


@each(R["glm"])
@pytest.mark.filterwarnings("ignore:With no intercept")
def test_vif(case):
    fit = fit_of(case)
    if case["vif"] is None:
        with pytest.raises(cp.ClassipyError, match="infinite"):
            fit.vif()
        return
    assert_close(fit.vif(), case["vif"])
    if fit.vif().ndim == 2:
        assert lines(fit.vif()) == case["vif_print"]


@each(R["glm"])
@pytest.mark.parametrize("scale", ["link", "response"])
def test_standard_errors_of_predictions(case, scale):
    fit = fit_of(case)
    new = load_data(case["data"]).loc[fit.fitted.index[case["rows"]]]
    assert_close(fit.predict(new, scale, se_fit=True), case[scale])


@each(R["multinom"])
def test_multinom(case):
    fit = fit_of(case, cp.multinom)
    assert_close(fit.anova()["Resid. Dev"], case["deviances"], 1e-9)
    assert list(fit.drop1().index) == case["drop1_terms"]
    assert_close(fit.drop1()["AIC"], case["drop1_aic"], 1e-9)
    assert_close(fit.residuals("response")[:4], case["residuals"], 1e-5)
    chosen = fit.step()
    assert_close(chosen.step_path["AIC"], case["step_aic"], 1e-9)
    assert chosen.formula.split(" ~ ")[1] == " + ".join(case["step_terms"])
    assert lines(cp.anova(fit, fit.update(case["smaller"]))) == case["anova_print"]


@each(FIRTH["glm"])
def test_firth_is_brglm2s_jeffreys_estimate(case):
    fit = fit_of(case, method="firth")
    assert fit.converged
    for name in ("coef", "std_errors", "deviance", "null_deviance", "aic"):
        assert_close(getattr(fit, name), case[name], 1e-7, 1e-9)
    assert_close(fit.confint(fit.coef.index[-1], method="profile"), case["last_profile"], 1e-6)
    assert_close(fit.drop1()["LRT"].iloc[-1], case["last_term_statistic"], 1e-6)
    assert_close(fit.anova()["Deviance"].iloc[-1], case["last_term_statistic"], 1e-6)


@each(FIRTH["multinom"])
def test_firth_with_many_classes(case):
    fit = fit_of(case, cp.multinom, method="firth")
    assert_close(fit.coef, case["coef"], 1e-6)
    assert_close(fit.std_errors, case["std_errors"], 1e-6)


@each(R["lm"])
def test_lpm(case):
    fit = fit_of(case, cp.lpm)
    assert_close(fit.summary().coefficients.dropna(), case["coefficients"])
    assert_close(fit.confint(), case["confint"])
    for kind, expected in case["robust"].items():
        assert_close(fit.update(se=kind).std_errors.dropna(), expected)
    assert fit.n_outside == case["outside"]
    for name, value in case["glance"].items():
        if value is not None:
            assert_close(fit.glance()[name.replace(".", "_")], value)
    for ours, expected in [(fit, case["print"]), (fit.summary(), case["summary"])]:
        body = expected[expected.index("", 1) :]
        assert lines(ours)[lines(ours).index("", 1) :][: len(body)] == body


def test_simulation_draws_what_rnorm_and_rbinom_draw(mroz):
    fit = cp.glm_binomial("inlf ~ kids + educ + age", mroz)
    draws = fit.sim(fit.setx(kids=1, educ=12, age=40), n=12, seed=7)
    assert_close(draws.ev, R["sim"]["ev"])
    assert draws.pv.tolist() == R["sim"]["pv"]
