"""Calls that do not fit a function's signature."""

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, cast

from classipy.errors import ArgumentError, listing
from classipy.habits.advice import Scope, keyword_advice
from classipy.progress import Function, watched


def advising(function: Function) -> Function:
    """The same function, with our error in place of Python's for a call that does not fit.

    Every public call passes through here, so this is also where its wait for a progress bar starts.
    """

    @watched
    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except TypeError:
            if (refusal := misfit(function, args, keywords)) is None:
                raise
        raise refusal

    return cast(Function, call)


def misfit(
    function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]
) -> ArgumentError | None:
    """The error for these arguments, or None if the function takes them."""
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        trouble = str(error)
    else:
        return None
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    names = [each.name for each in parameters]
    is_method = len(names) < len(signature.parameters) and bool(args)
    name = function.__name__
    name = type(args[0]).__name__ if is_method and name == "__init__" else name
    is_open = any(each.kind is each.VAR_KEYWORD for each in parameters)
    if unknown := [] if is_open else [each for each in keywords if each not in names]:
        owner = type(args[0]) if is_method else result_type(function)
        advice = keyword_advice(unknown[0], scope_of(owner)._replace(keywords=names, function=name))
        takes = listing(names, 20) or "none"
        return ArgumentError(f"{name}() has no argument {unknown[0]!r}.{advice} It takes {takes}.")
    by_position = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    usage = [each.name + "=" * (each not in by_position) for each in parameters]
    message = f"{name}(): {trouble}. Call it as {name}({', '.join(usage)})."
    if "formula" in names and not is_method and not (args and isinstance(args[0], str)):
        message += ' The formula is a string such as "y ~ .", and the data is one frame.'
    elif "family" in names:
        message += ' The family is a name, such as "binomial", "poisson" or "gaussian".'
    return ArgumentError(message)


def result_type(function: Callable[..., Any]) -> type:
    """The class that a function is declared to return; the first, if there are several."""
    declared = typing.get_type_hints(function).get("return", object)
    first = declared if typing.get_origin(declared) is None else typing.get_args(declared)[0]
    return first if isinstance(first, type) else object


def scope_of(kind: type) -> Scope:
    """The public members of one of our classes."""
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    members = sorted(name for name in names if not name.startswith("_"))
    return Scope(getattr(kind, "_noun", "result"), members)
