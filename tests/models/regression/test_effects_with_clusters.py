"""Effects, intervals, bands and simulations read a fit's own covariance, whatever its kind."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import special

import classipy as cp
from tests.models.regression.test_marginal_effects import made_up
from tests.models.regression.test_scenarios import band
from tests.plots.drawn import lines
from tests.support import assert_close

FITTERS = {
    "lm": partial(cp.lm, "amount ~ x + h"),
    "lpm": partial(cp.lpm, "event ~ x + h"),
    "logit": partial(cp.glm_binomial, "event ~ x + h"),
    "poisson": partial(cp.glm, "count ~ x + h", family="poisson"),
    "multinom": partial(cp.multinom, "grade ~ x + h"),
    "polr": partial(cp.polr, "grade ~ x + h"),
}


def last_mean(model, b, x, h):
    """The mean, or the last class's probability, written out from the coefficients in `tidy`."""
    if model == "polr":
        return special.expit(b[0] * x + b[1] * h - b[-1])
    eta = [own[0] + own[1] * x + own[2] * h for own in b.reshape(-1, 3)]
    if model == "multinom":
        return np.exp(eta[1]) / (1 + np.exp(eta).sum(axis=0))
    return {"logit": special.expit, "poisson": np.exp}.get(model, np.positive)(eta[0])


def delta_error(fit, function):
    b = fit.tidy()["estimate"].to_numpy()
    gradient = np.array([function(b + s) - function(b - s) for s in 1e-5 * np.eye(len(b))]) / 2e-5
    return np.sqrt(gradient @ fit.vcov.to_numpy() @ gradient)


@pytest.mark.parametrize("model", FITTERS)
@pytest.mark.parametrize(
    "options",
    [{"cluster": "g"}, {"se": "HC1"}, {"weights": "z", "weight_type": "sampling", "cluster": "g"}],
    ids=["clusters", "robust", "survey"],
)
def test_everything_follows_the_covariance(model, options):
    if model == "lm" and "weights" in options:
        options = {"weights": "z", "cluster": "g"}
    data = made_up(1500, 25)
    fit, many = FITTERS[model](data, **options), model in ("multinom", "polr")
    mean, x, h = partial(last_mean, model), data["x"].to_numpy(), (data["h"] == "b").to_numpy()
    weights = data["z"] if "weight_type" in options else None
    average = partial(np.average, weights=weights)

    table = fit.marginal_effects()
    expected = [
        delta_error(fit, lambda b: average(mean(b, x + 1e-3, h) - mean(b, x - 1e-3, h)) / 2e-3),
        delta_error(fit, lambda b: average(mean(b, x, 1) - mean(b, x, 0))),
    ]
    assert_close(table["Std. Error"].iloc[-2:], expected, 1e-5)
    assert list(table) == list(fit.summary().coefficients)
    assert "Standard errors are" in str(table)

    row = {"x": 1, "h": "b"}
    error = np.ravel(fit.predict(row, "response", se_fit=True)["se_fit"])[-1]
    assert_close(error, delta_error(fit, lambda b: mean(b, 1, 1)), 1e-6)
    assert_close(np.ravel(fit.sim(row, n=20_000, seed=1).ev.std())[-1], error, 0.02)

    ax = np.ravel(fit.plot(x="x", by="h"))[-1]
    ends = fit.predict({"x": lines(ax)["b"][:, 0], "h": "b"}, "response", interval="confidence")
    ends = ends.xs(2, axis=1, level="class") if many else ends
    assert_close(band(ax, "b band"), ends[["lwr", "upr"]])
    plt.close("all")


@pytest.mark.parametrize("model", [cp.multinom, cp.polr])
def test_a_surveys_class_intervals_use_its_degrees_of_freedom(model):
    fit = model("grade ~ x", made_up(600, 8), weights="z", cluster="g")
    first = fit.tidy(conf_int=True).iloc[0]
    multiplier = (first["conf_high"] - first["estimate"]) / first["std_error"]
    frame = fit.predict({"x": 0}, se_fit=True, interval="confidence")
    reach = frame["se_fit"] / (frame["fit"] * (1 - frame["fit"]))
    assert multiplier > 2.3
    assert_close(special.logit(frame["upr"]) - special.logit(frame["fit"]), multiplier * reach)


def test_fewer_clusters_than_coefficients_can_be_simulated():
    fit = cp.lm("amount ~ x + z + h + w", made_up(), cluster="g")
    spread = fit.sim(fit.setx(x=2), n=20_000, seed=1).ev.std()
    assert_close(spread, fit.predict(fit.setx(x=2), se_fit=True)["se_fit"], 0.02)


def test_influence_is_classical_whatever_the_errors():
    data = made_up(200, 20)
    for model in ("lm", "logit", "poisson"):
        plain, clustered = FITTERS[model](data), FITTERS[model](data, cluster="g")
        assert_close(clustered.influence_measures(), plain.influence_measures())
        assert_close(clustered.rstudent(), plain.rstudent())
