"""Run one seeded case through classipy and through the twin, and compare the posteriors."""

import warnings
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import classipy as cp
from tests.twin.cases import N_NEW, Shape, draw_case, give_new_rows_known_levels, pick
from tests.twin.pairs import DASK_FITTERS
from tests.twin.plain.answers import OPEN, Refused
from tests.twin.plain.path import Twin
from tests.twin.storage import store
from tests.twin.thresholds import LOWERED, lowered

ROWS_LEFT_OUT = 3
"""The twin refits without each odd row, and without this many others."""


def _last_digits_changed(seed):
    """Moves each value by a few units in its last place. Equal values stay equal."""

    def nudge(x):
        is_code = (np.nan_to_num(x) % 1 == 0).all(axis=0) & (np.nanmax(np.abs(x), axis=0) < 1e5)
        return x * (1 + 1e-15 * np.sin(np.frexp(x)[0] * 1e9 * seed) * ~is_code)

    return nudge


def _agree(found, twin, ask, tolerance, tally):
    """Assert that the posteriors agree, and give the number of rows that were compared.

    Where the data's own last digits move the twin's answer, classipy's may move as much.
    """
    expected = ask(twin)
    settled = expected[:, 0] != OPEN
    found, expected = np.asarray(found)[settled], expected[settled]
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected), "which rows are scored")
    errors = np.abs(found - expected).max(axis=1, initial=0)
    allowed = np.full(len(errors), tolerance)
    if (errors > allowed).any():
        for seed in (1, 2, 3):
            moved = ask(replace(twin, nudge=_last_digits_changed(seed)))[settled]
            allowed += 3 * np.nan_to_num(np.abs(moved - expected) * (moved != OPEN)).max(axis=1)
        tally["rows that agree only as far as the data's last digits allow"] += int(
            (errors > tolerance).sum()
        )
    wrong = errors > allowed
    assert not wrong.any(), (
        f"off by {errors[wrong].max():.2g} in rows {np.flatnonzero(settled)[wrong][:8]}:\n"
        f"{found[wrong][:3]}, where the twin has\n{expected[wrong][:3]}"
    )
    tally["rows that the definition leaves open"] += int((~settled).sum())
    return int((errors <= tolerance).sum())


def _held_out(run, shape):
    """The posteriors from resampling, all missing if it was refused because no refit works."""
    try:
        return run().posterior.to_numpy()
    except cp.ClassipyError as error:
        if "could not be refitted on any fold" not in str(error):
            raise
        return np.full(shape, np.nan)


class Trial:
    """One model on one case. Everything about it follows from the seed."""

    def __init__(self, pair, seed, shape=Shape()):  # noqa: B008  (a Shape is frozen)
        rng = np.random.default_rng([seed, zlib.crc32(str(pair).encode())])
        self.pair, self.rng, self.tally = pair, rng, Counter()
        self.case = case = draw_case(rng, shape, **pair.takes)
        self.options = {name: pick(rng, *values) for name, values in pair.choices.items()}
        model, as_codes = pair.plain_model(case, self.options), pair.name == "naive_bayes"
        twin = Twin(case.frame, case.terms, case.chosen, model, case.prior, as_codes)
        give_new_rows_known_levels(rng, case, twin.rows)
        self.twin = replace(twin)
        streams = pair.name in DASK_FITTERS and not self.options.get("usekernel")
        small = shape == Shape()
        lazy = small and streams and case.suits_dask and rng.random() < 0.05
        train, new = case.frame[:-N_NEW], case.frame[-N_NEW:].drop(columns=["y", "w"])
        self.data, self.library = store(rng, train, case.kinds, is_new=False, dask=lazy)
        self.new, self.new_library = store(
            rng, new, case.kinds, is_new=True, dask=rng.random() < 0.01
        )
        lowers = small and rng.random() < 0.3
        self.thresholds = [name for name in LOWERED if lowers and rng.random() < 0.5]

    def __str__(self):
        return (
            f"{self.pair.name}({self.case.formula!r}, {self.options}), {len(self.twin.rows)} rows "
            f"of {self.library}, with new rows of {self.new_library}; kinds {self.case.kinds}; "
            f"odd rows {self.case.odd_rows}; lowered {self.thresholds}"
        )

    def fit(self):
        given = {"subset": self.case.subset, **self.options}
        if self.case.weighted:
            given["weights"] = "w"
        if self.case.prior is not None:
            labels = self.case.frame["y"].cat.categories
            prior = self.case.prior[labels.isin(self.twin.levels)]
            given["prior"] = prior / prior.sum()
        return self.pair.fitter(self.case.formula, self.data, **given)

    def _compare(self, check, found, ask):
        count = _agree(found, self.twin, ask, self.pair.tolerance, self.tally)
        self.tally[f"rows compared in {check}"] += count
        return count

    def predict(self, fit):
        found = fit.predict(self.new, type="probs")
        found = found.compute() if self.new_library == "dask" else found
        return self._compare("predict", found, lambda twin: twin.predict(self.case.new_rows))

    def cv(self, fit):
        folds = self.rng.permutation(fit.nobs) % 3
        found = _held_out(lambda: fit.cv(folds).prediction, (fit.nobs, len(fit.levels)))
        return self._compare("cv", found, lambda twin: twin.cv(folds))

    def loocv(self, fit):
        odd = np.flatnonzero(np.isin(self.twin.rows, self.case.odd_rows))
        rows = np.union1d(odd, self.rng.integers(fit.nobs, size=ROWS_LEFT_OUT))
        found = _held_out(fit.loocv, (fit.nobs, len(fit.levels)))
        return self._compare("loocv", found[rows], lambda twin: twin.loocv(rows))

    def _outcome(self, checks):
        try:
            fit = self.fit()
        except cp.ClassipyError as error:
            try:
                expected = self.twin.predict(self.case.new_rows)
            except Refused:
                return "cases that both refuse"
            if self.pair.takes["ordered"] and len(self.twin.levels) < 3:
                return "cases that both refuse"
            if (expected[~np.isnan(expected)] != OPEN).any():
                pytest.fail(f"Only classipy refuses: {error}")
            return "cases with nothing to compare"
        assert (fit.levels, fit.nobs) == (self.twin.levels, len(self.twin.rows))
        checks = ["predict"] if self.library == "dask" else checks
        compared = sum(getattr(self, check)(fit) for check in checks)
        return "cases compared" if compared else "cases with nothing to compare"

    def run(self, checks=None):
        """Compare, and count what was compared. By default one kind of resampling is drawn."""
        if checks is None:
            kinds = ["cv", "loocv", None]
            odds = [0.3, 0.1, 0.6] if self.pair.slow else [0.4, 0.5, 0.1]
            if len(self.twin.rows) > 30 * self.pair.share:  # too many costly refits
                odds = [0.3, 0, 0.7]
            checks = filter(None, ["predict", kinds[self.rng.choice(3, p=odds)]])
        with warnings.catch_warnings(), lowered(self.thresholds):
            warnings.simplefilter("ignore", cp.ClassipyWarning)
            self.tally[self._outcome(checks)] += 1
        return self.tally
