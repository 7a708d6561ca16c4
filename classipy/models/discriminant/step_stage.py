"""A call of `step` on an lda fit, kept so that each resample can make it again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

import numpy as np

from classipy.assessment.folds import TrainingSet
from classipy.fit.same_rows import Part, with_formula
from classipy.fit.search import Procedure
from classipy.formula import Design
from classipy.formula.language.parser import GeneratedFormula
from classipy.models.discriminant.solvers.linear import within_moments, within_root
from classipy.models.discriminant.solvers.wilks import Entry, forward_selection
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas

# klaR's names for the numbers of an `Entry`.
COLUMNS = (
    "Wilks.lambda",
    "F.statistics.overall",
    "p.value.overall",
    "F.statistics.diff",
    "p.value.diff",
)


def formula_of(design: Design, entries: Sequence[Entry]) -> str:
    """The terms in the order in which they entered."""
    typed = design.parsed.terms.labels(as_typed=True)
    right = " + ".join(typed[entry.term] for entry in entries) or "1"
    return design.parsed.updated(GeneratedFormula(f". ~ {right}"))


def path_table(design: Design, entries: Sequence[Entry]) -> dict[str, Any]:
    terms, *numbers = zip(*entries, strict=True)
    labels = [design.term_labels[term] for term in terms]
    return {"vars": labels, **dict(zip(COLUMNS, map(np.array, numbers), strict=True))}


@dataclass(frozen=True, eq=False)
class WilksStep:
    level: float

    @property
    def chooses(self) -> Collection[str]:
        return ["terms"]

    def entries(self, design: Design, within: Floats, counts: Ints, means: Floats) -> list[Entry]:
        """The terms that enter. An interaction waits for the terms that it contains."""
        terms = [frozenset(term) for term in design.parsed.terms.terms]
        needs = {
            i: [j for j, other in enumerate(terms) if other < term]
            for i, term in enumerate(terms)
            if len(term) > 1
        }
        edges = np.searchsorted(design.assign, np.arange(len(terms) + 1))
        steps = forward_selection(within, counts, means, edges, needs)
        with single_threaded_blas():
            return list(takewhile(lambda e: e.partial_p < self.level or self.level == 1, steps))

    def choose(self, before: Procedure, rows: TrainingSet) -> Procedure:
        """If no term enters, the model has no columns, and predicts by the prior."""
        start = before.chosen(rows)
        data = Part.of(start.data, rows).data
        moments = within_moments(data.sample)
        within = within_root(data.sample, moments)
        entries = self.entries(data.design, within, moments.counts, moments.means)
        formula = GeneratedFormula(formula_of(data.design, entries))
        return replace(start, data=with_formula(start.call, start.rows, formula))

    def repeat(self, fit: Any) -> Any:
        return fit.step(self.level)

    def without(self, settings: Collection[str]) -> Self:
        return self
