"""A formula read against a table's columns, and R's way of updating one."""

from dataclasses import dataclass, replace
from itertools import filterfalse

import pandas as pd

from classipy.errors import ClassipyError
from classipy.formula.design.screening import DistinctColumns, dot_columns
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.evaluate import check_names
from classipy.formula.language.column_lists import is_pca, outside_pca, with_column_lists
from classipy.formula.language.parser import GeneratedFormula, parse_formula
from classipy.formula.language.syntax import Call, Expression, Sum, deparse, names_in
from classipy.formula.language.terms import Terms, expand
from classipy.formula.values import is_categorical


@dataclass(frozen=True)
class Formula:
    response: Expression | None
    right: Expression
    terms: Terms
    dot: tuple[str, ...]
    """The columns that `.` stands for."""
    columns: tuple[str, ...]
    """All of the data's columns."""
    beside_pca: tuple[str, ...] = ()
    """The columns of `dot` that a `.` inside `pca()` leaves out."""

    def __str__(self) -> str:
        left = "" if self.response is None else f"{deparse(self.response)} "
        return f"{left}~{' ' * bool(left)}{deparse(self.right)}"

    @property
    def left(self) -> Expression:
        """The response, which a model must have."""
        if self.response is None:
            raise ClassipyError('The formula needs a response before the ~, as in "y ~ x + z".')
        return self.response

    @property
    def has_pca(self) -> bool:
        return any(map(is_pca, outside_pca(self.right)))

    def swept(self) -> list[str]:
        """The columns that are in the model through `.` alone."""
        named = {*names_in(self.right), *self.beside_pca}
        return list(filterfalse(named.__contains__, self.dot))

    def updated(self, new: str, table: InputTable | None = None) -> str:
        """R's `update.formula`: `new`, in which `.` stands for that side of this one, simplified.

        Its names are those of `table`, or else of this formula's data.
        """
        response, right = parse_formula(new)
        if table is None:
            table = InputTable(dict.fromkeys(self.columns), pd.RangeIndex(0))
        check_names(filter(None, (response, right)), table)
        if response is None:
            response = self.response
        elif self.response is not None:
            response = _substitute(response, self.response)
        right = with_column_lists(_substitute(right, self.right), (), self.beside_pca)
        terms = expand(response, right, self.dot)
        parts = [*terms.labels(as_typed=True), *map(deparse, terms.offsets)]
        text = " + ".join(parts) or "1"
        left = "" if response is None else f"{deparse(response)} "
        return GeneratedFormula(f"{left}~ {text}{'' if terms.intercept else ' - 1'}")


def read_formula(text: str, table: InputTable, weights: object = None) -> Formula:
    response, right = parse_formula(text)
    left = () if response is None else (response,)
    has_dot = check_names((right,), table)
    if check_names(left, table):
        raise ClassipyError("The response cannot be '.'. Name its column.")
    dot = dot_columns(table, names_in(response) if response is not None else ()) if has_dot else []
    formula = Formula(response, right, expand(response, right, dot), tuple(dot), tuple(table.names))
    if formula.has_pca:
        formula = _with_pca_columns(formula, table, weights)
    DistinctColumns.of(table, formula.swept()).refuse_row_numbers(formula.has_pca)
    return formula


def _with_pca_columns(formula: Formula, table: InputTable, weights: object) -> Formula:
    """Inside `pca()`, `.` skips the weights, removed columns, and the other terms' factors."""
    terms, dot = formula.terms, formula.dot
    named = set(outside_pca(formula.right))
    kept = {part for each in terms.variables + terms.offsets for part in outside_pca(each)}
    own_column = weights if isinstance(weights, str) else None
    beside = tuple(
        name
        for name in dot
        if name == own_column
        or (name in named and (name not in kept or is_categorical(table.read(name))))
    )
    variables, offsets = (
        tuple([with_column_lists(each, dot, beside) for each in group])
        for group in (terms.variables, terms.offsets)
    )
    terms = replace(terms, variables=variables, offsets=offsets)
    return replace(formula, terms=terms, beside_pca=beside)


def _substitute(expression: Expression, old: Expression) -> Expression:
    """Put `old` for each `.`, in brackets where an operator could split it.

    Inside `pca()`, a `.` always stands for the data's columns.
    """
    if not isinstance(expression, Call | Sum) or is_pca(expression):
        return old if expression == "." else expression
    in_operator = isinstance(expression, Sum) or (
        not expression.keywords and expression.function != "("
    )
    is_compound = isinstance(old, Sum) or (isinstance(old, Call) and not old.keywords)
    inner = Call("(", (old,)) if in_operator and is_compound else old
    arguments = [inner if a == "." else _substitute(a, old) for a in expression.arguments]
    return expression._replace(arguments=tuple(arguments))
