"""Counts give what their expanded rows give, and sampling weights give weighted rates."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.assessment import held_out, schemes
from classipy.assessment.folds import Resample
from classipy.fit.base import parts_of
from tests.support import assert_close

FITTERS = {
    "logit": cp.glm_binomial,
    "probit": lambda *a, **k: cp.glm_binomial(*a, link="probit", epsilon=1e-14, **k),
    "firth": lambda *a, **k: cp.glm_binomial(*a, method="firth", **k),
    "multinom": cp.multinom,
    "lpm": cp.lpm,
    "glmnet": lambda *a, **k: cp.glmnet(*a, lambda_=0.02, **k),
}
SQUARE = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [80, 20, 30, 70]})


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(1)
    x, g = rng.normal(size=24), np.array(list("abc") * 8)
    y = (x + 4 * rng.logistic(size=24) > 0).astype(int)
    return pd.DataFrame({"x": x, "g": g, "y": y, "w": rng.integers(1, 6, 24)})


@pytest.fixture(scope="module")
def doses():
    """A grouped frame, and its cells with the successes first."""
    grouped = pd.DataFrame({"x": range(6), "s": [0, 2, 3, 6, 7, 5], "f": [6, 7, 4, 3, 1, 0]})
    cells = grouped.loc[grouped.index.repeat(2)].assign(y=[1, 0] * 6)
    cells = cells.assign(w=np.where(cells["y"], cells["s"], cells["f"]))
    return grouped, cells[cells["w"] > 0]


def rows_of(cells):
    return cells.iloc[np.arange(len(cells)).repeat(cells["w"])]


def assert_same_resampling(found, expected):
    assert_close(found.fold_ids, expected.fold_ids)
    assert_close(found.resamples, expected.resamples, 1e-12, 1e-12)
    assert_close(found.metrics, expected.metrics, 1e-5)
    assert_close(found.confusion().table, expected.confusion().table)
    assert_close(found.prediction.metrics, expected.prediction.metrics, 1e-5)


@pytest.mark.parametrize("name", FITTERS)
def test_one_case_is_left_out_and_not_one_row(name):
    assert FITTERS[name]("y ~ x", SQUARE, weights="w").loocv().error_rate == pytest.approx(0.25)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ scale(x)"])
@pytest.mark.parametrize("name", FITTERS)
def test_counts_equal_expanded_rows(counts, name, formula):
    fit, long = FITTERS[name](formula, counts, weights="w"), FITTERS[name](formula, rows_of(counts))
    assert_close(fit.loocv().posterior.loc[rows_of(counts).index], long.loocv().posterior, 0, 1e-6)
    assert_same_resampling(fit.cv(4, 2, seed=1), long.cv(4, 2, seed=1))
    assert_same_resampling(fit.holdout(0.6, 2, seed=2), long.holdout(0.6, 2, seed=2))


@pytest.mark.parametrize("ref", [None, 1])
@pytest.mark.parametrize("left", ["cbind(s, f)", "I(s / (s + f))"])
def test_grouped_rows_equal_expanded_rows(doses, left, ref):
    grouped, cells = doses
    weights = None if "cbind" in left else grouped["s"] + grouped["f"]
    fit = cp.glm_binomial(f"{left} ~ x", grouped, weights=weights, ref=ref)
    long = cp.glm_binomial("y ~ x", rows_of(cells), ref=ref)
    assert_close(
        fit.loocv().posterior.to_numpy().repeat(cells["w"], 0), long.loocv().posterior, 1e-6
    )
    assert_close(fit.loocv(cost={(1, 0): 3}).metrics, long.loocv(cost={(1, 0): 3}).metrics, 1e-6)
    assert_same_resampling(fit.cv(3, seed=1), long.cv(3, seed=1))
    assert_same_resampling(fit.holdout(seed=1), long.holdout(seed=1))
    assert_close(
        fit.cv(3, seed=1, groups="x").metrics, long.cv(3, seed=1, groups="x").metrics, 1e-6
    )
    grid = {"link": ["logit", "probit"]}
    assert_close(*(f.tune(grid, 3, 1, metric="auc").results.iloc[:, 1:] for f in (fit, long)))
    found, expected = (cp.compare([f, f.update(". ~ 1")], 3, seed=1) for f in (fit, long))
    assert_close(found.results, expected.results, 1e-6, 1e-12)


def test_the_fold_ids_of_cases_can_be_given_back(counts):
    fit = cp.glm_binomial("y ~ x", counts, weights="w")
    drawn = fit.cv(4, seed=1)
    for ids in (drawn.fold_ids, drawn.fold_ids.tolist()):
        assert_same_resampling(fit.cv(ids), drawn)


@pytest.mark.parametrize("fitter", [cp.glm_binomial, cp.multinom, cp.lpm])
@pytest.mark.parametrize("scale", [1, 10**6])
def test_the_shortcuts_serve_counts(counts, fitter, scale, monkeypatch):
    data = counts.assign(w=counts["w"] * scale)
    fit, refitted, results = fitter("y ~ x", data, weights="w"), [], held_out.held_out_results

    def watched(methods, rows, resamples, *rest):
        refitted.extend(resamples)
        return results(methods, rows, resamples, *rest)

    monkeypatch.setattr(held_out, "held_out_results", watched)
    found = fit.loocv().posterior
    assert not refitted
    less = fitter("y ~ x", data.assign(w=data["w"] - (data.index == 3)), weights="w")
    assert_close(found.loc[3], less.predict(data[3:4]).posterior, 1e-8)


def test_counts_in_the_millions():
    fit = cp.glm_binomial("y ~ x", SQUARE.assign(w=SQUARE["w"] * 10**6), weights="w")
    result = fit.cv(seed=1)
    assert result.error_rate == pytest.approx(0.25, abs=1e-12)
    assert_close(result.confusion().table, [[80e6, 20e6], [30e6, 70e6]])
    assert result.resamples.equals(fit.cv(seed=1).resamples)
    assert fit.holdout(0.9, seed=1).confusion().nobs == 20_000_000
    with pytest.raises(cp.ClassipyError, match="at most 1,000,000"):
        result.fold_ids  # noqa: B018
    with pytest.raises(cp.ClassipyError, match="cases of a class"):
        fit.update(weights=SQUARE["w"] * 10**8).cv()


def test_cases_that_are_not_written_out_are_dealt_by_the_same_law(monkeypatch):
    """Of the 110 cases of a class, 22 fall in a fold, and 80 are in the first cell."""
    monkeypatch.setattr(schemes, "MOST_WRITTEN_OUT", 0)
    rows = parts_of(cp.glm_binomial("y ~ x", SQUARE, weights="w"))[1].training_set()
    resamples = schemes.cv_scheme(rows, 5, 400, 1).resamples
    held = np.array([np.bincount(r.held_out, r.held_out_counts, 4) for r in resamples])
    assert (held[:, 0] + held[:, 2] == 22).all()
    assert (held.reshape(400, 5, 4).sum(axis=1) == SQUARE["w"].to_numpy()).all()
    assert held[:, 0].var() == pytest.approx(22 * 80 / 110 * 30 / 110 * 88 / 109, rel=0.1)


def test_copies_of_a_case_stay_together():
    rows = parts_of(cp.glm_binomial("y ~ x", SQUARE, weights="w"))[1].training_set()
    cells, copies = np.array([0, 0, 1, 2, 3]), np.array([1, 7, 2, 1, 3])
    replicate = rows.fold(Resample(np.arange(4), cells, None, 6.0 * copies, copies)).train
    for each in schemes.cv_scheme(replicate, 3, 1, 1).resamples:
        assert not (each.held_out_counts % copies[each.held_out]).any()
        inner = replicate.fold(each).train
        assert not (inner.sample.weights % inner.copies).any()


@pytest.mark.parametrize("fitter", [cp.glm_binomial, cp.lpm])
def test_sampling_weights_hold_out_whole_rows(counts, fitter):
    options = {"weights": "w", "weight_type": "sampling"}
    fit = fitter("y ~ x", counts, **options)
    result = fit.cv(3, seed=1)
    assert result.fold_ids.equals(fitter("y ~ x", counts).cv(3, seed=1).fold_ids)
    for fold, test in counts.groupby(result.fold_ids):
        right = (
            fitter("y ~ x", counts.drop(test.index), **options).predict(test).class_ == test["y"]
        )
        assert_close(
            result.resamples["Accuracy"].iloc[fold - 1], np.average(right, weights=test["w"])
        )
    without = fitter("y ~ x", counts[1:], **options).predict(counts[:1])
    assert_close(fit.loocv().posterior[:1], without.posterior, 1e-6)


def test_compare_refuses_other_weights(counts):
    fit = cp.glm_binomial("y ~ x", counts, weights="w")
    for other in (fit.update(weights=None), fit.update(weight_type="sampling")):
        with pytest.raises(cp.ClassipyError, match="weigh their rows differently"):
            cp.compare([fit, other])
