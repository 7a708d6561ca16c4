"""Newton's method on a deviance, and the estimate that it ends in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special
from scipy.linalg import lapack

from classipy.errors import ClassipyError
from classipy.numerics.arrays import Floats
from classipy.numerics.basis import Basis
from classipy.numerics.roots import cholesky_root, invert_root
from classipy.numerics.sample import Layout, Sample, Source
from classipy.numerics.scoring import FAR, Affine, by_rows

MAX_COEFFICIENTS = 10_000
MAX_HALVINGS = 40


def check_size(layout: Layout, name: str) -> None:
    """Refuse a regression whose information matrix would not fit in memory."""
    count = (layout.intercept + len(layout.names)) * (len(layout.classes) - 1)
    if count > MAX_COEFFICIENTS:
        raise ClassipyError(
            f"This model has {count:,} coefficients, and {name} takes at most "
            f"{MAX_COEFFICIENTS:,}. Use fewer terms, or glmnet, nsc or dlda."
        )


@dataclass(frozen=True, eq=False)
class Totals:
    """What a regression needs to know before its first step."""

    n_rows: int
    column_sums: Floats
    class_weights: Floats
    entropy: float
    """The deviance of grouped data's saturated model, as if each trial were a row."""
    log_ways: float
    """The log binomial coefficients of grouped data."""
    has_offset: bool

    @classmethod
    def of(cls, block: Sample) -> "Totals":
        entropy = log_ways = 0.0
        if block.proportion is None:
            by_class = np.bincount(block.y, block.weights, block.n_classes).astype(float)
        else:
            weights = np.ones(len(block)) if block.weights is None else block.weights
            trials = weights if block.trials is None else block.trials
            shares = np.array([1 - block.proportion, block.proportion])
            by_class = shares @ weights
            entropy = 2 * float(special.entr(shares).sum(axis=0) @ weights)
            ways = special.gammaln(trials + 1) - special.gammaln(shares * trials + 1).sum(axis=0)
            log_ways = float(ways @ (weights / trials))
        sums = np.einsum("ij->j", block.x)
        return cls(len(block), sums, by_class, entropy, log_ways, block.offset is not None)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.n_rows + other.n_rows,
            self.column_sums + other.column_sums,
            self.class_weights + other.class_weights,
            self.entropy + other.entropy,
            self.log_ways + other.log_ways,
            self.has_offset or other.has_offset,
        )

    @property
    def shares(self) -> Floats:
        return self.class_weights / self.class_weights.sum()

    @property
    def constant_deviance(self) -> float:
        """The deviance of the model that gives every row the classes' shares."""
        return float(2 * self.class_weights.sum() * special.entr(self.shares).sum() - self.entropy)

    @property
    def deviance_floor(self) -> float:
        """R's 0.1 in the stopping rule, lowered where tiny weights make every deviance tiny."""
        return 0.1 * min(1.0, float(self.class_weights.sum()))


@dataclass(frozen=True, eq=False)
class Derivatives:
    """The deviance, with the log-likelihood's gradient and information, over some rows."""

    deviance: float
    gradient: Floats
    information: Floats
    """Empty where it was not asked for."""

    def __add__(self, other: "Derivatives") -> "Derivatives":
        return Derivatives(
            self.deviance + other.deviance,
            self.gradient + other.gradient,
            self.information + other.information,
        )


NO_INFORMATION = np.empty((0, 0))


class Objective(Protocol):
    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives: ...


def inverse_root(information: Floats) -> Floats:
    """A matrix L with L L' the inverse of the information, which separation can make singular."""
    root, failed = lapack.dpotrf(information)
    if not failed:
        return invert_root(root)
    norms = np.sqrt(np.maximum(information.diagonal(), FAR**-2))
    bounds = np.outer(norms, norms)  # which rounding can breach where the diagonal has underflowed
    values, vectors = np.linalg.eigh(np.clip(information, -bounds, bounds) / bounds)
    return vectors / np.sqrt(np.maximum(values, 1e-15)) / norms[:, None]


def newton_step(at: Derivatives) -> Floats:
    if len(at.gradient) == 0:
        return at.gradient
    _, step, failed = lapack.dposv(at.information, at.gradient)
    if failed or not np.abs(step).max() < FAR:
        root = inverse_root(at.information)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.clip(np.nan_to_num(root @ (at.gradient @ root)), -FAR, FAR)
    return step


@dataclass(frozen=True, eq=False)
class Descent:
    coefficients: Floats
    last: Derivatives
    deviances: tuple[float, ...]
    """At the start and after each step."""
    converged: bool


def descend(
    objective: Objective,
    coefficients: Floats,
    maxit: int,
    floor: float,
    at: Derivatives | None = None,
    *,
    negligible: float = 0.0,
    may_settle: bool = True,
) -> Descent:
    """Take Newton steps, halved until the deviance falls, to the limit of the arithmetic.

    A step that promises a `negligible` fall is the last, and is taken on trust.
    """
    at = at or objective(coefficients)
    deviances = [at.deviance]
    while True:
        step = newton_step(at)
        scale = abs(at.deviance) + floor
        if step @ at.gradient < max(1e-16 * scale, negligible):
            return Descent(coefficients + step, at, tuple(deviances), True)
        # Under separation the steps never shrink, but the deviance still settles.
        fall = deviances[-2] - at.deviance if len(deviances) > 1 else np.inf
        settled = may_settle and fall < 1e-11 * scale
        if settled or len(deviances) > maxit:
            return Descent(coefficients, at, tuple(deviances), settled)
        for _ in range(MAX_HALVINGS):
            trial = objective(coefficients + step)
            if trial.deviance <= at.deviance + 1e-12 * scale:
                break
            step = step / 2
        else:
            return Descent(coefficients, at, tuple(deviances), False)
        coefficients, at = coefficients + step, trial
        deviances.append(at.deviance)


def pending_step(at: Derivatives) -> Floats | None:
    """The Newton step, or None where the information is so uneven that it could be rounding."""
    return None if cholesky_root(at.information, 1e9) is None else newton_step(at)


class Secant:
    """An objective whose information only approximates its curvature, corrected as BFGS would.

    That turns Fisher scoring's steady convergence into a superlinear one.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.previous: tuple[Floats, Floats] | None = None
        self.correction: Floats | float = 0.0

    def __call__(self, coefficients: Floats, /, information: bool = True) -> Derivatives:
        at = self.objective(coefficients)
        if not np.isfinite(at.deviance):
            return at
        curvature = at.information + self.correction
        if lapack.dpotrf(curvature)[1]:
            curvature = at.information
        if self.previous is not None:
            moved, changed = coefficients - self.previous[0], self.previous[1] - at.gradient
            expected = curvature @ moved
            seen, foreseen = moved @ changed, moved @ expected
            if 0 < foreseen / 20 < seen < 20 * foreseen:
                curvature = curvature + np.outer(changed, changed / seen)
                curvature -= np.outer(expected, expected / foreseen)
        self.previous, self.correction = (coefficients, at.gradient), curvature - at.information
        return Derivatives(at.deviance, at.gradient, curvature)


def is_well_conditioned(basis: Basis, at: Derivatives) -> bool:
    """Whether columns that are only centred will do."""
    products = at.information[: basis.rank, : basis.rank]
    if cholesky_root(products) is None:
        return False
    # A column that varies only by the rounding of its values is aliased with the intercept.
    spreads = np.sqrt(products.diagonal()[1:] / products[0, 0]) if basis.intercept else np.inf
    return bool((spreads > 1e-13 * np.abs(basis.centre)).all())


def choose_basis(
    source: Source, totals: Totals, first_pass: Callable[[Basis], Derivatives]
) -> tuple[Basis, Derivatives]:
    """Centre the columns, and orthogonalise them too if the first information calls for it."""
    basis = Basis.centred(source.layout, totals.column_sums / totals.n_rows)
    first = first_pass(basis)
    if is_well_conditioned(basis, first):
        return basis, first
    basis = basis.orthogonalised(source)
    return basis, first_pass(basis)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solved regression, with one equation for each class after the first."""

    basis: Basis
    working: Floats
    """Coefficients in the basis: equations by working columns."""
    information: Floats
    """Of `working`, flattened equation by equation."""
    deviance: float
    null_deviance: float
    totals: Totals
    deviances: tuple[float, ...]
    """At the start and after each step."""
    converged: bool
    last_step: Floats | None = None
    """The Newton step from where `information` was taken, if rounding left it trustworthy."""
    weighted_at: Floats | None = None
    """Where `information` was taken, if not at `working`: R's is one iteration old."""

    @property
    def iterations(self) -> int:
        return len(self.deviances) - 1

    @cached_property
    def predictor(self) -> Affine:
        return self.basis.predictor(self.working)

    def _with_aliased(self, values: Floats) -> Floats:
        full = np.full(values.shape, np.nan)
        full[:, self.basis.kept] = values[:, self.basis.kept]
        return full

    @property
    def coefficients(self) -> Floats:
        """Equations by the design's columns, intercept first, NaN where aliased."""
        return self._with_aliased(self.basis.to_original(self.working.T).T)

    def to_original(self, moves: Floats) -> Floats:
        """Map columns of flattened working coefficients to flattened `coefficients`."""
        parts = moves.reshape(*self.working.shape, moves.shape[1])
        return np.vstack([self.basis.to_original(part) for part in parts])

    @cached_property
    def covariance(self) -> Floats:
        """Of the flattened `coefficients`, NaN where aliased."""
        return self.covariance_from(inverse_root(self.information))

    def covariance_from(self, working_root: Floats) -> Floats:
        """The same, given a root of the working coefficients' covariance."""
        root = self.to_original(working_root)
        aliased = np.isnan(self.coefficients).ravel()
        covariance = root @ root.T
        covariance[aliased] = covariance[:, aliased] = np.nan
        return covariance

    def variances(self, x: Floats) -> Floats:
        """The variance of each design row's linear predictor, in a model with one equation."""
        root = inverse_root(self.information)

        def compute(rows: slice) -> Floats:
            white = root.T @ self.basis.columns(x[rows])
            return np.einsum("ji,ji->i", white, white)

        return by_rows(compute, (len(x),), x.shape[1])

    @property
    def loglik(self) -> float:
        return self.totals.log_ways - (self.deviance + self.totals.entropy) / 2
