"""Zelig's `setx` and `sim` (King, Tomz and Wittenberg, 2000)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from classipy.display import Block, Printable, Table, frame_table, matrix_table
from classipy.errors import ClassipyError, SeparationWarning, check_count, listing, suggestion, warn
from classipy.fit.typical import typical_value
from classipy.formula import Classes
from classipy.models.regression.simulation_figures import SIMULATION_KINDS
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.kinds import draw_kind
from classipy.rcompat.random_stream import RRandom

if TYPE_CHECKING:
    from classipy.models.regression.likelihood_fit import RegressionFit

MOST_CELLS = 10**8


def typical_row(fit: "RegressionFit[Any, Any]", values: Mapping[str, Any]) -> Table:
    variables, weights = fit._data.variables(), fit._data.sample.weights
    row: dict[str, Any] = {}
    for name, column in variables.items():
        value, is_factor = typical_value(column, weights), column.dtype == "category"
        row[name] = column.cat.categories[int(value)] if is_factor else value
    for name, times in fit._design.state.times.items():
        row[name] = times.value(row[name])
    spellings = {name.replace(".", "_"): name for name in row} | {name: name for name in row}
    for name, value in values.items():
        if name not in spellings:
            raise ClassipyError(
                f"The model has no predictor {name!r}; it has {listing(list(row), 10)}."
                f"{suggestion(name, row)}"
            )
        if not pd.api.types.is_scalar(value) or pd.isna(value):
            raise ClassipyError(
                f"setx takes one value for {name}, not {value!r}. To go through several, call it "
                "for each, or give predict() a frame."
            )
        row[spellings[name]] = value
    frame = pd.DataFrame(row, index=[0])
    fit._design.encode(frame)  # refuses an unknown level now, and not in sim
    return frame_table(frame)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Printable):
    """What `sim` returns: a row for each draw. With two classes, probabilities are the event's."""

    _classes: Classes
    _probabilities: tuple[Floats, ...]
    """Draws by classes, at `x` and at any `x1`."""
    _outcomes: tuple[Ints, ...]

    def _labelled(self, values: Floats, name: str) -> pd.Series | pd.DataFrame:
        if len(self._classes) == 2:
            return pd.Series(values[:, 1], name=name, copy=True)
        return pd.DataFrame(values, columns=self._classes.labels, copy=True)

    def _decoded(self, codes: Ints, name: str) -> pd.Series:
        return self._classes.decode(codes, pd.RangeIndex(len(codes))).rename(name)

    @property
    def ev(self) -> pd.Series | pd.DataFrame:
        """Expected values: the probabilities at `x`."""
        return self._labelled(self._probabilities[0], "ev")

    @property
    def pv(self) -> pd.Series:
        """Predicted values: a class drawn from each expected value."""
        return self._decoded(self._outcomes[0], "pv")

    @property
    def ev1(self) -> pd.Series | pd.DataFrame | None:
        """Expected values at `x1`."""
        return self._labelled(self._probabilities[1], "ev1") if len(self._outcomes) > 1 else None

    @property
    def pv1(self) -> pd.Series | None:
        """Predicted values at `x1`."""
        return self._decoded(self._outcomes[1], "pv1") if len(self._outcomes) > 1 else None

    @property
    def fd(self) -> pd.Series | pd.DataFrame | None:
        """First differences: the expected values at `x1` less those at `x`."""
        if len(self._outcomes) == 1:
            return None
        return self._labelled(self._probabilities[1] - self._probabilities[0], "fd")

    def summary(self) -> "Simulation":
        """The same printout as the simulation's own."""
        return self

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
        """Draw the distribution of "ev" (the default), "ev1", "fd" or "pv".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> fit.sim(fit.setx(kids=0), fit.setx(kids=1), seed=1).plot("fd").get_xlabel()
        'First difference in the probability of 1'
        """
        return draw_kind(
            {k: partial(draw, self) for k, draw in SIMULATION_KINDS.items()}, kind, ax, options
        )

    def to_frame(self) -> pd.DataFrame:
        """All the draws."""
        parts = {name: getattr(self, name) for name in ("ev", "pv", "ev1", "pv1", "fd")}
        return pd.concat({name: part for name, part in parts.items() if part is not None}, axis=1)

    def _spread(self, values: Floats) -> Table:
        rows = self._classes.labels
        if len(rows) == 2:
            values, rows = values[:, 1:], ["[1,]"]
        cells = [
            values.mean(axis=0),
            values.std(axis=0, ddof=1),
            *np.quantile(values, [0.5, 0.025, 0.975], axis=0),
        ]
        return matrix_table(
            pd.DataFrame(np.transpose(cells), rows, ["mean", "sd", "50%", "2.5%", "97.5%"])
        )

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        labels = self._classes.labels
        for name, values, codes in zip(
            ("x", "x1"), self._probabilities, self._outcomes, strict=False
        ):
            shares = np.bincount(codes, minlength=len(labels)) / len(codes)
            blocks += ["", f" sim {name} :", " -----", "ev", self._spread(values)]
            blocks += ["pv", matrix_table(pd.DataFrame([shares], ["[1,]"], labels))]
        if len(self._outcomes) > 1:
            blocks += ["fd", self._spread(self._probabilities[1] - self._probabilities[0])]
        return blocks


def _cholesky_root(estimate: Estimate) -> Floats:
    """R's `t(chol(vcov(fit)))` in working coefficients, found without squaring anything.

    Zelig uses eigenvectors, whose signs, and so whose draws, differ from machine to machine.
    """
    root = estimate.root
    mapped = estimate.to_original(root)[~np.isnan(estimate.coefficients.ravel())]
    turn, triangle = np.linalg.qr(mapped.T)
    return root @ turn * np.sign(triangle.diagonal())


def _draw_classes(probabilities: Floats, stream: RRandom) -> Ints:
    uniforms = stream.runif(len(probabilities))
    if probabilities.shape[1] == 2:  # R's rbinom counts up from the likelier outcome
        event = probabilities[:, 1]
        return np.where(event > 0.5, uniforms < event, uniforms >= 1 - event).astype(np.intp)
    return (uniforms[:, None] >= probabilities[:, :-1].cumsum(axis=1)).sum(axis=1)


def simulate(
    fit: "RegressionFit[Any, Any]", x: Any, x1: Any, n: int, seed: int | None
) -> Simulation:
    estimate, stream = fit._estimate, RRandom(seed)
    size = estimate.working.size
    if size == 0:
        raise ClassipyError("This model has no coefficients to draw.")
    n = check_count("n", n, 2, MOST_CELLS // max(size, len(fit.levels)))
    if x is None or pd.api.types.is_number(x) or pd.api.types.is_number(x1):
        raise ClassipyError(
            "x and x1 are rows of predictors, as in fit.sim(fit.setx()). Give the number of draws "
            "as n=."
        )
    scenarios = [fit._design.encode(each) for each in ([x] if x1 is None else [x, x1])]
    if any(len(rows.index) != 1 or not rows.complete.all() for rows in scenarios):
        raise ClassipyError("x and x1 must each be one row with no missing value, as setx() gives.")
    if fit.separation is not None:
        warn(f"These draws mean nothing. {fit.separation.message}", SeparationWarning)
    normals = stream.rnorm(size * n).reshape(n, size).T
    draws = estimate.working.reshape(size, 1) + _cholesky_root(estimate) @ normals
    draws = draws.reshape(*estimate.working.shape, n)
    probabilities = tuple(
        fit._rule.probabilities(
            estimate.basis.columns(rows.matrix[:])[:, 0] @ draws
            + (0 if rows.offset is None else rows.offset)
        ).T
        for rows in scenarios
    )
    outcomes = tuple(_draw_classes(each, stream) for each in probabilities)
    return Simulation(fit._design.classes, probabilities, outcomes)
