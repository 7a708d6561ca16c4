"""Keeping a printout short when there are thousands of predictors."""

import pandas as pd

from classipy.display import Block, matrix_table

ROWS_PRINTED_IN_FULL = 30
ROWS_PRINTED_WHEN_CUT = 10


def leading_rows(frame: pd.DataFrame, whole: str, digits: int = 7, na: str = "NA") -> list[Block]:
    """A short table in full, or the top of a long one with a pointer to the member `whole`."""
    if len(frame) <= ROWS_PRINTED_IN_FULL:
        return [matrix_table(frame, digits, na=na)]
    pointer = f"[{len(frame) - ROWS_PRINTED_WHEN_CUT:,} more rows: {whole} has them all]"
    return [matrix_table(frame.iloc[:ROWS_PRINTED_WHEN_CUT], digits, na=na), pointer]
