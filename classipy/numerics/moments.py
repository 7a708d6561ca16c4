"""Each class's count, mean and centred sums of squares, in a form that adds over blocks.

Any weights are counts of cases.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Literal

import numpy as np

from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.generative import is_constant
from classipy.numerics.sample import Sample, Source

Shape = Literal["by_class", "pooled", "diagonal"]


@dataclass(frozen=True, eq=False)
class Moments:
    shape: Shape
    counts: Ints
    means: Floats
    """Classes by columns."""
    scatter: Floats
    """Centred cross-products: (classes, p, p) by class, (1, p, p) pooled, or (classes, p) for the
    diagonal alone. A column that is constant within a class gives exactly zero."""

    def __add__(self, other: "Moments") -> "Moments":
        counts = self.counts + other.counts
        share = other.counts / np.maximum(counts, 1)
        gaps = other.means - self.means
        scatter = self.scatter + other.scatter
        scatter += _products(gaps, self.counts * share, self.shape)
        return Moments(self.shape, counts, self.means + gaps * share[:, None], scatter)

    @property
    def squares(self) -> Floats:
        """The centred sums of squares: a row for each class, or one row if pooled."""
        return self.scatter if self.shape == "diagonal" else np.linalg.diagonal(self.scatter)

    @property
    def flat(self) -> Bools:
        """Whether each column is constant within every class."""
        return is_constant(self.squares.sum(0), self.counts.sum(), np.abs(self.means).max(0))

    @property
    def centre(self) -> Floats:
        """The mean of all the rows."""
        return self.counts @ self.means / self.counts.sum()

    @property
    def total_squares(self) -> Floats:
        """Each column's sum of squares about the mean of all the rows."""
        return self.squares.sum(axis=0) + self.counts @ (self.means - self.centre) ** 2


def _products(vectors: Floats, weights: Floats | Ints, shape: Shape) -> Floats:
    weighted = vectors * weights[:, None]
    if shape == "diagonal":
        return weighted * vectors
    if shape == "pooled":
        return (weighted.T @ vectors)[None]
    return weighted[:, :, None] * vectors[:, None, :]


def _sorted_by_class(block: Sample) -> tuple[Floats, list[Floats]]:
    """A fresh copy of the rows in class order, as columns by rows, and each class's part of it."""
    if block.n_classes == 1:
        columns = block.x.T.copy()
        return columns, [columns]
    # numpy sorts small integers by radix.
    order = block.y.astype(np.min_scalar_type(block.n_classes)).argsort(kind="stable")
    columns, ends = block.x.T.take(order, axis=1), [0, *accumulate(block.counts.tolist())]
    return columns, [columns[:, start:stop] for start, stop in pairwise(ends)]


def columns_by_class(block: Sample) -> list[Floats]:
    """A fresh copy of each class's rows, as columns by rows."""
    return _sorted_by_class(block)[1]


def counts_by_class(block: Sample) -> list[Floats]:
    """The weights of the rows that `columns_by_class` gives."""
    weights = replace(block, matrix=block.row_weights[:, None])
    return [part[0] for part in columns_by_class(weights)]


def _block_moments(block: Sample, shape: Shape) -> Moments:
    """Columns that need no cross-products go to the threads in panels that stay in the cache."""
    if shape != "diagonal" or len(cuts := row_blocks(block.width, len(block))) == 1:
        return _panel_moments(block, shape)
    panels = [replace(block, matrix=block.x[:, cut]) for cut in cuts]
    found = list(in_threads(partial(_panel_moments, shape=shape), panels))
    means, squares = np.hstack([m.means for m in found]), np.hstack([m.scatter for m in found])
    return Moments(shape, block.case_counts, means, squares)


def _panel_moments(block: Sample, shape: Shape) -> Moments:
    (columns, parts), counted = _sorted_by_class(block), block.weights is not None
    weights = counts_by_class(block) if counted else [np.ones(part.shape[1]) for part in parts]
    counts = block.case_counts if counted else np.array([part.shape[1] for part in parts])
    origins, shifts = np.zeros((2, len(parts), len(columns)))
    for part, own, origin, shift in zip(parts, weights, origins, shifts, strict=True):
        if part.shape[1]:
            # Subtracting one of the class's own rows first keeps a large mean from costing digits.
            origin[:] = part[:, 0]
            part -= origin[:, None]
            np.matmul(part, own, out=shift)
    shifts /= np.maximum(counts, 1)[:, None]
    if counted:  # one row may outweigh the rest, so its square is taken about the mean itself
        for part, own, shift in zip(parts, weights, shifts, strict=True):
            part -= shift[:, None]
            part *= np.sqrt(own)
    if shape == "pooled":
        scatter = np.dot(columns, columns.T)[None]
    else:
        diagonal = shape == "diagonal"
        scatter = np.array([np.vecdot(part, part) if diagonal else part @ part.T for part in parts])
    if not counted:
        scatter -= _products(shifts, counts, shape)
    return Moments(shape, counts, origins + shifts, scatter)


def class_moments(source: Source, shape: Shape) -> Moments:
    """Total the moments of each class in one pass."""
    return source.total(partial(_block_moments, shape=shape))


def class_counts(source: Source) -> Ints:
    """The number of cases in each class."""
    count = attrgetter("case_counts")
    return count(source) if isinstance(source, Sample) else source.total(count)
