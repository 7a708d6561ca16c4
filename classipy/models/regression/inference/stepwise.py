"""R's `step`: a greedy search for the terms with the least AIC."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from classipy.display import anova_table, format_number, round_decimals
from classipy.display.deparse import formula_lines
from classipy.errors import ClassipyError, check_choice, check_count, check_number, listing
from classipy.formula import ModelData
from classipy.formula.design.marginality import Moves, NamedTerm, expanded
from classipy.models.regression.inference.submodels import Refitter, Submodel, TermScope
from classipy.numerics.blocks import single_threaded_blas

Direction = Literal["both", "backward", "forward"] | None
Bounds = TermScope | Mapping[str, TermScope] | None
Terms = Sequence[NamedTerm]
Change = tuple[str, NamedTerm]
Floors = dict[frozenset[str], float]
"""For each term, a lower bound on the deviance without it: that deviance in a larger model."""

DIRECTIONS = ("both", "backward", "forward")
TIED = 1e-7


def _bounds(model: Submodel, scope: Bounds) -> tuple[Terms, Terms]:
    """The terms of the smallest and the largest model."""
    if scope is None:
        return [], model.moves.terms
    if isinstance(scope, str) and scope in DIRECTIONS:
        raise ClassipyError(f'The first argument is the scope. Write direction="{scope}".')
    if not isinstance(scope, Mapping):
        scope = {"upper": scope}
    if strays := [key for key in scope if key not in ("lower", "upper")]:
        raise ClassipyError(f'scope takes the keys "lower" and "upper", not {listing(strays)}.')
    lower, upper = (model.read(scope[key]) if key in scope else [] for key in ("lower", "upper"))
    model.check_held(lower, "The lower scope")
    if "upper" in scope and (outside := Moves(upper).lacking(model.moves.terms)):
        raise ClassipyError(
            f"The upper scope lacks the model's {listing([term.label for term in outside])}. "
            'Write a dot for the terms that it has now, as in "~ . + x".'
        )
    return lower, upper


def _worth_trying(model: Submodel, drops: Terms, floors: Floors, k: float) -> Terms:
    """The terms whose loss might lower the AIC, given what it cost in a larger model."""
    terms, data = model.moves.terms, model.data
    widths = np.bincount(data.design.assign, minlength=len(terms)) * (data.sample.n_classes - 1)
    saved = {term.variables: k * width for term, width in zip(terms, widths, strict=True)}
    allowed = model.refit.deviance * (1 + 1e-6) + TIED
    return [t for t in drops if floors.get(t.variables, 0) <= allowed + saved[t.variables]]


def _best_change(
    model: Submodel, drops: Terms, adds: Terms, floors: Floors, k: float, trace: bool
) -> Change | None:
    # Where the deviance has local minima, one refit gives no bound on another.
    bounded = not (trace or model.refitter.method.estimates_dispersion) and model.refitter.convex
    if bounded:
        drops = _worth_trying(model, drops, floors, k)
    columns = model.without_each(drops, k)
    if bounded:
        floors.update(zip([term.variables for term in drops], columns["Deviance"][1:], strict=True))
    if len(idle := np.flatnonzero(columns["Df"] == 0)):
        return "-", drops[idle[-1] - 1]
    if adds:
        added = model.with_each(adds, k)
        columns = {name: np.append(values, added[name][1:]) for name, values in columns.items()}
    changes = [None, *(("-", term) for term in drops), *(("+", term) for term in adds)]
    rows = np.flatnonzero(columns["Df"] != 0)
    rows = rows[np.argsort(columns["AIC"][rows], kind="stable")]
    if not model.refitter.method.lists_deviances:
        del columns["Deviance"]
    if trace and (drops or adds):
        print(anova_table(pd.DataFrame(columns, list(map(_label, changes))).iloc[rows], []))
    return changes[rows[0]]


def _label(change: Change | None) -> str:
    return "<none>" if change is None else f"{change[0]} {change[1].label}"


def _print_model(opening: str, model: Submodel, k: float) -> None:
    aic = format_number(float(round_decimals(model.aic(k), 2)))
    print(f"{opening}:  AIC={aic}", *formula_lines(expanded(model.data.design)), "", sep="\n")


@single_threaded_blas()
def search(
    refitter: Refitter, scope: Bounds, direction: Direction, k: float, trace: bool, steps: int
) -> tuple[ModelData, dict[str, Any]]:
    """Search from the refitter's method and data. Give the chosen model's data, and the path."""
    direction = ("backward" if scope is None else "both") if direction is None else direction
    check_choice("direction", direction, DIRECTIONS)
    k, steps = check_number("k", k, 0), check_count("steps", steps, 0)
    refitter.check_unpenalised("step")
    refitter.check_aic()
    model = refitter.start()
    lower, upper = _bounds(model, scope)
    labels, visited = [""], [(*model.refit, model.aic(k))]
    floors: Floors = {}
    if trace:
        _print_model("Start", model, k)
    while len(labels) <= steps:
        drops = [] if direction == "forward" else model.moves.droppable(lower)
        adds = [] if direction == "backward" else model.moves.addable(upper)
        if (change := _best_change(model, drops, adds, floors, k, trace)) is None:
            break
        # The new formula can code its factors afresh, so its AIC need not be the table's.
        changed = model.changed(change[0], [change[1]])
        if trace:
            _print_model("\nStep", changed, k)
        if changed.aic(k) >= model.aic(k) + TIED:
            break
        if not set(changed.data.sample.layout.names) <= set(model.data.sample.layout.names):
            floors.clear()
        model = changed
        labels.append(_label(change))
        visited.append((*model.refit, model.aic(k)))
    deviances, ranks, aics = np.array(visited).T
    changes = np.abs(np.diff(deviances))
    path = {
        "Step": labels,
        "Df": np.r_[np.nan, 0.0 - np.diff(ranks)],
        "Deviance": np.r_[np.nan, np.where(changes > 1e-12 * deviances[1:], changes, 0)],
        "Resid. Df": refitter.estimate.df_total - ranks,
        "Resid. Dev": deviances,
        "AIC": aics,
    }
    return model.data, path
