"""Random inputs, printed by R and by classipy."""

import numpy as np
import pandas as pd
import pytest

from classipy import display
from tests.support import load_reference

CASES = load_reference("display")
DTYPES = {"character": object, "logical": "boolean", "integer": "Int64"}


def floats(values):
    return np.array([np.nan if value == "NA" else float(value) for value in values])


def frame(case, types=None):
    columns = [
        floats(values)
        if kind == "double"
        else pd.array([None if value == "NA" else value for value in values], DTYPES[kind])
        for values, kind in zip(
            case["values"], types or ["double"] * len(case["values"]), strict=True
        )
    ]
    result = pd.DataFrame(dict(zip(case["columns"], columns, strict=True)), index=case["index"])
    result.index.name, result.columns.name = case.get("names") or (None, None)
    return result


def printed(kind, case):
    digits = case["digits"]
    match kind:
        case "format":
            return display.format_numbers(floats(case["x"]), digits, case["nsmall"])
        case "pvalues":
            return display.format_pvalues(floats(case["x"]), digits)
        case "vector":
            series = pd.Series(floats(case["x"]), case["index"])
            return repr(display.named_vector(series, digits, gap=case["gap"]))
        case "matrix":
            return repr(display.matrix_table(frame(case), digits, gap=case["gap"], na=case["na"]))
        case "counts":
            return repr(display.count_table(frame(case).astype(int)))
        case "sparse":
            return repr(display.matrix_table(frame(case), zero="."))
        case "text":
            cells = frame(case, ["character"] * len(case["values"]))
            return repr(display.text_table(cells, cells, right=case["right"]))
        case "frame":
            data = frame(case, case["types"])
            return repr(display.frame_table(data, digits, row_names=case["row_names"]))
        case "coefficients":
            return repr(display.coefficient_table(frame(case), digits, legend=case["legend"]))
        case "anova":
            return repr(display.anova_table(frame(case), case["heading"], digits))


@pytest.mark.parametrize("kind", sorted(CASES.keys() - {"rounding"}))
def test_prints_as_r(kind):
    for case in CASES[kind]:
        assert printed(kind, case) == case["text"]


def test_rounds_as_r():
    functions = {
        "round": display.round_decimals,
        "signif": display.signif,
        "zapsmall": display.zapsmall,
    }
    for case in CASES["rounding"]:
        for name, function in functions.items():
            ours = function(floats(case["x"]), case["digits"])
            np.testing.assert_allclose(ours, floats(case[name]), rtol=1e-15)
