"""multinom on a column of counts for each class: against nnet, and against the expanded rows."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.support import assert_close, load_reference

LEFT = "cbind(c, a, b)"


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=16), "g": list("uv") * 8, "w": [1, 2, 0, 3] * 4})
    frame[["a", "b", "c"]] = rng.poisson(np.exp(0.8 + np.outer(frame["x"], [0, 0.6, -0.5])))
    frame.loc[3, ["a", "b", "c"]] = 0
    return frame


def expanded(table, weights=1):
    """A row for each case, in the order of the rows and then of the columns."""
    counts = table[["c", "a", "b"]].mul(weights, axis=0).dropna().stack().astype(int)
    cases = counts.index.repeat(counts)
    rows = table.loc[cases.get_level_values(0), ["x", "g"]].reset_index(drop=True)
    return rows.assign(y=pd.Categorical(cases.get_level_values(1), ["c", "a", "b"]))


def both(table, right="x + g", **options):
    rows = expanded(table)
    return cp.multinom(f"{LEFT} ~ {right}", table, **options), cp.multinom(
        f"y ~ {right}", rows, **options
    )


def assert_same_fit(fit, other):
    assert list(fit.levels) == list(other.levels)
    for name in ("coef", "std_errors", "deviance", "null_deviance", "aic", "bic"):
        assert_close(getattr(fit, name), getattr(other, name), 1e-7, 1e-9)


@pytest.mark.parametrize("case", load_reference("class_counts"), ids=lambda case: case["data"])
def test_against_nnet(case):
    fit = cp.multinom(case["formula"], pd.DataFrame(case["frame"]))
    for name in ("coef", "std_errors", "deviance", "aic", "bic", "df_residual"):
        assert_close(getattr(fit, name), case[name], 1e-7)
    assert_close(fit.residuals("response"), case["residuals"], 1e-7, 1e-10)
    assert_close((fit.residuals() ** 2).sum(), fit.deviance, 1e-10)
    assert "\n".join(case["summary"][3:]) in str(fit.summary())


@pytest.mark.parametrize("options", [{}, {"ref": "b"}, {"method": "firth"}, {"subset": "x > -1"}])
def test_inference_is_that_of_the_expanded_rows(table, options):
    fit, rows = both(table, **options)
    assert_same_fit(fit, rows)
    for ask in (
        lambda f: f.drop1()["LRT"][1:],
        lambda f: f.confint(method="profile"),
        lambda f: f.marginal_effects(),
    ):
        assert_close(ask(fit), ask(rows), 1e-6, 1e-8)


@pytest.mark.parametrize("ref", [None, "a"])
@pytest.mark.parametrize(
    "judge",
    [
        lambda fit: fit.predict().metrics,
        lambda fit: fit.predict().confusion().table,
        lambda fit: fit.loocv().metrics,
        lambda fit: fit.cv(5, seed=1).resamples,
        lambda fit: fit.holdout(seed=1).metrics,
        lambda fit: fit.bootstrap(5, seed=1).t,
        lambda fit: fit.validate(5, seed=1).to_frame(),
        lambda fit: cp.compare([fit, fit.update(". ~ x", ref="b")], seed=1).errors,
        lambda fit: fit.step(trace=False).cv(3, seed=1).metrics,
    ],
)
def test_rates_and_resampling_are_those_of_the_expanded_rows(table, judge, ref):
    ours, theirs = (
        pd.DataFrame(judge(fit)).select_dtypes("number") for fit in both(table, ref=ref)
    )
    assert ours.size
    assert_close(ours, theirs, 1e-6, 1e-9)


def test_weights_gaps_and_new_rows(table):
    table = table.astype({"a": float})
    table.loc[5, "a"] = np.nan
    fit, rows = cp.multinom(f"{LEFT} ~ x", table, weights="w"), expanded(table, table["w"])
    other = cp.multinom("y ~ x", rows)
    assert_same_fit(fit, other)
    assert_close(fit.predict(table).metrics, other.predict(rows).metrics, 1e-7)
    assert_same_fit(pickle.loads(pickle.dumps(fit)).update(), other)


def test_a_column_of_zeros_is_no_class(table):
    fit = cp.multinom("cbind(c, none = 0 * a, a, b) ~ x + g", table)
    assert_same_fit(fit, both(table)[1])


def test_two_columns_model_the_second(table):
    fit, logit = (
        cp.multinom("cbind(a, b + c) ~ x", table),
        cp.glm_binomial("cbind(b + c, a) ~ x", table),
    )
    assert list(fit.levels) == ["a", "b + c"]
    assert_close(fit.coef.iloc[0], logit.coef, 1e-7)
    assert_close(fit.loocv().metrics, logit.loocv().metrics, 1e-7)


def test_fractional_counts_are_left_out_a_row_at_a_time(table):
    table = table.drop(index=3)
    fit = cp.multinom("cbind(a / 4, b / 4, c / 4) ~ x", table)
    assert_close(fit.coef, cp.multinom("cbind(a, b, c) ~ x", table).coef, 1e-7)
    refits = [fit.update(data=table.drop(index=i)).predict(table.loc[[i]]) for i in table.index]
    assert_close(fit.loocv().posterior, pd.concat(each.posterior for each in refits), 1e-7)


def test_separation_looks_past_the_commonest_class():
    table = pd.DataFrame({"x": [1, 2, 3], "a": [9, 1, 1], "b": [1, 9, 1], "c": [1, 1, 9]})
    assert cp.multinom("cbind(a, b, c) ~ x", table).separation is None
    with pytest.warns(cp.SeparationWarning, match="'x'"):
        cp.multinom("cbind(a, b, c) ~ x", table.assign(c=[0, 0, 1]))


def test_a_far_value(table):
    table.loc[0, "x"] = 1e8
    assert_same_fit(*both(table))


def test_dask(table):
    table["b"] *= table.index > 11
    parts = dd.from_pandas(table, npartitions=4)
    fit, other = (cp.multinom(f"{LEFT} ~ x + g", data, weights="w") for data in (parts, table))
    assert_same_fit(fit, other)
    assert_close(fit.predict(parts).confusion().table, other.predict().confusion().table, 0)


def test_the_fitted_figure_has_each_share_of_each_row(table):
    fit = both(table)[0]
    points = np.vstack([each.get_offsets() for each in fit.plot("fitted").collections])
    counts = table[["c", "a", "b"]].drop(index=3)
    assert_close(points[:, 0], fit.predict().posterior.to_numpy().T.ravel(), 1e-12)
    assert_close(points[:, 1], counts.div(counts.sum(axis=1), axis=0).to_numpy().T.ravel(), 1e-12)


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("cbind(a, b, -c)", "none negative"),
        ("cbind(a, b, a)", "same name"),
        ("cbind(a, 0 * b)", "only one class"),
    ],
)
def test_refusals(table, left, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.multinom(f"{left} ~ x", table)


def test_other_counts_are_another_response(table):
    fit = cp.multinom("cbind(a, b, c) ~ x", table)
    moved = table.assign(a=table["a"] * 1.0, b=table["b"] * 1.0)
    moved.loc[0, ["a", "b"]] += [-0.25, 0.25]
    with pytest.raises(cp.ClassipyError, match="different responses"):
        cp.anova(fit, fit.update(". ~ . + g", data=moved))
