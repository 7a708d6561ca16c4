"""Principal components, to look at many predictors in a few dimensions."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Axes, Data, documented
from classipy.display import Block, Printable, Report, Table, matrix_table
from classipy.display.leading_rows import ROWS_PRINTED_WHEN_CUT
from classipy.display.numbers import format_numbers, round_decimals
from classipy.display.tables import MAX_CELLS
from classipy.display.vectors import vector_lines
from classipy.errors import ClassipyError, check_count, check_flag
from classipy.formula import as_factor
from classipy.formula.design.named_columns import columns_by_name, refuse_infinite
from classipy.formula.frames.columns import TimeType, check_time_type, time_type
from classipy.formula.frames.table import as_table
from classipy.integrations.dask import is_dask_frame, map_rows
from classipy.numerics.arrays import Floats
from classipy.numerics.components import Projection, component_names, principal_components
from classipy.plots.curves import draw_scree
from classipy.plots.kinds import Figure, draw_kind
from classipy.plots.palette import class_styles, series_styles
from classipy.plots.panel import Panel
from classipy.plots.points import Groups
from classipy.plots.scores import Score, draw_scores

COMPONENTS_PRINTED_WHEN_CUT = 5
MOST_COLOURED = 100
TITLE = "Principal components"


def _grouped(table: pd.DataFrame, by: ArrayLike | None) -> tuple[pd.DataFrame, Groups]:
    """The rows whose class is known, and their classes."""
    if by is None:
        return table, Groups("", series_styles([""]), np.zeros(len(table), dtype=np.intp))
    codes, labels = as_factor(by, "by")
    if len(codes) != len(table) or (isinstance(by, pd.Series) and not by.index.equals(table.index)):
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
    name = str(getattr(by, "name", None) or "")
    return table[codes >= 0], Groups(name, class_styles(labels[used], labels), places)


@dataclass(frozen=True, eq=False, repr=False)
class PrincipalComponents(Printable):
    """The result of `prcomp`. It is immutable, and later changes to the data leave it alone."""

    _projection: Projection
    _sdev: Floats
    _centred: bool
    _scaled: bool
    _names: tuple[str, ...]
    _times: dict[str, TimeType]
    _values: Floats
    _index: pd.Index

    @property
    def nobs(self) -> int:
        """The number of rows."""
        return len(self._index)

    @property
    def sdev(self) -> pd.Series:
        """The standard deviation of every component, whatever `rank` is."""
        return pd.Series(self._sdev, component_names(len(self._sdev)), name="sdev", copy=True)

    @property
    def rotation(self) -> Table:
        """The loadings, columns by components. Each component's largest loading is positive."""
        names = component_names(self._projection.axes.shape[1])
        return matrix_table(pd.DataFrame(self._projection.axes, self._names, names))

    @property
    def center(self) -> pd.Series | None:
        """What was subtracted from each column, or None."""
        centre = self._projection.centre
        return pd.Series(centre.copy(), self._names, name="center") if self._centred else None

    @property
    def scale(self) -> pd.Series | None:
        """What each column was divided by, or None."""
        scale = self._projection.scale
        return pd.Series(scale.copy(), self._names, name="scale") if self._scaled else None

    @property
    def x(self) -> pd.DataFrame:
        """The scores of the data's own rows, on its index."""
        return self.predict()

    @documented()
    def predict(self, newdata: Data = None) -> pd.DataFrame:
        """The scores of new rows. Columns are found by name; a missing value gives a missing row.

        >>> import classipy as cp
        >>> iris = cp.load_dataset("iris")
        >>> cp.prcomp(iris.drop(columns="Species"), rank=2).predict(iris.tail(1)).round(3)
              PC1    PC2
        149  1.39 -0.283
        """
        if is_dask_frame(newdata):
            portable = replace(self, _values=np.empty(0), _index=pd.RangeIndex(0))
            return map_rows(portable.predict, newdata)
        x, index = self._values, self._index
        if newdata is not None:
            table = as_table(newdata, self._names)
            x, index = columns_by_name(table, self._names), table.index
            for name in self._names:
                check_time_type(name, self._times.get(name), table.array(name))
        scores = self._projection.scores(x)
        if not np.isfinite(scores[:, 0]).all():
            refuse_infinite(x, self._names)
        return pd.DataFrame(scores, index.copy(), component_names(scores.shape[1]), copy=False)

    @property
    def _shares(self) -> Floats:
        with np.errstate(invalid="ignore"):  # constant data has no variance to share out
            return self._sdev**2 / (self._sdev**2).sum()

    def tidy(self) -> pd.DataFrame:
        """Each component's standard deviation and share of the variance, unrounded.

        >>> import classipy as cp
        >>> list(cp.prcomp(cp.load_dataset("wines")).tidy())
        ['PC', 'std_dev', 'percent', 'cumulative']
        """
        shares = {"percent": self._shares, "cumulative": self._shares.cumsum()}
        return pd.DataFrame({"PC": np.arange(len(self._sdev)) + 1, "std_dev": self._sdev, **shares})

    def glance(self) -> pd.DataFrame:
        """The sizes, and the share of the variance that the kept components hold, in one row."""
        width, rank = self._projection.axes.shape
        row = {"n_columns": width, "rank": rank, "cumulative": self.tidy()["cumulative"][rank - 1]}
        return pd.DataFrame([row | {"nobs": self.nobs}])

    def summary(self) -> "PrcompSummary":
        """The importance of the components, as R prints it.

        >>> import classipy as cp
        >>> cp.prcomp(cp.load_dataset("iris").drop(columns="Species")).summary()
        Importance of components:
                                  PC1     PC2    PC3     PC4
        Standard deviation     2.0563 0.49262 0.2797 0.15439
        Proportion of Variance 0.9246 0.05307 0.0171 0.00521
        Cumulative Proportion  0.9246 0.97769 0.9948 1.00000
        """
        shares, rank = self._shares, self._projection.axes.shape[1]
        rows = {
            "Standard deviation": self._sdev,
            "Proportion of Variance": round_decimals(shares, 5),
            "Cumulative Proportion": round_decimals(shares.cumsum(), 5),
        }
        importance = pd.DataFrame(rows, component_names(len(shares))).T
        which = f"first k={rank} (out of {len(shares)}) " if rank < len(shares) else ""
        shown = matrix_table(importance.iloc[:, :rank], digits=4)
        return PrcompSummary([f"Importance of {which}components:", shown], matrix_table(importance))

    @documented()
    def plot(
        self,
        kind: Literal["scree", "scores"] | None = None,
        *,
        ax: Axes | None = None,
        **options: Any,
    ) -> Any:
        """Draw a figure, and return the axes.

        Parameters
        ----------
        kind
            "scree" or None draws each component's share of the variance; "scores" draws the rows.
        **options
            `legend`; for "scree", `n`, the most components; for "scores", the components `x` and
            `y`, by name or number, and `by`, each row's class.

        >>> import classipy as cp
        >>> wines = cp.load_dataset("wines")
        >>> pca = cp.prcomp(wines.drop(columns="Class"), scale=True)
        >>> pca.plot("scores", by=wines["Class"]).get_xlabel()
        'PC1 (36.2%)'
        """
        figures: dict[str, Figure] = {"scree": self._draw_scree, "scores": self._draw_scores}
        return draw_kind(figures, kind, ax, options)

    def _draw_scree(self, ax: Axes | None, n: int = 20, legend: bool = True) -> Axes:
        n, panel, shares = check_count("n", n), Panel.on(ax), self._shares
        draw_scree(panel, shares[:n], TITLE)
        note = f"The first {n:,} of {len(shares):,} components." if n < len(shares) else ""
        return panel.finish([note], legend=legend)

    def _draw_scores(
        self,
        ax: Axes | None,
        x: Score = None,
        y: Score = None,
        by: ArrayLike | None = None,
        legend: bool = True,
    ) -> Axes:
        table, groups = _grouped(self.predict(), by)
        return draw_scores(ax, table, self._shares, (x, y), groups, TITLE, legend)

    def to_frame(self) -> pd.DataFrame:
        """The loadings, as a plain DataFrame."""
        return self.rotation.to_frame()

    def _blocks(self) -> list[Block]:
        sdev, axes = self._sdev, self._projection.axes
        opening = [f"Standard deviations (1, .., p={len(sdev)}):"]
        opening += vector_lines(format_numbers(sdev))
        opening += ["", f"Rotation (n x k) = ({len(axes)} x {axes.shape[1]}):"]
        if axes.size <= MAX_CELLS:
            return [*opening, self.rotation]
        corner = axes[:ROWS_PRINTED_WHEN_CUT, :COMPONENTS_PRINTED_WHEN_CUT]
        frame = pd.DataFrame(corner, self._names[: len(corner)], component_names(corner.shape[1]))
        return [*opening, matrix_table(frame), "[the first few loadings: .rotation has them all]"]


@dataclass(frozen=True, eq=False, repr=False)
class PrcompSummary(Report):
    """The summary of `prcomp`."""

    importance: Table
    """Every component's standard deviation and shares of the variance, rounded as in R."""


@documented()
def prcomp(
    data: Data, center: bool = True, scale: bool = False, *, rank: int | None = None
) -> PrincipalComponents:
    """Principal components of all the columns of `data`, as R's `prcomp`.

    The result's figures are "scree", the default, and "scores". To classify on components, write
    `pca(., k = 2)` in the model's formula, so that each fold learns them from its own rows.

    Parameters
    ----------
    center
        Whether to subtract each column's mean.
    scale
        Whether to give each column unit variance first.
    rank
        How many components to keep in `.rotation`, `.x` and `predict`. None keeps them all.

    >>> import classipy as cp
    >>> wines = cp.load_dataset("wines")
    >>> pca = cp.prcomp(wines.drop(columns="Class"), scale=True)
    >>> pca.sdev.head(2).round(3).tolist()
    [2.169, 1.58]
    """
    if isinstance(data, str) and "~" in data:
        raise ClassipyError(
            'prcomp takes no formula. Pass the columns, as prcomp(data[["x", "z"]]).'
        )
    center, scale = check_flag("center", center), check_flag("scale", scale)
    rank = None if rank is None else check_count("rank", rank)
    table = as_table(data)
    names, index = tuple(table.arrays), table.index.copy(deep=True)
    x = columns_by_name(table, names, copy=True)
    if len(x) < 2 or not names:
        raise ClassipyError(
            f"prcomp needs at least two rows and one column, but the data is {len(x)} x "
            f"{len(names)}."
        )
    components = principal_components(x, names, center, scale, rank)
    times = {name: kind for name in names if (kind := time_type(table.array(name)))}
    return PrincipalComponents(*components, center, scale, names, times, x, index)
