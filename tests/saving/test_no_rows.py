"""A file holds nothing of any one row, unless it was told to."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from tests.catalogue import MODELS
from tests.saving.cases import members_of, rows, wide

pytestmark = pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")

ARE_THEIR_ROWS = [
    m for m in MODELS if m.name in ("knn", "kda") or m.options.get("usekernel") is True
]
# A knot of MARS is a value of the data, as is the lower end of a histogram.
ON_DATA_VALUES = [m for m in MODELS if {"mars", "histogram"} & set(m.options.values())]
FITTERS = {str(model): model for model in MODELS if model not in ARE_THEIR_ROWS}
FITTERS |= {
    "lm": lambda formula, data, **k: cp.lm(f"amount{formula[1:]}", data, weights=data["w"], **k),
    "glm": lambda formula, data, **k: cp.glm(f"amount{formula[1:]}", data, "Gamma", **k),
    "weights": lambda formula, data, **k: cp.multinom(formula, data, weights=data["w"], **k),
    "folds": lambda formula, data, **k: cp.cv_glmnet(
        formula, data, nlambda=4, folds=pd.Series(np.arange(len(data)) % 3, data.index), **k
    ),
    "clusters": lambda formula, data, **k: cp.multinom(formula, data, cluster=data["name"], **k),
    "stepped": lambda *a, **k: cp.multinom(*a, **k).step(k=0),
    "tuned": lambda *a, **k: cp.nsc(*a, **k).tune({"threshold": [0]}, 3, groups="k", seed=1).fit,
}


def secretive(n, n_classes):
    """The first ten rows, which a subset leaves out, have levels of their own."""
    data = rows(n=n, n_classes=n_classes).set_axis([f"secret row {i}" for i in range(n)])
    data.iloc[:10, [0, 3]] = "secret class", "secret level"
    return data.assign(name=[f"secret {i}" for i in range(n)], secret_column=1.0)


def contents(fit, path, **options):
    """The text, all numbers, and the arrays of a fit's file."""
    fit.save(path, **options)
    members, numbers = members_of(path), []
    json.loads(members["model.json"], parse_float=lambda text: numbers.append(float(text)))
    arrays = [np.load(io.BytesIO(v)) for name, v in members.items() if name.endswith(".npy")]
    return members["model.json"], np.concatenate([numbers, *(a.ravel() for a in arrays)]), arrays


@pytest.mark.parametrize("name", FITTERS)
def test_nothing_of_a_row_is_kept_and_the_size_does_not_grow(name, tmp_path):
    fitter, sizes = FITTERS[name], []
    for n in (211, 2111):
        data = secretive(n, 3 if getattr(fitter, "many_classes", True) else 2)
        fit = fitter("y ~ x + z + g", data, subset=np.arange(n) >= 10)
        text, numbers, arrays = contents(fit, tmp_path / "model")
        assert b"secret" not in text
        assert not any({n, n - 10} & set(array.shape) for array in arrays)
        private = [data[["w", "amount"]], fit.fitted]
        private += [data[["x", "z"]]] * (fitter not in ON_DATA_VALUES)
        if hasattr(fit, "residuals"):
            private.append(fit.residuals() if callable(fit.residuals) else fit.residuals)
        values = np.concatenate([each.to_numpy().ravel() for each in private])
        assert not np.isin(values[values != values.round(6)], numbers).any()
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < sizes[0] * (1.5 if fitter in ON_DATA_VALUES else 1.05)


@pytest.mark.parametrize("model", ARE_THEIR_ROWS, ids=str)
def test_a_model_that_is_its_rows_must_be_told(model, tmp_path):
    data = secretive(100, 3)
    fit = model("y ~ x + z", data, subset=np.arange(100) >= 10)
    with pytest.raises(cp.ClassipyError, match="include_rows=True"):
        fit.save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
    text, numbers, _ = contents(fit, tmp_path / "model", include_rows=True)
    assert b"secret" not in text
    assert np.isin(data["x"], numbers).tolist() == [False] * 10 + [True] * 90
    with pytest.raises(cp.ClassipyError, match="include_rows=True"):
        cp.load(tmp_path / "model").save(tmp_path / "again")


def test_text_that_is_only_compared_or_converted_is_not_kept(tmp_path):
    data = secretive(100, 2)[10:]
    fit = cp.lm(
        "as.numeric(as.character(spelt)) ~ I(tolower(name) > 'secret 5') + is.na(name):x", data
    )
    text = contents(fit, tmp_path / "model")[0]
    assert not any(f'"{value}"'.encode() in text for value in [*data["name"], *data["spelt"]])
    assert cp.load(tmp_path / "model").predict(data).equals(fit.predict(data))


def test_a_short_table_keeps_its_residuals_only_if_told(tmp_path):
    data = secretive(100, 2)[10:16]
    fit = cp.glm("s ~ x", data, "poisson", weights=[71, 72, 73, 74, 75, 76])
    text = contents(fit, tmp_path / "model")[0]
    assert b"secret" not in text
    assert b"71, 72" not in text
    assert "Deviance Residuals: left out" in str(cp.load(tmp_path / "model").summary())
    fit.save(tmp_path / "model", include_rows=True)
    assert str(cp.load(tmp_path / "model").summary()) == str(fit.summary())


@pytest.mark.parametrize("name", ["lda", "rda", "hdda", "glmnet"])
def test_with_more_columns_than_rows_no_array_points_at_a_row(name, tmp_path):
    data = wide()
    options = {"rda": {"gamma": 0.5, "lambda_": 0.5}, "glmnet": {"alpha": 0}}.get(name, {})
    arrays = contents(getattr(cp, name)("y ~ .", data, **options), tmp_path / "model")[2]
    x = data.drop(columns="y")
    gaps = [x, x - x.mean(), x - x.groupby(data["y"]).transform("mean"), (x - x.iloc[0])[1:]]
    private = np.vstack(gaps)
    private /= np.linalg.norm(private, axis=1, keepdims=True)
    stored = [np.atleast_2d(side) for a in arrays if a.ndim < 3 for side in (a, a.T)]
    stored = np.vstack([side for side in stored if side.shape[1] == x.shape[1]])
    lengths = np.linalg.norm(stored, axis=1)
    assert (np.abs(private @ stored.T) <= 0.999 * lengths).all()


def test_one_refusal_names_every_argument_to_give_again(tmp_path):
    data = rows()
    by_row = {"weights": data["w"], "subset": data["x"] > -1, "cluster": np.arange(len(data)) % 9}
    fit = cp.lm("amount ~ x", data, **by_row)
    fit.save(tmp_path / "model")
    loaded = cp.load(tmp_path / "model")
    with pytest.raises(cp.ClassipyError) as caught:
        loaded.update(data=data)
    assert all(f"{name}=..." in str(caught.value) for name in by_row)
    assert loaded.update(data=data, **by_row).vcov.equals(fit.vcov)
