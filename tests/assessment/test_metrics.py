"""A prediction's metrics against yardstick and pROC, and classes chosen by threshold or cost."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from classipy.assessment.decision import Decision
from classipy.assessment.metric_argument import read_metric
from classipy.assessment.metrics import METRICS
from classipy.formula import Classes
from tests.catalogue import each_model
from tests.support import assert_close, load_data, load_reference

R = load_reference("metrics")
each_set = pytest.mark.parametrize("name", R)


def assert_metrics(actual, expected):
    assert list(actual) == list(expected)
    assert_close(list(actual.values()), list(expected.values()), 1e-9)


def fitted(name):
    data = load_data(name)
    fit = cp.lda(R[name]["formula"], data)
    return fit, data, data[R[name]["formula"].split()[0]]


@each_set
def test_metrics_are_yardsticks(name):
    fit, data, truth = fitted(name)
    metrics = fit.predict().metrics
    assert_metrics(metrics.to_dict(), R[name]["plain"])
    assert_close(metrics["auc"], R[name]["proc_auc"], 1e-9)
    first, second = fit.levels[:2]
    assert_metrics(fit.predict(cost={(second, first): 5}).metrics.to_dict(), R[name]["cost"])
    if R[name]["lacking"]:
        assert_metrics(fit.predict(data[truth != first]).metrics.to_dict(), R[name]["lacking"])


@each_set
def test_weighted_metrics_reports_and_curves_are_rs(name):
    fit, data, truth = fitted(name)
    counts, prediction = 1.0 + np.arange(1, len(data) + 1) * 7 % 5, fit.predict()
    scored = prediction.posterior.to_numpy(), pd.Index(fit.levels).get_indexer(truth)
    for kind, weights in (("counts", counts), ("sampling", np.sqrt(counts))):
        known = {key: value for key, value in R[name][kind].items() if value is not None}
        assert_metrics({key: METRICS[key].of(*scored, weights) for key in known}, known)
    report = cp.confusion_matrix(prediction, truth, weights=counts)
    overall = [report.accuracy, report.kappa, *report.accuracy_ci, report.no_information_rate]
    overall += [report.accuracy_p_value, report.mcnemar_p_value]
    assert_close(overall, list(R[name]["overall"].values()), 1e-8)
    curve = cp.roc(prediction, truth, fit.levels[1], weights=counts)
    assert_close([curve.auc_ci[0], curve.auc, curve.auc_ci[1]], R[name]["auc_ci"], 1e-9)


def test_a_certain_mistake_has_a_finite_log_loss_and_one_class_has_no_auc():
    fit = cp.knn("y ~ x", {"x": [0, 1, 10, 11], "y": list("aabb")}, k=1)
    metrics = fit.predict({"x": [0, 10], "y": ["b", "b"]}).metrics
    assert_close(metrics["log_loss"], -np.log(np.finfo(float).eps) / 2)
    assert metrics[["auc", "mcc", "balanced_accuracy"]].isna().all()


@pytest.mark.parametrize("decision", [{}, {"threshold": 0.3}, {"cost": {(1, 0): 4}}], ids=str)
@pytest.mark.parametrize("name", METRICS)
def test_a_metric_scores_many_settings_at_once(name, decision):
    rng = np.random.default_rng(0)
    scored = rng.integers(2, size=30), rng.uniform(size=30)
    posterior = rng.dirichlet([1, 1], (30, 3))
    metric = METRICS[name].under(Decision.of(Classes((0, 1)), **decision))
    singly = [metric.of(posterior[:, j], *scored) for j in range(3)]
    assert_close(metric.of(posterior, *scored), singly)


def test_a_users_metric_gets_labels_and_weights_and_shows_its_direction():
    def loss(truth, posterior):
        return ((truth == "b") - posterior["b"]).pow(2).mean()

    def gain(truth, posterior, weights):
        return np.average(posterior.idxmax(axis=1) == truth, weights=weights)

    classes, posterior = Classes(("a", "b")), np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    scored = posterior, np.array([0, 1, 1]), np.array([1.0, 2, 3])
    for function, name in ((loss, "brier"), (gain, "accuracy")):
        metric = read_metric(function, classes)
        assert metric.larger_is_better == METRICS[name].larger_is_better
        assert_close(metric.of(*scored), METRICS[name].of(*scored))
    with pytest.raises(cp.ClassipyError, match="third argument"):
        read_metric(loss, classes).of(*scored[:2], scored[2] / 7)
    with pytest.raises(cp.ClassipyError, match="must be one of"):
        read_metric("roc", classes)


@each_model()
def test_every_model_has_metrics_and_takes_the_least_expected_cost(model):
    fit = model("y ~ .", model.data())
    first, second = fit.levels[:2]
    prediction = fit.predict(cost={(second, first): 7.3, (first, second): 0.9})
    cost = 1 - np.eye(len(fit.levels))
    cost[1, 0], cost[0, 1] = 7.3, 0.9
    expected = prediction.posterior.to_numpy() @ cost
    chosen = pd.Index(fit.levels).get_indexer(prediction.class_)
    assert_close(expected[np.arange(len(chosen)), chosen], expected.min(axis=1), 1e-9)
    assert_close(prediction.metrics["accuracy"], 1 - prediction.error_rate)
    assert_close(prediction.metrics["kappa"], prediction.confusion().kappa)


def test_two_costs_are_a_threshold_in_classes_and_in_the_boundary():
    fit = cp.glm_binomial("inlf ~ educ + age", load_data("mroz"))
    cost = {(0, 1): 3, (1, 0): 2}
    assert fit.predict(cost=cost).class_.equals(fit.predict(threshold=0.6).class_)
    by_cost, by_threshold = (
        next(c for c in fit.plot_boundary(**rule).collections if c.get_gid() == "-").get_paths()[0]
        for rule in ({"cost": cost}, {"threshold": 0.6})
    )
    assert_close(by_cost.vertices, by_threshold.vertices)


def test_the_bayes_classifier_takes_costs():
    rule = cp.bayes_classifier([stats.norm(-1), stats.norm(1)], [0.5, 0.5])
    edge = -np.log(5) / 2
    assert rule.predict([edge - 1e-6, edge + 1e-6], "class", cost={(2, 1): 5}).tolist() == [1, 2]
    line = next(c for c in rule.plot_boundary(cost={(2, 1): 5}).collections if c.get_gid() == "-")
    assert_close(line.get_paths()[0].vertices[:, 0], edge)


def test_every_threshold_of_a_curve_gives_that_points_rates():
    fit = cp.glm_binomial("inlf ~ educ", load_data("mroz"))
    for threshold, *rates in cp.roc(fit.predict()).to_frame().to_numpy():
        report = fit.predict(threshold=threshold).confusion()
        assert_close([report.specificity, report.sensitivity], rates)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"cost": 5}, "must be a dict"),
        ({"cost": {1: 5}}, "pair"),
        ({"cost": {(1, 7): 5}}, "no class 7"),
        ({"cost": {(1, 0): -1}}, "at least 0"),
        ({"cost": {(1, 0): np.nan}}, "at least 0"),
        ({"cost": {(1, 0): 0, (0, 1): 0}}, "costs the same"),
        ({"cost": {(1, 0): 5}, "threshold": 0.2}, "only one"),
        ({"cost": {(1, 0): 5}, "se_fit": True}, "separate calls"),
    ],
)
def test_bad_costs_are_refused(rule, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.glm_binomial("inlf ~ educ", load_data("mroz")).predict(**rule)
