"""The split into training and test rows."""

import pandas as pd
import pytest

import classipy as cp
from tests.support import load_reference

R = load_reference("random")


@pytest.mark.parametrize("size", [20, 20.0, 20.7, 0.139])
def test_the_training_rows_are_rs(size):
    iris = cp.load_dataset("iris")
    train, test = cp.train_test_split(iris, size, seed=5)
    assert (train.index + 1).tolist() == R["split"]
    pd.testing.assert_frame_equal(test, iris.drop(train.index))


def test_repeated_index_labels_lose_no_row():
    train, test = cp.train_test_split(pd.DataFrame({"x": range(6)}, index=[0] * 6), 4, seed=1)
    assert sorted([*train["x"], *test["x"]]) == list(range(6))


@pytest.mark.parametrize("size", [0, 10, 1.0, 0.01, -0.5, True, "5", float("nan")])
def test_a_size_that_leaves_a_side_empty_is_refused(size):
    with pytest.raises(cp.ClassipyError, match="size must"):
        cp.train_test_split({"x": list(range(10))}, size)
