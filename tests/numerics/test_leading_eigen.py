"""Lanczos' shortcut against matrices whose eigenvalues are known."""

import numpy as np
import pandas as pd
import pytest

import classipy as cp
from classipy.numerics import leading_eigen
from tests.support import assert_close

SIZE = 240
SPECTRA = {
    "falling": 1 / np.arange(1, SIZE + 1),
    "crowded": np.linspace(1, 0.9, SIZE),
    "steep": 0.2 ** np.arange(SIZE),
    "a repeated first": np.r_[1, 1, 1, 0.5 ** np.arange(1, SIZE - 2)],
    "a tie at the cut": np.r_[4, 3, 2, 1, 1, 0.5 ** np.arange(1, SIZE - 4)],
    "all equal": np.ones(SIZE),
    "two values": np.r_[[2] * 3, [1] * (SIZE - 3)],
    "rank 2": np.r_[2, 1, np.zeros(SIZE - 2)],
    "rank 4": np.r_[4, 3, 2, 1, np.zeros(SIZE - 4)],
}


@pytest.fixture
def small_sizes_too(monkeypatch):
    monkeypatch.setattr(leading_eigen, "FEWEST_FOR_LANCZOS", 0)


@pytest.mark.usefixtures("small_sizes_too")
@pytest.mark.parametrize(("unit", "order"), [(1, "C"), (1e-130, "F"), (1e130, "F")])
@pytest.mark.parametrize("rotated", [True, False])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_the_greatest_eigenvalues_are_found(spectrum, rotated, unit, order):
    rng, wanted = np.random.default_rng(0), SPECTRA[spectrum]
    turn = np.linalg.qr(rng.normal(size=(SIZE, SIZE)))[0] if rotated else np.eye(SIZE)
    root = np.hstack([turn * np.sqrt(wanted), np.zeros((SIZE, 3))])
    values, vectors = leading_eigen.leading_eigen(np.asarray(root * unit, order=order), 4)
    values = values / unit**2
    assert_close(values, wanted[3::-1], rtol=0, atol=1e-13)
    # In tiny units, LAPACK's own vectors for a tie have fewer digits.
    residual = 1e-11 if unit < 1 and spectrum == "two values" else 1e-13
    assert_close(root @ (root.T @ vectors), vectors * values, rtol=0, atol=residual)
    assert_close(vectors.T @ vectors, np.eye(4), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("shape", "is_full"), [((599, 640), True), ((600, 640), False), ((700, 600), False)]
)
def test_pca_gives_the_scores_of_prcomp_on_both_sides_of_the_threshold(monkeypatch, shape, is_full):
    calls, eigh = [], leading_eigen.eigh
    monkeypatch.setattr(leading_eigen, "eigh", lambda *a, **k: calls.append(a) or eigh(*a, **k))
    data = pd.DataFrame(np.random.default_rng(0).normal(size=shape) + 1e9).add_prefix("x")
    found = cp.model_matrix("~ pca(., k = 5) - 1", data)
    assert_close(found.to_numpy(), cp.prcomp(data, rank=5).x, rtol=0, atol=1e-10)
    assert bool(calls) == is_full
