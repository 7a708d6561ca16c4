"""The Bayes rule, and its error rate against closed forms."""

import copy
import copyreg
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import classipy as cp
from tests.support import assert_close

PHI = stats.norm.cdf
normal = stats.multivariate_normal
NEW_KIND = pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="needs scipy 1.16")


def error(densities, prior=None):
    return cp.bayes_classifier(densities, prior).bayes_error()


def two_normals(distance, p):
    shift = np.log((1 - p) / p) / distance
    return p * PHI(shift - distance / 2) + (1 - p) * PHI(-shift - distance / 2)


def nested_spheres(ratio, width):
    """The error between N(0, I) and N(0, ratio^2 I)."""
    cut = 2 * width * np.log(ratio) / (1 - ratio**-2)
    return (stats.chi2.sf(cut, width) + stats.chi2.cdf(cut / ratio**2, width)) / 2


@given(st.floats(0.01, 60), st.floats(1e-6, 1 - 1e-6), st.integers(-150, 150), st.floats(-1e3, 1e3))
def test_two_normals_anywhere_and_at_any_scale(distance, p, power, start):
    unit = 10.0**power
    densities = [stats.norm(start * unit, unit), stats.norm((start + distance) * unit, unit)]
    assert_close(error(densities, [p, 1 - p]), two_normals(distance, p), rtol=1e-9)


@pytest.mark.parametrize(
    ("densities", "prior", "expected"),
    [
        ([stats.norm(1e9), stats.norm(1e9 + 2)], None, PHI(-1)),
        ([stats.norm(0), stats.norm(70)], None, PHI(-35)),
        ([stats.norm(0), stats.norm(0)], [0.3, 0.7], 0.3),
        ([stats.norm(0), stats.norm(1)], [0, 1], 0),
        ([stats.norm(0, 1), stats.norm(0, 3)], None, nested_spheres(3, 1)),
        ([stats.norm(0, 1e-9), stats.norm(0, 1)], None, nested_spheres(1e9, 1)),
        ([stats.norm(-2), stats.norm(0), stats.norm(2)], None, 4 / 3 * PHI(-1)),
        ([stats.cauchy(-1), stats.cauchy(1)], None, 0.25),
        ([stats.laplace(0), stats.laplace(100)], None, np.exp(-50) / 2),
        ([stats.expon(scale=1), stats.expon(scale=2)], None, 0.375),
        ([stats.uniform(0, 2), stats.uniform(1, 4)], None, 0.125),
        ([stats.uniform(0, 1), stats.uniform(5, 1)], None, 0),
        ([stats.beta(0.5, 1), stats.uniform()], None, 0.375),
        ([stats.gamma(0.5), stats.gamma(0.5, loc=1)], None, stats.gamma.sf(1, 0.5) / 2),
        ([normal(-1, 1), normal(1, 1)], None, PHI(-1)),
    ],
)
def test_one_continuous_predictor(densities, prior, expected):
    rate = error(densities, prior)
    assert_close(rate, expected, rtol=1e-9, atol=1e-300)
    assert rate.std_error == 0


def poissons(low, high):
    cut = np.floor((high - low) / np.log(high / low))
    return (stats.poisson.sf(cut, low) + stats.poisson.cdf(cut, high)) / 2


@pytest.mark.parametrize(
    ("densities", "prior", "expected"),
    [
        ([stats.bernoulli(0.01), stats.bernoulli(0.99)], [0.995, 0.005], 0.005),
        ([stats.poisson(2), stats.poisson(5)], None, poissons(2, 5)),
        ([stats.poisson(1), stats.poisson(200)], None, poissons(1, 200)),
        ([stats.poisson(1e6), stats.poisson(1.002e6)], None, poissons(1e6, 1.002e6)),
        ([stats.randint(0, 4), stats.randint(2, 10)], None, 0.125),
        ([stats.poisson(3), stats.poisson(3, loc=-1000)], None, 0),
        (
            [stats.rv_discrete(values=([0.5, 1e7], [p, 1 - p])) for p in (0.2, 0.9)],
            None,
            0.15,
        ),
    ],
)
def test_one_discrete_predictor(densities, prior, expected):
    rate = error(densities, prior)
    assert_close(rate, expected, rtol=1e-8)
    assert "summing" in rate.method


def test_a_tail_too_long_to_sum_is_simulated():
    rate = error([stats.geom(1e-7), stats.geom(2e-7)])
    assert "simulation" in rate.method
    assert abs(rate - 0.375) < 4 * rate.std_error < 1e-3


@NEW_KIND
def test_scipys_new_kind_of_distribution():
    assert_close(error([stats.Normal(mu=-1), stats.norm(1)]), PHI(-1))
    assert_close(error([stats.Binomial(n=1, p=0.2), stats.bernoulli(0.9)]), 0.15)
    mixture = stats.Mixture([stats.Normal(mu=-2), stats.Normal(mu=2)])
    overlap = integrate.trapezoid(
        np.minimum(mixture.pdf(x := np.linspace(-9, 9, 200_001)), stats.norm.pdf(x)), x
    )
    assert_close(error([mixture, stats.Normal()]), overlap / 2)
    rule = cp.bayes_classifier([mixture, stats.Normal()])
    assert pickle.loads(pickle.dumps(rule)).bayes_error() == rule.bayes_error()
    assert "Normal(mu=-1" in str(cp.bayes_classifier([mixture, stats.Normal(mu=-1)]))


@pytest.mark.parametrize(("start", "unit", "step"), [(0, 1, 1), (2**30, 1, 1), (0, 1e-20, 20)])
def test_normals_with_one_covariance(start, unit, step):
    cov = np.array([[1, -0.5], [-0.5, 1]]) * unit**2
    rate = error([normal([start] * 2, cov), normal([start + step * unit] * 2, cov)], [0.3, 0.7])
    assert_close(rate, two_normals(2 * step, 0.3), rtol=1e-10)
    assert "closed form" in rate.method


@pytest.mark.parametrize(
    ("densities", "expected", "rtol"),
    [
        ([normal([0, 0], 1), normal([0, 0], 4)], nested_spheres(2, 2), 1e-4),
        ([normal([1e6] * 2, 1e-8), normal([1e6] * 2, 4e-8)], nested_spheres(2, 2), 1e-4),
        ([normal([0, 0], 1e-12), normal([0, 0], 1)], nested_spheres(1e6, 2), 1e-3),
        ([normal([0] * 10, 1), normal([0] * 10, 4)], nested_spheres(2, 10), 2e-3),
        ([normal([m, m]) for m in (-1, 0, 1)], 4 / 3 * PHI(-(0.5**0.5)), 1e-4),
        ([normal([m, 0]) for m in (-50, 0, 50)], 4 / 3 * PHI(-25), 1e-3),
        ([stats.multivariate_t([m, 0], df=3) for m in (-1, 1)], stats.t.cdf(-1, 3), 1e-3),
        ([stats.multinomial(3, [p, 1 - p]) for p in (0.3, 0.7)], stats.binom.sf(1, 3, 0.3), 3e-3),
    ],
)
def test_simulated_rates_are_close_and_know_how_close(densities, expected, rtol):
    rate = error(densities)
    assert_close(rate, expected, rtol=rtol)
    assert abs(rate - expected) < 4 * rate.std_error
    assert "by simulation" in str(rate) and "standard error" in str(rate)


def test_the_rate_is_a_float_that_never_varies():
    densities = [stats.multivariate_t([m, 0], df=3) for m in (-1, 1)]
    rule = pickle.loads(pickle.dumps(cp.bayes_classifier(densities)))
    rate = pickle.loads(pickle.dumps(rule.bayes_error()))
    assert rate == error(densities) and rate.std_error > 0
    assert f"{rate:.2f}" == "0.20" and f"{rate}" == repr(float(rate))


def test_the_lectures_doping_test():
    tests = {"doped": stats.bernoulli(0.99), "clean": stats.bernoulli(0.01)}
    rule = cp.bayes_classifier(tests, {"clean": 0.995, "doped": 0.005})
    assert round(rule.predict(1).posterior.loc[0, "doped"], 3) == 0.332


@pytest.mark.parametrize("names", [["Alcohol"], ["Alcohol", "Proline"]])
@pytest.mark.parametrize("kind", ["class", "probs", "link", "response"])
@pytest.mark.parametrize("last", [2, 3])
def test_with_estimated_densities_it_is_qda(wines, names, kind, last):
    wines = wines[wines["Class"] <= last]
    fit = cp.qda("Class ~ " + " + ".join(names), wines)
    densities = {k: normal(fit.means.loc[k], fit.covariance[k]) for k in fit.levels}
    rule = cp.bayes_classifier(densities, fit.prior, names=names, response="Class")
    assert_close(rule.predict(wines, kind), fit.predict(wines, kind))
    assert rule.predict(wines).error_rate == fit.predict().error_rate
    ours, theirs = (each.explain(wines[:2]).drop(columns="discriminant") for each in (rule, fit))
    pd.testing.assert_frame_equal(ours, theirs)


def test_every_form_of_new_rows():
    rule = cp.bayes_classifier([normal([0, 0]), normal([2, 0])])
    forms = [
        [2, -5],
        np.array([[2, -5]]),
        {"x2": -5, "x1": 2, "note": "a"},
        {"u": 2, "v": -5},
        [{"x1": 2, "x2": -5}],
        pd.Series({"x2": -5, "x1": 2}),
    ]
    for rows in forms:
        assert_close(rule.predict(rows, "link"), 2)
    line = cp.bayes_classifier([stats.norm(0), stats.norm(2)])
    classes = line.predict(pd.Series([0.5, 1, 3], list("abc")), "class")
    assert classes.to_dict() == {"a": 1, "b": 1, "c": 2}
    assert line.predict(0.5, "class", threshold=0.2).tolist() == [2]
    assert len(line.predict([]).class_) == len(rule.predict(np.empty((0, 2))).class_) == 0


def test_rows_that_are_missing_impossible_far_out_or_on_a_pole():
    rule = cp.bayes_classifier([stats.gamma(0.5), stats.expon(scale=2)])
    expected = [[np.nan] * 2, [np.nan] * 2, [0, 1], [1, 0]]
    assert_close(rule.predict([np.nan, -1, 1e200, 0], "probs"), expected)


TWO = [stats.norm(0), stats.norm(1)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.bayes_classifier(stats.norm()), "2 to 50 classes"),
        (lambda: cp.bayes_classifier([stats.norm(), abs]), "class '2' must be one scipy"),
        (lambda: cp.bayes_classifier([stats.norm(), stats.gamma]), "valid parameters"),
        (lambda: cp.bayes_classifier([stats.norm(), stats.norm(0, -1)]), "valid parameters"),
        (lambda: cp.bayes_classifier([stats.norm(), stats.norm(0, 0)]), "valid parameters"),
        (lambda: cp.bayes_classifier([stats.norm(), stats.norm([0, 1])]), "one scipy"),
        (lambda: cp.bayes_classifier([stats.norm(), stats.poisson(1)]), "discrete"),
        (lambda: cp.bayes_classifier([stats.norm(), normal([0, 0])]), "1 and 2 predictors"),
        (lambda: cp.bayes_classifier([normal([0, 0], [1, 0], True)] * 2), "singular"),
        (lambda: cp.bayes_classifier(TWO, [0.5, 0.6]), "sum to one"),
        (lambda: cp.bayes_classifier(TWO, names=["a", "b"]), "names needs"),
        (lambda: cp.bayes_classifier(TWO, names="age").predict({"Age": 1}), "Did you mean 'Age'"),
        (lambda: cp.bayes_classifier(TWO).predict([[1, 2]]), "needs 1 value"),
        (lambda: cp.bayes_classifier(TWO).predict(np.inf), "infinite"),
        (lambda: cp.bayes_classifier(TWO).predict("a"), "must be numbers"),
        (lambda: cp.bayes_classifier(TWO).predict(None), "no training rows"),
        (lambda: cp.bayes_classifier(TWO).explain(np.nan), "every predictor"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.ClassipyError, match=message):
        call()


def overlap(first, second, low, high):
    x = np.linspace(low, high, 400_001)
    x = (x[1:] + x[:-1]) / 2
    return np.minimum(first(x), second(x)).mean() * (high - low) / 2


DERIVED = {
    "normal": lambda x: x,
    "truncate": lambda x: stats.truncate(x, 0, 5),
    "exp": stats.exp,
    "abs": stats.abs,
    "shift": lambda x: 1 - 2 * x,
    "mixture": lambda x: stats.Mixture([x, stats.Normal(mu=4), stats.truncate(x, 0, 5)]),
    "order": lambda x: stats.order_statistic(x, r=1, n=3),
}


@pytest.mark.parametrize("kind", DERIVED)
def test_distributions_derived_from_normals_are_scored_and_copied(kind):
    recipes = dict(copyreg.dispatch_table)
    first, second = map(DERIVED[kind], [stats.Normal(), stats.Normal(mu=1, sigma=0.5)])
    rule = cp.bayes_classifier([first, second])
    assert_close(rule.bayes_error(), overlap(first.pdf, second.pdf, -50, 50), rtol=1e-4)
    copies = [rule, copy.copy(rule), copy.deepcopy(rule)]
    if kind != "exp":  # scipy's own cannot be pickled
        copies.append(pickle.loads(pickle.dumps(rule)))
    x = np.array([0.3, 1.0, 2.5])
    for each in copies:
        assert_close(each.predict(x).posterior[2], second.pdf(x) / (first.pdf(x) + second.pdf(x)))
        assert str(each) == str(rule)
    assert copyreg.dispatch_table == recipes and stats.Normal not in recipes


def test_a_classifier_owns_its_distributions():
    moved = normal([1.0, 1.0])
    rule = cp.bayes_classifier([normal([0, 0]), moved])
    moved.mean[:] = 9
    assert_close(rule.bayes_error(), PHI(-(0.5**0.5)))


@pytest.mark.parametrize("start", [0, 1, -40])
@pytest.mark.parametrize("scale", [1, 180 / np.pi])
@pytest.mark.parametrize("kappa", [2, 200])
def test_opposite_von_mises_classes(start, scale, kappa):
    classes = [stats.vonmises(kappa, start + turn * scale, scale) for turn in (0, np.pi)]
    tail = integrate.quad(stats.vonmises(kappa).pdf, np.pi / 2, np.pi, epsabs=0, epsrel=1e-12)[0]
    assert_close(error(classes), 2 * tail, rtol=1e-9, atol=0)


def test_other_circular_classes():
    opposite = [stats.wrapcauchy(0.5), stats.wrapcauchy(c=0.5, loc=np.pi)]
    assert_close(error(opposite), 1 - 2 / np.pi * np.arctan(3))
    narrow = [stats.vonmises(1e8, loc=mode) for mode in (-1e-4, 1e-4)]
    assert_close(error(narrow), PHI(-1), rtol=1e-6)
    peaked, flat = stats.vonmises(kappa=2, loc=3), stats.uniform(-np.pi, 2 * np.pi)
    rule = cp.bayes_classifier([peaked, flat])
    assert_close(rule.bayes_error(), overlap(peaked.pdf, flat.pdf, -np.pi, np.pi), rtol=1e-8)
    assert_close(rule.predict(1 + 2 * np.pi).posterior, rule.predict(1).posterior)


@pytest.mark.parametrize(
    ("densities", "cause"),
    [
        ([stats.vonmises(2), stats.norm()], "circular"),
        ([stats.vonmises(2), stats.vonmises(2, scale=2)], "circular"),
        ([stats.vonmises_fisher([0, 1], 2), normal([0, 0])], "sphere"),
    ],
)
def test_densities_on_different_spaces_are_refused(densities, cause):
    with pytest.raises(cp.ClassipyError, match=cause):
        cp.bayes_classifier(densities)


@pytest.mark.parametrize("mass", [0.999, 1, 2.5])
def test_a_density_of_ones_own_must_be_normalised(mass):
    class Decay(stats.rv_continuous):
        def _pdf(self, x):
            return mass * np.exp(-x)

    class Halving(stats.rv_discrete):
        def _pmf(self, k):
            return mass * 0.5**k

    for pair in [Decay(a=0)(scale=1e6), stats.expon(0, 1e6)], [Halving(a=1)(), stats.geom(0.5)]:
        if mass == 1:
            assert_close(cp.bayes_classifier(pair).predict(2).posterior, [[0.5, 0.5]])
        else:
            with pytest.raises(cp.ClassipyError, match=f"total probability is {mass}"):
                cp.bayes_classifier(pair)


def test_poles_are_not_taken_for_missing_probability():
    horned = stats.make_distribution(stats.beta)(a=0.1, b=0.1)
    rule = cp.bayes_classifier([horned, stats.beta(0.1, 0.1)])
    assert_close(rule.predict(0.3).posterior, [0.5, 0.5])
