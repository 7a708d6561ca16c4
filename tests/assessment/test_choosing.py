"""Metrics over resamples, and what tune and compare choose by."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

NAMES = ["accuracy", "kappa", "balanced_accuracy", "mcc", "auc", "log_loss", "brier"]


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    return pd.DataFrame({"x": x, "y": (0.9 * x + rng.logistic(size=600) > 3.4).astype(int)})


@pytest.mark.parametrize("case", load_reference("fold_metrics"), ids=lambda case: case["data"])
def test_metrics_match_yardstick_on_carets_folds(case):
    result = cp.lda(case["formula"], load_data(case["data"])).cv(5, seed=case["seed"])
    assert_close(result.metrics, [case["metrics"][name] for name in NAMES], 1e-9)


def test_a_rare_event_is_chosen_for_by_the_brier_score(rare):
    tuned = cp.glmnet("y ~ x", rare).tune({"lambda_": [1.0, 0.001]}, seed=1)
    assert (tuned.best, tuned.metric) == ({"lambda_": 0.001}, "Brier")
    assert_close(
        tuned.results["Brier"][1], tuned.fit.update(lambda_=0.001).cv(seed=1).metrics["brier"], 1e-6
    )
    assert tuned.plot().get_ylabel() == "Brier"
    fits = {right: cp.glm_binomial(f"y ~ {right}", rare) for right in ("1", "x")}
    comparison = cp.compare(fits, seed=1)
    assert (comparison.best, comparison.results["AUC"]["1"]) == ("x", 0.5)
    assert all("Brier score chooses" in str(result) for result in (tuned, comparison))
    assert cp.compare(fits, seed=1, metric="accuracy").best == "1"
    assert cp.compare(fits, [(range(300), range(300, 600))]).metric == "Brier"


def test_accuracy_chooses_where_it_can(mroz):
    fits = [cp.lda(f"inlf ~ {right}", mroz) for right in ("age", "educ + exper")]
    assert cp.compare(fits, seed=1).metric == "Accuracy"
    assert cp.compare(fits, [(range(0, 753, 2), range(1, 753, 2))]).metric == "Accuracy"


@pytest.mark.parametrize("name", NAMES)
def test_a_named_metric_chooses(mroz, name):
    fit, ks = cp.knn("inlf ~ educ + exper", mroz), [1, 15, 200]
    values = [fit.update(k=k).cv(5, seed=1, threshold=0.4).metrics[name] for k in ks]
    best = (np.argmin if name in ("log_loss", "brier") else np.argmax)(values)
    tuned = fit.tune({"k": ks}, 5, 1, metric=name, threshold=0.4)
    compared = cp.compare({k: fit.update(k=k) for k in ks}, 5, seed=1, metric=name, threshold=0.4)
    assert tuned.best["k"] == compared.best == ks[best]
    for result in (tuned, compared):
        assert_close(result.results[result.metric], values)


def test_a_function_chooses_and_differences_are_paired(mroz):
    def missed(truth, posterior):
        return (truth - posterior[1]).abs().mean()

    fits = {right: cp.lda(f"inlf ~ {right}", mroz) for right in ("age", "exper")}
    comparison = cp.compare(fits, 5, seed=1, metric=missed)
    errors = [(mroz["inlf"] - comparison[k].prediction.posterior[1]).abs() for k in fits]
    paired = (errors[0] - errors[1]).groupby(comparison.fold_ids).mean()
    assert (comparison.best, comparison.metric) == ("exper", "missed")
    assert_close(comparison.differences, [[paired.mean(), paired.sem()], [0, 0]])
    assert str(pickle.loads(pickle.dumps(comparison))) == str(comparison)


def test_a_fold_with_one_class_does_not_spoil_auc(rare):
    fit = cp.lda("y ~ x", rare[:150])
    result = fit.cv(20, seed=1)
    folds = [test for _, test in rare[:150].groupby(result.fold_ids) if test["y"].any()]
    assert 1 < len(folds) < 20
    areas = [fit.update(data=rare[:150].drop(t.index)).predict(t).metrics["auc"] for t in folds]
    assert_close(result.metrics["auc"], np.mean(areas))
    assert_close(fit.cv(150).metrics["auc"], fit.cv(150).prediction.metrics["auc"])
    with pytest.raises(cp.ClassipyError, match="AUC is undefined in every fold"):
        cp.compare([fit], 150, metric="auc")


def test_costs_choose_the_classes_and_the_best(rare):
    fit, cost = cp.lda("y ~ x", rare), {(1, 0): 9}
    for run in (
        fit.loocv,
        lambda **k: fit.cv(seed=1, **k).prediction,
        lambda **k: fit.holdout(seed=1, **k).prediction,
    ):
        expected = (run().posterior[1] > 0.1).tolist()
        assert run(cost=cost).class_.tolist() == run(threshold=0.1).class_.tolist() == expected
    result = fit.cv(seed=1, cost=cost)
    assert result.error_rate == pytest.approx(result.prediction.error_rate, abs=1e-3)
    said = result.prediction.class_
    paid = ((said != rare["y"]) * np.where(rare["y"], 1, 1 / 9)).groupby(result.fold_ids).mean()
    comparison = cp.compare({"none": cp.glm_binomial("y ~ 1", rare), "x": fit}, seed=1, cost=cost)
    assert comparison.best == "x"
    assert_close(comparison.results["RelativeCost"]["x"], paid.mean())
    with pytest.raises(cp.ClassipyError, match="different events"):
        cp.compare([fit, fit.update(ref=1)], threshold=0.1)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (lambda truth: 1, "called as metric"),
        (lambda truth, posterior, w: 1, "named weights"),
        (lambda truth, posterior: posterior["Yes"].mean(), "KeyError"),
        (lambda truth, posterior: None, "one number"),
        (lambda truth, posterior: posterior.mean(), "one number"),
        (lambda truth, posterior: np.nan, "does not tell"),
        (lambda truth, posterior: truth.mean(), "does not tell"),
    ],
)
def test_an_unusable_metric_is_refused(rare, metric, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.knn("y ~ x", rare).tune({"k": [1, 3]}, metric=metric)


def test_a_metric_blind_to_swapped_classes_gets_its_direction(rare):
    def bias(truth, posterior):
        return abs(posterior[1].mean() - truth.mean())

    fits = {"even": cp.lda("y ~ x", rare, prior=[0.5, 0.5]), "own": cp.lda("y ~ x", rare)}
    assert cp.compare(fits, 3, seed=1, metric=bias).best == "own"


@pytest.mark.parametrize(
    ("metric", "label", "column"),
    [(None, "Brier", "Brier"), ("auc", "AUC", "AUC"), ("accuracy", "Error rate", "Error")],
)
def test_a_comparison_draws_what_chose(rare, metric, label, column):
    fits = {right: cp.glm_binomial(f"y ~ {right}", rare) for right in ("1", "x")}
    comparison = cp.compare(fits, 3, seed=1, metric=metric)
    ax = comparison.plot()
    assert ax.get_ylabel() == label
    assert_close(np.asarray(ax.collections[-1].get_offsets())[:, 1], comparison.results[column])


def test_rows_held_out_twice_get_no_interval_or_test(rare):
    fit = cp.glm_binomial("y ~ x", rare)
    assert "95% CI" in str(fit.cv(3, seed=1).confusion())
    for result in (fit.cv(3, 2, seed=1, threshold=0.1), fit.holdout(repeats=3, threshold=0.1)):
        held_out = result.prediction
        truth = rare.y.loc[held_out.class_.index]
        assert np.isnan(cp.roc(held_out, truth).auc_se)
        for report in (result.confusion(), cp.confusion_matrix(held_out, truth)):
            tests = [*report.accuracy_ci, report.accuracy_p_value, report.mcnemar_p_value]
            assert np.isnan(tests).all()
            assert "more than once" in str(report)
            assert "95% CI" not in str(report)
