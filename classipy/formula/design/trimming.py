"""A model's data cut down to the rows and columns that it used, for a pickle."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from classipy.display.row_labels import without_spare_labels
from classipy.formula.design.blueprint import Design
from classipy.formula.design.model_data import ModelData
from classipy.formula.design.row_arguments import read_weights
from classipy.formula.frames.stored import Stored
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.environment import Environment, TrainingState
from classipy.formula.functions.evaluate import NAMED_CONSTANTS, evaluate_variables
from classipy.formula.language.syntax import Expression, names_in
from classipy.formula.values import Factor, is_missing
from classipy.numerics.arrays import Floats, Ints


def used_columns(design: Design) -> list[str]:
    """The columns that the response and the terms read."""
    constants = design.response_state.constants
    return [*(n for n in names_in(design.response) if not constants.get(n)), *design.predictors]


def trimmed(data: ModelData, weights: Any) -> tuple[ModelData, str | Floats | None]:
    """The data and its `weights`, with no trace of other rows and columns but what calls learnt."""
    design, table = data.design, data.table
    rows = np.arange(len(table)) if data.rows is None else data.rows
    used = set(used_columns(design))
    if isinstance(weights, str):
        used.add(weights)
    elif (values := read_weights(weights, table)) is not None:
        weights = values[rows]
    arrays = {name: _cut(table, name, rows) for name in table.arrays if name in used}
    stored = _stored(data, used, rows)
    small = InputTable(arrays, without_spare_labels(data.index), stored)
    parsed, terms = design.parsed, design.parsed.terms
    design = replace(
        design,
        parsed=replace(
            parsed,
            dot=tuple(name for name in parsed.dot if name in used),
            columns=tuple(small.names),
        ),
        state=_state(terms.variables + terms.offsets, small, stored.terms),
        response_state=_state((design.response,), small, stored.response),
    )
    kept = np.arange(len(rows)) if data.n_dropped else None
    return replace(data, design=design, table=small, rows=kept), weights


def _cut(table: InputTable, name: str, rows: Ints) -> Any:
    column = table.exact(name)
    if not isinstance(column, Factor):
        return table.array(name).take(rows)
    column = column.take(rows)
    return column if column.kind == "logical" else column.onto(column.levels_in())


def _stored(data: ModelData, used: set[str], rows: Ints) -> Stored:
    design, table = data.design, data.table
    incomplete = set(table.stored.incomplete if table.stored else ())
    if data.n_dropped:
        left_out = np.ones(len(table), dtype=bool)
        left_out[rows] = False
        incomplete.update(name for name in used if is_missing(table.read(name))[left_out].any())
    named = {*names_in(design.parsed.right), *NAMED_CONSTANTS}
    terms = _learnt(design.state)
    return Stored(
        data.has_all_rows,
        data.n_dropped,
        frozenset(incomplete & used),
        frozenset(named.intersection(table.names) - used),
        _learnt(design.response_state),
        terms,
        {call: state for call, state in terms.items() if call in design.state.fixed},
    )


def _learnt(state: TrainingState) -> dict[Expression, Any]:
    return {call: value for call, value in state.learnt.items() if call not in state.level_lists}


def _state(
    expressions: tuple[Expression, ...], table: InputTable, learnt: Mapping[Expression, Any]
) -> TrainingState:
    env = Environment(table, quiet=True)
    env.inherited = learnt
    evaluate_variables(expressions, env)
    return env.state
