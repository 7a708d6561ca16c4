"""The solver for large regressions reaches the plain optimum, or leaves the fit to them."""

import gc
import pickle
import tracemalloc
import warnings
import weakref
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import classipy as cp
from classipy.models.regression.solvers import basis_choice, few_rows, sparse_root
from tests.support import assert_close

N = 12_000


@pytest.fixture(autouse=True)
def lower_thresholds(monkeypatch):
    monkeypatch.setattr(few_rows, "LEAST_WORK", 0)
    monkeypatch.setattr(few_rows, "FEWEST_ROWS", 1500)
    monkeypatch.setattr(basis_choice, "FEWEST_CELLS_IN_PLACE", 0)


def made_up(signal=1.0, n=N):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((n, 3)), columns=["a", "b", "c"])
    eta, trials = signal * (data["a"] - 0.5 * data["b"]), rng.integers(1, 20, n)
    latent, events = eta + rng.logistic(size=n), rng.binomial(trials, expit(eta))
    scores = np.outer(eta, [0, 1, -1, 0.5]) + rng.gumbel(size=(n, 4))
    return data.assign(
        y=latent > 0,
        rare=latent > 5,
        grade=np.digitize(latent, [-1, 0, 2]),
        kind=scores.argmax(axis=1),
        count=rng.poisson(trials * np.exp(eta.clip(-3, 3) / 2)),
        amount=rng.gamma(3, 1 / (10 + data["a"])),
        events=events,
        misses=trials - events,
        trials=trials,
        wide=pd.Categorical(rng.integers(40, size=n)),
        uneven=pd.Categorical(np.minimum(rng.zipf(2, n), 12)),
        cycle=pd.Categorical(np.arange(n) % 8),
    )


def fitted(model, formula, data):
    """The fit, and the text of its warnings."""
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        return model(formula, data), [str(each.message) for each in told]


def plainly(model, formula, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(few_rows, "LEAST_WORK", np.inf)
        patch.setattr(basis_choice, "FEWEST_CELLS_IN_PLACE", np.inf)
        patch.setattr(sparse_root, "FEWEST_COLUMNS", np.inf)
        return fitted(model, formula, data)


def estimate(fit):
    return fit._rule.estimate


def assert_same_optimum(fit, plain):
    errors = plain.tidy()["std_error"].to_numpy()
    assert_close(fit.tidy()["std_error"], errors, 1e-7)
    assert_close((fit.tidy()["estimate"] - plain.tidy()["estimate"]) / errors, 0, 0, 5e-7)
    assert_close([fit.deviance, fit.null_deviance], [plain.deviance, plain.null_deviance], 1e-11)


def glm(family="binomial", **options):
    # R's own rule stops a step or two short of the optimum.
    return partial(cp.glm, family=family, epsilon=1e-15, maxit=60, **options)


MODELS = {
    "logit": (glm(), "y ~ a + b + c"),
    "probit": (glm(link="probit"), "y ~ a + b"),
    "cloglog": (glm(link="cloglog"), "y ~ a + b"),
    "no intercept": (glm(), "y ~ a + I(b + 3) - 1"),
    "badly scaled": (glm(), "y ~ I(1e8 * a) + I(1e-8 * (a + b / 10)) + I(c + 1e7)"),
    "years": (glm(), "y ~ I(2000 + 5 * a) + b"),
    "skewed": (glm(), "y ~ exp(a) + exp(b)"),
    "a rare class": (glm(), "rare ~ a + b + c"),
    "grouped": (glm("quasibinomial"), "cbind(events, misses) ~ a + b"),
    "weights": (glm(weights="trials"), "y ~ a + b"),
    "a coded factor": (glm(), "y ~ a + wide"),
    "rare levels": (glm(), "y ~ a + uneven"),
    "levels in a cycle": (glm(), "y ~ a + cycle"),
    "rates": (glm("poisson"), "count ~ a + b + offset(log(trials))"),
    "overdispersed": (glm("quasipoisson"), "count ~ a + uneven"),
    "Gamma": (glm("Gamma"), "amount ~ a + b"),
    "multinom": (cp.multinom, "kind ~ a + b + c"),
    "multinom, a rare class": (cp.multinom, "I(y + (c > 2.5) * (2 - y)) ~ a + b"),
    "multinom, no intercept": (cp.multinom, "kind ~ a + b - 1"),
    "multinom, weights": (partial(cp.multinom, weights="trials"), "kind ~ a + uneven"),
    "multinom, all the rows": (cp.multinom, "kind ~ a * wide + b * wide"),
    "multinom, counts": (cp.multinom, "cbind(events, misses, count) ~ a + b"),
    "polr": (cp.polr, "grade ~ a + b + offset(c / 5)"),
    "polr, probit": (partial(cp.polr, link="probit"), "grade ~ a + wide"),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_reaches_the_plain_optimum(name):
    (fit, told), (plain, plain_told) = (f(*MODELS[name], made_up()) for f in (fitted, plainly))
    assert estimate(fit).is_large
    assert not estimate(plain).is_large
    assert fit.converged
    assert told == plain_told
    assert_same_optimum(fit, plain)


@pytest.mark.parametrize("signal", [5, 20, 100])
@pytest.mark.parametrize("name", ["logit", "multinom", "polr"])
def test_nearly_separated_classes_keep_their_digits(name, signal):
    (fit, told), (plain, plain_told) = (
        f(*MODELS[name], made_up(signal)) for f in (fitted, plainly)
    )
    assert told == plain_told
    assert_same_optimum(fit, plain)


DOUBTFUL = {
    "aliased": (cp.glm_binomial, "y ~ a + b + I(a - b)"),
    "collinear": (cp.multinom, "kind ~ a + I(a + 1e-6 * b)"),
    "a far value": (cp.glm_binomial, "y ~ a + ifelse(c == max(c), 1e9, b)"),
    "separated": (cp.glm_binomial, "I(a > b) ~ a + b"),
    "a level of one class": (cp.glm_binomial, "y ~ a + I(y & c > 1)"),
    "a single row": (cp.glm_binomial, "y ~ a + I(c == max(c))"),
    "probit": (partial(cp.glm_binomial, link="probit"), "y ~ a + I(y & c > 1)"),
    "a level without a class": (cp.multinom, "kind ~ a + I(kind != 2 & c > 1)"),
    "a level of zeros": (partial(cp.glm, family="poisson"), "count ~ a + I(count == 0 & c > 0)"),
    "a level of the top grade": (cp.polr, "grade ~ a + I(grade == 3 & c > 1)"),
    "no coefficient": (cp.glm_binomial, "y ~ 0 + offset(a)"),
    "a low limit": (partial(cp.multinom, maxit=2), "kind ~ a"),
    "a loose rule": (partial(cp.glm_binomial, epsilon=1e-2), "y ~ a"),
    "several peaks": (partial(cp.glm_binomial, link="cauchit"), "y ~ a"),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_doubtful_fits_are_left_to_the_plain_solvers(name):
    data = made_up(n=5000)
    (fit, told), (plain, plain_told) = (f(*DOUBTFUL[name], data) for f in (fitted, plainly))
    assert not estimate(fit).is_large
    assert (told, fit.iterations, fit.converged) == (plain_told, plain.iterations, plain.converged)
    assert_close(fit.deviance, plain.deviance, 1e-10, 1e-9)


def test_the_threshold_changes_only_the_last_steps(monkeypatch):
    monkeypatch.undo()
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((30_000, 49))).add_prefix("x")
    data["y"] = data["x0"] + rng.logistic(size=len(data)) > 0
    below, above = (cp.glm_binomial("y ~ .", rows) for rows in (data[1:], data))
    assert f"Number of Fisher Scoring iterations: {below.iterations}\n" in str(below.summary())
    assert f"Number of quasi-Newton iterations: {above.iterations}\n" in str(above.summary())
    assert_same_optimum(above, plainly(glm(), "y ~ .", data)[0])


def test_the_trace_has_a_falling_deviance_for_each_iteration(capsys):
    fit = cp.multinom("kind ~ a + b", made_up(), trace=True)
    deviances = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[:-1]]
    assert len(deviances) == fit.iterations + 1
    assert deviances == sorted(deviances, reverse=True)
    assert_close(deviances[-1], fit.deviance, 1e-9)


def test_a_saved_fit_has_its_errors_and_names_its_iterations(tmp_path):
    fit = cp.glm_binomial("y ~ a + b", made_up())
    fit.save(tmp_path / "fit")
    loaded = cp.load(tmp_path / "fit")
    assert_close(loaded.std_errors, fit.std_errors, 0)
    assert "quasi-Newton" in str(loaded.summary())


def test_the_information_is_in_a_pickle_and_then_needs_no_rows():
    fit = cp.multinom("kind ~ a + b", made_up())
    held, rows = estimate(fit), weakref.ref(fit._rows.in_memory().sample)
    copy = pickle.loads(pickle.dumps(fit))
    assert type(estimate(copy).information) is np.ndarray
    assert str(copy.summary()) == str(fit.summary())
    del fit
    gc.collect()
    assert rows() is None
    assert np.isfinite(held.root).all()


@pytest.mark.parametrize(
    "name", ["cloglog", "grouped", "a coded factor", "multinom, counts", "polr"]
)
def test_dask_partitions_reach_the_same_optimum(name):
    dd = pytest.importorskip("dask.dataframe")
    (model, formula), data = MODELS[name], made_up().sort_values("y", ignore_index=True)
    lazy = fitted(model, formula, dd.from_pandas(data, npartitions=5))[0]
    assert estimate(lazy).is_large
    assert type(estimate(lazy).information) is np.ndarray
    assert lazy.iterations <= 5
    assert_same_optimum(lazy, plainly(model, formula, data)[0])


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        (cp.lm, "amount ~ a + many"),
        (cp.lm, "amount ~ many + wide + a"),
        (cp.lm, "amount ~ many - 1"),
        (cp.lm, "amount ~ many + I(many == 3)"),
        (glm(), "y ~ a * many"),
        (cp.multinom, "I(grade %% 3) ~ a + many"),
        (cp.polr, "grade ~ a + many"),
    ],
)
def test_a_wide_factor_is_eliminated_first(model, formula, monkeypatch):
    monkeypatch.setattr(sparse_root, "FEWEST_COLUMNS", 50)
    data = made_up().assign(many=pd.Categorical(np.arange(N) % 120))
    fit, plain = (f(model, formula, data)[0] for f in (fitted, plainly))
    assert_close(fit.vcov, plain.vcov, 1e-6, 1e-7 * np.nanmax(plain.vcov))
    assert_close(fit.coef, plain.coef, 1e-7, 1e-8)


def test_far_more_columns_than_rows_need_no_square_matrix():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((100, 10_000))).add_prefix("x")
    data["y"] = np.arange(100) % 2
    fitted(cp.glm_binomial, "y ~ x0 + x1", data)  # imports are not the fit's memory
    tracemalloc.start()
    errors = fitted(cp.glm_binomial, "y ~ .", data)[0].std_errors
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert errors.count() == 100
    assert peak < 10 * data.to_numpy().nbytes
