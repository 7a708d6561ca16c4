"""`nsc` against pamr, `prcomp` against R's, and the diagonal rules against R's plain arithmetic."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close, load_data, load_reference

R = load_reference("wide")


def each(kind):
    return pytest.mark.parametrize("r", R[kind], ids=lambda r: r["data"])


@each("nsc")
def test_nsc_at_a_threshold(r):
    data = load_data(r["data"])
    fit = cp.nsc(f"{r['y']} ~ .", data, threshold=r["threshold"], prior=r["prior"])
    assert_close(fit.s0, r["s0"], rtol=1e-12)
    assert_close(fit.predict(data.iloc[r["rows"]]).posterior, r["posterior"], rtol=1e-9)
    top, path = fit.survivors[:8], fit.path
    assert top.index.tolist() == r["genes"]
    assert_close(top.round(4), r["scores"])
    assert_close(path["threshold"], np.linspace(0, r["last_threshold"], 30), rtol=1e-12)
    assert path["nonzero"].tolist() == r["nonzero"]
    assert path["errors"].tolist() == r["errors"]


@each("nsc")
def test_nsc_chooses_pamrs_threshold_on_pamrs_folds(r):
    data = load_data(r["data"])
    for tuned in r["tuned"]:
        fit = cp.nsc(f"{r['y']} ~ .", data, seed=tuned["seed"], prior=r["prior"])
        assert fit.fold_ids.tolist() == tuned["folds"]
        assert_close(fit.path["cv_error"] * len(data), tuned["wrong"])
        assert_close(fit.threshold, tuned["threshold"])
        if "test_error" in tuned:
            assert fit.predict(load_data("khan_test")).error_rate == tuned["test_error"]


@each("diagonal")
def test_diagonal_log_odds(r):
    data = load_data(r["data"])
    fit = getattr(cp, r["model"])(f"{r['y']} ~ .", data)
    assert_close(fit.predict(data.iloc[r["rows"]], type="link"), r["link"], rtol=1e-9)


@each("prcomp")
def test_prcomp(r):
    data = load_data(r["data"])
    pca = cp.prcomp(data.drop(columns=r["drop"]), r["center"], r["scale"], rank=r["rank"])
    assert_close(pca.sdev, r["sdev"], rtol=1e-10, atol=1e-13)
    assert_close(pca.x.iloc[r["rows"]], r["x"], rtol=1e-8)
    assert_close(pca.predict(data.iloc[r["rows"], ::-1]), r["x"], rtol=1e-8)
    assert str(pca.summary()).splitlines() == [line.rstrip() for line in r["summary"]]
    if r["printout"]:
        assert str(pca).splitlines() == [line.rstrip() for line in r["printout"]]


def test_the_lectures_principal_components(wines):
    table = cp.prcomp(wines.drop(columns="Class"), scale=True).summary()
    rows = {}
    for line in str(table).splitlines()[1:]:
        rows.setdefault(line[:8], []).extend(line[22:].split())
    assert " ".join(rows["Standard"]) == (
        "2.169 1.5802 1.2025 0.9587 0.92369 0.80103 0.74232 0.59039 0.53746 0.5008 0.47517 0.41079 "
        "0.32151"
    )
    assert " ".join(rows["Proporti"][:7]) == "0.362 0.1921 0.1112 0.0707 0.06563 0.04936 0.04239"
    assert " ".join(rows["Cumulati"][:7]) == "0.362 0.5541 0.6653 0.7360 0.80163 0.85098 0.89337"
