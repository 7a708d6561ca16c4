"""Chosen variables, values and groups in `marginal_effects`, and its path for many levels."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.numerics import interpolation
from tests.support import assert_close

MODELS = {
    "lm": lambda terms, data: cp.lm(f"amount ~ {terms}", data),
    "lpm": lambda terms, data: cp.lpm(f"event ~ {terms}", data),
    "logit": lambda terms, data: cp.glm_binomial(f"event ~ {terms}", data, weights="w"),
    "cloglog": lambda terms, data: cp.glm_binomial(f"event ~ {terms}", data, link="cloglog"),
    "poisson": lambda terms, data: cp.glm(f"count ~ {terms}", data, "poisson"),
    "Gamma": lambda terms, data: cp.glm(f"amount ~ {terms}", data, "Gamma"),
    "multinom": lambda terms, data: cp.multinom(f"grade ~ {terms}", data, weights="w"),
    "polr": lambda terms, data: cp.polr(f"grade ~ {terms}", data),
}
WEIGHTED = ("logit", "multinom")


def made_up(n=600, levels=3):
    rng = np.random.default_rng(0)
    g, x = np.arange(n) % levels, rng.normal(size=n)
    eta = 0.4 * x + rng.normal(0, 0.3, levels)[g]
    latent = eta + rng.logistic(size=n)
    columns = {"g": [f"g{k:03}" for k in g], "code": g, "x": x, "z": rng.uniform(1, 3, n)}
    columns |= {"h": rng.choice(["a", "b"], n), "w": rng.integers(1, 4, n), "event": latent > 0}
    columns |= {"grade": np.digitize(latent, [-0.7, 0.7]), "count": rng.poisson(np.exp(eta))}
    return pd.DataFrame(columns).assign(amount=rng.gamma(5, np.exp(eta / 3)))


def mean(fit, data, weighted, **values):
    means = fit.predict(data.assign(**values), "response")
    return np.average(means, axis=0, weights=data["w"] if weighted else None)


def of_term(table, term):
    return table.loc[term] if table.index.nlevels == 1 else table.xs(term, level="term")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "terms",
    [
        "g * x + h",
        "g * h + poly(x, 2):z",
        "I((g == 'g002') * x) + x",
        "C(g, contr.helmert) + pca(x, z, k = 1)",
        "interaction(g, h) + x",
        "as.numeric(g) + x",
    ],
)
def test_effects_are_differences_of_predictions(model, terms):
    data = made_up()
    fit = MODELS[model](terms, data)
    table, at = fit.marginal_effects(), partial(mean, fit, data, model in WEIGHTED)
    assert_close(of_term(table, "gg002")["Estimate"], at(g="g002") - at(g="g000"))
    slope = (at(x=data["x"] + 1e-4) - at(x=data["x"] - 1e-4)) / 2e-4
    assert_close(of_term(table, "x")["Estimate"], slope, 1e-6, 1e-10)


@pytest.mark.parametrize("model", ["lm", "logit", "multinom", "polr"])
@pytest.mark.parametrize("terms", ["poly(x, 2) * G * h", "h:G + G:x", "G + x:h + factor(code)"])
def test_interactions_agree_with_the_plain_path(model, terms):
    data = made_up(900, 3).assign(one=1.0).eval("code = w")
    quick = MODELS[model](terms.replace("G", "g"), data).marginal_effects("g")
    plain = MODELS[model](terms.replace("G", "ifelse(one > 0, g, 'none')"), data)
    assert_close(quick, plain.marginal_effects("g").loc[quick.index])


@pytest.mark.parametrize("levels", [3, 40])
def test_a_factor_that_stands_in_for_the_intercept(levels):
    data = made_up(2000, levels)
    bare = cp.glm_binomial("event ~ 0 + g", data, epsilon=1e-14)
    expected = bare.update("event ~ g").marginal_effects()  # some levels tie with the first
    assert_close(bare.marginal_effects(), expected, 1e-6, 1e-13)


def test_a_factor_and_a_number_in_the_offset_move_it():
    data = made_up()
    fit = cp.glm("count ~ g + z + offset(log(z) + (g == 'g001') / 2)", data, "poisson")
    at = partial(mean, fit, data, False)
    slope = (at(z=data["z"] + 1e-4) - at(z=data["z"] - 1e-4)) / 2e-4
    expected = [at(g="g001") - at(g="g000"), slope]
    assert_close(fit.marginal_effects().loc[["gg001", "z"], "Estimate"], expected)


@pytest.mark.parametrize("model", MODELS)
def test_many_levels_agree_with_the_plain_path(model):
    data = made_up(4000, 90).assign(one=1.0)
    quick = MODELS[model]("g + x + h", data).marginal_effects(["g", "x"])
    # A factor that is made from two columns has its design written out at each level.
    plain = MODELS[model]("factor(ifelse(one > 0, g, 'none')) + x + h", data)
    plain = plain.marginal_effects(["g", "x"]).loc[quick.index]
    assert_close(quick.iloc[:, :2], plain.iloc[:, :2], 1e-8, 1e-12)


@pytest.mark.parametrize("model", ["logit", "multinom", "polr"])
def test_a_wide_factor_in_an_interaction(model):
    data = made_up(3000, 40)
    fit = MODELS[model]("factor(code) * x + h", data)
    table, at = fit.marginal_effects(), partial(mean, fit, data, model in WEIGHTED)
    assert_close(of_term(table, "factor(code)7")["Estimate"], at(code=7) - at(code=0))
    slope = (at(x=data["x"] + 1e-4) - at(x=data["x"] - 1e-4)) / 2e-4
    assert_close(of_term(table, "x")["Estimate"], slope, 1e-6)


@pytest.mark.parametrize(
    "function", [np.exp, np.tanh, lambda t: 1 + abs(t), lambda t: 1 / (t - 0.123)]
)
def test_interpolation_keeps_its_digits_at_kinks_and_poles(function):
    points = np.random.default_rng(0).uniform(-30, 30, 2000).round(2)
    found = interpolation.at_many(lambda t: np.array([[function(t)]]), points)
    assert_close(found, function(points), 1e-9)


@pytest.mark.parametrize("model", [cp.multinom, cp.polr])
def test_errors_of_many_classes_are_those_of_simulated_differences(model):
    fit = model("grade ~ g + x", made_up(3000))
    table = fit.marginal_effects("g", at="mean").xs("gg001", level="term")
    draws = fit.sim(fit.setx(g="g000"), fit.setx(g="g001"), n=20_000, seed=1).fd
    assert_close(table["Std. Error"].iloc[[0, 2]], draws.std().iloc[[0, 2]], 0.02)


def test_the_layout_of_at_and_by():
    data = made_up()
    fit = cp.multinom("grade ~ g + x * z", data)
    table = fit.marginal_effects(["x", "g"], at={"z": [1, 2], "x": 0}, by="h")
    assert table.index.names == ["z", "h", "class", "term"]
    assert table.index[:4].tolist() == [
        (1, "a", 0, "x"),
        (1, "a", 0, "gg001"),
        (1, "a", 0, "gg002"),
        (1, "a", 1, "x"),
    ]
    assert "At x = 0" in str(table)
    part = data[data["h"] == "b"].assign(z=2, x=0)
    expected = mean(fit, part, False, g="g001") - mean(fit, part, False, g="g000")
    assert_close(of_term(table.sort_index().loc[2, "b"], "gg001")["Estimate"], expected)
    rows = fit.marginal_effects("x", at=fit.setx(z=[1, 2]))
    assert_close(rows.loc[2], fit.marginal_effects("x", at=fit.setx(z=2)))
    assert_close(fit.marginal_effects(at=fit.setx()), fit.marginal_effects(at="mean"))


def test_means_by_group_are_the_groups_own_and_gaps_have_no_group():
    data = made_up()
    data.loc[:50, "h"] = None
    fit = cp.glm_binomial("event ~ x + z", data)
    table = fit.marginal_effects(at="mean", by="h")
    assert table.index.unique("h").tolist() == ["a", "b"]
    own = data.loc[data["h"] == "b", ["x", "z"]].mean().to_dict()
    assert_close(table.loc["b"], fit.marginal_effects(at=own))


def test_counts_are_the_expanded_rows():
    data, options = made_up(), {"at": "mean", "by": "h"}
    counted = cp.polr("grade ~ x + g", data, weights="w").marginal_effects(**options)
    expanded = cp.polr("grade ~ x + g", data.loc[data.index.repeat(data["w"])])
    assert_close(counted.iloc[:, :2], expanded.marginal_effects(**options).iloc[:, :2], 1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_an_effect_that_rests_on_an_aliased_column_is_missing(model):
    data = made_up().eval("twice = 2 * x")
    expected = MODELS[model]("x + g", data).marginal_effects()
    table = MODELS[model]("x + twice + g", data).marginal_effects()
    assert of_term(table, "twice").isna().to_numpy().all()
    assert_close(table.dropna().iloc[:, :2], expected.iloc[:, :2], 1e-6)
    assert "other columns explain" in str(table)
    repeated = MODELS[model]("x + I(2 * x) + g", data).marginal_effects()
    assert_close(repeated.iloc[:, :2], expected.iloc[:, :2], 1e-6)
    holed = MODELS[model]("g * h", data.query("g != 'g001' or h == 'b'")).marginal_effects()
    assert set(holed.dropna().index.get_level_values(-1)) == {"gg002"}


def test_a_line_has_its_coefficients_as_effects_whatever_the_responses_level():
    data = made_up().eval("high = amount + 1e9")
    data.loc[0, "g"] = "lone"
    for fit in (cp.lm("high ~ x + g", data, se="HC3"), cp.lpm("event ~ x + g", data, se="HC3")):
        assert_close(fit.marginal_effects(), fit.summary().coefficients[1:], 1e-5)


def test_dates_can_be_chosen():
    data = made_up().assign(day=lambda d: pd.Timestamp("2020") + pd.to_timedelta(d["z"] * 99, "D"))
    fit = cp.glm_binomial("event ~ x * day", data)
    ours = fit.marginal_effects("x", at={"day": pd.Timestamp("2020") + pd.Timedelta(days=198)})
    assert_close(ours, cp.glm_binomial("event ~ x * z", data).marginal_effects("x", {"z": 2}), 1e-6)
    assert np.isfinite(fit.marginal_effects(at="mean")).all(axis=None)


def test_groups_keep_their_labels():
    data = made_up().assign(day=lambda d: pd.Timestamp("2020") + pd.to_timedelta(d["w"], "D"))
    fit = cp.multinom("grade ~ x", data.rename(columns={"h": "class"}))
    index = fit.marginal_effects(by=["day", "class"]).index
    assert index.names == ["day", "class", "y_level", "term"]
    assert index[0] == (pd.Timestamp("2020-01-02"), "a", 0, "x")


def test_tidy_effects_survive_copies():
    fit = cp.lm("amount ~ x + z", made_up(20))
    table = fit.marginal_effects(by="h")
    for each in (table, copy.deepcopy(table), pickle.loads(pickle.dumps(table))):
        tidy = each.tidy(conf_level=0.9)
        assert list(tidy)[:3] == ["h", "term", "estimate"]
        assert_close(tidy[["conf_low", "conf_high"]][:2], fit.confint(level=0.9)[1:])
        assert str(each) == str(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "zz"}, "Did you mean 'z'"),
        ({"variables": []}, "a column's name"),
        ({"at": "median"}, 'at takes "mean"'),
        ({"at": {"count": 1}}, "no predictor 'count'"),
        ({"at": {"g": "g9"}}, "not fitted on"),
        ({"at": {"code": 9}}, "not fitted on"),
        ({"at": {"z": 0}}, "infinite"),
        ({"at": {"z": "high"}}, "held numbers"),
        ({"at": {"z": []}}, "one value or a list"),
        ({"by": "nothing"}, "no column 'nothing'"),
        ({"by": "z", "at": {"g": ["g000", "g001"] * 5}}, "6,000 sets"),
        ({"by": "g", "at": {"g": "g000"}}, "both at and by"),
    ],
)
def test_refusals(options, message):
    fit = cp.glm_binomial("event ~ log(z) + g + factor(code)", made_up().eval("code = w"))
    with pytest.raises(cp.ClassipyError, match=message):
        fit.marginal_effects(**options)
