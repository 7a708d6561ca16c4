"""The functions that make, reorder and unmake factors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from math import prod

import numpy as np
import pandas as pd

from classipy.display import format_label
from classipy.errors import listing
from classipy.formula.frames.columns import factorise, text_factor
from classipy.formula.functions.contrasts import chosen_level, read_contrasts
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.operators import constants, flag, rowwise, seq, whole_number
from classipy.formula.language.syntax import deparse
from classipy.formula.limits import MAX_COLUMNS, MAX_SEQUENCE
from classipy.formula.values import (
    ArgumentError,
    Factor,
    Levels,
    Option,
    Value,
    is_categorical,
    level_key,
    numbers,
)
from classipy.numerics.arrays import Floats


def _categories(x: Value) -> Factor:
    factor = factorise(rowwise(x))
    if len(factor.levels) > MAX_COLUMNS:
        raise ArgumentError(
            f"there are {len(factor.levels):,} different values, and the limit is "
            f"{MAX_COLUMNS:,} levels. Leave an identifier out, and cut() a measurement."
        )
    return factor


def _on_held_levels(env: Environment, factor: Factor, *, labelled: bool = False) -> Factor:
    """A factor on the levels found in all the rows, so that `labels=` is the same in each fold."""
    if not labelled:
        env.state.level_lists.add(env.call)
    return env.onto(factor, env.learn(factor.levels_in, from_rows=False), env.call)


def _with_missing_level(factor: Factor) -> Factor:
    if "NA" in factor.levels:
        raise ArgumentError("'NA' is a level already. Fill in the missing values first.")
    codes = np.where(factor.codes < 0, np.int32(len(factor.levels)), factor.codes)
    return Factor(codes, (*factor.levels, "NA"), factor.kind if factor.is_ordered else "factor")


def _labelled(factor: Factor, labels: Value) -> Factor:
    names = constants(labels, "labels")
    if len(names) == 1 < len(factor.levels):
        names = tuple(f"{format_label(names[0])}{i + 1}" for i in range(len(factor.levels)))
    if len(names) != len(factor.levels):
        raise ArgumentError(f"there are {len(factor.levels)} levels but {len(names)} labels.")
    merged = {name: code for code, name in enumerate(dict.fromkeys(names))}
    return factor.recoded([merged[name] for name in names], tuple(merged))


def _factor(
    env: Environment,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    exclude: Value = (None,),
    ordered: Value | None = None,
) -> Factor:
    factor = _categories(x)
    kind = factor.kind
    if ordered is not None or not factor.is_ordered:
        kind = "polynomial" if ordered is not None and flag(ordered, "ordered") else "factor"
    excluded = constants(exclude, "exclude")
    if not excluded:
        factor = _with_missing_level(factor)
    elif unwanted := {level_key(level) for level in excluded if level is not None}:
        factor = factor.onto(tuple(k for k in factor.levels if level_key(k) not in unwanted))
    if levels is None:
        factor = _on_held_levels(env, factor, labelled=labels is not None)
    else:
        given = tuple(level for level in constants(levels, "levels") if level is not None)
        if len(set(map(level_key, given))) < len(given):
            raise ArgumentError("a level is given twice.")
        env.check_spelling(factor, given)
        own = {level_key(level): level for level in factor.levels}
        factor = factor.onto(tuple(own.get(level_key(level), level) for level in given))
    if labels is not None:
        factor = _labelled(factor, labels)
    return Factor(factor.codes, factor.levels, kind)


def _ordered(
    env: Environment, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Value:
    return _factor(env, x, levels, labels, ordered=(True,))


def _with_contrasts(
    env: Environment,
    object_: Value,
    contr: Option = None,
    how_many: Option = None,
    *,
    base: Option = None,
    scores: Option = None,
    levels: Option = None,
) -> Value:
    factor = _factor(env, object_, levels)
    if contr is None and how_many is None and base is None and scores is None:
        return factor

    def held() -> Levels:
        # Positions count through these levels, so a pickle must keep them all.
        env.state.level_lists.discard(env.call)
        return factor.levels

    default = ("poly" if factor.kind == "polynomial" else "treatment",)
    chosen = read_contrasts(held, default if contr is None else contr, how_many, base, scores)
    return replace(factor, contrasts=chosen)


def _as_factor(env: Environment, x: Value) -> Value:
    return x if isinstance(x, Factor) and x.kind not in ("text", "logical") else _factor(env, x)


def _relevel(env: Environment, x: Value, ref: Value) -> Value:
    if not (isinstance(x, Factor) and x.kind in ("factor", "text", "ordered")):
        raise ArgumentError("relevel() needs an unordered factor, as in relevel(factor(x), ...).")
    _categories(x)
    first = env.learn(lambda: chosen_level(x.levels, ref, "ref"), from_rows=False)
    levels = (first, *(level for level in x.levels if level_key(level) != level_key(first)))
    return Factor(x.onto(levels).codes, levels)


def _as_numeric(env: Environment, x: Value) -> Value:
    """Text that spells numbers gives those numbers; any other factor gives its codes from 1."""
    if not (isinstance(x, Factor) and is_categorical(x)):
        return tuple(numbers(x).tolist()) if isinstance(x, tuple) else numbers(x)
    spelt = pd.to_numeric([format_label(level).strip() for level in x.levels], errors="coerce")
    parsed = np.asarray(spelt, dtype=np.float64)
    is_spelt = x.kind == "text" and not np.isnan(parsed).all()
    own = x.levels_in(env.training_rows) if x.kind == "text" else x.levels
    levels = env.learn(lambda: None if is_spelt else own, from_rows=not is_spelt)
    if x.kind != "text":
        env.state.fixed.add(env.call)
    if levels is not None:
        return env.onto(x, levels, env.call).spread(np.arange(1.0, len(levels) + 1), np.nan)
    held = set(x.levels_in(env.training_rows))
    if strays := [t for t, v in zip(x.levels, parsed, strict=True) if v != v and t in held]:
        env.warn(f"{deparse(env.call)} treats {listing(strays)} as missing.")
    return x.spread(parsed, np.nan)


def _respell(spell: Callable[[str], str], env: Environment, x: Value) -> Value:
    factor = _categories(x)
    codes, names = pd.factorize(np.array([spell(format_label(k)) for k in factor.levels], "O"))
    return text_factor(factor.spread(codes, -1), names.tolist())


def _interaction(
    env: Environment,
    x: Value,
    /,
    *others: Value,
    drop: Value = (False,),
    sep: Value = (".",),
    lex_order: Value = (False,),
) -> Value:
    factors = [_categories(value) for value in (x, *others)]
    if prod(len(factor.levels) for factor in factors) > MAX_COLUMNS:
        raise ArgumentError(f"there would be more than {MAX_COLUMNS:,} levels, the limit.")
    slowest_first = slice(None, None, 1 if flag(lex_order, "lex.order") else -1)
    codes = np.zeros(len(env.table), dtype=np.int64)
    for factor in factors[slowest_first]:
        missing = (codes < 0) | (factor.codes < 0)
        codes = np.where(missing, -1, codes * len(factor.levels) + factor.codes)
    joiner = "".join(map(format_label, constants(sep, "sep")))
    if len(joiner) > 20:
        raise ArgumentError("sep may have 20 characters.")
    cells = product(*(map(format_label, factor.levels) for factor in factors[slowest_first]))
    names = tuple(joiner.join(cell[slowest_first]) for cell in cells)
    if len(set(names)) < len(names):
        raise ArgumentError('two combinations get the same name. Choose another sep, such as "_".')
    crossed = Factor(codes, names)
    return _on_held_levels(env, crossed) if flag(drop, "drop") else crossed


def _colon(env: Environment, x: Value, y: Value) -> Value:
    """Inside a call: a sequence of numbers, or two factors crossed."""
    if isinstance(x, Factor) and isinstance(y, Factor):
        return _interaction(env, x, y, sep=(":",), lex_order=(True,))
    if not (isinstance(x, tuple) and isinstance(y, tuple)):
        raise ArgumentError("inside a call, : makes a sequence or crosses factors. Use * instead.")
    return seq(env, x, y)


def _equal_breaks(x: Floats, count: int) -> Floats:
    """Equal intervals over the range, whose ends move out by a thousandth of it."""
    x = x[~np.isnan(x)]
    if len(x) == 0 or not np.isfinite(x).all():
        raise ArgumentError("the values must be finite, and not all missing.")
    low, high = x.min(), x.max()
    margin = (high - low or abs(low) or 1.0) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    breaks = low + np.arange(count + 1) * ((high - low) / count)
    breaks[[0, -1]] = low - margin, high + margin
    return breaks


def interval_names(breaks: Floats, digits: int, right: bool, closed: bool) -> tuple[str, ...]:
    top = " Inf" if breaks[0] == -np.inf else "Inf"  # R pads the two infinities to one width
    for shown in range(digits, max(digits, 12) + 1):
        ends = [f"{end + 0.0:.{shown}g}" for end in breaks]
        ends = [end.replace("-inf", "-Inf").replace("inf", top) for end in ends]
        if len(set(ends)) == len(ends):
            break
    else:
        return tuple(f"Range_{i}" for i in range(1, len(breaks)))
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed:
        edge = 0 if right else -1
        names[edge] = f"[{names[edge][1:-1]}]"
    return tuple(names)


def _cut(
    env: Environment,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = (False,),
    right: Value = (True,),
    dig_lab: Value = (3.0,),
    ordered_result: Value = (False,),
) -> Value:
    values = numbers(rowwise(x))
    ends = np.sort(numbers(constants(breaks, "breaks")))
    if len(ends) == 1:
        count = whole_number(breaks, "the number of intervals", 2, MAX_SEQUENCE)
        compared = ends = env.learn(lambda: _equal_breaks(env.observed(values).values, count))
    else:
        values, compared = env.as_stored(values), env.as_stored(ends)
    if len(ends) < 2 or not (np.diff(ends) > 0).all():
        raise ArgumentError("the breaks must be two or more different numbers.")
    on_right, closed = flag(right, "right"), flag(include_lowest, "include.lowest")
    codes = np.searchsorted(compared, values, side="left" if on_right else "right") - 1
    codes[codes == len(ends) - 1] = -1
    if closed:
        codes[values == compared[0 if on_right else -1]] = 0 if on_right else len(ends) - 2
    names = interval_names(ends, whole_number(dig_lab, "dig.lab", 1, 22), on_right, closed)
    ordered = flag(ordered_result, "ordered_result")
    factor = Factor(codes, names, "polynomial" if ordered else "factor")
    if labels == (False,):
        return factor.spread(np.arange(1.0, len(ends)), np.nan)
    return factor if labels is None else _labelled(factor, labels)


_SPELLINGS: dict[str, Callable[[str], str]]
_SPELLINGS = {"as.character": str, "tolower": str.lower, "toupper": str.upper, "trimws": str.strip}
LEVEL_PER_VALUE: dict[str, Callable[..., Value]] = {
    "factor": _factor,
    "C": _with_contrasts,
    **dict.fromkeys(("ordered", "as.ordered"), _ordered),
    "as.factor": _as_factor,
    "interaction": _interaction,
    "addNA": lambda env, x: _with_missing_level(_categories(x)),
}
"""The functions that make a level of each distinct number."""
READS_LEVELS: dict[str, Callable[..., Value]] = LEVEL_PER_VALUE | {
    **{name: partial(_respell, spell) for name, spell in _SPELLINGS.items()},
    "relevel": _relevel,
    "droplevels": lambda env, x: _factor(env, x),
}
"""The functions whose result depends on which levels their arguments hold."""
FUNCTIONS: dict[str, Callable[..., Value]] = READS_LEVELS | {
    **dict.fromkeys(("as.numeric", "as.double"), _as_numeric),
    "as.integer": lambda env, x: np.trunc(numbers(_as_numeric(env, rowwise(x)))),
    "as.vector": lambda env, x: _respell(str, env, x) if is_categorical(x) else rowwise(x),
    "cut": _cut,
    ":": _colon,
}
