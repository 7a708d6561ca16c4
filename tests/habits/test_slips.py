"""What users of R, statsmodels and scikit-learn type from habit."""

import copy
import inspect
import pickle
import traceback
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import made_up

DATA, FORMULA = made_up(0, 60, 2), "y ~ x + z"
NAMES = {
    "cp": cp,
    "np": np,
    "pd": pd,
    "d": DATA,
    "f": FORMULA,
    "logit": cp.glm_binomial(FORMULA, DATA),
    "lda": cp.lda(FORMULA, DATA),
    "knn": cp.knn(FORMULA, DATA),
    "lm": cp.lm("x ~ z", DATA),
    "p": cp.lda(FORMULA, DATA).predict(DATA),
}
UNKNOWN_NAMES = {
    "cp.summary(lda)": "use fit.summary().",
    "cp.AIC(logit)": "use fit.aic.",
    "cp.confusionMatrix": "Use cp.confusion_matrix().",
    "cp.LinearDiscriminantAnalysis()": "Use cp.lda(formula, data).",
    "cp.cv_glm": "Use fit.loocv()",
    "cp.multinomm": "Did you mean 'multinom'?",
    "logit.params": "Use fit.coef.",
    "logit.coefficients": "Use fit.coef.",
    "lda.coefficients": "fit.scaling.",
    "knn.coef_": "It has no coefficients",
    "logit.pvalues": 'Use fit.tidy()["p_value"].',
    "knn.pvalues": "It has bootstrap, ",
    "logit.fit()": "fitted already",
    "lda.predict_proba(d)": 'Use fit.predict(newdata, type="probs").',
    "lda.priors_": "Use fit.prior.",
    "lm.rsquared": "Use fit.r_squared.",
    "lm.summary().r_squared": "glance()",
    "p.probs": "Use prediction.posterior.",
    "p.mean()": "prediction.class_",
    "cp.datasets.load_iris()": "cp.load_dataset(",
    "cp.mean(d.x)": "Use pandas or numpy",
    "lm.residuals.mean()": "write fit.residuals() with parentheses",
    "logit.summary.coefficients": "write fit.summary() with parentheses",
    "p.confusion.accuracy": "write prediction.confusion() with parentheses",
}
WRONG_CALLS = {
    "cp.glm_binomial(f, d, family='binomial')": "It is binomial already",
    "cp.lda(f, d, family='binomial')": "use cp.glm(",
    "cp.cv_glmnet(f, d, nfolds=5)": "Use folds=.",
    "cp.lda(f, d, priors=[0.5, 0.5])": "Use prior=.",
    "cp.train_test_split(d, 0.5, random_state=1)": "Use seed=.",
    "cp.qda(f, d, random_state=1)": "draws nothing at random",
    "cp.knn(f, d, CV=True)": "fit.loocv()",
    "cp.knn(d, d, d.y, k=3)": "Call it as knn(formula, data, k=, ",
    "cp.lda()": "The formula is a string",
    "cp.RRandom(random_state=1)": "RRandom() has no argument 'random_state'. Use seed=.",
    "lda.cv(random_state=1)": "Use seed=.",
    "logit.confint(alpha=0.05)": "Use level=",
    "logit.glance(1)": "Call it as glance()",
    "logit.coef()": "write fit.coef without parentheses",
    "logit.aic()": "write fit.aic without parentheses",
    "logit['coefficients']": "Use fit.coef.",
    "logit.summary()['coefficients']": "Use result.coefficients.",
    "lm.residuals ** 2": "write fit.residuals() with parentheses",
    "logit.confint['x']": "write fit.confint() with parentheses",
    "cp.fit(f, d)": "Each model has its own function",
    "cp.formula(f)": "the formula as a string",
    "cp.datasets('iris')": "cp.load_dataset(",
    "p > 0.5": "threshold=",
    "d.x <= p": "threshold=",
    "1 - p": 'type="response"',
}
REFUSED = {
    "d.assign(p=p)": "is not a column",
    "d.copy().insert(0, 'p', p)": "is not a column",
    "pd.DataFrame({'p': p, 'y': d.y})": "is not a column",
    "np.mean(p)": "is not a column",
    "knn.tune({'n_neighbors': [1, 3]})": "Use k=.",
    "lda.update(priors=[0.5, 0.5])": "Use prior=.",
    "cp.glm(f, 'binomial', d)": "The data comes before the family",
    "cp.confusion_matrix(d.y, p)": "look swapped",
    "cp.confusion_matrix(d.y.tolist(), p.class_)": "look swapped",
    "cp.roc(d.y == 'b', lda.predict(type='response'))": "look swapped",
    "cp.confusion_matrix(p, d.y.iloc[[*range(58), 59, 58]])": "58, which is 216 against 218",
    "cp.confusion_matrix(p, d.y.rename(str))": "100 against '100'",
    "cp.lda(f, d, subset=range(1, 61))": "Subtract 1",
    "cp.lda(f, d, subset=cp.RRandom(1).sample(59, 30))": "Subtract 1",
    "lda.update(subset=np.sort(cp.RRandom(1).sample(59, 30)))": "Subtract 1",
}


@pytest.mark.parametrize(
    ("code", "advice", "kind"),
    [
        (code, advice, kind)
        for cases, kind in (
            (UNKNOWN_NAMES, AttributeError),
            (WRONG_CALLS, TypeError),
            (REFUSED, ValueError),
        )
        for code, advice in cases.items()
    ],
)
def test_the_error_names_ours(code, advice, kind):
    with pytest.raises(cp.ClassipyError) as caught:
        eval(code, NAMES)
    assert isinstance(caught.value, kind)
    assert advice in str(caught.value)
    assert traceback.format_exception_only(caught.value)[-1].rstrip().endswith(str(caught.value))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_pythons_protocols_still_work():
    fit, prediction = NAMES["logit"], NAMES["p"]
    assert not any(hasattr(each, "params") for each in (cp, fit, prediction))
    assert getattr(fit, "_ipython_canary_method_should_not_exist_", None) is None
    assert pickle.loads(pickle.dumps(cp.lda)) is cp.lda
    assert copy.copy(prediction).error_rate == prediction.error_rate
    assert list(inspect.signature(fit.cv).parameters)[:2] == ["folds", "repeats"]
    assert pd.Series([fit, fit]).shape == np.array([fit, fit]).shape == (2,)
    assert prediction
    assert type(fit.coef) is pd.Series
    assert fit.coef.abs().max() > 0


def test_a_method_may_be_handled_without_being_called():
    fit = NAMES["lm"]
    assert fit.residuals.__name__ == "residuals"
    assert inspect.ismethod(fit.residuals)
    assert fit.residuals != 2
    assert (fit.residuals, 2)[0]().equals(fit.residuals(*()))
    assert (fit.residuals if fit.nobs < 0 else fit.fitted).size == 60
    with mock.patch.object(type(fit), "residuals", autospec=True):
        fit.residuals()
        fit.residuals.assert_called_once()


def test_a_prediction_may_be_sought_among_other_objects():
    prediction = NAMES["p"]
    assert [None, NAMES["lda"], object(), prediction].index(prediction) == 3
    assert prediction == mock.ANY
    for column in ("b", 1, DATA["y"], DATA["y"].tolist()):
        with pytest.raises(cp.ClassipyError, match="is not a column"):
            _ = prediction == column


def test_a_function_that_names_a_subpackage_can_go_to_a_worker():
    cloudpickle = pytest.importorskip("cloudpickle")
    function = eval("lambda fit: isinstance(fit, cp.fit.base.Fit)", {"cp": cp})
    assert pickle.loads(cloudpickle.dumps(function))(NAMES["lda"])


def test_a_type_error_from_inside_a_call_is_left_alone():
    with pytest.raises(TypeError, match="unsupported operand") as caught:
        cp.partimat(FORMULA, DATA, method=lambda *_, **__: None + 1)
    assert not isinstance(caught.value, cp.ClassipyError)


def test_two_predictions_may_be_set_against_each_other():
    prediction = NAMES["p"]
    assert cp.confusion_matrix(prediction, prediction.class_).accuracy == 1
    assert cp.confusion_matrix(DATA["y"], prediction.class_.to_numpy()).nobs == 60


def test_the_truth_may_be_a_column_beside_the_predictions():
    frame = NAMES["p"].to_frame().assign(y=DATA["y"])
    assert cp.roc(frame["b"].to_numpy(), frame["y"]).auc == cp.roc(NAMES["p"]).auc


def test_drawn_row_numbers_less_one_are_positions():
    drawn = cp.RRandom(1).sample(60, 30)
    expected = cp.train_test_split(DATA, 30, seed=1)[0].index
    assert cp.lda(FORMULA, DATA, subset=drawn - 1).fitted.index.equals(expected)
    drawn -= 1
    assert cp.lda(FORMULA, DATA, subset=drawn).fitted.index.equals(expected)


@pytest.mark.parametrize("subset", [range(1, 41), np.arange(1, 41), list(range(1, 41))])
def test_a_run_from_one_is_warned_of(subset):
    with pytest.warns(cp.ClassipyWarning, match=r"write range\(40\)"):
        fit = cp.lda(FORMULA, DATA, subset=subset)
    assert fit.update().nobs == cp.lda(FORMULA, DATA, subset=slice(1, 41)).nobs == 40


def test_a_dropped_first_row_is_no_slip():
    data = DATA.assign(x=DATA["x"].shift())
    assert cp.glm_binomial(FORMULA, data).step().nobs == 59
    assert cp.partimat(FORMULA, data).has_data()
