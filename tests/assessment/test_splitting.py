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


@pytest.mark.parametrize(
    "sizes",
    [
        {"train_size": 20},
        {"train_size": 0.139},
        {"test_size": 130},
        {"test_size": 0.861},
        {"train_size": 0.139, "test_size": 0.861},
    ],
)
def test_either_size_gives_rs_training_rows(sizes):
    train, test = cp.train_test_split(cp.load_dataset("iris"), seed=5, **sizes)
    assert (train.index + 1).tolist() == R["split"]
    assert len(test) == 130


@pytest.mark.parametrize(
    ("sizes", "counts"),
    [
        ({"test_size": 0.07}, (93, 7)),
        ({"test_size": 0.001}, (99, 1)),
        ({"train_size": 0.57, "test_size": 0.43}, (56, 44)),
        ({"size": 0.5, "test_size": 10}, (50, 10)),
    ],
)
def test_the_parts_sizes(sizes, counts):
    train, test = cp.train_test_split({"x": list(range(100))}, **sizes)
    assert (len(train), len(test)) == counts
    assert len({*train["x"], *test["x"]}) == sum(counts)
    assert test["x"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({}, "Give train_size or test_size"),
        ({"size": 3, "train_size": 3}, "mean the same"),
        ({"train_size": 0.8, "test_size": 0.3}, "come to 11 rows"),
        ({"test_size": 0.95}, "test_size must leave rows"),
        ({"size": list(range(10)), "test_size": 0.3}, "takes one frame"),
    ],
)
def test_sizes_that_do_not_fit_together_are_refused(sizes, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.train_test_split({"x": list(range(10))}, **sizes)
