"""Dask frames give the in-memory answers, and nothing gathers their rows."""

import itertools
import pickle
import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback

import classipy as cp
from tests.catalogue import made_up

STREAMING = ["lda", "qda", "dlda", "dqda", "naive_bayes", "glm_binomial", "multinom"]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def awkward(n_classes=2, n=600):
    """Rows sorted so that partitions lack classes and levels, with gaps and far-off values."""
    data = made_up(3, 2 * n, n_classes).iloc[:n].sort_values(["g", "y"])
    rng = np.random.default_rng(0)
    data = data.assign(
        x=data["x"] + 1e6, k=rng.integers(1, 4, n), w=rng.integers(0, 4, n), on=rng.random(n) < 0.4
    )
    data.loc[data.index[::37], "z"] = np.nan
    data.loc[data.index[5::91], "g"] = None
    return data


def cut_up(data):
    """Uneven partitions, of which the first and one more are empty."""
    ends = [0, 0, 7, 90, 90, 260, 420, len(data)]
    parts = [data.iloc[a:b] for a, b in zip(ends, ends[1:], strict=False)]  # noqa: RUF007
    return dd.from_map(lambda part: part, parts, meta=data.iloc[:0], enforce_metadata=False)


def assert_same_fit(lazy, eager, data):
    assert (lazy.levels, lazy.nobs, lazy.formula) == (eager.levels, eager.nobs, eager.formula)
    pd.testing.assert_frame_equal(lazy.tidy(), eager.tidy(), rtol=1e-9, atol=0)
    pd.testing.assert_frame_equal(lazy.glance(), eager.glance(), rtol=1e-9)
    rows = data.loc[eager.fitted.index]
    np.testing.assert_allclose(
        lazy.predict(rows, type="probs"), eager.predict(rows, type="probs"), rtol=0, atol=1e-9
    )
    assert str(lazy) == str(eager)


@pytest.mark.parametrize("name", STREAMING)
def test_each_model_equals_its_fit_in_memory(name):
    data = awkward(2 if name == "glm_binomial" else 3)
    lazy, eager = (getattr(cp, name)("y ~ x + z + g", d) for d in (cut_up(data), data))
    assert_same_fit(lazy, eager, data)
    if name != "glm_binomial":
        assert str(lazy.summary()) == str(eager.summary())
    if name != "naive_bayes":
        np.testing.assert_allclose(lazy.confint(), eager.confint(), rtol=1e-9)
    fitted = lazy.fitted.compute()
    assert fitted.index.equals(eager.fitted.index)
    np.testing.assert_allclose(fitted, eager.fitted, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ .", {}),
        ("y ~ . - k - g", {"ref": "b"}),
        ("y ~ z * g + factor(k) + on", {"link": "probit"}),
        ("y ~ relevel(g, 'r') + factor(k, labels = c('a', 'b', 'c'))", {}),
        ("y ~ interaction(g, on) + cut(z, c(-9, 0, 1, 9))", {}),
        ("I(y == 'a') ~ poly(z, 2, raw = TRUE) + offset(k / 10) + I(g == 'q')", {}),
        ("y ~ z + g", {"weights": "w", "subset": "g != 'p' & k < 3"}),
        ("cbind(k, w) ~ z + g", {}),
        ("I((k - 1) / 2) ~ z + g", {"weights": "two"}),
        ("y ~ z + I(2 * z) + ordered(k) - 1", {}),
        ("I(k > 1) ~ scale(z, 1, 2) + ns(w, knots = 1, Boundary.knots = c(0, 3))", {}),
        ("y ~ relevel(as.character(k), '3') + factor(on, labels = c(T, F))", {}),
        ("y ~ factor(interaction(k, on), labels = 'L')", {}),
    ],
)
def test_formulas_and_options(formula, options):
    data = awkward().assign(**({"two": 2} if options.get("weights") == "two" else {}))
    lazy, eager = (cp.glm_binomial(formula, d, **options) for d in (cut_up(data), data))
    assert_same_fit(lazy, eager, data)
    assert lazy.fitted.compute().index.equals(eager.fitted.index)


def test_categories_keep_their_order_and_need_not_be_known(tmp_path):
    data = awkward()
    data["g"] = pd.Categorical(data["g"], ["unused", "r", "p", "q"], ordered=True)
    data["y"] = pd.Categorical(data["y"], ["b", "a"])
    cut_up(data).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    assert not stored["g"].cat.known
    assert_same_fit(cp.glm_binomial("y ~ z + g", stored), cp.glm_binomial("y ~ z + g", data), data)


def read_apart(data, read, ends=(0, 1, 60, 300, 600)):
    """Partitions that each settle their own dtypes, as separate files do."""
    parts = [read(data.iloc[a:b]) for a, b in itertools.pairwise(ends)]
    return dd.from_map(lambda part: part, parts, meta=parts[-1].iloc[:0], enforce_metadata=False)


def test_the_order_of_partitions_does_not_choose_the_event_or_a_baseline():
    data = awkward().iloc[::-1]

    def coded(part):
        return part.astype({"g": "category", "y": "category"})

    lazy, eager = (cp.lda("y ~ z + g", d) for d in (read_apart(data, coded), coded(data)))
    assert_same_fit(lazy, eager, data)
    ordered = read_apart(data, lambda part: part.assign(g=pd.Categorical(part["g"], ordered=True)))
    with pytest.raises(cp.ClassipyError, match="ordered column 'g' different categories"):
        cp.lda("y ~ g", ordered)


def test_a_partition_with_only_gaps_has_no_say_in_a_type():
    data = awkward()
    data = data.assign(on=data["on"].astype(object).mask(np.arange(600) < 60))
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = cp.lda("y ~ z + on", read_apart(data, pd.DataFrame.infer_objects))
        assert_same_fit(lazy, cp.lda("y ~ z + on", data), data)


def test_the_dot_looks_at_every_partition():
    data = awkward()[["y", "z"]]
    late = np.where(np.arange(600) < 200, np.nan, np.sin(np.arange(600)))
    for extra in ({"Unnamed: 2": late}, {"Unnamed: 2": np.nan}, {"id": np.arange(600) % 150}):
        wider = data.assign(**extra)
        assert_same_fit(cp.lda("y ~ .", cut_up(wider)), cp.lda("y ~ .", wider), wider)
    with pytest.raises(cp.ClassipyError, match="'id', which looks like row numbers"):
        cp.lda("y ~ .", cut_up(data.assign(id=np.arange(600))))


@pytest.mark.parametrize(
    ("formula", "subset"),
    [("y ~ sqrt(z)", "k > 1"), ("y ~ k", "log(z) > -1"), ("cbind(half, 2 - half) ~ z", None)],
)
def test_warnings_come_once_and_count_all_the_rows(formula, subset):
    data = awkward().assign(half=np.where(np.arange(600) == 500, 0.5, 1))
    messages = []
    for frame in (cut_up(data), data):
        with pytest.warns(cp.ClassipyWarning) as caught:
            cp.glm_binomial(formula, frame, subset=subset)
        messages.append([str(warning.message) for warning in caught])
    assert messages[0] == messages[1]


def test_scores_and_unscored_rows_are_lazy():
    data = awkward()
    pca = cp.prcomp(data[["x", "z"]].dropna())
    pd.testing.assert_frame_equal(pca.predict(cut_up(data)).compute(), pca.predict(data))
    fit = cp.lda("y ~ z", data)
    assert fit.predict(cut_up(data)).unscored.compute().equals(fit.predict(data).unscored)


def test_the_summary_says_what_it_leaves_out():
    data = awkward()
    lazy, eager = (str(cp.glm_binomial("y ~ z + g", d).summary()) for d in (cut_up(data), data))
    assert "Deviance Residuals: left out" in lazy
    assert lazy.partition("Coefficients:")[2] == eager.partition("Coefficients:")[2]


@pytest.mark.parametrize("name", ["glm_binomial", "multinom"])
def test_separation_is_reported(name):
    data = awkward().assign(y=lambda d: d["z"] > 0).dropna()
    with pytest.warns(cp.SeparationWarning, match="z"):
        fit = getattr(cp, name)("y ~ z + k", cut_up(data))
    assert "separat" in str(fit.summary())


@pytest.mark.parametrize("name", ["lda", "knn", "glm_binomial"])
def test_prediction_is_lazy(name):
    data = awkward()
    fit = getattr(cp, name)("y ~ z + g", data)
    ran = []
    with Callback(start=ran.append):
        prediction = fit.predict(cut_up(data))
        class_, posterior = prediction.class_, prediction.posterior
        event = fit.predict(cut_up(data), type="response")
        assert "lazy" in str(prediction)
    assert not ran
    expected = fit.predict(data)
    assert class_.compute().fillna("").tolist() == expected.class_.fillna("").tolist()
    pd.testing.assert_frame_equal(posterior.compute(), expected.posterior)
    np.testing.assert_allclose(event.compute(), expected.posterior["b"])
    assert prediction.error_rate == expected.error_rate
    assert str(prediction.confusion()) == str(expected.confusion())
    with pytest.raises(cp.ClassipyError, match="no column 'z'"):
        fit.predict(cut_up(data.drop(columns="z")))


def test_only_a_few_rows_reach_the_client(monkeypatch):
    sizes = []
    compute = dask.base.DaskMethodsMixin.compute

    def measured(self, **options):
        result = compute(self, **options)
        sizes.append(len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(dask.base.DaskMethodsMixin, "compute", measured)
    data = dd.from_pandas(made_up(0, 60_000, 2), 3)
    for name in STREAMING:
        str(getattr(cp, name)("y ~ x + log(z^2) + g", data).summary())
    assert 0 < max(sizes) < 20_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cp.knn("y ~ z", d), "knn.* needs all the rows"),
        (lambda d: cp.naive_bayes("y ~ z", d, usekernel=True), "usekernel = True.* needs all"),
        (lambda d: cp.glmnet("y ~ z + x", d), "glmnet.* needs all the rows"),
        (lambda d: cp.lda("y ~ z", d).loocv(), "loocv needs all the rows"),
        (lambda d: cp.lda("y ~ z", d).cv(), "cv needs all the rows"),
        (lambda d: cp.glm_binomial("y ~ z", d).residuals(), "residuals needs all the rows"),
        (lambda d: cp.lda("y ~ ns(z, 3)", d), r"ns\(z, 3\) learns from all the rows"),
        (lambda d: cp.lda("y ~ z", d, subset="z > mean(z)"), r"mean\(z\) learns"),
        (lambda d: cp.lda("y ~ z", d, subset=[1, 2]), "subset must be a condition"),
        (lambda d: cp.lda("y ~ z", d, subset="k > 9"), "No rows are left"),
        (lambda d: cp.lda("y ~ z", d, na_action="fail"), r"missing in z \(17\)"),
        (lambda d: cp.lda("y ~ zz", d), "Did you mean 'z'"),
        (lambda d: cp.lda("~ z", d), "needs a response"),
        (lambda d: cp.lda("y ~ log(w)", d), "infinite"),
        (lambda d: cp.lda("x ~ z", d), "583 different values in 583 rows"),
        (lambda d: cp.lda("y ~ z", d, CV=True), "loocv needs all the rows"),
        (lambda d: cp.lda("y ~ z", d, subset="kk > 1"), "Did you mean 'k'"),
        (lambda d: cp.lda("y ~ z", d.assign(z=np.nan)), r"each of the 600 lacks .* z \(600\)"),
        (lambda d: cp.lda("y ~ I(z * 1e160)", d), "limit is 1e.150"),
        (lambda d: cp.model_matrix("~ z", d), "Dask DataFrame, but model_matrix needs"),
        (lambda d: cp.confusion_matrix(d["y"], d["y"]), "predicted is a Dask Series"),
        (lambda d: cp.roc(cp.lda("y ~ z", d).predict(), d["y"]), "Dask .* but roc needs"),
        (lambda d: cp.lda("y ~ z", awkward()).cv(d["k"]), "folds is a Dask Series"),
        (lambda d: cp.prcomp(d[["x"]]), "Dask DataFrame, but prcomp needs"),
        (lambda d: cp.lda("y ~ z", d).explain(d), "Dask DataFrame, but explain needs"),
        (lambda d: cp.lda("y ~ z", {"y": d["y"], "z": d["z"]}), "'y' is a Dask Series"),
        (lambda d: cp.lda("y ~ z", awkward(), subset=d["k"] > 1), "subset is a Dask Series"),
        (lambda d: cp.multinom("y ~ z", awkward(), weights=d["k"]), "weights is a Dask Series"),
        (lambda d: cp.lda("y ~ id", d.assign(id="n" + d["x"].astype(str))), "identifier"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call(cut_up(awkward()))


def test_an_identifier_is_refused_before_it_is_gathered():
    data = made_up(0, 30_000, 2).assign(id=lambda d: "n" + d["x"].astype(str))
    for npartitions in (1, 9):
        with pytest.raises(cp.ClassipyError, match="id has more than 10,000"):
            cp.lda("y ~ .", dd.from_pandas(data, npartitions))


def test_update_and_pickle():
    data = awkward()
    frame = dd.from_pandas(data, 3, sort=False)
    fit = cp.lda("y ~ z", frame)
    frame["k"] = 0
    assert_same_fit(fit.update(". ~ . + k"), cp.lda("y ~ z + k", data), data)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)


def test_nothing_else_needs_dask():
    code = (
        "import sys; sys.modules['dask'] = None; import classipy as cp;"
        "print(cp.lda('Species ~ .', cp.load_dataset('iris')).loocv().error_rate)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "0.02\n"


@pytest.mark.parametrize("column", ["w", "k"])
def test_an_invalid_count_in_one_partition_is_refused_as_in_memory(column):
    data = awkward()
    fit = cp.glm_binomial("cbind(k, 4 - k) ~ z", data, weights="w")
    data.loc[data.index[300], column] = -1
    lazy = fit.predict(cut_up(data))
    for judge in (fit.predict(data).confusion, lazy.confusion, lazy.compute().confusion):
        with pytest.raises(cp.ClassipyError, match="valid weights"):
            judge()


@pytest.mark.parametrize("column", ["w", "y"])
def test_a_partition_of_missing_outcomes_is_left_out_as_in_memory(column):
    data = awkward()
    fit = cp.glm_binomial("y ~ z", data, weights="w")
    data[column] = data[column].where(np.arange(len(data)) >= 7)
    lazy = fit.predict(cut_up(data))
    assert str(lazy.confusion()) == str(fit.predict(data).confusion())
    assert str(lazy.compute().confusion()) == str(lazy.confusion())


@pytest.mark.parametrize("name", ["calibration", "precision_recall", "decision_curve", "plot"])
def test_a_lazy_prediction_says_what_needs_computing(name):
    lazy = cp.lda("y ~ z", awkward()).predict(cut_up(awkward()))
    with pytest.raises(cp.ClassipyError, match=rf"compute\(\)\.{name}"):
        getattr(lazy, name)()
    assert not hasattr(lazy, "coef")
