"""Offsets, counted responses and formulas with no intercept, against the plain likelihood."""

import numpy as np
import pytest
from scipy import special

import classipy as cp
from tests.support import assert_close
from tests.twin.cases import pick
from tests.twin.plain.regression import grouped_logit
from tests.twin.thresholds import LOWERED, lowered


@pytest.mark.parametrize("seed", range(40))
def test_predictions_are_the_twins(seed):
    rng, n = np.random.default_rng(seed), 150
    intercept, has_offset, grouped = rng.random(3) < 0.5
    x, g, w = rng.normal(size=n), np.arange(n) % 3, rng.integers(1, 4, n)
    offset = has_offset * (pick(rng, 0, 2) + rng.normal(size=n))
    trials = rng.integers(1, 9, n) if grouped else np.ones(n, int)
    events = rng.binomial(trials, special.expit(x + offset - offset.mean()))
    x = (x + pick(rng, 0, 100)) * pick(rng, 1, 1e-4, 1e3)
    data = {"x": x, "g": g, "w": w, "o": offset, "s": events, "f": trials - events}
    with_factor = rng.random() < 0.5
    columns = [x, *([g == 0, g == 1, g == 2] if with_factor else [np.ones(n)] * int(intercept))]
    right = "x" + " + factor(g)" * with_factor + " + offset(o)" * int(has_offset)
    formula = f"{'cbind(s, f)' if grouped else 's'} ~ {right}{'' if intercept else ' - 1'}"
    with lowered([name for name in LOWERED if rng.random() < 0.5]):
        found = cp.glm_binomial(formula, data, weights="w").predict(data, type="probs")
    expected = grouped_logit(np.column_stack(columns), w * events, w * trials, offset)
    assert_close(found.to_numpy()[:, 1], expected, 0, 1e-6)
