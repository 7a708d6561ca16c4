"""Leave-one-out refits of a logistic model, many at a time.

Each refit starts at the full estimate and takes Newton steps that reuse the full information less
the row's own part. One matrix product then gives the exact gradients of a whole batch of refits.
With many rows, an expansion gives those gradients without a pass over the rows.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from classipy.models.regression.solvers.descent import inverse_root
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.extent import FAR_REACH
from classipy.models.regression.solvers.firth import plain_deviance
from classipy.models.regression.solvers.logit_expansion import Expansion
from classipy.models.regression.solvers.products import Columns, working_columns
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import predicted
from classipy.progress import with_progress

BATCH = 128
MAX_STEPS = 30
TOLERANCE = 1e-10
"""How far a refit's log odds for its own row may be from their limit."""
LEAST_INFORMATION_LEFT = 1e-3
EXPANDS_FROM_ROWS = 2_000
QUADRATIC_FROM_ROWS = 700
"""For each coefficient. With fewer rows, most refits move too far for a quadratic."""
BEATS_CUBIC_FROM_ROWS = 2_500
"""For each coefficient and equation. With fewer, a quadratic leaves enough to need the cubic."""
CHEAP_PAIRS = 300
"""Up to so many pairs of coefficients, a cubic costs little more than a quadratic."""
MOST_EXPANDED_PAIRS = {2: 25_000, 3: 3_000}
"""By the expansion's degree."""
EXPANSION_TOLERANCE = 1e-9
"""For a bound that takes every row's design to be parallel to the shift, and so is far too high."""

Gradients: TypeAlias = Callable[[Ints, Floats], Floats]
"""The whitened gradient of the refit without each row, at the full estimate plus its shift."""


def _to_probabilities(log_odds: Floats) -> Floats:
    """Overwrite log odds against the first class (down the first axis) with probabilities."""
    if len(log_odds) == 1:
        np.minimum(log_odds, 300, out=log_odds)
    elif log_odds.max() > 300:
        log_odds -= np.maximum(log_odds.max(axis=0) - 300, 0)
    odds = np.exp(log_odds, out=log_odds)
    odds /= 1 + (odds[0] if len(odds) == 1 else odds.sum(axis=0))
    return odds


class _Refits:
    def __init__(self, sample: Sample, estimate: Estimate) -> None:
        basis, n_equations = estimate.basis, len(estimate.working)
        self.sample, self.basis = sample, basis
        self.weights = sample.row_weights
        self.left_out = sample.left_out_shares
        self.observed = sample.observed[1:]
        offset = 0 if sample.offset is None else sample.offset
        self.log_odds = predicted(estimate.predictor, sample.matrix).T + offset
        """Of the full fit: equations by rows."""
        # The estimate's own information is one iteration old, and would misjudge a row's share.
        link = "logit" if n_equations == 1 else None
        at = plain_deviance(sample, estimate.totals, link, basis)(estimate.solution)
        self.root = inverse_root(at.information).reshape(n_equations, basis.rank, -1)
        """Of the full fit's covariance: equations by columns by whitened coefficients."""

    def _whitened(self, rows: Ints | slice) -> Floats:
        """The design in whitened coefficients: equations by coefficients by rows."""
        return self.root.mT @ self.basis.columns(self.sample.matrix[rows])

    def solve(self, rows: Ints, gradients: Gradients) -> Floats:
        """The log odds of each row under the fit without it; NaN where steps do not settle."""
        own = self._whitened(rows).transpose(2, 0, 1)
        own_products = own @ own.mT
        fitted = _to_probabilities(self.log_odds[:, rows]).T
        identity = np.eye(len(self.log_odds))
        removed = self.weights[rows] * self.left_out[rows]
        weighted = removed[:, None] * fitted
        curvature = weighted[:, :, None] * (identity - fitted[:, None])
        left = identity - curvature @ own_products
        stable = np.linalg.det(left) > LEAST_INFORMATION_LEFT
        woodbury = np.zeros_like(left)
        woodbury[stable] = np.linalg.solve(left[stable], curvature[stable])
        reach = np.sqrt(np.trace(own_products, axis1=1, axis2=2))

        shifts = np.zeros((len(rows), self.root.shape[2]))
        result = np.full((len(rows), len(identity)), np.nan)
        active, last_size = np.flatnonzero(stable), np.zeros(len(rows))
        own_residuals = (self.observed[:, rows].T - fitted) * removed[:, None]
        gradient = -np.einsum("be,beq->bq", own_residuals[active], own[active])
        for step_number in range(MAX_STEPS):
            mine = own[active]
            step = gradient + (mine.mT @ (woodbury[active] @ (mine @ gradient[..., None])))[..., 0]
            shifts[active] += step
            size = np.linalg.norm(step, axis=1) * reach[active]
            # Steps shrink by a steady ratio, which bounds all that are still to come.
            ratio = np.minimum(size / np.maximum(last_size[active], 1e-300), 1)
            done = (size * 4 * ratio < TOLERANCE) & (step_number > 0)
            finished = active[done]
            moved = np.einsum("beq,bq->be", own[finished], shifts[finished])
            result[finished] = self.log_odds[:, rows[finished]].T + moved
            last_size[active] = size
            active = active[~done & ((ratio < 0.9) | (step_number == 0))]
            if len(active) == 0:
                break
            gradient = gradients(rows[active], shifts[active])
        return result

    def expanded(self, degree: int, n_refits: int) -> Gradients | None:
        """Gradients from the expansion, if it is worth its cost."""
        n_rows, size = len(self.sample), self.root.shape[2]
        pairs = size * (size + 1) // 2
        pays = n_refits >= EXPANDS_FROM_ROWS * (pairs / CHEAP_PAIRS) ** 2
        if degree == 2:
            has_cubic = pays and pairs <= MOST_EXPANDED_PAIRS[3]
            each = BEATS_CUBIC_FROM_ROWS * len(self.root) if has_cubic else QUADRATIC_FROM_ROWS
            pays = pairs > CHEAP_PAIRS and n_refits >= each * size
        if not pays or n_rows < EXPANDS_FROM_ROWS or pairs > MOST_EXPANDED_PAIRS[degree]:
            return None

        def expand(rows: slice) -> Expansion:
            fitted = _to_probabilities(self.log_odds[:, rows].copy())
            design = self._whitened(rows)
            return Expansion.of(design, fitted, self.observed[:, rows], self.weights[rows], degree)

        blocks = row_blocks(n_rows, 4 * pairs, min_rows=256 if degree == 2 else 512)
        return partial(self._from_expansion, reduce(operator.add, in_threads(expand, blocks)))

    def _from_expansion(self, expansion: Expansion, rows: Ints, shifts: Floats) -> Floats:
        """NaN for a refit that moves too far for the expansion."""
        own = self._whitened(rows)
        gradients, errors = expansion.at(shifts)
        fitted = _to_probabilities(self.log_odds[:, rows] + np.einsum("eqb,bq->eb", own, shifts))
        residuals = (self.observed[:, rows] - fitted) * self.weights[rows] * self.left_out[rows]
        gradients -= np.einsum("eqb,eb->bq", own, residuals)
        gradients[errors * np.linalg.norm(own, axis=(0, 1)) > EXPANSION_TOLERANCE] = np.nan
        return gradients

    def exact(self) -> Gradients:
        """Gradients from a pass over all the rows."""
        parts = [
            (part, working_columns(self.basis, self.sample.take(part).matrix, lasting=True))
            for part in row_blocks(len(self.sample), 4 * BATCH * len(self.root), min_rows=64)
        ]
        return partial(self._from_rows, parts)

    def _from_rows(self, parts: list[tuple[slice, Columns]], rows: Ints, shifts: Floats) -> Floats:
        moves = np.vstack(list(shifts @ self.root.mT))
        gradients = np.zeros_like(moves)
        for part, z in parts:
            log_odds = z.combined(moves).reshape(len(self.root), len(rows), -1)
            log_odds += self.log_odds[:, None, part]
            residuals = _to_probabilities(log_odds)
            np.subtract(self.observed[:, None, part], residuals, out=residuals)
            inside = np.flatnonzero((rows >= part.start) & (rows < part.stop))
            residuals[:, inside, rows[inside] - part.start] *= 1 - self.left_out[rows[inside]]
            if self.sample.weights is not None:
                residuals *= self.weights[part]
            gradients += z.summed(residuals.reshape(len(moves), -1))
        return (gradients.reshape(len(self.root), len(rows), -1) @ self.root).sum(axis=0)


def logit_leave_one_out(sample: Sample, estimate: Estimate) -> Floats | None:
    """Each row's scores under the fit without it; a row of NaN where only a refit can tell."""
    # A far value can hold a refit's steps back until they look settled.
    if estimate.totals.reach > FAR_REACH or not estimate.converged or not estimate.basis.rank:
        return None
    refits = _Refits(sample, estimate)
    log_odds = np.full((len(sample), len(refits.root)), np.nan)
    for degree in (2, 3, None):
        rows = np.flatnonzero(np.isnan(log_odds[:, 0]))
        if len(rows) == 0:
            break
        if gradients := refits.expanded(degree, len(rows)) if degree else refits.exact():
            batches = np.array_split(rows, -(-len(rows) // (4 * BATCH if degree == 3 else BATCH)))
            solved = in_threads(partial(refits.solve, gradients=gradients), batches)
            log_odds[rows] = np.vstack(list(with_progress(solved, len(batches), "leave one out")))
    return np.hstack([0 * log_odds[:, :1], log_odds])
