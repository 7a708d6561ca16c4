"""Multivariate adaptive regression splines (Friedman 1991), as a choice of basis for fda."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.roots import invert_root

MAX_KNOTS = 100
"""Knots tried on one predictor."""
MAX_CELLS = 500_000_000
"""Numbers that the search may hold: 4 GB."""
THRESHOLD = 1e-3
"""The forward pass ends when a step explains less than this share of what is left."""
REDUNDANT = 1e-8
"""A column with less than this share of its sum of squares unexplained adds nothing."""
TIE = 1e-7
"""Scores this close are tied, and the first wins: rounding must not choose."""


class Hinge(NamedTuple):
    """`max(0, sign * (x[column] - knot))`."""

    column: int
    knot: float
    sign: int

    def __call__(self, x: Floats) -> Floats:
        values = x[:, self.column]
        return np.maximum(values - self.knot if self.sign > 0 else self.knot - values, 0)

    def label(self, names: Sequence[str]) -> str:
        name = names[self.column]
        if self.sign < 0:
            return f"h({self.knot:.7g}-{name})"
        return f"h({name}{'-+'[self.knot < 0]}{abs(self.knot):.7g})"


Term = tuple[Hinge, ...]


@dataclass(frozen=True, eq=False)
class Hinges:
    """A basis whose columns are products of hinges."""

    terms: tuple[Term, ...]
    gcv: float

    def __len__(self) -> int:
        return len(self.terms)

    def __call__(self, x: Floats) -> Floats:
        columns = np.ones((len(self.terms), len(x)))
        for column, term in zip(columns, self.terms, strict=True):
            for hinge in term:
                column *= hinge(x)
        return columns.T

    def labels(self, names: Sequence[str]) -> list[str]:
        return ["*".join(hinge.label(names) for hinge in term) for term in self.terms]

    def select(self, kept: Ints) -> "Hinges":
        return Hinges(tuple(self.terms[j] for j in kept), self.gcv)

    def before(self, signs: Floats, order: Ints) -> "Hinges":
        """The same basis, for the predictors as they were before they were oriented."""

        def restored(hinge: Hinge) -> Hinge:
            column, sign = int(order[hinge.column]), int(signs[order[hinge.column]])
            return Hinge(column, sign * hinge.knot + 0.0, sign * hinge.sign)  # -0.0 becomes 0.0

        return Hinges(tuple(tuple(map(restored, term)) for term in self.terms), self.gcv)


def _knot_ranks(n: int, p: int) -> tuple[Ints, int]:
    """The ranks of the knots, ends included, and the fewest rows on either side of a knot.

    The spacings are Friedman's (equations 43 and 45), which keep knots from chasing noise.
    """
    span = np.log2(p * n / -np.log(0.95)) / 2.5
    end = min(int(3 + np.log2(p / 0.05)), n // 4)
    inner = np.linspace(end, n - 1 - end, min(int((n - 2 * end) / span) + 1, MAX_KNOTS))
    return np.concatenate([[0], inner.round(), [n - 1]]).astype(np.intp), end


class _Knots:
    """Inner products with the hinge `max(0, knot - x)` of every predictor and knot at once.

    Each row is shared between the two knots around it. Two running sums over the knots then give
    every product exactly: Friedman's updating formulas. Predictors are rescaled to [0, 1], where
    the first knot's hinge is zero and the last one's is the linear term.
    """

    def __init__(self, x: Floats) -> None:
        ranks, self.end_rows = _knot_ranks(*x.shape)
        self.values = np.array([np.sort(column)[ranks] for column in x.T])
        self.ranges = self.values[:, -1] - self.values[:, 0]
        self.places = (self.values - self.values[:, :1]) / self.ranges[:, None]
        gaps = np.diff(self.values, axis=1, append=self.values[:, -1:])
        self.steps = (gaps / self.ranges[:, None])[..., None]
        self._gaps = np.where(gaps > 0, gaps, 1)
        blocks = row_blocks(*x.shape)
        ones = np.ones(x.shape[1] * max(rows.stop - rows.start for rows in blocks))
        self._blocks = list(in_threads(lambda rows: self._block(x, rows, ones), blocks))

    def _block(self, x: Floats, rows: slice, ones: Floats) -> tuple[slice, Any, Any]:
        """Knots by rows: a one at the knot below each row, and its share of the way to the next."""
        from scipy.sparse import csc_array

        n, p = x[rows].shape
        shares, knots = np.empty((n, p)), np.empty((n, p), dtype=np.int32)
        for j, values in enumerate(self.values):
            below = values[1:].searchsorted(x[rows, j])
            knots[:, j] = below + j * len(values)
            shares[:, j] = (x[rows, j] - values[below]) / self._gaps[j, below]
        pattern = knots.ravel(), np.arange(0, n * p + 1, p, dtype=np.int32)
        shape = (self.values.size, n)
        return rows, *(csc_array((a, *pattern), shape) for a in (ones[: n * p], shares.ravel()))  # type: ignore[return-value]

    def running(self, vectors: Floats, *, times_x: bool = False) -> Floats:
        """Sums of some columns over the rows up to each knot: predictors by knots by columns.

        With `times_x`, the columns are first multiplied by each predictor in turn.
        """

        def total(block: tuple[slice, Any, Any]) -> Floats:
            """Sums over the rows from each knot to the next, times powers of their shares."""
            rows, ones, shares = block
            powers = [ones, shares, shares.power(2)] if times_x else [ones, shares]
            part = np.ascontiguousarray(vectors[rows])
            return np.array([power @ part for power in powers])

        totals = reduce(np.add, in_threads(total, self._blocks))
        totals = totals.reshape(len(totals), *self.values.shape, -1)
        if times_x:
            totals = self.places[..., None] * totals[:2] + self.steps * totals[1:]
        return totals[0].cumsum(axis=1) - totals[1]

    def products(self, running: Floats) -> Floats:
        """The hinges' products with some columns, from their running sums, with columns first."""
        products = np.zeros((running.shape[2], *self.values.shape))
        (running * self.steps)[:, :-1].cumsum(axis=1, out=products.transpose(1, 2, 0)[:, 1:])
        return products


class _Candidates:
    """Every pair of hinges that could multiply a parent term, less what the model explains.

    The arrays are parents by predictors by knots.
    """

    def __init__(self, knots: _Knots, n_rows: int, n_responses: int, most_parents: int) -> None:
        self.knots = knots
        self.terms: list[Term] = []
        self.parents = np.empty((most_parents, n_rows))
        shape = (most_parents, *knots.values.shape)
        self.squares, self.with_linear, self.floors = np.empty((3, *shape))
        self.with_response = np.empty((n_responses, *shape))

    def add_parent(self, term: Term, column: Floats, axes: Floats, responses: Floats) -> None:
        """Offer products with a term, given the model's orthonormal axes and its residuals."""
        m, knots, squared = len(self.terms), self.knots, column**2
        self.terms.append(term)
        self.parents[m] = column
        vectors = np.empty((len(column), 2 + len(responses) + len(axes)))
        vectors[:, 0], vectors[:, 1], first_axis = column > 0, squared, 2 + len(responses)
        np.multiply(responses.T, column[:, None], out=vectors[:, 2:first_axis])
        np.multiply(axes.T, column[:, None], out=vectors[:, first_axis:])
        running = knots.running(vectors)
        products = knots.products(running)
        (times_x,) = knots.products(knots.running(squared, times_x=True))
        rows, plain, explained = running[..., 0], products[1], products[first_axis:]
        squares = knots.places * plain - times_x
        self.squares[m] = squares - (explained**2).sum(axis=0)
        self.with_linear[m] = plain - times_x - (explained * explained[..., -1:]).sum(axis=0)
        self.with_response[:, m] = products[2:first_axis]
        # A row next to a knot counts in part, the less the nearer: it does little to fix a slope.
        fewest = np.minimum(rows[:, :-2], rows[:, -1:] - rows[:, 1:-1])
        floors = self.floors[m]
        floors[:] = REDUNDANT * squares + 1e-13 * plain
        floors[:, 1:-1][fewest < knots.end_rows - 1.001] = floors[:, 0] = np.inf
        floors[[hinge.column for hinge in term]] = np.inf

    def remove(self, axes: Floats, loadings: Floats) -> None:
        """Take out new axes of the model, on which the responses have these loadings."""
        m = len(self.terms)
        vectors = (axes[:, None] * self.parents[:m]).reshape(-1, axes.shape[1])
        along = self.knots.products(self.knots.running(vectors.T))
        along = along.reshape(len(axes), m, *along.shape[1:])
        self.squares[:m] -= (along * along).sum(axis=0)
        self.with_linear[:m] -= (along * along[..., -1:]).sum(axis=0)
        self.with_response[:, :m] -= np.einsum("ar,a...->r...", loadings, along)

    def best(self) -> tuple[float, int, int, int]:
        """The greatest fall in the sum of squares, with its parent, predictor and knot."""
        m = len(self.terms)
        squares, floors, response = self.squares[:m], self.floors[:m], self.with_response[:, :m]
        linear = np.where(squares[..., -1:] > floors[..., -1:], squares[..., -1:], np.inf)
        slopes = self.with_linear[:m] / linear
        left = squares - slopes * self.with_linear[:m]
        beyond = response - slopes * response[..., -1:]
        gains = np.einsum("r...,r...->...", beyond, beyond) / np.where(left > floors, left, np.inf)
        gains += (response[..., -1:] ** 2).sum(axis=0) / linear
        gain = float(gains.max())
        parent, column, knot = np.unravel_index((gains >= gain * (1 - TIE)).argmax(), gains.shape)
        return gain, int(parent), int(column), int(knot)


def _forward(
    x: Floats, responses: Floats, degree: int, most_terms: int
) -> tuple[list[Term], Floats, Floats]:
    """Add the best pair of hinges until little is gained.

    Gives the terms, the triangle of their QR decomposition, and the responses' loadings on its
    axes, all without the intercept.
    """
    n, knots = len(x), _Knots(x)
    candidates = _Candidates(knots, n, len(responses), 1 if degree == 1 else most_terms)
    terms: list[Term] = [()]
    axes, triangle = np.empty((most_terms, n)), np.zeros((most_terms, most_terms))
    loadings, residuals = np.zeros((most_terms, len(responses))), responses.copy()
    axes[0] = n**-0.5
    candidates.add_parent((), np.ones(n), axes[:1], residuals)
    n_steps = most_terms // 2  # as in R, a pair uses up two places even if a hinge is redundant
    for step in range(n_steps):
        gain, parent, j, knot = candidates.best()
        left = float(np.vdot(residuals, residuals))
        if step and (gain < THRESHOLD * left or left < THRESHOLD * responses.size):
            break
        first, parents = len(terms), []
        for sign in (1, -1):
            m, hinge = len(terms), Hinge(j, float(knots.values[j, knot]), sign)
            column = candidates.parents[parent] * hinge(x) / knots.ranges[j]
            along = axes[:m] @ column
            rest = column - along @ axes[:m]
            squares = rest @ rest
            if m == most_terms or squares <= REDUNDANT * (column @ column):
                continue
            if squares < 1e-3 * (column @ column):  # a second sweep keeps the axes orthogonal
                rest -= (axes[:m] @ rest) @ axes[:m]
            triangle[:m, m], triangle[m, m] = along, squares**0.5
            axes[m] = rest / triangle[m, m]
            terms.append((*candidates.terms[parent], hinge))
            if len(terms[m]) < degree:
                parents.append((terms[m], column))
        new = slice(first, len(terms))
        loadings[new] = axes[new] @ residuals.T
        if step == n_steps - 1 or first == len(terms):
            break
        residuals -= loadings[new].T @ axes[new]
        candidates.remove(axes[new], loadings[new])
        for term, column in parents:
            candidates.add_parent(term, column, axes[: len(terms)], residuals)
    used = slice(1, len(terms))
    return terms[used], triangle[used, used], loadings[used]


def _backward(triangle: Floats, loadings: Floats) -> tuple[list[int], Floats]:
    """The terms in the order of their removal, least useful first, and what each removal costs."""
    duals = invert_root(triangle)  # each row is orthogonal to all the terms but its own
    order, costs, gone = [], np.empty(len(duals)), np.zeros(len(duals))
    for step in range(len(duals)):
        squares, coefficients = np.vecdot(duals, duals), duals @ loadings
        losses = np.vecdot(coefficients, coefficients) / (squares + 1e-300) + gone
        j = int((losses <= losses.min() * (1 + TIE) + 1e-10).argmax())
        order.append(j)
        costs[step], gone[j] = losses[j], np.inf
        duals = duals - np.outer(duals @ duals[j] / squares[j], duals[j])
    return order, costs


def mars(x: Floats, responses: Floats, degree: int, most_terms: int, penalty: float) -> Hinges:
    """The hinges that best predict some responses (one to a row, each of mean 0 and variance 1).

    No predictor may be constant. `most_terms` counts the intercept, and `penalty` is what a knot
    costs in degrees of freedom. Pruning always leaves one term.
    """
    n, p = x.shape
    most_terms = min(most_terms, max(n - len(responses), 2))
    pairs = (1 if degree == 1 else most_terms) * p * len(_knot_ranks(n, p)[0])
    per_row = 3 * p + (1 if degree == 1 else 6) * most_terms + 3 * len(responses)
    cells = n * per_row + pairs * (6 + 2 * len(responses))
    if cells > MAX_CELLS:
        raise ClassipyError(
            f"The MARS search would hold {cells:,} numbers, and the limit is {MAX_CELLS:,}. "
            "Lower nk or degree, or use fewer predictors or rows."
        )
    terms, triangle, loadings = _forward(x, responses, degree, most_terms)
    order, costs = _backward(triangle, loadings)
    squares = responses.size - (loadings**2).sum() + np.cumsum(costs) - costs
    free = 1 - (1 + np.arange(len(terms), 0, -1) * (1 + penalty / 2)) / n
    gcv = np.maximum(squares / n, 1e-10) / np.maximum(free, 1e-100) ** 2
    n_removed = len(gcv) - 1 - int(gcv[::-1].argmin())
    return Hinges(tuple(terms[j] for j in sorted(order[n_removed:])), float(gcv[n_removed]))
