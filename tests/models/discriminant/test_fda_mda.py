"""fda and mda: their identities with lda, the MARS search, and EM."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import classipy as cp
from classipy.models.discriminant.solvers import mars, mixtures
from tests.support import assert_close, load_data

LINEAR = [cp.fda, partial(cp.mda, subclasses=1)]


@pytest.mark.parametrize("model", LINEAR)
@pytest.mark.parametrize(
    ("name", "formula"), [("iris", "Species ~ ."), ("wines", "Class ~ ."), ("glass", "Type ~ .")]
)
def test_the_plainest_form_is_lda_with_the_covariance_over_n(model, name, formula):
    data = load_data(name)
    fit, lda = model(formula, data), cp.lda(formula, data)
    covariance = lda.covariance.to_numpy() * (1 - len(lda.levels) / lda.nobs)
    x = data[lda.means.columns]
    normals = [stats.multivariate_normal(mean, covariance) for mean in lda.means.to_numpy()]
    logs = np.transpose([normal.logpdf(x) for normal in normals])
    expected = special.softmax(logs + np.log(lda.prior.to_numpy()), axis=1)
    assert_close(fit.predict().posterior, expected, 0, 1e-8)
    assert_close(fit.explain(data[:1])["density"], np.exp(logs[0]), 1e-6)


@pytest.mark.parametrize(
    "model", [partial(cp.fda, degree=2), partial(cp.fda, method="mars"), partial(cp.mda, seed=1)]
)
def test_the_prior_changes_only_the_posteriors(model, iris):
    prior = [0.2, 0.1, 0.7]
    plain, tilted = (model("Species ~ .", iris, prior=p).predict() for p in (None, prior))
    odds = plain.posterior * prior
    assert_close(tilted.posterior, odds.div(odds.sum(axis=1), axis=0), 0, 1e-12)
    assert_close(tilted.x, plain.x, 0, 1e-10)


@pytest.mark.parametrize("options", [{"degree": 2}, {"method": "mars"}])
def test_a_class_that_the_basis_fits_exactly_leaves_the_others_their_digits(options):
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    data = pd.DataFrame({"y": y, "z": rng.normal(y), "s": (y > 0) * rng.choice([-1, 1], 300)})
    fit, backwards = (cp.fda("y ~ z + s", frame, **options) for frame in (data, data[::-1]))
    assert_close(fit.predict().posterior, backwards.predict(data).posterior, 0, 1e-7)
    assert fit.dimension == 2
    assert_close(fit.predict().posterior[0], y == 0, 0, 1e-12)


def squares_left(columns, responses):
    basis = np.column_stack([np.ones(responses.shape[1]), *columns])
    return ((responses.T - basis @ np.linalg.lstsq(basis, responses.T, 1e-9)[0]) ** 2).sum()


def curved(seed, n=60):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=n), rng.exponential(size=n), rng.integers(0, 4, n)])
    responses = np.array([np.abs(x[:, 0]) * x[:, 1], np.sin(x[:, 2] + x[:, 0])])
    return x, stats.zscore(responses + 0.3 * rng.normal(size=(2, n)), axis=1)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 2))
def test_each_forward_step_of_mars_is_the_best_by_least_squares(seed, degree):
    x, responses = curved(seed)
    ranks, end = mars._knot_ranks(*x.shape)
    before = ()
    for most_terms in (3, 5, 7):
        columns = list(mars.Hinges(before, 0)(x).T)
        least = np.inf
        for term, parent in [((), np.ones(len(x))), *zip(before, columns, strict=True)]:
            used = {hinge.column for hinge in term}
            for j in set(range(3)) - used if len(term) < degree else ():
                values, active = x[:, j], x[parent > 0, j]
                knots = np.unique(np.sort(values)[ranks])
                for low, knot, high in zip(knots, knots[1:], knots[2:], strict=False):
                    if min((active <= low).sum(), (active >= high).sum()) >= end:
                        pair = [parent * np.maximum(s * (values - knot), 0) for s in (1, -1)]
                        least = min(least, squares_left(columns + pair, responses))
        terms = tuple(mars._forward(x, responses, degree, most_terms)[0])
        assert terms[: len(before)] == before
        assert squares_left(mars.Hinges(terms, 0)(x).T, responses) <= least * (1 + 1e-6)
        before = terms


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 2))
def test_mars_prunes_as_refits_would(seed, degree):
    x, responses = curved(seed)
    terms, n = mars._forward(x, responses, degree, 11)[0], len(x)
    scores = {}
    while terms:
        left = squares_left(mars.Hinges(tuple(terms), 0)(x).T, responses)
        scores[tuple(terms)] = left / n / (1 - (1 + 2.5 * len(terms)) / n) ** 2
        fewer = [[t for t in terms if t != gone] for gone in terms]
        terms = min(fewer, key=lambda t: squares_left(mars.Hinges(tuple(t), 0)(x).T, responses))
    basis = mars.mars(x, responses, degree, 11, 3)
    assert basis.terms == min(scores, key=scores.get)
    assert_close(basis.gcv, scores[basis.terms])


def test_the_printed_hinges_and_coefficients_give_the_variates(wines):
    fit = cp.fda("Class ~ Alcohol + Proline + Hue", wines, method="mars", degree=2)
    scope = {"h": partial(np.maximum, 0), "Intercept": np.ones(len(wines)), **wines}
    basis = np.transpose([eval(term, scope) for term in fit.coef.index])
    assert_close(basis @ fit.coef.to_numpy(), fit.predict().x, 0, 1e-8)


def test_mars_takes_more_predictors_than_rows():
    fit = cp.fda("y ~ .", load_data("khan"), method="mars")
    assert fit.predict(load_data("khan_test")).error_rate <= 0.2


def checkerboard(seed, n):
    """Each class is two normals at opposite corners of a square."""
    rng = np.random.default_rng(seed)
    corners = rng.choice([-3.0, 3.0], (n, 2))
    x = corners + rng.normal(size=(n, 2))
    return pd.DataFrame({"y": corners[:, 0] == corners[:, 1], "u": x[:, 0], "v": x[:, 1]})


@pytest.mark.parametrize("n", [400, 40_000])
def test_mda_finds_the_true_subclasses(n):
    fit = cp.mda("y ~ u + v", checkerboard(0, n), subclasses=2, seed=1)
    assert_close(fit.subclass_means.abs(), np.full((4, 2), 3), 0, 8 / np.sqrt(n))
    assert_close(fit.covariance, np.eye(2), 0, 5 / np.sqrt(n))
    assert fit.predict(checkerboard(1, 2000)).error_rate < 0.01


def test_em_never_lowers_the_likelihood(iris):
    def log_likelihood(steps):
        densities = cp.mda("Species ~ .", iris, iter=steps, seed=2).explain(iris)["density"]
        return np.log(densities.to_numpy().reshape(150, 3)[range(150), np.arange(150) // 50]).sum()

    assert (np.diff([log_likelihood(steps) for steps in (1, 2, 3, 5, 20)]) > 0).all()


def test_mda_prints_a_seed_that_makes_it_again(iris):
    fit = cp.mda("Species ~ .", iris)
    seed = int(str(fit).partition("seed = ")[2].partition(")")[0])
    assert fit.fitted.equals(cp.mda("Species ~ .", iris, seed=seed).fitted)


def test_subclasses_by_label_and_no_more_than_distinct_rows(iris):
    wanted = {"virginica": 5, "setosa": 1, "versicolor": 2}
    data = iris.iloc[[*range(102), 101]]
    assert cp.mda("Species ~ .", data, subclasses=wanted, seed=1).subclasses.tolist() == [1, 2, 2]


def test_subclasses_that_split_on_a_factor_stay_finite():
    fit = cp.mda("low ~ age + smoke", load_data("birthwt"), iter=200, seed=1)
    assert fit.covariance.loc["smoke", "smoke"] < 1e-5
    assert np.isfinite(fit.deviance) and fit.fitted.between(0.01, 0.99).mean() > 0.9


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (cp.fda, {"method": "bruto"}, "polyreg"),
        (cp.fda, {"degree": 0}, "degree"),
        (cp.fda, {"nk": 5}, 'belong to method="mars"'),
        (cp.fda, {"degree": 3}, "fit any labels exactly"),
        (cp.fda, {"degree": 6}, "27,131 terms, and the limit is 5,000"),
        (cp.mda, {"subclasses": [1, 2]}, "one value for each of the 3 classes"),
        (cp.mda, {"subclasses": 1.5}, "subclasses"),
        (cp.mda, {"subclasses": 100}, "needs at least 191 rows"),
        (cp.mda, {"tries": 0}, "tries"),
    ],
)
def test_bad_settings_are_refused(wines, model, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        model("Class ~ .", wines, **options)


@pytest.mark.parametrize(
    ("module", "model"), [(mars, partial(cp.fda, method="mars")), (mixtures, cp.mda)]
)
def test_size_limits(iris, monkeypatch, module, model):
    monkeypatch.setattr(module, "MAX_CELLS", 1000)
    with pytest.raises(cp.ClassipyError, match="the limit is 1,000"):
        model("Species ~ .", iris)


def test_mars_finds_the_same_terms_however_the_rows_are_blocked(monkeypatch):
    wines = cp.load_dataset("wines")
    whole = cp.fda("Class ~ .", wines, method="mars", degree=2)
    monkeypatch.setattr("classipy.numerics.blocks.MAX_BLOCK_ROWS", 50)
    cut = cp.fda("Class ~ .", wines, method="mars", degree=2)
    assert cut.coef.index.equals(whole.coef.index)
    np.testing.assert_allclose(cut.fitted, whole.fitted, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("design", ["grid", "rounded"])
@pytest.mark.parametrize("degree", [None, 1, 2, 3])
def test_searches_ignore_signs_order_and_labels_on_tied_data(degree, design, seed):
    rng = np.random.default_rng(seed)
    x = np.indices((2, 2, 5, 5)).reshape(4, -1).T - [0.5, 0.5, 2, 2]
    if design == "rounded":
        x = rng.normal(size=x.shape).round()
    score = x[:, 0] * x[:, 2] + abs(x[:, 3]) + x[:, 1] + rng.normal(size=len(x))
    y = score.argsort().argsort() * (2 + seed % 2) // len(x)
    new = rng.normal(size=(50, 4))

    def posterior(signs, order, labels):
        train, test = (pd.DataFrame((v * signs)[:, order], columns=list("abcd")) for v in (x, new))
        options = {"method": "mars", "degree": degree} if degree else {"seed": 1}
        fit = (cp.fda if degree else cp.mda)("y ~ .", train.assign(y=labels), **options)
        return fit.predict(test, type="probs").to_numpy()

    changed = posterior(rng.choice([-3, -1, 2], 4), rng.permutation(4), -y)
    assert_close(changed[:, ::-1], posterior(1, np.arange(4), y), 0, 1e-7)
