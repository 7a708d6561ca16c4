"""The class densities of a generative fit, along one or two of its terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError, collected_warnings
from classipy.fit.figures.groups import design_columns, groups_of
from classipy.fit.figures.section import by_separation, check_axes_names, fill_names, grid_steps
from classipy.fit.model import Model, fit_call
from classipy.fit.rows import Rows
from classipy.formula.language.syntax import quoted
from classipy.numerics.arrays import Floats
from classipy.plots.distributions import draw_contours, draw_densities
from classipy.plots.panel import Panel
from classipy.plots.points import Variable

SettingsFor = Callable[[list[str]], dict[str, Any]]
"""What must change in the call, for the same model of only some of its terms."""


class Margin:
    """A fit's densities of some numeric terms. If it has others, it is fitted to these alone."""

    def __init__(
        self, model: Model[Any, Any], rows: Rows, settings_for: SettingsFor, given: Sequence[Any]
    ) -> None:
        data = rows.in_memory()
        self.groups, labels = groups_of(data), set(data.design.term_labels)
        numeric = {v.name: v for v in design_columns(data) if v.name in labels and not v.levels}
        if len(numeric) < len(given):
            raise ClassipyError(
                f"This figure needs {('a numeric term', 'two numeric terms')[len(given) - 1]}, and "
                f"the fit has {len(numeric) or 'none'}. Try plot_boundary() or plot('posterior')."
            )
        given = [quoted(n) if isinstance(n, str) and quoted(n) in numeric else n for n in given]
        check_axes_names(given, list(numeric), "numeric terms")
        ranked = [variable.name for variable in by_separation([*numeric.values()], self.groups)]
        self._terms = fill_names(given, ranked, list(numeric))
        plain = {quoted(name): name for name in data.design.predictors}
        self.axes = [Variable(plain.get(term, term), numeric[term].values) for term in self._terms]
        self.model, self.note = model, ""
        if len(model.names) > len(self._terms):
            with collected_warnings():  # the whole fit gave them already
                formula = f". ~ {' + '.join(self._terms)}"
                call, _ = model.call.changed(settings_for(self._terms))
                choice, formula = (
                    {**rows.choice, "subset": data.rows},
                    data.design.parsed.updated(formula),
                )
                self.model, _ = fit_call(call, choice, formula, data.table)
            self.note = f"The model is fitted to {' and '.join(a.name for a in self.axes)} alone."

    def densities(self, across: Floats, up: Floats) -> Floats:
        by_term = dict(zip(self._terms, (across, up), strict=False))
        x = np.array([by_term[name] for name in self.model.names]).T
        return np.exp(self.model.rule.log_densities(x))


def density(
    model: Model[Any, Any],
    rows: Rows,
    settings_for: SettingsFor,
    ax: Axes | None,
    x: str | None = None,
    times_prior: bool = False,
    legend: bool = True,
) -> Axes:
    margin, panel = Margin(model, rows, settings_for, [x]), Panel.on(ax)
    (across,), groups, prior = margin.axes, margin.groups, model.rule.prior
    title = model.method.figure_title
    draw_densities(panel, across, groups, margin.densities, prior, title, times_prior=times_prior)
    return panel.finish([margin.note], margin.groups.name, legend)


def contours(
    model: Model[Any, Any],
    rows: Rows,
    settings_for: SettingsFor,
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    legend: bool = True,
) -> Axes:
    margin, panel = Margin(model, rows, settings_for, [x, y]), Panel.on(ax, (5.6, 4.6))
    (across, up), groups, steps = margin.axes, margin.groups, grid_steps(margin.model)
    note = draw_contours(
        panel, across, up, groups, margin.densities, model.method.figure_title, steps
    )
    return panel.finish([note, margin.note, groups.note], groups.name, legend)
