"""Zelig's `setx` and `sim` (King, Tomz and Wittenberg, 2000)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Data, documented
from classipy.display import Block, Printable, Table, frame_table, matrix_table
from classipy.errors import ClassipyError, SeparationWarning, check_count, listing, suggestion, warn
from classipy.fit.typical import typical_value
from classipy.formula import Classes, Encoded
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.distributions import draw_draws, draw_shares
from classipy.plots.kinds import draw_kind
from classipy.plots.palette import class_styles, series_styles
from classipy.plots.panel import Panel
from classipy.rcompat.random_stream import RRandom

MOST_CELLS = 10**8


def typical_row(fit: AnyRegression, values: Mapping[str, Any]) -> Table:
    row: dict[str, Any] = {}
    for name, column in fit.data.variables().items():
        value = typical_value(column, fit.data.sample.weights)
        row[name] = column.cat.categories[int(value)] if column.dtype == "category" else value
    for name, times in fit.design.state.times.items():
        row[name] = times.value(row[name])
    spellings = {name.replace(".", "_"): name for name in row} | {name: name for name in row}
    for name, value in values.items():
        if name not in spellings:
            raise ClassipyError(
                f"The model has no predictor {name!r}; it has {listing(list(row), 10)}."
                f"{suggestion(name, row)}"
            )
        if not pd.api.types.is_scalar(value) or pd.isna(value):
            raise ClassipyError(
                f"setx takes one value for {name}, not {value!r}. To go through several, call it "
                "for each, or give predict() a frame."
            )
        row[spellings[name]] = value
    frame = pd.DataFrame(row, index=[0])
    fit.design.encode(frame)  # refuses an unknown level now, and not in sim
    return frame_table(frame)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Printable):
    """What `sim` returns: a row for each draw. With two classes, probabilities are the event's."""

    _classes: Classes
    _probabilities: tuple[Floats, ...]
    """Draws by classes, at `x` and at any `x1`."""
    _outcomes: tuple[Ints, ...]
    """The class code drawn from each of those."""
    _notes: Sequence[str]

    @property
    def _has_x1(self) -> bool:
        return len(self._outcomes) > 1

    def _at_x1(self) -> Floats:
        if not self._has_x1:
            raise ClassipyError("This figure needs a second scenario. Call sim(x, x1).")
        return self._probabilities[1]

    def _differences(self) -> Floats:
        return self._at_x1() - self._probabilities[0]

    def _shares(self) -> Floats:
        """Of the predicted classes in each scenario."""
        size = len(self._classes)
        return np.array([np.bincount(each, minlength=size) / len(each) for each in self._outcomes])

    def _labelled(self, values: Floats, name: str) -> pd.Series | pd.DataFrame:
        if len(self._classes) == 2:
            return pd.Series(values[:, 1], name=name, copy=True)
        return pd.DataFrame(values, columns=self._classes.labels, copy=True)

    def _decoded(self, codes: Ints, name: str) -> pd.Series:
        return self._classes.decode(codes, pd.RangeIndex(len(codes))).rename(name)

    @property
    def ev(self) -> pd.Series | pd.DataFrame:
        """Expected values: the probabilities at `x`."""
        return self._labelled(self._probabilities[0], "ev")

    @property
    def pv(self) -> pd.Series:
        """Predicted values: a class drawn from each expected value."""
        return self._decoded(self._outcomes[0], "pv")

    @property
    def ev1(self) -> pd.Series | pd.DataFrame | None:
        """Expected values at `x1`."""
        return self._labelled(self._probabilities[1], "ev1") if self._has_x1 else None

    @property
    def pv1(self) -> pd.Series | None:
        """Predicted values at `x1`."""
        return self._decoded(self._outcomes[1], "pv1") if self._has_x1 else None

    @property
    def fd(self) -> pd.Series | pd.DataFrame | None:
        """First differences: the expected values at `x1` less those at `x`."""
        return self._labelled(self._differences(), "fd") if self._has_x1 else None

    def summary(self) -> "Simulation":
        """The same printout as the simulation's own."""
        return self

    @documented()
    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Any:
        """Draw the distribution of the draws, and return the axes.

        Parameters
        ----------
        kind
            "ev" (the default) for the expected values, "ev1" for those at `x1`, "fd" for the first
            differences or "pv" for the predicted classes.
        **options
            The figure's own: `legend`.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> fit.sim(fit.setx(kids=0), fit.setx(kids=1), seed=1).plot("fd").get_xlabel()
        'First difference in the probability of 1'
        """
        own = {"ev": self._plot_ev, "ev1": self._plot_ev1, "fd": self._plot_fd, "pv": self._plot_pv}
        return draw_kind(own, kind, ax, options)

    def _histograms(self, draws: Sequence[Floats], panel: Panel, x: str, legend: bool) -> Axes:
        """One for each class in the first scenario or, with two classes, for each scenario."""
        styles, values = class_styles(self._classes.levels), list(draws[0].T)
        if len(styles) == 2:
            x, values = f"{x} of {styles[1].name}", [each[:, 1] for each in draws]
            styles = series_styles(["at x", "at x1"]) if len(draws) > 1 else styles[1:]
        draw_draws(panel, values, styles, x, f"{len(values[0]):,} simulations")
        return panel.finish(["Under each histogram: its median and 95% interval."], legend=legend)

    def _plot_ev(self, ax: Axes | None, legend: bool = True) -> Axes:
        return self._histograms(self._probabilities, Panel.on(ax), "Probability", legend)

    def _plot_ev1(self, ax: Axes | None, legend: bool = True) -> Axes:
        return self._histograms([self._at_x1()], Panel.on(ax), "Probability", legend)

    def _plot_fd(self, ax: Axes | None, legend: bool = True) -> Axes:
        values, panel = self._differences(), Panel.on(ax)
        panel.rule(x=0, color=panel.ink)
        return self._histograms([values], panel, "First difference in the probability", legend)

    def _plot_pv(self, ax: Axes | None, legend: bool = True) -> Axes:
        styles, panel = class_styles(self._classes.levels), Panel.on(ax, (4.6, 4))
        shares, title = self._shares(), f"{len(self._outcomes[0]):,} simulations"
        draw_shares(panel, shares, ["x", "x1"][: len(shares)], styles, title)
        return panel.finish(legend_title="Predicted", legend=legend)

    def to_frame(self) -> pd.DataFrame:
        """All the draws."""
        parts = {"ev": self.ev, "pv": self.pv, "ev1": self.ev1, "pv1": self.pv1, "fd": self.fd}
        return pd.concat({name: part for name, part in parts.items() if part is not None}, axis=1)

    def _spread(self, values: Floats) -> Table:
        rows = self._classes.labels
        if len(rows) == 2:
            values, rows = values[:, 1:], ["[1,]"]
        quantiles = np.quantile(values, [0.5, 0.025, 0.975], axis=0)
        cells = np.vstack([values.mean(axis=0), values.std(axis=0, ddof=1), quantiles]).T
        return matrix_table(pd.DataFrame(cells, rows, ["mean", "sd", "50%", "2.5%", "97.5%"]))

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        scenarios = zip(("x", "x1"), self._probabilities, self._shares(), strict=False)
        for name, values, shares in scenarios:
            blocks += ["", f" sim {name} :", " -----", "ev", self._spread(values)]
            blocks += ["pv", matrix_table(pd.DataFrame([shares], ["[1,]"], self._classes.labels))]
        if self._has_x1:
            blocks += ["fd", self._spread(self._differences())]
        return [*blocks, *self._notes]


def _draw_classes(probabilities: Floats, stream: RRandom) -> Ints:
    uniforms = stream.runif(len(probabilities))
    if probabilities.shape[1] == 2:  # R's rbinom counts up from the likelier outcome
        event = probabilities[:, 1]
        return np.where(event > 0.5, uniforms < event, uniforms >= 1 - event).astype(np.intp)
    return (uniforms[:, None] >= probabilities[:, :-1].cumsum(axis=1)).sum(axis=1)


def simulate(fit: AnyRegression, x: Data, x1: Data | None, n: int, seed: int | None) -> Simulation:
    estimate, size, stream = fit.estimate, fit.rank, RRandom(seed)
    if size == 0:
        raise ClassipyError("This model has no coefficients to draw.")
    n = check_count("n", n, 2, MOST_CELLS // max(size, len(fit.design.classes)))
    if x is None or pd.api.types.is_number(x) or pd.api.types.is_number(x1):
        raise ClassipyError(
            "x and x1 are rows of predictors, as in fit.sim(fit.setx()). Give the number of draws "
            "as n=."
        )
    scenarios = [fit.design.encode(each) for each in ([x] if x1 is None else [x, x1])]
    if any(len(rows.index) != 1 or not rows.complete.all() for rows in scenarios):
        raise ClassipyError("x and x1 must each be one row with no missing value, as setx() gives.")
    if fit.rule.separation is not None:
        warn(f"These draws mean nothing. {fit.rule.separation.message}", SeparationWarning)
    normals = stream.rnorm(size * n).reshape(n, size).T
    # R's t(chol(vcov(fit))) in working coefficients, found by QR to keep its digits. Zelig uses
    # eigenvectors, whose signs, and so whose draws, differ from machine to machine.
    root, estimated = fit.rule.covariance.root, ~np.isnan(estimate.coefficients.ravel())
    turn, triangle = np.linalg.qr(estimate.to_original(root)[estimated].T)
    moves = root @ turn * np.sign(triangle.diagonal()) @ normals
    draws = estimate.working[..., None] + moves.reshape(*estimate.working.shape, n)

    def probabilities_at(row: Encoded) -> Floats:
        eta = estimate.basis.columns(row.matrix[:1])[:, 0] @ draws
        return fit.rule.means(eta if row.offset is None else eta + row.offset).T

    probabilities = tuple(map(probabilities_at, scenarios))
    outcomes = tuple(_draw_classes(each, stream) for each in probabilities)
    return Simulation(fit.design.classes, probabilities, outcomes, fit.notes(of_probabilities=True))
