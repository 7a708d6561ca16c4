"""What every fit to a numeric response promises, and what must not change its answers."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classipy as cp
from tests.support import assert_close

LINKS = {
    "poisson": ["log", "identity", "sqrt"],
    "quasipoisson": ["log"],
    "gaussian": ["identity", "log", "inverse"],
    "Gamma": ["inverse", "identity", "log"],
}
MODELS = {"lm": cp.lm} | {
    f"{family}-{link}": partial(cp.glm, family=family, link=link, epsilon=1e-15, maxit=100)
    for family, links in LINKS.items()
    for link in links
}
FORMULA = "y ~ x + g"
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
seeds = given(seed=st.integers(0, 10_000))
quick = settings(max_examples=5)


def made_up(seed, n=36):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, n)
    columns = {"y": 1 + rng.poisson(12 + 6 * x), "x": x, "g": [*"pqr"] * (n // 3)}
    return pd.DataFrame(columns, pd.RangeIndex(100, 100 + 2 * n, 2))


@each_model
def test_members_agree_with_each_other(model):
    data = made_up(0)
    fit = model(FORMULA, data)
    assert fit.predict().index.equals(data.index)
    assert_close(fit.predict(data), fit.predict())
    assert_close(fit.residuals("response"), data["y"] - fit.predict(), atol=1e-9)
    assert_close(fit.tidy()["estimate"], fit.coef)
    assert_close(np.diag(fit.vcov), fit.std_errors**2)
    assert len(fit.glance()) == 1
    assert repr(pickle.loads(pickle.dumps(fit)).summary()) == repr(fit.summary())


@each_model
def test_folds_are_true_refits(model):
    data, folds = made_up(1), np.arange(36) // 9
    errors = [
        data["y"][held] - model(FORMULA, data[~held]).predict(data[held])
        for held in (folds == fold for fold in range(4))
    ]
    rmse = np.mean([np.sqrt((each**2).mean()) for each in errors])
    assert_close(model(FORMULA, data).cv(folds).rmse, rmse, rtol=1e-6)


@each_model
@quick
@seeds
def test_row_order_units_and_labels_change_no_prediction(model, seed):
    data = made_up(seed)
    changed = data.sample(frac=1, random_state=seed).assign(
        x=lambda d: 1e6 * d["x"] - 3e7, g=lambda d: d["g"].map({"p": "z", "q": "a", "r": "m"})
    )
    assert_close(model(FORMULA, changed).predict().sort_index(), model(FORMULA, data).predict())


@each_model
@quick
@seeds
def test_counts_give_the_estimates_of_their_expanded_rows(model, seed):
    data = made_up(seed).assign(w=np.random.default_rng(seed).integers(1, 4, 36))
    weighted, expanded = model(FORMULA, data, weights="w"), data.loc[data.index.repeat(data["w"])]
    assert_close(weighted.predict(data), model(FORMULA, expanded).predict(data))


def test_compare_ranks_numeric_fits_on_the_same_folds():
    mroz = cp.load_dataset("mroz")
    fits = {"age": cp.lm("educ ~ age", mroz), "husband": cp.glm("educ ~ huseduc", mroz, "poisson")}
    found = cp.compare(fits, 5, seed=1, metric="mae")
    own = {name: fit.cv(5, seed=1) for name, fit in fits.items()}
    assert (found.best, found.metric) == ("husband", "MAE")
    assert found.results["RMSE"].tolist() == [cv.rmse for cv in own.values()]
    gap = own["age"].mae - own["husband"].mae
    assert found.differences.loc["age", "Difference"] == pytest.approx(gap)
    for other, cause in [
        (cp.lm("log(educ) ~ age", mroz), "same rows and response"),
        (cp.lm("educ ~ age", mroz, weights="age", weight_type="sampling"), "weigh their rows"),
        (cp.lpm("inlf ~ age", mroz), "classifiers beside"),
    ]:
        with pytest.raises(cp.ClassipyError, match=cause):
            cp.compare([fits["age"], other])
