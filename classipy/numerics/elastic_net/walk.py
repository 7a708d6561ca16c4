"""Solutions down a sequence of lambdas, each started from a forecast by those before it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.elastic_net.columns import ALL_ROWS, StoredColumns, sketch
from classipy.numerics.elastic_net.loss import Problem
from classipy.numerics.elastic_net.newton import Solution, Solver

TIGHT = 1e-11
_LOOSE = 1e-2
_BRIDGE = 0.6
_BATCH = 12
_SCREEN_MARGIN = 0.93
_ORDER = 5
_DIFFERENCES = np.array(
    [[(-1.0) ** j * math.comb(i, j) for j in range(_ORDER)] for i in range(_ORDER)]
)


class Point(NamedTuple):
    """A solution, given for some columns. The other coefficients are zero."""

    columns: Ints
    coef: Floats
    loss: float
    converged: bool


class Origin(NamedTuple):
    """The solution at an infinite lambda, and each column's largest gradient there."""

    point: Point
    gradient: Floats


class _Stop(NamedTuple):
    lambda_: float
    tolerance: float
    wanted: bool


def _restricted(problem: Problem, which: Ints) -> Problem:
    columns = StoredColumns(problem.columns.take(which))
    return Problem(
        problem.likelihood,
        columns,
        problem.lasso[which],
        problem.ridge[which],
        problem.usable[which],
    )


def _point(columns: Ints, solution: Solution) -> Point:
    coef = solution.coef.reshape(len(columns), -1)
    return Point(columns, coef, solution.loss, solution.converged)


def _maximise(problem: Problem, start: Floats) -> Solution:
    """Solve with no penalty. Under separation the fit keeps moving once the loss has stopped."""
    solver = Solver(problem)
    rough = solver.solve(1.0, start.ravel(), TIGHT, negligible=1e-9)
    fine = solver.solve(1.0, rough.coef, TIGHT)
    moved = problem.columns.combine((fine.coef - rough.coef).reshape(start.shape))
    if np.abs(moved).max() > 2:
        return rough._replace(converged=False)
    return solver.solve(1.0, fine.coef, TIGHT) if fine.slack > 1e-14 else fine


def null_gradient(problem: Problem) -> Floats:
    """Each column's gradient at the fit with no predictors."""
    intercepts = problem.likelihood.intercepts() * problem.usable[0]
    eta = intercepts[:, None].repeat(problem.columns.shape[1], axis=1)
    problem.likelihood.evaluate(eta, ALL_ROWS, out=eta)
    return problem.columns.correlate(eta)


def origin(problem: Problem) -> Origin:
    """Fit the intercept and the columns that have no penalty."""
    free = problem.usable & (problem.lasso == 0) & (problem.ridge == 0)
    columns = np.flatnonzero(free | (np.arange(len(free)) == 0))
    start = np.zeros((len(columns), problem.likelihood.width))
    start[0] = problem.likelihood.intercepts() * problem.usable[0]
    solution = _maximise(_restricted(problem, columns), start)
    gradient = problem.columns.correlate(solution.derivatives)
    return Origin(_point(columns, solution), gradient)


def walk(problem: Problem, start: Origin, lambdas: Floats, tolerances: Floats) -> Iterator[Point]:
    """Yield the solution at each of some falling lambdas."""
    kinked = problem.usable & (problem.lasso > 0)
    entries = np.abs(start.gradient[kinked]) / problem.lasso[kinked, None]
    first_entry = entries.max(initial=0.0) if kinked.any() else math.inf
    at_origin = lambdas >= first_entry * (1 - 1e-12)
    yield from [start.point] * np.count_nonzero(at_origin)
    positive = ~at_origin & (lambdas > 0)
    last = start.point
    if positive.any():
        stops = _stops(first_entry, lambdas[positive], tolerances[positive])
        for last in _Walker(problem, start, first_entry).visit(stops):
            yield last
    if n_zeros := np.count_nonzero(~at_origin & (lambdas == 0)):
        yield from [_unpenalised(problem, last)] * n_zeros


def _unpenalised(problem: Problem, near: Point) -> Point:
    start = np.zeros((len(problem.usable), problem.likelihood.width))
    start[near.columns] = near.coef
    free = replace(problem, lasso=1.0 - problem.usable, ridge=0 * problem.ridge)
    return _point(np.arange(len(start)), _maximise(free, start))


def _stops(above: float, lambdas: Floats, tolerances: Floats) -> list[_Stop]:
    """The lambdas, with rough stops in wide gaps so that few coefficients enter at once."""
    stops = []
    for lambda_, tolerance in zip(lambdas.tolist(), tolerances.tolist(), strict=True):
        if lambda_ < _BRIDGE * above < math.inf:
            count = min(math.ceil(math.log(lambda_ / above, _BRIDGE)), 60)
            between = np.geomspace(above, lambda_, count + 1)[1:-1]
            stops += [_Stop(value, _LOOSE, False) for value in between.tolist()]
        stops.append(_Stop(lambda_, tolerance, True))
        above = lambda_
    return stops


class _Walker:
    """With more columns than rows, solves on likely columns and checks the rest in batches."""

    def __init__(self, problem: Problem, start: Origin, first_entry: float) -> None:
        self._problem, self._width = problem, problem.likelihood.width
        n_columns, n_rows = problem.columns.shape
        self._screens = n_columns > n_rows + 1 and first_entry < math.inf
        self._columns = start.point.columns if self._screens else np.arange(n_columns)
        self._solver = Solver(_restricted(problem, self._columns) if self._screens else problem)
        coef = start.point.coef
        if not self._screens:
            coef = np.zeros((n_columns, self._width))
            coef[start.point.columns] = start.point.coef
        self._history = coef.reshape(1, -1)
        self._lambdas, self._loss = [first_entry], start.point.loss
        self._all_columns = sketch(problem.columns) if self._screens else problem.columns
        self._outside = problem.usable.copy()
        self._outside[self._columns] = False
        self._gradient, self._trend = start.gradient.T, np.zeros_like(start.gradient.T)

    def visit(self, stops: list[_Stop]) -> Iterator[Point]:
        while stops:
            batch = stops[: _BATCH if self._screens else 1]
            if self._screens:
                batch = [stop for stop in batch if stop.lambda_ >= 0.5 * batch[0].lambda_]
                self._admit_likely(batch[-1].lambda_)
            history, lambdas, loss = self._history, self._lambdas, self._loss
            solutions = [self._solve(stop) for stop in batch]
            columns = self._columns
            if self._screens:
                good, missed = self._check(batch, solutions, lambdas[0])
                if good < len(batch):
                    self._history, self._lambdas, self._loss = history, lambdas, loss
                    for stop, solution in zip(batch[:good], solutions, strict=False):
                        self._remember(stop.lambda_, solution)
                    self._admit(missed)
                    del solutions[good:]
            for stop, solution in zip(batch, solutions, strict=False):
                if stop.wanted:
                    yield _point(columns, solution)
            stops = stops[len(solutions) :]

    def _solve(self, stop: _Stop) -> Solution:
        start, latest = self._forecast(stop.lambda_), (self._history[0], self._loss)
        solution = self._solver.solve(stop.lambda_, start, stop.tolerance, fallback=latest)
        self._remember(stop.lambda_, solution)
        return solution

    def _remember(self, lambda_: float, solution: Solution) -> None:
        kept = _ORDER - 1 if self._continues(lambda_) else 1
        self._history = np.concatenate([solution.coef[None], self._history[:kept]])
        self._lambdas, self._loss = [lambda_, self._lambdas[0]], solution.loss

    def _continues(self, lambda_: float) -> bool:
        """Whether lambda falls by about the ratio that it last fell by."""
        if len(self._lambdas) < 2:
            return False
        last, before = self._lambdas
        return (
            0.7 * math.log(before / last) < math.log(last / lambda_) < 1.3 * math.log(before / last)
        )

    def _forecast(self, lambda_: float) -> Floats:
        """Extrapolate by backward differences, of as high an order as they keep shrinking."""
        latest, known = self._history[0], len(self._history)
        if not self._continues(lambda_):
            return latest
        differences = _DIFFERENCES[:known, :known] @ self._history
        sizes = np.vecdot(differences, differences).tolist()
        order = 2
        while order < known and sizes[order] < 0.5 * sizes[order - 1]:
            order += 1
        forecast = differences[:order].sum(axis=0)
        forecast[(forecast * latest <= 0) & self._solver.kinked] = 0.0
        return forecast

    def _admit_likely(self, lambda_: float) -> None:
        """Admit the columns whose gradients, on their present trend, near the bound at lambda."""
        expected = np.abs(self._gradient + self._trend * (lambda_ - self._lambdas[0])).max(axis=0)
        bound = _SCREEN_MARGIN * lambda_ * self._problem.lasso
        likely = np.flatnonzero((expected >= bound) & self._outside)
        most = max(100, len(self._columns))
        if len(likely) > most:
            likely = likely[np.argsort(bound[likely] - expected[likely], kind="stable")[:most]]
        self._admit(likely)

    def _admit(self, new: Ints) -> None:
        if new.size:
            self._outside[new] = False
            self._columns = np.concatenate([self._columns, new])
            self._solver.load(_restricted(self._problem, self._columns))
            zeros = np.zeros((len(self._history), len(new) * self._width))
            self._history = np.hstack([self._history, zeros])

    def _check(
        self, batch: list[_Stop], solutions: list[Solution], above: float
    ) -> tuple[int, Ints]:
        """Count the leading solutions that hold for all columns, and name the columns missed."""
        derivatives = np.concatenate([solution.derivatives for solution in solutions])
        gradients = self._all_columns.correlate(derivatives).T.reshape(len(batch), self._width, -1)
        # Rounding must not hide a column, and one that is let in needlessly does no harm.
        rounding = 100 * np.finfo(gradients.dtype).eps * np.abs(derivatives).sum(axis=1).max()
        slacks = np.array([[solution.slack] for solution in solutions]) + rounding
        lambdas, lasso = np.array([[stop.lambda_] for stop in batch]), self._problem.lasso
        sizes = np.maximum(gradients.max(axis=(0, 1)), -gradients.min(axis=(0, 1)))
        suspects = np.flatnonzero((sizes > lambdas[-1] * lasso - slacks.max()) & self._outside)
        broken = np.abs(gradients[:, :, suspects]).max(axis=1) + slacks > lambdas * lasso[suspects]
        good = int(np.append(broken.any(axis=1), True).argmax())
        if good:
            before = max(good - 3, -1)
            earlier, gap = self._gradient, batch[good - 1].lambda_ - above
            if before >= 0:
                earlier, gap = gradients[before], batch[good - 1].lambda_ - batch[before].lambda_
            self._gradient = gradients[good - 1]
            self._trend = (self._gradient - earlier) / (gap or math.inf)
        return good, suspects[broken.any(axis=0)]
