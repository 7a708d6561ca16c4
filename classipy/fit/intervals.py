"""The arguments that every `confint` shares."""

from collections.abc import Sequence

import pandas as pd

from classipy.errors import ClassipyError, check_number, suggestion


def chosen_terms(parm: str | Sequence[str] | None, terms: Sequence[str]) -> list[str]:
    """The terms that a `parm` argument names; all of them if it is None."""
    if parm is None:
        return list(terms)
    chosen = list(parm) if pd.api.types.is_list_like(parm) else [parm]
    for term in chosen:
        if term not in terms:
            raise ClassipyError(
                f"parm takes the names of terms, and the fit has no term {term!r}."
                f"{suggestion(term, terms)}"
            )
    return [str(term) for term in chosen]


def interval_tails(level: float) -> tuple[float, list[str]]:
    """The upper tail's probability point, and R's names for an interval's two ends."""
    tail = (1 - check_number("level", level, 0, 1, strict=True)) / 2
    low = float(f"{100 * tail:.3g}")
    return 1 - tail, [f"{low:.10g} %", f"{100 - low:.10g} %"]
