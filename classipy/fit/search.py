"""A search over settings, as a method that wraps methods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from classipy.assessment.criterion import BY_DEFAULT, Criterion
from classipy.assessment.folds import TrainingSet
from classipy.assessment.schemes import Scheme
from classipy.assessment.tuning import SearchResult, search
from classipy.fit.method import ClassMethod, ClassRuleT
from classipy.numerics.arrays import Ints


@dataclass(frozen=True)
class Search(ClassMethod[ClassRuleT]):
    """Training resamples every candidate on the training rows alone, and then trains the best."""

    name = "tune"
    title = "The best of several settings"

    candidates: Sequence[ClassMethod[ClassRuleT]]
    scheme_for: Callable[[TrainingSet], Scheme]
    criterion: Criterion = BY_DEFAULT

    def run(self, training: TrainingSet) -> SearchResult:
        return search(self.candidates, training, self.scheme_for(training), self.criterion)

    def train(self, training: TrainingSet) -> ClassRuleT:
        return self.candidates[self.run(training).best].train(training)

    def for_classes(self, kept: Ints) -> Self:
        return replace(self, candidates=[each.for_classes(kept) for each in self.candidates])
