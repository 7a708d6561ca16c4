"""Decision regions show what `predict` says."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from classipy.plots.points import MOST_POINTS
from tests.catalogue import each_model, made_up
from tests.plots.drawn import (
    agreement,
    boundary_points,
    caption,
    legend_names,
    points,
    random_places,
    region_at,
    tick_names,
)
from tests.support import assert_close


@each_model()
def test_every_model_draws_the_regions_that_it_predicts(model):
    data = model.data()
    fit = model("y ~ x + z", data)
    ax = fit.plot_boundary()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "z")
    assert legend_names(ax) == fit.levels
    # Only a place within a grid step of a jump in the posterior may differ.
    assert agreement(ax, fit) >= 0.98
    assert_close(points(ax)["a"].get_offsets(), data.loc[data["y"] == "a", ["x", "z"]])


def test_a_linear_boundary_is_exact(two_wines):
    fit = cp.glm_binomial("Class ~ Alcohol + Proline", two_wines)
    on_line = pd.DataFrame(boundary_points(fit.plot_boundary()), columns=["Alcohol", "Proline"])
    assert_close(fit.predict(on_line, type="response"), np.full(len(on_line), 0.5))


def test_one_predictor_has_the_lectures_root(two_wines):
    ax = cp.qda("Class ~ Alcohol", two_wines).plot_boundary()
    assert np.abs(boundary_points(ax)[:, 0] - 13.0729556).max() < 1e-5
    assert tick_names(ax.yaxis) == ["1", "2"]


def test_other_predictors_are_held_and_the_caption_says_where():
    data = made_up(0, 90, 3).assign(w=lambda d: d["x"] ** 3).iloc[5:]
    fit, mode = cp.multinom("y ~ .", data), data["g"].mode()[0]
    ax = fit.plot_boundary("x", "z")
    assert caption(ax) == f"Held at g = {mode}, w = {data['w'].mean():.4g}."
    assert agreement(ax, fit, g=mode, w=data["w"].mean()) == 1
    ax = fit.plot_boundary("z", "x", at={"g": "r", "w": 9})
    assert caption(ax) == "Held at g = r, w = 9."
    assert agreement(ax, fit, g="r", w=9) == 1


def test_the_default_axes_are_those_that_the_fit_uses():
    rng = np.random.default_rng(0)
    data = made_up(0, 600, 3)[["y", "x", "z"]]
    noise = pd.DataFrame(rng.normal(size=(600, 30)), data.index).add_prefix("noise")
    ax = cp.lda("y ~ .", noise.join(data)).plot_boundary()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "z")
    assert caption(ax) == "The other 30 predictors are held at their means."
    assert cp.lda("y ~ .", noise.join(data)).plot_boundary(y="noise3").get_xlabel() == "x"


@pytest.mark.parametrize(
    "right",
    ["log(x) + poly(z, 2)", "sqrt(x) * ns(z, 3)", "bs(x, 4) + z", "x + cut(z, 3)", "I(x / z^2)"],
)
def test_transformed_terms_are_drawn_over_the_raw_variables(right):
    data = made_up(0, 200, 3).assign(x=lambda d: np.exp(d["x"]), z=lambda d: d["z"] + 9)
    fit = cp.lda(f"y ~ {right}", data)
    ax = fit.plot_boundary()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "z")
    assert ax.get_xlim()[0] <= data["x"].min()
    assert agreement(ax, fit) == 1


@pytest.mark.parametrize(
    "column",
    [
        lambda g: g,
        lambda g: g == "p",
        lambda g: pd.Categorical(g, ["r", "unused", "q", "p"], ordered=True),
        lambda g: pd.Categorical(g.map({"p": 10, "q": 20, "r": 30})),
    ],
    ids=["text", "logical", "ordered", "numbered"],
)
@pytest.mark.parametrize("model", [cp.lda, cp.naive_bayes])
def test_a_factor_on_an_axis(model, column):
    data = made_up(0, 90, 3)
    data["g"] = column(data["g"].where(data["y"] != "b", data["g"].shift(1, fill_value="p")))
    data.iloc[0, data.columns.get_loc("x")] = np.nan
    fit = model("y ~ x + g", data)
    ax = fit.plot_boundary("g", "x")
    cells = data["g"].drop_duplicates().sort_values()
    assert tick_names(ax.xaxis) == [str(c).upper() if c is bool(c) else str(c) for c in cells]
    places = random_places(ax)
    rows = {"g": cells.array.take(places[:, 0].round().astype(int)), "x": places[:, 1]}
    assert region_at(ax, places).tolist() == fit.predict(rows, type="class").tolist()


def test_a_number_that_the_formula_makes_a_factor(mroz):
    ax = cp.glm_binomial("inlf ~ factor(city) + age + offset(educ / 10)", mroz).plot_boundary(
        "city"
    )
    assert tick_names(ax.xaxis) == ["0", "1"]


def test_a_threshold_moves_the_boundary(two_wines):
    fit = cp.lda("Class ~ Alcohol + Proline", two_wines)
    ax = fit.plot_boundary(threshold=0.05)
    assert agreement(ax, fit, 0.05) == 1 > agreement(ax, fit)
    assert "above a probability of 0.05" in caption(ax)


def test_many_rows_are_sampled_and_a_rare_class_is_kept():
    data = made_up(0, 50_000, 2)
    data.iloc[:12, 0] = "rare"
    ax = cp.lda("y ~ x + z", data).plot_boundary()
    counts = {name: len(dots.get_offsets()) for name, dots in points(ax).items()}
    assert counts["rare"] == 12
    assert sum(counts.values()) < 1.1 * MOST_POINTS
    assert caption(ax) == f"Points: a sample of {sum(counts.values()):,} of the 50,000 rows."


def test_boundaries_go_over_a_figure(two_wines):
    linear, curved = (f("Class ~ Alcohol + Proline", two_wines) for f in (cp.lda, cp.qda))
    ax = curved.plot_boundary(label="curved")
    limits = ax.get_xlim(), ax.get_ylim()
    linear.update(subset="Alcohol > 12.3").plot_boundary(ax=ax, fill=False)
    linear.plot_boundary(ax=ax, fill=False, label="_all")
    assert legend_names(ax) == ["1", "2", "curved", "lda", "_all"]
    assert (ax.get_xlim(), ax.get_ylim()) == limits
    assert sum(len(dots.get_offsets()) for dots in points(ax).values()) == len(two_wines)
    on_line = pd.DataFrame(boundary_points(ax, "_all"), columns=["Alcohol", "Proline"])
    assert_close(linear.predict(on_line, type="response"), np.full(len(on_line), 0.5))


def test_the_bayes_classifier():
    normals = [stats.multivariate_normal([0, 0]), stats.multivariate_normal([1, 1], [3, 0.5])]
    rule = cp.bayes_classifier(normals, [0.4, 0.6])
    ax = rule.plot_boundary(data={"x1": [0, 9], "x2": [1, 2], "y": [1, 2]})
    assert agreement(ax, rule) == 1
    assert points(ax)["2"].get_offsets().tolist() == [[9, 2]]
    assert ax.get_xlim()[1] > 9


def test_the_bayes_classifier_with_counts_and_with_heavy_tails():
    ax = cp.bayes_classifier([stats.poisson(3, loc=10), stats.poisson(8, loc=10)]).plot_boundary()
    # The masses are equal at 5 / log(8 / 3) = 5.1, and the axis starts at 10.
    assert np.abs(boundary_points(ax)[:, 0] - 5.5).max() < 1e-4
    assert tick_names(ax.xaxis)[0] == "10"
    assert cp.bayes_classifier([stats.cauchy(0), stats.cauchy(2)]).plot().get_xlim()[1] < 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "alcohol"}, "Did you mean 'Alcohol'"),
        ({"x": "Hue", "y": "Hue"}, "both 'Hue'"),
        ({"x": np.arange(3)}, "not among this fit's predictors"),
        ({"x": "Hue", "at": {"Hue": 1}}, "cannot be held still"),
        ({"at": {"Ash": 1}}, "'Ash' is not among"),
        ({"at": {"Hue": "high"}}, "must be a number"),
        ({"at": {"Mg": 1}}, "has no level 1"),
        ({"at": [1]}, "at must map"),
        ({"threshold": 0.2}, "two classes"),
        ({"ax": "left"}, "one matplotlib Axes"),
    ],
)
def test_refusals(wines, options, message):
    wines["Mg"] = np.where(wines["Mg"] > 100, "high", "low")
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lda("Class ~ Alcohol + Hue + Mg", wines).plot_boundary(**options)
