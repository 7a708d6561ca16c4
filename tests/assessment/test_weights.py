"""Counts give what their expanded rows give, and sampling weights give weighted rates."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import MODELS
from tests.support import assert_close, load_data

TINY = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [80, 20, 30, 70]})
GROUPED = pd.DataFrame({"x": [0, 1, 2, 3, 4], "s": [0, 3, 5, 9, 0], "f": [7, 6, 4, 0, 0]})
GROUPED = GROUPED.assign(n=GROUPED.s + GROUPED.f, p=GROUPED.s / (GROUPED.s + GROUPED.f))
WEIGHTED = [model for model in MODELS if model.weights or model.name == "cv_glmnet"]


def expanded(data):
    return data.loc[data.index.repeat(data.w)].drop(columns="w")


def assert_same(counted, written_out):
    assert str(counted.confusion()) == str(written_out.confusion())
    assert counted.confusion().nobs == written_out.confusion().nobs
    assert counted.error_rate == written_out.error_rate
    assert_close(counted.metrics, written_out.metrics)
    a, b = (cp.roc(each, positive=each.levels[1]) for each in (counted, written_out))
    assert str(a) == str(b)
    assert_close([a.auc, a.auc_se], [b.auc, b.auc_se])


def test_the_training_error_counts_the_cases():
    fit = cp.glm_binomial("y ~ x", TINY, weights="w")
    assert fit.predict().error_rate == 0.25
    assert fit.plot("confusion").get_title() == "Accuracy 75.0% on 200 rows"
    assert "AUC 0.753" in fit.plot("roc").get_legend().get_texts()[0].get_text()
    assert "Training error rate: 0.25" in str(cp.glmnet("y ~ x", TINY, weights="w").summary())
    assert cp.confusion_matrix(fit.predict(), TINY.y).error_rate == 0.25
    assert cp.roc(fit.predict(), TINY.y).auc == cp.roc(fit.predict()).auc


@pytest.mark.parametrize("model", WEIGHTED, ids=str)
def test_counts_give_what_expanded_rows_give(model):
    data = model.data()
    formula = "y ~ " + " + ".join(data.columns.drop("y"))
    data["w"] = np.random.default_rng(1).integers(0, 6, len(data))
    fit = model(formula, data, weights="w")
    assert "Weights: counts" in str(fit)
    assert "Weights: counts" in str(fit.summary())
    assert_same(fit.predict(), fit.predict(expanded(data)))
    data.iloc[:5, data.columns.get_loc(formula.split()[-1])] = np.nan
    assert_same(pickle.loads(pickle.dumps(fit)).predict(data), fit.predict(expanded(data)))
    if hasattr(fit, "prior"):
        with pytest.raises(cp.ClassipyError, match="only as counts"):
            fit.update(weight_type="sampling")
        return
    sampled = fit.update(weight_type="sampling")
    assert "Weights: sampling" in str(sampled)
    if hasattr(fit, "vcov"):  # a regression is solved with sampling weights whose mean is one
        sampled = sampled.update(se="classical")
    if model.name == "cv_glmnet":  # it deals the cases of counts, and whole sampled rows
        fit = fit.update(folds=sampled.fold_ids)
    assert_close(sampled.predict().metrics, fit.predict().metrics)


@pytest.mark.parametrize("ref", [0, 1])
@pytest.mark.parametrize(("left", "weights"), [("cbind(s, f)", None), ("p", "n")])
def test_grouped_rows_give_what_expanded_rows_give(left, weights, ref):
    long = pd.concat([GROUPED.assign(y=1, w=GROUPED.s), GROUPED.assign(y=0, w=GROUPED.f)])
    plain = cp.glm_binomial("y ~ x", expanded(long.reset_index()), ref=ref, epsilon=1e-12)
    fit = cp.glm_binomial(f"{left} ~ x", GROUPED, weights=weights, ref=ref, epsilon=1e-12)
    assert_same(fit.predict(), plain.predict())
    assert_same(fit.predict(GROUPED, threshold=0.2), plain.predict(threshold=0.2))
    assert fit.plot("confusion").get_title() == plain.plot("confusion").get_title()


def test_counts_in_the_billions_are_not_written_out():
    prediction = cp.glm_binomial("y ~ x", TINY, weights=TINY.w * 10**9).predict()
    assert (prediction.confusion().nobs, prediction.error_rate) == (200 * 10**9, 0.25)
    assert_close(prediction.metrics[["kappa", "auc"]], [0.5, (0.8 / 1.1 + 0.7 / 0.9) / 2])
    assert 0 < cp.roc(prediction).auc_se < 1e-5


@pytest.mark.parametrize("scale", [1e-9, 0.013, 1234.567])
def test_sampling_weights_give_rates_and_no_tests(scale):
    fit = cp.lpm("y ~ x", TINY.assign(w=TINY.w * scale), weights="w")
    report, curve = fit.predict().confusion(), cp.roc(fit.predict())
    counted = cp.lpm("y ~ x", TINY, weights="w").predict()
    assert_close(report.by_class.to_frame(), counted.confusion().by_class.to_frame())
    assert_close(*(r.error_matrix(True).to_frame() for r in (report, counted.confusion())))
    assert_close(curve.to_frame(), cp.roc(counted).to_frame())
    tests = [*report.accuracy_ci, report.accuracy_p_value, report.mcnemar_p_value, curve.auc_se]
    assert np.isnan(tests).all()
    assert (report.nobs, curve.n_cases) == (4, 2)
    assert "CI" not in f"{report}{curve}"
    assert fit.plot("confusion").get_title() == "Weighted accuracy 75.0%"


def test_new_rows_are_weighed_only_by_a_valid_column():
    fit = cp.glm_binomial("y ~ x", TINY, weights="w")
    assert fit.predict(TINY[["x", "y"]]).error_rate == 0.5
    assert fit.predict(TINY.assign(w=TINY.w / 7)).weight_type == "sampling"
    report = fit.predict(TINY.assign(w=[80, None, 0, 70])).confusion()
    assert (report.nobs, report.n_missing) == (150, 1)
    negative = fit.predict(TINY.assign(w=-1))
    assert negative.class_.tolist() == [0, 0, 1, 1]
    with pytest.raises(cp.ClassipyError, match="valid weights"):
        negative.confusion()


@pytest.mark.parametrize("last", [70, 70.5])
def test_dask_gives_what_pandas_gives(last):
    dd = pytest.importorskip("dask.dataframe")
    counted = pd.concat([TINY] * 3, ignore_index=True).astype({"w": float})
    counted.loc[11, "w"] = last
    for formula, data, weights in (("y ~ x", counted, "w"), ("cbind(s, f) ~ x", GROUPED, None)):
        frames = dd.from_pandas(data, npartitions=3), data
        fits = [cp.glm_binomial(formula, frame, weights=weights) for frame in frames]
        assert str(fits[0]) == str(fits[1])
        assert_same(*(fit.predict(cost={(1, 0): 2}) for fit in fits))
        assert_same(*(fits[1].predict(frame) for frame in frames))


def test_columns_take_weights():
    data = load_data("mroz").assign(w=lambda d: d.age % 4)
    long = expanded(data)
    for judge, column in ((cp.roc, "educ"), (cp.confusion_matrix, "kids")):
        counted = judge(data[column], data.inlf, weights=data.w)
        assert str(counted) == str(judge(long[column], long.inlf))
        assert not judge(data[column], data.inlf, weights=data.w, weight_type="sampling").are_counts


@pytest.mark.parametrize("judge", [cp.roc, cp.confusion_matrix])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "2 rows"),
        ({"weights": "w"}, "a value for each row"),
        ({"weights": [1, -1, 1, 1]}, "not negative"),
        ({"weights": [0, 0, 0, 0]}, "no weight|No row"),
        ({"weights": TINY.w[::-1]}, "different indexes"),
        ({"weights": TINY.w / 7, "weight_type": "counts"}, "whole numbers"),
        ({"weights": TINY.w, "weight_type": "frequency"}, "must be one of"),
        ({"weight_type": "sampling"}, "Give weights="),
        ({"truth": None}, "truth is missing"),
    ],
)
def test_bad_weights_are_refused(judge, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        judge(TINY.x, **({"truth": TINY.y} | options))


@pytest.mark.parametrize("seed", range(15))
def test_equal_rows_tie_however_their_posteriors_are_rounded(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(23, 2 + seed % 7))).add_prefix("x")
    data = pd.concat(
        [data.assign(y=y, w=rng.integers(1, 9, 23)) for y in (0, 1)], ignore_index=True
    )
    long = expanded(data)
    for fitter in (cp.glm_binomial, cp.multinom):
        fit = fitter("y ~ . - w", data, weights="w")
        curves = cp.roc(fit.predict()), cp.roc(fit.predict(long, "response"), long.y)
        assert [len(curve.to_frame()) for curve in curves] == [24, 24]
        assert_close([curve.auc for curve in curves], [fit.predict().metrics["auc"]] * 2)
