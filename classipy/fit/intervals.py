"""Wald tests, and the arguments that every `confint` shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from classipy.errors import ClassipyError, check_number, listing, suggestion
from classipy.numerics.arrays import Floats, Ints


def chosen_positions(parm: str | Sequence[str] | None, terms: Sequence[str], n_rows: int) -> Ints:
    """Where the terms that `parm` names lie in a flattened table of `n_rows` by `terms`.

    They come in the order given, as in R. None names them all.
    """
    positions = np.arange(n_rows * len(terms)).reshape(n_rows, len(terms))
    if parm is None:
        return positions.ravel()
    columns: list[int] = []
    for term in parm if pd.api.types.is_list_like(parm) else [parm]:
        found = [j for j, name in enumerate(terms) if isinstance(term, str) and name == term]
        if not found:
            is_level = isinstance(term, float) and 0 < term < 1
            raise ClassipyError(
                f"parm takes the names of coefficients ({listing(terms)}), and the fit has no "
                f"term {term!r}."
                + (f" For the confidence, write level={term}." if is_level else "")
                + suggestion(term, terms)
            )
        columns += found
    return positions[:, columns].ravel()


def interval_tails(level: float) -> tuple[float, list[str]]:
    """The upper tail's probability point, and R's names for an interval's two ends."""
    tail = (1 - check_number("level", level, 0, 1, strict=True)) / 2
    low = float(f"{100 * tail:.3g}")
    return 1 - tail, [f"{low:.10g} %", f"{100 - low:.10g} %"]


def wald_multiplier(level: float, df: int | None) -> float:
    """How many standard errors a Wald interval reaches to each side."""
    point = interval_tails(level)[0]
    return float(special.ndtri(point) if df is None else special.stdtrit(df, point))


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
