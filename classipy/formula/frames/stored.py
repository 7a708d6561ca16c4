"""What a fit knows, after pickling, of the rows and columns that the pickle left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from classipy.errors import ClassipyError
from classipy.formula.language.syntax import Expression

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
    absent: frozenset[str]
    """The columns left out that a formula may name, as `id` in `y ~ . - id`."""
    response: Mapping[Expression, Any]
    """What the response's calls learnt from the original data."""
    terms: Mapping[Expression, Any]
    """What the terms' calls learnt from it."""
    fixed: Mapping[Expression, Any]
    """The part of `terms` that is the same in every fold."""


@dataclass(frozen=True, eq=False, repr=False)
class Applied:
    """Stands in for a `subset` or `weights` argument that has already chosen the stored rows."""

    text: str
    """As the call prints it."""
    on_stored_rows: Any
    on_other_data: Any
    """None for an argument with a value for each of the original rows, which is not kept."""


def argument_for(name: str, value: Any, *, stored: bool) -> Any:
    """The `subset` or `weights` to use on a stored table, or on other data."""
    if not isinstance(value, Applied):
        return value
    if stored:
        return value.on_stored_rows
    if value.on_other_data is None:
        raise ClassipyError(
            f"A pickled fit does not hold its {name} for all the rows of the data. Give both "
            f"again, with update(data=..., {name}=...), or pass {name}=None."
        )
    return value.on_other_data
