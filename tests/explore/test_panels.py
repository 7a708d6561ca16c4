"""Figures with a panel for each predictor or pair."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import classipy as cp
from tests.plots.drawn import agreement, points
from tests.support import assert_close, load_data


def test_qq_matches_rs_qqnorm_and_qqline():
    ax = cp.qq_by_class(
        "y ~ x + g", {"y": list("aaaaabb"), "x": [3, 1, 9, 4, 2, 0, 1], "g": list("pqpqpqp")}
    )
    quantiles = [-1.1797611, -0.4972006, 0, 0.4972006, 1.1797611]
    assert_close(points(ax)["a"].get_offsets(), np.c_[quantiles, [1, 2, 3, 4, 9]], 1e-6, 1e-12)
    x, y = ax.lines[0].get_xydata().T
    assert_close(y, 3 + x / stats.norm.ppf(0.75))


def test_pairs(wines):
    axes = Figure().subplots(2, 2)
    assert (cp.pairs("Class ~ Hue + log(Proline)", wines, ax=axes) == axes).all()
    first = wines.query("Class == 1")
    expected = np.c_[first["Hue"], np.log(first["Proline"])]
    assert_close(points(axes[1, 0])["1"].get_offsets(), expected)
    assert (axes[1, 0].get_xlabel(), axes[1, 0].get_ylabel()) == ("Hue", "log(Proline)")
    with pytest.raises(
        cp.ClassipyError, match="from 2 to 15 predictors, and the formula has 2,308"
    ):
        cp.pairs("y ~ .", load_data("khan"))


def test_partimat_fits_each_pair_alone(iris):
    axes = cp.partimat("Species ~ log(Sepal.Length) + Sepal.Width + Petal.Width", iris, cp.qda)
    assert [(ax.get_xlabel(), ax.get_ylabel()) for ax in axes] == [
        ("Sepal.Length", "Sepal.Width"),
        ("Sepal.Length", "Petal.Width"),
        ("Sepal.Width", "Petal.Width"),
    ]
    fit = cp.qda("Species ~ log(Sepal.Length) + Sepal.Width", iris)
    error = fit.predict().error_rate
    assert axes[0].get_title() == f"Training error {error:.3f}"
    assert len(points(axes[0])["misclassified"].get_offsets()) == round(150 * error)
    assert agreement(axes[0], fit) == 1


def test_partimat_passes_options_on_and_keeps_to_the_same_rows(wines):
    wines.loc[:9, "Hue"] = np.nan
    axes = cp.partimat("Class ~ Alcohol + Flav + Hue", wines, cp.knn, k=9, subset="Class < 3")
    fit = cp.knn("Class ~ Alcohol + Flav", wines.dropna(), k=9, subset="Class < 3")
    assert axes[0].get_title() == f"Training error {fit.predict().error_rate:.3f}"


def test_partimat_draws_the_components_of_pca(wines):
    wines.loc[:9, "Hue"] = np.nan
    used = wines.dropna().query("Class < 3")
    scores = cp.prcomp(used.drop(columns="Class"), scale=True).x.assign(Class=used["Class"])
    axes = cp.partimat("Class ~ pca(., k = 3, scale = TRUE)", wines, cp.qda, subset="Class < 3")
    pairs = [("PC1", "PC2"), ("PC1", "PC3"), ("PC2", "PC3")]
    assert [(ax.get_xlabel(), ax.get_ylabel()) for ax in axes] == pairs
    for ax, pair in zip(axes, pairs, strict=True):
        fit = cp.qda(f"Class ~ {' + '.join(pair)}", scores)
        assert ax.get_title() == f"Training error {fit.predict().error_rate:.3f}"
        assert_close(points(ax)["1"].get_offsets(), scores.query("Class == 1")[list(pair)])
        assert agreement(ax, fit) == 1


def test_partimat_weighs_the_components_as_the_fit_does(iris):
    iris["w"] = np.arange(150) % 4
    ax = cp.partimat("Species ~ pca(., k = 2)", iris, weights="w")
    rows = iris.loc[iris.index.repeat(iris["w"])].reset_index(drop=True)
    scores = cp.prcomp(rows.drop(columns=["Species", "w"])).x.assign(Species=rows["Species"])
    assert agreement(ax, cp.lda("Species ~ PC1 + PC2", scores)) == 1


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("pca(., k = 2) + Hue", "only if it is the whole right side"),
        ("I(pca(Hue, Ash, k = 1)^2)", "only if it is the whole right side"),
        ("pca(., k = 1)", "from 2 to 9 components, and pca.. gives 1"),
        ("pca(.)", "from 2 to 9 components, and pca.. gives 13"),
    ],
)
def test_partimat_refuses_components_that_it_cannot_pair(wines, right, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.partimat(f"Class ~ {right}", wines)


def test_partimat_keeps_a_component_from_replacing_the_response(iris):
    data = iris.rename(columns={"Sepal.Width": "PC1"})
    with pytest.raises(cp.ClassipyError, match="uses the column PC1"):
        cp.partimat("I(PC1 > 3) ~ pca(Petal.Length, Petal.Width, k = 2)", data)
