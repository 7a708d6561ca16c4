"""R's random stream, and the folds and splits drawn from it."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

from classipy.errors import ClassipyError
from classipy.rcompat.collation import collation_key
from classipy.rcompat.fold_draws import plain_folds, stratified_folds, stratified_holdouts
from classipy.rcompat.random_stream import RRandom
from tests.support import load_reference

R = load_reference("random")


def digest(x):
    return [*x[:3].tolist(), int((x % 1009) @ (np.arange(1, len(x) + 1) % 1013))]


@pytest.mark.parametrize("case", R["streams"], ids=lambda case: case["seed"])
def test_the_stream_is_rs(case):
    stream = RRandom(case["seed"])
    for draw in case["samples"]:
        assert digest(stream.sample(draw["n"], draw["size"])) == draw["without"]
        assert digest(stream.sample(draw["n"], draw["size"], replace=True)) == draw["with"]
    assert stream.runif(4, [-1, 5], 5).tolist() == case["runif"]
    np.testing.assert_allclose(stream.rnorm(6, [10, 20], [2, 0, 1]), case["rnorm"], rtol=1e-14)
    assert stream.runif(1)[0] == case["last"]


def test_folds_are_carets():
    for case in R["resamples"]:
        settings = case["classes"], case["folds"], case["repeats"], case["seed"]
        assert stratified_folds(np.array(case["y"]), *settings).tolist() == case["fold_ids"]


def test_holdouts_are_carets():
    cases = [case for case in R["resamples"] if case["holdouts"]]  # else caret had no test row
    assert len(cases) > 15
    for case in cases:
        masks = stratified_holdouts(
            np.array(case["y"]), case["classes"], case["p"], 2, case["seed"]
        )
        assert [(np.flatnonzero(mask) + 1).tolist() for mask in masks] == case["holdouts"]


def test_plain_folds_are_glmnets():
    for case in R["plain"]:
        assert plain_folds(32, case["folds"], case["seed"]).tolist() == case["fold_ids"]


def test_text_sorts_as_in_r():
    ordered = ["_x", "-1", "-2", "<=50K", ">50K", "1", "10", "2", "a", "A", "a b", "a.c", "ab"]
    ordered += ["b", "B", "é", "f"]
    assert sorted(set(ordered), key=collation_key) == ordered


def test_any_sequence_is_drawn_by_the_same_positions():
    positions = RRandom(3).permutation(4)
    for items in (range(10, 2, -2), list("abcd"), (1, "a", None, 2.5), np.arange(4.0)):
        assert RRandom(3).sample(items).tolist() == [items[i] for i in positions]
    series = pd.Series([5, 6, 7, 8], index=[3, 2, 1, 0])
    pd.testing.assert_series_equal(RRandom(3).sample(series), series.iloc[positions])
    assert RRandom(3).sample([7]).tolist() == [7]
    assert RRandom(3).sample(np.array(4)).tolist() == (positions + 1).tolist()


def test_no_seed_is_fresh_and_leaves_global_state_alone():
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert len({RRandom().runif(1)[0] for _ in range(3)}) > 1
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


def test_a_pickled_stream_carries_on():
    stream = RRandom(1)
    stream.sample(50)
    assert pickle.loads(pickle.dumps(stream)).runif(900).tolist() == stream.runif(900).tolist()


@pytest.mark.parametrize("seed", [1.5, "1", True, 2**31, -(2**31), np.nan, [1]])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(ClassipyError, match="seed must be a whole number"):
        RRandom(seed)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("sample", (3, 4), "replace=True"),
        ("sample", (3, -1), "size"),
        ("sample", (2.5,), "whole number"),
        ("sample", ({1, 2},), "not from a set"),
        ("sample", ([], 1, True), "empty"),
        ("sample", (5, 10**12, True), "size"),
        ("runif", (2, 1, 0), "above max"),
        ("rnorm", (2, 0, -1), "negative"),
        ("rnorm", (2, np.nan), "finite"),
    ],
)
def test_bad_draws_are_refused(method, arguments, message):
    with pytest.raises(ClassipyError, match=message):
        getattr(RRandom(1), method)(*arguments)
