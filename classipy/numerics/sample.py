"""The training data as arrays: what every method learns from."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import (
    BLOCK_CELLS,
    MIN_BLOCK_ROWS,
    in_threads,
    row_blocks,
    single_threaded_blas,
)
from classipy.numerics.cases import Cases, count_cases
from classipy.numerics.coded_matrix import (
    CodedMatrix,
    DesignMatrix,
    Ranges,
    column_ranges,
    some_columns,
    some_rows,
    stacked_rows,
)


class Addable(Protocol):
    def __add__(self, other: Any, /) -> Self: ...


Statistic = TypeVar("Statistic", bound=Addable)


class AddsByField:
    """For a dataclass that holds nothing but totals over rows."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Layout:
    """What the columns and class codes stand for, so that messages can name them."""

    names: tuple[str, ...]
    """The columns of `x`. The intercept is never one of them."""
    classes: tuple[str, ...]
    intercept: bool = True
    factor_levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each column that holds a factor's codes in place of its contrasts."""
    weight_type: str | None = None
    """Either "counts", "sampling", or "prior" for those that only weigh the likelihood, as in R.
    None if there are no weights."""

    @property
    def are_counts(self) -> bool:
        """Whether each row stands for a whole number of cases, as an unweighted row does."""
        return self.weight_type in (None, "counts")


class Source(Protocol):
    """Rows that can be totalled, in memory or not. A method that needs no more scales out."""

    @property
    def layout(self) -> Layout: ...

    def total(self, statistic: Callable[["Sample"], Statistic]) -> Statistic:
        """Add up `statistic(block)` over row blocks. A block may be empty or lack a class."""


@dataclass(frozen=True, eq=False)
class ClassShares:
    """A response of counts by class, in the order in which its columns were written."""

    shares: Floats
    """Columns by rows. A row's shares add up to one."""
    codes: Ints
    """Each column's class."""

    def __getitem__(self, rows: Ints | slice) -> "ClassShares":
        return ClassShares(self.shares[:, rows], self.codes)

    def among(self, classes: Ints) -> "ClassShares":
        """Recoded to some classes that include all of its cases."""
        kept = np.isin(self.codes, classes)
        return ClassShares(self.shares[kept], np.searchsorted(classes, self.codes[kept]))


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite float64 predictors (column-major) and a response, with positive weights."""

    layout: Layout
    matrix: DesignMatrix
    y: NDArray[Any]
    """Class codes; or, if the layout has no classes, a numeric response in float64."""
    weights: Floats | None = None
    offset: Floats | None = None
    proportion: Floats | None = None
    """The event's share of a row's trials, for grouped binomial data; `y` is then its rounding."""
    trials: Floats | None = None
    """A row's total, for a `cbind` response; `weights` includes it as a factor."""
    class_shares: ClassShares | None = None
    """For counts by class; `y` is then a row's commonest class."""
    clusters: Ints | None = None
    """Each row's code in one or two ways of clustering: rows by ways."""

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def x(self) -> Floats:
        """All the columns written out. Ask a block for them, where a block will do."""
        return self.matrix[:]

    @cached_property
    def ranges(self) -> Ranges:
        parts = in_threads(lambda rows: column_ranges(some_rows(self.matrix, rows)), self.blocks())
        lows, highs = zip(*parts, strict=True)
        return reduce(np.minimum, lows), reduce(np.maximum, highs)

    def remember(self, ranges: Ranges | None) -> None:
        """Take the `ranges` from whoever has just found them. A changed copy forgets them."""
        if ranges is not None:
            vars(self)["ranges"] = ranges

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("x", "ranges")}

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.layout.classes)

    @property
    def counts(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=self.n_classes)

    @property
    def case_counts(self) -> Ints:
        """The number of cases in each class, where any weights are counts."""
        return count_cases(self.y, self.weights, self.n_classes)

    @property
    def row_weights(self) -> Floats:
        """The weights, or ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def is_grouped(self) -> bool:
        """Whether a row may hold several classes."""
        return self.proportion is not None or self.class_shares is not None

    @property
    def observed(self) -> Floats:
        """Each class's share of each row: classes by rows."""
        if self.class_shares is not None:
            return self.class_shares.shares[self.class_shares.codes.argsort()]
        if self.proportion is not None:
            return np.array([1 - self.proportion, self.proportion])
        return (self.y == np.arange(self.n_classes)[:, None]).astype(float)

    def cases(self) -> Cases:
        if (table := self.class_shares) is not None and self.weights is not None:
            counts = (table.shares * self.weights).T
            return Cases.of_counts(table.codes, counts, self.layout.are_counts)
        if self.proportion is None or self.weights is None:
            return Cases.of(self.y, self.weights, self.layout.are_counts)
        return Cases.of_shares(self.proportion, self.weights, self.layout.are_counts)

    @property
    def left_out_shares(self) -> Floats:
        """The share of each row that leave-one-out removes: one of its cases, or else all of it."""
        if self.weights is None or not self.layout.are_counts:
            return np.ones(len(self))
        return 1 / self.weights

    def take(self, rows: Ints | slice) -> "Sample":
        """Some rows: a view for a slice, a copy for positions."""
        by_row = self.weights, self.offset, self.proportion, self.trials, self.class_shares
        taken: list[Any] = [None if v is None else v[rows] for v in (*by_row, self.clusters)]
        return Sample(self.layout, some_rows(self.matrix, rows), self.y[rows], *taken)

    @classmethod
    def stacked(cls, parts: Sequence["Sample"]) -> "Sample":
        """The rows of several samples, less any clusters, whose codes are each sample's own."""
        parts = [part for part in parts if len(part)] or parts
        first, joined = parts[0], dict[str, Any]()
        for name in ("y", "weights", "offset", "proportion", "trials"):
            if getattr(first, name) is not None:
                joined[name] = np.concatenate([getattr(part, name) for part in parts])
        if tables := [part.class_shares for part in parts if part.class_shares is not None]:
            shares = np.hstack([table.shares for table in tables])
            joined["class_shares"] = ClassShares(shares, tables[0].codes)
        return cls(first.layout, stacked_rows([part.matrix for part in parts]), **joined)

    def select(self, columns: Ints) -> "Sample":
        """Some columns of a design coded by contrasts."""
        layout = replace(self.layout, names=tuple(self.layout.names[j] for j in columns))
        return replace(self, layout=layout, matrix=some_columns(self.matrix, columns))

    def blocks(self) -> list[slice]:
        # A wide factor makes each block's result large, so there should be few blocks.
        fewest = 12 * MIN_BLOCK_ROWS if isinstance(self.matrix, CodedMatrix) else None
        return row_blocks(len(self), self.width, fewest)

    def total(
        self, statistic: Callable[["Sample"], Statistic], blocks: list[slice] | None = None
    ) -> Statistic:
        """Add up `statistic(block)` over row blocks, in row order whatever the threads do."""
        blocks = blocks or self.blocks()
        if len(blocks) == 1:
            # BLAS's threads gain nothing at this size, and stall if another process has a core.
            middling = BLOCK_CELLS // 32 < len(self) * self.width <= BLOCK_CELLS
            with single_threaded_blas() if middling else nullcontext():
                return statistic(self)
        return reduce(operator.add, in_threads(lambda rows: statistic(self.take(rows)), blocks))


@dataclass(frozen=True, eq=False)
class Mapped:
    """Rows with each block changed on its way to a statistic."""

    source: Source
    layout: Layout
    change: Callable[[Sample], Sample]

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        layout, change = self.layout, self.change  # not the rows in `self`
        return self.source.total(lambda block: statistic(replace(change(block), layout=layout)))
