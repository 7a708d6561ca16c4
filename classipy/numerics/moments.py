"""Each class's count, mean and centred sums of squares, in a form that adds over blocks."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Literal

import numpy as np

from classipy.numerics.arrays import Floats, Ints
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
        if self.shape == "diagonal":
            return self.scatter
        return np.diagonal(self.scatter, axis1=1, axis2=2)


def _products(vectors: Floats, weights: Floats | Ints, shape: Shape) -> Floats:
    weighted = vectors * weights[:, None]
    if shape == "diagonal":
        return weighted * vectors
    if shape == "pooled":
        return (weighted.T @ vectors)[None]
    return weighted[:, :, None] * vectors[:, None, :]


def columns_by_class(block: Sample) -> list[Floats]:
    """A fresh copy of each class's rows, as columns by rows."""
    columns = np.ascontiguousarray(block.x.T)
    return [columns.take(np.flatnonzero(block.y == k), axis=1) for k in range(block.n_classes)]


def _block_moments(block: Sample, shape: Shape) -> Moments:
    n_classes, width = block.n_classes, block.x.shape[1]
    anchors, drifts = np.zeros((2, n_classes, width))
    tail = (width,) if shape == "diagonal" else (width, width)
    scatter = np.zeros((1 if shape == "pooled" else n_classes, *tail))
    counts = np.zeros(n_classes, dtype=np.int64)
    for k, columns in enumerate(columns_by_class(block)):
        counts[k] = count = columns.shape[1]
        if count == 0:
            continue
        # Measured from one of its own rows, a class keeps its digits under any offset.
        anchors[k] = columns[:, 0]
        columns -= anchors[k][:, None]
        drifts[k] = np.dot(columns, np.ones(count)) / count
        if shape == "diagonal":
            scatter[k] = np.einsum("ji,ji->j", columns, columns)
        else:
            scatter[0 if shape == "pooled" else k] += np.dot(columns, columns.T)
    scatter -= _products(drifts, counts, shape)
    return Moments(shape, counts, anchors + drifts, scatter)


def class_moments(source: Source, shape: Shape) -> Moments:
    """Total the moments of each class in one pass."""
    return source.total(partial(_block_moments, shape=shape))


def class_counts(source: Source) -> Ints:
    """The number of rows in each class."""
    return source.counts if isinstance(source, Sample) else source.total(attrgetter("counts"))
