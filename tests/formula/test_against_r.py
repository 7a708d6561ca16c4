"""R's model.matrix, update.formula and order of levels, and the places where we differ."""

import numpy as np
import pytest

import classipy as cp
from classipy.formula import prepare
from tests.formula.r_frame import FRAME, answer, columns_for
from tests.support import REFERENCE, assert_close, load_reference

R = load_reference("formulas")
PYTHON_ONLY = "y ~ poly(x,2,raw=True)"
BARE_BAR = "y ~ x | z"  # R makes one logical term of it


def assert_as_r(case):
    if case["formula"] == 'y ~ relevel(o, "mid")':  # R refuses it for an ordered column
        assert answer(case["formula"])["names"].endswith(')lo;relevel(o, "mid")hi')
        return
    if "rows" not in case or case["formula"] == BARE_BAR:
        with pytest.raises(cp.ClassipyError):
            answer(case["formula"])
        return
    ours = answer(case["formula"])
    assert (ours["names"], ours["rows"]) == (case["names"], case["rows"]), case["formula"]
    np.testing.assert_allclose(ours["totals"], case["totals"], 1e-10, 1e-10, err_msg=str(case))


def test_the_reference_covers_every_formula():
    files = [REFERENCE / f"{name}.txt" for name in ("formulas", "formulas_more")]
    written = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    assert [case["formula"] for case in R["written"]] == written
    assert sum("rows" in case for case in R["random"]) == 500


@pytest.mark.parametrize(
    "case", [c for c in R["written"] if c["formula"] != PYTHON_ONLY], ids=lambda c: c["formula"]
)
def test_written_formulas(case):
    assert_as_r(case)


def test_random_formulas():
    for case in R["random"]:
        assert_as_r(case)


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
def test_new_rows_are_coded_as_the_training_rows_were():
    """Every formula that R accepts, replayed on a few rows that lack most levels."""
    data = FRAME.assign(y=FRAME.index % 2)
    accepted = [case["formula"] for case in R["written"] + R["random"][:100] if "rows" in case]
    for formula in (
        f for f in accepted if f.startswith("y ~") and f not in ("y ~ log(k0)", BARE_BAR)
    ):
        prepared = prepare(formula, data[columns_for(formula).columns])
        encoded = prepared.design.encode(data.loc[prepared.index[[4, 1]]])
        assert np.allclose(encoded.matrix[:], prepared.sample.x[[4, 1]], 1e-12, 1e-12), formula


@pytest.mark.parametrize(("old", "new", "expected"), R["updates"])
def test_update(old, new, expected):
    data = columns_for(old).assign(y=FRAME["l"])
    assert prepare(old, data).design.parsed.updated(new) == expected


def test_update_keeps_the_brackets_of_a_comparison():
    design = prepare("l ~ (x > 0) + z + a", FRAME).design
    assert design.parsed.updated(". ~ . - z") == "l ~ (x > 0) + a"


def test_levels_sort_as_in_r():
    labels = R["sorted"]
    matrix = cp.model_matrix("~ factor(g) - 1", {"g": sorted(labels)})
    assert list(matrix) == [f"factor(g){label}" for label in labels]


@pytest.mark.parametrize(
    ("typed", "in_r"),
    [
        (PYTHON_ONLY, "y ~ poly(x, 2, raw = TRUE)"),
        ("y ~ I(k ** 2) + (x + z) ** 2", "y ~ I(k^2) + (x + z)^2"),
        ("y ~ np.log(z) + np.maximum(x, 0) + math.sqrt(z)", "y ~ log(z) + pmax(x, 0) + sqrt(z)"),
        ("y ~ np.where(x > 0, x, np.nan)", "y ~ ifelse(x > 0, x, NA)"),
        ("y ~ C(k0)", "y ~ factor(k0)"),
        ("y ~ I(k // 2) + I(k % 2)", "y ~ I(k %/% 2) + I(k %% 2)"),
        ("y ~ I(l and not m or x > 0)", "y ~ I(l & !m | x > 0)"),
        ("y ~ I(k in [1, 2]) + I(k not in [3])", "y ~ I(k %in% 1:2) + I(!k %in% 3)"),
        ("y ~ x +  # the dose\n  z\n  + a  # the site\n", "y ~ x + z + a"),
        ("y ~ I(a == \u201cp\u201d) + I(b == \u2018v\u2019)", 'y ~ I(a == "p") + I(b == "v")'),
        ("y \u223c x \u2217 a + I(x\u02c62) \u2212 1", "y ~ x * a + I(x^2) - 1"),
        ("\ufeffy\u00a0~ I(x \u2265 0)\u200b", "y ~ I(x >= 0)"),
    ],
)
def test_other_spellings(typed, in_r):
    assert np.array_equal(cp.model_matrix(typed, FRAME), cp.model_matrix(in_r, FRAME))


def test_a_removed_column_costs_no_rows():
    """R drops the rows that lack xn."""
    assert len(cp.model_matrix("y ~ . - xn", FRAME[["y", "x", "xn"]])) == len(FRAME)


def test_ifelse_keeps_a_factors_labels():
    """R gives the codes, as numbers."""
    matrix = cp.model_matrix('~ ifelse(x > 0, a, "p")', FRAME)
    assert_close(matrix.iloc[:, 1], (FRAME["x"] > 0) & (FRAME["a"] == "q"))


def test_crossing_with_nothing_keeps_the_term():
    """R loses x, though it keeps it in x * 1."""
    assert list(cp.model_matrix("y ~ 1 * x", FRAME)) == ["(Intercept)", "x"]


def test_a_bare_power_warns():
    with pytest.warns(cp.ClassipyWarning, match=r"write I\(x\^2\)"):
        assert list(cp.model_matrix("y ~ x + x**2", FRAME)) == ["(Intercept)", "x"]


def test_text_converts_to_codes_as_a_factor_does():
    """R gives NA for text, and codes once read.csv has made it a factor."""
    assert_close(cp.model_matrix("~ as.numeric(g) - 1", {"g": ["b", "A", "b"]}), [2, 1, 2])
