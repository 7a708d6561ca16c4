"""A statistic's bootstrap distribution, with its bias, standard errors and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.assessment.bootstrap_intervals import (
    acceleration_of,
    bca_shares,
    order_statistics,
    regression_influence,
)
from classipy.assessment.replicates import Draws, Measure, Replicates, over_replicates
from classipy.caching import cached_property
from classipy.display import Block, Printable, Table, matrix_table, with_notes
from classipy.errors import ClassipyError, check_choice, listing, warn
from classipy.fit.intervals import chosen_positions, interval_tails
from classipy.numerics.arrays import Floats
from classipy.plots.distributions import draw_histograms
from classipy.plots.palette import series_styles
from classipy.plots.panel import Panels
from classipy.plots.points import Groups, Variable

IntervalMethod = Literal["percentile", "bca"]

MOST_JACKKNIFED = 20_000
MOST_REGRESSED = 3_000
MOST_PANELS = 12
HELP = {
    "parm": "The name of a statistic, or a list of them. None takes them all.",
    "method": '"percentile", or "bca", which corrects that for bias and skewness.',
}


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Printable):
    """What `bootstrap` returns. A replicate with no value for a statistic has NaN in `t`.

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.bootstrap(999, seed=1).std_errors.round(4).to_dict()
    {'(Intercept)': 0.7224, 'kids': 0.1945, 'educ': 0.0359, 'age': 0.0115}
    """

    _call: str
    _notes: Sequence[str]
    _event_lines: Sequence[str]
    _original: pd.Series
    _replicates: Replicates
    _draws: Draws
    _measure: Measure | None
    """For the jackknife. A pickle leaves it out if it holds the user's own function."""
    _is_own_statistic: bool

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_measure": None} if self._is_own_statistic else {})

    @property
    def t0(self) -> pd.Series:
        """The statistics of the fit itself."""
        return self._original.copy().rename("original")

    @property
    def t(self) -> pd.DataFrame:
        """The statistics of each replicate, a row for each."""
        return pd.DataFrame(self._replicates.values, columns=self.t0.index, copy=True)

    @property
    def bias(self) -> pd.Series:
        """The mean over the replicates, less `t0`."""
        with np.errstate(invalid="ignore"):
            return (self.t.mean() - self.t0).rename("bias")

    @property
    def std_errors(self) -> pd.Series:
        """The standard deviation over the replicates."""
        with np.errstate(invalid="ignore"):
            return self.t.std().rename("std. error")

    @property
    def n_failed(self) -> int:
        """The number of replicates that could not be refitted or measured."""
        return self._replicates.n_failed

    @property
    def n_separated(self) -> int:
        """The number of replicates whose classes were separated."""
        return self._replicates.n_separated

    def _finite(self, column: int) -> Floats:
        values = self._replicates.values[:, column]
        return values[np.isfinite(values)]

    @cached_property
    def _accelerations(self) -> list[float]:
        """As in boot, from a regression on the draws. Too few replicates need the jackknife."""
        units, values = self._draws.units, self._replicates.values
        measured = np.isfinite(values[:, np.isfinite(self._original)]).all(axis=1)
        if self._draws.follow_r and units.size < min(measured.sum(), MOST_REGRESSED):
            drawn = self._draws.cases_drawn()[measured]
            frequencies = np.array([np.bincount(each, minlength=units.size) for each in drawn])
            influence = regression_influence(1.0 * frequencies, np.nan_to_num(values[measured]))
            return [acceleration_of(each, np.ones(units.size)) for each in influence.T]
        counts = units.counts
        if self._measure is None or len(counts) > MOST_JACKKNIFED:
            raise ClassipyError(
                "BCa intervals need more replicates than rows, or else a refit without each row, "
                f"which is limited to {MOST_JACKKNIFED:,} rows and needs a statistic that pickling "
                'has not removed. Use method="percentile".'
            )
        left_out = over_replicates(units.less_one(), len(counts), self._measure, "jackknife")
        influence = np.nan_to_num(self._original.to_numpy() - left_out.values)
        return [acceleration_of(each, counts) for each in influence.T]

    @documented(**HELP)
    def confint(
        self,
        parm: str | Sequence[str] | None = None,
        *,
        level: float = 0.95,
        method: IntervalMethod = "percentile",
    ) -> Table:
        """Confidence intervals, as `boot.ci` gives them.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.bootstrap(999, seed=1).confint("educ", method="bca").shape
        (1, 2)
        """
        check_choice("method", method, ("percentile", "bca"))
        (upper, labels), names = interval_tails(level), self.t0.index
        columns = chosen_positions(parm, list(names), 1)
        ends, extreme = np.full((len(columns), 2), np.nan), []
        for row, column in enumerate(columns):
            values, shares = self._finite(column), np.array([1 - upper, upper])
            if len(values) == 0:
                continue
            if method == "bca" and np.ptp(values) > 0:
                original = self._original.iloc[column]
                shares = bca_shares(values, original, self._accelerations[column], shares)
            if np.isnan(shares).any():
                warn(
                    f"No BCa interval exists for {names[column]!r}, whose replicates all lie to "
                    'one side of it. Use method="percentile".'
                )
                continue
            ends[row], at_an_end = order_statistics(values, shares)
            extreme += [names[column]] * at_an_end
        if extreme:
            warn(
                f"The interval for {listing(extreme)} reaches the most extreme replicate, so it "
                "may be too short. Raise R."
            )
        return with_notes(
            matrix_table(pd.DataFrame(ends, names[columns], labels)), self._event_lines
        )

    @documented(**HELP)
    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        method: IntervalMethod = "percentile",
    ) -> pd.DataFrame:
        """A row for each statistic, with its bias and standard error.

        Parameters
        ----------
        conf_int
            Whether to add intervals.
        conf_level
            Their confidence, between 0 and 1.

        >>> import classipy as cp
        >>> list(cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).bootstrap(50).tidy())
        ['term', 'statistic', 'bias', 'std_error']
        """
        table = pd.DataFrame(
            {"statistic": self.t0, "bias": self.bias, "std_error": self.std_errors}
        )
        if conf_int:
            ends = self.confint(level=conf_level, method=method)
            table[["conf_low", "conf_high"]] = ends.to_numpy()
        return table.rename_axis("term").reset_index()

    @documented(**HELP)
    def plot(
        self, parm: str | Sequence[str] | None = None, *, legend: bool = True, ax: Any = None
    ) -> Any:
        """Draw a histogram of each statistic's replicates, 12 at most, and return their axes.

        Parameters
        ----------
        ax
            The matplotlib axes to draw in, one for each statistic. None makes a new figure.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> [ax.get_xlabel() for ax in fit.bootstrap(200, seed=1).plot()]
        ['(Intercept)', 'educ']
        """
        names = list(self.t0.index)
        columns = [j for j in chosen_positions(parm, names, 1) if len(self._finite(j))]
        if not columns:
            raise ClassipyError("No replicate has a value of these statistics. Choose others.")
        notes = [f"{self._draws.count:,} bootstrap replicates."]
        if len(columns) > MOST_PANELS:
            notes.append(
                f"The first {MOST_PANELS} of {len(columns):,} statistics; parm picks others."
            )
        columns = columns[:MOST_PANELS]
        across = 2 if len(columns) == 4 else min(len(columns), 3)
        panels = Panels.on(ax, len(columns), across, (3.2, 2.7) if across > 1 else (5.6, 4.2))
        for panel, column in zip(panels.panels, columns, strict=True):
            values = self._finite(column)
            groups = Groups("", series_styles(["replicates"]), np.zeros(len(values), np.intp))
            draw_histograms(panel, Variable(names[column], values), groups)
            panel.key(panel.rule(x=self._original.iloc[column], color=panel.ink), "original")
            for end in order_statistics(values, np.array([0.025, 0.975]))[0]:
                panel.key(panel.rule(x=end, linestyle=":", color=panel.ink), "95% interval")
            panel.label(names[column], "Density")
        axes = panels.finish(notes, legend=legend)
        return axes[0] if len(axes) == 1 else axes

    def to_frame(self) -> pd.DataFrame:
        """The printout's table."""
        return pd.concat([self.t0, self.bias, self.std_errors], axis=1)

    def _blocks(self) -> Sequence[Block]:
        table = self.to_frame().set_axis(["original", " bias  ", " std. error"], axis=1)
        lacking = int(self.t.loc[:, self.t0.notna()].isna().any(axis=1).sum()) - self.n_failed
        notes = [*self._notes, *self._replicates.notes()]
        if lacking > 0:
            notes.append(f"{lacking:,} replicates lack some statistics, and are left out of those.")
        return [
            *["", "ORDINARY NONPARAMETRIC BOOTSTRAP", "", "", "Call:", self._call],
            *[*self._event_lines, "", ""],
            "Bootstrap Statistics :",
            matrix_table(table),
            *([""] if notes else []),
            *notes,
        ]
