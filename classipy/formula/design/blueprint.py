"""A fitted design, which codes new rows as it did the training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from classipy.caching import cached_property
from classipy.errors import ClassipyError, check_choice
from classipy.formula.design.classes import Classes
from classipy.formula.design.coding import Coding
from classipy.formula.design.formula import Formula
from classipy.formula.design.matrix import in_place
from classipy.formula.design.model_frame import ModelFrame, without
from classipy.formula.design.response import (
    ClassCounts,
    Response,
    Shares,
    read_class_counts,
    read_numbers,
    read_shares,
)
from classipy.formula.design.row_arguments import read_weights
from classipy.formula.frames.columns import factorise
from classipy.formula.frames.table import InputTable, as_table
from classipy.formula.functions.environment import Replay, TrainingState
from classipy.formula.functions.evaluate import evaluate_variables
from classipy.formula.language.parser import GeneratedFormula
from classipy.formula.language.syntax import Expression, deparse
from classipy.formula.limits import MAX_COUNT, MAX_MAGNITUDE
from classipy.formula.values import ALL, Factor, MatrixVariable, is_missing
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.cases import Cases
from classipy.numerics.coded_matrix import DesignMatrix
from classipy.numerics.sample import ClassShares, Layout, Sample


@dataclass(frozen=True, eq=False)
class Encoded:
    """New rows as arrays. `matrix` and `offset` hold the complete rows; the rest cover all rows."""

    matrix: DesignMatrix
    offset: Floats | None
    index: pd.Index
    complete: Bools
    truth: Cases | None
    """None if the rows have no response. A numeric one has NaN where it is missing."""

    def block(self, rows: slice) -> tuple[Floats, Floats | None]:
        """The columns and the offset of some complete rows."""
        return self.matrix[rows], None if self.offset is None else self.offset[rows]

    def spread(self, values: Floats) -> Floats:
        """Results for the complete rows, with NaN put back for the others."""
        if len(values) == len(self.index):
            return values
        full = np.full((len(self.index), *values.shape[1:]), np.nan)
        full[self.complete] = values
        return full


@dataclass(frozen=True, eq=False)
class Design:
    """How a formula turns rows into arrays. It holds what was learnt, and no rows."""

    parsed: Formula
    coding: Coding
    state: TrainingState
    response: Expression
    response_state: TrainingState
    classes: Classes
    """Empty for a numeric response."""
    grouped: bool
    """Whether the response is successes and failures, or proportions."""
    weight_type: str | None
    weights_column: str | None
    """The name of the weights, which weigh new rows too if those have the column."""

    @cached_property
    def formula(self) -> str:
        return GeneratedFormula(self.parsed)

    @property
    def response_name(self) -> str:
        return self.response if isinstance(self.response, str) else deparse(self.response)

    @cached_property
    def layout(self) -> Layout:
        coding, intercept = self.coding, self.parsed.terms.intercept
        classes = self.classes.names
        return Layout(coding.names, classes, intercept, coding.coded_columns, self.weight_type)

    @cached_property
    def term_labels(self) -> tuple[str, ...]:
        return tuple(self.parsed.terms.labels())

    @property
    def assign(self) -> Ints:
        """The term of each column of `x`."""
        return self.coding.assign

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The data's columns that the right side reads."""
        terms = self.parsed.terms
        return tuple(self.state.columns_in(terms.variables + terms.offsets))

    @property
    def has_offset(self) -> bool:
        return bool(self.parsed.terms.offsets)

    @property
    def is_plain(self) -> bool:
        """Whether the terms call nothing, so that coding new rows can raise no warning."""
        return not self.has_offset and set(map(type, self.parsed.terms.variables)) <= {str}

    def encode(self, newdata: Any, unseen: str = "error") -> Encoded:
        """Code new rows as the training rows were. The matrix may be a view of `newdata`."""
        table = as_table(newdata, self.predictors)
        env = Replay(table, self.state)
        env.in_days = table is newdata
        env.refuses_unseen = unseen == "error"
        rows, x, offset = self._replay(env, None)
        complete = np.zeros(len(table), dtype=bool)
        complete[ALL if rows is None else rows] = True
        return Encoded(x, offset, table.index, complete, self._truth(table))

    def sample(self, data: Any, weights: Any = None) -> tuple[Sample, Ints | None]:
        """The complete rows of a part of the training data, and their positions unless all."""
        table = as_table(data)
        # Not strict: a level that the design lacks can only be in a row that is dropped.
        env = Replay(table, self.response_state, strict=False, training=True)
        (variable,) = evaluate_variables((self.response,), env)
        response: Response
        if not self.classes:
            response = read_numbers(variable, self.response)
        elif self.grouped:
            response = read_shares(variable, self.response)
        elif isinstance(variable, MatrixVariable):
            response = read_class_counts(variable, self.response)
        else:
            response = env.onto(factorise(variable), self.classes.levels, self.response)
        outcome = Outcome(response, read_weights(weights, table))
        wanted = without(None, outcome.weightless())
        env = Replay(table, self.state, strict=False, training=True)
        rows, x, offset = self._replay(env, outcome.known(wanted))
        return outcome.sample(self, rows, x, offset), rows

    def _replay(
        self, env: Replay, rows: Ints | None
    ) -> tuple[Ints | None, DesignMatrix, Floats | None]:
        frame = ModelFrame(self.parsed.terms, env)
        frame.conform(self.coding.levels)
        is_data = (
            rows is None
            and env.unseen_rows is None
            and not self.coding.products
            and not self.has_offset
        )
        if is_data and (view := in_place(frame.variables, env.largest)) is not None:
            return None, view, None
        rows = without(without(rows, frame.incomplete()), env.unseen_rows)
        return rows, *frame.matrix(self.coding, rows)

    def _truth(self, table: InputTable) -> Cases | None:
        """A response or weights that cannot be read are unknown, and do not stop a prediction."""
        needed = self.response_state.columns_in([self.response])
        if not all(name in table.arrays for name in needed):
            return None
        column = self.weights_column if self.weights_column in table.arrays else None
        try:
            outcome = Outcome(self._new_response(table), read_weights(column, table))
        except ClassipyError:
            return None
        return outcome.cases(self.layout.are_counts, self.classes)

    def _new_response(self, table: InputTable) -> Response:
        variable: Any
        if self.classes and not self.grouped and isinstance(self.response, str):
            variable = table.exact(self.response)
        else:
            env = Replay(table, self.response_state, strict=False)
            (variable,) = evaluate_variables((self.response,), env)
        if not self.classes:
            return read_numbers(variable, self.response).copy()
        if self.grouped:
            shares = read_shares(variable, self.response)
            return shares if self.classes.levels[1] else replace(shares, share=1 - shares.share)
        if isinstance(variable, MatrixVariable):
            return read_class_counts(variable, self.response)
        factor = factorise(variable)
        codes = [self.classes.find(level) for level in factor.levels]
        return factor.recoded(codes, self.classes.levels)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The response and the weights on all of a table's rows."""

    response: Response
    weights: Floats | None

    @property
    def trials(self) -> Floats | None:
        return self.response.trials if isinstance(self.response, Shares | ClassCounts) else None

    def amounts(self, rows: Ints | None) -> Floats | None:
        """Some rows' weights times their trials, if they have either."""
        given = [
            a[ALL if rows is None else rows] for a in (self.weights, self.trials) if a is not None
        ]
        return np.prod(given, axis=0) if given else None

    def weightless(self) -> Bools | None:
        """The rows with no weight or no trials, if there can be any."""
        masks = [amount == 0 for amount in (self.weights, self.trials) if amount is not None]
        return np.logical_or.reduce(masks) if masks else None

    def known(self, rows: Ints | None) -> Ints | None:
        """Those of `rows` whose response and weight are not missing."""
        response = self.response.share if isinstance(self.response, Shares) else self.response
        response = response.trials if isinstance(response, ClassCounts) else response
        rows = without(rows, is_missing(response))
        return rows if self.weights is None else without(rows, np.isnan(self.weights))

    def uncountable(self) -> Bools | None:
        """The rows that do not stand for a whole number of cases, if there can be any."""
        amounts = [amount for amount in (self.weights, self.trials) if amount is not None]
        masks = [(np.abs(a - a.round()) > 1e-14 * a) | (a > MAX_COUNT) for a in amounts]
        if masks and isinstance(self.response, Shares | ClassCounts):
            masks.append(self.response.fractional(self.weights))
        return np.logical_or.reduce(masks) if masks else None

    def weight_type(self, asked: str | None, rows: Ints | None) -> str | None:
        """The kind of weights that some rows have."""
        if asked is not None:
            check_choice("weight_type", asked, ("counts", "sampling"))
            if self.weights is None and (self.trials is None or asked == "sampling"):
                raise ClassipyError(
                    "weight_type describes weights. Give weights=, or leave it out."
                )
        if (uncountable := self.uncountable()) is None:
            return None
        are_whole = not uncountable[ALL if rows is None else rows].any()
        if asked == "counts" and not are_whole:
            raise ClassipyError(
                f"Counts must be whole numbers of cases, up to {MAX_COUNT:g}, and these are not. "
                'Round them, or use weight_type="sampling".'
            )
        if asked is not None or isinstance(self.response, np.ndarray):
            return asked or "prior"
        if are_whole:
            return "counts"
        return "prior" if isinstance(self.response, Shares | ClassCounts) else "sampling"

    def cases(self, may_be_counts: bool, classes: Classes | None = None) -> Cases | None:
        """Of new rows. One whose weight is missing is a single case of unknown class."""
        response, weights = self.response, self.amounts(None)
        uncountable = self.uncountable()
        are_counts = uncountable is None or (may_be_counts and not uncountable.any())
        unknown: Bools | slice = slice(0)
        if weights is not None:
            unknown = np.isnan(weights)
            weights = np.where(unknown, 1, weights)
        if isinstance(response, ClassCounts):
            assert classes is not None
            counts = (response.counts * (1.0 if self.weights is None else self.weights)).T
            y = np.tile([classes.find(name) for name in response.names], (len(counts), 1))
            y[unknown], counts[unknown] = -1, np.arange(len(response.names)) == 0
            return Cases.of_counts(y, counts, are_counts)
        if not isinstance(response, Shares):
            y = response.codes.astype(np.intp) if isinstance(response, Factor) else response
            y[unknown] = -1 if isinstance(response, Factor) else np.nan
            return Cases.of(y, weights, are_counts)
        if weights is None:  # proportions without their trials
            return None
        share = response.share.copy()
        share[unknown] = np.nan
        return Cases.of_shares(share, weights, are_counts)

    def sample(
        self, design: Design, rows: Ints | None, x: DesignMatrix, offset: Floats | None
    ) -> Sample:
        kept = ALL if rows is None else rows
        weights = self.amounts(rows)
        trials = None if self.trials is None else self.trials[kept]
        share, table = None, None
        y: NDArray[Any]
        if isinstance(self.response, Shares):
            share = self.response.share[kept]
            share = share.copy() if design.classes.levels[1] else 1 - share
            y = (share > 0.5).astype(np.intp)
        elif isinstance(self.response, ClassCounts):
            codes = np.array([design.classes.find(name) for name in self.response.names])
            shares = self.response.counts[:, kept][codes >= 0] / self.response.trials[kept]
            table = ClassShares(shares, codes[codes >= 0])
            y = table.codes[shares.argmax(axis=0)]
        elif isinstance(self.response, Factor):
            y = self.response.onto(design.classes.levels).codes[kept].astype(np.intp)
        else:
            y = self.response[kept].copy()
            if not -MAX_MAGNITUDE < y.min(initial=0) <= y.max(initial=0) < MAX_MAGNITUDE:
                raise ClassipyError(
                    f"The response {deparse(design.response)} has values that are infinite or "
                    f"beyond {MAX_MAGNITUDE:g}. Drop those rows, or rescale it."
                )
        for array in (x, y, weights, offset, share, trials):
            if isinstance(array, np.ndarray):
                array.flags.writeable = False
        return Sample(design.layout, x, y, weights, offset, share, trials, table)
