"""Parentheses too many or too few, seen in the bytecode of the line that fetches a member."""

import dis
import sys
from functools import lru_cache
from types import CodeType, FrameType

from classipy.errors import ArgumentError, UnknownNameError

_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_OPERATORS = ("BINARY_OP", "BINARY_SUBSCR")


def is_calling(frame: FrameType | None, name: str) -> bool:
    """Whether the user's code is fetching `name` in order to call it, as in `fit.coef()`.

    The value cannot say so itself: pandas would call a Series that could be called.
    """
    if frame is None or name not in frame.f_code.co_names:
        return False
    return _is_for_a_call(*frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2])


def _is_for_a_call(operation: int, argument: int) -> bool:
    if sys.version_info < (3, 12):
        return dis.opname[operation] == "LOAD_METHOD"
    return dis.opname[operation] == "LOAD_ATTR" and argument % 2 == 1


def failure_ahead(frame: FrameType | None, name: str, method: object) -> type[Exception] | None:
    """The kind of error that is sure to follow, as in `fit.residuals.mean()` or `fit.residuals**2`.

    The method cannot raise it itself, and still be a plain method to Python's tools.
    """
    if frame is None or not (ahead := _after_reads(frame.f_code).get((frame.f_lasti, name))):
        return None
    first, second = ahead
    if first.opname in _ATTRIBUTE_READS and not hasattr(method, first.argval):
        return UnknownNameError
    return ArgumentError if first.opname in _CONSTANTS and second.opname in _OPERATORS else None


@lru_cache(maxsize=256)
def _after_reads(code: CodeType) -> dict[tuple[int, str], tuple[dis.Instruction, dis.Instruction]]:
    """The next two steps, by the offset and the name of each read that is not for a call."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    return {
        (read.offset, read.argval): (first, second)
        for read, first, second in zip(steps, steps[1:], steps[2:], strict=False)
        if read.opname == "LOAD_ATTR" and not _is_for_a_call(read.opcode, read.arg or 0)
    }
