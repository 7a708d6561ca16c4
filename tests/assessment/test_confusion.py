"""Confusion reports against caret and klaR, and the labels that people bring."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import classipy as cp
from tests.support import load_reference

R = load_reference("assessment")


def floats(values):
    return np.where(np.array(values, object) == "NA", None, np.array(values, object)).astype(float)


def check_report(case):
    counts = np.array(case["counts"])
    predicted, truth = (
        pd.Categorical.from_codes(np.repeat(codes, counts.ravel()), case["labels"])
        for codes in np.indices(counts.shape).reshape(2, -1)
    )
    result = cp.confusion_matrix(predicted, truth)
    assert repr(result) == case["text"]
    assert repr(result.error_matrix()) == case["errors"]
    assert repr(result.error_matrix(relative=True)) == case["relative"]
    overall = [result.accuracy, result.kappa, *result.accuracy_ci, result.no_information_rate]
    overall += [result.accuracy_p_value, result.mcnemar_p_value]
    np.testing.assert_allclose(overall, floats(case["overall"]), rtol=1e-9, atol=1e-14)
    by_class = result.by_class if len(counts) > 2 else result.by_class[[result.positive]]
    np.testing.assert_allclose(by_class, floats(case["by_class"]), rtol=1e-9)


def test_the_lectures_wine_report():
    check_report(R["wines"])
    for line in ("Accuracy : 0.8315", "(0.7682, 0.8833)", "Kappa : 0.7424", "P-Value : 0.28 "):
        assert line in R["wines"]["text"]


@pytest.mark.parametrize("number", range(len(R["reports"])))
def test_reports_match_caret_and_klar(number):
    check_report(R["reports"][number])


@pytest.mark.parametrize(
    "column", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, pd.DataFrame]
)
def test_any_column_type_gives_the_same_table(column):
    result = cp.confusion_matrix(column([10, 2, 2, 10]), column([10, 2, 10, 10]))
    assert result.table.to_dict() == {2: {2: 1, 10: 0}, 10: {2: 1, 10: 2}}
    assert (result.positive, result.sensitivity, result.specificity) == (10, 2 / 3, 1)
    assert (result.precision, result.recall, result.f1) == (1, 2 / 3, 0.8)


def test_a_rate_on_a_rounding_tie_is_exact():
    """caret's arithmetic lands just beside -3/32, and prints -0.0937."""
    counts = np.array([[1, 0, 2], [1, 0, 0], [0, 2, 1]]).ravel()
    result = cp.confusion_matrix(*np.indices((3, 3)).reshape(2, -1).repeat(counts, axis=1))
    assert result.kappa == -3 / 32
    assert "Kappa : -0.0938" in repr(result)


def test_the_positive_class_is_the_second_unless_the_model_or_caller_says():
    predicted, truth = pd.Series(["a", "b", "b"]), ["a", "b", "a"]
    assert cp.confusion_matrix(predicted, truth).positive == "b"
    assert cp.confusion_matrix(predicted, truth, "a").sensitivity == 0.5
    prediction = SimpleNamespace(class_=predicted, posterior=None, levels=["b", "a"])
    assert cp.confusion_matrix(prediction, truth).positive == "a"
    predicted.attrs["levels"] = ["b", "a"]
    assert cp.confusion_matrix(predicted, truth).positive == "a"
    recoded = predicted.map({"a": 0, "b": 1})
    assert cp.confusion_matrix(recoded, [0, 1, 0]).positive == 1


def test_a_class_on_one_side_only_gets_its_row_and_column():
    result = cp.confusion_matrix(["b", "a", "b"], ["b", "c", "c"])
    assert result.levels.tolist() == ["a", "b", "c"]
    assert result.table.to_numpy().tolist() == [[0, 0, 1], [0, 1, 1], [0, 0, 0]]
    assert result.sensitivity["b"] == 1
    assert cp.confusion_matrix([1, 1], [1, 1]).table.to_numpy().tolist() == [[0, 0], [0, 2]]


def test_unused_categories_count_only_when_both_sides_declare_them():
    truth = pd.Categorical(["c", "c"], ["c", "unused", "a"])
    assert cp.confusion_matrix(["a", "c"], truth).levels.tolist() == ["c", "a"]
    assert cp.confusion_matrix(truth, truth).levels.tolist() == ["c", "unused", "a"]


def test_booleans_and_floats_pair_with_whole_numbers():
    for predicted in ([True, False, True], [1.0, 0.0, 1.0]):
        result = cp.confusion_matrix(predicted, [1, 0, 0])
        assert repr(result) == repr(cp.confusion_matrix([1, 0, 1], [1, 0, 0]))


def test_missing_rows_are_left_out_and_counted():
    result = cp.confusion_matrix(["a", None, "b", "b"], ["a", "a", np.nan, "b"])
    assert (result.nobs, result.accuracy) == (2, 1)
    assert "(2 rows with a missing value left out)" in repr(result)


def test_the_report_pickles_and_exports():
    result = cp.confusion_matrix(["<b>", "a", "a"], ["<b>", "a", "<b>"])
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert result._repr_html_().count("<table") == 2
    assert "<b>" not in result._repr_html_() + result.to_markdown() + result.to_latex()
    pd.testing.assert_frame_equal(result.table, result.to_frame())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0, 1, 1]), "2 rows but truth has 3"),
        ((pd.Series([0, 1]), pd.Series([0, 1], [1, 0])), "different indexes"),
        (([1, 2], ["1", "2"]), "do not correspond"),
        (([True, False], ["Yes", "No"]), "do not correspond"),
        ((["yes", "No"], ["Yes", "No"]), "do not correspond"),
        ((["Yes", "No", "No"], ["Yes", "No", "no "]), "do not correspond"),
        (([0, 1], [1, 2]), "do not correspond"),
        (([0, 1], [-1, 1]), "do not correspond"),
        (([0.2, 0.9], [0, 1]), "probabilities"),
        ((np.eye(2), [0, 1]), "one column"),
        (([0, 1], "y"), "a column of your data"),
        (([], []), "empty"),
        (([None, 1], [0, None]), "No row"),
        ((["a"], ["a"]), "from 2 to"),
        ((np.arange(3000), np.arange(3000)), "classes"),
        ((["No", "Yes"], ["No", "Yes"], "yes"), "Did you mean 'Yes'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.confusion_matrix(*arguments)
