"""What a fitter was asked for, kept so that a fit can print it and be made again."""

import copy
from collections.abc import Iterator, Mapping, MappingView
from dataclasses import dataclass, fields
from numbers import Number
from typing import Any, Generic, NamedTuple, TypeVar

from classipy.errors import ClassipyError, listing
from classipy.fit.method import Method
from classipy.formula.design.row_arguments import column_names_in
from classipy.habits.advice import Scope, keyword_advice

MethodT = TypeVar("MethodT", bound=Method[Any])

ROW_CHOICES = ("subset", "weights", "cluster")
_DEFAULTS = dict.fromkeys([*ROW_CHOICES, "ref", "weight_type"]) | {"na_action": "omit"}
_LONGEST_VALUE = 40


class ByRow(NamedTuple):
    """Stands for an argument with a value for each row, such as `subset` or `weights`."""

    text: str

    @classmethod
    def of(cls, values: Any) -> "ByRow":
        """Its text shows no row's value, however few the rows."""
        return cls(_describe(values, longest=_LONGEST_VALUE * isinstance(values, range)))


@dataclass(frozen=True, eq=False)
class ModelCall(Generic[MethodT]):
    method: MethodT
    """With its settings as the user gave them."""
    options: Mapping[str, Any]
    """`subset`, `na_action`, `ref` and any `weights`, `weight_type` and `cluster`."""

    @property
    def settings(self) -> dict[str, Any]:
        return self.method.settings()

    def changed(self, changes: Mapping[str, Any]) -> tuple["ModelCall[MethodT]", dict[str, Any]]:
        """This call with other arguments, and those among them that choose and weigh rows.

        Both are safe from later changes to the caller's lists and arrays.
        """
        known = [*self.settings, *self.options]
        for name, value in changes.items():
            if name not in known:
                scope = Scope(keywords=known, function=self.method.name)
                raise ClassipyError(
                    f"{self.method.name} has no argument {name!r} to change; it has "
                    f"{listing(['data', *known], 16)}.{keyword_advice(name, scope)}"
                )
            if isinstance(value, Iterator | MappingView):
                raise ClassipyError(
                    f"A fit keeps its arguments, and cannot keep the {type(value).__name__} given "
                    f"as {name}. Wrap it in list()."
                )
        own = {name: v if _is_plain(v) else copy.deepcopy(v) for name, v in changes.items()}
        choice = {name: own[name] for name in ROW_CHOICES if name in own and name in self.options}
        options = {name: own.pop(name, value) for name, value in self.options.items()}
        for name, value in choice.items():
            if not (_is_plain(value) or isinstance(value, slice) or column_names_in(value)):
                options[name] = ByRow.of(value)
        return ModelCall(self.method.with_settings(own).with_seed(), options), choice

    def text(self, formula: str) -> str:
        """The call on one line, with the arguments that differ from their defaults."""
        own = {field.name: field.default for field in fields(self.method) if field.repr}  # type: ignore[arg-type]
        settings, defaults = {name: getattr(self.method, name) for name in own}, own | _DEFAULTS
        shown = [
            f"{name} = {_describe(value)}"
            for name, value in {**settings, **self.options}.items()
            if not (_is_plain(value) and value == defaults[name])
        ]
        return f"{self.method.name}({', '.join([formula, *shown])})"


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | Number)


def _describe(value: Any, longest: int = _LONGEST_VALUE) -> str:
    if isinstance(value, ByRow):
        return value.text
    if isinstance(value, str):
        return f'"{value}"'
    text = str(value)
    if _is_plain(value) or (len(text) <= longest and "\n" not in text and "..." not in text):
        return text
    return f"<{len(value):,} values>" if hasattr(value, "__len__") else "..."
