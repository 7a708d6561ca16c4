"""scikit-learn's classifiers as fits."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import classipy as cp
from tests.catalogue import made_up

DATA = made_up(0, 90, 3).replace({"y": {"b": "B"}})  # R and numpy order these differently
TWO = made_up(0, 90, 2)
X, Y, FORMULA, FOLDS = DATA[["x", "z"]], DATA["y"], "y ~ x + z", KFold(3)
WITH_PROBABILITIES = [
    RandomForestClassifier(5, random_state=1, class_weight={"a": 1, "B": 3, "c": 1}),
    CalibratedClassifierCV(SVC(), cv=3, ensemble=False),
    make_pipeline(make_column_transformer((StandardScaler(), ["z"])), LogisticRegression()),
]


@pytest.mark.parametrize("estimator", WITH_PROBABILITIES)
def test_held_out_probabilities_are_scikit_learns(estimator):
    found = cp.from_sklearn(estimator, FORMULA, DATA, ref="c").cv(FOLDS).prediction.posterior
    refits = [(clone(estimator).fit(X.iloc[a], Y.iloc[a]), b) for a, b in FOLDS.split(X)]
    expected = np.vstack([refit.predict_proba(X.iloc[rows]) for refit, rows in refits])
    assert found.columns.tolist() == ["c", "a", "B"]
    np.testing.assert_allclose(found[["B", "a", "c"]], expected, atol=1e-12)


@pytest.mark.parametrize("estimator", [GaussianNB(), SVC()])
def test_it_meets_lda_on_the_same_folds(estimator):
    fit, lda = cp.from_sklearn(estimator, FORMULA, DATA), cp.lda(FORMULA, DATA)
    comparison = cp.compare({"lda": lda, "other": fit}, 3, seed=1)
    ids = comparison.fold_ids.to_numpy()
    splits = [(np.flatnonzero(ids != k), np.flatnonzero(ids == k)) for k in (1, 2, 3)]
    expected = cross_val_predict(estimator, X, Y, cv=splits)
    assert comparison["other"].prediction.class_.tolist() == expected.tolist()
    assert comparison["lda"].accuracy == lda.cv(3, seed=1).accuracy
    for kind in fit._figures():
        assert fit.plot(kind).has_data()


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.01, 1, 100]}),
        (KNeighborsClassifier(), {"n_neighbors": [3, 9], "weights": ["uniform", "distance"]}),
        (make_pipeline(GaussianNB()), {"gaussiannb": [GaussianNB(), LogisticRegression()]}),
    ],
)
def test_tuning_is_a_grid_search(estimator, grid):
    before = pickle.dumps((estimator, grid))
    fit = cp.from_sklearn(estimator, FORMULA, DATA, ref="B")  # so that ties fall alike
    tuned = fit.tune(grid, FOLDS, metric="accuracy")
    assert pickle.dumps((estimator, grid)) == before
    search = GridSearchCV(estimator, grid, cv=FOLDS).fit(X, Y)
    np.testing.assert_allclose(tuned.results["Accuracy"], search.cv_results_["mean_test_score"])
    assert tuned.fit.predict(type="class").tolist() == search.predict(X).tolist()
    assert 0 < tuned.fit.cv(2, seed=1).accuracy < 1


def test_neither_side_changes_the_other():
    estimator = make_pipeline(StandardScaler(copy=False), RandomForestClassifier(3))
    before, state = pickle.dumps(estimator), pickle.dumps(np.random.get_state())  # noqa: NPY002
    fit = cp.from_sklearn(estimator, FORMULA, DATA)
    probs, accuracy = fit.predict(type="probs"), fit.cv(3, seed=1).accuracy
    assert pickle.dumps(estimator) == before
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    estimator.set_params(randomforestclassifier__max_depth=1)
    fit.estimator.fit(-X, Y)
    for same in (fit, fit.update(), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(same.predict(type="probs"), probs)
        assert same.cv(3, seed=1).accuracy == accuracy


def test_factors_weights_and_gaps():
    data = DATA.assign(w=np.arange(90) % 3, x=DATA["x"].where(DATA["x"] < 2))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    fit = cp.from_sklearn(pipeline, "y ~ x + g", data, weights="w")
    repeated = data.dropna().loc[lambda rows: rows.index.repeat(rows["w"])]
    columns = cp.model_matrix("~ x + g", repeated).iloc[:, 1:]
    expected = clone(pipeline).fit(columns, repeated["y"]).predict_proba(columns)
    np.testing.assert_allclose(fit.predict(repeated, "probs")[["B", "a", "c"]], expected, 1e-5)
    assert fit.predict(data).unscored.equals(data.index[data["x"].isna()])


@pytest.mark.parametrize("y", [pd.cut(TWO["x"], 2), TWO["x"] > 0, (TWO["x"] > 0) + 1.5])
def test_labels_of_any_type(y):
    found = cp.from_sklearn(SVC(), "y ~ x", TWO.assign(y=y)).predict(type="class")
    assert (found.to_numpy() == y.to_numpy()).mean() > 0.95


def test_a_fold_that_lacks_a_class():
    data = DATA.sort_values("y")
    train, test = np.flatnonzero(data["y"] != "a"), np.arange(0, 90, 5)
    train = np.setdiff1d(train, test)
    with pytest.warns(cp.ClassipyWarning, match="own class"):
        found = cp.from_sklearn(SVC(), FORMULA, data).cv([(train, test)]).prediction.class_
    expected = SVC().fit(data.iloc[train][["x", "z"]], data["y"].iloc[train])
    assert found.tolist() == expected.predict(data.iloc[test][["x", "z"]]).tolist()


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.fitted,
        lambda fit: fit.predict(type="probs"),
        lambda fit: fit.predict(type="link"),
        lambda fit: fit.predict(threshold=0.2),
        lambda fit: fit.predict(TWO).posterior,
        lambda fit: fit.predict().calibration(),
        lambda fit: fit.cv(3, cost={("a", "b"): 2}),
        lambda fit: fit.cv(3).prediction.plot("roc"),
        lambda fit: fit.update("y ~ poly(x, 2)").loocv().posterior,
        lambda fit: pickle.loads(pickle.dumps(fit)).holdout().prediction.posterior,
        lambda fit: fit.tune({"C": [1, 2]}, 3, metric="auc"),
        lambda fit: fit.tune({"C": [1, 2]}, 3).fit.fitted,
        lambda fit: fit.validate(5),
        lambda fit: cp.roc(fit.predict()),
        lambda fit: cp.roc(fit.predict(), TWO["y"]),
        lambda fit: cp.compare([cp.lda(FORMULA, TWO), fit], 3, metric="brier"),
    ],
)
def test_no_probability_is_invented(ask):
    with pytest.raises(cp.ClassipyError, match="CalibratedClassifierCV"):
        ask(cp.from_sklearn(SVC(), FORMULA, TWO))


def test_a_setting_without_probabilities_gets_no_auc():
    fit = cp.from_sklearn(SGDClassifier("log_loss", random_state=1), FORMULA, TWO)
    with pytest.warns(cp.ClassipyWarning, match="no predict_proba"):
        tuned = fit.tune({"loss": ["hinge", "log_loss"]}, 3, metric="auc")
    assert tuned.results["AUC"].isna().tolist() == [True, False]


def test_classes_alone_serve_the_bootstrap_and_dask():
    fit = cp.from_sklearn(SVC(), "y ~ poly(x, 2)", TWO).tune({"C": [1, 2]}, 2, seed=1).fit
    assert fit.bootstrap(3, lambda refit: refit.predict().error_rate).n_failed == 0
    assert fit.predict(dd.from_pandas(TWO, 2)).error_rate == fit.predict().error_rate


def test_reports_of_classes_alone_show_no_probability():
    fit = cp.from_sklearn(SVC(), FORMULA, TWO)
    for metrics in (fit.predict().metrics, fit.cv(3).metrics):
        assert metrics.index[metrics.isna()].tolist() == ["auc", "log_loss", "brier"]
    assert fit.predict().to_frame().columns.tolist() == ["class"]
    assert "posterior" not in str(fit.predict())
    assert "no probabilities" in str(fit.summary())
    noise = TWO.assign(y=np.arange(90) % 5 == 0)
    fits = [cp.lda(FORMULA, noise), fit.update(data=noise)]
    assert cp.compare(fits, 3, seed=1).metric == "Accuracy"


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (SVC, {}, "not a class"),
        (LinearRegression(), {}, "not this LinearRegression"),
        (SVC(C=-1), {}, "SVC refused: The 'C' parameter"),
        (KNeighborsClassifier(), {"weights": np.ones(90)}, "takes no sample_weight"),
    ],
)
def test_refusals(estimator, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.from_sklearn(estimator, FORMULA, DATA, **options)


def test_a_comparison_names_each_fit_after_its_estimator():
    estimators = GaussianNB(), make_pipeline(StandardScaler(), SVC())
    fits = [cp.lda(FORMULA, DATA), *(cp.from_sklearn(e, FORMULA, DATA) for e in estimators)]
    assert cp.compare(fits, folds=FOLDS).results.index.tolist() == ["lda", "GaussianNB", "SVC"]
