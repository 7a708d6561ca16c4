"""Formulas that R accepts, and that would give another model than the one meant."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import classipy as cp
from tests.support import assert_close

COUNTS = pd.DataFrame({"s": [1, 4, 9, 13, 18, 19], "f": [19, 16, 10, 7, 2, 0], "x": range(6)})
NUMBERINGS = {
    "from one": lambda d: d.assign(X=np.arange(1, 151)),
    "from zero, as floats": lambda d: d.assign(X=np.arange(150.0)),
    "from far": lambda d: d.assign(X=2**60 + np.arange(150)),
    "downwards": lambda d: d.assign(X=np.arange(150, 0, -1, dtype=np.uint8)),
    "with a gap": lambda d: d.assign(X=pd.array([None, *range(149)], dtype="Int64")),
    "with gaps first": lambda d: d.assign(X=[np.nan, np.nan, *range(148)]),
    "as objects": lambda d: d.assign(X=np.arange(150).astype(object)),
    "shuffled": lambda d: d.assign(X=np.arange(150)).sample(frac=1, random_state=1),
    "a training set": lambda d: d.assign(X=np.arange(150)).sample(100, random_state=1),
    "filtered": lambda d: d.assign(X=np.arange(150)).iloc[::3],
    "in polars": lambda d: pl.from_pandas(d).with_row_index("X"),
    "in Dask": lambda d: dd.from_pandas(d.assign(X=np.arange(150)[::-1]), npartitions=40),
}


@pytest.mark.parametrize("numbered", NUMBERINGS.values(), ids=NUMBERINGS)
def test_the_dot_refuses_row_numbers_whatever_their_name(iris, numbered):
    with pytest.raises(cp.ClassipyError, match="'X', which looks like row numbers"):
        cp.lda("Species ~ .", numbered(iris))


@pytest.mark.parametrize("n", [5, 6, 8])
def test_the_dot_refuses_the_row_numbers_of_a_small_frame(iris, n):
    data = iris.iloc[47 : 47 + n, [0, 4]].assign(Obs=np.arange(1, n + 1))
    with pytest.raises(cp.ClassipyError, match="'Obs', which looks like row numbers"):
        cp.lda("Species ~ .", data)


def test_row_numbers_can_be_left_out_or_named(iris):
    data = iris.assign(Obs=np.arange(1, 151))
    assert cp.lda("Species ~ . - Obs", data).loocv().error_rate == 0.02
    assert "Obs" in cp.lda("Species ~ . + Obs", data).means


@pytest.mark.parametrize(
    "column",
    [
        np.random.default_rng(0).choice(100_000, 150, replace=False),
        np.sort(np.random.default_rng(0).choice(100_000, 150, replace=False)),
        np.arange(1870, 2020),
        np.arange(150) % 75,
        pd.date_range("2020-01-01", periods=150),
        pd.date_range("2020-01-01", periods=150).date,
    ],
    ids=["incomes", "sorted incomes", "years", "repeats", "times", "dates"],
)
def test_the_dot_keeps_whole_numbers_that_measure_something(iris, column):
    assert "X" in cp.lda("Species ~ .", iris.assign(X=column)).means


@pytest.mark.parametrize(
    "right", ["educ + age | city", "educ + (1 | city)", "educ + (age || city)", "educ | city | age"]
)
def test_a_bare_bar_is_refused(mroz, right):
    with pytest.raises(cp.ClassipyError, match=r"bare \|.*factor\(.*I\(\)"):
        cp.glm_binomial(f"inlf ~ {right}", mroz)
    with pytest.raises(cp.ClassipyError, match=r"bare \|"):
        cp.glm_binomial("inlf ~ educ", mroz).update(f". ~ {right}")


@pytest.mark.parametrize("left", ["s + f", "(s + f)", "s + I(20 - s)", "s + (f + 1)"])
@pytest.mark.parametrize("fitter", [cp.glm_binomial, cp.multinom, cp.lda])
def test_added_counts_are_refused(fitter, left):
    with pytest.raises(cp.ClassipyError, match=r"cbind\(s, "):
        fitter(f"{left} ~ x", COUNTS)


def test_counts_and_sums_can_be_asked_for():
    assert_close(cp.glm_binomial("cbind(s, f) ~ x", COUNTS).coef["x"].round(3), 1.25)
    assert cp.lda("I(s + f) ~ x", COUNTS).levels == [19, 20]


def test_two_proportions_are_not_two_classes():
    data = {"s": [2, 8, 2, 8], "n": [10] * 4, "x": [0.0, 1, 2, 3]}
    with pytest.raises(cp.ClassipyError, match="trials as weights"):
        cp.glm_binomial("s / n ~ x", data)
