"""An intercept absorbs a constant in the offset, however large."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close


@pytest.mark.parametrize("method", ["ml", "firth"])
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("shift", [-700, 40, 100])
def test_a_shifted_offset_moves_only_the_intercept(mroz, shift, link, method):
    near, far = (
        cp.glm_binomial(f"inlf ~ educ + offset(age / 50 + {c})", mroz, link=link, method=method)
        for c in (0, shift)
    )
    assert_close(far.coef + np.array([shift, 0]), near.coef, rtol=1e-6)
    assert_close([far.null_deviance, far.deviance], [near.null_deviance, near.deviance])
    assert_close(far.drop1()["Deviance"], near.drop1()["Deviance"])


def test_cloglog_converges_with_offsets_that_span_hundreds(mroz):
    offset = 30 * np.random.default_rng(0).normal(size=len(mroz))
    fit = cp.glm_binomial("inlf ~ educ + age + offset(o)", mroz.assign(o=offset), link="cloglog")
    assert fit.converged
    eta = fit.predict(type="link").to_numpy()
    rate = np.exp(eta)
    slopes = np.where(mroz["inlf"] == 1, rate * np.exp(-rate) / -np.expm1(-rate), -rate)
    assert_close(slopes @ mroz[["educ", "age"]].assign(one=1), [0, 0, 0], atol=1e-5)
    assert fit.deviance < fit.null_deviance < 1e6
