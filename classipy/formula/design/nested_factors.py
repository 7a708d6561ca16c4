"""Factors whose levels exist only within those of others, as classes do within schools."""

from collections.abc import Mapping, Sequence

import numpy as np

from classipy.formula.values import Factor


def _determines(inner: Factor, outer: Factor) -> bool:
    if len(inner.levels) <= len(outer.levels):
        return False
    lookup = np.zeros(len(inner.levels), dtype=outer.codes.dtype)
    lookup[inner.codes] = outer.codes
    return np.array_equal(lookup[inner.codes], outer.codes)


def nesting(
    names: Sequence[str], terms: Sequence[set[str]], observed: Mapping[str, Factor]
) -> dict[str, list[str]]:
    """For each nested one of `names`, those that it lies within.

    `terms` has the predictors of each term, and shows nesting as `a / b` does. The `observed`
    factors show it when each level of one goes with a single level of another.
    """
    companions: dict[str, set[str]] = {}
    for term in terms:
        for name in term:
            companions[name] = companions.get(name, term) & term
    found = {}
    for inner in names:
        outers = {name for name in companions.get(inner, ()) if inner not in companions[name]}
        if inner in observed:
            outers |= {name for name in observed if _determines(observed[inner], observed[name])}
        if outers and (within := [name for name in names if name in outers]):
            found[inner] = within
    return found
