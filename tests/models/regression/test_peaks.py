"""Firth's and the cauchit likelihood can have several peaks, and a fit must be on the highest."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

import classipy as cp
from classipy.models.regression.solvers.firth import PenalisedDeviance
from tests.support import assert_close

STEPS = np.r_[-np.arange(1, 26), np.arange(1, 26)]


def overlapping(*far):
    x = np.r_[STEPS, far]
    return {"x": x, "y": (x > 0) ^ np.isin(x, [-5, -2, 2, 5])}


def firth_deviance(b, x, y):
    eta = b[0] + b[1] * x
    weights = special.expit(eta) * special.expit(-eta)
    with np.errstate(all="ignore"):
        spread = weights @ (x - weights @ x / weights.sum()) ** 2
        value = 2 * np.logaddexp(0, np.where(y, -eta, eta)).sum() - np.log(weights.sum() * spread)
    return value if np.isfinite(value) else 1e100


def cauchit_deviance(eta, y):
    return -2 * np.log(np.arctan2(1, np.where(y, -eta, eta)) / np.pi).sum(axis=-1)


def least_over_slopes(deviance, far):
    """A general optimiser, from slopes of every size and sign."""
    scales = np.outer([-1, 1], np.geomspace(1 / abs(far), 1, 4)).ravel()
    return min(
        optimize.minimize(lambda u, s=s: deviance([u[0], u[1] * s]), [0, 1]).fun for s in scales
    )


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
def test_firth_passes_over_a_low_peak(model):
    fit = model("y ~ x", overlapping(2500), method="firth")
    assert fit.converged
    assert round(fit.coef.to_numpy().ravel()[1], 6) == 0.278436


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
def test_firth_does_not_stall_and_has_finite_limits(model):
    x = np.r_[np.random.default_rng(0).normal(size=49), 40]
    fit = model("y ~ x", {"x": x, "y": x > 0}, method="firth")
    coef = fit.coef.to_numpy().ravel()
    assert coef.round(4).tolist() == [0.4307, 18.2416]
    for slope in fit.confint(method="profile").to_numpy()[1]:
        held = optimize.minimize_scalar(lambda a, b=slope: firth_deviance([a, b], x, x > 0))
        assert_close(held.fun - firth_deviance(coef, x, x > 0), stats.chi2.ppf(0.95, 1), 1e-5)


@pytest.mark.parametrize("far", [[999], [-1e6], [1e15], [999] * 4, [1e3, 1e6], [-1e4, 1e9]])
@pytest.mark.parametrize("flipped", [False, True])
def test_no_start_finds_a_higher_peak(far, flipped):
    data = overlapping(*far)
    x, y = data["x"], data["y"]
    y[-1] ^= flipped
    for options, deviance in [
        ({"method": "firth"}, lambda b: firth_deviance(b, x, y)),
        ({"link": "cauchit"}, lambda b: cauchit_deviance(b[0] + b[1] * x, y)),
    ]:
        fit = cp.glm_binomial("y ~ x", data, **options)
        assert deviance(fit.coef.to_numpy()) < least_over_slopes(deviance, far[-1]) + 1e-5


def test_firth_with_three_classes_lets_a_far_row_go():
    random = np.random.default_rng(0)
    x = random.normal(size=120)
    y = (np.outer(x, [0, 2, 4]) + random.gumbel(size=(120, 3))).argmax(axis=1)
    fit = cp.multinom("y ~ x", {"x": np.r_[x, 999], "y": np.r_[y, 2]}, method="firth")
    assert_close(fit.coef, cp.multinom("y ~ x", {"x": x, "y": y}, method="firth").coef.to_numpy())


def test_a_profile_interval_spans_two_peaks_of_like_height():
    data = overlapping(1e12)
    fit = cp.glm_binomial("y ~ x", data, method="firth")
    low, high = fit.confint("x", method="profile").to_numpy()[0]
    assert low < 1e-9
    assert high > 0.278436


@pytest.mark.parametrize("seed", range(16))
def test_cauchit_with_widely_spread_offsets(seed):
    random = np.random.default_rng(seed)
    offset, x, y = 30 * random.normal(size=40), random.normal(size=40), random.random(40) < 0.5
    data = {"o": offset, "x": x, "y": y}
    fit = cp.glm_binomial("y ~ x + offset(o)", data, link="cauchit")
    levels = np.arange(-150, 150, 0.01)[:, None]
    assert fit.null_deviance == pytest.approx(cauchit_deviance(levels + offset, y).min(), abs=1e-3)
    slopes = np.arange(-80, 80, 1.0)
    on_grid = min(cauchit_deviance(levels[::100] + b * x + offset, y).min() for b in slopes)
    assert fit.deviance < on_grid + 1e-6


def test_a_stalled_fit_is_not_told_to_raise_maxit():
    fit = cp.glm_binomial("y ~ x", overlapping(), method="firth")
    with pytest.warns(cp.ConvergenceWarning, match="Rounding error") as said:
        fit._method.warn_unless_converged(
            replace(fit._rule.estimate, converged=False, stalled=True)
        )
    assert "maxit" not in str(said[0].message)


@pytest.mark.parametrize("seed", range(5))
def test_a_saturated_firth_fit_adds_a_half_to_each_count(seed, monkeypatch):
    calls, plain = [], PenalisedDeviance.__call__
    monkeypatch.setattr(
        PenalisedDeviance, "__call__", lambda *a, **k: calls.append(1) or plain(*a, **k)
    )
    x, y = np.random.default_rng(seed).normal(size=(10, 9)), np.arange(10) % 3
    data = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}
    fitted = cp.multinom("y ~ .", data, method="firth").predict(type="probs")
    assert_close(fitted, (np.eye(3)[y] + 0.5) / 2.5, 0, 5e-8)
    assert len(calls) < 2000  # the search does not climb dips that are only rounding
