"""Numbers as R rounds and writes them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from classipy.numerics.arrays import Floats

EPSILON = math.ulp(1.0)
_NON_FINITE = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}


def format_numbers(values: ArrayLike, digits: int = 7, nsmall: int = 0) -> list[str]:
    """R's `format()` of a vector: one notation, one count of decimals and one width.

    NaN is written NA. An array of integer type is written in full, as R's integers are.

    >>> format_numbers([1.5, 100, float("nan")])
    ['  1.5', '100.0', '   NA']
    """
    array = np.asarray(values).ravel()
    if array.dtype.kind in "iu":
        cells, width = [str(value) for value in array.tolist()], 0
    else:
        numbers = (array.astype(float) + 0.0).tolist()  # adding zero drops the sign of -0.0
        spec, width = _notation([x for x in numbers if math.isfinite(x)], digits, nsmall)
        cells = [format(x, spec) if math.isfinite(x) else _NON_FINITE[str(x)] for x in numbers]
    width = max([width, *map(len, cells)])
    return [cell.rjust(width) for cell in cells]


def format_number(value: float, digits: int = 7, nsmall: int = 0) -> str:
    """R's `format()` of one number.

    >>> format_number(0.00001234567, 3)
    '1.23e-05'
    """
    return format_numbers([value], digits, nsmall)[0].lstrip()


def _notation(finite: list[float], digits: int, nsmall: int) -> tuple[str, int]:
    """The format and width that show each number to `digits`: fixed, unless that is wider."""
    if not finite:
        return "", 0
    whole, decimals, figures, exponent_width = 1, 0, 1, 4
    for x in finite:
        mantissa, _, exponent = f"{abs(x):.{max(digits, 1) - 1}e}".partition("e")
        power = int(exponent)
        needed = max(len(mantissa.replace(".", "").rstrip("0")), 1)
        # 9996 to three digits is 1.00e+04, but in fixed notation it keeps its four places.
        carried = 0 < power <= 22 and abs(x) < 10.0**power - 0.5 / 10.0 ** max(digits - power, 0)
        whole = max(whole, (x < 0) + max(power + 1 - carried, 1))
        decimals = max(decimals, needed - power - 1)
        figures = max(figures, needed)
        exponent_width = max(exponent_width, len(exponent) + 1)
    scientific = any(x < 0 for x in finite) + figures + (figures > 1) + exponent_width
    if whole + decimals + (decimals > 0) > scientific:
        return f".{figures - 1}e", scientific
    decimals = max(decimals, nsmall)
    return f".{decimals}f", whole + decimals + (decimals > 0)


def round_decimals(values: ArrayLike, decimals: int) -> Floats:
    """R's `round()`: the nearer of the two candidates as doubles, and the even one on a tie.

    >>> round_decimals([0.15, 0.25, 0.35], 1).tolist()
    [0.1, 0.2, 0.3]
    """
    x = np.asarray(values, dtype=float)
    size = np.abs(x)
    with np.errstate(all="ignore"):
        scale = np.float64(10.0) ** decimals
        steps = np.floor(size * scale)
        down, up = steps / scale, np.ceil(size * scale) / scale
        below, above = size - down, up - size
        nearer = np.where((below < above) | ((below == above) & (steps % 2 == 0)), down, up)
        has_digits_to_lose = decimals + (np.frexp(size)[1] - 0.5) * math.log10(2) <= 15
    return np.where(has_digits_to_lose & np.isfinite(nearer), np.copysign(nearer, x), x)


def signif(values: ArrayLike, digits: int = 6) -> Floats:
    """R's `signif()`.

    >>> signif([123456.0, 0.0012345], 2).tolist()
    [120000.0, 0.0012]
    """
    x = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        shift = max(digits, 1) - 1 - np.floor(np.log10(np.abs(x)))
        scale = 10.0 ** np.abs(shift)
        rounded = np.where(shift > 0, np.rint(x * scale) / scale, np.rint(x / scale) * scale)
    return np.where(np.isfinite(rounded), rounded, x)


def zapsmall(values: ArrayLike, digits: int = 7) -> Floats:
    """R's `zapsmall()`: round away whatever is negligible beside the largest finite value.

    >>> zapsmall([1.0, 1e-20]).tolist()
    [1.0, 0.0]
    """
    x = np.asarray(values, dtype=float)
    largest = np.abs(x[np.isfinite(x)]).max(initial=0.0)
    decimals = max(digits - math.log10(largest), 0) if largest > 0 else digits
    return round_decimals(x, math.floor(decimals + 0.5))


def format_pvalues(values: ArrayLike, digits: int = 5) -> list[str]:
    """R's `format.pval()`.

    >>> format_pvalues([0.0312, 1e-7, 1e-30], 3)
    ['0.0312', '1e-07', '<2e-16']
    """
    p = np.asarray(values, dtype=float).ravel()
    cells = np.full(len(p), "NA", dtype=object)
    tiny, shown = p < EPSILON, p >= EPSILON
    with np.errstate(all="ignore"):
        fixed = np.log10(p) >= (-4 if digits > 1 else -3)
    for group in (shown & fixed, shown & ~fixed):
        cells[group] = format_numbers(p[group], digits)
    if tiny.any():
        # The bound gives up digits, and then its space, to stay as narrow as its neighbours.
        bound_digits = max(digits - 2, 1)
        width = max(map(len, cells[shown]), default=0)
        if width and bound_digits > 1 and bound_digits + 6 > width:
            bound_digits = max(width - 7, 1)
        space = "" if bound_digits == 1 and width <= 6 else " "
        cells[tiny] = f"<{space}{format_number(EPSILON, bound_digits)}"
    return cells.tolist()


def format_ratios(values: ArrayLike) -> list[str]:
    """Plain decimals, with enough places for four digits of the smallest, but six to ten.

    >>> format_ratios([1.2, 0.00002366, 1e-20])
    ['1.20000000', '0.00002366', '<0.0000000001']
    """
    ratios, least, most = np.asarray(values, dtype=float).ravel(), 1e-10, 1e10
    decimals = min(3 - math.floor(math.log10(ratios[ratios >= least].min(initial=1e-3))), 10)

    def written(ratio: float) -> str:
        if not math.isfinite(ratio):
            return _NON_FINITE[str(ratio)]
        if 0 < ratio < least:
            return f"<{least:.10f}"
        return f">{most:.0f}" if ratio > most else f"{ratio:.{decimals}f}"

    return [written(ratio) for ratio in ratios.tolist()]


def format_label(label: object) -> str:
    """A class, row or column label as R names it.

    >>> format_label(True), format_label(2.0), format_label("Yes")
    ('TRUE', '2', 'Yes')
    """
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, float | np.floating):
        return format_number(float(str(label)), 15)  # by str, so that a float32 0.1 stays 0.1
    if isinstance(label, tuple):
        return " ".join(map(format_label, label))
    return str(label)
