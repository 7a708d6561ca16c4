"""Evaluate an expression against the allowed functions. Nothing else can ever run."""

import inspect
import math
from collections.abc import Container, Iterable
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np

from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula.frames.panel import FEWEST_COLUMNS, as_slice
from classipy.formula.frames.table import InputTable
from classipy.formula.functions import bases, contrasts, factors, operators, pca
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.variables import Variables
from classipy.formula.language.syntax import (
    Call,
    ColumnList,
    Constant,
    Expression,
    Sum,
    deparse,
    deparse_each,
    walk,
)
from classipy.formula.limits import MAX_ARGUMENTS, MAX_SEQUENCE
from classipy.formula.values import (
    ArgumentError,
    Constants,
    MatrixVariable,
    Value,
    Variable,
    is_categorical,
    numbers,
    rounded,
)
from classipy.numerics.arrays import stack_columns

FUNCTIONS = operators.FUNCTIONS | factors.FUNCTIONS | contrasts.FUNCTIONS | bases.FUNCTIONS
FUNCTIONS |= pca.FUNCTIONS
_PREFIXES = ("np.", "numpy.", "math.", "base::", "stats::", "splines::", "MASS::")
_NUMPY_NAMES = {"where": "ifelse", "minimum": "pmin", "maximum": "pmax", "power": "^"}
_NUMPY_NAMES |= {"ceil": "ceiling", "absolute": "abs", "isnan": "is.na", "isfinite": "is.finite"}
_NUMPY_NAMES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "tanh")}
NAMED_CONSTANTS: dict[str, Constants] = {
    **dict.fromkeys(("pi", "np.pi", "math.pi"), (math.pi,)),
    "np.inf": (math.inf,),
    "np.nan": (None,),
    "T": (True,),
    "F": (False,),
}
"""A column of the same name comes first."""
_INSTEAD = {
    **dict.fromkeys(("s", "lo", "te", "cr", "rcs"), "For a smooth term, write ns(x, df = 4)."),
    **dict.fromkeys(("Treatment", "Sum", "Helmert", "Poly", "Diff"), contrasts.OFFERED),
    **dict.fromkeys(("levels", "rev", "reorder"), 'Write factor(g, levels = c("b", "a")).'),
    **dict.fromkeys(("prcomp", "princomp", "PCA"), "Write pca(., k = 2) or pca(a, b, c, k = 2)."),
    "Q": "Put the name in back-ticks: `my var`.",
    "ln": "The natural logarithm is log().",
    "logit": "The logit is qlogis().",
    "center": "Write scale(x, scale = FALSE).",
    "standardize": "Write scale().",
    "std": "Write sd().",
    "findInterval": "Write cut(x, breaks, labels = FALSE).",
    "replace": "Write ifelse().",
}
"""What to write for functions that other tools have."""


def function_name(call: Call) -> str:
    """R's name for a call's function, refusing any that is not allowed."""
    name = call.function
    for prefix in _PREFIXES:
        if name.startswith(prefix):
            name = name.removeprefix(prefix)
            name = _NUMPY_NAMES.get(name, name)
    if name not in FUNCTIONS:
        near = suggestion(name, FUNCTIONS)
        hint = f"{near} If not, compute" if near else " Compute"
        hint = f" {_INSTEAD[name]}" if name in _INSTEAD else f"{hint} the column in the data first."
        raise ClassipyError(f"A formula cannot call {call.function}().{hint}")
    return name


def arguments_of(functions: Container[str], within: Iterable[Expression]) -> list[Expression]:
    """What some functions are called on."""
    calls = [part for each in within for part in walk(each) if isinstance(part, Call)]
    return [each for call in calls if function_name(call) in functions for each in call.arguments]


def check_names(expressions: Iterable[Expression], table: InputTable) -> bool:
    """Refuse unknown columns and functions, even in removed terms. Tell if there is a `.`."""
    has_dot, columns = False, table.names
    pending: list[tuple[Expression, Call | None]] = [(each, None) for each in expressions]
    while pending:
        part, within = pending.pop()
        if isinstance(part, str):
            has_dot |= part == "."
            if part != "." and part not in columns and part not in NAMED_CONSTANTS:
                raise _unknown_name(part, within, table)
        elif not isinstance(part, Constant):
            call = part if isinstance(part, Call) and function_name(part) else None
            pending += [(argument, call) for argument in reversed(part.arguments)]
    return has_dot


def _unknown_name(name: str, within: Call | None, table: InputTable) -> ClassipyError:
    error = table.no_column(name)
    if within is None or within.arguments[0] == name or within.function in (*"+-*/:", "pca"):
        return error
    return ClassipyError(
        f'{error} A label goes in quotes, as in "{name}". A Python variable is not seen: write '
        f'its value into the text, as in f"... {{{name}}} ...".'
    )


def evaluate_variables(
    expressions: tuple[Expression, ...], env: Environment, *, exact: bool = True
) -> list[Variable]:
    """Evaluate expressions that must each give a value for every row.

    If `exact`, whole numbers that float64 would round may stay Python's integers.
    """
    return list(evaluate_in_bulk(expressions, env, exact=exact))


def evaluate_in_bulk(
    expressions: tuple[Expression, ...], env: Environment, *, exact: bool = False
) -> Variables:
    """`evaluate_variables`, in which plain numeric columns skip evaluation: there may be 50,000."""
    arrays, panel = env.table.arrays, env.table.panel
    special = {*NAMED_CONSTANTS, *env.state.factors, *env.state.times}
    cells, places = np.empty((0, len(env.table))), np.full(len(expressions), -1)
    if panel is not None and len(expressions) >= FEWEST_COLUMNS:
        in_panel = panel.places(expressions)
        if any(arrays.get(name) is panel for name in special):
            in_panel[[each in special for each in expressions]] = -1
        plain = np.flatnonzero(in_panel >= 0)
        cells, places[plain] = panel.cells[as_slice(in_panel[plain])], np.arange(len(plain))
    others: dict[int, Variable] = {}
    for i in np.flatnonzero(places < 0).tolist():
        array = arrays.get(each := expressions[i])  # type: ignore[arg-type]
        is_plain = type(array) is np.ndarray and array.dtype.kind in "fiu" and each not in special
        others[i] = array if is_plain else _variable(each, env, exact)  # type: ignore[assignment]
    return Variables(cells, places, others)


def _variable(expression: Expression, env: Environment, exact: bool) -> Variable:
    with np.errstate(all="ignore"):
        value = evaluate(expression, env)
    if isinstance(value, tuple):
        raise ClassipyError(
            f"{deparse(expression)} does not give one value for each row. Use a column of the "
            "data; a name with spaces or symbols goes in back-ticks, not quotes."
        )
    if len({times.kind for times in env.times_in(expression)} - {"durations"}) > 1:
        raise ClassipyError(
            f"{deparse(expression)} mixes times with and without a time zone. Name the missing "
            "zone with .dt.tz_localize()."
        )
    return value if exact else rounded(value)


def evaluate(expression: Expression, env: Environment) -> Value:
    if isinstance(expression, str):
        if expression == "." and "." not in env.table.arrays:
            raise ClassipyError(
                "A . cannot stand inside a call or a condition, except in a term such as "
                "pca(. - id, k = 2). Name the column."
            )
        if expression in NAMED_CONSTANTS and env.is_constant(expression):
            return NAMED_CONSTANTS[expression]
        return env.column(expression)
    if isinstance(expression, Constant):
        return () if expression.text == "NULL" else (expression.value,)
    if isinstance(expression, ColumnList):
        return _side_by_side(expression, env)
    try:
        return _sum(expression, env) if isinstance(expression, Sum) else _call(expression, env)
    except ArgumentError as error:
        text = deparse(expression)
        raise ClassipyError(f"In {text[:200]}{'...' * (len(text) > 200)}: {error}") from None


def _side_by_side(listed: ColumnList, env: Environment) -> MatrixVariable:
    if not listed.arguments:
        raise ClassipyError(f"pca({listed.text}) has no columns. Name some, as in pca(a, b, c).")
    names = deparse_each(listed.arguments)
    variables = evaluate_in_bulk(listed.arguments, env)
    if not variables.others:
        return MatrixVariable(np.ascontiguousarray(variables.cells, np.float64), tuple(names))
    columns: list[Any] = list(variables)
    if set(map(type, columns)) != {np.ndarray}:
        named = list(zip(names, columns, strict=True))
        if labelled := [name for name, column in named if is_categorical(column)]:
            raise ClassipyError(
                f"pca() needs numbers, unlike {listing(labelled)}. Convert such a column, leave "
                f"it out, as in pca(. - {labelled[0]}), or give it a term of its own, as in "
                f"pca(.) + {labelled[0]}."
            )
        names = [name + end for name, column in named for end in getattr(column, "names", [""])]
        parts = [c.columns if type(c) is MatrixVariable else [numbers(c)] for c in columns]
        columns = [column for part in parts for column in part]
    return MatrixVariable(stack_columns(columns, len(env.table)), tuple(names))


def _operand(expression: Expression, env: Environment) -> Value:
    value = evaluate(expression, env)
    if isinstance(value, tuple) and not value:
        raise ArgumentError(f"{deparse(expression)} has no value.")
    return value


def _sum(expression: Sum, env: Environment) -> Value:
    total = _operand(expression.arguments[0], env)
    for sign, argument in zip(expression.signs[1:], expression.arguments[1:], strict=True):
        operand = _operand(argument, env)
        env.call = expression
        total = FUNCTIONS[sign](env, total, operand)
    return total


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(FUNCTIONS[name])


def _parameter(keyword: str, name: str) -> str:
    """The parameter that a keyword means. As in R, an unambiguous beginning will do."""
    parameters = list(_signature(name).parameters.values())[1:]
    known = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    wanted = keyword.replace(".", "_")
    matches = [wanted] if wanted in known else [p for p in known if p.startswith(wanted)]
    if len(matches) != 1:
        shown = [parameter.rstrip("_").replace("_", ".") for parameter in known]
        takes = f"It takes {listing(shown, 8)}." if shown else "Leave the name out."
        raise ArgumentError(f"there is no argument {keyword!r}. {takes}")
    return matches[0]


def _arguments(call: Call, name: str, env: Environment) -> tuple[list[Value], dict[str, Value]]:
    """A call's unnamed and named values. A NULL leaves an option at its default."""
    if len(call.arguments) > (most := MAX_SEQUENCE if name == "c" else MAX_ARGUMENTS):
        raise ArgumentError(f"{name}() takes at most {most:,} arguments.")
    values: list[Value] = []
    named: dict[str, Value] = {}
    n_constants = 0
    keywords = () if name in ("c", "cbind") else call.keywords  # there they only name the values
    for keyword, argument in zip_longest(keywords, call.arguments):
        if not keyword:
            values.append(value := _operand(argument, env))
            n_constants += len(value) if isinstance(value, tuple) else 0
            if n_constants > MAX_SEQUENCE and name == "c":
                raise ArgumentError(f"a list may have {MAX_SEQUENCE:,} values.")
            continue
        is_test = name in ("I", "ifelse") and keyword not in ("test", "yes", "no")
        if is_test and keyword in env.table.arrays and isinstance(argument, Constant):
            raise ArgumentError(f"to compare, write {keyword} == {argument.text}.")
        parameter, value = _parameter(keyword, name), evaluate(argument, env)
        if parameter in named:
            raise ArgumentError(f"{keyword} is given twice.")
        if not isinstance(value, tuple) or value or parameter == "exclude":
            named[parameter] = value
    return values, named


def _call(call: Call, env: Environment) -> Value:
    name = function_name(call)
    values, named = _arguments(call, name, env)
    if named:
        # R fills the parameters that were not named, in order, with the unnamed values.
        for position, parameter in enumerate(list(_signature(name).parameters.values())[1:]):
            by_position = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            if by_position and parameter.name in named and position < len(values):
                values.insert(position, named.pop(parameter.name))
    try:
        _signature(name).bind(env, *values, **named)
    except TypeError as error:
        by_row = name in ("min", "max") and len(values) > 1
        hint = f" To compare row by row, use p{name}()." if by_row else ""
        raise ArgumentError(f"{str(error).replace('positional ', '')}.{hint}") from None
    env.call = call
    return FUNCTIONS[name](env, *values, **named)
