"""A far value must not pass for convergence, in a fit or in any refit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import classipy as cp
from tests.support import assert_close

FORMULA = "inlf ~ educ + age"
MODELS = [
    (cp.glm_binomial, {"link": "logit"}),
    (cp.glm_binomial, {"link": "probit"}),
    (cp.glm_binomial, {"link": "cloglog"}),
    (cp.multinom, {}),
]


@pytest.fixture(scope="module")
def clean():
    return cp.load_dataset("mroz")[["inlf", "educ", "age"]].astype({"educ": float, "age": float})


def miscoded(data, rows, columns, value):
    data = data.copy()
    data.loc[rows, columns] = value
    return data


def test_one_miscoded_value(clean):
    fit = cp.glm_binomial(FORMULA, miscoded(clean, [0], "educ", 99999999))
    assert fit.converged
    assert (round(fit.coef["educ"], 5), round(fit.deviance, 3)) == (0.16834, 999.020)


@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("value", [1e3, 1e8, -1e12, 1e15, 9.97e36])
@pytest.mark.parametrize("count", [1, 5])
def test_far_rows_on_their_own_side_add_nothing(clean, model, options, value, count):
    rows = clean.index[clean["inlf"] == int(value > 0)][:count]
    fit = model(FORMULA, miscoded(clean, rows, "educ", value), **options)
    without = model(FORMULA, clean.drop(rows), **options)
    assert fit.converged
    assert_close(fit.deviance, without.deviance)
    # R's stopping rule leaves the fit without them this far from its optimum.
    assert_close(fit.coef, without.coef.to_numpy(), 1e-3)
    assert_close(fit.std_errors, without.std_errors.to_numpy(), 1e-3)


@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("value", [1e8, 1e13])
def test_a_row_that_is_far_in_two_columns_aliases_neither(clean, model, options, value):
    fit = model(FORMULA, miscoded(clean, [0], ["educ", "age"], value), **options)
    assert_close(fit.deviance, model(FORMULA, clean[1:], **options).deviance)


@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("value", [-1e12, -1e15])
def test_a_far_row_on_the_wrong_side_holds_its_slope_at_zero(clean, model, options, value):
    fit = model(FORMULA, miscoded(clean, [0], "educ", value), **options)
    assert_close(fit.deviance, model("inlf ~ age", clean[1:], **options).deviance)


@pytest.mark.parametrize(("model", "options"), MODELS)
def test_a_far_code_in_most_rows(clean, model, options):
    coded = pd.concat([clean, clean]).assign(inlf=1, educ=1e12)
    fit = model(FORMULA, pd.concat([clean, coded], ignore_index=True), **options)
    assert_close(fit.deviance, model(FORMULA, clean, **options).deviance)


@pytest.mark.parametrize(("model", "options"), MODELS)
def test_a_far_row_ends_a_profile_at_zero(clean, model, options):
    far, without = (
        model(FORMULA, data, **options).confint(method="profile").to_numpy()
        for data in (miscoded(clean, [0], "age", -1e10), clean[1:])
    )
    assert without[2, 1] > 0
    assert_close(far[2], [without[2, 0], 0], 1e-5, 1e-8)


def test_far_rows_of_both_classes_tie_two_slopes(clean):
    data = miscoded(miscoded(clean, [0, 752], ["educ", "age"], 1e11), [1], "educ", 1e11)
    tied = cp.glm_binomial("inlf ~ I(educ - age)", clean.drop([0, 1, 752]))
    assert_close(cp.glm_binomial(FORMULA, data).deviance, tied.deviance + 4 * np.log(2))


@pytest.mark.parametrize("value", [1e10, 1e15])
def test_far_rows_tie_two_classes_that_are_not_the_reference(value):
    random = np.random.default_rng(0)
    x = random.normal(size=90)
    y = (np.outer(x, [0, 1, 2]) + random.gumbel(size=(90, 3))).argmax(axis=1)

    def tied(b):
        scores = np.c_[0 * x, b[0] + b[2] * x, b[1] + b[2] * x]
        return -2 * special.log_softmax(scores, axis=1)[np.arange(90), y].sum()

    best = optimize.minimize(tied, np.zeros(3))
    fit = cp.multinom("y ~ x", {"x": np.r_[x, value, value], "y": np.r_[y, 1, 2]})
    assert_close(fit.deviance, best.fun + 4 * np.log(2))
    assert_close(fit.coef["x"], [best.x[2]] * 2, 1e-4)
    assert_close(fit.std_errors["x"], [fit.std_errors["x"].iloc[0]] * 2)


@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("value", [99999999, 1e14])
def test_tables_and_profiles(clean, model, options, value):
    fit = model(FORMULA, miscoded(clean, [0], "educ", value), **options)
    without = model(FORMULA, clean[1:], **options)
    assert_close(fit.drop1().loc["age", "LRT"], without.drop1().loc["age", "LRT"], 1e-5)
    assert_close(fit.anova().loc["age", "Deviance"], without.drop1().loc["age", "LRT"], 1e-5)
    assert fit.step().formula == FORMULA
    assert_close(fit.confint(method="profile"), without.confint(method="profile").to_numpy(), 1e-5)


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
def test_folds_that_train_on_the_far_row(clean, model):
    folds = np.arange(len(clean)) % 4
    far = model(FORMULA, miscoded(clean, [0], "educ", 1e13)).cv(folds).prediction.posterior
    without = model(FORMULA, clean[1:]).cv(folds[1:]).prediction.posterior
    assert_close(far[1:], without.to_numpy(), 1e-6)


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
@pytest.mark.parametrize("method", ["ml", "firth"])
def test_partitions_agree_with_memory(clean, model, method):
    dd = pytest.importorskip("dask.dataframe")
    data = miscoded(clean[::6], [0], "educ", 1e12)
    fit = model(FORMULA, dd.from_pandas(data, npartitions=2), method=method)
    assert_close(fit.coef, model(FORMULA, data, method=method).coef.to_numpy(), 1e-5)


def test_a_row_does_not_see_its_own_class_through_a_column_of_its_own(clean):
    data = clean.assign(rare=(clean.index == 7) * 1.0)
    with pytest.warns(cp.SeparationWarning):
        left_out = cp.glm_binomial(FORMULA + " + rare", data).loocv()
    assert round(left_out.posterior.iloc[7, 1], 4) == 0.5138


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
@pytest.mark.parametrize(
    ("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 2), (cp.multinom, 3), (cp.lpm, 2)]
)
@pytest.mark.parametrize("kind", ["one row", "two rows", "hidden", "nearly", "far"])
def test_leave_one_out_equals_refits(model, n_classes, kind):
    random, rows = np.random.default_rng(1), np.arange(24)
    x, noise = random.normal(size=(2, 24))
    lone = (rows == 7) * 1.0
    z = {
        "one row": lone,
        "two rows": (rows < 2) * 1.0,
        "hidden": x + lone,
        "nearly": lone + 1e-2 * noise,
        "far": noise + 1e9 * lone,
    }[kind]
    data = pd.DataFrame({"x": x, "z": z, "y": rows % n_classes})
    refits = [model("y ~ .", data.drop(i)).predict(data.loc[[i]]).posterior for i in rows]
    assert_close(model("y ~ .", data).loocv().posterior, np.vstack(refits), 0, 1e-6)


def curved(seed, far):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=100)
    y = rng.logistic(size=100) < x + 0.3 * x**2
    x[0], y[0] = far, seed % 2
    return {"x": x, "y": y}


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
@pytest.mark.parametrize(("degree", "far"), [(2, 1e5), (3, 300), (3, 3000), (5, 30), (5, 100)])
def test_orthogonal_polynomials_reach_the_optimum_of_raw_ones(model, degree, far):
    for data in (curved(seed, far) for seed in range(8)):
        raw = model(f"y ~ poly(x, {degree}, raw = TRUE)", data, maxit=200)
        assert_close(model(f"y ~ poly(x, {degree})", data, maxit=200).deviance, raw.deviance, 1e-7)


@pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
def test_a_polynomial_that_rounds_the_curve_away_is_refused(model):
    with pytest.raises(cp.ClassipyError, match=r"poly\(x, 2\) has a value so far.*raw = TRUE"):
        model("y ~ poly(x, 2)", curved(1, 99999999))
    assert model("y ~ poly(x, 2, raw = TRUE)", curved(1, 99999999)).converged


@pytest.mark.parametrize("model", [cp.lm, cp.glm_binomial])
@pytest.mark.parametrize("far", [1e6, 1e8, 1e10])
@pytest.mark.parametrize("n_far", [1, 200], ids=["one value", "an offset"])
def test_a_small_part_of_a_large_total_is_aliased(model, far, n_far):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((200, 4)), columns=["a", "b", "c", "other"])
    data.loc[: n_far - 1, "a"] += far
    data = data.assign(total=data["a"] + data["b"] + data["c"], y=rng.integers(2, size=200))
    fit = model("y ~ total + a + b + c", data)
    assert fit.coef.index[fit.coef.isna()].tolist() == ["c"]
    assert_close(fit.deviance, model("y ~ a + b + c", data).deviance, 1e-6)
    assert model("y ~ I(total + other / 10) + a + b + c", data).coef.notna().all()


def test_an_estimate_holds_no_rows():
    data = curved(0, 0) | {"o": np.arange(100) / 7}
    saved = pickle.dumps(cp.glm_binomial("y ~ x + offset(o)", data)._rule.estimate)
    # The median stays, as the centre.
    assert sum(value.tobytes() in saved for value in np.r_[data["x"][1:], data["o"][1::7]]) == 1
