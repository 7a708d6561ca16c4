"""The result in which every regression solver ends."""

from dataclasses import dataclass, replace

import numpy as np

from classipy.caching import cached_property
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.deferred import Deferred
from classipy.models.regression.solvers.descent import Descent, inverse_root
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.coded_matrix import DesignMatrix
from classipy.numerics.scoring import Affine, by_rows


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solved regression, with one equation for each class after the first."""

    basis: Basis
    solution: Floats
    """The coefficients that the solver works on, flattened."""
    information: Floats | Deferred
    """Of `solution`."""
    deviance: float
    null_deviance: float
    totals: Totals
    deviances: tuple[float, ...]
    """At the start and after each step."""
    converged: bool
    stalled: bool
    """Whether it failed to converge because no step lowered the deviance."""
    last_step: Floats | None = None
    """The Newton step from where `information` was taken, if rounding left it trustworthy."""
    weighted_at: Floats | None = None
    """Where `information` was taken, if not at `solution`: R's is one iteration old."""
    dispersion: float = 1.0
    pearson: float = np.nan
    """Pearson's statistic, if the solver's last pass could give it."""
    n_at_edge: int = 0
    """The rows whose mean lies on the edge of its range, as a link such as the identity allows."""
    is_large: bool = False
    """Whether it comes from the solver for large data, which has shown that a maximum exists."""

    @classmethod
    def of(cls, end: Descent, basis: Basis, totals: Totals, null_deviance: float) -> "Estimate":
        found = end.coefficients, end.last.information, end.last.deviance
        return cls(basis, *found, null_deviance, totals, end.deviances, end.converged, end.stalled)

    def with_weights_times(self, factor: float) -> "Estimate":
        """The same coefficients, as an estimate of classes from rows with larger weights."""
        old = self.totals
        sums = {"entropy": old.entropy * factor, "log_ways": old.log_ways * factor}
        return replace(
            self,
            information=np.asarray(self.information) * factor,
            deviance=self.deviance * factor,
            null_deviance=self.null_deviance * factor,
            totals=replace(old, class_weights=old.class_weights * factor, **sums),  # type: ignore[arg-type]
            deviances=tuple(each * factor for each in self.deviances),
        )

    @property
    def iterations(self) -> int:
        return len(self.deviances) - 1

    @property
    def df_total(self) -> int:
        """One degree of freedom for each row in each equation."""
        return self.totals.n_rows * len(self.working)

    def to_working(self, moves: Floats) -> Floats:
        """Map the solver's coefficients (down the first axis) to the flattened `working`."""
        return self.basis.against_first(moves)

    @property
    def working(self) -> Floats:
        """Coefficients against the first class: equations by working columns."""
        shape = len(self.totals.class_weights) - 1, self.basis.rank
        return self.to_working(self.solution).reshape(shape)

    @property
    def root(self) -> Floats:
        """A root of the covariance of the flattened `working`."""
        return self.to_working(inverse_root(np.asarray(self.information)))

    @cached_property
    def predictor(self) -> Affine:
        return self.basis.predictor(self.working)

    @property
    def coefficients(self) -> Floats:
        """Equations by the design's columns, intercept first, NaN where aliased."""
        values = self.basis.to_original(self.working.T).T
        full = np.full(values.shape, np.nan)
        full[:, self.basis.kept] = values[:, self.basis.kept]
        return full

    def to_original(self, moves: Floats) -> Floats:
        """Map columns of flattened working coefficients to flattened `coefficients`."""
        parts = moves.reshape(*self.working.shape, moves.shape[1])
        return np.vstack([self.basis.to_original(part) for part in parts])

    def variances(self, x: DesignMatrix) -> Floats:
        """The variance of each design row's linear predictor, in a model with one equation."""
        root = self.root

        def compute(rows: slice) -> Floats:
            white = root.T @ self.basis.columns(x[rows])
            return np.einsum("ji,ji->i", white, white)

        return by_rows(compute, (len(x),), x.shape[1])

    @property
    def loglik(self) -> float:
        return self.totals.log_ways - (self.deviance + self.totals.entropy) / 2
