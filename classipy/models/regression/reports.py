"""What a regression reports: its summary, and any separation of its classes."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import pandas as pd

from classipy.display import Block, Printable, Report, Table
from classipy.errors import listing
from classipy.formula import Design
from classipy.models.regression.solvers.cone import Proof


@dataclass(frozen=True, eq=False, repr=False)
class RegressionSummary(Report):
    """The summary of a regression fit."""

    coefficients: Table
    """Each estimate with its standard error and test."""

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Printable):
    """A proof that a fit's maximum-likelihood estimates do not exist."""

    kind: str
    """"complete" if every row is predicted without error, and otherwise "quasi-complete"."""
    terms: tuple[str, ...]
    """Terms that are enough to separate the classes."""
    infinite: tuple[Any, ...]
    """The coefficients with no finite estimate; for `multinom`, as (class, term)."""
    n_rows: int
    """The number of rows whose class is predicted without error."""
    message: str

    def _blocks(self) -> Sequence[Block]:
        return textwrap.wrap(self.message, 79, break_long_words=False, break_on_hyphens=False)


def describe_separation(
    proof: Proof, design: Design, coefficients: Sequence[Any], n_rows: int, remedy: str
) -> Separation:
    """`coefficients` are the labels of them all, flattened."""
    kind = "quasi-complete" if proof.overlapping.any() else "complete"
    terms = tuple(design.term_labels[group] for group in proof.groups)
    infinite = tuple(compress(coefficients, proof.infinite))
    which = "The estimates"
    if not proof.infinite.all():
        names = [name if isinstance(name, str) else "{}:{}".format(*name) for name in infinite]
        which = f"The estimates for {listing(names)}"
    subject = listing(terms, 10) + (" together" if len(terms) > 1 else "")
    extent = _extent(proof, n_rows, design.classes.labels.tolist())
    message = (
        f"{kind.capitalize()} separation by {subject}: {extent}. {which} do not "
        "exist: the likelihood keeps rising as they go to infinity, so the values shown, their "
        f"standard errors and their z tests mean nothing. {remedy}"
    )
    return Separation(kind, terms, infinite, proof.n_rows, message)


def describe_zeros(
    proof: Proof, design: Design, coefficients: Sequence[Any], n_rows: int, remedy: str
) -> Separation:
    """Under a log link: rows with only zeros, whose mean the model can send to zero."""
    terms = tuple(design.term_labels[group] for group in proof.groups)
    infinite = tuple(compress(coefficients, proof.infinite))
    subject = listing(terms, 10) + (" together" if len(terms) > 1 else "")
    message = (
        f"Separation by {subject}: it sets apart {proof.n_rows:,} of the {n_rows:,} rows, in which "
        f"the response is never above 0. The estimates for {listing(infinite)} do not exist: the "
        "likelihood keeps rising as those rows' means go to 0, so the values shown, their standard "
        f"errors and their tests mean nothing. {remedy}"
    )
    return Separation("quasi-complete", terms, infinite, proof.n_rows, message)


def _extent(proof: Proof, n_rows: int, levels: list[Any]) -> str:
    if not proof.overlapping.any():
        return f"all {n_rows:,} rows are predicted without error"
    if proof.n_rows == 0:
        return "for some rows a class can be ruled out without error"
    verb = "is" if proof.n_rows == 1 else "are"
    text = f"{proof.n_rows:,} of the {n_rows:,} rows {verb} predicted without error"
    apart = [label for label, row in zip(levels, proof.overlapping, strict=True) if not row.any()]
    return text + (f", and no other class overlaps {listing(apart)}" if apart else "")
