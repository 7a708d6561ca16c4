"""The term pca(): against R, against refits by hand, and on hard data."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import MODELS
from tests.support import assert_close, load_data, load_reference

COLUMNS = list("abcde")


@pytest.fixture
def data():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(48, 5)) @ rng.normal(size=(5, 5)) + 10
    frame = pd.DataFrame(x, columns=COLUMNS)
    return frame.assign(y=np.where(x[:, 0] + 3 * rng.normal(size=48) > 10, "yes", "no"))


def scores(train, new, k, scale=False):
    """`new` with the scores that numpy's SVD gives it."""
    centre, units = train[COLUMNS].mean(), train[COLUMNS].std() if scale else 1
    axes = np.linalg.svd((train[COLUMNS] - centre) / units, full_matrices=False)[2][:k].T
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(k)])
    found = ((new[COLUMNS] - centre) / units).to_numpy() @ axes
    return new.assign(**{f"PC{j + 1}": found[:, j] for j in range(k)})


def by_hand(train, new, scale=False, rest=""):
    fit = cp.glm_binomial(f"y ~ PC1 + PC2 {rest}", scores(train, train, 2, scale))
    return fit.predict(scores(train, new, 2, scale)).posterior


@pytest.mark.parametrize("r", load_reference("pca_term"), ids=lambda r: r["data"])
def test_scores_and_folds_agree_with_r(r):
    data = load_data(r["data"])
    formula = f"{r['y']} ~ pca(., k = {r['k']}, scale = {r['scale']})"
    found = cp.model_matrix(f"{formula} - 1", data).to_numpy()
    own = cp.prcomp(data.drop(columns=r["y"]), scale=r["scale"], rank=r["k"]).x
    assert_close(found, own, rtol=1e-9, atol=1e-11)
    assert_close(found[r["rows"]] * np.sign(found[0] * r["scores"][0]), r["scores"], rtol=1e-8)
    held_out = cp.lda(formula, data).cv(folds=np.arange(len(data)) % 4 + 1).prediction
    assert_close(held_out.posterior.sort_index().iloc[r["rows"]], r["held_out"], atol=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_model_takes_the_term(model, data):
    if model.ordered:
        data["y"] = pd.qcut(data["a"] + np.tile([-3, 0, 3], 16), 3, ["p", "q", "r"]).astype(str)
    train, new = data[:40], data[40:]
    found = model("y ~ pca(., k = 2)", train).predict(new).posterior
    expected = model("y ~ PC1 + PC2", scores(train, train, 2)).predict(scores(train, new, 2))
    assert_close(found, expected.posterior, atol=1e-6)


@pytest.mark.parametrize(
    "term",
    [
        "pca(a, b, c, d, e, k = 2)",
        "pca(a + b + c + d + e, k = 2)",
        "pca(k = 2, . - (id + g), scale. = F)",
        "pca(. - id - g - a, I(a), k = 2)",
        "pca(cbind(a, b), c, d, e, e, k = 2)",
        "pca(., k = 2) - id - g",
    ],
)
def test_ways_to_name_the_columns(term, data):
    more = data.assign(id=range(1, 49), g=["u", "v"] * 24)
    assert_close(cp.glm_binomial(f"y ~ {term}", more).predict(data).posterior, by_hand(data, data))


@pytest.mark.parametrize("scale", [False, True])
def test_leave_one_out_learns_the_components_again(scale, data):
    fit = cp.glm_binomial(f"y ~ pca(., k = 2, scale = {scale})", data)
    expected = pd.concat([by_hand(data.drop(i), data.loc[[i]], scale) for i in data.index])
    assert_close(fit.loocv().posterior, expected, atol=1e-7)


def test_the_bootstrap_learns_them_again_with_the_fits_signs():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=60)
    data = pd.DataFrame(0.3 * rng.normal(size=(60, 5)), columns=COLUMNS).assign(row=range(60))
    data = data.assign(a=data["a"] + signal, b=data["b"] - signal, y=signal + rng.normal(size=60))
    fit = cp.lm("y ~ pca(. - row, k = 1)", data)
    drawn = fit.bootstrap(R=30, statistic=lambda f: f.predict().index.to_numpy(), seed=1).t
    samples = [data.loc[rows] for rows in np.asarray(drawn, dtype=int)]
    slopes = np.array([cp.lm("y ~ PC1", scores(s, s, 1)).coef["PC1"] for s in samples])
    assert slopes.min() < 0 < slopes.max()
    found = np.asarray(fit.bootstrap(R=30, seed=1).t)[:, 1]
    assert_close(found, np.abs(slopes) * np.sign(fit.coef.iloc[1]))


def test_rows_that_the_fit_does_not_use_shape_nothing(data):
    data["g"] = ["u", "v"] * 24
    data.loc[0, "y"], data.loc[1, "g"], data.loc[2, "c"] = None, None, np.nan
    data.loc[[0, 47], "a"] = np.inf
    fit = cp.glm_binomial("y ~ pca(., k = 2) + g", data, subset=data.index < 40)
    found = fit.predict(data[1:47]).posterior
    assert found[:2].isna().all(axis=None)
    assert_close(found[2:], by_hand(data[3:40], data[3:47], rest="+ g"))
    matrix = cp.model_matrix("y ~ pca(., k = 2) + g", data[1:40])
    assert_close(matrix.iloc[:, 1:3], scores(data[3:40], data[3:40], 2)[["PC1", "PC2"]])


@pytest.mark.parametrize("grouped", [False, True])
def test_counts_give_what_the_expanded_rows_give(grouped, data):
    data = data[:30].assign(n=[1, 3, 0, 2, 4] * 6)
    term = "pca(., k = 2, scale = TRUE)"
    rows = data.loc[data.index.repeat(data["n"])].drop(columns="n")
    expanded = cp.glm_binomial(f"y ~ {term}", rows.reset_index(drop=True))
    if grouped:
        yes = data.pop("y") == "yes"
        data = data.assign(s=data["n"] * yes, f=data["n"] * ~yes).drop(columns="n")
        fit = cp.glm_binomial(f"cbind(s, f) ~ {term}", data)
    else:
        fit = cp.glm_binomial(f"y ~ {term}", data, weights="n")
    assert_close(fit.coef.to_numpy(), expanded.coef.to_numpy(), rtol=1e-6)
    assert_close(fit.loocv().metrics, expanded.loocv().metrics, rtol=1e-6)
    assert_close(fit.cv(folds=3, seed=1).metrics, expanded.cv(folds=3, seed=1).metrics, rtol=1e-6)
    found, expected = (f.bootstrap(R=5, seed=1).t for f in (fit, expanded))
    assert_close(np.asarray(found), np.asarray(expected), rtol=1e-5)


def test_sampling_weights_count_in_proportion_and_precisions_not_at_all(data):
    w, formula = np.tile([1, 3, 2], 16), "y ~ pca(., k = 2, scale = TRUE)"
    counted, small, large = (cp.glm_binomial(formula, data, weights=w * c) for c in (1, 1e-3, 7.7))
    assert_close(small.coef, large.coef, rtol=1e-5)
    assert_close(large.predict(data).posterior, counted.predict(data).posterior, atol=1e-7)
    data["y"] = np.sin(data["a"])
    expected = cp.lm("y ~ PC1 + PC2", scores(data, data, 2, scale=True), weights=w)
    assert_close(cp.lm(formula, data, weights=w).coef.to_numpy(), expected.coef.to_numpy())


def test_the_term_keeps_its_columns_through_update_step_and_a_pickle(data):
    more = data.assign(g=["u", "v"] * 24, id=range(1, 49))
    fit = cp.glm_binomial("y ~ pca(. - id, k = 2) + g", more)
    assert fit.coef.index[1] == "pca(. - id - g, k = 2)PC1"
    alone = by_hand(data, data)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert_close(each.update(". ~ . - g").predict(data).posterior, alone)
        stepped = each.step({"lower": "~ pca(. - id, k = 2)"}, k=8, trace=False)
        assert_close(stepped.predict(data).posterior, alone)
        assert each.update(". ~ . - pca(. - id, k = 2)").formula == "y ~ g"
        assert len(each.update(". ~ pca(. - id, k = 3)").coef) == 4
        assert_close(each.cv(seed=1).metrics, fit.cv(seed=1).metrics)
        weighted = each.update(weights=np.tile([1, 5], 24))
        assert_close(weighted.coef, fit.update(weights=np.tile([1, 5], 24)).coef)
    assert list(fit.drop1()["Df"][1:]) == [2, 1]


def test_a_pickle_keeps_the_columns_of_components_that_a_search_passed_over(data):
    data["y"] = np.resize(["no", "yes", "yes"], 48)
    fit = cp.glm_binomial("y ~ 1", data).step("~ pca(., k = 2)", k=1, trace=False)
    assert fit.formula == "y ~ 1"
    assert_close(pickle.loads(pickle.dumps(fit)).cv(seed=1).metrics, fit.cv(seed=1).metrics)


@pytest.mark.parametrize(
    "right", ["pca(., k = 2, scale = TRUE)", "pca(., k = 1) * a", "pca(., I(a^2), k = 2)"]
)
def test_marginal_effects_are_those_of_the_original_columns(right, data):
    fit = cp.glm_binomial(f"y ~ {right}", data)
    moved = [
        [fit.predict(data.assign(**{c: data[c] + h})).posterior["yes"].mean() for c in COLUMNS]
        for h in (-1e-5, 1e-5)
    ]
    assert_close(fit.marginal_effects().iloc[:, 0], np.diff(moved, axis=0)[0] / 2e-5, 1e-5)


@pytest.mark.parametrize("kind", ["boundary", "posterior", "density", "contours"])
def test_figures_are_drawn_on_the_components(kind, data):
    data.loc[0, "a"] = np.nan
    fit = cp.qda("y ~ pca(., k = 3)", data)
    expected = cp.qda("y ~ PC1 + PC2 + PC3", scores(data[1:], data[1:], 3)).plot(kind)
    found = fit.plot(kind)
    assert found.get_xlabel() == expected.get_xlabel() != ""
    assert_close(found.get_xlim(), expected.get_xlim())
    for one, other in zip(found.lines, expected.lines, strict=True):
        assert_close(one.get_xydata(), other.get_xydata(), atol=1e-9)
    assert fit.plot_boundary("a", "c").get_ylabel() == "c"


def test_a_column_that_is_constant_in_one_fold_has_no_loading_there(data):
    rare = data.assign(rare=[5.0] + [0.1] * 47)
    held_out = cp.glm_binomial("y ~ pca(., k = 2, scale = TRUE)", rare).loocv().posterior
    assert_close(held_out[:1], by_hand(data[1:], data[:1], scale=True))


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e6)])
def test_only_components_that_vary_are_kept(shape, unit, offset):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(shape[0], 3)) * [1, 1e-2, 1e-5] @ rng.normal(size=(3, shape[1]))
    data = pd.DataFrame(x * unit + offset).add_prefix("x")
    found = cp.model_matrix("~ pca(.) - 1", data)
    assert_close(found.to_numpy() / unit, cp.prcomp(data, rank=3).x / unit, rtol=1e-7, atol=1e-13)
    with pytest.raises(cp.ClassipyError, match="k can be at most 3"):
        cp.model_matrix("~ pca(., k = 4)", data)


@pytest.mark.parametrize(
    ("formula", "column", "message"),
    [
        ("y ~ pca(.)", ["u", "v"] * 24, r"needs numbers, unlike 'z'.*pca\(\. - z\)"),
        ("y ~ pca(.)", range(1, 49), r"looks like row numbers.*pca\(\. - z\)"),
        ("y ~ pca(., scale = TRUE)", 0.1, "constant column cannot be scaled: 'z'"),
        ("y ~ pca(z)", 0.1, "every column is constant"),
        ("y ~ pca(.)", np.nan, "Values are missing in 'z'"),
        ("y ~ pca(.)", np.inf, "infinite values in 'z'"),
        ("y ~ pca(.)", [1e200, 0] * 24, "too large to square"),
        ("y ~ pca(a, b, k = 3)", 0, "k can be at most 2"),
        ("y ~ pca(a, b, k = 0)", 0, "k must be a whole number"),
        ("y ~ pca(a, b, 2)", 0, "name the options"),
        ("y ~ pca(a, b, n = 2)", 0, "no argument 'n'"),
        ("y ~ pca(a, bb)", 0, "no column 'bb'"),
        ("y ~ pca(a - b, c)", 0, r"write I\(a - b\)"),
        ("y ~ pca(a + b, c)", 0, r"write I\(a \+ b\)"),
        ("y ~ pca(. - c(a, b))", 0, "Name each column"),
        ("y ~ pca(log(.))", 0, "cannot stand inside a call"),
        ("y ~ pca(k = 2)", 0, "has no columns"),
        ("I(pca(a) > 0) ~ b", 0, "only on the right"),
    ],
)
def test_refusals(formula, column, message, data):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lda(formula, data.assign(z=column))


def test_infinite_new_values_are_refused(data):
    fit = cp.lda("y ~ pca(., k = 2)", data)
    for sign in (1, -1):
        with pytest.raises(cp.ClassipyError, match="infinite"):
            fit.predict(data.assign(a=np.inf, b=sign * np.inf))


def test_dask_frames_are_refused_by_name_but_predicted(data):
    lazy = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)
    with pytest.raises(cp.ClassipyError, match=r"pca\(\., k = 2\) learns from all the rows"):
        cp.lda("y ~ pca(., k = 2)", lazy)
    fit = cp.glm_binomial("y ~ pca(., k = 2)", data)
    assert_close(fit.predict(lazy).posterior.compute(), by_hand(data, data))


def test_wide_data_takes_memory_in_proportion():
    x = np.random.default_rng(0).normal(size=(40, 20_000))
    data = pd.DataFrame(x).add_prefix("a long name for gene number ").assign(y=["u", "v"] * 20)
    tracemalloc.start()
    fit = cp.lda("y ~ pca(., k = 3)", data).update(". ~ . - pca(., k = 3) + pca(., k = 2)")
    fit.cv(folds=2, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes
    assert fit.formula == "y ~ pca(., k = 2)"
