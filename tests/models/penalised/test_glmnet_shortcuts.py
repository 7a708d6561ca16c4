"""Each shortcut of the elastic net's solver, on both sides of its threshold, against a solver that
takes none of them."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import classipy as cp
from classipy.models.penalised.solvers import hessian, inverse, loss, newton, path, walk
from tests.models.penalised.test_glmnet import drawn, framed
from tests.support import assert_close


def plain_solution(x, y, alpha, lambda_):
    """Accelerated proximal gradient descent. The result is classes by standardised columns."""
    z = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0)]).T
    observed = y[None] if y.max() == 1 else y == np.arange(y.max() + 1)[:, None]
    penalty = lambda_ * (np.arange(len(z)) > 0)
    rate = 2 * len(x) / np.linalg.norm(z, 2) ** 2
    coef = ahead = np.zeros((len(observed), len(z)))
    run = 0
    for _ in range(50_000):
        p = expit(ahead @ z) if len(coef) == 1 else softmax(ahead @ z, axis=0)
        moved = ahead - rate * (p - observed) @ z.T / len(x)
        new = np.sign(moved) * np.maximum(np.abs(moved) - rate * alpha * penalty, 0)
        new /= 1 + rate * (1 - alpha) * penalty
        if np.abs(new - ahead).max() < 1e-12:
            return new
        run = 0 if np.vdot(ahead - new, new - coef) > 0 else run + 1
        coef, ahead = new, new + run / (run + 3) * (new - coef)
    raise AssertionError("The plain solver did not converge.")


def spy(monkeypatch, owner, name, shows_use):
    """A list that says, for each call, whether the shortcut was used."""
    original, calls = getattr(owner, name), []

    def watched(*args):
        result = original(*args)
        calls.append(shows_use(result, *args) if shows_use else True)
        return result

    monkeypatch.setattr(owner, name, watched)
    return calls


SHORTCUTS = {
    "float32": (loss.Loss, "at", lambda result, *_: result.rounding > 0),
    "forecast": (
        walk.History,
        "forecast",
        lambda result, history, *_: (result != history.coefs[0]).any(),
    ),
    "rough stops": (walk, "_stops", lambda stops, *_: not all(stop.wanted for stop in stops)),
    "screening": (walk, "_on_screened_columns", None),
    "rotation": (path, "reduce_ridge", None),
    "extension": (hessian.Cholesky, "extend", None),
    "holding": (inverse.InverseHessian, "hold", None),
    "Woodbury": (hessian.Woodbury, "solve", None),
    "low rank": (hessian.LowRank, "solve", None),
    "by class": (hessian.ByClass, "solve", None),
    "L-BFGS": (newton.Solver, "_direction", lambda _, solver, *__: bool(solver._secants)),
    "waiting": (newton.Solver, "_enter", lambda _, solver: solver._entrants_are_collinear),
}


@pytest.mark.parametrize(
    ("shortcut", "used", "shape", "alpha", "lambdas", "shared"),
    [
        ("float32", False, (2047, 31, 2), 1, 20, 0),
        ("float32", True, (2048, 31, 2), 1, 20, 0),
        ("float32", True, (700, 31, 3), 0.5, 20, 0),
        ("forecast", False, (60, 5, 2), 1, [0.3, 0.29, 0.2, 0.195], 0),
        ("forecast", True, (60, 5, 2), 1, 20, 0),
        ("rough stops", False, (60, 5, 3), 1, 7, 0),
        ("rough stops", True, (60, 5, 3), 1, 6, 0),
        ("screening", False, (40, 40, 2), 1, 20, 0),
        ("screening", True, (40, 41, 2), 1, 20, 0),
        ("screening", True, (40, 600, 3), 0.5, 30, 0),
        ("rotation", False, (40, 40, 3), 0, 5, 0),
        ("rotation", True, (40, 41, 3), 0, 5, 0),
        ("extension", False, (100, 10, 2), 1, 20, 0),
        ("extension", True, (1500, 300, 2), 1, np.geomspace(0.003, 0.002, 8), 0),
        ("extension", True, (300, 60, 5), 1, 20, 0),
        ("holding", False, (200, 3, 2), 1, 20, 0),
        ("holding", True, (60, 40, 3), 1, 7, 1),
        ("L-BFGS", False, (60, 5, 2), 1, 1, 0),
        ("L-BFGS", True, (500, 200, 2), 0, 20, 0),
        ("Woodbury", False, (30, 25, 2), 0.02, 10, 0),
        ("Woodbury", True, (30, 400, 2), 0.02, 10, 0),
        ("Woodbury", True, (30, 400, 3), 0.02, 10, 0),
        ("low rank", False, (150, 600, 6), 0.02, 10, 0),
        ("low rank", False, (30, 400, 3), 0.02, 10, 100),
        ("low rank", True, (150, 600, 6), 0.02, 10, 100),
        ("by class", False, (300, 10, 10), 0, 10, 0),
        ("by class", True, (300, 60, 10), 0, 10, 0),
        ("by class", True, (400, 80, 15), 0.1, 10, 0),
        ("waiting", False, (60, 10, 3), 0.5, 7, 0),
        ("waiting", True, (40, 300, 3), 0.5, 7, 3),
    ],
)
def test_a_shortcut_gives_the_plain_solution(
    monkeypatch, shortcut, used, shape, alpha, lambdas, shared
):
    x, y = drawn(1, *shape)
    x = x + shared * x[:, :1]
    calls = spy(monkeypatch, *SHORTCUTS[shortcut])
    grid = {"nlambda" if isinstance(lambdas, int) else "lambda_": lambdas}
    fit = cp.glmnet("y ~ .", framed(x, y), alpha=alpha, lambda_min_ratio=0.05, **grid)
    assert any(calls) == used
    for step in (len(fit.lambda_) // 2, len(fit.lambda_) - 1):
        slopes = fit.coef_path.to_numpy()[:, step].reshape(-1, x.shape[1] + 1)[:, 1:]
        expected = plain_solution(x, y, alpha, fit.lambda_[step])[:, 1:]
        assert_close(slopes * x.std(axis=0), expected, 0, 1e-6)


def test_a_lasso_too_large_for_one_hessian_is_solved_by_class(monkeypatch):
    x, y = drawn(1, 400, 60, 15)
    monkeypatch.setattr(hessian, "_LARGEST_JOINT_CELLS", 0)
    calls = spy(monkeypatch, *SHORTCUTS["by class"])
    fit = cp.glmnet("y ~ .", framed(x, y), lambda_=0.002)
    assert calls
    expected = plain_solution(x, y, 1, 0.002)[:, 1:]
    assert_close(fit.coef.to_numpy()[1:].T * x.std(axis=0), expected, 0, 1e-6)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ . - 1"])
def test_leading_components_serve_under_uneven_weights_and_penalties(monkeypatch, formula):
    x, y = drawn(2, 150, 4, 6)
    random = np.random.default_rng(2)
    x = x @ random.normal(size=(4, 500)) + 1e-3 * random.normal(size=(150, 500))
    x[:, 7] = 1
    options = {"weights": random.integers(1, 9, 150), "penalty_factor": random.uniform(0.5, 2, 500)}
    monkeypatch.setattr(hessian, "_LOW_RANK_FROM_COST", 0)
    calls = spy(monkeypatch, *SHORTCUTS["low rank"])
    fit = cp.glmnet(formula, framed(x, y), alpha=0.01, nlambda=12, **options)
    assert calls
    monkeypatch.setattr(hessian, "_LOW_RANK_FROM_COST", np.inf)
    assert_close(fit.coef_path, fit.update().coef_path, 0, 1e-6)


def test_only_a_constant_column_is_taken_for_one():
    x, y = drawn(3, 70, 6, 2)
    x = (x * 2**10).round() / 2**10
    x[:, 3:5] = 0.1, 0
    options = {"weights": np.random.default_rng(3).uniform(0.1, 3, 70), "lambda_": 0.01}
    expected = cp.glmnet("y ~ . - x3 - x4", framed(x, y), **options).coef.iloc[1:]
    found = cp.glmnet("y ~ .", framed(x + np.array([1e9, 1e7, 0, 1e9, 0, 0]), y), **options).coef
    assert_close(found[expected.index], expected, 1e-9)
    assert found[["x3", "x4"]].tolist() == [0, 0]
