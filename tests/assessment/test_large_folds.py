"""On large data the folds share their totals, and must still equal true refits."""

import numpy as np
import pandas as pd
import pytest

from classipy.assessment.shared_totals import Union
from tests.catalogue import MODELS, Model
from tests.support import assert_close

SHARING = [m for m in MODELS if str(m) in ("lda", "qda", "dlda", "dqda", "naive_bayes", "lpm")]


@pytest.mark.parametrize("model", [*SHARING, Model("lda", {"prior": [0.2, 0.8]})], ids=str)
@pytest.mark.parametrize("nearly_collinear", [False, True])
def test_folds_equal_refits(model, nearly_collinear, monkeypatch):
    rng = np.random.default_rng(0)
    y, folds = rng.integers(2, size=27_000), rng.integers(4, size=27_000)
    x = rng.normal(size=(27_000, 10)) + 0.2 * y[:, None] + 100
    if nearly_collinear:  # which takes a second pass, by QR
        x[:, 1] = x[:, 0] + 4e-4 * x[:, 1]
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    used, total = [], Union.total
    monkeypatch.setattr(Union, "total", lambda *given: used.append(1) or total(*given))
    result = model("y ~ .", data).cv(folds).prediction.posterior
    assert used or model.name == "lpm"
    for fold in range(4):
        expected = model("y ~ .", data[folds != fold]).predict(data[folds == fold], type="probs")
        assert_close(result.loc[expected.index], expected.to_numpy(), 0, 1e-9)
