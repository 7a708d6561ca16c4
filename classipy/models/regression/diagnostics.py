"""The diagnostic panels of a regression with one equation: residuals, leverage and influence."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from classipy.display import format_label
from classipy.errors import check_choice
from classipy.fit.figures.groups import groups_of
from classipy.models.regression import influence
from classipy.models.regression.solvers.binomial import event_shares
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.panel import GREY, LITERAL, Look, Panel, Panels, wrapped
from classipy.plots.points import Variable, key_points, scatter

ROWS_NAMED = 3


class Influence:
    """What the panels draw, with a value for each training row."""

    def __init__(self, fit: influence.Glm) -> None:
        sample, rule = fit.data.sample, fit.rule
        self.groups, self.index, self.rank = groups_of(fit.data), fit.data.index, fit.rank
        self.link = influence.for_rows(sample, lambda b: rule.linear_predictors(b.x, b.offset)[0])
        self.fitted, self.classifies = rule.means(self.link[None])[-1], sample.n_classes > 0
        self.observed = event_shares(sample) if self.classifies else sample.y
        self.weights = sample.row_weights
        self.sigma = rule.covariance.sigma
        self.deviance = influence.row_residuals(fit, "deviance")
        self.leverage = influence.leverage(fit)
        self.std_deviance = influence.standardised(fit, "deviance", self.leverage)
        self.std_pearson = influence.standardised(fit, "pearson", self.leverage)
        self.cooks = influence.cooks_distance(fit, self.leverage)


def _largest(values: Floats, count: int) -> Ints:
    count, falling = min(count, len(values)), -np.nan_to_num(values)
    top = np.argpartition(falling, count - 1)[:count]
    return top[np.argsort(falling[top], kind="stable")]


def _draw(
    panel: Panel, rows: Influence, x: Variable, y: Variable, size: Floats, title: str
) -> None:
    """Draw the rows, with the extreme ones sure to be among them, and name the largest."""
    named = _largest(size, ROWS_NAMED)
    extreme = np.concatenate([_largest(np.abs(y.values), 100), _largest(x.values, 20), named])
    scatter(panel, x, y, replace(rows.groups, kept=extreme))
    panel.label(x.name, y.name, title)
    panel.ax.margins(0.07, 0.1)
    panel.ax.autoscale_view()
    spans = np.ptp([panel.ax.get_xlim(), panel.ax.get_ylim()], axis=1)
    taken: list[Floats] = []
    for row in named:
        point = np.array([x.values[row], y.values[row]])
        # A name goes to the first side of its point that no earlier name has taken.
        for side in np.array([(0, 1), (1, 0), (-1, 0), (0, -1)]):
            place = point / spans + side * [0.06, 0.05]
            if all((np.abs(place - other) > [0.09, 0.045]).any() for other in taken):
                taken.append(place)
                name = wrapped(format_label(rows.index[row]), 14, 1)
                ha, va = ("center", "left", "right")[side[0]], ("center", "bottom", "top")[side[1]]
                look: Look = {"textcoords": "offset points", "fontsize": "x-small", **LITERAL}
                panel.ax.annotate(name, tuple(point), tuple(4 * side), ha=ha, va=va, **look)
                break


def _residuals(panel: Panel, rows: Influence) -> None:
    x, y = Variable("Linear predictor", rows.link), Variable("Deviance residual", rows.deviance)
    panel.rule(y=0)
    _draw(panel, rows, x, y, np.abs(rows.deviance), "Residuals")


def _binned(panel: Panel, rows: Influence) -> None:
    """Gelman and Hill's plot. Rows of equal fitted value share a bin."""
    count = int(np.clip(np.sqrt(len(rows.fitted)), 2, 40))
    edges = np.quantile(rows.fitted, np.linspace(0, 1, count + 1)[1:-1])
    bins = np.searchsorted(edges, rows.fitted)
    sizes = np.bincount(bins, rows.weights)
    fitted, observed, variance = (
        np.bincount(bins, rows.weights * values)[sizes > 0] / sizes[sizes > 0]
        for values in (rows.fitted, rows.observed, rows.fitted * (1 - rows.fitted))
    )
    margin = 2 * rows.sigma * np.sqrt(variance / sizes[sizes > 0])
    panel.ax.fill_between(fitted, -margin, margin, color=GREY, alpha=0.2, linewidth=0)
    panel.rule(y=0)
    panel.ax.scatter(fitted, observed - fitted, 16, color=panel.ink, zorder=3)
    panel.label("Fitted probability", "Observed \u2212 fitted", "Binned residuals, \u00b12 SE")


def _qq(panel: Panel, rows: Influence) -> None:
    sizes = np.abs(rows.std_deviance)
    ranks = np.argsort(np.argsort(np.nan_to_num(sizes), kind="stable"))
    x = Variable("Half-normal quantile", special.ndtri(0.5 + (ranks + 0.5) / len(sizes) / 2))
    y = Variable("|Std. deviance residual|", sizes)
    panel.ax.axline((0, 0), slope=1, color=GREY, linewidth=0.9, linestyle="--")
    _draw(panel, rows, x, y, sizes, "Q-Q residuals")


def _normal_qq(panel: Panel, rows: Influence) -> None:
    values = rows.std_deviance
    ranks, count = np.argsort(np.argsort(values, kind="stable")), np.isfinite(values).sum() or 1
    x = Variable("Normal quantile", special.ndtri((np.minimum(ranks, count - 1) + 0.5) / count))
    panel.ax.axline((0, 0), slope=1, color=GREY, linewidth=0.9, linestyle="--")
    _draw(panel, rows, x, Variable("Std. deviance residual", values), np.abs(values), "Normal Q-Q")


def _scale(panel: Panel, rows: Influence) -> None:
    y = Variable("\u221a|Std. Pearson residual|", np.sqrt(np.abs(rows.std_pearson)))
    _draw(panel, rows, Variable("Linear predictor", rows.link), y, y.values, "Scale and location")


def _leverage(panel: Panel, rows: Influence) -> None:
    x = Variable("Leverage", rows.leverage)
    y = Variable("Std. Pearson residual", rows.std_pearson)
    panel.rule(y=0)
    _draw(panel, rows, x, y, rows.cooks, "Leverage")
    limits = {"xlim": panel.ax.get_xlim(), "ylim": panel.ax.get_ylim()}
    hats = np.linspace(1e-9, np.clip(limits["xlim"][1], 1e-9, 1), 200)
    halves = np.sqrt(0.5 * rows.rank * (1 - hats) / hats)
    if halves[-1] < np.abs(limits["ylim"]).max():
        edges = panel.ax.plot(hats, np.c_[halves, -halves], ":", color=panel.ink, linewidth=0.9)
        panel.key(edges[0], "Cook's D = 0.5")
    panel.ax.set(**limits)


def _cooks(panel: Panel, rows: Influence) -> None:
    x = Variable("Row position", np.arange(len(rows.cooks), dtype=float))
    _draw(panel, rows, x, Variable("Cook's distance", rows.cooks), rows.cooks, "Influence")


DIAGNOSTICS: dict[str, Callable[[Panel, Influence], None]] = {
    "residuals": _residuals,
    "binned": _binned,
    "leverage": _leverage,
    "cooks": _cooks,
    "qq": _qq,
}
NUMERIC_DIAGNOSTICS: dict[str, Callable[[Panel, Influence], None]] = {
    "residuals": _residuals,
    "qq": _normal_qq,
    "scale": _scale,
    "leverage": _leverage,
    "cooks": _cooks,
}


def diagnostics(
    fit: influence.Glm,
    ax: Any,
    which: str | Sequence[str] | None = None,
    legend: bool = True,
) -> Any:
    kinds = DIAGNOSTICS if fit.design.layout.classes else NUMERIC_DIAGNOSTICS
    which = list(kinds)[:4] if which is None else which
    names = list(which) if isinstance(which, list | tuple) and which else [which]
    for name in names:
        check_choice("which", name, kinds)
    rows = Influence(fit)
    grid = Panels.on(ax, len(names), min(len(names), 2), (4, 3.2) if names[1:] else (5.6, 4.4))
    note = ""
    if names != ["binned"]:
        if rows.classifies:
            key_points(grid.panels[0], rows.groups)
        note = rows.groups.note and "Points: the most extreme rows, and a sample of the rest."
    for name, panel in zip(names, grid.panels, strict=True):
        kinds[str(name)](panel, rows)
    axes = grid.finish([note], rows.groups.name, legend)
    return axes[0] if isinstance(which, str) else axes
