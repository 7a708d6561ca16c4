"""Passes over the rows that a large fit leaves out must not have been needed."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.models.regression.solvers import (
    basis_choice,
    curvature,
    extent,
    few_rows,
    irls,
    least_squares,
    products,
)
from tests.support import assert_close

N = 20_000


def made_up(n=N, width=3):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((n, width))).add_prefix("x")
    return data, rng


def with_noise():
    data, rng = made_up()
    return data.assign(e=rng.standard_normal(N), w=rng.lognormal(0, 2, N))


SQUARES = {  # and whether one pass will do
    "I(x0 + e) ~ x0 + x1": True,
    "I(1e9 + x0 + e) ~ I(2000 + 5 * x0) + I(1e-8 * x1)": True,
    "I(x0 + e) ~ x0 + x1 - 1": True,
    "I(x0 + x2 + e) ~ x0 + offset(x2)": True,
    "I(x0 + e / 6.5) ~ x0": True,
    "I(x0 + e / 7.5) ~ x0": False,
    "I(x0 + 1e-7 * e) ~ x0 + x1": False,
    "I(x0 + e) ~ x0 + I(x0 + x1 / 11)": True,
    "I(x0 + e) ~ x0 + I(x0 + x1 / 14)": False,
    "I(x0 + e) ~ x0 + I(x0 + 1e-5 * x1)": False,
    "I(x0 + e) ~ x0 + x1 + I(x0 - x1)": False,
}


@pytest.mark.parametrize("model", [cp.lm, partial(cp.glm, family="gaussian")], ids=["lm", "glm"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", SQUARES)
def test_least_squares_in_one_pass_equals_that_in_two(monkeypatch, model, weights, formula):
    data, squares, mended = with_noise(), least_squares._squares, []
    plain = model(formula, data, weights=weights)

    def watched(block, basis, mean, step):
        mended.append(step is not None)
        return squares(block, basis, mean, step)

    monkeypatch.setattr(basis_choice, "FEWEST_CELLS_IN_PLACE", 0)
    monkeypatch.setattr(least_squares, "_squares", watched)
    fit = model(formula, data, weights=weights)
    assert weights or any(mended) != SQUARES[formula]
    digits = 1e-6 if "1e9" in formula or "1e-7" in formula else 1e-10  # those that the data has
    assert_close(fit.deviance, plain.deviance, digits / 100)
    assert_close(fit.std_errors, plain.std_errors, digits)
    assert_close(fit.coef, plain.coef, digits, digits * plain.std_errors.min())


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("family", "link"), [("Gamma", "log"), ("quasipoisson", "sqrt")])
def test_the_last_pass_gives_pearsons_statistic(family, link, weights):
    data = with_noise()
    fit = cp.glm(
        "exp(2 + x0 / 9 + e / 3) ~ x0 + offset(x1 / 9)", data, family, link=link, weights=weights
    )
    assert np.isfinite(fit._rule.estimate.pearson)
    squares = (fit.residuals("pearson") ** 2).sum()
    assert_close(fit.dispersion, squares / (N - 2), 1e-12)


@pytest.mark.parametrize("n", [products.CACHED_ROWS, products.CACHED_ROWS + 1, N])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("right", ["I(x0 + 50) + x1 + offset(x2 / 9)", "x0 + x1 - 1"])
@pytest.mark.parametrize(
    ("family", "link"), [("gaussian", "identity"), ("Gamma", "log"), ("quasipoisson", "log")]
)
def test_cross_products_by_stretches_equal_those_of_a_block(
    monkeypatch, family, link, right, weights, n
):
    formula = f"exp(x0 / 9 + e / 3) ~ {right}"
    fit_again = partial(cp.glm, formula, with_noise()[:n], family, link=link, weights=weights)
    plain = fit_again()
    monkeypatch.setattr(basis_choice, "FEWEST_CELLS_IN_PLACE", 0)
    fit = fit_again()
    assert fit._rule.estimate.basis.in_place
    assert_close(fit.coef, plain.coef, 1e-10)
    assert_close(fit.vcov, plain.vcov, 1e-10)


def logit_data(kind):
    data, rng = made_up(12_000, 60)
    if kind == "a collinear pair":
        data["x1"] = data["x0"] + data["x1"] / 100
    if kind == "correlated":
        data += rng.standard_normal((len(data), 1))
    return data.assign(y=data["x2"] / 2 + rng.logistic(size=len(data)) > 0) + 0


@pytest.mark.parametrize("kind", ["independent", "a collinear pair", "correlated"])
def test_shrunk_correlations_save_steps_and_change_no_estimate(monkeypatch, kind):
    monkeypatch.setattr(few_rows, "LEAST_WORK", 0)
    monkeypatch.setattr(few_rows, "FEWEST_ROWS", 0)
    fit = cp.glm_binomial("y ~ .", data := logit_data(kind))
    monkeypatch.setattr(curvature, "LEAST_SHRINKAGE", 1)
    unshrunk = cp.glm_binomial("y ~ .", data)
    monkeypatch.setattr(few_rows, "LEAST_WORK", np.inf)
    plain = cp.glm_binomial("y ~ .", data, epsilon=1e-15)
    assert fit._rule.estimate.is_large
    assert (fit.iterations < unshrunk.iterations) == (kind == "independent")
    assert_close((fit.coef - plain.coef) / plain.std_errors, 0, 0, 2e-7)


@pytest.mark.parametrize("n", [5000, 20_000])
@pytest.mark.parametrize(("right", "weights"), [(". - w - g", None), (". - w + x0:x1", "w")])
def test_curvature_along_the_predictors_saves_steps_and_changes_no_estimate(
    monkeypatch, n, right, weights
):
    data, rng = made_up(n, 50)
    scores = data.to_numpy() @ rng.standard_normal((50, 6)) / 7 + rng.gumbel(size=(n, 6))
    data = (data * 100 + 2000).assign(
        y=scores.argmax(axis=1), w=rng.integers(1, 4, n), g=pd.Categorical(np.arange(n) % 35)
    )
    data[["x0", "x1"]] -= 2000
    fit_again = partial(cp.multinom, f"y ~ {right}", data, weights=weights)
    fit = fit_again()
    monkeypatch.setattr(curvature.Curvature, "exact_along", lambda self, *_: self)
    assert fit._rule.estimate.is_large
    assert fit.iterations < fit_again().iterations
    monkeypatch.setattr(few_rows, "LEAST_WORK", np.inf)
    plain = fit_again()
    assert_close((fit.coef - plain.coef) / plain.std_errors, 0, 0, 2e-7)


def test_a_large_fit_to_partitions_takes_three_newton_steps(monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    data, rng = made_up(300_000, 12)
    data["y"] = data.sum(axis=1) / 3 + rng.logistic(size=len(data)) > 0
    derivatives, reads = irls.GlmDeviance.__call__, []

    def counted(self, *arguments):
        reads.append(len(self.source) == len(data))
        return derivatives(self, *arguments)

    monkeypatch.setattr(irls.GlmDeviance, "__call__", counted)
    lazy = cp.glm_binomial("y ~ .", dd.from_pandas(data, npartitions=3))
    assert sum(reads) == 3
    in_memory = cp.glm_binomial("y ~ .", data)
    assert_close(lazy.coef, in_memory.coef, 1e-9, 1e-9)
    assert_close(lazy.std_errors, in_memory.std_errors, 1e-9)


@pytest.mark.parametrize("stride", [extent.LONGEST_STRIDE + 1, 24, 120])
def test_a_cycle_in_the_rows_is_not_taken_for_far_values(stride):
    data, rng = made_up(stride * extent.GLIMPSED_ROWS - 1)
    phase = np.arange(len(data)) % stride
    data = data.assign(sales=(phase > 0) * rng.uniform(1e4, 2e4, len(data)), cube=phase**3)
    found = cp.lm("x0 ~ .", data)._rule.estimate.totals.extent
    assert found.reach < 20
    assert_close(found.medians[-2], data["sales"].median(), 0.1)
