"""What a model is: settings (a method) that train into parameters (a rule)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import pandas as pd

from classipy.assessment.folds import Fold, TrainingSet
from classipy.fit.rows import Rows
from classipy.formula import Design, ResponseKind
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import Rule, posteriors, softmax

RuleT = TypeVar("RuleT")
ClassRuleT = TypeVar("ClassRuleT", bound=Rule)


class Redrawn(NamedTuple):
    """What the bootstrap needs of a refit."""

    estimates: Floats
    posteriors: Callable[[], Floats]
    """Of the whole sample's cells."""


class Method(ABC, Generic[RuleT]):
    """A model's settings. Subclasses are frozen dataclasses whose fields carry the names of
    the public function's arguments, which is how `tune` and `update` reach them."""

    name: ClassVar[str]
    """The public function's name, for messages."""
    title: ClassVar[str]
    takes_offset: ClassVar[bool] = False
    response: ClassVar[ResponseKind] = "classes"
    factors_as_codes: ClassVar[bool] = False
    """Give each factor one column of level codes in place of its contrasts."""
    terms_follow_counts: ClassVar[bool] = False
    """Terms such as `ns` learn from the expanded rows. R's regressions count each row once."""
    unchosen_estimate: ClassVar[float] = 0
    """Of a term that a search left out. Its coefficient is 0, but its class means are not known."""

    @abstractmethod
    def train(self, training: TrainingSet) -> RuleT:
        """Estimate a rule. A method that searches cuts its own folds from `training`."""

    @property
    def design_options(self) -> dict[str, Any]:
        """What `prepare` must know of the model."""
        names = ("response", "factors_as_codes", "terms_follow_counts")
        return {name: getattr(self, name) for name in names}

    def settings(self) -> dict[str, Any]:
        """What `tune` and `update` may change."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        return replace(self, **settings)  # type: ignore[type-var]

    def of_kind(self, changes: Mapping[str, Any]) -> "Method[Any]":
        """This method, or another if `update` asks its fitter for another kind of model."""
        return self

    @property
    def fit_class(self) -> type | None:
        """The class of its fits, if its fitter gives several."""
        return None

    def resolve(self, design: Design, rows: Rows) -> Self:
        """Check the settings against the data, and put any given by label in level order."""
        return self

    def streams(self) -> bool:
        """Whether `train` reads only `training.source`, and so takes rows in partitions."""
        return False

    def with_seed(self) -> Self:
        """These settings with a seed drawn if one is needed, so that the call shows it."""
        return self

    def redrawn(
        self, sample: Sample, rule: RuleT, cases: Cases, weights: Floats
    ) -> list[Redrawn | None] | None:
        """A refit for each row of the cells' `weights`, by a shortcut; None if there is none.

        An entry of None asks for a true refit.
        """
        return None

    def on_rows(self, index: pd.Index) -> Self:
        """These settings less whatever they say of other rows, for a pickle."""
        return self

    def event_lines(self, design: Design) -> list[str]:
        """Which class the estimates speak of, for printouts and for the tables that people copy."""
        return []

    @property
    def figure_title(self) -> str:
        return self.title

    @property
    def short_name(self) -> str:
        """What a comparison calls a fit that was given no name."""
        return self.name


class ClassMethod(Method[ClassRuleT]):
    """A method whose rule gives the probabilities of classes. Every class has a training row."""

    def event_lines(self, design: Design) -> list[str]:
        if len(classes := design.layout.classes) > 2:
            return []
        return [f"Event: {design.response_name} = {classes[1]} (against {classes[0]})"]

    def totals_once(self) -> bool:
        """Whether `train` makes a fixed few totals, which the folds can then share."""
        return self.streams()

    def for_classes(self, kept: Ints) -> Self:
        """These settings for a training fold that has only some of the classes."""
        return self

    def for_leave_one_out(self, sample: Sample) -> Self:
        """These settings as each leave-one-out refit of `sample` uses them."""
        return self

    def leave_one_out(self, sample: Sample, rule: ClassRuleT) -> Floats | None:
        """Each row's log posteriors from a refit without it, by a shortcut; None if there is none.

        Only its `left_out_shares` is removed. A row of NaN asks for a true refit of that row.
        """
        return None

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> Sequence[Floats] | None:
        """Those of `test` under many settings from one training, or None to train each."""
        return None

    def scoring_cost(self, rule: ClassRuleT, n_rows: int) -> float:
        """The work of scoring a row beyond reading it, in cells of a design. It sizes figures."""
        return 0

    def _for_fold(self, fold: Fold) -> Self:
        return self if len(fold.classes) == fold.n_classes else self.for_classes(fold.classes)

    def held_out(self, fold: Fold) -> Floats:
        """Train on a fold's training rows, and give the posteriors of its held-out rows."""
        rule = self._for_fold(fold).train(fold.train)
        return fold.spread(posteriors(rule, fold.test.matrix, fold.test.offset, len(fold.classes)))

    @classmethod
    def held_out_together(cls, methods: Sequence[Self], fold: Fold) -> list[Floats] | None:
        """`held_out` for many settings from one training, if the method has that shortcut."""
        adapted = [cls._for_fold(method, fold) for method in methods]
        found = cls.grid_log_posteriors(adapted, fold.train, fold.test)
        return None if found is None else [fold.spread(softmax(each)) for each in found]
