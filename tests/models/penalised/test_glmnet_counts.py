"""`cv_glmnet` on counts, against the same cases written out."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.assessment import dealing
from tests.models.penalised.test_glmnet import drawn, framed
from tests.support import assert_close

TABLE = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [80, 20, 30, 70]})
PATH = {"nlambda": 5, "lambda_min_ratio": 0.05}


def counted(n_classes=2):
    counts = np.random.default_rng(1).integers(0, 6, 24)
    return framed(*drawn(1, 24, 3, n_classes)).assign(w=counts)


def expanded(data):
    return data.loc[data.index.repeat(data.w)]


def assert_same_choice(one, other):
    assert one.index.equals(other.index)
    assert_close([one.cvm, one.cvsd], [other.cvm, other.cvsd], 0, 1e-5)


@pytest.mark.parametrize(
    ("formula", "data", "options"),
    [
        ("y ~ x", TABLE, {}),
        ("y ~ x", TABLE, {"type_measure": "auc"}),
        ("y ~ . - w", counted(), {"folds": 4, "type_measure": "class"}),
        ("y ~ . - w", counted(), {"folds": 30}),  # under three cases a fold
        ("y ~ . - w", counted(3), {"folds": 5, "alpha": 0.5}),
    ],
)
def test_counts_choose_the_lambda_of_their_cases(formula, data, options):
    fit = cp.cv_glmnet(formula, data, weights="w", seed=2, **PATH, **options)
    written_out = cp.cv_glmnet(formula, expanded(data), seed=2, **PATH, **options)
    assert_same_choice(fit, written_out)
    pd.testing.assert_series_equal(fit.fold_ids, written_out.fold_ids)


@pytest.mark.parametrize("given", [lambda ids: ids, np.asarray])
def test_the_cases_folds_can_be_given_back(given):
    fit = cp.cv_glmnet("y ~ . - w", counted(), weights="w", folds=3, seed=2, **PATH)
    again = pickle.loads(pickle.dumps(fit.update(folds=given(fit.fold_ids), seed=5)))
    assert_same_choice(again.update(), fit)
    assert again.fold_ids.equals(fit.fold_ids)
    assert again.cv(folds=2, seed=1).metrics.equals(fit.update(seed=5).cv(folds=2, seed=1).metrics)


def test_ids_for_the_rows_hold_them_out_whole():
    data = counted().query("w > 0").assign(fold=lambda frame: np.arange(len(frame)) % 3)
    fit = cp.cv_glmnet("y ~ x0 + x1", data, weights="w", folds=data.fold, **PATH)
    cases = expanded(data)
    assert_same_choice(fit, cp.cv_glmnet("y ~ x0 + x1", cases, folds=cases.fold, **PATH))
    assert fit.fold_ids.index.equals(data.index)


def test_cases_are_dealt_again_within_each_fold():
    options = {"folds": 3, "seed": 2, **PATH}
    fit = cp.cv_glmnet("y ~ . - w", counted(), weights="w", **options)
    written_out = cp.cv_glmnet("y ~ . - w", expanded(counted()), **options)
    assert_close(fit.cv(3, seed=1).metrics, written_out.cv(3, seed=1).metrics, 1e-6)


def test_cases_too_many_to_write_out_are_dealt_as_counts():
    fit = cp.cv_glmnet(
        "y ~ x", TABLE.assign(w=TABLE.w * dealing.MOST_WRITTEN_OUT), weights="w", seed=1
    )
    assert_close(fit.cvm, fit.glmnet_fit.deviance / (200 * dealing.MOST_WRITTEN_OUT), 1e-5)
    with pytest.raises(cp.ClassipyError, match="an entry for each case"):
        _ = fit.fold_ids
