"""Estimated marginal means: a model's predictions, averaged evenly over a reference grid."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, check_choice, check_number, listing, suggestion
from classipy.fit.typical import value_lists
from classipy.formula.design.reference_grid import ReferenceGrid, combinations
from classipy.formula.language.parser import parse_formula
from classipy.formula.language.syntax import Call, names_in
from classipy.models.regression.inference.aliasing import unseen_moves
from classipy.models.regression.inference.mean_scales import Scale, link_scale
from classipy.models.regression.inference.mean_tables import Estimates, Framing, MarginalMeans
from classipy.models.regression.record import AnyRegression
from classipy.models.regression.solvers.basis import Basis
from classipy.numerics.arrays import Floats

Specs = str | Sequence[str]
ORDINAL_MODES = ("latent", "prob", "cum.prob", "exc.prob", "mean.class")


class Outcomes(NamedTuple):
    """What is estimated at each point of the grid: sums of the equations or the probabilities."""

    sums: Floats
    scale: Scale
    of_probabilities: bool = False
    name: str | None = None
    """What tells the sums apart, if there are several."""
    labels: pd.Index | None = None


def _class_name(fit: AnyRegression) -> str:
    names = fit.design.response_state.columns_in([fit.design.response])
    return names[0] if len(names) == 1 else "class"


def _outcomes(fit: AnyRegression, mode: str | None, named: Sequence[str]) -> Outcomes:
    family, name = getattr(fit.method, "family", None), _class_name(fit)
    if family not in ("multinomial", "ordinal"):
        if mode is not None:
            raise ClassipyError("mode is for multinom and polr. Choose the scale with type=.")
        return Outcomes(np.ones((1, 1)), link_scale(fit))
    is_ordinal, count = family == "ordinal", len(fit.labels)
    mode = ("latent" if is_ordinal and name not in named else "prob") if mode is None else mode
    check_choice("mode", mode, ORDINAL_MODES if is_ordinal else ("prob", "latent"))
    if mode == "prob":
        return Outcomes(np.eye(count), Scale(column="prob"), True, name, fit.labels)
    if not is_ordinal:
        centred = (np.eye(count) - 1 / count)[:, 1:]
        return Outcomes(centred, Scale("clr", ratio_rate=1.0), False, name, fit.labels)
    if mode == "latent":
        return Outcomes(np.full((1, count - 1), 1 / (count - 1)), Scale())
    if mode == "mean.class":
        return Outcomes(np.arange(1.0, count + 1)[None], Scale(column=mode), True)
    below, cuts = np.tri(count - 1, count), pd.Index(fit.columns[len(fit.names) :])
    sums, column = (below, "cumprob") if mode == "cum.prob" else (1 - below, mode)
    return Outcomes(sums, Scale(column=column), True, "cut", cuts)


def _read_specs(specs: Specs, known: Sequence[str]) -> tuple[list[str], list[str]]:
    """The predictors whose means are wanted, and those that group them."""
    if isinstance(specs, list | tuple) and all(isinstance(name, str) for name in specs):
        return list(specs), []
    if not isinstance(specs, str):
        raise ClassipyError(f'specs must be a name, a list of names or "~ a | b", not {specs!r}.')
    if specs in known or not any(symbol in specs for symbol in "~|*:+("):
        return [] if specs == "1" else [specs], []
    left, right = parse_formula(specs if "~" in specs else f"~ {specs}")
    if left is not None:
        raise ClassipyError(
            "specs has nothing before its ~. For pairs, call .pairs() on the means."
        )
    if isinstance(right, Call) and right.function == "|":
        return names_in(right.arguments[0]), names_in(right.arguments[1])
    return names_in(right), []


def _aliasing_gaps(fit: AnyRegression, x: Floats) -> Floats:
    """How far each row is from the relations among the columns that every training row obeys.

    Whatever has a gap depends on an aliased coefficient, and so cannot be estimated.
    """
    basis, sample = fit.estimate.basis, fit.data.sample
    places, moves = unseen_moves(fit)
    if len(aliased := places - basis.intercept) == 0:
        return np.zeros((len(x), 0))
    centre = basis.centre[aliased]
    gaps = Basis.centred(basis.intercept, basis.centre).columns(x).T @ moves
    squares = sample.total(lambda block: ((block.x[:, aliased] - centre) ** 2).sum(axis=0))
    units = np.sqrt(squares / len(sample)) + 1e-7 * np.abs(centre)
    # A column that is zero in every row has no unit but its size in the grid.
    units = np.where(units > 0, units, np.nan_to_num(np.abs(gaps)).max(axis=0))
    return gaps / np.where(units > 0, units, 1)


def _estimates(fit: AnyRegression, rows: Floats, shares: Floats, outcomes: Outcomes) -> Estimates:
    """`shares` weighs the `rows`: those that are averaged over, by the wanted combinations."""
    (repeats, count), places = shares.shape, np.arange(len(rows)).reshape(shares.shape)
    # A combination that does not exist has no value, so another stands in for it, with no weight.
    rows = rows[np.where(shares > 0, places, places[shares.argmax(axis=0), range(count)]).ravel()]
    shares = shares / np.where(shares.any(axis=0), shares.sum(axis=0), np.nan)
    rule, sums, x = fit.rule, outcomes.sums, np.where(np.isnan(rows[:, -1:]), np.nan, rows[:, :-1])
    eta, z = rule.linear_predictors(x, rows[:, -1]), rule.estimate.basis.columns(x)
    gaps, unsure = _aliasing_gaps(fit, x), rule.without_errors(x)
    if outcomes.of_probabilities:
        with np.errstate(invalid="ignore"):
            values, slopes = sums @ rule.means(eta), np.tensordot(sums, rule.mean_slopes(eta), 1)
        # A probability is not linear, so no difference can cancel what is unknown in it.
        values[:, np.linalg.norm(gaps, axis=1) > Estimates.LEAST_GAP] = np.nan
        gaps, unsure = gaps[:count, :0], np.where(unsure.any(axis=1), np.nan, 0)[:, None]
        unsure = unsure.reshape(repeats, count, 1).sum(axis=0)
    else:
        values, slopes = sums @ eta, np.broadcast_to(sums[..., None], (*sums.shape, len(x)))
    slopes = slopes.reshape(sums.shape[0] * len(eta), repeats, count).transpose(2, 0, 1)
    gradients = slopes @ (z.reshape(len(z), repeats, count) * shares).T
    gradients = gradients.reshape(count * len(sums), -1)
    values = (values.reshape(len(sums), repeats, count) * shares).sum(axis=1).T.ravel()
    gaps, unsure = (each.repeat(len(sums), axis=0) for each in (gaps, unsure))
    return Estimates(
        values, gradients @ rule.covariance.root, gaps, unsure, np.ones(len(values), bool)
    )


def _degrees_of_freedom(fit: AnyRegression) -> float:
    """Those of the fit's own tests, but for two cases in which R's emmeans has others."""
    df, family = fit.rule.covariance.df, getattr(fit.method, "family", "")
    if df is not None and (fit.is_survey or not family.startswith("quasi")):
        return df
    return fit.rank if family == "multinomial" else np.inf


def marginal_means(
    fit: AnyRegression,
    specs: Specs,
    at: Mapping[str, Any] | None,
    kind: str,
    by: Specs | None,
    mode: str | None,
    level: float,
    df: float | None,
) -> MarginalMeans:
    check_choice("type", kind, ("link", "response"))
    check_number("level", level, 0, 1, strict=True)
    if df is None:
        df = _degrees_of_freedom(fit)
    elif df != np.inf:
        check_number("df", df, 1)
    if not isinstance(at, Mapping | None):
        raise ClassipyError('at must be a dict of values by predictor, as in {"x": [1, 2]}.')
    is_aliased = bool(np.isnan(fit.estimate.coefficients).any())
    chosen = value_lists(at or {}, fit.design.predictors)
    grid = ReferenceGrid(fit.data, chosen, is_aliased=is_aliased)
    known = [*grid.axes, _class_name(fit)]
    primary, groups = _read_specs(specs, known)
    groups = list(dict.fromkeys([*groups, *([] if by is None else _read_specs(by, known)[0])]))
    groups = grid.with_outer(groups)
    primary = [name for name in grid.with_outer(list(dict.fromkeys(primary))) if name not in groups]
    outcomes = _outcomes(fit, mode, primary + groups)
    if outcomes.name in grid.axes:
        raise ClassipyError(
            f"A predictor is called {outcomes.name}, as the classes are. Rename it."
        )
    if outcomes.name not in (None, *primary, *groups):  # an average over the classes says nothing
        (groups if primary else primary).append(str(outcomes.name))
    kept = [name for name in primary + groups if name != outcomes.name]
    for name in kept:
        if name not in grid.axes:
            raise ClassipyError(
                f"specs takes the model's predictors ({listing(grid.axes, 10)}), and not {name!r}."
                f"{suggestion(name, known if outcomes.name else grid.axes)}"
            )

    rest = grid.others(kept)
    whole = grid.with_outer(kept + rest) if outcomes.of_probabilities else kept
    whole = list(dict.fromkeys(kept + whole))
    n_sums, n_equations = len(outcomes.sums), len(fit.estimate.working)
    grid.check_size(kept, n_sums * n_equations * max(len(fit.names), 10))
    grid.check_size(whole, len(fit.names) + 1 + 2 * len(fit.labels) * n_equations)
    exists = grid.shares(kept) > 0
    if not exists.any():
        raise ClassipyError("No row has the levels of nested factors that at= puts together.")
    shares = grid.shares(whole).reshape(-1, len(exists))
    estimates = _estimates(fit, grid.averaged(whole), shares, outcomes)
    estimates = replace(estimates, exists=exists.repeat(n_sums))

    # The sums vary fastest in `estimates`. Put the rows in the order of the specs.
    labels = {name: grid.axes[name].labels for name in kept}
    if outcomes.name is not None:
        labels = {outcomes.name: outcomes.labels} | labels
    order = primary + groups
    positions = dict(zip(order, combinations([len(labels[name]) for name in order]), strict=True))
    strides = np.cumprod([1, *map(len, labels.values())])
    rows = sum(
        (s * positions[name] for s, name in zip(strides, labels, strict=False)), np.array([0])
    )
    table = pd.DataFrame({name: labels[name].take(positions[name]) for name in order}, rows * 0)
    if not primary:
        table.insert(0, "1", "overall", allow_duplicates=True)

    notes = fit.notes(of_probabilities=outcomes.name is not None)
    if nests := [f"{inner} %in% {'*'.join(outer)}" for inner, outer in grid.nests.items()]:
        notes = [*notes, f"NOTE: A nesting structure was detected: {', '.join(nests)}"]
    if grid.interacts(kept):
        notes = [*notes, "NOTE: Results may be misleading due to involvement in interactions"]
    title = fit.design.response_name
    framing = Framing(groups, rest, outcomes.scale, kind == "response", float(df), title, notes)
    size = prod(len(labels[name]) for name in primary)
    return MarginalMeans(table.reset_index(drop=True), estimates.take(rows), size, framing, level)
