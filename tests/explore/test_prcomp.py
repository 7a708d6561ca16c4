"""Principal components: against R, on hard data, and as figures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import classipy as cp
from tests.plots.drawn import points
from tests.support import assert_close, load_data, load_reference


@pytest.mark.parametrize("r", load_reference("wide")["prcomp"], ids=lambda r: r["data"])
def test_prcomp(r):
    data = load_data(r["data"])
    pca = cp.prcomp(data.drop(columns=r["drop"]), r["center"], r["scale"], rank=r["rank"])
    assert_close(pca.sdev, r["sdev"], rtol=1e-10, atol=1e-13)
    assert_close(pca.x.iloc[r["rows"]], r["x"], rtol=1e-8)
    assert_close(pca.predict(data.iloc[r["rows"], ::-1]), r["x"], rtol=1e-8)
    assert str(pca.summary()).splitlines() == [line.rstrip() for line in r["summary"]]
    if r["printout"]:
        assert str(pca).splitlines() == [line.rstrip() for line in r["printout"]]


def test_the_lectures_principal_components(wines):
    table = cp.prcomp(wines.drop(columns="Class"), scale=True).summary()
    rows = {}
    for line in str(table).splitlines()[1:]:
        rows.setdefault(line[:8], []).extend(line[22:].split())
    assert " ".join(rows["Standard"]) == (
        "2.169 1.5802 1.2025 0.9587 0.92369 0.80103 0.74232 0.59039 0.53746 0.5008 0.47517 0.41079 "
        "0.32151"
    )
    assert " ".join(rows["Proporti"][:7]) == "0.362 0.1921 0.1112 0.0707 0.06563 0.04936 0.04239"
    assert " ".join(rows["Cumulati"][:7]) == "0.362 0.5541 0.6653 0.7360 0.80163 0.85098 0.89337"


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 12), st.booleans(), st.booleans())
def test_components_rebuild_the_data_in_any_row_order(seed, n, width, center, scale):
    data = pd.DataFrame(np.random.default_rng(seed).normal(1, 2, (n, width))).add_prefix("x")
    pca = cp.prcomp(data, center, scale)
    rebuilt = pca.x @ pca.rotation.T * (pca.scale if scale else 1) + (pca.center if center else 0)
    assert_close(rebuilt, data, atol=1e-10)
    assert_close(np.linalg.norm(pca.x, axis=0) / np.sqrt(n - 1), pca.sdev, atol=1e-10)
    assert_close(cp.prcomp(data[::-1], center, scale).x[::-1], pca.x, atol=1e-8)


def test_each_components_largest_loading_is_positive(wines):
    rotation = cp.prcomp(wines, scale=True).rotation
    assert (rotation.max() > -rotation.min()).all()


def test_a_small_component_keeps_its_digits_under_an_offset_and_across_blocks():
    first, second = np.tile([[1, 1, -1, -1], [1, -1, 1, -1]], 20_000)
    data = {"a": 2.0**26 + first + second / 2**22, "b": first - second / 2**22}
    expected = np.array([1, 2.0**-22]) * np.sqrt(2 * 80_000 / 79_999)
    pca = cp.prcomp(data)
    assert_close(pca.sdev, expected, rtol=1e-8)
    assert_close(pca.x.std(), expected, rtol=1e-8)


@pytest.mark.parametrize("n", [10, 300_000])
@pytest.mark.parametrize("together", [True, False])
def test_components_ignore_later_changes_to_the_data(n, together):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["a", "b"])
    data = data if together else data[["a"]].assign(b=data["b"] + 1)
    pca = cp.prcomp(data)
    before = pca.x
    data.iloc[0] = 100.0
    data.index += 1
    pd.testing.assert_frame_equal(pca.x, before)


@pytest.mark.parametrize("dtype", ["int32", "float32", "Int64"])
def test_a_large_frame_of_mixed_columns_is_read_as_its_numbers(dtype):
    rng = np.random.default_rng(0)
    plain = pd.DataFrame(rng.integers(0, 99, (200_000, 3)) * [1.0, 2, 3])
    mixed = plain.astype({1: dtype})
    assert_close(cp.prcomp(mixed).x[-5:], cp.prcomp(plain).x[-5:])
    with pytest.raises(cp.ClassipyError, match="numeric, unlike 'label'"):
        cp.prcomp(mixed.assign(label="a"))


def test_scores_keep_the_index_and_missing_rows(iris):
    pca = cp.prcomp(iris.drop(columns="Species"))
    new = iris[:2].set_axis(["p", "q"]).assign(**{"Sepal.Width": [np.nan, 3.0]})
    scores = pca.predict(new)
    assert scores.loc["p"].isna().all()
    assert_close(scores.loc["q"], pca.x.loc[1])
    assert pca.predict(iris[:0]).shape == (0, 4)


def test_scree_and_scores(wines):
    pca = cp.prcomp(wines.drop(columns="Class"), scale=True)
    assert_close([bar.get_height() for bar in pca.plot().patches], pca.tidy()["percent"])
    ax = pca.plot("scores", y="PC3", by=wines["Class"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC1 (36.2%)", "PC3 (11.1%)")
    assert_close(points(ax)["3"].get_offsets(), pca.x.loc[wines["Class"] == 3, ["PC1", "PC3"]])
    with pytest.raises(cp.ClassipyError, match="by has 5 rows"):
        pca.plot("scores", by=wines["Class"].head())


PAIR = {"a": [1.0, 2, 4], "b": [3.0, 1, 0]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.prcomp(load_data("iris")), "numeric, unlike 'Species'"),
        (lambda: cp.prcomp(PAIR | {"b": [1, np.nan, 2]}), "missing or infinite values, as in 'b'"),
        (lambda: cp.prcomp(PAIR | {"c": [np.inf, 1, 2]}), "infinite values, as in 'c'"),
        (lambda: cp.prcomp(PAIR | {"b": [1e200, 1, 2]}), "'b' are too large"),
        (lambda: cp.prcomp(PAIR | {"b": [0.1] * 3}, scale=True), "constant column.*'b'"),
        (lambda: cp.prcomp(PAIR | {"c": [0.1] * 3}, scale=True), "constant column.*'c'"),
        (lambda: cp.prcomp({"a": [1.0]}), "at least two rows"),
        (lambda: cp.prcomp(PAIR, scale="yes"), "True or False"),
        (lambda: cp.prcomp(PAIR).predict({"a": 1}), "no column 'b'"),
        (lambda: cp.prcomp(PAIR).predict({"a": 1, "b": np.inf}), "infinite values in 'b'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()
