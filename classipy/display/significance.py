"""How the cells of coefficient and deviance tables are written, with their stars."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from classipy.display.cells import labelled_grid
from classipy.display.grid import Grid, TextColumn
from classipy.display.numbers import format_numbers, format_pvalues, round_decimals, zapsmall
from classipy.numerics.arrays import Floats

LEGEND = ("---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."), (math.inf, " "))


def coefficient_grid(frame: pd.DataFrame, digits: int, legend: bool) -> Grid:
    """Estimates and their errors share one format; then come a statistic and its p-value."""
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    cells = np.full(values.shape, "", dtype=object)
    has_p = _ends_with_pvalues(frame)
    statistic = values.shape[1] - 1 - has_p
    estimates = values[:, :statistic]
    sizes = np.abs(estimates[np.isfinite(estimates) & (estimates != 0)])
    smallest_power = math.floor(math.log10(sizes.min())) if len(sizes) else 0
    rounded = round_decimals(estimates, max(digits - 1 - smallest_power, 1))
    cells[:, :statistic] = _written(rounded, digits)
    cells[:, statistic] = _written_statistics(values[:, statistic], digits)
    return _finish(frame, values, cells, digits, na="NA", legend=legend)


def anova_grid(frame: pd.DataFrame, heading: Sequence[str], digits: int) -> Grid:
    """Each column has its own format, chosen by its name."""
    values = frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
    cells = np.full(values.shape, "", dtype=object)
    statistics = []
    names = frame.columns[:-1] if _ends_with_pvalues(frame) else frame.columns
    for j, name in enumerate(map(str, names)):
        if name[1:] == " value" or name in ("F", "Cp", "Chisq"):
            statistics.append(j)
            continue
        if not name.endswith("Df"):
            values[:, j] = zapsmall(values[:, j], digits)
        cells[:, j] = _written(values[:, j], digits)
    cells[:, statistics] = _written_statistics(values[:, statistics], digits)
    return replace(_finish(frame, values, cells, digits, na="", legend=True), heading=heading)


def _ends_with_pvalues(frame: pd.DataFrame) -> bool:
    return str(frame.columns[-1]).startswith(("Pr(", "P(", "p-value", "p value"))


def _test_digits(digits: int) -> int:
    return min(max(digits - 1, 1), 5)


def _written(values: Floats, digits: int) -> np.ndarray:
    return np.array(format_numbers(values, digits), dtype=object).reshape(values.shape)


def _written_statistics(values: Floats, digits: int) -> np.ndarray:
    return _written(round_decimals(values, _test_digits(digits)), digits)


def _finish(
    frame: pd.DataFrame, values: Floats, cells: np.ndarray, digits: int, *, na: str, legend: bool
) -> Grid:
    """Write the p-values and missing cells, and add stars if any p-value earns one."""
    has_p = _ends_with_pvalues(frame)
    p = values[:, -1]
    if has_p:
        cells[:, -1] = format_pvalues(p, _test_digits(digits))
    cells[np.isnan(values)] = na
    grid = labelled_grid(frame, cells.T.tolist())
    if not (has_p and (p < 0.1).any()):
        return grid
    stars = [next((mark for bound, mark in _STARS if value <= bound), "") for value in p]
    columns = [*grid.columns, TextColumn("", stars, right=False)]
    return replace(grid, columns=columns, notes=LEGEND if legend else ())
