"""The solution at one lambda: quasi-Newton steps on the coefficients that are not zero."""

import math
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.elastic_net.curvature import Curvature, Experience
from classipy.numerics.elastic_net.factors import Hessian
from classipy.numerics.elastic_net.loss import Loss, Problem

MAX_STEPS = 500
_PATIENCE = 30
_FLAT_GRADIENT = 1e-11
_MEMORY = 10
# Gradients and decreases of the objective below these are rounding error.
_GRADIENT_NOISE = 1e-13
_DECREASE_NOISE = 1e-22
# The share of its error that a step with a recent factor leaves.
_GOOD_RATE = 0.02
# The share of a new factor's cost that an old one may waste in extra steps.
_WASTE_ALLOWED = 0.7


class Solution(NamedTuple):
    coef: Floats
    """Columns by classes, flattened."""
    loss: float
    derivatives: Floats
    """The loss's derivatives by the linear predictors, before the last, small step."""
    slack: float
    """How far that step can have moved any column's gradient."""
    converged: bool


class _Point(NamedTuple):
    coef: Floats
    loss: float
    objective: float
    gradient: Floats
    """Of the loss and the ridge penalty."""
    derivatives: Floats
    rounding: float


class Solver:
    """Solves a problem at one lambda after another, carrying its Hessian along."""

    def __init__(self, problem: Problem) -> None:
        self._experience = Experience()
        self._rate, self._waste = 1.0, 0.0
        self.load(problem)

    def load(self, problem: Problem) -> None:
        """Take on a problem, such as the last one with more columns."""
        self.problem = problem
        self._width = width = problem.likelihood.width
        self._unit_lasso = problem.lasso.repeat(width)
        self._unit_ridge = problem.ridge.repeat(width)
        self._smooth = (problem.usable & (problem.lasso == 0)).repeat(width)
        self.kinked = self._unit_lasso > 0
        self._pinned = self._smooth & (self._unit_ridge == 0)
        self._pinned.reshape(-1, width)[:, 1:] = False
        self._symmetric = width > 1 and not problem.ridge.any()
        self._loss = Loss(problem)
        self._curvature: Curvature | None = None

    def solve(
        self,
        lambda_: float,
        start: Floats,
        tolerance: float,
        *,
        fallback: tuple[Floats, float] | None = None,
        negligible: float = _DECREASE_NOISE,
    ) -> Solution:
        """Step until the error left in any coefficient is about `tolerance`, or the objective
        would fall by a `negligible` amount.

        `fallback` is coefficients and their loss, to begin from if `start` proves worse.
        """
        self._lasso, self._ridge = lambda_ * self._unit_lasso, lambda_ * self._unit_ridge
        self._tolerance = tolerance
        point = self._evaluate(start)
        if fallback and point.objective > (fallback[1] + self._penalty(fallback[0])) * 1.000001:
            point = self._evaluate(fallback[0])
        self._activate(point.coef)
        self._pairs: list[tuple[Floats, Floats, float]] = []
        self._drift = math.inf
        units = 1.0 + self._ridge  # a heavy ridge makes a small error a large gradient
        changed, stuck, last_size = True, False, math.inf
        for count in range(MAX_STEPS):
            entered, room = self._enter(point.gradient)
            slope = self._slope(point.gradient)
            if not np.count_nonzero(slope):
                return Solution(point.coef, point.loss, point.derivatives, 0.0, True)
            curvature = self._prepare(point, changed or entered)
            step = self._direction(curvature, slope)
            while entered and self._turn_away(curvature, point.coef, step):
                slope *= self._active
                curvature = self._prepare(point, True)
                step = self._direction(curvature, slope)
            step, left = self._keep_signs(curvature, point.coef, slope, step)
            # A factor from a heavier ridge understates the step, which the slope gives away.
            sizes = np.maximum(np.abs(step * units), np.abs(slope))
            decrease = -float(slope.dot(step))
            slack = math.sqrt(max(decrease, 0.0))
            size = max(float(sizes[sizes.argmax()]), slack)
            steady = not (changed or entered or left)
            error = self._error_after(curvature, size, last_size if steady else None)
            if not (count or self._drift < math.inf):
                error = size  # the factor has aged since its rate was last seen
            settled = error < tolerance and not left and (slack < room or size < tolerance)
            # Along directions flatter than the factor's damping, only the gradient can tell.
            stalled = count > _PATIENCE and np.abs(slope).max() < _FLAT_GRADIENT
            if settled or stalled or (abs(decrease) < negligible and not left):
                loss = point.loss + (point.gradient - self._ridge * point.coef).dot(step)
                coef = point.coef + step
                return Solution(coef, loss + decrease / 2, point.derivatives, slack, True)
            if not curvature.exact:
                experience = self._experience
                experience.most_steps_apart = max(experience.most_steps_apart, count)
            after, whole = self._search(point, step, decrease)
            if after is point and stuck:
                break
            stuck = after is point
            self._learn(point, after, slope, keep=whole and not left)
            if not whole:
                self._activate(after.coef)
                self._curvature = None
            point, changed, last_size = after, False, size
        return Solution(point.coef, point.loss, point.derivatives, 0.0, False)

    def _activate(self, coef: Floats) -> None:
        self._signs = np.sign(coef) * self.kinked
        self._active = self._smooth | (coef != 0)

    def _penalty(self, coef: Floats) -> float:
        return self._lasso.dot(np.abs(coef)) + (self._ridge * coef).dot(coef) / 2

    def _slope(self, gradient: Floats) -> Floats:
        return (gradient + self._lasso * self._signs) * self._active

    def _evaluate(self, coef: Floats) -> _Point:
        # Columns too collinear for a float32 Hessian would magnify a gradient's error as well.
        tolerance = self._tolerance * self._experience.single_precision
        loss, gradient, derivatives = self._loss.at(coef, tolerance)
        gradient = gradient + self._ridge * coef
        return _Point(
            coef, loss, loss + self._penalty(coef), gradient, derivatives, self._loss.rounding
        )

    def _enter(self, gradient: Floats) -> tuple[bool, float]:
        """Activate the zeros that break the optimality conditions.

        Returns whether any did, and by how much the rest meet them.
        """
        excess = np.abs(gradient)
        excess -= self._lasso
        excess[self._active] = -np.inf
        if self._symmetric:
            self._keep_medians(excess, gradient)
        worst = excess[excess.argmax()]
        if worst <= _GRADIENT_NOISE:
            return False, -worst
        if self._experience.false_entries:
            # Such columns share their active neighbours' error, so that is solved for first.
            unsolved = np.abs(self._slope(gradient)).max()
            if unsolved > max(worst / 3, self._tolerance):
                return False, 0.0
        entering: Ints = (excess > _GRADIENT_NOISE).nonzero()[0]
        if len(entering) > 20:
            most = max(20, np.count_nonzero(self._active) // 2)
            entering = entering[np.argsort(-excess[entering], kind="stable")[:most]]
        if self._symmetric:
            entering = entering[np.argsort(-excess[entering], kind="stable")]
            entering = entering[np.unique(entering // self._width, return_index=True)[1]]
        self._active[entering] = True
        self._signs[entering] = -np.sign(gradient[entering])
        return True, 0.0

    def _keep_medians(self, excess: Floats, gradient: Floats) -> None:
        """Bar entries that would move a column's median over the classes off zero.

        A lasso solution has such a median, and keeping to it keeps the Hessian regular.
        """
        width, ones = self._width, np.ones(self._width)
        signs = self._signs.reshape(-1, width)
        count, balance = (np.abs(signs) @ ones).repeat(width), (signs @ ones).repeat(width)
        alike = count - balance * np.sign(gradient)  # twice those with the entrant's sign
        excess[(count >= width - 1) | (alike >= width - width % 2)] = -np.inf

    def _prepare(self, point: _Point, changed: bool) -> Curvature:
        """The curvature for this step: a new one once the old has wasted enough steps."""
        curvature = self._curvature
        if curvature is not None and self._waste < _WASTE_ALLOWED * curvature.cost:
            if not changed:
                return curvature
            if curvature.cost > 2:
                try:
                    curvature.cover(self._active)
                except LinAlgError:
                    pass
                else:
                    self._waste += curvature.n_held / 3
                    return curvature
        likelihood = self.problem.likelihood
        p = likelihood.probabilities(point.derivatives)
        hessian = Hessian(
            self.problem.columns,
            self._loss.sketch,
            likelihood.weights,
            p,
            self._ridge,
            self._pinned,
        )
        self._curvature = curvature = Curvature(hessian, self._active, self._experience)
        self._waste, self._stretch = 0.0, 1.0
        self._drift = 0.0 if curvature.exact else math.inf
        if curvature.exact:
            self._pairs.clear()
        return curvature

    def _turn_away(self, curvature: Curvature, coef: Floats, step: Floats) -> bool:
        """Drop the entrants that step the wrong way, and the factor, if they are many."""
        wrong = ((step * self._signs < 0) & (coef == 0)).nonzero()[0]
        self._experience.false_entries |= len(wrong) > 10
        if curvature.can_hold(len(wrong)):
            return False
        self._active[wrong], self._signs[wrong], self._curvature = False, 0.0, None
        return True

    def _keep_signs(
        self, curvature: Curvature, coef: Floats, slope: Floats, step: Floats
    ) -> tuple[Floats, bool]:
        """The best step that changes no sign, and whether it takes any coefficient to zero."""
        margins = (coef + step) * self._signs
        if margins[margins.argmin()] >= 0:
            return step, False
        if self._pairs:
            self._pairs.clear()
            step = self._direction(curvature, slope)
        # Go towards the target until a coefficient reaches zero, hold it there, and aim again.
        here, target = coef, coef + step
        while (crossing := (target * self._signs < 0).nonzero()[0]).size:
            shares = here[crossing] / (here[crossing] - target[crossing])
            share = shares.min()
            first = crossing[shares == share]
            here = here + share * (target - here)
            self._active[first], self._signs[first] = False, 0.0
            try:
                target = target - curvature.hold(first, target[first])
            except LinAlgError:
                target, self._curvature = here, None
                break
        return target * self._active - coef, True

    def _direction(self, curvature: Curvature, slope: Floats) -> Floats:
        """The factor's step, corrected by the steps taken at this lambda (L-BFGS)."""
        vector, shares = -slope, []
        for moved, turned, product in reversed(self._pairs):
            shares.append(moved.dot(vector) / product)
            vector -= shares[-1] * turned
        if shares:
            vector *= self._active
        step = curvature.solve(vector)
        step *= self._stretch
        for moved, turned, product in self._pairs:
            step += (shares.pop() - turned.dot(step) / product) * moved
        return step

    def _error_after(self, curvature: Curvature, size: float, last_size: float | None) -> float:
        """Estimate the error that this step leaves, and charge slow progress to the factor."""
        self._drift += size
        if last_size:
            rate = min(max(size / last_size, _GOOD_RATE), 1.0)
            self._waste += 1 - math.log(rate) / math.log(_GOOD_RATE)
            self._rate = max(rate, (rate + self._rate) / 2)
        return size * min(2 * self._rate, 10 * self._drift, 1.0)

    def _search(self, point: _Point, step: Floats, decrease: float) -> tuple[_Point, bool]:
        """Halve the step until the objective falls, and say whether it was taken whole."""
        allowed = point.objective * (1 + 1e-13) + 1e-15
        for halvings in range(60):
            share = 0.5**halvings
            after = self._evaluate(point.coef + share * step)
            jump = max(point.rounding - after.rounding, 0.0)  # the loss was worked out afresh
            if after.objective <= allowed + jump - 1e-4 * share * max(decrease, 0.0):
                return after, halvings == 0
        return point, False

    def _learn(self, before: _Point, after: _Point, slope: Floats, keep: bool) -> None:
        moved, turned = after.coef - before.coef, after.gradient - before.gradient
        product = moved.dot(turned)
        if not (keep and product > 0):
            self._pairs.clear()
            return
        if not self._pairs:
            self._stretch *= min(max(-moved.dot(slope) / product, 0.5), 2.0)
        self._pairs = [*self._pairs[1 - _MEMORY :], (moved, turned, product)]
