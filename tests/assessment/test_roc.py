"""ROC curves against pROC."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import load_reference

R = load_reference("assessment")


def check_curve(case):
    result = cp.roc(case["score"], case["truth"])
    interval = np.array(case["ci"], dtype=float)
    np.testing.assert_allclose([result.auc, *result.auc_ci], [case["auc"], *interval], atol=1e-13)
    for name, values in case["curve"].items():
        np.testing.assert_allclose(result.curve[name], list(map(float, values)), atol=1e-13)
    assert repr(result).split("\n")[4:7] == case["text"]


def test_curves_match_proc():
    for case in R["curves"]:
        check_curve(case)


def test_the_direction_is_never_guessed_from_the_data():
    result = cp.roc([4, 3, 2, 1], [0, 0, 1, 1])
    assert result.auc == 0
    assert "Higher scores go with 0" in repr(result)
    assert cp.roc([4, 3, 2, 1], [0, 0, 1, 1], positive=0).auc == 1


def test_a_models_output_gives_the_event():
    truth = pd.Series(["a", "a", "b", "b"])
    posterior = pd.DataFrame({"b": [0.1, 0.6, 0.5, 0.9], "a": [0.9, 0.4, 0.5, 0.1]})
    prediction = SimpleNamespace(class_=truth, posterior=posterior, levels=["b", "a"])
    response = posterior["a"].copy()
    response.attrs["levels"] = ["b", "a"]
    for score in (prediction, response):
        result = cp.roc(score, truth)
        assert (result.positive, result.auc) == ("a", 0.75)
    assert cp.roc(prediction, truth, positive="b").auc == 0.75
    with pytest.raises(cp.ClassipyError, match="do not correspond"):
        cp.roc(prediction, [0, 0, 1, 1])


def test_one_class_against_the_rest_with_missing_rows():
    result = cp.roc([1, 3, 2, 4, None, 9], ["a", "b", "c", "c", "a", None], positive="c")
    assert (result.auc, result.n_cases, result.n_controls) == (0.75, 2, 2)
    assert "2 controls (truth not c)" in repr(result)
    assert "(2 rows with a missing value left out)" in repr(result)


def test_thresholds_part_neighbouring_floats():
    score = np.array([1.0, np.nextafter(1.0, 2)])
    assert (score >= cp.roc(score, [0, 1]).curve["threshold"][1]).tolist() == [False, True]


def test_an_unused_category_is_no_class():
    result = cp.roc([1, 2, 3], pd.Categorical(["b", "c", "c"], ["a", "b", "c"]))
    assert (result.positive, result.negative, result.auc) == ("c", "b", 1)


def test_ordered_ratings_are_scores():
    rating = pd.Categorical(["low", "high", "mid", None], ["low", "mid", "high"], ordered=True)
    assert cp.roc(rating, [0, 1, 0, 1]).auc == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 1]), "two classes"),
        (([1, 2, 3], ["a", "b", "c"]), "positive="),
        ((["a", "b"], [0, 1]), "must hold numbers"),
        (([1, np.inf], [0, 1]), "infinite"),
        (([1, np.nan], [0, 1]), "missing"),
        (([1, 2], [0, 1], "1"), "positive must be one of"),
        (([1, 2, 3], [0, 1]), "3 rows but truth has 2"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.roc(*arguments)
