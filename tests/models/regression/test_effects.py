"""Odds ratios, marginal effects, intervals for predictions, and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special

import classipy as cp
from classipy.numerics import blocks
from tests.support import assert_close, load_data


def test_the_lectures_odds_factor_and_profile(two_wines):
    fit = cp.glm_binomial("Class ~ Proline + Alcohol", two_wines, ref=2)
    assert fit.odds_ratios("Proline").round(7).to_numpy().tolist() == [
        [1.0137894, 1.005159, 1.0224939]
    ]
    ends = fit.confint("Proline", method="profile")
    assert ends.round(7).to_numpy().tolist() == [[0.0071702, 0.0254353]]
    assert_close(fit.odds_ratios("Proline", method="profile").iloc[:, 1:], np.exp(ends))
    with pytest.raises(cp.ClassipyError, match="marginal_effects"):
        fit.update(link="probit").odds_ratios()


def test_a_multinomial_profile_end_costs_the_chi_squared_quantile():
    """A saturated table's profile for one log odds ratio is that of its own two-by-two table."""
    housing = load_data("housing")
    many = cp.multinom("Sat ~ Cont", housing, weights="Freq")
    two = cp.glm_binomial("Sat ~ Cont", housing, weights="Freq", subset="Sat != 'Medium'")
    expected = two.odds_ratios(method="profile", level=0.9)
    assert_close(many.odds_ratios(method="profile", level=0.9).loc["Low"], expected)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_profiles_and_effects_follow_the_units(mroz, unit):
    fit = cp.glm_binomial("inlf ~ kids * age + educ", mroz, link="cloglog")
    scaled = fit.update(data=mroz.assign(age=mroz["age"] * unit))
    assert_close(
        scaled.confint("age", method="profile") * unit, fit.confint("age", method="profile")
    )
    assert_close(scaled.marginal_effects()["z value"], fit.marginal_effects()["z value"])


@pytest.mark.parametrize(
    ("name", "formula", "link"),
    [
        ("mroz", "inlf ~ kids + educ + age", "logit"),
        ("mroz", "inlf ~ exper + faminc", "probit"),
        ("birthwt", "low ~ lwt + age + smoke", "logit"),
    ],
)
def test_marginal_effects_against_statsmodels(name, formula, link):
    data = load_data(name)
    peer = getattr(smf, link)(formula, data).fit(disp=0).get_margeff()
    ours = cp.glm_binomial(formula, data, link=link, epsilon=1e-15).marginal_effects()
    assert_close(ours["Estimate"], peer.margeff)
    if link == "logit":  # for the probit, statsmodels inverts the observed information
        assert_close(ours["Std. Error"], peer.margeff_se)


def test_many_classes_against_statsmodels(wines):
    peer = smf.mnlogit("Class ~ Alcohol + Proline", wines).fit(disp=0).get_margeff()
    ours = cp.multinom("Class ~ Alcohol + Proline", wines).marginal_effects()
    assert ours.index[1] == (1, "Proline")
    assert_close(ours["Estimate"], peer.margeff.T.ravel(), 1e-6)
    assert_close(ours["Std. Error"], peer.margeff_se.T.ravel(), 1e-6)


@pytest.mark.parametrize(
    ("name", "formula", "options", "slope", "factor"),
    [
        (
            "womenlf",
            "I(partic == 'not.work') ~ log(hincome) * children + region",
            {"link": "cloglog"},
            "hincome",
            "region",
        ),
        (
            "birthwt",
            "low ~ poly(lwt, 2) + factor(race) * lwt + offset(age / 20)",
            {"link": "cauchit", "weights": "age"},
            "lwt",
            "race",
        ),
        ("crabs", "sex ~ ns(CW, 2) + FL:sp", {"link": "probit"}, "CW", "sp"),
    ],
)
def test_marginal_effects_against_differences(name, formula, options, slope, factor, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_BLOCK_ROWS", 100)
    data = load_data(name)
    fit = cp.glm_binomial(formula, data, **options)
    weights, levels = data.get(options.get("weights")), sorted(data[factor].unique())
    table = fit.marginal_effects()

    def mean(**values):
        return np.average(fit.predict(data.assign(**values), "response"), weights=weights)

    above, below = (mean(**{slope: data[slope] + h}) for h in (1e-4, -1e-4))
    assert_close(table.loc[slope, "Estimate"], (above - below) / 2e-4, 1e-6)
    (row,) = [label for label in table.index if factor in label and label.endswith(str(levels[-1]))]
    expected = mean(**{factor: levels[-1]}) - mean(**{factor: levels[0]})
    assert_close(table.loc[row, "Estimate"], expected)


def test_a_factors_error_is_the_delta_methods():
    data = load_data("womenlf")
    fit = cp.glm_binomial("I(partic == 'not.work') ~ hincome * children", data)
    gradient = 0
    for present, sign in [(1, 1), (0, -1)]:
        x = np.c_[np.ones(263), data["hincome"], np.full(263, present), present * data["hincome"]]
        p = special.expit(x @ fit.coef)
        gradient = gradient + sign * (p * (1 - p)) @ x / 263
    error = fit.marginal_effects().loc["childrenpresent", "Std. Error"]
    assert_close(error, np.sqrt(gradient @ fit.vcov.to_numpy() @ gradient))


def test_a_step_in_a_number_is_a_change_of_level_and_no_slope(mroz):
    expected = cp.glm_binomial("inlf ~ some + exper", mroz.assign(some=mroz["exper"] > 0))
    expected = expected.marginal_effects()
    assert_close(cp.glm_binomial("inlf ~ I(exper > 0) + exper", mroz).marginal_effects(), expected)
    numeric = cp.glm_binomial("inlf ~ as.numeric(exper > 0) + exper", mroz).marginal_effects()
    assert_close(numeric, expected.loc["exper"])


def test_an_infinite_slope_has_no_average(mroz):
    with pytest.warns(cp.ClassipyWarning, match="'exper' is infinite"):
        table = cp.glm_binomial("inlf ~ sqrt(exper) + age", mroz).marginal_effects()
    assert table["Estimate"].isna().tolist() == [True, False]
    assert cp.glm_binomial("inlf ~ I(exper^1.5)", mroz).marginal_effects()["Estimate"].item() > 0


def test_prediction_intervals_are_built_on_the_link_scale(mroz):
    fit = cp.glm_binomial("inlf ~ educ + offset(age / 50)", mroz)
    new = pd.DataFrame({"educ": [5, np.nan, 60], "age": 30}, index=list("abc"))
    link = fit.predict(new, se_fit=True, interval="confidence", level=0.9)
    assert list(link) == ["fit", "se_fit", "lwr", "upr"]
    assert link.loc["b"].isna().all()
    assert_close(link["upr"], link["fit"] + special.ndtri(0.95) * link["se_fit"])
    response = fit.predict(new, "response", interval="confidence", level=0.9)
    assert_close(response, special.expit(link[["fit", "lwr", "upr"]]))
    for options in ({"type": "class", "se_fit": True}, {"interval": "prediction"}):
        with pytest.raises(cp.ClassipyError, match="must be one of"):
            fit.predict(new, **options)


def test_the_lectures_average_woman(mroz):
    fit = cp.glm_binomial("inlf ~ kids + age + educ + exper + huseduc + huswage", mroz)
    woman = fit.setx(kids=mroz["kids"].median())
    assert round(fit.predict(woman, "response").item(), 4) == 0.5751
    draws = fit.sim(woman, n=20_000, seed=1)
    # The lecture took 1,000 draws: these are three of its standard errors.
    assert abs(draws.ev.mean() - 0.5747) < 3 * 0.0257 / np.sqrt(1000)
    assert abs(draws.ev.std() - 0.0257) < 3 * 0.0257 / np.sqrt(2000)
    assert abs(draws.pv.mean() - 0.568) < 3 * 0.5 / np.sqrt(1000)
    assert draws.fd is None
    assert str(draws.summary()).split("\n")[1:4] == [" sim x :", " -----", "ev"]


def test_setx_takes_means_and_modes(iris):
    data = load_data("birthwt").assign(on=lambda d: d["ui"] == 1)
    fit = cp.glm_binomial("low ~ log(lwt) + factor(race) + on + age", data)
    assert fit.setx(age=20).iloc[0].tolist() == [pytest.approx(data["lwt"].mean()), 1, False, 20]
    for values, message in [
        ({"lwtt": 1}, "Did you mean 'lwt'"),
        ({"race": 7}, "7"),
        ({"age": [1, None]}, "none missing"),
    ]:
        with pytest.raises(cp.ClassipyError, match=message):
            fit.setx(**values)
    with pytest.raises(cp.ClassipyError, match="no missing value"):
        fit.sim(data.assign(age=np.nan))
    assert cp.multinom("Species ~ Sepal.Width", iris).setx(Sepal_Width=3).iloc[0, 0] == 3


def test_first_differences_share_their_draws():
    fit = cp.multinom("partic ~ hincome + children", load_data("womenlf"))
    x, x1 = fit.setx(children="absent"), fit.setx()
    draws = fit.sim(x, x1, n=4000, seed=3)
    assert_close(draws.fd, draws.ev1 - draws.ev)
    assert_close(draws.ev.mean(), fit.predict(x, "probs"), 0, 0.02)
    assert_close(draws.pv1.value_counts(normalize=True).sort_index(), draws.ev1.mean(), 0, 0.03)
    assert_close(fit.sim(x, x, seed=3).fd, np.zeros((1000, 3)))
    assert draws.to_frame().equals(fit.sim(x, x1, n=4000, seed=3).to_frame())
    assert "<table" in draws._repr_html_()


def test_simulated_spread_survives_bad_scaling(mroz):
    fit = cp.glm_binomial("inlf ~ educ + age", mroz.assign(age=mroz["age"] * 1e-9 + 1))
    spread = special.logit(fit.sim(fit.setx(), n=5000, seed=1).ev).std()
    assert_close(spread, fit.predict(fit.setx(), se_fit=True)["se_fit"], 0.04)
