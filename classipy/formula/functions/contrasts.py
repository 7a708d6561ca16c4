"""The contrasts that `C()` can choose: its arguments, and each kind's matrix and names."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from classipy.display import format_label
from classipy.errors import listing, suggestion
from classipy.formula.functions.bases import learn_polynomials
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.observed import Observed
from classipy.formula.functions.operators import constants, whole_number
from classipy.formula.limits import MAX_COLUMNS
from classipy.formula.values import (
    ArgumentError,
    Contrasts,
    Levels,
    Option,
    Value,
    is_categorical,
    level_key,
    numbers,
)
from classipy.numerics.arrays import Floats

KINDS = ("treatment", "sum", "helmert", "poly", "SAS", "sdif")
OFFERED = (
    "The contrasts are contr.treatment, contr.sum, contr.helmert, contr.poly, contr.SAS and "
    'contr.sdif, as in C(g, contr.sum) or C(g, contr.treatment, base = "b").'
)


def chosen_level(levels: Levels, choice: Value, name: str) -> object:
    """The level that an argument gives by its label in quotes, or by its position from 1."""
    if not is_categorical(constants(choice, name)):
        return levels[whole_number(choice, f"{name}, as a position,", 1, len(levels)) - 1]
    wanted = constants(choice, name)[0]
    for level in levels:
        if wanted in (format_label(level), level_key(level)):
            return level
    hint = suggestion(wanted, map(format_label, levels))
    raise ArgumentError(f"{wanted!r} is not among the levels, {listing(levels)}.{hint}")


def _matrix_call(kind: str, env: Environment, n: Option = None, detail: Option = None) -> Value:
    """A call such as `contr.sum(4)` stands for its kind, its size, and any base or scores."""
    size = None if n is None else whole_number(n, "the number of levels", 2, MAX_COLUMNS)
    return (f"contr.{kind}", size, *(() if detail is None else constants(detail, "the option")))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f"contr.{kind}": partial(_matrix_call, kind) for kind in KINDS},
    "contr.treatment": lambda env, n=None, base=None: _matrix_call("treatment", env, n, base),
    "contr.poly": lambda env, n=None, scores=None: _matrix_call("poly", env, n, scores),
}


def read_contrasts(
    held: Callable[[], Levels], contr: Value, how_many: Option, base: Option, scores: Option
) -> Contrasts:
    """The arguments of `C()`. `held` gives the levels, for those arguments that count them."""
    name, *details = constants(contr, "contr")
    kind = str(name).removeprefix("MASS::").removeprefix("stats::").removeprefix("contr.")
    if kind not in KINDS:
        raise ArgumentError(f"these are not contrasts that a formula can choose. {OFFERED}")
    size, *option = details or [None]
    if size is not None and size != len(held()):
        raise ArgumentError(
            f"the contrasts are for {size} levels, but there are {len(held())}. Write {name} alone."
        )
    if option and kind == "poly":
        scores = tuple(option)
    elif option:
        base = tuple(option)
    for argument, value, owner in (("base", base, "treatment"), ("scores", scores, "poly")):
        if value is not None and kind != owner:
            raise ArgumentError(f"{argument} goes only with contr.{owner}.")
    return Contrasts(
        kind,
        None if how_many is None else whole_number(how_many, "how.many", 1, MAX_COLUMNS),
        None if base is None else level_key(chosen_level(held(), base, "base")),
        None if scores is None else _scores(held(), scores),
        None if size is None else {level_key(k): str(i) for i, k in enumerate(held(), 1)},
    )


def _scores(levels: Levels, given: Value) -> dict[str, float]:
    scores = numbers(constants(given, "scores"))
    if not len(scores) == len(np.unique(scores[np.isfinite(scores)])) == len(levels):
        raise ArgumentError(f"scores must be {len(levels)} different numbers, one for each level.")
    return dict(zip(map(level_key, levels), scores.tolist(), strict=True))


def baseline(contrasts: Contrasts, levels: Levels) -> int | None:
    """The level that has no column, if the contrasts are indicators of the other levels."""
    if contrasts.kind == "SAS":
        return len(levels) - 1
    if contrasts.kind != "treatment":
        return None
    keys = [] if contrasts.base is None else list(map(level_key, levels))
    return keys.index(contrasts.base) if contrasts.base in keys else 0


def suffixes(contrasts: Contrasts, levels: Levels) -> Sequence[str]:
    """What R adds to the factor's name for each of its columns."""
    numbered = contrasts.numbers
    labels = [numbered[level_key(k)] if numbered else format_label(k) for k in levels]
    if (left_out := baseline(contrasts, levels)) is not None:
        names = labels[:left_out] + labels[left_out + 1 :]
    elif contrasts.kind == "sdif":
        names = [f"{later}-{earlier}" for earlier, later in pairwise(labels)]
    elif contrasts.kind == "poly":
        names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))]
    else:
        names = list(map(str, range(1, len(levels))))
    return names[: len(levels) - 1][: contrasts.how_many]


def contrast_matrix(contrasts: Contrasts, levels: Levels) -> Floats:
    """Columns by levels, for the kinds that have no baseline."""
    from formulaic.transforms.contrasts import DiffContrasts, HelmertContrasts, SumContrasts

    if contrasts.kind == "poly":
        given = contrasts.scores
        scores = np.array(
            [given[level_key(k)] if given else i for i, k in enumerate(levels)], float
        )
        return learn_polynomials(Observed(scores), len(levels) - 1)(scores)[: contrasts.how_many]
    coder = {"sum": SumContrasts, "helmert": HelmertContrasts, "sdif": DiffContrasts}[
        contrasts.kind
    ]
    matrix = coder().get_coding_matrix(list(range(len(levels)))).to_numpy(float)
    return np.ascontiguousarray(matrix.T[: contrasts.how_many])
