"""What all figures share: colours, labels, literal text, room for the legend, and `ax=`."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

import classipy as cp
from classipy.plots.palette import COLOURS, class_styles
from tests.catalogue import each_model, made_up
from tests.plots.drawn import colours, legend_names, points, tick_names

# Each would raise an error if matplotlib read it as mathematics.
CLASSES = {"a": "_a $^$", "b": "<b>$\\no$</b>", "c": "\\$ $_$"}
NAMES = {"y": "$y^$", "x": "_x $^$", "z": "\\z $_$"}
CURVES = ["roc", "calibration", "precision_recall", "decision"]
SHARED_KINDS = ["boundary", "posterior", "fitted", "confusion", *CURVES]


@each_model()
def test_every_model_draws_its_own_figures_on_given_axes(model):
    fit = model("y ~ x + z", model.data())
    for kind in {None, *fit._figures()} - {*SHARED_KINDS, "diagnostics", "search"}:
        ax = Figure().add_subplot()
        assert fit.plot(kind, ax=ax) is ax
        assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()
    assert plt.get_fignums() == []


def test_a_class_keeps_its_colour(iris, wines):
    formula = "Species ~ Sepal.Length + Petal.Width"
    usual = colours(cp.lda(formula, iris).plot_boundary())
    assert len(set(usual.values())) == 3
    assert colours(cp.lda(formula, iris, ref="virginica").plot()) == usual
    assert colours(cp.pairs(formula, iris)[1, 0]) == usual
    assert colours(cp.qq_by_class(formula, iris)[0]) == usual
    assert colours(cp.prcomp(iris.iloc[:, :4]).plot("scores", by=iris["Species"])) == usual
    some = cp.qda(formula, iris, subset="Species != 'setosa'").plot()
    assert colours(some).items() < usual.items()
    numbered = colours(cp.qda("Class ~ Hue + Ash", wines).plot())
    some = cp.qda("as.factor(Class) ~ Hue + Ash", wines[wines["Class"] > 1], ref=3).plot()
    assert colours(some).items() < numbered.items()


def test_many_classes_all_look_different():
    for labels in (range(23), range(1, 25), [f"class {k}" for k in range(250)]):
        styles = class_styles(labels)
        assert len({(style.colour, style.marker) for style in styles}) == len(labels)
        assert len({style.colour for style in styles}) == min(len(labels), len(COLOURS))


def test_the_first_colours_are_okabe_and_itos():
    assert set(COLOURS[:6]) == {"#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7"}


def test_markers_differ(wines):
    shapes = [
        dots.get_paths()[0].vertices for dots in points(cp.qda("Class ~ .", wines).plot()).values()
    ]
    assert len({shape.tobytes() for shape in shapes}) == 3


def awkward_figures():
    data = made_up(0, 60, 3).replace({"y": CLASSES, "g": {"p": "$^$"}}).rename(columns=NAMES)
    data.index = [f"$^{i}^$" for i in range(60)]
    formula = "`$y^$` ~ ."
    lda, two = cp.lda(formula, data), data[data["$y^$"] != CLASSES["c"]]
    for kind in lda._figures():
        yield kind, lambda kind=kind: lda.plot(kind)
    yield "factor", lambda: lda.plot_boundary("g")
    yield "coefficients", lambda: cp.multinom(formula, data).plot("coefficients")
    yield "curve", lambda: cp.glm_binomial(formula, two).plot()
    yield "diagnostics", lambda: cp.glm_binomial(formula, two).plot("diagnostics", which="cooks")
    yield "path", lambda: cp.glmnet(formula, two, nlambda=5).plot()
    yield "pairs", lambda: cp.pairs(f"{formula} - g", data)[0, 0]
    yield "compare", lambda: cp.compare({"$^$": lda, "_b": lda}, folds=2, seed=1).plot()


@pytest.mark.parametrize("draw", [pytest.param(draw, id=name) for name, draw in awkward_figures()])
def test_text_stays_text_and_nothing_is_clipped_or_covered(draw):
    settings = dict(matplotlib.rcParams)
    figure = draw().figure
    figure.draw_without_rendering()
    assert dict(matplotlib.rcParams) == settings
    texts = [text for text in figure.findobj(Text) if "$" in text.get_text()]
    assert texts and not any(text.get_parse_math() for text in texts)
    assert_fits(figure)


def assert_fits(figure):
    whole, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*whole.min) and page.contains(*whole.max)
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes)


def test_names_are_shown_as_they_are():
    data = made_up(0, 60, 3).replace({"y": CLASSES}).rename(columns=NAMES)
    fit = cp.lda("`$y^$` ~ . - g", data)
    ax = fit.plot_boundary()
    assert legend_names(ax) == tick_names(fit.plot("confusion").yaxis) == fit.levels
    assert [ax.get_xlabel(), ax.get_ylabel()] == [NAMES["x"], NAMES["z"]]
    assert fit.plot("density", x=NAMES["z"]).get_xlabel() == NAMES["z"]


def test_many_classes_with_long_names_fit():
    rng, codes = np.random.default_rng(0), np.arange(300) % 30
    data = pd.DataFrame(rng.normal(size=(300, 2)) + rng.normal(size=(30, 2))[codes] * 4)
    data["y"] = [f"A class with a needlessly long name, number {k}" for k in codes]
    ax = cp.lda("y ~ .", data).plot_boundary()
    ax.figure.draw_without_rendering()
    assert_fits(ax.figure)
    assert len(set(legend_names(ax))) == 30


def test_a_plain_grid_of_axes_has_room_for_legends_and_captions(iris):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4))
    size = figure.get_size_inches()
    for ax in axes:
        cp.lda("Species ~ .", iris).plot_boundary(ax=ax)
    assert_fits(figure)
    assert (figure.get_size_inches() == size).all()
    assert cp.lda("Species ~ .", iris).plot(legend=False).get_legend() is None


def test_figures_are_opaque_and_follow_a_dark_style(iris):
    fit = cp.qda("Species ~ .", iris)
    with plt.rc_context({"figure.facecolor": (1, 1, 1, 0)}):
        assert fit.plot().figure.get_facecolor() == (1, 1, 1, 1)
    with plt.style.context("dark_background"):
        ax = fit.plot("density")
    assert {to_rgb(line.get_color()) for line in ax.lines if line.get_label() == "boundary"} == {
        (1, 1, 1)
    }


def test_an_unknown_kind_or_option_lists_the_valid_ones(iris):
    fit = cp.lda("Species ~ .", iris)
    with pytest.raises(cp.ClassipyError, match=r"one of 'scores', .*'roc'.*Did you mean 'density'"):
        fit.plot("densities")
    with pytest.raises(cp.ClassipyError, match="no option 'colour'; it takes 'ax', 'x', 'y'"):
        fit.plot(colour="red")
    with pytest.raises(cp.ClassipyError, match=r"4 panels, but ax holds 1.*plt.subplots\(2, 2\)"):
        cp.qq_by_class("Species ~ .", iris, ax=Figure().add_subplot())
    assert plt.get_fignums() == []
