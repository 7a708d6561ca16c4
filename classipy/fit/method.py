"""What a classifier is: settings (a method) that train into parameters (a rule)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, Self, TypeVar

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample

if TYPE_CHECKING:
    from classipy.assessment.folds import Rows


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

    def learn(self, rows: "Rows") -> RuleT:
        """Train on `rows.sample`. A method that tunes itself overrides this, and cuts its inner
        folds with `rows.fold`, so that terms which learn from data are relearnt there too."""
        return self.train(rows.sample)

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
