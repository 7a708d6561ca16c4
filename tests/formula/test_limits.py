"""Past a limit, the refusal comes before the allocation. Within them, the data is copied once."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.formula import prepare


@contextmanager
def allocating_under(n_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < n_bytes
    finally:
        tracemalloc.stop()


def numbers(n, p):
    frame = pd.DataFrame(np.random.default_rng(0).random((n, p))).add_prefix("x")
    return frame.assign(y=np.arange(n) % 2)


def added(pattern, count):
    return " + ".join(pattern.format(i) for i in range(count))


N = 500_000
TALL = numbers(N, 2).assign(g=np.arange(N) % 2000, h=np.arange(N) % 499)
WIDE = numbers(10, 2000)
PAST_A_LIMIT = {
    "length": ("y ~ " + "x0 + " * 100_000 + "x1", WIDE, "500,000"),
    "brackets": ("y ~ " + "(" * 5000 + "x0" + ")" * 5000, WIDE, "60 deep"),
    "calls": ("y ~ " + "log(" * 5000 + "x0" + ")" * 5000, WIDE, "60 deep"),
    "signs": ("y ~ " + "-" * 5000 + "x0", WIDE, "60 deep"),
    "chain": ("y ~ I(" + "x0 * " * 5000 + "x0)", WIDE, "60 deep"),
    "pairs": ("y ~ .^2", WIDE, "200,000 terms"),
    "long terms": ("y ~ . %in% .", WIDE, "200,000 terms"),
    "sequence": ("y ~ cut(x0, 1:1e9)", WIDE, "10,000"),
    "list": ("y ~ cut(x0, c(" + "1:9999, " * 1000 + "0))", WIDE, "10,000"),
    "intervals": ("y ~ cut(x0, 1e9)", WIDE, "10,000"),
    "arguments": ("y ~ pmax(" + "x0 + 1, " * 200 + "0)", TALL, "100 arguments"),
    "computed columns": ("y ~ " + added("I(x0 + {})", 1001), TALL, "500,000,000 cells"),
    "degree": ("y ~ poly(x0, 5000)", TALL, "100"),
    "knots": ("y ~ ns(x0, 5000)", TALL, "100"),
    "crossed bases": ("y ~ poly(x0, 40):ns(x1, 40)", TALL, "500,000,000 cells"),
    "many bases": ("y ~ " + added("poly(x0 + {}, 90, raw=T)", 12), TALL, "500,000,000 cells"),
    "open quotes": ("y ~ " + '"\\' * 100_000, WIDE, "never closed"),
    "cells": ("y ~ factor(g)", TALL, "500,000,000 cells"),
    "crossed factors": ("y ~ factor(h):factor(h + 1)", TALL, "200,000 columns"),
    "interaction": ("y ~ interaction(g, h)", TALL[:5000], "200,000 levels"),
    "levels": ("y ~ factor(x0)", TALL[:200_001], "200,000 levels"),
    "classes": ("factor(g) ~ x0", TALL, "limit is 500"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_refusal_comes_before_allocation(case):
    prepare("y ~ poly(x0, 2) + ns(x1, 2)", WIDE)  # or their imports would be counted
    formula, data, limit = PAST_A_LIMIT[case]
    with allocating_under(100 * N), pytest.raises(cp.ClassipyError, match=limit) as caught:
        prepare(formula, data)
    assert len(str(caught.value)) < 500


def test_a_subset_of_a_huge_text_column_has_its_levels_in_order():
    labels = ["b", "B2", "a"] * 2 + [f"id{i}" for i in range(200_001)]
    data = {"y": np.arange(len(labels)) % 2, "g": labels}
    assert prepare("y ~ g", data, subset=range(6)).sample.layout.names == ("gb", "gB2")
    with pytest.raises(cp.ClassipyError, match="identifier"):
        prepare("y ~ g", data)


def test_a_written_out_formula_may_pass_the_length_limit():
    data = numbers(6, 600).rename(
        columns=lambda name: name if name == "y" else name.ljust(900, "_")
    )
    fit = cp.dlda("y ~ .", data).update(f". ~ . - {data.columns[0]}")
    assert len(fit.formula) > 500_000
    assert fit.update(prior=[0.3, 0.7]).means.shape == (2, 599)


@pytest.mark.parametrize("n_missing", [0, 1])
def test_the_data_is_copied_once(n_missing):
    data = numbers(200_000, 20)
    data.iloc[:n_missing, 3] = np.nan
    with allocating_under(1.25 * data.memory_usage().sum()):
        assert prepare("y ~ .", data).n_dropped == n_missing
