"""What a fit knows, after pickling, of the rows and columns that the pickle left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from classipy.formula.language.syntax import Expression

Learnt: TypeAlias = Mapping[Expression, Any]
"""What each call learnt from the training rows, such as the centre and scale of `scale(x)`."""

GIVE_DATA = (
    "A pickled fit holds only the rows and columns that its model used. Give it the data again, "
    "with update(data=...)."
)


@dataclass(frozen=True, eq=False)
class Stored:
    """Goes with a table that was cut down to a model's rows and columns."""

    all_rows: bool
    """Whether they are all the rows of the original data."""
    n_dropped: int
    incomplete: frozenset[str]
    """The columns that had a missing value in a row that was left out."""
    absent: set[str]
    """The columns left out that a formula may name, as `id` in `y ~ . - id`."""
    response: Learnt
    """What the response's calls learnt from the original data."""
    terms: Learnt
    """What the terms' calls learnt from it."""
    fixed: Learnt
    """The part of `terms` that is the same in every fold."""
