"""Choosing, for an unknown name, the advice that is true of the object or function at hand."""

import difflib
import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from classipy.habits.table import HABITS

_CONDITION = re.compile(r"\[(.*?)\] ")
_CODE = re.compile(r"`(.*?)`")
_NAMED = re.compile(r"`(\.\w+|\w+=)")


class Scope(NamedTuple):
    """What advice may name."""

    noun: str = "result"
    """What to call the object that has the members."""
    members: Collection[str] = ()
    keywords: Collection[str] = ()
    function: str = ""

    def has(self, name: str) -> bool:
        """Whether it has a `.member` or a `keyword=`, or is a function of this name."""
        if name.startswith("."):
            return name[1:] in self.members
        return name[:-1] in self.keywords if name.endswith("=") else name == self.function


def plain(name: str) -> str:
    """A name without its case, dots and underscores, in which the libraries differ."""
    return re.sub(r"[._]", "", name).casefold()


@cache
def _by_habit() -> dict[str, tuple[str, ...]]:
    return {
        plain(habit): (advice,) if isinstance(advice, str) else advice
        for habits, advice in HABITS.items()
        for habit in habits.split()
    }


def from_table(habit: str, *scopes: Scope) -> str:
    """The table's first advice that is true in the first scope that has any, or else ""."""
    return next((text for scope in scopes for text in _true_advice(habit, scope)), "")


def _true_advice(habit: str, scope: Scope) -> Iterator[str]:
    def with_noun(code: re.Match[str]) -> str:
        return scope.noun + code[1] if code[1].startswith(".") else code[1]

    for advice in _by_habit().get(plain(habit), ()):
        if all(map(scope.has, _CONDITION.findall(advice) + _NAMED.findall(advice))):
            yield _CODE.sub(with_noun, _CONDITION.sub("", advice))


def respelt(name: str, known: Collection[str]) -> str | None:
    """Our name that differs from this one only in case, dots and underscores."""
    return next((ours for ours in known if plain(ours) == plain(name)), None)


def nearest(name: str, known: Collection[str]) -> str:
    """A question that names what a slip of the fingers may have meant, if anything is near."""
    found = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return f"Did you mean {found[0]!r}? " if found else ""


def keyword_advice(name: object, scope: Scope) -> str:
    """A sentence on a keyword that is not among the scope's, after a space; or else ""."""
    if ours := respelt(str(name), scope.keywords):
        return f" Use {ours}=."
    advice = from_table(f"{name}=", scope) or nearest(str(name), scope.keywords)
    return f" {advice}".rstrip()
