"""The three products that a Newton step takes of one block's working columns."""

import numpy as np

from classipy.models.regression.solvers.basis import Basis
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import scratch
from classipy.numerics.sample import Sample


class Dense:
    """Columns by rows, as they stand."""

    def __init__(self, z: Floats) -> None:
        self.z = z
        self._scaled: Floats | None = None

    def combined(self, coefficients: Floats) -> Floats:
        """The linear predictors of a row of coefficients, or of several."""
        return coefficients @ self.z

    def summed(self, values: Floats) -> Floats:
        """Each column's product with a row of values, or with several."""
        return np.dot(values, self.z.T)

    def crossed(self, roots: Floats, *, last: bool = False) -> Floats:
        """The cross-products under the weights `roots**2`. The `last` may spoil the columns."""
        self._scaled = np.multiply(self.z, roots, out=self.z if last else self._scaled)
        return np.dot(self._scaled, self._scaled.T)


class WithIndicators(Dense):
    """The same products, where a run of columns indicates a factor's levels.

    A row has a one in at most one of them, so their products are sums by level.
    """

    def __init__(self, basis: Basis, x: Floats, run: slice) -> None:
        others = np.r_[: run.start, run.stop : x.shape[1]]
        super().__init__(
            Basis(basis.intercept, basis.centre[others], others).columns(x.T[others].T)
        )
        self.rank, self.count = basis.rank, run.stop - run.start
        self.run = slice(run.start + basis.intercept, run.stop + basis.intercept)
        self.rest = np.r_[: self.run.start, self.run.stop : self.rank]
        self.codes = (np.arange(1.0, self.count + 1) @ x.T[run]).astype(np.intp)

    def _by_level(self, values: Floats) -> Floats:
        sums = [np.bincount(self.codes, row, self.count + 1)[1:] for row in np.atleast_2d(values)]
        return np.reshape(sums, (*values.shape[:-1], self.count))

    def combined(self, coefficients: Floats) -> Floats:
        by_level = np.insert(coefficients[..., self.run], 0, 0, axis=-1)
        return super().combined(coefficients[..., self.rest]) + by_level.take(self.codes, axis=-1)

    def summed(self, values: Floats) -> Floats:
        sums = np.empty((*values.shape[:-1], self.rank))
        sums[..., self.rest], sums[..., self.run] = super().summed(values), self._by_level(values)
        return sums

    def crossed(self, roots: Floats, *, last: bool = False) -> Floats:
        weights, products = roots * roots, np.zeros((self.rank, self.rank))
        between = self._by_level(self.z * weights)
        products[self.rest, self.run], products[self.run, self.rest] = between, between.T
        np.fill_diagonal(products[self.run, self.run], self._by_level(weights))
        products[np.ix_(self.rest, self.rest)] = super().crossed(roots, last=last)
        return products


def working_columns(basis: Basis, block: Sample) -> Dense:
    """A block in a basis, in whichever form multiplies faster. One at a time in each thread."""
    run = block.layout.indicator_run
    if run is None or basis.transform is not None or basis.centre[run].any():
        return Dense(basis.columns(block.x, scratch(basis.intercept + block.width, len(block))))
    return WithIndicators(basis, block.x, run)
