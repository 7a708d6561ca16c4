"""A model's training data, and its division for resampling."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classipy.caching import cached_property
from classipy.formula.design.blueprint import Design, Encoded
from classipy.formula.design.classes import Classes
from classipy.formula.design.model_frame import ModelFrame
from classipy.formula.frames.columns import factorise
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.environment import Environment, Replay
from classipy.formula.functions.evaluate import arguments_of, evaluate_variables
from classipy.formula.functions.factors import LEVEL_PER_VALUE
from classipy.formula.values import ALL, Factor, RowIndex
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import finite_rows
from classipy.numerics.sample import Sample


@dataclass(frozen=True, eq=False)
class Split:
    train: Sample
    test: Sample
    """The held-out rows that can be scored."""
    scorable: Bools
    """Which of the held-out rows those are."""
    complete: Bools
    """Which of the training rows `train` has. A term that is learnt again can leave a gap."""
    design: Design
    """As learnt from the training rows."""


@dataclass(frozen=True, eq=False)
class ModelData:
    """The arrays that a formula makes of its data, with all that is needed to make them again."""

    sample: Sample
    design: Design
    table: InputTable
    """A snapshot of all the caller's rows and columns, which `prepare` accepts as data."""
    rows: Ints | None
    """The kept rows' positions in `table`, or None if they are all of them."""
    n_dropped: int
    """The number of rows dropped for missing values."""
    factors_as_codes: bool
    terms_follow_counts: bool
    n_sampled: tuple[int, ...] = ()
    """With weights, the rows and then any clusters that have some weight, used or not."""

    @property
    def classes(self) -> Classes:
        return self.design.classes

    @property
    def index(self) -> pd.Index:
        """The caller's labels of the kept rows, as a view whose name a result may change."""
        return self._index.view()

    @cached_property
    def _index(self) -> pd.Index:
        if self.rows is None:
            return self.table.index
        index = self.table.index.take(self.rows)
        # A MultiIndex would keep the labels of the rows left out, and a pickle would show them.
        return index.remove_unused_levels() if isinstance(index, pd.MultiIndex) else index

    @property
    def has_all_rows(self) -> bool:
        """Whether the model uses each row of the caller's data, once and in order."""
        if self.table.stored and not self.table.stored.all_rows:
            return False
        return self.rows is None or np.array_equal(self.rows, np.arange(len(self.table)))

    @property
    def relearns(self) -> bool:
        """Whether the design learns from data, and so must be rebuilt in each fold."""
        return self.design.state.from_rows

    def encoded(self, rows: RowIndex = ALL) -> Encoded:
        """Some of the kept rows, as rows to predict."""
        sample = self.sample.take(rows)
        complete = np.ones(len(sample), dtype=bool)
        return Encoded(sample.matrix, sample.offset, self.index[rows], complete, sample.cases())

    def variables(self) -> pd.DataFrame:
        """The columns that the right side reads, on the kept rows.

        Whatever the model treats as a factor is a Categorical of its training levels, and all
        else is float64.
        """
        as_levels = set(arguments_of(LEVEL_PER_VALUE, self.design.parsed.terms.variables))
        columns = {}
        for name, column in self.predictors.arrays.items():
            if isinstance(column, np.ndarray) and name not in as_levels:
                columns[name] = column.astype(np.float64)
                continue
            factor = factorise(column)
            factor = factor.onto(factor.levels_in())
            dtype = pd.CategoricalDtype(Classes(factor.levels).labels, factor.is_ordered)
            columns[name] = pd.Categorical.from_codes(factor.codes.copy(), dtype=dtype)
        return pd.DataFrame(columns, index=self.index.copy(), copy=False)

    def lone_rows(self) -> Bools:
        """The rows that are the only one of some factor's level."""
        lone = np.zeros(len(self.sample), dtype=bool)
        for factor in self._factors:
            lone |= (np.bincount(factor.codes) == 1).take(factor.codes)
        return lone

    def split(self, train: Ints, test: Ints, weights: Floats | None = None) -> Split:
        """Training and held-out samples, given as positions among the kept rows.

        Nothing in them is learnt from the held-out rows. `weights` are those with which the
        training rows take part, if not their own.
        """
        if self.relearns or any(f.levels_in(train) is not f.levels for f in self._factors):
            return self._relearn(np.asarray(train), np.asarray(test), weights)
        scorable, complete = np.ones(len(test), bool), np.ones(len(train), bool)
        return Split(
            self.sample.take(train), self.sample.take(test), scorable, complete, self.design
        )

    def _relearn(self, train: Ints, test: Ints, weights: Floats | None) -> Split:
        """Learn the terms and the levels again, from the training rows alone."""
        in_data = np.arange(len(self.sample)) if self.rows is None else self.rows
        # A row of counts is one row, however many cells a resample cuts it into.
        counted = self.sample.weights is not None and self.sample.layout.are_counts
        learnt_from = np.unique(in_data[train]) if counted else in_data[train]
        env = Environment(self._on_all_rows, learnt_from, quiet=True)
        if weights is None and self.sample.weights is not None:
            weights = self.sample.weights[train]
        env.weigh(in_data[train], weights, self.design.weight_type)
        env.counts = env.case_weights() if counted and self.terms_follow_counts else None
        env.is_resample = True
        if len(test) == 0:  # so no held-out row can have had a say in the signs
            env.signs_from = self.design.state.learnt
        frame = ModelFrame(self.design.parsed.terms, env)
        complete = ~frame.incomplete()[in_data[train]]
        train = train[complete]
        levels = frame.levels_in(in_data[train])
        frame.conform(levels)
        coding = frame.code(levels, train, self.factors_as_codes)
        layout = replace(self.sample.layout, names=coding.names, factor_levels=coding.coded_columns)
        outcomes = replace(self.sample, layout=layout, matrix=np.empty((len(self.sample), 0)))

        def sample(rows: Ints, *, finite: bool) -> Sample:
            x, offset = frame.matrix(coding, in_data[rows], finite=finite)
            return replace(outcomes.take(rows), matrix=x, offset=offset)

        scorable = ~frame.incomplete()[in_data[test]]
        held_out = sample(test[scorable], finite=False)
        finite = finite_rows(held_out.matrix)
        if held_out.offset is not None:
            finite &= np.isfinite(held_out.offset)
        scorable[scorable] = finite
        held_out = held_out.take(np.flatnonzero(finite))
        design = replace(self.design, coding=coding, state=env.state)
        return Split(sample(train, finite=True), held_out, scorable, complete, design)

    @cached_property
    def _on_all_rows(self) -> InputTable:
        """The right side's columns, read once for all folds."""
        table, times = self.table, self.design.state.times
        columns = {name: table.arrays[name] for name in self.design.predictors}
        for name in replace(table, arrays=columns).apart:
            columns[name] = table.array(name) if name in times else table.exact(name)
        return replace(table, arrays=columns)

    @cached_property
    def predictors(self) -> InputTable:
        """The right side's columns on the kept rows."""
        rows = ALL if self.rows is None else self.rows
        columns = {name: self._on_all_rows.exact(name)[rows] for name in self.design.predictors}
        return InputTable(columns, pd.RangeIndex(len(self.sample)))

    @cached_property
    def _factors(self) -> list[Factor]:
        """The factors whose levels a fold could lack, on the kept rows."""
        design = self.design
        env = Replay(self.table, design.state, strict=False)
        expressions = tuple(design.parsed.terms.variables[i] for i in design.coding.levels)
        rows = ALL if self.rows is None else self.rows
        factors = evaluate_variables(expressions, env)
        return [
            Factor(factor.onto(levels).codes[rows], levels)
            for factor, levels in zip(factors, design.coding.levels.values(), strict=True)
            if isinstance(factor, Factor) and factor.kind != "logical"
        ]
