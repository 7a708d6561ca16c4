"""A section through a fit: one or two predictors vary, and the others are held still."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from classipy.display import format_label, format_number
from classipy.errors import ClassipyError, check_number, collected_warnings, listing, suggestion
from classipy.fit.figures.groups import as_variable, groups_of
from classipy.fit.model import Model
from classipy.fit.typical import typical_value
from classipy.formula import Classes, Encoded, ModelData
from classipy.formula.frames.table import InputTable
from classipy.numerics.arrays import Floats
from classipy.plots.points import Groups, Variable
from classipy.plots.regions import GRID_STEPS, View

CELLS_OF_WORK = 3e7
FEWEST_STEPS = 20
CANDIDATES = 20
MOST_HELD_NAMED = 6

Held = Mapping[str, Any] | None
"""The values at which the user holds some predictors still, by name."""


def grid_steps(model: Model[Any, Any]) -> int:
    """Steps along each side of a grid, fewer where a row is costly to score."""
    cost = len(model.names) + model.method.scoring_cost(model.rule, model.n_rows)
    return int(np.clip(np.sqrt(CELLS_OF_WORK / max(cost, 1)), FEWEST_STEPS, GRID_STEPS))


def by_separation(variables: Sequence[Variable], groups: Groups) -> list[Variable]:
    """Numbers before factors, and among them first those whose class means differ most."""
    rows = groups.shown
    x, y = np.array([variable.values[rows] for variable in variables]), groups.codes[rows]
    x -= x.mean(axis=1, keepdims=True)
    between = sum(x[:, y == k].sum(axis=1) ** 2 / (y == k).sum() for k in np.unique(y))
    shares = between / np.maximum((x**2).sum(axis=1), np.finfo(float).tiny)
    factors = [variable.levels is not None for variable in variables]
    return [variables[j] for j in np.lexsort((-shares, factors))]


def check_axes_names(given: Sequence[Any], known: Sequence[str], what: str) -> None:
    for name in given:
        if name is not None and (not isinstance(name, str) or name not in known):
            raise ClassipyError(
                f"{name!r} is not among this fit's {what}, which are {listing(known, 8)}."
                f"{suggestion(name, known[:5000])}"
            )
    if len(given) == 2 and given[0] == given[1] and given[0] is not None:
        raise ClassipyError(f"x and y are both {given[0]!r}. Choose two different predictors.")


def check_section(at: Held, on_axes: Sequence[Any], known: Sequence[str]) -> dict[str, Any]:
    """Check the names of the predictors that vary and that are held, and return the latter."""
    if not isinstance(at, Mapping | None):
        raise ClassipyError(f"at must map predictors to values, as in {{{known[0]!r}: 1}}.")
    held = dict(at or {})
    for names in [*([name] for name in held), on_axes]:
        check_axes_names(names, known, "predictors")
    if len(held) == len(known) or any(name in held for name in on_axes):
        raise ClassipyError("A predictor on an axis cannot be held still. Take it out of at.")
    return held


def fill_names(given: Sequence[Any], ranked: Sequence[str], known: Sequence[str]) -> list[str]:
    """Put the best of the `ranked` names, in the formula's order, where none was given."""
    wanted = sum(name is None for name in given)
    spare = sorted([name for name in ranked if name not in given][:wanted], key=known.index)
    return [spare.pop(0) if name is None else name for name in given if name is not None or spare]


def _level_cells(data: ModelData, factor: Variable) -> Any:
    """For each level, a cell of the data's own column that holds it."""
    # The spare place at the end takes the rows with a missing value.
    rows = np.zeros(len(factor.levels or ()) + 1, dtype=np.intp)
    kept = np.arange(len(factor.values)) if data.rows is None else data.rows
    rows[factor.values.astype(np.intp)] = kept
    return data.table.arrays[factor.name].take(rows)


class Section:
    """Predictions along `axes`, with numbers held at their means and factors at their modes."""

    def __init__(
        self,
        model: Model[Any, Any],
        data: ModelData,
        names: Sequence[Any],
        at: Held,
        predictions: Callable[[Encoded], Floats] | None = None,
    ):
        """The axes not named are those that move `predictions` most, by default the posteriors."""
        self._predictions = predictions or model.posteriors
        self._model, self._weights = model, data.sample.weights
        self._columns = dict(data.variables().items())
        self._variables = {name: as_variable(name, c) for name, c in self._columns.items()}
        known = list(self._variables)
        if not known:
            raise ClassipyError("This fit has no predictor to put on an axis.")
        self._at = check_section(at, names, known)
        free = [self._variables[name] for name in known if name not in self._at]
        self.groups = groups_of(data)
        self._cells = {n: _level_cells(data, v) for n, v in self._variables.items() if v.levels}
        self._held = {name: self._held_value(name) for name in known}
        ranked = self._by_effect(free) if len(free) > len(names) and None in names else free
        chosen = fill_names(names, [variable.name for variable in ranked], known)
        self.axes = [self.within_domain(self._variables[name]) for name in chosen]

    def _held_value(self, name: str) -> float:
        if name not in self._at:
            return typical_value(self._columns[name], self._weights)
        variable, value = self._variables[name], self._at[name]
        if variable.levels is None:
            return check_number(f"at[{name!r}]", value, -1e300, 1e300)
        code = Classes(tuple(self._columns[name].cat.categories)).find(value)
        if code < 0:
            raise ClassipyError(
                f"{name!r} has no level {value!r}. Its levels are {listing(variable.levels, 10)}."
            )
        return code

    def _by_effect(self, variables: Sequence[Variable]) -> list[Variable]:
        """Of the predictors that separate the classes, first those that the fit responds to."""
        candidates = by_separation(variables, self.groups)[:CANDIDATES]
        places = [0.05, 0.25, 0.5, 0.75, 0.95]
        trials = {}
        for i, variable in enumerate(candidates):
            values = np.full((len(candidates), len(places)), self._held[variable.name])
            values[i] = np.nanquantile(variable.values[self.groups.shown], places, method="nearest")
            trials[variable.name] = values.ravel()
        predictions = self._predictions(self._encoded(trials))
        by_trial = predictions.reshape(len(candidates), len(places), -1)
        effects = np.nan_to_num(np.ptp(by_trial, axis=1).sum(axis=1))
        factors = [variable.levels is not None for variable in candidates]
        return [candidates[j] for j in np.lexsort((-effects, factors))]

    def within_domain(self, variable: Variable) -> Variable:
        """Drop the margin on a side where the formula has no value, as log(x) has none below 0."""
        if variable.levels or self._model.design.is_plain:
            return variable
        ends = zip(variable.span(), variable.extent, strict=True)
        low, high = (far if self._is_defined(variable.name, far) else near for far, near in ends)
        return replace(variable, limits=(low, high))

    def _is_defined(self, name: str, value: float) -> bool:
        try:
            return bool(self._encoded({name: np.array([value])}).complete.all())
        except ClassipyError:
            return False

    def _encoded(self, varied: Mapping[str, Floats]) -> Encoded:
        count = len(next(iter(varied.values())))
        arrays = {n: varied[n] if n in varied else np.full(count, v) for n, v in self._held.items()}
        arrays |= {n: cells.take(arrays[n].astype(np.intp)) for n, cells in self._cells.items()}
        # The user did not choose these rows, so could do nothing about a warning on them.
        with collected_warnings():
            return self._model.design.encode(InputTable(arrays, pd.RangeIndex(count)))

    def rows(self, *values: Floats) -> Encoded:
        """The rows with these values on each axis."""
        return self._encoded({axis.name: v for axis, v in zip(self.axes, values, strict=False)})

    def view(self) -> View:
        def posterior(across: Floats, up: Floats) -> Floats:
            return self._model.posteriors(self.rows(across, up))

        title, steps = self._model.method.figure_title, grid_steps(self._model)
        return View(self.axes, self.groups, posterior, title, self.note, steps)

    @property
    def note(self) -> str:
        """Where the other predictors are held."""
        others = [name for name in self._held if name not in [axis.name for axis in self.axes]]
        named = others if len(others) <= MOST_HELD_NAMED else list(self._at)[:MOST_HELD_NAMED]
        note = f"Held at {', '.join(map(self._setting, named))}." if named else ""
        if rest := len(others) - len(named):
            factors = any(self._variables[name].levels for name in others if name not in named)
            typical = "means or modes" if factors else "means"
            if len(self._at) > MOST_HELD_NAMED:
                typical = f"given values, or their {typical}"
            note += f" The other {rest:,} predictors are held at their {typical}."
        return note.strip()

    def _setting(self, name: str) -> str:
        levels, value = self._variables[name].levels, self._held[name]
        text = format_number(value, 4) if levels is None else format_label(levels[int(value)])
        # No-break spaces keep a name and its value on one line.
        return f"{name}\u00a0=\u00a0{text}"
