"""Faithful copies of scipy's distributions.

Copied or unpickled in the default way, any `stats.Normal` becomes the standard one, also inside a
mixture or a transform: its `__new__` picks the class from arguments that a copy does not pass.
"""

import io
import pickle
from types import FunctionType
from typing import Any, NamedTuple


class Packed(NamedTuple):
    """A distribution in a form that can be copied and pickled in the default way."""

    state: bytes
    code: list[Any]
    """Its functions and classes, kept apart since local ones cannot be pickled."""


def pack(distribution: Any) -> Packed:
    """A snapshot of a distribution."""
    from scipy import stats

    file, code = io.BytesIO(), []

    class Packer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not isinstance(part, FunctionType | type):
                return None
            code.append(part)
            return len(code) - 1

        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, stats.Normal):
                return object.__new__, (type(part),), vars(part)
            return NotImplemented

    Packer(file).dump(distribution)
    return Packed(file.getvalue(), code)


def unpack(packed: Packed) -> Any:
    """A new distribution from a snapshot."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return packed.code[position]

    return Unpacker(io.BytesIO(packed.state)).load()
