"""What a regression knows before its first Newton step, and the estimate that it ends in."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from classipy.caching import cached_property
from classipy.errors import ClassipyError
from classipy.models.regression.solvers.aliased import are_aliased, without_suspects
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.deferred import Deferred
from classipy.models.regression.solvers.descent import (
    Derivatives,
    Descent,
    Precision,
    accurate_inverse_root,
    inverse_root,
)
from classipy.models.regression.solvers.extent import Extent, Glimpse
from classipy.models.regression.solvers.products import coded_blocks
from classipy.numerics.arrays import Floats
from classipy.numerics.coded_matrix import DesignMatrix
from classipy.numerics.sample import AddsByField, Layout, Sample, Source, Statistic
from classipy.numerics.scoring import Affine, by_rows

MAX_SLOPES = 10_000
FEWEST_CELLS_IN_PLACE = 2**19
MAX_HIDDEN_REACH = 1e13
"""Past this, an orthogonal polynomial holds the ordinary rows' curve in under three digits."""


def check_size(layout: Layout, name: str, *, shares_slopes: bool = False) -> None:
    """Refuse a regression whose information matrix would not fit in memory."""
    equations = max(len(layout.classes) - 1, 1)
    count = len(layout.names) * (1 if shares_slopes else equations)
    if count > MAX_SLOPES:
        raise ClassipyError(
            f"This model has {count:,} slopes, and {name} takes at most "
            f"{MAX_SLOPES:,}. Use fewer terms, or glmnet, nsc or dlda."
        )


def _hidden_reach(layout: Layout, extent: Extent) -> float:
    """The reach of the raw powers behind orthogonal polynomials, whose columns do not show it."""
    hidden, reaches = 1.0, dict(zip(layout.names, extent.reaches.tolist(), strict=True))
    for name, own in reaches.items():
        if match := re.fullmatch(r"(poly\(.*\))(\d+)", name):
            linear, degree = reaches.get(match[1] + "1", 1), int(match[2])
            power = 10 ** min(degree * np.log10(max(linear, 1)), 30)
            if linear > 10 and power > own * np.sqrt(linear):  # a raw power shows its own reach
                hidden = max(hidden, power)
                if linear > 100 and power > MAX_HIDDEN_REACH:
                    raise ClassipyError(
                        f"{match[1]} has a value so far from the rest that rounding hides the "
                        "curve of the other rows. Check for a miscoded value, or add raw = TRUE."
                    )
    return min(hidden, MAX_HIDDEN_REACH)


def _class_weights(y: Any, weights: Floats | None, n_classes: int) -> Floats:
    if weights is None and n_classes == 2:  # several times as fast
        return np.array([len(y) - (count := np.count_nonzero(y)), count], dtype=float)
    return np.bincount(y, weights, n_classes).astype(float)


@dataclass(frozen=True, eq=False)
class _Sums(AddsByField):
    """What `Totals` takes from each block."""

    glimpse: Glimpse
    class_weights: Floats
    others: Floats
    """The rows, the blocks with an offset, the entropy and the log ways."""
    more: Any

    @classmethod
    def of(cls, block: Sample, more: Callable[[Sample], Any]) -> "_Sums":
        entropy = log_ways = 0.0
        by_class: Floats
        if block.class_shares is not None and block.weights is not None:
            by_class = block.observed @ block.weights  # as in nnet, the deviance is the cases'
        elif not block.n_classes:  # a numeric response has one equation, as two classes do
            by_class = _class_weights(block.y > 0, block.weights, 2)
        elif block.proportion is None:
            by_class = _class_weights(block.y, block.weights, block.n_classes)
        else:
            weights = block.row_weights
            trials = weights if block.trials is None else block.trials
            shares = np.array([1 - block.proportion, block.proportion])
            by_class = shares @ weights
            entropy = 2 * float(special.entr(shares).sum(axis=0) @ weights)
            ways = special.gammaln(trials + 1) - special.gammaln(shares * trials + 1).sum(axis=0)
            log_ways = float(ways @ (weights / trials))
        others = np.array([len(block), block.offset is not None, entropy, log_ways])
        return cls(Glimpse.of(block.matrix, block.ranges), by_class, others, more(block))


@dataclass(frozen=True, eq=False)
class Totals:
    """What a regression needs to know before its first step. It holds no rows."""

    n_rows: int
    has_offset: bool
    extent: Extent
    class_weights: Floats
    entropy: float
    """The deviance of grouped data's saturated model, as if each trial were a row."""
    log_ways: float
    """The log binomial coefficients of grouped data."""
    reach: float
    """The extent's, or more where orthogonal polynomials hide some from an iteration."""

    @classmethod
    def of(cls, source: Source) -> "Totals":
        return cls.along_with(source, len)[0]

    @staticmethod
    def along_with(
        source: Source, more: Callable[[Sample], Statistic], *, iterates: bool = True
    ) -> tuple["Totals", Statistic]:
        """The totals, and from the same pass that of some `more` statistic of the response."""
        work = partial(_Sums.of, more=more)
        if isinstance(source, Sample) and not source.is_grouped:
            sums = source.total(work, [slice(None)])  # it knows its ranges, and the rest is quick
        else:
            sums = source.total(work)
        n_rows, offsets, entropy, log_ways = sums.others.tolist()
        extent = Extent.of(sums.glimpse, source.layout.intercept)
        reach = max(extent.reach, _hidden_reach(source.layout, extent) if iterates else 1)
        found = int(n_rows), offsets > 0, extent, sums.class_weights, entropy, log_ways, reach
        return Totals(*found), sums.more

    @property
    def mean_weight(self) -> float:
        return float(self.class_weights.sum() / self.n_rows)

    @property
    def shares(self) -> Floats:
        return self.class_weights / self.class_weights.sum()

    @property
    def constant_deviance(self) -> float:
        """The deviance of the model that gives every row the classes' shares."""
        return float(2 * self.class_weights.sum() * special.entr(self.shares).sum() - self.entropy)

    @property
    def precision(self) -> Precision:
        # The floor is R's 0.1, lowered where tiny weights make every deviance tiny.
        return Precision(0.1 * min(1.0, float(self.class_weights.sum())), self.reach)


def centred_basis(layout: Layout, totals: Totals) -> Basis:
    """Large data is not copied to be centred, where that costs under three digits."""
    extent = totals.extent
    is_near = not extent.has_far_values and (np.abs(extent.centre) < 1e3 * extent.scale).all()
    is_large = totals.n_rows * len(extent.centre) > FEWEST_CELLS_IN_PLACE
    return Basis.centred(layout.intercept, extent.centre, in_place=bool(is_near and is_large))


def sound_inverse_root(basis: Basis, information: Floats) -> Any:
    """A root of its inverse, or None unless columns that are only centred will do."""
    if (root := accurate_inverse_root(information)) is None:
        return None
    # A column that varies only by the rounding of its values is aliased with the intercept.
    squares = information.diagonal()[: basis.rank]
    spreads = np.sqrt(squares[1:] / squares[0]) if basis.intercept else np.inf
    return root if (spreads > 1e-13 * np.abs(basis.centre)).all() else None


def _still_coded(source: Source, totals: Totals, basis: Basis, products: Floats) -> Basis | None:
    """The basis less its aliased columns, if that is all it needs and it keeps a factor's codes."""
    if not isinstance(source, Sample) or totals.extent.has_far_values:
        return None
    if coded_blocks(source, basis) is None:
        return None
    fewer = without_suspects(basis, products)
    narrow = Basis.centred(basis.intercept, basis.centre[fewer.slopes])
    root = sound_inverse_root(narrow, products[np.ix_(fewer.kept, fewer.kept)])
    return fewer if root is not None and are_aliased(source, basis, fewer, products, root) else None


def choose_basis(
    source: Source,
    totals: Totals,
    first_pass: Callable[[Basis], Derivatives],
    weigh: Weigh | None = None,
) -> tuple[Basis, Derivatives]:
    """Centre the columns, and orthogonalise them too if the first information calls for it.

    Given a way to `weigh` the rows, always orthogonalise them, under those weights.
    """
    basis = centred_basis(source.layout, totals)
    first = first_pass(basis) if weigh is None and basis.rank <= totals.n_rows else None
    products = None if first is None else first.information[: basis.rank, : basis.rank]
    if products is None or sound_inverse_root(basis, products) is None:
        fewer = None if products is None else _still_coded(source, totals, basis, products)
        basis, first = fewer or basis.orthogonalised(source, totals.extent.scale, weigh), None
    if totals.extent.has_far_values and len(source.layout.classes) > 2:
        basis, first = basis.with_references(source), None
    return basis, first or first_pass(basis)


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
