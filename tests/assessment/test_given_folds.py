"""Groups, splitters and (train, test) positions."""

import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.assessment.folds import Resample
from classipy.assessment.schemes import cv_scheme
from classipy.fit.base import parts_of
from tests.support import assert_close


class Forward:
    """A splitter that trains on the past."""

    def split(self, x, y=None, groups=None):
        for start in (len(x) // 2, 3 * len(x) // 4):
            yield np.arange(start), np.arange(start, start + len(x) // 4)


@pytest.fixture(scope="module")
def visits():
    """A person's visits are alike, and tell nothing of anyone else."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=30), "z": rng.normal(size=30), "y": [0, 1] * 15})
    rows = people.loc[people.index.repeat(4)].rename_axis("person").reset_index()
    return rows.assign(
        x=rows["x"] + rng.normal(0, 0.01, 120), name="p" + rows["person"].astype(str)
    )


def test_groups_stay_whole(visits):
    fit = cp.knn("y ~ x + z", visits, k=1)
    result = fit.cv(5, 2, seed=1, groups="name")
    assert (result.fold_ids.groupby(visits["person"]).nunique() == 1).all(axis=None)
    assert fit.cv(5, seed=1).accuracy > 0.95 > 0.7 > result.accuracy
    assert result.accuracy == fit.cv(result.fold_ids).accuracy
    for values in (visits["name"], visits["name"][::-1], visits["name"].tolist()):
        assert fit.cv(5, 2, seed=1, groups=values).fold_ids.equals(result.fold_ids)
    for other in (
        fit.tune({"k": [1, 3]}, 5, 1, repeats=2, groups="name"),
        cp.compare([fit], 5, 2, 1, groups="name"),
    ):
        assert other.fold_ids.equals(result.fold_ids)
    assert fit.cv(groups=visits["person"] % 3).fold_ids.max() == 3


def test_groups_follow_the_rows_that_the_fit_kept(visits):
    fit = cp.lda("y ~ x", visits, subset="person > 4")
    expected = fit.cv(3, seed=1, groups="person").fold_ids
    assert (expected.groupby(visits["person"]).nunique() == 1).all()
    for values in (visits["person"], visits["person"].to_numpy(), visits["person"].to_numpy()[20:]):
        assert fit.cv(3, seed=1, groups=values).fold_ids.equals(expected)
    assert b"p29" not in pickle.dumps(fit.tune({"prior": [None]}, 3, groups="name"))


def test_time_ordered_folds_equal_refits(visits):
    fit, pairs = cp.lda("y ~ scale(x) + z", visits), list(Forward().split(visits))
    refits = [fit.update(data=visits.iloc[a]).predict(visits.iloc[b]) for a, b in pairs]
    for folds in (Forward(), pairs, iter(pairs), [(range(60), range(60, 90)), pairs[1]]):
        result = fit.cv(folds)
        assert_close(result.prediction.posterior, pd.concat([p.posterior for p in refits]))
        assert result.fold_ids.tolist() == [0] * 60 + [1] * 30 + [2] * 30
    assert_close(cp.compare([fit], Forward()).results["Error"], result.error_rate)
    assert_close(fit.tune({"prior": [None]}, pairs).results["Accuracy"], result.accuracy)


def test_splits_that_test_a_row_again_are_repeats(visits):
    result = cp.lda("y ~ x", visits).cv(2 * list(Forward().split(visits)))
    assert result.resamples.index.tolist() == [(1, 1), (1, 2), (2, 1), (2, 2)]


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 4},
        {"folds": 4, "groups": "person"},
        {"folds": np.arange(120) % 3},
        {"folds": Forward()},
        {"folds": list(Forward().split(range(120)))},
    ],
)
def test_repeated_rows_do_not_straddle_inner_folds(visits, options):
    rows = parts_of(cp.lda("y ~ x", visits))[1].training_set()
    drawn = np.random.default_rng(0).integers(120, size=120)
    replicate = rows.fold(Resample(np.arange(120), drawn)).train
    resamples = cv_scheme(replicate, repeats=1, seed=1, **options).resamples
    assert len(resamples) > 1
    for each in resamples:
        train, test = replicate.fold(each).train.positions, drawn[each.held_out]
        unit = 4 if "groups" in options else 1
        assert not np.isin(train // unit, test // unit).any()
        if isinstance(options["folds"], Forward | list):
            assert train.max() < test.min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "persn"}, "'person'"),
        ({"groups": [1, 2]}, "2 values"),
        ({"groups": 3}, "one value a row"),
        ({"groups": [1] * 120}, "two groups"),
        ({"groups": [1, 2, 3, None] * 30}, "missing in row 3"),
        ({"groups": "person", "folds": [1, 2] * 60}, "leave groups out"),
        ({"folds": Forward(), "repeats": 2}, "repeated"),
        ({"folds": [(range(60), range(50, 70))]}, "also trains"),
        ({"folds": [(range(60), range(60, 121))]}, "from 0 to 119"),
        ({"folds": [(range(60), [])]}, "at least one of each"),
        ({"folds": [(range(60), range(60, 90)), 3]}, "Split 2"),
        ({"folds": iter([])}, "from 1 to"),
        ({"folds": Forward}, "number of folds"),
    ],
)
def test_bad_groups_and_splits(visits, options, message):
    with pytest.raises(cp.ClassipyError, match=message):
        cp.lda("y ~ x", visits).cv(**options)
