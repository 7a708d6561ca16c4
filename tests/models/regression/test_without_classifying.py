"""Inference needs a regression's record, and no classifier, whole design or fit."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import classipy as cp
from classipy.fit.base import Fit, parts_of
from classipy.fit.rows import Absent
from classipy.formula import prepare
from classipy.models.regression.deviance_mixin import DevianceMixin
from classipy.models.regression.glm_binomial import Binomial
from classipy.models.regression.inference.stepwise import search
from classipy.models.regression.inference.submodels import Refitter
from classipy.models.regression.influence import InfluenceMixin
from tests.catalogue import made_up
from tests.support import assert_close

MROZ = cp.load_dataset("mroz")
FORMULA = "inlf ~ educ + city + age + exper"


class PlainFit(DevianceMixin, InfluenceMixin, Fit):
    def predict(self, newdata=None):
        raise NotImplementedError

    def summary(self):
        return self

    def _figures(self):
        return {}

    def _blocks(self):
        return self._estimate_blocks()


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.tidy(conf_int=True),
        lambda fit: fit.glance(),
        lambda fit: fit.confint(method="profile"),
        lambda fit: cp.anova(fit.update(". ~ . - age"), fit),
        lambda fit: fit.anova(),
        lambda fit: fit.drop1(),
        lambda fit: fit.add1("~ . + kids"),
        lambda fit: fit.step().step_path,
        lambda fit: fit.residuals("partial"),
        lambda fit: fit.cooks_distance,
        lambda fit: fit.vif(),
    ],
)
def test_a_fit_that_is_no_classifier(ask):
    fit = cp.glm_binomial(FORMULA, MROZ)
    assert str(ask(PlainFit(*parts_of(fit)))) == str(ask(fit))


def test_a_search_starts_from_a_method_and_its_data():
    method, data = Binomial(), prepare(FORMULA, MROZ)
    refitter = Refitter(method, data, method.solve(data.sample), lambda f: prepare(f, MROZ))
    chosen, _ = search(refitter, None, None, k=2, trace=False, steps=10)
    assert chosen.design.formula == "inlf ~ educ + age + exper"


def test_a_fit_without_rows_keeps_its_sandwich():
    fit = cp.lpm(FORMULA, MROZ, se="HC0")
    x = cp.model_matrix(FORMULA, MROZ).to_numpy()
    half = np.linalg.pinv(x) * fit.residuals().to_numpy()
    assert_close(replace(fit, _rows=Absent()).vcov, half @ half.T, 1e-9)


@pytest.mark.parametrize(
    ("model", "ask"),
    [
        (cp.glm_binomial, lambda fit: fit.summary()),
        (cp.glm_binomial, lambda fit: fit.residuals("partial")),
        (cp.glm_binomial, lambda fit: fit.cooks_distance),
        (cp.glm_binomial, lambda fit: fit.predict(se_fit=True)),
        (cp.multinom, lambda fit: fit.residuals()),
        (cp.lpm, lambda fit: fit.summary()),
    ],
)
def test_a_wide_factor_is_never_written_out_whole(model, ask):
    n_rows, n_levels = 60_000, 200
    data = made_up(0, n_rows, 2).assign(h=[f"h{i % n_levels}" for i in range(n_rows)])
    fit = model("y ~ x + h", data)
    tracemalloc.start()
    try:
        ask(fit)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n_rows * n_levels / 2
