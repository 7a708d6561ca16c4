"""The columns of a `pca()` term, among which `.`, `+` and `-` work as they do among the terms."""

from collections.abc import Iterator, Sequence
from typing import TypeGuard

from classipy.errors import ClassipyError
from classipy.formula.language.syntax import Call, ColumnList, Constant, Expression, Sum, deparse


def is_pca(expression: Expression) -> TypeGuard[Call]:
    return type(expression) is Call and expression.function == "pca"


def outside_pca(expression: Expression) -> Iterator[Expression]:
    """The names and constants that lie in no `pca()`, and those calls themselves."""
    if isinstance(expression, Call | Sum) and not is_pca(expression):
        for argument in expression.arguments:
            yield from outside_pca(argument)
    else:
        yield expression


def with_column_lists(
    expression: Expression, dot: Sequence[str], left_out: Sequence[str]
) -> Expression:
    """The expression, with the unnamed arguments of each `pca()` as one list of columns.

    There `.` stands for `dot`. It is spelt `. - g` if g is `left_out`, so that the term keeps its
    meaning in a formula with other terms.
    """
    if not isinstance(expression, Call | Sum):
        return expression
    arguments = tuple([with_column_lists(each, dot, left_out) for each in expression.arguments])
    if not is_pca(expression):
        return expression._replace(arguments=arguments)
    given = list(zip(expression.keywords, arguments, strict=True))
    listed = [_less(each, left_out) for keyword, each in given if not keyword]
    columns: dict[Expression, None] = {}
    for each in listed:
        _check_listed(each, is_alone=len(listed) == 1)
        columns |= _columns(each, dot)
    options = [(keyword, each) for keyword, each in given if keyword]
    whole = ColumnList(tuple(columns), ", ".join(map(deparse, listed)))
    keywords, values = zip(("", whole), *options, strict=True)
    return Call("pca", values, keywords)


def _as_sum(listed: Expression) -> Sum:
    return listed if isinstance(listed, Sum) else Sum((listed,), "+")


def _less(listed: Expression, left_out: Sequence[str]) -> Expression:
    parts, signs = _as_sum(listed)
    more = [name for name in left_out if name not in parts] if "." in parts else []
    return Sum((*parts, *more), signs + "-" * len(more)) if more else listed


def _check_listed(listed: Expression, *, is_alone: bool) -> None:
    parts, signs = _as_sum(listed)
    if isinstance(listed, Constant):
        raise ClassipyError(
            f"pca() takes columns, and {listed.text} is not one. Write columns without quotes, "
            "and name the options, as in pca(a, b, c, k = 2, scale = TRUE)."
        )
    if len(parts) > 1 and "." not in parts and ("-" in signs or not is_alone):
        text = deparse(listed)[:200]
        raise ClassipyError(
            f"In pca(), {text} could be a list of columns or arithmetic. List columns with "
            f"commas, or write I({text})."
        )


def _columns(listed: Expression, dot: Sequence[str]) -> dict[Expression, None]:
    columns: dict[Expression, None] = {}
    for part, sign in zip(*_as_sum(listed), strict=True):
        if listed is not part and isinstance(part, Call) and part.function == "(":
            named = _columns(part.arguments[0], dot)
        else:
            named = dict.fromkeys(dot if part == "." else [part])
        if sign == "+":
            columns |= named
            continue
        for column in named:
            if isinstance(column, Call) and column not in columns:
                raise ClassipyError(
                    f"pca() cannot leave out {deparse(column)[:200]}. Name each column, as in "
                    "pca(. - a - b)."
                )
            columns.pop(column, None)
    return columns
