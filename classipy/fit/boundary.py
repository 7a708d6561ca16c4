"""The equation of the boundary between two classes, and its roots in one predictor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.display import Block, Printable, format_label, format_number
from classipy.errors import ClassipyError, listing
from classipy.fit.model import Model
from classipy.fit.rows import InPartitions, Rows
from classipy.formula import Classes
from classipy.formula.frames.table import InputTable
from classipy.numerics.arrays import Floats

GRID_POINTS = 2001


@dataclass(frozen=True, eq=False)
class Quadric:
    """The function `constant + u @ slopes + u @ curvature @ u` of `u = x - centre`."""

    centre: Floats
    constant: float
    slopes: Floats
    curvature: Floats | None = None

    def __call__(self, x: Floats) -> Floats:
        u = x - self.centre
        bent = 0 if self.curvature is None else (u @ self.curvature * u).sum(axis=1)
        return self.constant + u @ self.slopes + bent

    def coefficients(self, names: Sequence[str]) -> pd.Series:
        """Of the same function, multiplied out."""
        constant = self(np.zeros((1, len(names))))
        if self.curvature is None:
            return pd.Series(np.r_[constant, self.slopes], ["(Intercept)", *names])
        pairs = np.triu_indices(len(names))
        products = [
            f"{names[i]}^2" if i == j else f"{names[i]}:{names[j]}"
            for i, j in np.transpose(pairs).tolist()
        ]
        slopes = self.slopes - 2 * self.curvature @ self.centre
        bends = (self.curvature * (2 - np.eye(len(names))))[pairs]
        return pd.Series(np.r_[constant, slopes, bends], ["(Intercept)", *names, *products])

    def roots(self) -> Floats:
        """In one column, by the form of the quadratic formula that subtracts no near equals."""
        a = 0.0 if self.curvature is None else self.curvature[0, 0]
        b, c = self.slopes[0], self.constant
        with np.errstate(all="ignore"):
            half = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
            roots = self.centre[0] + np.array([half / a, c / half])
        return np.unique(roots[np.isfinite(roots)])


@dataclass(frozen=True, eq=False, repr=False)
class Boundary(Printable):
    """Where two classes are equally probable. The equation is positive on the first one's side."""

    classes: tuple[Any, Any]
    _coefficients: pd.Series
    _predictors: tuple[str, ...]
    _roots: Floats | None
    _notes: tuple[str, ...]

    @property
    def coefficients(self) -> pd.Series:
        """The equation's constant, its slopes and, for `qda`, its squares and products."""
        return self._coefficients.rename("coefficient").copy()

    @property
    def roots(self) -> Floats:
        """The values of a model's one numeric predictor at which the equation is zero."""
        if self._roots is None:
            raise ClassipyError(
                "A boundary has roots only in a model with one numeric predictor, and this one "
                f"has {listing(self._predictors) or 'none'}. See .coefficients, or plot_boundary()."
            )
        return self._roots.copy()

    def to_frame(self) -> pd.DataFrame:
        """The coefficients."""
        return self.coefficients.to_frame()

    def _equation_lines(self) -> list[str]:
        constant, *slopes = self._coefficients.items()
        pieces = [f"{'-' if b < 0 else '+'} {format_number(abs(b))} {name}" for name, b in slopes]
        lines = [f"  {format_number(constant[1])}"]
        for piece in [*pieces, "= 0"]:
            if len(lines[-1]) + len(piece) > 78:
                lines.append("   ")
            lines[-1] += f" {piece}"
        return lines

    def _blocks(self) -> Sequence[Block]:
        a, b = map(format_label, self.classes)
        blocks = [
            f"Boundary between classes {a} and {b}:",
            *self._equation_lines(),
            f"Class {a} is the more probable where the left side is positive.",
        ]
        if self._roots is not None:
            values = ", ".join(format_number(root, 9) for root in self._roots)
            blocks.append(f"Roots: {self._predictors[0]} = {values}" if values else "No roots.")
        return [*blocks, *self._notes]


def two_classes(classes: Classes, a: Any, b: Any) -> tuple[int, int]:
    """The codes of two labels, which by default are the second level and the first."""
    first, second = (None if label is None else classes.code(label) for label in (a, b))
    if first is None:
        first = 0 if second == 1 else 1
    if second is None:
        second = 1 if first == 0 else 0
    if first == second:
        raise ClassipyError(f"A boundary lies between two classes, but a and b are both {a!r}.")
    return first, second


def prior_log_odds(prior: Floats, codes: tuple[int, int]) -> float:
    first, second = prior[list(codes)]
    if not (first and second):
        raise ClassipyError("A class with a prior of zero is never predicted, so has no boundary.")
    return float(np.log(first / second))


def describe(
    model: Model[Any, Any], training: Rows, codes: tuple[int, int], quadric: Quadric
) -> Boundary:
    design, levels, notes = model.design, model.labels.tolist(), []
    coefficients, roots = quadric.coefficients(model.names), None
    if design.has_offset:
        coefficients = pd.concat([coefficients, pd.Series({"offset": codes[0] - codes[1]})])
    if len(design.predictors) == 1 and not design.coding.levels and not design.state.factors:
        (name,) = design.predictors
        if design.parsed.terms.variables == (name,) and not design.has_offset:
            roots = quadric.roots()
        elif not isinstance(training, InPartitions):

            def height(values: Floats) -> Floats:
                rows = design.encode(InputTable({name: values}, pd.RangeIndex(len(values))))
                heights = np.full(len(values), np.nan)
                offset = 0 if rows.offset is None else rows.offset * (codes[0] - codes[1])
                heights[rows.complete] = quadric(rows.matrix[:]) + offset
                return heights

            roots = _crossings(height, training.in_memory().variables()[name].to_numpy())
            notes.append(f"Only the observed range of {name} was searched.")
    if len(levels) > 2:
        notes.append("On parts of this boundary another class may be more probable than both.")
    classes = levels[codes[0]], levels[codes[1]]
    return Boundary(classes, coefficients, design.predictors, roots, tuple(notes))


def _crossings(height: Callable[[Floats], Floats], observed: Floats) -> Floats:
    """Where a function changes sign within the data, by bisection from a fine grid."""
    shares = np.linspace(0, 1, GRID_POINTS)
    least, greatest = np.nanmin(observed), np.nanmax(observed)
    grid = np.union1d(np.linspace(least, greatest, GRID_POINTS), np.nanquantile(observed, shares))
    heights = height(grid)
    above = heights > 0
    starts = np.flatnonzero((above[:-1] != above[1:]) & ~np.isnan(heights[:-1] + heights[1:]))
    low, high = grid[starts], grid[starts + 1]
    for _ in range(45 if len(starts) else 0):
        middle = (low + high) / 2
        same = (height(middle) > 0) == above[starts]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return (low + high) / 2
