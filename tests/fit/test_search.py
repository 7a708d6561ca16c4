"""A fit that came from a search repeats it in every resample."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import made_up
from tests.support import assert_close, load_data

LINKS = {"link": ["logit", "cloglog"]}
SEARCHES = {
    "backward": lambda d: cp.glm_binomial("y ~ x + z + g + w", d).step(),
    "forward": lambda d: cp.glm_binomial("y ~ 1", d).step("~ poly(x, 2) + scale(z) * g + w", k=1),
    "multinom": lambda d: cp.multinom("y ~ x", d).step({"lower": ["x"], "upper": "~ . + z + g"}),
    "twice": lambda d: cp.glm_binomial("y ~ x + z + w", d).step(k=1).step("~ . + g", k=0.5),
    "knn": lambda d: cp.knn("y ~ scale(x) + w", d).tune({"k": [1, 5, 15]}, 3, seed=1).fit,
    "step, tune": lambda d: cp.glm_binomial("y ~ x + z + w", d).step().tune(LINKS, 3, seed=1).fit,
    "tune, step": lambda d: cp.glm_binomial("y ~ x + z + w", d).tune(LINKS, 3, seed=1).fit.step(),
    "tune, tune": lambda d: (
        cp.knn("y ~ x + w", d)
        .tune({"scale": [False, True]}, 3, seed=1)
        .fit.tune({"k": [1, 9]}, 3, seed=2)
        .fit
    ),
}
each_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


def data(n=90):
    return made_up(3, n, 2).assign(w=np.random.default_rng(1).normal(size=n), secret="hidden")


def noise(seed, n, width):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, width))).add_prefix("x")
    return frame.assign(y=np.arange(n) % 2)


@each_search
def test_cv_equals_a_loop_of_true_searches(search):
    frame = data()
    fit = search(frame)
    result = fit.cv(3, seed=2)
    for fold in (1, 2, 3):
        held_out = result.fold_ids == fold
        expected = search(frame[~held_out]).predict(frame[held_out], "probs")
        assert_close(result.prediction.posterior[held_out], expected, 0, 1e-7)
    assert "chosen in each resample" in str(result)
    assert "chosen in each resample" not in str(fit.update().cv(3))
    assert cp.compare([fit], 3, seed=2).results["Accuracy"].item() == pytest.approx(result.accuracy)


@each_search
def test_a_pickle_searches_again_and_holds_nothing_else(search):
    frame = data()
    frame.loc[frame.index[:3], "y"] = None
    fit = search(frame)
    pickled = pickle.dumps(fit)
    assert b"hidden" not in pickled
    assert frame["x"].iloc[0].tobytes() not in pickled
    expected = fit.cv(3, seed=1).prediction.posterior
    assert_close(pickle.loads(pickled).cv(3, seed=1).prediction.posterior, expected, 0, 1e-9)


@pytest.mark.parametrize("name", ["backward", "knn"])
def test_loocv_and_holdout_equal_true_searches(name):
    frame, search = data(50), SEARCHES[name]
    expected = [
        search(frame.drop(i)).predict(frame.loc[[i]], "response").item() for i in frame.index
    ]
    assert_close(search(frame).loocv().posterior["b"], expected, 0, 1e-7)
    found = search(frame).holdout(seed=1).prediction.posterior
    expected = search(frame.drop(found.index)).predict(frame.loc[found.index], "probs")
    assert_close(found, expected, 0, 1e-7)


def test_bootstrap_and_validate_equal_true_searches():
    frame, search, n = data(), SEARCHES["forward"], 90
    fit, drawn = search(frame), cp.RRandom(1).sample(n, 4 * n, replace=True) - 1
    refits = [search(frame.iloc[rows]) for rows in drawn.reshape(n, 4).T]
    assert_close(fit.bootstrap(4, lambda f: f.aic, seed=1).t, [each.aic for each in refits])
    expected = [each.coef.reindex(fit.coef.index, fill_value=0).iloc[:3] for each in refits]
    assert_close(fit.bootstrap(4, seed=1).t.iloc[:, :3], expected, 1e-6)
    tests = [1 - search(frame.iloc[r]).predict(frame).error_rate for r in drawn.reshape(4, n)]
    assert_close(fit.validate(4, seed=1).results.loc["accuracy", "test"], np.mean(tests))


def test_a_search_keeps_to_the_rows_that_its_start_could_use():
    frame = data()
    frame.loc[frame.index[:8], "w"] = np.nan
    found, expected = (SEARCHES["backward"](d).cv(3, seed=1) for d in (frame, frame.dropna()))
    assert_close(found.prediction.posterior, expected.prediction.posterior, 0, 1e-9)


def test_a_later_tuning_replaces_an_earlier_one_of_the_same_setting():
    fit = cp.knn("y ~ x + z", data())
    twice = fit.tune({"k": [1, 3]}, 3, seed=1).fit.tune({"k": [9, 15]}, 3, seed=1)
    assert str(twice) == str(fit.tune({"k": [9, 15]}, 3, seed=1))


def test_an_unseeded_tuning_resamples_the_same_way_twice():
    fit = cp.knn("Species ~ .", load_data("iris")).tune({"k": [1, 5, 30]}, 2).fit
    assert_close(*(fit.cv(3, seed=1).prediction.posterior for _ in range(2)))


def test_tuning_by_leaving_one_out_works_on_fewer_rows():
    frame = data(24)
    result = cp.knn("y ~ x", frame).tune({"k": [1, 5]}, 24).fit.cv(2, seed=1)
    held_out = result.fold_ids == 1
    tuned = cp.knn("y ~ x", frame[~held_out]).tune({"k": [1, 5]}, int((~held_out).sum())).fit
    assert_close(result.prediction.posterior[held_out], tuned.predict(frame[held_out], "probs"))


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
@pytest.mark.parametrize(
    ("shape", "seeds", "search"),
    [
        ((100, 30), 4, lambda d: cp.glm_binomial("y ~ .", d).step()),
        ((60, 3), 12, lambda d: cp.knn("y ~ .", d).tune({"k": range(1, 30, 2)}, 5, seed=1).fit),
    ],
)
def test_a_search_on_noise_finds_nothing(shape, seeds, search):
    fits = [search(noise(seed, *shape)) for seed in range(seeds)]
    assert np.mean([fit.update().cv(5, seed=1).accuracy for fit in fits]) > 0.56
    assert abs(np.mean([fit.cv(5, seed=1).accuracy for fit in fits]) - 0.5) < 0.05
