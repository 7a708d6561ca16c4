"""A section through a fit: one or two predictors vary, and the others are held still."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from classipy.display import format_label, format_number
from classipy.errors import ClassipyError, check_number, collected_warnings, listing, suggestion
from classipy.fit.figures.components import on_components
from classipy.fit.figures.groups import as_variable, groups_of
from classipy.fit.model import Model
from classipy.fit.typical import case_weights, typical_value
from classipy.formula import Classes, Encoded, ModelData
from classipy.formula.frames.table import InputTable
from classipy.numerics.arrays import Floats
from classipy.plots.palette import Style, series_styles
from classipy.plots.points import Groups, Variable
from classipy.plots.regions import GRID_STEPS, View

CELLS_OF_WORK = 3e7
FEWEST_STEPS = 20
CANDIDATES = 20
MOST_HELD_NAMED = 6
FEW_VALUES = 6
MOST_GROUPS = 24
OTHER_ROWS = Style("other", 21)  # a light grey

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
    return data.table.array(factor.name).take(rows)


class By(NamedTuple):
    """The values of a predictor that each get a curve."""

    values: Floats
    styles: Sequence[Style]
    groups: Groups
    """The rows by those values."""


class Section:
    """Predictions along `axes`, with numbers held at their means and factors at their modes."""

    def __init__(
        self,
        model: Model[Any, Any],
        data: ModelData,
        names: Sequence[Any],
        at: Held,
        predictions: Callable[[Encoded], Floats] | None = None,
        by: str | None = None,
    ):
        """The axes not named are those that move `predictions` most, by default the posteriors.

        The predictor `by` takes several values: those that `at` lists for it, or else its own.
        """
        model, data = on_components(
            model, data, [*names, by, *(at if isinstance(at, Mapping) else ())]
        )
        self._predictions = predictions or model.posteriors
        self._model, self._weights = model, case_weights(data.sample)
        self._columns = dict(data.variables().items())
        self._variables = {name: as_variable(name, c) for name, c in self._columns.items()}
        known = list(self._variables)
        if not known:
            raise ClassipyError("This fit has no predictor to put on an axis.")
        self._at = check_section(at, names, known)
        check_axes_names([by], known, "predictors")
        free = [self._variables[name] for name in known if name not in (*self._at, by)]
        if by is not None and (by in names or not free):
            raise ClassipyError(f"by needs another predictor than {by!r} to put on the axis.")
        self.by = None if by is None else self._split(by, self._at.pop(by, None))
        self.groups = groups_of(data)
        self._cells = {n: _level_cells(data, v) for n, v in self._variables.items() if v.levels}
        self._held = {name: self._held_value(name) for name in known}
        ranked = self._by_effect(free) if len(free) > len(names) and None in names else free
        chosen = fill_names(names, [variable.name for variable in ranked], known)
        self.axes = [self.within_domain(self._variables[name]) for name in chosen]

    def _held_value(self, name: str) -> float:
        if name not in self._at:
            return typical_value(self._columns[name], self._weights)
        return self._position(name, self._at[name])

    def _split(self, name: str, given: Any) -> By:
        """By a factor's levels, a number's few values, or else its quartiles."""
        variable, levels = self._variables[name], self._variables[name].levels
        values = np.unique(variable.values)
        if given is not None:
            listed = given if pd.api.types.is_list_like(given) else [given]
            values = pd.unique(np.array([self._position(name, each) for each in listed], float))
        elif levels is None and len(values) > FEW_VALUES:
            values = np.unique(np.nanquantile(variable.values, [0.25, 0.5, 0.75], method="nearest"))
        values = values[values >= (0 if levels else -np.inf)]  # less any missing value
        if not 0 < len(values) <= MOST_GROUPS:
            raise ClassipyError(
                f"by draws 1 to {MOST_GROUPS} curves, and {name!r} has {len(values):,} values. "
                f"Choose some with at={{{name!r}: [...]}}."
            )
        styles = series_styles([self._text(name, value) for value in values])
        codes = pd.Index(values).get_indexer(variable.values) % (len(values) + 1)
        return By(values, styles, Groups(name, [*styles, OTHER_ROWS], codes))

    def _position(self, name: str, value: Any) -> float:
        """A number as it stands, or a level's code."""
        variable = self._variables[name]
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

    def steps(self, count: int, limits: Any) -> tuple[Variable, Floats]:
        """The one axis, within any limits that the user gave, and values along it."""
        (axis,) = self.axes
        if limits is None:
            return axis, axis.steps(count)
        if axis.levels is not None:
            raise ClassipyError(
                f"xlim is for a number, and {axis.name!r} is a factor. Leave it out."
            )
        ends = list(limits) if pd.api.types.is_list_like(limits) else []
        ends = [check_number("Each end of xlim", end, -1e300, 1e300) for end in ends]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ClassipyError(f"xlim takes a lower and a higher number, not {limits!r:.80}.")
        axis = replace(axis, limits=(ends[0], ends[1]))
        steps = axis.steps(count)
        # A curve in log(x) may be asked for from zero, where it is infinite.
        return axis, steps if self._is_defined(axis.name, 0.0) else steps[steps != 0]

    def rows_by_group(self, steps: Floats) -> list[Encoded]:
        """The rows along the one axis, at each value of `by`."""
        if self.by is None:
            return [self.rows(steps)]
        along, name = {self.axes[0].name: steps}, self.by.groups.name
        return [self._encoded(along | {name: np.full(len(steps), v)}) for v in self.by.values]

    def view(self) -> View:
        def posterior(across: Floats, up: Floats) -> Floats:
            return self._model.posteriors(self.rows(across, up))

        title, steps = self._model.method.figure_title, grid_steps(self._model)
        return View(self.axes, self.groups, posterior, title, self.note, steps)

    @property
    def note(self) -> str:
        """Where the other predictors are held."""
        varied = [axis.name for axis in self.axes] + ([self.by.groups.name] if self.by else [])
        others = [name for name in self._held if name not in varied]
        named = others if len(others) <= MOST_HELD_NAMED else list(self._at)[:MOST_HELD_NAMED]
        note = f"Held at {', '.join(map(self._setting, named))}." if named else ""
        if rest := len(others) - len(named):
            factors = any(self._variables[name].levels for name in others if name not in named)
            typical = "means or modes" if factors else "means"
            if len(self._at) > MOST_HELD_NAMED:
                typical = f"given values, or their {typical}"
            note += f" The other {rest:,} predictors are held at their {typical}."
        return note.strip()

    def _text(self, name: str, value: float) -> str:
        levels = self._variables[name].levels
        return format_number(value, 4) if levels is None else format_label(levels[int(value)])

    def _setting(self, name: str) -> str:
        # No-break spaces keep a name and its value on one line.
        return f"{name}\u00a0=\u00a0{self._text(name, self._held[name])}"
