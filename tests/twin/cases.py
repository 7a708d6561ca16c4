"""Random data sets, formulas and arguments, as plain frames."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.twin.plain.design import Variable

N_NEW = 8


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


@dataclass(frozen=True)
class Shape:
    """Sizes that a test fixes. Those left at zero are drawn."""

    rows: int = 0
    numbers: int = 0
    """With this, the predictors are just so many numbers."""
    levels: int = 0
    """With this, the predictors are a number and a factor whose levels are in every class."""
    kept_levels: int = 0
    """With this, a subset keeps only so many of the levels."""


@dataclass(frozen=True)
class Case:
    frame: pd.DataFrame
    """The training rows, and then `N_NEW` new ones."""
    kinds: dict
    """For each column, the kind of value that it stands for, which limits how it is stored."""
    terms: list
    subset: object
    chosen: np.ndarray
    weighted: bool
    prior: np.ndarray | None
    odd_rows: list
    """The rows that hold a far value, or on which a column, a level or a class rests."""

    @property
    def formula(self):
        return "y ~ " + " + ".join(":".join(map(str, term)) for term in self.terms)

    @property
    def suits_dask(self):
        learns = "poly" in self.formula or "scale" in self.formula
        return isinstance(self.subset, str | None) and not learns

    @property
    def new_rows(self):
        return np.arange(len(self.frame))[-N_NEW:]


class _Draft:
    """A case under construction."""

    def __init__(self, rng, n, y):
        self.rng, self.n, self.y = rng, n, y
        self.columns, self.kinds, self.variables, self.odd_rows = {}, {}, [], []

    def chance(self, probability):
        return self.rng.random() < probability

    def odd_row(self):
        self.odd_rows.append(int(self.rng.integers(self.n)))
        return self.odd_rows[-1]

    def add(self, name, kind, values, call="{}"):
        self.columns[name], self.kinds[name] = values, kind
        if call:
            self.variables.append(Variable(name, call))

    def signal(self):
        shifts, spreads = self.rng.normal(0, 0.4, 9), self.rng.uniform(0.7, 1.4, 9)
        return shifts[self.y] + spreads[self.y] * self.rng.normal(size=len(self.y))

    def add_number(self, name, call="{}"):
        rng, values = self.rng, self.signal()
        kind = pick(rng, "real", "real", "real", "single", "whole")
        unit = pick(rng, 1, 1, 1, 1, 1e-4, 1e3) if kind != "whole" else pick(rng, 1, 3, 30)
        if self.chance(0.12):
            values[self.odd_row()] = pick(rng, 999, -1e5, 99999999)
        if self.chance(0.15):
            values[-rng.integers(1, N_NEW)] = pick(
                rng, 40, -1e3, 1e6, -1e12, *[1e20] * (kind == "real")
            )
        values = (values + (pick(rng, 100, 1e4, 1e8) if self.chance(0.12) else 0)) * unit
        rounded = {"real": values, "single": values.astype(np.float32), "whole": values.round()}
        self.add(name, kind, rounded[kind].astype(float) + 0.0, call)

    def add_time(self):
        kind = pick(self.rng, "zoned", "zoned", "unzoned", "duration")
        hours = (self.signal() * 30).round() + (0 if kind == "duration" else 24 * 19_800)
        self.add("t", kind, hours / 24)

    def add_factor(self, name, codes, n_labels):
        """`codes` count among `n_labels` possible labels."""
        kind = pick(self.rng, "text", "declared", "declared", "code", "long code")
        if kind.endswith("code"):
            labels = np.arange(n_labels) + (2**60 if kind == "long code" else 0)
        else:
            labels = np.char.add(name, np.char.zfill(np.arange(n_labels).astype(str), 5))
            labels = self.rng.permutation(labels) if kind == "declared" else labels
        call = "factor({})" if kind.endswith("code") else "{}"
        self.add(name, kind, pd.Categorical.from_codes(codes, labels), call)

    def add_small_factor(self, name):
        count = pick(self.rng, 2, 3, 3, 5)
        codes = (self.rng.integers(count, size=len(self.y)) + self.y * (self.signal() > 1)) % count
        if self.chance(0.2):
            codes[self.odd_row()] = count
        n_labels = 33_000 if self.chance(0.01) else pick(self.rng, 6, 6, 130, 300)
        self.add_factor(name, self.rng.choice(n_labels, 6, replace=False)[codes], n_labels)

    def add_logical(self, name, values):
        self.add(name, "logical", pd.Categorical.from_codes(values.astype(int), [False, True]))

    def add_lone_column(self):
        values = np.arange(len(self.y)) == self.odd_row()
        values[-1] = True
        if self.chance(0.5):
            self.add_logical("rare", values)
        else:
            self.add("rare", "whole", values * pick(self.rng, 1.0, 7.0))

    def add_mixed_predictors(self):
        calls = ["{}"] * 8 + ["I({}^2)", "log(abs({}) + 1)", "scale({})", "poly({}, 2)"]
        if self.chance(0.93):
            self.add_number("x", pick(self.rng, *calls))
        if self.chance(0.45) or not self.variables:
            self.add_small_factor("g")
        if self.chance(0.6):
            self.add_number("z")
        if self.chance(0.08):
            self.add_small_factor("h")
        if self.chance(0.15):
            self.add_logical("b", self.signal() > 0)
        if self.chance(0.15):
            self.add_time()
        if self.chance(0.15):
            self.add_lone_column()
        if "z" in self.columns and self.chance(0.06):
            self.add("twice", "real", 2 * self.columns["z"])

    def add_subset(self):
        """The `subset` argument, and which rows it keeps."""
        rng, size = self.rng, len(self.y)
        how = pick(rng, "tenths", "identifier", "mask", "positions")
        codes = rng.integers(4, size=size)
        keeps = (codes < 3)[: self.n]
        if how in ("mask", "positions"):
            return keeps if how == "mask" else np.flatnonzero(keeps), keeps
        codes[0], keeps[0] = -1, False
        if how == "tenths":
            self.add("s", "tenths", np.where(codes < 0, np.nan, (codes + 1) / 10), None)
            return pick(rng, "s <= 0.3", "s != 0.4"), keeps
        labels = 2**60 + np.array([0, 1, 5000, 5001])
        self.add("s", "long code", pd.Categorical.from_codes(codes, labels), None)
        return f"s != {labels[3]}", keeps

    def add_gaps(self):
        learners = {variable.column for variable in self.variables if "poly" in variable.call}
        for name in [name for name in self.columns if name not in {"s", *learners}][:8]:
            if self.chance(0.5) and (name != "w" or np.ptp(self.columns["w"]) > 0):
                self.columns[name][self.rng.integers(len(self.y), size=3)] = np.nan


def _classes(rng, shape, n_classes):
    n = shape.rows or pick(rng, 14, 30, 45, 45, 60, 60, 90)
    y = rng.choice(n_classes, n + N_NEW, p=rng.dirichlet(np.full(n_classes, 12)))
    covering = n_classes * (shape.levels or 2)
    y[:covering] = np.arange(covering) % n_classes
    return n, y


def _add_response(draft, n_classes, ordered):
    kinds = ["text", "declared", "code"] + ["logical"] * (n_classes == 2)
    kind = pick(draft.rng, *kinds[ordered:])
    labels = {"text": list("abcde"), "declared": list("dbeac"), "code": [-1, 2, 10, 11, 12]}
    labels = labels.get(kind, [False, True])[:n_classes]
    draft.add("y", kind, pd.Categorical.from_codes(draft.y, labels), None)


def _many_levels(draft, shape, n_classes):
    """Add the predictors, and give the subset with the rows that it keeps."""
    rng, size = draft.rng, len(draft.y)
    in_use = rng.choice(shape.levels - 1, (shape.kept_levels or shape.levels) - 1, replace=False)
    in_use = np.append(in_use, shape.levels - 1)
    codes = in_use[(rng.integers(len(in_use), size=size) // (1 + draft.y % 2))]
    codes[: n_classes * shape.levels] = np.arange(shape.levels).repeat(n_classes)
    draft.add("x", "real", draft.signal())
    draft.add_factor("g", codes, shape.levels)
    keeps = np.isin(codes, in_use)[: draft.n]
    return keeps if shape.kept_levels else None, keeps


def draw_case(rng, shape, *, many_classes, weights, prior, interactions, ordered=False):
    """The flags say what the model takes."""
    n_classes = pick(rng, 2, 2, 3, 3, 4) if many_classes and not shape.levels else 2
    n_classes += 2 * (ordered and n_classes == 2)
    n, y = _classes(rng, shape, n_classes)
    draft = _Draft(rng, n, y)
    if n_classes > 2 and draft.chance(0.06):
        y[y == 1] = 0
        y[draft.odd_row()] = 1
    subset, keeps = None, np.ones(n, bool)
    if shape.levels:
        subset, keeps = _many_levels(draft, shape, n_classes)
    elif shape.numbers or (n == 14 and draft.chance(0.4)):
        draft.add_number("x")
        for j in range(1, shape.numbers or pick(rng, 11, 12, 13, 14, 15, 20)):
            draft.add(f"v{j}", "real", draft.signal())
    else:
        draft.add_mixed_predictors()
    terms = [(variable,) for variable in draft.variables]
    _add_response(draft, n_classes, ordered)
    weighted = weights and draft.chance(0.35)
    choices = pick(rng, [1.0, 2, 3], [0.0, 1, 1, 1, 2, 5]) if weighted else [1.0]
    draft.add("w", "whole", rng.choice(choices, len(y)), None)
    if shape == Shape():
        if interactions and len(terms) > 1 and draft.chance(0.15):
            terms.append(tuple(draft.variables[:2]))
        if draft.chance(0.25):
            subset, keeps = draft.add_subset()
        if draft.chance(0.3):
            draft.add_gaps()
    given = rng.dirichlet(np.full(n_classes, 4)) if prior and draft.chance(0.3) else None
    frame, chosen = pd.DataFrame(draft.columns), np.flatnonzero(keeps)
    return Case(frame, draft.kinds, terms, subset, chosen, weighted, given, draft.odd_rows)


def give_new_rows_known_levels(rng, case, fitted_rows):
    """Make each factor's new rows hold one or two of the levels that the fit has."""
    for name in sorted({"g", "h"} & set(case.frame)):
        column = case.frame[name].array.copy()
        known = np.unique(column.codes[fitted_rows])
        few = [rng.choice(known), pick(rng, known[0], known[-1])]
        new = case.new_rows[column.codes[case.new_rows] >= 0]
        column[new] = column.categories[np.resize(few, len(new))]
        case.frame[name] = column
