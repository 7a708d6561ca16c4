"""What is particular to the linear probability model."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import classipy as cp
from tests.support import assert_close, load_data


def test_predictions_stay_usable_outside_the_unit_interval():
    fit = cp.lpm("default ~ balance", load_data("default"))
    new = {"balance": [0, 2000, 1e5]}
    line = fit.coef @ np.array([np.ones(3), new["balance"]])
    assert line[0] < 0 < line[1] < 1 < line[2]
    assert_close(fit.predict(new, "response"), line)
    assert_close(fit.predict(new).posterior["Yes"], line.clip(0, 1))
    assert fit.predict(new).class_.tolist() == ["No", "No", "Yes"]
    assert "outside [0, 1]: 3,123 of 10,000 (3,123 below, 0 above)" in str(fit.summary())


def test_the_robust_f_test_is_walds(mroz):
    peer = smf.ols("inlf ~ educ + age", mroz).fit(cov_type="HC3", use_t=True)
    fit = cp.lpm("inlf ~ educ + age", mroz, se="robust")
    assert_close(fit.glance()[["statistic", "p_value"]], [peer.fvalue, peer.f_pvalue])
    assert_close(fit.confint(), peer.conf_int())
    assert "robust (HC3)" in str(fit.summary())
    with pytest.raises(cp.ClassipyError, match="HC1"):
        fit.update(se="white")


@pytest.mark.parametrize("se", ["classical", "HC1", "HC3"])
@pytest.mark.parametrize("x", [[0, 1], [0, 0, 1, 1]])
def test_an_exact_fit_still_prints(se, x):
    fit = cp.lpm("y ~ x", {"y": x, "x": x}, se=se)
    assert_close(fit.coef, [0, 1], 0, 1e-15)
    assert "outside [0, 1]: 0 of" in str(fit.summary())


@pytest.mark.parametrize("se", ["HC2", "HC3"])
def test_a_level_with_one_row_has_no_robust_error(se):
    """sandwich gives NaN for every coefficient."""
    births = load_data("birthwt")
    fit = cp.lpm("low ~ lwt + factor(ptl)", births, se=se, weights="age")
    others = fit.update(subset="ptl < 3")
    assert_close(fit.std_errors, [*others.std_errors, np.nan])
    assert np.isnan(fit.glance()["p_value"].item())
    assert "rest on a single row" in str(fit.summary())
    assert "single row" not in str(others.summary())
