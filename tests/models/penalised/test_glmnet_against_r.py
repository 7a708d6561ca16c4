"""glmnet and cv_glmnet against a tightly converged R, and the lecture."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference


def each_case(name):
    def label(case):
        return f"{case['data']}-{'-'.join(case['options'] or ['default'])}"

    return pytest.mark.parametrize("case", load_reference(name), ids=label)


def fitted(function, case):
    return function(case["formula"], load_data(case["data"]), **dict(case["options"]))


def assert_prints(fit, lines):
    assert "\n".join(line.rstrip() for line in lines) in "\n".join(
        line.rstrip() for line in str(fit).split("\n")
    )


@each_case("glmnet_paths")
def test_paths(case):
    fit = fitted(cp.glmnet, case)
    assert len(fit.lambda_) == case["n_lambdas"]
    assert_close(fit.lambda_.iloc[[0, -1]], case["ends"], 1e-8)
    assert_close(fit.null_deviance, case["nulldev"], 1e-10)
    # At the first lambda, rounding decides whether R counts the predictor that is about to enter.
    assert fit.df.tolist()[1:] == case["df"][1:]
    coefficients = fit.coef_path.to_numpy()
    for solution in case["solutions"]:
        step, rows = solution["step"] - 1, np.array(solution["rows"]) - 1
        assert_close(coefficients[rows, step], solution["values"], 0, 1e-5)
        assert_close(fit.dev_ratio[step], solution["dev_ratio"], 0, 1e-7)
    if case["printed"] and fit.alpha > 0:
        assert_prints(fit, case["printed"])


@each_case("glmnet_curves")
def test_curves(case):
    fit, steps = fitted(cp.cv_glmnet, case), np.array(case["steps"]) - 1
    if "weights" in case["options"]:  # R deals whole rows, whatever their weights
        folds = fit.update(weight_type="sampling").fold_ids
        fit = fit.update(folds=folds)
    assert_close(fit.cvm[steps], case["cvm"], 0, 1e-6)
    assert_close(fit.cvsd[steps], case["cvsd"], 0, 1e-6)
    assert fit.nzero[steps].tolist() == case["nzero"]
    assert fit.index.tolist() == case["index"]
    assert_prints(fit, case["printed"])


@pytest.mark.parametrize("case", load_reference("glmnet_khan"), ids=lambda case: case["seed"])
def test_khan_test_classes(case):
    fit, test = cp.cv_glmnet("y ~ .", load_data("khan"), seed=case["seed"]), load_data("khan_test")
    for s in ("lambda_1se", "lambda_min"):
        assert fit.predict(test, type="class", s=s).tolist() == case[s]


def test_the_lectures_lasso(two_wines):
    fit = cp.cv_glmnet("Class ~ .", two_wines, ref=2, seed=1102)
    assert fit.lambda_1se == pytest.approx(0.002522891, abs=5e-10)
    assert fit.index["1se"] == 56
    alone = cp.glmnet("Class ~ .", two_wines, ref=2, lambda_=fit.lambda_1se)
    for coef in (fit.coef, alone.coef):
        assert coef.index[coef == 0].tolist() == ["Mg", "Phenol", "Nonf", "Proan"]
        # The lecture has -55.1201, where glmnet's default rule stops.
        assert coef["(Intercept)"] == pytest.approx(-55.10581, abs=5e-6)
    assert "Mg            .  " in str(fit.coef)
