"""Every model, with what the shared contract, property and hard-case tests need to know of it.

A new model adds one line to MODELS and inherits all of those tests.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from pandas.api.types import is_string_dtype

import classipy as cp


def holds_text(column):
    """pandas does not count an object column with gaps as text."""
    return isinstance(column, pd.Series) and is_string_dtype(column.dropna())


@dataclass(frozen=True)
class Model:
    name: str
    options: dict = field(default_factory=dict)
    many_classes: bool = True
    ordered: bool = False
    """It needs three or more classes with an order, and so takes no text and no `ref`."""
    generative: bool = True
    """It takes a prior, which leave-one-out holds fixed."""
    weights: bool = False
    ignores_units: bool = True
    """Its definition does not depend on a predictor's scale."""
    ignores_row_order: bool = True
    """False only where seeded folds or starts are drawn by row position, as in R."""
    tolerance: float = 1e-8
    """For posteriors that should be equal: the accuracy to which the model is solved."""

    def __call__(self, formula, data, **options):
        if self.ordered and isinstance(data, pd.DataFrame) and holds_text(data.get("y")):
            labels = data["y"].astype(object)
            data = data.assign(
                y=pd.Categorical(labels, sorted(set(labels.dropna()), key=str.lower))
            )
        return getattr(cp, self.name)(formula, data, **(self.options | options))

    def __str__(self):
        return "-".join([self.name, *map(str, self.options.values())])

    def data(self, seed=0, n=60):
        return made_up(seed, n, 3 if self.many_classes else 2)


MODELS = [
    Model("lda", weights=True),
    Model("qda", weights=True),
    Model("glm_binomial", many_classes=False, generative=False, weights=True, tolerance=1e-7),
    Model("glm_binomial", {"link": "probit"}, many_classes=False, generative=False, weights=True),
    Model("multinom", generative=False, weights=True),
    Model("multinom", {"method": "firth"}, generative=False, weights=True, tolerance=1e-7),
    Model("polr", ordered=True, generative=False, weights=True),
    Model("polr", {"link": "cloglog"}, ordered=True, generative=False, weights=True),
    Model("lpm", many_classes=False, generative=False, weights=True),
    Model("rda", {"gamma": 0.2, "lambda_": 0.4}, ignores_units=False),
    Model("rda", {"gamma": 0, "lambda_": 0.5}),
    Model("rda", {"folds": 3, "seed": 1}, ignores_units=False, ignores_row_order=False),
    Model("fda"),
    Model("fda", {"degree": 2}),
    Model("fda", {"method": "mars"}),
    Model("fda", {"method": "mars", "degree": 2}),
    Model("mda", {"seed": 1}),
    Model("naive_bayes", weights=True),
    Model("naive_bayes", {"usekernel": True}, weights=True),
    Model(
        "naive_bayes", {"usekernel": "histogram", "laplace": 1}, weights=True, ignores_units=False
    ),
    Model("knn", {"k": 5}, generative=False, ignores_units=False),
    Model("knn", {"k": 5, "scale": True}, generative=False),
    Model("kda"),
    Model("kda", {"H": "normal"}),
    Model("dlda"),
    Model("dqda"),
    Model("nsc", {"threshold": 0.5}, ignores_units=False),
    Model("nsc", {"folds": 3, "seed": 1}, ignores_units=False, ignores_row_order=False),
    Model("hdda", ignores_units=False),
    Model("glmnet", {"lambda_": 0.02}, generative=False, weights=True, tolerance=1e-6),
    Model(
        "cv_glmnet",
        {"folds": 3, "nlambda": 3, "lambda_min_ratio": 0.1, "seed": 1},
        generative=False,
        ignores_row_order=False,
        tolerance=1e-6,
    ),
]


def each_model(**wanted):
    """Run a test on every model whose attributes have the wanted values."""
    chosen = [m for m in MODELS if all(getattr(m, key) == value for key, value in wanted.items())]
    return pytest.mark.parametrize("model", chosen, ids=str)


def made_up(seed, n, n_classes):
    """Overlapping classes of unequal size, with two numbers and a factor, on an odd index."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % n_classes
    codes[-n // 10 :] = 0
    frame = pd.DataFrame(
        {
            "y": np.array(["a", "b", "c"])[codes],
            "x": rng.normal(size=n) + 0.6 * codes,
            "z": rng.normal(size=n) * (1 + 0.3 * codes) - 0.5 * (codes == 1),
            "g": np.array(["p", "q", "r"])[np.arange(n) // n_classes % 3],
        }
    )
    return frame.iloc[rng.permutation(n)].set_axis(pd.RangeIndex(100, 100 + 2 * n, 2))
