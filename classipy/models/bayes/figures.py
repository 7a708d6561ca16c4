"""The figures of a Bayes classifier, whose densities are known and which has no rows of its own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from classipy.arguments import Axes, Cost, Data
from classipy.assessment.decision import Decision
from classipy.errors import ClassipyError, check_number
from classipy.fit.figures.section import Held, check_section, fill_names
from classipy.models.bayes.known_model import KnownModel
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.distributions import plot_contours, plot_densities, plot_posteriors
from classipy.plots.kinds import Figure
from classipy.plots.palette import class_styles
from classipy.plots.points import Groups, Variable
from classipy.plots.regions import View, over_axes, plot_regions

DRAWS = 4000
MOST_WHOLE_VALUES = 2000

Values = Callable[[Floats], Floats]
"""From rows to a value for each class."""


def _known_rows(model: KnownModel, data: Data | None) -> tuple[Floats, Ints]:
    """The complete rows of any `data`, and their classes."""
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


def _view(model: KnownModel, of: Values, given: Sequence[Any], data: Data | None, at: Held) -> View:
    """Values along some predictors, over the bulk of every class and any rows of `data`."""
    names, discrete = model.names, model.rule.densities[0].discrete
    at = check_section(at, given, names)
    chosen = fill_names(given, [name for name in names if name not in at], names)
    draws = np.array([each.draw(DRAWS, np.random.default_rng(0)) for each in model.rule.densities])
    # The axes stop 2.5 interquartile ranges out, or heavy tails would hide the bulk.
    least, lower, upper, most = np.quantile(draws, [0.002, 0.25, 0.75, 0.998], axis=1)
    fence = np.where(upper > lower, 2.5 * (upper - lower), np.inf)
    ends = np.maximum(least, lower - fence).min(axis=0), np.minimum(most, upper + fence).max(axis=0)
    # On an axis, this becomes the value that its zero stands for.
    origin = np.quantile(draws, 0.5, axis=(0, 1), method="nearest")
    for name, value in at.items():
        origin[names.index(name)] = check_number(f"at[{name!r}]", value, -1e300, 1e300)
    x, codes = _known_rows(model, data)
    axes, columns = [], [names.index(name) for name in chosen]
    for j, values in zip(columns, np.vstack([x, *ends]).T[columns], strict=True):
        low, high = np.floor(values.min()), np.ceil(values.max())
        origin[j], levels = 0, None
        if discrete and high - low <= MOST_WHOLE_VALUES:
            origin[j], levels = low, list(map(str, range(int(low), int(high) + 1)))
        axes.append(Variable(names[j], values - origin[j], levels))

    def surface(across: Floats, up: Floats) -> Floats:
        points = np.tile(origin, (len(across), 1))
        points[:, columns] += np.transpose([across, up][: len(columns)])
        return of(points.round() if discrete else points)

    held = [f"{n} = {v:.4g}" for n, v in zip(names, origin, strict=True) if n not in chosen]
    note = f"Held at {', '.join(held)}." if held else ""
    groups = Groups(model.response, class_styles(model.classes.labels.tolist()), codes)
    return View(axes, groups, surface, "Bayes Classifier", note)


def figures_of(model: KnownModel) -> dict[str, Figure]:
    """The kinds of figure that suit these densities, the default first."""

    def heights(x: Floats) -> Floats:
        return np.exp(np.minimum(model.rule.log_densities(x), 700))

    def boundary(
        ax: Axes | None,
        x: str | None = None,
        y: str | None = None,
        data: Data | None = None,
        at: Held = None,
        threshold: float | None = None,
        cost: Cost = None,
        fill: bool = True,
        label: str | None = None,
        legend: bool = True,
    ) -> Axes:
        decision = Decision.of(model.classes, threshold, cost)
        view = over_axes(_view(model, model.posterior, [x, y], data, at), ax, fill)
        view = view.decided(decision.merits, decision.note(model.classes))
        label, points = "Bayes" if label is None and not fill else label, data is not None
        return plot_regions(ax, view, points=points, fill=fill, label=label, legend=legend)

    def posterior(
        ax: Axes | None,
        x: str | None = None,
        data: Data | None = None,
        at: Held = None,
        legend: bool = True,
    ) -> Axes:
        return plot_posteriors(ax, _view(model, model.posterior, [x], data, at), legend)

    def density(
        ax: Axes | None, data: Data | None = None, times_prior: bool = False, legend: bool = True
    ) -> Axes:
        view = _view(model, heights, [None], data, None)
        return plot_densities(ax, view, model.rule.prior, times_prior, legend)

    def contours(ax: Axes | None, data: Data | None = None, legend: bool = True) -> Axes:
        return plot_contours(ax, _view(model, heights, [None, None], data, None), legend)

    first = model.rule.densities[0]
    kinds: dict[str, Figure] = {"density": density} if first.width == 1 else {}
    kinds |= {"boundary": boundary, "posterior": posterior}
    if first.width == 2 and not first.discrete:
        kinds["contours"] = contours
    return kinds
