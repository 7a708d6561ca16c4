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
