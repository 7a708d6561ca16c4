"""The formulas one term away from a model's, under R's rule of marginality."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from classipy.errors import ClassipyError
from classipy.formula.design.blueprint import Design
from classipy.formula.design.formula import read_formula
from classipy.formula.frames.table import InputTable
from classipy.formula.language.parser import GeneratedFormula
from classipy.formula.language.syntax import deparse
from classipy.formula.language.terms import Terms


class NamedTerm(NamedTuple):
    label: str
    typed: str
    """As a formula must spell it."""
    variables: frozenset[str]


def named_terms(terms: Terms) -> list[NamedTerm]:
    names = list(map(deparse, terms.variables))
    variables = [frozenset(names[i] for i in term) for term in terms.terms]
    return list(map(NamedTerm, terms.labels(), terms.labels(as_typed=True), variables))


def read_scope(design: Design, table: InputTable, scope: str | Sequence[str]) -> list[NamedTerm]:
    """The terms of a formula, in which `.` is the model's own, or of a list of terms."""
    if isinstance(scope, list | tuple) and all(isinstance(term, str) for term in scope):
        scope = " + ".join(scope) or "1"
    if not isinstance(scope, str):
        raise ClassipyError(f'scope must be a formula such as "~ . + x", not {scope!r}.')
    text = scope if "~" in scope else f"~ {scope}"
    return named_terms(read_formula(design.parsed.updated(text, table), table).terms)


def with_terms(design: Design, sign: str, terms: Iterable[NamedTerm]) -> str:
    """The model's formula with some terms added ("+") or dropped ("-")."""
    changes = "".join(f" {sign} {term.typed}" for term in terms)
    return design.parsed.updated(GeneratedFormula(f"~ .{changes}"))


class Moves(NamedTuple):
    """What may be done to a model's terms."""

    terms: Sequence[NamedTerm]

    def lacking(self, scope: Sequence[NamedTerm]) -> list[NamedTerm]:
        held = {term.variables for term in self.terms}
        return [term for term in scope if term.variables not in held]

    def droppable(self, lower: Sequence[NamedTerm] = ()) -> list[NamedTerm]:
        """The terms outside `lower` that are part of no other."""
        wide = [term.variables for term in self.terms if len(term.variables) > 1]
        free = Moves(lower).lacking(self.terms)
        return [term for term in free if not any(term.variables < other for other in wide)]

    def addable(self, upper: Sequence[NamedTerm]) -> list[NamedTerm]:
        """The terms of `upper` that contain no other which the model lacks."""
        lacking = self.lacking(upper)
        return [t for t in lacking if not any(other.variables < t.variables for other in lacking)]


def expanded(design: Design) -> str:
    """The formula as R's tables show it: as typed, unless it has a `.` to spell out."""
    return with_terms(design, "+", ()) if design.parsed.dot else design.formula
