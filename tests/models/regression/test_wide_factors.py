"""A factor with many levels is multiplied by sums over its levels, with the same results."""

import tracemalloc

import numpy as np
import pytest

import classipy as cp
from classipy.formula.design import matrix
from classipy.numerics.coded_matrix import CodedMatrix
from tests.catalogue import made_up
from tests.support import assert_close


@pytest.mark.parametrize(("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3)])
@pytest.mark.parametrize(
    "right", ["x + h + z", "h", "h + x - 1", "x + g:h - 1", "x * h", "h + x + I(2 * x)"]
)
def test_indicators_give_what_the_same_plain_columns_give(model, n_classes, right):
    rng = np.random.default_rng(0)
    data = made_up(0, 9000, n_classes)
    data = data.assign(h=rng.integers(100, 134, len(data)), w=rng.uniform(1, 2, len(data)))
    data["h"] = "h" + data["h"].astype(str)
    fit = model(f"y ~ {right}", data, weights="w")
    assert isinstance(fit._data.sample.matrix, CodedMatrix)

    columns = cp.model_matrix(f"~ {right}", data).drop(columns="(Intercept)", errors="ignore")
    plain = columns.set_axis([f"c{j}" for j in range(columns.shape[1])], axis=1).assign(y=data["y"])
    expected = model("y ~ . - 1" if "- 1" in right else "y ~ .", plain, weights=data["w"])
    assert_close(fit.coef, expected.coef.to_numpy(), 1e-9, 1e-11)
    assert_close(fit.std_errors, expected.std_errors.to_numpy(), 1e-9)
    assert fit.iterations == expected.iterations


def test_refits_on_some_of_the_columns():
    data = made_up(0, 4000, 2).assign(h=[f"h{i % 41}" for i in range(4000)])
    fit = cp.glm_binomial("y ~ x + h + z", data)
    refits = [fit.update(f". ~ . - {term}").deviance for term in ("x", "h", "z")]
    assert_close(fit.drop1()["Deviance"].iloc[1:], refits, 1e-9)


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom, cp.lpm])
def test_a_wide_factor_is_never_written_out(model):
    data = made_up(0, 100_000, 2).assign(h=np.arange(100_000) % 400)
    tracemalloc.start()
    model("y ~ x + factor(h)", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 400 * 8 / 4


@pytest.mark.parametrize(
    ("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3), (cp.lpm, 2)]
)
@pytest.mark.parametrize("right", ["x + h + k", "k + h * x", "h + x - 1"])
@pytest.mark.parametrize("n_columns", [matrix.FEWEST_CODED - 1, matrix.FEWEST_CODED])
def test_codes_change_no_result(model, n_classes, right, n_columns, monkeypatch):
    rng = np.random.default_rng(0)
    data = made_up(0, 4000, n_classes)
    for name in "hk":
        data[name] = [f"{name}{k}" for k in rng.permutation(len(data)) % (n_columns + 1)]
    fit = model(f"y ~ {right}", data)
    monkeypatch.setattr(matrix, "FEWEST_CODED", 1000)
    plain = model(f"y ~ {right}", data)
    assert_close(fit.coef, plain.coef.to_numpy(), 1e-9, 1e-11)
    assert_close(fit.std_errors, plain.std_errors.to_numpy(), 1e-9)


@pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(
    "right",
    [
        *("x + h", "h + x - 1", "x * h", "h + k", "x + h + I(z > 2 & y)"),
        *("x + I(2 * x) + h", "h + x + I(h == 5)", "I(h == 5 | h == 8) + h"),
    ],
)
@pytest.mark.parametrize("pure", [{5: 0}, {0: 0}, {0: 0, 1: 1, 7: 0}, {3: 1, 4: 0, 32: 0}])
def test_pure_levels_are_what_the_general_search_finds(family, right, pure, monkeypatch):
    rng, rows = np.random.default_rng(1), np.arange(1500)
    data = made_up(0, 1500, 2).assign(h=rows % 33, k=rng.integers(34, size=1500))
    data["y"] = data["h"].map(pure).fillna(data["y"].map({"a": 0, "b": 1})).astype(int)
    # A level of k that is pure only once the pure levels of h are set aside.
    data.loc[(data["k"] == 9) & ~data["h"].isin(pure), "y"] = 0
    data = data.astype({"h": "category", "k": "category"})
    found = cp.glm(f"y ~ {right}", data, family).separation
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    assert vars(found) == vars(cp.glm(f"y ~ {right}", data, family).separation)


@pytest.mark.parametrize(
    ("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3), (cp.polr, 3), (cp.lpm, 2)]
)
@pytest.mark.parametrize(
    ("right", "keeps_codes"),
    [
        ("h + x + of_h", True),
        ("of_h + x + h", True),
        ("x + I(x + z + 1000) + z + h", True),
        ("h * half", True),
        ("h + I(0 * x + 0.1) + x", True),
        ("h + x + I(x + z / 1e6)", False),
    ],
)
def test_aliased_columns_beside_codes_are_those_of_the_plain_path(
    model, n_classes, right, keeps_codes, monkeypatch
):
    rng = np.random.default_rng(0)
    data, h = made_up(0, 6000, n_classes), rng.integers(34, size=6000)
    half = (rng.random(6000) < 0.5) & (h != 7)
    data = data.assign(h=h.astype(str), of_h=rng.normal(size=34)[h], half=half)
    data = data.assign(y=data["y"].astype("category"), h="h" + data["h"])
    fit = model(f"y ~ {right}", data, se="HC0")
    assert fit._rule.estimate.basis.only_selects == keeps_codes
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    plain = model(f"y ~ {right}", data, se="HC0")
    assert_close(fit.coef, plain.coef.to_numpy(), 1e-7, 1e-9)
    assert_close(fit.std_errors, plain.std_errors.to_numpy())
    assert_close(fit.marginal_effects(), plain.marginal_effects(), 1e-6, 1e-9)


@pytest.mark.parametrize("n_levels", [3, 40])
def test_an_effect_that_needs_an_empty_cell_is_missing(n_levels):
    rng = np.random.default_rng(0)
    h = rng.integers(n_levels, size=4000)
    data = {"h": h, "half": (rng.random(4000) < 0.5) & (h != 2), "y": rng.normal(size=4000)}
    effects = cp.lm("y ~ factor(h) * half", data).marginal_effects()["Estimate"]
    assert list(effects.index[effects.isna()]) == ["factor(h)2", "halfTRUE"]


@pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
@pytest.mark.parametrize(
    ("model", "right"),
    [
        *(
            (model, right)
            for model in (cp.multinom, cp.polr)
            for right in ("x + h", "h + I(x > 2)")
        ),
        (cp.multinom, "h + x - 1"),
        (cp.multinom, "I(h == 5) + h"),
        (cp.multinom, "h + I(z > 1.5 & y == 2)"),
        (cp.polr, "x + I(2 * x) + h"),
    ],
)
@pytest.mark.parametrize(
    "classes", [{5: [0]}, {0: [2]}, {0: [0, 1], 7: [1, 2]}, {0: [1, 2], 3: [1], 32: [2], 5: [0, 2]}]
)
def test_levels_that_lack_a_class_are_what_the_general_search_finds(
    model, right, classes, monkeypatch
):
    rng = np.random.default_rng(1)
    data = made_up(0, 1320, 2).assign(h=np.arange(1320) % 33, y=rng.integers(3, size=1320))
    for level, allowed in classes.items():
        data.loc[data["h"] == level, "y"] = np.resize(allowed, 40)
    data = data.astype({"h": "category"})
    found = model(f"y ~ {right}", data).separation
    monkeypatch.setattr(matrix, "FEWEST_CODED", np.inf)
    expected = model(f"y ~ {right}", data).separation
    assert (found and vars(found)) == (expected and vars(expected))
