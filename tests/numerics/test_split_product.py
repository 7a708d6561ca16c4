"""The split product against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from classipy.numerics.split_product import split_product

exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("width", [2, 7, 8, 40])
@pytest.mark.parametrize("decades", [0, 30])
def test_terms_that_cancel_leave_far_less_than_their_rounding(width, decades):
    rng = np.random.default_rng(width)
    a, b = rng.normal(size=(width, 3)), rng.normal(size=(width, 20))
    b[-1] = -(a[:-1, 0] @ b[:-1]) / a[-1, 0]
    units = 10.0 ** rng.uniform(-decades, decades, (width, 1))
    a, b = a / units, b * units
    exact = (exactly(a).T @ exactly(b)).astype(float)
    allowed = 2.3e-16 * np.abs(exact) + 1e-20 * (np.abs(a).T @ np.abs(b))
    assert (np.abs(split_product(a, b) - exact) <= allowed).all()
    assert (np.abs(a.T @ b - exact) > allowed).any()


@pytest.mark.parametrize(("n_a", "n_b"), [(0, 4), (2, 0), (2, 4)])
def test_zeros_and_empty_factors(n_a, n_b):
    found = split_product(np.zeros((3, n_a)), np.zeros((3, n_b)))
    np.testing.assert_array_equal(found, np.zeros((n_a, n_b)), strict=True)
