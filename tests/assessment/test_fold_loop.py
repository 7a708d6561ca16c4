"""Resamples of any shape, metrics of many settings at once, and a search inside each fold."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import classipy as cp
from classipy.assessment import metrics
from classipy.assessment.folds import Resample
from classipy.assessment.held_out import held_out_results
from classipy.fit.base import parts_of
from tests.support import assert_close, load_data


@pytest.mark.parametrize("formula", ["Species ~ .", "Species ~ poly(Sepal.Width, 2)"])
def test_training_rows_may_repeat_and_overlap_the_held_out_ones(formula):
    iris = load_data("iris")
    model, rows = parts_of(cp.lda(formula, iris))
    training, held_out = np.random.default_rng(0).integers(150, size=150), np.arange(0, 150, 7)
    [[found]] = held_out_results(
        [model.method], rows.training_set(), [Resample(held_out, training)], lambda p, _: p
    )
    refit = cp.lda(formula, iris.iloc[training].reset_index(drop=True))
    assert_close(found, refit.predict(iris.iloc[held_out], "probs").to_numpy(), 0, 1e-10)


@pytest.mark.parametrize(
    ("metric", "function", "takes_classes"),
    [
        (metrics.ACCURACY, reference.accuracy_score, True),
        (metrics.ERROR, reference.zero_one_loss, True),
        (metrics.KAPPA, reference.cohen_kappa_score, True),
        (metrics.BRIER, reference.brier_score_loss, False),
        (metrics.AUC, reference.roc_auc_score, False),
    ],
)
def test_weighted_metrics_of_many_settings_match_scikit_learn(metric, function, takes_classes):
    rng = np.random.default_rng(0)
    event, truth, weights = rng.random((60, 3)).round(1), rng.integers(2, size=60), rng.random(60)
    posterior = np.stack([1 - event, event], axis=2)
    expected = [
        function(truth, 1 * (p > 0.5) if takes_classes else p, sample_weight=weights)
        for p in event.T
    ]
    assert_close(metric.of(posterior, truth, weights), expected, 0, 1e-12)
    assert_close(metric.of(posterior[:, 0], truth, weights), expected[0], 0, 1e-12)


@pytest.mark.parametrize("right", ["x", "scale(x)"])
def test_a_resample_of_counts_trains_on_those_counts(right):
    data = pd.DataFrame({"x": [0.0, 1, 2], "s": [2, 5, 9], "f": [8, 4, 3]})
    model, rows = parts_of(cp.glm_binomial(f"cbind(s, f) ~ {right}", data))
    counts = np.array([7e6, 1e6, 3e6, 6e6, 2e6])
    resample = Resample(np.array([5]), np.arange(5), np.array([3.0]), counts)
    fold = rows.training_set().fold(resample)
    refit = cp.glm_binomial("cbind(s, f) ~ x", data.assign(s=[1, 6, 0], f=[7, 3, 2]))
    assert (fold.test.y.tolist(), fold.test.weights.tolist()) == ([1], [3])
    assert_close(model.method.held_out(fold), refit.predict(data[2:], "probs").to_numpy(), 1e-7)
