"""Marginal effects, class intervals and influence, against margins, ordinal, emmeans and stats."""

import numpy as np
import pytest
from scipy import special

import classipy as cp
from tests.support import assert_close, load_data, load_reference

REFERENCE = load_reference("effects")


def cases(name):
    ids = [f"{case['family']}: {case['formula']}" for case in REFERENCE[name]]
    return pytest.mark.parametrize("case", REFERENCE[name], ids=ids)


def fitted(case, **options):
    """On data with gaps, a subset, a column that copies another, and some weights of zero."""
    data, family = load_data(case["data"]), case["family"]
    number = np.arange(1, len(data) + 1)
    data[case["gaps"]] = data[case["gaps"]].where(number % 17 != 3)
    data = data.assign(copy=2 * data[case["gaps"]], w=number % 4)
    options |= {"subset": number % 7 != 0, "weights": "w" if case["weighted"] else None}
    if family in ("lm", "multinom"):
        return getattr(cp, family)(case["formula"], data, **options)
    if family == "polr":
        formula = case["formula"].replace("partic", "ordered(partic)")
        return cp.polr(formula, data, link=case["link"], **options)
    return cp.glm(case["formula"], data, family, link=case["link"], **options)


@cases("influence")
def test_influence(case):
    fit, rows = fitted(case), case["rows"]
    assert list(fit.dfbetas) == case["names"]
    assert fit.dfbetas.index.equals(fit.fitted.index)
    assert_close(fit.rstudent().iloc[rows], case["rstudent"])
    for name in ("dfbeta", "dfbetas", "dffits", "covratio"):
        assert_close(getattr(fit, name).iloc[rows], case[name], atol=1e-10)
    table = fit.influence_measures()
    assert_close(table.iloc[rows, :-1], case["measures"], atol=1e-10)
    assert np.flatnonzero(table["inf"]).tolist() == case["marked"]


def assert_effects(table, expected):
    rows = table.loc[expected["terms"]]
    assert len(rows) == len(table)
    assert_close(rows["Estimate"], expected["estimate"], 1e-6)
    assert_close(rows["Std. Error"], expected["error"], 2e-5)


@cases("effects")
def test_marginal_effects(case):
    fit = fitted(case) if case["family"] == "lm" else fitted(case, epsilon=1e-14)
    assert_effects(fit.marginal_effects(), case["average"])
    assert_effects(fit.marginal_effects(at="mean"), case["mean"])
    for options, name in [({"at": case["at"]}, "at_values"), ({"by": case["by"]}, "by_group")]:
        table = fit.marginal_effects(**options)
        for key, expected in zip(table.index.unique(0), case[name], strict=True):
            assert_effects(table.loc[key], expected)


@cases("ordinal")
def test_ordinal_intervals(case):
    ours = fitted(case).predict(se_fit=True, interval="confidence", level=0.9).iloc[case["rows"]]
    for name in ("fit", "se_fit", "lwr", "upr"):
        assert_close(ours[name], case[name.replace("_", ".")], 1e-6)


@cases("multinomial")
def test_multinomial_intervals(case):
    ours = fitted(case).predict(se_fit=True, interval="confidence").iloc[case["rows"]]
    p, errors = np.array(case["fit"]), np.array(case["se.fit"])
    assert_close(ours["fit"], p, 1e-5)
    assert_close(ours["se_fit"], errors, 1e-5)
    reach = special.ndtri(0.975) * errors / (p * (1 - p))
    assert_close(ours["lwr"], special.expit(special.logit(p) - reach), 1e-5)
    assert_close(ours["upr"], special.expit(special.logit(p) + reach), 1e-5)
