"""Separation is found wherever it exists, never elsewhere, and its remedies work."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from scipy.optimize import linprog

import classipy as cp
from classipy.models.regression.solvers import cone, separation
from classipy.models.regression.solvers.links import LINKS
from classipy.numerics import blocks
from tests.support import assert_close, load_data

COMPLETE = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]}
QUASI = {"x": [0, 0, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1, 1]}
BOTH = pytest.mark.parametrize("model", [cp.glm_binomial, cp.multinom])
quiet = pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
seeds = st.integers(0, 10_000)


def warnings_of(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    return [(each.category, str(each.message)) for each in caught]


@BOTH
@pytest.mark.parametrize(
    ("data", "kind", "infinite", "n_rows"),
    [(COMPLETE, "Complete", 2, 6), (QUASI, "Quasi-complete", 1, 2)],
)
def test_the_warning_and_the_summary_say_which_kind(model, data, kind, infinite, n_rows):
    with pytest.warns(cp.SeparationWarning, match=f"^{kind} separation by 'x'.*firth.*lda") as said:
        fit = model("y ~ x", data)
    assert len(said) == 1
    found = pickle.loads(pickle.dumps(fit)).separation
    assert (found.kind, found.terms) == (kind.lower(), ("x",))
    assert (len(found.infinite), found.n_rows) == (infinite, n_rows)
    assert f"{kind} separation by 'x'" in str(fit.summary())
    assert f"{kind} separation by 'x'" in str(fit)


@quiet
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("seed", range(3))
def test_the_lectures_two_simulated_kinds(link, seed):
    x1, x2, x3 = np.random.default_rng(seed).normal(size=(3, 200))
    for y, terms in [(x1 < 0, ("x1",)), (x1 + x2 < 0, ("x1", "x2"))]:
        fit = cp.glm_binomial("y ~ .", {"y": y, "x1": x1, "x2": x2, "x3": x3}, link=link)
        assert (fit.separation.kind, fit.separation.terms) == ("complete", terms)


@quiet
def test_thirteen_wine_predictors_and_a_least_set_of_them(wines):
    fit = cp.glm_binomial("Class ~ .", wines[:130])
    terms = fit.separation.terms
    assert (fit.separation.kind, len(fit.separation.infinite)) == ("complete", 14)
    assert fit.update("Class ~ " + " + ".join(terms)).separation.kind == "complete"
    for term in terms:
        assert fit.update(f"Class ~ {' + '.join(terms)} - {term}").separation is None


def test_one_iris_species_stands_apart(iris):
    with pytest.warns(cp.SeparationWarning, match="50 of the 150.*overlaps 'setosa'"):
        found = cp.multinom("Species ~ .", iris).separation
    assert (found.kind, len(found.terms)) == ("quasi-complete", 1)


@quiet
def test_an_empty_cell_names_its_factor_and_level():
    fit = cp.glm_binomial("low ~ age + lwt + factor(ptl)", load_data("birthwt"))
    assert (fit.separation.terms, fit.separation.infinite) == (("factor(ptl)",), ("factor(ptl)3",))
    many = cp.multinom("partic ~ hincome + children * region", load_data("womenlf"))
    assert many.separation.kind == "quasi-complete"
    assert "hincome" not in many.separation.terms


@quiet
def test_grouped_rows_with_both_outcomes_overlap():
    data = {"x": [1, 2, 3, 4], "s": [0, 0, 2, 5], "f": [4, 4, 3, 0]}
    found = cp.glm_binomial("cbind(s, f) ~ x", data).separation
    assert (found.kind, found.n_rows) == ("quasi-complete", 3)
    assert cp.glm_binomial("cbind(s, f) ~ x", data | {"s": [0, 1, 2, 5]}).separation is None


def rows_separated_by_simplex(formula, data):
    """The textbook linear programme, on all rows at once: how many pairs get a positive margin."""
    x, codes = cp.model_matrix(formula, data).to_numpy(), pd.factorize(data["y"])[0]
    unit = np.eye(codes.max() + 1)
    pairs = [np.kron(unit[y] - u, row) for row, y in zip(x, codes, strict=True) for u in unit]
    count, size = np.shape(pairs)
    costs, bounds = np.r_[np.zeros(size), -np.ones(count)], [(None, None)] * size + [(0, 1)] * count
    best = linprog(costs, np.c_[np.negative(pairs), np.eye(count)], np.zeros(count), bounds=bounds)
    decided = best.x[size:].reshape(len(x), -1).round()
    return decided.any(), int((decided.sum(axis=1) == len(unit) - 1).sum())


@quiet
@settings(max_examples=60)
@given(
    seeds,
    st.sampled_from([*LINKS, None, None]),
    st.sampled_from(["y ~ x + z", "y ~ x + g", "y ~ z * g", "y ~ x + z - 1", "y ~ x + I(2 * x)"]),
    st.sampled_from([1e-9, 0.1, 1, 1e9]),
)
def test_small_tied_data_agree_with_the_simplex_method(seed, link, formula, unit):
    rng = np.random.default_rng(seed)
    n, n_classes = rng.integers(9, 30), 2 if link else 3
    x, z = rng.integers(-3, 4, (2, n))
    y = np.digitize(x + z / 2 + rng.normal(size=n) * rng.choice([0.3, 2]), [0, 2][: n_classes - 1])
    y[:n_classes] = np.arange(n_classes)
    data = pd.DataFrame({"y": y, "x": x, "z": z, "g": np.resize(["p", "q", "r"], n)})
    exists, n_rows = rows_separated_by_simplex(formula, data)
    options = {"weights": rng.exponential(size=n)} | ({"link": link} if link else {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cp.ConvergenceWarning)
        fit = (cp.glm_binomial if link else cp.multinom)(
            formula, data.assign(x=x * unit), **options
        )
    assert (fit.separation is not None) == exists
    assert not exists or fit.separation.n_rows == n_rows


@pytest.mark.filterwarnings("ignore::classipy.ConvergenceWarning")
@given(seeds, st.sampled_from([1e-8, 1e-4, 0.1]), st.sampled_from(list(LINKS)))
def test_never_claimed_however_narrow_the_overlap(seed, overlap, link):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, 100))
    # Two rows of each class on the wrong side, with their hulls crossing.
    x[:4], z[:4] = np.array([1, 1, -1, -1]) * overlap, [-1, 1, -0.5, 0.5]
    y = (x > 0) ^ (np.arange(100) < 4)
    data = {"y": y, "x": x * 10.0 ** rng.integers(-9, 10), "z": z + 100}
    assert cp.glm_binomial("y ~ x + z", data, link=link).separation is None


@BOTH
@pytest.mark.filterwarnings("ignore::classipy.ConvergenceWarning")
@pytest.mark.parametrize("far", [1e4, 1e8, 1e12])
def test_an_outlier_is_not_separation(mroz, model, far):
    data = pd.concat([mroz, mroz[:1].assign(educ=far)])
    assert model("inlf ~ kids + educ + age", data).separation is None


@quiet
@pytest.mark.parametrize(("data", "kind"), [(COMPLETE, "complete"), (QUASI, "quasi-complete")])
@pytest.mark.parametrize("options", [{"maxit": 1}, {"maxit": 500, "epsilon": 1e-300}, {}])
@pytest.mark.parametrize("shift", [0, 1e9])
def test_neither_stopping_rule_nor_origin_matters(data, kind, options, shift):
    fit = cp.glm_binomial("y ~ x", data | {"x": np.add(data["x"], shift)}, **options)
    assert fit.separation.kind == kind


@quiet
def test_cutting_planes_over_many_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_BLOCK_ROWS", 300)
    monkeypatch.setattr(cone, "FEWEST_CUTS", 5)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 4)), columns=list("abcd"))
    sharp = cp.glm_binomial("I(a > b) ~ a + b + c + d", data).separation
    assert (sharp.kind, sharp.terms) == ("complete", ("a", "b"))
    data = data.assign(y=rng.random(2000) < 0.5, rare=np.arange(2000) == 777)
    assert cp.glm_binomial("y ~ .", data).separation.infinite == ("rareTRUE",)


@BOTH
def test_an_ordinary_fit_needs_no_linear_programme(model, monkeypatch):
    monkeypatch.setattr(cone.Coordinates, "__init__", None)
    default = load_data("default")
    for options in [{"link": link} for link in LINKS] if model is cp.glm_binomial else [{}]:
        assert model("default ~ .", default, **options).separation is None


@quiet
def test_refits_warn_once_or_not_at_all(iris):
    fit = cp.glm_binomial("I(Species == 'setosa') ~ Sepal.Width + Petal.Length", iris[::3])
    for work in (fit.loocv, lambda: fit.cv(5, seed=1), fit.step):
        assert [category for category, _ in warnings_of(work)] == [cp.SeparationWarning]
    for work in (fit.anova, fit.drop1, lambda: fit.confint(method="profile")):
        assert warnings_of(work) == []


@quiet
@BOTH
def test_profiles_are_infinite_on_the_separated_side(model):
    ends = model("y ~ x", QUASI).confint(method="profile").to_numpy()
    # With x = 1 fitted exactly, the intercept is the log odds of two events in four trials.
    odds = np.exp(ends[0])
    assert_close(-4 * np.log(4 * odds / (1 + odds) ** 2), [3.841458820694124] * 2)
    assert ends[1, 1] == np.inf
    held = cp.glm_binomial("y ~ offset(o)", QUASI | {"o": np.multiply(QUASI["x"], ends[1, 0])})
    assert_close(held.deviance, 8 * np.log(2) + 3.841458820694124)
    ends = model("y ~ x", COMPLETE).confint(method="profile").to_numpy()
    assert np.isinf(ends).tolist() == [[True, False], [False, True]]
    held = cp.glm_binomial("y ~ offset(o)", COMPLETE | {"o": np.arange(1, 7) * ends[1, 0]})
    assert_close(held.deviance, 3.841458820694124)


@BOTH
def test_firth_adds_a_half_to_each_cell_of_a_saturated_table(model):
    fit = model("y ~ x", QUASI, method="firth")
    assert_close(fit.coef, [0, np.log(2.5 / 0.5)], 1e-8, 1e-8)
    assert np.isfinite(fit.confint(method="profile")).all(axis=None)
    assert fit.separation is None
    assert "Firth" in str(fit.summary())


@given(seeds, st.sampled_from(list(LINKS)), st.sampled_from([1e-9, 1e9]))
@settings(max_examples=12)
def test_firth_is_finite_and_ignores_units(seed, link, unit):
    x, z = np.random.default_rng(seed).normal(size=(2, 30))
    fit = cp.glm_binomial("I(x > 0) ~ x + z", {"x": x, "z": z}, method="firth", link=link)
    scaled = fit.update(data={"x": x * unit, "z": z + 50})
    assert_close(scaled.fitted, fit.fitted, 0, 1e-7)
    ends = fit.confint("x", method="profile").to_numpy()
    assert ends[0, 0] < fit.coef["x"] < ends[0, 1] < np.inf
    assert_close(scaled.confint("x", method="profile") * unit, ends, 1e-5)


@pytest.mark.filterwarnings("ignore::classipy.ConvergenceWarning")
@pytest.mark.parametrize(("model", "cuts"), [(cp.glm_binomial, [0]), (cp.multinom, [-1, 1])])
@quiet
def test_the_worst_fitted_rows_prove_overlap_only_where_there_is_some(model, cuts):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 4000))
    y = np.digitize(x + noise / 10, cuts)
    rare = (x > 2.5) * 1.0
    data = {"x": x, "y": y, "exact": np.digitize(x, cuts), "rare": rare, "sum": rare + noise}
    data["noise"] = noise
    data["mixed"] = np.where(rare > 0, len(cuts), rng.permutation(y))
    for formula, overlaps in [
        ("y ~ x", True),
        ("exact ~ x", False),
        ("y ~ x + rare", False),
        ("mixed ~ sum + noise", False),
    ]:
        fit = model(formula, data, maxit=3)
        assert separation._close_calls_overlap(fit._data.sample, fit._rule.estimate) == overlaps
        assert (fit.separation is None) == overlaps


@pytest.mark.filterwarnings("ignore::classipy.errors.SeparationWarning")
@pytest.mark.parametrize("fitter", [cp.glm_binomial, cp.multinom])
@pytest.mark.parametrize("seed", [29, 30, 34, 36])
def test_a_separated_level_leaves_the_others_alone_whatever_the_origin(fitter, seed):
    rng = np.random.default_rng(seed)
    g = np.repeat(list("abcde"), [6, 3, 3, 10, 8])
    data = pd.DataFrame({"g": g, "x": rng.normal(size=30), "z": rng.normal(size=30)})
    data["y"] = np.where(g == "b", 0, np.arange(30) % 2)
    near, far = (fitter("y ~ x * g + z", data.assign(x=data["x"] + shift)) for shift in (0, 1e4))
    np.testing.assert_allclose(far.fitted, near.fitted, atol=1e-5)


def level_at_one_end(seed, n_classes):
    """A few rows, of which those with g = 1 are all in the first class, or all in the last."""
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=20).round(2), np.arange(20) % 4 == 0
    latent = x + rng.logistic(size=20)
    y = np.searchsorted(np.quantile(latent[~g], np.arange(1, n_classes) / n_classes), latent)
    return pd.DataFrame({"y": np.where(g, seed % 2 * (n_classes - 1), y), "x": x, "g": 1 * g})


@pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("model", "link"),
    [(cp.polr, "loglog"), (cp.polr, "cloglog"), (cp.polr, "probit"), (cp.glm_binomial, "cloglog")],
)
def test_a_profile_is_followed_out_of_a_thin_tail(model, link, seed):
    data = level_at_one_end(seed, 4 if model is cp.polr else 2)
    fit = model("y ~ x + g", data, link=link)
    ends = fit.confint(list(fit.std_errors.index), method="profile").to_frame()
    assert np.isfinite(ends.drop("g")).all(axis=None)
    finite, infinite = ends.loc["g"].to_numpy()[:: 1 if seed % 2 else -1]
    assert infinite == (np.inf if seed % 2 else -np.inf)
    held = model("y ~ x + offset(o)", data.assign(o=finite * data.g), link=link)
    assert_close(held.deviance - fit.deviance, special.chdtri(1, 0.05), 1e-4)


@pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_a_far_row_on_its_own_side_leaves_a_separated_profile_alone(seed, far):
    data = level_at_one_end(seed, 2)
    more = pd.concat([data, pd.DataFrame({"y": [1], "x": far, "g": 0})])
    ends = [cp.glm_binomial("y ~ x + g", each).confint(method="profile") for each in (data, more)]
    expected, found = (each.to_frame().loc["x"].to_numpy() for each in ends)
    assert_close(found, np.maximum(expected, 0), 1e-4, 20 / far)


@pytest.mark.parametrize("seed", [367, 1501])
def test_a_level_of_zeros_is_found_among_many_opposite_pairs(seed):
    rng, level = np.random.default_rng(seed), np.arange(24) % 4
    x = rng.normal(size=24)
    data = {"g": level, "year": 2000 + x, "y": rng.poisson(np.exp(1.5 * x)) * (level != 2)}
    with pytest.warns(cp.SeparationWarning, match="sets apart 6 of the 24 rows"):
        cp.glm("y ~ factor(g) + year - 1", data, "poisson")


@pytest.mark.filterwarnings("ignore::classipy.SeparationWarning")
@pytest.mark.parametrize("origin", [0, 100, 2000])
def test_a_pure_level_has_no_slope_on_the_year(origin):
    rng, level = np.random.default_rng(0), np.arange(300) % 4
    data = {"g": pd.Categorical(level), "year": origin + rng.normal(size=300)}
    fit = cp.glm_binomial("y ~ g * year", data | {"y": rng.integers(2, size=300) * (level != 2)})
    assert fit.separation.infinite == ("g2", "g2:year")
