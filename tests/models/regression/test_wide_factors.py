"""A factor with many levels is multiplied by sums over its levels, with the same results."""

import numpy as np
import pytest

import classipy as cp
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
