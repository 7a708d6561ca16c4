"""kda's sums against plain ones, its plug-in rule against theory, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import classipy as cp
from classipy.models.nonparametric.solvers.kernel_density import KernelDensity
from tests.support import assert_close

FORMULA = "Class ~ Alcohol + Proline"


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "random"])
@pytest.mark.parametrize("d", [2, 3, 5])
def test_densities_on_many_rows_equal_the_plain_sum_even_far_away(d, draw):
    rng, h = np.random.default_rng(d), 0.3
    points = getattr(rng, draw)((3000, d)).clip(-300, 300)
    at = points[:1600] + rng.normal(size=(1600, d)) * rng.choice([0, 0.5, 5], (1600, 1))
    plain = logsumexp(-cdist(at[::8], points, "sqeuclidean") / h**2 / 2, axis=1)
    plain -= np.log(3000 * (h * np.sqrt(2 * np.pi)) ** d)
    assert_close(KernelDensity(points, h * np.eye(d)).log_density(at)[::8], plain, 0, 1e-8)


def test_a_wild_row_leaves_the_answers_of_many_others_alone():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["x", "z"]).assign(y=[0, 1] * 600)
    fit, wild = cp.kda("y ~ .", data, H="normal"), pd.DataFrame({"x": [1e300], "z": [-1e300]})
    rows = pd.concat([data, data + 4])
    posterior = fit.predict(pd.concat([wild, rows]), type="probs")
    assert_close(posterior[1:], fit.predict(rows, type="probs"), 1e-8)
    assert_close(posterior[:1].to_numpy().sum(), 1)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_on_normal_rows_the_plug_in_is_near_the_best_bandwidth(d):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2600, d)) @ rng.normal(size=(d, d))
    fit = cp.kda("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=np.arange(2600) < 2200))
    assert_close(fit.bandwidths, fit.update(H="normal").bandwidths, 0.15)


def test_the_plug_in_narrows_across_two_modes():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": [0, 1] * 200, "x": np.repeat([0, 10], 200), "z": 0})
    fit = cp.kda("y ~ .", data + rng.normal(size=(400, 3)) * [0, 1, 1])
    ratios = fit.bandwidths / fit.update(H="normal").bandwidths
    assert (ratios["x"] < 0.55).all() and (ratios["z"] > 0.9).all()


@pytest.mark.parametrize("formula", ["Class ~ Alcohol", FORMULA, "Class ~ ."])
def test_leave_one_out_at_a_given_bandwidth_equals_refits(wines, formula):
    fit = cp.kda(formula, wines, H="normal")
    fit, rows = fit.update(H=fit.H, prior=fit.prior), range(0, 178, 12)
    refits = [fit.update(data=wines.drop(i)).predict(wines.loc[[i]]).posterior for i in rows]
    assert_close(fit.loocv().posterior.iloc[rows], pd.concat(refits), 1e-8)


def test_bandwidths_may_be_listed_labelled_or_stacked_as_in_ks(wines):
    fit = cp.kda(FORMULA, wines)
    reordered = {k: fit.H[k].iloc[::-1, ::-1] for k in (3, 1, 2)}
    for H in (fit.H, reordered, list(fit.H.values()), np.vstack(list(fit.H.values()))):
        assert_close(fit.update(H=H).fitted, fit.fitted)


@pytest.mark.parametrize(
    ("H", "message"),
    [
        ("plug-in", "Did you mean 'plugin'"),
        (0.5, "one value for each of the 3 classes"),
        ([np.eye(3)] * 3, "must be a 2 x 2 matrix"),
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 0], [0.5, 1]], "symmetric"),
        ({1: np.eye(2)}, "no value for the class 2 and 3"),
    ],
)
def test_bad_bandwidths_are_refused(wines, H, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.kda(FORMULA, wines, H=H)


def test_the_plug_in_refuses_too_many_columns():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 21))).assign(y=[0, 1] * 50)
    with pytest.raises(cp.ClassipyError, match=r'at most 20 predictor columns.*H="normal"'):
        cp.kda("y ~ .", data)


def test_a_code_far_from_the_other_values_keeps_its_digits():
    z = np.array([0.0, 1, 2, 0.3, 0.5, 1.5, 2.5, 1.1])
    data = {"y": list("aaaabbbb"), "x": [0, 1, 2, 99999999] * 2, "z": z}
    fit = cp.kda("y ~ x + z", data, H=np.eye(2))
    kernels = np.exp(-((0.4 - z[[3, 7]]) ** 2) / 2)
    found = fit.predict({"x": 99999999, "z": 0.4}, type="probs")
    np.testing.assert_allclose(found.iloc[0], kernels / kernels.sum(), rtol=1e-10)


def test_nearly_collinear_columns_give_the_posteriors_of_uncorrelated_ones():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 40))
    data = pd.DataFrame({"y": np.arange(40) % 2, "a": a, "b": b, "c": c})
    fits = [cp.kda(f"y ~ a + b + {term}", data, H="normal") for term in ("c", "I(a + b + c / 1e6)")]
    np.testing.assert_allclose(fits[0].fitted, fits[1].fitted, atol=1e-8)


@pytest.mark.parametrize("far", [300, 1e5, 1e16])
def test_how_far_a_far_value_lies_does_not_move_the_plug_in_bandwidth(far):
    x, y = np.random.default_rng(0).normal(size=60), np.arange(61) % 2
    near, found = (cp.kda("y ~ x", {"x": np.r_[value, x], "y": y}).H[0] for value in (20, far))
    assert_close(found, near.to_numpy(), 1e-9)
