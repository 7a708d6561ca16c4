"""The package as a whole: its data, its tour, its imports and its threads."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import classipy as cp
from classipy.__main__ import main
from tests.catalogue import made_up

SHAPES = {
    "anes96": (944, 10),
    "default": (10_000, 4),
    "doctors": (10, 4),
    "downs": (30, 3),
    "iris": (150, 5),
    "khan": (63, 2309),
    "khan_test": (20, 2309),
    "mroz": (753, 23),
    "nitrofen": (50, 5),
    "smarket": (1250, 9),
    "wagepan": (4360, 9),
    "weekly": (1089, 9),
    "wines": (178, 14),
}


def test_datasets():
    assert {name: cp.load_dataset(name).shape for name in cp.list_datasets()} == SHAPES
    with pytest.raises(cp.ClassipyError, match="Did you mean 'wines'"):
        cp.load_dataset("wine")


def test_the_version_is_the_installed_one():
    assert cp.__version__ == metadata.version("classipy")


def test_results_are_of_the_exported_types():
    fit = cp.knn("y ~ x", made_up(0, 40, 2))
    results = {
        cp.Fit: fit,
        cp.Classifier: fit,
        cp.NumericFit: cp.lm("x ~ z", made_up(0, 40, 2)),
        cp.Prediction: fit.predict(),
        cp.ConfusionMatrix: fit.predict().confusion(),
        cp.Roc: cp.roc(fit.predict()),
        cp.Resampling: fit.cv(3),
        cp.Tuning: fit.tune({"k": [1, 3]}, 3),
        cp.Comparison: cp.compare([fit, fit], 3),
        cp.Bootstrap: fit.bootstrap(3, lambda each: each.nobs),
    }
    assert [kind for kind, result in results.items() if not isinstance(result, kind)] == []


def test_tour(capsys):
    main()
    printed = capsys.readouterr().out
    for call in ("lda(", "qda(", "glm_binomial(", "multinom("):
        assert f"\n{call}" in printed


def test_a_plain_fit_imports_nothing_heavy():
    code = (
        "import sys, classipy as cp;"
        "str(cp.glm_binomial('inlf ~ educ', cp.load_dataset('mroz')).summary());"
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"matplotlib", "dask", "sklearn", "statsmodels", "scipy.stats", "scipy.optimize"}
    assert heavy.isdisjoint(loaded.stdout.split())


@pytest.mark.parametrize("model", [cp.lda, cp.qda, cp.multinom])
def test_threads_change_neither_answers_nor_blas_settings(model):
    data = made_up(0, 150_000, 3)

    def fitted(_=None):
        return model("y ~ x + z + g", data).fitted.to_numpy()

    with threadpool_limits(1):
        alone = fitted()
    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(3) as callers:
            assert all(np.array_equal(result, alone) for result in callers.map(fitted, range(3)))
        assert threadpool_info() == before
