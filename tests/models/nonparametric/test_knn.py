"""knn against a plain search, its shortcuts against refits, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import classipy as cp
from classipy.models.nonparametric.solvers import least_products
from tests.support import assert_close
from tests.twin.plain.nonparametric import squared_distances

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "ties": lambda rng, size: rng.integers(0, 3, size).astype(float),
    "an offset": lambda rng, size: rng.normal(size=size) + 1e9,
    "far clusters": lambda rng, size: (
        rng.normal(size=size) + 1e8 * rng.integers(0, 2, (size[0], 1))
    ),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size) ** 3,
    "tiny": lambda rng, size: rng.normal(size=size) * 1e-100,
}


def made_up(shape, n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = SHAPES[shape](rng, (n, p))
    return pd.DataFrame(x).add_prefix("x").assign(y=rng.permutation(n) % 3), x


def plain_shares(squares, y, k):
    last = np.sort(squares, axis=1)[:, [k - 1]] * (1 + (1e-4 if k > 1 else 1e-9))
    votes = (squares <= last) @ np.eye(3)[y]
    return votes / votes.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("p", "k"), [(1, 1), (3, 7), (3, 300), (30, 1), (30, 10), (30, 40)])
@pytest.mark.parametrize("shape", SHAPES)
def test_tree_and_products_find_what_a_plain_search_does(shape, p, k):
    data, x = made_up(shape, 800, p)
    fit, squares = cp.knn("y ~ .", data[:600], k=k), np.full((800, 600), np.inf)
    for i in range(800):
        others = np.flatnonzero(np.arange(600) != i)
        squares[i, others] = squared_distances(x[[i]], x[others])[0]
    expected = plain_shares(squares, data.y[:600], k)
    assert_close(fit.predict(data[600:]).posterior, expected[600:], 1e-12)
    assert_close(fit.loocv().posterior, expected[:600], 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("tile_cells", [1, 700, 2**21])
@pytest.mark.parametrize("count", [1, 9, 31, 32, 1001])
@pytest.mark.parametrize("order", ["shuffled", "rising", "falling", "all equal"])
def test_the_least_products_are_those_of_a_full_sort(monkeypatch, order, count, tile_cells, dtype):
    monkeypatch.setattr(least_products, "TILE_CELLS", tile_cells)
    rng = np.random.default_rng(0)
    left, right = rng.integers(-9, 9, (1001, 3)).astype(dtype), rng.integers(1, 4, (3, 7))
    ranks = left.sum(axis=1).argsort()
    left = {"rising": left[ranks], "falling": left[ranks[::-1]], "all equal": 0 * left}.get(
        order, left
    )
    values, rows = least_products.least_products(left, right.astype(dtype), count)
    products = (left @ right).T
    np.testing.assert_array_equal(values, np.sort(products)[:, :count])
    np.testing.assert_array_equal(values, np.take_along_axis(products, rows, axis=1))
    assert np.diff(np.sort(rows)).all()


@pytest.mark.parametrize(("k", "tie"), [(1, 1e-9), (4, 1e-4)])
@pytest.mark.parametrize("n_rivals", [2, 6, 60])
def test_gaps_too_fine_for_single_precision_decide_a_tie(k, tie, n_rivals):
    rng = np.random.default_rng(1)
    inside, outside = [1 + tie - 1e-10] * (n_rivals // 2), [1 + tie + 1e-10] * (n_rivals // 2)
    squares = np.r_[np.linspace(1, 0.9, k), inside, outside, rng.uniform(2, 3, 900)]
    y = np.r_[[0] * k, [1] * len(inside), [2] * (len(outside) + 900)]
    for query in rng.normal(size=(10, 50)):
        steps = rng.normal(size=(len(y), 50))
        x = query + steps * np.sqrt(squares / (steps**2).sum(axis=1))[:, None]
        fit = cp.knn("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), k=k)
        found = fit.predict(pd.DataFrame([query]).add_prefix("x"), type="probs")
        assert_close(found, np.array([k, len(inside), 0]) / (k + len(inside)), 1e-12)


def test_many_queries_come_back_in_their_own_order():
    data, x = made_up("normal", 3000, 2)
    expected = plain_shares(cdist(x, x[:200], "sqeuclidean"), data.y[:200], 3)
    assert_close(cp.knn("y ~ .", data[:200], k=3).predict(data).posterior, expected, 1e-12)


@given(
    st.integers(0, 999),
    st.sampled_from(list(SHAPES)[:2]),
    st.sampled_from([2, 12]),
    st.integers(1, 6),
)
def test_leave_one_out_scales_without_the_row(seed, shape, p, k):
    data, x = made_up(shape, 40, p, seed)
    sds = [np.delete(x, i, axis=0).std(axis=0) for i in range(40)]
    squares = np.array(
        [(((x - row) / sd) ** 2).sum(axis=1) for row, sd in zip(x, sds, strict=True)]
    )
    np.fill_diagonal(squares, np.inf)
    fit = cp.knn("y ~ .", data, k=k, scale=True)
    assert_close(fit.loocv().posterior, plain_shares(squares, data.y, k), 1e-12)


@pytest.mark.parametrize("shape", ["normal", "ties"])
def test_one_search_for_a_grid_equals_a_search_for_each_k(shape):
    fit = cp.knn("y ~ .", made_up(shape, 90, 3)[0])
    results = fit.tune({"k": [9, 1, 4], "scale": [False, True]}, folds=3, seed=1).results
    for row in results.itertuples():
        assert_close(row.Accuracy, fit.update(k=row.k, scale=row.scale).cv(3, seed=1).accuracy)


def test_a_tied_vote_goes_to_the_first_level_where_r_tosses_a_coin():
    data = pd.DataFrame({"y": ["b", "a"], "x": [0.1, 0.3]})
    prediction = cp.knn("y ~ x", data).predict({"x": 0.2})
    assert_close(prediction.posterior, [0.5, 0.5])
    assert prediction.class_.tolist() == ["a"]
    assert cp.knn("y ~ x", data, ref="b").predict({"x": 0.2}, type="class").tolist() == ["b"]


def test_any_number_of_neighbours_may_tie():
    data = pd.DataFrame({"y": np.arange(40_000) % 4 == 0, "x": np.arange(40_000) % 2})
    assert_close(cp.knn("y ~ x", data).predict({"x": [0, 1]}, type="response"), [0.5, 0])


def test_a_report_on_many_rows_says_that_it_scored_a_sample():
    fit = cp.knn("y ~ .", made_up("normal", 20_000, 1)[0])
    assert "a sample of 10,000 of the 20,000 training rows" in str(fit.summary())
    assert fit.glance()["n_scored"].item() == 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "whole number of at least 1"),
        ({"k": 2.5}, "whole number"),
        ({"k": 151}, "only 150 training rows"),
        ({"k": [1, 3]}, "use tune"),
        ({"scale": "yes"}, "True or False"),
    ],
)
def test_bad_settings_are_refused(iris, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.knn("Species ~ .", iris, **options)
