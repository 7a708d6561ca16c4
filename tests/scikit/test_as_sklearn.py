"""Fitters as scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter

import classipy as cp
from tests.catalogue import MODELS, each_model, made_up

DATA = made_up(0, 90, 3)
X, Y = DATA[["x", "z"]], DATA["y"]

# The checks that a model may fail, each only by the refusal that is quoted.
CONSTANT = "constant"  # a column of the check's data is constant in a class, which R refuses too
DEGENERATE = dict.fromkeys(["sample_weights_shape", "sample_weights_not_overwritten"], CONSTANT)
EQUIVALENCE = "sample_weight_equivalence_on_dense_data"
EXCEPTIONS = {
    "lda": DEGENERATE,
    # The check has 30 columns and 15 rows, too few for a covariance in each class.
    "qda": DEGENERATE | {EQUIVALENCE: "needs at least 31 rows"},
    "naive_bayes": DEGENERATE | {EQUIVALENCE: CONSTANT},
    # Its inner folds are drawn by position, and repeated rows lie in other positions.
    "cv_glmnet": {EQUIVALENCE: "is not equivalent"},
}
if sklearn.__version__.startswith("1.6"):
    # These checks then had too few rows in a class for its covariance.
    for name in ("qda", "kda"):
        few_rows = dict.fromkeys(["dtype_object", "n_features_in_after_fitting"], "needs at least")
        EXCEPTIONS[name] = EXCEPTIONS.get(name, {}) | few_rows
    # This one merged three classes into two differently for the weighted and the repeated rows.
    for name in ("glm", "glm_binomial", "lpm"):
        EXCEPTIONS[name] = {EQUIVALENCE: "is not equivalent"}
# Many checks have two classes or text labels, and polr needs three classes with an order.
POLR_REFUSALS = "three or more classes", "text, which has no order"
OPTIONS = {
    "glmnet": {"lambda_": 0.01},
    "cv_glmnet": {"folds": 3, "nlambda": 3, "lambda_min_ratio": 0.1},
}


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, OPTIONS.get(name, {})) for name in sorted({model.name for model in MODELS})),
        ("lm", {}),
        ("glm", {"family": "poisson"}),
        ("glm", {"family": "binomial"}),
    ],
)
def test_scikit_learns_own_checks(name, options):
    estimator = cp.as_sklearn(getattr(cp, name), **options)
    results, failures = check_estimator(estimator, on_fail=None, on_skip=None), {}
    for result in results:
        if result["status"] == "failed":
            check, error = result["check_name"].removeprefix("check_"), result["exception"]
            text = f"{error} {error.__cause__ or error.__context__}"
            allowed = POLR_REFUSALS if name == "polr" else [EXCEPTIONS.get(name, {}).get(check)]
            if not any(refusal and refusal in text for refusal in allowed):
                failures[check] = text
    assert failures == {}
    assert sum(result["status"] == "passed" for result in results) >= 35


@each_model()
def test_it_gives_the_fitters_own_probabilities(model):
    data = model.data()
    estimator = cp.as_sklearn(getattr(cp, model.name), "~ x + z", **model.options)
    y = data["y"].astype("category") if model.ordered else data["y"]
    estimator = pickle.loads(pickle.dumps(clone(estimator).fit(data.drop(columns="y"), y)))
    expected = model("y ~ x + z", data).predict(type="probs")
    np.testing.assert_allclose(estimator.predict_proba(data.drop(columns="y")), expected, 1e-9)


@pytest.mark.parametrize(
    "y",
    [
        Y.map({"a": "a", "b": "B", "c": "c"}),
        Y.map({"a": "10", "b": "9", "c": "100"}),
        Y.astype(pd.CategoricalDtype(["c", "unused", "a", "b"])),
        Y.map({"a": 7, "b": -1, "c": 3}),
        Y == "b",
    ],
)
@pytest.mark.parametrize("fitter", [cp.lda, cp.multinom])
def test_columns_follow_scikit_learns_order(fitter, y):
    classes = np.unique(np.asarray(y))
    estimator = cp.as_sklearn(fitter, ref=classes[1]).fit(X, y)
    codes = np.searchsorted(classes, np.asarray(y))
    expected = fitter("y ~ .", X.assign(y=codes)).predict()
    assert estimator.classes_.tolist() == classes.tolist()
    np.testing.assert_allclose(estimator.predict_proba(X), expected.posterior, atol=1e-7)
    assert estimator.predict(X).tolist() == classes[expected.class_].tolist()


def test_polr_keeps_the_order_of_a_categorical():
    y = Y.astype(pd.CategoricalDtype(["b", "a", "c"]))
    expected = cp.polr("y ~ .", X.assign(y=y)).predict(type="probs")[["a", "b", "c"]]
    np.testing.assert_allclose(cp.as_sklearn(cp.polr).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("~ x0 + I(x1^2)", X.to_numpy()),
        ("~ x0 + I(x1^2)", pd.DataFrame(X.to_numpy())),
        ("~ y + I(z^2)", X.rename(columns={"x": "y"})),
        ("cls ~ x + I(z^2)", pl.DataFrame(X.to_dict("list"))),
        ("y ~ . - g - z + I(z^2)", DATA.set_axis([0] * len(DATA))),
    ],
)
def test_any_kind_of_x(formula, columns):
    found = cp.as_sklearn(cp.qda, formula).fit(columns, Y)
    expected = cp.qda("y ~ x + I(z^2)", DATA).predict(type="probs")
    np.testing.assert_allclose(found.predict_proba(columns), expected)


def test_sample_weights_are_the_fitters_weights():
    weights = np.where(Y == "a", 0, np.arange(len(Y)) % 3)
    found = cp.as_sklearn(cp.multinom).fit(X, Y, sample_weight=weights).predict_proba(X)
    expected = cp.multinom("y ~ x + z", DATA, weights=weights).predict(DATA, type="probs")
    np.testing.assert_allclose(found, np.column_stack([np.zeros(len(Y)), expected]))
    assert not has_fit_parameter(cp.as_sklearn(cp.knn), "sample_weight")


def test_in_a_pipeline_and_a_grid_search():
    folds, grid = KFold(3), [1, 5, 15]
    pipeline = make_pipeline(StandardScaler(), cp.as_sklearn(cp.knn))
    search = GridSearchCV(pipeline, {"knn__k": grid}, cv=folds).fit(X, Y)
    ours = cp.knn("y ~ x + z", DATA, scale=True).tune({"k": grid}, folds)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], ours.results["Accuracy"])


def test_calibrated():
    calibrated = CalibratedClassifierCV(cp.as_sklearn(cp.lda), cv=3).fit(DATA[["x", "g"]], Y)
    plain = cp.lda("y ~ x + g", DATA).predict(type="probs")
    assert np.abs(calibrated.predict_proba(DATA[["x", "g"]]) - plain).to_numpy().mean() < 0.1


def test_a_regressor():
    estimator, folds = cp.as_sklearn(cp.lm), KFold(3)
    scores = cross_val_score(
        estimator, DATA[["z", "g"]], DATA["x"], cv=folds, scoring="neg_mean_absolute_error"
    )
    assert -scores.mean() == pytest.approx(cp.lm("x ~ z + g", DATA).cv(folds).mae)
    assert is_regressor(estimator)
    assert is_classifier(cp.as_sklearn(cp.glm, family="quasibinomial"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.as_sklearn(cp.lda("y ~ x", DATA)), "takes a fitter itself"),
        (lambda: cp.as_sklearn(cp.knn, n_neighbors=3), "Use k="),
        (lambda: cp.as_sklearn(cp.multinom, weights="w"), "sample_weight"),
        (lambda: cp.as_sklearn(cp.lda, "log(y) ~ x").fit(X, Y), "right side"),
        (lambda: cp.as_sklearn(cp.lda).fit(X.where(X > -1), Y), "missing"),
        (lambda: cp.as_sklearn(cp.lda).fit(X, Y).predict(X.where(X > -1)), "missing values"),
        (
            lambda: cp.as_sklearn(cp.glm).set_params(family="binomial").fit(X, Y == "a"),
            "cannot change",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()


def test_an_option_with_a_trailing_underscore_is_no_sign_of_a_fit():
    with pytest.raises(NotFittedError):
        cp.as_sklearn(cp.glmnet, lambda_=0.1).predict(X)


@pytest.mark.parametrize("call", ["as_sklearn(cp.lda)", "from_sklearn(None, 'y ~ x', {})"])
def test_without_the_extra_the_error_gives_the_command(call):
    code = f"import sys; sys.modules['sklearn'] = None; import classipy as cp; cp.{call}"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.stderr.rstrip().endswith('pip install ".[sklearn]".')


def test_log_probabilities():
    model = cp.as_sklearn(cp.knn, k=3).fit(X, Y)
    logs = model.predict_log_proba(X)
    assert np.isneginf(logs).any()
    np.testing.assert_allclose(np.exp(logs), model.predict_proba(X), rtol=1e-14)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([7, -1, 3], np.int8),
        np.array([2.0, 0.0, 1.0], np.float32),
        np.array([True, False]),
        np.array(["b", "a", "B"]),
        np.array(["b", "a", "B"], object),
    ],
    ids=lambda classes: str(classes.dtype),
)
@pytest.mark.parametrize("copies", [2, 30])
def test_classes_are_sorted_and_keep_their_type(classes, copies):
    y = np.tile(classes, copies)
    x = np.tile(np.arange(len(classes)), copies)[:, None] + np.linspace(0, 0.1, len(y))[:, None]
    fitted = cp.as_sklearn(cp.knn).fit(x, y)
    np.testing.assert_array_equal(fitted.classes_, np.unique(y), strict=True)
    np.testing.assert_array_equal(fitted.predict(x), y, strict=True)


@pytest.mark.parametrize("labels", [[0.5, 1.5], np.array([1, 2], object)])
def test_a_few_values_that_are_not_classes_are_refused(labels):
    with pytest.raises(ValueError, match="Unknown label type"):
        cp.as_sklearn(cp.lda).fit(X, np.tile(labels, 45))
