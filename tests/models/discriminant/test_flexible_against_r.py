"""rda, fda and mda against the numbers, printouts and held-out errors of klaR and mda."""

from functools import partial

import numpy as np
import pytest

import classipy as cp
from classipy.models.discriminant.solvers.mixtures import Mixture, Subclasses
from tests.support import assert_close, load_data, load_reference

CASES = load_reference("flexible")
(UNUSABLE,) = [case for case in CASES if "posterior" in case and case["posterior"][0][0] is None]
HELD_OUT = [case for case in CASES if case["model"] == "held_out"]
SEARCHES = {
    "rda": partial(cp.rda, seed=1),
    "mars": partial(cp.fda, method="mars"),
    "mars2": partial(cp.fda, method="mars", degree=2),
    "mda": partial(cp.mda, seed=1),
}


def cases(*models):
    chosen = [case for case in CASES if case["model"] in models and case is not UNUSABLE]
    return pytest.mark.parametrize("case", chosen, ids=lambda c: f"{c['model']}-{c['data']}")


def fit_of(case):
    return getattr(cp, case["model"])(case["formula"], load_data(case["data"]), **case["options"])


def below_the_call(lines):
    return lines[lines.index("") :]


def start_by_rank(problem, *_):
    """The reference's start: each class cut by rank on the first predictor."""
    sums, sample = [], problem.sample
    for k, count in enumerate(problem.counts):
        x = sample.x[sample.y == k]
        membership = np.eye(count)[x[:, 0].argsort(kind="stable").argsort() * count // len(x)].T
        white = (x - problem.means[k]) @ problem.whitening
        sums.append(np.column_stack([membership.sum(axis=1), membership @ white]))
    return Mixture.of(np.vstack(sums), len(sample) * np.eye(white.shape[1]), len(sample))


def check_canonical(fit, case):
    prediction, size = fit.predict(), fit.dimension
    assert_close(prediction.posterior.iloc[case["rows"]], case["posterior"], 0, 1e-9)
    assert_close(prediction.x.iloc[case["rows"]], case["x"], 0, 1e-8)
    assert_close(fit.centroids, np.array(case["centroids"])[:, :size], 0, 1e-8)
    assert_close(fit.values, case["values"][:size])
    assert_close(fit.percent_explained, case["percent_explained"])
    assert below_the_call(str(fit).splitlines()) == below_the_call(case["print"])


@cases("rda")
def test_rda(case):
    fit = fit_of(case)
    assert_close(fit.predict().posterior.iloc[case["rows"]], case["posterior"], 0, 1e-10)
    assert_close(fit.error_rate["apparent"], case["error"])
    assert below_the_call(str(fit).splitlines()) == below_the_call(case["print"])


@cases("fda")
def test_polynomial_fda(case):
    fit = fit_of(case)
    check_canonical(fit, case)
    if case["coef"] is not None:
        assert_close(fit.coef, case["coef"])


@cases("mda")
def test_mda_from_the_same_start(case, monkeypatch):
    if case["options"]["subclasses"] > 1:
        monkeypatch.setattr(Subclasses, "start", start_by_rank)
    # R counts the fit to the start as an iteration.
    fit = fit_of(case | {"options": case["options"] | {"iter": 4}})
    check_canonical(fit, case)
    assert_close(fit.sub_prior, case["sub_prior"])
    assert_close(fit.deviance, case["deviance"])


def test_redundant_polynomial_terms_are_left_out_where_r_gives_na():
    numbers = "age + log(lwt) + factor(race) + smoke"
    written_out = f"low ~ ({numbers})^2 + I(age^2) + I(log(lwt)^2)"
    expected = cp.fda(written_out, load_data("birthwt")).predict().posterior
    assert_close(fit_of(UNUSABLE).predict().posterior, expected, 0, 1e-9)


def errors_beside_rs(search, case):
    data, errors = load_data(case["data"]).dropna(), 0
    for fold in range(5):
        test = np.arange(len(data)) % 5 == fold
        fit = SEARCHES[search](case["formula"], data[~test])
        errors += round(fit.predict(data[test]).error_rate * test.sum())
    return errors, sum(case["errors"][search])


@pytest.mark.parametrize("search", SEARCHES)
def test_searches_predict_as_well_as_rs(search):
    """Two counts of errors differ with a standard deviation of at most the root of their sum."""
    counts = np.array([errors_beside_rs(search, case) for case in HELD_OUT])
    ours, theirs = counts.T
    assert (ours - theirs < 2 * np.sqrt(ours + theirs)).all()
    assert ours.sum() - theirs.sum() < np.sqrt(counts.sum())
