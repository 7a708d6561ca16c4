"""The six-scenario experiment."""

import numpy as np
import pytest
from scipy import stats

import classipy as cp
from classipy.errors import warn
from classipy.models.bayes.scenarios import compare_scenarios


def test_methods_share_training_sets_that_differ_between_repeats():
    seen = []

    def recorded(formula, data):
        seen.append(data)
        return cp.lda(formula, data)

    study = compare_scenarios({"a": recorded, "b": recorded}, repeats=2, seed=1)
    assert all(a.equals(b) for a, b in zip(seen[::2], seen[1::2], strict=True))
    assert len({data["x1"].iloc[0] for data in seen}) == 12
    assert [len(data) for data in seen[::4]] == [40, 40, 100, 100, 100, 100]
    assert study.errors["a"].equals(compare_scenarios({"a": cp.lda}, 2, seed=1).errors["a"])


def test_errors_are_those_of_unseen_rows():
    results = compare_scenarios({"LDA": cp.lda, "1-NN": cp.knn}, 8, n=1000, seed=1).results
    assert results.loc[1, "LDA"] == pytest.approx(stats.norm.cdf(-np.sqrt(0.5)), abs=0.015)
    assert (results["1-NN"] > 0.2).all()


def test_the_figure_shows_each_scenarios_means():
    study = compare_scenarios({"LDA": cp.lda, "QDA": cp.qda}, 3, seed=1)
    means = [ax.collections[-1].get_offsets()[:, 1] for ax in study.plot()]
    np.testing.assert_allclose(means, study.results)


def test_a_warning_comes_once_with_its_count():
    def noisy(formula, data):
        warn("Stopped early.", cp.ConvergenceWarning)
        return cp.lda(formula, data)

    with pytest.warns(cp.ConvergenceWarning) as caught:
        compare_scenarios({"noisy": noisy}, 2, seed=1)
    assert [str(each.message) for each in caught] == ["In 12 of 12 training sets: Stopped early."]


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([cp.lda], {}, "fitters by name"),
        ({"LDA": "lda"}, {}, "fitters by name"),
        ({"KNN": lambda f, data: cp.knn(f, data).tune({"k": [1]})}, {}, "'KNN' must return a fit"),
        ({"LDA": cp.lda}, {"repeats": 10**6}, "repeats must be"),
        ({"LDA": cp.lda}, {"n": 1}, "n must be"),
    ],
)
def test_refusals(methods, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        compare_scenarios(methods, **options)
