"""A logistic fold equals a fit to its training rows, whatever the other folds found."""

import numpy as np
import pytest

import classipy as cp
from classipy.models.regression.solvers import few_rows
from tests.catalogue import made_up
from tests.support import assert_close


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
@pytest.mark.parametrize(("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3)])
@pytest.mark.parametrize("options", [{}, {"maxit": 2}])
@pytest.mark.parametrize("separable", [False, True])
def test_folds_equal_cold_refits(model, n_classes, options, separable):
    data, folds = made_up(1, 90, n_classes), np.arange(90) % 5
    if separable:  # but for rows that only the last fold holds out
        data.loc[folds != 4, "x"] += 20 * (data["y"] == "a")
    result = model("y ~ poly(x, 2) + z + g", data, **options).cv(folds).prediction.posterior
    for fold in range(5):
        refit = model("y ~ poly(x, 2) + z + g", data[folds != fold], **options)
        expected = refit.predict(data[folds == fold], type="probs")
        assert_close(result.loc[expected.index], expected.to_numpy(), 0, 1e-7)


@pytest.mark.parametrize(("model", "n_classes"), [(cp.glm_binomial, 2), (cp.multinom, 3)])
def test_large_folds_start_from_their_own_rows(model, n_classes, monkeypatch):
    data, folds = made_up(1, 45_000, n_classes), np.arange(45_000) % 3 // 2
    monkeypatch.setattr(few_rows, "LEAST_WORK", 0)

    def held_out(rows):
        return model("y ~ x + z + g", rows).cv(folds).prediction.posterior[folds == 1]

    found = held_out(data)
    refit = model("y ~ x + z + g", data[folds == 0])
    assert_close(found, refit.predict(data[folds == 1], type="probs").to_numpy(), 0, 1e-8)
    data.loc[folds == 1, "y"] = data["y"][folds == 1].to_numpy()[::-1]
    np.testing.assert_array_equal(held_out(data), found)
