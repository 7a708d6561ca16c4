"""Wald tests, and the arguments that every `confint` shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from classipy.errors import ClassipyError, check_number, suggestion
from classipy.numerics.arrays import Floats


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


def wald_tests(
    estimates: Floats, errors: Floats, index: pd.Index, df: int | None = None
) -> pd.DataFrame:
    """R's four columns, with z tests, or with t tests on `df` degrees of freedom."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = estimates / errors
    tails = special.ndtr(-np.abs(ratios)) if df is None else special.stdtr(df, -np.abs(ratios))
    letter = "z" if df is None else "t"
    columns = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    return pd.DataFrame(np.array([estimates, errors, ratios, 2 * tails]).T, index, columns)
