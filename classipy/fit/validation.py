"""Efron's bootstrap estimate of how much a fit's own rows flatter it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.assessment.folds import TrainingSet
from classipy.assessment.metrics import METRICS
from classipy.assessment.recalibration import calibration_line, log_odds_against_rest
from classipy.assessment.replicates import Draw, Draws, Replicates, Units, over_replicates
from classipy.display import Block, Printable, Table, matrix_table
from classipy.errors import warn
from classipy.fit.model import Model
from classipy.fit.rows import Rows
from classipy.fit.search import Procedure
from classipy.numerics.arrays import Floats, Ints

CALIBRATION = ["intercept", "slope"]


def _measures(posterior: Floats, truth: Ints, weights: Floats) -> list[float]:
    """On the cells that have some weight and a posterior."""
    kept = (weights > 0) & ~np.isnan(posterior[:, 0])
    if not kept.all():
        posterior, truth, weights = posterior[kept], truth[kept], weights[kept]
    values = [float(metric.of(posterior, truth, weights)) for metric in METRICS.values()]
    if posterior.shape[1] == 2:
        values += calibration_line(log_odds_against_rest(posterior, 1), truth == 1, weights)
    return values


@dataclass(frozen=True, eq=False)
class _TrainingAndTest:
    """A refit's measures on its own replicate, and on the original rows."""

    procedure: Procedure
    rule: Any
    units: Units

    def _both(self, posterior: Floats, draw: Draw) -> Floats:
        cases = self.units.cases
        weights = self.units.weights(draw.frequencies), cases.weights
        return np.array([_measures(posterior, cases.y, each) for each in weights])

    def together(self, draws: Sequence[Draw]) -> Sequence[Floats | None]:
        found = self.procedure.redrawn(self.rule, self.units, draws)
        return [
            None if each is None else self._both(each.posteriors(), draw)
            for each, draw in zip(found, draws, strict=True)
        ]

    def refitted(self, draw: Draw) -> Floats:
        units, procedure = self.units, self.procedure
        everything = np.arange(len(units.cases) if units.are_cells else units.n_rows)
        resample = draw.resample()._replace(held_out=everything)
        fold = TrainingSet.of(procedure.data).fold(resample)
        posterior = procedure.learner.held_out(fold)
        if len(fold.classes) < fold.n_classes:
            warn("No row of some class was drawn, so the refit gave that class no probability.")
        if np.isnan(posterior).any():
            warn(
                "A factor's level was not drawn, so its rows were left out of the test. Merge "
                "rare levels to score them."
            )
        return self._both(posterior if units.are_cells else units.cases.by_cell(posterior), draw)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Printable):
    """What `validate` returns.

    >>> import classipy as cp
    >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
    >>> fit.validate(40, seed=1).corrected[["auc", "brier", "slope"]].round(4).to_dict()
    {'auc': 0.6083, 'brier': 0.2371, 'slope': 0.9429}
    """

    _heading: Sequence[str]
    _apparent: pd.Series
    _replicates: Replicates

    def to_frame(self) -> pd.DataFrame:
        """`results`, as a plain DataFrame."""
        values, apparent = self._replicates.values, self._apparent
        defined = np.isfinite(values[:, 0]) & np.isfinite(values[:, 1])
        count = defined.sum(axis=0)
        totals = values.sum(axis=0, where=defined[:, None])
        training, test = totals / np.where(count, count, np.nan)
        columns = {"apparent": apparent, "training": training, "test": test}
        columns |= {"optimism": training - test, "corrected": apparent - (training - test)}
        return pd.DataFrame(columns | {"n": count}, copy=True)

    @property
    def results(self) -> Table:
        """A row for each measure. `n` counts the replicates in which it is defined and finite."""
        return matrix_table(self.to_frame())

    @property
    def apparent(self) -> pd.Series:
        """The fit's measures on its own rows."""
        return self.to_frame()["apparent"]

    @property
    def optimism(self) -> pd.Series:
        """The mean of each refit's measure on its replicate, less that on the original rows."""
        return self.to_frame()["optimism"]

    @property
    def corrected(self) -> pd.Series:
        """The apparent measures less the optimism."""
        return self.to_frame()["corrected"]

    @property
    def n_failed(self) -> int:
        """The number of replicates that could not be refitted."""
        return self._replicates.n_failed

    @property
    def n_separated(self) -> int:
        """The number of replicates whose classes were separated."""
        return self._replicates.n_separated

    def tidy(self) -> pd.DataFrame:
        """`results`, with the measures' names as the column `metric`."""
        return self.to_frame().rename_axis("metric").reset_index()

    def _blocks(self) -> Sequence[Block]:
        table, notes = matrix_table(self.to_frame().round(4) + 0), self._replicates.notes()
        return [*self._heading, "", table, *([""] if notes else []), *notes]


def validate(model: Model[Any, Any], rows: Rows, count: int, seed: int | None) -> Validation:
    data = rows.in_memory()
    data.classes.need_probabilities("validate")
    draws, procedure = Draws.of(data.sample, count, seed, interleaved=False), model.procedure(rows)
    cases = draws.units.cases
    apparent = _measures(cases.by_cell(model.posteriors(data.encoded())), cases.y, cases.weights)
    names = [*METRICS, *CALIBRATION][: len(apparent)]
    measure = _TrainingAndTest(procedure, model.rule, draws.units)
    replicates = over_replicates(iter(draws), draws.count, measure, "validating")
    scheme = f"Resampling: Bootstrapped ({draws.count:,} reps, seed {draws.seed})"
    heading = [procedure.title, "", scheme, *draws.notes()]
    return Validation(heading, pd.Series(apparent, names), replicates)
