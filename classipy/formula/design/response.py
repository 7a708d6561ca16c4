"""The left side of a formula: classes, successes out of trials, counts by class, or numbers."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from pandas.api.types import infer_dtype

from classipy.caching import cached_property
from classipy.errors import ClassipyError, listing
from classipy.formula.design.classes import Classes
from classipy.formula.design.screening import check_text
from classipy.formula.frames.columns import factorise
from classipy.formula.language.syntax import Call, Expression, Sum, deparse, names_in
from classipy.formula.limits import MAX_CLASSES
from classipy.formula.values import Factor, MatrixVariable, Variable, is_categorical, numbers
from classipy.numerics.arrays import Bools, Floats, Ints

ResponseKind: TypeAlias = Literal[
    "classes",
    "classes or shares",
    "classes or any shares",
    "classes or counts",
    "ordered classes",
    "numbers",
]
"""What a model takes as its response."""


@dataclass(frozen=True, eq=False)
class Shares:
    """A grouped response: each row's share of successes, and its trials if cbind gave them."""

    share: Floats
    trials: Floats | None = None

    def fractional(self, weights: Floats | None) -> Bools:
        """The rows whose successes are not whole. Without cbind, the weights are the trials."""
        trials = weights if self.trials is None else self.trials
        assert trials is not None
        return np.abs(self.share * trials - np.round(self.share * trials)) > 1e-3


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """A grouped response with a column of counts for each class."""

    counts: Floats
    """Classes by rows."""
    names: tuple[str, ...]

    @cached_property
    def trials(self) -> Floats:
        return self.counts.sum(axis=0)

    def fractional(self, weights: Floats | None) -> Bools:
        """The rows with a count that is not whole."""
        return np.logical_or.reduce(np.abs(self.counts - self.counts.round()) > 1e-3)

    def levels_in(self, rows: Ints | slice) -> tuple[str, ...]:
        """The classes that some rows have a case of."""
        present = np.logical_or.reduce(self.counts[:, rows] > 0, axis=1)
        return tuple(name for name, has in zip(self.names, present, strict=True) if has)


Response: TypeAlias = Factor | Shares | ClassCounts | Floats


def read_response(
    variable: Variable, expression: Expression, kind: ResponseKind, weighted: bool, column: Any
) -> Response:
    """The response as the kind that the model takes. `column` is its array, if the data has one."""
    if kind == "numbers":
        return read_numbers(variable, expression)
    _check_not_added_counts(expression)
    if isinstance(variable, Factor):
        if kind == "ordered classes" and variable.kind == "text":
            name = deparse(expression)
            raise ClassipyError(
                f"The response {name} is text, which has no order. Give its levels from lowest to "
                f'highest, as in ordered({name}, c("low", "mid", "high")), or use a Categorical.'
            )
        return variable
    if isinstance(variable, MatrixVariable):
        if kind in ("classes", "ordered classes"):
            raise ClassipyError(
                f"The response {deparse(expression)} has several columns, and this model needs "
                "one column of classes. For cbind(successes, failures), use glm_binomial(); for "
                "a column of counts for each class, multinom()."
            )
        if kind == "classes or counts":
            return read_class_counts(variable, expression)
        return read_shares(variable, expression)
    is_float = variable.dtype.kind == "f"
    takes_shares = kind == "classes or any shares" or (weighted and kind == "classes or shares")
    if takes_shares and is_float and ((variable > 0) & (variable < 1)).any():
        shares = read_shares(variable, expression)
        return shares if weighted else Shares(shares.share, np.ones(len(variable)))
    factor = factorise(variable)
    # Integer classes stay integers, though a missing value has had the column read as floats.
    if is_float and column is not None and infer_dtype(column) in ("integer", "integer-na"):
        return Factor(factor.codes, tuple(map(int, factor.levels)))
    return factor


def read_numbers(variable: Variable, expression: Expression) -> Floats:
    """A numeric response. As in R, TRUE counts as 1."""
    name = deparse(expression)
    if isinstance(variable, MatrixVariable):
        raise ClassipyError(f"The response {name} has several columns. Give one column of numbers.")
    if isinstance(variable, Factor) and is_categorical(variable):
        raise ClassipyError(
            f"The response {name} holds labels ({listing(variable.levels, 3)}), and this model "
            "needs numbers. Convert it with pd.to_numeric(), or use a classifier."
        )
    return numbers(variable)


def _check_not_added_counts(expression: Expression) -> None:
    """statsmodels reads `s + f ~ x` as two columns of counts, and R as their sum."""
    while isinstance(expression, Call) and expression.function == "(":
        (expression,) = expression.arguments
    if not isinstance(expression, Sum):
        return
    parts = zip(expression.signs, expression.arguments, strict=True)
    added = [deparse(part) for sign, part in parts if sign == "+" and names_in(part)]
    if len(added) > 1:
        raise ClassipyError(
            f"The response {deparse(expression)} adds its columns up. For successes and failures, "
            f"write cbind({', '.join(added[:2])}); if the sum is the class, put it inside I()."
        )


def read_shares(variable: Variable, expression: Expression) -> Shares:
    name = deparse(expression)
    if not isinstance(variable, MatrixVariable):
        share = numbers(variable)
        if ((share < 0) | (share > 1)).any():
            raise ClassipyError(
                f"The response {name} is neither classes nor proportions from 0 to 1. For "
                "counts, write cbind(successes, failures)."
            )
        return Shares(share)
    counts = variable.columns
    if len(counts) != 2 or (counts < 0).any() or np.isinf(counts).any():
        raise ClassipyError(
            f"The response {name} must be two columns of counts, none negative or infinite: "
            "cbind(successes, failures). From totals, write cbind(s, n - s). For more classes, "
            "use multinom()."
        )
    trials = counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return Shares(counts[0] / trials, trials)


def read_class_counts(variable: MatrixVariable, expression: Expression) -> ClassCounts:
    """A class takes its column's name, or else the expression that gave the column."""
    name, counts, names = deparse(expression), variable.columns, variable.names
    if (counts < 0).any() or np.isinf(counts).any():
        raise ClassipyError(
            f"The response {name} must be a column of counts for each class, none negative or "
            "infinite. Correct those rows, or drop them."
        )
    if isinstance(expression, Call) and len(expression.arguments) == len(names):
        given = zip(names, expression.arguments, strict=True)
        names = tuple(own or deparse(argument) for own, argument in given)
    if len(set(names)) < len(names):
        raise ClassipyError(
            f"Two columns of the response {name} have the same name. Give each class once, or "
            "name them, as in cbind(low = a, mid = b, high = c)."
        )
    return ClassCounts(counts, names)


def learn_classes(
    response: Response, left: Expression, rows: Ints | slice, n_rows: int, ref: Any, numeric: bool
) -> Classes:
    """The classes among the kept rows, refusing a response that cannot be classified."""
    if isinstance(response, np.ndarray):
        if ref is not None:
            raise ClassipyError("ref names a class, and a numeric response has none. Leave it out.")
        return Classes(())
    if isinstance(response, Shares):
        share = response.share[rows]
        levels: tuple[Any, ...] = (0,) * bool((share < 1).any()) + (1,) * bool((share > 0).any())
    else:
        levels = response.levels_in(rows)
        if isinstance(response, Factor):
            _check_classes(response, left, levels, n_rows, numeric)
    if len(levels) < 2:
        raise ClassipyError(
            f"The response {deparse(left)} has only one class, {listing(levels)}, in the "
            "rows used. Two or more are needed: check subset= and the missing values."
        )
    if ref is None:
        return Classes(levels)
    first = Classes(levels).code(ref)
    return Classes((levels[first], *levels[:first], *levels[first + 1 :]))


def _check_classes(
    response: Factor, expression: Expression, levels: tuple[Any, ...], n_rows: int, numeric: bool
) -> None:
    count = len(levels)
    scattered = count > max(n_rows / 2, 20) or count == n_rows > 4
    if numeric:
        name = deparse(expression)
        if not np.isfinite([levels[0], levels[-1]]).all():
            raise ClassipyError(f"The response {name} has infinite values. Drop those rows.")
        are_shares = levels[0] >= 0 and levels[-1] <= 1
        fractional = any(level % 1 for level in levels) and (count > 2 or are_shares)
        if scattered or count > MAX_CLASSES or fractional:
            way_out = f"Cut it into classes, as in I({name} > {levels[count // 2]:g})."
            if are_shares:
                way_out = "For proportions, use glm_binomial() with the trials as weights=."
            raise ClassipyError(
                f"The response {name} looks continuous: it has {count:,} different values in "
                f"{n_rows:,} rows. {way_out} If each value is a class, write factor({name})."
            )
    if count > MAX_CLASSES or (scattered and response.kind == "text"):
        raise ClassipyError(
            f"The response {deparse(expression)} has {count:,} classes in {n_rows:,} rows "
            f"({listing(levels, 3)}). The limit is {MAX_CLASSES}, each with rows to learn from. "
            "Check that it is the right column, or merge classes."
        )
    if response.kind == "text":
        check_text(expression, levels, response.levels, response=True)
