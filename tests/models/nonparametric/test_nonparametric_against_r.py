"""naive_bayes, knn and kda against klaR, class and ks, on held-out rows."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("nonparametric")
NEW_WINE = {"Alcohol": 13, "Proline": 600}


def cases(name, having="formula"):
    chosen = [case for case in R[name] if case.get(having)]
    return pytest.mark.parametrize("case", chosen, ids=[f"{c['data']}" for c in chosen])


def fit_and_test(model, case, **options):
    data = load_data(case["data"])
    fit = model(case["formula"], data.drop(case["held"]), **case.get("options", {}), **options)
    return fit, data.loc[case["held"]]


@cases("naive_bayes", "tables")
def test_normal_and_categorical_naive_bayes(case):
    fit, test = fit_and_test(cp.naive_bayes, case)
    assert_close(fit.predict(test).posterior.iloc[case["rows"]], case["posterior"], 1e-9)
    for ours, theirs in zip(fit.tables.values(), case["tables"], strict=True):
        assert_close(ours, theirs, 1e-12)


@cases("naive_bayes", "exact")
def test_kernel_naive_bayes_is_the_sum_that_klar_reads_off_a_grid(case):
    fit, test = fit_and_test(cp.naive_bayes, case)
    posterior = fit.predict(test).posterior.iloc[case["rows"]]
    assert_close(fit.bandwidths, case["bandwidths"], 1e-12)
    assert_close(posterior, case["exact"], 1e-6)
    assert 1e-3 < np.abs(posterior.to_numpy() - case["posterior"]).max() < 1e-2


def test_the_lectures_naive_bayes(wines):
    fit = cp.naive_bayes("Class ~ Alcohol + Proline", wines)
    assert_close(fit.predict(NEW_WINE).posterior, [0.01007071, 0.2884064, 0.7015229], 0, 5e-8)


def test_the_lectures_kernel_naive_bayes(wines):
    prediction = cp.naive_bayes("Class ~ Alcohol + Proline", wines, usekernel=True).predict(
        NEW_WINE
    )
    assert prediction.class_.tolist() == [3]
    assert_close(prediction.posterior, [0.02186, 0.20963, 0.76851], 0, 5e-6)
    assert_close(prediction.posterior, [0.02208, 0.20976, 0.76815], 0, 4e-4)  # as printed there


def test_a_far_row_goes_to_the_widest_class_where_klar_gives_the_prior(iris):
    assert_close(R["far"], [1 / 3] * 3)
    fit = cp.naive_bayes("Species ~ Petal.Length", iris)
    assert_close(fit.predict({"Petal.Length": 30}).posterior, [0, 0, 1], 0, 1e-12)


def test_an_empty_cell_is_rarer_than_a_seen_one_unlike_in_klar():
    data = pd.DataFrame(
        {"y": np.repeat(["a", "b"], 5000), "g": np.repeat(["p", "q", "p"], [4998, 2, 5000])}
    )
    assert R["rare"][1] > 0.7  # for b, which never has the level q
    assert_close(cp.naive_bayes("y ~ g", data).predict({"g": "q"}).posterior, [0.8, 0.2])


@cases("knn")
def test_knn_votes(case):
    fit, test = fit_and_test(cp.knn, case)
    assert_close(fit.predict(test).posterior, case["posterior"], 0, 1e-12)


@cases("knn", "loocv")
def test_knn_leave_one_out(case):
    fit, _ = fit_and_test(cp.knn, case)
    assert_close(fit.loocv().posterior[:60], case["loocv"], 0, 1e-12)


def test_all_tied_neighbours_vote_where_class_loses_one_to_rounding(iris):
    millimetres = (iris.iloc[:, :4] * 10).round()
    squares = (millimetres[::2] - millimetres.iloc[63]) ** 2
    assert sorted(squares.sum(axis=1))[:5] == [6, 19, 19, 19, 24]
    assert_close(R["tied"], 2 / 3)
    assert_close(
        cp.knn("Species ~ .", iris[::2], k=2).predict(iris[63:64]).posterior, [0, 0.5, 0.5]
    )


@cases("kda")
def test_kda_at_a_given_bandwidth(case):
    fit, test = fit_and_test(cp.kda, case, H=case["H"])
    assert_close(fit.predict(test).posterior.iloc[case["rows"]], case["posterior"], 1e-7, 1e-200)


@cases("kda")
def test_normal_scale_bandwidths(case):
    fit, _ = fit_and_test(cp.kda, case, H="normal")
    assert_close(list(fit.H.values()), case["normal"], 1e-10)


@cases("kda")
def test_plug_in_bandwidths_classify_as_well_as_ks(case):
    fit, test = fit_and_test(cp.kda, case)
    truth = test[case["formula"].split()[0]]
    ours, theirs = set(np.flatnonzero(fit.predict(test).class_ != truth)), set(case["wrong"])
    assert len(ours) - len(theirs) <= np.sqrt(len(ours ^ theirs))  # one paired standard error
    ratios = fit.bandwidths.to_numpy() / np.sqrt(np.diagonal(case["H"], axis1=1, axis2=2))
    low, high = (0.9, 1.1) if ratios.shape[1] <= 2 else (1.15, 1.55)
    assert low < ratios.min() <= ratios.max() < high


@cases("line")
def test_the_plug_in_on_a_line_keeps_the_largest_value_that_hpi_loses(case):
    bandwidths = cp.kda(case["formula"], load_data(case["data"])).bandwidths.to_numpy().ravel()
    assert_close(bandwidths, case["whole"], 1e-5)
    assert 1e-4 < np.abs(bandwidths / case["hpi"] - 1).max() < 0.1
