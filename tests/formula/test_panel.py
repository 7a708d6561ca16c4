"""Short, wide frames are read in bulk. Every result must be that of reading them by column."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.formula.design.formula import read_formula
from classipy.formula.frames import panel
from classipy.formula.frames.table import as_table
from tests.support import assert_close

N_ROWS = 60


def columns(dtype=float, gaps=False):
    rng = np.random.default_rng(5)
    x = (rng.normal(size=(24, N_ROWS)) * 4).astype(dtype)
    if gaps:
        x[3, 7] = np.nan
    named = {f"x{j}": x[j].copy() for j in range(12)}
    named |= {"y": np.resize(["a", "b", "b"], N_ROWS), "large": 2**60 + np.arange(N_ROWS) % 2}
    named |= {f"x{j}": x[j].copy() for j in range(12, 22)}
    named |= {f"n{j}": rng.poisson(5, N_ROWS).astype(np.int16) for j in range(10)}
    return named | {"T": x[22].copy(), "g": rng.choice(["u", "v"], N_ROWS), "z": x[23].copy()}


def stored(how, named):
    if how == "polars":
        return pytest.importorskip("polars").DataFrame(named, nan_to_null=True)
    if how == "Arrow":
        return pytest.importorskip("pyarrow").table(named)
    return pd.DataFrame(named, copy=how == "a block for each type")


STORAGE = ["a block for each type", "a block for each column", "polars"]
FORMULAS = [
    "y ~ . - large",
    "y ~ . - large - x4 + factor(large) + x2:g + log(x5^2 + 1)",
    f"y ~ x3:x1 + {' + '.join(f'x{j}' for j in range(21, -1, -1))}",
    "y ~ x1 + x3 + T",
    "y ~ pca(. - large, k = 3) + g",
    "y ~ pca(x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, k = 2)",
]


def results(formula, data, subset):
    fit = cp.dlda(formula, data, subset=subset)
    again = fit.update(". ~ . + z + x4", subset=None)
    loaded = pickle.loads(pickle.dumps(fit))
    predictions = fit.predict(data), again.predict(), loaded.cv(folds=2, seed=1).prediction
    return [fit.means, cp.model_matrix(formula, data), *(each.posterior for each in predictions)]


@pytest.mark.parametrize("how", STORAGE)
@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize(
    ("dtype", "gaps", "subset"),
    [
        (float, False, None),
        (float, True, [*range(50, 2, -1), 9, 9]),
        (np.float32, True, None),
        (np.int64, False, slice(5, None)),
    ],
)
def test_bulk_equals_by_column(how, formula, dtype, gaps, subset, monkeypatch):
    data = stored(how, columns(dtype, gaps))
    assert as_table(data).panel is not None
    found = results(formula, data, subset)
    monkeypatch.setattr(panel, "LONG_COLUMN", 0)
    assert as_table(data).panel is None
    for one, other in zip(found, results(formula, data, subset), strict=True):
        assert list(one.columns) == list(other.columns)
        assert_close(one.to_numpy(), other.to_numpy(), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ . - x2", "y ~ x1", "y ~ pca(., k = 2)"])
@pytest.mark.parametrize("subset", [None, slice(10, None)])
def test_a_later_write_to_the_data_changes_nothing(formula, subset):
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(N_ROWS, 15)))
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(15)], copy=False)
    data["y"] = np.resize([0, 1], N_ROWS)
    expected = cp.dlda("y ~ x1 + x2", data).means
    fit = cp.dlda(formula, data, subset=subset)
    prediction, before = fit.predict(data), fit.predict(data.copy()).posterior
    x[:] = 0
    assert_close(fit.update("y ~ x1 + x2", subset=None).means, expected)
    assert_close(prediction.posterior, before)


def test_an_arrow_table_is_read_in_bulk():
    table, frame = (stored(how, columns(gaps=True)) for how in ("Arrow", STORAGE[0]))
    assert as_table(table).panel is not None
    pd.testing.assert_frame_equal(*(cp.model_matrix(FORMULAS[1], each) for each in (table, frame)))


@pytest.mark.parametrize("how", [*STORAGE, "Arrow"])
def test_refusals_reach_the_panels_columns(how):
    named = columns()
    del named["large"]
    with pytest.raises(cp.ClassipyError, match="'x7', which looks like row numbers"):
        cp.dlda("y ~ .", stored(how, named | {"x7": np.arange(1.0, N_ROWS + 1)}))
    fit = cp.dlda("y ~ .", stored(how, named))
    with pytest.raises(cp.ClassipyError, match="x7 is infinite"):
        fit.predict(stored(how, named | {"x7": np.full(N_ROWS, np.inf)}))
    with pytest.raises(cp.ClassipyError, match="'g' was a factor"):
        fit.predict(stored(how, named | {"g": np.zeros(N_ROWS)}))


def test_large_integers_beside_a_null_stay_exact():
    polars = pytest.importorskip("polars")
    data = polars.DataFrame({f"n{j}": [2**60, 2**60 + 1, None, 2**60] for j in range(12)})
    assert cp.model_matrix("~ factor(n3)", data).iloc[:, 1].tolist() == [0, 1, 0]


@pytest.mark.parametrize("how", [*STORAGE, "Arrow"])
@pytest.mark.parametrize("model", [cp.lda, cp.glm_binomial])
def test_a_response_of_floats_may_lie_in_the_panel(how, model):
    named = columns() | {"y": np.resize([0.0, 1.0, 1.0], N_ROWS)}
    alone = model("y ~ x1", {name: named[name] for name in ("y", "x1")})
    found = model("y ~ x1", stored(how, named))
    pd.testing.assert_frame_equal(found.predict().posterior, alone.predict().posterior)


@pytest.mark.parametrize("dtype", ["f4", ">f8"])
def test_other_floats_are_fitted_and_refused_alike(dtype):
    x = np.random.default_rng(0).normal(size=(N_ROWS, 12)).astype(dtype)
    x[:, 0] = np.resize([0, 1], N_ROWS)
    data = pd.DataFrame(x, columns=["y", *"abcdefghijk"], copy=False)
    assert_close(cp.dlda("y ~ .", data).means, cp.dlda("y ~ .", data.astype(float)).means)
    x[3, 4] = np.inf
    with pytest.raises(cp.ClassipyError, match="d is infinite"):
        cp.dlda("y ~ .", data)


@pytest.mark.parametrize("removed", ["", " - x3", " - g - z - x0", " - y - pi"])
def test_a_dot_less_some_columns_equals_the_full_algebra(removed):
    data = stored(STORAGE[0], columns()).drop(columns="large")
    short, full = f"y ~ .{removed}", f"y ~ 1 + .{removed}"
    pd.testing.assert_frame_equal(cp.model_matrix(short, data), cp.model_matrix(full, data))
    terms = [read_formula(formula, as_table(data)).terms for formula in (short, full)]
    assert terms[0] == terms[1]
    assert hash(terms[0]) == hash(terms[1])


@pytest.mark.parametrize("model", [cp.dlda, cp.dqda])
@pytest.mark.parametrize("shape", [(64, 4096), (64, 4097), (60, 14_000), (1100, 1100)])
def test_moments_in_panels_keep_their_digits(model, shape):
    rng = np.random.default_rng(0)
    near = rng.integers(-(2**20), 2**20, shape) / 2**20  # exact at an offset of 1e9
    near[:, -2] = 0.25
    y = np.arange(shape[0]) % 3
    data = pd.DataFrame(near + 1e9).add_prefix("x").assign(y=y)
    fit = model("y ~ .", data)
    parts = [near[y == k] for k in range(3)]
    variances = np.array([part.var(axis=0, ddof=1) for part in parts])
    if model is cp.dlda:
        variances[:] = np.average(variances, 0, [len(part) - 1 for part in parts])
    assert_close(fit.means.to_numpy() - 1e9, [part.mean(axis=0) for part in parts], 0, 3e-7)
    # Several blocks of rows are merged through their means, which are rounded at 1e9.
    assert_close(fit.variances.to_numpy(), variances, 1e-12 if len(y) < 512 else 1e-7)
    assert fit.constant_predictors == [f"x{shape[1] - 2}"]
