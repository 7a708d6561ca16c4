"""Linear hypotheses, marginal means and doses beside those of car, emmeans and MASS."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.display import format_label
from tests.support import assert_close, load_data, load_reference

R = load_reference("comparisons")
# nnet and MASS stop short of the optimum, and polr's Hessian is a finite difference.
TOLERANCES = dict.fromkeys(["multinom", "nested_classes", "polr"], 1e-4)


def data(name):
    if name != "births":
        frame = load_data(name)
        order = pd.CategoricalDtype(["Low", "Medium", "High"])
        return frame.astype({"Sat": order}) if name == "housing" else frame
    births = load_data("birthwt")
    births["lwt"] = births["lwt"].mask(births.index.isin([2, 39, 76]))
    births["group"] = np.array(["white", "black", "other"])[births["race"] - 1]
    return births.assign(
        ward=births["group"] + np.minimum(births["age"] // 7, births["race"] + 2).astype(str),
        twice=2 * births["age"],
        w=births["ftv"] % 3,
        visits=np.array(["0", "1-2", "1-2", "3 or more"])[births["ftv"].clip(upper=3)],
        heavy=(births["lwt"] > 130).astype("boolean").mask(births["lwt"].isna()),
    )


@cache
def fitted(name):
    model = R["models"][name]
    options = dict(model["options"])
    return getattr(cp, model["fitter"])(model["formula"], data(model["data"]), **options)


def assert_printed(result, expected):
    """R's lines come first. Ours may go on to name the event."""
    text = "\n".join(expected).rstrip()
    text = re.sub(r" Consider using\n.*", "", text)  # a function that only R has
    text = re.sub(r".*(on the identity|user-specified).*\n", "", text)
    ours = "\n".join(line.rstrip() for line in str(result).splitlines())
    assert ours[: len(text)].splitlines() == text.splitlines()


def assert_table(result, expected, rtol):
    frame = result.to_frame()
    assert list(frame) == list(expected["table"])
    is_number = False
    for name, values in expected["table"].items():
        is_number |= name == frame.columns[frame.columns.get_loc("SE") - 1]
        values = np.atleast_1d(np.array(values, object)).tolist()
        if name == "df":
            values = np.where(frame[name] == np.inf, np.inf, np.array(values, float))
        if not is_number:
            assert list(map(format_label, frame[name])) == list(map(format_label, values))
        elif name.endswith("CL") and "contrast" in frame:  # R's qtukey has four decimals
            assert_close(frame[name], values, 2e-4, 2e-4 * np.nanmax(frame["SE"]))
        else:
            assert_close(frame[name], values, rtol, rtol * (name == "p.value"))


@pytest.mark.parametrize("case", R["means"], ids=lambda case: f"{case['model']} {case['specs']}")
def test_means_and_pairs(case):
    means = fitted(case["model"]).emmeans(case["specs"], **dict(case["options"]))
    pairs = means.pairs(case["adjust"], reverse=case["reverse"])
    intervals = pairs.confint()
    for name, result in {"means": means, "pairs": pairs, "intervals": intervals}.items():
        assert_table(result, case[name], TOLERANCES.get(case["model"], 1e-7))
        assert_printed(result, case[name]["text"])


@pytest.mark.parametrize("case", R["hypotheses"], ids=lambda case: case["equations"][0])
def test_hypotheses(case):
    test = fitted(case["model"]).linear_hypothesis(*case["equations"])
    rtol, table = TOLERANCES.get(case["model"], 1e-7), pd.DataFrame(case["table"])
    assert list(test.to_frame()) == list(table)
    assert_close(test.to_frame(), table, rtol)
    assert_close([test.statistic, test.p_value, test.df], [*table.iloc[1, -2:], table.Df[1]], rtol)
    assert_close([test.estimate, test.std_error], [case["value"], case["error"]], rtol)
    assert_printed(test, [line.replace(".Infl", ":Infl") for line in case["text"]])


@pytest.mark.parametrize("case", R["doses"], ids=lambda case: case["model"])
def test_doses(case):
    doses = fitted(case["model"]).dose_p(case["p"])
    assert_close(doses[["Dose", "SE"]].T, [case["dose"], case["error"]])
    assert_printed(doses, case["text"])
