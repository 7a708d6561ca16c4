"""A pickle holds only the rows and columns that the model used, and works as before on those."""

import copy
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import each_model, made_up
from tests.support import assert_close

HIDDEN = 123456.789


def with_secrets(data):
    """Ten rows to leave out, and a column to leave unused."""
    out = np.arange(len(data)) >= len(data) - 10
    labels = [f"secret{i}" if hidden else f"row{i}" for i, hidden in enumerate(out)]
    data = data.assign(secret_column=HIDDEN, keep=~out, w=np.where(out, HIDDEN, 2.0))
    data.loc[out, ["x", "g", "y"]] = HIDDEN, "secret level", "secret class"
    data["c"] = data["g"].astype("category")
    return data.set_axis(pd.MultiIndex.from_arrays([labels, pd.Categorical(labels)]))


def reloaded(result):
    stored = pickle.dumps(result)
    assert b"secret" not in stored
    assert np.float64(HIDDEN).tobytes() not in stored
    return pickle.loads(stored)


DATA = with_secrets(made_up(0, 70, 2))


@each_model()
def test_every_model(model):
    data = with_secrets(model.data(n=70))
    options = {"weights": data["w"]} if model.weights else {}
    fit = model("y ~ x + z + factor(g)", data, subset=data["keep"], **options)
    loaded = reloaded(fit)
    assert str(loaded) == str(fit)
    assert str(reloaded(fit.summary())) == str(loaded.summary())
    assert reloaded(fit.cv(3, seed=1)).accuracy == loaded.cv(3, seed=1).accuracy
    smaller = reloaded(loaded.update(". ~ . - z"))
    assert_close(reloaded(fit.predict()).posterior, loaded.predict().posterior)
    assert_close(smaller.fitted, fit.update(". ~ . - z").fitted)


@pytest.mark.parametrize(
    "term", ["c", "scale(z) + g", "relevel(c, 'q')", "interaction(c, w > 0, drop = T)"]
)
def test_what_needs_no_other_data_is_the_same(term):
    data = DATA.assign(x=DATA["x"].mask(np.arange(70) == 3))
    fit = cp.glm_binomial(f"y ~ x + {term}", data, subset="keep", weights="w")
    loaded = reloaded(fit)
    for work in (lambda f: f.drop1(), lambda f: f.update(), lambda f: f.marginal_effects()):
        assert str(work(loaded)) == str(work(fit))
    assert_close(loaded.loocv().posterior, fit.loocv().posterior)
    assert reloaded(fit.tune({"link": ["logit", "probit"]}, 3, seed=1)).fit.nobs == 59
    assert reloaded(fit.step()).formula == loaded.step().formula
    with pytest.warns(cp.ClassipyWarning, match="missing value of 'x'"):
        loaded.update(". ~ . - x")
    assert loaded.plot_boundary() is not None


def test_other_columns_and_rows_need_the_data():
    fit = cp.glm_binomial("y ~ x", DATA, subset="keep")
    loaded = reloaded(fit)
    for work in (
        lambda: loaded.update(". ~ . + z"),
        lambda: loaded.update(subset=None),
        lambda: loaded.add1("~ . + z"),
        lambda: reloaded(fit.update(subset=DATA["keep"])).update(data=DATA),
    ):
        with pytest.raises(cp.ClassipyError, match=r"update\(data="):
            work()
    for wider in (loaded.update(". ~ . + z", data=DATA), copy.deepcopy(fit).update(". ~ . + z")):
        assert_close(wider.coef, fit.update(". ~ . + z").coef)


def test_terms_that_count_through_levels_keep_them():
    k = np.arange(60) % 4
    data = made_up(0, 60, 2).assign(k=k, o=pd.Categorical.from_codes(k, [*"dcba"], ordered=True))
    for term in ("factor(k, labels = 1:4)", "as.numeric(o)", "I(o > 'c')", ". - k - o"):
        fit = cp.lda(f"y ~ scale(x) + {term}".replace("scale(x) + .", "."), data, subset="k != 1")
        loaded = reloaded(fit)
        assert_close(loaded.update().fitted, fit.fitted)
        assert_close(loaded.loocv().posterior, fit.loocv().posterior)


def test_fold_ids_of_other_rows():
    folds = pd.Series(np.arange(70) % 3, DATA.index)
    fit = cp.cv_glmnet("y ~ x + z", DATA, subset="keep", folds=folds, nlambda=3)
    assert_close(reloaded(fit).update().fitted, fit.fitted)


def test_components_and_dask():
    reloaded(cp.prcomp(DATA.iloc[:60][["x", "z"]]))
    frame = dd.from_pandas(DATA.reset_index(drop=True), 2)
    fit = cp.lda("y ~ x + factor(g)", frame, subset="keep")
    loaded = reloaded(fit)
    assert_close(loaded.predict(DATA[:5]).posterior, fit.predict(DATA[:5]).posterior)
    assert_close(loaded.update(data=frame).means, fit.means)
    with pytest.raises(cp.ClassipyError, match=r"update\(data="):
        loaded.update()
