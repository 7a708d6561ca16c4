"""A loaded fit is the fit that was saved, less its rows.

A failure here after a change to a model means that classipy/saving/records.py needs the new class
or field, or that a report needs an `@aggregate`.
"""

import dataclasses
import inspect
import pickle
from enum import Enum

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.fit.base import Fit
from classipy.saving.fits import MODELS
from classipy.saving.records import RECORDS
from tests.public_calls import member_calls
from tests.saving.cases import FORMULA, cases, labelled, reloaded, rows

pytestmark = pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")

CASES = cases()
NEVER_NEED_ROWS = {"repr", "summary", "tidy", "glance", "confint", "to_latex", "_repr_html_"}
NEEDS_ROWS = r"update\(data=\.\.\."


def assert_same(a, b):
    """To the bit, with the same types and the same printout."""
    assert type(a) is type(b)
    if isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    elif isinstance(a, pd.Series):
        pd.testing.assert_series_equal(a, b, check_exact=True)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif hasattr(a, "posterior") or hasattr(a, "coefficients"):
        assert_same(a.to_frame(), b.to_frame())
    assert repr(a) == repr(b)


def assert_predicts_alike(loaded, fit, data):
    assert_same(loaded.predict(data), fit.predict(data))
    assert_same(loaded.predict(data[:1], "link"), fit.predict(data[:1], "link"))
    if "interval" in inspect.signature(fit.predict).parameters:
        options = {"type": "response", "se_fit": True, "interval": "confidence"}
        assert_same(loaded.predict(data, **options), fit.predict(data, **options))


@pytest.mark.parametrize("name", CASES)
def test_each_member_is_the_same_or_asks_for_the_rows(name, tmp_path):
    fitter, data = CASES[name]
    fit = fitter(data)
    loaded = reloaded(fit, tmp_path)
    assert_predicts_alike(loaded, fit, data)
    originals = dict(member_calls(fit))
    for member, call in member_calls(loaded):
        if member.startswith("plot") or member in ("sim", "save"):
            continue
        try:
            result = call()
        except cp.ClassipyError as error:
            if "update(data=...)" not in str(error) or member in NEVER_NEED_ROWS:
                with pytest.raises(cp.ClassipyError) as original:
                    originals[member]()
                assert str(original.value) == str(error)
        else:
            assert_same(result, originals[member]())
    assert str(pickle.loads(pickle.dumps(loaded)).summary()) == str(fit.summary())
    assert_predicts_alike(loaded.update(data=data), fit.update(), data)

    loaded.save(tmp_path / "again", include_rows=True)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model.classipy").read_bytes()


def test_each_figure_draws_or_asks_for_the_rows(tmp_path):
    seen, n_drawn = set(), 0
    for fitter, data in CASES.values():
        fit = fitter(data)
        if kinds := {kind for kind in fit._figures() if kind not in seen}:
            seen |= kinds
            loaded = reloaded(fit, tmp_path)
        for kind in kinds:
            try:
                n_drawn += loaded.plot(kind) is not None
            except cp.ClassipyError as error:
                if "update(data=...)" not in str(error):
                    with pytest.raises(cp.ClassipyError):
                        fit.plot(kind)
    assert n_drawn >= 3


@pytest.mark.parametrize("name", RECORDS)
def test_the_format_stores_each_field_or_leaves_it_out_on_purpose(name):
    kind = RECORDS[name].of
    is_tuple = issubclass(kind, tuple)
    fields = kind._fields if is_tuple else [field.name for field in dataclasses.fields(kind)]
    assert set(fields) == RECORDS[name].attributes


def test_every_kind_of_fit_is_in_the_format():
    kinds = [Fit]
    for kind in kinds:
        kinds += kind.__subclasses__()
    ours = {kind for kind in kinds if kind.__module__.startswith("classipy.models")}
    assert {k for k in ours if not k.__subclasses__()} <= {saved.fit for saved in MODELS.values()}


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        *((name, FORMULA) for name in ("lda", "qda", "dlda", "dqda", "naive_bayes", "multinom")),
        ("polr", "ordered(y) ~ x + g"),
        ("glm_binomial", "cbind(s, n - s) ~ x + factor(k)"),
        ("lm", "amount ~ x + g"),
    ],
)
def test_dask_fits(name, formula, tmp_path):
    data = rows()[["y", "x", "z", "g", "k", "s", "n", "amount"]].sort_index()
    frame = dd.from_pandas(data, 2)
    fit = getattr(cp, name)(formula, frame, subset="z > -2")
    loaded = reloaded(fit, tmp_path)
    assert_predicts_alike(loaded, fit, data)
    assert_same(loaded.summary(), fit.summary())
    assert_same(loaded.glance(), fit.glance())
    assert_same(loaded.update(data=frame), fit)
    assert_same(reloaded(pickle.loads(pickle.dumps(fit)), tmp_path), fit)


@pytest.mark.parametrize(
    ("fitter", "argument", "values"),
    [
        (cp.glm_binomial, "weights", np.arange(90) % 4),
        (cp.glm_binomial, "cluster", np.arange(90) % 9),
        (cp.lda, "subset", np.arange(90) > 5),
        (lambda *a, **k: cp.cv_glmnet(*a, nlambda=4, **k), "folds", np.arange(90) % 3),
    ],
)
def test_an_argument_with_a_value_for_each_row_is_asked_for(fitter, argument, values, tmp_path):
    data = rows(n_classes=2)
    fit = fitter(FORMULA, data, **{argument: values})
    loaded = reloaded(fit, tmp_path)
    assert_same(loaded.summary(), fit.summary())
    with pytest.raises(cp.ClassipyError, match=rf"{NEEDS_ROWS}, {argument}="):
        loaded.update(data=data)
    assert_same(loaded.update(data=data, **{argument: values}).fitted, fit.fitted)


def test_results_at_other_lambdas(tmp_path):
    data = rows()
    fit = cp.cv_glmnet(FORMULA, data, nlambda=20, folds=3, seed=1)
    loaded, on_path = reloaded(fit, tmp_path), fit.lambda_[3]
    assert fit.lambda_min != fit.lambda_1se
    assert_same(loaded.summary("lambda_min"), fit.summary("lambda_min"))
    assert_same(loaded.predict(data, s=on_path), fit.predict(data, s=on_path))
    with pytest.raises(cp.ClassipyError, match=NEEDS_ROWS):
        loaded.predict(data, s=0.0123)


def test_simulations_and_comparisons(tmp_path):
    data = rows(n_classes=2)
    small, large = cp.glm_binomial("y ~ x", data), cp.glm_binomial(FORMULA, data)
    loaded, at = reloaded(large, tmp_path), large.setx()
    assert_same(loaded.sim(at, seed=1).ev, large.sim(at, seed=1).ev)
    with pytest.raises(cp.ClassipyError, match=r"^drop1 needs the training rows"):
        loaded.drop1()
    with pytest.raises(cp.ClassipyError, match=NEEDS_ROWS):
        cp.anova(reloaded(small, tmp_path), loaded)
    with pytest.raises(cp.ClassipyError, match=NEEDS_ROWS):
        cp.compare({"small": small, "large": loaded})


@pytest.mark.parametrize(
    ("fitter", "response"),
    [(cp.glm_binomial, "flag"), (cp.lm, "amount"), (cp.multinom, "y"), (cp.polr, "o")],
)
@pytest.mark.parametrize(("origin", "code"), [(1.7e9, 1), (2e4, 1e7)])
def test_columns_that_cancel(fitter, response, origin, code, tmp_path):
    data = rows()
    data = data.assign(x=data["x"] + origin, z=np.r_[code, data["z"][1:]])
    fit = fitter(f"{response} ~ g * x + z", data)
    loaded, at = reloaded(fit, tmp_path), fit.setx()
    assert_predicts_alike(loaded, fit, data)
    assert_same(loaded.sim(at, seed=1).ev, fit.sim(at, seed=1).ev)


def test_a_factor_with_hundreds_of_levels(tmp_path):
    data = rows(n=2400).assign(g=[f"level {i % 300}" for i in range(2400)])
    for fit in (cp.lm("amount ~ x + g", data), cp.knn("y ~ x + g", data[:900], k=3)):
        assert_predicts_alike(reloaded(fit, tmp_path), fit, data[:50])


def test_levels_that_a_term_counts_through_are_kept_though_a_subset_lacks_them(tmp_path):
    data = rows()
    fit = cp.lm(
        "amount ~ as.numeric(factor(k)) + I(ordered(n) > 6)", data, subset="k != 2 & n != 7"
    )
    assert_predicts_alike(reloaded(fit, tmp_path), fit, data)


def test_a_large_fit(tmp_path):
    data = rows(n=60_000, n_classes=2)
    data = data.join(
        pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 20)), data.index).add_prefix("v")
    )
    fit = cp.glm_binomial("y ~ x + " + " + ".join(data.columns[-20:]), data)
    loaded = reloaded(fit, tmp_path)
    assert_predicts_alike(loaded, fit, data)
    assert_same(loaded.summary(), fit.summary())


def test_a_fit_from_scikit_learn_is_refused_by_name(tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    with pytest.raises(cp.ClassipyError, match="from_sklearn"):
        cp.from_sklearn(DecisionTreeClassifier(), FORMULA, rows()).save(tmp_path / "model")


def test_a_label_that_only_its_own_code_could_rebuild_is_refused(tmp_path):
    fit = cp.lda("y ~ x", labelled(list(Enum("Colour", "red green"))))
    with pytest.raises(cp.ClassipyError, match="type Colour"):
        fit.save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
