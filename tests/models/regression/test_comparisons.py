"""Hypotheses, marginal means and doses on what R cannot read, and on what must be refused."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from classipy.numerics.multiplicity import range_tail
from tests.support import assert_close


def made_up(n=240):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(1, 9, n)})
    data["g"] = rng.choice(["a", " b", "c-a", "c"], n)
    data["h"], data["my var"] = rng.choice(["u", "v"], n), rng.normal(size=n)
    data["y"] = data["x"] + rng.normal(size=n)
    data["k"], data["event"] = np.digitize(data["y"], [-0.5, 0.5]), data["y"] > 0
    return data


DATA = made_up()
ODD = cp.lm("y ~ g + x * h + I(x^2) + `my var` + poly(z, 2) + cut(z, c(0, 5, 10))", DATA)


@pytest.mark.parametrize(
    ("equation", "factors", "constant"),
    [
        ("gc-a = gc - ga", {"gc-a": 1, "gc": -1, "ga": 1}, 0),
        ("`gc`-`ga`", {"gc": 1, "ga": -1}, 0),
        ("(x + x:hv) / 2 == 1e-1", {"x": 0.5, "x:hv": 0.5}, -0.1),
        ("2x - 3 (Intercept) = -I(x ^ 2)*4", {"x": 2, "(Intercept)": -3, "I(x^2)": 4}, 0),
        ("my var + `my var` = `x:hv`", {"`my var`": 2, "x:hv": -1}, 0),
        ("poly(z,2)1 + 1 = 2 * (poly(z, 2)2 - 1)", {"poly(z, 2)1": 1, "poly(z, 2)2": -2}, 3),
        ("cut(z, c(0, 5, 10))(5,10] = 0", {"cut(z, c(0, 5, 10))(5,10]": 1}, 0),
    ],
)
def test_names_are_read_as_they_print(equation, factors, constant):
    row = pd.Series(factors).reindex(ODD.coef.index, fill_value=0).to_numpy()
    test = ODD.linear_hypothesis(equation)
    assert_close(test.estimate, row @ ODD.coef + constant)
    assert_close(test.std_error**2, row @ ODD.vcov.to_numpy() @ row)


def test_classes_and_cuts_can_be_named_by_numbers():
    multinomial, ordinal = cp.multinom("k ~ x", DATA), cp.polr("k ~ x", DATA)
    slopes, cuts = multinomial.coef["x"], ordinal.zeta
    assert_close(multinomial.linear_hypothesis("2:x = 2 1:x").estimate, slopes[2] - 2 * slopes[1])
    assert_close(ordinal.linear_hypothesis("0|1 + `1|2` = 0").estimate, cuts.sum())


def test_one_coefficient_has_the_fits_own_test_and_interval():
    fit = cp.lpm("event ~ x + g", DATA)
    test, own = fit.linear_hypothesis("x"), fit.tidy(conf_int=True).iloc[1]
    assert_close([test.statistic, test.p_value], [own["statistic"] ** 2, own["p_value"]])
    assert_close(test.confint(), own[["conf_low", "conf_high"]])


def test_a_chain_and_a_list_are_several_equations():
    chain, listed = ODD.linear_hypothesis("ga = gc = 0"), ODD.linear_hypothesis(["ga", "gc"])
    assert_close([chain.statistic, chain.df], [listed.statistic, 2])


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        (["x = 0", "2 * x = 0"], "'2 \\* x = 0' is redundant"),
        (["x = hv", "hv = 1", "x = 2"], "'x = 2' contradicts"),
        (["x - x = 0"], "No coefficient"),
        (["x * hv = 0"], "not linear"),
        (["1 / x = 0"], "not linear"),
        (["x / 0"], "divides by zero"),
        (["Intercept = 0"], "Did you mean '\\(Intercept\\)'"),
        (["x = "], "missing"),
        (["(x = 1"], "closing"),
        (["(" * 500 + "x"], "nested"),
        (["__import__('os')"], "no coefficient"),
        ([], "in quotes"),
        ([[0, 1]], "in quotes"),
    ],
)
def test_a_bad_hypothesis_is_refused(equations, message):
    with pytest.raises(cp.ClassipyError, match=message):
        ODD.linear_hypothesis(*equations)


def test_what_rests_on_an_aliased_column_is_not_estimated():
    fit = cp.glm_binomial("event ~ x + w + h", DATA.assign(w=1e-9 * DATA["x"]))
    with pytest.raises(cp.ClassipyError, match="'w' is aliased"):
        fit.linear_hypothesis("x = w")
    with pytest.raises(cp.ClassipyError, match="aliased"):
        fit.dose_p(cf=["(Intercept)", "w"])
    means, plain = fit.emmeans("h", {"x": 1}), fit.update(". ~ . - w").emmeans("h")
    assert means.to_frame()["emmean"].isna().all()
    assert_close(means.pairs().to_frame()["SE"], plain.pairs().to_frame()["SE"])
    assert_close(fit.emmeans("h").to_frame()["emmean"], plain.to_frame()["emmean"])


def test_few_clusters_test_few_equations():
    fit = cp.glm_binomial("event ~ x + z + h", DATA, cluster=DATA.index % 3)
    assert fit.linear_hypothesis("x", "z").df == 2
    with pytest.raises(cp.ClassipyError, match="3 equations is singular"):
        fit.linear_hypothesis("x", "z", "hv")
    survey = fit.update(". ~ . + g", weights="z").emmeans("g").pairs()
    assert survey.tidy()[["conf_low", "p_value"]].isna().all(axis=None)


def test_a_clustered_dose_has_the_clustered_error():
    fit = cp.glm_binomial("event ~ x", DATA, cluster=DATA.index // 8)
    dose, error = fit.dose_p().iloc[0]
    test = fit.linear_hypothesis(f"(Intercept) + {dose} x")
    assert_close(error, test.std_error / fit.coef["x"])


def test_a_separated_baseline_has_no_sandwich_error():
    with pytest.warns(cp.SeparationWarning):
        fit = cp.polr("k ~ g", DATA.assign(k=DATA["k"].mask(DATA["g"] == " b", 0)), se="robust")
    assert np.isnan(fit.emmeans("g").to_frame()["SE"][0])


def test_a_sandwich_gives_no_error_for_a_level_with_one_row():
    fit = cp.lm("y ~ g", DATA.assign(g=["lone", *DATA["g"][1:]]), se="HC3")
    assert fit.emmeans("g").to_frame()["SE"].isna().tolist() == [False] * 4 + [True]
    assert fit.emmeans("g").pairs().to_frame()["p.value"].notna().sum() == 6
    with pytest.raises(cp.ClassipyError, match="'glone' has no standard error"):
        fit.linear_hypothesis("glone")


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e8)])
def test_units_change_nothing(scale, shift):
    fits = [cp.lm("y ~ x * h", DATA.assign(x=x)) for x in (DATA["x"], DATA["x"] * scale + shift)]
    assert_close(*(fit.linear_hypothesis("x", "x:hv").statistic for fit in fits), 1e-6)
    assert_close(*(fit.emmeans("h").pairs().to_frame()["p.value"] for fit in fits), 1e-6)


def test_many_factors_are_averaged_without_their_grid():
    rng = np.random.default_rng(0)
    factors = {f"f{j}": rng.choice(list("abc"), len(DATA)) for j in range(40)}
    data = pd.DataFrame(factors).assign(k=DATA["k"])
    fit = cp.lm("k ~ .", data)
    first = fit.coef.iloc[0] + fit.coef.iloc[3:].sum() / 3
    assert_close(fit.emmeans("f0").to_frame()["emmean"], first + np.r_[0, fit.coef.iloc[1:3]])
    for call in (lambda: fit.emmeans(list(factors)), lambda: cp.polr("k ~ .", data).emmeans("k")):
        with pytest.raises(cp.ClassipyError, match="combinations"):
            call()


@pytest.mark.parametrize(
    ("formula", "specs", "same"),
    [
        ("y ~ C(g, sum) * C(h, helmert) + x", "~ g | h", "y ~ g * h + x"),
        ("y ~ interaction(g, h) + scale(x)", ["g", "h"], "y ~ g * h + x"),
        ("y ~ h * cut(z, c(0, 3, 10))", "h", "y ~ h * band"),
        ("y ~ h + pca(x, z, k = 2)", "h", "y ~ h + x + z"),
    ],
)
def test_the_coding_changes_no_mean(formula, specs, same):
    data = DATA.assign(band=DATA["z"] > 3)
    tables = [cp.lm(each, data).emmeans(specs).tidy() for each in (formula, same)]
    pd.testing.assert_frame_equal(*tables)


def test_a_nested_factor_has_only_the_levels_of_its_nest():
    data = DATA.assign(h=np.where(DATA["g"].str.startswith("c"), "v", "u"))
    means, cells = cp.lm("y ~ h + g", data).emmeans("~ g | h"), data.groupby(["h", "g"])["y"].mean()
    assert_close(
        means.to_frame()["emmean"], cells[list(zip("uuvv", means.to_frame()["g"], strict=True))]
    )
    assert means.pairs().to_frame()["h"].tolist() == ["u", "v"]
    assert "nonEst" not in f"{means}{means.pairs()}"
    assert len(means.pairs().plot().get_yticks()) == 2
    plt.close("all")


def test_a_missing_level_has_its_own_mean():
    data = DATA.assign(h=DATA["h"].mask(DATA.index < 30))
    table = cp.lm("y ~ addNA(h)", data).emmeans("h").to_frame()
    assert table["h"].tolist() == ["u", "v", "NA"]
    assert_close(table["emmean"], data.groupby("h", dropna=False)["y"].mean())


def test_means_at_dates():
    data = DATA.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA.index, "D"))
    fit, days = cp.lm("y ~ day", data), pd.to_datetime(["2020-02-01", "2020-03-01"])
    assert_close(fit.emmeans("day", {"day": days}).tidy()["estimate"], fit.predict({"day": days}))


def test_the_classes_are_never_averaged_over():
    fit = cp.multinom("k ~ h + x", DATA)
    pd.testing.assert_frame_equal(fit.emmeans("h").to_frame(), fit.emmeans("~ h | k").to_frame())
    assert "asymp.LCL" in fit.emmeans("h", df=np.inf).to_frame()


def test_a_classifiers_tables_name_the_event():
    fit = cp.glm_binomial("event ~ x + h", DATA, ref=True)
    means = fit.emmeans("h", type="response")
    for result in (means, means.pairs(), fit.linear_hypothesis("x"), fit.dose_p()):
        for text in (str(result), result.to_markdown(), result.to_latex(), result._repr_html_()):
            assert "Event: event = FALSE" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"specs": "G"}, "Did you mean 'g'"),
        ({"specs": "pairwise ~ g"}, "pairs"),
        ({"specs": 3}, "specs must be"),
        ({"at": {"h": "w"}}, "not fitted on: 'w'"),
        ({"at": {"x": "high"}}, "held numbers"),
        ({"at": {"x": []}}, "one value or a list"),
        ({"at": {"x": np.inf}}, "finite"),
        ({"at": "mean"}, "dict"),
        ({"type": "odds"}, "type"),
        ({"mode": "prob"}, "multinom and polr"),
        ({"level": 95}, "level"),
    ],
)
def test_bad_means_are_refused(arguments, message):
    with pytest.raises(cp.ClassipyError, match=message):
        ODD.emmeans(**{"specs": "g"} | arguments)


def test_doses_need_a_line():
    fit = cp.glm_binomial("event ~ 0 + h + x", DATA)
    with pytest.raises(cp.ClassipyError, match="cf="):
        fit.dose_p()
    with pytest.raises(cp.ClassipyError, match="p must be"):
        fit.dose_p(50)
    dose = fit.dose_p(0.3, ["hv", "x"])["Dose"].item()
    assert_close(fit.predict({"h": "v", "x": dose}, type="response"), 0.3)


def test_a_dask_fit_tests_hypotheses_and_refuses_means():
    dd = pytest.importorskip("dask.dataframe")
    fits = [cp.glm_binomial("event ~ x + h", data) for data in (DATA, dd.from_pandas(DATA, 3))]
    assert_close(*(fit.linear_hypothesis("x = hv").statistic for fit in fits))
    assert_close(*(fit.dose_p() for fit in fits))
    with pytest.raises(cp.ClassipyError, match="emmeans"):
        fits[1].emmeans("h")


def test_the_figure_draws_the_table():
    means = cp.glm_binomial("event ~ g + h", DATA).emmeans("~ g | h", type="response")
    for result in (means, means.pairs()):
        table, ax = result.tidy(), result.plot()
        lines, points = ax.collections[::2], ax.collections[1::2]
        assert_close(np.concatenate([p.get_offsets()[:, 0] for p in points]), table["estimate"])
        ends = [segment[:, 0] for each in lines for segment in each.get_segments()]
        assert_close(ends, table[["conf_low", "conf_high"]])
    plt.close("all")


@pytest.mark.parametrize("count", [3, 200])
@pytest.mark.parametrize("df", [1, 4, 60, 5000, np.inf])
def test_the_studentised_range_is_scipys(count, df):
    q = np.array([0.01, 2.5, 5.1, 7.7])
    assert_close(range_tail(q, count, df), stats.studentized_range.sf(q, count, df), 1e-6, 1e-10)


@pytest.mark.parametrize("df", [1, 7, 300, 1e7])
def test_the_range_of_two_means_is_students_far_into_the_tail(df):
    t = np.array([0, 1, 6, 20])
    assert_close(range_tail(t * np.sqrt(2), 2, df), 2 * stats.t.sf(t, df))
