"""The expansion behind a large logistic fit's leave-one-out, against exact gradients and refits."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.models.regression.solvers import logit_loo
from tests.support import assert_close


def awkward(n, n_classes):
    random = np.random.default_rng(n)
    x = random.standard_t(3, (n, 3))
    scores = x @ random.normal(size=(3, n_classes)) / 2 + random.gumbel(size=(n, n_classes))
    data = pd.DataFrame(x * [1, 1e-6, 1e6] + [1e4, 0, 0], columns=["a", "b", "c"])
    return data.assign(
        y=scores.argmax(axis=1),
        rare=np.arange(n) < 25,
        count=random.integers(1, 4, n),
        share=random.random(n) + 0.1,
    )


@pytest.mark.parametrize("n", [logit_loo.EXPANDS_FROM_ROWS - 1, logit_loo.EXPANDS_FROM_ROWS, 4000])
@pytest.mark.parametrize(
    ("fitter", "formula", "weights"),
    [
        (cp.glm_binomial, "y ~ a + b + c + I(2 * c)", None),
        (cp.glm_binomial, "y ~ b + rare + offset(share)", "count"),
        (cp.glm_binomial, "cbind(y * count, 2) ~ a + b", None),
        (cp.multinom, "y ~ a + b", "share"),
    ],
)
def test_the_expansion_changes_no_posterior(monkeypatch, n, fitter, formula, weights):
    fit = fitter(formula, awkward(n, 3 if fitter is cp.multinom else 2), weights=weights)
    found = fit.loocv().posterior
    monkeypatch.setattr(logit_loo, "EXPANDS_FROM_ROWS", np.inf)
    assert_close(found, fit.loocv().posterior, 2e-9)


@pytest.mark.parametrize(("fitter", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3)])
def test_few_rows_of_many_need_a_pass_and_all_equal_their_refits(monkeypatch, fitter, n_classes):
    data, exact, passes = awkward(30_000, n_classes), logit_loo._Refits._from_rows, set()

    def counted(self, parts, rows, shifts):
        passes.update(rows.tolist())
        return exact(self, parts, rows, shifts)

    monkeypatch.setattr(logit_loo._Refits, "_from_rows", counted)
    fit = fitter("y ~ a + b + c", data)
    found = fit.loocv().posterior
    assert len(passes) < 300
    for row in (0, 1, data["a"].idxmax()):
        refit = fit.update(data=data.drop(index=row))
        assert_close(found.loc[row], refit.predict(data.loc[[row]]).posterior)


@pytest.mark.parametrize(
    ("fitter", "formula", "weights"),
    [
        (cp.glm_binomial, "y ~ a + b + c + I(2 * c)", None),
        (cp.glm_binomial, "y ~ b + rare + offset(share)", "count"),
        (cp.glm_binomial, "cbind(y * count, 2) ~ a + factor(count)", None),
        (cp.multinom, "y ~ a + b", "share"),
    ],
)
def test_a_quadratic_changes_no_posterior(monkeypatch, fitter, formula, weights):
    fit = fitter(formula, awkward(8000, 3 if fitter is cp.multinom else 2), weights=weights)
    expected = fit.loocv().posterior
    monkeypatch.setattr(logit_loo, "CHEAP_PAIRS", 1)
    refits = logit_loo._Refits(fit._data.sample, fit._rule.estimate)
    assert np.isfinite(refits.solve(np.arange(200), refits.expanded(2, 8000))).mean() > 0.3
    assert_close(fit.loocv().posterior, expected, 2e-9)


@pytest.mark.parametrize("n_levels", [0, 80])
def test_a_quadratic_serves_more_coefficients_than_a_cubic_can(n_levels):
    random, n = np.random.default_rng(0), 82 * logit_loo.QUADRATIC_FROM_ROWS
    data = pd.DataFrame(random.normal(size=(n, 2 if n_levels else 81))).add_prefix("x")
    if n_levels:
        data["h"] = pd.Categorical(random.integers(n_levels, size=n))
    fit = cp.glm_binomial("y ~ .", data.assign(y=2 * data["x0"] > random.logistic(size=n)))
    refits, rows = logit_loo._Refits(fit._data.sample, fit._rule.estimate), np.arange(100)
    assert refits.expanded(3, n) is refits.expanded(2, n - 1) is None
    found = refits.solve(rows, refits.expanded(2, n))
    near = np.isfinite(found)
    assert near.mean() > 0.2
    assert_close(found[near], refits.solve(rows, refits.exact())[near], 0, 1e-9)


@pytest.mark.parametrize("fitter", [cp.glm_binomial, cp.multinom])
def test_a_quadratic_is_not_tried_where_the_cubic_would_follow_it(fitter):
    random, n, n_equations = np.random.default_rng(0), 3000, 1 + (fitter is cp.multinom)
    data = pd.DataFrame(random.normal(size=(n, 26 // n_equations - 1))).add_prefix("x")
    fit = fitter("y ~ .", data.assign(y=random.integers(n_equations + 1, size=n)))
    refits = logit_loo._Refits(fit._data.sample, fit._rule.estimate)
    enough = 26 * n_equations * logit_loo.BEATS_CUBIC_FROM_ROWS
    assert refits.expanded(2, enough - 1) is None
    assert refits.expanded(2, enough) is not None
