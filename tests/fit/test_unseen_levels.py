"""predict(unseen="missing"): a row with an unseen level is treated as one with a missing value."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import MODELS
from tests.support import assert_close


def with_groups(data):
    """Training rows, new rows of which the second has an unseen level, and those with a gap."""
    data = data.assign(g=np.resize(["p", "q", "r", "q", "p"], len(data)))
    return data, *(data[:4].assign(g=["p", second, "q", "r"]) for second in ("new", None))


def rows():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=60), "y": rng.integers(0, 2, 60)})


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_classifier(model):
    train, new, gap = with_groups(rows().assign(y=model.data()["y"].to_numpy()))
    fit = model("y ~ x + g", train)
    with pytest.raises(cp.ClassipyError, match=r"'new'.*unseen=\"missing\""):
        fit.predict(new)
    found, expected = fit.predict(new, unseen="missing"), fit.predict(gap)
    assert list(found.unscored) == [new.index[1]]
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


@pytest.mark.parametrize(
    ("fitter", "options"),
    [
        (cp.lda, {"type": "probs"}),
        (cp.glmnet, {"type": "link", "s": 0.01}),
        (cp.glm_binomial, {"se_fit": True}),
        (cp.lm, {}),
        (cp.lm, {"interval": "prediction"}),
        (lambda *given: cp.glm(*given, "poisson"), {"interval": "confidence"}),
    ],
)
def test_every_kind_of_result_in_memory_and_on_dask(fitter, options):
    train, new, gap = with_groups(rows())
    fit = fitter("y ~ x + g", train)
    expected = fit.predict(gap, **options)
    assert_close(fit.predict(new, unseen="missing", **options), expected)
    lazy = pytest.importorskip("dask.dataframe").from_pandas(new, npartitions=4)
    assert_close(fit.predict(lazy, unseen="missing", **options).compute(), expected)


def test_a_lazy_prediction_names_the_rows():
    train, new, _ = with_groups(rows())
    lazy = pytest.importorskip("dask.dataframe").from_pandas(new, npartitions=2)
    assert list(cp.lda("y ~ x + g", train).predict(lazy, unseen="missing").compute().unscored) == [
        1
    ]


@pytest.mark.parametrize(
    "term",
    [
        "x:g",
        "factor(g)",
        "C(g, contr.sum)",
        "relevel(g, 'q')",
        "interaction(g, x > 0)",
        "as.numeric(g)",
        "addNA(g)",
        "addNA(factor(g))",
        "ifelse(is.na(as.numeric(g)), 0, as.numeric(g))",
        "I(ordered(g) > 'p')",
        "I(o > 'p')",
        "factor(n)",
        "offset(as.numeric(g))",
    ],
)
def test_an_unseen_level_inside_a_call(term):
    train, new, _ = with_groups(rows())
    train.loc[10:14, "g"] = None
    train, new = (
        each.assign(o=pd.Categorical(each["g"], ordered=True), n=each["g"].map(ord, "ignore"))
        for each in (train, new.replace("new", "s"))
    )
    fit = cp.glm_binomial(f"y ~ x + {term}", train)
    with pytest.raises(cp.ClassipyError, match='unseen="missing"'):
        fit.predict(new)
    found = fit.predict(new, "response", unseen="missing")
    assert np.isnan(found[1])
    assert_close(found.drop(1), fit.predict(new.drop(1), "response"))


def test_other_faults_are_still_refused():
    train, new, _ = with_groups(rows())
    fit = cp.lda("y ~ x + g", train)
    assert len(fit.predict(new.assign(g="new"), unseen="missing").unscored) == 4
    with pytest.raises(cp.ClassipyError, match="now holds numbers"):
        fit.predict(new.assign(g=1), unseen="missing")
    with pytest.raises(cp.ClassipyError, match="unseen must be"):
        fit.predict(unseen="omit")
