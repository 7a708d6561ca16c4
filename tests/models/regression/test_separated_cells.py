"""Separation in a design that holds codes is what the general search finds, without that search."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.formula.design import matrix
from classipy.models.regression.solvers.cone import Cone

pytestmark = pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")

MODELS = {
    "binomial": lambda right, data: cp.glm_binomial(f"y ~ {right}", data, weights="w"),
    "grouped": lambda right, data: cp.glm_binomial(f"cbind(n, m) ~ {right}", data, link="probit"),
    "poisson": lambda right, data: cp.glm(f"n ~ {right}", data, "poisson"),
    "multinom": lambda right, data: cp.multinom(f"k ~ {right}", data),
    "polr": lambda right, data: cp.polr(f"k ~ {right}", data),
}


def table(n_rows, n_a, n_b, pure, seed=0):
    """The cells in `pure` have only the lowest outcome."""
    rng = np.random.default_rng(seed)
    a, b, c = (rng.integers(size, size=n_rows) for size in (n_a, n_b, 2))
    x = rng.normal(size=n_rows)
    latent = x + rng.logistic(size=n_rows)
    data = pd.DataFrame({"a": a, "b": b, "c": c}).astype("category")
    data = data.assign(x=x, y=1 * (latent > 0), k=np.digitize(latent, [-1, 1]))
    data = data.assign(n=rng.poisson(1, n_rows), m=1, w=rng.integers(1, 4, n_rows))
    for i, j in pure:
        data.loc[(a == i) & (b == j), ["y", "k", "n"]] = 0
    return data


def both_ways(fit, monkeypatch, fewest=2):
    """The separation by codes alone, and by the general search."""
    with monkeypatch.context() as patch:
        patch.setattr(matrix, "FEWEST_CODED", fewest)
        patch.delattr(Cone, "project")
        found = fit().separation
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    expected = fit().separation
    return found and vars(found), expected and vars(expected)


RIGHTS = ["a * b", "x + a * b + c", "a / b + x", "a * b * c", "a * b + b * x"]


@pytest.mark.parametrize(
    ("model", "right"), [*product(MODELS, RIGHTS), ("poisson", "a:b - 1"), ("multinom", "a:b - 1")]
)
@pytest.mark.parametrize(
    "pure", [[(2, 1)], [(0, 0)], [(0, 1), (3, 0), (2, 2)], [(1, 0), (1, 1), (1, 2)]]
)
def test_pure_cells(model, right, pure, monkeypatch):
    data = table(500, 4, 3, pure)
    found, expected = both_ways(lambda: MODELS[model](right, data), monkeypatch)
    assert expected is not None
    assert found == expected


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("right", ["a * b + x", "a * x", "a + b + x"])
@pytest.mark.parametrize("seed", range(6))
def test_few_rows_with_empty_cells_and_separating_slopes(model, right, seed, monkeypatch):
    data = table(35, 5, 3, [], seed)
    found, expected = both_ways(lambda: MODELS[model](right, data), monkeypatch)
    assert found == expected


@pytest.mark.parametrize("model", MODELS)
def test_at_the_width_from_which_an_interaction_is_coded(model, monkeypatch):
    data = table(1500, 9, 5, [(0, 1), (4, 4)])
    fit, fewest = MODELS[model], matrix.FEWEST_CODED
    found, expected = both_ways(lambda: fit("a * b + x", data), monkeypatch, fewest)
    assert found == expected
    assert found["terms"] == ("b", "a:b")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("change", [lambda x: x + 1e9, lambda x: x.mask(x == x.max(), 1e9)])
def test_far_values_change_nothing(model, change, monkeypatch):
    data = table(500, 4, 3, [(2, 1)])
    expected = MODELS[model]("a * b + x", data).separation
    monkeypatch.setattr(matrix, "FEWEST_CODED", 2)
    found = MODELS[model]("a * b + x", data.assign(x=change(data.x))).separation
    assert vars(found) == vars(expected)


@pytest.mark.parametrize("overlap", [1e-2, 1e-4, 1e-6, 1e-8])
def test_a_narrow_overlap_within_a_level_is_not_separation(overlap, monkeypatch):
    data = table(300, 3, 2, [])
    level = data.index[data.a == 1]
    data.loc[level[:2], "x"] = [overlap, -overlap]
    data.loc[level, "y"] = 1 * (data.x[level] > 0)
    data.loc[level[:2], "y"] = [0, 1]
    monkeypatch.setattr(matrix, "FEWEST_CODED", 2)
    assert cp.glm_binomial("y ~ a * x", data, maxit=100).separation is None


def test_a_fold_finds_its_pure_cells_without_the_general_search(monkeypatch):
    fit = cp.glm_binomial("y ~ a * b", table(3000, 9, 5, [(0, 1)]))
    monkeypatch.delattr(Cone, "project")
    with pytest.warns(cp.SeparationWarning, match="training rows are separated"):
        fit.cv(3, seed=1)
