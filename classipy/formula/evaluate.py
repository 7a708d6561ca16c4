"""Evaluate an expression against the allowed functions. Nothing else can ever run."""

import inspect
import math
from functools import cache

import numpy as np

from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula import bases, factors, operators
from classipy.formula.scope import Scope
from classipy.formula.syntax import Call, Constant, Expression, Sum, deparse
from classipy.formula.values import ArgumentError, Constants, Value, Variable

FUNCTIONS = operators.FUNCTIONS | factors.FUNCTIONS | bases.FUNCTIONS
_PREFIXES = ("np.", "numpy.", "math.", "base::", "stats::", "splines::")
_NUMPY_NAMES = {"where": "ifelse", "minimum": "pmin", "maximum": "pmax", "power": "^"}
_NUMPY_NAMES |= {"ceil": "ceiling", "absolute": "abs", "isnan": "is.na"}
_NUMPY_NAMES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "tanh")}
NAMED_CONSTANTS: dict[str, Constants] = {
    **dict.fromkeys(("pi", "np.pi", "math.pi"), (math.pi,)),
    "np.inf": (math.inf,),
    "T": (True,),
    "F": (False,),
}
"""A column of the same name comes first."""


def function_name(call: Call) -> str:
    """R's name for a call's function, refusing any that is not allowed."""
    name = call.function
    for prefix in _PREFIXES:
        if name.startswith(prefix):
            name = name.removeprefix(prefix)
            name = _NUMPY_NAMES.get(name, name)
    if name not in FUNCTIONS:
        hint = suggestion(name, FUNCTIONS) or " Compute the column in the data first."
        raise ClassipyError(f"A formula cannot call {call.function}().{hint}")
    return name


def evaluate_variables(expressions: tuple[Expression, ...], scope: Scope) -> list[Variable]:
    """Evaluate expressions that must each give a value for every row."""
    variables = []
    with np.errstate(all="ignore"):
        for expression in expressions:
            value = evaluate(expression, scope)
            if isinstance(value, tuple):
                raise ClassipyError(
                    f"{deparse(expression)} does not give one value for each row. Use a column "
                    "of the data; a name with spaces or symbols goes in back-ticks, not quotes."
                )
            variables.append(value)
    return variables


def evaluate(expression: Expression, scope: Scope) -> Value:
    if isinstance(expression, str):
        if expression in NAMED_CONSTANTS and scope.is_constant(expression):
            return NAMED_CONSTANTS[expression]
        return scope.column(expression)
    if isinstance(expression, Constant):
        return (expression.value,)
    try:
        if isinstance(expression, Sum):
            return _sum(expression, scope)
        return _call(expression, scope)
    except ArgumentError as error:
        raise ClassipyError(f"In {deparse(expression)}: {error}") from None


def _sum(expression: Sum, scope: Scope) -> Value:
    total = evaluate(expression.arguments[0], scope)
    for sign, argument in zip(expression.signs[1:], expression.arguments[1:], strict=True):
        operand = evaluate(argument, scope)
        scope.call = expression
        total = FUNCTIONS[sign](scope, total, operand)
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


def _call(call: Call, scope: Scope) -> Value:
    name = function_name(call)
    signature = _signature(name)
    values = [evaluate(argument, scope) for argument in call.arguments]
    if any(value == () for value in values if isinstance(value, tuple)):
        raise ArgumentError("c() needs at least one value.")
    named: dict[str, Value] = {}
    if any(call.keywords):
        pairs = list(zip(call.keywords, values, strict=True))
        named = {_parameter(keyword, name): value for keyword, value in pairs if keyword}
        values = [value for keyword, value in pairs if not keyword]
        if len(named) + len(values) < len(pairs):
            raise ArgumentError("an argument is given twice.")
        # R fills the parameters that were not named, in order, with the unnamed values.
        for parameter in list(signature.parameters.values())[1:]:
            if (
                parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                and parameter.name in named
                and values
            ):
                position = list(signature.parameters).index(parameter.name) - 1
                if position < len(values):
                    values.insert(position, named.pop(parameter.name))
    try:
        signature.bind(scope, *values, **named)
    except TypeError as error:
        raise ArgumentError(f"{str(error).replace('positional ', '')}.") from None
    scope.call = call
    return FUNCTIONS[name](scope, *values, **named)
