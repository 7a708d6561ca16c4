"""A matrix product that keeps its digits where large terms cancel (Ozaki and others, 2012).

Each factor is split into its leading bits and the rest. The leading parts multiply exactly,
and the other products are about a million times smaller than the terms, as is their rounding.
"""

import numpy as np

from classipy.numerics.arrays import Floats


def _leading(values: Floats) -> Floats:
    """Each column rounded to so few bits that its dot product with another is exact."""
    bits = (53 - len(values).bit_length()) // 2
    exponents = np.frexp(np.abs(values).max(axis=0, initial=0))[1] - bits
    return np.ldexp(np.rint(np.ldexp(values, -exponents)), exponents)


def split_product(a: Floats, b: Floats) -> Floats:
    """`a.T @ b`, whatever the units of each row of `b`."""
    exponents = np.frexp(np.abs(a).max(axis=1, initial=0, keepdims=True))[1]
    a, b = np.ldexp(a, -exponents), np.ldexp(b, exponents)
    a_leading, b_leading = _leading(a), _leading(b)
    rest = (a - a_leading).T @ b_leading + a.T @ (b - b_leading)
    return a_leading.T @ b_leading + rest
