"""Calibration, precision, net benefit and DeLong's test, against rms, yardstick and pROC."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import classipy as cp
from classipy.assessment.recalibration import calibration_line
from tests.catalogue import each_model, made_up
from tests.support import assert_close, load_data, load_reference

each_case = pytest.mark.parametrize("case", load_reference("curves"), ids=lambda case: case["data"])


def halves(case, **options):
    """The two fits to the odd rows, the even rows, and the response's name."""
    columns = case["formulas"][0].replace("~", "+").split(" + ")
    data = load_data(case["data"])[columns].dropna().assign(w=1)
    return (
        [cp.glm_binomial(f, data[::2], **options) for f in case["formulas"]],
        data[1::2],
        columns[0],
    )


def check_precision(result, expected):
    assert_close(result.curve.iloc[expected["rows"]], expected["curve"])
    assert_close(result.average_precision, expected["average"], 1e-10)


def check_test(result, expected):
    assert result.paired == (expected["df"] is None)
    found = [result.statistic, result.p_value, result.df]
    assert_close(found, [expected["statistic"], expected["p"], expected["df"] or math.inf], 1e-9)
    lines = [line.rstrip() for line in repr(result).split("\n") if not line.startswith("(")]
    wanted = [line.rstrip() for line in expected["text"][:-1]]
    assert lines[:3] + lines[4:] == wanted[:3] + wanted[4:]


@each_case
def test_calibration_and_precision_match_rms_and_yardstick(case):
    fits, test, response = halves(case)
    prediction = fits[0].predict(test)
    result = prediction.calibration()
    assert_close([result.intercept, result.slope], case["line"], 1e-6)
    check_precision(prediction.precision_recall(), case["precision"])

    p = prediction.posterior.iloc[:, 1].to_numpy()
    y, ones = (test[response] == fits[0].levels[1]).to_numpy(), np.ones(len(test))
    assert_close(calibration_line(special.logit(p.round(1)), y, ones), case["rounded_line"], 1e-6)
    assert_close(calibration_line(-ones, y, ones), case["constant_line"])


@each_case
def test_sampling_weights_match_glm_and_yardstick(case):
    fits, test, _ = halves(case, weights="w", weight_type="sampling")
    prediction = fits[0].predict(test.assign(w=0.5 + np.arange(1, len(test) + 1) % 7 / 3))
    result = prediction.calibration()
    assert_close([result.intercept, result.slope], case["weighted_line"], 1e-6)
    assert list(result.table) == ["n", "predicted", "observed"]
    check_precision(prediction.precision_recall(), case["weighted_precision"])


@each_case
def test_delongs_test_and_youdens_threshold_match_proc(case):
    fits, test, response = halves(case)
    a, b = (fit.predict(test) for fit in fits)
    check_test(cp.roc_test(a, b), case["paired"])
    check_test(cp.roc_test(a, fits[1].predict(test[::-1])), case["paired"])
    check_test(cp.roc_test(a, b, paired=False), case["as_unpaired"])
    third = np.arange(len(test)) % 3 == 0
    apart = fits[0].predict(test[third]), fits[1].predict(test[~third])
    check_test(cp.roc_test(*apart), case["unpaired"])

    gaps = np.arange(len(test)) % 9 == 0
    scores = b.posterior.iloc[:, 1].mask(gaps).to_numpy()
    check_test(cp.roc_test(a, cp.roc(scores, test[response].to_numpy())), case["with_gaps"])
    fewer = fits[1].predict(test[~gaps])
    check_test(cp.roc_test(a, fewer, paired=True), case["with_gaps"])
    for curves in (a, fewer), (fewer, a):
        with pytest.raises(cp.ClassipyError, match="share only some rows"):
            cp.roc_test(*curves)

    assert_close([cp.roc(each).best_threshold() for each in (a, b)], case["best"])


@each_model(ordered=False)
@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
def test_every_models_curves_follow_from_its_predictions(model):
    fit, test = model("y ~ x + z", made_up(0, 60, 2)), made_up(1, 80, 2)
    prediction, y = fit.predict(test), test["y"] == "b"
    p = prediction.posterior["b"]

    table = prediction.calibration().table
    assert_close(table["n"] @ table[["predicted", "observed"]], [p.sum(), y.sum()])
    for threshold, benefit, everyone, _ in prediction.decision_curve(
        None, [0.2, 0.55]
    ).curve.to_numpy():
        treated, odds = p > threshold, threshold / (1 - threshold)
        assert_close(benefit, (treated & y).mean() - odds * (treated & ~y).mean(), atol=1e-15)
        assert_close(everyone, y.mean() - odds * (~y).mean())
    precisions = [y[p >= each - 1e-13].mean() for each in p[y]]
    assert_close(prediction.precision_recall().average_precision, np.mean(precisions))

    curve = cp.roc(prediction)
    said = fit.predict(test, type="class", threshold=curve.best_threshold()) == "b"
    best = (curve.curve["sensitivity"] + curve.curve["specificity"]).max()
    assert_close(said[y].mean() + (~said[~y]).mean(), best)
    assert cp.roc_test(prediction, curve).p_value == 1


def test_counts_give_what_their_expanded_rows_give():
    groups = load_data("esoph")
    sides = [groups.assign(y=y, n=groups[name]) for y, name in enumerate(["ncontrols", "ncases"])]
    counted = pd.concat(sides, ignore_index=True)
    expanded = counted.loc[counted.index.repeat(counted["n"])].reset_index(drop=True)

    def numbers(left, data, **options):
        a, b = (
            cp.glm_binomial(f"{left} ~ {right}", data, **options).predict()
            for right in ("alcgp + tobgp", "agegp")
        )
        tests = cp.roc_test(a, b), cp.roc_test(a, b, paired=False)
        tables = [a.calibration(bins=4).table, a.precision_recall().curve, a.decision_curve().curve]
        single = [a.calibration().slope, cp.roc(a).best_threshold()]
        return [*tables, *(test.tidy() for test in tests), single]

    wanted = numbers("y", expanded)
    for found in numbers("y", counted, weights="n"), numbers("cbind(ncases, ncontrols)", groups):
        for ours, theirs in zip(found, wanted, strict=True):
            assert_close(ours, theirs, 1e-6, 1e-8)


def test_the_sandwich_error_of_weighted_areas_is_near_the_jackknifes():
    data = made_up(0, 300, 2)
    weights = np.random.default_rng(0).uniform(0.2, 5, 300)

    def test(w, rows=slice(None)):
        options = {"weights": w[rows], "weight_type": "sampling"}
        y = data["y"].to_numpy()[rows]
        return cp.roc_test(*(cp.roc(data[x].to_numpy()[rows], y, **options) for x in "xz"))

    left_out = [test(weights, np.arange(300) != i).estimate for i in range(300)]
    assert_close(test(weights).std_error, np.std(left_out) * math.sqrt(299), 0.01)
    plain = cp.roc_test(*(cp.roc(data[x], data["y"]) for x in "xz"))
    assert_close(test(np.full(300, 2.5)).tidy(), plain.tidy())


def test_the_table_keeps_equal_probabilities_together():
    data = made_up(0, 300, 2)
    data["y"] = 1 * (data["y"] == "b")
    prediction = cp.knn("y ~ x + z", data, k=3).loocv()
    p, result = prediction.posterior[1], prediction.calibration()
    groups = data["y"].groupby(p).agg(["size", "sum"])
    assert result.table["n"].tolist() == groups["size"].tolist()
    exact = [stats.binomtest(k, n).proportion_ci() for n, k in groups.to_numpy()]
    assert_close(result.table[["lower", "upper"]], exact)
    assert prediction.calibration(bins=[0.5]).table["n"].tolist() == [sum(p <= 0.5), sum(p > 0.5)]

    certain = p.isin([0, 1])
    rest = cp.glm_binomial("y ~ x", data.assign(x=special.logit(p))[~certain])
    assert_close([result.intercept, result.slope], rest.tidy()["estimate"], 1e-6)
    wrong = (p != data["y"])[certain].sum()
    assert f"leaves out {certain.sum()} with a probability of 0 or 1, {wrong} of" in repr(result)


def test_lines_that_are_not_determined():
    data = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]})
    fit = cp.glm_binomial("y ~ x", data)
    flat = cp.glm_binomial("y ~ 1", data).predict(data[:4]).calibration()
    assert (flat.intercept, flat.slope) == (pytest.approx(math.log(1 / 3)), 0)
    assert fit.predict(data[:3]).calibration().slope == math.inf
    assert fit.predict(data[2:4]).calibration().slope == -math.inf
    for prediction in fit.predict(data[:2]), cp.knn("y ~ x", data, k=1).predict():
        assert math.isnan(prediction.calibration().slope)
        assert "needs both outcomes" in repr(prediction.calibration())


def test_more_classes_are_judged_one_against_the_rest():
    wines = load_data("wines")
    a, b = (cp.lda(f"Class ~ {x}", wines).loocv() for x in ("Alcohol", "Proline"))
    rows = {"y": wines["Class"] == 3, "x": special.logit(a.posterior[3])}
    expected = cp.glm_binomial("y ~ x", rows).tidy()["estimate"]
    assert_close(a.calibration(3).tidy()["estimate"], expected, 1e-6)
    assert cp.roc_test(a, b, positive=3).auc[1] == pytest.approx(cp.roc(b, positive=3).auc)
    for call in a.calibration, a.precision_recall, a.decision_curve, lambda: cp.roc_test(a, b):
        with pytest.raises(cp.ClassipyError, match="Name it with positive="):
            call()
    with pytest.raises(cp.ClassipyError, match="different classes"):
        cp.roc_test(cp.roc(a, positive=1), cp.roc(a, positive=2))


def test_different_rows_are_not_paired_because_their_classes_agree():
    flowers = load_data("iris")[50:]
    odd, even = (
        cp.roc(part["Sepal.Width"], part["Species"]) for part in (flowers[::2], flowers[1::2])
    )
    assert not cp.roc_test(odd, even).paired
    with pytest.raises(cp.ClassipyError, match="needs the same rows"):
        cp.roc_test(odd, even, paired=True)


def test_repeats_do_not_narrow_an_interval():
    fit = cp.lda("y ~ x", made_up(0, 40, 2))
    once = fit.cv(4, seed=1).prediction
    assert "lower" in once.calibration().table and cp.roc(once).auc_se > 0
    overlapping = [(range(20), range(20, 40)), (range(25), range(25, 40))]
    for repeated in fit.cv(4, repeats=2), fit.holdout(repeats=3), fit.cv(overlapping):
        twice = repeated.prediction
        assert "lower" not in twice.calibration().table and math.isnan(cp.roc(twice).auc_se)
        with pytest.raises(cp.ClassipyError, match="more than once"):
            cp.roc_test(twice, twice)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.calibration(bins=0), "bins must be a whole number"),
        (lambda p: p.calibration(bins=[10, 20]), "Each of bins must be a number between 0 and 1"),
        (lambda p: p.calibration("c"), "positive must be one of"),
        (lambda p: p.decision_curve(thresholds=[1]), "strictly between 0 and 1"),
        (lambda p: p.decision_curve(thresholds=[]), "thresholds is empty"),
        (lambda p: p.plot("roc", newdata={"x": 1}), "has its rows already"),
        (lambda p: cp.roc_test(p, p.posterior["b"]), "b must be an ROC curve or a prediction"),
        (lambda p: cp.roc_test(p, cp.roc([1, 2, 3], list("aab"))), "at least two cases"),
    ],
)
def test_bad_input_names_the_way_out(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call(cp.lda("y ~ x", made_up(0, 40, 2)).predict())
