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
    data = model.data()
    expected, columns = model(FORMULA, data), data.to_dict("list")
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
        assert_same_fit(model(FORMULA, frame), expected)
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
    "spellings": (FORMULA, lambda d: d.assign(g=cycled(["Yes", "yes", "No"], d)), "yes"),
    "padded header": (FORMULA, lambda d: d.rename(columns={"x": " x"}), "' x'"),
    "ID column": ("y ~ .", lambda d: d.assign(id=[f"row{i}" for i in d.index]), r"\bid\b"),
    "continuous response": ("x ~ z", lambda d: d, r"\bx\b"),
}


@each_model()
@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(model, case):
    formula, spoil, message = REFUSED[case]
    with pytest.raises(cp.ClassipyError, match=message):
        model(formula, spoil(model.data()))


@each_model(many_classes=False)
def test_three_classes_point_to_multinom(model):
    with pytest.raises(cp.ClassipyError, match="multinom"):
        model(FORMULA, made_up(0, 60, 3))


@each_model()
def test_offset_is_used_or_refused(model):
    data = model.data()
    if model.name == "glm_binomial":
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
