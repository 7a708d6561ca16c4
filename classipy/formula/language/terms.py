"""R's algebra of model terms: what `+ - * : / ^ %in%` and `.` expand to, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, filterfalse
from typing import Any, TypeAlias

from classipy.errors import ClassipyError, warn
from classipy.formula.language.syntax import PRECEDENCE, Call, Constant, Expression, Sum, deparse
from classipy.formula.limits import MAX_PRODUCTS

Term: TypeAlias = tuple[int, ...]
"""The positions of a term's variables, in increasing order."""


@dataclass(frozen=True)
class MainEffects(Sequence[Term]):
    """Each variable as a term of its own. It stands for their tuple, which wide data would spend
    a tenth of a fit in making.

    >>> MainEffects(3) == ((0,), (1,), (2,))
    True
    """

    n_variables: int

    def __len__(self) -> int:
        return self.n_variables

    def __iter__(self) -> Iterator[Term]:
        return zip(range(len(self)))

    def __getitem__(self, at: int | slice) -> Any:
        chosen = range(len(self))[at]
        return tuple(zip(chosen)) if isinstance(chosen, range) else (chosen,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | MainEffects) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


@dataclass(frozen=True)
class Terms:
    variables: tuple[Expression, ...]
    """What the terms are made of, in order of first appearance."""
    terms: Sequence[Term]
    """The shortest first. With no interaction, they are the variables in order."""
    offsets: tuple[Expression, ...]
    intercept: bool

    def labels(self, *, as_typed: bool = False) -> list[str]:
        """The terms' names; `as_typed` brackets those that a formula would misread."""
        names = [
            f"({deparse(variable)})" if as_typed and _is_operator(variable) else deparse(variable)
            for variable in self.variables
        ]
        return [":".join([names[i] for i in term]) for term in self.terms]


def _is_operator(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function in PRECEDENCE


def expand(response: Expression | None, right: Expression, dot: Sequence[str]) -> Terms:
    """Expand a formula's right side, in which `.` stands for the columns `dot`."""
    if (removed := _removed_from_dot(right)) is not None and response not in dot:
        # Wide data's usual formulas need no algebra.
        columns = tuple(filterfalse(removed.__contains__, dot) if removed else dot)
        return Terms(columns, MainEffects(len(columns)), (), True)
    algebra = _Algebra(dot)
    own = None if response is None else algebra.variable(response)
    terms = sorted(algebra.terms(right), key=len)
    variables = list(algebra.positions)
    offsets = [i for i, v in enumerate(variables) if type(v) is Call and v.function == "offset"]
    if offsets:
        if any(len(term) > 1 and not set(term).isdisjoint(offsets) for term in terms):
            raise ClassipyError("offset() cannot be part of an interaction. Add it with +.")
        offsets = [i for i in offsets if (i,) in terms]
    for term in (own, *((i,) for i in offsets)):
        if term is not None and term in terms:
            terms.remove(term)
    if not terms or len(terms[-1]) == 1:
        # With no interaction the variables' order shows nowhere, so none needs renumbering.
        used = [term[0] for term in terms]
        terms = list(zip(range(len(used))))
    else:
        used = sorted(set(chain.from_iterable(terms)))
        renumber = dict(zip(used, range(len(used)), strict=True))
        terms = [tuple([renumber[i] for i in term]) for term in terms]
    kept = tuple([variables[i] for i in used])
    return Terms(kept, tuple(terms), tuple(variables[i] for i in offsets), algebra.intercept)


def _removed_from_dot(right: Expression) -> set[Expression] | None:
    """The names after the dot in `. - a - b`, or None for any other form."""
    (first, *rest), signs = right if isinstance(right, Sum) else ((right,), "+")
    are_names = all(type(each) is str and each != "." for each in rest)
    return set(rest) if first == "." and signs == "+" + "-" * len(rest) and are_names else None


def _unique(*groups: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(chain(*groups)))


class _Algebra:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.positions: dict[Expression, int] = {}
        self.intercept = True
        self.adding = True
        self.work = 0

    def variable(self, expression: Expression) -> Term:
        return (self.positions.setdefault(expression, len(self.positions)),)

    def terms(self, expression: Expression) -> list[Term]:
        if expression == ".":
            positions = self.positions
            if len(positions) >= len(self.dot):  # a second dot; the first is as long as the data
                self.spend(len(self.dot) // 5)
            new = list(filterfalse(positions.__contains__, self.dot))
            positions.update(zip(new, count(len(positions)), strict=False))
            return list(zip(map(positions.__getitem__, self.dot)))
        if isinstance(expression, str):
            return [self.variable(expression)]
        if isinstance(expression, Constant):
            return self.constant(expression)
        if isinstance(expression, Sum):
            return self.sum(expression.arguments, expression.signs)
        assert isinstance(expression, Call)
        function, arguments, _ = expression
        if function == "(":
            return self.terms(arguments[0])
        if function in ("+", "-"):
            return self.sum(arguments, function)
        if function == "^":
            return self.power(*arguments)
        if function == "c" and len(arguments) != 1:
            raise ClassipyError(
                f"{deparse(expression)} cannot be a term. Join columns with +, as in "
                "y ~ . - (x + z); to test for values, write I(x %in% c(1, 2))."
            )
        if function == "|":
            raise ClassipyError(
                f"A bare | cannot stand among the terms, as in {deparse(expression)[:200]}: there "
                "are no random or absorbed effects. For an intercept in each group, write + "
                f'factor({deparse(arguments[1])[:80]}); for "or", put the condition inside I().'
            )
        if function not in (":", "*", "/", "%in%"):
            return [self.variable(expression)]
        left, right = self.terms(arguments[0]), self.terms(arguments[1])
        if function == ":":
            return self.products(left, right)
        if function == "*":
            return _unique(left, right, self.products(left, right))
        if function == "/":
            return _unique(left, self.products([tuple(set(chain(*left)))], right))
        return self.products(left, [tuple(set(chain(*right)))])

    def constant(self, constant: Constant) -> list[Term]:
        if constant.value not in (0, 1):
            way_out = (
                f"Write a column's name without quotes, or in back-ticks: `{constant.value}`."
                if isinstance(constant.value, str)
                else "Put arithmetic inside I(), as in I(x / 1000), and a column of that name in "
                f"back-ticks: `{constant.text}`."
            )
            raise ClassipyError(
                f"{constant.text} cannot be a term: only 0 and 1 can, to drop or keep the "
                f"intercept. {way_out}"
            )
        self.intercept = (constant.value == 1) == self.adding
        return []

    def sum(self, arguments: Sequence[Expression], signs: str) -> list[Term]:
        total: dict[Term, None] = {}
        for sign, argument in zip(signs, arguments, strict=True):
            if sign == "+":
                total.update(dict.fromkeys(self.terms(argument)))
                continue
            self.adding = not self.adding
            for term in self.terms(argument):
                total.pop(term, None)
            self.adding = not self.adding
        return list(total)

    def power(self, base: Expression, exponent: Expression) -> list[Term]:
        order = exponent.value if isinstance(exponent, Constant) else None
        if not isinstance(order, float) or order < 2 or not order.is_integer():
            raise ClassipyError(
                f"In a formula ^ crosses terms, so its power must be 2, 3 and so on, not "
                f"{deparse(exponent)}. For arithmetic write "
                f"I({deparse(Call('^', (base, exponent)))})."
            )
        crossed = terms = self.terms(base)
        if base in self.positions and len(terms) == 1:
            typed = deparse(Call("^", (base, exponent)))
            warn(
                f"In a formula ^ crosses terms, so {typed} is just {deparse(base)}, as in R. For "
                f"the power, write I({typed})."
            )
        for _ in range(min(int(order) - 1, len(terms))):
            crossed = self.products(terms, crossed)
        return crossed

    def products(self, left: list[Term], right: list[Term]) -> list[Term]:
        longest = max(map(len, left), default=0) + max(map(len, right), default=0)
        self.spend(len(left) * len(right) * (1 + longest // 16))
        return _unique(tuple(sorted({*a, *b})) for a in left for b in right)

    def spend(self, terms: int) -> None:
        self.work += terms
        if self.work > MAX_PRODUCTS:
            raise ClassipyError(
                f"Expanding this formula forms more than {MAX_PRODUCTS:,} terms, which is the "
                "limit. Cross fewer variables, or lower the power."
            )
