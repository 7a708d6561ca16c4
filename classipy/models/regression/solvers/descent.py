"""Newton's method on a deviance, with a line search."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack

from classipy.models.regression.solvers.sparse_root import sparse_inverse_root
from classipy.numerics.arrays import Floats
from classipy.numerics.roots import WORST_CONDITION, cholesky_root, invert_root
from classipy.numerics.sample import AddsByField
from classipy.numerics.scoring import FAR

MAX_TRIALS = 120


@dataclass(frozen=True, eq=False)
class Derivatives(AddsByField):
    """The deviance, with the log-likelihood's gradient and information, over some rows."""

    deviance: float
    gradient: Floats
    information: Floats
    """Empty where it was not asked for."""

    def newton_step(self) -> Floats:
        if len(self.gradient) == 0:
            return self.gradient
        if (root := sparse_inverse_root(self.information)) is None:
            _, step, failed = lapack.dposv(self.information, self.gradient)
        else:
            step, failed = root @ (self.gradient @ root), False
        if failed or not np.abs(step).max() < FAR:
            root = inverse_root(self.information)
            with np.errstate(over="ignore", invalid="ignore"):
                return np.clip(np.nan_to_num(root @ (self.gradient @ root)), -FAR, FAR)
        return step

    def pending_step(self) -> Floats | None:
        """The Newton step, or None where the information is so uneven that it could be rounding."""
        return None if accurate_inverse_root(self.information, 1e9) is None else self.newton_step()


NO_INFORMATION = np.empty((0, 0))


class Objective(Protocol):
    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives: ...


def accurate_inverse_root(information: Floats, worst_condition: float = WORST_CONDITION) -> Any:
    """`inverse_root`, sparse where it can be, or None if the information is close to singular."""
    if (root := sparse_inverse_root(information)) is not None:
        inflation = information.diagonal() @ (root**2).sum(axis=1)
        return root if inflation < worst_condition else None
    root = cholesky_root(information, worst_condition)
    return None if root is None else invert_root(root)


def inverse_root(information: Floats) -> Floats:
    """A matrix L with L L' the inverse of the information, which separation can make singular."""
    if (root := sparse_inverse_root(information)) is not None:
        return np.asarray(root.toarray())
    root, failed = lapack.dpotrf(information)
    if not failed:
        return invert_root(root)
    norms = np.sqrt(np.maximum(information.diagonal(), FAR**-2))
    bounds = np.outer(norms, norms)  # which rounding can breach where the diagonal has underflowed
    values, vectors = np.linalg.eigh(np.clip(information, -bounds, bounds) / bounds)
    return vectors / np.sqrt(np.maximum(values, 1e-15)) / norms[:, None]


@dataclass(frozen=True)
class Precision:
    """What a stopping rule must know of the data."""

    floor: float
    """Added to a deviance before a change is measured against it."""
    reach: float
    """How far out the farthest value lies, in typical gaps."""

    def may_hide_a_fall(self, at: Derivatives, step: Floats, tolerance: float) -> bool:
        """Whether a far row could be holding the step back.

        A far row that is almost perfectly fitted adds next to nothing to the deviance, but can
        still supply most of the information. Each step then moves that row's linear predictor by
        about one, and the other rows by `reach` times less, however much they have to gain.
        """
        hidden = min(float(step @ at.gradient) * self.reach, abs(at.deviance))
        return hidden > tolerance * (abs(at.deviance) + self.floor)


@dataclass(frozen=True, eq=False)
class Descent:
    coefficients: Floats
    last: Derivatives
    deviances: tuple[float, ...]
    """At the start and after each step."""
    converged: bool
    stalled: bool = False
    """Whether it ended because no step lowered the deviance, so that more steps would not help."""


class _Secant:
    """A BFGS correction to an information that only approximates the curvature.

    That turns Fisher scoring's steady convergence into a superlinear one. The correction is kept
    relative to the information, which can change by orders of magnitude on the way.
    """

    previous: tuple[Floats, Floats, Floats] | None = None

    def step(self, coefficients: Floats, at: Derivatives) -> Floats:
        triangle, failed = lapack.dpotrf(at.information)
        if failed:
            return at.newton_step()
        root = invert_root(triangle)
        inverse: Floats = np.eye(len(triangle))
        if self.previous is not None:
            moved = triangle @ (coefficients - self.previous[0])
            changed = (self.previous[1] - at.gradient) @ root
            seen = moved @ changed
            if seen > 1e-3 * max(moved @ moved, changed @ changed):
                inverse = self.previous[2]
                expected = inverse @ changed
                weight = (1 + changed @ expected / seen) / 2
                shift = np.outer(weight * moved - expected, moved / seen)
                inverse = inverse + shift + shift.T
        self.previous = coefficients, at.gradient, inverse
        return root @ (inverse @ (at.gradient @ root))


def _line_search(
    objective: Objective, start: Floats, at: Derivatives, step: Floats, precision: Precision
) -> tuple[Floats, Derivatives] | None:
    """A lower point along the step, at which the slope has flattened (Wolfe's conditions).

    Mere halving would stop short of a far row that blocks the way, and so never learn of it.
    """
    scale, resolution = abs(at.deviance) + precision.floor, 1e-4 / precision.reach
    promise, noise = float(step @ at.gradient), 1e-12 * scale
    found, least = None, at.deviance
    low, length, high = 0.0, 1.0, np.inf  # the lowest point lies between `low` and `high`
    for _ in range(MAX_TRIALS):
        point = start + length * step
        trial = objective(point)
        rise = trial.deviance - least
        slope = float(step @ trial.gradient) if rise < 1e-7 * scale else -np.inf
        # A slight rise that the slope contradicts is rounding.
        is_lower = rise <= noise or slope > -0.9 * promise
        overshot_but_fell = length == 1 and slope < 0 and rise < -noise
        if overshot_but_fell or (is_lower and abs(slope) <= 0.9 * promise):
            return point, trial
        if is_lower and (slope > 0 or found is None):
            found = point, trial
        if is_lower and slope > 0:  # still going down
            low, least = length, trial.deviance
        else:
            high = length
        length = 4 * low if high == np.inf else (low + high) / 2
        is_flat = high == np.inf and least > at.deviance - noise
        if is_flat or not low < length < high or high - low < resolution * low:
            break
    return None if found is None or (found[0] == start).all() else found


def descend(
    objective: Objective,
    coefficients: Floats,
    maxit: int,
    precision: Precision,
    at: Derivatives | None = None,
    *,
    negligible: float = 0.0,
    exact: bool = True,
) -> Descent:
    """Take Newton steps that lower the deviance, to the limit of the arithmetic.

    A step that promises a `negligible` fall is the last. `exact` says whether the objective's
    information is its true curvature.
    """
    at = at or objective(coefficients)
    deviances, secant, last_promise = [at.deviance], _Secant(), np.inf
    idle = 0  # steps taken only in case a far row hides a fall
    patience = int(2 * np.log(precision.reach)) + 2  # enough for the farthest to lose its hold
    if not np.isfinite(at.deviance):
        return Descent(coefficients, at, tuple(deviances), False, stalled=True)
    while True:
        step = at.newton_step()
        promise, scale = float(step @ at.gradient), abs(at.deviance) + precision.floor
        fall = deviances[-2] - at.deviance if len(deviances) > 1 else np.inf
        close, arrived = promise < 1e-8 * scale, promise < max(1e-16 * scale, negligible)
        if exact:
            # Under separation the steps never shrink, but the deviance settles. Going on would
            # leave the information all rounding.
            settled = fall < max(1e-11 * scale, min(1e-8 * scale, 10 * promise))
        else:
            # The gradient keeps its digits longer than the deviance, so it must have stalled too.
            settled = fall < 1e-15 * scale and promise > last_promise / 2
        last_promise = promise
        if arrived or (close and settled):
            idle += 1
            if idle > patience or not precision.may_hide_a_fall(at, step, 1e-8):
                if arrived and np.sqrt(abs(promise)) * precision.reach < 1:
                    coefficients = coefficients + step  # too small to matter to any row
                return Descent(coefficients, at, tuple(deviances), True)
        elif len(deviances) - idle > maxit:
            return Descent(coefficients, at, tuple(deviances), False)
        if not exact:
            step = secant.step(coefficients, at)
        found = _line_search(objective, coefficients, at, step, precision)
        if found is None:
            return Descent(coefficients, at, tuple(deviances), close, stalled=not close)
        coefficients, at = found
        deviances.append(at.deviance)
