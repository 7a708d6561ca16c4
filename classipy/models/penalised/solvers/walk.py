"""Solutions down a sequence of lambdas, each started from those before it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classipy.models.penalised.solvers.newton import Solution, Solver
from classipy.models.penalised.solvers.problem import Problem
from classipy.numerics.arrays import Bools, Floats, Ints

TIGHT = 1e-11
# Where lambda falls below this share of the last, rough solutions are found in between.
_WIDE_GAP, _ROUGH = 0.6, 1e-2
# Screened solutions are checked for up to this many lambdas at once.
_BATCH = 12
# A column is screened in when its gradient is expected to reach this share of its penalty.
_SCREEN_MARGIN = 0.93
# A row is far out if one of its standardised values is larger than this.
_FAR = 1e3
_KEPT = 5  # solutions, enough for a polynomial of degree four
# Row i gives the backward difference of order i, from solutions that are latest first.
_DIFFERENCES = np.array(
    [[(-1.0) ** j * math.comb(i, j) for j in range(_KEPT)] for i in range(_KEPT)]
)


class Point(NamedTuple):
    """A solution, columns by classes, given for some columns. The other coefficients are zero."""

    columns: Ints
    coef: Floats
    loss: float
    converged: bool

    @classmethod
    def of(cls, columns: Ints, solution: Solution) -> "Point":
        coef = solution.coef.reshape(len(columns), -1)
        return cls(columns, coef, solution.loss, solution.converged)

    def on_all(self, n_columns: int) -> Floats:
        coef = np.zeros((n_columns, self.coef.shape[1]))
        coef[self.columns] = self.coef
        return coef


class History(NamedTuple):
    """Recent solutions, latest first, at lambdas that are about evenly spaced in logs."""

    coefs: Floats
    lambda_: float
    loss: float
    spacing: float = math.nan
    """The last fall in log lambda. `lambda_` and `loss` are those of the latest solution."""

    def after(self, lambda_: float, coef: Floats, loss: float) -> "History":
        kept = self.coefs if self._is_next(lambda_) else self.coefs[:1]
        coefs = np.concatenate([coef[None], kept])[:_KEPT]
        return History(coefs, lambda_, loss, math.log(self.lambda_ / lambda_))

    def forecast(self, lambda_: float, has_lasso: Bools) -> Floats:
        """Extrapolate by a polynomial, whose degree rises while the differences keep shrinking."""
        latest, known = self.coefs[0], len(self.coefs)
        if not self._is_next(lambda_):
            return latest
        differences = _DIFFERENCES[:known, :known] @ self.coefs
        sizes = np.vecdot(differences, differences).tolist()
        terms = 2
        while terms < known and sizes[terms] < 0.5 * sizes[terms - 1]:
            terms += 1
        forecast = differences[:terms].sum(axis=0)
        forecast[(forecast * latest <= 0) & has_lasso] = 0.0
        return forecast

    def _is_next(self, lambda_: float) -> bool:
        return 0.7 * self.spacing < math.log(self.lambda_ / lambda_) < 1.3 * self.spacing


class _Stop(NamedTuple):
    lambda_: float
    tolerance: float
    wanted: bool


def _unpenalised(problem: Problem, start: Floats) -> Solution:
    """Solve with no penalty. Under separation the fit keeps moving once the loss has stopped."""
    problem = replace(problem, lasso=1.0 - problem.usable, ridge=0 * problem.ridge)
    # A far row's linear predictor keeps moving too. So separation is judged with such rows scaled
    # down, which leaves every row on its own side of any boundary.
    excess = np.maximum(np.abs(problem.xt).max(axis=0) / _FAR, 1)
    near = replace(problem, xt=problem.xt / excess) if excess.max() > 1 else problem
    solver = Solver(near)
    rough = solver.solve(1.0, start.ravel(), TIGHT, negligible=1e-9)
    fine = solver.solve(1.0, rough.coef, TIGHT)
    separated = np.abs((fine.coef - rough.coef).reshape(start.shape).T @ near.xt).max() > 2
    if separated and near is problem:
        return rough._replace(converged=False)
    if near is not problem:
        solver = Solver(problem)
        fine = solver.solve(1.0, start.ravel(), TIGHT)
    if separated:
        return fine._replace(converged=False)
    return solver.solve(1.0, fine.coef, TIGHT) if fine.gradient_error > 1e-14 else fine


def null_gradient(problem: Problem) -> Floats:
    """The gradient, classes by columns, at the fit with no predictors."""
    eta = np.outer(problem.likelihood.intercepts(), problem.xt[0])
    problem.likelihood.evaluate(eta, slice(None), out=eta)
    return eta @ problem.xt.T


def at_infinity(problem: Problem) -> tuple[Point, Floats]:
    """The fit of the intercept and the unpenalised columns, and the gradient there."""
    free = problem.usable & (problem.lasso == 0) & (problem.ridge == 0)
    columns = np.union1d(0, np.flatnonzero(free))
    start = np.zeros((len(columns), problem.likelihood.width))
    start[0] = problem.likelihood.intercepts() * problem.usable[0]
    solution = _unpenalised(problem.on_columns(columns), start)
    return Point.of(columns, solution), solution.derivatives @ problem.xt.T


def walk(
    problem: Problem, start: Point, gradient: Floats, lambdas: Floats, tolerances: Floats
) -> Iterator[Point]:
    """Yield the solution at each of some falling lambdas, given what `at_infinity` returns."""
    n_columns, n_rows = problem.xt.shape
    columns, last = np.arange(n_columns), start
    has_lasso = problem.usable & (problem.lasso > 0)
    entries = np.abs(gradient[:, has_lasso]) / problem.lasso[has_lasso]
    first_entry = entries.max() if has_lasso.any() else math.inf
    below = lambdas < first_entry * (1 - 1e-12)
    yield from [start] * np.count_nonzero(~below)
    positive = below & (lambdas > 0)
    stops = _stops(first_entry, lambdas[positive], tolerances[positive])
    if n_columns - 1 > n_rows and has_lasso.any():
        points = _on_screened_columns(problem, start, first_entry, stops, gradient)
    else:
        history = History(start.on_all(n_columns).reshape(1, -1), first_entry, start.loss)
        solved = _solve_each(Solver(problem), history, stops)
        points = (Point.of(columns, solution) for stop, solution, _ in solved if stop.wanted)
    for last in points:
        yield last
    if n_zeros := np.count_nonzero(below & (lambdas == 0)):
        solution = _unpenalised(problem, last.on_all(n_columns))
        yield from [Point.of(columns, solution)] * n_zeros


def _stops(above: float, lambdas: Floats, tolerances: Floats) -> list[_Stop]:
    """The lambdas, with rough stops in wide gaps so that few coefficients enter at once."""
    stops = []
    for lambda_, tolerance in zip(lambdas.tolist(), tolerances.tolist(), strict=True):
        if lambda_ < _WIDE_GAP * above < math.inf:
            count = min(math.ceil(math.log(lambda_ / above, _WIDE_GAP)), 60)
            between = np.geomspace(above, lambda_, count + 1)[1:-1]
            stops += [_Stop(value, _ROUGH, False) for value in between.tolist()]
        stops.append(_Stop(lambda_, tolerance, True))
        above = lambda_
    return stops


def _solve_each(
    solver: Solver, history: History, stops: list[_Stop]
) -> Iterator[tuple[_Stop, Solution, History]]:
    for stop in stops:
        start = history.forecast(stop.lambda_, solver.has_lasso)
        latest = history.coefs[0], history.loss
        solution = solver.solve(stop.lambda_, start, stop.tolerance, fallback=latest)
        history = history.after(stop.lambda_, solution.coef, solution.loss)
        yield stop, solution, history


def _on_screened_columns(
    problem: Problem, start: Point, first_entry: float, stops: list[_Stop], gradient: Floats
) -> Iterator[Point]:
    """Solve a batch of lambdas on the likely columns, then check the solutions on all columns.

    From the first solution that fails the check, solve again with the columns that were missed.
    """
    columns, missed, width = start.columns, start.columns[:0], problem.likelihood.width
    solver = Solver(problem.on_columns(columns))
    history = History(start.coef.reshape(1, -1), first_entry, start.loss)
    outside, trend = problem.usable.copy(), np.zeros_like(gradient)
    outside[columns] = False
    xt32 = problem.xt.astype(np.float32)
    while stops:
        batch = [stop for stop in stops[:_BATCH] if stop.lambda_ >= 0.5 * stops[0].lambda_]
        expected = np.abs(gradient + trend * (batch[-1].lambda_ - history.lambda_)).max(axis=0)
        shortfall = _SCREEN_MARGIN * batch[-1].lambda_ * problem.lasso - expected
        likely = np.flatnonzero((shortfall <= 0) & outside)
        likely = likely[np.argsort(shortfall[likely], kind="stable")[: max(100, len(columns))]]
        if (new := np.union1d(likely, missed)).size:
            columns, outside[new] = np.concatenate([columns, new]), False
            solver.load(problem.on_columns(columns))
            zeros = np.zeros((len(history.coefs), len(new) * width))
            history = history._replace(coefs=np.hstack([history.coefs, zeros]))
        _, solutions, histories = zip(*_solve_each(solver, history, batch), strict=True)

        derivatives = np.concatenate([solution.derivatives for solution in solutions])
        gradients = (derivatives.astype(np.float32) @ xt32.T).reshape(len(batch), width, -1)
        # The bounds are lowered by the gradients' possible error, so that it hides no column.
        rounding = 1e-5 * np.abs(derivatives).sum(axis=1).max()
        errors = np.array([[solution.gradient_error + rounding] for solution in solutions])
        sizes = np.abs(gradients).max(axis=1)
        lowest = batch[-1].lambda_ * problem.lasso - errors.max()
        near = np.flatnonzero((sizes.max(axis=0) > lowest) & outside)
        bounds = np.outer([stop.lambda_ for stop in batch], problem.lasso[near]) - errors
        broken = sizes.take(near, axis=1) > bounds
        missed = near[broken.any(axis=0)]
        n_good = int(broken.any(axis=1).argmax()) if missed.size else len(batch)
        for stop, solution in zip(batch[:n_good], solutions, strict=False):
            if stop.wanted:
                yield Point.of(columns, solution)
        if n_good:
            # The trend of the gradients is their slope over the last few lambdas.
            known = [(history.lambda_, gradient)]
            known += [(batch[i].lambda_, gradients[i]) for i in range(n_good)]
            (before, earlier), (lambda_, gradient) = known[-3:][0], known[-1]
            trend = (gradient - earlier) / (lambda_ - before or math.inf)
            history, stops = histories[n_good - 1], stops[n_good:]
