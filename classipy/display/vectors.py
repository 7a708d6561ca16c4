"""Vectors without names, as R prints them."""

from collections.abc import Sequence


def vector_lines(items: Sequence[str]) -> list[str]:
    """An unnamed vector as R prints it, each line led by the position of its first item."""
    if not items:
        return ["factor(0)"]
    width, margin = max(map(len, items)), len(f"[{len(items)}]")
    per_line = max((80 - margin) // (width + 1), 1)
    return [
        " ".join([f"[{i + 1}]".rjust(margin), *(s.ljust(width) for s in items[i : i + per_line])])
        for i in range(0, len(items), per_line)
    ]
