"""A call of `tune`, kept so that each resample can make it again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from classipy.assessment.criterion import Criterion
from classipy.assessment.folds import TrainingSet
from classipy.assessment.resampling import heading
from classipy.assessment.schemes import FoldPlan
from classipy.assessment.tuning import SearchResult, Tuning, search
from classipy.fit.base import Fit, parts_of
from classipy.fit.search import Procedure

FitT = TypeVar("FitT", bound=Fit[Any, Any])


@dataclass(frozen=True, eq=False)
class Tune:
    settings: Sequence[dict[str, Any]]
    plan: FoldPlan
    criterion: Criterion

    @property
    def chooses(self) -> Collection[str]:
        return self.settings[0].keys()

    def _run(self, before: Procedure, rows: TrainingSet) -> SearchResult:
        candidates = [before.with_settings(each).learner for each in self.settings]
        return search(candidates, rows, self.plan(rows), self.criterion)

    def choose(self, before: Procedure, rows: TrainingSet) -> Procedure:
        return before.with_settings(self.settings[self._run(before, rows).best]).chosen(rows)

    def on(self, fit: FitT) -> Tuning[FitT]:
        """Tune a fit. Any searches that led to it are repeated under each setting."""
        model, rows = parts_of(fit)
        earlier = model.search.without(self.chooses)
        before = replace(model, search=earlier).procedure(rows)
        found = self._run(before, TrainingSet.of(before.data))
        best = fit.update(earlier.formula, **self.settings[found.best])
        for stage in earlier.stages:
            best = stage.repeat(best)
        model, rows = parts_of(best)
        best = type(fit)(replace(model, search=earlier.then(self)), rows)
        opening = heading(before.title, before.data, found.scheme, self.criterion.decision)
        return Tuning(best, opening, self.settings, found, before.data.index)

    def repeat(self, fit: FitT) -> FitT:
        return self.on(fit).fit

    def without(self, settings: Collection[str]) -> Self | None:
        left = ({k: v for k, v in each.items() if k not in settings} for each in self.settings)
        distinct = list({repr(each): each for each in left}.values())
        return replace(self, settings=distinct) if distinct[0] else None
