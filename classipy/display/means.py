"""Tables of marginal means and their comparisons, written as R's emmeans writes them."""

from itertools import pairwise

import numpy as np
import pandas as pd

from classipy.display.cells import column_cells
from classipy.display.grid import visible
from classipy.display.numbers import format_label, format_numbers, round_decimals, signif
from classipy.display.tables import Table, text_table
from classipy.numerics.arrays import Ints


def label_cells(column: pd.Series, digits: int = 7) -> list[str]:
    if column.dtype.kind == "b":
        return [format_label(value).rjust(5) for value in column]
    return column_cells(column, digits)


def _digits(numbers: pd.DataFrame) -> int:
    """Three, or more where an estimate is hundreds of times its standard error."""
    with np.errstate(all="ignore"):
        ratios = np.abs(numbers.iloc[:, 0] / numbers["SE"]).to_numpy()
    return max(round(0.91 + np.log10(ratios[ratios < 1e10].max(initial=1))), 3)


def _number_cells(numbers: pd.DataFrame, digits: int) -> list[list[str]]:
    columns: list[list[str]] = []
    for name, column in numbers.items():
        values = column.to_numpy()
        if name == "p.value":
            cells = ["<0.0001" if p < 1e-4 else f"{p:.4f}" for p in values]
        elif name in ("t.ratio", "z.ratio"):
            cells = [f"{t:.3f}" for t in round_decimals(values, 3) + 0.0]
        elif name == "df":
            cells = [f"{df:.10g}".replace("inf", "Inf") for df in values]
        else:
            cells = (
                format_numbers(signif(values, 3), 3)
                if name == "SE"
                else format_numbers(values, digits)
            )
        absent = "NA" if columns else "nonEst"
        columns.append([absent if v != v else cell for v, cell in zip(values, cells, strict=True)])
    return columns


def means_tables(
    labels: pd.DataFrame, groups: pd.DataFrame, numbers: pd.DataFrame, group: Ints
) -> list[Table]:
    """A table for each run of one `group`, under its row of `groups`. The formats are shared."""
    digits, frame = _digits(numbers), pd.concat([labels, numbers], axis=1)
    written = [label_cells(column, digits) for _, column in labels.items()]
    cells = np.array([*written, *_number_cells(numbers, digits)], dtype=object).T
    right = [dtype.kind in "iuf" for dtype in frame.dtypes]
    starts = np.flatnonzero(np.diff(group, prepend=-1)).tolist()
    names = [
        [f"{n} = {cell}" for cell in label_cells(c.iloc[starts], digits)] for n, c in groups.items()
    ]
    tables = []
    for run, (start, stop) in enumerate(pairwise([*starts, len(frame)])):
        heading = [visible(", ".join(each[run] for each in names)) + ":"] if names else []
        part, own = frame.iloc[start:stop], cells[start:stop]
        tables.append(text_table(part, own, right=right, heading=heading, row_names=False))
    return tables
