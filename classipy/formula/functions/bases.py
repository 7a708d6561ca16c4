"""The functions that learn from the training rows: summaries, scaling, polynomials and splines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import comb
from typing import Any

import numpy as np

from classipy.formula.functions.environment import Environment
from classipy.formula.functions.observed import Observed
from classipy.formula.functions.operators import constants, flag, number, rowwise, whole_number
from classipy.formula.limits import MAX_BASIS
from classipy.formula.values import ArgumentError, MatrixVariable, Option, Value, numbers
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import row_blocks


def _known(env: Environment, x: Floats, if_missing: str | None = None) -> Observed:
    """The finite training values. Missing ones are skipped, or refused with `if_missing`."""
    observed = env.observed(x)
    missing = np.isnan(observed.values)
    if if_missing and missing.any():
        raise ArgumentError(f"the column has missing values ({missing.sum():,}). {if_missing}")
    if missing.all():
        raise ArgumentError("there are no values to learn from.")
    if np.isinf(observed.values).any():
        raise ArgumentError("there are infinite values. Drop those rows from the data first.")
    return observed[~missing]


def _summarise(
    statistic: Callable[[Observed], Any], env: Environment, x: Value, *, na_rm: Value = (False,)
) -> Value:
    advice = None if flag(na_rm, "na.rm") else "Add na.rm = TRUE to skip them."

    def compute() -> tuple[float, ...]:
        is_written = isinstance(x, tuple) and x
        values = Observed(numbers(x)) if is_written else _known(env, numbers(rowwise(x)), advice)
        return tuple(np.atleast_1d(statistic(values)).tolist())

    return env.learn(compute)


def _quantile(
    env: Environment, x: Value, probs: Value = (0.0, 0.25, 0.5, 0.75, 1.0), na_rm: Value = (False,)
) -> Value:
    shares = numbers(constants(probs, "probs"))
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ArgumentError("probs must lie between 0 and 1.")
    return _summarise(partial(Observed.quantile, shares=shares), env, x, na_rm=na_rm)


def _scale(env: Environment, x: Value, center: Value = (True,), scale: Value = (True,)) -> Value:
    values = numbers(rowwise(x))
    centres, scales = (isinstance(v, tuple) and v[0] is True for v in (center, scale))

    def compute() -> tuple[float, float]:
        known = _known(env, values) if centres or scales else Observed(np.empty(0))
        middle, spread = number(center, "center"), number(scale, "scale")
        middle = float(known.mean()) if centres else middle
        if scales:
            squares = known.total(np.square(known.values - middle))
            spread = float(np.sqrt(squares / max(known.size - 1, 1)))
            if spread == 0 or (centres and np.ptp(known.values) == 0):
                raise ArgumentError("the column is constant, so it cannot be scaled. Leave it out.")
        elif spread == 0 and constants(scale, "scale")[0] is not False:
            raise ArgumentError("scale cannot be 0.")
        return middle, spread or 1.0

    middle, spread = env.learn(compute, from_rows=centres or scales)
    return (values - middle) / spread


def _basis(env: Environment, compute: Callable[[slice], Floats], names: list[str] | int) -> Value:
    """Build a basis in row blocks, since its recurrences need several times its own size."""
    if isinstance(names, int):
        names = [str(j + 1) for j in range(names)]
    if len(names) > MAX_BASIS:
        raise ArgumentError(f"a basis may have {MAX_BASIS} columns. Ask for fewer.")
    n_rows = len(env.table)
    columns = np.empty((len(names), n_rows))
    for rows in row_blocks(n_rows, len(names)) if n_rows else ():
        columns[:, rows] = compute(rows)
    return columns[0] if len(names) == 1 else MatrixVariable(columns, tuple(names))


@dataclass(frozen=True)
class Polynomials:
    """The coefficients of the three-term recurrence of orthonormal polynomials."""

    middle: float
    spread: float
    alpha: tuple[float, ...]
    norms2: tuple[float, ...]

    def __call__(self, x: Floats) -> Floats:
        """Degrees by rows."""
        from formulaic.transforms import poly

        state = {"alpha": self.alpha, "norms2": self.norms2}
        columns = np.asarray(poly((x - self.middle) / self.spread, len(self.alpha), _state=state)).T
        # At a root only rounding is left, which a model that scales its columns takes for data.
        return np.where(np.abs(columns) < 1e-15, 0, columns)


def learn_polynomials(x: Observed, degree: int) -> Polynomials:
    """The polynomials that are orthonormal over `x`."""
    # On a standard scale, so that high powers neither overflow nor cancel.
    middle, spread = float(x.mean()), float(np.ptp(x.values)) / 4
    z = (x.values - middle) / spread
    earlier, latest, alpha, norms2 = np.zeros(len(z)), np.ones(len(z)), [], [float(x.size)]
    for k in range(degree):
        alpha.append(float(x.total(z * latest**2) / norms2[k]))
        earlier, latest = latest, (z - alpha[k]) * latest - norms2[k] / norms2[k - 1] * earlier
        norms2.append(float(x.total(latest**2)))
    return Polynomials(middle, spread, tuple(alpha), tuple(norms2))


def _poly(
    env: Environment, x: Value, *others: Value, degree: Value = (1.0,), raw: Value = (False,)
) -> Value:
    if len(others) == 1 and isinstance(others[0], tuple):
        degree, others = others[0], ()
    if any(isinstance(other, tuple) for other in others):
        raise ArgumentError("name the options, as in poly(x, z, degree = 2, raw = TRUE).")
    order = whole_number(degree, "the degree", 1, MAX_BASIS)
    columns = [numbers(rowwise(value)) for value in (x, *others)]
    if len(columns) > 10 or comb(order + len(columns), order) - 1 > MAX_BASIS:
        raise ArgumentError(f"a basis may have 10 variables and {MAX_BASIS} columns.")
    env.reserve(comb(order + len(columns), order) - 1)

    def learn(column: Floats) -> Callable[[Floats], Floats]:
        known = _known(env, column, "Drop those rows from the data first, or use raw = TRUE.")
        seen = known.values
        if len(np.unique(seen[:1000])) <= order and (distinct := len(np.unique(seen))) <= order:
            raise ArgumentError(f"the degree must be below the {distinct} distinct values.")
        return learn_polynomials(known, order)

    powers = np.arange(1.0, order + 1)[:, None]
    bases: list[Callable[[Floats], Floats]] = [lambda v: v**powers] * len(columns)
    if not flag(raw, "raw"):
        bases = env.learn(lambda: [learn(column) for column in columns])
    grid = product(range(order + 1), repeat=len(columns))
    degrees = [cell[::-1] for cell in grid if 0 < sum(cell) <= order]

    def compute(rows: slice) -> Floats:
        parts = [basis(column[rows]) for basis, column in zip(bases, columns, strict=True)]
        used = ([p[d - 1] for p, d in zip(parts, cell, strict=True) if d] for cell in degrees)
        return np.array([np.prod(factors, axis=0) for factors in used])

    return _basis(env, compute, [".".join(map(str, cell)) for cell in degrees])


def _knots(
    env: Environment, x: Floats, df: Option, least: int, knots: Option, ends: Option, order: int
) -> Floats:
    """All of a spline's knots, with each end repeated `order` times. With none inside, a
    basis has `least` columns."""

    from_rows = ends is None or (knots is None and df is not None)

    def compute() -> Floats:
        known = _known(env, x) if from_rows else Observed(np.empty(0))
        seen = known.values
        span = (seen.min(), seen.max()) if ends is None else constants(ends, "Boundary.knots")
        bounds = np.sort(numbers(span))
        if len(bounds) != 2 or not (np.isfinite(bounds).all() and bounds[0] < bounds[1]):
            raise ArgumentError("a spline needs a range of values, between two boundary knots.")
        low, high = bounds
        if knots is not None:
            inner = np.sort(numbers(constants(knots, "knots")))
            least_x, most_x = (np.nanmin(x), np.nanmax(x)) if ends is None else bounds
            if len(inner) > MAX_BASIS or not ((inner >= least_x) & (inner <= most_x)).all():
                raise ArgumentError(
                    f"give up to {MAX_BASIS} knots between {least_x:g} and {most_x:g}, or widen "
                    "that range with Boundary.knots."
                )
            # A knot beyond the range of a subset or a fold has no effect there.
            inner = inner[(inner >= low) & (inner <= high)]
        elif df is None:
            inner = np.empty(0)
        else:
            count = whole_number(df, "df", least, MAX_BASIS) - least
            inside = known[(seen >= low) & (seen <= high)]
            if inside.size == 0:
                raise ArgumentError("no value lies between the boundary knots.")
            inner = inside.quantile(np.linspace(0, 1, count + 2)[1:-1])
            inner = _off_the_ends(inner, low, high)
        return np.concatenate([[low] * order, inner, [high] * order])

    sequence = env.learn(compute, from_rows=from_rows)
    env.reserve(len(sequence) - order)
    return sequence


def _off_the_ends(inner: Floats, low: float, high: float) -> Floats:
    """Move quantiles that ties put on a boundary an eighth of the way to the next knot."""
    for end in (low, high):
        on_end = inner == end
        if on_end.any():
            if on_end.all():
                raise ArgumentError("ties put every knot on the boundary. Give the knots yourself.")
            inner[on_end] += (inner[~on_end][0 if end == low else -1] - end) / 8
    return inner


def _bs(
    env: Environment,
    x: Value,
    df: Option = None,
    knots: Option = None,
    degree: Value = (3.0,),
    intercept: Value = (False,),
    Boundary_knots: Option = None,
) -> Value:
    from formulaic.transforms import basis_spline

    values = numbers(rowwise(x))
    power, full = whole_number(degree, "degree", 1, 20), flag(intercept, "intercept")
    sequence = _knots(env, values, df, power + full, knots, Boundary_knots, power + 1)

    def compute(rows: slice) -> Floats:
        columns = basis_spline(
            values[rows],
            knots=sequence[power + 1 : -power - 1],
            degree=power,
            include_intercept=full,
            lower_bound=sequence[0],
            upper_bound=sequence[-1],
            extrapolation="extend",
            _state={},
        )
        return np.where(np.isnan(values[rows]), np.nan, list(columns.values()))

    return _basis(env, compute, len(sequence) - power - 2 + full)


def _ns(
    env: Environment,
    x: Value,
    df: Option = None,
    knots: Option = None,
    intercept: Value = (False,),
    Boundary_knots: Option = None,
) -> Value:
    """Cubic B-splines, projected onto those with no curvature at the ends; straight beyond."""
    from scipy.interpolate import BSpline

    values, full = numbers(rowwise(x)), flag(intercept, "intercept")
    sequence = _knots(env, values, df, 1 + full, knots, Boundary_knots, 4)
    ends = sequence[[0, -1]]
    kept = np.eye(len(sequence) - 4)[:, 1 - full :]
    curvature = BSpline(sequence, kept, 3)(ends, nu=2)
    natural = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    spline = BSpline(sequence, kept @ natural, 3)
    slopes = spline(ends, nu=1)

    def compute(rows: slice) -> Floats:
        inside = np.clip(values[rows], *ends)
        beyond = values[rows] - inside
        return (spline(inside) + beyond[:, None] * slopes[(beyond > 0).astype(int)]).T

    return _basis(env, compute, natural.shape[1])


_SUMMARIES: dict[str, Callable[[Observed], Any]] = {
    "mean": Observed.mean,
    "median": Observed.median,
    "var": Observed.variance,
    "mad": Observed.mad,
    "min": lambda x: x.values.min(),
    "max": lambda x: x.values.max(),
    "range": lambda x: (x.values.min(), x.values.max()),
    "sum": lambda x: x.total(x.values),
    "sd": lambda x: np.sqrt(x.variance()),
    "IQR": lambda x: np.ptp(x.quantile([0.25, 0.75])),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_summarise, statistic) for name, statistic in _SUMMARIES.items()},
    "quantile": _quantile,
    "scale": _scale,
    **dict.fromkeys(("poly", "polym"), _poly),
    "bs": _bs,
    "ns": _ns,
}
