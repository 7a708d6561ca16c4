"""Robust, clustered and survey errors against sandwich and survey, and all that uses them."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import special

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("robust")
MROZ = load_data("mroz").assign(
    w=lambda d: 0.5 + np.arange(len(d)) % 7 / 3,
    n=lambda d: 1 + np.arange(len(d)) % 3,
    brood=lambda d: d.kidsge6.clip(upper=2),
)
CLASSIFIERS = {
    "logit": (cp.glm_binomial, "inlf", {}),
    "probit": (cp.glm_binomial, "inlf", {"link": "probit"}),
    "firth": (cp.glm_binomial, "inlf", {"method": "firth"}),
    "quasi": (cp.glm, "inlf", {"family": "quasibinomial"}),
    "multinom": (cp.multinom, "brood", {}),
    "polr": (cp.polr, "brood", {}),
}
MODELS = CLASSIFIERS | {
    "lpm": (cp.lpm, "inlf", {}),
    "poisson": (cp.glm, "kidsge6", {"family": "poisson"}),
    "lm": (cp.lm, "hours", {}),
}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda c: f"{c['fitter']} {c['formula']}")


def fit_of(name, right="educ + exper", data=MROZ, **options):
    fitter, response, own = MODELS[name]
    return fitter(f"{response} ~ {right}", data, **own, **options)


def errors(fit):
    return fit.tidy()["std_error"].dropna()


def fitted(case, data=None, **options):
    data = load_data(case["data"]) if data is None else data
    return getattr(cp, case["fitter"])(case["formula"], data, **dict(case["options"]) | options)


def tolerance(case):
    """R's ordinal and multinomial fits stop early, or take their Hessians by differences."""
    return 1e-4 if case["fitter"] in ("polr", "multinom") else 1e-7


@each(R)
def test_robust_and_clustered_errors_match_sandwich(case):
    fit, close = fitted(case), tolerance(case)
    for kind, expected in case["robust"].items():
        assert_close(errors(fit.update(se=kind)), expected, close)
    clustered = fit.update(cluster=case["cluster"])
    vcov, sizes = clustered.vcov.dropna(how="all").dropna(axis=1), errors(clustered).to_numpy()
    assert_close(
        vcov / np.outer(sizes, sizes), case["clustered"] / np.outer(sizes, sizes), 0, close
    )
    assert_close(errors(clustered.update(se="HC1")), case["clustered_hc1"], close)
    ways = [case["cluster"], case["second"]]
    if case["is_positive"]:
        assert_close(errors(fit.update(cluster=ways)), case["two_way"], close)
    else:
        with pytest.warns(cp.ClassipyWarning, match="negative variance"):
            assert (errors(fit.update(cluster=ways)) >= case["two_way"]).all()


@each([case for case in R if case["fitter"] != "multinom"])
@pytest.mark.parametrize("clustered", [False, True])
def test_sampling_weights_match_survey(case, clustered):
    expected, data = case["survey"][clustered], load_data(case["data"])
    options = {"weights": 1e4 * (0.5 + np.arange(1, len(data) + 1) % 7 / 3)}
    options |= {"weight_type": "sampling", "cluster": case["cluster"] if clustered else None}
    if dict(case["options"]).get("link") == "cloglog":
        options |= {"epsilon": 1e-15, "maxit": 100}
    fit = fitted(case, data, **options)
    assert fit.df_residual == expected["df"]
    if case["fitter"] == "polr":
        assert_close(errors(fit), expected["errors"], tolerance(case))
        return
    assert_close(fit.summary().coefficients.dropna(), expected["coefficients"], 1e-6)
    if "term" in expected:
        assert_close(fit.confint(), expected["confint"], 1e-6)
        assert_close(fit.drop1().loc[case["dropped"]], expected["term"], 1e-6)


@pytest.mark.parametrize("cluster", [None, "age"])
def test_a_domain_keeps_the_size_of_its_survey(cluster):
    fit = fit_of("logit", weights="w", cluster=cluster, subset="age > 55")
    domain = MROZ[MROZ.age > 55]
    alone = fit_of("logit", data=domain, weights="w", cluster=cluster)
    drawn, used = (len(d) if cluster is None else d.age.nunique() for d in (MROZ, domain))
    assert_close(fit.vcov, alone.vcov * drawn / (drawn - 1) * (used - 1) / used)
    assert_close(
        fit_of("logit", weights=MROZ.w * (MROZ.age > 55), cluster=cluster).vcov, alone.vcov
    )
    copy = pickle.loads(pickle.dumps(fit))
    assert_close(copy.update(". ~ educ").vcov, fit.update(". ~ educ").vcov)
    with pytest.raises(cp.ClassipyError, match="Changing cluster needs the rows left out"):
        copy.update(cluster="exper")
    if cluster is None:
        lazy = fit_of("logit", data=dd.from_pandas(MROZ, 3), weights="w", subset="age > 55")
        assert_close(lazy.vcov, fit.vcov)


@pytest.mark.parametrize("family", ["poisson", "gaussian", "Gamma"])
def test_the_scale_of_sampling_weights_changes_no_measure_of_a_numeric_fit(family):
    one, other = (
        cp.glm("educ ~ age", MROZ, family, weights=MROZ.w * scale, weight_type="sampling")
        for scale in (1, 1000)
    )
    assert_close(one.pseudo_r2, other.pseudo_r2, 1e-6)
    result = one.holdout(seed=1)
    assert_close(result.metrics, other.holdout(seed=1).metrics, 1e-6)
    gaps = (MROZ.educ - result.prediction).dropna()
    assert_close(result.mae, np.average(gaps.abs(), weights=MROZ.w[gaps.index]))


@pytest.mark.parametrize("name", ["logit", "lm", "multinom", "polr"])
@pytest.mark.parametrize("options", [{"se": "robust"}, {"cluster": "exper"}])
def test_a_wide_factor_has_the_errors_of_its_indicators(name, options):
    data = pd.concat([MROZ] * 3, ignore_index=True)
    data["g"] = pd.Categorical(np.random.default_rng(1).integers(0, 35, len(data)))
    indicators = pd.get_dummies(data.g, prefix="g", drop_first=True, dtype=float)
    written = fit_of(name, " + ".join(["educ", *indicators]), data.join(indicators), **options)
    assert_close(fit_of(name, "educ + g", data, **options).vcov.values, written.vcov.values, 1e-6)


@pytest.mark.parametrize("options", [{}, {"se": "robust"}])
def test_lpm_tests_its_terms_as_lm_does(options):
    line, plain = (f("inlf ~ educ + city + age", MROZ, **options) for f in (cp.lpm, cp.lm))
    assert str(line.anova()) == str(plain.anova())
    assert str(line.drop1()) == str(plain.drop1())
    assert str(line.add1("~ . + exper")) == str(plain.add1("~ . + exper"))
    assert str(cp.anova(line.step(), line)) == str(cp.anova(plain.step(), plain))
    assert line.step().cv(3, seed=1).accuracy > 0.5


@pytest.mark.parametrize("name", ["logit", "multinom", "polr"])
def test_a_prediction_from_an_infinite_coefficient_has_no_sandwich_error(name):
    data = MROZ.assign(rare=1 * ((MROZ.inlf == 0) & (MROZ.brood == 0) & (MROZ.age > 55)))
    with pytest.warns(cp.SeparationWarning):
        fit = fit_of(name, "educ + rare", data, se="robust")
    found = fit.predict({"educ": [12, 12], "rare": [0, 1]}, se_fit=True, interval="confidence")
    assert found.iloc[0].notna().all()
    assert found[["se_fit", "lwr", "upr"]].iloc[1].isna().all()
    with pytest.raises(cp.ClassipyError, match="no standard error"):
        fit.sim(fit.setx(rare=0), fit.setx(rare=1))


def test_the_prediction_for_a_level_with_one_row_has_no_robust_error():
    fit = cp.lm("hours ~ one", MROZ.assign(one=1 * (MROZ.index == 0)), se="robust")
    assert fit.predict({"one": [0, 1]}, se_fit=True)["se_fit"].isna().tolist() == [False, True]


def test_columns_that_only_share_a_name_are_not_nested():
    other = fit_of("logit", "educ", MROZ.assign(educ=MROZ.age), se="robust")
    with pytest.raises(cp.ClassipyError, match="not nested"):
        cp.anova(other, fit_of("logit", se="robust"))


def test_update_moves_between_binomial_and_numeric_families():
    logit = cp.glm("inlf ~ educ", MROZ, "binomial", link="probit", cluster="age")
    risks = logit.update(family="poisson")
    assert str(risks.summary()) == str(
        cp.glm("inlf ~ educ", MROZ, "poisson", cluster="age").summary()
    )
    assert str(risks.update(family="binomial", link="probit").summary()) == str(logit.summary())


def test_rounded_and_bootstrapped_tables_name_the_event():
    fit = fit_of("logit")
    replicates = fit.bootstrap(50, seed=1)
    for table in (fit.odds_ratios().round(2), replicates, replicates.confint(level=0.5)):
        assert "Event: inlf = 1" in str(table)
        assert "Event: inlf = 1" in table.to_markdown()
    tests = fit.summary().coefficients
    assert str(round(tests, 3)) == str(tests.round(3))


@pytest.mark.parametrize("name", [*CLASSIFIERS, "lpm"])
@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1e7])
def test_the_scale_of_sampling_weights_changes_no_test(name, scale):
    fit, scaled = (fit_of(name, weights=MROZ.w * each) for each in (1, scale))
    assert_close(scaled.summary().coefficients, fit.summary().coefficients, 1e-8)
    assert str(scaled.summary()) == str(fit.summary())
    assert "robust (for sampling weights)" in str(fit)
    assert np.isnan([fit.loglik, fit.aic, fit.bic]).all()
    if hasattr(fit, "rstudent"):
        assert_close(scaled.rstudent(), fit.rstudent(), 1e-6)
        assert_close(scaled.cooks_distance, fit.cooks_distance, 1e-6)


@pytest.mark.parametrize("name", ["logit", "lm", "multinom"])
def test_the_clusters_own_means_have_no_error(name):
    """Their residuals cancel within each cluster, so R gives errors of 1e-14 and three stars."""
    fit = fit_of(name, "factor(educ %/% 12)", cluster=MROZ.educ // 12)
    assert errors(fit).empty
    assert "rest on a single cluster" in str(fit.summary())


@pytest.mark.parametrize("options", [{}, {"se": "robust"}, {"cluster": "age"}])
@pytest.mark.parametrize("unit", ["1e-120", "1e120"])
def test_the_units_change_no_test(options, unit):
    fit = cp.lm(f"I(hours * {unit}) ~ I(educ * {unit}) + exper", MROZ, **options)
    assert_close(fit.tidy()["statistic"], fit_of("lm", **options).tidy()["statistic"])


def test_collinearity_does_not_depend_on_the_errors():
    assert_close(fit_of("logit", cluster="city").vif(), fit_of("logit").vif())


def test_multinom_with_two_classes_has_the_logits_survey_errors():
    options = {"weights": "w", "cluster": "age"}
    logit = cp.glm_binomial("inlf ~ educ", MROZ, epsilon=1e-14, **options)
    tests = cp.multinom("inlf ~ educ", MROZ, **options).summary().coefficients
    assert_close(tests.to_numpy(), logit.summary().coefficients, 1e-6)


def test_classical_errors_take_sampling_weights_as_r_does():
    counted = fit_of("logit", weights=MROZ.n * 2)
    halves = fit_of("logit", weights=MROZ.n / 2, se="classical")
    assert_close(halves.std_errors, 2 * counted.std_errors, 1e-4)
    assert_close(halves.loglik, counted.loglik / 4)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize(
    "options", [{"se": "robust"}, {"se": "HC1"}, {"cluster": "age", "se": "HC1"}]
)
def test_counts_give_the_errors_of_the_expanded_rows(name, options):
    options = options | ({} if name in ("multinom", "polr") else {"epsilon": 1e-14})
    counted = fit_of(name, weights="n", **options)
    expanded = fit_of(name, data=MROZ.loc[MROZ.index.repeat(MROZ.n)], **options)
    assert_close(counted.confint(), expanded.confint(), 1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_clusters_follow_the_rows(name):
    data = MROZ.assign(town=("t" + MROZ.age.astype(str)).mask(MROZ.index % 50 == 0))
    data.loc[3::40, "educ"] = np.nan
    used = data[data.exper > 2].dropna(subset=["town", "educ"])
    expected, smaller = (
        fit_of(name, right, used, cluster="town") for right in ("educ + exper", "educ")
    )
    for cluster in ("town", data.town.sample(frac=1, random_state=1), data.town.tolist()):
        fit = fit_of(name, data=data, subset="exper > 2", cluster=cluster)
        for each in (fit, fit.update(), pickle.loads(pickle.dumps(fit))):
            assert_close(errors(each), errors(expected))
            assert_close(errors(each.update(". ~ educ")), errors(smaller))
    assert "clustered by town (31 clusters" in str(expected)
    assert "clustered by town" in expected.confint().to_markdown()


def test_two_named_ways_outlive_a_pickle_and_other_data():
    fit = fit_of("lm", cluster=["age", "exper"], subset="educ > 8")
    loaded = pickle.loads(pickle.dumps(fit))
    by_value = fit.update(cluster=MROZ[["age", "exper"]])
    for other in (
        loaded.update(),
        loaded.update(data=MROZ),
        pickle.loads(pickle.dumps(by_value)).update(),
    ):
        assert_close(other.vcov, fit.vcov)
    assert_close(loaded.update(cluster="age").vcov, fit.update(cluster="age").vcov)


def test_step_keeps_the_clusters():
    chosen = fit_of("logit", "educ + exper + city", cluster="age").step()
    assert_close(chosen.vcov, fit_of("logit", cluster="age").vcov)


@pytest.mark.parametrize("name", MODELS)
def test_every_test_of_terms_is_walds(name):
    small = fit_of(name, "educ", cluster="age")
    large = small.update(". ~ . + poly(exper, 2)")
    tested = large.tidy()["term"].str.startswith("poly").to_numpy()
    values = large.tidy()["estimate"][tested]
    chisq = values @ np.linalg.solve(large.vcov.to_numpy()[tested][:, tested], values)
    expected = [len(values), chisq, special.chdtrc(len(values), chisq)]
    # These span the same columns, though they share no name with the smaller model's.
    recoded = large.update(". ~ I(educ + exper) + I(educ - exper) + I(exper^2)")
    aliased = large.update(". ~ poly(exper, 2) + educ + I(2 * educ)")
    for table in (
        large.drop1(test="Chisq"),
        large.anova(test="Chisq"),
        cp.anova(small, large, test="Chisq"),
        cp.anova(recoded, small, test="Chisq"),
    ):
        assert_close(table.iloc[-1], expected, 1e-6)
    if name != "firth":
        assert_close(small.add1("~ . + poly(exper, 2)", test="Chisq").iloc[0], expected, 1e-6)
        assert_close(aliased.drop1(test="Chisq").iloc[0], expected, 1e-6)
        assert aliased.drop1().loc["educ", "Df"] == 0


def test_an_offset_in_the_smaller_model_is_tested_as_its_slope():
    large = fit_of("lm", se="HC1")
    table = cp.anova(large.update(". ~ educ + offset(40 * exper)"), large)
    assert_close(table["F"][2], ((large.coef["exper"] - 40) / large.std_errors["exper"]) ** 2)


def test_a_test_needs_more_clusters_than_coefficients():
    fit = fit_of("logit", "poly(exper, 3) + educ", cluster=MROZ.index % 3)
    assert fit.drop1()["Chisq"].isna().tolist() == [True, False]
    assert np.isnan(fit_of("lm", cluster="city").glance()["statistic"].item())


def test_effects_predictions_and_simulations_use_the_sandwich():
    plain = fit_of("logit", "educ")
    # Copies of a row tell nothing new, which only their cluster shows.
    copied = fit_of("logit", "educ", pd.concat([MROZ.reset_index()] * 9), cluster="index")
    single = plain.update(cluster=MROZ.index)

    def spreads(fit):
        return [
            fit.marginal_effects()["Std. Error"].item(),
            fit.predict({"educ": 16}, se_fit=True)["se_fit"].item(),
            fit.sim({"educ": 16}, seed=1).ev.std(),
            *fit.odds_ratios().iloc[1],
        ]

    assert_close(spreads(copied), spreads(single), 1e-6)


def test_separated_coefficients_have_no_sandwich_error():
    with pytest.warns(cp.SeparationWarning):
        fit = fit_of("logit", "educ + I(hours > 2000)", weights="w")
    assert fit.std_errors.isna().tolist() == [False, False, True]
    assert fit.drop1()["F"].isna().tolist() == [False, True]


def test_clustered_intervals_cover():
    """The slope is truly zero, and both x and the noise are shared within 60 clusters."""
    rng, cluster, covered = np.random.default_rng(1), np.arange(600) // 10, []
    for _ in range(300):
        x, noise = rng.normal(size=(2, 60))[:, cluster] + rng.normal(size=(2, 600)) / 2
        fit = cp.glm_binomial("y ~ x", {"y": noise > 0, "x": x}, cluster=cluster)
        low, high = fit.confint().to_numpy()[1]
        covered.append(low < 0 < high)
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("options", [{}, {"weights": "n"}, {"weights": "w"}])
def test_resampling_keeps_clusters_whole(options):
    fit = fit_of("logit", cluster="age", **options)
    plain = fit.update(cluster=None)
    assert_close(fit.cv(5, seed=1).metrics, plain.cv(5, seed=1, groups="age").metrics)
    compared = cp.compare({"plain": plain, "clustered": fit}, 5, seed=1)
    assert_close(compared["plain"].metrics, fit.cv(5, seed=1).metrics)
    held_out = MROZ.age.loc[fit.holdout(seed=1).prediction.class_.index.unique()]
    assert MROZ.age.isin(held_out).sum() == len(held_out)

    def is_whole(refit):
        times = refit.residuals().index.value_counts().reindex(MROZ.index, fill_value=0)
        return [times.groupby(MROZ.age).nunique().max(), times.groupby(MROZ.age).first().sum()]

    assert fit.bootstrap(5, is_whole, seed=1).t.to_numpy().tolist() == [[1, 31]] * 5
    quick, refitted = (fit.bootstrap(40, each, seed=1) for each in (None, lambda refit: refit.coef))
    assert_close(quick.t, refitted.t, 1e-5)
    assert np.isfinite(quick.confint(method="bca", level=0.5)).all(axis=None)
    assert np.isfinite(fit.update(link="probit").validate(5, seed=1).corrected["auc"])


def test_a_cluster_that_is_drawn_twice_counts_as_two():
    found = fit_of("lm", cluster="age").bootstrap(3, lambda fit: "(31 clusters" in str(fit), seed=1)
    assert found.t.to_numpy().all()


@pytest.mark.parametrize("name", ["logit", "quasi", "multinom", "polr"])
@pytest.mark.parametrize("options", [{"se": "robust", "weights": "n"}, {"weights": "w"}])
def test_sandwiches_stream_through_dask(name, options):
    lazy = fit_of(name, data=dd.from_pandas(MROZ, 3), **options)
    assert_close(lazy.confint(), fit_of(name, **options).confint(), 1e-6)


def test_tidy_gives_ratios_and_names_their_event():
    fit = fit_of("logit", cluster="age")
    tidy = fit.tidy(conf_int=True, exponentiate=True)
    assert_close(tidy[["estimate", "conf_low", "conf_high"]], fit.odds_ratios().to_numpy())
    assert_close(tidy["std_error"], fit.std_errors.to_numpy())
    assert "Event: inlf = 1" in str(tidy)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_of("logit", cluster="city", subset="city == 1"), "single cluster"),
        (lambda: fit_of("logit", cluster="cty"), "city"),
        (lambda: fit_of("logit", cluster=[1, 2]), "cluster has 2 values"),
        (lambda: fit_of("logit", cluster=["age", "city", "educ"]), "one or two"),
        (lambda: fit_of("lm", cluster=MROZ.age.shift(), na_action="fail"), r"cluster \(1\)"),
        (lambda: fit_of("lm", cluster="age", se="HC3"), "cannot go with cluster"),
        (lambda: fit_of("lm", cluster="age", se="classical"), "cannot go with cluster"),
        (lambda: fit_of("polr", se="HC3"), "leverage"),
        (lambda: fit_of("lm", data=dd.from_pandas(MROZ, 2), cluster="age"), "cluster= needs"),
        (lambda: fit_of("logit", weights="w").step(), "sampling weights"),
        (lambda: fit_of("logit", weights="w").drop1(test="LRT"), "sampling weights"),
        (lambda: fit_of("logit", weights="w").anova(test=None), "sampling weights"),
        (lambda: fit_of("logit", se="HC0").confint(method="profile"), r"robust \(HC0\)"),
        (lambda: fit_of("logit", cluster="age").goodness_of_fit(), "clustered by age"),
        (lambda: fit_of("polr", cluster="age").parallel_test(), "clustered by age"),
        (lambda: cp.anova(fit_of("lm", "educ"), fit_of("lm", cluster="age")), "same se"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()
