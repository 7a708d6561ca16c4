"""R's arithmetic, comparison and logic, and the functions that work row by row."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import scipy.special

from classipy.display import format_label, round_decimals, signif
from classipy.errors import listing
from classipy.formula.frames.columns import days_of_text, factorise, text_factor
from classipy.formula.functions.environment import Environment
from classipy.formula.language.syntax import Call
from classipy.formula.limits import MAX_LENGTH, MAX_SEQUENCE
from classipy.formula.values import (
    LARGEST_EXACT,
    ArgumentError,
    Constants,
    Factor,
    MatrixVariable,
    Option,
    Value,
    is_categorical,
    is_missing,
    level_key,
    logical,
    numbers,
    sort_key,
)
from classipy.numerics.arrays import Floats


def number(value: Value, name: str) -> float:
    """An argument that must be one finite number."""
    only = value[0] if isinstance(value, tuple) and len(value) == 1 else None
    if isinstance(only, int | float) and math.isfinite(only):
        return float(only)
    raise ArgumentError(f"{name} must be a single number.")


def whole_number(value: Value, name: str, least: int, most: int) -> int:
    count = number(value, name)
    if not (count.is_integer() and least <= count <= most):
        raise ArgumentError(f"{name} must be a whole number from {least} to {most:,}.")
    return int(count)


def flag(value: Value, name: str) -> bool:
    if not isinstance(value, tuple) or value not in ((True,), (False,)):
        raise ArgumentError(f"{name} must be TRUE or FALSE.")
    return bool(value[0])


def constants(value: Value, name: str) -> Constants:
    if not isinstance(value, tuple):
        raise ArgumentError(f"{name} must be written out, as in c(1, 2), and not be a column.")
    return value


def rowwise(value: Value) -> np.ndarray[Any, Any] | Factor:
    if isinstance(value, tuple | MatrixVariable):
        raise ArgumentError("the first argument must be one column of the data.")
    return value


def _all_constant(*values: Value) -> bool:
    """Whether no value is a column. R would recycle a list down a column; that is refused."""
    lengths = [len(value) for value in values if isinstance(value, tuple)]
    constant = len(lengths) == len(values)
    if len(set(lengths) - {1}) > constant:
        raise ArgumentError(
            "a list of values cannot be paired with the rows. To test for several, use %in%."
        )
    return constant


def _arithmetic(function: Callable[..., Floats], env: Environment, *values: Value) -> Value:
    constant = _all_constant(*values)
    operands = [numbers(value) for value in values]
    result = function(*operands)
    if constant:
        return tuple(result.tolist())
    undefined = np.isnan(result)
    if undefined.any():
        for operand in operands:
            undefined &= ~np.isnan(operand)
        if count := np.count_nonzero(undefined[env.training_rows]):
            env.undefined(env.call, int(count))
    return result


def _unary(function: Callable[[Floats], Floats]) -> Callable[..., Value]:
    return lambda env, x: _arithmetic(function, env, x)


def _binary(function: Callable[[Floats, Floats], Floats]) -> Callable[..., Value]:
    return lambda env, x, y: _arithmetic(function, env, x, y)


def _signed(function: np.ufunc, env: Environment, x: Value, y: Option = None) -> Value:
    if y is None and isinstance(x, tuple) and all(type(item) is int for item in x):
        return tuple(function(0, np.array(x, dtype=object)))
    return _arithmetic(function, env, *(((0.0,), x) if y is None else (x, y)))


def _log(env: Environment, x: Value, base: Option = None) -> Value:
    if base is None:
        return _arithmetic(np.log, env, x)
    return _arithmetic(lambda a, b: np.log(a) / np.log(b), env, x, base)


def _round(env: Environment, x: Value, digits: Value = (0.0,)) -> Value:
    places = whole_number(digits, "digits", -20, 20)
    return _arithmetic(partial(round_decimals, decimals=places), env, x)


def _signif(env: Environment, x: Value, digits: Value = (6.0,)) -> Value:
    return _arithmetic(partial(signif, digits=whole_number(digits, "digits", 1, 22)), env, x)


def _integer_division(x: Floats, y: Floats) -> Floats:
    return np.where(y == 0, x / y, np.floor_divide(x, y))


def _extreme(strict: np.ufunc, lenient: np.ufunc) -> Callable[..., Value]:
    def apply(env: Environment, x: Value, /, *others: Value, na_rm: Value = (False,)) -> Value:
        pick = lenient if flag(na_rm, "na.rm") else strict
        return _arithmetic(lambda *operands: reduce(pick, operands), env, x, *others)

    return apply


def _truth(constant: bool, truth: Any, unknown: Any) -> Value:
    if constant:
        return tuple(np.where(unknown, np.array(None), truth).tolist())
    return logical(truth, unknown)


def _and(env: Environment, x: Value, y: Value) -> Value:
    constant = _all_constant(x, y)
    a, b = numbers(x), numbers(y)
    false = (a == 0) | (b == 0)
    return _truth(constant, ~false, ~false & (np.isnan(a) | np.isnan(b)))


def _not(env: Environment, x: Value) -> Value:
    a = numbers(x)
    return _truth(isinstance(x, tuple), a == 0, np.isnan(a))


def _or(env: Environment, x: Value, y: Value) -> Value:
    if is_categorical(y):
        raise ArgumentError(
            '| means "or", and needs a condition on each side, as in g == "a" | g == "b".'
        )
    return _not(env, _and(env, _not(env, x), _not(env, y)))


def _as_labels(value: Value) -> Factor:
    if isinstance(value, tuple):
        codes, found = pd.factorize(np.array(value, dtype=object))
        return Factor(codes, tuple(found.tolist()), "text")
    return factorise(rowwise(value))


def _text_as_number(env: Environment, value: Value) -> Value:
    """Let a numeric column be compared with "2005", and a date with "2005-01-31"."""
    if not (isinstance(value, tuple) and is_categorical(value)):
        return value
    times = next(iter(env.times_in(env.call)), None)

    def parse(text: str) -> float:
        for read in (int, float, partial(days_of_text, column=times)):
            with suppress(ValueError):
                return read(text)
        raise ArgumentError(
            f"{times.kind if times else 'numbers'} cannot be compared with the text {text!r}."
        )

    return tuple(parse(item) if isinstance(item, str) else item for item in value)


def _comparable(env: Environment, x: Value, y: Value) -> tuple[Any, Any]:
    """Two values as arrays that compare in the precision of the data."""
    a, b = numbers(x), numbers(y)
    whole = any(isinstance(v, np.ndarray) and v.dtype.kind in "iuO" for v in (x, y))
    if whole and all((np.abs(side) >= LARGEST_EXACT).any() for side in (a, b)):
        return _exactly(x), _exactly(y)
    return env.as_stored(a), env.as_stored(b)


def _exactly(value: Value) -> Any:
    """Python's own numbers, whose comparisons never round."""
    if isinstance(value, tuple):
        value = tuple(np.nan if item is None else item for item in value)
    return np.array(value, dtype=object)


def _ranks(env: Environment, x: Value, y: Value, *, ordering: bool) -> tuple[Floats, Floats]:
    """Two sets of labels as numbers that compare as they do."""
    a, b = _as_labels(x), _as_labels(y)
    scale = next((f.levels for f in (a, b) if f.is_ordered), None)
    if not ordering or scale is None:
        if ordering and (a.kind != "text" or b.kind != "text"):
            raise ArgumentError("the levels of an unordered factor have no order. Use == or %in%.")
        if ordering and any(not isinstance(level, str) for level in a.levels + b.levels):
            raise ArgumentError("text cannot be ordered against numbers. Use as.numeric().")
        scale = tuple(sorted(set(map(level_key, a.levels + b.levels)), key=sort_key))
    else:
        # New rows are ranked on the training data's scale, where an unseen level has no place.
        scale = env.learn(partial(tuple, scale), from_rows=False)
        if env.replaying:
            a, b = env.onto(a, scale, env.call), env.onto(b, scale, env.call)
        held = a.levels_in() + b.levels_in()
        if strays := set(map(level_key, held)) - set(map(level_key, scale)):
            raise ArgumentError(f"{listing(sorted(strays))} is not among {listing(scale)}.")
    ranks = np.arange(len(scale), dtype=np.float64)
    return a.onto(scale).spread(ranks, np.nan), b.onto(scale).spread(ranks, np.nan)


def _compare(function: np.ufunc, env: Environment, x: Value, y: Value) -> Value:
    constant = _all_constant(x, y)
    if isinstance(x, np.ndarray) or isinstance(y, np.ndarray):
        x, y = _text_as_number(env, x), _text_as_number(env, y)
    if is_categorical(x) or is_categorical(y):
        env.check_spelling(x, y)
        a, b = _ranks(env, x, y, ordering=function in _ORDERINGS.values())
    else:
        a, b = _comparable(env, x, y)
    return _truth(constant, function(a, b), is_missing(a) | is_missing(b))


def _is_in(env: Environment, x: Value, table: Value) -> Value:
    wanted, column = constants(table, "the right side"), rowwise(x)
    if isinstance(column, np.ndarray) or not (is_categorical(column) or is_categorical(wanted)):
        found = np.isin(*_comparable(env, column, _text_as_number(env, wanted)))
    else:
        env.check_spelling(column, wanted)
        keys = {level_key(label) for label in wanted if label is not None}
        found = column.spread([level_key(level) in keys for level in column.levels], False) > 0
    return logical(np.where(is_missing(column), None in wanted, found))


def _ifelse(env: Environment, test: Value, yes: Value, no: Value) -> Value:
    _all_constant(rowwise(test), yes, no)
    condition = numbers(test)
    if is_categorical(yes) or is_categorical(no):
        a, b = _as_labels(yes), _as_labels(no)
        names = tuple(dict.fromkeys(map(format_label, a.levels + b.levels)))
        codes = np.where(condition != 0, a.onto(names).codes, b.onto(names).codes)
        return text_factor(np.where(np.isnan(condition), -1, codes), list(names))
    chosen = np.where(condition != 0, numbers(yes), numbers(no))
    chosen[np.isnan(condition)] = np.nan
    return logical(chosen > 0, np.isnan(chosen)) if _is_logical(yes) and _is_logical(no) else chosen


def _is_logical(value: Value) -> bool:
    return isinstance(value[0], bool | None) if isinstance(value, tuple) else type(value) is Factor


def _combine(env: Environment, *values: Value) -> Value:
    if len(values) == 1 and isinstance(values[0], np.ndarray):
        return values[0]
    return tuple(item for value in values for item in constants(value, "each value"))


def _paste(env: Environment, *values: Value, sep: Value = (" ",)) -> Value:
    """For labels, as in paste0("Q", 1:4)."""
    if not (values and _all_constant(*values)):
        raise ArgumentError("only written values can be pasted. For columns, use interaction().")
    parts = [[format_label(item) for item in constants(value, "each value")] for value in values]
    joiner, count = "".join(map(format_label, constants(sep, "sep"))), max(map(len, parts))
    if count * sum(max(map(len, part)) + len(joiner) for part in parts) > MAX_LENGTH:
        raise ArgumentError(f"the labels would have more than {MAX_LENGTH:,} characters.")
    return tuple(joiner.join(part[i % len(part)] for part in parts) for i in range(count))


def seq(
    env: Environment, from_: Value, to: Value, by: Option = None, length_out: Option = None
) -> Value:
    start, stop = number(from_, "from"), number(to, "to")
    if length_out is not None:
        count = whole_number(length_out, "length.out", 1, MAX_SEQUENCE)
        return tuple(np.linspace(start, stop, count).tolist())
    step = (1.0 if stop >= start else -1.0) if by is None else number(by, "by")
    if step == 0 or not 0 <= (stop - start) / step < MAX_SEQUENCE:
        raise ArgumentError(f"a sequence must reach its end within {MAX_SEQUENCE:,} steps.")
    return tuple((start + step * np.arange(int((stop - start) / step + 1e-10) + 1)).tolist())


def _cbind(env: Environment, *values: Value) -> Value:
    if _all_constant(*values):
        raise ArgumentError("give columns of the data.")
    assert isinstance(env.call, Call)
    env.reserve(len(values))
    given = zip(env.call.keywords, env.call.arguments, strict=True)
    names = [keyword or (each if isinstance(each, str) else "") for keyword, each in given]
    if not any(names):
        names = [str(j + 1) for j in range(len(names))]
    columns = np.stack(np.broadcast_arrays(*map(numbers, values)))
    return columns[0] if len(columns) == 1 else MatrixVariable(columns, tuple(names))


_SAME_IN_NUMPY = "abs sqrt exp expm1 log2 log10 log1p sin cos tan sinh cosh tanh floor trunc sign"
_UNARY: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "asinh", "atanh")},
    "ceiling": np.ceil,
    "lgamma": scipy.special.gammaln,
    "plogis": scipy.special.expit,
    "qlogis": scipy.special.logit,
    "pnorm": scipy.special.ndtr,
    "qnorm": scipy.special.ndtri,
    "offset": np.asarray,
}
_BINARY: dict[str, Callable[[Floats, Floats], Floats]]
_BINARY = {"*": np.multiply, "/": np.divide, "^": np.power, "%%": np.mod, "%/%": _integer_division}
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_COMPARISONS = {"==": np.equal, "!=": np.not_equal, **_ORDERINGS}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _unary(function) for name, function in _UNARY.items()},
    **dict.fromkeys(("(", "I"), lambda env, x: x),
    **{name: _binary(function) for name, function in _BINARY.items()},
    **{name: partial(_compare, function) for name, function in _COMPARISONS.items()},
    "+": partial(_signed, np.add),
    "-": partial(_signed, np.subtract),
    "&": _and,
    "|": _or,
    "!": _not,
    "%in%": _is_in,
    "c": _combine,
    "seq": seq,
    "cbind": _cbind,
    "paste": _paste,
    "paste0": lambda env, *values: _paste(env, *values, sep=("",)),
    "xor": lambda env, x, y: _compare(np.not_equal, env, _not(env, x), _not(env, y)),
    "as.logical": lambda env, x: _not(env, _not(env, x)),
    **dict.fromkeys(("log", "logb"), _log),
    "signif": _signif,
    "atan2": lambda env, y, x: _arithmetic(np.arctan2, env, y, x),
    "diff": lambda env, x: tuple(np.diff(numbers(constants(x, "its argument"))).tolist()),
    "is.finite": lambda env, x: logical(np.isfinite(numbers(rowwise(x)))),
    "round": _round,
    "ifelse": _ifelse,
    "is.na": lambda env, x: logical(is_missing(rowwise(x))),
    "pmin": _extreme(np.minimum, np.fmin),
    "pmax": _extreme(np.maximum, np.fmax),
}
