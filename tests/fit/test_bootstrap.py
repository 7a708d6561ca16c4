"""The bootstrap and `validate`, against boot, rms and loops of true refits."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import each_model, made_up
from tests.support import assert_close, load_data, load_reference

R = load_reference("bootstrap")
MROZ, FLOWERS = load_data("mroz"), load_data("iris")[50:]
WINES = load_data("wines").eval("second = Class == 2")
SEPALS = "Species ~ Sepal.Length + Sepal.Width"
TABLE = pd.DataFrame({"x": [0, 1, 2, 3], "no": [30, 22, 14, 8], "yes": [9, 15, 24, 28]})


def drawn_rows(n, count, seed):
    return (cp.RRandom(seed).sample(n, n * count, replace=True) - 1).reshape(n, count).T


def counted_and_expanded():
    cells = pd.DataFrame({"x": TABLE["x"].repeat(2).to_numpy(), "y": [1, 0] * 4})
    cells["n"] = TABLE[["yes", "no"]].to_numpy().ravel()
    return cells, cells.loc[cells.index.repeat(cells["n"])]


@pytest.mark.filterwarnings("ignore:The interval for")
@pytest.mark.parametrize(
    ("name", "fit", "statistic"),
    [
        ("mroz", cp.glm_binomial("inlf ~ kids + educ + age", MROZ), None),
        ("probit", cp.glm_binomial("Species ~ Sepal.Length", FLOWERS, link="probit"), None),
        ("poly", cp.glm_binomial("second ~ poly(Hue, 2)", WINES), None),
        ("lda", cp.lda(SEPALS, FLOWERS), lambda fit: fit.predict(FLOWERS[:1], "response").item()),
    ],
)
def test_bootstrap_matches_boot(name, fit, statistic):
    expected = R[name]
    found = fit.bootstrap(expected["R"], statistic, expected["seed"])
    assert_close(found.t0, expected["t0"])
    assert_close(found.t[:5], expected["t"], 0, 1e-7)
    assert_close(found.bias, expected["bias"], 0, 1e-7)
    assert_close(found.std_errors, expected["sd"], 1e-6)
    for method in ("percentile", "bca"):
        assert_close(found.confint(level=0.9, method=method), expected[method], 1e-6)
    if statistic:
        assert str(found).splitlines()[-3:] == expected["printed"]


@pytest.mark.parametrize(
    ("name", "formula", "data"),
    [
        ("mroz", "inlf ~ kids + educ + age", MROZ),
        ("flowers", SEPALS, FLOWERS),
        ("wines", "second ~ Hue + Ash + Proline", WINES),
    ],
)
def test_validate_matches_rms(name, formula, data):
    expected = R[f"validate_{name}"]
    found = cp.glm_binomial(formula, data).validate(40, expected["seed"]).to_frame().iloc[:, :5]
    assert_close(2 * found.loc["auc"] - [1, 1, 1, 0, 1], expected["Dxy"], 0, 1e-7)
    for ours, theirs in {"brier": "B", "intercept": "Intercept", "slope": "Slope"}.items():
        assert_close(found.loc[ours], expected[theirs], 0, 1e-7)


@each_model()
def test_every_model_equals_a_loop_of_true_refits(model):
    data, formula = model.data(n=120), "y ~ scale(x) + z"
    fit, new = model(formula, data), model.data(1, 6)
    found = fit.bootstrap(2, lambda fit: fit.predict(new, "probs"), seed=1).t
    refits = [model(formula, data.iloc[rows]) for rows in drawn_rows(120, 2, 1)]
    expected = [each.predict(new, "probs").to_numpy().ravel() for each in refits]
    validated = fit.validate(2, seed=1)
    assert_close(validated.apparent[:7], fit.predict().metrics, 0, 1e-9)
    if model.ignores_row_order:  # inner folds keep a row's copies together
        assert_close(found, expected, 0, 10 * model.tolerance)
        refits = [
            model(formula, data.iloc[rows]) for rows in drawn_rows(120, 2, 1).T.reshape(2, -1)
        ]
        gaps = [each.predict().metrics - each.predict(data).metrics for each in refits]
        assert_close(validated.optimism[:7], pd.DataFrame(gaps).mean(), 0, 1e-5)


@each_model()
def test_every_model_has_a_default_statistic_or_asks_for_one(model):
    fit = model("y ~ x + z", model.data(n=120))
    if model.name == "knn" or model.options.get("usekernel") == "histogram":
        with pytest.raises(cp.ClassipyError, match="statistic="):
            fit.bootstrap(3)
    else:
        found = fit.bootstrap(3, seed=1)
        assert found.t.notna().all(axis=None)
        assert found.std_errors.max() > 0


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"weights": "n"}, {"subset": "z > -1"}, {"ref": "b"}],
    ids=str,
)
@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ I(x + 1e6) + offset(z / 3)", "y ~ x - 1"])
def test_the_logit_shortcut_equals_refits(formula, options):
    data = made_up(0, 300, 2).assign(w=np.linspace(0.5, 2, 300), n=np.arange(300) % 3)
    fit = cp.glm_binomial(formula, data, **options)
    assert_close(fit.bootstrap(8, seed=1).t, fit.bootstrap(8, lambda f: f.coef, 1).t, 1e-6, 1e-7)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_counts_give_what_their_rows_give(link):
    cells, rows = counted_and_expanded()
    options = {"link": link, "epsilon": 1e-14}
    plain = cp.glm_binomial("y ~ x", rows, **options)
    for fit in (
        cp.glm_binomial("y ~ x", cells, weights="n", **options),
        cp.glm_binomial("cbind(yes, no) ~ x", TABLE, **options),
    ):
        for count in (100, 200):  # the jackknife, and the regression
            found, expected = fit.bootstrap(count, seed=1), plain.bootstrap(count, seed=1)
            assert_close(found.t, expected.t, 0, 1e-6)
            ends = (each.confint(level=0.8, method="bca") for each in (found, expected))
            assert_close(*ends, 0, 1e-5)
        assert_close(fit.validate(5, 1).results, plain.validate(5, 1).results, 0, 1e-6)


def test_terms_learn_once_from_a_row_of_counts():
    raw = cp.glm_binomial("cbind(yes, no) ~ x", TABLE)
    scaled = raw.update("~ scale(x)").bootstrap(5, seed=1).t["scale(x)"]
    assert_close(scaled, raw.bootstrap(5, seed=1).t["x"] * TABLE["x"].std())


def test_counts_in_the_millions_follow_the_same_law():
    fit = cp.glm_binomial("cbind(yes, no) ~ x", TABLE * [1, 10**7, 10**7])
    found = fit.bootstrap(2000, seed=1)
    assert_close(found.std_errors, fit.std_errors, 0.06)
    assert_close(found.confint(method="bca"), fit.confint(), 1e-4)
    assert "not the same draws" in str(found)
    assert fit.validate(20, 1).optimism.abs().max() < 1e-4


def test_separated_replicates_are_counted():
    data = pd.DataFrame({"x": np.arange(14), "y": [0] * 5 + [1, 0, 1, 0] + [1] * 5})
    with pytest.warns(cp.SeparationWarning, match="of 30 replicates"):
        found = cp.glm_binomial("y ~ x", data).bootstrap(30, seed=1)
    parts = [data.iloc[rows].groupby("y")["x"] for rows in drawn_rows(14, 30, 1)]
    assert found.n_separated == sum(each.max()[0] < each.min()[1] for each in parts) > 0
    assert f"{found.n_separated} of 30 replicates were separated" in str(found)


def test_failed_replicates_are_counted():
    data = made_up(0, 60, 2).assign(h=["rare"] * 2 + ["usual"] * 58)
    with pytest.warns(cp.ClassipyWarning, match="replicates failed"):
        found = cp.lpm("y ~ x + h", data).bootstrap(40, seed=1)
    lacks = (drawn_rows(60, 40, 1) > 1).all(axis=1)
    assert found.n_failed == lacks.sum() > 0
    assert (found.t.isna().all(axis=1) == lacks).all()
    assert f"{lacks.sum()} of 40 replicates failed" in str(found)


def test_pickles_hold_no_other_column():
    fit = cp.glm_binomial("y ~ x", made_up(0, 80, 2).assign(secret="hidden"))
    found = fit.bootstrap(60, seed=1)
    pickled = pickle.dumps([found, fit.validate(3), fit.bootstrap(3, lambda f: f.aic)])
    assert b"hidden" not in pickled
    copy = pickle.loads(pickled)[0]
    assert_close(*(each.confint(level=0.5, method="bca") for each in (copy, found)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"R": 1}, "R must be"),
        ({"statistic": "coef"}, "function of a fit"),
        ({"statistic": lambda fit: fit.formula}, "must give a number"),
        ({"seed": "a"}, "seed"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lda(SEPALS, FLOWERS).bootstrap(**arguments)


@pytest.mark.parametrize("fitter", [cp.cv_glmnet, cp.nsc])
def test_copies_of_a_row_share_an_inner_fold(fitter):
    def most_folds_of_a_row(fit):
        return fit.fold_ids.groupby(level=0).nunique().max()

    result = fitter(SEPALS, FLOWERS, seed=1).bootstrap(2, most_folds_of_a_row, seed=1)
    assert np.ravel(result.t).tolist() == [1, 1]


def test_rda_finds_no_skill_in_a_replicate_of_noise():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 40))).add_prefix("x")
    fit = cp.rda("y ~ .", noise.assign(y=[0, 1] * 30), seed=1)
    result = fit.bootstrap(5, lambda each: np.nanmin(each.cv_errors), seed=1)
    assert np.mean(np.ravel(result.t)) > 0.3


@pytest.mark.parametrize(
    "hold_out",
    [
        lambda fit: fit.loocv(),
        lambda fit: fit.cv(seed=1),
        lambda fit: fit.holdout(seed=1),
        lambda fit: fit.update(k=3).loocv(),
        lambda fit: fit.tune({"k": [1, 3]}, seed=1),
    ],
)
def test_a_statistic_cannot_test_a_row_on_its_own_copy(hold_out):
    fit = cp.knn(SEPALS, FLOWERS, k=1)
    with pytest.raises(cp.ClassipyError, match="copies of rows"):
        fit.bootstrap(5, lambda each: hold_out(each) and 0, seed=1)
    assert hold_out(fit) is not None


def test_groups_keep_copies_together_in_a_statistic():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3))).add_prefix("x")
    fit = cp.knn("y ~ x0 + x1 + x2", noise.assign(y=[0, 1] * 100, row=range(200)), k=1)
    result = fit.bootstrap(10, lambda each: each.cv(seed=1, groups="row").accuracy, seed=1)
    assert 0.4 < np.mean(np.ravel(result.t)) < 0.6
