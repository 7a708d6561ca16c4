"""Fits side by side, for a paper."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_data


@pytest.fixture
def fits():
    small = cp.glm_binomial("inlf ~ educ", load_data("mroz"))
    return {"Small": small, "Large": small.update(". ~ . + age + faminc", cluster="husage")}


def formats(table):
    return [str(table), table.to_html(), table.to_markdown(), table.to_latex()]


def test_each_fit_shows_its_own_rounded_estimates_and_errors(fits):
    cells = cp.model_table(fits).to_frame()
    assert list(cells.columns) == list(fits)
    place = list(cells.index).index("educ")
    for name, fit in fits.items():
        expected = [f"{fit.coef['educ']:.3f}", f"({fit.std_errors['educ']:.3f})"]
        assert cells[name].iloc[place : place + 2].tolist() == expected
        assert cells[name].iloc[-3:].tolist() == ["inlf = 1", "753", f"{fit.aic:.1f}"]
    assert cells.loc["age", "Small"] == ""


def test_a_small_estimate_is_not_shown_as_zero(fits):
    shown = cp.model_table(fits).to_frame().loc["faminc", "Large"]
    assert "e" not in shown
    assert_close(float(shown), fits["Large"].coef["faminc"], 0.05)


def test_ratios_come_with_their_intervals(fits):
    table = cp.model_table(fits, exponentiate=True, digits=2, level=0.9, stars=True)
    ratio, low, high = fits["Small"].odds_ratios("educ", level=0.9).iloc[0]
    expected = [f"{ratio:.2f}***", f"[{low:.2f}, {high:.2f}]"]
    assert table.to_frame()["Small"].iloc[2:4].tolist() == expected
    assert "90% confidence" in str(table)
    row = table.tidy().set_index(["model", "term"]).loc["Small", "educ"]
    assert_close(row[["estimate", "std_error"]], ratio * np.r_[1, fits["Small"].std_errors["educ"]])


def test_every_format_names_the_event_and_the_errors(fits):
    for text in formats(cp.model_table(fits, statistic="p_value")):
        assert "inlf = 1" in text
        assert "Large: Standard errors are clustered by husage" in text


def test_a_wide_table_stays_whole(fits):
    table = cp.model_table(list(fits.values()) * 3, exponentiate=True)
    assert table.to_html().count("<table") == 1
    assert table.to_latex().count(r"\hline") == 4
    assert list(table.to_frame())[-1] == "(6)"


def test_every_regression_has_a_place():
    mroz = load_data("mroz").assign(again=lambda data: 2 * data["age"])
    table = cp.model_table(
        {
            "lm": cp.lm("educ ~ age + again", mroz),
            "lpm": cp.lpm("inlf ~ age", mroz),
            "quasi": cp.glm("kidsge6 ~ age", mroz, "quasipoisson"),
            "polr": cp.polr("kidslt6 ~ age", mroz),
            "multinom": (many := cp.multinom("kidslt6 ~ age", mroz, subset="kidslt6 < 3")),
            "counts": cp.glm_binomial("cbind(kidsge6, 2) ~ age", mroz),
        }
    ).to_frame()
    assert table.loc["again", "lm"] == "NA"
    assert table.loc["Response", "lm"] == "educ"
    assert table.loc["AIC", "quasi"] == ""
    assert table.loc["0|1", "polr"] != ""
    assert table.loc["age", "multinom: 2"] == f"{many.coef.loc[2, 'age']:.3f}"
    assert table.loc["Event", "multinom: 2"] == "kidslt6 = 2 (against 0)"
    assert table.loc["Num.Cases", "counts"] == str(mroz["kidsge6"].sum() + 2 * 753)


def test_separation_is_owned_up_to():
    with pytest.warns(cp.SeparationWarning):
        fit = cp.glm_binomial("y ~ x", {"x": range(6), "y": [0, 0, 0, 1, 1, 1]})
    assert "do not exist" in str(cp.model_table(fit, exponentiate=True))


def test_names_stay_text():
    data = load_data("mroz").rename(columns={"educ": "<b>a_b|c"})
    table = cp.model_table({"R&D $1": cp.glm_binomial("inlf ~ `<b>a_b|c`", data)})
    assert "<b>" not in table.to_html() + table.to_markdown()
    assert r"a\_b\|c" in table.to_markdown()
    assert r"R\&D \$1" in table.to_latex()


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (lambda mroz: [], {}, "1 to 100 fits"),
        (lambda mroz: {"a": mroz}, {}, "1 to 100 fits"),
        (lambda mroz: {"a": cp.lda("inlf ~ age", mroz)}, {}, "'a' has none"),
        (lambda mroz: [cp.lpm("inlf ~ age", mroz)], {"exponentiate": True}, "not the logarithms"),
        (lambda mroz: [cp.lpm("inlf ~ age", mroz)], {"digits": -1}, "digits must be"),
    ],
)
def test_what_has_no_table_is_refused(given, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.model_table(given(load_data("mroz")), **options)
