"""Unknown members of a result or of the package, and attributes that are called."""

import inspect
from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from classipy.errors import ArgumentError, UnknownNameError
from classipy.habits.advice import Scope, from_table, nearest, respelt
from classipy.habits.calls import advising, scope_of
from classipy.habits.parentheses import failure_ahead, is_calling


class Advising:
    """A result whose unknown members and keywords are refused with advice."""

    _noun: ClassVar[str] = "result"
    """What messages call it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for kind in (kind for kind in cls.__mro__ if kind.__module__.startswith("classipy.")):
            for name, member in list(vars(kind).items()):
                is_bare = inspect.isfunction(member) and not hasattr(member, "__wrapped__")
                if is_bare and not name.startswith("_"):
                    setattr(kind, name, advising(member))

    if not TYPE_CHECKING:  # or a type checker would allow any name

        def __getattribute__(self, name: str) -> Any:
            if name.startswith("_"):
                return super().__getattribute__(name)
            try:
                value = super().__getattribute__(name)
            except AttributeError:
                if hasattr(type(self), name):  # the error is a property's own
                    raise
                raise unknown_member(type(self), name) from None
            caller = inspect.currentframe().f_back
            if inspect.ismethod(value) and (failure := failure_ahead(caller, name, value)):
                raise failure(f"{name} is a method: write {self._noun}.{name}() with parentheses.")
            if not callable(value) and is_calling(caller, name):
                scope = scope_of(type(self))
                raise ArgumentError(
                    f"{name} is an attribute, not a method: write {scope.noun}.{name} without "
                    f"parentheses. {from_table(f'{name}()', scope)}".rstrip()
                )
            return value


class NotAList(Advising):
    """A result that R holds as a list, and so takes apart with brackets."""

    __iter__: ClassVar[Any] = None

    def __getitem__(self, key: object) -> NoReturn:
        advice = _member_advice(type(self), str(key))
        raise ArgumentError(f"A {self._noun}'s parts are attributes, not items. {advice}")


class Subpackage(ModuleType):
    """Python shows a folder as a member, so `cp.fit(...)` never reaches `unknown_function`."""

    def __call__(self, *_: object, **__: object) -> NoReturn:
        name = self.__name__.removeprefix("classipy.")
        advice = from_table(f"{name}()", Scope(function="cp"))
        raise ArgumentError(f"classipy has no function {name!r}. {advice}")

    def __getattr__(self, name: str) -> NoReturn:
        advice = from_table(name, Scope(function="cp"))
        raise UnknownNameError(f"{self.__name__} has no {name!r}. {advice}".rstrip())

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle sends cp.fit along with any function that names both cp and fit.
        return import_module, (self.__name__,)


def _written(kind: type, member: str) -> str:
    is_method = inspect.isfunction(getattr(kind, member, None))
    return f"{scope_of(kind).noun}.{member}{'()' * is_method}"


def _member_advice(kind: type, name: str) -> str:
    scope = scope_of(kind)
    ours = respelt(name, scope.members)
    advice = f"Use {_written(kind, ours)}." if ours else from_table(name, scope)
    return advice or f"{nearest(name, scope.members)}It has {', '.join(scope.members)}."


def unknown_member(kind: type, name: str) -> UnknownNameError:
    noun = scope_of(kind).noun
    return UnknownNameError(f"This {noun} has no {name!r}. {_member_advice(kind, name)}")


def unknown_function(name: str, exported: Collection[str]) -> UnknownNameError:
    """R's generic functions, such as `summary`, are the members of our results."""
    if name.startswith("_"):  # Python and its tools probe for many of these
        return UnknownNameError(f"classipy has no {name!r}.")
    kinds: list[type] = [Advising]
    for kind in kinds:
        kinds += kind.__subclasses__()
    # Advice on a fit comes first, and that on the fullest kind of fit first of all.
    scopes = {kind: scope_of(kind) for kind in kinds}
    kinds.sort(key=lambda kind: (scopes[kind].noun != "fit", -len(scopes[kind].members)))
    as_member = {
        scopes[kind].noun: f"It belongs to a {scopes[kind].noun}: use {_written(kind, ours)}."
        for kind in reversed(kinds)
        if (ours := respelt(name, scopes[kind].members))
    }
    function = respelt(name, [each for each in exported if each.islower()])
    advice = (
        from_table(name, Scope(function="cp"))
        or (function and f"Use cp.{function}().")
        or as_member.get("fit")
        or from_table(name, *map(scopes.__getitem__, kinds))
        or next(iter(as_member.values()), "")
        or f"{nearest(name, exported)}dir(cp) lists what it has."
    )
    return UnknownNameError(f"classipy has no {name!r}. {advice}")
