"""Box's (1949) test that the classes share one covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd
from scipy import special

from classipy.display import Block, Printable, format_number, format_pvalues
from classipy.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class BoxM(Printable):
    """What `box_m` returns.

    >>> import classipy as cp
    >>> test = cp.lda("Species ~ .", cp.load_dataset("iris")).box_m()
    >>> round(test.M, 2), round(test.statistic, 2), test.df
    (146.66, 140.94, 20)
    """

    M: float
    """Box's statistic, which SPSS prints."""
    statistic: float
    """M, scaled to be nearly chi-squared."""
    df: int
    _log_determinants: pd.Series
    _formula: str

    @classmethod
    def of(cls, logs: Floats, counts: Ints, width: int, labels: pd.Index, formula: str) -> Self:
        """From the log determinants of each class's covariance and then of the pooled one."""
        df, others = counts - 1.0, len(counts) - 1
        m = max(float(df @ (logs[-1] - logs[:-1])), 0.0)
        excess = ((1 / df).sum() - 1 / df.sum()) * (2 * width**2 + 3 * width - 1)
        statistic = m * float(1 - excess / (6 * (width + 1) * others))
        named = pd.Series(logs, [*labels, "pooled"], name="log_determinant")
        return cls(m, statistic, width * (width + 1) * others // 2, named, formula)

    @property
    def p_value(self) -> float:
        """From the chi-squared approximation."""
        return float(special.chdtrc(self.df, self.statistic))

    @property
    def log_determinants(self) -> pd.Series:
        """Of each class's covariance matrix, and lastly of the pooled one."""
        return self._log_determinants.copy()

    def tidy(self) -> pd.DataFrame:
        """The test in one row."""
        names = ["M", "statistic", "df", "p_value"]
        return pd.DataFrame([[self.M, self.statistic, self.df, self.p_value]], columns=names)

    def to_frame(self) -> pd.DataFrame:
        """The test in one row."""
        return self.tidy()

    def _blocks(self) -> Sequence[Block]:
        title = "\tBox's M-test for Homogeneity of Covariance Matrices"
        return ["", title, "", f"data:  {self._formula}", outcome_line(self)]


def outcome_line(test: BoxM) -> str:
    p_value = format_pvalues([test.p_value], 4)[0]
    return (
        f"Chi-Sq (approx.) = {format_number(test.statistic, 5)}, df = {test.df}, "
        f"p-value {'' if p_value.startswith('<') else '= '}{p_value}"
    )
