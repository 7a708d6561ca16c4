"""Computing a statistic from a refit to each bootstrap replicate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from classipy.assessment.folds import TrainingSet
from classipy.assessment.inside_replicate import inside_replicate
from classipy.assessment.replicates import Draw, Draws, Units, over_replicates
from classipy.caching import cached_property
from classipy.errors import ClassipyError, listing
from classipy.fit.bootstrap_result import Bootstrap
from classipy.fit.model import Model
from classipy.fit.rows import InMemory, Rows
from classipy.fit.same_rows import Part
from classipy.fit.search import Procedure
from classipy.formula import Design
from classipy.numerics.arrays import Floats

MOST_VALUES = 100_000_000


def as_statistics(value: Any) -> pd.Series:
    """Numbers in one row. A table's are named "row:column", and unnamed ones as in boot."""
    names = None
    if isinstance(value, Mapping):
        value = pd.Series(value)
    if isinstance(value, pd.DataFrame):
        names = [f"{row}:{column}" for row in value.index for column in value.columns]
    elif isinstance(value, pd.Series):
        names = [":".join(map(str, k)) if isinstance(k, tuple) else str(k) for k in value.index]
    try:
        values = np.array([] if value is None or isinstance(value, str) else value, float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if len(values) == 0:
        raise ClassipyError(
            "statistic must give a number, or a list, dict, Series or table of numbers, not this "
            f"{'empty ' * (names == [])}{type(value).__name__}."
        )
    return pd.Series(values, names or [f"t{i}*" for i in range(1, len(values) + 1)])


class _RedrawnCounts(Mapping[str, Any]):
    """In place of `subset` and `weights`, which cannot take such a replicate from the data."""

    def __iter__(self) -> NoReturn:
        raise ClassipyError(
            "A replicate of counts cannot be fitted with another formula or other arguments. "
            "Give each case a row of its own."
        )

    def __getitem__(self, name: str) -> Iterator[str]:
        return iter(self)

    def __len__(self) -> int:
        return 0


def _in_any_order(names: pd.Index) -> pd.Index:
    """A search may arrive at a:b in one replicate and at b:a in another."""
    return pd.Index([":".join(sorted(name.split(":"))) for name in names])


def _n_levels(design: Design) -> int:
    return sum(map(len, design.coding.levels.values()))


@dataclass(frozen=True, eq=False)
class _Statistic:
    """A function of a fit, as a measure of replicates."""

    function: Callable[[Any], Any]
    is_default: bool
    names: pd.Index
    kind: Callable[[Model[Any, Any], Rows], Any]
    """The fit's class."""
    model: Model[Any, Any]
    rows: Rows

    def __getstate__(self) -> dict[str, Any]:
        model, rows = self.model.for_pickle(self.rows)
        return vars(replace(self, model=model, rows=rows))

    @cached_property
    def procedure(self) -> Procedure:
        return self.model.procedure(self.rows)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.procedure.data.sample)

    def together(self, draws: Sequence[Draw]) -> Sequence[Floats | None]:
        if not self.is_default:
            return [None] * len(draws)
        found = self.procedure.redrawn(self.model.rule, self.units, draws)
        return [None if each is None else each.estimates for each in found]

    def _refit(self, draw: Draw) -> Any:
        procedure, whole = self.procedure, self.procedure.data
        rows = TrainingSet.of(whole).fold(draw.resample(), same_columns=True).train
        if lacking := set(whole.sample.layout.classes) - set(rows.sample.layout.classes):
            raise ClassipyError(f"No row of the class {listing(sorted(lacking))} was drawn.")
        chosen = procedure.chosen(rows)
        part = Part.of(chosen.data, rows)
        design = part.data.design
        if self.is_default and _n_levels(design) < _n_levels(chosen.data.design):
            raise ClassipyError(
                "A factor's level was not drawn, which changes what the estimates mean. Merge "
                "rare levels."
            )
        rule = chosen.method.train(replace(part.training, is_reported=True))
        model = Model(chosen.call, design, chosen.method, rule, len(part.data.sample), 0)
        choice = {**procedure.rows.choice, "subset": part.data.rows}
        own = InMemory(part.data, _RedrawnCounts() if self.units.are_cells else choice)
        return self.kind(replace(model, search=self.model.search), own)

    def refitted(self, draw: Draw) -> Floats:
        fit, names = self._refit(draw), self.names
        try:
            with inside_replicate():
                found = as_statistics(self.function(fit))
        except Exception as error:  # it worked on the fit itself, so this replicate is the cause
            raise ClassipyError(f"The statistic raised {type(error).__name__}: {error}") from error
        if found.index.equals(names):
            return found.to_numpy()
        if self.is_default and found.index.is_unique:
            found.index, names = _in_any_order(found.index), _in_any_order(names)
            absent = (
                np.nan if self.model.search.formula is None else self.model.method.unchosen_estimate
            )
            return found.reindex(names, fill_value=absent).to_numpy()
        if names[0] != "t1*" and found.index.is_unique and names.isin(found.index).any():
            return found.reindex(names).to_numpy()
        if len(found) != len(names):
            raise ClassipyError(
                f"The statistic gave {len(found):,} values, and not {len(names):,}."
            )
        return found.to_numpy()


def bootstrap(
    fit: Any,
    parts: tuple[Model[Any, Any], Rows],
    count: int,
    function: Callable[[Any], Any],
    seed: int | None,
    *,
    is_default: bool,
) -> Bootstrap:
    """`function` of a fit, whose model and rows are `parts`, and of its refit to each replicate."""
    model, rows = parts
    draws = Draws.of(rows.in_memory().sample, count, seed, interleaved=True)
    if not callable(function):
        raise ClassipyError(
            f"statistic must be a function of a fit, such as lambda f: f.coef, not {function!r}."
        )
    with inside_replicate():
        original = as_statistics(function(fit))
    if len(original) * draws.count > MOST_VALUES:
        raise ClassipyError(
            f"{draws.count:,} replicates of {len(original):,} statistics are over the limit of "
            f"{MOST_VALUES:,} values. Lower R, or give a statistic= with fewer."
        )
    measure = _Statistic(function, is_default, original.index, type(fit), model, rows)
    replicates = over_replicates(iter(draws), draws.count, measure, "bootstrap")
    call = (
        f"{model.call.text(model.design.formula)}.bootstrap(R = {draws.count}, seed = {draws.seed})"
    )
    notes = [*model.search.notes(), *draws.notes()]
    if is_default and model.search.formula is not None:
        is_zero = model.method.unchosen_estimate == 0
        outcome = "A coefficient counts as 0" if is_zero else "An estimate is missing"
        notes.append(f"{outcome} in a replicate that did not choose its term.")
    events = model.method.event_lines(model.design)
    return Bootstrap(call, notes, events, original, replicates, draws, measure, not is_default)
