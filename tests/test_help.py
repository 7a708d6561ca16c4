"""`help()` is enough on its own: it names every argument, with its default and its choices."""

import inspect
import typing

import pytest

import classipy as cp
from tests.public_calls import function_calls, member_calls


def public_callables():
    """The exported functions, and the methods of whatever they and their results return."""
    found = {name: getattr(cp, name) for name in cp.__all__} | {"RRandom": cp.RRandom.__init__}
    pending, seen = [call for _, call in function_calls()], set()
    while pending:
        try:
            result = pending.pop()()
        except cp.ClassipyError:
            continue
        kind = type(result)
        if kind in seen or not kind.__module__.startswith("classipy"):
            continue
        seen.add(kind)
        for name, call in member_calls(result):
            if inspect.isfunction(member := getattr(kind, name, None)) and name[0] != "_":
                found[member.__qualname__] = member
            if not name.startswith("plot"):
                pending.append(call)
    return {name: each for name, each in found.items() if inspect.isfunction(each)}


@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
def test_help_names_each_argument_with_its_default_and_its_choices():
    callables, lacking = public_callables(), []
    assert len(callables) > 80
    for name, function in callables.items():
        text, hints = inspect.getdoc(function) or "", typing.get_type_hints(function)
        if not text:
            lacking.append((name, "a docstring"))
        for argument, parameter in inspect.signature(function).parameters.items():
            if argument == "self":
                continue
            required = parameter.default is parameter.empty
            default = getattr(parameter.default, "__name__", repr(parameter.default))
            wanted = [f"{argument}\n" if required else f"{argument} : default {default}\n"]
            wanted += [f'"{choice}"' for choice in choices_in(hints[argument])]
            lacking += [(name, each) for each in wanted if each not in text]
    assert lacking == []


def choices_in(hint):
    if typing.get_origin(hint) is typing.Literal:
        return [choice for choice in typing.get_args(hint) if isinstance(choice, str)]
    return [choice for part in typing.get_args(hint) for choice in choices_in(part)]
