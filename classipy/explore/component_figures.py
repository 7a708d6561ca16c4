"""The figures of principal components."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Axes
from classipy.errors import ClassipyError, check_count
from classipy.formula import as_factor
from classipy.numerics.arrays import Floats
from classipy.plots.curves import draw_scree
from classipy.plots.palette import class_styles, series_styles
from classipy.plots.panel import Panel
from classipy.plots.points import Groups
from classipy.plots.scores import Score, draw_scores

MOST_COLOURED = 100
TITLE = "Principal components"


def plot_scree(shares: Floats, ax: Axes | None, n: int = 20, legend: bool = True) -> Axes:
    n, panel = check_count("n", n), Panel.on(ax)
    draw_scree(panel, shares[:n], TITLE)
    note = f"The first {n:,} of {len(shares):,} components." if n < len(shares) else ""
    return panel.finish([note], legend=legend)


def plot_scores(
    scores: Callable[[], pd.DataFrame],
    shares: Floats,
    ax: Axes | None,
    x: Score = None,
    y: Score = None,
    by: ArrayLike | None = None,
    legend: bool = True,
) -> Axes:
    table = scores()
    groups = Groups("", series_styles([""]), np.zeros(len(table), dtype=np.intp))
    if by is not None:
        codes, labels = as_factor(by, "by")
        if len(codes) != len(table) or (
            isinstance(by, pd.Series) and not by.index.equals(table.index)
        ):
            raise ClassipyError(
                f"by has {len(codes):,} rows, which are not the {len(table):,} that prcomp was "
                "given. Pass a column of the same frame, in the same order."
            )
        used, places = np.unique(codes[codes >= 0], return_inverse=True)
        if not 0 < len(used) <= MOST_COLOURED:
            raise ClassipyError(
                f"by must hold each row's class, of up to {MOST_COLOURED}, but it has "
                f"{len(used):,} different values."
            )
        name, table = str(getattr(by, "name", None) or ""), table[codes >= 0]
        groups = Groups(name, class_styles(labels[used], labels), places)
    return draw_scores(ax, table, shares, (x, y), groups, TITLE, legend)
