"""lda, qda, glm_binomial and multinom against R's numbers and printouts."""

import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

CASES = load_reference("core")


def cases(*models):
    chosen = [case for case in CASES if case["model"] in models]
    ids = [f"{case['model']}-{case['data']}-{case['formula']}" for case in chosen]
    return pytest.mark.parametrize("case", chosen, ids=ids)


def fit_of(case):
    options = dict(case["options"])
    return getattr(cp, case["model"])(case["formula"], load_data(case["data"]), **options)


def from_line(lines, *starts):
    first = next(i for i, line in enumerate(lines) if line.startswith(starts))
    return lines[first:]


@cases("lda", "qda")
def test_discriminant_numbers(case):
    fit, rows = fit_of(case), case["rows"]
    assert_close(fit.means, case["means"], 1e-10)
    assert_close(fit.predict().posterior.iloc[rows], case["posterior"], atol=1e-100)
    assert_close(fit.loocv().posterior.iloc[rows], case["loocv"], atol=1e-100)
    if case["model"] == "lda":
        assert_close(fit.svd, case["svd"])
        assert_close(fit.scaling, case["scaling"])
        assert_close(fit.predict().x.iloc[rows], case["x"])
    else:
        assert_close(fit.ldet, case["svd"])


@cases("lda", "qda")
def test_discriminant_printout(case):
    ours = str(fit_of(case)).split("\n")
    assert from_line(ours, "Prior") == from_line(case["print"], "Prior")


@cases("glm_binomial")
def test_glm_numbers(case):
    fit, rows = fit_of(case), case["rows"]
    assert list(fit.coef.index) == case["terms"]
    for name in ("coef", "std_errors", "deviance", "null_deviance", "aic", "bic"):
        assert_close(getattr(fit, name), case[name])
    assert (fit.iterations, fit.df_residual) == (case["iterations"], case["df_residual"])
    assert_close(fit.fitted.iloc[rows], case["fitted"])
    assert_close(fit.predict(type="link").iloc[rows], case["link"])
    assert_close(fit.confint(), case["confint"])


@cases("glm_binomial")
def test_glm_printouts(case):
    fit = fit_of(case)
    assert from_line(str(fit).split("\n"), "Coef") == from_line(case["print"], "Coef")
    ours = str(fit.summary()).split("\n")
    assert from_line(ours, "Deviance Res") == from_line(case["summary"], "Deviance Res")


@cases("multinom")
def test_multinom_numbers(case):
    fit = fit_of(case)
    assert list(fit.coef.columns) == case["terms"]
    assert_close(fit.coef, case["coef"])
    assert_close(fit.std_errors, case["std_errors"])
    assert_close(fit.fitted.iloc[case["rows"]], case["fitted"])
    for name in ("deviance", "aic", "bic"):
        assert_close(getattr(fit, name), case[name], 1e-12)
    assert fit.converged


@cases("multinom")
def test_multinom_printouts(case):
    fit = fit_of(case)
    assert from_line(str(fit).split("\n"), "Coef") == from_line(case["print"], "Coef")
    expected = from_line(case["summary"], "Coef")
    ours = from_line(str(fit.summary()).split("\n"), "Coef")
    assert ours[: len(expected)] == expected
    assert sum(line.startswith("Log odds of") for line in ours) == len(fit.levels) - 1
