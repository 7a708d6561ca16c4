"""Long columns are copied in tiles and checked on the way, however they are stored."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.formula import prepare
from classipy.formula.frames.panel import LONG_COLUMN
from classipy.numerics.arrays import WIDEST_TILE
from tests.support import assert_close

NAMES = [f"x{j}" for j in range(12)]
LENGTHS = [LONG_COLUMN - 1, LONG_COLUMN, 70_000]


@pytest.fixture(params=["C", "F"])
def order(request):
    return request.param


def numbers(n, order):
    return np.asarray(np.random.default_rng(n).standard_normal((n, len(NAMES))), order=order)


def as_frame(x):
    frame = pd.DataFrame(x, columns=NAMES, copy=False)
    frame["y"] = np.arange(len(x)) % 2
    return frame


@pytest.mark.parametrize("n", [*LENGTHS, 600_000])
@pytest.mark.parametrize("gaps", [[], [(0, 0)], [(-1, -1), (-1, 3), (17, 3)]])
def test_the_design_is_the_complete_rows_and_knows_its_ranges(n, order, gaps):
    x = numbers(n, order)
    for cell in gaps:
        x[cell] = np.nan
    data, complete = prepare("y ~ .", as_frame(x)), x[~np.isnan(x).any(axis=1)]
    assert np.array_equal(data.sample.x, complete)
    assert data.n_dropped == n - len(complete)
    assert np.array_equal(data.sample.ranges, [complete.min(axis=0), complete.max(axis=0)])


@pytest.mark.parametrize("n", LENGTHS)
def test_ranges_are_those_of_the_terms_and_rows_used(n, order):
    x = numbers(n, order)
    frame = as_frame(x).assign(count=np.arange(n) % 7, flag=x[:, 5] > 0)
    sample = prepare("y ~ x0 * x1 + count + flag", frame, subset="x0 > 0").sample
    used = frame[x[:, 0] > 0]
    expected = np.column_stack([used[["x0", "x1", "count", "flag"]], used["x0"] * used["x1"]])
    assert np.array_equal(sample.x, expected.astype(float))
    for rows in (sample, sample.take(slice(100))):
        assert np.array_equal(rows.ranges, [rows.x.min(axis=0), rows.x.max(axis=0)])


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize(("value", "told"), [(-np.inf, "x7 is infinite"), (1e200, "x7 reaches")])
def test_a_value_too_large_is_refused_unless_its_row_is_dropped(n, order, value, told):
    x = numbers(n, order)
    x[-2, 7] = value
    with pytest.raises(cp.ClassipyError, match=told):
        cp.lda("y ~ .", as_frame(x))
    x[-2, 0] = np.nan
    assert prepare("y ~ .", as_frame(x)).n_dropped == 1


@pytest.mark.parametrize("n", LENGTHS)
def test_a_fit_keeps_the_columns_that_it_does_not_use(n, order):
    x, counts = numbers(n, order), np.arange(n) % 7
    frame = pd.DataFrame({**dict(as_frame(x).items()), "count": counts}, copy=False)
    formula = "y ~ x0 + x9 + count"
    fit, expected = cp.lda("y ~ x0", frame), cp.lda(formula, frame)
    x[:], counts[:] = 0, 0
    assert_close(fit.update(formula).means, expected.means, 0)


@pytest.mark.parametrize("n", LENGTHS)
def test_new_rows_read_in_place_are_checked_too(n):
    x = numbers(n, "F")
    fit = cp.lda("y ~ .", as_frame(x))
    expected = fit.predict(as_frame(x)).posterior.to_numpy().copy()
    x[-1, -1] = expected[-1] = np.nan
    assert_close(fit.predict(as_frame(x)).posterior, expected, 1e-12)
    x[-1, -1] = np.inf
    with pytest.raises(cp.ClassipyError, match="x11 is infinite"):
        fit.predict(as_frame(x))


@pytest.mark.parametrize("width", [WIDEST_TILE, WIDEST_TILE + 1, 3 * WIDEST_TILE])
@pytest.mark.parametrize("gaps", [[], [(0, 0), (-1, -1), (17, WIDEST_TILE - 1)]])
def test_wide_rows_are_copied_and_checked_in_every_tile(width, gaps):
    x = np.random.default_rng(0).standard_normal((2 * LONG_COLUMN, width))
    for cell in gaps:
        x[cell] = np.nan
    frame = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": np.arange(len(x)) % 2}
    sample, complete = prepare("y ~ .", frame).sample, x[~np.isnan(x).any(axis=1)]
    assert np.array_equal(sample.x, complete)
    assert np.array_equal(sample.ranges, [complete.min(axis=0), complete.max(axis=0)])
    unused = prepare("y ~ x1", frame).table
    assert np.array_equal(unused.array(f"x{width - 1}"), x[:, -1], equal_nan=True)
