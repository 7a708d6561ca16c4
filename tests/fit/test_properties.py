"""Row order, units and labels must not change answers, and shortcuts must equal refits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classipy.numerics import blocks
from tests.catalogue import each_model
from tests.support import assert_close

FORMULA = "y ~ x + z + g"
seeds = st.integers(0, 10_000)
few = settings(max_examples=5)


@each_model(ignores_row_order=True)
@few
@given(seeds)
def test_row_order(model, seed):
    data = model.data(seed)
    shuffled = data.sample(frac=1, random_state=seed)
    expected = model(FORMULA, data).predict().posterior
    assert_close(model(FORMULA, shuffled).predict(data).posterior, expected, 0, model.tolerance)


@each_model(ignores_units=True)
@few
@given(seeds, st.sampled_from([1e-9, -1e-3, 7.0, -1e9, 1e9]), st.floats(-100, 100))
def test_units(model, seed, factor, shift):
    data = model.data(seed)
    changed = data.assign(x=(data["x"] + shift) * factor)
    expected = model(FORMULA, data).predict().posterior
    assert_close(model(FORMULA, changed).predict().posterior, expected, 0, model.tolerance)


@each_model()
@few
@given(seeds, st.sampled_from([(-1, 1), (1, -1), (-1, -1)]))
def test_signs(model, seed, signs):
    data = model.data(seed)
    changed = data.assign(x=data["x"] * signs[0], z=data["z"] * signs[1])
    expected = model(FORMULA, data).predict().posterior
    assert_close(model(FORMULA, changed).predict().posterior, expected, 0, model.tolerance)


@each_model()
@few
@given(seeds, st.sampled_from(["y ~ z + x + g", "y ~ g + x + z", "y ~ z + g + x"]))
def test_column_order(model, seed, formula):
    data = model.data(seed)
    expected = model(FORMULA, data).predict().posterior
    assert_close(model(formula, data).predict().posterior, expected, 0, model.tolerance)


@each_model(ignores_row_order=True)
@few
@given(seeds, st.permutations([7, 20, 100]))
def test_relabelling(model, seed, labels):
    data = model.data(seed)
    renamed = dict(zip("abc", sorted(labels) if model.ordered else labels, strict=True))
    expected = model(FORMULA, data).predict().posterior.rename(columns=renamed)
    actual = model(FORMULA, data.assign(y=data["y"].map(renamed))).predict().posterior
    assert_close(actual[expected.columns], expected, 0, model.tolerance)


@each_model()
@settings(max_examples=2)
@given(seeds)
def test_loocv_equals_refits(model, seed):
    data = model.data(seed, n=48)
    fit = model(FORMULA, data)
    posterior = fit.loocv().posterior
    fixed = {"prior": fit.prior} if model.generative else {}
    for label in data.index[::6]:
        refit = model(FORMULA, data.drop(index=label), **fixed)
        expected = refit.predict(data.loc[[label]]).posterior
        assert_close(posterior.loc[label], expected, 0, model.tolerance)


@each_model()
def test_many_blocks_equal_one(model, monkeypatch):
    data = model.data(n=120).sort_values("y")
    expected = model(FORMULA, data).predict().posterior
    monkeypatch.setattr(blocks, "MAX_BLOCK_ROWS", 16)
    assert_close(model(FORMULA, data).predict().posterior, expected, 0, model.tolerance)


@each_model(weights=True)
@pytest.mark.parametrize("seed", [1, 2])
def test_whole_weights_equal_repeated_rows(model, seed):
    data = model.data(seed)
    weights = np.random.default_rng(seed).integers(1, 4, len(data))
    # The two fits start from different points, so each is driven all the way to the optimum.
    tight = {"epsilon": 1e-16, "maxit": 100} if model.name == "glm_binomial" else {}
    repeated = model(FORMULA, data.loc[data.index.repeat(weights)], **tight)
    weighted = model(FORMULA, data, weights=weights, **tight)
    assert_close(weighted.predict().posterior, repeated.predict(data).posterior, 0, model.tolerance)
