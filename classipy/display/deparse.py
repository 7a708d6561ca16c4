"""A long formula, broken into lines where R breaks it."""

import re

CUTOFF = 60
_PIECES = re.compile(
    r"""(?:`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|.)+?(?:, | [-+*~<>=!&|]{1,2} |$)""", re.DOTALL
)


def formula_lines(formula: str) -> list[str]:
    """Start a new line after the first operator or comma past the cutoff.

    >>> [len(line) for line in formula_lines("y ~ " + " + ".join(["abcdefgh"] * 8))]
    [70, 23]
    """
    lines = [""]
    for piece in _PIECES.findall(formula):
        if len(lines[-1].encode()) > CUTOFF:
            lines.append("    ")
        lines[-1] += piece
    return lines
