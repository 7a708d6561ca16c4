"""The refit of a model of a numeric response in one fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classipy.assessment.folds import Fold
from classipy.fit.same_rows import fold_of
from classipy.fit.search import Procedure
from classipy.numerics.arrays import Floats
from classipy.numerics.scoring import by_rows


@dataclass(frozen=True, eq=False)
class NumericLearner:
    """Repeats a procedure on a fold, and gives each held-out row's mean and deviance."""

    procedure: Procedure

    def held_out(self, fold: Fold) -> Floats:
        chosen = self.procedure.chosen(fold.train)
        fold = fold_of(chosen.data, fold)
        rule = chosen.method.train(fold.train)

        def score(rows: slice) -> Floats:
            block = fold.test.take(rows)
            means = rule.means(rule.linear_predictors(block.x, block.offset))[0]
            with np.errstate(all="ignore"):
                deviances = rule.residuals(block, "deviance") ** 2
            # A mean that the family cannot have, such as a negative count, has no likelihood.
            return np.column_stack([means, np.where(np.isnan(deviances), np.inf, deviances)])

        values = np.full((len(fold.scorable), 2), np.nan)
        values[fold.scorable] = by_rows(score, (len(fold.test), 2), fold.test.width)
        return values

    @classmethod
    def held_out_together(cls, methods: Sequence[Any], fold: Fold) -> None:
        return None

    def totals_once(self) -> bool:
        return False
