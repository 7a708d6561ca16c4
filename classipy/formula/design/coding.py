"""From terms and variables to the columns of the design matrix, by R's rules and with R's names."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from classipy.display import format_label
from classipy.errors import ClassipyError
from classipy.formula.functions.contrasts import baseline, contrast_matrix, suffixes
from classipy.formula.functions.variables import Variables
from classipy.formula.language.syntax import deparse_each
from classipy.formula.language.terms import Term, Terms
from classipy.formula.limits import MAX_CELLS, MAX_COLUMNS
from classipy.formula.values import Contrasts, Factor, Levels, MatrixVariable
from classipy.numerics.arrays import Floats, Ints

MOST_ORDERED_LEVELS = 95
MOST_CONTRASTED_LEVELS = 5_000
"""Of contrasts that are held as a square matrix."""


class TooLarge(ClassipyError):
    """The design would pass the limits."""


class Piece(NamedTuple):
    """One variable's columns within a term."""

    variable: int
    suffixes: Sequence[str]
    baseline: int | None = None
    """For indicators: the position of the level that has no column, if one has none."""
    contrasts: Floats | None = None
    """For other contrasts: columns by levels."""


@dataclass(frozen=True, eq=False)
class Coding:
    names: tuple[str, ...]
    assign: Ints
    copies: tuple[tuple[int, list[int]], ...]
    """Runs of columns that are variables as they stand: the first column, and the variables."""
    products: tuple[tuple[int, tuple[Piece, ...]], ...]
    """Every other term: its first column, and the pieces whose product it is."""
    levels: Mapping[int, Levels]
    """The levels of each variable that is a factor."""
    coded_columns: Mapping[int, tuple[str, ...]]
    """The levels of each column that holds a factor's codes."""


class Coder:
    """Codes terms in order, since a factor's coding depends on the terms before it."""

    def __init__(
        self, terms: Terms, variables: Variables, levels: Mapping[int, Levels], n_rows: int
    ) -> None:
        self.terms, self.variables, self.levels, self.n_rows = terms, variables, levels, n_rows
        self.labels = deparse_each(terms.variables)
        self.needs_constant = not terms.intercept
        self.seen_variables: set[int] = set()
        self.interactions: defaultdict[int, set[Term]] = defaultdict(set)
        self.n_columns = 0

    def code(self, as_codes: bool) -> Coding:
        """Decide the design's columns, refusing a design that is too large."""
        terms, variables, levels, labels = self.terms, self.variables, self.levels, self.labels
        if as_codes and terms.terms and len(terms.terms[-1]) > 1:
            raise ClassipyError(
                f"This model takes each variable on its own, so it has no interactions such as "
                f"{terms.labels()[-1]}. Join the terms with +, or use interaction(a, b)."
            )
        special = {i for i, each in variables.others.items() if type(each) is MatrixVariable}
        if not as_codes:
            special.update(levels)
        names: list[str] = []
        widths = np.ones(len(terms.terms), np.intp)
        copies, products = [], []
        n_main = bisect_right(terms.terms, 1, key=len)
        # Without interactions no term asks what came before, so a run of columns is just a slice.
        crossed = n_main < len(terms.terms)
        mains = [term[0] for term in terms.terms[:n_main]] if crossed else list(range(n_main))
        apart = [at for at, i in enumerate(mains) if i in special] if crossed else sorted(special)
        for last, at in pairwise([-1, *apart, *range(n_main, len(terms.terms) + 1)]):
            if run := mains[last + 1 : at]:
                copies.append((len(names), run))
                names += [labels[i] for i in run] if crossed else labels[last + 1 : at]
                self.seen_variables.update(run if crossed else ())
            for term in terms.terms[at : at + 1]:
                pieces = self.pieces(term)
                products.append((len(names), pieces))
                columns = [labels[term[0]] + suffix for suffix in pieces[0].suffixes]
                for piece in pieces[1:]:
                    label = labels[piece.variable]
                    columns = [f"{c}:{label}{suffix}" for suffix in piece.suffixes for c in columns]
                names += columns
                widths[at] = len(columns)
        coded = {
            start + j: tuple(map(format_label, levels[i]))
            for start, run in (copies if as_codes else ())
            for j, i in enumerate(run)
            if i in levels
        }
        assign = np.arange(len(widths)).repeat(widths)
        assign.flags.writeable = False
        return Coding(tuple(names), assign, tuple(copies), tuple(products), levels, coded)

    def pieces(self, term: Term) -> tuple[Piece, ...]:
        # Before the levels are named, which takes a while if there are very many.
        self.check_size(term, max(len(self.levels.get(i, ())) - 1 for i in term))
        pieces = tuple([self.piece(i, term) for i in term])
        self.seen_variables.update(term)
        if len(term) > 1:
            for i in term:
                self.interactions[i].add(term)
        width = prod(len(piece.suffixes) for piece in pieces)
        self.check_size(term, width)
        self.n_columns += width
        return pieces

    def check_size(self, term: Term, width: int) -> None:
        total = self.n_columns + width
        if total > MAX_COLUMNS or total * self.n_rows > MAX_CELLS:
            label = ":".join(self.labels[i] for i in term)
            raise TooLarge(
                f"At the term {label}, the design has grown to {total:,} "
                f"columns of {self.n_rows:,} rows. The limits are {MAX_COLUMNS:,} columns and "
                f"{MAX_CELLS:,} cells. Use fewer interactions, or merge rare levels."
            )

    def lies_within_earlier_term(self, rest: Term) -> bool:
        if len(rest) < 2:
            return self.seen_variables.issuperset(rest)
        earlier = min((self.interactions[i] for i in rest), key=len)
        return rest in earlier or any(map(set(rest).issubset, earlier))

    def piece(self, i: int, term: Term) -> Piece:
        variable = self.variables[i]
        if not isinstance(variable, Factor):
            return Piece(i, variable.names if isinstance(variable, MatrixVariable) else ("",))
        levels = self.levels[i]
        in_full, self.needs_constant = self.needs_constant, False
        if in_full or not self.lies_within_earlier_term(tuple([j for j in term if j != i])):
            return Piece(i, list(map(format_label, levels)))
        default = Contrasts("poly" if variable.kind == "polynomial" else "treatment")
        chosen = (variable.contrasts or default) if len(levels) > 1 else Contrasts()
        if (left_out := baseline(chosen, levels)) is not None:
            return Piece(i, suffixes(chosen, levels), left_out)
        most = MOST_ORDERED_LEVELS if chosen.kind == "poly" else MOST_CONTRASTED_LEVELS
        if len(levels) > most:
            raise ClassipyError(
                f"The factor {self.labels[i]} has {len(levels):,} levels, and contr.{chosen.kind} "
                f"allows {most:,}. Use factor() or as.numeric() in its place."
            )
        return Piece(i, suffixes(chosen, levels), contrasts=contrast_matrix(chosen, levels))
