"""Marginal means and their pairwise comparisons, as R's emmeans tabulates them."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from classipy.arguments import Axes, documented
from classipy.display import Block, Printable, format_label
from classipy.display.grid import visible
from classipy.display.means import label_cells, means_tables
from classipy.errors import ClassipyError, check_choice, check_flag, check_number
from classipy.models.regression.inference.mean_scales import Scale
from classipy.numerics import multiplicity
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.plots.intervals import draw_intervals, intervals_size
from classipy.plots.palette import series_styles
from classipy.plots.panel import Panel

Adjustment: TypeAlias = Literal["tukey", "bonferroni", "holm", "sidak", "fdr", "none"]

MOST_PAIRS = 1_000_000
MOST_DRAWN = 500
_TIDY_NAMES = ("estimate", "std_error", "df", "conf_low", "conf_high", "statistic", "p_value")


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates with a row each of what their differences need."""

    LEAST_GAP: ClassVar[float] = 1e-6

    values: Floats
    root: Floats
    """Of their covariance."""
    gaps: Floats
    """Zero where no aliased coefficient is involved."""
    unsure: Floats
    """Zero where every coefficient involved has a standard error."""
    exists: Bools
    """False for a level of a nested factor outside its nest, which no table shows."""

    def take(self, rows: Ints) -> "Estimates":
        return Estimates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def differences(self, size: int) -> "Estimates":
        """Of every pair within each run of `size`. The matrices keep only their rows' lengths."""
        from scipy.spatial.distance import pdist

        def distances(matrix: Floats) -> Floats:
            runs = matrix.reshape(len(matrix) // size, size, matrix.shape[1])
            return np.concatenate([pdist(run) for run in runs])[:, None]

        values, (first, second) = self.values.reshape(-1, size), np.triu_indices(size, 1)
        root, gaps, unsure = map(distances, (self.root, self.gaps, self.unsure))
        exists = self.exists.reshape(-1, size)
        both = (exists[:, first] & exists[:, second]).ravel()
        return Estimates((values[:, first] - values[:, second]).ravel(), root, gaps, unsure, both)

    def with_errors(self) -> tuple[Floats, Floats]:
        """The values and their standard errors, with NaN for what the data cannot tell."""
        errors, gaps, unsure = (
            np.linalg.norm(m, axis=1) for m in (self.root, self.gaps, self.unsure)
        )
        values = np.where(self.exists & (gaps <= self.LEAST_GAP), self.values, np.nan)
        return values, np.where(np.isnan(values) | (unsure != 0), np.nan, errors)


@dataclass(frozen=True, eq=False)
class Framing:
    """What means and their comparisons share."""

    by: Sequence[str]
    averaged: Sequence[str]
    scale: Scale
    on_response: bool
    df: float
    response: str
    notes: Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class _EstimateTable(Printable):
    _labels: pd.DataFrame
    """What tells the rows apart. The columns that group them come last."""
    _estimates: Estimates
    _size: int
    """The rows in a group."""
    _framing: Framing
    _level: float | None
    """Of the intervals, or None to show tests."""

    @abstractmethod
    def _columns(self, level: float | None) -> dict[str, Floats]: ...

    @abstractmethod
    def _remarks(self) -> list[str]: ...

    @property
    def _is_back_transformed(self) -> bool:
        return self._framing.on_response and self._framing.scale.inverse is not None

    def _intervals(self, name: str, multipliers: Floats | float) -> dict[str, Floats]:
        (values, errors), df = self._estimates.with_errors(), self._framing.df
        ends = values + np.outer([-1, 1], multipliers * errors)
        if self._is_back_transformed:
            name = self._framing.scale.column
            values, errors, ends = self._framing.scale.back(values, errors, ends)
        low, high = ("asymp.LCL", "asymp.UCL") if df == np.inf else ("lower.CL", "upper.CL")
        dfs = np.where(np.isnan(values), np.nan, df)
        return {name: values, "SE": errors, "df": dfs, low: ends[0], high: ends[1]}

    def _scale_remarks(self, adjustment: Sequence[str]) -> list[str]:
        name, lines = self._framing.scale.name, []
        if name and not self._is_back_transformed:
            lines.append(f"Results are given on the {name} (not the response) scale.")
        if self._level is not None:
            lines.append(f"Confidence level used: {self._level:g}")
        lines += adjustment
        if self._is_back_transformed:
            done = (
                "Intervals are back-transformed from" if self._level else "Tests are performed on"
            )
            lines.append(f"{done} the {name} scale")
        return lines

    def to_frame(self) -> pd.DataFrame:
        """A row for each estimate, with R's columns; NaN where it cannot be estimated."""
        return self._labelled(self._columns(self._level))

    def _labelled(self, columns: dict[str, Floats]) -> pd.DataFrame:
        table = pd.concat([self._labels, pd.DataFrame(columns)], axis=1)
        return table[self._estimates.exists].reset_index(drop=True)

    def tidy(self) -> pd.DataFrame:
        """The table with broom's names for its columns, and with intervals."""
        columns = [*self._columns(self._level or 0.95).values()]
        if isinstance(self, Comparisons):
            columns += [*self._columns(None).values()][-2:]
        return self._labelled(dict(zip(_TIDY_NAMES, columns, strict=False)))

    @documented()
    def confint(self, level: float = 0.95) -> Self:
        """The table with intervals. Those of comparisons are widened to hold all at once.

        >>> import classipy as cp
        >>> fit = cp.lm("Sepal.Width ~ Species", cp.load_dataset("iris"))
        >>> fit.emmeans("Species").pairs().confint().to_frame()["lower.CL"].round(3).tolist()
        [0.497, 0.293, -0.365]
        """
        return replace(self, _level=check_number("level", level, 0, 1, strict=True))

    @documented()
    def plot(self, *, ax: Axes | None = None, legend: bool = True) -> Axes:
        """Draw each estimate with its interval, in a colour for each group, and return the axes.

        >>> import classipy as cp
        >>> fit = cp.lm("Sepal.Width ~ Species", cp.load_dataset("iris"))
        >>> fit.emmeans("Species").plot().get_ylabel()
        'Species'
        """
        level, size, framing = self._level or 0.95, self._size, self._framing
        exists = self._estimates.exists
        if exists.sum() > MOST_DRAWN:
            raise ClassipyError(
                f"A figure holds {MOST_DRAWN} intervals, and there are {exists.sum():,}. "
                "Choose some levels with at=."
            )
        columns = self._columns(level)
        drawn = exists.reshape(-1, size).any(axis=0)
        values, _, _, low, high = (each.reshape(-1, size)[:, drawn] for each in columns.values())
        if np.isnan(values).all():
            raise ClassipyError("None of these can be estimated, so there is nothing to draw.")
        own, groups = self._split_labels()
        styles = series_styles(_joined(groups[::size], ", "))
        panel, name = Panel.on(ax, intervals_size(drawn.sum(), len(styles))), next(iter(columns))
        null = int(self._is_back_transformed) if isinstance(self, Comparisons) else None
        terms = _joined(own[:size].loc[drawn], " ")
        across = f"{framing.response}: {name}"
        draw_intervals(panel, terms, styles, values, (low, high), across, "", null=null)
        panel.label(across, ", ".join(own.columns))
        lines = [*replace(self, _level=level)._remarks(), *framing.notes]  # noqa: SLF001
        return panel.finish(
            [f"{line.rstrip('.')}." for line in lines], ", ".join(framing.by), legend
        )

    def _split_labels(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The labels within a group, and those of the groups."""
        count = self._labels.shape[1] - len(self._framing.by)
        return self._labels.iloc[:, :count], self._labels.iloc[:, count:]

    def _blocks(self) -> Sequence[Block]:
        framing, numbers = self._framing, pd.DataFrame(self._columns(self._level))
        lines = [*self._remarks(), *framing.notes]
        if framing.averaged:
            names = ", ".join(framing.averaged)
            lines.insert(0, f"Results are averaged over the levels of: {names}")
        rows = np.flatnonzero(self._estimates.exists)
        own, groups = (labels.iloc[rows] for labels in self._split_labels())
        tables = means_tables(own, groups, numbers.iloc[rows], rows // self._size)
        return [*(block for table in tables for block in (table, "")), *map(visible, lines)]


def _joined(labels: pd.DataFrame, joiner: str) -> list[str]:
    columns = [label_cells(column) for _, column in labels.items()]
    return [joiner.join(column[i].strip() for column in columns) for i in range(len(labels))]


def _compared_names(labels: pd.DataFrame) -> list[str]:
    """As in R, a number follows its predictor's name, and a name with an operator is bracketed."""
    columns = []
    for name, column in labels.items():
        cells = list(map(format_label, column))
        is_number = not pd.isna(pd.to_numeric(np.array(cells, object), errors="coerce")).any()
        columns.append([f"{name}{cell}" for cell in cells] if is_number else cells)
    names = map(" ".join, zip(*columns, strict=True))
    return [f"({name})" if re.search("[-+*/]", name) else name for name in names]


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(_EstimateTable):
    """The differences, or the ratios, between every two marginal means of a group."""

    _adjust: str

    def _counts(self) -> Ints:
        """How many comparisons each group can make."""
        return (~np.isnan(self._estimates.with_errors()[1])).reshape(-1, self._size).sum(axis=1)

    def _columns(self, level: float | None) -> dict[str, Floats]:
        df, counts = self._framing.df, self._counts().repeat(self._size)
        (values, errors), adjusted = self._estimates.with_errors(), np.full(len(counts), np.nan)
        with np.errstate(all="ignore"):
            ratios = values / errors
        for count in np.unique(counts[counts > 0]).tolist():
            rows = (counts == count) & ~np.isnan(errors)
            if level is None:
                families = np.nan_to_num(ratios[rows]).reshape(-1, count)
                adjusted[rows] = multiplicity.adjusted_p(families, df, self._adjust).ravel()
            else:
                adjusted[rows] = multiplicity.adjusted_multiplier(level, count, df, self._adjust)
        if level is not None:
            return self._intervals("estimate", adjusted)
        columns = dict(list(self._intervals("estimate", 0).items())[:3])
        if self._is_back_transformed:
            columns["null"] = np.ones(len(values))
        p_values = np.where(np.isnan(ratios), np.nan, adjusted)
        return columns | {"z.ratio" if df == np.inf else "t.ratio": ratios, "p.value": p_values}

    def _adjustment(self) -> list[str]:
        counts = np.unique(self._counts())
        if self._adjust == "none" or self._size == 1 or not counts.any():
            return []
        what, method, things = "P value", self._adjust, "tests"
        if self._level is not None:
            what, method, things = (
                "Conf-level",
                multiplicity.interval_adjustment(method),
                "estimates",
            )
        family = f"{counts[0]} {things}" if len(counts) == 1 else f"varying numbers of {things}"
        if method == "tukey":
            family = f"comparing a family of {multiplicity.n_means(counts[0]):.3g} estimates"
            family = family if len(counts) == 1 else "varying family sizes"
        return [f"{what} adjustment: {method} method for {family}"]

    def _remarks(self) -> list[str]:
        lines, scale = self._scale_remarks(self._adjustment()), self._framing.scale
        if scale.name and scale.inverse is None:
            lines[0] = f"Note: contrasts are still on the {scale.name} scale."
        return lines


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(_EstimateTable):
    """What `emmeans` returns: a row for each combination of the chosen predictors."""

    def _columns(self, level: float | None) -> dict[str, Floats]:
        assert level is not None
        scale = self._framing.scale
        multiplier = multiplicity.adjusted_multiplier(level, 1, self._framing.df, "none")
        return self._intervals("emmean" if scale.name else scale.column, multiplier)

    def _remarks(self) -> list[str]:
        return self._scale_remarks([])

    @documented()
    def pairs(self, adjust: Adjustment = "tukey", *, reverse: bool = False) -> Comparisons:
        """Compare every two means of a group.

        With `type="response"`, a logit gives odds ratios and a log gives ratios.

        Parameters
        ----------
        adjust
            How p-values and intervals allow for the number of comparisons in a group: "tukey",
            "bonferroni", "holm", "sidak", "fdr" or "none".
        reverse
            Whether to take each later mean less each earlier one.

        >>> import classipy as cp
        >>> fit = cp.lm("Sepal.Width ~ Species", cp.load_dataset("iris"))
        >>> fit.emmeans("Species").pairs()
         contrast               estimate     SE  df t.ratio p.value
         setosa - versicolor       0.658 0.0679 147   9.685 <0.0001
         setosa - virginica        0.454 0.0679 147   6.683 <0.0001
         versicolor - virginica   -0.204 0.0679 147  -3.003  0.0088
        <BLANKLINE>
        P value adjustment: tukey method for comparing a family of 3 estimates
        """
        check_choice("adjust", adjust, multiplicity.ADJUSTMENTS)
        size, (own, groups) = self._size, self._split_labels()
        count, n_groups = size * (size - 1) // 2, len(own) // size
        if self._estimates.exists.reshape(-1, size).sum(axis=1).max() < 2:
            raise ClassipyError("No group has two means to compare. Give more values with at=.")
        if count * n_groups > MOST_PAIRS:
            raise ClassipyError(
                f"There would be {count * n_groups:,} pairs, and the limit is {MOST_PAIRS:,}. "
                'Compare within groups, as in "~ a | b", or choose some levels with at=.'
            )
        estimates, (first, second) = self._estimates.differences(size), np.triu_indices(size, 1)
        if check_flag("reverse", reverse):
            order = np.lexsort((first, second))
            first, second = second[order], first[order]
            estimates = estimates.take((count * np.arange(n_groups)[:, None] + order).ravel())
            estimates = replace(estimates, values=-estimates.values)
        scale, names = (
            self._framing.scale.of_differences(),
            np.array(_compared_names(own[:size]), "O"),
        )
        joiner = " / " if self._framing.on_response and scale.inverse is not None else " - "
        labels = groups.take(np.arange(0, len(own), size).repeat(count)).reset_index(drop=True)
        contrasts = np.tile(names[first] + joiner + names[second], n_groups)
        labels.insert(0, "contrast", contrasts, allow_duplicates=True)
        framing = replace(self._framing, scale=scale)
        return Comparisons(labels, estimates, count, framing, None, adjust)
