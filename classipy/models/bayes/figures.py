"""The figures of a Bayes classifier, whose densities are known and which has no rows of its own."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from classipy.arguments import Axes, Data
from classipy.errors import ClassipyError, check_number
from classipy.fit.figures.section import check_axes_names, check_held, fill_names
from classipy.models.bayes.known_model import KnownModel
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.distributions import draw_contours, draw_densities, draw_posteriors
from classipy.plots.kinds import Figure
from classipy.plots.palette import class_styles
from classipy.plots.panel import Panel
from classipy.plots.points import Groups, Variable
from classipy.plots.regions import GRID_STEPS, over_axes, plot_regions

TITLE = "Bayes Classifier"
DRAWS = 4000
MOST_WHOLE_VALUES = 2000


class KnownSection:
    """The rule along some predictors, over the bulk of every class and any rows of `data`."""

    def __init__(
        self,
        model: KnownModel,
        given: Sequence[Any],
        data: Data | None,
        at: Mapping[str, Any] | None = None,
    ) -> None:
        names, densities = model.names, model.rule.densities
        at = check_held(at, given, names)
        check_axes_names(given, names, "predictors")
        chosen = fill_names(given, [name for name in names if name not in at], names)
        self._model, self._columns = model, [names.index(name) for name in chosen]
        draws = np.array([each.draw(DRAWS, np.random.default_rng(0)) for each in densities])
        # The axes stop 2.5 interquartile ranges out, or heavy tails would hide the bulk.
        least, lower, upper, most = np.quantile(draws, [0.002, 0.25, 0.75, 0.998], axis=1)
        fence = np.where(upper > lower, 2.5 * (upper - lower), np.inf)
        lows = np.maximum(least, lower - fence).min(axis=0)
        highs = np.minimum(most, upper + fence).max(axis=0)
        self._held = np.quantile(draws, 0.5, axis=(0, 1), method="nearest")
        for name, value in at.items():
            self._held[names.index(name)] = check_number(f"at[{name!r}]", value, -1e300, 1e300)
        x, codes = self._rows(data)
        self.groups = Groups(model.response, class_styles(model.classes.labels.tolist()), codes)
        self._origins = np.zeros(len(names))
        self.axes = [
            self._axis(j, np.append(x[:, j], [lows[j], highs[j]]), densities[0].discrete)
            for j in self._columns
        ]
        held = [f"{n} = {v:.4g}" for n, v in zip(names, self._held, strict=True) if n not in chosen]
        self.note = f"Held at {', '.join(held)}." if held else ""

    def _rows(self, data: Data | None) -> tuple[Floats, Ints]:
        model = self._model
        if data is None:
            return np.empty((0, len(model.names))), np.empty(0, dtype=np.intp)
        frame = model.frame(data)
        x, codes = model.values(frame), model.truth(frame)
        if codes is None or (codes < 0).all():
            raise ClassipyError(
                f"data needs the column {model.response!r}, with each row's class. Name another "
                "with bayes_classifier(..., response=)."
            )
        known = (codes >= 0) & ~np.isnan(x).any(axis=1)
        return x[known], codes[known]

    def _axis(self, j: int, values: Floats, discrete: bool) -> Variable:
        name = self._model.names[j]
        if not discrete:
            return Variable(name, values)
        low, high = int(np.floor(values.min())), int(np.ceil(values.max()))
        if high - low > MOST_WHOLE_VALUES:
            return Variable(name, values)
        self._origins[j] = low
        return Variable(name, values - low, [str(value) for value in range(low, high + 1)])

    def _points(self, across: Floats, up: Floats) -> Floats:
        x = np.tile(self._held, (len(across), 1))
        for j, values in zip(self._columns, (across, up), strict=False):
            x[:, j] = values + self._origins[j]
        return x.round() if self._model.rule.densities[0].discrete else x

    def posterior(self, across: Floats, up: Floats) -> Floats:
        return self._model.posterior(self._points(across, up))

    def densities(self, across: Floats, up: Floats) -> Floats:
        return np.exp(np.minimum(self._model.rule.log_densities(self._points(across, up)), 700))


def _boundary(
    model: KnownModel,
    ax: Axes | None,
    x: str | None = None,
    y: str | None = None,
    data: Data | None = None,
    at: Mapping[str, Any] | None = None,
    fill: bool = True,
    label: str | None = None,
    legend: bool = True,
) -> Axes:
    section = KnownSection(model, [x, y], data, at)
    return plot_regions(
        ax,
        over_axes(section.axes, ax, fill),
        section.groups,
        section.posterior,
        TITLE,
        section.note,
        threshold=None,
        legend=legend,
        points=data is not None,
        fill=fill,
        label="Bayes" if label is None and not fill else label,
    )


def _posterior(
    model: KnownModel,
    ax: Axes | None,
    x: str | None = None,
    data: Data | None = None,
    at: Mapping[str, Any] | None = None,
    legend: bool = True,
) -> Axes:
    section, panel = KnownSection(model, [x], data, at), Panel.on(ax)
    draw_posteriors(panel, section.axes[0], section.groups, section.posterior, TITLE)
    return panel.finish([section.note], section.groups.name, legend)


def _density(
    model: KnownModel,
    ax: Axes | None,
    data: Data | None = None,
    times_prior: bool = False,
    legend: bool = True,
) -> Axes:
    section, panel = KnownSection(model, [None], data), Panel.on(ax)
    (x,), groups, prior = section.axes, section.groups, model.rule.prior
    draw_densities(panel, x, groups, section.densities, prior, TITLE, times_prior=times_prior)
    return panel.finish([], groups.name, legend)


def _contours(
    model: KnownModel, ax: Axes | None, data: Data | None = None, legend: bool = True
) -> Axes:
    section, panel = KnownSection(model, [None, None], data), Panel.on(ax, (5.6, 4.6))
    (x, y), groups = section.axes, section.groups
    note = draw_contours(panel, x, y, groups, section.densities, TITLE, GRID_STEPS)
    return panel.finish([note, groups.note], groups.name, legend)


def figures_of(model: KnownModel) -> dict[str, Figure]:
    """The kinds of figure that suit these densities, the default first."""
    first = model.rule.densities[0]
    kinds: dict[str, Figure] = {"density": _density} if first.width == 1 else {}
    kinds |= {"boundary": _boundary, "posterior": _posterior}
    if first.width == 2 and not first.discrete:
        kinds["contours"] = _contours
    return {kind: partial(draw, model) for kind, draw in kinds.items()}
