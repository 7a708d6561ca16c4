"""The training rows' design as it would be with one predictor changed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from classipy.display import format_label
from classipy.errors import ClassipyError
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.model_frame import ModelFrame
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.environment import Replay
from classipy.formula.language.syntax import Expression, deparse, names_in
from classipy.formula.values import Column, Factor, Levels, code_type, numbers
from classipy.numerics.arrays import Floats

NUDGE = 1e-5


class Shift(NamedTuple):
    """A predictor, and where it is moved: along its slope, or from its first level to another."""

    label: str
    target: str | int
    """A column of the data; or the position of a factor that the formula makes from numbers."""
    levels: Levels = ()
    level: int = 0


class Contrast(NamedTuple):
    """Some rows' design, with the offset as a last column, before and after a shift."""

    before: Floats
    after: Floats
    distance: Floats | float
    """NaN where there is no finite slope."""


class Counterfactuals:
    def __init__(self, data: ModelData) -> None:
        design, columns = data.design, data.predictors.arrays
        self.design, self.columns = design, columns
        numeric = {name: c for name, c in columns.items() if not isinstance(c, Factor)}
        self.spreads = {name: float(np.std(numbers(c))) or 1.0 for name, c in numeric.items()}
        shifts: list[Shift] = []
        for i, variable in enumerate(design.parsed.terms.variables):
            names = [name for name in names_in(variable) if name in columns]
            factors = [name for name in names if isinstance(columns[name], Factor)]
            for name in factors:
                shifts += _level_shifts(name, name, columns[name].levels_in())
            if i not in design.coding.levels:
                shifts += [Shift(deparse(name), name) for name in names if name not in factors]
            elif len(factors) < len(names):
                shifts += _level_shifts(variable, i, design.coding.levels[i])
        self.shifts = list(dict.fromkeys(shifts))

    def contrasts(self, rows: slice) -> Iterator[Contrast]:
        """Each of `shifts` on a block of rows."""
        columns = {name: c[rows] for name, c in self.columns.items()}
        factors = self._frame(columns).factors
        first: Floats = np.empty(0)
        for shift in self.shifts:
            if not shift.levels:
                yield self._along_slope(columns, factors, str(shift.target))
                continue
            if shift.level == 1:
                first = self._at_level(columns, shift, 0)
            yield Contrast(first, self._at_level(columns, shift, shift.level), 1.0)

    def _frame(self, columns: dict[str, Column]) -> ModelFrame:
        index = pd.RangeIndex(len(next(iter(columns.values()))))
        env = Replay(InputTable(columns, index), self.design.state, strict=False)
        return ModelFrame(self.design.parsed.terms, env)

    def _matrix(self, frame: ModelFrame) -> Floats:
        x, offset = frame.matrix(self.design.coding, None, finite=False)
        return np.vstack([x[:].T, np.zeros(len(x)) if offset is None else offset]).T

    def _at_level(self, columns: dict[str, Column], shift: Shift, level: int) -> Floats:
        frame = self._frame(columns)
        codes = np.full(frame.n_rows, level, dtype=code_type(len(shift.levels)))
        if isinstance(shift.target, int):
            frame.factors[shift.target] = Factor(codes, shift.levels)
            return self._matrix(frame)
        kind = self.columns[shift.target].kind
        frame = self._frame(columns | {shift.target: Factor(codes, shift.levels, kind)})
        frame.conform(self.design.coding.levels)
        if frame.incomplete().any():
            raise ClassipyError(
                f"Moving every row to {shift.label} gives combinations that the model cannot "
                "predict. Cross the factors with * in the formula."
            )
        return self._matrix(frame)

    def _along_slope(
        self, columns: dict[str, Column], factors: dict[int, Factor], name: str
    ) -> Contrast:
        """A central difference, small beside the value so that log(x) is followed near zero."""
        x, spread = np.asarray(columns[name], dtype=float), self.spreads[name]
        nudge = NUDGE * np.where(x == 0, spread, np.clip(np.abs(x), 1e-4 * spread, spread))
        nudge = (x + np.maximum(nudge, 4 * np.spacing(np.abs(x)))) - x

        def at(values: Floats) -> Floats:
            frame = self._frame(columns | {name: values})
            frame.factors = factors
            return self._matrix(frame)

        before, after = at(x - nudge), at(x + nudge)
        calls = (v for v in self.design.parsed.terms.variables if not isinstance(v, str))
        if any(name in names_in(call) for call in calls):
            # At a jump, or the edge of a function's domain, only the other side has a slope.
            middle = at(x)
            if (edge := np.isnan(before) | np.isnan(after)).any():
                whole = np.fmax(np.abs(before - middle), np.abs(after - middle))
                half = np.fmax(*(np.abs(at(x + side * nudge / 2) - middle) for side in (-1, 1)))
                if (half > 0.55 * whole)[edge].any():  # as sqrt at zero, whose slope is infinite
                    return Contrast(middle, middle, np.nan)
            before, after = _smooth_side(before, middle, after), _smooth_side(after, middle, before)
        return Contrast(before, after, 2 * nudge)


def _smooth_side(side: Floats, middle: Floats, other: Floats) -> Floats:
    """One side of a difference or, where it is undefined or jumps, the other side's mirror."""
    change = np.abs(side - middle)
    large = change > 100 * NUDGE * np.ptp(middle, axis=0)
    jumps = large & (change > 1e3 * np.abs(other - middle))
    return np.where(jumps | np.isnan(change), 2 * middle - other, side)


def _level_shifts(variable: Expression, target: str | int, levels: Levels) -> list[Shift]:
    name = deparse(variable)
    return [Shift(name + format_label(levels[k]), target, levels, k) for k in range(1, len(levels))]
