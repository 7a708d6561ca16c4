"""The discriminant variates of lda, fda and mda: rows' scores on them, and their figure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classipy.arguments import Axes
from classipy.display import Table, matrix_table
from classipy.fit.figures.groups import groups_of
from classipy.fit.rows import Rows
from classipy.formula import Encoded
from classipy.numerics.arrays import Floats
from classipy.numerics.scoring import Affine, by_rows
from classipy.plots.scores import Score, draw_scores


@dataclass(frozen=True, eq=False)
class Variates:
    """The directions that separate the groups, strongest first. There is always at least one."""

    prefix: str
    projection: Affine
    svd: Floats
    """Along each, the standard deviation between groups over that within."""
    expand: Callable[[Floats], Floats] = np.asarray
    """From the design's columns to those that `projection` takes."""

    @property
    def names(self) -> list[str]:
        return [f"{self.prefix}{i + 1}" for i in range(len(self.svd))]

    @property
    def shares(self) -> Floats:
        """Each variate's share of the variance between groups."""
        squares = self.svd**2 + 1e-300  # equal means would give 0 / 0
        return squares / squares.sum()

    def table(self, values: Floats, index: list[str] | pd.Index) -> Table:
        """An array with a column for each variate, labelled."""
        return matrix_table(pd.DataFrame(values, index, self.names, copy=True))

    def scores(self, rows: Encoded) -> pd.DataFrame:
        shape = len(rows.matrix), len(self.svd)
        width = max(rows.matrix.shape[1], len(self.projection.slopes))
        scores = by_rows(lambda part: self.projection(self.expand(rows.matrix[part])), shape, width)
        return pd.DataFrame(rows.spread(scores), rows.index, self.names, copy=False)

    def plot(
        self,
        rows: Rows,
        title: str,
        ax: Axes | None,
        x: Score = None,
        y: Score = None,
        legend: bool = True,
    ) -> Axes:
        data = rows.in_memory()
        scores = self.scores(data.encoded())
        return draw_scores(ax, scores, self.shares, (x, y), groups_of(data), title, legend)
