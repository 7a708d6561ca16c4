"""What every fit promises."""

import dataclasses
import pickle
import random

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import each_model, made_up
from tests.support import assert_close

FORMULA = "y ~ x + z + g"


@each_model()
def test_members(model):
    data = model.data()
    fit = model(FORMULA, data)
    assert fit.levels == sorted(data["y"].unique())
    assert (fit.nobs, fit.formula) == (len(data), FORMULA)
    assert fit.fitted.equals(fit.predict(type="response"))
    assert fit.fitted.index.equals(data.index)
    assert type(fit.tidy()) is pd.DataFrame
    assert len(fit.tidy()) > 0
    assert fit.glance()["nobs"].tolist() == [len(data)]


@each_model()
def test_prediction(model):
    data, new = model.data(), model.data(seed=1)
    fit = model(FORMULA, data)
    prediction = fit.predict(new)
    posterior = prediction.posterior
    assert list(posterior.columns) == fit.levels
    assert posterior.index.equals(new.index)
    assert_close(posterior.sum(axis=1), np.ones(len(new)), 1e-12)
    assert (prediction.class_ == posterior.round(10).idxmax(axis=1)).all()
    assert prediction.error_rate == pytest.approx((prediction.class_ != new["y"]).mean())
    assert prediction.confusion().accuracy == pytest.approx(1 - prediction.error_rate)
    assert fit.predict(new, type="class").equals(prediction.class_)
    assert fit.predict(new, type="probs").equals(posterior)
    assert fit.predict(new, type="link").index.equals(new.index)
    assert_close(fit.predict(data).posterior, fit.predict().posterior, 0, 1e-12)
    one = fit.predict(new.iloc[0].drop("y").to_dict())
    assert_close(one.posterior, posterior.iloc[0], 0, 1e-12)
    with pytest.raises(cp.ClassipyError, match="true classes"):
        one.confusion()
    with pytest.raises(cp.ClassipyError, match="probs"):
        fit.predict(new, type="prob")


@each_model(ordered=False)
def test_event_and_threshold(model):
    data = made_up(0, 60, 2)
    for ref, event in [(None, "b"), ("b", "a")]:
        fit = model(FORMULA, data, ref=ref)
        probability = fit.predict().posterior[event]
        assert_close(fit.fitted.clip(0, 1), probability, 0, 1e-12)
        assert ((fit.predict(threshold=0.3).class_ == event) == (probability > 0.3)).all()
        assert f"y = {event}" in str(fit)
        assert f"y = {event}" in str(fit.summary())
        assert fit.predict().confusion().positive == event
    with pytest.raises(cp.ClassipyError, match="threshold"):
        fit.predict(threshold=30)


@each_model()
@pytest.mark.parametrize(
    "dtype", ["int64", "Int8", "float64", "category", "object", "int32[pyarrow]"]
)
def test_labels_keep_their_type(model, dtype):
    data = model.data()
    data["y"] = data["y"].map({"a": 1, "b": 2, "c": 10}).astype(dtype)
    ref, levels = ({}, [1, 2, 10]) if model.ordered else ({"ref": 2}, [2, 1, 10])
    fit = model("y ~ x + z", data, **ref)
    assert list(fit.predict().posterior.columns) == levels[: len(fit.levels)]
    right = (fit.predict(data).class_ == data["y"]).mean()
    assert right == pytest.approx(1 - fit.predict().error_rate)


@each_model()
def test_printing(model):
    fit = model(FORMULA, model.data())
    assert f"{model.name}({FORMULA}" in str(fit)
    for result in (fit, fit.summary(), fit.predict(), fit.cv(3, seed=1), fit.predict().confusion()):
        assert repr(result) == str(result)
        assert "object at 0x" not in str(result)
        assert "<table" in result._repr_html_()
        assert "|" in result.to_markdown()
        assert "\\begin{tabular}" in result.to_latex()
        assert type(result.to_frame()) is pd.DataFrame


@each_model()
def test_fit_is_immutable_and_apart_from_the_data(model):
    data, new = model.data(), model.data(seed=1)
    untouched = data.copy()
    fit = model(FORMULA, data)
    before, printed = fit.predict(new).posterior, str(fit.summary())
    smaller = fit.update(". ~ . - g").fitted
    pd.testing.assert_frame_equal(data, untouched)
    data.loc[:, "x"] = 0.0
    data.iloc[:30, 0] = "a"
    for name in dir(fit):
        value = None if name.startswith("_") else getattr(fit, name, None)
        if isinstance(value, pd.Series | pd.DataFrame) and value.to_numpy().dtype == float:
            value.iloc[:] = 0.0
    assert fit.predict(new).posterior.equals(before)
    assert str(fit.summary()) == printed
    assert fit.update(". ~ . - g").fitted.equals(smaller)
    for name in ("nobs", "anything_new"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(fit, name, 1)


@each_model()
def test_pickle(model):
    fit = model("y ~ scale(x) + z + g", model.data())
    copy, new = pickle.loads(pickle.dumps(fit)), model.data(seed=1)
    assert str(copy.summary()) == str(fit.summary())
    assert_close(copy.predict(new).posterior, fit.predict(new).posterior, 0, 1e-14)
    assert copy.update(". ~ . - z").formula == "y ~ scale(x) + g"
    assert str(pickle.loads(pickle.dumps(fit.summary()))) == str(fit.summary())


@each_model()
def test_update_and_subset(model):
    data, ref = model.data(n=90), {} if model.ordered else {"ref": "b"}
    fit = model("y ~ x + g", data, subset="z < 1", **ref)
    mask = data["z"] < 1
    expected = model("y ~ x + z", data[mask], **ref).fitted
    assert_close(fit.update(". ~ . - g + z").fitted, expected, 0, 1e-12)
    for subset in (mask, mask.to_numpy(), np.flatnonzero(mask)):
        assert_close(fit.update("y ~ x + z", subset=subset).fitted, expected, 0, 1e-12)
    other = model.data(n=120).astype({"y": "category"} if model.ordered else {})
    assert fit.update(data=other, subset=None).nobs == 120
    with pytest.raises(cp.ClassipyError, match="subset"):
        fit.update(subsett=None)


@each_model()
def test_cv_equals_refits_and_learns_nothing_from_held_out_rows(model):
    data, formula = model.data(n=90), "y ~ ns(x, 2) + I(z > median(z))"
    result = model(formula, data).cv(folds=3, seed=5)
    accuracies = []
    for fold in (1, 2, 3):
        held_out = result.fold_ids == fold
        expected = model(formula, data[~held_out]).predict(data[held_out])
        assert_close(result.prediction.posterior[held_out], expected.posterior, 0, model.tolerance)
        accuracies.append(1 - expected.error_rate)
    assert result.accuracy == pytest.approx(np.mean(accuracies))


@each_model()
def test_groups_given_splits_and_costs_equal_refits(model):
    data = model.data(n=90).assign(site=np.arange(90) % 3)
    fit = model("y ~ x + z", data)
    cost = {tuple(fit.levels[:2]): 3}
    splits = [
        (np.flatnonzero(data["site"] != k), np.flatnonzero(data["site"] == k)) for k in range(3)
    ]
    refits = [model("y ~ x + z", data.iloc[a]).predict(data.iloc[b], cost=cost) for a, b in splits]
    expected = np.mean([each.metrics.fillna(0) for each in refits], axis=0)
    for result in (fit.cv(splits, cost=cost), fit.cv(3, groups="site", cost=cost)):
        assert_close(result.metrics, expected, 1e-6, model.tolerance)


@each_model()
def test_no_global_random_state_is_touched(model):
    before = random.getstate(), str(np.random.get_state())  # noqa: NPY002
    fit = model("y ~ x + z", model.data())
    assert len(fit.holdout().prediction.class_) > 0
    assert fit.cv(3, seed=2).accuracy == fit.cv(3, seed=2).accuracy
    assert before == (random.getstate(), str(np.random.get_state()))  # noqa: NPY002


@each_model(generative=True)
def test_prior_and_explain(model):
    data = model.data()
    assert_close(model(FORMULA, data).prior, data["y"].value_counts(normalize=True).sort_index())
    fit = model(FORMULA, data, prior={"c": 0.5, "a": 0.2, "b": 0.3})
    assert_close(fit.prior, [0.2, 0.3, 0.5])
    assert_close(fit.update(ref="c").prior, [0.5, 0.2, 0.3])
    row = data.iloc[[3]]
    table = fit.explain(row)
    assert list(table) == ["prior", "density", "prior_x_density", "discriminant", "posterior"]
    assert_close(table["prior"] * table["density"], table["prior_x_density"])
    for parts in (table["prior_x_density"], np.exp(table["discriminant"])):
        assert_close(parts / parts.sum(), fit.predict(row).posterior)
    assert_close(table["posterior"], fit.predict(row).posterior)
