"""A design that keeps wide factors as codes equals the one with every column written out."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import classipy as cp
from classipy.formula import prepare
from classipy.formula.design import matrix
from classipy.numerics.coded_matrix import CodedMatrix
from tests.support import assert_close

RNG = np.random.default_rng(0)
N = 1200
DATA = pd.DataFrame(RNG.uniform(1, 2, (N, 2)), columns=["x", "z"]).assign(
    y=RNG.integers(0, 2, N),
    g=pd.Categorical(RNG.integers(0, 40, N)),
    h=RNG.choice([*"abc"], N),
    k=RNG.integers(0, 12, N),
)
DATA.loc[3, "x"] = DATA.loc[5, "g"] = np.nan
RIGHT_SIDES = [
    "g",
    "x + g + z",
    "g - 1",
    "x * g",
    "x:g - 1",
    "g:x:z + h",
    "g * h",
    "h:g - 1",
    "h / g",
    "factor(k):h",
    "g * poly(z, 2)",
    "bs(z, 4):g + x",
    "ordered(h) * g",
    "g * I(x > 1.5)",
]


def arrays(formula):
    data = prepare(formula, DATA)
    order = np.random.default_rng(1).permutation(len(data.sample))
    # The training rows lack a level, so the design is learnt again.
    train = order[:900][DATA["g"][data.index].to_numpy()[order[:900]] != 7]
    split = data.split(train, order[900:])
    new = [data.design.encode(rows).matrix for rows in (DATA[:9], DATA[:0], DATA[3:4])]
    sample = data.sample
    parts = [sample, sample.take(order[:50]), sample.take(order[:0]), split.train, split.test]
    parts.append(sample.select(np.arange(sample.width)[::-2]))
    return sample.matrix, [*(part.x for part in parts), *(x[:] for x in new), split.scorable]


@pytest.mark.parametrize("right", RIGHT_SIDES)
def test_same_as_written_out(right, monkeypatch):
    coded, found = arrays(f"y ~ {right}")
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    dense, expected = arrays(f"y ~ {right}")
    assert isinstance(coded, CodedMatrix)
    assert isinstance(dense, np.ndarray)
    for a, b in zip(found, expected, strict=True):
        assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize("level", [0, 1])
def test_infinite_values(level):
    data = DATA.assign(z=DATA["z"].mask((DATA["g"] == level).cumsum() == 1, np.inf))
    with pytest.raises(cp.ClassipyError, match="z is infinite"):
        prepare("y ~ z:g", data)


def test_a_held_out_row_that_becomes_infinite_is_not_scored():
    data = DATA.dropna().assign(z=np.r_[1.0, 3.0, 2.0, np.ones(N - 5)])
    prepared = prepare("y ~ g:I(1 / (max(z) + 1 - z))", data)
    split = prepared.split(np.arange(2, len(data)), np.arange(2))
    assert split.scorable.tolist() == [True, False]
    assert len(split.test) == 1


@pytest.mark.parametrize("right", ["x + g", "g + x:g - 1"])
def test_dask(right, monkeypatch):
    frame = dd.from_pandas(DATA.assign(row=np.arange(N)), 4)
    lazy = cp.glm_binomial(f"y ~ {right}", frame[frame.row >= 300])  # the first part is empty
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    assert_close(lazy.coef, cp.glm_binomial(f"y ~ {right}", DATA[300:]).coef)
