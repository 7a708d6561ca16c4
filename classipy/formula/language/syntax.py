"""R's expressions as trees, and their text as R prints it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

Scalar: TypeAlias = float | str | bool | None


class Constant(NamedTuple):
    value: Scalar
    text: str


class Call(NamedTuple):
    """A function, an operator or a pair of brackets. An unnamed argument has the keyword ""."""

    function: str
    arguments: tuple["Expression", ...]
    keywords: tuple[str, ...] = ()


class Sum(NamedTuple):
    """A chain of + and -, kept flat so that thousands of terms need no recursion."""

    arguments: tuple["Expression", ...]
    signs: str


class ColumnList(NamedTuple):
    """The columns that a call takes together, and the text, such as `. - id`, that names them."""

    arguments: tuple["Expression", ...]
    text: str


Expression: TypeAlias = str | Constant | Call | Sum | ColumnList
"""A bare string is the name of a column."""

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
PRECEDENCE = {
    "|": 1,
    "&": 2,
    "!": 3,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
    **dict.fromkeys(("%in%", "%%", "%/%"), 7),
    ":": 8,
    "^": 10,
}
SIGN_PRECEDENCE = 9
WORDS = {
    **dict.fromkeys(("TRUE", "True"), Constant(True, "TRUE")),
    **dict.fromkeys(("FALSE", "False"), Constant(False, "FALSE")),
    **{word: Constant(None, word) for word in ("NA", "NaN", "NULL")},
    "Inf": Constant(float("inf"), "Inf"),
}
# Unicode counts the typeset ^ (02c6) as a letter.
NAME = r"(?:[^\W\d\u02c6]|\.(?!\d))(?:[^\W\u02c6]++|\.)*+"

_RESERVED = {*WORDS, "if", "else", "for", "while", "repeat", "function", "in", "next", "break"}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_is_name = re.compile(f"(?!_){NAME}").fullmatch
_are_names = re.compile(r"(?:[A-Za-z][A-Za-z0-9_.]*+\n)*+").fullmatch


def quoted(name: str) -> str:
    """A column's name as it must be typed in a formula."""
    if _is_name(name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def deparse(expression: Expression) -> str:
    """An expression with R's spacing, which is how terms and columns get their names."""
    if isinstance(expression, str):
        return quoted(expression)
    if isinstance(expression, Constant | ColumnList):
        return expression.text
    parts = [deparse(argument) for argument in expression.arguments]
    if isinstance(expression, Sum):
        rest = zip(expression.signs[1:], parts[1:], strict=True)
        return parts[0] + "".join(f" {sign} {part}" for sign, part in rest)
    function = expression.function
    if function == "(":
        return f"({parts[0]})"
    if function not in PRECEDENCE:
        named = zip(expression.keywords, parts, strict=True)
        return f"{function}({', '.join(f'{quoted(k)} = {p}' if k else p for k, p in named)})"
    if len(parts) == 1:
        return function + parts[0]
    return (function if function in _UNSPACED else f" {function} ").join(parts)


def deparse_each(expressions: Sequence[Expression]) -> list[str]:
    """`deparse` of many. On wide data, one match shows that all are names without back-ticks."""
    names: list[Any] = list(expressions)
    with suppress(TypeError):  # from joining a call
        lines = "\n".join(names) + "\n"
        if lines.count("\n") == len(names) and _are_names(lines) and _RESERVED.isdisjoint(names):
            return names
    return list(map(deparse, names))


def walk(expression: Expression) -> Iterator[Expression]:
    """An expression and all that lies within it, from left to right."""
    yield expression
    if not isinstance(expression, str | Constant):
        for argument in expression.arguments:
            yield from (argument,) if type(argument) is str else walk(argument)


def names_in(expression: Expression) -> list[str]:
    return [part for part in walk(expression) if isinstance(part, str)]
