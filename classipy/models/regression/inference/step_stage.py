"""A call of `step`, kept so that each resample can make it again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from classipy.assessment.folds import TrainingSet
from classipy.fit.base import Fit, parts_of
from classipy.fit.same_rows import Part, with_formula
from classipy.fit.search import Procedure, Search
from classipy.formula import ModelData
from classipy.formula.design.marginality import expanded
from classipy.formula.language.column_lists import with_column_lists
from classipy.formula.language.parser import GeneratedFormula, parse_formula
from classipy.formula.language.syntax import names_in
from classipy.models.regression.inference import stepwise
from classipy.models.regression.inference.submodels import Refitter, TermScope
from classipy.models.regression.likelihood import LikelihoodRegression


def _as_formula(scope: TermScope) -> str:
    """A bound as text, which holds no other fit's rows and cannot be changed later."""
    if isinstance(scope, Fit):
        scope = expanded(parts_of(scope)[0].design)
    text = scope if isinstance(scope, str) else " + ".join(scope) or "1"
    return GeneratedFormula(text if "~" in text else f"~ {text}")


@dataclass(frozen=True, eq=False)
class Step:
    refitter: type[Refitter]
    scope: Mapping[str, str] | None
    direction: stepwise.Direction
    k: float
    steps: int

    @classmethod
    def of(
        cls,
        refitter: type[Refitter],
        scope: stepwise.Bounds,
        direction: stepwise.Direction,
        k: float,
        steps: int,
    ) -> Self:
        if scope is None:
            return cls(refitter, None, direction, k, steps)
        bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
        return cls(
            refitter, {key: _as_formula(each) for key, each in bounds.items()}, direction, k, steps
        )

    def after(self, fit: LikelihoodRegression) -> Search:
        """The search that led to a fit, followed by this step."""
        rights = [parse_formula(bound)[1] for bound in (self.scope or {}).values()]
        columns = fit.data.table.arrays.keys()
        spelt = [with_column_lists(right, list(columns), ()) for right in rights]
        named = {name for right in spelt for name in names_in(right)}
        return fit.search.then_terms(self, fit.design, named & columns)

    @property
    def chooses(self) -> Collection[str]:
        return ["terms"]

    def choose(self, before: Procedure, rows: TrainingSet) -> Procedure:
        start = before.chosen(rows)

        def on_these_rows(formula: str) -> ModelData:
            return Part.of(with_formula(start.call, start.rows, formula), rows).data

        data = Part.of(start.data, rows).data
        refitter = self.refitter(start.method, data, start.method.solve(data.sample), on_these_rows)
        chosen, _ = stepwise.search(refitter, self.scope, self.direction, self.k, False, self.steps)
        if chosen is data:
            return start
        return replace(start, data=with_formula(start.call, start.rows, chosen.design.formula))

    def repeat(self, fit: Any) -> Any:
        return fit.step(self.scope, direction=self.direction, k=self.k, steps=self.steps)

    def without(self, settings: Collection[str]) -> Self:
        return self
