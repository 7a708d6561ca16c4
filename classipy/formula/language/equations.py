"""Linear equations among named coefficients, read from text such as "2 a:b - (Intercept) = 1"."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NoReturn

import numpy as np

from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula.limits import MAX_LENGTH, MAX_NESTING
from classipy.numerics.arrays import Floats

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_BOUNDARY = re.compile(r"(?<=\S)(?=\s*(?:[-+*/=)]|\Z))")
_IN_BACKTICKS = re.compile(r"`([^`]*)`")
_SPACE = re.compile(r"\s*")


def _tight(name: str) -> str:
    """Without the spaces inside its brackets, which R's users type as they please."""
    first, last = name.find("("), name.rfind(")")
    if not 0 <= first < last:
        return name
    return name[:first] + "".join(name[first:last].split()) + name[last:]


class EquationReader:
    """Reads sums as arrays: a factor for each coefficient, and then a constant.

    A coefficient's name can hold any operator, so the longest name that fits is taken.
    """

    def __init__(self, spellings: Sequence[Sequence[str]]) -> None:
        """`spellings` has each coefficient's name, followed by any others that it goes by."""
        self.names = [own[0] for own in spellings]
        self.exact = _positions([name] for name in self.names)
        self.loose = _positions(
            [_tight(form) for name in own for form in (name, name.replace("`", ""))]
            for own in spellings
        )
        self.longest = 2 * max(map(len, self.names), default=0) + 20
        self.text, self.at = "", 0

    def read(self, text: str) -> list[Floats]:
        """Each left side less its right side. "a = b = c" is two equations, and "a" is a = 0."""
        if len(text) > MAX_LENGTH:
            raise ClassipyError(f"An equation may have {MAX_LENGTH:,} characters.")
        self.text, self.at = text, 0
        with np.errstate(all="ignore"):
            sides = [self.sum(0)]
            while self.take("==") or self.take("="):
                sides.append(self.sum(0))
            rows: list[Floats] = [left - right for left, right in pairwise(sides)] or sides
        if self.peek():
            self.fail("+, -, *, / or = is expected. Give each equation as an argument of its own.")
        if not np.isfinite(rows).all():
            self.fail("it divides by zero, or has a number that is too large.")
        return rows

    def fail(self, reason: str) -> NoReturn:
        raise ClassipyError(f"Cannot read the equation {self.text[:200]!r}: {reason}")

    def peek(self) -> str:
        self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def take(self, symbol: str) -> bool:
        found = bool(self.peek()) and self.text.startswith(symbol, self.at)
        self.at += len(symbol) * found
        return found

    def sum(self, depth: int) -> Floats:
        total = self.product(depth)
        while (sign := self.peek()) in ("+", "-"):
            self.at += 1
            total = total + self.product(depth) * (1 if sign == "+" else -1)
        return total

    def product(self, depth: int) -> Floats:
        result = self.operand(depth)
        # As in car, a number needs no * before a name.
        while (symbol := self.peek()) and (symbol in "*/" or self.follows_number(result)):
            self.at += symbol in "*/"
            other = self.operand(depth)
            if other[:-1].any() and (symbol == "/" or result[:-1].any()):
                self.fail("it is not linear. A coefficient may be multiplied only by a number.")
            if symbol == "/":
                result = result / other[-1]
            else:
                result = other * result[-1] if other[:-1].any() else result * other[-1]
        return result

    def follows_number(self, before: Floats) -> bool:
        starts_number = _NUMBER.match(self.text, self.at) and self.find_name() is None
        return not (before[:-1].any() or self.peek() in "+-=)" or starts_number)

    def operand(self, depth: int) -> Floats:
        if depth > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep.")
        self.peek()
        value: Floats = np.zeros(len(self.names) + 1)
        if found := self.find_name():
            position, self.at = found
            value[position] = 1
        elif number := _NUMBER.match(self.text, self.at):
            value[-1], self.at = float(number[0]), number.end()
        elif self.take("-"):
            value -= self.operand(depth + 1)
        elif self.take("+"):
            value = self.operand(depth + 1)
        elif self.take("("):
            value = self.sum(depth + 1)
            if not self.take(")"):
                self.fail("a closing ) is missing.")
        else:
            self.refuse_name()
        return value

    def find_name(self) -> tuple[int, int] | None:
        """The coefficient whose name starts here, and where the name ends."""
        start, limit = self.at, self.at + self.longest
        ends = [found.start() for found in _BOUNDARY.finditer(self.text, start + 1, limit + 1)]
        for end in reversed(ends):
            typed = self.text[start:end]
            if end > limit or _NUMBER.fullmatch(typed):
                continue
            bare = quoted[1] if (quoted := _IN_BACKTICKS.fullmatch(typed)) else typed
            known = self.exact.get(typed) or self.exact.get(bare) or self.loose.get(_tight(bare))
            if known and len(known) > 1:
                self.fail(f"several coefficients are called {bare}. Rename a column or a level.")
            if known:
                return min(known), end
        return None

    def refuse_name(self) -> NoReturn:
        typed = re.split(r"[-+*/=]", self.text[self.at :], maxsplit=1)[0].strip()
        if not typed:
            self.fail("a name or a number is missing.")
        self.fail(
            f"the fit has no coefficient {typed[:100]!r}. It has {listing(self.names, 10)}."
            f"{suggestion(typed[:100], self.names)}"
        )


def _positions(spellings: Iterable[Sequence[str]]) -> Mapping[str, set[int]]:
    positions: dict[str, set[int]] = {}
    for position, own in enumerate(spellings):
        for name in own:
            positions.setdefault(name, set()).add(position)
    return positions
