"""Tables as values, and their HTML, Markdown and LaTeX."""

import copy
import pickle
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from IPython.lib.pretty import pretty

import classipy as cp
from classipy import display
from classipy.errors import ClassipyError

AWKWARD = r"<b>&$x_1$|\(a\)*"


@pytest.fixture
def estimates():
    columns = ["Estimate", "Std. Error", "z value", "Pr(>|z|)"]
    return pd.DataFrame([[1.5, 0.1, 15, 1e-50], [-0.25, 0.5, -0.5, 0.617]], ["a", "b"], columns)


def every_table(frame):
    return [
        display.matrix_table(frame),
        display.count_table(frame),
        display.frame_table(frame),
        display.text_table(frame, np.full(frame.shape, "cell")),
        display.coefficient_table(frame),
        display.anova_table(frame, ["Heading"]),
    ]


def test_a_table_is_a_frame_that_keeps_its_look(estimates):
    for table in every_table(estimates):
        pd.testing.assert_frame_equal(table, estimates)
        for derived in (table.to_frame(), table * 2, table.T, table.round(1), table.loc[["a"]]):
            assert type(derived) is pd.DataFrame
        for twin in (pickle.loads(pickle.dumps(table)), copy.deepcopy(table)):
            assert repr(twin) == repr(table) == str(table) == pretty(table)


def test_editing_a_table_leaves_its_source_alone_and_shows(estimates):
    for table in every_table(estimates):
        table.iloc[0, 0] = 777.0
        assert "777" in repr(table) or "7.77e+02" in repr(table)
        assert estimates.iloc[0, 0] == 1.5
        table["note"] = "added"
        assert "added" in repr(table)


def test_a_table_without_rows_prints_its_header(estimates):
    for table in every_table(estimates.iloc[:0]):
        for text in (repr(table), table._repr_html_(), table.to_markdown(), table.to_latex()):
            assert "Estimate" in text


def test_outer_row_labels_show_once():
    index = pd.MultiIndex.from_product([[1, 2], ["x", "age"]], names=["class", "term"])
    table = display.matrix_table(pd.DataFrame({"mean": [1.5, 2, 3, 4]}, index))
    assert repr(table).split("\n") == [
        "class term mean",
        "1     x     1.5",
        "      age   2.0",
        "2     x     3.0",
        "      age   4.0",
    ]


def test_wide_characters_in_an_axis_name_stay_aligned():
    frame = pd.DataFrame([[1]], pd.Index(["a"], name="身長"), pd.Index(["b"], name="y"))
    assert repr(display.count_table(frame)).split("\n") == ["    y", "身長 b", "   a 1"]


def test_large_tables_are_cut_in_print_but_exported_whole():
    table = display.matrix_table(pd.DataFrame(np.zeros((21, 502))))
    for text in (repr(table), table._repr_html_()):
        assert "omitted 1 row and 2 columns" in text
    assert table.to_latex().count("&") == 22 * 502
    assert "omitted 100 values" in repr(display.named_vector(pd.Series(np.zeros(600))))


@pytest.fixture
def awkward_report():
    axis = pd.Index([AWKWARD], name=AWKWARD)
    frame = pd.DataFrame([[AWKWARD]], axis, axis)
    vector = display.named_vector(pd.Series([1.0], axis))
    return display.Report([AWKWARD, display.text_table(frame, frame), vector])


def test_text_stays_text_in_html(awkward_report):
    root = ElementTree.fromstring(awkward_report._repr_html_())
    assert "".join(root.itertext()).count(AWKWARD) == 7
    assert root.find(".//b") is None
    assert all(text == "$" for text in root.itertext() if "$" in text)


def test_text_stays_text_in_markdown_and_latex(awkward_report):
    dollar, backslash = r"<span>\$</span>", r"<span>\\</span>"
    markdown = rf"&lt;b&gt;&amp;{dollar}x\_1{dollar}\|{backslash}(a{backslash})\*"
    assert awkward_report.to_markdown().count(markdown) == 7
    latex = r"\textless{}b\textgreater{}\&\$x\_1\$\textbar{}\textbackslash{}(a\textbackslash{}){*}"
    assert awkward_report.to_latex().count(latex) == 7
    assert display.Report(["# 1", "1. a"]).to_markdown() == "\\# 1  \n1\\. a"


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("I(educ^2):I(age^2)", r"I(educ\^2):I(age\^2)"),
        ("y~a~b", r"y\~a\~b"),
        ("@key", r"<span>\@</span>key"),
        ("x:smile:z", r"x<span>\:</span>smile:z"),
        ("1--2---3...", r"1-\-2-\-\-3.\.\."),
        ("5' 2\"", r"5\' 2\""),
        ("[1,2] ==a=={.b}", r"\[1,2] =\=a=\=\{.b}"),
        ("www.a.org http://a", r"www\.a.org http\://a"),
        ("(a) one", r"(a\) one"),
        ("iv. four", r"iv\. four"),
        ("Table: 1", r"Table\: 1"),
        (": 1", r"\: 1"),
        ("% lost", r"\% lost"),
        ("Sepal.Length:age -1.5e-07 (Intercept)", "Sepal.Length:age -1.5e-07 (Intercept)"),
    ],
)
def test_markdowns_dialects_find_no_markup(text, markdown):
    assert display.Report([text]).to_markdown() == markdown


def test_latex_joins_no_dashes_and_curls_no_quotes():
    latex = r"\noindent 1-\mbox{}-2,\mbox{}, 5\textquotesingle{} 2\texttt{\char34}"
    assert display.Report(["1--2,, 5' 2\""]).to_latex() == latex


def test_sparse_coefficients_export_as_they_print():
    fit = cp.glmnet("inlf ~ I(educ^2):I(age^2) + educ", cp.load_dataset("mroz"), lambda_=0.01)
    assert r"I(educ\^2):I(age\^2)" in fit.coef.to_markdown()
    assert r"I(educ\textasciicircum{}2)" in fit.coef.to_latex()


def test_exports_keep_rs_digits(estimates):
    table = display.coefficient_table(estimates, legend=False)
    last = [cell.strip() for cell in table.to_markdown().split("\n")[-1].split("|")]
    assert last == ["", "b", "-0.25", "0.50", "-0.5", "0.617", "", ""]
    assert r"b & -0.25 & 0.50 & -0.5 & 0.617 &  \\" in table.to_latex()


def test_a_frozen_dataclass_prints_its_blocks(estimates):
    @dataclass(frozen=True, repr=False)
    class Result(display.Printable):
        table: display.Table

        def _blocks(self):
            return ["Title", "", self.table]

    result = Result(display.matrix_table(estimates))
    assert repr(result) == str(result) == pretty(result) == f"Title\n\n{result.table!r}"
    pd.testing.assert_frame_equal(result.to_frame(), estimates)
    with pytest.raises(ClassipyError, match="no table"):
        display.Report(["words"]).to_frame()
