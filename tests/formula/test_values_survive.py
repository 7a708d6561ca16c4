"""No value is changed on its way from a frame to the design."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import classipy as cp
from classipy.formula import prepare
from tests.catalogue import made_up
from tests.support import assert_close

DATA = made_up(0, 60, 2).reset_index(drop=True)


@pytest.mark.parametrize("count", [127, 128, 129, 257, 300])
@pytest.mark.parametrize("term", ["factor(g)", "text", "factor(g):x"])
def test_a_new_row_keeps_its_level_among_many(count, term):
    g = np.repeat(np.arange(count), 4)
    data = pd.DataFrame({"y": np.arange(len(g)) % 2, "g": g, "x": 2.0})
    data["text"] = [f"s{k:03}" for k in g]
    prepared = prepare(f"y ~ {term}", data)
    for rows in ([0], [4, 5], [len(g) - 1]):
        assert_close(prepared.design.encode(data.iloc[rows]).matrix[:], prepared.sample.x[rows])


def test_codes_past_sixteen_bits():
    levels = ", ".join(map(str, range(190)))
    term = f"interaction(factor(a, levels = c({levels})), factor(b, levels = c({levels})))"
    data = {"y": [0, 1] * 2, "a": [0, 189, 0, 189], "b": [0, 0, 189, 189]}
    prepared = prepare(f"y ~ {term}", data)
    assert prepared.design.encode({"a": 189, "b": 189}).matrix[:].tolist() == [[0, 0, 1]]


def test_predictions_and_effects_with_300_levels():
    g = np.repeat(np.arange(300), 10)
    data = {"g": g, "y": (np.arange(3000) % 10 == 0) == (g < 150)}
    fit = cp.glm_binomial("y ~ factor(g)", data)
    assert_close(fit.predict({"g": 0}, type="response"), [0.1], 1e-6)
    assert_close(fit.marginal_effects().iloc[:, 0], [0.0] * 149 + [0.8] * 150, 0, 1e-6)


TIMES = pd.Series(pd.date_range("2020-01-01", periods=60, freq="h", tz="Asia/Tokyo"))


def test_the_same_instants_in_any_zone():
    fit = cp.glm_binomial("y ~ t + I(t >= '2020-01-02')", DATA.assign(t=TIMES))
    assert prepare("y ~ x", DATA.assign(t=TIMES), subset="t < '2020-01-02'").sample.y.size == 24
    utc = pd.DataFrame({"t": TIMES.dt.tz_convert("UTC")})
    for new in (utc, utc.astype(object), pl.from_pandas(utc), pa.table({"t": TIMES})):
        assert_close(fit.predict(new, type="response"), fit.fitted)
    assert abs(fit.setx()["t"][0] - TIMES.mean()) < pd.Timedelta("1ms")
    assert cp.lda("y ~ poly(t, 2)", DATA.assign(t=TIMES)).boundary().roots is not None


def test_a_change_in_the_type_of_time_is_refused():
    columns = [TIMES, TIMES.dt.tz_localize(None), TIMES - TIMES[0], DATA["x"]]
    for then in columns:
        for fit in (cp.lda("y ~ t", DATA.assign(t=then)), cp.prcomp({"t": then})):
            for now in (column for column in columns if column is not then):
                with pytest.raises(cp.ClassipyError, match="when the model was fitted"):
                    fit.predict({"t": now})
    with pytest.raises(cp.ClassipyError, match="with and without"):
        cp.model_matrix("~ I(a - b)", {"a": columns[0], "b": columns[1]})
    with pytest.raises(cp.ClassipyError, match="with and without"):
        cp.model_matrix("~ t", {"t": [columns[0][0], columns[1][1]]})


@pytest.mark.parametrize("dtype", ["float32", "float16", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(z <= 0.3)", [1, 1, 1, 0]),
        ("I(z != 0.3)", [1, 1, 0, 1]),
        ("I(abs(z) > 0.2)", [0, 0, 1, 1]),
        ("I(z %in% c(0.1, 0.3))", [1, 0, 1, 0]),
        ("cut(z, c(0, 0.2, 0.4))", [0, 0, 1, 1]),
    ],
)
def test_narrow_floats_compare_as_written(dtype, term, expected):
    z = pd.Series([0.1, 0.2, 0.3, 0.4, None]).astype(dtype)
    assert cp.model_matrix(f"~ {term}", {"z": z}).iloc[:4, 1].tolist() == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("form", ["Int64", "int64[pyarrow]", object, list, pl.Series, pa.array])
def test_large_identifiers_stay_exact_beside_a_gap(form, sign):
    ids = [sign * (2**60 + k) for k in (0, 1, 5000, 5001)] * 4 + [None]
    column = form(ids) if form in (list, pl.Series, pa.array) else pd.Series(ids, dtype=form)
    data = {"id": column, "y": np.arange(17) // 4 % 2}
    assert cp.model_matrix("~ factor(id)", data).shape == (16, 4)
    for condition in (f"id == {ids[1]}", f"id %in% c({ids[1]})", f"id == '{ids[1]}'"):
        assert prepare("y ~ 1", data, subset=condition).index.tolist() == [1, 5, 9, 13]
    assert cp.model_matrix("~ id", data)["id"][0] == sign * 2.0**60


def test_object_columns_through_dask(tmp_path):
    data = DATA.assign(
        b=pd.Series([None, *(DATA["z"][1:] > 0)], dtype=object),
        k=pd.Series(np.arange(60) % 7, dtype=object),
        code=[str(k % 5) for k in range(60)],
    )
    data.to_csv(tmp_path / "rows.csv", index=False)
    for formula, frame in (
        ("y ~ b + k + code", dd.from_pandas(data, 3)),
        ("y ~ b + k", dd.read_csv(tmp_path / "rows.csv", blocksize=1500)),
    ):
        fit, lazy = cp.glm_binomial(formula, data), cp.glm_binomial(formula, frame)
        pd.testing.assert_series_equal(lazy.coef, fit.coef)
        assert_close(fit.predict(frame, type="response").compute().dropna(), fit.fitted)


def test_a_level_seen_only_in_a_dropped_row_through_dask():
    data = DATA.copy()
    data.loc[0, ["y", "g", "x"]] = "other", "other", np.nan
    lazy = cp.lda("y ~ x + g", dd.from_pandas(data, 2))
    assert_close(lazy.means, cp.lda("y ~ x + g", data).means)


def test_unusual_polars_and_arrow_columns():
    frame = pl.from_pandas(DATA).with_columns(
        struct=pl.struct("x", "g"),
        array=pl.concat_list("x", "z").list.to_array(2),
        wide=pl.lit(2**100, pl.Int128),
    )
    views = pa.table(DATA).set_column(3, "g", pa.array(list(DATA["g"]), pa.string_view()))
    newest = frame.drop("wide").with_columns(pl.col("g").cast(pl.Enum(["p", "q", "r"])))
    expected = cp.lda("y ~ x + g", DATA).fitted
    for data in (frame, views, views.to_batches()[0], pa.table(newest)):
        fit = cp.lda("y ~ x", data).update(". ~ . + g")
        assert_close(fit.predict(data, type="response"), expected)
    assert cp.lda("y ~ .", pa.table(DATA[::-3].sort_values("x"))).nobs == 20


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow"])
def test_a_write_through_numpy_changes_no_fit(form):
    x = np.random.default_rng(0).uniform(1, 2, (3, 400_000))
    columns = {"a": x[0], "b": x[1], "y": (x[2] > 1.5) * 1.0}
    make = {"pandas": lambda c: pd.DataFrame(c, copy=False), "polars": pl.DataFrame}
    data = make.get(form, pa.table)(columns)
    fit, pca = cp.lda("y ~ log(a)", data), cp.prcomp(data)
    before = fit.update(". ~ . + b").means, pca.x
    x *= 100
    assert fit.update(". ~ . + b").means.equals(before[0])
    assert pca.x.equals(before[1])


@pytest.mark.parametrize("subset", [None, [5, 1, 1, 2, 3, 8, 7], "a > 1.5"])
@pytest.mark.parametrize("formula", ["y ~ a", "y ~ log(a)", "log(y) ~ a", "y ~ factor(g)"])
def test_a_fit_keeps_every_row_of_its_numeric_response(formula, subset):
    x = np.random.default_rng(0).uniform(1, 2, (3, 6000))
    x[1, 100] = np.nan
    data = pd.DataFrame({"a": x[0], "y": x[1], "g": np.arange(6000) % 40}, copy=False)
    fit, expected = cp.lm(formula, data, subset=subset), cp.lm("a ~ y", data).fitted
    x *= 100
    assert fit.update("a ~ y", subset=None).fitted.equals(expected)


def test_an_ordered_column_is_coded_against_its_first_level():
    mroz = cp.load_dataset("mroz")
    mroz["old"] = pd.cut(mroz["age"], [29, 45, 60])
    assert np.exp(cp.glm_binomial("inlf ~ old", mroz).coef.iloc[1]) == pytest.approx(
        0.720, abs=5e-4
    )
    assert list(cp.model_matrix("~ ordered(old)", mroz))[1] == "ordered(old).L"


def test_a_series_is_a_column_or_a_row():
    fit, values = cp.lda("y ~ x", DATA), [0, 1, None, 3]
    expected = fit.predict({"x": values}).posterior
    for series in (pd.Series(values, name="x"), pl.Series("x", values)):
        assert fit.predict(series).posterior.equals(expected)
    assert fit.predict(DATA.iloc[0].rename("x")).posterior.shape == (1, 2)


@pytest.mark.parametrize("subset", [None, [5, 1, 1, 2, 3, 8, 7], "x > 2"])
def test_rows_left_out_are_kept_apart_from_the_caller(subset):
    x, z = np.arange(9.0), np.r_[np.nan, np.arange(8.0) ** 2]
    data = {"y": np.arange(9) % 3, "x": x, "z": z}
    expected = {"x": x.copy(), "z": z.copy()}
    table = prepare("y ~ x + z", data, subset=subset).table
    x[:] = z[:] = -1
    for name, values in expected.items():
        np.testing.assert_array_equal(table.read(name), values)


@pytest.mark.parametrize("together", [False, True])
def test_a_short_wide_frame_of_mixed_types(together):
    types = [float, "Float64", "float32", int, "Int64", "uint8", pd.SparseDtype(float), object] * 2
    types += [float] * 20
    columns = [pd.Series([j, 1, 1], dtype=dtype, name=f"x{j}") for j, dtype in enumerate(types)]
    data = pd.concat(columns, axis=1)
    data = data.copy() if together else data
    data.loc[2, "x1"] = data.loc[2, "x4"] = pd.NA
    assert cp.model_matrix("~ . - 1", data).to_numpy().tolist() == [[*range(36)], [1] * 36]
