"""A fitted model apart from its rows, and the making of one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self

import numpy as np
import pandas as pd

from classipy.arguments import Data
from classipy.errors import ClassipyError, listing, warn
from classipy.fit.call import ROW_CHOICES, ByRow, MethodT, ModelCall
from classipy.fit.method import Method, RuleT
from classipy.fit.rows import InMemory, Rows, read_rows
from classipy.fit.search import Procedure, Search
from classipy.formula import Design, Encoded, prepare
from classipy.formula.design.row_arguments import column_names_in, warn_of_row_numbers
from classipy.formula.design.trimming import used_columns
from classipy.formula.frames.table import GIVE_DATA, as_table
from classipy.formula.language.parser import GeneratedFormula
from classipy.integrations.dask import is_dask_frame, without_rows
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import kept_workers
from classipy.numerics.scoring import posteriors


@dataclass(frozen=True, eq=False)
class Model(Generic[MethodT, RuleT]):
    """All that predicting and printing need."""

    call: ModelCall[MethodT]
    design: Design
    method: MethodT
    """The call's method, resolved against the data."""
    rule: RuleT
    n_rows: int
    n_dropped: int
    """The number of rows dropped for missing values."""
    search: Search = field(default_factory=Search, kw_only=True)

    def procedure(self, rows: Rows) -> Procedure:
        """What a resample of the model's rows must repeat."""
        return Procedure.of(self.call, self.method, rows, self.search)

    def for_pickle(self, rows: Rows) -> tuple[Self, Rows]:
        """The model and its rows, with no trace of what neither it nor its search could use."""
        design, rows = rows.for_pickle(self.design, self.search.columns)
        call = self.call
        if isinstance(rows, InMemory):
            call = replace(call, method=call.method.on_rows(rows.model_data.index))
        return replace(self, call=call, design=design), rows

    @property
    def labels(self) -> pd.Index:
        """Of the classes."""
        return self.design.classes.labels

    @property
    def names(self) -> list[str]:
        """Of the design's columns, less the intercept."""
        return list(self.design.layout.names)

    def posteriors(self: "Model[Any, Any]", rows: Encoded) -> Floats:
        """A classifier's probabilities, with NaN for an incomplete row."""
        n_classes = len(self.design.classes)
        return rows.spread(posteriors(self.rule, rows.matrix, rows.offset, n_classes))


def fit_model(
    method: MethodT, formula: str, data: Data, **options: Any
) -> tuple[Model[MethodT, Any], Rows]:
    """What a fit is made of. `options` are subset, na_action, ref and any on weights."""
    blank = ModelCall(method, dict.fromkeys(options))
    fitted = fit_call(*blank.changed(blank.settings | options), formula, data)
    warn_of_row_numbers(options.get("subset"))
    return fitted


def fit_call(
    call: ModelCall[MethodT], choice: Mapping[str, Any], formula: str, data: Data
) -> tuple[Model[MethodT, Any], Rows]:
    """Fit to the rows that `choice` takes from `data`."""
    method = call.method
    if is_dask_frame(data) and not method.streams():
        # Each kind is asked under its defaults, unchecked, since glm has no default family.
        able = _fitters(lambda kind: object.__new__(kind).streams())
        raise ClassipyError(
            f"{ModelCall(method, {}).text('...')} needs all the rows in one place, which a Dask "
            f"frame does not give. {able} take one; or fit to a part, as "
            "data.sample(frac=0.01).compute()."
        )
    options = {name: value for name, value in call.options.items() if name not in ROW_CHOICES}
    options |= method.design_options
    with kept_workers():
        design, rows, n_rows, n_dropped = read_rows(formula, data, choice, **options)
        if design.has_offset and not method.takes_offset:
            raise ClassipyError(
                f"{method.name} has no use for an offset. Remove offset() from the formula, or use "
                f"{_fitters(lambda kind: kind.takes_offset)}."
            )
        method = method.resolve(design, rows)
        rule = method.train(rows.training_set())
    return Model(call, design, method, rule, n_rows, n_dropped), rows


def _fitters(wanted: Callable[[Any], bool]) -> str:
    """For advice: the names of the fitters whose class of method passes a test."""
    kinds: list[Any] = [Method]
    for kind in kinds:
        kinds += kind.__subclasses__()
    fitters = (k for k in kinds if k.__module__.startswith("classipy.models") and "name" in vars(k))
    return ", ".join(sorted({kind.name for kind in fitters if wanted(kind)}))


def refit(
    model: Model[MethodT, Any], rows: Rows, formula: str | None, changes: Mapping[str, Any]
) -> tuple[Model[MethodT, Any], Rows]:
    """The model with another formula, in which a dot stands for the old side, or other arguments.

    Rows that came out of a pickle are only those that the model used.
    """
    arguments = dict(changes)
    data = arguments.pop("data") if "data" in changes else rows.data()
    method: Any = model.call.method.of_kind(arguments)
    call, choice = replace(model.call, method=method).changed(arguments)
    for name, value in call.settings.items():
        if isinstance(value, ByRow):
            raise ClassipyError(
                f"A saved fit does not hold each row's value of {name}. Give them again, with "
                f"update(data=..., {name}=...)."
            )
    stored = rows.model_data.table.stored if isinstance(rows, InMemory) else None
    lacks_rows = stored is not None and not stored.all_rows
    need_rows = {"subset", "weights", "na_action"}
    if changes.get("cluster") is not None and model.design.weight_type == "sampling":
        need_rows.add("cluster")  # a survey's errors count the clusters that were left out too
    if "data" in changes:
        choice = _choice_in_other_data(call, {} if lacks_rows else rows.choice, choice)
    elif lacks_rows and (chosen := sorted(need_rows & changes.keys())):
        raise ClassipyError(f"Changing {chosen[0]} needs the rows left out. {GIVE_DATA}")
    else:
        choice = {**rows.choice, **choice}
    if formula is not None:
        formula = model.design.parsed.updated(formula, as_table(without_rows(data)))
    refitted = fit_call(call, choice, formula or model.design.formula, data)
    warn_of_row_numbers(changes.get("subset"))
    incomplete = stored.incomplete if stored and "data" not in changes else frozenset()
    named = [name for each in ("weights", "cluster") for name in column_names_in(choice.get(each))]
    if incomplete and (regained := incomplete.difference(used_columns(refitted[0].design), named)):
        warn(
            f"Rows that were dropped for a missing value of {listing(sorted(regained))} stay "
            f"out, though this model could use them. {GIVE_DATA}"
        )
    return refitted


def refit_to_same_rows(
    model: Model[MethodT, Any], rows: Rows, formula: str
) -> tuple[Model[MethodT, Any], Rows]:
    """The formula that a search chose. The call names the rows if it would take others."""
    call, choice, data, formula = model.call, rows.choice, rows.data(), GeneratedFormula(formula)
    if model.n_dropped and is_dask_frame(data):
        data = rows.as_newdata()
    elif model.n_dropped:
        used = rows.in_memory().rows
        free = prepare(formula, data, **call.method.design_options, **choice)
        if not np.array_equal(free.rows, used):  # type: ignore[arg-type]
            call, choice = call.changed({"subset": used})[0], {**choice, "subset": used}
    return fit_call(call, choice, formula, data)


def _choice_in_other_data(
    call: ModelCall[Any], kept: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    choice = {name: value for name, value in call.options.items() if name in ROW_CHOICES}
    by_row = {
        name: given.get(name, kept.get(name))
        for name, value in choice.items()
        if isinstance(value, ByRow)
    }
    if lacking := [name for name, value in by_row.items() if value is None]:
        arguments = ", ".join(f"{name}=..." for name in lacking)
        raise ClassipyError(
            f"This copy of the fit does not hold its {' or '.join(lacking)} for all the data's "
            f"rows. Give everything again, with update(data=..., {arguments}), or pass None for "
            "what you no longer want."
        )
    return choice | by_row
