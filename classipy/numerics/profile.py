"""The least deviance with some coefficients held fixed, and the intervals that follow from it."""

from dataclasses import dataclass

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.numerics.newton import Derivatives, Descent, Objective, Secant, descend, inverse_root

MAX_STEPS = 200
MAX_TRIALS = 100


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A deviance in working coefficients, and how to descend it."""

    objective: Objective
    floor: float
    exact: bool
    """Whether the objective's information is its true curvature."""

    def minimise(self, start: Floats) -> Descent:
        objective = self.objective if self.exact else Secant(self.objective)
        return descend(objective, start, MAX_STEPS, self.floor)


@dataclass(eq=False)
class _Plane:
    """The objective on `origin + axes @ u`. It remembers its last derivatives in full."""

    objective: Objective
    origin: Floats
    axes: Floats
    last: Derivatives | None = None

    def __call__(self, u: Floats, /, information: bool = True) -> Derivatives:
        self.last = at = self.objective(self.origin + self.axes @ u)
        curvature = self.axes.T @ at.information @ self.axes
        return Derivatives(at.deviance, at.gradient @ self.axes, curvature)


@dataclass(frozen=True, eq=False)
class Held:
    """The least deviance with some contrasts of the coefficients fixed."""

    coefficients: Floats
    deviance: float
    near: Derivatives
    """Taken one negligible step before the end."""
    converged: bool


def _split(information: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The cheapest moves that change each contrast by one, and white axes that change none."""
    root = inverse_root(information)
    axes, triangle = np.linalg.qr((contrasts @ root).T, mode="complete")
    count, axes = len(contrasts), root @ axes
    return axes[:, :count] @ np.linalg.inv(triangle[:count]).T, axes[:, count:]


def _least_on_plane(likelihood: Likelihood, origin: Floats, axes: Floats) -> Held:
    plane = _Plane(likelihood.objective, origin, axes)
    objective = plane if likelihood.exact else Secant(plane)
    negligible = (1e-7 if likelihood.exact else 1e-10) * likelihood.floor
    start = np.zeros(axes.shape[1])
    end = descend(objective, start, MAX_STEPS, likelihood.floor, negligible=negligible)
    assert plane.last is not None
    return Held(origin + axes @ end.coefficients, end.last.deviance, plane.last, end.converged)


def least_at_zero(likelihood: Likelihood, start: Floats, contrasts: Floats) -> Held:
    """Minimise with `contrasts @ coefficients` at zero, from the better of `start` and zero."""
    objective = likelihood.objective
    at = objective(start)
    if len(contrasts) == 0:
        return Held(start, at.deviance, at, True)
    moves, axes = _split(at.information, contrasts)
    origins = (start - moves @ (contrasts @ start), 0 * start)
    origin = min(origins, key=lambda point: objective(point).deviance)
    return _least_on_plane(likelihood, origin, axes)


def point_within(likelihood: Likelihood, start: Floats, bound: float) -> Floats:
    """The first Newton iterate whose deviance is below `bound`.

    Under separation this stands in for the estimate, at which the likelihood is flat.
    """
    at = likelihood.objective(start)
    for _ in range(MAX_STEPS):
        if at.deviance < bound:
            break
        descent = descend(likelihood.objective, start, 1, likelihood.floor, at)
        start, at = descent.coefficients, descent.last
    return start


def interval_end(
    likelihood: Likelihood,
    inside: Floats,
    at: Derivatives,
    contrast: Floats,
    least: float,
    rise: float,
    *,
    separated: bool,
) -> float:
    """The greatest value of `contrast @ coefficients` with a deviance of `least + rise`.

    Newton's method on the root of the rise, which is nearly linear, within a bracket that starts
    at `inside`. Each trial starts from the last, unless separation has sent that to infinity.
    """
    moves, axes = _split(at.information, contrast[None])
    move, anchor = moves[:, 0], inside
    first = low = float(contrast @ inside)
    error = 1 / float(np.sqrt(move @ at.information @ move))
    high, value = np.inf, low + error * np.sqrt(rise)
    for _ in range(MAX_TRIALS):
        held = _least_on_plane(likelihood, anchor + move * (value - contrast @ anchor), axes)
        risen = np.sqrt(max(held.deviance - least, 0))
        if risen**2 < rise:
            low = value
        else:
            high = value
        if not separated and risen**2 < 4 * rise:
            moves, axes = _split(held.near.information, contrast[None])
            move, anchor = moves[:, 0], held.coefficients
        slope = -float(held.near.gradient @ move)
        step = (
            (np.sqrt(rise) - risen) * risen / slope if 0 < risen < np.inf and slope > 0 else np.inf
        )
        if held.converged and abs(step) < 1e-5 * min(error, value - first):
            return float(value + step)
        if high - low < 1e-10 * error:
            return value if held.converged else np.nan
        limit = min(high, first + 4 * (value - first))
        value = value + step if low < value + step < limit else (low + limit) / 2
    return np.nan
