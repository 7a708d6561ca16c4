"""Counts and proportions are drawn at their values, sized by their trials."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.plots.drawn import legend_names, points
from tests.support import assert_close

# In falling order of trials, which is the order of drawing. The last row has none.
COUNTS = pd.DataFrame(
    {
        "x": [0, 0, 1, 1, 2, 2, 3],
        "z": [3, 1, 4, 1, 5, 9, 2],
        "s": [0, 4, 16, 16, 21, 20, 0],
        "n": [50, 40, 36, 32, 28, 20, 0],
    }
).assign(p=lambda d: d["s"] / d["n"].clip(1))
USED = COUNTS[:-1]


@pytest.fixture(params=["cbind", "proportion"])
def fit(request):
    if request.param == "cbind":
        return cp.glm_binomial("cbind(s, n - s) ~ x + z", COUNTS)
    return cp.glm_binomial("p ~ x + z", COUNTS, weights="n")


def observed(ax):
    (dots,) = points(ax).values()
    assert_close(dots.get_sizes() / dots.get_sizes()[0], USED["n"] / 50)
    assert {"20 trials", "50 trials"} <= set(legend_names(ax))
    assert not {"0", "1"} & set(legend_names(ax))
    return dots


@pytest.mark.parametrize("kind", ["curve", "posterior", "boundary"])
def test_shares_along_one_predictor(fit, kind):
    assert_close(observed(fit.plot(kind, at={"z": 2})).get_offsets(), USED[["x", "p"]])


def test_shares_over_two_predictors_are_shades(fit):
    dots = observed(fit.plot_boundary())
    assert_close(dots.get_offsets(), USED[["x", "z"]])
    reds = dots.get_facecolors()[USED["p"].argsort(), 0]
    assert (np.diff(reds) < 0).all()


def test_observed_against_fitted(fit):
    expected = np.c_[fit.predict(USED, type="response"), USED["p"]]
    assert_close(observed(fit.plot("fitted")).get_offsets(), expected)


@pytest.mark.parametrize("which", ["residuals", "leverage", "cooks", "qq"])
def test_diagnostics_are_sized_by_trials(fit, which):
    observed(fit.plot("diagnostics", which=which))
