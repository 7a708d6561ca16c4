"""From a rule's log posteriors to posteriors and classes, block by block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import even_cuts, for_each, row_blocks
from classipy.numerics.coded_matrix import CodedMatrix, DesignMatrix

# Posteriors this close are tied: which is larger would depend on rounding, and so on row order.
TIE = 1e-12
# Squares of values this large stay finite, and the posterior has long reached its limit.
FAR = 1e100
OWN_THREADS_CELLS = 2**23


class Rule(Protocol):
    """A classifier's frozen parameters.

    One that sets `runs_own_threads` is given large blocks, one after another.
    """

    def log_posteriors(self, x: Floats) -> Floats:
        """Rows by classes, up to a constant in each row, for one block of finite rows."""


class OffsetRule(Protocol):
    def log_posteriors(self, x: Floats, offset: Floats | None = None) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Affine:
    """The map `(x - centre) @ slopes + shift`."""

    centre: Floats | None
    slopes: Floats
    shift: Floats

    @classmethod
    def of(cls, centre: Floats, slopes: Floats, shift: Floats) -> "Affine":
        """Build the map, without the pass that centres x where that costs under three digits."""
        if (np.abs(centre) @ np.abs(slopes) < 1e3).all():
            return cls(None, slopes, shift - centre @ slopes)
        return cls(centre, slopes, shift)

    def __call__(self, x: Floats, out: Floats | None = None) -> Floats:
        rows = x if self.centre is None else x - self.centre
        by_output = np.matmul(self.slopes.T, rows.T, out=None if out is None else out.T)
        by_output += self.shift[:, None]
        return by_output.T


def predicted(predictor: Affine, matrix: DesignMatrix) -> Floats:
    """`predictor` of any number of rows, with no codes written out."""
    if not isinstance(matrix, CodedMatrix):
        return predictor(matrix)
    coded, centre, slopes = matrix.is_coded, predictor.centre, predictor.slopes
    centre = np.zeros(len(coded)) if centre is None else centre
    shift = predictor.shift - centre[coded] @ slopes[coded]
    eta = Affine(centre[~coded], slopes[~coded], shift)(matrix.plain)
    eta += matrix.coded @ slopes[coded]
    return eta


def softmax(scores: Floats) -> Floats:
    """Turn rows of unnormalised log posteriors into probabilities."""
    # Reductions over a few classes are far quicker down columns than along rows.
    by_class = np.ascontiguousarray(scores.T)
    by_class = by_class - by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T


def by_rows(compute: Callable[[slice], Floats], shape: tuple[int, ...], width: int) -> Floats:
    """Fill a column-major array of `shape` block by block, from input `width` columns wide."""
    if shape[0] == 0:
        return np.empty(shape)
    blocks = row_blocks(shape[0], max((width, *shape[1:])))
    if len(blocks) == 1:
        return compute(blocks[0])
    out = np.empty(shape, order="F")

    def fill(rows: slice) -> None:
        out[rows] = compute(rows)

    for_each(fill, blocks)
    return out


def block_log_posteriors(rule: Rule, x: Floats, offset: Floats | None) -> Floats:
    """Only rules that take an offset are ever given one."""
    if offset is None:
        return rule.log_posteriors(x)
    return cast(OffsetRule, rule).log_posteriors(x, offset)


def block_posteriors(rule: Rule, x: Floats, offset: Floats | None) -> Floats:
    """Class probabilities for one block, finite however far out a row lies."""
    with np.errstate(over="ignore", invalid="ignore"):
        posterior = softmax(block_log_posteriors(rule, x, offset))
        if np.isnan(posterior[:, 0]).any():
            reach = np.abs(x).max(axis=1, initial=FAR, keepdims=True)
            posterior = softmax(block_log_posteriors(rule, x * (FAR / reach), offset))
    return posterior


def posteriors(rule: Rule, x: DesignMatrix, offset: Floats | None, n_classes: int) -> Floats:
    """Class probabilities for any number of finite rows."""

    def compute(rows: slice) -> Floats:
        return block_posteriors(rule, x[rows], None if offset is None else offset[rows])

    if len(x) and getattr(rule, "runs_own_threads", False):
        parts = even_cuts(len(x), max(OWN_THREADS_CELLS // max(x.shape[1], n_classes), 1))
        return np.concatenate([compute(rows) for rows in parts])
    return by_rows(compute, (len(x), n_classes), x.shape[1])


def most_probable(posterior: Floats) -> Ints:
    """Each row's most probable class: the first of any that tie, and -1 for a row of NaN."""
    by_class = np.ascontiguousarray(posterior.T)
    enough = by_class.max(axis=0) * (1 - TIE)
    passed_over = by_class[0] < enough
    codes = passed_over.astype(np.int32)
    for column in by_class[1:-1]:
        passed_over &= column < enough
        codes += passed_over
    codes[np.isnan(enough)] = -1
    return codes
