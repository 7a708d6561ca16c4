"""Ordered responses, against MASS::polr and ordinal::clm."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("ordinal")
LOGITS = [name for name in R if name.endswith("logit")]
LINKS = ["logit", "probit", "loglog", "cloglog", "cauchit"]


def fitted(name):
    case = R[name]
    data = load_data(case["data"])
    return cp.polr(case["formula"], data, link=case["link"], weights=case["weights"]), case


def made_up(n=120, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n)})
    latent = data.x - 0.5 * data.z + rng.logistic(size=n)
    return data.assign(y=np.digitize(latent, [-1, 0, 1.5]), g=rng.choice(list("pqr"), n))


def lines(value):
    return [line.rstrip() for line in str(value).splitlines()]


@pytest.mark.parametrize("name", R)
def test_estimates_agree_with_clm(name):
    fit, case = fitted(name)
    assert fit.converged
    assert list(fit.std_errors.index) == case["names"]
    assert_close([*fit.coef, *fit.zeta], case["estimates"])
    assert_close(fit.std_errors, case["errors"])
    assert_close(fit.deviance, case["deviance"], 1e-11)


@pytest.mark.parametrize("name", LOGITS)
def test_the_rest_agrees_with_mass(name):
    fit, case = fitted(name)
    assert fit.df_residual == case["df_residual"]
    assert_close(fit.bic, case["bic"])
    assert_close(fit.fitted[:6], case["fitted"], 1e-5)
    # R interpolates its profiles.
    assert_close(fit.confint(method="profile"), case["profile"], 0, 1e-4)


@pytest.mark.parametrize("name", LOGITS)
def test_printouts(name):
    fit, case = fitted(name)
    for ours, theirs in ((fit, case["print"]), (fit.summary(), case["summary"])):
        body = str(ours).split("\n\n", 1)[1].splitlines()
        assert body[: len(theirs)] == theirs
    if case["drop1"]:  # R refuses where rows were dropped
        assert str(fit.drop1()).splitlines() == case["drop1"]


def test_anova_prints_as_mass():
    fit, case = fitted("housing logit")
    assert str(cp.anova(fit.update(". ~ . - Cont"), fit)).splitlines() == case["anova"]


@pytest.mark.parametrize("name", [name for name in R if "brant" in R[name]])
def test_parallel_test(name):
    fit, case = fitted(name)
    test, df = fit.parallel_test(), len(fit.zeta) - 1
    assert_close(test.table["Chisq"], case["brant"])
    assert test.df == df * len(fit.coef)
    assert_close(test.p_value, stats.chi2.sf(case["brant"][0], test.df), 1e-6)
    assert_close(test.table["Pr(>Chisq)"][1:], stats.chi2.sf(case["brant"][1:], df), 1e-6)


@pytest.mark.parametrize("link", LINKS)
def test_marginal_effects_are_slopes_of_the_predictions(link):
    data = made_up()
    fit = cp.polr("y ~ x + g + offset(z)", data, link=link)
    up, down = (fit.predict(data.assign(x=data.x + h)).posterior.mean() for h in (1e-5, -1e-5))
    assert_close(fit.marginal_effects()["Estimate"].xs("x", level="term"), (up - down) / 2e-5, 1e-6)


def test_marginal_effects_have_the_delta_methods_errors():
    data = made_up()
    fit = cp.polr("y ~ x", data)

    def effects(theta):
        densities = stats.logistic.pdf(theta[1:, None] - theta[0] * data.x.to_numpy()).mean(axis=1)
        return -theta[0] * np.diff(np.r_[0, densities, 0])

    slopes = optimize.approx_fprime(np.r_[fit.coef, fit.zeta], effects, 1e-7)
    errors = np.sqrt(np.diag(slopes @ fit.vcov.to_numpy() @ slopes.T))
    assert_close(fit.marginal_effects()["Std. Error"], errors, 1e-5)


@pytest.mark.parametrize("link", LINKS)
def test_a_profile_ends_where_an_offset_raises_the_deviance_enough(link):
    data = made_up(25, seed=3)
    fit = cp.polr("y ~ x + z", data, link=link)
    for end in fit.confint("x", method="profile").to_numpy()[0]:
        held = cp.polr("y ~ z + offset(o)", data.assign(o=end * data.x), link=link)
        assert_close(held.deviance - fit.deviance, stats.chi2.ppf(0.95, 1), 1e-5)


def test_the_profile_of_a_cut_beside_a_class_of_one_row():
    counts = np.array([10, 1, 12])
    fit = cp.polr("y ~ 1", {"y": np.repeat([1, 2, 3], counts)})
    for end in fit.confint("1|2", method="profile").to_numpy()[0]:
        first = stats.logistic.cdf(end)
        shares = np.r_[first, (1 - first) * counts[1:] / 13]
        assert_close(-2 * counts @ np.log(shares) - fit.deviance, stats.chi2.ppf(0.95, 1), 1e-5)


def test_odds_ratios_are_of_the_slopes_and_tidy_has_the_cuts_too():
    fit = cp.polr("y ~ x + z", made_up(), link="logistic")
    assert_close(fit.odds_ratios()["Odds ratio"], np.exp(fit.coef))
    table = fit.tidy(conf_int=True)
    assert table["term"].tolist() == ["x", "z", "0|1", "1|2", "2|3"]
    assert_close(table["conf_high"], table["estimate"] + stats.norm.ppf(0.975) * table["std_error"])


def test_residuals():
    data = made_up()
    fit = cp.polr("y ~ x + offset(z)", data, link="cloglog", weights=1 + data.index % 3)
    assert_close((fit.residuals() ** 2).sum(), fit.deviance)
    assert_close(fit.residuals("response"), pd.get_dummies(data.y) - fit.fitted)


def test_step_and_sequential_anova_equal_refits():
    data = made_up(300)
    fit = cp.polr("y ~ x + z + g", data)
    refits = [cp.polr(f"y ~ {terms}", data) for terms in ("1", "x", "x + z", "x + z + g")]
    assert_close(fit.anova()["Resid. Dev"], [each.deviance for each in refits])
    assert fit.anova()["Resid. Df"].tolist() == [297, 296, 295, 293]
    assert (fit.df_null, fit.null_deviance) == (297, pytest.approx(refits[0].deviance))
    assert fit.step().formula == min(refits, key=lambda each: each.aic).formula


@pytest.mark.parametrize("link", LINKS)
def test_an_aliased_column_and_a_shifted_offset_change_no_slope(link):
    data = made_up().assign(twice=lambda d: 2 * d.x, o=lambda d: 1000 + 3 * d.z)
    plain = cp.polr("y ~ x + z", data, link=link)
    fit = cp.polr("y ~ x + twice + z + offset(o)", data, link=link)
    assert_close(fit.coef, [plain.coef["x"], np.nan, plain.coef["z"] - 3])
    assert_close(fit.zeta - 1000, plain.zeta, 1e-6)
    assert_close(fit.std_errors.dropna(), plain.std_errors, 1e-6)
    assert_close(fit.null_deviance, fit.update(". ~ offset(o)").deviance)
    assert_close(fit.parallel_test().statistic, plain.parallel_test().statistic, 1e-6)


@pytest.mark.parametrize("link", LINKS[:4])
@pytest.mark.parametrize("far", [1e4, 1e9, 1e15])
def test_a_far_value_on_its_own_side_changes_nothing(link, far):
    data = made_up()
    wider = pd.concat([data, data[:1].assign(x=far, y=3)])
    fit, plain = (cp.polr("y ~ x + z", each, link=link) for each in (wider, data))
    assert fit.converged
    assert_close(fit.coef, plain.coef, 1e-6)
    assert_close(fit.std_errors, plain.std_errors, 1e-5)


@pytest.mark.parametrize("link", LINKS[:4])
@pytest.mark.parametrize("y", [0, 1, 2])
def test_a_far_value_on_the_wrong_side_holds_its_slope_at_zero(link, y):
    data = made_up()
    wider = pd.concat([data, data[:1].assign(x=1e9, y=y)])
    fit = cp.polr("y ~ x + z", wider, link=link)
    # In the limit that row has a slope to itself, or is fitted without error.
    limit = (
        cp.polr("y ~ z + I(x > 100)", wider, link=link) if y else cp.polr("y ~ z", data, link=link)
    )
    assert fit.converged
    assert_close(fit.coef["z"], limit.coef["z"], 1e-5)


@pytest.mark.parametrize("link", LINKS)
def test_complete_separation(link):
    data = made_up().assign(y=lambda d: np.digitize(d.x, [-0.5, 0.5]))
    with pytest.warns(cp.SeparationWarning, match="Complete separation by 'x': all 120 rows"):
        fit = cp.polr("y ~ z + x", data, link=link)
    assert "firth" not in fit.separation.message
    assert fit.predict().error_rate == 0


@pytest.mark.parametrize("link", LINKS)
def test_a_level_with_only_the_top_class(link):
    data = made_up()
    data.loc[data.g == "r", "y"] = 3
    with pytest.warns(cp.SeparationWarning, match="Quasi-complete separation by 'g'"):
        fit = cp.polr("y ~ x + g", data, link=link)
    assert (fit.separation.infinite, fit.separation.n_rows) == (("gr",), (data.g == "r").sum())
    low, high = fit.confint("gr", method="profile").to_numpy()[0]
    assert high == np.inf
    held = cp.polr(
        "y ~ x + I(g == 'q') + offset(o)", data.assign(o=low * (data.g == "r")), link=link
    )
    assert_close(held.deviance - fit.deviance, stats.chi2.ppf(0.95, 1), 1e-3)


def test_separation_at_one_cut_leaves_the_estimates_but_not_brants_test():
    data = made_up().assign(y=lambda d: np.where(d.x > 1, 2, d.y % 2))
    fit = cp.polr("y ~ x", data)
    assert fit.separation is None
    with pytest.raises(cp.ClassipyError, match=r"at 1\|2 the predictors separate"):
        fit.parallel_test()


@pytest.mark.parametrize("link", LINKS[:4])
def test_widely_spread_offsets(link):
    data = made_up()
    fit = cp.polr("y ~ x + z + offset(40 * z)", data, link=link)
    assert_close(fit.coef, cp.polr("y ~ x + z", data, link=link).coef - [0, 40], 1e-6)


def test_a_fit_cut_short_says_so():
    with pytest.warns(cp.ConvergenceWarning, match="Raise maxit"):
        fit = cp.polr("y ~ x + z", made_up(), maxit=1)
    assert not fit.converged
    assert fit.deviance < fit.null_deviance


def test_loocv_when_a_class_has_one_row():
    data = made_up(40).assign(y=lambda d: np.where(d.y > 1, 2, 0))
    data.loc[0, "y"] = 1
    with pytest.warns(cp.ClassipyWarning, match="training rows lack it"):
        posterior = cp.polr("y ~ x", data).loocv().posterior
    binary = cp.glm_binomial("y ~ x", data[1:], epsilon=1e-14).predict(data[:1]).posterior
    assert_close(posterior.loc[0, [0, 2]], binary)


def test_dask_and_pickles():
    data = made_up(200).assign(y=lambda d: np.array(["lo", "mid", "hi", "top"])[d.y], w=2)
    formula = "ordered(y, c('lo', 'mid', 'hi', 'top')) ~ x + g + offset(z)"
    frame = dd.from_pandas(data.sort_values("y", ignore_index=True), 4)
    fit, parted = (cp.polr(formula, each, weights="w") for each in (data, frame))
    assert_close(parted.summary().coefficients, fit.summary().coefficients)
    assert_close(parted.parallel_test().statistic, fit.parallel_test().statistic)
    assert str(pickle.loads(pickle.dumps(fit)).update().summary()) == str(fit.summary())
    with pytest.raises(cp.ClassipyError, match="y is text, which has no order"):
        cp.polr("y ~ x", frame)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("g ~ x", {}, "g is text, which has no order"),
        ("I(y > 1) ~ x", {}, "three or more classes.*glm_binomial"),
        ("y ~ x - 1", {}, "needs the intercept"),
        ("cbind(y, y) ~ x", {}, "several columns"),
        ("y ~ x", {"link": "log"}, "link must be"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.polr(formula, made_up(), **options)


def test_the_size_limit_counts_shared_slopes_once(monkeypatch):
    monkeypatch.setattr("classipy.models.regression.solvers.totals.MAX_SLOPES", 2)
    assert len(cp.polr("y ~ x + z", made_up()).std_errors) == 5
    with pytest.raises(cp.ClassipyError, match="has 4 slopes"):
        cp.polr("y ~ x + z + g", made_up())
