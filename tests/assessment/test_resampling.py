"""cv, holdout, tune and compare."""

import warnings

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy import progress
from classipy.models.discriminant.lda import Lda
from tests.support import assert_close, load_data, load_reference

FORMULA = "Class ~ Alcohol + Proline"


@pytest.mark.parametrize("case", load_reference("resampling"), ids=lambda case: case["data"])
def test_results_match_caret(case):
    fit = getattr(cp, case["model"])(case["formula"], load_data(case["data"]))
    if case["p"] is None:
        result = fit.cv(case["folds"], case["repeats"], case["seed"])
    else:
        result = fit.holdout(case["p"], case["repeats"], case["seed"])
    assert_close(result.results, case["results"], 1e-12)


def test_given_folds(wines):
    fit = cp.lda(FORMULA, wines)
    drawn = fit.cv(5, seed=1)
    ids = drawn.fold_ids
    for given in (ids, ids.to_numpy() - 1, ["abcde"[i - 1] for i in ids], ids[::-1]):
        assert fit.cv(given).accuracy == drawn.accuracy
    repeated = fit.cv(5, repeats=3, seed=1)
    assert repeated.fold_ids.shape == (178, 3)
    assert len(repeated.prediction.class_) == 3 * 178
    assert fit.cv(repeated.fold_ids).accuracy == repeated.accuracy


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 178"),
        ({"folds": 179}, "from 2 to 178"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": [1, 2]}, "178 rows"),
        ({"folds": [1] * 178}, "two folds"),
        ({"folds": [1, 2] * 88 + [1, None]}, "missing"),
        ({"folds": pd.Series([1, 2] * 89, range(1, 179))}, "index"),
        ({"folds": [1, 2] * 89, "repeats": 2}, "repeated"),
        ({"repeats": 10**9}, "repeats"),
        ({"seed": "one"}, "seed"),
    ],
)
def test_bad_folds(wines, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lda(FORMULA, wines).cv(**options)


def test_holdout_equals_a_refit(wines):
    result = cp.qda(FORMULA, wines).holdout(0.7, seed=3)
    held_out = result.fold_ids == 1
    expected = cp.qda(FORMULA, wines[~held_out]).predict(wines[held_out])
    assert_close(result.prediction.posterior, expected.posterior)
    assert result.error_rate == pytest.approx(expected.error_rate)
    with pytest.raises(cp.ClassipyError, match="between 0 and 1"):
        cp.qda(FORMULA, wines).holdout(75)


@pytest.mark.filterwarnings("ignore::classipy.CollinearityWarning")
def test_a_warning_from_many_folds_appears_once(wines):
    fit = cp.lda(FORMULA + " + I(2 * Alcohol)", wines)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit.cv(10, seed=1)
    assert [(w.category, w.filename) for w in caught] == [(cp.CollinearityWarning, __file__)]
    assert str(caught[0].message).startswith("In 10 of 10 folds: ")


def test_failure_in_every_fold_is_an_error(wines):
    fit = cp.qda(FORMULA, wines.groupby("Class").head(3))
    with pytest.raises(cp.ClassipyError, match=r"any fold.*at least 3 rows"):
        fit.cv(3, seed=1)


def test_progress_bar_waits(wines, capsys, monkeypatch):
    fit = cp.lda(FORMULA, wines)
    expected = fit.cv(seed=1).accuracy
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    assert fit.cv(seed=1).accuracy == expected
    assert "1/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (lambda wines: cp.multinom("Class ~ Alcohol", wines), "multinom: still working"),
        (lambda wines: cp.glmnet("Class ~ .", wines), "lambdas: "),
        (lambda wines: cp.mda(FORMULA, wines), "mda: still working"),
        (lambda wines: cp.lm("Ash ~ Mg", wines).marginal_effects(), "marginal_effects: still"),
    ],
)
def test_a_single_slow_call_shows_progress(wines, capsys, monkeypatch, call, shown):
    call(wines)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    call(wines)
    assert shown in capsys.readouterr().err


def test_a_refused_call_gives_up_its_bar(wines, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    with pytest.raises(cp.ClassipyError):
        cp.qda(FORMULA, wines.groupby("Class").head(2))
    cp.lda(FORMULA, wines).cv(seed=1)
    assert "/10" in capsys.readouterr().err


def test_an_interrupt_stops_the_folds(wines, monkeypatch):
    fit, calls = cp.lda(FORMULA, wines), []

    def interrupted(self, sample):
        calls.append(sample)
        raise KeyboardInterrupt

    monkeypatch.setattr(Lda, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit.cv()
    assert len(calls) == 1


def test_tune_equals_cv_of_each_setting(mroz):
    fit = cp.glm_binomial("inlf ~ kidslt6 + educ + exper", mroz)
    links = ["logit", "cloglog", "cauchit"]
    tuned = fit.tune({"link": links, "maxit": 50}, folds=5, seed=2)
    accuracies = [fit.update(link=link).cv(5, seed=2).accuracy for link in links]
    assert_close(tuned.results["Accuracy"], accuracies)
    assert tuned.best == {"link": links[np.argmax(accuracies)], "maxit": 50}
    assert tuned.fit.coef.equals(fit.update(**tuned.best).coef)
    assert f"link = '{tuned.best['link']}'" in str(tuned)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"lnk": ["logit"]}, "'link'"),
        ({"maxit": []}, "from 1"),
        ({"maxit": range(10**12)}, "from 1"),
        ([1], "map"),
    ],
)
def test_bad_grids(mroz, grid, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.glm_binomial("inlf ~ educ", mroz).tune(grid)


def test_compare_shares_folds(wines):
    fits = {"linear": cp.lda(FORMULA, wines), "logistic": cp.multinom(FORMULA, wines, ref=3)}
    comparison = cp.compare(fits, folds=5, seed=4)
    for name, fit in fits.items():
        alone = fit.cv(comparison.fold_ids)
        expected = [alone.error_rate, alone.accuracy_sd / np.sqrt(5), alone.accuracy, alone.kappa]
        assert_close(comparison.results.loc[name], [*expected, *alone.metrics[["auc", "brier"]]])
    assert comparison.errors.shape == (5, 2)
    listed = cp.compare([fits["linear"], fits["logistic"], fits["linear"]], seed=1)
    assert list(listed.results.index) == ["lda 1", "multinom", "lda 2"]


def test_compare_refuses_other_rows(wines):
    fit = cp.lda(FORMULA, wines)
    for other in (fit.update(subset="Hue < 1.2"), fit.update("cut(Hue, 3) ~ .")):
        with pytest.raises(cp.ClassipyError, match="same rows"):
            cp.compare([fit, other])
    with pytest.raises(cp.ClassipyError, match="by name"):
        cp.compare({"lda": cp.lda})
