"""Data and R's answers, for every test file."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import classipy as cp

REFERENCE = Path(__file__).parent / "reference"


@cache
def _read(name):
    if name in cp.list_datasets():
        return cp.load_dataset(name)
    return pd.read_csv(REFERENCE / "data" / f"{name}.csv")


def load_data(name):
    """A shipped data set, or one of those under reference/data."""
    return _read(name).copy()


def load_reference(name):
    return json.loads((REFERENCE / f"{name}.json").read_text(encoding="utf-8"))


def assert_close(actual, expected, rtol=1e-7, atol=0.0):
    """Compare numbers of any container, reading R's null as NaN."""
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    np.testing.assert_allclose(actual.squeeze(), expected.squeeze(), rtol=rtol, atol=atol)
