"""What a classifier is: settings (a method) that train into parameters (a rule)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, Protocol, Self, TypeVar, cast

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import for_each, row_blocks
from classipy.numerics.sample import Sample


class Rule(Protocol):
    """Frozen parameters that score rows."""

    def scores(self, x: Floats) -> Floats:
        """Unnormalised log posteriors, rows by classes, for one block of finite rows."""


class OffsetRule(Protocol):
    def scores(self, x: Floats, offset: Floats | None = None) -> Floats: ...


RuleT = TypeVar("RuleT", bound=Rule, covariant=True)


class Method(ABC, Generic[RuleT]):
    """A model's settings. Subclasses are frozen dataclasses whose fields carry the names of
    the public function's arguments, which is how `tune` and `update` reach them."""

    name: ClassVar[str]
    """The public function's name, for messages."""
    takes_offset: ClassVar[bool] = False
    takes_proportions: ClassVar[bool] = False
    factors_as_codes: ClassVar[bool] = False
    """Give each factor one column of level codes in place of its contrasts."""

    @abstractmethod
    def train(self, sample: Sample) -> RuleT:
        """Learn a rule from a sample in which every class has a row."""

    def streams(self) -> bool:
        """Whether `train` uses only `sample.layout` and `sample.total`."""
        return False

    def for_classes(self, kept: Ints) -> Self:
        """These settings for a training fold that has only some of the classes."""
        return self

    def for_leave_one_out(self, sample: Sample) -> Self:
        """These settings as each leave-one-out refit of `sample` uses them."""
        return self

    def leave_one_out(self, sample: Sample, rule: RuleT) -> Floats | None:  # type: ignore[misc]
        """Each row's scores from a refit without it, by a shortcut; None if there is none.

        A row of NaN asks for a true refit of that row.
        """
        return None

    @classmethod
    def grid_scores(
        cls, methods: Sequence[Self], train: Sample, test: Sample
    ) -> Sequence[Floats] | None:
        """Scores of `test` under many settings from one training, or None to train each."""
        return None


def softmax(scores: Floats) -> Floats:
    """Turn rows of unnormalised log posteriors into probabilities."""
    # Reductions over a few classes are far quicker down columns than along rows.
    by_class = np.array(scores.T, order="C")
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T


def by_rows(compute: Callable[[slice], Floats], shape: tuple[int, ...], width: int) -> Floats:
    """Fill a column-major array of `shape` block by block, from input `width` columns wide."""
    blocks = row_blocks(shape[0], max((width, *shape[1:])))
    if len(blocks) == 1:
        return compute(blocks[0])
    out = np.empty(shape, order="F")

    def fill(rows: slice) -> None:
        out[rows] = compute(rows)

    for_each(fill, blocks)
    return out


def posteriors(rule: Rule, x: Floats, offset: Floats | None, n_classes: int) -> Floats:
    """Class probabilities for any number of finite rows."""
    if len(x) == 0:
        return np.empty((0, n_classes))

    def compute(rows: slice) -> Floats:
        if offset is None:
            return softmax(rule.scores(x[rows]))
        return softmax(cast(OffsetRule, rule).scores(x[rows], offset[rows]))

    return by_rows(compute, (len(x), n_classes), x.shape[1])
