"""glm's families: R's numbers, optima on an edge, rows of zeros, and refusals."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import classipy as cp
from tests.support import assert_close, load_data, load_reference

CASES = load_reference("glm")
LINKS = {
    "quasipoisson": ["log", "identity", "sqrt"],
    "gaussian": ["identity", "log", "inverse"],
    "Gamma": ["inverse", "identity", "log"],
}
every_link = pytest.mark.parametrize(
    ("family", "link"), [(family, link) for family, links in LINKS.items() for link in links]
)
RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.uniform(0, 2, 45), "w": RNG.integers(1, 4, 45), "g": [*"abc"] * 15})
DATA["y"] = RNG.poisson(6 + 5 * DATA["x"]) + 1.0
TIGHT = {"epsilon": 1e-15, "maxit": 100}


def name(case):
    return "-".join([case["family"], case["link"], case["data"]])


def fitted(case):
    data = load_data(case["data"]).rename(lambda row: row + 1)
    data = data.assign(ptl1=data["ptl"] + 1) if "ptl" in data else data
    return cp.glm(case["formula"], data, case["family"], link=case["link"], weights=case["weights"])


@pytest.mark.parametrize("case", CASES, ids=name)
def test_numbers_are_rs(case):
    fit = fitted(case)
    assert_close(fit.summary().coefficients.dropna().iloc[:, :3], np.array(case["tests"])[:, :3])
    assert_close(fit.tidy()["p_value"].dropna(), np.array(case["tests"])[:, 3], 1e-6, 1e-300)
    criteria = [fit.null_deviance, fit.deviance, fit.dispersion, fit.aic, fit.bic]
    assert_close(criteria, case["criteria"])
    assert (fit.iterations, fit.converged) == (case["iterations"], True)
    columns = [fit.residuals(kind) for kind in ("deviance", "pearson", "working", "response")]
    columns += [fit.hatvalues, fit.rstandard(), fit.cooks_distance]
    columns.append(fit.predict(type="response", se_fit=True)["se_fit"])
    assert_close(np.column_stack(columns)[case["rows"]], case["by_row"])


def lines(text):
    kept = (line.rstrip() for line in str(text).splitlines() if "due to missingness" not in line)
    return "\n".join(kept).strip("\n")


@pytest.mark.parametrize("case", [case for case in CASES if "printed" in case], ids=name)
def test_printouts_are_rs(case, capsys):
    fit = fitted(case)
    smaller, expected = fit.update(case["smaller"]), case["printed"]
    printed = {
        "fit": fit,
        "summary": fit.summary(),
        "anova": fit.anova(),
        "anova_chisq": fit.anova(test="Chisq"),
        "between": cp.anova(smaller, fit),
        "drop1": fit.drop1(),
        "drop1_chisq": fit.drop1(test="Chisq"),
        "add1": smaller.add1(fit),
        "add1_chisq": smaller.add1(fit, test="Chisq"),
    }
    if expected["step"]:
        fit.step(k=6, trace=True)
        printed["step"] = capsys.readouterr().out
    for key, value in printed.items():
        wanted = lines("\n".join(expected[key]))
        assert lines(value)[-len(wanted) :] == wanted, key


@every_link
def test_a_profile_end_is_where_the_scaled_deviance_has_risen_enough(family, link):
    fit = cp.glm("y ~ x + g", DATA, family, link=link, weights="w", **TIGHT)
    for end in fit.confint("x", method="profile").to_numpy()[0]:
        held = fit.update("y ~ g + offset(o)", data=DATA.assign(o=end * DATA["x"]))
        rise = (held.deviance - fit.deviance) / fit.dispersion
        assert_close(rise, special.ndtri(0.975) ** 2, 1e-6)


@every_link
def test_dask_pickles_row_order_and_subsets(family, link):
    fit = cp.glm("y ~ x + g", DATA[DATA["w"] > 1], family, link=link, weights="w")
    others = [
        fit.update(data=dd.from_pandas(DATA, 7), subset="w > 1"),
        fit.update(data=DATA[::-1], subset="w > 1"),
        pickle.loads(pickle.dumps(fit)),
    ]
    for other in others:
        assert_close(other.tidy().iloc[:, 1:], fit.tidy().iloc[:, 1:])
        assert_close(other.glance(), fit.glance())
        assert_close(other.predict(DATA), fit.predict(DATA))


@every_link
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_no_test(family, link, unit):
    fit = cp.glm("y ~ x + g", DATA, family, link=link, epsilon=1e-13)
    scaled = fit.update(data=DATA.assign(y=DATA["y"] * unit, x=DATA["x"] / unit))
    assert_close(scaled.predict() / unit, fit.predict(), 1e-6)
    assert_close(scaled.tidy()["statistic"][1:], fit.tidy()["statistic"][1:], 1e-5)


@every_link
def test_a_far_value_leaves_the_gradient_at_zero(family, link):
    data = DATA.assign(x=np.r_[1e7, DATA["x"][1:]])
    fit = cp.glm("y ~ x", data, family, link=link, **TIGHT)
    assert fit.converged
    assert fit.deviance <= fit.null_deviance
    slopes = fit.residuals("pearson") ** 2 / fit.residuals("working").replace(0, np.inf)
    score = cp.model_matrix("~ x", data).T @ slopes
    assert score @ fit.vcov.to_numpy() @ score < 1e-9 * fit.dispersion**2


@every_link
def test_loocv_is_true_refits(family, link):
    data = DATA[:15]
    fit = cp.glm("y ~ x", data, family, link=link, weights="w")
    means = [fit.update(data=data.drop(i)).predict(data.loc[[i]]).item() for i in data.index]
    assert_close(fit.loocv().prediction, means)


def test_the_binomial_family_is_glm_binomial():
    mroz = load_data("mroz")
    fit, plain = cp.glm("inlf ~ educ", mroz, "binomial"), cp.glm_binomial("inlf ~ educ", mroz)
    assert type(fit) is type(plain)
    assert str(fit).splitlines()[2:] == str(plain).splitlines()[2:]
    quasi = fit.update(family="quasibinomial")
    assert_close(quasi.std_errors, plain.std_errors * np.sqrt(quasi.dispersion))


def test_quasibinomial_takes_bare_proportions_from_dask():
    mroz = load_data("mroz")
    fit = cp.glm("mtr ~ educ", mroz, "quasibinomial")
    assert_close(fit.update(data=dd.from_pandas(mroz, 3)).std_errors, fit.std_errors)


@pytest.mark.parametrize("link", ["log", "inverse"])
def test_a_start_is_found_where_r_asks_for_one(link):
    data = DATA.assign(y=np.r_[0, -1, DATA["y"][2:]])
    fit = cp.glm("y ~ x", data, "gaussian", link=link, **TIGHT)
    mean = np.exp if link == "log" else np.reciprocal
    best = optimize.least_squares(lambda b: mean(b[0] + b[1] * data["x"]) - data["y"], [0.5, 0])
    assert_close(fit.deviance, 2 * best.cost)


@every_link
def test_the_null_model_with_a_wide_offset_is_the_best_intercept(family, link):
    fit = cp.glm("y ~ x + offset(x / 5)", DATA.assign(y=DATA["y"] ** 2), family, link=link)
    null = fit.update(". ~ . - x", **TIGHT)
    assert_close(fit.null_deviance, null.deviance)
    assert fit.deviance < null.deviance


def test_counts_whose_best_line_starts_at_zero():
    data = {"x": np.arange(8), "y": [0, 0, 0, 1, 2, 6, 9, 15]}
    with pytest.warns(cp.ConvergenceWarning, match="edge of what the identity link"):
        fit = cp.glm("y ~ x", data, "poisson", link="identity")
    assert_close(fit.coef, [0, 33 / 28], atol=1e-8)
    # The line through zero stays the best for any steeper slope.
    high = fit.confint("x", method="profile").to_numpy()[0, 1]
    assert_close(2 * (28 * high - 33 - 33 * np.log(28 * high / 33)), special.ndtri(0.975) ** 2)
    assert_close(fit.confint("(Intercept)", method="profile").to_numpy()[0, 0], 0, atol=1e-7)


@pytest.mark.parametrize("kind", ["deviance", "pearson", "working", "response"])
@pytest.mark.parametrize("link", ["identity", "sqrt"])
def test_a_zero_whose_mean_is_rounded_to_zero_has_no_residual(link, kind):
    fit = cp.glm("y ~ 1", {"y": [0, 2, 1]}, "poisson", link=link)
    found = fit._rule.family.residuals(fit._data.sample, np.array([0.0, 1, 1]), kind)
    assert_close(found, [0, fit.residuals(kind).iloc[1], 0], 1e-4)


@pytest.mark.parametrize("link", ["log", "identity"])
def test_risks_that_reach_one(link):
    x, y = np.arange(12.0), np.array([0, 1, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1])
    with pytest.warns(cp.ConvergenceWarning, match="edge"):
        fit = cp.glm_binomial("y ~ x", {"x": x, "y": y}, link=link)

    def deviance(slope):
        p = np.exp(slope * (x - 11)) if link == "log" else 1 + slope * (x - 11)
        return -2 * np.log(np.where(y, p, 1 - p)).sum()

    best = optimize.minimize_scalar(deviance, bounds=(1e-3, 0.2 if link == "log" else 0.09))
    assert_close(fit.deviance, best.fun)
    assert_close(fit.predict({"x": [50]}, "response"), 1)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("family", "left"), [("poisson", "y"), ("quasipoisson", "y"), ("binomial", "cbind(y, 30)")]
)
def test_a_level_of_zeros_is_named(family, left, lazy):
    data = DATA.assign(y=DATA["y"] * (DATA["g"] != "b"))
    with pytest.warns(cp.SeparationWarning, match="by 'g': it sets apart 15 of the 45 rows"):
        fit = cp.glm(
            f"{left} ~ x + g", dd.from_pandas(data, 3) if lazy else data, family, link="log"
        )
    assert fit.separation.infinite == ("gb",)
    if not lazy:
        low, high = fit.confint("gb", method="profile").to_numpy()[0]
        assert low == -np.inf < high < 0


def test_a_region_of_zeros_is_named_only_if_it_can_be_set_apart():
    with pytest.warns(cp.SeparationWarning, match="by 'x'"):
        cp.glm("y ~ x", {"x": [1, 2, 3, 4, 4], "y": [0, 0, 0, 3, 5]}, "poisson")
    assert not cp.glm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [0, 0, 0, 3, 5]}, "poisson").separation


def test_fractional_counts_have_no_aic():
    with pytest.warns(cp.ClassipyWarning, match="not all whole numbers"):
        assert cp.glm("x ~ y", DATA, "poisson").aic == np.inf


def test_an_f_test_with_a_fixed_dispersion_is_the_chi_squared_test():
    fit = cp.glm("y ~ x + g", DATA, "poisson")
    with pytest.warns(cp.ClassipyWarning, match="fixes it"):
        assert_close(fit.anova(test="F")["Pr(>F)"], fit.anova()["Pr(>Chi)"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.glm("y ~ x", DATA), "needs a family"),
        (lambda: cp.glm("y ~ x", DATA, "gamma"), "Did you mean 'Gamma'"),
        (lambda: cp.glm("y ~ x", DATA, "poisson", link="logit"), "poisson family, link must"),
        (lambda: cp.glm("I(y - 9) ~ x", DATA, "poisson"), "cannot be negative"),
        (lambda: cp.glm("I(0 * y) ~ x", DATA, "poisson"), "Every count is 0"),
        (lambda: cp.glm("I(w - 1) ~ x", DATA, "Gamma"), "needs a positive response"),
        (lambda: cp.glm("I(-y) ~ x", DATA, "gaussian", link="log"), "cannot give that mean"),
        (lambda: cp.glm("g ~ x", DATA, "gaussian"), "holds labels"),
        (lambda: cp.glm("y ~ I(x - 1) - 1", DATA, "Gamma"), "possible mean"),
        (lambda: cp.glm("y ~ x", DATA, "poisson", method="firth"), "for the binomial family"),
        (lambda: cp.glm("y ~ x", DATA, "quasipoisson").step(), "no finite AIC"),
        (lambda: cp.glm("y ~ x", DATA, "poisson").update(family="negbin"), "family must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()


@pytest.mark.parametrize("lazy", [False, True])
def test_the_higher_of_two_peaks_is_found(lazy):
    x = [-1.565, -0.276, 1.014, -0.876, 0.715, -0.014, -1.229, 0.569]
    z = [0.015, 0.007, 0.002, 0.006, 0.004, 0.035, 0.021, 0.03]
    data = pd.DataFrame({"x": x, "z": z})
    data["y"] = [0.09, 2.083, 4.184, 1.627, 0.232, 1.992, 0.651, 0.111]
    fit = cp.glm("y ~ x + z", dd.from_pandas(data, 2) if lazy else data, "gaussian", link="log")

    def squares(b):
        return ((data["y"] - np.exp(b[0] + b[1] * data["x"] + 100 * b[2] * data["z"])) ** 2).sum()

    near_r, other = (optimize.minimize(squares, b).fun for b in ([0, 0, 0], [4, -1, -8]))
    assert near_r > other + 1
    assert fit.deviance == pytest.approx(other, rel=1e-6)


@pytest.mark.parametrize(("family", "link"), [("Gamma", "inverse"), ("quasipoisson", "identity")])
def test_anova_starts_from_a_null_model_with_no_possible_mean(family, link):
    fit = cp.glm("y ~ 0 + g + x", DATA, family, link=link)
    deviances = [np.inf, fit.update("y ~ 0 + g").deviance, fit.deviance]
    assert fit.anova().to_frame()["Resid. Dev"].tolist() == pytest.approx(deviances)
    assert f"{fit.deviance:.2f}"[:-1] in repr(fit.anova())
