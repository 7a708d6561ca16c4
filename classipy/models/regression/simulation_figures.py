"""The figures of `sim`: the distributions of expected values, predicted values and differences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.distributions import draw_draws, draw_shares
from classipy.plots.palette import Style, class_styles, series_styles
from classipy.plots.panel import Panel


class Draws(NamedTuple):
    classes: Classes
    probabilities: tuple[Floats, ...]
    """Draws by classes, at `x` and at any `x1`."""
    outcomes: tuple[Ints, ...]
    """The class code drawn from each of those."""


def _histograms(
    panel: Panel, draws: Sequence[Floats], styles: Sequence[Style], x: str, legend: bool
) -> Axes:
    draw_draws(panel, draws, styles, x, f"{len(draws[0]):,} simulations")
    return panel.finish(["Under each histogram: its median and 95% interval."], legend=legend)


def _second(sim: Draws) -> Floats:
    if len(sim.probabilities) < 2:
        raise ClassipyError("This figure needs a second scenario. Call sim(x, x1).")
    return sim.probabilities[1]


def _by_class(sim: Draws, panel: Panel, values: Floats, x: str, legend: bool) -> Axes:
    styles = class_styles(sim.classes.levels)
    if len(styles) > 2:
        return _histograms(panel, list(values.T), styles, x, legend)
    return _histograms(panel, [values[:, 1]], styles[1:], f"{x} of {styles[1].name}", legend)


def _expected(sim: Draws, ax: Axes | None, legend: bool = True) -> Axes:
    scenarios, names = sim.probabilities, sim.classes.names
    if len(names) > 2 or len(scenarios) == 1:
        return _by_class(sim, Panel.on(ax), scenarios[0], "Probability", legend)
    draws, styles = [values[:, 1] for values in scenarios], series_styles(["at x", "at x1"])
    return _histograms(Panel.on(ax), draws, styles, f"Probability of {names[1]}", legend)


def _expected_at_x1(sim: Draws, ax: Axes | None, legend: bool = True) -> Axes:
    values = _second(sim)
    return _by_class(sim, Panel.on(ax), values, "Probability", legend)


def _differences(sim: Draws, ax: Axes | None, legend: bool = True) -> Axes:
    values, panel = _second(sim) - sim.probabilities[0], Panel.on(ax)
    panel.rule(x=0, color=panel.ink)
    return _by_class(sim, panel, values, "First difference in the probability", legend)


def _predicted(sim: Draws, ax: Axes | None, legend: bool = True) -> Axes:
    styles, panel = class_styles(sim.classes.levels), Panel.on(ax, (4.6, 4))
    counts = np.array([np.bincount(codes, minlength=len(styles)) for codes in sim.outcomes])
    total = counts[0].sum()
    draw_shares(panel, counts / total, ["x", "x1"][: len(counts)], styles, f"{total:,} simulations")
    return panel.finish(legend_title="Predicted", legend=legend)


SIMULATION_KINDS = {"ev": _expected, "ev1": _expected_at_x1, "fd": _differences, "pv": _predicted}
