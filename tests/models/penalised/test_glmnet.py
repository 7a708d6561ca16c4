"""The elastic net by its definition: optimality conditions, refits and refusals."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import classipy as cp
from tests.support import assert_close, load_data


def framed(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def drawn(seed, n, p, n_classes, signal=1.0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    x = rng.normal(size=(n, p))
    x[:, :3] += signal * rng.normal(size=(n_classes, min(p, 3)))[y]
    return x, y


def worst_violation(fit, x, y, weights=None, penalty_factor=None, standardize=True):
    """How far any solution is from stationary, in gradients by standardised coefficients."""
    n, p = x.shape
    w = np.ones(n) / n if weights is None else weights / weights.sum()
    factors = np.ones(p) if penalty_factor is None else penalty_factor / penalty_factor.mean()
    varies = np.ptp(x, axis=0) > 0
    centred = x - w @ x
    sd = np.where(varies, np.sqrt(w @ centred**2), 1.0)
    unit = sd if standardize else 1.0
    path, worst = fit.coef_path.to_numpy(), 0.0
    for lambda_, column in zip(fit.lambda_, path.T, strict=True):
        coef = column.reshape(-1, p + 1)
        slopes = coef[:, 1:]
        assert not slopes[:, ~varies].any()
        eta = coef[:, :1] + slopes @ x.T
        if len(coef) == 1:
            residuals = w * (expit(eta) - y)
        else:
            residuals = w * (softmax(eta, axis=0) - (y == np.arange(len(coef))[:, None]))
        gradient = residuals @ centred + lambda_ * (1 - fit.alpha) * factors * unit**2 * slopes
        bound = lambda_ * fit.alpha * factors * unit
        excess = np.where(
            slopes == 0, np.abs(gradient) - bound, np.abs(gradient + bound * np.sign(slopes))
        )
        worst = max(
            worst, (excess / sd)[:, varies].max(initial=0), np.abs(residuals.sum(axis=1)).max()
        )
    return worst


def spoiled(kind, x, y):
    if kind == "duplicated":
        x = np.hstack([x, x[:, :2], -3 * x[:, :1]])
    elif kind == "constant":
        x = np.hstack([np.full((len(x), 1), 0.1), x, np.zeros((len(x), 1))])
    elif kind == "separable":
        x[:, 0] += 20 * y
    elif kind == "correlated":
        x = x + 30 * x[:, -1:]
    elif kind == "badly scaled":
        x = (x + 50) * np.logspace(-3, 3, x.shape[1])
    elif kind == "binary":
        x = 1.0 * (x > 0)
    elif kind == "heavy tails":
        x = x**5
    return x


KINDS = [
    "plain", "duplicated", "constant", "separable", "correlated", "badly scaled", "binary",
    "heavy tails",
]  # fmt: skip


@settings(max_examples=50)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(40, 1), (12, 4), (80, 6), (30, 30), (20, 150)]),
    n_classes=st.integers(2, 5),
    kind=st.sampled_from(KINDS),
    alpha=st.sampled_from([1, 0.5, 0.01, 0]),
    standardize=st.booleans(),
    weighted=st.booleans(),
    factored=st.booleans(),
)
def test_every_solution_is_optimal(
    seed, shape, n_classes, kind, alpha, standardize, weighted, factored
):
    x, y = drawn(seed, *shape, n_classes)
    x, rng = spoiled(kind, x, y), np.random.default_rng(seed)
    options = {
        "standardize": standardize,
        "weights": rng.uniform(0.1, 3, len(x)) if weighted else None,
        "penalty_factor": rng.uniform(0.1, 3, x.shape[1]) if factored else None,
    }
    fit = cp.glmnet("y ~ .", framed(x, y), alpha=alpha, nlambda=12, **options)
    assert worst_violation(fit, x, y, **options) < 1e-6


@pytest.mark.parametrize(
    ("n", "p", "n_classes", "alpha", "kind"),
    [
        (30, 3000, 2, 0, "plain"),
        (30, 3000, 3, 0, "duplicated"),
        (40, 2000, 2, 0.02, "plain"),
        (40, 2000, 3, 0.02, "plain"),
        (3000, 25, 2, 0, "constant"),
        (500, 200, 2, 1, "duplicated"),
        (500, 200, 2, 1, "correlated"),
        (400, 60, 4, 1, "plain"),
        (600, 12, 20, 0.5, "plain"),
        (20_000, 30, 2, 1, "badly scaled"),
    ],
)
def test_larger_problems_are_optimal(n, p, n_classes, alpha, kind):
    x, y = drawn(1, n, p, n_classes)
    x = spoiled(kind, x, y)
    fit = cp.glmnet("y ~ .", framed(x, y), alpha=alpha, nlambda=25)
    assert worst_violation(fit, x, y) < 1e-6


@pytest.mark.parametrize(("n_classes", "nlambda"), [(2, 20), (5, 20), (4, 3)])
def test_the_elastic_net_on_spectra_is_optimal(n_classes, nlambda):
    heights, y = drawn(1, 50, 8, n_classes)
    peaks = np.exp(-30 * (np.linspace(0, 1, 400) - np.linspace(0, 1, 8)[:, None]) ** 2)
    x = heights @ peaks + 1e-3 * np.random.default_rng(1).normal(size=(50, 400))
    fit = cp.glmnet("y ~ .", framed(x, y), alpha=0.3, nlambda=nlambda)
    assert worst_violation(fit, x, y) < 1e-6


def test_the_end_of_the_wines_path_where_r_cannot_converge(wines):
    x, y = wines.drop(columns="Class").to_numpy(float), wines["Class"].to_numpy() - 1
    assert worst_violation(cp.glmnet("Class ~ .", wines), x, y) < 1e-8


def test_one_predictor_which_r_refuses(mroz):
    fit = cp.glmnet("inlf ~ educ", mroz)
    assert worst_violation(fit, mroz[["educ"]].to_numpy(float), mroz["inlf"].to_numpy()) < 1e-6
    assert_close(fit.coef_at(0), cp.glm_binomial("inlf ~ educ", mroz).coef)


def test_the_first_ridge_solution_is_solved_where_r_gives_zeros(mroz):
    fit = cp.glmnet("inlf ~ educ + age", mroz, alpha=0)
    assert (fit.coef_path.to_numpy()[:, 0] != 0).all()
    x = mroz[["educ", "age"]].to_numpy(float)
    assert worst_violation(fit, x, mroz["inlf"].to_numpy()) < 1e-6


def test_coefficients_off_the_path_are_solved_not_interpolated(wines):
    coarse = cp.glmnet("Class ~ .", wines, nlambda=4)
    alone = cp.glmnet("Class ~ .", wines, lambda_=0.037)
    assert_close(coarse.coef_at(0.037), alone.coef, 1e-7)
    assert_close(coarse.predict(wines, "probs", s=0.037), alone.fitted, 1e-7)


def test_no_penalty_is_multinom(wines):
    formula = "Class ~ Alcohol + Proline"
    assert_close(
        cp.glmnet(formula, wines, lambda_=0).coef.T, cp.multinom(formula, wines).softmax_coef, 1e-6
    )


def test_no_penalty_under_separation_warns(iris):
    with pytest.warns(cp.SeparationWarning, match="positive lambda"):
        cp.glmnet("Species ~ .", iris, lambda_=0)


def test_penalty_factors_by_name(mroz):
    fit = cp.glmnet("inlf ~ educ + age + kids", mroz, penalty_factor={"kids": 0, "age": np.inf})
    assert (fit.coef_path.loc["kids"] != 0).all()
    assert (fit.coef_path.loc["age"] == 0).all()


def test_penalty_factors_by_term_and_as_flags():
    births, formula = load_data("birthwt"), "low ~ age + factor(race) + lwt"
    expected = cp.glmnet(formula, births, lambda_=0.2, penalty_factor=[1, 0, 0, 1]).coef
    assert expected.index[expected == 0].tolist() == ["age", "lwt"]
    for factors in ({"factor(race)": 0}, np.array([True, False, False, True])):
        fit = cp.glmnet(formula, births, lambda_=0.2, penalty_factor=factors)
        assert fit.coef.equals(expected)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_a_free_column_may_separate_the_classes_of_one_fold(alpha):
    births = load_data("birthwt")
    births["rare"] = 1.0 * ((births["low"] == 1) & (births["age"] < 18) | (births.index == 0))
    options = {"alpha": alpha, "lambda_": [0.1, 0.01], "folds": 3, "seed": 1}
    free, nearly = (
        cp.cv_glmnet("low ~ lwt + rare", births, penalty_factor=[1, factor], **options)
        for factor in (0, 1e-9)
    )
    assert_close(free.cvm, nearly.cvm, 1e-5)


def test_several_lambdas_by_name(mroz):
    fit = cp.cv_glmnet("inlf ~ educ + age", mroz, nlambda=10, folds=3, seed=1)
    both = fit.coef_at(["lambda_min", "lambda_1se"]).to_numpy()
    assert_close(both.T, [fit.coef_at("lambda_min"), fit.coef], 0, 1e-6)


def test_rows_of_zero_weight_take_no_part_in_the_folds(mroz):
    kept, options = np.arange(len(mroz)) % 4 > 0, {"nlambda": 4, "folds": 3, "seed": 1}
    weighted = cp.cv_glmnet("inlf ~ educ + age", mroz, weights=1.0 * kept, **options)
    assert_close(weighted.cvm, cp.cv_glmnet("inlf ~ educ + age", mroz[kept], **options).cvm)


def test_the_link_of_many_classes_is_against_the_first(iris):
    fit = cp.glmnet("Species ~ .", iris, lambda_=0.05)
    as_in_r = cp.model_matrix("Species ~ .", iris).to_numpy() @ fit.coef.to_numpy()
    assert_close(fit.predict(type="link"), as_in_r[:, 1:] - as_in_r[:, :1])


def test_tuning_from_one_path_equals_refits(two_wines):
    fit = cp.glmnet("Class ~ Alcohol + Ash + Hue", two_wines)
    tuned = fit.tune({"alpha": [0.2, 1], "lambda_": [0.3, 0.1, 0.01]}, folds=4, seed=3)
    refits = [
        fit.update(alpha=row.alpha, lambda_=row.lambda_).cv(folds=4, seed=3).accuracy
        for row in tuned.results.itertuples()
    ]
    assert_close(tuned.results["Accuracy"], refits, 1e-12)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ poly(x0, 2) + x1"])
def test_resampling_chooses_lambda_again_in_each_fold(formula):
    frame, options = (
        framed(*drawn(2, 16, 3, 2)),
        {"folds": 3, "nlambda": 3, "lambda_min_ratio": 0.2},
    )
    options["seed"] = 4
    fit = cp.cv_glmnet(formula, frame, **options)
    crossed = fit.cv(folds=np.arange(16) % 4)
    chosen = set()
    for held_out, posterior in [
        *((np.arange(16) % 4 == k, crossed.prediction.posterior) for k in range(4)),
        (np.arange(16) == 7, fit.loocv().posterior),
    ]:
        refit = cp.cv_glmnet(formula, frame[~held_out], **options)
        assert_close(posterior[held_out], refit.predict(frame[held_out]).posterior, 1e-6)
        chosen.add(refit.lambda_1se)
    assert len(chosen) == 5


def test_the_curve_is_that_of_true_refits(mroz):
    formula = "inlf ~ poly(age, 2) + educ"
    fit = cp.cv_glmnet(formula, mroz, folds=3, nlambda=5, seed=1)
    own = pd.Series(np.nan, mroz.index)
    for _, held_out in mroz.groupby(fit.fold_ids):
        refit = cp.glmnet(formula, mroz.drop(held_out.index), lambda_=fit.lambda_[1])
        own[held_out.index] = (1 - held_out["inlf"] - refit.predict(held_out, "response")).abs()
    assert_close(fit.cvm[1], -2 * np.log(own).mean(), 1e-6)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_wide_data_takes_memory_in_proportion(alpha):
    x, y = drawn(3, 50, 5000, 2)
    frame = framed(x, y)
    tracemalloc.start()
    cp.cv_glmnet("y ~ .", frame, alpha=alpha, folds=3, nlambda=10, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2}, "alpha must be a number between 0 and 1"),
        ({"lambda_": [0.1, -1]}, "lambda_ must hold numbers of at least 0"),
        ({"lambda_": 0.1}, "needs at least two"),
        ({"nlambda": 10**6}, "from 1 to 10,000"),
        ({"lambda_min_ratio": 1}, "strictly between 0 and 1"),
        ({"standardize": "no"}, "True or False"),
        ({"penalty_factor": [1, 2]}, "each of the 4 columns"),
        ({"penalty_factor": {"Petal.Widt": 0}}, "Did you mean 'Petal.Width'"),
        ({"penalty_factor": [0, 0, 0, 0]}, "no column to penalise"),
        ({"penalty_factor": {"Petal.Width": 0}}, "'Petal.Width'.* separate the classes"),
        ({"type_measure": "auc"}, "is for two classes"),
        ({"type_measure": "clas"}, "Did you mean 'class'"),
        ({"folds": 2}, "at least 3"),
    ],
)
def test_refusals(iris, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.cv_glmnet("Species ~ .", iris, **options)


def test_a_path_too_large_to_hold_is_refused():
    frame = framed(*drawn(0, 120, 3000, 40))
    with pytest.raises(cp.ClassipyError, match="120,000 coefficients at each"):
        cp.glmnet("y ~ .", frame, nlambda=10_000)


def test_a_path_has_no_single_coef(iris):
    fit = cp.glmnet("Species ~ .", iris, nlambda=3)
    assert not hasattr(fit, "coef")
    with pytest.raises(cp.ClassipyError, match="Only cv_glmnet chooses"):
        fit.predict(s="lambda_min")


@pytest.mark.parametrize(
    ("far", "loose"),
    [
        *((far, {"standardize": False}) for far in (99999999, 1e12, 1e16)),
        (99999999, {"penalty_factor": [0, 1]}),
    ],
)
def test_a_far_value_leaves_a_lightly_penalised_slope_alone(mroz, far, loose):
    def slopes(value):
        data = mroz.assign(educ=mroz["educ"].astype(float).mask(mroz.index == 0, value))
        return cp.glmnet("inlf ~ educ + age", data, lambda_=0.01, alpha=0.5, **loose).coef

    # At 999 the row is already fitted exactly.
    np.testing.assert_allclose(slopes(far), slopes(999), atol=1e-8)


def test_a_value_too_far_for_many_classes_is_refused(iris):
    iris = iris.copy()
    iris.loc[0, "Sepal.Width"] = 1e13
    with pytest.raises(cp.ClassipyError, match=r"Sepal\.Width.*billions"):
        cp.glmnet("Species ~ .", iris, standardize=False)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ 0 + ."])
@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_a_column_that_cannot_be_standardised_is_refused(formula, size):
    x, y = drawn(1, 30, 2, 2)
    with pytest.raises(cp.ClassipyError, match="x1"):
        cp.glmnet(formula, framed(x * [1, size], y))


@pytest.mark.parametrize("far", [1e4, 1e8, 1e12, 1e15, -1e4, -1e8, -1e12, -1e15])
@pytest.mark.parametrize("lambda_", [10.0, 0.0])
def test_a_far_value_in_a_free_column_is_not_separation(far, lambda_):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = 1 * (rng.random(200) < expit(x[:, 0]))
    x[0, 0], y[0] = far, 1
    data = framed(x, y)
    fit = cp.glmnet("y ~ .", data, penalty_factor=[0, 1], lambda_=lambda_)
    # The far row is fitted perfectly if it agrees with the others, and else holds the slope at 0.
    terms = ["1", *["x0"] * (far > 0), *["x1"] * (lambda_ == 0)]
    expected = cp.glm_binomial("y ~ " + " + ".join(terms), data[1:]).coef
    assert_close(fit.coef, expected.reindex(fit.coef.index, fill_value=0), 0, 1e-6 + 30 / abs(far))


@pytest.mark.parametrize("far", [1e4, 1e12])
def test_a_far_value_does_not_hide_separation(far):
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[0, 0] = far
    with pytest.raises(cp.ClassipyError, match="separate the classes"):
        cp.glmnet("y ~ .", framed(x, 1 * (x[:, 0] > 0)), penalty_factor=[0, 1])
