"""The least deviance with some coefficients held fixed, and the intervals that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classipy.models.regression.solvers.descent import Descent, inverse_root
from classipy.models.regression.solvers.peaks import MAX_ROUNDS, MAX_STEPS, Likelihood
from classipy.numerics.arrays import Floats

MAX_TRIALS = 100
RETRY_EVERY = 6
N_HALVINGS = 30


def _split(information: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The cheapest moves that change each contrast by one, and white axes that change none."""
    root = inverse_root(information)
    axes, triangle = np.linalg.qr((contrasts @ root).T, mode="complete")
    count, axes = len(contrasts), root @ axes
    return axes[:, :count] @ np.linalg.inv(triangle[:count]).T, axes[:, count:]


def least_at_zero(likelihood: Likelihood, start: Floats, contrasts: Floats) -> Descent:
    """Minimise with `contrasts @ coefficients` at zero, from the better of `start` and zero."""
    objective = likelihood.objective
    at = objective(start)
    if len(contrasts) == 0:
        return Descent(start, at, (at.deviance,), True)
    moves, axes = _split(at.information, contrasts)
    origins = (start - moves @ (contrasts @ start), 0 * start)
    origin = min(origins, key=lambda point: objective(point).deviance)
    return likelihood.peaks(likelihood.climb(origin, axes), axes)[0]


def point_within(likelihood: Likelihood, best: Floats, bound: float) -> Floats:
    """An early point on the way from the origin to `best` whose deviance is below `bound`.

    Under separation this stands in for the estimate, at which the likelihood is flat.
    """
    start = likelihood.origin
    if likelihood.totals.has_offset:  # which can put the origin too deep in a tail for Newton
        for _ in range(N_HALVINGS):
            middle = (start + best) / 2
            is_within = likelihood.objective(middle, False).deviance < bound
            start, best = (start, middle) if is_within else (middle, best)
        return best
    briefly, axes = replace(likelihood, maxit=1), np.eye(len(start))
    for _ in range(MAX_STEPS):
        if likelihood.objective(start, False).deviance < bound:
            break
        start = briefly.climb(start, axes).coefficients
    return start


@dataclass(frozen=True, eq=False)
class Profile:
    """The least deviance as a function of `contrast @ coefficients`, up to `least + rise`."""

    likelihood: Likelihood
    contrast: Floats
    alone: Floats
    """The move that raises the contrast by one and leaves the other coefficients as they are."""
    least: float
    rise: float
    separated: bool

    def end(self, insides: Sequence[Floats]) -> float:
        """The contrast's greatest value. `insides` has a point on each peak known to be within."""
        ends = map(self._follow, insides)
        end, held = max(ends, key=lambda found: np.nan_to_num(found[0], nan=np.inf))
        for _ in range(0 if self.likelihood.convex else MAX_ROUNDS):
            # With the contrast held at its end, another peak may be higher and lead further.
            axes = _split(held.last.information, self.contrast[None])[1]
            higher = self.likelihood.peaks(held, axes)[0]
            if higher is held or not higher.last.deviance < self.least + self.rise - 1e-3:
                break
            end, held = self._follow(higher.coefficients)
        return end

    def _follow(self, inside: Floats) -> tuple[float, Descent]:
        """`end` for the peak that holds `inside`, and the last point on the way.

        Newton's method on the root of the rise, which is nearly linear, within a bracket that
        starts at `inside`. A trial starts from the last that was not far above the rise.
        """
        likelihood, contrast, rise = self.likelihood, self.contrast, self.rise
        information = likelihood.objective(inside).information
        if likelihood.metric is not None:  # in a thin tail the information gives no scale
            information = information + 1e-4 * likelihood.metric
        moves, axes = _split(information, contrast[None])
        move, anchor = moves[:, 0], inside
        first = low = float(contrast @ inside)
        error = 1 / float(np.sqrt(move @ information @ move))
        high, value = np.inf, low + error * np.sqrt(rise)
        followed, last_gap = True, np.inf
        for trial in range(MAX_TRIALS):
            start = anchor + move * (value - contrast @ anchor)
            if self.separated or likelihood.totals.extent.has_far_values:
                # That move can put a row so far on the wrong side that no climb recovers.
                scaled = anchor * (value / (float(contrast @ anchor) or np.inf))
                bases = scaled, anchor, 0 * anchor
                others = [p + self.alone * (value - contrast @ p) for p in bases]
                start = min(start, *others, key=lambda p: likelihood.objective(p, False).deviance)
            # Along a flat direction a step is huge, and the axes' rounding would move the contrast.
            held = likelihood.climb(start, axes - np.outer(self.alone, contrast @ axes))
            risen = np.sqrt(max(held.last.deviance - self.least, 0))
            if risen**2 < rise:
                low, followed = value, held.converged
            elif held.converged or self.separated or likelihood.convex:
                high = value
            else:  # the start was too far out to tell
                value = (low + value) / 2
                continue
            if risen**2 < 4 * rise:
                anchor = held.coefficients
                if not self.separated:
                    moves, axes = _split(held.last.information, contrast[None])
                    move = moves[:, 0]
            slope = -float(held.last.gradient @ move)
            # Far above the target the rise can be exponential, and halving is quicker.
            usable = 0 < risen**2 < 100 * rise and slope > 0
            step = (np.sqrt(rise) - risen) * risen / slope if usable else np.inf
            # A far row makes a wall, at whose foot a step is tiny however far the rise has to go.
            is_near = held.converged and abs(risen**2 - rise) < 1e-3 * rise
            if is_near and abs(step) < 1e-5 * min(error, value - first):
                return float(value + step), held
            if high - low < 1e-10 * error / likelihood.totals.reach + 1e-15 * abs(value):
                return value if followed else np.nan, held
            limit = min(high, first + 4 * (value - first))
            # Beside a far value the slope can be all rounding, and its steps get nowhere.
            gap = abs(risen - np.sqrt(rise))
            is_useful, last_gap = low < value + step < limit and gap < 0.9 * last_gap, gap
            value = value + step if is_useful else (low + limit) / 2
            if self.separated and high < np.inf and (trial + 1) % RETRY_EVERY == 0:
                value, high = high, np.inf  # from a worse start, that climb may have stopped short
        return np.nan, held
