"""The searches that chose a fit, kept so that each resample can repeat them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from classipy.assessment.folds import Fold, Learner, TrainingSet
from classipy.assessment.replicates import Draw, Units
from classipy.errors import collected_warnings, warn
from classipy.fit.call import ModelCall
from classipy.fit.method import Redrawn
from classipy.fit.rows import Rows
from classipy.fit.same_rows import fold_of, with_formula
from classipy.formula import Design, ModelData
from classipy.formula.design.marginality import expanded
from classipy.formula.language.parser import GeneratedFormula
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


class Stage(Protocol):
    """One call of `step` or `tune`."""

    @property
    def chooses(self) -> Collection[str]:
        """For printouts: "terms", or the names of settings."""

    def choose(self, before: "Procedure", rows: TrainingSet) -> "Procedure":
        """Search on `rows` alone, from the earlier stages. The result has no stages left."""

    def repeat(self, fit: Any) -> Any:
        """Make the same call on another fit."""

    def without(self, settings: Collection[str]) -> "Stage | None":
        """This stage once a later one fixes some settings; None if it has nothing left to do."""


@dataclass(frozen=True, eq=False)
class Search:
    """How a fit was chosen. A plain fit has no stages."""

    stages: tuple[Stage, ...] = ()
    formula: str | None = None
    """The formula from which terms were chosen. None if they were not."""
    columns: frozenset[str] = frozenset()
    """The columns that the choice of terms could read."""

    def then(self, stage: Stage) -> "Search":
        return replace(self, stages=(*self.stages, stage))

    def then_terms(self, stage: Stage, design: Design, more: Collection[str] = ()) -> "Search":
        """Followed by a choice among the design's terms, which may read `more` columns too."""
        formula = self.formula or GeneratedFormula(expanded(design))
        columns = self.columns.union(design.predictors, more)
        return replace(self.then(stage), formula=formula, columns=columns)

    def without(self, settings: Collection[str]) -> "Search":
        left = (stage.without(settings) for stage in self.stages)
        return replace(self, stages=tuple(stage for stage in left if stage is not None))

    @property
    def note(self) -> str:
        """What is chosen again, for a printout. Empty for a plain fit."""
        names = dict.fromkeys(name for stage in self.stages for name in stage.chooses)
        return f"{' and '.join(names)} chosen in each resample" if names else ""

    def notes(self) -> list[str]:
        return [f"The search was repeated, with the {self.note}."] if self.stages else []


@dataclass(frozen=True, eq=False)
class Procedure:
    """All that leads from rows to a rule: a starting model, and then any searches."""

    call: ModelCall[Any]
    method: Any
    rows: Rows
    """The fit's own."""
    data: ModelData
    """Those rows under the starting formula."""
    search: Search
    left_out_of: Sample | None = None
    """The sample, if the folds leave one case out of it."""

    @classmethod
    def of(cls, call: ModelCall[Any], method: Any, rows: Rows, search: Search) -> "Procedure":
        formula = search.formula
        data = rows.in_memory() if formula is None else with_formula(call, rows, formula)
        return cls(call, method, rows, data, search)

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.method.title, self.search.note]))

    @property
    def learner(self) -> Learner:
        """A plain fit's method is used directly, since it may have shortcuts."""
        return self if self.search.stages else self.method

    def with_settings(self, settings: Mapping[str, Any]) -> "Procedure":
        call = self.call.changed(settings)[0]
        return replace(self, call=call, method=call.method.resolve(self.data.design, self.rows))

    def chosen(self, rows: TrainingSet) -> "Procedure":
        """The plain model at which the searches arrive on some rows."""
        if not self.search.stages:
            return self
        *earlier, last = self.search.stages
        before = replace(self, search=replace(self.search, stages=tuple(earlier)), left_out_of=None)
        # A candidate's trouble, such as separation, must not be counted as the chosen model's.
        with collected_warnings() as caught:
            chosen = last.choose(before, rows)
        for raised in caught:
            warn(f"During the search: {str(raised).removeprefix('During the search: ')}")
        return chosen

    def redrawn(self, rule: Any, units: Units, draws: Sequence[Draw]) -> Sequence[Redrawn | None]:
        """Refits to some replicates by the method's shortcut; None for each that it cannot give."""
        found = None
        if not (self.search.stages or self.data.relearns):
            weights = units.weights(np.array([draw.frequencies for draw in draws]))
            found = self.method.redrawn(self.data.sample, rule, units.cases, weights)
        return found or [None] * len(draws)

    def leave_one_out(self, sample: Sample, rule: Any) -> Floats | None:
        """The method's shortcut, which cannot repeat a search."""
        return None if self.search.stages else self.method.leave_one_out(sample, rule)

    def for_leave_one_out(self) -> Learner:
        if self.search.stages:
            return replace(self, left_out_of=self.data.sample)
        return self.method.for_leave_one_out(self.data.sample)

    def held_out(self, fold: Fold) -> Floats:
        chosen = self.chosen(fold.train)
        method = chosen.method
        if self.left_out_of is not None:
            method = method.for_leave_one_out(self.left_out_of)
        return method.held_out(fold_of(chosen.data, fold))

    @classmethod
    def held_out_together(cls, methods: Sequence[Any], fold: Fold) -> None:
        return None

    def totals_once(self) -> bool:
        return False
