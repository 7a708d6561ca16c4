"""Choosing among a result's figures by name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from classipy.errors import ClassipyError, check_choice, listing, suggestion

Figure: TypeAlias = Callable[..., Any]
"""Draws a kind of figure, given the axes and then its own options by name."""


def draw_kind(
    kinds: Mapping[str, Figure], kind: str | None, ax: Any, options: Mapping[str, Any]
) -> Any:
    """Call `kinds[kind](ax, **options)`. The default is the first kind that has those options."""
    if kind is None:
        able = (k for k in kinds if set(options) <= set(inspect.signature(kinds[k]).parameters))
        kind = next(able, next(iter(kinds)))
    check_choice("kind", kind, kinds)
    known = list(inspect.signature(kinds[kind]).parameters)
    for name in options:
        if name not in known:
            raise ClassipyError(
                f"The {kind!r} figure has no option {name!r}; it takes {listing(known, 12)}."
                f"{suggestion(name, known)}"
            )
    return kinds[kind](ax, **options)
