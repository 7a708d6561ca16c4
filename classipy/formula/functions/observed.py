"""The values that a term learns from, with the statistics of R's summaries."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classipy.numerics.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Observed:
    values: Floats
    counts: Floats | None = None
    """How many times each value occurs, if not once. The repeats are never written out."""

    def __getitem__(self, kept: Bools) -> "Observed":
        return Observed(self.values[kept], None if self.counts is None else self.counts[kept])

    @property
    def size(self) -> float:
        return len(self.values) if self.counts is None else float(self.counts.sum())

    def total(self, each: Floats) -> Any:
        """Of a number for each value."""
        return (each if self.counts is None else each * self.counts).sum()

    def mean(self) -> Any:
        return self.total(self.values) / self.size

    def variance(self) -> Any:
        squares = self.total(np.square(self.values - self.mean()))
        return squares / (self.size - 1) if self.size > 1 else np.nan

    def quantile(self, shares: Any) -> Any:
        """R's default, which interpolates between neighbours."""
        if self.counts is None:
            return np.quantile(self.values, shares)
        order, ranks = np.argsort(self.values), np.multiply(self.size - 1, shares)
        starts = np.cumsum(self.counts[order])[:-1]
        around = np.searchsorted(starts, [np.floor(ranks), np.ceil(ranks)], side="right")
        below, above = self.values[order[around]]
        return below + (above - below) * (ranks % 1)

    def median(self) -> Any:
        return np.median(self.values) if self.counts is None else self.quantile(0.5)

    def mad(self) -> Any:
        return 1.4826 * Observed(np.abs(self.values - self.median()), self.counts).median()
