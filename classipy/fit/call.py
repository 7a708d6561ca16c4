"""What a fitter was asked for, kept so that a fit can print it and be made again."""

import copy
from collections.abc import Iterator, Mapping, MappingView
from dataclasses import dataclass, fields, replace
from numbers import Number
from typing import Any, Generic, Self, TypeVar

import pandas as pd

from classipy.display.row_labels import without_spare_labels
from classipy.errors import ClassipyError, listing, suggestion
from classipy.fit.method import Method
from classipy.formula import ModelData
from classipy.formula.design.trimming import stored_weights
from classipy.formula.frames.stored import Applied

MethodT = TypeVar("MethodT", bound=Method[Any])

_ROW_DEFAULTS = {"subset": None, "na_action": "omit", "ref": None, "weights": None}
_LONGEST_VALUE = 40


@dataclass(frozen=True, eq=False)
class Call(Generic[MethodT]):
    method: MethodT
    """With its settings as the user gave them."""
    options: Mapping[str, Any]
    """The arguments that choose and weigh rows, and `ref`."""

    @classmethod
    def of(cls, method: MethodT, options: Mapping[str, Any]) -> Self:
        """Record a call, safe from later changes to the caller's lists and arrays."""
        settings = {field.name: getattr(method, field.name) for field in fields(method)}  # type: ignore[arg-type]
        if all(map(_is_plain, [*settings.values(), *options.values()])):
            return cls(method, options)
        for name, value in (settings | dict(options)).items():
            if isinstance(value, Iterator | MappingView):
                raise ClassipyError(
                    f"A fit keeps its arguments, and cannot keep the {type(value).__name__} given "
                    f"as {name}. Wrap it in list()."
                )
        return cls(copy.deepcopy(method), copy.deepcopy(options))

    @property
    def settings(self) -> list[str]:
        return [field.name for field in fields(self.method)]  # type: ignore[arg-type]

    def changed(self, changes: Mapping[str, Any]) -> "Call[MethodT]":
        known = [*self.settings, *self.options]
        for name in changes:
            if name not in known:
                raise ClassipyError(
                    f"{self.method.name} has no argument {name!r} to change; it has "
                    f"{listing(['data', *known], 16)}.{suggestion(name, known)}"
                )
        settings = {name: value for name, value in changes.items() if name not in self.options}
        options = {name: changes.get(name, value) for name, value in self.options.items()}
        return Call(replace(self.method, **settings), options)  # type: ignore[type-var]

    def on_stored_rows(self, data: ModelData) -> "Call[MethodT]":
        """This call with nothing in it of the rows that a model left out."""
        options = dict(self.options)
        for name in {"subset", "weights"}.intersection(options):
            if (value := options[name]) is None:
                continue
            kept = stored_weights(data, value) if name == "weights" else None
            again = value.on_other_data if isinstance(value, Applied) else value
            if not (isinstance(again, str | slice) or (data.has_all_rows and name == "weights")):
                again = None
            options[name] = Applied(_describe(value), kept, again)
        method, folds = self.method, getattr(self.method, "folds", None)
        if isinstance(folds, pd.Series | pd.DataFrame):
            own = folds if folds.index.equals(data.index) else folds.loc[data.index]
            method = replace(method, folds=without_spare_labels(own))  # type: ignore[type-var]
        return Call(method, options)

    def text(self, formula: str) -> str:
        """The call on one line, with the arguments that differ from their defaults."""
        given = [(f.name, getattr(self.method, f.name), f.default) for f in fields(self.method)]  # type: ignore[arg-type]
        given += [(name, value, _ROW_DEFAULTS[name]) for name, value in self.options.items()]
        shown = [
            f"{name} = {_describe(value)}"
            for name, value, default in given
            if not (_is_plain(value) and value == default)
        ]
        return f"{self.method.name}({', '.join([formula, *shown])})"


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | Number)


def _describe(value: Any) -> str:
    if isinstance(value, Applied):
        return value.text
    if isinstance(value, str):
        return f'"{value}"'
    text = str(value)
    if _is_plain(value) or (len(text) <= _LONGEST_VALUE and "\n" not in text):
        return text
    return f"<{len(value):,} values>" if hasattr(value, "__len__") else "..."
