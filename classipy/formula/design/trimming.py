"""A model's data cut down to the rows and columns that it used, for a pickle or a file."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from classipy.display.row_labels import without_spare_labels
from classipy.formula.design.blueprint import Design
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.row_arguments import read_weights
from classipy.formula.frames.table import InputTable, Learnt, Stored
from classipy.formula.functions.environment import Environment, TrainingState
from classipy.formula.functions.evaluate import NAMED_CONSTANTS, arguments_of, evaluate_variables
from classipy.formula.functions.factors import LEVEL_PER_VALUE
from classipy.formula.language.syntax import Expression, names_in, walk
from classipy.formula.values import Factor, is_missing
from classipy.numerics.arrays import Floats, Ints


def used_columns(design: Design) -> list[str]:
    """The columns that the response and the terms read."""
    return [*design.response_state.columns_in([design.response]), *design.predictors]


def trimmed(
    data: ModelData, weights: Any, also: Collection[str] = ()
) -> tuple[ModelData, str | Floats | None]:
    """The data and `weights` on the rows and columns used, and `also`. What was learnt is kept."""
    design, table, parsed = data.design, data.table, data.design.parsed
    rows = np.arange(len(table)) if data.rows is None else data.rows
    used = {*used_columns(design), *also}
    if isinstance(weights, str):
        used.add(weights)
    elif (values := read_weights(weights, table)) is not None:
        weights = values[rows]

    incomplete = frozenset(used.intersection(table.stored.incomplete if table.stored else ()))
    if data.n_dropped:
        incomplete |= {name for name in used if np.delete(is_missing(table.read(name)), rows).any()}
    absent = {*names_in(parsed.right), *NAMED_CONSTANTS}.intersection(table.names) - used
    left, right = _learnt(design.response_state), _learnt(design.state)
    fixed = {call: value for call, value in right.items() if call in design.state.fixed}
    stored = Stored(
        data.has_all_rows, data.n_dropped, incomplete, absent, left, right, fixed, data.n_sampled
    )
    arrays = {name: _on_rows(table, name, rows) for name in table.arrays if name in used}
    small = InputTable(arrays, without_spare_labels(data.index), stored)

    dot = tuple(name for name in parsed.dot if name in used)
    design = replace(
        design,
        parsed=replace(parsed, dot=dot, columns=tuple(small.names)),
        state=_state_on(small, parsed.terms.variables + parsed.terms.offsets, right),
        response_state=_state_on(small, (design.response,), left),
    )
    kept = np.arange(len(rows)) if data.n_dropped else None
    return replace(data, design=design, table=small, rows=kept), weights


def without_idle_levels(design: Design) -> Design:
    """Less the values of text that the formula only compares or converts, as `I(name == "Al")`.

    There may be one for each row, and new rows are coded without them.
    """

    def cleared(state: TrainingState, parts: tuple[Expression, ...]) -> TrainingState:
        calls = [each for each in parts if not isinstance(each, str)]
        needed = {*parts, *arguments_of(LEVEL_PER_VALUE, calls)}
        factors = {
            name: ((), kind)
            for name, (levels, kind) in state.factors.items()
            if name not in needed and kind in ("text", "factor") and set(map(type, levels)) == {str}
        }
        return replace(state, factors=state.factors | factors)

    terms = design.parsed.terms
    return replace(
        design,
        state=cleared(design.state, terms.variables + terms.offsets),
        response_state=cleared(design.response_state, (design.response,)),
    )


def _on_rows(table: InputTable, name: str, rows: Ints) -> Any:
    """A column on some rows, without the levels that only other rows hold."""
    column = table.exact(name)
    if not isinstance(column, Factor):
        return table.array(name)[rows]
    return column[rows].onto(column.levels if column.kind == "logical" else column.levels_in(rows))


def _learnt(state: TrainingState) -> Learnt:
    """What calls learnt, less the lists of levels, which could name those of other rows.

    A list stays if a call around it, such as `as.numeric`, counts through its levels.
    """
    counting = (c for c in state.fixed - state.level_lists if isinstance(state.learnt[c], tuple))
    dropped = state.level_lists.difference(*map(walk, counting))
    return {call: value for call, value in state.learnt.items() if call not in dropped}


def _state_on(table: InputTable, parts: tuple[Expression, ...], learnt: Learnt) -> TrainingState:
    """Evaluate again on the trimmed table, so that the state lists only that table's levels."""
    env = Environment(table, quiet=True)
    env.inherited = learnt
    evaluate_variables(parts, env)
    return env.state
