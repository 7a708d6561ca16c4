"""The outcome of each row, and the rows that `subset` and the weights ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from classipy.errors import ClassipyError
from classipy.formula.design.blueprint import Outcome
from classipy.formula.design.formula import Formula
from classipy.formula.design.model_frame import ModelFrame, without
from classipy.formula.design.response import ResponseKind, read_response, with_whole_labels
from classipy.formula.design.row_arguments import read_subset
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.evaluate import evaluate_variables
from classipy.formula.language.syntax import Expression, deparse
from classipy.formula.values import ALL, Variable, is_missing
from classipy.numerics.arrays import Bools, Floats, Ints


def response_of(parsed: Formula) -> Expression:
    if parsed.response is None:
        raise ClassipyError('The formula needs a response before the ~, as in "y ~ x + z".')
    return parsed.response


@dataclass(frozen=True, eq=False)
class Selection:
    left: Expression
    variable: Variable
    """The response as it was evaluated."""
    outcome: Outcome
    chosen: Ints | None
    """The rows that `subset` takes or leaves undecided. None stands for every row."""
    undecided: Bools | None
    wanted: Ints | None
    """The chosen rows that have some weight."""

    @classmethod
    def of(
        cls,
        left: Expression,
        left_env: Environment,
        subset: Any,
        subset_env: Environment,
        weights: Floats | None,
        kind: ResponseKind,
    ) -> "Selection":
        (variable,) = evaluate_variables((left,), left_env)
        response = read_response(variable, left, kind, weighted=weights is not None)
        outcome = Outcome(with_whole_labels(response, left_env.table.arrays.get(left)), weights)  # type: ignore[arg-type]
        chosen, undecided = read_subset(subset, subset_env)
        wanted = without(chosen, outcome.weightless())
        return cls(left, variable, outcome, chosen, undecided, wanted)

    @property
    def decided(self) -> Ints | None:
        """The wanted rows whose condition is not missing."""
        return without(self.wanted, self.undecided)

    def gaps(self, frame: ModelFrame, uncounted: Bools | None = None) -> dict[str, int]:
        """How many of the wanted rows lack each variable."""
        named = [(deparse(self.left), self.variable), *frame.named_variables()]
        if self.outcome.weights is not None:
            named.append(("weights", self.outcome.weights))
        if self.undecided is not None:
            named.append(("subset", np.where(self.undecided, np.nan, 0.0)))
        return count_gaps(named, without(self.wanted, uncounted))


def count_gaps(named: list[tuple[str, Variable]], rows: Ints | None) -> dict[str, int]:
    chosen = ALL if rows is None else rows
    return {name: int(is_missing(variable)[chosen].sum()) for name, variable in named}


def check_some_rows(n_rows: int) -> None:
    if n_rows == 0:
        raise ClassipyError("The data has no rows.")


def check_some_wanted(n_rows: int, n_chosen: int, n_wanted: int) -> None:
    check_some_rows(n_rows)
    if n_wanted == 0:
        cause = "every weight or count is 0" if n_chosen else "subset chooses none"
        raise ClassipyError(f"No rows are left to fit: {cause}.")


def missing_values(gaps: Mapping[str, int], n_wanted: int, n_complete: int) -> ClassipyError:
    """Name the variables with missing values, the worst first."""
    worst = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])
    where = ", ".join(f"{name} ({gaps[name]:,})" for name in worst[:6])
    where += f" and {len(worst) - 6:,} more" if len(worst) > 6 else ""
    if n_complete:
        return ClassipyError(
            f'Values are missing in {where}. Fill them in, or use na_action="omit" to drop '
            "those rows."
        )
    return ClassipyError(
        f"No rows are left: each of the {n_wanted:,} lacks a value, in {where}. Fill "
        "them in, or leave those variables out."
    )
