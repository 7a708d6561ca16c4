"""The class densities of a generative fit, along one or two of its terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError, collected_warnings
from classipy.fit.figures.components import on_components
from classipy.fit.figures.groups import design_columns, groups_of
from classipy.fit.figures.section import by_separation, check_axes_names, fill_names, grid_steps
from classipy.fit.model import Model, fit_call
from classipy.fit.rows import Rows
from classipy.formula.language.syntax import quoted
from classipy.numerics.arrays import Floats
from classipy.plots.distributions import plot_contours, plot_densities
from classipy.plots.points import Variable
from classipy.plots.regions import View


@dataclass(frozen=True, eq=False)
class DensityFigures:
    model: Model[Any, Any]
    rows: Rows
    settings_for: Callable[[list[str]], dict[str, Any]]
    """What must change in the call, for the same model of only some of its terms."""

    def density(
        self, ax: Axes | None, x: str | None = None, times_prior: bool = False, legend: bool = True
    ) -> Axes:
        return plot_densities(ax, self._margin([x]), self.model.rule.prior, times_prior, legend)

    def contours(
        self, ax: Axes | None, x: str | None = None, y: str | None = None, legend: bool = True
    ) -> Axes:
        return plot_contours(ax, self._margin([x, y]), legend)

    def _margin(self, given: Sequence[Any]) -> View:
        """The densities of some numeric terms. A model with others is fitted to these alone."""
        (model, data), note = on_components(self.model, self.rows.in_memory(), ()), ""
        groups, labels = groups_of(data), set(data.design.term_labels)
        numeric = {v.name: v for v in design_columns(data) if v.name in labels and not v.levels}
        if len(numeric) < len(given):
            raise ClassipyError(
                f"This figure needs {('a numeric term', 'two numeric terms')[len(given) - 1]}, and "
                f"the fit has {len(numeric) or 'none'}. Try plot_boundary() or plot('posterior')."
            )
        given = [quoted(n) if isinstance(n, str) and quoted(n) in numeric else n for n in given]
        check_axes_names(given, list(numeric), "numeric terms")
        ranked = [variable.name for variable in by_separation([*numeric.values()], groups)]
        terms = fill_names(given, ranked, list(numeric))
        plain = {quoted(name): name for name in data.design.predictors}
        axes = [Variable(plain.get(term, term), numeric[term].values) for term in terms]
        if len(model.names) > len(terms):
            with collected_warnings():  # the whole fit gave them already
                formula = data.design.parsed.updated(f". ~ {' + '.join(terms)}")
                call, _ = model.call.changed(self.settings_for(terms))
                choice = {**self.rows.choice, "subset": data.rows}
                model, _ = fit_call(call, choice, formula, data.table)
            note = f"The model is fitted to {' and '.join(axis.name for axis in axes)} alone."

        def densities(across: Floats, up: Floats) -> Floats:
            by_term = dict(zip(terms, (across, up), strict=False))
            return np.exp(model.rule.log_densities(np.array([by_term[n] for n in model.names]).T))

        return View(
            axes, groups, densities, self.model.method.figure_title, note, grid_steps(model)
        )
