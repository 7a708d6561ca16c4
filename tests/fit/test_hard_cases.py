"""Awkward data, for every model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import classipy as cp
from tests.catalogue import each_model, made_up
from tests.support import assert_close

FORMULA = "y ~ x + z + g"


def assert_same_fit(actual, expected):
    assert actual.nobs == expected.nobs
    assert_close(actual.predict().posterior, expected.predict().posterior, 0, 1e-10)


@each_model()
def test_any_frame_and_dtype(model):
    data, formula = model.data(), FORMULA.replace("y", "ordered(y)" if model.ordered else "y")
    expected, columns = model(formula, data), data.to_dict("list")
    unused_level = pd.Categorical(data["g"], ["o", "p", "q", "r"])
    for frame in (
        columns,
        pl.DataFrame(columns),
        pa.table(columns),
        data.astype(object),
        data.convert_dtypes(),
        data.convert_dtypes(dtype_backend="pyarrow"),
        data.assign(g=unused_level, y=pd.Categorical(data["y"], ["0", "a", "b", "c"])),
    ):
        assert_same_fit(model(formula, frame), expected)
        assert_close(expected.predict(frame).posterior, expected.predict().posterior, 0, 1e-10)


@each_model()
def test_missing_values(model):
    clean = model.data()
    holes = clean.iloc[:3].assign(x=[np.nan, 1, 1], g=["p", None, "p"], y=["a", "a", None])
    data = pd.concat([holes, clean]).assign(unused=np.nan)  # the first labels now come twice
    fit = model(FORMULA, data)
    assert_same_fit(fit, model(FORMULA, clean))
    assert fit.fitted.index.equals(clean.index)
    assert "3 observations deleted" in str(fit)
    with pytest.raises(cp.ClassipyError, match="missing"):
        model(FORMULA, data, na_action="fail")
    prediction = fit.predict(data)
    missing = [True, True] + [False] * (len(data) - 2)
    assert prediction.class_.isna().tolist() == missing
    assert prediction.posterior.isna().all(axis=1).tolist() == missing


@each_model()
def test_empty_rows(model):
    clean, formula = model.data(), "y ~ poly(x, 2) + g"
    assert_same_fit(model(formula, clean.reindex([0, *clean.index, 1])), model(formula, clean))


def cycled(values, data):
    return np.resize(values, len(data))


def with_rows_dropped(data):
    return data.assign(x=data["x"].mask(data["z"] > 1.5))


AWKWARD = {"x": "Sepal.Length", "z": "my var", "g": "class"}
# A formula on awkward data, and the change that gives FORMULA the same design.
SAME_DESIGN = {
    "integer power": (
        "y ~ I(k^2) + z + g",
        lambda d: d.assign(k=np.int8(30 * d["x"])),
        lambda d: d.assign(x=np.trunc(30 * d["x"]) ** 2),
    ),
    "Python's spellings": (
        "y ~ np.exp(x) + I(z**3) + C(g)",
        lambda d: d,
        lambda d: d.assign(x=np.exp(d["x"]), z=d["z"] ** 3),
    ),
    "response on the right": ("factor(y) ~ . + factor(y)", lambda d: d, lambda d: d),
    "awkward names": (
        "y ~ I(Sepal.Length) + I(`my var`) + factor(class)",
        lambda d: d.rename(columns=AWKWARD),
        lambda d: d,
    ),
    "names of functions and code": (
        "y ~ .",
        lambda d: d.rename(columns={"x": 0, "z": "open('f', 'w')", "g": "C"}),
        lambda d: d,
    ),
    "missing values inside calls": (
        "y ~ I(ifelse(x > 0, x, 2 * x)) + z + g",
        with_rows_dropped,
        lambda d: d.assign(x=d["x"].where(d["x"] > 0, 2 * d["x"]))[d["z"] <= 1.5],
    ),
    "missing values in scale": (
        "y ~ scale(x, scale = FALSE) + z + g",
        with_rows_dropped,
        lambda d: d[d["z"] <= 1.5].assign(x=lambda d: d["x"] - d["x"].mean()),
    ),
    "dates, float32 and a few codes": (
        FORMULA,
        lambda d: d.assign(
            x=pd.to_datetime(np.round(100 * d["x"]), unit="D"),
            z=d["z"].astype("float32"),
            g=d["g"].map({"p": "1", "q": "2", "r": "3+"}),
        ),
        lambda d: d.assign(x=np.round(100 * d["x"]), z=d["z"].astype("float32").astype(float)),
    ),
    "levels sort with case aside": (
        FORMULA,
        lambda d: d.assign(g=d["g"].replace("q", "Q"), y=d["y"].replace("b", "B")),
        lambda d: d,
    ),
    "a Categorical is taken as given": (
        FORMULA,
        lambda d: d.assign(g=pd.Categorical(d["g"]).rename_categories(["yes", "Yes", "Yes "])),
        lambda d: d,
    ),
    "bool": (
        FORMULA,
        lambda d: d.assign(g=d["g"] == "q"),
        lambda d: d.assign(g=d["g"].replace("r", "p")),
    ),
    "ordered Categorical": (
        FORMULA,
        lambda d: d.assign(g=pd.Categorical(d["g"], [*"opqr"], ordered=True)),
        lambda d: d.assign(g=pd.Categorical(d["g"], ordered=True)),
    ),
}


@each_model()
def test_awkward_formulas_and_columns_give_the_plain_fit(model):
    data = model.data()
    for case, (formula, awkward, plain) in SAME_DESIGN.items():
        actual = model(formula, awkward(data)).predict(type="probs")
        expected = model(FORMULA, plain(data)).predict(type="probs")
        assert actual.index.equals(expected.index), case
        np.testing.assert_allclose(actual, expected, 0, model.tolerance, err_msg=case)


@each_model()
def test_interactions_have_r_columns_or_are_refused(model):
    data = model.data(n=90)
    if model.name == "naive_bayes":
        with pytest.raises(cp.ClassipyError, match="no interactions"):
            model("y ~ x + x:g", data)
        return
    by_hand = data[["y", "x"]].assign(**{g: data["x"] * (data["g"] == g) for g in "qr"})
    assert_same_fit(model("y ~ x + x:g", data), model("y ~ .", by_hand))


REFUSED = {
    "unknown column": ("y ~ xx", lambda d: d, "Did you mean 'x'"),
    "unknown column removed": ("y ~ . - zz", lambda d: d, "zz"),
    "code": ("y ~ I(open('f'))", lambda d: d, "open"),
    "log of zero": ("y ~ log(x)", lambda d: d.assign(x=np.arange(len(d))), r"log\(x\)"),
    "infinity": (FORMULA, lambda d: d.assign(z=d["z"].mask(d["x"] > 1, np.inf)), r"\bz\b"),
    "repeated names": (FORMULA, lambda d: pd.concat([d, d["x"]], axis=1), "'x'"),
    "no rows": (FORMULA, lambda d: d.iloc[:0], "rows"),
    "one class": (FORMULA, lambda d: d[d["y"] == "a"], "class"),
    "one level": (FORMULA, lambda d: d.assign(g="p"), r"\bg\b"),
    "stray mark": (FORMULA, lambda d: d.assign(x=[*d["x"].astype(str)[1:], "?"]), r"\?"),
    "decimal comma": (FORMULA, lambda d: d.assign(x=[f"{i},5" for i in range(len(d))]), ",5"),
    "thousands": (FORMULA, lambda d: d.assign(x=[f"{i},200" for i in range(len(d))]), ",200"),
    "per cent": (FORMULA, lambda d: d.assign(x=[f"{i % 9}%" for i in range(len(d))]), "1%"),
    "padded label": (FORMULA, lambda d: d.assign(y=cycled(["a", "a ", "b"], d)), "'a '"),
    "past memory": ("y ~ factor(x):factor(z):factor(-x)", lambda d: d, "limits|no inter"),
    "spellings": (FORMULA, lambda d: d.assign(g=cycled(["Yes", "yes", "No"], d)), "yes"),
    "padded header": (FORMULA, lambda d: d.rename(columns={"x": " x"}), "' x'"),
    "ID column": ("y ~ .", lambda d: d.assign(id=[f"row{i}" for i in d.index]), r"\bid\b"),
    "continuous response": ("x ~ z", lambda d: d, r"\bx\b"),
}


@each_model()
def test_refusals_name_the_cause(model):
    data = model.data()
    for case, (formula, spoil, message) in REFUSED.items():
        if model.ordered and case == "padded label":  # a Categorical's labels are taken as meant
            continue
        with pytest.raises(cp.ClassipyError, match=message):
            model(formula, spoil(data))


@each_model(many_classes=False)
def test_three_classes_point_to_multinom(model):
    with pytest.raises(cp.ClassipyError, match="multinom"):
        model(FORMULA, made_up(0, 60, 3))


@each_model()
def test_offset_is_used_or_refused(model):
    data = model.data()
    if model.name in ("glm_binomial", "polr"):
        assert not model("y ~ x + offset(z)", data).fitted.equals(model("y ~ x", data).fitted)
    else:
        with pytest.raises(cp.ClassipyError, match="offset"):
            model("y ~ x + offset(z)", data)


@each_model()
def test_new_data_in_any_shape(model):
    data = model.data()
    fit = model("y ~ poly(x, 2) + scale(z) + g", data)
    expected = fit.predict().posterior
    for part in (data[["g", "z", "x"]].assign(extra=1), data.iloc[[5]], data[data["g"] == "r"]):
        assert_close(fit.predict(part).posterior, expected.loc[part.index], 0, 1e-10)
    assert fit.predict(data.iloc[:0]).posterior.shape == (0, len(fit.levels))
    for spoilt, message in [
        (data.assign(g="new"), "new"),
        (data.drop(columns="z"), "'z'"),
        (data.assign(g=1.0), "'g'"),
    ]:
        with pytest.raises(cp.ClassipyError, match=message):
            fit.predict(spoilt)


@each_model()
@pytest.mark.parametrize("terms", ["bs(x, 3) + z", "ns(x, 2) + cut(z, 2)"])
@pytest.mark.filterwarnings("ignore:.*could not be scored")  # a fold's cut() has a shorter range
def test_new_rows_reuse_what_terms_learnt(model, terms):
    data = model.data(n=90)
    fit = model(f"y ~ {terms}", data)
    assert_close(fit.predict(data[:4]).posterior, fit.predict().posterior[:4], 0, 1e-10)


@each_model()
def test_rows_outside_the_subset_teach_nothing(model):
    data, formula = model.data(n=90), "y ~ ns(x, 2) + scale(z)"
    assert_same_fit(model(formula, data, subset="x < 1.5"), model(formula, data[data["x"] < 1.5]))


@each_model(ordered=False)
def test_a_tie_goes_to_the_first_level(model):
    data = model.data()
    twins = pd.concat([data.assign(y="b"), data.assign(y="a")])
    prediction = model("y ~ x + z", twins).predict(data)
    assert_close(prediction.posterior, np.full((len(data), 2), 0.5), 0, model.tolerance)
    assert set(prediction.class_) == {"a"}


@pytest.mark.parametrize("usekernel", [False, True, "histogram"])
def test_a_thousand_predictors_in_naive_bayes(usekernel):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 1000)) * 100)
    fit = cp.naive_bayes("y ~ .", x.assign(y=cycled([0, 1], x)), usekernel=usekernel)
    assert_close(fit.predict(x + 10).posterior.sum(axis=1, skipna=False), np.ones(20), 1e-12)


@each_model()
def test_far_points_get_finite_posteriors(model):
    far = {"x": [1e3, -1e8, 1e200, 0], "z": [0, 1e8, -1e200, -1e300], "g": "p"}
    posterior = model(FORMULA, model.data()).predict(far).posterior
    assert_close(posterior.sum(axis=1, skipna=False), np.ones(4), 1e-12)


@each_model()
def test_a_large_offset_changes_nothing(model):
    data = model.data()
    data["x"] = (data["x"] + 1e9) - 1e9  # so that the shifted column holds the same values
    shifted = model(FORMULA, data.assign(x=data["x"] + 1e9))
    # A mean near 1e9 can be stored only to 1e-7.
    assert_close(shifted.predict().posterior, model(FORMULA, data).predict().posterior, 0, 1e-6)


@each_model()
def test_a_level_that_only_the_held_out_fold_has(model):
    data = model.data(n=90)
    folds = np.arange(90) % 3
    rare = data[folds == 0].groupby("y").head(2).index
    data.loc[rare, "g"] = "a_rare"
    with pytest.warns(cp.ClassipyWarning, match="could not be scored"):
        result = model(FORMULA, data).cv(folds=folds)
    assert result.prediction.unscored.equals(rare)
    assert 0 < result.accuracy < 1


@each_model(many_classes=True)
def test_a_class_that_only_the_held_out_fold_has(model):
    data = model.data(n=90)
    folds = np.where(data["y"] == "c", 0, np.arange(90) % 3)
    with pytest.warns(cp.ClassipyWarning, match="own class could not be scored"):
        prediction = model("y ~ x + z", data).cv(folds=folds).prediction
    assert (prediction.posterior.loc[folds == 0, "c"] == 0).all()
    assert len(prediction.unscored) == 0


@each_model(generative=True)
@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ([0.2, 0.2, 0.2], "sum to one"),
        ([0.5, 0.5], "3 classes"),
        ([1.5, -0.5, 0], "between 0 and 1"),
        ({"a": 0.5, "b": 0.5}, "'c'"),
        ({"a": 0.5, "b": 0.2, "d": 0.3}, "'d'"),
    ],
)
def test_bad_priors(model, prior, message):
    with pytest.raises(cp.ClassipyError, match=message):
        model(FORMULA, model.data(), prior=prior)


@each_model(weights=True)
def test_zero_and_negative_weights(model):
    data = model.data().assign(w=lambda d: cycled([1.0, 2.0, 0.0, 3.0, 1.0], d))
    kept = data[data["w"] > 0]
    assert_same_fit(model(FORMULA, data, weights="w"), model(FORMULA, kept, weights="w"))
    with pytest.raises(cp.ClassipyError, match="egative"):
        model(FORMULA, data, weights=data["w"] - 1)


@each_model()
def test_names_and_labels_stay_text(model):
    name = "<b>a&$x_1$|"
    data = model.data().rename(columns={"x": name})
    data["y"] = "<i>" + data["y"] + "$_|"
    fit = model(f"y ~ `{name}` + z", data)
    for result in (fit, fit.summary(), fit.predict(), fit.cv(3, seed=1)):
        assert "<b>a" not in result._repr_html_()
        assert "<i>a" not in result._repr_html_()
        assert "$x_1$" not in result.to_latex()
        assert "$_|" not in result.to_latex()
        # Markdown shows an indented block as it is; everywhere else the marks must be escaped.
        marked_up = [line for line in result.to_markdown().split("\n") if line[:4] != "    "]
        assert "$_|" not in "".join(marked_up)
