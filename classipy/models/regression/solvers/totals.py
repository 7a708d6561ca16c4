"""What a regression knows of its data before its first step."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from classipy.errors import ClassipyError
from classipy.models.regression.solvers.descent import Precision
from classipy.models.regression.solvers.extent import Extent, Glimpse
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import AddsByField, Layout, Sample, Source, Statistic

MAX_SLOPES = 10_000
MAX_HIDDEN_REACH = 1e13
"""Past this, an orthogonal polynomial holds the ordinary rows' curve in under three digits."""


def check_size(layout: Layout, name: str, *, shares_slopes: bool = False) -> None:
    """Refuse a regression whose information matrix would not fit in memory."""
    equations = max(len(layout.classes) - 1, 1)
    count = len(layout.names) * (1 if shares_slopes else equations)
    if count > MAX_SLOPES:
        raise ClassipyError(
            f"This model has {count:,} slopes, and {name} takes at most "
            f"{MAX_SLOPES:,}. Use fewer terms, or glmnet, nsc or dlda."
        )


def _hidden_reach(layout: Layout, extent: Extent) -> float:
    """The reach of the raw powers behind orthogonal polynomials, whose columns do not show it."""
    hidden, reaches = 1.0, dict(zip(layout.names, extent.reaches.tolist(), strict=True))
    for name, own in reaches.items():
        if match := re.fullmatch(r"(poly\(.*\))(\d+)", name):
            linear, degree = reaches.get(match[1] + "1", 1), int(match[2])
            power = 10 ** min(degree * np.log10(max(linear, 1)), 30)
            if linear > 10 and power > own * np.sqrt(linear):  # a raw power shows its own reach
                hidden = max(hidden, power)
                if linear > 100 and power > MAX_HIDDEN_REACH:
                    raise ClassipyError(
                        f"{match[1]} has a value so far from the rest that rounding hides the "
                        "curve of the other rows. Check for a miscoded value, or add raw = TRUE."
                    )
    return min(hidden, MAX_HIDDEN_REACH)


def _class_weights(y: Any, weights: Floats | None, n_classes: int) -> Floats:
    if weights is None and n_classes == 2:  # several times as fast
        return np.array([len(y) - (count := np.count_nonzero(y)), count], dtype=float)
    return np.bincount(y, weights, n_classes).astype(float)


@dataclass(frozen=True, eq=False)
class _Sums(AddsByField):
    """What `Totals` takes from each block."""

    glimpse: Glimpse
    class_weights: Floats
    others: Floats
    """The rows, the blocks with an offset, the entropy and the log ways."""
    more: Any

    @classmethod
    def of(cls, block: Sample, more: Callable[[Sample], Any]) -> "_Sums":
        entropy = log_ways = 0.0
        by_class: Floats
        if block.class_shares is not None and block.weights is not None:
            by_class = block.observed @ block.weights  # as in nnet, the deviance is the cases'
        elif not block.n_classes:  # a numeric response has one equation, as two classes do
            by_class = _class_weights(block.y > 0, block.weights, 2)
        elif block.proportion is None:
            by_class = _class_weights(block.y, block.weights, block.n_classes)
        else:
            weights = block.row_weights
            trials = weights if block.trials is None else block.trials
            shares = np.array([1 - block.proportion, block.proportion])
            by_class = shares @ weights
            entropy = 2 * float(special.entr(shares).sum(axis=0) @ weights)
            ways = special.gammaln(trials + 1) - special.gammaln(shares * trials + 1).sum(axis=0)
            log_ways = float(ways @ (weights / trials))
        others = np.array([len(block), block.offset is not None, entropy, log_ways])
        return cls(Glimpse.of(block.matrix, block.ranges), by_class, others, more(block))


@dataclass(frozen=True, eq=False)
class Totals:
    """What a regression needs to know before its first step. It holds no rows."""

    n_rows: int
    has_offset: bool
    extent: Extent
    class_weights: Floats
    entropy: float
    """The deviance of grouped data's saturated model, as if each trial were a row."""
    log_ways: float
    """The log binomial coefficients of grouped data."""
    reach: float
    """The extent's, or more where orthogonal polynomials hide some from an iteration."""

    @classmethod
    def of(cls, source: Source) -> "Totals":
        return cls.along_with(source, len)[0]

    @staticmethod
    def along_with(
        source: Source, more: Callable[[Sample], Statistic], *, iterates: bool = True
    ) -> tuple["Totals", Statistic]:
        """The totals, and from the same pass that of some `more` statistic of the response."""
        work = partial(_Sums.of, more=more)
        if isinstance(source, Sample) and not source.is_grouped:
            sums = source.total(work, [slice(None)])  # it knows its ranges, and the rest is quick
        else:
            sums = source.total(work)
        n_rows, offsets, entropy, log_ways = sums.others.tolist()
        extent = Extent.of(sums.glimpse, source.layout.intercept)
        reach = max(extent.reach, _hidden_reach(source.layout, extent) if iterates else 1)
        found = int(n_rows), offsets > 0, extent, sums.class_weights, entropy, log_ways, reach
        return Totals(*found), sums.more

    @property
    def mean_weight(self) -> float:
        return float(self.class_weights.sum() / self.n_rows)

    @property
    def shares(self) -> Floats:
        return self.class_weights / self.class_weights.sum()

    @property
    def constant_deviance(self) -> float:
        """The deviance of the model that gives every row the classes' shares."""
        return float(2 * self.class_weights.sum() * special.entr(self.shares).sum() - self.entropy)

    @property
    def precision(self) -> Precision:
        # The floor is R's 0.1, lowered where tiny weights make every deviance tiny.
        return Precision(0.1 * min(1.0, float(self.class_weights.sum())), self.reach)
