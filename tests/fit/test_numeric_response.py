"""A fit need not classify: least squares, built on `Fit` alone."""

import pickle
from dataclasses import dataclass

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.assessment.folds import Resample, TrainingSet
from classipy.fit.base import Fit
from classipy.fit.method import Method
from classipy.fit.model import fit_model
from classipy.formula import prepare
from tests.support import assert_close


def cross_products(block):
    z = np.column_stack([np.ones(len(block)), block.x, block.y])
    return z.T @ (z if block.weights is None else z * block.weights[:, None])


@dataclass(frozen=True)
class LeastSquares(Method):
    name = title = "least_squares"
    response = "numbers"

    def streams(self):
        return True

    def train(self, training):
        sums = training.source.total(cross_products)
        return np.linalg.solve(sums[:-1, :-1], sums[:-1, -1])


class LeastSquaresFit(Fit):
    def tidy(self):
        return pd.DataFrame({"estimate": self._rule}, ["(Intercept)", *self._names])

    def glance(self):
        return pd.DataFrame({"nobs": [self.nobs]})

    def summary(self):
        return self

    def predict(self, newdata=None):
        return self._on_rows(newdata, self._means)

    def _means(self, rows):
        return pd.Series(rows.spread(self._rule[0] + rows.matrix[:] @ self._rule[1:]), rows.index)

    def _figures(self):
        return {}

    def _blocks(self):
        return [*self._header(), " ".join(self._names)]


def least_squares(formula, data, **options):
    options = {"subset": None, "na_action": "omit", "weights": None} | options
    return LeastSquaresFit(*fit_model(LeastSquares(), formula, data, **options))


RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.uniform(1, 9, (60, 3)), columns=[*"yxw"]).assign(g=[*"abc"] * 20)
DATA.loc[:6, "y"] = DATA.loc[20, "x"] = np.nan
KEPT = DATA.dropna()


def expected(right, y=KEPT["y"], weights=1.0):
    x, root = cp.model_matrix(right, KEPT).to_numpy(), np.sqrt(np.atleast_1d(weights))
    return np.linalg.lstsq(x * root[:, None], y * root)[0]


@pytest.mark.parametrize("lazy", [False, True])
def test_fits_prints_predicts_updates_and_pickles(lazy):
    fit = least_squares("y ~ x + g", dd.from_pandas(DATA, 10) if lazy else DATA)
    assert_close(fit.tidy()["estimate"], expected("~ x + g"))
    assert "least_squares(y ~ x + g)" in str(fit)
    assert "8 observations deleted" in str(fit)
    means = cp.model_matrix("~ x + g", KEPT) @ expected("~ x + g")
    assert_close(fit.predict().compute() if lazy else fit.predict(), means)
    smaller = fit.update("log(.) ~ . - g", weights="w")
    assert_close(smaller.tidy()["estimate"], expected("~ x", np.log(KEPT["y"]), KEPT["w"]))
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(loaded) == str(fit)
    assert_close(loaded.predict(KEPT[["x", "g"]]), means)
    refitted = loaded.update(". ~ x", **({"data": DATA} if lazy else {}))
    assert_close(refitted.tidy()["estimate"], expected("~ x"))


@pytest.mark.parametrize("left", ["y + w", "y > 5", "round(y)"])
def test_any_numeric_expression(left):
    y = KEPT.eval(left.replace("round(y)", "y.round()")).astype(float)
    assert_close(least_squares(f"{left} ~ x", DATA).tidy()["estimate"], expected("~ x", y))


@pytest.mark.parametrize("right", ["x + g", "poly(w, 2) + x"])
def test_folds(right):
    data = prepare(f"y ~ {right}", DATA, response="numbers")
    fold = TrainingSet.of(data).fold(Resample(np.arange(40, 52)))
    refitted = least_squares(f"y ~ {right}", KEPT[:40])
    assert_close(LeastSquares().train(fold.train), refitted.tidy()["estimate"])
    assert_close(fold.test.y, KEPT["y"][40:])
    assert_close(data.design.encode(KEPT).truth.y, KEPT["y"])


def test_the_response_is_copied():
    y = np.arange(5.0)
    data = prepare("y ~ x", {"y": y, "x": y**2}, response="numbers")
    y[0] = 9
    assert data.sample.y[0] == 0


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("left", "message"),
    [("g", "holds labels"), ("cbind(y, w)", "several columns"), ("y / (w < 8)", "infinite")],
)
def test_refusals(left, message, lazy):
    with pytest.raises(cp.ClassipyError, match=message):
        least_squares(f"{left} ~ x", dd.from_pandas(DATA, 3) if lazy else DATA)
