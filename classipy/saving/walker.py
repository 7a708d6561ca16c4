"""Values to JSON and arrays, and back. Only the kinds in the format's tables can be built."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from classipy.errors import ClassipyError
from classipy.formula.language.terms import MainEffects
from classipy.saving.archive import ARRAY_KINDS, Array
from classipy.saving.kinds import PLAIN_KINDS
from classipy.saving.records import RECORDS

MAX_DEPTH = 200
KINDS = RECORDS | PLAIN_KINDS
_RECORD_NAMES = {kind.of: name for name, kind in RECORDS.items()}
_AS_THEY_ARE = {str, int, bool, type(None)}


@dataclass(frozen=True)
class Writer:
    include_rows: bool
    arrays: dict[str, Array] = field(default_factory=dict)
    """Those met so far, by their names in the zip."""

    def __call__(self, value: Any) -> Any:
        exact = type(value)
        if exact in _AS_THEY_ARE or (exact is float and math.isfinite(value)):
            return value
        if isinstance(value, str) and not isinstance(value, Enum):
            return str(value)
        if exact in (tuple, MainEffects):
            return list(map(self, value))
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            member = f"arrays/{len(self.arrays)}.npy"
            # A product's last bits depend on the order in memory, so a view keeps its own.
            self.arrays[member] = value if value.flags.forc else value.copy("K")
            return {"kind": "array", "member": member}
        name = _RECORD_NAMES.get(exact) or _plain_kind(value)
        # Such as a polars Series, or a matrix that is not worked out until it is read.
        if name is None and hasattr(value, "__array__") and np.ndim(value):
            return self(np.asarray(value))
        if name is None:
            raise ClassipyError(
                f"The fit holds a value of type {exact.__name__}, for which the file has no form: "
                f"{repr(value)[:60]}. Fit again with labels that are text, numbers or dates."
            )
        if KINDS[name].holds_rows and not self.include_rows:
            raise ClassipyError(
                "This model predicts from its training rows, so its file would hold them. If that "
                "is acceptable, call save(path, include_rows=True)."
            )
        return {"kind": name} | {key: self(get(value)) for key, get in KINDS[name].fields.items()}


def _plain_kind(value: Any) -> str | None:
    """None for an Enum, which could come back only by importing its class."""
    names = (name for name, kind in PLAIN_KINDS.items() if isinstance(value, kind.of))
    return None if isinstance(value, Enum) else next(names, None)


def read(node: Any, array: Callable[[str], Array], depth: int = 0) -> Any:
    """The value that a `Writer` turned into `node`."""
    if not isinstance(node, list | dict):
        return node
    if depth > MAX_DEPTH:
        raise ValueError(f"its values nest more than {MAX_DEPTH} deep")
    if isinstance(node, list):
        return tuple([read(item, array, depth + 1) for item in node])
    if not isinstance(node.get("items", []), list):
        raise ValueError("a container's items are not listed")
    fields = {key: read(item, array, depth + 1) for key, item in node.items()}
    name = fields.pop("kind")
    if name == "array":
        return array(fields["member"])
    if name not in KINDS or fields.keys() != KINDS[name].fields.keys():
        raise ValueError(f"the format has no {str(name)[:40]!r} with the fields given")
    return KINDS[name].build(**fields)
