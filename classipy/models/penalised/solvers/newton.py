"""The solution at one lambda, by Newton's method on an active set.

The active coefficients are those that are not zero or have no lasso penalty. While their signs
stay fixed the objective is smooth. A zero enters when its gradient passes its lasso penalty, and
a coefficient leaves when a step takes it to zero.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from classipy.models.penalised.solvers.hessian import ByClass, Cholesky, Hessian, cheapest
from classipy.models.penalised.solvers.inverse import InverseHessian
from classipy.models.penalised.solvers.loss import Evaluation, Loss
from classipy.models.penalised.solvers.problem import Problem
from classipy.numerics.arrays import Floats

_MAX_STEPS = 500
# After this many steps, a gradient this small counts as convergence.
_MANY_STEPS, _FLAT_GRADIENT = 30, 1e-11
# Gradients and decreases of the objective below these are rounding error.
_GRADIENT_NOISE, _DECREASE_NOISE = 1e-13, 1e-22
# The share of the error that is left by a step with a recent Hessian.
_GOOD_RATE = 0.02
# When more entrants than this step against their signs, they are taken to be collinear.
_MANY_WRONG = 10
# A Hessian is reused until the extra steps that it has caused reach this share of its cost.
_WASTE_ALLOWED = 0.7
# The number of earlier steps from which L-BFGS corrects a reused Hessian.
_BFGS_STEPS = 10


class Solution(NamedTuple):
    coef: Floats
    loss: float
    derivatives: Floats
    """The loss's derivatives by the linear predictors, before the last, small step."""
    gradient_error: float
    """How far that step can have moved any column's gradient."""
    converged: bool


class Solver:
    """Solves a problem at one lambda after another, reusing its Hessian."""

    def __init__(self, problem: Problem) -> None:
        self._float32_is_safe = True
        self._entrants_are_collinear = False
        self._most_steps_by_class = 0
        self._wasted_steps, self._step_scale = 0.0, 1.0
        self._rate = 1.0  # the share of the error that recent steps have left
        self.load(problem)

    def load(self, problem: Problem) -> None:
        """Change to another problem, such as the last one with more columns."""
        self._problem, self._width = problem, problem.likelihood.width
        self._unit_lasso = problem.lasso.repeat(self._width)
        self._unit_ridge = problem.ridge.repeat(self._width)
        self.has_lasso = self._unit_lasso > 0
        self._always_active = problem.usable.repeat(self._width) & ~self.has_lasso
        self._pinned = self._always_active & (self._unit_ridge == 0)
        self._pinned.reshape(-1, self._width)[:, 1:] = False
        self._is_multinomial_lasso = self._width > 1 and not problem.has_ridge
        self._loss = Loss(problem.xt, problem.likelihood)
        self._inverse: InverseHessian | None = None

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
        here = self._evaluate(start)
        objective = self._objective(here.coef, here.loss)
        if fallback and objective > 1.000001 * self._objective(*fallback):
            here = self._evaluate(fallback[0])
            objective = self._objective(here.coef, here.loss)
        self._move_to(here, objective)
        self._activate_nonzero()
        self._secants: list[tuple[Floats, Floats, float]] = []
        self._distance = math.inf  # moved since the Hessian was exact
        stuck, last_size = False, math.inf
        for count in range(_MAX_STEPS):
            here = self._here
            entered, margin = self._enter()
            slope = self._slope()
            if not np.count_nonzero(slope):
                return Solution(here.coef, here.loss, here.derivatives, 0.0, True)
            changed = entered or not count
            step, left = self._step(slope, changed, entered)
            decrease = -float(slope.dot(step))
            gradient_error = math.sqrt(max(decrease, 0.0))
            # A heavy ridge turns a small error into a large gradient, and a Hessian from a heavier
            # ridge understates the step. So the size takes in the ridge and the slope.
            sizes = np.maximum(np.abs(step * (1.0 + self._ridge)), np.abs(slope))
            size = max(float(sizes[sizes.argmax()]), gradient_error)
            error = self._error_after(size, None if changed or left else last_size)
            if not count and self._distance == math.inf:
                error = size  # the rate of an old Hessian is not yet known at this lambda
            accurate = error < tolerance and (gradient_error < margin or size < tolerance)
            # In directions flatter than the Hessian's damping, only the gradient shows convergence.
            flat = count > _MANY_STEPS and np.abs(slope).max() < _FLAT_GRADIENT
            if flat or (not left and (accurate or abs(decrease) < negligible)):
                loss = here.loss + here.gradient.dot(step) + decrease / 2
                return Solution(here.coef + step, loss, here.derivatives, gradient_error, True)
            if self._inverse and not self._inverse.is_exact:
                self._most_steps_by_class = max(self._most_steps_by_class, count)
            self._line_search(step, decrease, left)
            if self._here is here and stuck:
                break
            stuck, last_size = self._here is here, size
        return Solution(self._here.coef, self._here.loss, self._here.derivatives, 0.0, False)

    def _evaluate(self, coef: Floats) -> Evaluation:
        # Columns too collinear for a float32 Hessian would magnify a gradient's error as well.
        return self._loss.at(coef, self._tolerance if self._float32_is_safe else 0.0)

    def _objective(self, coef: Floats, loss: float) -> float:
        ridge = (self._ridge * coef).dot(coef) / 2 if self._problem.has_ridge else 0.0
        return float(loss + self._lasso.dot(np.abs(coef)) + ridge)

    def _move_to(self, there: Evaluation, objective: float) -> None:
        self._here, self._height, self._gradient = there, objective, there.gradient
        if self._problem.has_ridge:
            self._gradient = there.gradient + self._ridge * there.coef

    def _activate_nonzero(self) -> None:
        self._signs = np.sign(self._here.coef) * self.has_lasso
        self._active = self._always_active | (self._here.coef != 0)

    def _slope(self) -> Floats:
        """The whole objective's gradient by the active coefficients, and zero for the rest."""
        return (self._gradient + self._lasso * self._signs) * self._active

    def _enter(self) -> tuple[bool, float]:
        """Activate the zeros that break the optimality conditions.

        Returns whether any entered, and the margin by which all the zeros meet the conditions.
        """
        width, excess = self._width, np.abs(self._gradient) - self._lasso
        excess[self._active] = -np.inf
        if self._is_multinomial_lasso:
            # In a solution each column's median over the classes is zero. Barring the entries
            # that would move the median also keeps the Hessian from becoming singular.
            signs, ones = self._signs.reshape(-1, width), np.ones(width)
            count, balance = (np.abs(signs) @ ones).repeat(width), (signs @ ones).repeat(width)
            twice_same_sign = count - balance * np.sign(self._gradient)
            excess[(count >= width - 1) | (twice_same_sign >= width - width % 2)] = -np.inf
        worst = excess[excess.argmax()]
        if worst <= _GRADIENT_NOISE:
            return False, -worst
        # A zero that is collinear with active columns shares their error, so they are solved first.
        enough = max(worst / 3, self._tolerance)
        if self._entrants_are_collinear and np.abs(self._slope()).max() > enough:
            return False, 0.0
        entering = (excess > _GRADIENT_NOISE).nonzero()[0]
        most = max(20, np.count_nonzero(self._active) // 2)  # the active set grows gradually
        entering = entering[(-excess[entering]).argsort(kind="stable")[:most]]
        if self._is_multinomial_lasso and len(entering) > 1:  # one class of a column at a time
            entering = entering[np.unique(entering // width, return_index=True)[1]]
        self._active[entering] = True
        self._signs[entering] = -np.sign(self._gradient[entering])
        return True, 0.0

    def _step(self, slope: Floats, changed: bool, entered: bool) -> tuple[Floats, bool]:
        """The best step that changes no sign, and whether it takes any coefficient to zero."""
        coef = self._here.coef
        while True:
            inverse = self._inverse_hessian(changed)
            step = self._direction(inverse, slope)
            crossing = ((coef + step) * self._signs < 0).nonzero()[0]
            if not crossing.size:
                return step, False
            # Entrants that step against their sign are dropped together, if they are many.
            wrong = crossing[coef[crossing] == 0]
            self._entrants_are_collinear |= len(wrong) > _MANY_WRONG
            if not entered or inverse.can_hold(len(wrong)):
                break
            self._active[wrong], self._signs[wrong], slope[wrong] = False, 0.0, 0.0
            self._inverse = None
        if self._secants:
            self._secants.clear()
            step = self._direction(inverse, slope)
        # Go towards the target until a coefficient reaches zero, hold it there, and aim again.
        reached, target = coef, coef + step
        while (crossing := (target * self._signs < 0).nonzero()[0]).size:
            shares = reached[crossing] / (reached[crossing] - target[crossing])
            share = shares.min()
            first = crossing[shares == share]
            reached = reached + share * (target - reached)
            self._active[first], self._signs[first] = False, 0.0
            try:
                target = target - inverse.hold(first, target[first])
            except LinAlgError:
                target, self._inverse = reached, None
                break
        return target * self._active - coef, True

    def _inverse_hessian(self, changed: bool) -> InverseHessian:
        """The last inverse, adapted if the active set has `changed`, or else a new one."""
        inverse = self._inverse
        if inverse and self._wasted_steps < _WASTE_ALLOWED * inverse.cost:
            if not changed:
                return inverse
            if inverse.cost > 2:
                with suppress(LinAlgError):
                    inverse.update(self._active)
                    self._wasted_steps += len(inverse.held) / 3
                    return inverse
        self._inverse = inverse = self._new_inverse()
        self._wasted_steps, self._step_scale = 0.0, 1.0
        self._distance = 0.0 if inverse.is_exact else math.inf
        if inverse.is_exact:
            self._secants.clear()
        return inverse

    def _new_inverse(self) -> InverseHessian:
        likelihood, ids = self._problem.likelihood, self._active.nonzero()[0]
        ridge = self._ridge[:: self._width]
        way, cost = cheapest(self._problem, len(ids), self._most_steps_by_class, ridge)
        p = likelihood.probabilities(self._here.derivatives)
        terms = likelihood.weights, p, self._ridge, self._pinned
        if self._float32_is_safe and self._loss.xt32 is not None and way in (Cholesky, ByClass):
            with suppress(LinAlgError):
                return InverseHessian(way, cost, Hessian(self._loss.xt32, *terms), ids)
            self._float32_is_safe = False
        return InverseHessian(way, cost, Hessian(self._problem.xt, *terms), ids)

    def _direction(self, inverse: InverseHessian, slope: Floats) -> Floats:
        """Newton's step, corrected by the L-BFGS recursion over the steps taken at this lambda."""
        vector, shares = -slope, []
        for move, gradient_change, product in reversed(self._secants):
            shares.append(move.dot(vector) / product)
            vector -= shares[-1] * gradient_change
        step = inverse.times(vector * self._active) * self._step_scale
        for move, gradient_change, product in self._secants:
            step += (shares.pop() - gradient_change.dot(step) / product) * move
        return step

    def _error_after(self, size: float, last_size: float | None) -> float:
        """Estimate the error that a step leaves, and count slow progress against the Hessian."""
        self._distance += size
        if last_size:
            rate = min(max(size / last_size, _GOOD_RATE), 1.0)
            self._wasted_steps += 1 - math.log(rate) / math.log(_GOOD_RATE)
            self._rate = max(rate, (rate + self._rate) / 2)
        return size * min(2 * self._rate, 10 * self._distance, 1.0)

    def _line_search(self, step: Floats, decrease: float, left: bool) -> None:
        """Take the step, halved until the objective falls, and record it for L-BFGS."""
        before, gradient = self._here, self._gradient
        allowed = self._height * (1 + 1e-13) + 1e-15
        for halvings in range(60):
            share = 0.5**halvings
            after = self._evaluate(before.coef + share * step)
            # A loss computed again in float64 can rise by the rounding error that it sheds.
            shed = max(before.rounding - after.rounding, 0.0)
            required = allowed + shed - 1e-4 * share * max(decrease, 0.0)
            if (objective := self._objective(after.coef, after.loss)) <= required:
                self._move_to(after, objective)
                break
        gradient_change = self._gradient - gradient
        product = step.dot(gradient_change)
        if halvings or left or product <= 0:
            self._secants.clear()
        else:
            if not self._secants:  # L-BFGS first rescales the Hessian to the curvature seen
                self._step_scale *= min(max(decrease / product, 0.5), 2.0)
            self._secants.append((step, gradient_change, product))
            del self._secants[:-_BFGS_STEPS]
        if halvings:
            self._activate_nonzero()
            self._inverse = None
