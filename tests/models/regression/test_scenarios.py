"""Intervals for class probabilities, several rows in `setx` and `sim`, and curves by group."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.models.regression.test_marginal_effects import MODELS, made_up
from tests.plots.drawn import caption, legend_names, lines
from tests.support import assert_close


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def band(ax, name):
    corners = next(c for c in ax.collections if c.get_label() == name).get_paths()[0].vertices
    return pd.Series(corners[:, 1]).groupby(corners[:, 0]).agg(["min", "max"])


@pytest.mark.parametrize("model", ["multinom", "polr"])
def test_class_intervals_stay_between_zero_and_one(model):
    fit = MODELS[model]("x + g", made_up())
    new = pd.DataFrame({"x": [-1e6, -300, -30, np.nan, 0, 30, 1e6], "g": "g001"}, list("abcdefg"))
    frame = fit.predict(new, se_fit=True, interval="confidence")
    assert frame.loc["d"].isna().all()
    assert_close(frame["fit"], fit.predict(new, "probs"))
    known = frame.drop("d")
    ordered = np.array([0 * known["fit"], known["lwr"], known["fit"], known["upr"]])
    assert (np.diff(ordered, axis=0, append=1) >= 0).all()
    link = fit.predict(new, "link", interval="confidence")
    assert_close(link["fit"], fit.predict(new, "link"))
    assert fit.predict(new[:0], se_fit=True).shape == (0, 6)
    with pytest.raises(cp.ClassipyError, match="must be one of"):
        fit.predict(new, "class", se_fit=True)


def test_two_classes_in_multinom_have_the_logits_intervals():
    data, options = made_up(), {"se_fit": True, "interval": "confidence"}
    new = {"x": [-200, 0, 200]}
    expected = cp.glm_binomial("event ~ x", data, epsilon=1e-15).predict(new, "response", **options)
    fit = cp.multinom("event ~ x", data)
    assert_close(fit.predict(new, **options).xs(True, axis=1, level="class"), expected, 1e-5)
    assert_close(fit.predict(new, "response", **options), expected, 1e-5)


def test_the_linear_probability_model_has_the_lines_intervals():
    data, options = made_up(), {"se_fit": True, "interval": "confidence"}
    expected = cp.lm("as.numeric(event) ~ x", data, se="HC1").predict(**options)
    assert_close(cp.lpm("event ~ x", data, se="HC1").predict(**options), expected)


@pytest.mark.parametrize("model", MODELS)
def test_each_row_of_a_simulation_is_that_of_the_row_alone(model):
    fit = MODELS[model]("x + g", made_up())
    rows, base = fit.setx(g=["g000", "g002"], x=np.array([-1, 0, 1])), fit.setx()
    assert rows.to_numpy()[2:4].tolist() == [[1, "g000"], [-1, "g002"]]
    draws, alone = fit.sim(base, rows, seed=1), fit.sim(base, rows[4:5], seed=1)
    assert_close(draws.ev1[4], alone.ev1)
    assert_close(draws.fd[4], alone.fd)
    assert_close(alone.ev1.mean(), fit.predict(rows[4:5], "response"), 0.03)
    assert draws.pv1.shape == (1000, 6)
    assert_close(draws.to_frame()["fd"], draws.fd)
    assert "x = 1, g = g002" in str(draws)
    ax = draws.plot("fd")
    name, last = ("2, g = g002", (5, 2)) if model in ("multinom", "polr") else ("g = g002", 5)
    assert_close(lines(ax)[name][-1], [1, draws.fd[last].median()])
    for kind in ("ev", "ev1", "pv"):
        assert draws.plot(kind).has_data()
    with pytest.raises(cp.ClassipyError, match="equally many"):
        fit.sim(rows, rows[:2])


def test_rows_to_simulate_come_in_any_form():
    pl, fit = pytest.importorskip("polars"), cp.lm("amount ~ x", made_up())
    expected = str(fit.sim(fit.setx(x=[1.5, 2.5]), seed=1))
    for rows in (
        pd.Series([1.5, 2.5], name="x"),
        {"x": [1.5, 2.5]},
        pl.DataFrame({"x": [1.5, 2.5]}),
    ):
        assert str(fit.sim(rows, seed=1)) == expected


def test_numbers_are_drawn_from_the_family():
    data = made_up(3000)
    for family, variance in [("gaussian", 0), ("poisson", 1), ("Gamma", 2)]:
        fit = cp.glm("I(count + 1) ~ x", data, family)
        draws = fit.sim(fit.setx(), n=20_000, seed=1)
        assert_close(draws.pv.mean(), draws.ev.mean(), 0.02)
        assert_close(draws.pv.var(), fit.dispersion * draws.ev.mean() ** variance, 0.05)
    for fit in (cp.glm("count ~ x", data, "quasipoisson"), cp.lm("count ~ x", data, weights="z")):
        assert fit.sim(fit.setx()).pv is None


@pytest.mark.parametrize("model", MODELS)
def test_a_curve_and_a_band_for_each_group(model):
    fit = MODELS[model]("x * g + z", made_up())
    ax = fit.plot(x="x", by="g", at={"z": 2}, xlim=(-4, 1), level=0.9)
    ax = ax[-1] if (many := model in ("multinom", "polr")) else ax
    x, y = lines(ax)["g001"].T
    new = {"x": x, "g": "g001", "z": 2}
    expected = fit.predict(new, "response", interval="confidence", level=0.9)
    expected = expected.xs(2, axis=1, level="class") if many else expected
    assert ax.get_xlim() == (x[0], x[-1]) == (-4, 1)
    assert_close(y, expected["fit"])
    assert_close(band(ax, "g001 band"), expected[["lwr", "upr"]])


def test_the_values_of_a_number_that_get_curves():
    data = made_up()
    fit = cp.glm_binomial("event ~ log(z) + w + x", data)
    assert legend_names(fit.plot(x="z", by="w", level=None)) == ["1", "2", "3"]
    quartiles = [float(name) for name in legend_names(fit.plot(by="z"))]
    assert_close(quartiles, data["z"].quantile([0.25, 0.5, 0.75]), 0.01)
    ax = fit.plot(x="z", by="x", at={"x": [5, -5], "w": 1}, xlim=(0, 5))
    assert legend_names(ax) == ["5", "-5"]
    assert caption(ax) == "Held at w = 1. Shaded: 95% confidence."
    x, y = lines(ax)["-5"].T
    assert_close(y, fit.predict({"z": x, "x": -5, "w": 1}, "response"))


def test_class_curves_share_a_panel():
    fit = cp.polr("grade ~ x", made_up())
    ax = fit.plot("curve")
    expected = fit.predict({"x": lines(ax)["1"][:, 0]}, interval="confidence")
    assert_close(band(ax, "1 band"), expected[[("lwr", 1), ("upr", 1)]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "hh"}, "Did you mean 'h'"),
        ({"by": ["h"]}, "not among"),
        ({"x": "x", "by": "x"}, "another predictor"),
        ({"by": "g"}, "has 30 values"),
        ({"by": "h", "at": {"h": ["c"]}}, "no level 'c'"),
        ({"x": "h", "xlim": (0, 1)}, "is a factor"),
        ({"xlim": (1, 0)}, "a lower and a higher"),
        ({"xlim": 3}, "a lower and a higher"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lm("amount ~ x + g + h", made_up(levels=30)).plot(**options)
