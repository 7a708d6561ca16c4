"""Moving a predictor, an offset or a decided row far away leaves a separation as it was."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.formula.design import matrix
from tests.support import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")

MODELS = {
    "binomial": lambda right, data: cp.glm_binomial(f"y ~ {right}", data),
    "poisson": lambda right, data: cp.glm(f"k ~ {right}", data, "poisson"),
    "multinom": lambda right, data: cp.multinom(f"k ~ {right}", data),
    "polr": lambda right, data: cp.polr(f"k ~ {right}", data),
}


@pytest.fixture(params=[2, np.inf], ids=["coded", "plain"])
def either_search(request, monkeypatch):
    monkeypatch.setattr(matrix, "FEWEST_CODED", request.param)


def table(pure, seed=0, n_rows=150, slope=1):
    """The level `pure` has only the lowest outcome."""
    rng = np.random.default_rng(seed)
    g, (x, z) = np.arange(n_rows) % 3, rng.normal(size=(2, n_rows))
    latent = np.where(g == pure, -9, slope * x + rng.logistic(size=n_rows))
    outcomes = {"y": 1 * (latent > 0), "k": np.digitize(latent, [-1, 1])}
    return pd.DataFrame({"g": pd.Categorical(g), "x": x, "z": z} | outcomes)


def profile(fit, names):
    return fit.confint(names, method="profile").to_frame().to_numpy()


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("right", ["g * x", "g / x", "g + x", "g * x + z - 1"])
@pytest.mark.parametrize("pure", [0, 2])
@pytest.mark.parametrize("origin", [1e5, -1e7, 1.7e9])
def test_a_pure_level_beside_a_time(model, right, pure, origin):
    data, right = table(pure), right.removesuffix(" - 1") if model == "polr" else right
    expected = MODELS[model](right, data).separation
    found = MODELS[model](right, data.assign(x=data.x + origin)).separation
    assert (found.infinite, found.n_rows) == (expected.infinite, 50)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(110, 120))
@pytest.mark.parametrize(("origin", "code"), [(1e6, 9), (1.7e9, 9), (20, 1e7), (2e4, 1e7)])
def test_a_separated_fit_gains_nothing_from_rounding(model, seed, origin, code):
    data = table(seed % 3, seed, 30)
    data = data.assign(x=(10 * data.x).round())  # so that the origin rounds no value
    data.loc[seed % 5, "z"] = code
    expected = MODELS[model]("g * x + z", data)
    found = MODELS[model]("g * x + z", data.assign(x=data.x + origin))
    assert_close(found.deviance, expected.deviance, 0, 1e-4)


@pytest.mark.parametrize(("seed", "unit", "origin"), [(20, 5, 0), (235, 30, 2e4)])
def test_a_pure_first_level_leaves_every_slope_unbounded(seed, unit, origin):
    data = table(0, seed, 60)
    data = data.assign(x=(unit * data.x).round() + origin)
    ends = profile(cp.glm_binomial("y ~ g * x", data), None)
    assert not np.isnan(ends).any()
    assert ends[3:].tolist() == [[-np.inf, np.inf]] * 3


@pytest.mark.parametrize(
    ("seed", "n_rows", "origin", "code"), [(490, 30, 0, 99999), (130, 60, 2000, 9999999)]
)
def test_a_far_row_in_a_pure_first_level_bounds_no_slope(seed, n_rows, origin, code):
    data = table(0, seed, n_rows)
    data = data.assign(x=(5 * data.x).round() + origin, z=data.z.mask(data.index == 0, code))
    assert profile(cp.multinom("k ~ g * x + z", data), ["x"]).tolist() == [[-np.inf, np.inf]] * 2


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("origin", [10, 1e3, 1e6, 1e7])
def test_a_level_that_changes_class_at_some_time(origin):
    data = table(None)
    data = data.assign(y=data.y.mask(data.g == 1, 1 * (data.x > 0)))
    fit = cp.glm_binomial("y ~ g * x", data.assign(x=data.x + origin))
    found = fit.separation
    assert (found.infinite, found.terms, found.n_rows) == (("g1", "g1:x"), ("g", "g:x"), 50)
    assert np.isinf(profile(fit, ["g1", "g1:x"])).tolist() == [[True, False], [False, True]]
    slopes, centred = ["x", "g1:x", "g2:x"], cp.glm_binomial("y ~ g * x", data)
    assert_close(profile(fit, slopes), profile(centred, slopes), 1e-6)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("seed", range(4))
def test_a_far_value_hides_no_slope_of_a_pure_first_level(seed):
    data = table(0, seed, 45)
    data.loc[1, "x"] = 1e8
    fit = cp.glm_binomial("y ~ g * x", data)
    assert fit.separation.infinite == tuple(fit.coef.index)


@pytest.mark.parametrize("seed", [219, 228, 354])
def test_a_far_row_hides_no_pure_level(seed):
    data = table(2, seed, 30)
    expected = cp.multinom("k ~ g + x", data).separation
    data.loc[0, "x"] = 1e8
    assert cp.multinom("k ~ g + x", data).separation.infinite == expected.infinite


def test_the_partitions_of_a_dask_frame_share_their_origins():
    dd, data = pytest.importorskip("dask.dataframe"), table(2).sort_values("g", ignore_index=True)
    parts = dd.from_pandas(data.assign(x=data.x + 1e7), npartitions=4)
    assert cp.glm_binomial("y ~ g * x", parts).separation.infinite == ("g2", "g2:x")


@pytest.mark.parametrize("seed", [1, 7])
def test_a_far_row_in_a_pure_level_leaves_the_other_profiles_alone(seed):
    data = table(2, seed, 60, slope=2)
    far = cp.multinom("k ~ x + z + g", data.assign(x=data.x.mask(data.index == 2, 1e9)))
    expected = profile(cp.multinom("k ~ x + z + g", data), ["(Intercept)", "x"])
    found = profile(far, ["(Intercept)", "x", "g2"])
    assert_close(found[[0, 1, 3, 4]], expected, 1e-5)
    # The far row stays in its class only if its level's coefficient cancels its slope.
    assert_close(found[[2, 5]], np.c_[[-np.inf] * 2, -1e9 * expected[[1, 3], 0]], 1e-3)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("offset", [-300, 300])
def test_a_constant_offset_moves_only_the_intercept_of_a_separated_profile(link, offset):
    data, names = table(2).assign(o=offset), ["(Intercept)", "x", "g2"]
    expected = profile(cp.glm_binomial("y ~ x + g", data, link=link), names)
    found = profile(cp.glm_binomial("y ~ x + g + offset(o)", data, link=link), names)
    assert_close(found + np.c_[[offset, 0, 0]], expected, 1e-5)


@pytest.mark.parametrize("seed", [7, 10, 21, 128])
def test_offsets_in_the_hundreds_do_not_stall_a_cloglog_fit(seed):
    data = table(2, seed, 60).assign(o=np.random.default_rng(seed + 1000).normal(0, 100, 60))
    fit = cp.glm_binomial("y ~ x + z + g + offset(o)", data, link="cloglog")
    x = np.c_[np.ones(60), data.x, data.z, data.g == 1, data.g == 2]
    rates = np.exp(np.clip(x @ fit.coef.to_numpy() + data.o, -700, 6.5))
    slopes = np.where(data.y, rates / np.expm1(rates), -rates)
    assert np.abs(slopes @ x).max() < 1e-4
