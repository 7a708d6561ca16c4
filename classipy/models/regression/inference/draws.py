"""What `sim` returns: the draws, their printout and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from classipy.arguments import Axes, documented
from classipy.display import Block, Printable, Table, format_label, matrix_table
from classipy.errors import ClassipyError
from classipy.formula import Classes
from classipy.numerics.arrays import Floats
from classipy.plots.distributions import draw_draws, draw_shares
from classipy.plots.kinds import draw_kind
from classipy.plots.palette import Style, class_styles, series_styles
from classipy.plots.panel import Panel
from classipy.plots.points import Variable
from classipy.plots.probabilities import Fitted, draw_fitted


class Scenario(NamedTuple):
    """The draws at `x`, or at `x1`."""

    values: pd.DataFrame
    """The rows of predictors."""
    expected: Floats
    """Rows by draws by classes, or by the one mean."""
    outcomes: NDArray[Any] | None
    """Rows by draws: the class code, or the number, drawn from each of those."""

    @property
    def varying(self) -> pd.DataFrame:
        """The predictors that tell the rows apart."""
        return self.values.loc[:, (self.values.nunique() > 1).to_numpy()]

    @property
    def names(self) -> list[str]:
        """Of the rows."""
        if self.varying.empty:
            return [f"[{i + 1},]" for i in range(len(self.values))]
        rows = self.varying.to_dict("records")
        return [", ".join(f"{k} = {format_label(v)}" for k, v in row.items()) for row in rows]


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Printable):
    """What `sim` returns: a row for each draw. With two classes, probabilities are the event's.

    If `x` has several rows, each has its own columns, under its label.
    """

    _classes: Classes
    _response: str
    _scenarios: tuple[Scenario, ...]
    _notes: Sequence[str]

    @property
    def _has_x1(self) -> bool:
        return len(self._scenarios) > 1

    def _at_x1(self) -> Scenario:
        if not self._has_x1:
            raise ClassipyError("This figure needs a second scenario. Call sim(x, x1).")
        return self._scenarios[1]

    def _differences(self) -> Scenario:
        x, x1 = self._scenarios[0], self._at_x1()
        return Scenario(max(x.values, x1.values, key=len), x1.expected - x.expected, None)

    def _shown(self, draws: Floats) -> Floats:
        """Of two classes, only the event."""
        return draws if len(self._classes) > 2 else draws[..., -1:]

    def _shares(self, scenario: Scenario) -> Floats:
        """Of the predicted classes in each row."""
        codes = np.arange(len(self._classes))
        return np.equal.outer(np.asarray(scenario.outcomes), codes).mean(axis=1)

    def _expected(self, scenario: Scenario, name: str) -> pd.Series | pd.DataFrame:
        if len(self._classes) > 2:
            labels = self._classes.labels
            parts = [pd.DataFrame(row, columns=labels, copy=True) for row in scenario.expected]
        else:
            parts = [pd.Series(row[:, -1], copy=True) for row in scenario.expected]
        return _side_by_side(parts, scenario, name)

    def _predicted(self, scenario: Scenario, name: str) -> pd.Series | pd.DataFrame | None:
        if scenario.outcomes is None:
            return None
        index = pd.RangeIndex(scenario.outcomes.shape[1])
        decode = self._classes.decode if self._classes else pd.Series
        return _side_by_side(
            [decode(row.copy(), index) for row in scenario.outcomes], scenario, name
        )

    @property
    def ev(self) -> pd.Series | pd.DataFrame:
        """Expected values: the probabilities, or the mean, at `x`."""
        return self._expected(self._scenarios[0], "ev")

    @property
    def pv(self) -> pd.Series | pd.DataFrame | None:
        """Predicted values: a class, or a number, drawn from each expected value.

        None for a quasi-Poisson fit, and for a weighted Gaussian or Gamma one.
        """
        return self._predicted(self._scenarios[0], "pv")

    @property
    def ev1(self) -> pd.Series | pd.DataFrame | None:
        """Expected values at `x1`."""
        return self._expected(self._at_x1(), "ev1") if self._has_x1 else None

    @property
    def pv1(self) -> pd.Series | pd.DataFrame | None:
        """Predicted values at `x1`."""
        return self._predicted(self._at_x1(), "pv1") if self._has_x1 else None

    @property
    def fd(self) -> pd.Series | pd.DataFrame | None:
        """First differences: the expected values at `x1` less those at `x`."""
        return self._expected(self._differences(), "fd") if self._has_x1 else None

    def summary(self) -> "Simulation":
        """The same printout as the simulation's own."""
        return self

    def to_frame(self) -> pd.DataFrame:
        """All the draws."""
        named = {"ev": self.ev, "pv": self.pv, "ev1": self.ev1, "pv1": self.pv1, "fd": self.fd}
        parts = {name: part for name, part in named.items() if part is not None}
        if all(len(scenario.values) == 1 for scenario in self._scenarios):
            return pd.concat(parts, axis=1)
        frames = {name: pd.DataFrame(part) for name, part in parts.items()}
        keys = [
            (name, *(key if frame.columns.nlevels > 1 else [key]))
            for name, frame in frames.items()
            for key in frame.columns
        ]
        depth = max(map(len, keys))
        columns = pd.MultiIndex.from_tuples([key + ("",) * (depth - len(key)) for key in keys])
        return pd.concat(frames.values(), axis=1, ignore_index=True).set_axis(columns, axis=1)

    def _spread(self, scenario: Scenario, draws: Floats) -> Table:
        draws, rows = self._shown(draws), pd.Index(scenario.names)
        if len(self._classes) > 2:
            labels = self._classes.labels
            rows = labels if len(rows) == 1 else pd.MultiIndex.from_product([rows, labels])
        quantiles = np.quantile(draws, [0.5, 0.025, 0.975], axis=1)
        cells = np.reshape([draws.mean(axis=1), draws.std(axis=1, ddof=1), *quantiles], (5, -1))
        return matrix_table(pd.DataFrame(cells.T, rows, ["mean", "sd", "50%", "2.5%", "97.5%"]))

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        for name, each in zip(("x", "x1"), self._scenarios, strict=False):
            blocks += ["", f" sim {name} :", " -----", "ev", self._spread(each, each.expected)]
            if self._classes:
                shares = pd.DataFrame(self._shares(each), each.names, self._classes.labels)
                blocks += ["pv", matrix_table(shares)]
            elif each.outcomes is not None:
                blocks += ["pv", self._spread(each, each.outcomes[..., None])]
        if self._has_x1:
            differences = self._differences()
            blocks += ["fd", self._spread(differences, differences.expected)]
        return [*blocks, *self._notes]

    @documented()
    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Any:
        """Draw the distribution of the draws, and return the axes.

        Several rows are drawn side by side, as medians with 95% intervals.

        Parameters
        ----------
        kind
            "ev" (the default) for the expected values, "ev1" for those at `x1`, "fd" for the first
            differences or "pv" for the predicted values.
        **options
            The figure's own: `legend`.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> fit.sim(fit.setx(kids=0), fit.setx(kids=1), seed=1).plot("fd").get_xlabel()
        'First difference in the probability of 1'
        """
        own = {"ev": self._plot_ev, "ev1": self._plot_ev1, "fd": self._plot_fd, "pv": self._plot_pv}
        return draw_kind(own, kind, ax, options)

    @property
    def _quantity(self) -> str:
        if len(self._classes) > 2:
            return "probability"
        if self._classes:
            return f"probability of {self._classes.names[1]}"
        return f"mean of {self._response}"

    def _draw(self, scenarios: Sequence[Scenario], panel: Panel, name: str, legend: bool) -> Axes:
        """Each class in the first scenario or, with one quantity, each scenario."""
        name, first, styles = name[0].upper() + name[1:], scenarios[0], [Style("", 0)]
        title = f"{first.expected.shape[1]:,} simulations"
        series = np.moveaxis(self._shown(first.expected), 2, 0)
        if self._classes:
            styles = class_styles(self._classes.levels)[-len(series) :]
        if (
            len(series) == 1
            and len(scenarios) > 1
            and len(scenarios[1].values) == len(first.values)
        ):
            series = np.array([each.expected[..., -1] for each in scenarios])
            styles = series_styles(["at x", "at x1"])
        if len(first.values) == 1:
            draw_draws(panel, list(series[:, 0]), styles, name, title)
            note = "Under each histogram: its median and 95% interval."
            return panel.finish([note], legend=legend)
        x, groups = _along(first)
        quantiles = np.quantile(series, [0.5, 0.025, 0.975], axis=2).transpose(1, 0, 2)
        curves: list[Fitted] = []
        for style, values in zip(styles, quantiles, strict=True):
            for group, rows in groups.items():
                label = ", ".join(filter(None, [style.name * (len(styles) > 1), group]))
                own = Style(label, len(curves) if group else style.slot)
                curves.append(Fitted(own, x.values[rows], values[0, rows], values[1:, rows]))
        draw_fitted(panel, x, curves, name, title)
        return panel.finish(["Medians, with 95% intervals."], legend=legend)

    def _plot_ev(self, ax: Axes | None, legend: bool = True) -> Axes:
        return self._draw(self._scenarios, Panel.on(ax), self._quantity, legend)

    def _plot_ev1(self, ax: Axes | None, legend: bool = True) -> Axes:
        return self._draw([self._at_x1()], Panel.on(ax), self._quantity, legend)

    def _plot_fd(self, ax: Axes | None, legend: bool = True) -> Axes:
        differences, panel = self._differences(), Panel.on(ax)
        panel.rule(x=0 if len(differences.values) == 1 else None, color=panel.ink)
        return self._draw([differences], panel, f"first difference in the {self._quantity}", legend)

    def _plot_pv(self, ax: Axes | None, legend: bool = True) -> Axes:
        if self._scenarios[0].outcomes is None:
            raise ClassipyError('This fit gives no predicted values. Draw "ev" in their place.')
        if not self._classes:
            drawn = [s._replace(expected=np.atleast_3d(s.outcomes)) for s in self._scenarios]  # type: ignore[arg-type]
            return self._draw(drawn, Panel.on(ax), f"predicted {self._response}", legend)
        styles, panel = class_styles(self._classes.levels), Panel.on(ax, (4.6, 4))
        names = [
            f"{at}: {name}" if len(each.values) > 1 else at
            for at, each in zip(("x", "x1"), self._scenarios, strict=False)
            for name in each.names
        ]
        shares = np.vstack(list(map(self._shares, self._scenarios)))
        draw_shares(panel, shares, names, styles, f"{len(self.ev):,} simulations")
        return panel.finish(legend_title="Predicted", legend=legend)


def _side_by_side(parts: list[Any], scenario: Scenario, name: str) -> pd.Series | pd.DataFrame:
    if len(parts) > 1:
        return pd.concat(parts, axis=1, keys=scenario.values.index)
    return parts[0].rename(name) if isinstance(parts[0], pd.Series) else parts[0]


def _along(scenario: Scenario) -> tuple[Variable, dict[str, Any]]:
    """The axis for several rows, and those of each curve along it, in order.

    It is the number with most values, if the other predictors leave curves of three or more rows.
    """
    varying, count = scenario.varying, len(scenario.values)
    numeric = varying.select_dtypes("number")
    if not numeric.empty:
        name = numeric.nunique().idxmax()
        x, others = numeric[name].to_numpy(float), varying.drop(columns=name)
        labels = scenario._replace(values=others).names if others.shape[1] else [""] * count
        order, groups = np.argsort(x), {label: list[int]() for label in labels}
        for row in order:
            groups[labels[row]].append(row)
        if min(map(len, groups.values())) > 2:
            return Variable(name, x), groups
    return Variable("", np.arange(float(count)), scenario.names), {"": slice(None)}
