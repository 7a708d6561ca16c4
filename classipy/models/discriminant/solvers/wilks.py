"""Wilks' lambda: the determinant of the scatter within classes over that of the total scatter."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import blas

from classipy.models.discriminant.solvers.covariances import log_determinants
from classipy.models.discriminant.solvers.linear import TOLERANCE
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.diagonal import centre_means
from classipy.numerics.generative import is_constant
from classipy.numerics.roots import independent_columns, qr_root

# Terms whose p-values differ by less than this share are tied, and the first of them enters.
TIED = 1e-9


def between_root(counts: Ints, means: Floats) -> Floats:
    """A root of the scatter between classes."""
    return np.sqrt(counts)[:, None] * centre_means(counts, means)[1]


def eigenvalues(counts: Ints, means: Floats, whitening: Floats) -> Floats:
    """Along each canonical variate, the scatter between classes over that within."""
    spreads = np.linalg.svd(between_root(counts, means) @ whitening, compute_uv=False)
    return spreads[: len(counts) - 1] ** 2 / (counts.sum() - len(counts))


def bartlett_tests(eigenvalues: Floats, counts: Ints, rank: int) -> dict[str, Floats]:
    """For each variate, the test that neither it nor a later one separates the classes."""
    logs, earlier = np.log1p(eigenvalues)[::-1].cumsum()[::-1], np.arange(len(eigenvalues))
    chisq = (counts.sum() - 1 - (rank + len(counts)) / 2) * logs
    df = (rank - earlier) * (len(counts) - 1 - earlier)
    return {
        "Wilks": np.exp(-logs),
        "Chisq": chisq,
        "Df": df,
        "Pr(>Chisq)": special.chdtrc(df, chisq),
    }


def rao_test(log_lambda: Floats, width: Ints | int, between: int, within: int) -> Floats:
    """Rao's F and its p-value, for `width` columns and the given degrees of freedom.

    It is exact for up to two columns or three classes.
    """
    df = np.multiply(width, between, dtype=float)
    power = np.where(df > 2, np.sqrt(abs(df**2 - 4) / np.maximum(width**2 + between**2 - 5, 1)), 1)
    residual_df = (within + (between - width - 1) / 2) * power - df / 2 + 1
    with np.errstate(over="ignore"):
        statistic = np.expm1(-np.minimum(log_lambda, 0) / power) * residual_df / df
    return np.array([statistic, special.fdtrc(df, residual_df, statistic)])


class Entry(NamedTuple):
    """A term as it enters, with the tests of all the terms so far and of this one given them."""

    term: int
    wilks: float
    overall_f: float
    overall_p: float
    partial_f: float
    partial_p: float


class _Remainder:
    """Roots of the within-class and the total scatter, less what the entered columns explain."""

    def __init__(self, within: Floats, counts: Ints, means: Floats, edges: Ints) -> None:
        self.within = np.array(within, order="F")
        self.total = np.asfortranarray(np.vstack([within, between_root(counts, means)]))
        squares = np.vecdot(within.T, within.T)
        flat = is_constant(squares, counts.sum(), np.abs(means).max(axis=0))
        self.noise = np.where(flat, np.inf, TOLERANCE * np.sqrt(squares))
        self.edges = edges

    def new_columns(self, term: int) -> Ints:
        own = slice(*self.edges[term : term + 2])
        return own.start + independent_columns(self.within[:, own], self.noise[own])

    def partial_lambdas(self, terms: Ints) -> tuple[Floats, Ints]:
        """For each term, the log of its partial lambda and the number of columns that it adds."""
        logs, sizes, first = np.zeros(len(terms)), np.diff(self.edges)[terms], self.edges[terms]
        within, total = (np.vecdot(root.T, root.T) for root in (self.within, self.total))
        alone = sizes == 1
        alone[alone] = (np.sqrt(within) > self.noise)[first[alone]]
        logs[alone], widths = np.log(within[first[alone]] / total[first[alone]]), 1 * alone
        for i in np.flatnonzero(sizes > 1):
            columns = self.new_columns(terms[i])
            both = (log_determinants(qr_root(r[:, columns])) for r in (self.within, self.total))
            logs[i], widths[i] = np.subtract(*both), len(columns)
        return logs, widths

    def enter(self, term: int) -> None:
        columns = self.new_columns(term)

        def swept(root: Floats) -> Floats:
            basis = np.linalg.qr(root[:, columns])[0]
            return blas.dgemm(-1, basis, basis.T @ root, 1, root, overwrite_c=True)

        self.within, self.total = swept(self.within), swept(self.total)


def forward_selection(
    within: Floats, counts: Ints, means: Floats, edges: Ints, needs: Mapping[int, list[int]]
) -> Iterator[Entry]:
    """Enter the term with the least partial p-value, for as long as any adds a column.

    `within` is a root of the pooled scatter, and each term's columns lie between two `edges`.
    A term waits for those that it `needs`.
    """
    left, between = _Remainder(within, counts, means, edges), len(counts) - 1
    df, waiting = int(counts.sum()) - len(counts), np.ones(len(edges) - 1, bool)
    log_wilks, width = 0.0, 0
    while True:
        ready = waiting.copy()
        ready[[t for t, others in needs.items() if waiting[others].any()]] = False
        logs, widths = left.partial_lambdas(terms := np.flatnonzero(ready))
        if not (adds := (widths > 0) & (widths <= df - width)).any():
            return
        terms, logs, widths = terms[adds], logs[adds], widths[adds]
        statistics, p_values = rao_test(logs, widths, between, df - width)
        # With many rows the p-values underflow, and lambda decides.
        least = p_values <= p_values.min() * (1 + TIED)
        best = np.argmax(least & (logs <= logs[least].min() * (1 - TIED) + 1e-15))
        log_wilks, width = log_wilks + logs[best], width + int(widths[best])
        overall = rao_test(np.array(log_wilks), width, between, df)
        numbers = np.exp(log_wilks), *overall, statistics[best], p_values[best]
        yield Entry(int(terms[best]), *map(float, numbers))
        left.enter(terms[best])
        waiting[terms[best]] = False
