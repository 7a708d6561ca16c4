"""Levels sort as R's do under ICU in an English locale."""

import numpy as np
import pandas as pd

import classipy as cp
from classipy.rcompat.collation import collation_key
from tests.support import load_reference


def test_labels_in_many_scripts_sort_as_in_r():
    levels = load_reference("collation")
    assert len(levels) > 3000
    assert sorted(set(levels), key=collation_key) == levels


def test_the_baseline_is_rs():
    towns = ["Kilis", "K\u0131rklareli", "Kocaeli"]
    assert [label for label in load_reference("collation") if label in towns] == towns
    data = pd.DataFrame({"town": towns[::-1] * 4, "x": np.arange(12.0) ** 2})
    assert cp.lda("town ~ x", data).levels == towns
