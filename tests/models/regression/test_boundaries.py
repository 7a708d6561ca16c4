"""`boundary` and `explain`: how a point was classified."""

import numpy as np
import pytest
from scipy import stats

import classipy as cp
from tests.support import assert_close


def test_the_lectures_roots(two_wines):
    boundary = cp.qda("Class ~ Alcohol", two_wines).boundary(1, 2)
    assert boundary.roots.round(7).tolist() == [13.0729556, 22.6722904]
    assert "Roots: Alcohol = 13.0729556, 22.6722904" in str(boundary)
    assert "Alcohol^2 = 0" in str(boundary)


@pytest.mark.parametrize("model", [cp.lda, cp.qda, cp.multinom])
@pytest.mark.parametrize(("a", "b"), [(1, 2), (3, 1), (2, 3)])
def test_the_equation_is_the_log_posterior_odds(wines, model, a, b):
    options = {} if model is cp.multinom else {"prior": [0.2, 0.3, 0.5]}
    fit = model("Class ~ Alcohol + Hue", wines, **options)
    x, z = wines["Alcohol"], wines["Hue"]
    columns = {"(Intercept)": 1, "Alcohol": x, "Hue": z, "Alcohol:Hue": x * z}
    columns |= {"Alcohol^2": x**2, "Hue^2": z**2}
    boundary, posterior = fit.boundary(a, b), fit.predict().posterior
    height = sum(value * columns[name] for name, value in boundary.coefficients.items())
    assert_close(height, np.log(posterior[a] / posterior[b]), 0, 1e-9)
    with pytest.raises(cp.ClassipyError, match="one numeric predictor"):
        boundary.roots  # noqa: B018


@pytest.mark.parametrize(
    ("model", "right", "options", "count"),
    [
        (cp.lda, "x", {}, 1),
        (cp.qda, "x", {}, 2),
        (cp.lda, "log(x)", {}, 1),
        (cp.multinom, "x", {}, 1),
        (cp.glm_binomial, "x", {"link": "cloglog"}, 1),
        (cp.glm_binomial, "x + offset(log(x))", {"ref": 2}, 1),
        (cp.glm_binomial, "poly(x, 2)", {}, 1),
    ],
)
@pytest.mark.parametrize("shift", [0, 1e7])
def test_the_classes_tie_at_each_root(two_wines, model, right, options, count, shift):
    fit = model(f"Class ~ {right}", two_wines.assign(x=two_wines["Alcohol"] + shift), **options)
    roots = fit.boundary().roots
    assert_close(fit.predict({"x": roots}, "response"), [0.5] * count, 1e-6)


def test_a_class_that_always_wins_leaves_no_roots():
    data = {"y": list("aaaabbbb"), "x": [-9, -3, 3, 9, -2, -1, 1, 2]}
    fit = cp.qda("y ~ x", data, prior=[0.99, 0.01])
    assert (len(fit.boundary().roots), "No roots" in str(fit.boundary())) == (0, True)
    for a, b, message in [("a", "a", "both"), ("c", "a", "no class")]:
        with pytest.raises(cp.ClassipyError, match=message):
            fit.boundary(a, b)


@pytest.mark.parametrize("model", [cp.lda, cp.qda])
def test_explain_shows_the_normal_densities(wines, model):
    fit, point = model("Class ~ Alcohol + Proline", wines), {"Alcohol": 13, "Proline": 600}
    expected = [
        stats.multivariate_normal(
            fit.means.loc[k], fit.covariance if model is cp.lda else fit.covariance[k]
        ).pdf([13, 600])
        for k in fit.levels
    ]
    assert_close(fit.explain(point)["density"], expected)
    assert_close(fit.explain(wines[:2]).loc[1], fit.explain(wines[1:2]))
    assert_close(fit.explain(point | {"Alcohol": 1e6})["posterior"].sum(), 1)
    with pytest.raises(cp.ClassipyError, match="every predictor"):
        fit.explain(point | {"Alcohol": np.nan})
